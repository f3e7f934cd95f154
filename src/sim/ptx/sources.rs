//! Which of the files that a module names are the student's.

use crate::evidence::Location;
use rustc_hash::FxHashMap;
use std::path::{Component, Path, PathBuf};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct SourceLine {
    pub file: u64,
    pub line: u32,
}

/// The student's files by number, each relative to the hand-in.
#[derive(Debug, Default)]
pub struct Sources(FxHashMap<u64, String>);

impl Sources {
    pub fn new(files: &[(u64, String)], root: &Path) -> Self {
        let roots = [Some(tidy(root)), root.canonicalize().ok()];
        let relative = |path: &Path| {
            let inside = roots.iter().flatten().find_map(|root| path.strip_prefix(root).ok());
            Some(inside.or(path.is_relative().then_some(path))?.to_string_lossy().into_owned())
        };
        Self(files.iter().filter_map(|(number, path)| Some((*number, relative(&tidy(path.as_ref()))?))).collect())
    }

    pub fn contains(&self, file: u64) -> bool {
        self.0.contains_key(&file)
    }

    pub fn location(&self, at: SourceLine) -> Option<Location> {
        self.0.get(&at.file).map(|file| Location { file: file.clone(), line: at.line })
    }
}

fn tidy(path: &Path) -> PathBuf {
    let mut tidy = PathBuf::new();
    for component in path.components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir if tidy.pop() => {}
            _ => tidy.push(component),
        }
    }
    tidy
}
