//! The course's deadlines hold however a hand-in is named, and what cannot be proven is the instructor's to decide.

use super::{Course, RIGHT, WRONG, backdated, wait_for};
use crate::classes::kit::{Repository, assert_has, assert_nowhere, grade, hours_ago};
use jiff::SignedDuration;

#[test]
#[ignore = "slow"]
fn a_roster_a_class_or_one_hand_in_is_graded_under_the_courses_deadline() {
    let course = Course::new();
    let [ana, ben] = course.enrol(["ana", "ben"]);
    backdated(&ana, &format!("{RIGHT}// on time"));
    course.pass_deadline("");
    backdated(&ana, WRONG);
    backdated(&ben, RIGHT);
    course.write("listed.csv", "id,repo\nana,repos/ana\nben,repos/ben\n");
    for run in ["", "--roster listed.csv", "--class repos", "repos/ana", "repos/ben", "--student ben --ref main"] {
        course.grade(run);
        assert_eq!([course.exported("ana"), course.exported("ben")], [Some(4.0), Some(3.0)], "{run}");
    }

    // A copy of the same files knows less about their time, and other files have no time at all.
    course.write("mail/ben/kernel.cu", RIGHT);
    course.write("mail/ana/kernel.cu", RIGHT);
    course.grade("mail/ben").expect(0);
    course.grade("mail/ana --student ana").expect(0);
    assert_eq!(course.exported("ben"), Some(3.0));
    course.assert_open("ana", "not known when");
}

#[test]
fn a_run_from_outside_the_course_cannot_erase_a_penalty() {
    let course = Course::new();
    course.write("course.toml", "version = 1\ntime_zone = 'UTC'\ndeadlines.01 = 2020-01-01\nlate.percent_per_day = 1");
    course.write("class/ana/notes.md", "No code yet.");
    course.run("--assignment 01 --backend sim --class class --quick").expect(0);
    let outside = grade(course.0.path(), "--assignment 01 --out course/grades/01 course/class/ana", &[]);
    assert_has(&outside.expect(2).err, &["add --course"]);
}

#[test]
fn a_class_is_not_graded_from_a_subfolder_without_its_course() {
    let course = Course::new();
    course.write("inbox/class/ana/notes.md", "No code yet.");
    let run = |more: &str| grade(&course.path("inbox"), &format!("--backend sim --quick {more}"), &[]);
    assert_has(&run("--assignment sq --class class").expect(2).err, &["add --course"]);
    course.write("course.toml", "version = 1\ntime_zone = 'UTC'");
    assert_has(&run("--assignment 01 --roster roster.csv").expect(2).err, &["add --course"]);
    run("--assignment 01 --class class --course ..").expect(0);
}

#[test]
fn canvass_late_files_are_charged_once_their_days_are_named() {
    let course = Course::new();
    course.settings(hours_ago(60), "");
    course.write("canvas/ngana_11_501_kernel.cu", RIGHT);
    course.write("canvas/oben_LATE_12_502_kernel.cu", RIGHT);
    course.grade("--class canvas").expect(0);
    assert_eq!(course.exported("11"), Some(4.0));
    course.run(&course.assert_open("12", "not known when")).expect(0);
    assert_eq!([course.exported("11"), course.exported("12")], [Some(4.0), Some(3.0)]);
    course.grade("--class canvas --student 12 --lateness 2").expect(0);
    course.grade("--class canvas").expect(0);
    assert_eq!(course.exported("12"), Some(2.0));
}

#[test]
#[ignore = "slow"]
fn a_time_that_only_a_commit_date_gives_is_settled_by_one_command() {
    let course = Course::new();
    for repository in course.enrol(["ana", "ben"]) {
        backdated(&repository, RIGHT);
    }
    course.settings(hours_ago(60), "");
    course.grade("").expect(0);
    let for_the_class = course.assert_open("ben", "commit's date");
    course.grade("--student ana --lateness most").expect(0);
    assert_eq!([course.exported("ana"), course.exported("ben")], [Some(1.0), None]);
    let graded_at = course.result("ben")["graded_at"].clone();
    course.run(&for_the_class).expect(0);
    assert_eq!(course.result("ben")["graded_at"], graded_at, "the same work is not run again");
    assert_eq!([course.exported("ana"), course.exported("ben")], [Some(1.0), Some(4.0)]);
    assert_has(&course.read("grades/sq/ben/report.md"), &["Tom decided"]);
}

