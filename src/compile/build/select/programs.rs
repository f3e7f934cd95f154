//! Tells a hand-in that has the course's functions from one that is whole programs, and finds those programs.

use super::cache::BuildCache;
use crate::compile::build::choice::Candidate;
use crate::compile::build::source::Index;
use crate::compile::build::{Entry, Interface, names};
use crate::util::lex;
use crate::util::text::file_name;
use std::collections::BTreeMap;

pub fn interface(cache: &BuildCache, entries: &BTreeMap<String, Entry>) -> Interface {
    let own: Vec<&Candidate> = cache.candidates.iter().filter(|it| it.is_own()).collect();
    let names = |it: &Candidate, name: &String| it.defines(names::identifier(name));
    if !own.iter().any(|it| it.defines("main")) {
        // The untouched starter of a whole program is one, too.
        let has_entry = cache.candidates.iter().any(|it| entries.keys().any(|name| names(it, name)));
        let has_main = cache.candidates.iter().any(|it| it.defines("main"));
        return if has_main && !has_entry { Interface::Other } else { Interface::Course };
    }
    // Only a macro defines an entry that no file seems to. What the untouched starter defines says nothing.
    let is_own =
        |name: &String| own.iter().any(|it| names(it, name)) || !cache.candidates.iter().any(|it| names(it, name));
    let built = entries.iter().filter(|(name, entry)| is_own(name) && matches!(entry, Entry::Ready(_))).count();
    let includes_header =
        own.iter().any(|it| entries.keys().any(|name| names(it, name) && is_declared(cache, it, name)));
    match built {
        _ if includes_header => Interface::Course,
        0 => Interface::Other,
        count if count > 1 && count == entries.len() => Interface::Course,
        _ => Interface::Unclear,
    }
}

/// Whether the file includes the header of the course that declares `entry`.
fn is_declared(cache: &BuildCache, candidate: &Candidate, entry: &str) -> bool {
    let request = cache.context.request;
    let declares = |bytes: &[u8]| Index::of(&lex::tokens(bytes)).declarations.contains_key(entry);
    let headers: Vec<_> = request.headers.iter().filter(|(_, bytes)| declares(bytes)).map(|(name, _)| name).collect();
    let names_one = |included: lex::Header| {
        headers.iter().any(|name| file_name(name).eq_ignore_ascii_case(file_name(&included.name)))
    };
    candidate.closure.iter().any(|(path, _)| lex::headers(&request.snapshot.files[*path]).any(names_one))
}

/// The files with a `main`, best first. Backups count only if there is nothing else, and so does the starter.
/// Also says whether one of the student's own was left out, since only its name makes it a backup.
pub fn mains(cache: &BuildCache) -> (Vec<String>, bool) {
    let mut found: Vec<&Candidate> =
        cache.candidates.iter().filter(|it| it.defines("main") && !it.is_header()).collect();
    let all = found.clone();
    found.retain(|it| !all.iter().any(|other| other.file != it.file && other.is_regular() && other.includes(it.file)));
    let own = |found: &[&Candidate]| found.iter().filter(|it| it.is_own()).count();
    let before = own(&found);
    for is_better in [Candidate::is_regular, Candidate::is_own] {
        if found.iter().any(|it| is_better(it)) {
            found.retain(|it| is_better(it));
        }
    }
    (found.iter().map(|it| it.file.to_owned()).collect(), own(&found) < before)
}
