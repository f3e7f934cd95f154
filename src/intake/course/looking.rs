//! Fetches a repository, and records what is in it and what its host says.

use super::collect::Refresh;
use super::host::Request;
use super::inspection::Inspection;
use super::record::{Head, Look, Pin, Record};
use super::timeline;
use crate::intake::source::git::Revision;
use crate::intake::source::{NotFetched, Selection};
use jiff::{SignedDuration, Timestamp};

/// Fetching a class takes a while. A look that began at the deadline stands for it if it ends within this time.
const CLOSING: SignedDuration = SignedDuration::from_mins(15);

impl Refresh<'_> {
    /// The time of a look that ends now.
    pub(super) fn time(self) -> Timestamp {
        match (self, Timestamp::now()) {
            (Self::AtDeadline(end), now) if now > end && now.duration_since(end) <= CLOSING => end,
            (_, now) => now,
        }
    }
}

impl Inspection<'_> {
    /// The look is recorded even if the host then fails to list the pushes, since its time cannot be had again.
    pub(super) fn look(&self, refresh: Refresh, record: &mut Record) -> Result<(), NotFetched> {
        let Self { remote, mirror, selection, .. } = *self;
        let project = self.course.project(remote);
        let asked = project.filter(|_| self.course.wants_requests());
        let requested = selection.branch.as_deref().unwrap_or("dev");
        let mut requests = asked.map(|(host, project)| host.requests(project, requested)).transpose()?;
        // Closing a request takes it back only until the deadline. After it, staff tidy up and students open new ones.
        let stands = |request: &Request| request.closed.is_none_or(|at| self.rules.days_late(at) > 0);
        requests.iter_mut().for_each(|all| all.retain(stands));
        let numbers = requests.iter().flatten().map(|request| request.number).chain(selection.pull_request);
        mirror.update(remote, &Vec::from_iter(numbers), &selection.limits)?;
        let (fetched, at) = (Timestamp::now(), refresh.time());

        let is_own = |request: &Request| {
            request.other_branch.is_none() && request.fork_of.as_ref().is_none_or(|owner| self.group.has_account(owner))
        };
        let (own, foreign): (Vec<_>, Vec<_>) = requests.iter().flatten().cloned().partition(is_own);
        let branch = self.usual_branch().map(|branch| Head { name: branch.label, commit: branch.commit.to_string() });
        let heads = Revision::all_branches(&mirror.repository).into_iter().map(|other| other.commit.to_string());
        let heads = heads.chain(foreign.iter().map(|request| request.head.clone()));
        let others = heads.filter(|commit| branch.as_ref().is_none_or(|own| own.commit != *commit)).collect();
        let present = own.iter().filter(|request| mirror.has(&request.head));
        let mut look =
            Look { at, branch, requests: present.map(|one| (one.number, one.head.clone())).collect(), others };
        // A commit that was made while the others were fetched shows that this look does not stand for the deadline.
        let commits = look.branch.iter().map(|head| &head.commit).chain(look.requests.values());
        let mut dates = commits.filter_map(|commit| timeline::date(&mirror.repository, commit.parse().ok()?));
        if dates.any(|dated| at < dated && dated <= fetched) {
            look.at = fetched;
        }
        for commit in look.branch.iter().map(|head| &head.commit).chain(look.requests.values()) {
            mirror.keep(commit)?;
        }
        record.add(look.clone());
        if refresh == Refresh::AtDeadline(look.at) {
            // The same look proves that anything else came after the deadline.
            record.add(Look { at: at + SignedDuration::from_secs(1), ..look.clone() });
        }
        let pushed_to = if own.is_empty() { look.branch.as_ref().map(|head| &*head.name) } else { Some(requested) };
        if requests.is_some() {
            (record.requests, record.foreign_requests) = (Some(own), foreign);
        }
        if let (Some((host, project)), Some(name)) = (project, pushed_to) {
            let pushes = host.pushes(project, name);
            record.no_pushes = pushes.as_ref().err().map(|failure| failure.trouble.what.clone());
            let head = look.branch.as_ref().filter(|head| head.name == name).map(|head| &head.commit);
            match pushes {
                Ok(pushes) => record.add_pushes(pushes, fetched, head),
                Err(failure) if failure.is_refused => {}
                Err(failure) => return Err(failure.trouble.into()),
            }
        }
        self.pin(refresh, record)
    }

    /// The branch that the student's address shows, unless the course's has gone on from it; or else the course's.
    pub(super) fn usual_branch(&self) -> Option<Revision> {
        let repository = &self.mirror.repository;
        let usual = Selection { git_ref: None, pull_request: None, ..self.selection.clone() };
        match self.remote.page().filter(|page| Revision::branch_of_page(repository, page).is_some()) {
            Some(page) => Revision::of_page(repository, page, &usual).ok(),
            None => Revision::select(repository, &usual).ok(),
        }
    }

    fn pin(&self, refresh: Refresh, record: &mut Record) -> Result<(), NotFetched> {
        let mirror = self.mirror;
        match refresh {
            Refresh::Pin(name) => {
                let selection = Selection { git_ref: Some(name.into()), ..self.selection.clone() };
                let commit = Revision::select(&mirror.repository, &selection)?.commit.to_string();
                mirror.keep(&commit)?;
                let earlier = record.pinned.take().filter(|pin| pin.commit == commit);
                record.pinned = earlier.or(Some(Pin { commit, at: Timestamp::now() }));
            }
            Refresh::Unpin => record.pinned = None,
            _ => {}
        }
        Ok(())
    }
}
