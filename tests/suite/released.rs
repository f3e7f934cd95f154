//! What users stored with the released commit fd017cf opens whole, and the commands of its manual keep working.
//! `tests/fixtures/released/make.sh` wrote the course with that version.

use crate::classes::kit::{Ran, assert_has, grade, write};
use serde_json::Value;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use tempfile::TempDir;

const STUDENTS: [&str; 5] = ["ann", "bob", "cy", "dee", "eve"];

pub struct OldCourse(TempDir);

impl OldCourse {
    pub fn new() -> Self {
        let course = Self(TempDir::new().unwrap());
        let packed = flate2::read::GzDecoder::new(&include_bytes!("../fixtures/released/course.tar.gz")[..]);
        tar::Archive::new(packed).unpack(course.path("")).unwrap();
        course
    }

    pub fn path(&self, path: &str) -> PathBuf {
        self.0.path().join("course").join(path)
    }

    fn read(&self, path: &str) -> String {
        std::fs::read_to_string(self.path(path)).unwrap()
    }

    pub fn run(&self, arguments: &str) -> Ran {
        grade(&self.path(""), arguments, &[("GRADE_MARKER", "marker")])
    }

    fn result(&self, student: &str) -> Value {
        serde_json::from_str(&self.read(&format!("grades/sq/{student}/result.json"))).unwrap()
    }

    fn assert_as_it_was(&self) {
        for format in ["csv", "canvas"] {
            let exported = self.run(&format!("export --out grades/sq --format {format}")).expect(0);
            assert_eq!(settled(&exported.out), settled(&self.read(&format!("expected/{format}.csv"))));
            assert_has(&exported.err, &["changed since the release: ann;"]);
        }
        for student in STUDENTS {
            let history = self.run(&format!("mark --out grades/sq --student {student}")).expect(0).out;
            assert_eq!(history, self.read(&format!("expected/{student}.txt")));
        }
    }
}

/// Ann's change is held, so her row has no number until it is decided.
fn settled(table: &str) -> Vec<String> {
    rows(table).into_iter().filter(|row| !row.contains("Ann")).collect()
}

/// Without the id that follows a name in Canvas's file, as the changelog says.
fn rows(table: &str) -> Vec<String> {
    let plain = |row: &str| STUDENTS.iter().fold(row.to_owned(), |row, id| row.replace(&format!(" ({id}),"), ","));
    table.lines().map(plain).collect()
}

/// Whether `new` has every field of `old`, with the same value.
fn keeps(new: &Value, old: &Value) -> bool {
    match (new, old) {
        (Value::Object(new), Value::Object(old)) => {
            old.iter().all(|(key, old)| new.get(key).is_some_and(|new| keeps(new, old)))
        }
        (Value::Array(new), Value::Array(old)) => {
            new.len() == old.len() && new.iter().zip(old).all(|(new, old)| keeps(new, old))
        }
        _ => new == old,
    }
}

#[test]
#[ignore = "slow"]
fn marks_patches_releases_and_times_open_whole_and_outlast_a_regrade() {
    let course = OldCourse::new();
    let before = STUDENTS.map(|student| course.result(student));
    course.assert_as_it_was();
    course.run("release --out grades/sq --student ann --student bob --student cy --student dee").expect(0);
    for (student, before) in STUDENTS.iter().zip(&before) {
        assert!(keeps(&course.result(student), before), "{student}: {}", course.result(student));
    }
    assert_has(&course.read("grades/sq/_release/bob/report.md"), &["from 1.5 to 2 points", "No timings"]);
    assert_has(&course.read("grades/sq/_release/cy/report.md"), &["+    int i", "Missing semicolon"]);
    assert_eq!(course.path("grades/sq").metadata().unwrap().mode() & 0o077, 0, "it is closed to others from now on");

    // Only what was collected is left to go by.
    std::fs::remove_dir_all(course.path("repos")).unwrap();
    course.run("--assignment sq --backend sim").expect(0);
    course.assert_as_it_was();
    for (student, before) in STUDENTS.iter().zip(&before) {
        let now = course.result(student);
        assert!(keeps(&now["submission"], &before["submission"]) && now["commit"] == before["commit"], "{now}");
    }
    assert_eq!(course.result("dee")["seed"], before[3]["seed"]);
    assert_ne!(course.result("eve")["seed"], before[4]["seed"], "released reports have shown that one");

    course.run("release --out grades/sq --student ann --keep").expect(0);
    assert_eq!(
        rows(&course.run("export --out grades/sq --format canvas").out),
        rows(&course.read("expected/canvas.csv"))
    );
}

