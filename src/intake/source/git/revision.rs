//! Which commit of a repository is graded.

use super::{Page, download, tree};
use crate::intake::source::{NotFetched, Selection, SizeLimits, kinds};
use crate::model::snapshot::Snapshot;
use crate::util::error::Trouble;
use git2::{Branch, BranchType, Oid, Repository};
use std::collections::BTreeSet;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Revision {
    pub commit: Oid,
    /// The branch, tag or pull request that led to it.
    pub label: String,
    pub note: Option<String>,
}

impl Revision {
    fn at(repository: &Repository, name: &str, label: &str) -> Option<Self> {
        let commit = repository.revparse_single(name).ok()?.peel_to_commit().ok()?.id();
        Some(Self { commit, label: label.to_owned(), note: None })
    }

    /// A branch of the repository or, in a clone, of its origin; of the two, the newer.
    pub(super) fn branch(repository: &Repository, name: &str) -> Option<Self> {
        let at = |home| Self::at(repository, &format!("{home}/{name}"), name);
        match (at("refs/heads"), at("refs/remotes/origin")) {
            (Some(own), Some(fetched)) if fetched.is_newer_than(own.commit, repository) => Some(fetched),
            (own, fetched) => own.or(fetched),
        }
    }

    pub fn all_branches(repository: &Repository) -> Vec<Self> {
        branches(repository).iter().filter_map(|name| Self::branch(repository, name)).collect()
    }

    /// A branch whose commit cannot be read. The repository must not pass for one without it.
    pub(super) fn broken_branch(repository: &Repository) -> Option<String> {
        branches(repository).into_iter().find(|name| Self::branch(repository, name).is_none())
    }

    pub fn pull_request(repository: &Repository, number: u64) -> Option<Self> {
        let label = format!("pull request {number}");
        download::pull_request_refs(number).iter().find_map(|name| Self::at(repository, name, &label))
    }

    pub fn select(repository: &Repository, selection: &Selection) -> Result<Self, NotFetched> {
        let asked = match (selection.pull_request, &selection.git_ref) {
            (Some(number), _) => Some((Self::pull_request(repository, number), format!("pull request {number}"))),
            (None, Some(name)) => {
                let branch = || Self::branch(repository, name);
                let found = branches(repository).contains(name).then(branch).flatten();
                let found = found.or_else(|| Self::at(repository, name, name)).or_else(branch);
                Some((found, format!("branch, tag or commit {name}")))
            }
            (None, None) => None,
        };
        if let Some((Some(revision), _)) = asked {
            return Ok(revision);
        }
        let default = Self::default_branch(repository).ok_or_else(|| NotFetched::nothing("the repository is empty"))?;
        if let Some((_, what)) = asked {
            // It may be the instructor's slip, which must not become a class of zeros.
            let trouble = Trouble::new(format!("the repository has no {what}"));
            return Err(trouble.remedy("check the name or number, or leave the option out").into());
        }
        let Some(preferred) = &selection.branch else { return Ok(default) };
        let note = Some(format!("there is no branch {preferred}, so {} was graded", default.label));
        let in_any_case = || {
            let mut names = branches(repository).into_iter();
            Self::branch(repository, &names.find(|name| name.eq_ignore_ascii_case(preferred))?)
        };
        let Some(branch) = Self::branch(repository, preferred).or_else(in_any_case) else {
            return Ok(Self { note, ..default });
        };
        let note = branch.is_left_behind(repository, &default).then(|| {
            format!("{} was graded, but {1} has newer changes; `--ref {1}` grades those", branch.label, default.label)
        });
        Ok(Self { note, ..branch })
    }

    /// The branch that a page shows. Any folder or file may follow its name.
    pub fn branch_of_page(repository: &Repository, page: &Page) -> Option<Self> {
        let Page::Revision(shown) = page else { return None };
        let mut all = Self::all_branches(repository).into_iter();
        all.find(|branch| *shown == branch.label || kinds::below(&branch.label, shown).is_some())
    }

    /// What a page shows, or what the usual rules select if that is gone.
    pub fn of_page(repository: &Repository, page: &Page, selection: &Selection) -> Result<Self, NotFetched> {
        let usual = Self::select(repository, selection)?;
        let (found, name) = match page {
            Page::Request(number) => (Self::pull_request(repository, *number), format!("pull request {number}")),
            Page::Revision(shown) => {
                let mut names = shown.match_indices('/').map(|(at, _)| &shown[..at]).chain([&**shown]);
                let other = || names.find_map(|name| Self::at(repository, name, name));
                (Self::branch_of_page(repository, page).or_else(other), shown.clone())
            }
        };
        let Some(found) = found else {
            let note = format!("the address names {name}, which the repository lacks, so {} was graded", usual.label);
            return Ok(Self { note: Some(note), ..usual });
        };
        // People copy whichever page is open, which need not be that of the branch that is handed in.
        let is_handed_in = selection.branch.as_ref().is_some_and(|branch| branch.eq_ignore_ascii_case(&usual.label));
        let is_default = Self::default_branch(repository).is_some_and(|default| default.label == found.label);
        if is_handed_in && is_default && found.is_left_behind(repository, &usual) {
            let note = format!("the address is that of a page of {}, but {} is handed in", found.label, usual.label);
            return Ok(Self { note: Some(note), ..usual });
        }
        let note = format!("the address is that of a page of {}, so that was graded", found.label);
        Ok(Self { note: (found.commit != usual.commit).then_some(note), ..found })
    }

    /// Whether it has gone on from `other` or, if they have parted, is dated later.
    pub fn is_newer_than(&self, other: Oid, repository: &Repository) -> bool {
        let follows = |one, other| repository.graph_descendant_of(one, other).unwrap_or(false);
        let date = |commit| repository.find_commit(commit).ok().map(|commit| commit.time().seconds());
        follows(self.commit, other) || (!follows(other, self.commit) && date(other) < date(self.commit))
    }

    /// Whether `other` has gone on from here to other files. Merging this branch does not count.
    fn is_left_behind(&self, repository: &Repository, other: &Self) -> bool {
        let files = |revision: &Self| repository.find_commit(revision.commit).map(|commit| commit.tree_id()).ok();
        repository.graph_descendant_of(other.commit, self.commit).unwrap_or(false) && files(self) != files(other)
    }

    /// What HEAD names; if nobody pushed that branch, the likeliest other one.
    pub fn default_branch(repository: &Repository) -> Option<Self> {
        let head = repository.head().ok().and_then(|head| match head.shorthand().ok()? {
            name if head.is_branch() => Self::branch(repository, name),
            name => Self::at(repository, "HEAD", name),
        });
        let usual = ["main", "master"].map(String::from).into_iter();
        head.or_else(|| usual.chain(branches(repository)).find_map(|name| Self::branch(repository, &name)))
    }

    pub(super) fn read(self, repository: &Repository, limits: &SizeLimits) -> Result<Snapshot, NotFetched> {
        let mut snapshot = tree::read(repository, self.commit, limits)?;
        snapshot.commit = Some(self.commit.to_string());
        snapshot.git_ref = Some(self.label);
        snapshot.notes.extend(self.note);
        Ok(snapshot)
    }
}

/// Those of a clone's origin too.
fn branches(repository: &Repository) -> BTreeSet<String> {
    let name = |(branch, kind): (Branch, BranchType)| {
        let name = branch.name().ok()??;
        let name = if kind == BranchType::Local { name } else { name.strip_prefix("origin/")? };
        (name != "HEAD").then(|| name.to_owned())
    };
    repository.branches(None).into_iter().flatten().flatten().filter_map(name).collect()
}
