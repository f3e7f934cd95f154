//! A hand-in that is one file, with the headers and the write-up that lie beside it.

use super::kinds::{self, Kind};
use super::limited::{self, Packed};
use super::listing::{Content, Entry, Reader, note};
use super::{NotFetched, Selection, focus, folder, format, ids, includes};
use crate::model::snapshot::{Snapshot, Unread};
use crate::util::error::{OrTrouble, Trouble};
use crate::util::table::key;
use crate::util::text::file_name;
use std::path::{Path, PathBuf};

/// What people call a write-up when nobody else's lies beside it.
const WRITE_UP_NAMES: &str = "readme report writeup documentation answers dokumentation bericht informe rapport";

/// Whose files lie beside it.
#[derive(Clone, Copy, PartialEq)]
pub enum Neighbours {
    /// Probably the same student's, but it may be a folder of downloads.
    Own,
    Classmates,
}

/// The folder around a file. Nothing in it that may be another person's is read.
struct Surroundings<'a> {
    root: &'a Path,
    name: &'a str,
    is_source: bool,
    beside: Vec<(String, PathBuf)>,
    /// The files that could each be a hand-in, this one among them.
    hand_ins: Vec<(String, PathBuf)>,
    neighbours: Neighbours,
    /// The ids of those whose file it is; empty if its own name tells their documents.
    whose: &'a [String],
    selection: &'a Selection,
}

pub fn read(
    file: &Path,
    neighbours: Neighbours,
    whose: &[String],
    selection: &Selection,
) -> Result<Snapshot, NotFetched> {
    let (root, mut reader) = (file.parent().unwrap_or(Path::new(".")), Reader::new(&selection.limits));
    let name = folder::text(Path::new(file.file_name().unwrap_or_default()));
    let own = folder::entry(root, file, &name).filter(|entry| matches!(entry.content, Content::File { .. }));
    let own = own.ok_or_else(|| Trouble::new(format!("{} is no regular file", file.display())))?;
    let beside = folder::names(root).or_trouble(format_args!("list {}", root.display()))?;
    let is_a_hand_in = |(other, path): &&(String, PathBuf)| {
        // Only where the names are alike can one's documents be taken for the other's.
        let is_alike = kinds::stem(other) != kinds::stem(&name) && ids::is_named_after(other, kinds::stem(&name));
        *other == name || if is_alike { format::kind_on_disk(path) } else { Kind::of(other) }.can_be_a_hand_in()
    };
    let hand_ins = beside.iter().filter(is_a_hand_in).cloned().collect();
    let start = format::start_of(file);
    let is_source = format::kind(&name, &start) == Kind::Source;
    // The student reads the note, so it does not name what may be a classmate's.
    let doubt = (!documents_in_doubt(file, whose).is_empty())
        .then(|| format!("documents beside {name} are read only if they have the student's id in their name"));
    let whose = if says_whose(file, whose) { &[] } else { whose };
    let around = Surroundings { root, name: &name, is_source, beside, hand_ins, neighbours, whose, selection };
    if infer::archive::is_zip(&start) && format::kind(&name, &start) == Kind::Archive {
        let mut snapshot = limited::unpack(Packed::OnDisk(file.into()), &[], &mut reader)?;
        for (path, bytes) in reader.read(around.documents(&[]), folder::load)?.files {
            snapshot.files.entry(path).or_insert(bytes);
        }
        snapshot.notes.extend(doubt);
        return Ok(snapshot);
    }
    let (code, left_out) = around.with_includes(own)?;
    let documents = around.documents(&code);
    let is_passed_over = documents.is_empty() && around.all_documents().any(|(name, _)| name.contains('.'));
    let mut snapshot = reader.read([documents, code].concat(), folder::load)?;
    snapshot.notes.extend(doubt);
    let what = "includes from outside the file's folder, or of another hand-in, are not read (grade a folder)";
    note(&mut snapshot.notes, what, &left_out);
    // A classmate's header is plainly not the work, and the course's are supplied.
    let is_a_classmates = |path: &str| {
        let owner = around.owner(path).filter(|owner| !owner.eq_ignore_ascii_case(kinds::stem(&name)));
        owner.is_some() && Kind::of(path) == Kind::Header
    };
    let withheld = left_out.into_iter().filter(|path| !is_a_classmates(path) && !selection.gives(file_name(path)));
    snapshot.unread.extend(withheld.map(|path| (path, Unread::Withheld)));
    if is_passed_over && neighbours == Neighbours::Own && is_source {
        snapshot
            .notes
            .push(format!("the documents beside {name} are not named after it, so they are not read (grade a folder)"));
    }
    Ok(snapshot)
}

