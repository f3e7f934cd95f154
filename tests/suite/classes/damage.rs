//! Fault injection: the files that `grade collect` stores are cut short, one at a time.

use super::kit::*;
use crate::gate::{Course, RIGHT, WRONG};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

fn stored(folder: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let files = walkdir::WalkDir::new(folder).into_iter().flatten().filter(|item| item.file_type().is_file());
    files.map(|item| (item.path().to_owned(), std::fs::read(item.path()).unwrap())).collect()
}

fn restore(folder: &Path, files: &BTreeMap<PathBuf, Vec<u8>>, cut: &Path, length: usize) {
    std::fs::remove_dir_all(folder).unwrap();
    for (path, bytes) in files {
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, if path == cut { &bytes[..length] } else { bytes }).unwrap();
    }
}

/// Ana's wrong version and then her right one came on time, and a wrong one after it, each in a pack of its own.
fn collected_course() -> (Course, Repository) {
    let course = Course::new();
    let [ana, ben] = course.enrol(["ana", "ben"]);
    ben.commit(&[("kernel.cu", RIGHT)]);
    ana.commit(&[("kernel.cu", WRONG)]);
    course.settings(hours_ago(-9), "");
    course.run("collect --assignment sq").expect(0);
    ana.commit(&[("kernel.cu", RIGHT)]);
    course.pass_deadline("");
    ana.commit_at(&[("kernel.cu", &format!("{WRONG}// Later"))], hours_ago(100));
    course.run("collect --assignment sq").expect(0);
    course.grade("").expect(0);
    (course, ana)
}

fn standing(course: &Course, student: &str) -> String {
    let result = course.result(student);
    format!("{} {} {}", result["points"], result["commit"], result["submission"]["handed_in_at"])
}

#[test]
#[ignore = "slow"]
fn no_truncated_file_lowers_a_grade_or_changes_a_time() {
    let (course, _) = collected_course();
    let (folder, before) = (course.path("collected"), standing(&course, "ana"));
    let (files, zip) = (stored(&folder), course.path("collected/sq/ana.zip"));
    let is_hers = |path: &Path| path.strip_prefix(&folder).unwrap().to_string_lossy().contains("ana.");
    let hers = Vec::from_iter(files.iter().filter(|(path, bytes)| is_hers(path) && !bytes.is_empty()));
    assert!(before.starts_with("4.0") && hers.len() > 12, "{before}, {} files", hers.len());
    let collect = || course.run("collect --assignment sq --student ana");
    let collected = collect().expect(0).out;

    for (path, bytes) in &hers {
        for length in [0, bytes.len() - 1] {
            restore(&folder, &files, path, length);
            assert_eq!(collect().expect(0).out, collected, "{path:?} at {length}");
            assert!(std::fs::read(&zip).unwrap() == files[&zip], "{path:?} at {length}");
        }
        restore(&folder, &files, path, bytes.len() / 2);
        let ran = course.grade("--student ana");
        assert_eq!((ran.status, standing(&course, "ana")), (0, before.clone()), "{path:?}\n{}", ran.out);
    }

    // Now nothing can be fetched again.
    std::fs::remove_dir_all(course.path("repos")).unwrap();
    for (path, bytes) in &hers {
        restore(&folder, &files, path, bytes.len() / 2);
        let ran = course.grade("");
        assert_eq!(standing(&course, "ana"), before, "{path:?}");
        assert!(course.read("grades/sq/gradebook.csv").contains("ben,Zoë ben,4,4"), "{path:?}");
        if ran.status != 0 {
            assert!(
                !path.extension().is_some_and(|it| it == "idx" || it == "json"),
                "{path:?} follows from other files"
            );
            let name = path.strip_prefix(&folder).unwrap().to_str().unwrap();
            assert_has(&collect().expect(3).out, &[name]);
        }
    }
}

#[test]
fn what_cannot_be_repaired_holds_back_its_student_by_name() {
    let (course, ana) = collected_course();
    let (folder, before) = (course.path("collected"), standing(&course, "ana"));
    let files = stored(&folder);
    let assert_held = |named: &str| {
        assert_has(course.run("collect --assignment sq").expect(3).line("ana"), &[named, "damaged"]);
        course.grade("").expect(3);
        assert_eq!((course.exported("ana"), course.exported("ben")), (None, Some(4.0)));
        assert_eq!(standing(&course, "ana"), before);
    };
    restore(&folder, &files, &folder.join("sq/ana.json"), 100);
    course.write("collected/sq/spare/ana.json", "");
    assert_held("sq/ana.json");
    assert_eq!(course.read("collected/sq/ana.json").len(), 100, "it is left as it is");

    // A force-push takes away what the pack held.
    ana.git(&["checkout", "--orphan", "rewritten"]);
    ana.commit(&[("kernel.cu", RIGHT)]);
    ana.git(&["branch", "-M", "main"]);
    let is_her_pack =
        |path: &&PathBuf| path.to_string_lossy().contains("ana.git") && path.extension().is_some_and(|it| it == "pack");
    let pack = files.keys().find(is_her_pack).unwrap();
    restore(&folder, &files, pack, 50);
    assert_held(pack.file_name().unwrap().to_str().unwrap());
    assert_has(course.run("collect --assignment sq --student ana --ref main").expect(0).line("ana"), &["1 day late"]);
}

#[test]
fn a_damaged_repository_of_a_class_is_not_an_empty_one() {
    let course = Course::new();
    let ana = Repository::new(course.path("ana"), "main");
    ana.commit(&[("kernel.cu", RIGHT)]);
    ana.git(&["clone", "--bare", &ana.url(), "../class/ana.git"]);
    let (folder, files) = (course.path("class"), stored(&course.path("class")));
    let pack = files.keys().find(|path| path.extension().is_some_and(|it| it == "pack")).unwrap();
    std::fs::remove_file(pack).unwrap();
    std::fs::write(pack, &files[pack][..50]).unwrap();
    course.write("listed.csv", &format!("id,repo\nana,{}/ana.git\n", folder.display()));
    for run in ["--class class", "--roster listed.csv"] {
        course.grade(run).expect(3);
        assert_eq!(course.exported("ana"), None, "{run}");
    }
}
