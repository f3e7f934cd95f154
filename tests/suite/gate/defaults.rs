//! What an instructor could overlook holds the result, and what is ordinary asks nothing.

use super::{Course, RIGHT, WRONG, backdated};
use crate::classes::kit::{Repository, assert_has, hours_ago};

#[test]
fn canvas_gets_no_blind_file_for_a_column_that_it_may_have() {
    let course = Course::new();
    course.write("class/ana.cu", RIGHT);
    course.grade("--class class").expect(0);
    let export = |more: &str| course.on_results(&format!("export --format canvas {more}"));
    assert_has(&export("--column Lab").expect(2).err, &["--worksheet FILE", "--overwrite"]);
    assert_eq!(export("").expect(0).out, export("").expect(0).out);

    let path = "grades/sq/.grade/exported.json";
    let mut sent: serde_json::Value = serde_json::from_str(&course.read(path)).unwrap();
    assert!(sent["first_to_canvas"].is_string());
    sent["first_to_canvas"] = hours_ago(30).to_string().into();
    course.write(path, &sent.to_string());
    assert_has(&export("").expect(2).err, &["were exported for Canvas on"]);
    assert_has(&export("--overwrite").expect(0).out, &[",ana,,4\n"]);

    for (cell, is_replaced) in [("B+", false), ("complete", false), ("", true), ("4.00", true)] {
        let rows = format!("Points Possible,,,,4\nAna Ng,5,ana,A,{cell}\n");
        course.write("sheet.csv", &format!("Student,ID,SIS Login ID,Section,sq Squares (7)\n{rows}"));
        let ran = export("--worksheet sheet.csv").expect(0);
        assert_eq!((ran.out.contains("Ana Ng"), ran.err.contains("--overwrite): ana")), (is_replaced, !is_replaced));
    }
}

#[test]
fn a_copy_takes_the_place_of_the_classs_files_only_when_it_is_named_for_the_student() {
    let course = Course::new();
    course.write("class/ana.cu", WRONG);
    course.grade("--class class").expect(0);
    course.write("copy/ana.cu", RIGHT);
    assert_has(&course.grade("copy/ana.cu --full").expect(2).err, &["--student ana"]);
    assert_eq!(course.exported("ana"), Some(0.0));

    course.write("same/ana.cu", WRONG);
    course.grade("same/ana.cu --full").expect(1);
    course.write("class/ana.cu", &format!("{WRONG}// second"));
    assert_eq!(course.exported("ana"), None, "the result is still about the class's file");
    course.write("class/ana.cu", WRONG);

    course.grade("copy/ana.cu --full --student ana").expect(0);
    assert_eq!(course.exported("ana"), Some(4.0));
    course.write("class/ana.cu", &format!("{WRONG}// third"));
    course.assert_open("ana", "has changed since");
}

#[test]
#[ignore = "slow"]
fn a_pull_into_a_clone_opens_its_result_and_proves_no_lateness() {
    for has_a_deadline in [false, true] {
        let course = Course::new();
        let pushed = Repository::new(course.path("host/ana"), "main");
        backdated(&pushed, WRONG);
        pushed.git(&["clone", ".", "../../class/ana"]);
        backdated(&pushed, RIGHT);
        let decision = if has_a_deadline { "--lateness least" } else { "" };
        if has_a_deadline {
            course.settings(hours_ago(150), "");
        }
        course.grade(&format!("--class class {decision}")).expect(0);
        assert_eq!(course.exported("ana"), Some(0.0));

        Repository(course.path("class/ana")).git(&["pull"]);
        course.run(&course.assert_open("ana", "has changed since")).expect(0);
        if has_a_deadline {
            course.run(&course.assert_open("ana", "commit's date")).expect(0);
        }
        assert_eq!(course.exported("ana"), Some(4.0));
    }
}

#[test]
fn a_slip_in_an_excuse_or_a_penalty_lets_no_number_leave() {
    let course = Course::new();
    course.enrol(["ana"]);
    let deadline = hours_ago(200);
    course.settings(deadline, "");
    course.grade("").expect(0);
    for (excuse, points) in [("anna = ['01']", Some(0.0)), ("ana = ['qs']", None), ("anna = ['sq']", None)] {
        course.settings(deadline, &format!("term.excused.{excuse}"));
        assert_eq!(course.exported("ana"), points, "{excuse}");
    }
    assert_has(&course.on_results("release").expect(2).err, &["course.toml:6: there is no student `anna`"]);

    course.settings(deadline, "");
    course.edit("course.toml", "= 25", "= 0.1");
    assert_has(&course.grade("").expect(2).err, &["course.toml:4: ", "write 10 or \"0.1%\""]);
    course.edit("course.toml", "= 0.1", "= '0.1%'");
    course.grade("").expect(0);
}

