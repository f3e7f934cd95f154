//! Results that must not leave as they are.

use super::{Course, RIGHT, WRONG};
use crate::classes::kit::{assert_has, grade};

#[test]
#[ignore = "slow"]
fn a_class_runs_at_the_real_size_and_no_smaller_run_replaces_that() {
    let course = Course::new();
    course.write("class/ana.cu", &RIGHT.replace("i < n", "i < n && i < 5000"));
    course.write("roster.csv", "id,repo\nana,class/ana.cu\n");
    for run in
        ["--class class", "--class class --quick", "class/ana.cu", "class/ana.cu --seed 1", "--roster roster.csv"]
    {
        course.grade(run);
        assert_eq!((course.exported("ana"), &course.result("ana")["provisional"]), (Some(0.0), &false.into()), "{run}");
    }
    assert_has(&course.grade("class/ana.cu --out own").expect(0).out, &["4 of 4 points", "provisional"]);
}

#[test]
#[ignore = "slow"]
fn a_quick_run_gives_no_grade_until_the_named_command_has_run() {
    let course = Course::new();
    course.write("class/ana.cu", RIGHT);
    course.grade("--class class --quick").expect(0);
    course.run(&course.assert_open("ana", "provisional")).expect(0);
    assert_eq!(course.exported("ana"), Some(4.0));
}

#[test]
#[ignore = "slow"]
fn cases_that_need_a_gpu_stay_open_until_the_course_does_without() {
    let course = Course::new();
    course.write("class/ana.cu", RIGHT);
    let huge =
        "cases = [\n{ name = 'few', with = { n = 512 } },\n{ name = 'huge', with = { n = 9000 }, size = 'gpu' },";
    course.edit("assignments/sq/assignment.toml", "cases = [", huge);
    for out in ["section-b", "grades/sq"] {
        course.grade(&format!("--class class --out {out}")).expect(0);
    }
    let other_section = || course.run("export --out section-b --format csv").out;
    assert_has(&other_section(), &["ana,,,4,0,0,needs gpu,passed"]);

    let command = course.assert_open("ana", "only a GPU");
    course.run(&command).expect(0);
    assert_eq!((course.exported("ana"), &course.result("ana")["criteria"][0]["status"]), (Some(4.0), &"passed".into()));
    assert_has(&other_section(), &["ana,,4,4,0,0,final"]);
    course.on_results("release").expect(0);
    assert_has(&course.read("grades/sq/_release/ana/report.md"), &["only a GPU can run have not run"]);
}

#[test]
fn a_case_for_a_gpu_runs_without_one_if_it_is_no_larger_than_the_real_size() {
    let course = Course::new();
    course.write("class/ana.cu", &RIGHT.replace("i < n", "i < n && n != 5000"));
    course.edit("assignments/sq/assignment.toml", "\n]", "\n{ name = 'odd', with = { n = 5000 }, size = 'gpu' }]");
    course.grade("--class class").expect(0);
    assert_eq!(course.exported("ana"), Some(0.0));
}

#[test]
fn verdicts_outlast_a_broken_machine_but_not_their_rubric() {
    let course = Course::new();
    course.write("class/ana.cu", RIGHT);
    course.grade("--class class").expect(0);
    grade(&course.path(""), "--assignment sq --class class", &[("GRADE_NVCC", "/nowhere")]).expect(3);
    assert_eq!(course.exported("ana"), Some(4.0));

    course.edit("rubrics/sq.toml", "part = 'square'", "part = 'square'\nblocks = 'one'");
    grade(&course.path(""), "--assignment sq --class class", &[("GRADE_NVCC", "/nowhere")]).expect(3);
    course.assert_open("ana", "has changed since");
}

#[test]
#[ignore = "slow"]
fn an_edit_of_the_rubric_opens_results_and_marks_out_of_another_maximum() {
    let course = Course::new();
    course.rubric(4.0, Some(0.5));
    for student in ["ana", "ben"] {
        course.write(&format!("class/{student}.cu"), RIGHT);
    }
    course.grade("--class class --full").expect(0);
    ["ana", "ben"].iter().for_each(|student| course.mark(student, "essay", 0.5));
    course.on_results("release --student ben").expect(0);
    assert_eq!(course.exported("ana"), Some(4.5));

    course.rubric(4.0, Some(5.0));
    let again = course.assert_open("ana", "has changed since");
    let elsewhere = grade(course.0.path(), "export --out course/grades/sq --format canvas", &[]).expect(0);
    assert_has(&elsewhere.err, &["has changed since it was graded: ana, ben"]);
    course.run(&again).expect(0);
    course.assert_open("ana", "maximum changed");
    course.mark("ana", "essay", 5.0);
    assert_eq!([course.exported("ana"), course.exported("ben")], [Some(9.0), None], "a class has one maximum");
    course.mark("ben", "essay", 5.0);
    course.on_results("release --reason 'The essay counts more'").expect(0);
    assert_eq!(course.exported("ben"), Some(9.0));
}