#[test]
fn an_unproven_time_that_changes_nothing_asks_nothing() {
    let course = Course::new();
    backdated(&course.enrol(["ana"])[0], RIGHT);
    course.settings(hours_ago(60), "");
    course.edit("course.toml", "late.percent_per_day = 25", "");
    course.grade("").expect(0);
    assert_eq!(course.exported("ana"), Some(4.0));
}

#[test]
#[ignore = "slow"]
fn collect_looks_at_the_deadline_itself_when_started_just_before_it() {
    for option in ["", " --wait"] {
        let course = Course::new();
        let [ana, ben] = course.enrol(["ana", "ben"]);
        backdated(&ana, RIGHT);
        let deadline = hours_ago(0) + SignedDuration::from_secs(8);
        course.settings(deadline, "");
        course.run(&format!("collect --assignment sq{option}")).expect(0);
        wait_for(deadline);
        backdated(&ben, RIGHT);
        course.grade("").expect(0);
        course.on_results("release").expect(0);
        assert_eq!([course.exported("ana"), course.exported("ben")], [Some(4.0), Some(3.0)]);
    }
}

#[test]
#[ignore = "slow"]
fn a_running_extension_is_open_and_is_later_graded_on_a_seed_that_nobody_has_seen() {
    let course = Course::new();
    let [ana, ben] = course.enrol(["ana", "ben"]);
    backdated(&ana, WRONG);
    let deadline = course.pass_deadline("extensions = [{ student = 'ben', days = 2 }]");
    course.grade("").expect(0);
    course.assert_open("ben", "deadline has not passed");
    course.on_results("release").expect(2);
    let shown = course.result("ana");
    assert_has(&course.read("grades/sq/_release/ana/report.md"), &[&format!("--seed {}", shown["seed"])]);

    backdated(&ben, RIGHT);
    course.grade("").expect(0);
    let until = hours_ago(0);
    wait_for(until);
    course.settings(deadline, &format!("extensions = [{{ student = 'ben', assignment = 'sq', until = {until} }}]"));
    course.run(&course.assert_open("ben", "has changed since")).expect(0);
    assert_eq!(course.exported("ben"), Some(4.0));
    assert_nowhere(&course.path("grades/sq/_release"), &course.result("ben")["seed"].to_string());
    assert_eq!(course.result("ana")["seed"], shown["seed"], "a regrade of released work repeats");
}

#[test]
fn what_is_collected_or_granted_after_grading_opens_the_result() {
    let course = Course::new();
    let [ana] = course.enrol(["ana"]);
    let deadline = course.pass_deadline("");
    course.grade("").expect(0);
    course.on_results("release --anyway").expect(0);
    course.run("collect --assignment sq").expect(0);
    assert_eq!(course.exported("ana"), Some(0.0), "a look that finds nothing new changes nothing");
    backdated(&ana, RIGHT);
    course.run("collect --assignment sq").expect(0);
    assert_eq!(course.exported("ana"), None);
    course.grade("").expect(0);
    course.on_results("release --reason late").expect(0);
    assert_eq!(course.exported("ana"), Some(3.0));
    course.settings(deadline, "late.grace_minutes = 1\nlate.max_days = 3");
    assert_eq!(course.exported("ana"), None);
}

#[test]
fn init_names_its_time_zone_and_charges_nothing_and_no_deadline_is_not_on_time() {
    let course = Course::new();
    let said = grade(&course.path(""), "init --repository repos/{id}", &[("TZ", "Asia/Tokyo")]).expect(0).out;
    assert_has(&said, &["Asia/Tokyo, which is this machine's"]);
    assert!(!course.read("course.toml").contains("\npercent_per_day"));
    backdated(&course.enrol(["ana"])[0], RIGHT);
    assert_has(course.run("collect --assignment sq").expect(0).line("ana"), &["no deadline"]);
    course.grade("").expect(0);
    course.run(&course.assert_open("ana", "no deadline")).expect(0);
    assert_eq!(course.exported("ana"), Some(4.0));

    std::fs::remove_dir_all(course.path("collected")).unwrap();
    course.edit("course.toml", "\n[deadlines]\n", "\n[deadlines]\nsq = 'none'\n");
    course.grade("").expect(0);
    assert_eq!(course.exported("ana"), Some(4.0));
}

