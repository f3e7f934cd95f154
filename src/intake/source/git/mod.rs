//! Git repositories. Files come from the object store, so no hook, filter or submodule ever runs.

mod authors;
mod damage;
mod download;
mod format;
mod history;
pub mod local;
mod mirror;
mod page;
mod revision;
mod settings;
mod transport;
mod tree;

pub use history::{History, Topic, Work};
pub use mirror::Mirror;
pub use page::Page;
pub use revision::Revision;

use super::{NotFetched, Place, Selection};
use crate::model::snapshot::Snapshot;
use crate::util::error::Trouble;
use std::fmt;
use std::path::{Path, PathBuf};
use std::time::Duration;

/// How long a download may take, besides the time that it earns by delivering.
const PATIENCE: Duration = Duration::from_secs(90);

/// A token or password. It cannot be printed by accident.
#[derive(Clone, PartialEq, Eq)]
pub struct Secret(String);

impl Secret {
    pub fn new(secret: impl Into<String>) -> Self {
        Self(secret.into())
    }

    pub fn reveal(&self) -> &str {
        &self.0
    }

    /// `text` without the secret, should a server have echoed it.
    pub fn hide_in(&self, text: &str) -> String {
        if self.0.is_empty() { text.to_owned() } else { text.replace(&self.0, "***") }
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("***")
    }
}

/// A repository's URL or path. Credentials in a URL are split off, so that it can be shown and stored.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Remote {
    url: String,
    login: Option<(Secret, Secret)>,
    /// What the address showed, if it was that of a page.
    page: Option<Page>,
    patience: Duration,
}

impl Remote {
    pub fn new(url: &str) -> Self {
        let (url, login) = Self::split_login(url);
        let (url, page) = page::split(&url);
        Self { url, login, page, patience: PATIENCE }
    }

    fn split_login(url: &str) -> (String, Option<(Secret, Secret)>) {
        let Some((scheme, rest)) = url.split_once("://") else { return (url.to_owned(), None) };
        let scheme = scheme.to_lowercase().replace("git+", "");
        let authority = rest.split('/').next().unwrap_or_default();
        let Some((login, _)) = authority.rsplit_once('@') else {
            return (format!("{scheme}://{rest}"), None);
        };
        let (user, password) = login.split_once(':').unwrap_or((login, ""));
        let rest = &rest[login.len() + 1..];
        if scheme == "ssh" {
            return (format!("ssh://{user}@{rest}"), None);
        }
        let secret = |text| Secret::new(percent_encoding::percent_decode_str(text).decode_utf8_lossy());
        (format!("{scheme}://{rest}"), Some((secret(user), secret(password))))
    }

    /// Uses a host's API token for HTTP, unless the URL brought credentials of its own.
    pub fn with_token(self, token: &Secret) -> Self {
        Self { login: self.login.or_else(|| Some((Secret::new("oauth2"), token.clone()))), ..self }
    }

    pub fn with_patience(self, patience: Duration) -> Self {
        Self { patience, ..self }
    }

    pub fn url(&self) -> &str {
        &self.url
    }

    pub fn page(&self) -> Option<&Page> {
        self.page.as_ref()
    }

    /// Where it lies, if that is on this machine.
    fn folder(&self) -> Option<PathBuf> {
        match self.url.strip_prefix("file://") {
            Some(_) => url::Url::parse(&self.url).ok()?.to_file_path().ok(),
            None => (!is_url(&self.url) && self.url.starts_with(['/', '.'])).then(|| self.url.clone().into()),
        }
    }
}

impl fmt::Display for Remote {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.url)
    }
}

/// Whether `text` is a URL or has the form `user@host:path`.
pub fn is_url(text: &str) -> bool {
    let is_host = |host: &str| host.contains(['@', '.']) && !host.contains('/') && !host.starts_with('.');
    text.contains("://") || text.split_once(':').is_some_and(|(host, path)| is_host(host) && !path.is_empty())
}

