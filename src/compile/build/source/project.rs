//! What the student's own build files and notebooks say of the build. They are only ever read, never run.

use super::is_unit;
use crate::compile::build::choice::{is_backup, is_spare};
use crate::intake::source::kinds::Kind;
use crate::intake::source::notebook::Notebook;
use crate::model::snapshot::Snapshot;
use crate::util::text::{decode, file_name};
use std::collections::{BTreeMap, BTreeSet};

#[derive(Debug, Default, serde::Serialize, serde::Deserialize)]
pub struct Project {
    /// The source files that they name, without folders and in lower case.
    pub sources: BTreeSet<String>,
    /// Each `-DNAME=VALUE` whose value is a plain word or number.
    pub macros: BTreeMap<String, String>,
    /// Each host thread has a default stream of its own.
    pub per_thread_streams: bool,
}

impl Project {
    pub fn of(snapshot: &Snapshot) -> Self {
        let mut project = Self::default();
        snapshot.files.iter().flat_map(|(path, bytes)| build_lines(path, bytes)).for_each(|line| project.read(&line));
        project
    }

    fn read(&mut self, line: &str) {
        self.per_thread_streams |= line.contains("default-stream") && line.contains("per-thread");
        for word in words(line) {
            if let Some((name, value)) = word.strip_prefix("-D").and_then(|rest| rest.split_once('=')) {
                self.macros.extend(
                    (!value.is_empty() && !self.macros.contains_key(name)).then(|| (name.into(), value.into())),
                );
            }
            self.sources.extend(word.rsplit('=').next().filter(|name| is_unit(name)).map(str::to_lowercase));
        }
    }
}

/// The lines of a build file without their comments, or a notebook's compiler lines with the last one first.
fn build_lines(path: &str, bytes: &[u8]) -> Vec<String> {
    let lines = if is_build_file(path) {
        decode(bytes).lines().filter_map(|line| line.split('#').next()).map(String::from).collect()
    } else if Kind::of(path) == Kind::Notebook && !is_backup(path) {
        Notebook::parse(bytes).iter().flat_map(Notebook::compiler_lines).rev().collect()
    } else {
        Vec::new()
    };
    lines.iter().map(|line| line.replace("-D ", "-D")).collect()
}

fn words(line: &str) -> impl Iterator<Item = &str> {
    line.split(|letter: char| !letter.is_alphanumeric() && !"._-+=".contains(letter))
}

/// A macro that the student's own build sets, and that an `#if` tests or that the code uses and whose value is
/// computed. Which of the build's targets is meant cannot be known, and nor can such a value.
pub fn untaken_macro(snapshot: &Snapshot, starter: &BTreeMap<String, Vec<u8>>) -> Option<String> {
    let own = snapshot.files.iter().filter(|(_, bytes)| starter.values().all(|it| it != *bytes));
    let lines = Vec::from_iter(own.flat_map(|(path, bytes)| build_lines(path, bytes)));
    let flags = || lines.iter().flat_map(|line| words(line)).filter_map(|word| word.strip_prefix("-D"));
    let set = BTreeSet::from_iter(flags().filter_map(|flag| flag.split('=').next()));
    let computed = BTreeSet::from_iter(flags().filter_map(|flag| flag.strip_suffix('=')));
    let in_line = |line: &str| {
        let directive = line.trim_start().strip_prefix('#').unwrap_or_default().trim_start();
        let untaken = if directive.starts_with("if") || directive.starts_with("elif") { &set } else { &computed };
        let mut names = line.split(|letter: char| !letter.is_alphanumeric() && letter != '_');
        names.find(|name| !name.is_empty() && untaken.contains(name)).map(str::to_owned)
    };
    let mut code = snapshot.files.iter().filter(|(path, _)| !set.is_empty() && Kind::of(path) <= Kind::Header);
    code.find_map(|(_, bytes)| decode(bytes).lines().find_map(in_line))
}

fn is_build_file(path: &str) -> bool {
    let name = file_name(path).to_lowercase();
    (name.ends_with("makefile") || name == "cmakelists.txt" || name.ends_with(".vcxproj")) && !is_spare(path)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn comments_and_computed_values_say_nothing() {
        let makefile = "SRC=src/Scan.cu # old.cu\nall:\n\tnvcc --default-stream per-thread -DTILE=32 -DN=$(N) $(SRC)";
        let project =
            Project::of(&Snapshot { files: [("Makefile".into(), makefile.into())].into(), ..Snapshot::default() });
        assert_eq!(project.sources, ["scan.cu".to_owned()].into());
        assert_eq!(project.macros, [("TILE".to_owned(), "32".to_owned())].into());
        assert!(project.per_thread_streams);
    }
}