#[test]
fn without_a_token_work_is_not_taken_for_a_pull_request() {
    let course = Course::new();
    backdated(&course.enrol(["ana"])[0], RIGHT);
    course.pass_deadline(
        "hand_in = 'pull_request'\nhost = { kind = 'gitea', url = 'https://git.test', token_env = 'NO_TOKEN' }",
    );
    course.grade("").expect(0);
    course.assert_open("ana", "set NO_TOKEN");
}

#[test]
#[ignore = "slow"]
fn a_stale_branch_gives_no_zero_until_the_instructor_has_chosen() {
    let course = Course::new();
    let [ana, ben] = course.enrol(["ana", "ben"]);
    let go_on_elsewhere = |repository: &Repository, first: (&str, &str)| {
        repository.commit(&[first]);
        repository.git(&["branch", "dev"]);
        repository.commit(&[("kernel.cu", RIGHT)]);
    };
    go_on_elsewhere(&ana, ("kernel.cu", WRONG));
    go_on_elsewhere(&ben, ("README.md", "Nothing yet"));
    course.pass_deadline("branch = 'dev'");
    course.grade("").expect(0);
    assert_has(&course.read("grades/sq/ana/report.md"), &["main has newer changes"]);
    course.assert_open("ana", "another branch");
    course.assert_open("ben", "another branch");
    course.run("collect --assignment sq --student ana --ref main").expect(0);
    course.grade("").expect(0);
    assert_eq!(course.exported("ana"), Some(4.0), "it was on main when the grader looked before the deadline");
}

#[test]
#[ignore = "slow"]
fn a_late_students_next_version_counts_while_it_still_earns_something() {
    let course = Course::new();
    let [ana] = course.enrol(["ana"]);
    ana.commit(&[("README.md", "to come")]);
    course.pass_deadline("late.unproven = 'late'");
    for (code, points) in [(WRONG, None), (RIGHT, Some(3.0))] {
        ana.commit(&[("kernel.cu", code)]);
        course.grade("").expect(0);
        assert_eq!(course.exported("ana"), points);
    }
}

#[test]
fn a_draft_is_no_grade_while_a_whole_program_has_taken_its_place() {
    let course = Course::new();
    course.write(
        "assignments/sq/assignment.toml",
        &(course.read("assignments/sq/assignment.toml") + "[whole_program]\n"),
    );
    let [ana, ben] = course.enrol(["ana", "ben"]);
    for (repository, branch_first) in [(&ana, true), (&ben, false)] {
        repository.commit(&[("kernel.cu", WRONG)]);
        repository.git(&["branch", "dev"]);
        if !branch_first {
            repository.git(&["switch", "dev"]);
        }
    }
    course.settings(hours_ago(-9), "branch = 'dev'");
    course.run("collect --assignment sq").expect(0);
    for repository in [&ana, &ben] {
        repository.commit(&[("kernel.cu", "int main() {}\n")]);
    }
    course.pass_deadline("branch = 'dev'");
    course.grade("").expect(0);
    let refusal = course.on_results("release").expect(2).err;
    assert_has(&refusal, &["another branch or commit", ": ana, ben;"]);
}

#[test]
fn programs_that_are_named_for_other_assignments_go_to_a_person() {
    let course = Course::new();
    course.write("class/ana/lab2_a.cu", "int main() {}\n");
    course.write("class/ana/lab2_b.cu", "int main() { return 0; }\n");
    course.run("--assignment 03 --backend sim --class class --without-gpu").expect(0);
    assert_has(&course.run("release --out grades/03").expect(2).err, &[": ana;"]);
    assert_has(&course.read("grades/03/ana/report.md"), &["there is only", "whether any of it is for 03"]);
}

#[test]
fn a_flat_penalty_leaves_a_missing_student_open_while_points_are_left() {
    let course = Course::new();
    course.enrol(["ana"])[0].commit(&[("README.md", "to come")]);
    for (hours, points) in [(30, None), (100, Some(0.0))] {
        course.settings(hours_ago(hours), "");
        course.edit("course.toml", "late.percent_per_day = 25", "late.points_per_day = 1");
        course.grade("").expect(0);
        assert_eq!(course.exported("ana"), points);
    }
}

