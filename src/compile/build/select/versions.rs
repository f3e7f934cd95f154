//! Finds code of the student's own that was left out of a program, and could as well be meant as what is in it.
//!
//! Cells, build files and most names only suggest which version is the last, so none of them rules one out.

use super::cache::BuildCache;
use crate::compile::build::choice::{Candidate, is_backup, unnumbered};
use crate::compile::build::names;
use crate::intake::source::notebook::is_written_over;
use crate::util::lex::{self, Given};
use std::collections::{BTreeMap, BTreeSet};

/// What an entry was built from, or would have been.
pub struct Attempt {
    /// The entry's file is the first.
    files: Vec<usize>,
    /// The functions that one of them takes from another.
    needed: BTreeSet<String>,
}

impl Attempt {
    /// `built` has the program's files if there is one.
    pub fn new(cache: &BuildCache, entry: &str, built: Option<Vec<usize>>, needed: BTreeSet<String>) -> Option<Self> {
        let best = |name: &str| {
            let word = names::identifier(name);
            cache.files(|it| it.defines(word)).into_iter().min_by_key(|&file| cache.rank(file, word))
        };
        let likely = || {
            let first = cache.pinned(entry).0.or_else(|| best(entry))?;
            Some([first].into_iter().chain(needed.iter().filter_map(|name| best(name))).collect())
        };
        Some(Self { files: built.or_else(likely)?, needed })
    }

    fn units<'a>(&self, cache: &'a BuildCache) -> impl Iterator<Item = &'a Candidate<'a>> {
        self.files.iter().map(|&file| &cache.candidates[file])
    }
}

/// For each entry that has one, the file of another version.
pub fn others(cache: &BuildCache, attempts: &BTreeMap<&str, Attempt>) -> BTreeMap<String, String> {
    let units = attempts.values().flat_map(|attempt| attempt.units(cache));
    let in_use = BTreeSet::from_iter(units.flat_map(|unit| &unit.closure).map(|(path, _)| *path));
    // Each part may have helpers of its own, under the same names.
    let is_free = |path: &str| !in_use.contains(path);
    let other = |entry: &str, attempt: &Attempt| {
        let first = attempt.units(cache).next().filter(|_| cache.pinned(entry).0.is_none());
        let of_a_helper = |name: &String| {
            let definers = attempt.units(cache).filter(|it| it.defines(names::identifier(name)));
            of_function(cache, name, definers.min_by_key(|it| !it.defines_exactly(name))?, is_free)
        };
        first
            .and_then(|used| of_function(cache, entry, used, |path| !used.includes(path)))
            .or_else(|| attempt.needed.iter().find_map(of_a_helper))
            .or_else(|| attempt.units(cache).find_map(|unit| of_included(cache, unit, is_free)))
    };
    attempts
        .iter()
        .filter_map(|(entry, attempt)| Some((entry.to_string(), other(entry, attempt)?.to_owned())))
        .collect()
}

/// Whether the student has said that `other` is not meant.
fn is_retired(other: &str, used: &str) -> bool {
    is_backup(other) && !is_backup(used) || is_written_over(other, used)
}

/// Another definition of the function `name` than the one that `used` has.
fn of_function<'a>(
    cache: &'a BuildCache,
    name: &str,
    used: &Candidate,
    is_free: impl Fn(&str) -> bool,
) -> Option<&'a str> {
    let (word, files) = (names::identifier(name), &cache.context.request.snapshot.files);
    let differs = |other: &Candidate| {
        let code = used.closure.iter().map(|(path, _)| (path.to_string(), files[*path].clone())).collect();
        let same = Given::new(&code, &BTreeMap::new());
        other.closure.iter().any(|(path, _)| !same.has(&files[*path]))
    };
    let could_be_meant = |it: &Candidate| {
        // A function of that name in another namespace is another function, unless neither is where it was asked for.
        (it.defines_exactly(name) || !used.defines_exactly(name))
            && (it.has_cuda() || !used.has_cuda())
            && (!is_retired(it.file, used.file) || cache.has_stub(used, word))
            && !cache.has_stub(it, word)
            && differs(it)
    };
    let mut others = cache.candidates.iter().filter(|it| it.is_own() && !it.is_header() && used.defines(word));
    others.find_map(|it| it.definition(word).map(|(file, _)| file).filter(|file| is_free(file) && could_be_meant(it)))
}

/// A file that nothing includes, with the name of one that `unit` includes or with all the functions taken from it.
fn of_included<'a>(cache: &'a BuildCache, unit: &Candidate, is_free: impl Fn(&str) -> bool) -> Option<&'a str> {
    let files = &cache.context.request.snapshot.files;
    let loose = Vec::from_iter(cache.candidates.iter().filter(|it| it.is_own() && !it.is_part && is_free(it.file)));
    let mut included = unit.closure.iter().filter(|(path, _)| !loose.is_empty() && *path != unit.file);
    included.find_map(|&(path, source)| {
        let is_taken =
            |word: &&String| unit.closure.iter().any(|(by, it)| *by != path && it.index.words.contains_key(*word));
        let taken = Vec::from_iter(source.index.definitions.keys().filter(is_taken));
        let has = |it: &Candidate, word: &str| it.definition(word).is_some_and(|(file, _)| file == it.file);
        let fits = |it: &Candidate| {
            unnumbered(it.file) == unnumbered(path)
                || !taken.is_empty() && !it.defines("main") && taken.iter().all(|word| has(it, word))
        };
        let differs = |it: &Candidate| !lex::is_same_code(&files[path], &files[it.file]);
        loose.iter().find(|it| fits(it) && !is_retired(it.file, path) && differs(it)).map(|it| it.file)
    })
}
