//! Whose work is where.

use super::git::{self, Remote};
use super::{NotFetched, format, ids, kinds};
use crate::model::identity::Identity;
use crate::util::error::Error;
use std::path::{Path, PathBuf};

#[derive(Debug, Clone, PartialEq)]
pub struct HandIn {
    /// Safe as a folder name, and unique in its class.
    pub id: String,
    pub name: Option<String>,
    pub place: Place,
    /// Remarks for the report that are known before the files are read.
    pub notes: Vec<String>,
    /// Receipts that hold text which the student has typed.
    pub typed_into: Vec<String>,
    /// Whether Canvas marks it as late; `None` if it is not from Canvas.
    pub late_in_canvas: Option<bool>,
    /// The times of a download's attempts, the earliest first, as the system's clocks showed them.
    pub attempts: Vec<jiff::civil::DateTime>,
    /// `None` if the id is a roster's, or the name of just one folder or file.
    pub identity: Option<Identity>,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Place {
    /// A folder, graded as it is.
    Folder(PathBuf),
    /// A folder of a class. If it is a repository, its preferred branch is graded.
    ClassFolder(PathBuf),
    /// A source file, notebook or zip, with what it needs from beside it.
    File(PathBuf),
    /// The same among other students' files, and the ids of those whose it is, unless its name is their id.
    ClassFile(PathBuf, Vec<String>),
    /// One student's entries of a folder or zip that holds the whole class.
    Members {
        container: PathBuf,
        members: Vec<Member>,
    },
    Remote(Remote),
    /// A commit that was collected earlier.
    Commit {
        origin: String,
        repository: PathBuf,
        commit: String,
        label: String,
    },
    /// It is already known that there is nothing to read.
    Nowhere {
        origin: String,
        why: NotFetched,
    },
}

/// A file or folder of a container, and its name in the hand-in: empty for a folder that is the hand-in.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Member {
    pub entry: PathBuf,
    pub renamed: String,
    /// How many of the student's attempts came after this one.
    pub age: usize,
    /// A header that other students include too.
    pub is_shared: bool,
}

impl Member {
    pub fn new(entry: PathBuf, renamed: String) -> Self {
        Self { entry, renamed, age: 0, is_shared: false }
    }
}

impl HandIn {
    pub fn new(id: impl Into<String>, name: Option<String>, place: Place) -> Self {
        Self {
            id: id.into(),
            name,
            place,
            notes: Vec::new(),
            typed_into: Vec::new(),
            late_in_canvas: None,
            attempts: Vec::new(),
            identity: None,
        }
    }

    /// The hand-in that a command-line argument names.
    pub fn single(argument: &str) -> Result<Self, Error> {
        let path = Path::new(argument);
        if !path.exists() && git::is_url(argument) {
            let remote = Remote::new(argument);
            let shown = remote.to_string();
            let last = shown.trim_end_matches('/').trim_end_matches("/.git").rsplit(['/', ':']).next();
            let id = ids::safe(last.unwrap_or_default().trim_end_matches(".git"));
            return Ok(Self::new(id, None, Place::Remote(remote)));
        }
        let real = path.canonicalize().map_err(|error| {
            Error::usage(format!("cannot open {argument}: {error}; name a folder, git URL, .cu, .ipynb or .zip"))
        })?;
        let name = path.file_name().or(real.file_name()).unwrap_or_default().to_string_lossy();
        if real.is_dir() {
            return Ok(Self::new(ids::safe(name.trim_end_matches(".git")), None, Place::Folder(real)));
        }
        if !format::kind(&name, &format::start_of(&real)).can_be_a_hand_in() {
            return Err(Error::usage(format!("{argument} is no hand-in; name a folder, git URL, .cu, .ipynb or .zip")));
        }
        Ok(Self::new(ids::safe(kinds::stem(&name)), None, Place::File(real)))
    }

    /// Where the work came from, without credentials.
    pub fn origin(&self) -> String {
        self.place.origin()
    }
}

impl Place {
    /// A file that was mailed or listed lies among other people's, whatever it is called.
    pub fn belonging_to(self, ids: &[impl ToString]) -> Self {
        match self {
            Self::File(path) | Self::ClassFile(path, _) => {
                Self::ClassFile(path, ids.iter().map(ToString::to_string).collect())
            }
            place => place,
        }
    }

    pub fn origin(&self) -> String {
        match self {
            Place::Folder(path) | Place::ClassFolder(path) | Place::File(path) | Place::ClassFile(path, _) => {
                path.display().to_string()
            }
            Place::Members { container, members } => {
                container.join(members.first().map_or(Path::new(""), |member| &member.entry)).display().to_string()
            }
            Place::Remote(remote) => remote.to_string(),
            Place::Commit { origin, .. } | Place::Nowhere { origin, .. } => origin.clone(),
        }
    }
}
