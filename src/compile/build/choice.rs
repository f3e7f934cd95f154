//! Ranks the hand-in's files when several could supply a name.

use super::BuildContext;
use super::source::{self, Signature, Source};
use crate::util::lex::Given;
use crate::util::text::file_name;
use std::cmp::Reverse;
use std::collections::BTreeSet;

const BACKUP_WORDS: &[&str] = &[
    "old",
    "bak",
    "backup",
    "backups",
    "orig",
    "tmp",
    "draft",
    "unused",
    "archive",
    "broken",
    "previous",
    "deprecated",
];
/// Students also finish their work under these.
const SPARE_WORDS: &[&str] =
    &["kopie", "copia", "copie", "scratch", "starter", "skeleton", "checkpoint", "checkpoints"];
const BUILD_FOLDERS: &[&str] = &["build", "x64", "debug", "release", "obj", "out", ".vs", ".history"];
const GENERATED: &[&str] = &["cmakefiles/", "__macosx/", "/._", ".cudafe1.", ".fatbin.c", ".reg.c", "tmpxft_"];

/// A backup, a draft or something in a build folder, going by its name. It is used only if nothing else will do.
pub fn is_spare(path: &str) -> bool {
    let path = path.to_lowercase();
    let stem = file_name(&path).split('.').next().unwrap_or_default();
    let is_copy =
        stem.starts_with("copy of") || stem.contains(" copy") || stem.contains("(copy") || stem.ends_with("_copy");
    is_copy
        || is_numbered(&path)
        || is_backup(&path)
        || has_word(&path, SPARE_WORDS)
        || path.rsplit('/').skip(1).any(|folder| BUILD_FOLDERS.contains(&folder) || folder.starts_with("cmake-build"))
}

/// Its name says that it is not the last version.
pub fn is_backup(path: &str) -> bool {
    has_word(&path.to_lowercase(), BACKUP_WORDS)
}

fn has_word(path: &str, words: &[&str]) -> bool {
    path.split(|letter: char| !letter.is_ascii_alphabetic()).any(|word| words.contains(&word))
}

/// A browser calls the second download of `scan.cu` `scan (1).cu`.
fn is_numbered(path: &str) -> bool {
    let stem = file_name(path).split('.').next().unwrap_or_default();
    stem.strip_suffix(')').is_some_and(|rest| rest.ends_with(|letter: char| letter.is_ascii_digit()))
}

/// A file's stem without such a number, and its extension.
pub fn unnumbered(path: &str) -> (&str, &str) {
    let (stem, extension) = file_name(path).split_once('.').unwrap_or((file_name(path), ""));
    (stem.rsplit_once('(').filter(|_| is_numbered(path)).map_or(stem, |(bare, _)| bare.trim_end()), extension)
}

/// How many folders two paths start with alike, and then how few more the first has.
pub fn nearness(path: &str, other: &str) -> (usize, Reverse<usize>) {
    let folders = |path: &'_ str| path.split('/').count() - 1;
    let shared = path.split('/').zip(other.split('/')).take(folders(path)).take_while(|(a, b)| a == b).count();
    (shared, Reverse(folders(path) - shared))
}

/// A file that could be compiled, with all that it includes.
pub struct Candidate<'a> {
    pub file: &'a str,
    pub closure: Vec<(&'a str, &'a Source)>,
    pub standing: Standing,
    /// A header, or a file that another includes, may not be meant to be compiled alone.
    pub is_part: bool,
    entries: usize,
    /// What a borrowed file is never asked for: the entries and `main`.
    withheld: Vec<&'a str>,
}

/// How sure it is that a file is the student's answer. A broken file is never passed over for a lesser one.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Standing {
    is_regular: bool,
    /// It is not the untouched starter.
    is_own: bool,
    /// A starter's empty functions have no kernels, even after an edit.
    has_cuda: bool,
    /// In a notebook, the last cell is the student's last word.
    cell: Option<u32>,
    in_build_file: bool,
    named_like_header: bool,
}

impl Standing {
    /// A name says little about which of two versions is the last.
    pub fn ties_with(self, other: Self) -> bool {
        Self { named_like_header: other.named_like_header, ..self } == other
    }
}

