//! Students fill in a roster's `repo` and `username` cells, so a cell is only a claim that the work there is theirs.

use super::{Place, git, ids};
use crate::util::error::Trouble;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

/// As a username, one of these would turn the course's pattern into the address of its own repository.
const STAFF_NAMES: [&str; 7] = ["solution", "solutions", "answers", "reference", "staff", "instructor", "instructors"];

/// A place, equal however its address is spelled.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Location {
    is_local: bool,
    /// For a URL, the host is its first part.
    path: PathBuf,
}

impl Location {
    pub fn of(place: &Place) -> Option<Self> {
        if matches!(place, Place::Nowhere { .. } | Place::Members { .. }) {
            return None;
        }
        let origin = place.origin();
        let url = match origin.split_once(':') {
            _ if origin.starts_with('/') || !git::is_url(&origin) => return Some(Self::local(origin.into())),
            Some((host, path)) if !origin.contains("://") => url::Url::parse(&format!("ssh://{host}/{path}")).ok()?,
            _ => url::Url::parse(&origin).ok()?,
        };
        let path = percent_encoding::percent_decode_str(url.path()).decode_utf8_lossy();
        if url.scheme() == "file" {
            return Some(Self::local(path.as_ref().into()));
        }
        let path = format!("{}/{}", url.host_str()?, path.trim_end_matches('/').trim_end_matches(".git"));
        Some(Self { is_local: false, path: path.to_lowercase().into() })
    }

    /// Where the repository that holds `folder` was cloned from.
    fn origin_of(folder: &Path) -> Option<Self> {
        let repository = git2::Repository::discover(folder).ok()?;
        let origin = repository.find_remote("origin").ok()?;
        Self::of(&Place::Remote(git::Remote::new(origin.url().ok()?)))
    }

    fn local(path: PathBuf) -> Self {
        let path = path.canonicalize().unwrap_or(path);
        let top = path.parent().filter(|_| path.ends_with(".git")).map(Path::to_owned);
        Self { is_local: true, path: top.unwrap_or(path) }
    }

    /// Whether its name or its owner's holds one of `names`.
    fn has_one_of(&self, names: &[&str]) -> bool {
        let holds =
            |part: &std::ffi::OsStr| names.iter().any(|name| ids::is_named_after(&part.to_string_lossy(), name));
        self.path.iter().rev().take(2).any(holds)
    }

    /// The folder or the host's organisation that it lies in.
    fn home(&self) -> Option<&Path> {
        self.path.parent()
    }

    /// Whether it lies in, or holds, the course's own files: assignments, reference kernels, collected work, results.
    fn is_the_courses(&self, roster_folder: &Path) -> bool {
        let keeps_secrets = |folder: &Path| {
            let beside = |name: &str| folder.parent().is_some_and(|parent| parent.join(name).exists());
            ["assignment.toml", ".grade/folder.json"].iter().any(|mark| folder.join(mark).exists())
                || (folder.ends_with("collected") && (beside("course.toml") || folder.join("repositories").exists()))
                || ((folder.ends_with("reference-kernels") || folder.ends_with("assignments")) && beside("rubrics"))
        };
        let holds_results = || {
            let inside = super::folder::names(&self.path).unwrap_or_default();
            !git::local::is_repository(&self.path) && inside.iter().any(|(_, path)| keeps_secrets(path))
        };
        self.is_local
            && (roster_folder.starts_with(&self.path) || self.path.ancestors().any(keeps_secrets) || holds_results())
    }
}

/// Where one student or team says that their work is.
pub struct Claim<'a> {
    /// Their ids, usernames and the team's name.
    pub names: Vec<&'a str>,
    /// The instructor gives these, while students may have typed their usernames.
    pub ids: Vec<&'a str>,
    pub team: Option<&'a str>,
    pub place: Place,
    /// From a cell, and not from the instructor's pattern.
    pub is_typed: bool,
}