/// Whether the file or its folder is named after one of `whose`. Any classmate may have sent a `compact.cu` too.
fn says_whose(file: &Path, whose: &[String]) -> bool {
    let names = [file.file_stem(), file.parent().and_then(Path::file_name)];
    let is_theirs = |name: &str| whose.iter().any(|id| ids::is_named_after(name, id));
    whose.is_empty() || names.into_iter().flatten().any(|name| is_theirs(&name.to_string_lossy()))
}

/// The documents that are named after the file, and are left out since nothing says that they belong to `whose`.
pub fn documents_in_doubt(file: &Path, whose: &[String]) -> Vec<String> {
    let Some(root) = file.parent().filter(|_| !says_whose(file, whose)) else { return Vec::new() };
    let own = folder::text(Path::new(file.file_name().unwrap_or_default()));
    let is_in_doubt = |name: &String| {
        let has = |word: &str| ids::is_named_after(kinds::stem(name), word);
        Kind::of(name) == Kind::Document && *name != own && has(kinds::stem(&own)) && !whose.iter().any(|id| has(id))
    };
    folder::names(root).unwrap_or_default().into_iter().map(|(name, _)| name).filter(is_in_doubt).collect()
}

/// The documents beside a class's folder that are named after it.
pub fn documents_beside(own: &Path) -> Vec<Entry<PathBuf>> {
    let (Some(root), Some(name)) = (own.parent(), own.file_name()) else { return Vec::new() };
    let (name, beside) = (folder::text(Path::new(name)), folder::names(root).unwrap_or_default());
    let id = name.trim_end_matches(".git");
    let everyone = || {
        beside.iter().filter_map(|(name, path)| match path.is_dir() {
            true => Some(name.trim_end_matches(".git")),
            // `ana-2.txt` may be a classmate's code.
            false if kinds::stem(name) != id && ids::is_named_after(name, id) => {
                format::kind_on_disk(path).can_be_a_hand_in().then(|| kinds::stem(name))
            }
            false => Kind::of(name).can_be_a_hand_in().then(|| kinds::stem(name)),
        })
    };
    let is_theirs = |stem: &str| ids::is_named_after(stem, id) && ids::owner(stem, everyone()) == Some(id);
    let documents = beside.iter().filter(|(name, _)| Kind::of(name) == Kind::Document && is_theirs(kinds::stem(name)));
    let entries = documents.filter_map(|(name, path)| folder::entry(root, path, name));
    entries.filter(|entry| matches!(entry.content, Content::File { .. })).collect()
}

/// Adds those to the folder's files, which win where a name is the same.
pub fn with_documents(mut snapshot: Snapshot, own: &Path, selection: &Selection) -> Result<Snapshot, NotFetched> {
    let mut documents = documents_beside(own);
    documents.retain(|entry| !snapshot.has(&entry.path));
    if !documents.is_empty() {
        snapshot.absorb(Reader::new(&selection.limits).read(documents, folder::load)?, str::to_owned);
    }
    Ok(snapshot)
}

