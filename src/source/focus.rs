//! Finds one assignment in a repository that holds the whole course. In doubt, files stay.

use super::kinds::{self, Kind};
use super::listing::note;
use super::{NotFetched, Selection, includes};
use crate::snapshot::Snapshot;
use std::collections::{BTreeMap, BTreeSet};

/// Words that come before an assignment's number.
const ASSIGNMENT_WORDS: &str = "assignment assign asgn assn hw homework lab labs laboratory labor project proj pset ps \
                                pa mp a ue uebung übung blatt sheet tp practica práctica praktikum week";
/// Words that may also number the parts of one assignment.
const PART_WORDS: &str = "exercise ex task aufgabe problem tarefa tarea ejercicio";

#[derive(Debug, Clone, Copy, PartialEq)]
enum Claim {
    Ours,
    /// Certainly another assignment.
    Other,
    /// Another assignment, or a part of this one.
    Doubtful,
}

/// What a folder's or file's name says about the assignment that it holds.
fn claim(name: &str, assignment: &str) -> Option<Claim> {
    if crate::table::key(name) == crate::table::key(assignment) {
        return Some(Claim::Ours);
    }
    let name = name.to_lowercase();
    let mut rest = name.as_str();
    while let Some(start) = rest.find(|c: char| c.is_ascii_digit()) {
        let digits = rest[start..].bytes().take_while(u8::is_ascii_digit).count();
        let word = rest[..start].rsplit(|c: char| !c.is_alphabetic()).find(|word| !word.is_empty());
        let sure = word.is_some_and(|word| kinds::listed(ASSIGNMENT_WORDS, word));
        let leading = start == 0 && rest.len() == name.len();
        if digits <= 2 && (sure || leading || word.is_some_and(|word| kinds::listed(PART_WORDS, word))) {
            return Some(match rest[start..start + digits].parse::<u32>().ok() {
                number if number == assignment.parse().ok() => Claim::Ours,
                _ if sure && assignment.parse::<u32>().is_ok() => Claim::Other,
                _ => Claim::Doubtful,
            });
        }
        rest = &rest[start + digits..];
    }
    None
}

/// The folder or source file on the way to `path` whose name claims an assignment; ours wins over an outer one.
fn unit<'a>(path: &'a str, assignment: &str) -> Option<(&'a str, Claim)> {
    let folders = path.match_indices('/').map(|(at, _)| (&path[..at], kinds::file_name(&path[..at])));
    let own = matches!(Kind::of(path), Kind::Source | Kind::Notebook).then(|| (path, kinds::stem(path)));
    let claims: Vec<_> = folders.chain(own).filter_map(|(unit, name)| Some((unit, claim(name, assignment)?))).collect();
    claims.iter().find(|(_, claim)| *claim == Claim::Ours).or(claims.first()).copied()
}

/// Which of `entries` the file has as a function's name.
fn entries_in<'a>(path: &str, bytes: &[u8], entries: &'a [String]) -> BTreeSet<&'a str> {
    if !kinds::is_compiled(path) {
        return BTreeSet::new();
    }
    let text = crate::text::decode(bytes);
    let named = |entry: &&str| {
        text.match_indices(entry).any(|(at, _)| {
            !text[..at].ends_with(|c: char| c.is_alphanumeric() || c == '_')
                && text[at + entry.len()..].trim_start().starts_with('(')
        })
    };
    entries.iter().map(String::as_str).filter(named).collect()
}

/// Whether a source file names one of the assignment's functions.
pub fn mentions_entry(path: &str, bytes: &[u8], entries: &[String]) -> bool {
    !entries_in(path, bytes, entries).is_empty()
}

struct Unit<'a> {
    claim: Claim,
    has_source: bool,
    entries: BTreeSet<&'a str>,
    paths: Vec<&'a String>,
}

/// Removes the other assignments' files. What lies above them, and what ours include, stays.
pub fn narrow(snapshot: &mut Snapshot, selection: &Selection) -> Result<(), NotFetched> {
    let mut units: BTreeMap<&str, Unit> = BTreeMap::new();
    let mut loose = Vec::new();
    for (path, bytes) in &snapshot.files {
        let entries = entries_in(path, bytes, &selection.entries);
        let Some((name, claim)) = unit(path, &selection.assignment) else {
            loose.push((path, entries));
            continue;
        };
        let empty = Unit { claim, has_source: false, entries: BTreeSet::new(), paths: Vec::new() };
        let unit = units.entry(name).or_insert(empty);
        unit.has_source |= kinds::is_compiled(path);
        unit.entries.extend(entries);
        unit.paths.push(path);
    }
    demote_inner_parts(&mut units);
    let ours = || units.values().filter(|unit| unit.claim == Claim::Ours);
    let found: BTreeSet<&str> = ours().flat_map(|unit| unit.entries.iter().copied()).collect();
    let have_ours = ours().any(|unit| unit.has_source);
    let anywhere = units.values().any(|unit| !unit.entries.is_empty()) || loose.iter().any(|file| !file.1.is_empty());
    let loose_source = loose.iter().any(|(path, _)| kinds::is_compiled(path));
    let several = units.values().filter(|unit| unit.claim == Claim::Other && unit.has_source).count() > 1;
    // Every program has a `main`, so that name says nothing about where an assignment is.
    let adds = |unit: &Unit| unit.entries.iter().any(|entry| *entry != "main" && !found.contains(entry));
    let is_foreign = |unit: &Unit| match unit.claim {
        Claim::Ours => false,
        _ if adds(unit) || !unit.has_source && (unit.claim == Claim::Doubtful || !have_ours) => false,
        Claim::Other => have_ours || several || loose_source || (anywhere && unit.entries.is_empty()),
        Claim::Doubtful => !found.is_empty() && (unit.entries.is_empty() || unit.entries.is_subset(&found)),
    };
    let foreign: Vec<_> = units.iter().filter(|(_, unit)| is_foreign(unit)).collect();
    let mut dropped: BTreeSet<String> =
        foreign.iter().flat_map(|(_, unit)| unit.paths.iter().copied().cloned()).collect();
    let mut names: Vec<String> = foreign.iter().map(|(name, _)| (**name).to_owned()).collect();
    if found.contains("main") {
        let programs = loose.iter().filter(|(_, entries)| entries.contains("main")).map(|(path, _)| (*path).clone());
        names.extend(programs.clone());
        dropped.extend(programs);
    }
    keep_included(snapshot, &mut dropped);
    names.retain(|name| dropped.iter().any(|path| path.starts_with(name)));
    snapshot.files.retain(|path, _| !dropped.contains(path));
    if !names.is_empty() && !snapshot.files.keys().any(|path| kinds::is_compiled(path)) {
        let assignment = &selection.assignment;
        return Err(NotFetched::nothing(format!("there is {}, but no code for {assignment}", names.join(", "))));
    }
    note(&mut snapshot.notes, "left out as the work of other assignments", &names);
    Ok(())
}

