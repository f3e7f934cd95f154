//! An assignment's folder, in a course that has one repository per student for the whole term.

use super::kinds::{self, Kind};
use super::{Selection, focus, ids};
use crate::model::snapshot::Snapshot;
use crate::util::text::file_name;
use std::collections::BTreeSet;

const MOST_NAMED: usize = 8;

fn is_in(folder: &str, path: &str) -> bool {
    let (folder, path) = (folder.to_lowercase(), path.to_lowercase());
    path == folder || kinds::below(&folder, &path).is_some()
}

/// The assignment's folder, if the student has begun to work in it.
fn begun<'a>(snapshot: &Snapshot, selection: &'a Selection) -> Option<&'a str> {
    let folder = selection.folder.as_deref()?;
    let is_work = |(path, bytes): (&String, &Vec<u8>)| {
        let kind = kinds::by_name(path);
        is_in(folder, path) && (kind.is_code() || kind == Kind::Archive) && !selection.given.has(bytes)
    };
    snapshot.files.iter().any(is_work).then_some(folder)
}

/// Whether a file outside the assignment's folder may be its work, put in the wrong place.
fn may_be_misplaced(path: &str, bytes: &[u8], selection: &Selection) -> bool {
    matches!(kinds::by_name(path), Kind::Notebook | Kind::Archive)
        || focus::mentions_entry(path, bytes, &selection.entries)
        || focus::is_program(path, bytes, selection)
        || selection.student_files.iter().any(|name| name.eq_ignore_ascii_case(file_name(path)))
}

/// Whether it is in the folder, or a document elsewhere that is named after the assignment, as `report-04.pdf` is.
fn belongs(folder: &str, path: &str, selection: &Selection) -> bool {
    let is_named = [&selection.assignment, file_name(folder)].iter().any(|name| ids::is_named_after(path, name));
    is_in(folder, path) || is_named && is_a_loose_document(path, selection)
}

fn is_a_loose_document(path: &str, selection: &Selection) -> bool {
    kinds::by_name(path) == Kind::Document && !selection.other_folders.iter().any(|other| is_in(other, path))
}

/// Leaves the folder and what it includes. Without work in it, the work may be anywhere but in another assignment's.
pub(super) fn confine(snapshot: &mut Snapshot, selection: &Selection) {
    let Some(folder) = selection.folder.as_deref() else { return };
    let is_anothers = |path: &str| selection.other_folders.iter().any(|other| is_in(other, path));
    let mut outside = snapshot.files.iter().filter(|(path, _)| !is_in(folder, path) && !is_anothers(path));
    // Files that were uploaded have no folders of assignments at all.
    let has_folders = snapshot.files.keys().any(|path| is_in(folder, path) || is_anothers(path));
    let is_elsewhere = begun(snapshot, selection).is_none()
        && (!has_folders || outside.any(|(path, bytes)| may_be_misplaced(path, bytes, selection)));
    let is_foreign = |path: &str| if is_elsewhere { is_anothers(path) } else { !belongs(folder, path, selection) };
    let mut dropped: BTreeSet<String> = snapshot.files.keys().filter(|path| is_foreign(path)).cloned().collect();
    focus::keep_included(snapshot, &mut dropped);
    let is_written =
        |(path, bytes): &(&String, &Vec<u8>)| is_a_loose_document(path, selection) && !selection.given.has(bytes);
    let documents = Vec::from_iter(snapshot.files.iter().filter(is_written).map(|(path, _)| path.as_str()));
    if !documents.is_empty() && documents.iter().all(|path| dropped.contains(*path)) {
        let first = documents[..documents.len().min(MOST_NAMED)].join(", ");
        snapshot
            .notes
            .push(format!("{folder}/ has no write-up of its own, and what lies outside is not read: {first}"));
    }
    snapshot.files.retain(|path, _| !dropped.contains(path));
    // A submodule or link out there may be a library that the folder includes.
    snapshot.unread.retain(|path, _| !is_anothers(path));
}

/// Tells versions of the work apart. A shared header changes for later assignments too, so it makes no new version.
pub(super) fn digest(snapshot: &Snapshot, selection: &Selection, counts: fn(&str) -> bool) -> String {
    let folder = begun(snapshot, selection);
    snapshot.digest_of(|path| counts(path) && folder.is_none_or(|folder| belongs(folder, path, selection)))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn confined(paths: &[&str]) -> Snapshot {
        let (folder, other_folders) = (Some("hw04".into()), vec!["hw03".into()]);
        let selection = Selection { assignment: "04".into(), folder, other_folders, ..Selection::default() };
        let files = paths.iter().map(|path| (path.to_string(), b"mine".to_vec())).collect();
        let mut snapshot = Snapshot { files, ..Snapshot::default() };
        confine(&mut snapshot, &selection);
        snapshot
    }

    #[test]
    fn a_write_up_outside_the_folder_is_read_if_its_name_fits_and_named_if_not() {
        let named = confined(&["hw04/a.cu", "report-04.pdf", "report-03.pdf", "hw03/before-04.md"]);
        assert_eq!(
            (Vec::from_iter(named.files.into_keys()).join(" "), named.notes),
            ("hw04/a.cu report-04.pdf".into(), vec![])
        );
        let unnamed = confined(&["hw04/a.cu", "report.pdf", "hw03/report.pdf"]);
        assert!(unnamed.files.len() == 1 && unnamed.notes[0].ends_with("not read: report.pdf"));
    }
}
