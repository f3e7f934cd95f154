//! Grades and feedback arrive in Canvas: scaled, once, with their own student, and without undoing a teacher's work.

use super::canvas_server::Canvas;
use super::{Class, assert_lacks, regraded};
use crate::classes::kit::{assert_has, write};
use crate::classes::server::{Reply, Server};
use crate::manual::Code;
use grade::internals::model::identity::{IdKind, Identity};
use grade::internals::model::result::{Graded, Submission};
use serde_json::json;

const PEOPLE: [(&str, &str); 4] =
    [("ana@uni.test", "Ana Ng"), ("BEN", "Ben Ott"), ("cy", "Cy Lee"), ("dee", "Dee Roe")];

/// All four, released with 7 of 10 points.
fn released(settings: &str, change: impl Fn(&mut Graded)) -> (Canvas, Class) {
    let class = Class::new("repos", settings, "id\nana\nben\ncy\ndee");
    ["ana", "ben", "cy", "dee"].into_iter().for_each(|student| class.add(student, &change));
    class.run("release").expect(0);
    (Canvas::start(&PEOPLE), class)
}

#[test]
fn grades_are_shown_first_scaled_sent_once_and_updated() {
    let (canvas, class) = released("", |_| {});
    class.mark("cy", 0.5, "Not accepted yet");
    canvas.state().students[3].is_excused = true;
    let (old_copy, preview) = (class.copy(), class.run(&canvas.command("--show")).expect(2));
    assert_has(
        &preview.out,
        &["\"Homework 4\"", "ana  would send 14 of 20 for Ana Ng", "Dee Roe is excused", "a distant race"],
    );
    assert_has(&preview.err, &["scaled to Canvas's 20", "changed since the release: cy"]);
    assert_eq!(canvas.writes(), 0);

    class.run(&canvas.command("--send")).expect(2);
    old_copy.run(&canvas.command("--send")).expect(2);
    assert_eq!((canvas.scores(), canvas.writes()), (vec![Some(14.0), Some(14.0), None, None], 4));
    assert_has(
        &canvas.comments(0)[0],
        &["7 of 10 points", "14 of 20", "Documentation (1 / 1): Clear", "my scan.cu:18: a distant race"],
    );

    class.save("ana", regraded);
    class.run("release --student ana --reason appeal").expect(0);
    assert_has(
        &class.run(&canvas.command("--send --student ana")).expect(0).out,
        &["20 of 20 for Ana Ng, in place of 14"],
    );
    assert_has(&old_copy.run(&canvas.command("--send --overwrite")).expect(2).err, &["ana: a later release"]);
    let [comment] = &canvas.comments(0)[..] else { panic!("not one comment") };
    assert_has(comment, &["10 of 10 points", "appeal"]);
    assert_eq!(canvas.scores(), [Some(20.0), Some(14.0), None, None]);
}

#[test]
fn a_run_that_is_cut_short_or_refused_is_finished_without_a_second_comment() {
    let (canvas, class) = released("", |_| {});
    let command = canvas.command("--send --student ben");
    for status in [3, 3, 0] {
        canvas.state().writes_left = Some(1);
        class.run(&command).expect(status);
    }
    canvas.state().writes_left = None;
    canvas.state().students[0].is_locked = true;
    assert_has(
        &class.run(&canvas.command("--send")).expect(3).err,
        &["left out: ana: could not use", "not authorized"],
    );
    assert_eq!(canvas.scores(), [None, Some(14.0), Some(14.0), Some(14.0)]);
    assert_eq!([0, 1, 2, 3].map(|at| canvas.comments(at).len()), [0, 1, 1, 1]);
}

#[test]
fn a_teachers_grade_stays_unless_it_is_overwritten() {
    let (canvas, class) = released("", |_| {});
    class.run(&canvas.command("--send --student ana")).expect(0);
    {
        let students = &mut canvas.state().students;
        students[0].entered = Some(18.0);
        (students[1].entered, students[1].grader) = (Some(0.0), Some(1));
        // The missing-work policy has given cy a zero, and cy has copied ana's comment.
        (students[2].entered, students[2].is_missing) = (Some(0.0), true);
        students[2].comments = vec![(102, students[0].comments[0].1.clone())];
        students[3].comments = vec![(1, "5 of 5 points.\n\n[grade 03 5 2026-01-01T00:00:00Z 0]".into())];
    }
    let ran = class.run(&canvas.command("--send")).expect(2);
    assert_has(
        &ran.err,
        &["ana: someone has set the grade in Canvas to 18", "ben: someone", "dee: another assignment's"],
    );
    assert_eq!((canvas.scores(), canvas.comments(2).len()), (vec![Some(18.0), Some(0.0), Some(14.0), None], 2));
    class.run(&canvas.command("--send --overwrite")).expect(0);
    assert_eq!((canvas.scores(), canvas.comments(0).len()), (vec![Some(14.0); 4], 1));
}

