//! From wherever a student's work lies to a [`Snapshot`] of it. Nothing in a hand-in is run or followed out of it.

// A failure to fetch is met once per hand-in, so the size of its finding costs nothing.
#![allow(clippy::result_large_err, clippy::large_enum_variant)]

mod archive;
mod borrowed;
mod claims;
mod class;
mod focus;
mod folder;
mod format;
pub mod git;
mod hand_in;
pub mod ids;
pub mod includes;
pub mod kinds;
mod limited;
mod listing;
mod lms;
mod lone_file;
pub mod notebook;
mod own_folder;
mod recover;
mod roster;
mod tarball;
mod unread;

pub use claims::{Claim, Location, vet};
pub use class::{Entries, class};
pub use focus::mentions_entry;
pub use hand_in::{HandIn, Member, Place};
pub use limited::{Search, Unpacking};
pub use listing::{NOT_READ, SizeLimits};
pub use lone_file::{documents_beside, documents_in_doubt};
pub use roster::{Roster, Student, roster};

use crate::model::evidence::{Finding, Reason};
use crate::model::snapshot::{Snapshot, Unread};
use crate::util::error::Trouble;
use crate::util::lex::Given;
use crate::util::log;
use std::path::PathBuf;

/// What to take from a hand-in.
#[derive(Debug, Clone, Default, serde::Serialize, serde::Deserialize)]
pub struct Selection {
    pub assignment: String,
    /// The functions or kernels that the assignment asks for, or `main`.
    pub entries: Vec<String>,
    /// A program with its own `main` will do as well.
    pub takes_programs: bool,
    /// The names of the files that students fill in, where the course has the `main`.
    pub student_files: Vec<String>,
    pub max_points: f64,
    /// Points depend on the write-up, or on what a marker reads.
    pub reads_documents: bool,
    /// The names of the headers that the course hands out, which are no student's own.
    pub given_headers: Vec<String>,
    /// The starter and those headers.
    pub given: Given,
    /// The assignment's folder, in a repository for the whole term.
    pub folder: Option<String>,
    /// Those of the course's other assignments.
    pub other_folders: Vec<String>,
    /// Graded if the repository has it; otherwise its default branch is.
    pub branch: Option<String>,
    pub git_ref: Option<String>,
    pub pull_request: Option<u64>,
    /// Where bare clones are kept between runs.
    #[serde(skip)]
    pub clones: PathBuf,
    /// The grader's output folder, which is never part of a hand-in.
    #[serde(skip)]
    pub out: PathBuf,
    pub limits: SizeLimits,
}

impl Selection {
    pub fn names_a_revision(&self) -> bool {
        self.git_ref.is_some() || self.pull_request.is_some()
    }

    /// Every program has a `main`, so that name says nothing about which assignment it is for.
    pub fn asks_for_main(&self) -> bool {
        self.entries.iter().any(|entry| entry == "main")
    }

    fn gives(&self, header: &str) -> bool {
        self.given_headers.iter().any(|given| given.eq_ignore_ascii_case(header))
    }
}

#[derive(Debug, Clone, PartialEq, serde::Serialize, serde::Deserialize)]
pub enum NotFetched {
    /// Nothing was handed in, or far too much.
    Student(Finding),
    Trouble(Trouble),
}

impl NotFetched {
    pub fn nothing(why: impl std::fmt::Display) -> Self {
        Self::Student(Finding::error(Reason::NotAttempted, format!("nothing handed in: {why}")))
    }

    pub fn is_nothing(&self) -> bool {
        matches!(self, Self::Student(finding) if finding.reason == Reason::NotAttempted)
    }

    /// All the work is named for other assignments, but the course may count them in another way.
    fn misnamed(names: &str, assignment: &str) -> Self {
        let message = format!("there is only {names}, so a person has to see whether any of it is for {assignment}");
        Self::Student(Finding::warning(Reason::OtherInterface, message))
    }

    fn is_misnamed(&self) -> bool {
        matches!(self, Self::Student(finding) if finding.reason == Reason::OtherInterface)
    }

    fn too_large(why: impl std::fmt::Display) -> Self {
        let finding = Finding::error(Reason::OverLimit, format!("the hand-in is too large: {why}"));
        let hint = "leave out generated files and data; the instructor can raise the [limits] in course.toml";
        Self::Student(finding.hint(hint))
    }
}

impl std::fmt::Display for NotFetched {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Student(finding) => f.write_str(&finding.message),
            Self::Trouble(trouble) => trouble.fmt(f),
        }
    }
}

impl From<Trouble> for NotFetched {
    fn from(trouble: Trouble) -> Self {
        Self::Trouble(trouble)
    }
}

/// Reads the part of a hand-in that belongs to the assignment.
pub fn fetch(hand_in: &HandIn, selection: &Selection) -> Result<Snapshot, NotFetched> {
    let (fetched, origin) = (read_work(hand_in, selection), hand_in.origin());
    match &fetched {
        Ok(Snapshot { files, commit, .. }) => {
            let commit = commit.as_ref().map(|commit| format!(" at {commit}")).unwrap_or_default();
            tracing::info!(target: log::FETCH, files = files.len(), "read {origin}{commit}");
            tracing::debug!(target: log::FETCH, "the files are {:?}", files.keys());
        }
        Err(why) => tracing::info!(target: log::FETCH, "could not read {origin}: {why}"),
    }
    fetched
}

fn read_work(hand_in: &HandIn, selection: &Selection) -> Result<Snapshot, NotFetched> {
    let mut snapshot = read(&hand_in.place, selection)?;
    snapshot.notes.extend(hand_in.notes.iter().cloned());
    snapshot.unread.extend(hand_in.typed_into.iter().map(|receipt| (receipt.clone(), Unread::Unknown)));
    if selection.names_a_revision() && snapshot.commit.is_none() {
        snapshot.notes.push("the hand-in is no git repository, so --ref and --pull-request do not apply".into());
    }
    if snapshot.files.is_empty() && snapshot.unread.is_empty() {
        let notes: String = snapshot.notes.iter().map(|note| format!("; {note}")).collect();
        return Err(NotFetched::nothing(format!("it holds no files{notes}")));
    }
    limited::find_work(snapshot, selection)
}

fn read(place: &Place, selection: &Selection) -> Result<Snapshot, NotFetched> {
    match place {
        Place::Folder(path) => git::local::working_tree(path, selection),
        Place::ClassFolder(path) => {
            lone_file::with_documents(git::local::class_entry(path, selection)?, path, selection)
        }
        Place::File(path) => lone_file::read(path, lone_file::Neighbours::Own, &[], selection),
        Place::ClassFile(path, whose) => lone_file::read(path, lone_file::Neighbours::Classmates, whose, selection),
        Place::Members { container, members } => class::read_members(container, members, selection),
        Place::Remote(remote) => git::fetch(remote, selection),
        Place::Commit { repository, commit, label, .. } => git::local::commit(repository, commit, label, selection),
        Place::Nowhere { why, .. } => Err(why.clone()),
    }
}