pub(super) fn fetch(remote: &Remote, selection: &Selection) -> Result<Snapshot, NotFetched> {
    let mirror = Mirror::open(&Mirror::path(&selection.clones, remote))?;
    let page = remote.page().filter(|_| !selection.names_a_revision());
    let request = if let Some(&Page::Request(number)) = page { Some(number) } else { selection.pull_request };
    mirror.update(remote, request.as_slice(), &selection.limits)?;
    let repository = &mirror.repository;
    let revision = match page {
        Some(page) => Revision::of_page(repository, page, selection)?,
        None => Revision::select(repository, selection)?,
    };
    let default = Revision::default_branch(repository);
    // People copy the address of the page that opens first.
    let rival = match page {
        None => default,
        Some(_) if default.is_some_and(|it| it.label == revision.label) => Revision::select(repository, selection).ok(),
        Some(_) => None,
    };
    unless_overtaken(&revision, rival, repository, selection)?;
    let snapshot = revision.clone().read(repository, &selection.limits)?;
    let snapshot = unless_elsewhere(snapshot, None, repository, selection)?;
    if page.is_none() {
        unless_overtaken(&revision, Revision::all_branches(repository), repository, selection)?;
    }
    Ok(snapshot)
}

/// A draft is no grade while one of the `rivals` has newer work.
fn unless_overtaken(
    graded: &Revision,
    rivals: impl IntoIterator<Item = Revision>,
    repository: &git2::Repository,
    selection: &Selection,
) -> Result<(), Trouble> {
    let history = History::new(repository, selection);
    let has_newer_work = |rival: &Revision| {
        !selection.names_a_revision()
            && rival.is_newer_than(graded.commit, repository)
            && history.topic(rival.commit) >= Topic::Program
            && history.work(rival.commit) != history.work(graded.commit)
    };
    let Some(Revision { label, .. }) = rivals.into_iter().find(has_newer_work) else { return Ok(()) };
    let trouble =
        Trouble::new(format!("{} is handed in, but {label} has newer work for this assignment", graded.label));
    Err(trouble.remedy("choose with `--ref BRANCH`, or end the roster's `repo` cell in /tree/BRANCH"))
}

/// Files without the student's work are no zero while a branch has some. An instructor's choice stands.
/// `folder` is where the files are from, if not from their commit.
fn unless_elsewhere(
    graded: Snapshot,
    folder: Option<&Path>,
    repository: &git2::Repository,
    selection: &Selection,
) -> Result<Snapshot, NotFetched> {
    let (history, commit) =
        (History::new(repository, selection), graded.commit.as_ref().and_then(|id| id.parse().ok()));
    let topic = || match (folder, commit) {
        (None, Some(commit)) if !selection.names_a_revision() => history.topic(commit),
        (Some(folder), _) => Topic::of(Place::Folder(folder.to_owned()), selection),
        _ => Topic::Ours,
    };
    let others = history.branches_with_more(topic, commit);
    let Some(first) = others.first() else { return Ok(graded) };
    let names = Vec::from_iter(others.iter().map(|other| &*other.label)).join(" and ");
    let (here, has) =
        (graded.git_ref.as_deref().unwrap_or("the folder"), if others.len() == 1 { "has" } else { "have" });
    let what = format!("{here} has no code of the student's own for this assignment, but {names} {has}");
    let remedy = format!("grade it with `--ref {0}`, or end the roster's `repo` cell in /tree/{0}", first.label);
    Err(Trouble::new(what).remedy(remedy).into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn credentials_are_never_shown() {
        for (url, shown) in [
            ("https://ana:s3cret@git.test/a/b.git", "https://git.test/a/b.git"),
            ("HTTPS://s3cret@git.test/a@b", "https://git.test/a@b"),
            ("https://ana@uni.test:s3cret@git.test/a", "https://git.test/a"),
            ("ssh://git:s3cret@git.test:22/a", "ssh://git@git.test:22/a"),
            ("git@git.test:a/b.git", "git@git.test:a/b.git"),
        ] {
            let remote = Remote::new(url);
            assert!(is_url(url));
            assert_eq!(remote.to_string(), shown);
            assert!(!format!("{remote:?}").contains("s3cret"));
        }
        assert!(!["./a:b", "C:\\work", "hand-ins/a.b:c", "ana"].into_iter().any(is_url));
    }
}