#[test]
fn lateness_is_charged_once() {
    let deadline = "2026-01-01T00:00:00Z";
    let by_the_course = released(&format!("deadlines.04 = {deadline}\nlate.percent_per_day = 10"), |graded| {
        let days_late = u32::from(graded.student == "ana");
        let (deadline, penalty_percent) = (deadline.parse().ok(), f64::from(days_late) * 10.0);
        graded.submission = Some(Submission { deadline, days_late, penalty_percent, ..Submission::default() });
    });
    let extension = format!("extensions = [{{ student = 'ana', assignment = '04', until = {deadline} }}]");
    let by_canvas = released(&format!("deadlines.04 = 2025-12-30T00:00:00Z\n{extension}"), |graded| {
        let extended = graded.student == "ana";
        let deadline = if extended { deadline } else { "2025-12-30T00:00:00Z" }.parse().ok();
        graded.submission = Some(Submission { deadline, extended, ..Submission::default() });
    });
    for ((canvas, class), scores) in [(by_the_course, [12.6, 14.0, 14.0, 14.0]), (by_canvas, [14.0, 9.0, 14.0, 14.0])] {
        canvas.state().deduction = Some(5.0);
        canvas.state().students[..2].iter_mut().for_each(|one| (one.is_late, one.seconds_late) = (true, 600));
        assert_has(class.run(&canvas.command("--send")).expect(0).line("ben"), &["Canvas's late policy"]);
        assert_has(&class.run(&canvas.command("--send")).expect(0).out, &["Sent: 0"]);
        assert_eq!(canvas.scores(), scores.map(Some));
        assert!(canvas.state().students[0].is_late);
    }
}

#[test]
fn a_late_policy_that_the_token_may_not_read_is_waived_too() {
    let deadline = "2026-01-01T00:00:00Z";
    let (canvas, class) = released(&format!("deadlines.04 = {deadline}\nlate.percent_per_day = 10"), |graded| {
        graded.submission = Some(Submission { deadline: deadline.parse().ok(), ..Submission::default() });
    });
    canvas.state().deduction = Some(5.0);
    canvas.state().hides_policy = true;
    canvas.state().students[..1].iter_mut().for_each(|ana| (ana.is_late, ana.seconds_late) = (true, 600));
    assert_has(&class.run(&canvas.command("--send")).expect(0).err, &["may not read Canvas's late policy"]);
    assert_eq!(canvas.scores()[0], Some(14.0));
}

#[test]
fn canvas_charges_for_the_time_after_an_extension() {
    let until = "2026-01-01T00:00:00Z";
    let extension = format!("extensions = [{{ student = 'ana', assignment = '04', until = {until} }}]");
    let (canvas, class) = released(&format!("deadlines.04 = 2025-12-30T00:00:00Z\n{extension}"), |graded| {
        let extended = graded.student == "ana";
        let deadline = if extended { until } else { "2025-12-30T00:00:00Z" }.parse().ok();
        graded.submission = Some(Submission { deadline, extended, ..Submission::default() });
    });
    canvas.state().deduction = Some(5.0);
    canvas.state().students[..1].iter_mut().for_each(|ana| {
        (ana.is_late, ana.seconds_late, ana.submitted_at) = (true, 49 * 3600, Some("2026-01-01T01:00:00Z"));
    });
    class.run(&canvas.command("--send")).expect(0);
    assert_has(&class.run(&canvas.command("--send")).expect(0).out, &["Sent: 0"]);
    let seconds_late = canvas.state().students[0].seconds_late;
    assert_eq!((seconds_late, canvas.scores()[0]), (3600, Some(9.0)));
}

