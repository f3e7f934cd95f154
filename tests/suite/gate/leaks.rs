//! Nobody earns or sees what is another's, and nothing is lost when an id changes hands.

use super::{Course, RIGHT, WRONG, backdated};
use crate::classes::kit::{
    Repository, assert_has, assert_nowhere, fetch, grade, hours_ago, names, selection, write, zipped,
};
use grade::internals::gradebook::export::FORMATS;
use grade::internals::intake::source::{self, Selection};
use serde_json::json;
use std::fs::Permissions;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::Path;

#[test]
fn a_hidden_failure_is_shown_to_markers_and_to_nobody_else() {
    let course = Course::new();
    course.write("class/ana.cu", WRONG);
    course.grade("--class class --full").expect(0);
    course.amend("ana", |result| {
        let outline =
            json!({ "reason": "wrong_output", "severity": "error", "message": "wrong output in a hidden case" });
        let mut finding = outline.clone();
        finding["concealed"] = outline;
        finding["concealed"]["message"] = "out[7171] is wrong in the surprise".into();
        result["criteria"][0]["findings"] = json!([finding]);
        result["criteria"][0]["time_ratio"] = 1.5.into();
    });
    course.on_results("release --moodle-zip feedback.zip").expect(0);
    assert_has(&course.on_results("mark --student ana").out, &["the surprise"]);
    assert_has(&course.read("grades/sq/ana/markers.html"), &["the surprise"]);
    assert_has(&course.read("grades/sq/index.html"), &["ana/markers.html"]);

    zip::ZipArchive::new(std::fs::File::open(course.path("feedback.zip")).unwrap())
        .unwrap()
        .extract(course.path("grades/sq/_release/zip"))
        .unwrap();
    for secret in ["surprise", "--seed"] {
        assert_nowhere(&course.path("grades/sq/_release"), secret);
    }
    let export = |name| course.on_results(&format!("export --format {name}")).expect(0).out;
    let exports = Vec::from_iter(FORMATS.iter().map(|format| export(format.name)));
    let files = ["result.json", "report.md", "report.html"].map(|file| course.read(&format!("grades/sq/ana/{file}")));
    assert!(exports.iter().chain(&files).all(|text| !text.contains("surprise")));
}

#[test]
fn a_released_command_reproduces_the_failure_in_the_students_repository() {
    let course = Course::new();
    let fails_when_large = RIGHT.replace("i < n", "i < n && i < 5000");
    course.write("class/ana.cu", &fails_when_large);
    course.grade("--class class --full").expect(0);
    course.on_results("release").expect(0);
    course.run("starter --assignment sq ../ana").expect(0);
    course.write("../ana/kernel.cu", &fails_when_large);
    let report = course.read("grades/sq/_release/ana/report.md");
    let command = report.lines().find_map(|line| line.strip_prefix("grade ")).expect("there is a command");
    assert_has(&grade(&course.path("../ana"), command, &[]).expect(1).out, &["wrong_output"]);
}

#[test]
#[ignore = "slow"]
fn a_repo_cell_cannot_name_the_courses_files_or_a_classmates() {
    let course = Course::new();
    write(
        &course.path(""),
        &[("work/s2/kernel.cu", RIGHT), ("work/s2/README.md", "s2's own words"), ("solution/a.cu", RIGHT)],
    );
    std::fs::create_dir_all(course.path("collected/repositories")).unwrap();
    std::fs::write(course.path("collected/s2.zip"), zipped(&[("kernel.cu", RIGHT), ("README.md", "s2's own words")]))
        .unwrap();
    course.rubric(4.0, Some(1.0));
    for cell in [
        "assignments/sq/samples/right",
        "collected/s2.zip",
        "work/s2",
        "work/s1/../s2",
        "work",
        ".",
        "solution",
        "grades",
    ] {
        course.write("roster.csv", &format!("id,repo\ns1,{cell}\ns2,work/s2\n"));
        course.grade("--roster roster.csv").expect(3);
        assert_eq!([&course.result("s1")["points"], &course.result("s2")["points"]], [0.0, 4.0], "{cell}");
        assert_eq!(course.result("s1")["criteria"][0]["status"], "unchecked", "{cell}");
        assert_nowhere(&course.path("grades/sq/s1"), "own words");
    }
    course.write("roster.csv", "id,repo,team\ns1,work/s2,red\ns2,work/s2,red\n");
    course.grade("--roster roster.csv").expect(0);
}