#[test]
#[ignore = "slow"]
fn an_override_for_other_files_is_open_while_everyone_else_goes_out() {
    let course = Course::new();
    course.write("class/ana.cu", WRONG);
    course.write("class/ben.cu", RIGHT);
    course.grade("--class class").expect(0);
    course.mark("ana", "square", 3.0);
    course.write("class/ana.cu", "// Nothing works any more.");
    course.grade("--class class").expect(0);
    course.assert_open("ana", "after it was marked");
    course.on_results("release").expect(2);
    assert!(course.path("grades/sq/_release/ben/report.md").exists());
    assert_eq!(course.exported("ben"), Some(4.0));

    course.on_results("release --anyway").expect(0);
    assert_eq!(course.exported("ana"), Some(3.0));
    assert_has(&course.on_results("mark --student ana").out, &["Tom released it although the hand-in"]);
}

#[test]
#[ignore = "slow"]
fn files_that_were_replaced_after_grading_open_their_result() {
    let course = Course::new();
    course.write("roster.csv", "id,repo\nana,class/ana\n");
    for class in ["--class class", "--roster roster.csv"] {
        course.write("class/ana/kernel.cu", WRONG);
        course.grade(&format!("{class} --full")).expect(0);
        course.write("class/ana/kernel.cu", RIGHT);
        course.run(&course.assert_open("ana", "has changed since")).expect(0);
        assert_eq!(course.exported("ana"), Some(4.0));
    }
    std::fs::remove_dir_all(course.path("class")).unwrap();
    assert_eq!(course.exported("ana"), Some(4.0), "the download need not be kept");
}

#[test]
fn undecided_work_has_no_score_on_gradescope_but_unmarked_work_has_its_automatic_part() {
    let course = Course::new();
    course.rubric(4.0, Some(1.0));
    course.write("class/ana.cu", &RIGHT.replace("square", "squared"));
    course.write("class/ben.cu", RIGHT);
    course.grade("--class class").expect(0);
    course.assert_open("ana", "no rule can decide");
    assert_eq!((course.json("gradescope", "ben").0["score"].as_f64(), course.exported("ben")), (Some(4.0), None));
    let so_far = course.on_results("export --format canvas --so-far").out;
    assert!(so_far.contains("ben,,4\n") && !so_far.contains("ana"), "{so_far}");
}

#[test]
#[ignore = "slow"]
fn a_zero_by_the_write_up_rule_waits_for_a_person() {
    let course = Course::new();
    course.edit("rubrics/sq.toml", "version = 1", "version = 1\nwrite_up = { min_words = 5 }");
    course.write("class/s1.cu", RIGHT);
    course.write("class/s10.cu", RIGHT);
    course.write("class/s10_report.md", "Each thread squares one value of the input.");
    course.grade("--class class").expect(0);
    assert_eq!(course.exported("s10"), Some(4.0), "a write-up is found under a longer name");
    course.run(&course.assert_open("s1", "write-up")).expect(0);
    assert_eq!(course.exported("s1"), Some(0.0));
}

#[test]
fn a_namesake_in_canvas_keeps_their_grade() {
    let course = Course::new();
    course.write("class/ngana_11_501_kernel.cu", RIGHT);
    course.grade("--class class").expect(0);
    for old in ["11.5", ""] {
        course.write(
            "canvas.csv",
            &format!("Student,ID,Section,sq Squares (7)\nPoints Possible,,,12\n\"Ng, Ana\",99,A,{old}\n"),
        );
        let ran = course.on_results("export --format canvas --worksheet canvas.csv").expect(0);
        assert!(!ran.out.contains("99,A"), "{}", ran.out);
        assert_has(&ran.err, &["--match-names): 11"]);
    }
    assert_has(&course.on_results("export --format canvas --worksheet canvas.csv --match-names").out, &["99,A,12\n"]);
}

