//! Feedback arrives on GitHub and GitLab: once, on its lines, and as an update after a regrade.

use super::forge::{Forge, Text};
use super::{Class, assert_lacks, finding, regraded};
use crate::classes::kit::{assert_has, assert_nowhere};
use crate::manual::Code;
use grade::internals::model::evidence::Reason;
use grade::internals::model::result::Graded;

const KINDS: [&str; 2] = ["github", "gitlab"];

fn on_a_branch(graded: &mut Graded) {
    graded.submission = None;
}

/// `ana` alone, released.
fn released(kind: &'static str, change: impl FnOnce(&mut Graded)) -> (Forge, Class) {
    let forge = Forge::start(kind, &["ana"]);
    let class = forge.class("", "id\nana");
    class.add("ana", change);
    class.run("release").expect(0);
    (forge, class)
}

fn lines(forge: &Forge) -> Vec<Option<u64>> {
    forge.texts("ana").iter().map(|text| text.line).collect()
}

#[test]
fn a_review_is_shown_first_sent_once_and_updated_after_a_regrade() {
    for kind in KINDS {
        let (forge, class) = released(kind, |_| {});
        let old_copy = class.copy();
        let preview = class.run("publish --show").expect(0).out;
        assert_has(
            &preview,
            &["would send 7 of 10 to pull request 1 of cuda/ana", "On hw04/my scan.cu:3", "**7 of 10"],
        );
        assert_eq!(forge.writes(), 0);

        class.run("publish --send").expect(0);
        let [line, report] = &forge.texts("ana")[..] else { panic!("{:#?}", forge.texts("ana")) };
        assert_eq!((line.line, report.kind), (Some(3), if kind == "github" { "review" } else { "comment" }));
        assert_has(&line.body, &["4 wavefronts for `tile`", "under fast"]);
        assert_has(&report.body, &["**7 of 10 points**", "by Tom: Clear", "my scan.cu:18", "a distant race"]);
        let writes = forge.writes();
        forge.change("ana", |repository| repository.has_replies = true);
        assert_has(&class.run("publish --send").expect(0).out, &["Sent: 0. Unchanged: 1."]);
        old_copy.run("publish --send").expect(0);
        // A regrade that finds the same is no news.
        class.save("ana", |graded| graded.graded_at = jiff::Timestamp::now());
        class.run("release").expect(0);
        class.run("publish --send").expect(0);
        assert_eq!(forge.writes(), writes);

        class.save("ana", regraded);
        assert_has(&class.run("publish --send").expect(2).err, &["changed since the release: ana"]);
        class.run("release --reason 'The limit was too strict'").expect(0);
        assert_has(&class.run("publish --send").expect(0).out, &["as an update"]);
        assert_has(&old_copy.run("publish --send").expect(2).err, &["ana: a later release"]);
        let texts = forge.texts("ana");
        assert_eq!(lines(&forge), [Some(3), None, Some(4), None]);
        assert_has(&texts[0].body, &["no longer applies"]);
        assert_has(&texts[1].body, &["**10 of 10 points**", "from 7 to 10", "too strict"]);
        assert_has(&texts[3].body, &["has been updated"]);
        assert_nowhere(class.path(), super::TOKEN);
    }
}

#[test]
fn a_run_that_is_cut_short_after_any_request_is_finished_without_repeating_it() {
    for (kind, is_an_issue) in [("github", false), ("gitlab", false), ("gitlab", true)] {
        let place = |graded: &mut Graded| graded.submission.take_if(|_| is_an_issue).map_or((), drop);
        let (forge, class) = released(kind, place);
        forge.change("ana", |repository| repository.state = "closed");
        let publish = || {
            // Each run gets one write through, and no answer to it.
            let cut_short = |_: &usize| {
                forge.state().writes_left = Some(1);
                class.run("publish --send").status == 3
            };
            assert!((1..9).contains(&(0..9).take_while(cut_short).count()));
        };
        publish();
        class.save("ana", |graded| (place(graded), regraded(graded)).0);
        class.run("release --reason mended").expect(0);
        publish();
        assert_eq!(lines(&forge), if is_an_issue { vec![None, None] } else { vec![Some(3), None, Some(4), None] });
        assert_has(&forge.all("ana"), &["**10 of 10"]);
        assert_lacks(&forge.all("ana"), &["**7 of 10"]);
    }
}

#[test]
fn without_a_pull_request_each_assignment_gets_an_issue() {
    for kind in KINDS {
        let (forge, class) = released(kind, on_a_branch);
        let earlier = "<!-- grade 03 report 2099-01-01T00:00:00Z 0 -->\nOn 03";
        let earlier = Text { kind: "issue", thread: 2, line: None, author: "bot".into(), body: earlier.into() };
        forge.change("ana", |repository| (repository.state, repository.texts) = ("closed", vec![earlier]));
        assert_has(&class.run("publish --send").expect(0).out, &["a new issue"]);
        forge.change("ana", |repository| repository.state = "open");
        assert_has(&class.run("publish --send").expect(0).out, &["unchanged: 7 of 10 in issue 3"]);

        // A comment goes out only once it is released too.
        class.mark("ana", 1.0, "Very clear");
        assert_has(&class.run("publish --send").expect(0).err, &["once you release again: ana"]);
        assert_lacks(&forge.all("ana"), &["Very clear"]);
        class.run("release").expect(0);
        class.run("publish --send").expect(0);
        let texts = forge.texts("ana");
        assert_eq!(
            Vec::from_iter(texts.iter().map(|it| (it.kind, it.thread))),
            [("issue", 2), ("issue", 3), ("comment", 3)]
        );
        assert!(texts[0].body.ends_with("On 03"));
        assert_has(&texts[1].body, &["Very clear", "4 wavefronts", "a distant race"]);
    }
}

