//! A grade or a report reaches its own student in Canvas or Moodle, and unchanged.

use super::{Course, RIGHT, WRONG};
use crate::classes::kit::assert_has;
use std::collections::BTreeSet;

const MOODLE: &str = "Identifier,Full name,Email address,Status,Grade,Maximum Grade\n";

fn feedback_files(course: &Course, more: &str) -> Vec<String> {
    course.on_results(&format!("release --moodle-zip feedback.zip {more}")).expect(0);
    let archive = zip::ZipArchive::new(std::fs::File::open(course.path("feedback.zip")).unwrap()).unwrap();
    let names = archive.file_names().map(|name| name.unwrap().replace("_assignsubmission_file_report.html", ""));
    BTreeSet::from_iter(names).into_iter().collect()
}

#[test]
fn a_students_number_is_not_taken_for_the_running_number_of_an_lms() {
    let course = Course::new();
    course.write("work/a.cu", RIGHT);
    course.write("work/b.cu", WRONG);
    course.write("people.csv", "id,name,repo\n12,,work/a.cu\n13,Ben Ott,work/b.cu\n");
    course.grade("--roster people.csv").expect(0);

    let moodle = course.on_results("export --format moodle").expect(0);
    assert!(
        !moodle.out.contains("Participant 1") && moodle.err.contains("--worksheet FILE): 12, 13"),
        "{}",
        moodle.err
    );
    assert_has(&course.on_results("export --format canvas").out, &["\n12,,12,12,,4\n", "\nBen Ott (13),,13,13,,0\n"]);
    assert_eq!(feedback_files(&course, ""), [""; 0]);

    course.write(
        "sheet.csv",
        &format!("{MOODLE}Participant 12,Ida Roe,ida@x.test,-,,4\nParticipant 70,Ben Ott,13@x.test,-,,4\n"),
    );
    let filled = course.on_results("export --format moodle --worksheet sheet.csv").expect(0);
    assert_eq!(filled.out, format!("{MOODLE}Participant 70,Ben Ott,13@x.test,-,0,4\n"));
    assert_has(&filled.err, &["--match-names): 12"]);
    assert_eq!(feedback_files(&course, "--worksheet sheet.csv"), ["Ben Ott_70"]);
    assert_eq!(feedback_files(&course, "--worksheet sheet.csv --match-names"), ["Ben Ott_70", "Participant_12"]);
}

#[test]
fn a_downloads_ids_go_back_only_to_where_they_came_from() {
    let course = Course::new();
    course.write("class/Ana Ng_12_assignsubmission_file/kernel.cu", RIGHT);
    course.grade("--class class").expect(0);
    assert!(!course.on_results("export --format moodle").expect(0).out.contains("Participant 12"));
    assert_has(&course.on_results("export --format moodle --out-of 100").out, &["\nParticipant 12,Ana Ng,100,100,"]);
    assert_eq!(feedback_files(&course, ""), ["Ana Ng_12"]);
    assert_has(&course.on_results("export --format canvas").out, &["\nAna Ng,,,,,4\n"]);

    course.write("canvas/ngana_12_501_kernel.cu", RIGHT);
    course.grade("--class canvas --out second").expect(0);
    assert_has(&course.run("export --out second --format canvas").out, &["\nngana,12,,,,4\n"]);
    course.write("sheet.csv", "Student,ID,SIS User ID,Section,sq Squares (7)\nIda Roe,5,12,A,\n\"Ng, Ana\",12,77,A,\n");
    course.run("export --out second --format canvas --worksheet sheet.csv").expect(2);
    course.edit("sheet.csv", "Ida", "    Mögliche Punkte,,,,8\nIda");
    let filled = course.run("export --out second --format canvas --worksheet sheet.csv").out;
    assert!(filled.ends_with(",77,A,8\n") && !filled.contains("Ida"), "{filled}");
}

