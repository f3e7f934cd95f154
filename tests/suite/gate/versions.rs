//! No grade is final while the student has other work that could earn more, or while it may be about other files.

use super::{Course, GRADE, RIGHT, WRONG, backdated};
use crate::classes::kit::{Repository, assert_has, grade, hours_ago};
use crate::classes::server::{Reply, Server};
use serde_json::json;

const PROGRAM: &str = "int main() {}\n";

/// Runs the commands of a remedy that begins with `collect`.
fn settle(course: &Course, commands: &str) {
    commands.split(" && grade ").for_each(|command| drop(course.run(command).expect(0)));
}

#[test]
#[ignore = "slow"]
fn a_clone_has_the_branches_of_its_origin() {
    for has_a_deadline in [false, true] {
        let course = Course::new();
        course.edit("assignments/sq/assignment.toml", "title =", "branch = 'dev'\ntitle =");
        // Ana's clone has no `dev` of its own, Ben's has an old one, and Cy's `main` is fetched but not merged.
        for (id, branch, cloned) in [("ana", "dev", "main"), ("ben", "dev", "dev"), ("cy", "main", "main")] {
            let pushed = Repository::new(course.path("host").join(id), "main");
            pushed.commit_at(&[("README.md", "To do")], hours_ago(300));
            pushed.git(&["checkout", "-B", branch]);
            backdated(&pushed, WRONG);
            pushed.git(&["clone", "-b", cloned, ".", &format!("../../class/{id}")]);
            backdated(&pushed, RIGHT);
            Repository(course.path("class").join(id)).git(&["fetch"]);
        }
        let decision = if has_a_deadline { "--lateness least" } else { "" };
        if has_a_deadline {
            course.settings(hours_ago(150), "");
        }
        course.write("listed.csv", "id,repo\nana,class/ana\nben,class/ben\ncy,class/cy\n");
        for class in ["--class class", "--roster listed.csv"] {
            course.grade(&format!("{class} {decision}")).expect(0);
            assert_eq!(["ana", "ben", "cy"].map(|id| course.exported(id)), [Some(4.0); 3], "{class} {decision}");
        }
    }
}

#[test]
fn a_request_from_another_branch_or_one_that_is_closed_later_is_no_zero() {
    let course = Course::new();
    let ids = ["ana", "ben", "cy", "dee"];
    let branches = ["lab4", "dev", "dev", "main"];
    let heads = Vec::from_iter(course.enrol(ids).iter().zip(branches).map(|(repository, branch)| {
        repository.commit_at(&[("README.md", "To do")], hours_ago(300));
        repository.git(&["checkout", "-b", "work"]);
        let head = backdated(repository, RIGHT);
        repository.git(&["update-ref", "refs/pull/1/head", &head]);
        repository.git(&["checkout", "main"]);
        // Dee's work is only in her fork.
        repository.git(&if branch == "main" {
            vec!["branch", "-D", "work"]
        } else {
            vec!["branch", "-m", "work", branch]
        });
        head
    }));
    let server = Server::start(move |asked| {
        let at = ids.iter().position(|id| asked.route.contains(&format!("/{id}/"))).unwrap();
        let (id, head) = (ids[at], &heads[at]);
        // The deadline was 150 hours ago.
        let closed = [None, Some(140), Some(160), None][at].map(hours_ago);
        let source = if id == "dee" { "dee/fork" } else { id };
        let request = json!({
            "number": 1, "state": if closed.is_some() { "closed" } else { "open" }, "closed_at": closed,
            "created_at": hours_ago(190), "updated_at": hours_ago(140),
            "head": { "ref": branches[at], "sha": head, "repo": { "full_name": source } },
        });
        Reply::json(match asked.route.rsplit('/').next() {
            Some("pulls") => json!([request]),
            Some("activity") => json!([{ "ref": "refs/heads/dev", "after": head, "timestamp": hours_ago(195) }]),
            _ => json!([]),
        })
    });
    let url = format!("file://{}", course.path("repos").display());
    let host = format!("host = {{ kind = 'github', url = '{url}', api = '{}', token_env = 'TEST_TOKEN' }}", server.url);
    course.settings(hours_ago(150), &format!("hand_in = 'pull_request'\nbranch = 'dev'\n{host}"));
    course.edit("course.toml", "'repos/", &format!("'{url}/"));
    let said = grade(&course.path(""), GRADE, &[("TEST_TOKEN", "t0ken")]).expect(0).err;
    assert_eq!(ids.map(|id| course.exported(id)), [None, Some(4.0), None, None]);
    assert_has(&said, &["may hold the work: ana, dee;", "no pull request hands it in: cy;"]);
}

