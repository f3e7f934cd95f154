//! Stored files that are cut short, and hand-ins that vanish.

use super::{CLASS, marked_class};
use crate::classes::kit::{assert_has, grade};
use crate::gate::{Course, GRADE, RIGHT};
use grade::internals::util::table::{Table, decimal};
use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

fn files(folder: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let files = walkdir::WalkDir::new(folder).into_iter().flatten().filter(|item| item.file_type().is_file());
    files.map(|item| (item.path().to_owned(), fs::read(item.path()).unwrap())).collect()
}

fn cut_short(path: &Path) {
    let bytes = fs::read(path).unwrap();
    fs::write(path, &bytes[..bytes.len() / 2]).unwrap();
}

/// Ana's and Ben's exported points, and the warnings.
fn exported(course: &Course) -> ([Option<f64>; 2], String) {
    let ran = course.on_results("export --format csv");
    let rows = Table::parse(ran.out.as_bytes()).unwrap().rows;
    (["ana", "ben"].map(|id| rows.iter().find(|row| row.cell(0) == id).and_then(|row| decimal(row.cell(2)))), ran.err)
}

#[test]
#[ignore = "slow"]
fn no_stored_file_that_is_cut_short_changes_a_grade() {
    let course = marked_class();
    // Without this override, Ana would have 5.5.
    course.mark("ana", "essay", 2.0);
    course.on_results("release --student ana").expect(0);
    let (right, out) = ([Some(6.0), Some(2.0)], course.path("grades/sq"));
    let whole = files(&out);
    let mut tried = Vec::new();
    for (path, bytes) in whole.iter().filter(|(_, bytes)| !bytes.is_empty()) {
        let name = path.strip_prefix(&out).unwrap().to_str().unwrap();
        cut_short(path);
        let check = |after: &str| {
            let (points, warnings) = exported(&course);
            for ((id, points), right) in ["ana", "ben"].into_iter().zip(points).zip(right) {
                let may_be_held = (name.starts_with(id) || name.starts_with(".grade")) && warnings.contains(name);
                assert!(points == right || (points.is_none() && may_be_held), "{name}, {after}: {points:?} {warnings}");
            }
            points
        };
        check("at once");
        let graded = course.grade(CLASS);
        course.on_results("release --anyway");
        let is_a_decision = name.contains("/marks/") || name.ends_with("released.json");
        assert_eq!(check("after grading") != right, is_a_decision, "{name}: {}", graded.err);
        if is_a_decision {
            assert_eq!(fs::read(path).unwrap(), bytes[..bytes.len() / 2], "{name} is left for a person to mend");
            fs::write(path, bytes).unwrap();
            assert_eq!(check("after restoring"), right);
        } else {
            assert!(fs::read(path).unwrap().len() > bytes.len() * 3 / 4, "{name} is written afresh");
        }
        tried.push(name);
        fs::remove_dir_all(&out).unwrap();
        for (path, bytes) in &whole {
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, bytes).unwrap();
        }
    }
    assert_has(&tried.join(" "), &["ana/released.json", "ben/marks/", "ben/source-", "automatic.json", "folder.json"]);
}

#[test]
fn a_damaged_mark_holds_back_only_its_student() {
    let course = marked_class();
    let mark = files(&course.path("grades/sq/ana/marks")).pop_first().unwrap().0;
    cut_short(&mark);
    let refusal = course.on_results("release").expect(2).err;
    assert_has(&refusal, &[mark.file_name().unwrap().to_str().unwrap(), "cannot be read: ana;"]);
    assert_eq!(["ana", "ben"].map(|id| course.path("grades/sq/_release").join(id).exists()), [false, true]);
    assert_has(&course.read("grades/sq/gradebook.csv"), &["\nana,,,6,", "damaged"]);

    fs::remove_file(mark).unwrap();
    course.mark("ana", "essay", 1.0);
    assert_eq!(course.exported("ana"), Some(5.0));
}

#[test]
#[ignore = "slow"]
fn a_hand_in_that_vanishes_keeps_its_points_until_a_person_decides() {
    let course = marked_class();
    fs::remove_file(course.path("class/ana/kernel.cu")).unwrap();
    for _ in 0..2 {
        assert_has(&course.grade(CLASS).expect(3).out, &["no longer there"]);
        assert_has(&course.read("grades/sq/gradebook.csv"), &["\nana,,5.5,6,0,0,regrade failed,"]);
    }
    course.assert_open("ana", "could not read the hand-in");
    assert_eq!(course.exported("ben"), Some(2.0));

    course.write("class/ana/report.md", "All that is left.\n");
    course.write("class/ana/kernel.cu", "");
    course.grade(CLASS).expect(3);
    assert_has(&course.read("grades/sq/gradebook.csv"), &["\nana,,5.5,6,0,0,regrade failed,"]);

    fs::remove_file(course.path("class/ana/report.md")).unwrap();
    course.write("class/ana/kernel.cu", RIGHT);
    course.grade(CLASS).expect(0);
    assert_eq!(course.exported("ana"), Some(5.5));

    fs::remove_file(course.path("class/ana/kernel.cu")).unwrap();
    course.grade(CLASS).expect(3);
    course.on_results("release --student ana --anyway").expect(0);
    assert_eq!(course.exported("ana"), Some(5.5));
    fs::remove_dir_all(course.path("grades/sq/ana")).unwrap();
    course.grade(CLASS).expect(0);
    assert_eq!(course.exported("ana"), Some(0.0));
}

#[test]
fn a_broken_compiler_gives_gradescope_no_score() {
    let course = Course::new();
    course.write("ana/kernel.cu", RIGHT);
    grade(&course.path(""), &format!("{GRADE} --full ana"), &[("GRADE_CXX", "/bin/false")]).expect(3);
    let (results, status) = course.json("gradescope", "ana");
    assert_eq!((results.get("score"), status), (None, 3));
}

#[test]
fn a_source_that_was_spoilt_on_its_way_is_no_zero() {
    let course = Course::new();
    course.write("class/ana/kernel.cu", &"\0".repeat(300));
    course.write("class/ben/kernel.cu", "");
    course.write("class/ben/previous/kernel.cu", RIGHT);
    course.write("class/cy/kernel.cu", &RIGHT.replace("  ", "\u{a0}\u{a0}"));
    course.grade(CLASS).expect(3);
    assert_eq!(["ana", "cy"].map(|id| course.exported(id)), [None, Some(4.0)]);
    assert_ne!(course.exported("ben"), Some(0.0));
    assert_has(&course.read("grades/sq/cy/report.md"), &["no-break spaces"]);
}