impl Surroundings<'_> {
    /// The hand-in that a file is named after, by its stem.
    fn owner(&self, file: &str) -> Option<&str> {
        let folders = self.beside.iter().filter(|(_, path)| self.neighbours == Neighbours::Classmates && path.is_dir());
        let ids = self.hand_ins.iter().map(|(name, _)| kinds::stem(name)).chain(folders.map(|(name, _)| name.as_str()));
        ids::owner(kinds::stem(file), ids)
    }

    fn is_named_after(&self, file: &str, hand_in: &str) -> bool {
        let id = kinds::stem(hand_in);
        ids::is_named_after(kinds::stem(file), id)
            && self.owner(file).is_some_and(|owner| owner.eq_ignore_ascii_case(id))
    }

    /// `ana-2.md` is not Ana's if `ana-2.cu` lies beside it.
    fn is_the_students(&self, file: &str) -> bool {
        let others =
            || self.hand_ins.iter().map(|(name, _)| kinds::stem(name)).filter(|it| *it != kinds::stem(self.name));
        self.whose.iter().any(|id| {
            let owner = ids::owner(kinds::stem(file), others().chain([id.as_str()]));
            owner.is_some_and(|owner| owner.eq_ignore_ascii_case(id))
        })
    }

    fn load(&self, path: &Path) -> Vec<u8> {
        folder::load(&path, self.selection.limits.file_bytes).unwrap_or_default()
    }

    fn solves(&self, name: &str) -> bool {
        !focus::defined_in(name, &self.load(&self.root.join(name)), &self.selection.entries).is_empty()
    }

    fn all_documents(&self) -> impl Iterator<Item = &(String, PathBuf)> {
        self.beside.iter().filter(|(name, _)| Kind::of(name) == Kind::Document && name != self.name)
    }

    fn has_documents(&self, hand_in: &str) -> bool {
        self.all_documents().any(|(document, _)| self.is_named_after(document, hand_in))
    }

    /// Those named after the file; for a source file that is the folder's only solution, a `README` and the like too.
    fn documents(&self, code: &[Entry<PathBuf>]) -> Vec<Entry<PathBuf>> {
        let is_a_rival = |(name, _): &(String, PathBuf)| {
            let is_own = kinds::stem(name) == kinds::stem(self.name) || code.iter().any(|entry| entry.path == *name);
            !is_own && (!kinds::is_compiled(name) || self.solves(name) || self.has_documents(name))
        };
        let is_alone = self.neighbours == Neighbours::Own && self.is_source && !self.hand_ins.iter().any(is_a_rival);
        let belongs = |name: &str| {
            if !self.whose.is_empty() {
                return self.is_the_students(name);
            }
            self.is_named_after(name, self.name) || (is_alone && kinds::listed(WRITE_UP_NAMES, &key(kinds::stem(name))))
        };
        let documents = self.all_documents().filter(|(name, _)| belongs(name));
        documents.filter_map(|(name, path)| folder::entry(self.root, path, name)).collect()
    }

    /// `first` and all that it includes from under the folder, and the names that lead elsewhere.
    fn with_includes(&self, first: Entry<PathBuf>) -> Result<(Vec<Entry<PathBuf>>, Vec<String>), NotFetched> {
        let (mut entries, mut left_out) = (vec![first], Vec::new());
        let mut next = 0;
        while let Some(Entry { path, content }) = entries.get(next).cloned() {
            next += 1;
            self.selection.limits.check_listed(next)?;
            let Content::File { handle, .. } = content else { continue };
            for name in includes::names(&self.load(&handle)) {
                let Some(near) = kinds::join(kinds::parent(&path), &name) else {
                    left_out.push(name);
                    continue;
                };
                let found =
                    [near, name.clone(), format!("include/{name}")].iter().find_map(|path| find(self.root, path));
                let is_new = |entry: &Entry<_>| entries.iter().all(|known| known.path != entry.path);
                match found.filter(|entry| Kind::of(&entry.path).is_code() && is_new(entry)) {
                    Some(entry) if self.may_include(&entry.path)? => entries.push(entry),
                    Some(_) => left_out.push(name),
                    None => {}
                }
            }
        }
        Ok((entries, left_out))
    }

    fn may_include(&self, path: &str) -> Result<bool, Trouble> {
        if self.selection.gives(path)
            || (!path.contains('/') && Kind::of(path) == Kind::Header && self.is_named_after(path, self.name))
        {
            return Ok(true);
        }
        if self.neighbours == Neighbours::Own {
            // `scan.cuh` beside `scan.cu` is a helper, unless `scan.cu` is a solution or has a write-up of its own.
            let is_a_hand_in = |(other, _): &(String, PathBuf)| {
                self.has_documents(other) || (other != path && (self.solves(other) || self.solves(path)))
            };
            let mut owners =
                self.hand_ins.iter().filter(|(other, _)| other != self.name && self.is_named_after(path, other));
            return Ok(path.contains('/') || !owners.any(is_a_hand_in));
        }
        if path.contains('/') || Kind::of(path) != Kind::Header || self.owner(path).is_some() {
            return Ok(false);
        }
        let includes_it = |at| includes::names(&self.load(at)).iter().any(|name| name.eq_ignore_ascii_case(path));
        if self.hand_ins.iter().any(|(other, at)| other != self.name && kinds::is_compiled(other) && includes_it(at)) {
            return Err(shared(path));
        }
        Ok(true)
    }
}

pub fn shared(header: &str) -> Trouble {
    Trouble::new(format!("several hand-ins include {header}, and nothing says whose it is"))
        .remedy("give each of them a folder; a header of the course's belongs in the assignment's include/")
}

/// Looks `path` up in any letter case, as Windows would, and never through a link.
fn find(root: &Path, path: &str) -> Option<Entry<PathBuf>> {
    let mut found = root.to_owned();
    for part in path.split('/') {
        let names = folder::names(&found).ok().filter(|_| found == root || !found.is_symlink())?;
        let exact = names.iter().find(|(name, _)| name == part);
        found.clone_from(&exact.or_else(|| names.iter().find(|(name, _)| name.eq_ignore_ascii_case(part)))?.1);
    }
    folder::entry(root, &found, &folder::text(found.strip_prefix(root).ok()?))
}
