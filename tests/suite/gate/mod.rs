//! No wrong grade leaves, and nobody sees another's work, when no option is given.

mod changes;
mod deadlines;
mod defaults;
mod downloads;
mod grades;
mod leaks;
mod rows;
mod sequences;
mod versions;

use crate::classes::kit::{Ran, Repository, grade, hours_ago, write};
use grade::internals::util::table::{Table, decimal};
use jiff::Timestamp;
use serde_json::Value;
use std::path::PathBuf;
use tempfile::TempDir;

pub const RIGHT: &str = include_str!("../../../src/workflow/scaffold/files/new/right.cu");
pub const WRONG: &str = include_str!("../../../src/workflow/scaffold/files/new/wrong.cu");
pub const GRADE: &str = "--assignment sq --backend sim";

/// A course whose assignment `sq` is the skeleton of `grade new`, with `square` worth 4 points.
pub struct Course(TempDir);

impl Course {
    pub fn new() -> Self {
        let course = Self(TempDir::new().unwrap());
        std::fs::create_dir(course.path("")).unwrap();
        course.run("new sq").expect(0);
        // A declared sample would be graded again after each edit.
        course.write("assignments/sq/verdicts.toml", "version = 1");
        course.edit("assignments/sq/assignment.toml", "n = 100000", "n = 6000");
        course.rubric(4.0, None);
        course
    }

    pub fn path(&self, path: &str) -> PathBuf {
        self.0.path().join("course").join(path)
    }

    pub fn read(&self, path: &str) -> String {
        std::fs::read_to_string(self.path(path)).unwrap_or_else(|error| panic!("{path}: {error}"))
    }

    pub fn write(&self, path: &str, text: &str) {
        write(&self.path(""), &[(path, text)]);
    }

    pub fn edit(&self, path: &str, old: &str, new: &str) {
        assert!(self.read(path).contains(old), "{old} is not in {path}");
        self.write(path, &self.read(path).replacen(old, new, 1));
    }

    pub fn rubric(&self, square: f64, essay: Option<f64>) {
        let criterion =
            |id, points, rest| format!("[[criterion]]\nid = '{id}'\ntitle = 'T'\npoints = {points}\n{rest}\n");
        let essay = essay.map(|points| criterion("essay", points, "manual = true")).unwrap_or_default();
        self.write(
            "rubrics/sq.toml",
            &format!("version = 1\n{}{essay}", criterion("square", square, "part = 'square'")),
        );
    }

    /// A `course.toml` for `repos/ID`, in which a late day costs a quarter, so that there are three late days.
    pub fn settings(&self, deadline: Timestamp, more: &str) {
        let start = "version = 1\nrepository = 'repos/{id}'\ntime_zone = 'UTC'\nlate.percent_per_day = 25";
        self.write("course.toml", &format!("{start}\ndeadlines.sq = {deadline}\n{more}"));
    }

    pub fn enrol<const N: usize>(&self, ids: [&str; N]) -> [Repository; N] {
        let rows: String = ids.iter().map(|id| format!("{id},Zoë {id}\n")).collect();
        self.write("roster.csv", &format!("id,name\n{rows}"));
        ids.map(|id| Repository::new(self.path("repos").join(id), "main"))
    }

    /// Collects before and after a deadline, so that what was there is provably on time and all else provably late.
    pub fn pass_deadline(&self, more: &str) -> Timestamp {
        self.settings(hours_ago(-9), more);
        self.run("collect --assignment sq").expect(0);
        let deadline = hours_ago(0);
        wait_for(deadline);
        self.settings(deadline, more);
        self.run("collect --assignment sq").expect(0);
        deadline
    }

    pub fn run(&self, arguments: &str) -> Ran {
        grade(&self.path(""), arguments, &[("GRADE_MARKER", "Tom")])
    }

    pub fn grade(&self, more: &str) -> Ran {
        self.run(&format!("{GRADE} {more}"))
    }

    /// A command that works on the results.
    pub fn on_results(&self, arguments: &str) -> Ran {
        self.run(&format!("{arguments} --out grades/sq"))
    }

    pub fn mark(&self, student: &str, criterion: &str, points: f64) {
        self.on_results(&format!("mark --student {student} --criterion {criterion} --points {points}")).expect(0);
    }

    pub fn result(&self, student: &str) -> Value {
        serde_json::from_str(&self.read(&format!("grades/sq/{student}/result.json"))).unwrap()
    }

    /// Changes what the grader is recorded to have found.
    pub fn amend(&self, student: &str, change: impl FnOnce(&mut Value)) {
        let path = format!("grades/sq/{student}/automatic.json");
        let mut automatic: Value = serde_json::from_str(&self.read(&path)).unwrap();
        change(&mut automatic["result"]);
        self.write(&path, &automatic.to_string());
    }

    /// The number that leaves for a student. The three tables must agree on it.
    #[track_caller]
    pub fn exported(&self, student: &str) -> Option<f64> {
        let mut formats = vec![("csv", 0..1, student.to_owned(), 2), ("canvas", 1..3, student.to_owned(), 5)];
        // Moodle would take a numeric id for a participant's.
        formats.extend(student.parse::<u64>().is_err().then(|| ("moodle", 0..1, format!("Participant {student}"), 2)));
        let numbers = Vec::from_iter(formats.into_iter().map(|(format, id_columns, id, column)| {
            let table =
                Table::parse(self.on_results(&format!("export --format {format}")).expect(0).out.as_bytes()).unwrap();
            let row = table.rows[1..].iter().find(|row| id_columns.clone().any(|at| row.cell(at) == id));
            row.and_then(|row| decimal(row.cell(column)))
        }));
        assert!(numbers.iter().all(|number| *number == numbers[0]), "{student} in csv, Canvas and Moodle: {numbers:?}");
        numbers[0]
    }

    pub fn json(&self, format: &str, student: &str) -> (Value, i32) {
        let ran = self.on_results(&format!("export --format {format} --student {student}"));
        (serde_json::from_str(&ran.out).unwrap(), ran.status)
    }

    /// No way out gives the student a number. Gives the command that the refusal names.
    #[track_caller]
    pub fn assert_open(&self, student: &str, why: &str) -> String {
        assert_eq!(self.exported(student), None, "{student}");
        let (gradescope, status) = self.json("gradescope", student);
        assert!(status == 3 && !gradescope.to_string().contains("score\""), "{gradescope}");
        let (classroom, status) = self.json("classroom50", student);
        assert_eq!((status, &classroom["max-score"]), (3, &0.into()));
        assert!(self.on_results(&format!("export --format junit --student {student}")).out.contains("No grade yet"));
        let refusal = self.on_results(&format!("release --student {student}")).expect(2).err;
        assert!(!self.path("grades/sq/_release").join(student).exists());
        let line = refusal.lines().find(|line| line.contains(why) && line.contains(&format!(": {student};")));
        let command = line.unwrap_or_else(|| panic!("{why:?} is not in {refusal}")).split("`grade ").nth(1).unwrap();
        command.split('`').next().unwrap().to_owned()
    }
}

fn wait_for(deadline: Timestamp) {
    while hours_ago(0) <= deadline {
        std::thread::sleep(std::time::Duration::from_millis(20));
    }
}

/// Pushes a version that claims to be days old.
fn backdated(repository: &Repository, code: &str) -> String {
    repository.commit_at(&[("kernel.cu", code)], hours_ago(200))
}
