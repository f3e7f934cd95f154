//! Which of the files that a module names are the student's.

use crate::model::evidence::Location;
use crate::util::path::tidy;
use rustc_hash::FxHashMap;
use std::path::Path;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct SourceLine {
    file: usize,
    line: u32,
}

/// The student's files by number, each relative to the hand-in.
#[derive(Debug, Default)]
pub struct Sources {
    paths: Vec<String>,
    /// A joined module may give one file several numbers.
    numbers: FxHashMap<u64, usize>,
}

impl Sources {
    pub fn new(files: &[(u64, String)], root: &Path) -> Self {
        let roots = [Some(tidy(root)), root.canonicalize().ok()];
        let relative = |path: &Path| {
            let inside = roots.iter().flatten().find_map(|root| path.strip_prefix(root).ok());
            Some(inside.or(path.is_relative().then_some(path))?.to_string_lossy().into_owned())
        };
        let mut sources = Self::default();
        for (number, path) in files.iter().filter_map(|(number, path)| Some((*number, relative(&tidy(path))?))) {
            let known = sources.paths.iter().position(|known| *known == path);
            sources.numbers.insert(number, known.unwrap_or(sources.paths.len()));
            sources.paths.extend(known.is_none().then_some(path));
        }
        sources
    }

    /// `None` for a file that is not the student's, and for line 0, which is code from no one line.
    pub fn line(&self, file: u64, line: u64) -> Option<SourceLine> {
        Some(SourceLine { file: *self.numbers.get(&file)?, line: u32::try_from(line).ok().filter(|&line| line != 0)? })
    }

    pub fn location(&self, at: SourceLine) -> Location {
        Location { file: self.paths[at.file].clone(), line: at.line }
    }
}