#[test]
fn a_repo_cell_cannot_name_another_repository_of_the_course() {
    let course = Course::new();
    let [_, s2] = course.enrol(["s1", "s2"]);
    backdated(&s2, RIGHT);
    backdated(&Repository::new(course.path("repos/solution"), "main"), RIGHT);
    course.pass_deadline("");
    for cell in [
        "collected/sq/s2.zip".into(),
        "collected/repositories/s2.git".into(),
        s2.url() + "/.git",
        "repos/solution".into(),
    ] {
        course.write("roster.csv", &format!("id,name,repo\ns1,Zoë s1,{cell}\ns2,Zoë s2,\n"));
        course.grade("").expect(3);
        assert_eq!([course.exported("s1"), course.exported("s2")], [None, Some(4.0)], "{cell}");
    }
}

#[test]
fn a_file_in_a_class_cannot_include_a_classmates_header() {
    let course = Course::new();
    let files = [("s1.cu", "#include \"s2.cuh\"\n"), ("s2.cu", "#include \"s2.cuh\"\n"), ("s2.cuh", RIGHT)];
    write(&course.path("class"), &files);
    course.grade("--class class").expect(0);
    assert_eq!([&course.result("s1")["points"], &course.result("s2")["points"]], [0.0, 4.0]);
}

#[test]
fn a_header_that_several_files_include_is_the_courses_or_goes_to_a_person() {
    let root = tempfile::tempdir().unwrap();
    let files = [("s1.cu", "#include \"scan.h\""), ("s2.cu", "#include \"scan.h\""), ("s3.cu", "#include \"own.h\"")];
    write(&root.path().join("class"), &[&files[..], &[("scan.h", ""), ("own.h", "")]].concat());
    let read = |given: &[&str]| {
        let selection =
            Selection { given_headers: given.iter().map(|&name| name.into()).collect(), ..selection(root.path()) };
        let class = source::class(&root.path().join("class"), &selection.out).unwrap();
        Vec::from_iter(class.iter().map(|one| source::fetch(one, &selection).ok().map(|files| names(&files))))
    };
    assert_eq!(read(&[]), [None, None, Some("own.h s3.cu".into())]);
    assert_eq!(read(&["scan.h"])[0].as_deref(), Some("s1.cu scan.h"));
}

#[test]
fn a_file_among_downloads_brings_only_its_own_documents() {
    let course = Course::new();
    course.rubric(4.0, Some(1.0));
    let documents = [
        ("s1_report.md", "My own words."),
        ("s2_report.md", "Words of another."),
        ("notes.txt", "Words of another."),
        ("README.md", "Words of another."),
    ];
    write(&course.path("../Downloads"), &[&documents[..], &[("s1.cu", RIGHT), ("s2.cu", RIGHT)]].concat());
    course.grade("../Downloads/s1.cu").expect(0);
    assert_nowhere(&course.path("grades/sq"), "of another");
    assert_has(&course.read("grades/sq/s1/report.html"), &["My own words."]);

    course.write("../Downloads/s1.cu", "#include \"s2.cu\"\n");
    assert_eq!(
        names(&fetch(course.path("../Downloads/s1.cu"), &selection(&course.path(""))).unwrap()),
        "s1.cu s1_report.md"
    );
}

