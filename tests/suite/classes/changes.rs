//! Ids, accounts, teams and deadlines change during a term. What was handed in before does not.

use super::kit::*;
use crate::gate::{Course, RIGHT, WRONG};

fn rename(course: &Course, from: &str, to: &str) {
    std::fs::rename(course.path(from), course.path(to)).unwrap();
}

#[test]
fn a_changed_id_or_username_keeps_the_time_and_the_commit() {
    let course = Course::new();
    let ana = Repository::new(course.path("repos/ana"), "main");
    let on_time = ana.commit(&[("kernel.cu", RIGHT)]);
    course.write("roster.csv", "id,username\nana,ana\n");
    course.pass_deadline("");
    course.edit("course.toml", "{id}", "{username}");
    ana.commit_at(&[("kernel.cu", WRONG)], hours_ago(100));
    let collect = || course.run("collect --assignment sq");
    let before = collect().expect(0).out;
    assert_has(&before, &[&on_time[..10], "on time  "]);

    let mut folder = "ana";
    for (id, username) in
        [("ana", "Ana"), ("ANA", "Ana"), ("s17", "Ana"), ("s17", "ana-ng"), ("s18", "ng"), ("ana", "ana")]
    {
        // A slip in the name sets nothing aside.
        course.write("roster.csv", &format!("id,username\n{id},nobody\n"));
        collect().expect(3);
        course.write("roster.csv", &format!("id,username\n{id},{username}\n"));
        rename(&course, &format!("repos/{folder}"), &format!("repos/{username}"));
        folder = username;
        assert_eq!(collect().expect(0).out.strip_prefix(id), before.strip_prefix("ana"), "{id} {username}");
    }

    // What was collected follows the id even if the repository has dropped it.
    ana.git(&["checkout", "--orphan", "rewritten"]);
    ana.commit(&[]);
    ana.git(&["branch", "-M", "main"]);
    course.write("roster.csv", "id,username\ns19,ana\n");
    course.grade("").expect(0);
    assert_eq!(course.exported("s19"), Some(4.0));
}

#[test]
fn another_repository_does_not_inherit_a_record() {
    let course = Course::new();
    let [ana] = course.enrol(["ana"]);
    ana.commit_at(&[("helpers.h", "int from_the_template;")], hours_ago(100));
    ana.git(&["clone", ".", "../ben"]);
    course.pass_deadline("");
    let hers = ana.commit(&[("kernel.cu", RIGHT)]);
    let before = course.run("collect --assignment sq").expect(0).out;
    let his = Repository(course.path("repos/ben")).commit_at(&[("kernel.cu", WRONG)], hours_ago(100));
    course.edit("course.toml", "repository = 'repos/{id}'", "");
    for id in ["ana", "ben"] {
        course.write("roster.csv", &format!("id,repo\n{id},repos/ben\n"));
        assert_has(&course.run("collect --assignment sq").expect(0).out, &[&his[..10], "on time (unproven)"]);
    }
    course.write("roster.csv", "id,repo\nana,repos/ana\n");
    assert_eq!(course.run("collect --assignment sq").expect(0).out, before);
    assert_has(&before, &[&hers[..10], "1 day late"]);
}

#[test]
#[ignore = "slow"]
fn a_renamed_entry_of_a_class_keeps_its_time() {
    let course = Course::new();
    course.write("class/ana/kernel.cu", RIGHT);
    Repository::new(course.path("class/ben"), "main").commit(&[("kernel.cu", RIGHT)]);
    course.settings(hours_ago(-9), "");
    course.grade("--class class").expect(0);
    let deadline = hours_ago(0);
    while hours_ago(0) <= deadline {
        std::thread::sleep(std::time::Duration::from_millis(20));
    }
    course.settings(deadline, "");
    rename(&course, "class/ana", "class/s1");
    rename(&course, "class/ben", "class/Ben");
    course.grade("--class class").expect(0);
    assert_eq!([course.exported("s1"), course.exported("Ben")], [Some(4.0); 2]);
}

