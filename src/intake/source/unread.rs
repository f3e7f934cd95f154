//! Lists what may be the work and could not be read, so that it is nobody's zero.

use super::format::{self, Format};
use super::kinds::{self, Kind};
use super::recover::OwnCode;
use super::{Selection, focus, lms};
use crate::model::snapshot::{Snapshot, Unread};
use crate::util::error::Trouble;
use crate::util::text::file_name;

/// Fails if there is no other code of the student's own to grade.
pub fn settle(snapshot: &mut Snapshot, selection: &Selection) -> Result<(), Trouble> {
    let found =
        snapshot.files.iter().filter_map(|(path, bytes)| Some((path, bytes, why_not_read(path, bytes, snapshot)?)));
    let found = found.filter(|(_, bytes, _)| !selection.given.has(bytes));
    for (path, why) in Vec::from_iter(found.map(|(path, _, why)| (path.clone(), why))) {
        if why != Unread::Unknown || !snapshot.unread.contains_key(&path) {
            snapshot.unread.insert(path, why);
        }
    }
    if snapshot.unread.is_empty() {
        return Ok(());
    }
    if !snapshot.files.keys().any(|path| kinds::is_compiled(path)) || OwnCode::of(snapshot, selection).is_empty() {
        // No report will show the notes, which have the causes.
        let causes = snapshot.notes.iter().filter(|note| snapshot.unread.keys().any(|path| note.contains(path)));
        let causes: String = causes.map(|note| format!("; {note}")).collect();
        return snapshot.trouble().map_or(Ok(()), |trouble| Err(Trouble { what: trouble.what + &causes, ..trouble }));
    }
    snapshot.unread.retain(|path, why| match why {
        Unread::Unknown => false,
        Unread::OtherNumber => true,
        _ => !focus::is_of_another(path, &selection.assignment),
    });
    snapshot.notes.extend(snapshot.trouble().map(|trouble| trouble.what));
    Ok(())
}

fn why_not_read(path: &str, bytes: &[u8], snapshot: &Snapshot) -> Option<Unread> {
    let kind = format::kind(path, bytes);
    let has_a_kernel = || memchr::memmem::find(bytes, b"__global__").is_some();
    // Sheets and outlines quote code.
    let is_prose =
        ["md", "markdown"].contains(&&*kinds::extension(path)) || kinds::stem(path).eq_ignore_ascii_case("readme");
    let has_sources_in_cells = || {
        let cells = format!("{}.cells", kinds::without_extension(path));
        snapshot.files.keys().any(|file| kinds::below(&cells, file).is_some_and(kinds::is_compiled))
    };
    match (kind, Format::of(bytes)) {
        _ if kinds::is_data(path) || is_prose => None,
        _ if kinds::is_compiled(path) && bytes.iter().all(|&byte| byte == 0) => {
            let is_fuller =
                |(other, bytes): (&String, &Vec<u8>)| file_name(other) == file_name(path) && !bytes.is_empty();
            snapshot.files.iter().any(is_fuller).then_some(Unread::Blank)
        }
        (_, Format::LfsPointer) if kind.is_code() || kind == Kind::Archive => Some(Unread::LfsPointer),
        (Kind::Source | Kind::Header, Format::Formatted) if Kind::of(path).is_code() => Some(Unread::Formatted),
        (Kind::Source | Kind::Notebook, Format::Formatted | Format::Media | Format::Unknown) => Some(Unread::Unknown),
        (_, Format::LfsPointer | Format::Unknown) if kinds::is_vague(path) => Some(Unread::Unknown),
        (Kind::Document | Kind::Other, _) if lms::TYPED_ANSWERS.contains(&path) || has_a_kernel() => {
            Some(Unread::Unknown)
        }
        (Kind::Notebook, _) if has_a_kernel() && !has_sources_in_cells() => Some(Unread::Unknown),
        _ => None,
    }
}
