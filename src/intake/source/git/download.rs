//! Brings a remote's objects into a repository on this machine, within limits of size and time.

use super::transport::{CHECK_ADDRESS, Connection, Failure};
use super::{Remote, format};
use crate::intake::course::host::Kind;
use crate::intake::source::{NotFetched, SizeLimits};
use crate::util::error::Trouble;
use crate::util::http;
use git2::{AutotagOption, Direction, FetchOptions, Oid, Repository};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::{Duration, Instant};

/// Each time that so many bytes have arrived, the host gets another second.
const BYTES_PER_SECOND: u64 = 50 << 10;

/// What a remote has.
pub struct Heads {
    pub refs: Vec<(String, Oid)>,
    pub default_branch: Option<String>,
}

#[derive(Clone)]
pub struct Download {
    pub remote: Remote,
    pub pull_requests: Vec<u64>,
    pub limits: SizeLimits,
}

struct Progress {
    bytes: AtomicU64,
    connection: Arc<Connection>,
}

enum Stopped {
    TooLarge,
    Failed(Failure),
}

/// Where the known hosts keep the head of a pull request, and Bitbucket Data Center, which is read through git alone.
pub fn pull_request_refs(number: u64) -> Vec<String> {
    Kind::all().map(|kind| kind.request_ref(number)).chain([format!("refs/pull-requests/{number}/from")]).collect()
}

impl Download {
    pub fn wants(&self, name: &str) -> bool {
        let is_request =
            || self.pull_requests.iter().flat_map(|&number| pull_request_refs(number)).any(|it| it == name);
        // A clone has most of its branches only as its origin's.
        let is_a_branch = name.starts_with("refs/heads/")
            || name.starts_with("refs/remotes/origin/") && self.remote.folder().is_some();
        (is_a_branch || name.starts_with("refs/tags/") || is_request()) && !name.ends_with("^{}")
    }

    /// Adds objects to the bare repository at `path`, and leaves its refs alone.
    pub fn to(&self, path: &Path) -> Result<Heads, NotFetched> {
        let remote = &self.remote;
        let failed = |Failure { cause, remedy, .. }| {
            let what = format!("could not fetch {remote}: {cause}");
            let what = remote.login.as_ref().map_or(what.clone(), |(_, password)| password.hide_in(&what));
            NotFetched::from(Trouble::new(what).remedy(remedy))
        };
        if let Some(folder) = remote.folder() {
            if !folder.exists() {
                return Err(failed(Failure::lasting("there is no such folder", "check the path")));
            }
            super::local::obstacle(&folder).map_or(Ok(()), Err)?;
        }
        let may_pass = |stopped: &Stopped| matches!(stopped, Stopped::Failed(failure) if failure.may_pass);
        http::retried(|| self.in_time(path), may_pass).map_err(|stopped| match stopped {
            Stopped::TooLarge => {
                NotFetched::too_large(format!("its history is over {} MiB", self.limits.repository_bytes >> 20))
            }
            Stopped::Failed(failure) => failed(failure),
        })
    }

    /// libgit2 cannot be interrupted while it waits, so it gets a thread to be left in.
    fn in_time(&self, path: &Path) -> Result<Heads, Stopped> {
        let lasting = |cause: &str, remedy| Stopped::Failed(Failure::lasting(cause, remedy));
        let progress = Arc::new(Progress { bytes: 0.into(), connection: Connection::new(self.remote.clone()) });
        let ((sender, receiver), own, path, shared) = (channel(), self.clone(), path.to_owned(), Arc::clone(&progress));
        let attempt = move || drop(sender.send(own.attempt(&path, &shared)));
        let unstarted = |error| lasting(&format!("no thread could start: {error}"), "run the same command again");
        std::thread::Builder::new().spawn(crate::util::log::in_this_span(attempt)).map_err(unstarted)?;
        let (started, is_local) = (Instant::now(), self.remote.folder().is_some());
        let allowed = || self.remote.patience + Duration::from_secs(progress.bytes.load(Relaxed) / BYTES_PER_SECOND);
        while is_local || started.elapsed() < allowed() {
            match receiver.recv_timeout(Duration::from_millis(250)) {
                Ok(outcome) => return outcome.map_err(|error| self.explain(&error, &progress)),
                Err(RecvTimeoutError::Timeout) => {}
                // `RemoteHead::name` panics on such a name.
                Err(RecvTimeoutError::Disconnected) => {
                    return Err(lasting("a branch's name is not UTF-8", "have the student rename it"));
                }
            }
        }
        progress.connection.give_up();
        let remedy = "run the same command again later, or raise `fetch_seconds` under [limits] in course.toml";
        Err(lasting("the host is too slow", remedy))
    }

    fn explain(&self, error: &git2::Error, progress: &Progress) -> Stopped {
        if progress.bytes.load(Relaxed) > self.limits.repository_bytes {
            return Stopped::TooLarge;
        }
        let is_local = !super::is_url(self.remote.url()) || self.remote.url().starts_with("file:");
        Stopped::Failed(match progress.connection.failure() {
            // libgit2 has no code for this.
            _ if error.message().contains("object format 'sha256'") => {
                Failure::lasting("it is in git's SHA-256 format, which the grader cannot read", format::FROM_SHA256)
            }
            Some(failure) => failure,
            None if is_local => Failure::lasting(error.message(), CHECK_ADDRESS),
            None => Failure::passing(error.message()),
        })
    }

    fn attempt(&self, path: &Path, progress: &Progress) -> Result<Heads, git2::Error> {
        progress.connection.enter();
        let repository = Repository::open_bare(path)?;
        // libgit2 would take a path with a colon for an ssh address.
        let folder =
            self.remote.folder().filter(|_| !self.remote.url().starts_with("file:") && self.remote.url().contains(':'));
        let file_url = folder.and_then(|folder| url::Url::from_file_path(std::path::absolute(folder).ok()?).ok());
        // An anonymous remote leaves no URL in the copy's configuration.
        let mut link = repository.remote_anonymous(file_url.as_ref().map_or(self.remote.url(), url::Url::as_str))?;
        let mut connection = link.connect_auth(Direction::Fetch, None, None)?;
        let mut refs: Vec<_> = connection.list()?.iter().map(|head| (head.name().to_owned(), head.oid())).collect();
        refs.retain(|(name, _)| self.wants(name));
        let default_branch = connection.default_branch().ok().map(|name| String::from_utf8_lossy(&name).into_owned());
        if !refs.is_empty() && !progress.connection.is_given_up() {
            let mut callbacks = git2::RemoteCallbacks::new();
            callbacks.transfer_progress(|transfer| {
                let bytes = transfer.received_bytes() as u64;
                progress.bytes.store(bytes, Relaxed);
                bytes <= self.limits.repository_bytes && !progress.connection.is_given_up()
            });
            let mut options = FetchOptions::new();
            options.remote_callbacks(callbacks).download_tags(AutotagOption::None);
            let names: Vec<&str> = refs.iter().map(|(name, _)| name.as_str()).collect();
            connection.remote().download(&names, Some(&mut options))?;
        }
        Ok(Heads { refs, default_branch })
    }
}