#[test]
#[ignore = "slow"]
fn new_teams_leave_the_last_assignments_grades_alone() {
    let course = Course::new();
    for (name, code) in [("oak", RIGHT), ("elm", WRONG), ("dee", WRONG)] {
        Repository::new(course.path("repos").join(name), "main").commit(&[("kernel.cu", code)]);
    }
    course.write("roster.csv", "id,repo\nana,repos/oak\nben,repos/oak\ncy,repos/elm\ndee,repos/dee\n");
    let extension = "extensions = [{ student = 'elm', days = 0 }]";
    let deadline = course.pass_deadline(&format!("teams = {{ oak = ['ana', 'ben'], elm = ['cy'] }}\n{extension}"));
    let points = || ["ana", "ben", "cy", "dee"].map(|id| course.result(id)["points"].as_f64().unwrap());

    // Ben moves, `elm` is no more, Dee has worked alone, and Eve is new.
    course.write("roster.csv", "id,repo\nana,repos/oak\nben,repos/ash\ncy,repos/ash\ndee,repos/oak\neve,repos/oak\n");
    course.settings(deadline, &format!("teams = {{ oak = ['ana', 'dee', 'eve'], ash = ['ben', 'cy'] }}\n{extension}"));
    course.grade("").expect(3);
    assert_eq!(points(), [4.0, 4.0, 0.0, 0.0]);
    assert_has(&course.run("collect --assignment sq").err, &["another today: ben, cy, dee;", "--regroup"]);
    // Only the instructor knows whether the old teams were a mistake.
    let exported = || ["ana", "ben", "cy", "eve"].map(|id| course.exported(id));
    assert_eq!(exported(), [Some(4.0), None, None, None]);
    course.assert_open("ben", "--keep-teams");
    course.run("collect --assignment sq --keep-teams");
    assert_eq!(exported(), [Some(4.0), Some(4.0), Some(0.0), None]);

    course.run("collect --assignment sq --regroup --student dee").expect(0);
    course.grade("--student dee").expect(0);
    assert_eq!([course.exported("dee"), course.exported("eve")], [Some(4.0); 2]);
}

#[test]
fn kept_teams_hold_in_every_round_whatever_a_members_own_repository_has() {
    let course = Course::new();
    let [oak, ben] = ["oak", "ben"].map(|name| Repository::new(course.path("repos").join(name), "main"));
    oak.commit_at(&[("kernel.cu", WRONG)], hours_ago(310));
    oak.commit_at(&[("kernel.cu", RIGHT)], hours_ago(150));
    ben.commit(&[("kernel.cu", &format!("{RIGHT}// His own"))]);
    let (deadline, again) = (hours_ago(300), format!("deadlines.sq-resubmission = {}", hours_ago(100)));
    course.write("roster.csv", "id,repo\nana,repos/oak\nben,repos/oak\n");
    course.settings(deadline, &format!("{again}\nteams.oak = ['ana', 'ben']"));
    course.grade("--lateness least").expect(0);

    course.write("roster.csv", "id,repo\nana,repos/oak\nben,repos/ben\n");
    course.settings(deadline, &format!("{again}\nteams.oak = ['ana']"));
    course.grade("--out grades/sq-resubmission --lateness least").expect(0);
    let export = || course.run("export --out grades/sq-resubmission --format csv").expect(0);
    assert_has(&export().err, &["`grade collect --assignment sq --keep-teams`"]);
    course.run("collect --assignment sq --keep-teams").expect(0);
    assert_has(&export().out, &["\nana,,4,", "\nben,,4,"]);
}

#[test]
fn an_extension_that_has_no_effect_stops_nothing() {
    let course = Course::new();
    course.enrol(["ana"])[0].commit(&[("kernel.cu", RIGHT)]);
    let collect = |more: &str| {
        course.settings(hours_ago(-48), more);
        course.run("collect --assignment sq").expect(0)
    };
    let until = |id, time| format!("extensions = [{{ student = 'ana', assignment = '{id}', until = {time} }}]");
    let ran = collect(&until("sq", hours_ago(24)));
    assert_has(ran.line("ana"), &["on time  "]);
    assert_has(&ran.err, &["the extension of ana ends at"]);
    for other in ["deadlines.01 = 2027-02-14", "deadlines.01 = 'none'", ""] {
        collect(&format!("{other}\n{}", until("01", hours_ago(90_000))));
    }
    collect("deadlines.01 = 2027-02-14\nextensions = [{ student = 'dropped', assignment = '01', days = 1 }]");
}