#[test]
#[ignore = "slow"]
fn late_work_holds_a_result_only_if_it_could_earn_more() {
    let course = Course::new();
    let ids = ["ana", "ben", "cy", "dee"];
    let repositories = course.enrol(ids);
    repositories.iter().zip([WRONG, RIGHT, WRONG, WRONG]).for_each(|(own, code)| drop(backdated(own, code)));
    course.pass_deadline("");
    course.grade("").expect(0);
    course.mark("cy", "square", 3.0);
    course.on_results("release").expect(0);
    repositories[..3].iter().for_each(|own| drop(own.commit(&[("kernel.cu", &format!("{RIGHT}// late"))])));
    repositories[3].commit(&[("README.md", "No words mend a kernel.")]);
    course.grade("").expect(0);
    assert_eq!(ids.map(|id| course.exported(id)), [None, Some(4.0), Some(3.0), Some(0.0)]);
    course.on_results("release --student ana --anyway").expect(0);
    assert_eq!(course.exported("ana"), Some(0.0));
}

#[test]
fn a_program_on_time_does_not_lose_to_a_late_function_unasked() {
    let course = Course::new();
    let path = "assignments/sq/assignment.toml";
    course.write(path, &(course.read(path) + "[whole_program]\n"));
    let [ana, ben] = course.enrol(["ana", "ben"]);
    let program = backdated(&ana, PROGRAM);
    ben.commit_at(&[("kernel.cu", WRONG)], hours_ago(140));
    [ana, ben].iter().for_each(|own| drop(own.commit_at(&[("kernel.cu", RIGHT)], hours_ago(110))));
    course.settings(hours_ago(150), "");
    course.grade("--lateness least").expect(0);
    assert_has(&course.assert_open("ana", "another version"), &[&format!("--ref {}", &program[..10])]);
    assert_eq!(course.exported("ben"), Some(2.0), "a draft that he replaced is no rival");
}

#[test]
#[ignore = "slow"]
fn work_on_a_third_branch_holds_a_result_that_lost_points() {
    let course = Course::new();
    let [ana, ben, cy] = course.enrol(["ana", "ben", "cy"]);
    for (repository, hours, on_dev) in [(&ana, 190, WRONG), (&ben, 210, WRONG), (&cy, 190, RIGHT)] {
        repository.commit_at(&[("README.md", "To do")], hours_ago(300));
        repository.git(&["checkout", "-b", "lab"]);
        repository.commit_at(&[("kernel.cu", &format!("{RIGHT}// lab"))], hours_ago(hours));
        repository.git(&["checkout", "-b", "dev", "main"]);
        backdated(repository, on_dev);
    }
    course.pass_deadline("branch = 'dev'");
    course.grade("").expect(0);
    assert_eq!(course.exported("cy"), Some(4.0));
    for (id, why) in [("ana", "another branch"), ("ben", "earns nothing")] {
        settle(&course, &course.assert_open(id, why));
        assert_eq!(course.exported(id), Some(4.0));
    }
}

#[test]
fn a_change_to_documents_alone_costs_nothing_unasked() {
    let course = Course::new();
    course.rubric(4.0, Some(1.0));
    course.write("roster.csv", "id\nana\nben\n");
    let [ana, ben] = ["sq-ana", "sq-ben"].map(|name| Repository::new(course.path("repos").join(name), "main"));
    let first = ana.commit_at(&[("kernel.cu", RIGHT), ("README.md", "My anwsers")], hours_ago(140));
    ana.commit_at(&[("README.md", "My answers")], hours_ago(115));
    ana.commit_at(&[("README.md", "My answers.")], hours_ago(90));
    ben.commit_at(&[("kernel.cu", RIGHT)], hours_ago(140));
    ben.commit_at(&[("README.md", "My answers")], hours_ago(115));
    course.settings(hours_ago(150), "");
    course.edit("course.toml", "{id}", "{assignment}-{id}");
    course.grade("--lateness least").expect(0);
    ["ana", "ben"].iter().for_each(|id| course.mark(id, "essay", 1.0));
    course.assert_open("ana", "only to documents");
    assert_has(&course.read("grades/sq/ana/report.md"), &[&first[..10]]);
    assert_eq!(course.exported("ben"), Some(2.5), "his write-up came on the second day");
}