#[test]
#[ignore = "slow"]
fn a_second_roster_inherits_nothing_and_destroys_nothing() {
    let course = Course::new();
    course.rubric(4.0, Some(1.0));
    write(&course.path(""), &[("a/s1.cu", RIGHT), ("a/s2.cu", RIGHT), ("b/s1.cu", WRONG)]);
    course.write("a.csv", "id,name,repo\ns1,Ana Ng,a/s1.cu\ns2,Cy Li,a/s2.cu\n");
    course.write("b.csv", "id,name,repo\ns1,Ben Ode,b/s1.cu\n");
    course.grade("--roster a.csv --full").expect(0);
    ["s1", "s2"].iter().for_each(|student| course.mark(student, "essay", 1.0));
    course.on_results("release").expect(0);
    let anas_source = format!("source-{}.zip", course.result("s1")["digest"].as_str().unwrap());

    course.grade("--roster b.csv --full").expect(0);
    assert_eq!([course.exported("s1"), course.exported("s2")], [None, None]);
    assert!(!course.path("grades/sq/_release/s1").exists());
    assert_nowhere(&course.path("grades/sq/s1"), "Ana Ng");
    course.mark("s1", "essay", 0.5);
    course.on_results("release").expect(0);
    assert_eq!(course.exported("s1"), Some(0.5));

    course.edit("a.csv", "Cy Li", "Cy Lee");
    course.grade("--roster a.csv --full").expect(0);
    assert_eq!([course.exported("s1"), course.exported("s2")], [Some(5.0); 2], "a corrected name is the same person");
    assert!(course.path("grades/sq/s1").join(anas_source).exists());
    assert_has(&course.read("grades/sq/_release/s1/report.md"), &["Ana Ng"]);
}

#[test]
fn next_terms_student_does_not_hand_in_what_was_collected_from_the_last() {
    let course = Course::new();
    backdated(&course.enrol(["s1"])[0], RIGHT);
    course.pass_deadline("late.max_days = 0");
    course.grade("").expect(0);
    course.on_results("release").expect(0);
    std::fs::remove_dir_all(course.path("repos")).unwrap();
    course.enrol(["s1"]);
    course.write("roster.csv", "id,name\ns1,Ben Ode\n");
    assert_eq!(course.exported("s1"), None);
    course.grade("").expect(0);
    assert_eq!(course.exported("s1"), Some(0.0));
}

/// How many files below `folder` give `right` to the group (`shift` 3) or to others (0), and how many there are.
/// Git's objects are never written twice, so they are left out.
fn reached(folder: &Path, shift: u32, right: u32) -> (usize, usize) {
    let allows = |path: &Path, bits: u32| path.metadata().unwrap().mode() >> shift & bits == bits;
    let files = walkdir::WalkDir::new(folder).into_iter().flatten().filter(|item| item.file_type().is_file());
    let files = Vec::from_iter(files.filter(|item| !item.path().to_string_lossy().contains("/objects/")));
    let is_reached = |file: &Path| {
        allows(file, right)
            && file
                .ancestors()
                .skip(1)
                .take_while(|above| above.starts_with(folder))
                .all(|above| allows(above, right | 1))
    };
    (files.iter().filter(|item| is_reached(item.path())).count(), files.len())
}

#[test]
#[ignore = "slow"]
fn results_and_collected_work_are_private_unless_the_folder_is_a_groups() {
    for mode in [0o755, 0o2775] {
        let course = Course::new();
        std::fs::set_permissions(course.path(""), Permissions::from_mode(mode)).unwrap();
        backdated(&course.enrol(["ana"])[0], RIGHT);
        course.pass_deadline("");
        course.grade("").expect(0);
        course.mark("ana", "square", 3.0);
        course.on_results("release").expect(0);
        for folder in ["grades", "collected"].map(|folder| course.path(folder)) {
            let (by_others, all) = reached(&folder, 0, 0o4);
            let by_the_group =
                if mode == 0o755 { reached(&folder, 3, 0o4).0 } else { all - reached(&folder, 3, 0o6).0 };
            assert_eq!((by_others, by_the_group), (0, 0), "of {all} in {}, mode {mode:o}", folder.display());
        }
    }
}

#[test]
fn a_course_file_that_came_with_a_clone_gets_no_token_unasked() {
    let course = Course::new();
    course.enrol(["ana"])[0].commit(&[("README.md", "to come")]);
    course.settings(hours_ago(-9), "host = { kind = 'gitea', url = 'https://git.test' }");
    course.write(".gitignore", "repos\n");
    Repository::new(course.path(""), "main").commit(&[]);
    assert_has(&course.grade("").expect(2).err, &["would send GITEA_TOKEN to https://git.test", "--course ."]);
    course.grade("--course .").expect(0);
    course.grade("").expect(0);
}