#[test]
fn a_lab_group_does_not_get_its_first_members_grade() {
    let course = Course::new();
    let [ana, ben, cy, dee] = course.enrol(["ana", "ben", "cy", "dee"]);
    [(&ana, RIGHT), (&ben, WRONG), (&cy, RIGHT)].into_iter().for_each(|(own, code)| drop(backdated(own, code)));
    dee.commit(&[("earlier.cu", "int earlier() { return 1; }")]);
    course.write("course.toml", "version = 1\ntime_zone = 'UTC'\nrepository = 'repos/{id}'\ndeadlines.sq = 'none'");
    course.write("roster.csv", "id,team,repo\nana,A,repos/ana\nben,A,\ncy,B,\ndee,B,\neve,B,\n");
    assert_has(&course.grade("").expect(0).err, &["a repository of their own: ana, ben;"]);
    assert_eq!(["ben", "dee"].map(|id| course.exported(id)), [None, Some(4.0)]);

    course.write("roster.csv", "id,team\nana,\nben,\ncy,B\ndee,B\neve,B\n");
    course.run("collect --assignment sq --regroup").expect(0);
    course.grade("").expect(0);
    assert_eq!(["ana", "ben"].map(|id| course.exported(id)), [Some(4.0), Some(0.0)]);
}

#[test]
#[ignore = "slow"]
fn a_shared_file_spends_no_slip_day_unasked() {
    let course = Course::new();
    let repositories = course.enrol(["ana", "ben", "cy"]);
    let on_time = [("sq/kernel.cu", RIGHT), ("kernel.cu", RIGHT), ("sq/kernel.cu", RIGHT)];
    let commits = Vec::from_iter(repositories.iter().zip(on_time).map(|(own, file)| own.commit(&[file])));
    course.pass_deadline("late.slip_days = 2\ndeadlines.01 = 2100-01-01");
    for (own, path) in repositories.iter().zip(["README.md", "README.md", "sq/more.h"]) {
        own.commit(&[(path, "// More words.")]);
    }
    assert_has(&course.grade("").expect(0).err, &["other assignments share: ana, ben;"]);
    assert_eq!(["ana", "cy"].map(|id| course.exported(id)), [None, Some(4.0)]);
    assert_has(&course.read("grades/sq/ana/report.md"), &[&commits[0][..10]]);

    course.run(&format!("collect --assignment sq --student ana --ref {}", &commits[0][..10])).expect(0);
    course.grade("--student ana").expect(0);
    assert_eq!(course.exported("ana"), Some(4.0));
    let used = |id| course.result(id)["submission"]["slip_days"]["used"].as_u64();
    assert_eq!(["ana", "cy"].map(used), [Some(0), Some(1)]);
}

#[test]
fn an_extension_that_names_nobody_holds_a_repository_with_later_work() {
    let course = Course::new();
    let ana = Repository::new(course.path("class/ana"), "main");
    backdated(&ana, WRONG);
    ana.commit(&[("kernel.cu", RIGHT)]);
    course.settings(hours_ago(30), "extensions = [{ student = 'anna', days = 3 }]");
    course.grade("--class class --lateness least").expect(0);
    course.assert_open("ana", "an extension may be");
}

#[test]
fn a_document_beside_a_folder_goes_with_it() {
    let course = Course::new();
    course.rubric(4.0, Some(1.0));
    for id in ["ana", "ana-2"] {
        course.write(&format!("class/{id}/main.txt"), "");
        course.write(&format!("class/{id}_report.md"), &format!("These are the words of {id} alone."));
    }
    let ran = course.grade("--class class").expect(0);
    assert!(!ran.err.contains("belong to no hand-in"), "{}", ran.err);
    let report = course.read("grades/sq/ana/report.html");
    assert!(report.contains("words of ana alone") && !report.contains("ana-2"));
}

#[test]
fn a_clone_that_is_not_on_the_branch_with_the_work_gets_no_zero() {
    let course = Course::new();
    course.edit("assignments/sq/assignment.toml", "title =", "branch = 'dev'\ntitle =");
    let ana = Repository::new(course.path("ana"), "main");
    backdated(&ana, WRONG);
    ana.git(&["checkout", "-b", "dev"]);
    ana.commit(&[("kernel.cu", RIGHT)]);
    ana.git(&["checkout", "main"]);
    assert_has(&course.grade("ana").expect(3).out, &["dev has newer work"]);
    course.grade("--ref dev ana").expect(0);
}

#[test]
fn a_student_whose_only_entry_is_no_code_is_open() {
    let course = Course::new();
    course.enrol(["ana", "ben"]);
    course.settings(hours_ago(150), "");
    course.write("class/ana.cu", RIGHT);
    course.write("class/ben.docx", "Not code.");
    course.grade("--class class");
    assert_has(&course.read("grades/sq/ben/report.md"), &["ben.docx is no code"]);
    assert_eq!(course.exported("ben"), None);
}