#[test]
fn answers_and_other_languages_go_to_a_marker() {
    let course = Course::new();
    course.rubric(4.0, Some(1.0));
    let [ana, ben, cy] = course.enrol(["ana", "ben", "cy"]);
    ana.commit(&[("square.py", "from numba import cuda\n")]);
    [&ben, &cy].iter().for_each(|own| drop(own.commit(&[("README.md", "Why?")])));
    ben.commit(&[("README.md", "Why? Because.")]);
    course.pass_deadline("late.max_days = 0");
    course.grade("").expect(0);
    assert_has(&course.on_results("release").expect(2).err, &["marks are pending: ana, ben;"]);
    assert_eq!(["ana", "ben", "cy"].map(|id| course.exported(id)), [None, None, Some(0.0)]);
}

#[test]
fn a_change_without_code_does_not_end_the_fetching() {
    let course = Course::new();
    let [ana] = course.enrol(["ana"]);
    ana.commit(&[("README.md", "Why?")]);
    ana.commit(&[("README.md", "Why? Soon.")]);
    course.pass_deadline("late.max_days = 0");
    let work = ana.commit(&[("kernel.cu", RIGHT)]);
    course.grade("").expect(0);
    assert_eq!(course.result("ana")["commit"], work);
}

#[test]
fn commits_of_bots_and_staff_are_no_hand_in() {
    let course = Course::new();
    course.rubric(4.0, Some(1.0));
    let [ana, ben] = course.enrol(["ana", "ben"]);
    for repository in [&ana, &ben] {
        for (author, text) in [("Tom", "Why"), ("Tom", "Why?"), ("github-classroom[bot]", "Due soon. Why?")] {
            repository.commit(&[("README.md", text)]);
            repository.git(&["commit", "--amend", "--no-edit", &format!("--author={author} <a@example.test>")]);
        }
    }
    ben.commit(&[("README.md", "Due soon. Why? Because.")]);
    course.pass_deadline("late.max_days = 0");
    course.grade("").expect(0);
    assert_eq!(["ana", "ben"].map(|id| course.exported(id)), [Some(0.0), None]);
}

#[test]
fn newer_work_on_any_branch_holds_a_result_without_a_course() {
    let course = Course::new();
    let ana = Repository::new(course.path("repos/ana"), "main");
    backdated(&ana, WRONG);
    ana.git(&["switch", "-c", "lab"]);
    ana.commit(&[("kernel.cu", RIGHT)]);
    ana.git(&["switch", "main"]);
    for place in [ana.url(), "repos/ana".to_owned()] {
        course.write("listed.csv", &format!("id,repo\nana,{place}\n"));
        course.grade("--roster listed.csv").expect(3);
        assert_has(&course.read("grades/sq/ana/report.md"), &["lab has newer work"]);
    }
}

#[test]
#[ignore = "slow"]
fn a_resubmission_may_mend_a_shared_header() {
    let course = Course::new();
    let [ana, ben] = course.enrol(["ana", "ben"]);
    for (repository, header) in [(&ana, "#error oops\n"), (&ben, "// fine\n")] {
        let including = format!("#include \"../util.h\"\n{RIGHT}");
        repository.commit_at(&[("sq/kernel.cu", &including), ("util.h", header)], hours_ago(310));
        repository.commit_at(&[("util.h", "// mended\n")], hours_ago(150));
    }
    course.settings(
        hours_ago(300),
        &format!("folder = '{{assignment}}'\ndeadlines.sq-resubmission = {}", hours_ago(100)),
    );
    course.grade("--lateness least").expect(0);
    let said = course.grade("--out grades/sq-resubmission --lateness least").expect(0).err;
    assert_has(&said, &["other assignments share: ana;"]);
    course.run("release --out grades/sq-resubmission --student ana --anyway").expect(0);
    let csv = course.run("export --out grades/sq-resubmission --format csv").expect(0);
    assert_has(&csv.err, &["nothing new was handed in: ben;"]);
    assert_has(&csv.out, &["ana,Zoë ana,4,"]);
}