/// Beside `hw4`, `hw3/task4` is a part of another assignment.
fn demote_inner_parts(units: &mut BTreeMap<&str, Unit>) {
    let depth = |name: &str| name.matches('/').count();
    let ours = units.iter().filter(|(_, unit)| unit.claim == Claim::Ours && unit.has_source);
    let top = ours.map(|(name, _)| depth(name)).min().unwrap_or(0);
    let others: Vec<&str> =
        units.iter().filter(|(_, unit)| unit.claim == Claim::Other).map(|(name, _)| *name).collect();
    for (name, unit) in units {
        if depth(name) > top && others.iter().any(|other| kinds::below(other, name).is_some()) {
            unit.claim = Claim::Other;
        }
    }
}

/// Takes out of `dropped` whatever the remaining files include.
fn keep_included(snapshot: &Snapshot, dropped: &mut BTreeSet<String>) {
    let mut kept: BTreeSet<String> = snapshot.files.keys().filter(|path| !dropped.contains(*path)).cloned().collect();
    let mut queue: Vec<String> = kept.iter().filter(|path| Kind::of(path) <= Kind::Header).cloned().collect();
    while let Some(path) = queue.pop().filter(|_| !dropped.is_empty()) {
        for name in includes::names(&snapshot.files[&path]) {
            let exact = kinds::join(kinds::parent(&path), &name).unwrap_or_default();
            let same_name = |other: &&String| kinds::file_name(other).eq_ignore_ascii_case(kinds::file_name(&name));
            let by_path = dropped.iter().find(|other| other.eq_ignore_ascii_case(&exact));
            let by_name = || dropped.iter().find(same_name).filter(|_| !kept.iter().any(|other| same_name(&other)));
            if let Some(needed) = by_path.or_else(by_name).cloned() {
                dropped.remove(&needed);
                kept.insert(needed.clone());
                queue.push(needed);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn kept(assignment: &str, entries: &[&str], files: &[(&str, &str)]) -> String {
        let files = files.iter().map(|(path, text)| ((*path).to_owned(), text.as_bytes().to_vec())).collect();
        let mut snapshot = Snapshot { files, ..Snapshot::default() };
        let entries = entries.iter().map(|&entry| entry.to_owned()).collect();
        match narrow(&mut snapshot, &Selection { assignment: assignment.into(), entries, ..Selection::default() }) {
            Ok(()) => snapshot.files.into_keys().collect::<Vec<_>>().join(" "),
            Err(_) => "nothing".into(),
        }
    }

    #[test]
    fn the_folder_of_the_assignment_is_kept_with_what_it_shares() {
        for (ours, other) in [("Assignment 04", "Assignment 05"), ("cs101-hw4", "cs101-hw5"), ("04_compact", "05_sort")]
        {
            let files = [
                (&*format!("{ours}/a.cu"), &*format!("#include \"..\\{other}\\Scan.cuh\"\nint f() {{}}")),
                (&format!("{other}/a.cu"), "int f() {}"),
                (&format!("{other}/README.md"), ""),
                (&format!("{other}/scan.cuh"), ""),
                ("common/check.h", ""),
                ("report.md", ""),
            ];
            let mut expected = [files[0].0, files[3].0, "common/check.h", "report.md"];
            expected.sort_unstable();
            assert_eq!(kept("04", &["f"], &files), expected.join(" "));
        }
    }

    #[test]
    fn parts_of_one_assignment_stay_together() {
        let files = [("task1/a.cu", "int f()"), ("task2/notes.md", ""), ("task4/b.cu", "int g()")];
        assert_eq!(kept("04", &["f", "g"], &files), "task1/a.cu task2/notes.md task4/b.cu");
    }

    #[test]
    fn the_functions_decide_when_the_student_counts_differently() {
        let files = [("hw4/pi.cu", "int pi()"), ("hw5/a.cu", "int f()"), ("hw6/b.cu", "int sort()")];
        assert_eq!(kept("04", &["f"], &files), "hw4/pi.cu hw5/a.cu");
    }

    #[test]
    fn whole_programs_are_told_apart_by_name() {
        let files = [("lab0/a.cu", "main()"), ("lab1/a.cu", "main()"), ("lab1/ex0.cu", "main()"), ("try.cu", "main()")];
        assert_eq!(kept("00", &["main"], &files), "lab0/a.cu");
        assert_eq!(kept("03", &["main"], &files[..2]), "nothing");
        assert_eq!(kept("03", &["main"], &files[..1]), "lab0/a.cu");
    }
}