#[test]
fn a_branchs_request_gets_the_review_on_the_graded_commit_and_keeps_it_when_it_is_closed() {
    for kind in KINDS {
        let (forge, class) = released(kind, on_a_branch);
        forge.change("ana", |repository| repository.head = "1a7e");
        class.run("publish --send").expect(0);
        forge.change("ana", |repository| repository.state = "closed");
        class.run("publish --send").expect(0);
        assert_eq!(lines(&forge), [Some(3), None]);
    }
}

#[test]
fn a_line_that_the_host_refuses_or_that_has_other_code_goes_in_the_body() {
    for (kind, refuses) in [("github", true), ("gitlab", true), ("github", false)] {
        let (forge, class) = released(kind, |_| {});
        forge.change("ana", |repository| match refuses {
            true => repository.refuses_lines = true,
            false => repository.hunk = repository.hunk.replace("+tile[4", "+tile[5"),
        });
        // A course's own template may leave the findings out.
        crate::classes::kit::write(class.path(), &[("templates/report.md", "{{ report.points | number }} points\n")]);
        class.run("publish --send").expect(0);
        assert_eq!(lines(&forge), [None]);
        assert_has(
            &forge.all("ana"),
            &["7 points", "my scan.cu:3**\n\n4 wavefronts", "my scan.cu:18**\n\na distant race"],
        );
    }
}

#[test]
fn a_failure_leaves_one_student_who_is_named_and_served_by_the_next_run() {
    let forge = Forge::start("github", &["ana", "ben", "cy", "dee"]);
    let class = forge.class("", "id\nana\nben\ncy\ndee");
    ["ana", "ben", "cy"].into_iter().for_each(|student| class.add(student, |_| {}));
    class.save("dee", |_| {});
    class.run("release --student ana --student ben").expect(0);
    forge.change("ana", |repository| repository.is_broken = true);
    let ran = class.run("publish --send").expect(3);
    assert_has(&ran.err, &["left out: ana: could not use", "status 500", "not released: cy", "marks are pending: dee"]);
    let counts = || ["ana", "ben", "cy", "dee"].map(|student| forge.texts(student).len());
    assert_eq!(counts(), [0, 2, 0, 0]);
    forge.change("ana", |repository| repository.is_broken = false);
    class.run("publish --send --student ana").expect(0);
    assert_eq!(counts(), [2, 2, 0, 0]);

    assert_has(&class.run("publish --student anna").expect(2).err, &["the nearest id is \"ana\""]);
    class.edit("course.toml", "TEST_TOKEN", "NO_SUCH_TOKEN");
    assert_has(&class.run("publish").expect(2).err, &["NO_SUCH_TOKEN is not set"]);
}

#[test]
fn another_markers_feedback_counts_and_a_students_copy_of_it_does_not() {
    let (forge, class) = released("github", |_| {});
    class.run("publish --send").expect(0);
    forge.change("ana", |repository| repository.texts.iter_mut().for_each(|text| text.author = "ana".into()));
    class.run("publish --send").expect(0);
    assert_eq!(forge.texts("ana").len(), 4);

    forge.state().user = "dean".into();
    class.edit("course.toml", "[host]", "[host]\nstaff = ['bot']");
    assert_has(&class.run("publish --send").expect(0).out, &["Sent: 0"]);
    class.mark("ana", 0.5, "Short");
    class.run("release --reason misread").expect(0);
    class.run("publish --send").expect(0);
    assert_has(&class.run("publish --send").expect(0).out, &["Sent: 0"]);
    assert_has(&forge.texts("ana").last().unwrap().body, &["**6.5 of 10"]);
}

#[test]
fn a_long_report_is_cut_between_its_blocks() {
    let (forge, class) = released("github", |graded| {
        let detail = Some(format!("{}\n", "é".repeat(250)).repeat(50));
        let long = |line| grade::internals::model::evidence::Finding {
            detail: detail.clone(),
            ..finding(line, Reason::Crash, &format!("crash {}", "x".repeat(line as usize)))
        };
        graded.criteria[1].findings = (7..19).map(long).collect();
    });
    class.run("publish --send").expect(0);
    let all = forge.all("ana");
    assert_has(&all, &["**7 of 10", "too long", "my scan.cu:18"]);
    assert_eq!(all.matches("```").count() % 2, 0);
}

#[test]
fn the_manuals_example_sends_to_a_git_host() {
    let forge = Forge::start("github", &["ana", "dee"]);
    let class = forge.class("", "id\nana\ndee");
    ["ana", "dee"].into_iter().for_each(|student| class.add(student, |_| {}));
    class.run("release").expect(0);
    forge.change("dee", |repository| repository.visibility = "public");
    let failing = [("grade publish --out grades/04", 2), ("grade publish --out grades/04 --send", 2)];
    class.follow_manual(Code::block("docs/publishing.md", "$ grade publish --out grades/04\n"), &failing);
    assert_eq!([forge.texts("ana").len(), forge.texts("dee").len()], [2, 0]);
}
