//! What the grader saw of one repository, and when. It holds facts only, so that a new deadline can be applied to it.

use super::host::{BulkPush, Push, Pushes, Request};
use super::lateness::Decision;
use crate::intake::source::git::Mirror;
use crate::intake::source::ids;
use crate::util::error::{OrTrouble, Trouble};
use crate::util::files::{self, Format, Unreadable};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Record {
    schema: u32,
    pub repository: String,
    /// The repository is a clone, which may lag. A look then does not prove that anything else came later.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_a_clone: bool,
    /// Oldest first.
    pub looks: Vec<Look>,
    /// To the branch, oldest first.
    pub pushes: Vec<Push>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub bulk_pushes: Vec<BulkPush>,
    /// Why the host did not list the pushes at the last look.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub no_pushes: Option<String>,
    /// `None` if the host was never asked for them.
    pub requests: Option<Vec<Request>>,
    /// Those from other people's forks, which hand nothing in.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub foreign_requests: Vec<Request>,
    /// Who handed in together. It is written once the deadline has passed, and later teams do not change it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub group: Option<Members>,
    /// The commit that the instructor chose.
    pub pinned: Option<Pin>,
    /// The names of those whose work it was, as far as the roster had any.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub people: Vec<String>,
    /// Of a hand-in that is no repository: when each version was first seen, by its digest.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub files: BTreeMap<String, Timestamp>,
    /// The digests of those that Canvas has called on time.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub on_time: Vec<String>,
    /// The instructor's decisions on lateness, oldest first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub decisions: Vec<Decision>,
}

