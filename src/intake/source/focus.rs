//! Finds one assignment in a repository that holds the whole course. In doubt, files stay.

use super::kinds::{self, Kind};
use super::listing::note;
use super::{NotFetched, Selection, includes};
use crate::model::snapshot::{Snapshot, Unread};
use crate::util::text::file_name;
use std::collections::{BTreeMap, BTreeSet};

/// Words that come before an assignment's number.
const ASSIGNMENT_WORDS: &str = "assignment assign asgn assn hw homework lab labs laboratory labor project proj pset ps \
                                pa mp a ue uebung übung blatt sheet tp practica práctica praktikum week";
/// Words that may also number the parts of one assignment.
const PART_WORDS: &str = "exercise ex task aufgabe problem tarefa tarea ejercicio";

/// Bounds the work on a file that is nothing but one name.
const MAX_MENTIONS: usize = 100;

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
    if crate::util::table::key(name) == crate::util::table::key(assignment) {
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
    let folders = path.match_indices('/').map(|(at, _)| (&path[..at], file_name(&path[..at])));
    let own = matches!(Kind::of(path), Kind::Source | Kind::Notebook).then(|| (path, kinds::stem(path)));
    let claims: Vec<_> = folders.chain(own).filter_map(|(unit, name)| Some((unit, claim(name, assignment)?))).collect();
    claims.iter().find(|(_, claim)| *claim == Claim::Ours).or(claims.first()).copied()
}

/// Whether the names on the way to `path` say that it is another assignment's.
pub(super) fn is_of_another(path: &str, assignment: &str) -> bool {
    let claims = || path.split('/').filter_map(|name| claim(kinds::stem(name), assignment));
    claims().any(|claim| claim == Claim::Other) && claims().all(|claim| claim != Claim::Ours)
}

/// What follows each `name(` in `text`.
fn after_mentions<'a>(text: &'a str, name: &'a str) -> impl Iterator<Item = &'a str> {
    let whole =
        text.match_indices(name).filter(|(at, _)| !text[..*at].ends_with(|c: char| c.is_alphanumeric() || c == '_'));
    whole.filter_map(|(at, _)| text[at + name.len()..].trim_start().strip_prefix('('))
}

/// Whether a source file names one of the assignment's functions.
pub fn mentions_entry(path: &str, bytes: &[u8], entries: &[String]) -> bool {
    let text = crate::util::text::decode(bytes);
    kinds::is_compiled(path) && entries.iter().any(|entry| after_mentions(&text, entry).next().is_some())
}

/// Whether a file is a whole program of the student's own, where the assignment takes one.
pub(super) fn is_program(path: &str, bytes: &[u8], selection: &Selection) -> bool {
    (selection.takes_programs || selection.asks_for_main())
        && !selection.given.has(bytes)
        && mentions_entry(path, bytes, &["main".into()])
}

/// Which of `entries` the file seems to define, and not just to declare or call.
pub(super) fn defined_in<'a>(path: &str, bytes: &[u8], entries: &'a [String]) -> BTreeSet<&'a str> {
    if Kind::of(path) > Kind::Header {
        return BTreeSet::new();
    }
    let has_body = |rest: &str| {
        let head = rest.find(['{', ';']).filter(|&end| rest[end..].starts_with('{')).map(|end| &rest[..end]);
        head.is_some_and(|head| head.matches(')').count() == head.matches('(').count() + 1)
    };
    let text = crate::util::text::decode(bytes);
    entries
        .iter()
        .map(String::as_str)
        .filter(|entry| after_mentions(&text, entry).take(MAX_MENTIONS).any(has_body))
        .collect()
}

struct Unit<'a> {
    claim: Claim,
    has_source: bool,
    entries: BTreeSet<&'a str>,
    paths: Vec<&'a String>,
}

/// The files, sorted by the assignment that their names claim.
struct Layout<'a> {
    units: BTreeMap<&'a str, Unit<'a>>,
    /// The files that claim none, each with the entries that it defines.
    loose: Vec<(&'a String, BTreeSet<&'a str>)>,
}

impl<'a> Layout<'a> {
    fn of(snapshot: &'a Snapshot, selection: &'a Selection) -> Self {
        let (mut units, mut loose) = (BTreeMap::new(), Vec::new());
        for (path, bytes) in &snapshot.files {
            let entries = defined_in(path, bytes, &selection.entries);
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
        Self { units, loose }
    }

    fn claiming(&self, claim: Claim) -> impl Iterator<Item = &Unit<'a>> {
        self.units.values().filter(move |unit| unit.claim == claim)
    }