/// The places of `claims`. One that seems to be someone else's becomes trouble, so that it earns and shows nothing.
/// `pattern` is where the instructor's pattern would put somebody.
pub fn vet(claims: Vec<Claim>, roster_folder: &Path, pattern: Option<&Place>) -> Vec<Place> {
    let claims = claims.into_iter().map(|claim| Claim { place: claim.place.belonging_to(&claim.names), ..claim });
    let claims = Vec::from_iter(claims);
    let locations: Vec<Option<Location>> = claims.iter().map(|claim| Location::of(&claim.place)).collect();
    let known = || claims.iter().zip(&locations).filter_map(|(claim, at)| Some((claim, at.as_ref()?)));
    let roster_folder = roster_folder.canonicalize().unwrap_or_else(|_| roster_folder.to_owned());
    let pattern = pattern.and_then(Location::of);
    let mut homes = BTreeMap::new();
    known().for_each(|(_, at)| *homes.entry(at.home().filter(|_| at.is_local)).or_insert(0) += 1);
    let others = known().count().saturating_sub(1);

    let is_named_after = |claim: &Claim, at: &Location| at.has_one_of(&claim.names);
    let own = Location::origin_of(&roster_folder);
    // The instructor's credentials open the solutions there, and other terms' work.
    let is_among_the_courses = |at: &Location| {
        let beside = || known().filter(|(_, there)| there.home() == at.home());
        let named = beside().filter(|(other, there)| is_named_after(other, there)).count();
        let is_the_rule = 2 * (beside().count() - named) > known().count() && beside().count() - named > 1;
        !at.is_local && !is_the_rule && (named > 0 || own.as_ref().is_some_and(|own| own.home() == at.home()))
    };

    let objection = |claim: &Claim, at: &Location| {
        let is_theirs = is_named_after(claim, at);
        let is_a_rival =
            |other: &Claim| !std::ptr::eq(other, claim) && (claim.team.is_none() || other.team != claim.team);
        let overlaps = |there: &Location| at.path.starts_with(&there.path) || there.path.starts_with(&at.path);
        // Most of the others keep their work in one other folder, or on the network.
        let is_apart = || homes.iter().any(|(home, count)| *home != at.home() && 2 * count > others);
        let has_an_equal_claim = |(other, there): (&Claim, &Location)| {
            there == at && is_a_rival(other) && is_named_after(other, at) && !at.has_one_of(&claim.ids)
        };
        let is_a_staff_name = |name: &&str| STAFF_NAMES.contains(&&*ids::folded(name)) && !claim.ids.contains(name);
        let is_the_courses = claim.is_typed && (at.is_the_courses(&roster_folder) || own.as_ref() == Some(at));
        if is_the_courses || at.has_one_of(&Vec::from_iter(claim.names.iter().copied().filter(is_a_staff_name))) {
            Some("belongs to the course itself")
        } else if known().any(has_an_equal_claim) {
            Some("is given for another student too")
        } else if is_theirs || !claim.is_typed {
            None
        } else if known().any(|(other, there)| overlaps(there) && is_a_rival(other)) {
            Some("is given for another student too")
        } else if is_among_the_courses(at) || pattern.as_ref().is_some_and(|it| at.is_local || it.home() == at.home()) {
            Some("is one of the course's places, and is not named after the student")
        } else {
            (at.is_local && is_apart())
                .then_some("lies apart from the class's work, and is not named after the student")
        }
    };
    let vetted = |(claim, at): (&Claim, &Option<Location>)| {
        let Some(why) = at.as_ref().and_then(|at| objection(claim, at)) else {
            return claim.place.clone();
        };
        let remedy = "correct the cell; if it is right, give the place the student's id as its name, or those who share it a `team`";
        let cell = if claim.is_typed { "repo" } else { "username" };
        let trouble = Trouble::new(format!("the roster's `{cell}` cell names a place that {why}")).remedy(remedy);
        Place::Nowhere { origin: claim.place.origin(), why: trouble.into() }
    };
    claims.iter().zip(&locations).map(vetted).collect()
}
