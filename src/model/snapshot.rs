//! The files of one hand-in, held in memory so that nothing can change them while they are graded.

use crate::util::error::Trouble;
use serde::{Deserialize, Serialize};
use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};

const NAMED_AS_UNREAD: usize = 5;

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Snapshot {
    /// Regular files by their relative path, with `/` between its parts and no `..`.
    pub files: BTreeMap<String, Vec<u8>>,
    pub commit: Option<String>,
    /// The branch, tag or pull request that led to the commit.
    pub git_ref: Option<String>,
    /// What the student should know about how the hand-in was read.
    pub notes: Vec<String>,
    /// What may hold the work and could not be read, by its path.
    pub unread: BTreeMap<String, Unread>,
    /// The files that are not this assignment's work, and are here only for functions that it takes from them.
    #[serde(default)]
    pub borrowed: BTreeSet<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Unread {
    Submodule,
    LfsPointer,
    Link,
    /// A single file includes it, and may not.
    Withheld,
    Archive,
    Notebook,
    TooLarge,
    /// It is named as code.
    Formatted,
    OtherVersion,
    /// A whole program that is named for another assignment, beside work without this one's functions.
    OtherNumber,
    Uncommitted,
    /// A crash or a broken upload leaves such a file.
    Blank,
    /// It counts only in a hand-in without other code.
    Unknown,
}

impl Unread {
    fn describe(self) -> &'static str {
        match self {
            Self::Submodule => "a submodule or nested repository, which is not fetched",
            Self::LfsPointer => "a Git LFS pointer, whose file is not fetched",
            Self::Link => "a symbolic link to no file of the hand-in",
            Self::Withheld => "included, but outside the hand-in or perhaps someone else's",
            Self::Archive => "an archive that the grader cannot unpack",
            Self::Notebook => "a notebook that the grader cannot read",
            Self::TooLarge => "over the [limits] of course.toml",
            Self::Formatted => "a web page or formatted document, not plain text",
            Self::OtherVersion => "another version of the code, which is not graded",
            Self::OtherNumber => "a program that is named for another assignment, and is not graded",
            Self::Uncommitted => "changed in the folder, but not committed",
            Self::Blank => "a source file that has lost its contents",
            Self::Unknown => "no source file that the grader can read",
        }
    }
}

impl Snapshot {
    /// Changes whenever a file's name or contents do.
    pub fn digest(&self) -> String {
        self.digest_of(|_| true)
    }

    /// The same for the files whose path `counts`.
    pub fn digest_of(&self, counts: impl Fn(&str) -> bool) -> String {
        let mut hasher = blake3::Hasher::new();
        for part in
            self.files.iter().filter(|(path, _)| counts(path)).flat_map(|(path, bytes)| [path.as_bytes(), bytes])
        {
            hasher.update(&(part.len() as u64).to_le_bytes()).update(part);
        }
        hasher.finalize().to_hex()[..32].to_owned()
    }

    pub fn without_borrowed(mut self) -> Self {
        std::mem::take(&mut self.borrowed).iter().for_each(|path| drop(self.files.remove(path)));
        self
    }

    /// Whether `path` is a file or a folder.
    pub fn has(&self, path: &str) -> bool {
        let folder = format!("{path}/");
        self.files.contains_key(path)
            || self.files.range(folder.clone()..).next().is_some_and(|(name, _)| name.starts_with(&folder))
    }

    /// Takes in what an archive holds, with each path where `place` puts it.
    pub fn absorb(&mut self, inner: Self, place: impl Fn(&str) -> String) {
        self.files.extend(inner.files.into_iter().map(|(path, bytes)| (place(&path), bytes)));
        self.unread.extend(inner.unread.into_iter().map(|(path, why)| (place(&path), why)));
        self.notes.extend(inner.notes);
    }

    /// Names what is unread, if anything is.
    pub fn trouble(&self) -> Option<Trouble> {
        let named = self.unread.iter().take(NAMED_AS_UNREAD).map(|(path, why)| format!("{path} ({})", why.describe()));
        let what = format!("the work may be in {}", Vec::from_iter(named).join(" or "));
        let remedy = match self.unread.values().all(|why| *why == Unread::Uncommitted) {
            true => "commit the changes in that folder and grade again, or discard them if they are not the work",
            false => {
                "put the files that it holds into the hand-in and grade again, or remove it if it holds none of the work"
            }
        };
        (!self.unread.is_empty()).then(|| Trouble::new(what).remedy(remedy))
    }

    pub fn text(&self, path: &str) -> Option<Cow<'_, str>> {
        self.files.get(path).map(|bytes| crate::util::text::decode(bytes))
    }
}