    /// The names of the folders and files that belong to other assignments, each with its paths.
    fn foreign(&self) -> Vec<(&'a str, Vec<&'a String>)> {
        let found: BTreeSet<&str> = self.claiming(Claim::Ours).flat_map(|unit| unit.entries.iter().copied()).collect();
        let have_ours = self.claiming(Claim::Ours).any(|unit| unit.has_source);
        let defined_loosely = self.loose.iter().any(|(_, entries)| !entries.is_empty());
        let defined = defined_loosely || self.units.values().any(|unit| !unit.entries.is_empty());
        let several_others = self.claiming(Claim::Other).filter(|unit| unit.has_source).count() > 1;
        // Every program has a `main`, so that name says nothing about where an assignment is.
        let adds = |unit: &Unit| unit.entries.iter().any(|entry| *entry != "main" && !found.contains(entry));
        // Each part may be a copy of the starter, with all of its stubs.
        let is_a_part = |unit: &Unit| adds(unit) || unit.entries.iter().filter(|entry| **entry != "main").count() > 1;
        let numbers_are_parts = found.is_empty() || self.claiming(Claim::Doubtful).any(is_a_part);
        let is_foreign = |name: &str, unit: &Unit| match unit.claim {
            Claim::Ours => false,
            Claim::Other if adds(unit) => false,
            Claim::Other if unit.has_source => {
                have_ours || several_others || defined_loosely || (defined && unit.entries.is_empty())
            }
            Claim::Other => have_ours,
            // `2_scan.cu` may well be a helper of `4_main.cu`.
            Claim::Doubtful => {
                unit.has_source && !numbers_are_parts && !(kinds::is_compiled(name) && unit.entries.is_empty())
            }
        };
        let units = self.units.iter().filter(|(name, unit)| is_foreign(name, unit));
        let programs = self.loose.iter().filter(|(_, entries)| entries.contains("main") && found.contains("main"));
        units
            .map(|(name, unit)| (*name, unit.paths.clone()))
            .chain(programs.map(|(path, _)| (path.as_str(), vec![*path])))
            .collect()
    }
}

/// Removes the other assignments' files. What lies above them, and what ours include, stays.
pub fn narrow(snapshot: &mut Snapshot, selection: &Selection) -> Result<(), NotFetched> {
    let foreign = Layout::of(snapshot, selection).foreign();
    let mut names: Vec<String> = foreign.iter().map(|(name, _)| (*name).to_owned()).collect();
    let mut dropped: BTreeSet<String> = foreign.into_iter().flat_map(|(_, paths)| paths).cloned().collect();
    keep_included(snapshot, &mut dropped);
    names.retain(|name| dropped.iter().any(|path| path.starts_with(name)));
    let has_an_entry = |path: &str, bytes: &[u8]| {
        !defined_in(path, bytes, &selection.entries).is_empty() && !selection.given.has(bytes)
    };
    let mut programs = dropped.clone();
    programs.retain(|path| is_program(path, &snapshot.files[path], selection));
    let has_work = !programs.is_empty() || dropped.iter().any(|path| has_an_entry(path, &snapshot.files[path]));
    snapshot.files.retain(|path, _| !dropped.contains(path));
    let (assignment, mut compiled) =
        (&selection.assignment, snapshot.files.iter().filter(|it| kinds::is_compiled(it.0)));
    if has_work && compiled.clone().all(|(_, bytes)| selection.given.has(bytes)) {
        return Err(NotFetched::misnamed(&names.join(", "), assignment));
    } else if !names.is_empty() && compiled.next().is_none() {
        return Err(NotFetched::nothing(format!("there is {}, but no code for {assignment}", names.join(", "))));
    }
    // `a2.cu` may be the second part of the first assignment.
    if selection.takes_programs && !snapshot.files.iter().any(|(path, bytes)| has_an_entry(path, bytes)) {
        snapshot.unread.extend(programs.into_iter().map(|path| (path, Unread::OtherNumber)));
    }
    note(&mut snapshot.notes, "left out as the work of other assignments", &names);
    Ok(())
}