#[test]
fn a_late_upload_that_is_marked_by_hand_is_charged() {
    let course = Course::new();
    course.settings(hours_ago(150), "");
    for name in ["ngana_11_501_work.rar", "oben_LATE_12_502_work.rar"] {
        course.write(&format!("canvas/{name}"), "Rar!\x1a\x07\x01\0");
    }
    course.grade("--class canvas");
    ["11", "12"].iter().for_each(|id| course.mark(id, "square", 4.0));
    assert_eq!(course.exported("11"), Some(4.0));
    course.run(&course.assert_open("12", "not known when"));
    assert_eq!(course.exported("12"), Some(3.0));
}

#[test]
#[ignore = "slow"]
fn a_patch_costs_nothing_for_other_files() {
    let course = Course::new();
    course.write("class/ana/kernel.cu", &format!("// first\n{WRONG}"));
    course.write("fix.diff", "--- a/kernel.cu\n+++ b/kernel.cu\n@@ -1 +1 @@\n-// first\n+// patched\n");
    course.grade("--class class").expect(0);
    let patch = || course.on_results("mark --student ana --patch fix.diff --deduction 1").expect(0);
    patch();
    course.write("class/ana/kernel.cu", &format!("// first\n{RIGHT}"));
    course.grade("--class class").expect(0);
    course.assert_open("ana", "given for other files");
    patch();
    assert_eq!(course.exported("ana"), Some(3.0));
    course.on_results("mark --student ana --remove-patch").expect(0);
    assert_eq!(course.exported("ana"), Some(4.0));
}

#[test]
#[ignore = "slow"]
fn a_mark_is_not_lost_with_a_new_name_or_folder() {
    let course = Course::new();
    for (folder, name, code) in [("first", "ngana", WRONG), ("second", "odeana", RIGHT)] {
        course.write(&format!("{folder}/{name}_11_501_kernel.cu"), WRONG);
        course.write(&format!("{folder}/ben.cu"), code);
    }
    course.grade("--class first").expect(0);
    ["11", "ben"].iter().for_each(|id| course.mark(id, "square", 3.0));
    course.grade("--class second").expect(0);
    assert_eq!(course.exported("11"), Some(3.0));
    course.assert_open("ben", "from another place");
    course.write("first/ben.cu", RIGHT);
    course.grade("--class first").expect(0);
    course.assert_open("ben", "changed after it was marked");
}

#[test]
fn a_browsers_second_copy_is_no_other_student() {
    let course = Course::new();
    course.write("class/ana.cu", WRONG);
    course.write("class/ana (1).cu", RIGHT);
    assert_has(&course.grade("--class class").expect(0).err, &["several entries of that name: ana, ana-2;"]);
}

#[test]
fn moodle_gets_no_grade_for_an_upload_from_after_the_grading() {
    let course = Course::new();
    course.write("class/ana.cu", RIGHT);
    course.grade("--class class").expect(0);
    for (hours, more, is_sent) in [(-8, "", true), (-20, "", false), (-20, "--overwrite", true)] {
        let time = hours_ago(hours).strftime("%A, %-d %B %Y, %-I:%M %p").to_string();
        let head = "Identifier,Full name,Email address,Status,Grade,Maximum Grade,Last modified (submission)";
        course
            .write("sheet.csv", &format!("{head}\nParticipant 7,Ana Ng,ana@uni.example,Submitted,,4.00,\"{time}\"\n"));
        let ran = course.on_results(&format!("export --format moodle --worksheet sheet.csv {more}")).expect(0);
        assert_eq!((ran.out.contains("Ana Ng"), ran.err.contains("after the grading")), (is_sent, !is_sent), "{time}");
    }
}

#[test]
fn the_time_of_an_upload_to_moodle_is_read_in_the_courses_zone() {
    let course = Course::new();
    course.settings(hours_ago(150), "");
    course.write("class/ana.cu", RIGHT);
    course.grade("--class class --lateness least").expect(0);
    for (hours, is_sent) in [(2, true), (-2, false)] {
        let time = hours_ago(hours).strftime("%A, %-d %B %Y, %-I:%M %p").to_string();
        let head = "Identifier,Full name,Email address,Status,Grade,Maximum Grade,Last modified (submission)";
        course
            .write("sheet.csv", &format!("{head}\nParticipant 7,Ana Ng,ana@uni.example,Submitted,,4.00,\"{time}\"\n"));
        let ran = course.on_results("export --format moodle --worksheet sheet.csv").expect(0);
        assert_eq!((ran.out.contains("Ana Ng"), ran.err.contains("after the grading")), (is_sent, !is_sent), "{time}");
    }
}
