//! Downloads, folders and mailed files are held to what repositories are, whatever ids they have.

use super::{Course, RIGHT, WRONG, backdated};
use crate::classes::kit::{assert_has, assert_nowhere, hours_ago};

const ROSTER: &str = "id,name\nana,Ana Ng\nben,Ben Ode\n";

#[test]
#[ignore = "slow"]
fn a_file_that_is_not_named_after_its_student_brings_only_documents_that_are() {
    for how in ["--student ana mail/kernel.cu --full", "--roster listed.csv"] {
        let course = Course::new();
        course.write("rubrics/sq.toml", &(course.read("rubrics/sq.toml") + "[write_up]\nmin_words = 3\n"));
        course.write("listed.csv", "id,repo\nana,mail/kernel.cu\n");
        course.write("mail/kernel.cu", RIGHT);
        for document in ["kernel_report.md", "kernel_ben.md"] {
            course.write(&format!("mail/{document}"), "A classmate has written these words.");
        }
        let said = course.grade(how).err;
        assert_eq!(said.contains("kernel_ben.md, kernel_report.md"), how.contains("--student"), "{said}");
        course.assert_open("ana", "write-up");

        course.write("mail/kernel_ana.md", "She has written these words herself.");
        course.grade(how).expect(0);
        course.on_results("release").expect(0);
        assert_has(&course.read("grades/sq/_release/ana/report.html"), &["herself"]);
        ["A classmate has", "kernel_ben"].iter().for_each(|it| assert_nowhere(&course.path("grades/sq/_release"), it));
    }
}

#[test]
#[ignore = "slow"]
fn a_later_download_replaces_nothing_unasked_where_lateness_is_free() {
    let moodle = "Ana Ng_11_assignsubmission_file/kernel.cu";
    for (first, second) in [("ngana_11_501_kernel.cu", "ngana_LATE_11_502_kernel.cu"), (moodle, moodle)] {
        let course = Course::new();
        course.write("course.toml", &format!("version = 1\ntime_zone = 'UTC'\ndeadlines.sq = {}", hours_ago(30)));
        course.write(&format!("first/{first}"), RIGHT);
        course.grade("--class first").expect(0);
        assert_eq!(course.json("gradescope", "11").0["score"], 4.0);
        let on_time = format!("grades/sq/11/source-{}.zip", course.result("11")["digest"].as_str().unwrap());
        course.write(&format!("second/{second}"), WRONG);
        course.grade("--class second").expect(0);
        let settling = course.assert_open("11", "late attempt");
        assert!(course.path(&on_time).exists());
        course.run(&settling).expect(0);
        assert_eq!(course.json("gradescope", "11").0["score"], 0.0);
    }
}

#[test]
#[ignore = "slow"]
fn files_that_lose_points_wait_for_the_late_days_and_the_slip_days() {
    let course = Course::new();
    course.write("canvas/ngana_11_501_kernel.cu", WRONG);
    course.write("canvas/odeben_LATE_12_502_kernel.cu", WRONG);
    course.write("canvas/leecy_13_503_notes.md", "The code is to come.");
    course.write("canvas/roedee_14_504_kernel.cu", RIGHT);
    let exported = |hours, policy| {
        course.settings(hours_ago(hours), policy);
        course.grade("--class canvas --lateness least").expect(0);
        ["11", "12", "13", "14"].map(|id| course.exported(id))
    };
    assert_eq!(exported(5, ""), [Some(0.0), None, None, Some(4.0)]);
    assert_eq!(exported(5, "late.slip_days = 1"), [None, None, None, Some(4.0)]);
    assert_eq!(exported(5, "late.replaces_on_time = true"), [None, None, None, Some(4.0)]);
    course.write("mail/11.cu", &format!("{WRONG}// mailed"));
    course.grade("--student 11 mail/11.cu --full --lateness 0");
    assert_eq!(course.exported("11"), Some(0.0), "the instructor has chosen these files");
    assert_eq!(exported(200, "")[1..], [Some(0.0), Some(0.0), Some(4.0)]);
}