/// The files that are named for the assignment. If no code is, and the repository `may_hold_others`, also its code.
/// `None` if nothing sets any files apart.
pub(super) fn own_part(mut snapshot: Snapshot, selection: &Selection, may_hold_others: bool) -> Option<Snapshot> {
    let is_named = |path: &str| {
        let document = || claim(kinds::stem(path), &selection.assignment).filter(|_| Kind::of(path) == Kind::Document);
        unit(path, &selection.assignment).map(|(_, claim)| claim).or_else(document) == Some(Claim::Ours)
    };
    let is_work = |path: &str, bytes: &[u8]| {
        let is_filled_in = selection.student_files.iter().any(|name| name.eq_ignore_ascii_case(file_name(path)));
        let has_an_entry = !defined_in(path, bytes, &selection.entries).is_empty();
        !selection.given.has(bytes) && (is_filled_in || has_an_entry || is_program(path, bytes, selection))
    };
    let work = Vec::from_iter(
        snapshot.files.iter().filter(|(path, bytes)| is_work(path, bytes)).map(|(path, _)| path.clone()),
    );
    let has_a_place = work.iter().any(|path| is_named(path));
    if work.is_empty() || !(has_a_place || may_hold_others) {
        return None;
    }
    let is_shared = |path: &&String| !is_named(path) && (has_a_place || !work.contains(path));
    let mut shared: BTreeSet<String> = snapshot.files.keys().filter(is_shared).cloned().collect();
    if !has_a_place {
        keep_included(&snapshot, &mut shared);
    }
    snapshot.files.retain(|path, _| !shared.contains(path));
    Some(snapshot)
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
pub(super) fn keep_included(snapshot: &Snapshot, dropped: &mut BTreeSet<String>) {
    let mut kept: BTreeSet<String> = snapshot.files.keys().filter(|path| !dropped.contains(*path)).cloned().collect();
    let mut queue: Vec<String> = kept.iter().filter(|path| Kind::of(path) <= Kind::Header).cloned().collect();
    while let Some(path) = queue.pop().filter(|_| !dropped.is_empty()) {
        for name in includes::names(&snapshot.files[&path]) {
            let exact = kinds::join(kinds::parent(&path), &name).unwrap_or_default();
            let same_name = |other: &&String| file_name(other).eq_ignore_ascii_case(file_name(&name));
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
    fn whole_programs_under_other_numbers_are_no_missing_hand_in() {
        let narrowed = |takes_programs, entry: &str| {
            let files = ["lab2_a.cu", "lab2_b.cu"].map(|path| (path.to_owned(), b"int main() {}".to_vec()));
            let (assignment, entries) = ("03".into(), vec![entry.into()]);
            let selection = Selection { assignment, entries, takes_programs, ..Selection::default() };
            narrow(&mut Snapshot { files: files.into(), ..Snapshot::default() }, &selection).unwrap_err()
        };
        assert!(narrowed(true, "f").is_misnamed() && narrowed(false, "main").is_misnamed());
        assert!(narrowed(false, "f").is_nothing());
    }

    #[test]
    fn programs_that_are_left_out_cast_doubt_on_work_without_the_functions() {
        let doubted = |first: &str| {
            let files = [("a1.cu", first), ("a2.cu", "int main() {}")];
            let files = files.map(|(path, text)| (path.to_owned(), text.as_bytes().to_vec()));
            let (assignment, entries) = ("01".into(), vec!["f".into()]);
            let selection = Selection { assignment, entries, takes_programs: true, ..Selection::default() };
            let mut snapshot = Snapshot { files: files.into(), ..Snapshot::default() };
            assert!(narrow(&mut snapshot, &selection).is_ok());
            assert!(super::super::unread::settle(&mut snapshot, &selection).is_ok());
            Vec::from_iter(snapshot.unread.into_keys())
        };
        assert_eq!(doubted("__global__ void k() {} int main() {}"), ["a2.cu"]);
        assert!(doubted("int f() {}").is_empty());
    }

    #[test]
    fn work_under_another_number_beside_the_starter_is_no_missing_hand_in() {
        let file = |path: &str, text: &str| (path.to_owned(), text.as_bytes().to_vec());
        let starter = BTreeMap::from([file("04/a.cu", "int f() {}")]);
        let given = crate::util::lex::Given::new(&starter, &BTreeMap::new());
        let selection = Selection { assignment: "04".into(), entries: vec!["f".into()], given, ..Selection::default() };
        let files = starter.into_iter().chain([file("lab3/a.cu", "int f() { return 1; }")]).collect();
        assert!(narrow(&mut Snapshot { files, ..Snapshot::default() }, &selection).unwrap_err().is_misnamed());
    }

    #[test]
    fn parts_of_one_assignment_stay_together() {
        let files = [("task1/a.cu", "int f() {}"), ("task2/notes.md", ""), ("task4/b.cu", "int g() {}")];
        assert_eq!(kept("04", &["f", "g"], &files), "task1/a.cu task2/notes.md task4/b.cu");
        let files = [("0_util.cu", ""), ("3_all.cu", "int f() {}"), ("4_main.cu", "int f(); int g() { if (f()) {} }")];
        assert_eq!(kept("04", &["f", "g"], &files), "0_util.cu 3_all.cu 4_main.cu");
        assert_eq!(kept("04", &["g"], &files), "0_util.cu 3_all.cu 4_main.cu");
    }

    #[test]
    fn the_functions_decide_when_the_student_counts_differently() {
        let files = [("hw4/pi.cu", "int pi() {}"), ("hw5/a.cu", "int f() {}"), ("hw6/b.cu", "int sort() {}")];
        assert_eq!(kept("04", &["f"], &files), "hw4/pi.cu hw5/a.cu");
    }

    #[test]
    fn whole_programs_are_told_apart_by_name() {
        let files = [
            ("lab0/a.cu", "main() {}"),
            ("lab1/a.cu", "main() {}"),
            ("lab1/ex0.cu", "main() {}"),
            ("try.cu", "main() {}"),
        ];
        assert_eq!(kept("00", &["main"], &files), "lab0/a.cu");
        assert_eq!(kept("03", &["main"], &files[..2]), "nothing");
        assert_eq!(kept("03", &["main"], &files[..1]), "lab0/a.cu");
    }
}