#[test]
fn a_late_attempt_does_not_replace_one_on_time_unasked() {
    let course = Course::new();
    course.settings(hours_ago(40), "");
    for (hours, code) in [(50, WRONG), (30, RIGHT)] {
        let time =
            hours_ago(hours).to_zoned_datetime(jiff::tz::TimeZone::UTC).strftime("%Y-%m-%d-%H-%M-%S").to_string();
        course.write(&format!("download/Lab 1_ana_attempt_{time}_kernel.cu"), code);
    }
    course.grade("--class download").expect(0);
    course.run(&course.assert_open("ana", "late attempt")).expect(0);
    assert_eq!(course.exported("ana"), Some(3.0));
}

#[test]
fn an_extension_that_ends_before_the_deadline_holds_only_a_late_student() {
    let course = Course::new();
    let [ana, ben] = course.enrol(["ana", "ben"]);
    backdated(&ana, RIGHT);
    let until = |id| format!("{{ student = '{id}', assignment = 'sq', until = {} }}", hours_ago(48));
    let deadline = course.pass_deadline(&format!("extensions = [{}, {}]", until("ana"), until("ben")));
    backdated(&ben, RIGHT);
    course.grade("").expect(0);
    assert_eq!(course.exported("ana"), Some(4.0));
    let again = course.assert_open("ben", "ends before the deadline");
    course.settings(deadline, "");
    course.run(&again).expect(0);
    assert_eq!(course.exported("ben"), Some(3.0));
}

#[test]
#[ignore = "slow"]
fn an_earlier_assignments_program_does_not_hide_late_work() {
    let course = Course::new();
    course.write(
        "assignments/sq/assignment.toml",
        &(course.read("assignments/sq/assignment.toml") + "[whole_program]\n"),
    );
    let [ana] = course.enrol(["ana"]);
    ana.commit(&[("kernel.cu", "int main() { return oops; }\n")]);
    course.pass_deadline("late.unproven = 'late'");
    course.grade("").expect(0);
    assert_eq!(course.exported("ana"), None, "late work may still come");
    ana.commit(&[("kernel.cu", "int main() {}\n")]);
    course.grade("").expect(0);
    assert_has(&course.on_results("release").expect(2).err, &["another version could earn more", "--ref"]);
}

#[test]
#[ignore = "slow"]
fn a_late_push_does_not_hide_what_the_default_branch_had_in_time() {
    let course = Course::new();
    let [ana] = course.enrol(["ana"]);
    backdated(&ana, WRONG);
    ana.git(&["branch", "dev"]);
    ana.commit_at(&[("kernel.cu", RIGHT)], hours_ago(100));
    course.pass_deadline("branch = 'dev'");
    ana.commit(&[("README.md", "Later")]);
    course.run("collect --assignment sq").expect(0);
    course.grade("").expect(0);
    course.assert_open("ana", "another branch");
}

#[test]
#[ignore = "slow"]
fn a_late_upload_does_not_silently_replace_one_that_was_on_time() {
    let course = Course::new();
    course.settings(hours_ago(30), "late.max_days = 0");
    course.write("first/ngana_11_501_kernel.cu", RIGHT);
    course.grade("--class first").expect(0);
    let on_time = course.result("11")["digest"].as_str().unwrap().to_owned();
    course.write("second/ngana_LATE_11_502_kernel.cu", WRONG);
    course.grade("--class second").expect(0);
    course.assert_open("11", "late attempt");
    let mut kept =
        course.path("grades/sq/11").read_dir().unwrap().map(|it| it.unwrap().file_name().into_string().unwrap());
    let earlier = kept.find(|name| name.starts_with(&format!("source-{}", &on_time[..8]))).unwrap();
    std::fs::copy(course.path("grades/sq/11").join(earlier), course.path("earlier.zip")).unwrap();
    course.grade("--student 11 earlier.zip --full").expect(0);
    assert_eq!(course.exported("11"), Some(4.0));
}

#[test]
fn an_extension_that_names_nobody_holds_the_late_students_of_a_download() {
    let course = Course::new();
    course.settings(hours_ago(30), "extensions = [{ student = 'anna', days = 3 }]");
    course.write("class/ana.cu", RIGHT);
    course.grade("--class class --lateness most").expect(0);
    course.assert_open("ana", "an extension may be");
}