#[test]
#[ignore = "slow"]
fn a_row_of_another_name_or_for_two_entries_gets_no_grade() {
    let course = Course::new();
    for file in ["class/ana.cu", "class/ben.cu", "class/cy.cu", "class/cy/kernel.cu"] {
        course.write(file, RIGHT);
    }
    course.write("roster.csv", "id,name,repo\nana,Ana Ng,class/ana.cu\nben,Ben Ott,class/ben.cu\n");
    let rows = "Zed Roe,1,ana,A,\n\"Ott, Benjamin\",2,ben,A,\nCy Lee,3,cy,A,\n";
    course
        .write("canvas.csv", &format!("Student,ID,SIS Login ID,Section,sq Squares (7)\nPoints Possible,,,,4\n{rows}"));
    let exported_rows = |out: &str| {
        let ran = course.run(&format!("export --out {out} --format canvas --worksheet canvas.csv")).expect(0);
        Vec::from_iter(ran.out.lines().skip(2).map(String::from))
    };
    course.grade("--roster roster.csv --out named").expect(0);
    assert_eq!(exported_rows("named"), ["\"Ott, Benjamin\",2,ben,A,4"]);
    course.grade("--class class --out twice").expect(0);
    assert_eq!(exported_rows("twice"), ["Zed Roe,1,ana,A,4", "\"Ott, Benjamin\",2,ben,A,4"]);
}

#[test]
fn code_that_was_not_graded_keeps_a_zero_from_leaving() {
    let course = Course::new();
    for (file, code) in [("ana/attempt1.cu", WRONG), ("ana/attempt2.cu", RIGHT), ("ben/kernel.cu.txt", RIGHT)] {
        course.write(&format!("class/{file}"), code);
    }
    course.grade("--class class").expect(0);
    assert_eq!([course.exported("ana"), course.exported("ben")], [None, Some(4.0)]);
    assert_has(&course.read("grades/sq/ana/report.md"), &["attempt2.cu has another"]);
}

#[test]
#[ignore = "slow"]
fn a_hand_in_too_large_to_read_and_a_patch_that_does_not_count_are_no_grades() {
    let course = Course::new();
    course.write("course.toml", "version = 1\ntime_zone = 'UTC'\ndeadlines.sq = 'none'\nlimits.files = 2\n");
    for file in ["ana/kernel.cu", "ana/a.h", "ana/b.h", "ben/kernel.cu"] {
        course.write(&format!("class/{file}"), if file.ends_with(".cu") { RIGHT } else { "// a header\n" });
    }
    course.grade("--class class");
    let again = course.assert_open("ana", "too large");
    course.write("new.diff", "--- /dev/null\n+++ b/new.h\n@@ -0,0 +1 @@\n+// new\n");
    course.on_results("mark --student ben --patch new.diff --deduction 1").expect(0);
    course.write("class/ben/new.h", "// his own\n");
    course.edit("course.toml", "files = 2", "files = 9");
    course.run(&again).expect(0);
    assert_eq!(course.exported("ana"), Some(4.0));
    course.assert_open("ben", "given for other files");
    course.on_results("mark --student ben --remove-patch").expect(0);
    assert_eq!(course.exported("ben"), Some(4.0));
}

#[test]
fn a_failing_draft_does_not_win_by_being_named_like_the_header() {
    let course = Course::new();
    course.write("assignments/sq/include/square.h", "// the course's\n");
    course.write("class/ana/square.cu", WRONG);
    course.write("class/ana/square_final.cu", RIGHT);
    course.grade("--class class").expect(0);
    course.assert_open("ana", "no rule can decide");
}

#[test]
fn work_in_python_or_in_a_document_goes_to_a_person() {
    let course = Course::new();
    course.write("class/ana/lab.py", "from numba import cuda\n@cuda.jit\ndef square(a): pass\n");
    course.write("class/ben/report.md", &format!("This is how it works, and why.\n\n```\n{RIGHT}```\n"));
    course.write("class/cy/report.md", "I had no time.\n");
    course.grade("--class class").expect(0);
    assert_eq!(["ana", "ben", "cy"].map(|id| course.exported(id)), [None, None, Some(0.0)]);
    assert_has(&course.read("grades/sq/ana/report.md"), &["lab.py does GPU work in Python"]);
}

#[test]
fn a_quick_result_leaves_only_if_no_larger_case_could_change_it() {
    let course = Course::new();
    course.write("class/ana.cu", RIGHT);
    course.write("class/ben.cu", WRONG);
    course.grade("--class class --quick").expect(0);
    assert_eq!(course.result("ben")["provisional"], true);
    assert_eq!(["ana", "ben"].map(|id| course.exported(id)), [None, Some(0.0)]);
}

