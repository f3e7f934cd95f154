//! What happens after a release, or may still happen before one, keeps a number from leaving.

use super::{Course, RIGHT, WRONG, backdated};
use crate::classes::kit::{Repository, assert_has, grade, hours_ago, write};

fn released() -> Course {
    let course = Course::new();
    course.write("class/ana/kernel.cu", WRONG);
    course.grade("--class class").expect(0);
    course.on_results("release").expect(0);
    course
}

#[test]
fn a_change_after_the_release_is_no_number_until_it_is_accepted_or_turned_down() {
    let course = released();
    course.mark("ana", "square", 3.0);
    assert_eq!(course.exported("ana"), None);
    course.on_results("release --keep").expect(0);
    assert_eq!(course.exported("ana"), Some(0.0));
    course.on_results("release --reason others").expect(0);
    assert_eq!(course.exported("ana"), Some(0.0), "a reason for the class does not undo that");
    course.mark("ana", "square", 2.0);
    assert_eq!(course.exported("ana"), None);
    course.on_results("release --reason appeal").expect(0);
    assert_eq!(course.exported("ana"), Some(2.0));
}

#[test]
#[ignore = "slow"]
fn an_edit_after_the_release_holds_the_number_until_a_regrade_confirms_it() {
    let course = released();
    course.edit("assignments/sq/assignment.toml", "n = 6000", "n = 5000");
    assert_eq!(course.exported("ana"), None);
    course.grade("--class class").expect(0);
    assert_eq!(course.exported("ana"), Some(0.0));
}

#[test]
#[ignore = "slow"]
fn other_files_under_a_released_id_get_neither_the_old_points_nor_the_old_report() {
    let course = released();
    course.write("class/ana/kernel.cu", RIGHT);
    course.grade("--class class").expect(0);
    assert_eq!(course.exported("ana"), None);
    course.on_results("release --to handed-out").expect(2);
    assert!(!course.path("handed-out/ana").exists());
}

#[test]
#[ignore = "slow"]
fn missing_work_is_open_while_the_late_days_run() {
    let course = Course::new();
    let [ana, ben, _cy] = course.enrol(["ana", "ben", "cy"]);
    backdated(&ana, RIGHT);
    course.pass_deadline("");
    course.grade("").expect(0);
    assert_eq!(course.exported("ana"), Some(4.0));
    course.assert_open("ben", "late days have not ended");
    backdated(&ben, RIGHT);
    course.grade("").expect(0);
    course.on_results("release --anyway").expect(0);
    assert_eq!([course.exported("ben"), course.exported("cy")], [Some(3.0), Some(0.0)]);
}

#[test]
#[ignore = "slow"]
fn uncommitted_work_in_a_class_folder_is_no_zero() {
    for settings in ["", "version = 1\ntime_zone = 'UTC'\ndeadlines.sq = 2020-01-01"] {
        let course = Course::new();
        course.edit("assignments/sq/assignment.toml", "title =", "branch = 'dev'\ntitle =");
        if !settings.is_empty() {
            course.write("course.toml", settings);
        }
        for (id, left) in [("ana", RIGHT.to_owned()), ("ben", WRONG.replace('\n', "\r\n"))] {
            let repository = Repository::new(course.path("class").join(id), "dev");
            backdated(&repository, WRONG);
            write(&repository.0, &[("kernel.cu", &left)]);
        }
        course.grade("--class class");
        assert_eq!([course.exported("ana"), course.exported("ben")], [None, Some(0.0)], "{settings}");
        assert_has(&course.read("grades/sq/ana/report.md"), &["not committed"]);
    }
}

#[test]
#[ignore = "slow"]
fn a_team_that_the_roster_lacked_is_no_zero() {
    let course = Course::new();
    let [ana, _ben] = course.enrol(["ana", "ben"]);
    backdated(&ana, RIGHT);
    let deadline = course.pass_deadline("late.max_days = 0");
    course.settings(deadline, "late.max_days = 0\nteams.red = ['ana', 'ben']");
    course.grade("").expect(0);
    assert_eq!([course.exported("ana"), course.exported("ben")], [Some(4.0), None]);
    course.run("collect --assignment sq --regroup").expect(0);
    course.grade("").expect(0);
    assert_eq!([course.exported("ana"), course.exported("ben")], [Some(4.0); 2]);
}