impl Format for Record {
    const SCHEMA: u32 = 1;
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Members {
    /// `None` for a student alone.
    pub team: Option<String>,
    pub ids: Vec<String>,
    /// Where their work is.
    pub origin: String,
    /// Of two groups with the same student, the later one corrects the earlier.
    pub since: Timestamp,
    /// The instructor has said that this group handed in, whatever the roster says later.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_confirmed: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Pin {
    pub commit: String,
    /// When it was chosen, which proves that it was there by then.
    pub at: Timestamp,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Look {
    pub at: Timestamp,
    /// `None` if the repository was empty.
    pub branch: Option<Head>,
    /// The head of each pull request.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub requests: BTreeMap<u64, String>,
    /// The heads of the other branches, one of which the instructor may choose later.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub others: BTreeSet<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Head {
    pub name: String,
    pub commit: String,
}

/// The times in a record cannot be made again, so it is kept twice.
fn spare(path: &Path) -> PathBuf {
    path.with_file_name("spare").join(path.file_name().unwrap_or_default())
}

/// For one student's places: a repository's https and ssh addresses in any letter case, or a folder that has moved.
pub fn is_same_place(one: &str, other: &str) -> bool {
    let identity = |place: &str| {
        let parts = place.trim_end_matches('/').trim_end_matches(".git").rsplit(['/', ':']);
        Vec::from_iter(parts.take(if place.starts_with('/') { 1 } else { 2 }).map(ids::folded))
    };
    identity(one) == identity(other)
}

impl Look {
    fn heads(&self) -> (&Option<Head>, &BTreeMap<u64, String>, &BTreeSet<String>) {
        (&self.branch, &self.requests, &self.others)
    }
}

impl Record {
    /// From the spare copy if the file is damaged.
    pub fn read(path: &Path) -> Result<Option<Self>, Trouble> {
        match files::read(path) {
            Err(Unreadable::Damaged(trouble)) => files::read(&spare(path)).ok().flatten().map(Some).ok_or_else(|| {
                trouble.remedy("restore it from a backup; without it, the times at which work was first seen are lost")
            }),
            other => Ok(other?),
        }
    }

    pub fn empty(repository: &str) -> Self {
        Self { schema: Self::SCHEMA, repository: repository.to_owned(), ..Self::default() }
    }

    /// Makes room for the record of another repository.
    pub fn set_aside(&self, path: &Path) -> Result<(), Trouble> {
        files::write(&path.with_extension(format!("json.{}", Timestamp::now().as_millisecond())), &files::json(self)?)?;
        Self::remove(path)
    }

    pub fn remove(path: &Path) -> Result<(), Trouble> {
        let _ = std::fs::remove_file(spare(path));
        std::fs::remove_file(path).or_trouble(format_args!("remove {}", path.display()))
    }

    /// Whether it was made for other names, as it is when an id is given out again or a name is corrected.
    pub fn names_others(&self, people: &[String]) -> bool {
        let is_known = |name: &String| self.people.iter().any(|known| ids::same_name(known, name));
        !self.people.is_empty() && !people.is_empty() && !people.iter().any(is_known)
    }

    /// All that the choice of a version and its penalty rest on. A look that finds nothing new leaves it as it is.
    pub fn facts(&self) -> serde_json::Value {
        let mut heads: Vec<_> = self.looks.iter().map(Look::heads).collect();
        heads.dedup();
        let requests = self.requests.as_ref().map(|all| Vec::from_iter(all.iter().map(|one| (one.number, &one.head))));
        let facts = serde_json::json!([heads, self.pushes, requests, self.pinned, self.files, self.decisions]);
        let foreign = Vec::from_iter(self.foreign_requests.iter().map(|request| request.number));
        // Stored results were graded on terms without these.
        if self.bulk_pushes.is_empty() && self.no_pushes.is_none() && foreign.is_empty() {
            return facts;
        }
        serde_json::json!([facts, self.bulk_pushes, self.no_pushes.is_some(), foreign])
    }

    /// Writes it and its spare copy, unless they are as they should be.
    pub fn write(&self, path: &Path) -> Result<(), Trouble> {
        let bytes = files::json(self)?;
        let is_current = |path: &PathBuf| std::fs::read(path).is_ok_and(|old| old == bytes);
        [spare(path), path.to_owned()]
            .iter()
            .filter(|path| !is_current(path))
            .try_for_each(|path| files::write(path, &bytes))
    }

    /// The commits that a choice may rest on, oldest first.
    pub fn commits(&self) -> Vec<&str> {
        let seen = self
            .looks
            .iter()
            .flat_map(|look| look.branch.iter().map(|head| &head.commit).chain(look.requests.values()));
        let mut known = BTreeSet::new();
        seen.chain(self.pinned.iter().map(|pin| &pin.commit))
            .map(String::as_str)
            .filter(|commit| known.insert(*commit))
            .collect()
    }

    /// Of a series of looks that saw the same, only the first and the last say anything.
    pub fn add(&mut self, look: Look) {
        let same = |earlier: &Look| earlier.heads() == look.heads();
        if self.looks.last_chunk::<2>().is_some_and(|last| last.iter().all(same)) {
            self.looks.pop();
        }
        self.looks.push(look);
    }

    /// GitLab drops a closed request's commits after two weeks, unless a branch has them.
    pub fn last_lost_request(&self, mirror: &Mirror) -> Option<u64> {
        self.requests.iter().flatten().rfind(|request| !mirror.has(&request.head)).map(|request| request.number)
    }

    /// Keeps the pushes that the host has forgotten since. The branch was at `head` when it was `fetched`.
    pub fn add_pushes(&mut self, Pushes { mut single, bulk }: Pushes, fetched: Timestamp, head: Option<&String>) {
        self.pushes.retain(|known| !single.contains(known));
        self.pushes.append(&mut single);
        self.pushes.sort_by_key(|push| push.at);
        for BulkPush { at, commit } in bulk {
            let commit = commit.or_else(|| head.filter(|_| at <= fetched).cloned());
            // What was found first is nearest to it in time.
            if commit.is_some() && self.bulk_pushes.iter().all(|known| known.at != at) {
                self.bulk_pushes.push(BulkPush { at, commit });
            }
        }
        self.bulk_pushes.sort_by_key(|push| push.at);
    }
}