#[test]
fn a_grade_is_not_sent_for_an_upload_that_a_newer_one_has_replaced() {
    let (canvas, class) = (Canvas::start(&PEOPLE), Class::new("repos", "", "id"));
    for (id, name) in [("100", "ngana"), ("101", "ottben"), ("102", "leecy")] {
        class.add(id, |graded| {
            (graded.name, graded.origin) = (Some(name.into()), format!("download/{name}_{id}_501_scan.cu"));
            graded.identity = Some(Identity { kind: IdKind::CanvasUser, id: id.into() });
        });
    }
    class.run("release").expect(0);
    canvas.state().students[0].uploads = vec![500, 501];
    canvas.state().students[1].uploads = vec![502];
    canvas.state().students[2].submitted_at = Some("2100-01-01T00:00:00Z");
    assert_has(&class.run(&canvas.command("--send")).expect(2).err, &["101, 102: Canvas has a newer upload"]);
    assert_eq!(canvas.scores(), [Some(14.0), None, None, None]);
    class.run(&canvas.command("--send --student 101 --overwrite")).expect(0);
    assert_eq!(canvas.scores(), [Some(14.0), Some(14.0), None, None]);
}

#[test]
fn a_group_gets_one_grade_only_if_it_is_right_for_each_member() {
    let (canvas, class) = released("", |_| {});
    class.mark("ben", 1.0, "Ben's own");
    class.mark("dee", 0.0, "Did little");
    class.run("release --reason absent").expect(0);
    canvas.state().assignment["group_category_id"] = 9.into();
    canvas.state().groups = vec![vec![0, 1], vec![2, 3]];
    class.run(&canvas.command("--send --student ben")).expect(0);
    assert_has(
        &class.run(&canvas.command("--send")).expect(2).err,
        &["cy: Canvas would give the same grade to Dee Roe"],
    );
    assert_eq!(canvas.scores(), [Some(14.0), Some(14.0), None, None]);
    assert_lacks(&canvas.comments(0).concat(), &["Ben's own"]);
    assert_has(&canvas.comments(1).concat(), &["Ben's own"]);
    canvas.state().assignment["grade_group_students_individually"] = true.into();
    class.run(&canvas.command("--send")).expect(0);
    assert_eq!(canvas.scores(), [14.0, 14.0, 14.0, 12.0].map(Some));
}

#[test]
fn a_namesake_gets_nothing_until_names_are_matched() {
    let (canvas, class) = released("", |graded| graded.name = (graded.student == "cy").then(|| "Lee, Cy".into()));
    canvas.state().students[2].login = "clee".into();
    let ran = class.run(&canvas.command("--send")).expect(2);
    assert_has(&ran.err, &["add --match-names): cy", "left out: cy"]);
    assert_eq!(canvas.scores(), [Some(14.0), Some(14.0), None, Some(14.0)]);
    class.run(&canvas.command("--send --match-names")).expect(0);
    assert_eq!(canvas.scores(), [Some(14.0); 4]);
}

#[test]
fn a_wrong_address_or_assignment_is_refused_before_anything_is_sent() {
    let (canvas, class) = released("", |_| {});
    let url = &canvas.server.url;
    assert_has(
        &class.run(&format!("publish --canvas {url}/courses/12")).expect(2).err,
        &["names no course and assignment"],
    );
    let other_scheme = format!("publish --canvas {}/courses/12/assignments/345", url.replace("http", "ftp"));
    assert_has(&class.run(&other_scheme).expect(2).err, &["https://"]);
    class.run(&format!("publish --canvas {url}/courses/12/gradebook/speed_grader?assignment_id=345")).expect(0);
    assert_has(&class.run("publish").expect(2).err, &["no git host", "--canvas"]);
    for (key, value, why) in
        [("grading_type", json!("pass_fail"), "takes no points"), ("published", json!(false), "not published")]
    {
        canvas.state().assignment[key] = value;
        assert_has(&class.run(&canvas.command("--send")).expect(2).err, &[why]);
    }
    write(class.path(), &[("course.toml", "version = ")]);
    canvas.state().assignment = json!({ "name": "Homework 4" });
    class.run(&canvas.command("--send")).expect(2);
    assert_eq!(canvas.writes(), 0);
}

#[test]
fn a_write_that_is_redirected_is_no_success() {
    let server = Server::start(|request| match request.route.split_once(' ').unwrap().0 {
        "GET" => Reply::json(json!({})),
        _ => Reply::status(302).header("location", "/login"),
    });
    let client = grade::internals::intake::course::host::Client::new(&server.url, None);
    assert!(client.add(ureq::http::Method::POST, "issues", &json!({})).is_err());
}

#[test]
fn the_manuals_example_asks_canvas() {
    let (canvas, class) = released("", |_| {});
    let block = Code::block("docs/publishing.md", "$ grade publish --out grades/04 --canvas");
    class.follow_manual(block.replace("https://canvas.example.edu", &canvas.server.url), &[]);
}