#[test]
fn results_open_without_their_course() {
    let course = OldCourse::new();
    std::fs::rename(course.path("grades/sq"), course.0.path().join("archive")).unwrap();
    let exported = grade(course.0.path(), "export --out archive --format csv", &[]).expect(0).out;
    assert_eq!(settled(&exported), settled(&course.read("expected/csv.csv")));
}

#[test]
fn old_results_and_marks_do_not_outlast_their_rubric() {
    let course = OldCourse::new();
    write(
        &course.path(""),
        &[("rubrics/sq.toml", &course.read("rubrics/sq.toml").replace("points = 2", "points = 20"))],
    );
    assert_has(&course.run("export --out grades/sq --format csv").out, &["eve,Student Eve,,3,0,0,outdated"]);
    course.run("--assignment sq --backend sim --student eve").expect(0);
    assert_has(
        &course.run("export --out grades/sq --format csv").out,
        &["eve,Student Eve,,21,0,0,changed since marked"],
    );
}

#[test]
fn an_old_result_whose_time_was_unproven_is_open() {
    let course = OldCourse::new();
    let mut automatic: Value = serde_json::from_str(&course.read("grades/sq/eve/automatic.json")).unwrap();
    automatic["result"]["submission"]["handed_in_at"] = course.result("dee")["submission"]["handed_in_at"].clone();
    write(&course.path(""), &[("grades/sq/eve/automatic.json", &automatic.to_string())]);
    assert_has(&course.run("export --out grades/sq --format csv").out, &["eve,Student Eve,,3,0,0,check lateness"]);
}

fn lines(text: &str) -> impl Iterator<Item = Vec<&str>> {
    text.lines()
        .filter(|line| !line.is_empty() && !line.starts_with('#'))
        .map(|line| line.split('|').map(str::trim).collect())
}

#[test]
fn every_option_is_still_there() {
    for line in lines(include_str!("../fixtures/released/options.txt")) {
        let help = grade(&std::env::temp_dir(), &format!("{} --help", line[0]), &[]).expect(0).out;
        let is_listed = |option: &&str| {
            help.lines()
                .any(|line| line.split([' ', ',']).filter(|word| !word.is_empty()).take(2).any(|word| word == *option))
        };
        assert_eq!(line[1].split_whitespace().find(|option| !is_listed(option)), None, "grade {}", line[0]);
    }
}

#[test]
#[ignore = "slow"]
fn the_manuals_commands_keep_working_or_have_an_upgrade_step() {
    let course = OldCourse::new();
    let right = course.read("assignments/sq/samples/right/kernel.cu");
    let program = "#include <cstdio>\n__global__ void k() {}\nint main() { k<<<1, 1>>>(); cudaDeviceSynchronize(); }\n";
    let files = [
        ("program.cu", program),
        (
            "from-moodle.csv",
            "Identifier,Full name,Email address,Grade,Maximum Grade\nParticipant 1,Student Eve,eve@example.test,,3\n",
        ),
        ("../plain/roster.csv", "id,name,repo\nann,Ann,class/ann\n"),
        ("../plain/class/ann/kernel.cu", &right),
    ];
    write(&course.path(""), &files);
    for line in lines(include_str!("../fixtures/released/commands.txt")) {
        let status = match line[..] {
            [_, _, _, status, step] => {
                assert!(include_str!("../../CHANGELOG.md").contains(&format!("### {step}\n")), "no step {step:?}");
                status
            }
            _ => line[2],
        };
        let ran = grade(&course.path(line[0]), line[1].trim_start_matches("grade"), &[]);
        assert_eq!(ran.status.to_string(), status, "{}\n{}\n{}", line[1], ran.out, ran.err);
    }
}

#[test]
fn an_unreleased_result_of_the_simulator_waits_for_the_cases_that_need_a_gpu() {
    let course = OldCourse::new();
    let assignment = course.read("assignments/sq/assignment.toml").replace("size = \"full\"", "size = \"gpu\"");
    write(&course.path(""), &[("assignments/sq/assignment.toml", &assignment)]);
    assert_has(&course.run("export --out grades/sq --format csv").err, &["GPU", ": eve;", "--without-gpu"]);
}

#[test]
#[ignore = "slow"]
fn a_team_that_is_formed_after_the_upgrade_leaves_earlier_work_alone() {
    let course = OldCourse::new();
    let commit = course.result("eve")["commit"].clone();
    write(&course.path(""), &[("course.toml", &(course.read("course.toml") + "\n[teams]\nbob = ['bob', 'eve']\n"))]);
    course.run("--assignment sq --backend sim");
    assert_eq!(course.result("eve")["commit"], commit);
}
