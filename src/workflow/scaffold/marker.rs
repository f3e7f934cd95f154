//! `.grade.toml`: makes a folder a starter repository. It is in the student's hands, so no grade may rest on it.

use crate::assignment::Catalog;
use crate::assignment::document::Document;
use crate::intake::source::kinds::{self, Kind};
use crate::judge::RULES;
use crate::util::error::{Error, OrTrouble};
use serde::{Deserialize, Serialize};
use std::path::{Path, PathBuf};

/// Both names begin with a dot, so neither is ever read as part of a hand-in.
pub const FILE: &str = ".grade.toml";
pub const COURSE_FOLDER: &str = ".grade-course";
/// How far below the top of a repository an assignment's folder is looked for.
const FOLDER_DEPTH: usize = 4;

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Marker {
    pub assignment: String,
    /// The version of `grade` that wrote the starter.
    pub made_with: Option<String>,
    /// The assignment is in [`COURSE_FOLDER`], not the built-in one.
    #[serde(default)]
    pub carried: bool,
    /// The branch that is handed in.
    pub branch: Option<String>,
    #[serde(default)]
    pub pull_request: bool,
    /// The login that is to be asked for a review.
    pub lecturer: Option<String>,
    /// In a repository for the whole term, the way to this folder from its top.
    pub folder: Option<String>,
    /// There, the [`fingerprint`] of each file of code that was handed out.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub given: Vec<String>,
}

/// The same whatever line endings git gives the file.
pub(super) fn fingerprint(bytes: &[u8]) -> String {
    blake3::hash(crate::util::text::decode(bytes).replace('\r', "").as_bytes()).to_hex()[..12].to_owned()
}

/// A download of a repository has no `.git`.
fn is_a_top(folder: &Path) -> bool {
    [".git", ".grade-ci"].iter().any(|name| folder.join(name).exists())
}

/// A folder with a marker.
#[derive(Debug, Clone)]
pub struct Starter {
    pub root: PathBuf,
    pub marker: Marker,
}

impl Marker {
    pub(super) fn text(&self) -> Result<String, Error> {
        let keys = toml::to_string(self).or_trouble(format_args!("write {FILE}"))?;
        Ok(format!(
            "# Tells plain `grade` what to check here. The instructor's grading does not read it.\nversion = 1\n{keys}"
        ))
    }
}

impl Starter {
    /// The nearest one at or above `folder`, within the same repository.
    pub fn around(folder: &Path) -> Result<Option<Self>, Error> {
        let folder = folder.canonicalize().or_trouble(format_args!("open {}", folder.display()))?;
        let top = folder.ancestors().find(|above| above.join(FILE).is_file() || above.join(".git").exists());
        top.filter(|top| top.join(FILE).is_file()).map(Self::read).transpose()
    }

    /// The assignments' folders of the repository for the whole term that `folder` lies in, in the order of their names.
    pub fn of_the_term(folder: &Path) -> Result<Vec<Self>, Error> {
        let folder = folder.canonicalize().or_trouble(format_args!("open {}", folder.display()))?;
        let Some(top) = folder.ancestors().find(|above| is_a_top(above)) else { return Ok(Vec::new()) };
        let is_searched = |entry: &walkdir::DirEntry| {
            entry.depth() == 0
                || entry.file_type().is_dir() && !kinds::is_litter_folder(&entry.file_name().to_string_lossy())
        };
        let folders = walkdir::WalkDir::new(top).max_depth(FOLDER_DEPTH).sort_by_file_name().into_iter();
        let marked = folders.filter_entry(is_searched).flatten().filter(|entry| entry.path().join(FILE).is_file());
        let mut all = marked.map(|entry| Self::read(entry.path())).collect::<Result<Vec<_>, _>>()?;
        all.retain(|starter| starter.marker.folder.is_some() && starter.top() == top);
        Ok(all)
    }

    /// What is handed in: the folder itself, or the repository for the whole term.
    pub fn top(&self) -> &Path {
        let depth = self.marker.folder.as_ref().map_or(0, |folder| folder.split('/').count());
        // The folder may have been taken out of its repository.
        let is_inside = |top: &&Path| depth == 0 || is_a_top(top);
        self.root.ancestors().nth(depth).filter(is_inside).unwrap_or(&self.root)
    }

    /// Whether the folder has any code but what was handed out.
    pub fn is_begun(&self) -> bool {
        let files = walkdir::WalkDir::new(&self.root).into_iter().flatten().filter(|entry| entry.file_type().is_file());
        files.into_iter().any(|entry| {
            let name = entry.path().strip_prefix(&self.root).unwrap_or(entry.path()).to_string_lossy();
            let is_given =
                || std::fs::read(entry.path()).is_ok_and(|bytes| self.marker.given.contains(&fingerprint(&bytes)));
            Kind::of(&name).is_code() && !kinds::is_litter(&name) && !is_given()
        })
    }

    fn read(root: &Path) -> Result<Self, Error> {
        let path = root.join(FILE);
        let bytes = std::fs::read(&path).map_err(|error| Error::usage(format!("cannot read {FILE}: {error}")))?;
        Ok(Self { marker: Document::new(path.display().to_string(), &bytes).parse()?, root: root.to_owned() })
    }

    /// Only for the student's own checks.
    pub fn course(&self) -> Result<Catalog, Error> {
        if !self.marker.carried {
            return Ok(Catalog::built_in(RULES));
        }
        let folder = self.root.join(COURSE_FOLDER);
        if !folder.join("assignments").join(&self.marker.assignment).is_dir() {
            return Err(Error::usage(format!(
                "{COURSE_FOLDER}/ should hold assignment {}, and does not\n  remedy: restore that folder from the starter that you were given",
                self.marker.assignment
            )));
        }
        Catalog::open(&folder, RULES)
    }
}