#[test]
fn a_draft_that_does_not_build_is_no_zero_beside_another_version() {
    let course = Course::new();
    course.write("class/ana/kernel.cu", &RIGHT.replace("threadIdx.x;", "threadIdx.x"));
    course.write("class/ana/kernel (1).cu", RIGHT);
    course.grade("--class class").expect(0);
    assert_eq!(course.exported("ana"), None);
    assert_has(&course.read("grades/sq/ana/report.md").replace('\\', ""), &["kernel (1).cu has another"]);
}

#[test]
#[ignore = "slow"]
fn a_hand_in_that_was_accepted_outlasts_the_next_run_of_the_class() {
    let course = Course::new();
    course.write("class/ana.cu", WRONG);
    course.write("mail/kernel.cu", RIGHT);
    course.grade("--class class").expect(0);
    course.grade("--student ana mail --full").expect(0);
    course.rubric(5.0, None);
    assert_has(&course.grade("--class class").expect(0).err, &["ana keeps the hand-in"]);
    assert_eq!(course.exported("ana"), Some(5.0));
    course.grade("--class class --student ana --from-class").expect(0);
    assert_eq!(course.exported("ana"), Some(0.0));
}

#[test]
fn a_hand_in_that_the_instructor_has_not_seen_neither_wins_nor_loses_against_an_accepted_one() {
    let course = Course::new();
    course.write("class/ana.cu", WRONG);
    course.write("mail/ana.cu", RIGHT);
    course.write("mail/report.md", "Ben's own words");
    let accept = || course.grade("--student ana mail/ana.cu --full").expect(0);
    accept();
    assert!(!course.read("grades/sq/ana/report.html").contains("own words"));
    assert_has(&course.grade("--class class").expect(3).err, &["the class has other files for ana"]);
    assert_eq!(course.exported("ana"), None);
    accept();
    course.grade("--class class").expect(0);
    assert_eq!(course.exported("ana"), Some(4.0));
}

#[test]
fn a_team_without_a_repository_is_held_and_its_mail_counts_for_all() {
    let course = Course::new();
    course.write("roster.csv", "id,username,team\nana,,red\nben,b,red\n");
    course
        .write("course.toml", "version = 1\ntime_zone = 'UTC'\nrepository = 'repos/{username}'\ndeadlines.sq = 'none'");
    course.grade("").expect(0);
    course.assert_open("ben", "names no repository");
    course.write("mail/kernel.cu", RIGHT);
    assert_has(&course.grade("--student ana mail").expect(2).err, &["--student ben", "--alone"]);
    course.grade("--student ana --student ben mail").expect(0);
    course.grade("").expect(0);
    assert_eq!(["ana", "ben"].map(|id| course.exported(id)), [Some(4.0); 2]);
}

#[test]
fn late_work_that_loses_points_waits_while_a_later_version_would_count() {
    let course = Course::new();
    let [ana] = course.enrol(["ana"]);
    course.pass_deadline("");
    ana.commit(&[("kernel.cu", WRONG)]);
    course.grade("").expect(0);
    course.mark("ana", "square", 2.0);
    let ending = course.assert_open("ana", "a later version would still count");
    assert!(ending.starts_with("--assignment sq"), "{ending}");
    assert_has(&course.on_results("release --anyway").expect(0).err, &["released although a later version"]);
    assert_eq!(course.exported("ana"), Some(1.5));

    // The wait has ended for good.
    course.mark("ana", "square", 3.0);
    course.on_results("release --reason Appeal").expect(0);
    assert_eq!(course.exported("ana"), Some(2.25));
}

#[test]
fn nobody_gets_a_classmates_work_through_the_team_column() {
    let course = Course::new();
    let [ana, ben] = course.enrol(["ana", "ben"]);
    ana.commit(&[("kernel.cu", RIGHT)]);
    ben.commit(&[("kernel.cu", WRONG)]);
    course.write("course.toml", "version = 1\ntime_zone = 'UTC'\ndeadlines.sq = 'none'");
    for (team, status, points) in [("Lab A", 3, [None, None]), ("N/A", 0, [Some(4.0), Some(0.0)])] {
        course.write("roster.csv", &format!("id,repo,team\nana,repos/ana,{team}\nben,repos/ben,{team}\n"));
        course.grade("").expect(status);
        assert_eq!(["ana", "ben"].map(|id| course.exported(id)), points);
    }
}

#[test]
fn a_hand_in_that_is_replaced_under_another_name_is_outdated() {
    let course = Course::new();
    course.write("class/ana.cu", WRONG);
    course.grade("--class class").expect(0);
    std::fs::remove_file(course.path("class/ana.cu")).unwrap();
    course.write("class/ana/kernel.cu", RIGHT);
    course.assert_open("ana", "has changed since it was graded");
}