#[test]
fn an_excuse_and_the_term_find_a_student_under_canvass_name_for_them() {
    let course = Course::new();
    course.write("roster.csv", &format!("{ROSTER}cy,Cy Lee\n"));
    for student in ["ngana_11", "odeben_12", "leecymaria_13"] {
        course.write(&format!("canvas/{student}_501_kernel.cu"), RIGHT);
    }
    course.settings(hours_ago(200), "term.excused = { ana = ['sq'], cy = ['sq'] }");
    course.grade("--class canvas").expect(0);
    let canvas = course.on_results("export --format canvas").expect(0);
    assert_eq!(["11", "12", "13"].map(|id| canvas.out.contains(&format!(",{id},"))), [false, true, false]);
    assert_has(&canvas.err, &["is excused: 11, 13"]);
    let table = course.on_results("export --format csv").expect(0);
    assert_has(&table.out, &["\n11,ngana,,4,0,0,excused,", "\n12,odeben,4,4,0,0,final,"]);
    assert_has(&table.err, &["is excused: 11, 13"]);
    let term = course.run("term --format csv").out;
    assert!(term.lines().any(|row| row.starts_with("ben,") && row.contains(",100,")), "{term}");
}

#[test]
fn an_excuse_does_not_reach_a_longer_name_that_has_its_words() {
    let course = Course::new();
    course.write("roster.csv", "id,name\nyu,Yu Li\nliu,Yuxuan Liu\n");
    course.write("canvas/liuyuxuanmei_11_501_kernel.cu", RIGHT);
    course.settings(hours_ago(200), "term.excused = { yu = ['sq'] }");
    course.grade("--class canvas").expect(0);
    assert_eq!(course.exported("11"), Some(4.0));
}

#[test]
fn an_extension_that_is_added_under_another_id_holds_even_a_released_penalty() {
    let course = Course::new();
    course.write("roster.csv", ROSTER);
    course.write("canvas/ngana_LATE_11_501_kernel.cu", RIGHT);
    course.write("canvas/odeben_12_502_kernel.cu", RIGHT);
    let deadline = hours_ago(200);
    let extend = |id| course.settings(deadline, &format!("extensions = [{{ student = '{id}', days = 2 }}]"));
    let exported = || ["11", "12"].map(|id| course.exported(id));
    course.settings(deadline, "");
    course.grade("--class canvas --lateness least").expect(0);
    course.on_results("release").expect(0);
    assert_eq!(exported(), [Some(3.0), Some(4.0)]);
    for id in ["anna", "ana"] {
        extend(id);
        assert_eq!(exported(), [None, Some(4.0)], "{id}");
        course.grade("--class canvas").expect(0);
        assert_eq!(exported(), [None, Some(4.0)], "{id}, graded again");
    }
    course.on_results("release --student 11 --anyway").expect(0);
    assert_eq!(exported(), [Some(3.0), Some(4.0)]);
}

#[test]
#[ignore = "slow"]
fn a_misspelt_extension_that_is_added_after_grading_holds_whoever_could_gain() {
    let course = Course::new();
    let [ana, ben] = course.enrol(["ana", "ben"]);
    backdated(&ana, WRONG);
    backdated(&ben, RIGHT);
    let deadline = course.pass_deadline("");
    course.grade("").expect(0);
    course.settings(deadline, "extensions = [{ student = 'anna', days = 2 }]");
    course.assert_open("ana", "an extension may be");
    assert_eq!(course.exported("ben"), Some(4.0));
}

#[test]
fn work_from_canvas_goes_into_a_column_that_canvas_has() {
    let course = Course::new();
    course.settings(hours_ago(200), "");
    course.write("canvas/ngana_11_501_kernel.cu", RIGHT);
    course.write("canvas/odeben_LATE_12_502_kernel.cu", RIGHT);
    course.grade("--class canvas --lateness least").expect(0);
    let rows = "Points Possible,,,5,8\n\"Ng, Ana\",11,A,,EX\n\"Ode, Ben\",12,A,,\n";
    course.write("sheet.csv", &format!("Student,ID,Section,Quiz (6),Lab 1 (7)\n{rows}"));
    let export = || course.on_results("export --format canvas --worksheet sheet.csv");
    assert_has(&export().expect(2).err, &["--column takes one of: Quiz (6), Lab 1 (7)"]);
    course.edit("sheet.csv", "Lab 1", "Squares");
    let filled = export().expect(0);
    assert!(filled.out.ends_with(",12,A,6\n") && !filled.out.contains("Ana"), "{}", filled.out);
    assert_has(&filled.err, &["would pay again", "): 12"]);
}

#[test]
fn a_deadline_with_an_offset_lasts_to_the_end_of_its_day() {
    let course = Course::new();
    course.write("course.toml", "version = 1\ntime_zone = 'UTC'\ndeadlines.sq = '2020-01-01T23:59-05:00'");
    course.write("class/ana/notes.md", "No code yet.");
    course.grade("--class class").expect(0);
    assert_eq!(course.result("ana")["submission"]["deadline"], "2020-01-02T04:59:59Z");
}
