//! Brings back the sources, out of another assignment's folder or a shared one, that define what the work lacks.

use super::kinds::{self, Kind};
use super::listing::note;
use super::{Selection, includes};
use crate::model::snapshot::Snapshot;
use crate::util::lex;
use crate::util::text::{decode, file_name};
use std::collections::{BTreeMap, BTreeSet};

/// As many as a build compiles.
const MOST_SOURCES: usize = 64;
const NO_TYPES: &str = "return else new define";
const NO_FUNCTIONS: &str = "if for while switch catch constexpr __launch_bounds__ main";

/// The names of the functions that some code seems to declare, and to define.
#[derive(Default)]
struct Functions {
    declared: BTreeSet<String>,
    defined: BTreeSet<String>,
}

impl Functions {
    fn of(source: &[u8]) -> Self {
        let (text, mut functions) = (decode(source), Self::default());
        let tokens = lex::tokens(text.as_bytes());
        for (open, close) in lex::partners(&tokens, "(", ")").into_iter().enumerate() {
            let (Some(close), [.., before, name]) = (close.filter(|&close| close > open), &tokens[..open]) else {
                continue;
            };
            let follows_a_type = match before.kind {
                lex::Kind::Word => !kinds::listed(NO_TYPES, &before.string()),
                _ => ["*", "&", ">", ":", ")"].iter().any(|mark| before.is(mark)),
            };
            if name.kind != lex::Kind::Word || !follows_a_type || kinds::listed(NO_FUNCTIONS, &name.string()) {
                continue;
            }
            match tokens[close + 1..].iter().find(|token| token.kind != lex::Kind::Word) {
                Some(next) if next.is("{") => drop(functions.defined.insert(name.string())),
                Some(next) if next.is(";") => drop(functions.declared.insert(name.string())),
                _ => {}
            }
        }
        functions
    }

    fn add(&mut self, other: Self) {
        self.declared.extend(other.declared);
        self.defined.extend(other.defined);
    }

    fn lacks(&self, name: &str) -> bool {
        self.declared.contains(name) && !self.defined.contains(name)
    }
}

/// `all` is the hand-in as it was before other assignments were left out.
pub(super) fn restore(snapshot: &mut Snapshot, mut all: BTreeMap<String, &[u8]>, selection: &Selection) {
    all.retain(|path, _| Kind::of(path) <= Kind::Header && !snapshot.files.contains_key(path));
    let sources = all.iter().filter(|(path, _)| kinds::is_compiled(path));
    let mut sources = Vec::from_iter(sources.map(|(path, bytes)| (path, Functions::of(bytes))));
    if sources.is_empty() {
        return;
    }
    // The assignment's own functions are never borrowed.
    let mut known = Functions { defined: selection.entries.iter().cloned().collect(), ..Functions::default() };
    for (_, bytes) in snapshot.files.iter().filter(|(path, _)| Kind::of(path) <= Kind::Header) {
        let Functions { declared, defined } = Functions::of(bytes);
        known.add(Functions { declared: if selection.given.has(bytes) { BTreeSet::new() } else { declared }, defined });
    }
    // Of several copies, the one beside the header that the work includes is meant.
    let folders = BTreeSet::from_iter(snapshot.files.keys().map(|path| kinds::parent(path)));
    sources.sort_by_key(|(path, _)| !folders.contains(kinds::parent(path)));
    for _ in 0..MOST_SOURCES {
        let supplies = |(_, functions): &(_, Functions)| functions.defined.iter().any(|name| known.lacks(name));
        let Some(at) = sources.iter().position(supplies) else { break };
        let mut waiting = vec![sources.remove(at).0];
        while let Some(path) = waiting.pop() {
            if snapshot.files.insert(path.clone(), all[path].to_vec()).is_none() {
                snapshot.borrowed.insert(path.clone());
                known.add(Functions::of(all[path]));
                waiting.extend(includes::names(all[path]).iter().filter_map(|name| included(&all, path, name)));
            }
        }
    }
    let borrowed = Vec::from_iter(snapshot.borrowed.iter().cloned());
    note(&mut snapshot.notes, "read only for the functions that this assignment takes from them", &borrowed);
}

fn included<'a>(files: &'a BTreeMap<String, &[u8]>, from: &str, name: &str) -> Option<&'a String> {
    let exact = kinds::join(kinds::parent(from), name).unwrap_or_default();
    let by_name = || files.keys().find(|path| file_name(path).eq_ignore_ascii_case(file_name(name)));
    files.keys().find(|path| path.eq_ignore_ascii_case(&exact)).or_else(by_name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_the_work_lacks_is_borrowed_and_it_is_no_part_of_the_work() {
        let kept = [
            ("hw04/a.cu", "#include \"../hw03/scan.h\"\nint g(); int f() { return scan(); }"),
            ("hw03/scan.h", "int scan();"),
        ];
        let left_out = [
            ("hw02/scan.cu", "int scan() { return 2; }"),
            ("hw03/scan.cu", "#include \"sum.h\"\nint scan() { return sum(); }\nint main() {}"),
            ("hw03/sum.h", "int sum();"),
            ("hw03/test.cu", "int main() { if (scan()) {} }"),
            ("hw05/b.cu", "int g() {}"),
            ("lib/sum.cpp", "int sum() { return 3; }"),
        ];
        let files = kept.iter().map(|(path, text)| (path.to_string(), text.as_bytes().to_vec())).collect();
        let work = Snapshot { files, ..Snapshot::default() };
        let all = kept.iter().chain(&left_out).map(|(path, text)| (path.to_string(), text.as_bytes())).collect();
        let mut snapshot = work.clone();
        restore(&mut snapshot, all, &Selection { entries: vec!["f".into(), "g".into()], ..Selection::default() });
        assert_eq!(Vec::from_iter(&snapshot.borrowed), ["hw03/scan.cu", "hw03/sum.h", "lib/sum.cpp"]);
        assert_eq!(snapshot.without_borrowed().digest(), work.digest());
    }
}