impl Candidate<'_> {
    pub fn definition(&self, word: &str) -> Option<(&str, u32)> {
        let found = self.closure.iter().find_map(|(path, source)| Some((*path, *source.index.definitions.get(word)?)));
        found.filter(|_| !self.withheld.contains(&word))
    }

    /// Those of the definitions of `word`.
    pub fn signatures(&self, word: &str) -> impl Iterator<Item = &Signature> {
        self.closure.iter().flat_map(move |(_, source)| source.index.signatures.get(word)).flatten()
    }

    /// Whether it defines `entry` in the very namespace that is asked for.
    pub fn defines_exactly(&self, entry: &str) -> bool {
        let name = entry.split('<').next().unwrap_or(entry);
        self.signatures(super::names::identifier(entry)).any(|signature| signature.qualified == name)
    }

    pub fn defines(&self, word: &str) -> bool {
        self.definition(word).is_some()
    }

    pub fn mentions(&self, word: &str) -> bool {
        !self.withheld.contains(&word) && self.closure.iter().any(|(_, source)| source.index.words.contains_key(word))
    }

    pub fn includes(&self, file: &str) -> bool {
        self.closure.iter().any(|(path, _)| *path == file)
    }

    pub fn is_regular(&self) -> bool {
        self.standing.is_regular
    }

    pub fn is_own(&self) -> bool {
        self.standing.is_own
    }

    pub fn has_cuda(&self) -> bool {
        self.standing.has_cuda
    }

    pub fn is_header(&self) -> bool {
        source::is_header(self.file)
    }
}

/// Every file that could be compiled, best first.
pub fn candidates<'a>(context: &'a BuildContext) -> Vec<Candidate<'a>> {
    let BuildContext { request, tree, .. } = context;
    let is_generated = |path: &str| GENERATED.iter().any(|mark| format!("/{}", path.to_lowercase()).contains(mark));
    let by_regular = tree.files.iter().filter(|(path, _)| !is_spare(path));
    let included: BTreeSet<_> = by_regular.flat_map(|(_, source)| &source.includes).collect();
    let stem = |path: &str| file_name(path).split('.').next().unwrap_or_default().to_lowercase();
    let given = Given::new(request.starter, request.headers);
    let is_given = |path: &str| request.snapshot.files.get(path).is_some_and(|bytes| given.has(bytes));
    let files =
        tree.files.keys().filter(|path| (source::is_unit(path) || source::is_header(path)) && !is_generated(path));
    let candidates = files.map(|file| {
        let (closure, is_borrowed) = (tree.closure(file), request.snapshot.borrowed.contains(file));
        let standing = Standing {
            is_regular: !is_spare(file) && !is_borrowed,
            is_own: !is_borrowed && closure.iter().any(|(path, _)| !is_given(path)),
            has_cuda: closure.iter().any(|(_, source)| source.index.has_cuda),
            cell: file.split_once(".cells/cell-").and_then(|(_, rest)| rest.split('/').next()?.parse().ok()),
            in_build_file: tree.project.sources.contains(&file_name(file).to_lowercase()),
            named_like_header: closure
                .iter()
                .any(|(path, _)| source::is_unit(path) && request.headers.keys().any(|it| stem(it) == stem(path))),
        };
        let entries = request.entries.iter().map(|entry| super::names::identifier(entry));
        let withheld = entries.chain(["main"]).filter(|_| is_borrowed).collect();
        let is_part = included.contains(file);
        let mut candidate = Candidate { file, closure, standing, is_part, entries: 0, withheld };
        candidate.entries =
            request.entries.iter().filter(|entry| candidate.defines(super::names::identifier(entry))).count();
        candidate
    });
    let mut candidates: Vec<_> = candidates.collect();
    promote_spares(&mut candidates, request.entries);
    candidates.sort_by_key(|it| {
        (
            !it.is_regular(),
            it.is_header(),
            Reverse((it.standing, it.entries)),
            it.is_part,
            it.file.split('/').count(),
            it.file.len(),
        )
    });
    candidates
}

/// A spare is the work if it is the student's only version of a function, so the starter's must not win over it.
fn promote_spares(candidates: &mut [Candidate], entries: &[String]) {
    let is_only_given = |word: &&str| {
        let regular = || candidates.iter().filter(|it| it.is_regular() && it.defines(word));
        regular().next().is_some() && !regular().any(Candidate::is_own)
    };
    let wanted = entries.iter().map(|entry| super::names::identifier(entry));
    let words: Vec<&str> = wanted.chain(entries.is_empty().then_some("main")).filter(is_only_given).collect();
    for candidate in candidates.iter_mut().filter(|it| it.is_own() && words.iter().any(|word| it.defines(word))) {
        candidate.standing.is_regular = true;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn backups_are_known_by_their_names() {
        for path in ["scan_old.cu", "scan - Copy.cu", "scan (2).cu", "Backup/scan.cu", "x64/Debug/scan.cu", "old2.cu"] {
            assert!(is_spare(path), "{path}");
        }
        for path in ["copy_kernel.cu", "gold.cu", "src/scan.cu", "build.cu", "Assignment 04/Compact.cu"] {
            assert!(!is_spare(path), "{path}");
        }
    }
}
