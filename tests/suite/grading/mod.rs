//! `grade --assignment` as instructors and students run it.

mod cheating;
mod course_files;
mod interruptions;
mod labelled;
mod machine;
mod mutants;
mod patch;
mod rubric;
mod slurm;
mod versions;

use assert_cmd::Command;
use grade::internals::model::result::{CriterionResult, Graded};
use std::path::{Path, PathBuf};
use tempfile::TempDir;

/// Tests take turns on the GPU, since some time it and one fills it.
pub fn gpu_turn() -> std::sync::MutexGuard<'static, ()> {
    static GPU: std::sync::Mutex<()> = std::sync::Mutex::new(());
    GPU.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}

fn fixture(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures").join(path)
}

/// An empty working folder; results go to `out` in it.
struct WorkDir(TempDir);

impl WorkDir {
    fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    fn path(&self, path: &str) -> PathBuf {
        self.0.path().join(path)
    }

    fn write(&self, path: &str, contents: impl AsRef<[u8]>) -> &Self {
        std::fs::create_dir_all(self.path(path).parent().unwrap()).unwrap();
        std::fs::write(self.path(path), contents).unwrap();
        self
    }

    fn read(&self, path: &str) -> String {
        std::fs::read_to_string(self.path(path)).unwrap()
    }

    fn grade(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_grade"));
        command.current_dir(self.0.path()).args(arguments.split_whitespace());
        command
    }

    fn result(&self, student: &str) -> Graded {
        serde_json::from_str(&self.read(&format!("out/{student}/result.json"))).unwrap()
    }
}

fn criterion<'a>(graded: &'a Graded, id: &str) -> &'a CriterionResult {
    graded.criteria.iter().find(|criterion| criterion.id == id).unwrap()
}