#[test]
#[ignore = "slow"]
fn a_mark_is_not_lost_when_its_criterion_gets_another_id() {
    let course = Course::new();
    course.write("class/ana/kernel.cu", WRONG);
    course.grade("--class class").expect(0);
    course.mark("ana", "square", 3.0);
    course.edit("rubrics/sq.toml", "id = 'square'", "id = 'squares'");
    course.edit("rubrics/sq.toml", "points = 4", "points = 5");
    course.grade("--class class").expect(0);
    course.run(&course.assert_open("ana", "no longer has")).expect(0);
    assert_eq!(course.exported("ana"), Some(0.0));
}

#[test]
fn a_cell_cannot_name_another_repository_of_the_courses_organisation() {
    let course = Course::new();
    let rows =
        [("ana", "course/lab-ana"), ("ben", "course/solution"), ("cy", "nickname/lab"), ("dee", "staff/answers")];
    let rows: String = rows.iter().map(|(id, path)| format!("{id},https://git.example.test/{path}.git\n")).collect();
    course.write("roster.csv", &format!("id,repo\n{rows}"));
    Repository::new(course.path(""), "main").git(&["remote", "add", "origin", "git@git.example.test:staff/cuda.git"]);
    let class = grade::internals::intake::source::roster(&course.path("roster.csv")).unwrap();
    let is_read =
        |hand_in: &grade::internals::intake::source::HandIn| format!("{:?}", hand_in.place).starts_with("Remote");
    assert_eq!(Vec::from_iter(class.iter().map(is_read)), [true, false, true, false]);
}

#[test]
fn init_does_not_take_a_servers_utc_for_the_students_time() {
    let course = Course::new();
    assert_has(
        &grade(&course.path(""), "init --repository repos/{id}", &[("TZ", "UTC")]).expect(0).out,
        &["Set `time_zone`"],
    );
    course.enrol(["ana"]);
    assert_has(&course.grade("").expect(2).err, &["`time_zone` is missing"]);
}

#[test]
fn a_username_cannot_lead_to_a_classmates_repository_or_the_courses() {
    let course = Course::new();
    course
        .write("course.toml", "version = 1\ntime_zone = 'UTC'\nrepository = 'repos/{username}'\ndeadlines.sq = 'none'");
    course.write("roster.csv", "id,username\nben,ben\ncy,ben\ndee,solutions\n");
    for name in ["ben", "solutions"] {
        backdated(&Repository::new(course.path("repos").join(name), "main"), RIGHT);
    }
    course.grade("");
    assert_eq!(["ben", "cy", "dee"].map(|id| course.exported(id)), [Some(4.0), None, None]);
}

#[test]
fn without_a_late_policy_a_draft_does_not_silently_beat_finished_work() {
    let course = Course::new();
    let [ana, ben] = course.enrol(["ana", "ben"]);
    backdated(&ana, WRONG);
    backdated(&ben, RIGHT);
    let deadline = course.pass_deadline("");
    backdated(&ana, RIGHT);
    backdated(&ben, WRONG);
    course.run("collect --assignment sq").expect(0);
    for (policy, points) in [("", None), ("late.max_days = 0", Some(0.0))] {
        course.settings(deadline, policy);
        course.edit("course.toml", "late.percent_per_day = 25", "");
        course.grade("").expect(0);
        assert_eq!([course.exported("ana"), course.exported("ben")], [points, Some(4.0)]);
    }
}

#[test]
fn canvass_late_mark_overrules_neither_the_grace_nor_an_extension_under_the_rosters_id() {
    let course = Course::new();
    course.write("roster.csv", "id,name\nana,Ana Ng\nben,Ben Ode\n");
    course.write("canvas/ngana_LATE_11_501_kernel.cu", RIGHT);
    course.write("canvas/odeben_LATE_12_502_kernel.cu", RIGHT);
    course.settings(hours_ago(5), "extensions = [{ student = 'ana', days = 2 }]");
    course.grade("--class canvas").expect(0);
    assert_eq!([course.exported("11"), course.exported("12")], [None, Some(3.0)]);
    course.settings(hours_ago(5), "late.grace_minutes = 15");
    course.grade("--class canvas").expect(0);
    course.assert_open("12", "not known when");
}

#[test]
fn an_edit_with_a_mistake_in_it_lets_no_released_points_leave() {
    let course = Course::new();
    course.write("class/ana.cu", RIGHT);
    course.grade("--class class").expect(0);
    course.on_results("release").expect(0);
    course.edit("rubrics/sq.toml", "points = 4", "pionts = 5");
    assert_eq!(course.exported("ana"), None);
    std::fs::remove_dir_all(course.path("assignments")).unwrap();
    assert_eq!(course.exported("ana"), Some(4.0));
}
