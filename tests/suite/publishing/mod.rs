//! `grade publish`, and what a release tells whom.

mod canvas;
mod canvas_server;
mod forge;
mod gitea;
mod hosts;
mod leaks;
mod releasing;

use crate::classes::kit::{Ran, grade, write};
use crate::manual::{Code, Shell};
use grade::internals::gradebook::results::{Action, Store};
use grade::internals::model::evidence::{Finding, Location, Reason};
use grade::internals::model::result::{Graded, PullRequest, Status, Submission};
use grade::internals::model::snapshot::Snapshot;
use std::path::Path;
use tempfile::TempDir;

const TOKEN: &str = "t0ken-of-the-test";
const FILE: &str = "hw04/my scan.cu";
const RUBRIC: &str = "version = 1
criterion = [
  { id = 'right', title = 'Right output', points = 6, part = 'single_block' },
  { id = 'fast', title = 'Free of bank conflicts', points = 3, part = 'single_block' },
  { id = 'essay', title = 'Documentation', points = 1, manual = true },
]";

/// Twenty lines, of which the student has written the third.
fn code() -> String {
    starter().replace("step(3);", "tile[4 * threadIdx.x] = 0;")
}

fn starter() -> String {
    (1..=20).map(|line| format!("step({line});\n")).collect()
}

fn finding(line: u32, reason: Reason, message: &str) -> Finding {
    Finding::error(reason, message).at(Location { file: FILE.into(), line })
}

/// The result of a regrade: 10 points, and one warning on another line.
fn regraded(graded: &mut Graded) {
    let fast = &mut graded.criteria[1];
    (fast.status, fast.points, fast.reason) = (Status::Passed, 3.0, None);
    fast.findings = vec![Finding::warning(Reason::Leak, "never freed").at(Location { file: FILE.into(), line: 4 })];
}

/// A course whose results are stored without grading anything.
struct Class {
    folder: TempDir,
    /// Where the repositories are, each under its student's id.
    home: String,
    token: String,
}

impl Class {
    fn new(home: &str, settings: &str, roster: &str) -> Self {
        let class = Self { folder: TempDir::new().unwrap(), home: home.into(), token: TOKEN.into() };
        let settings = format!("version = 1\nrepository = '{home}/{{team}}.git'\ntime_zone = 'UTC'\n{settings}");
        write(class.path(), &[("rubrics/04.toml", RUBRIC), ("course.toml", &settings), ("roster.csv", roster)]);
        class
    }

    fn path(&self) -> &Path {
        self.folder.path()
    }

    fn read(&self, path: &str) -> String {
        std::fs::read_to_string(self.path().join(path)).unwrap()
    }

    fn edit(&self, path: &str, old: &str, new: &str) {
        assert!(self.read(path).contains(old), "{old} is not in {path}");
        write(self.path(), &[(path, &self.read(path).replace(old, new))]);
    }

    fn store(&self) -> Store {
        Store::open(&self.path().join("out")).unwrap()
    }

    /// Unless `change` says otherwise, it came in pull request 1 and has 6 points before the mark. It has one mistake
    /// on the student's line, and one far from it.
    fn save(&self, student: &str, change: impl FnOnce(&mut Graded)) {
        let source = Snapshot { files: [(FILE.into(), code().into())].into(), ..Snapshot::default() };
        let mut graded: Graded = serde_json::from_str(include_str!("../../fixtures/marking/automatic.json")).unwrap();
        (graded.student, graded.name, graded.digest) = (student.into(), None, Some(source.digest()));
        (graded.origin, graded.commit) = (format!("{}/{student}.git", self.home), Some("c0ffee".into()));
        let pull_request = Some(PullRequest { number: 1, url: None });
        (graded.git_ref, graded.submission) =
            (Some("dev".into()), Some(Submission { pull_request, ..Submission::default() }));
        graded.criteria[1].findings = vec![
            finding(3, Reason::BankConflicts, "4 wavefronts for `tile`"),
            finding(18, Reason::Race, "a distant race"),
        ];
        change(&mut graded);
        self.store().save(&graded, Some(&source), None).unwrap();
    }

    /// With the essay marked, so that it is final at 7 points.
    fn add(&self, student: &str, change: impl FnOnce(&mut Graded)) {
        self.save(student, change);
        self.mark(student, 1.0, "Clear");
    }

    fn mark(&self, student: &str, points: f64, comment: &str) {
        let mark = serde_json::json!({ "action": "mark", "criterion": "essay", "points": points, "comment": comment });
        self.store().mark(student, "Tom", None, vec![serde_json::from_value::<Action>(mark).unwrap()]).unwrap();
    }

    fn run(&self, arguments: &str) -> Ran {
        let environment = [("GRADE_MARKER", "Tom"), ("TEST_TOKEN", &self.token), ("CANVAS_TOKEN", &self.token)];
        let ran = grade(self.path(), &format!("{arguments} --out out"), &environment);
        assert!(!ran.out.contains(&self.token) && !ran.err.contains(&self.token));
        ran
    }

    /// The manual has the results in `grades/04`.
    fn follow_manual(&self, block: Code, failing: &[(&str, i32)]) {
        std::fs::create_dir(self.path().join("grades")).unwrap();
        std::os::unix::fs::symlink("../out", self.path().join("grades/04")).unwrap();
        let environment = [("TEST_TOKEN", &*self.token), ("CANVAS_TOKEN", &self.token)];
        Shell { environment: &environment, failing }.follow(self.path(), &[block]);
    }

    /// Another marker's copy of the course, as it is now.
    fn copy(&self) -> Self {
        let copy = Self { folder: TempDir::new().unwrap(), home: self.home.clone(), token: self.token.clone() };
        let copied = std::process::Command::new("cp").arg("-r").arg(self.path().join(".")).arg(copy.path()).status();
        assert!(copied.unwrap().success());
        copy
    }
}

#[track_caller]
fn assert_lacks(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(!text.contains(part), "{part:?} is in\n{text}");
    }
}