#[test]
fn a_moodle_groups_grade_goes_to_its_members() {
    let course = Course::new();
    course.write("class/Red Pandas_12_assignsubmission_file/kernel.cu", RIGHT);
    course.write("class/Blue_13_assignsubmission_file/kernel.cu", WRONG);
    course.grade("--class class").expect(0);
    assert!(!course.on_results("export --format moodle --student 12").expect(0).out.contains("Participant 12"));
    let rows = "Participant 12,Ida Roe,-,Blue,,4\nParticipant 3,Ana Ng,-,Red Pandas,,4\nParticipant 4,Cy Lee,-,Red Pandas,,4\n";
    course.write("sheet.csv", &format!("Identifier,Full name,Status,Group,Grade,Maximum Grade\n{rows}"));
    let filled = course.on_results("export --format moodle --worksheet sheet.csv").expect(0).out;
    assert_has(&filled, &["Ida Roe,-,Blue,0,4", "Ana Ng,-,Red Pandas,4,4", "Cy Lee,-,Red Pandas,4,4"]);
}

#[test]
fn moved_columns_and_whole_numbers_change_no_share() {
    let course = Course::new();
    course.write("class/ana.cu", RIGHT);
    course.grade("--class class").expect(0);
    course.mark("ana", "square", 2.675);
    let (classroom, _) = course.json("classroom50", "ana");
    assert_eq!([&classroom["score"], &classroom["max-score"]], [2675, 4000]);

    let sheets = [
        (
            "canvas",
            "sq Squares (7),Section,SIS Login ID,ID,Student\n8,,,,Points Possible\n,A,ana,5,Ana Ng\n",
            "Ana Ng,5,ana,A,5.35\n",
        ),
        (
            "moodle",
            "Maximum Grade,Grade,Email address,Full name,Identifier\n8,,ana@x.test,Ana Ng,Participant 5\n",
            "Participant 5,Ana Ng,ana@x.test,5.35,8\n",
        ),
    ];
    for (format, sheet, row) in sheets {
        course.write("sheet.csv", sheet);
        assert_has(
            &course.on_results(&format!("export --format {format} --worksheet sheet.csv")).expect(0).out,
            &[row],
        );
    }
}

#[test]
fn neither_of_two_entries_of_one_name_leaves() {
    let course = Course::new();
    course.write("class/ana.cu", WRONG);
    course.write("class/ana/kernel.cu", RIGHT);
    course.grade("--class class").expect(0);
    assert_eq!(course.exported("ana-2"), None);
    let again = course.assert_open("ana", "several entries");
    std::fs::remove_file(course.path("class/ana.cu")).unwrap();
    course.run(&again).expect(0);
    assert_eq!(course.exported("ana"), Some(4.0));
}

#[test]
#[ignore = "slow"]
fn a_grade_that_a_person_has_set_in_the_lms_stays() {
    let course = Course::new();
    ["ana", "ben", "cy"].iter().for_each(|id| course.write(&format!("class/{id}.cu"), WRONG));
    course.grade("--class class").expect(0);
    course.exported("ana");
    ["ana", "ben", "cy"].iter().for_each(|id| course.mark(id, "square", 1.0));
    // Ana's is the first export's, and Ben's a tutor's.
    let rows = "Participant 1,A,ana@u.test,-,0,8\nParticipant 2,B,ben@u.test,-,7,8\nParticipant 3,C,cy@u.test,-,,8\n";
    course.write("sheet.csv", &format!("{MOODLE}{rows}"));
    let export =
        |more: &str| course.on_results(&format!("export --format moodle --worksheet sheet.csv {more}")).expect(0);
    let careful = export("");
    assert_has(&careful.out, &["ana@u.test,-,2,", "cy@u.test,-,2,"]);
    assert!(!careful.out.contains("ben@") && careful.err.contains("--overwrite): ben"), "{}", careful.err);
    assert_has(&export("--overwrite").out, &["ben@u.test,-,2,"]);
}
