//! One group's repository: whether to fetch it again, and that nothing collected from it is lost.

use super::choice::{Choice, Rules};
use super::collect::{Collected, Refresh};
use super::record::Record;
use super::timeline::Version;
use super::{Course, Deciding, Group};
use crate::intake::source::git::{History, Mirror, Remote, Topic, local};
use crate::intake::source::{NotFetched, Selection};
use crate::model::result::{Graded, Open};
use crate::util::error::Trouble;
use git2::Oid;
use jiff::Timestamp;
use std::path::Path;

#[derive(Clone, Copy)]
pub struct Inspection<'a> {
    pub course: &'a Course,
    pub selection: &'a Selection,
    pub deciding: Option<&'a Deciding>,
    pub group: &'a Group,
    pub remote: &'a Remote,
    /// Its lock also guards the record.
    pub mirror: &'a Mirror,
    pub history: &'a History<'a>,
    pub rules: Rules<'a>,
}

/// Without the remedy.
fn cause(why: NotFetched) -> String {
    if let NotFetched::Trouble(trouble) = why { trouble.what } else { why.to_string() }
}

impl Inspection<'_> {
    /// Brings the record at `path` up to date, and says what counts.
    pub fn run(
        &self,
        path: &Path,
        mut record: Record,
        refresh: Refresh,
        collected: &mut Collected,
    ) -> Result<(), NotFetched> {
        let clone_is_there = local::is_a_clone(Path::new(self.remote.url()));
        record.is_a_clone |= clone_is_there;
        let refresh = if clone_is_there && refresh == Refresh::UntilPinned { Refresh::Always } else { refresh };
        let outcome = self.mend(&record).and_then(|()| self.catch_up(refresh, &mut record, collected));
        let outcome = outcome.and_then(|()| self.keep_all(&record).map_err(NotFetched::from));
        let outcome = outcome.and_then(|()| self.conclude(&mut record, collected));
        let is_missing = matches!(outcome, Err(NotFetched::Student(_))) && record.pinned.is_none();
        if is_missing && self.rules.is_running(Timestamp::now()) {
            collected.submission.doubts.push(Open::LateDays);
        }
        let is_done = if self.rules.deadline.is_some() { self.is_over(&record) } else { outcome.is_ok() };
        self.course.record_members(self.group, &mut record, is_done);
        if !record.looks.is_empty() {
            record.write(path)?;
        }
        outcome
    }

    /// Whether nothing in a version says that it is for this assignment.
    pub(super) fn may_be_earlier_work(&self, version: &Version) -> bool {
        self.history.topic(version.commit) < Topic::Ours || self.selection.asks_for_main()
    }

    /// In a round of resubmissions, the commit of an earlier round that has the version's work; and whether a shared
    /// file has changed since, which may win the points that were lost.
    pub(super) fn graded_before(&self, version: &Version) -> Option<(Oid, bool)> {
        let is_there = |graded: &Graded| graded.commit.as_ref().is_some_and(|commit| self.mirror.has(commit));
        let graded = self.course.earlier_rounds(self.group).find(is_there)?;
        let (history, commit) = (self.history, graded.commit.as_ref()?.parse().ok()?);
        let may_be_mended = graded.has_lost_points() && !history.has_the_same_files(commit, version.commit);
        history.has_the_same_work(commit, version.commit).then_some((commit, may_be_mended))
    }

    fn is_over(&self, record: &Record) -> bool {
        record.looks.last().is_some_and(|look| self.rules.days_late(look.at) > 0)
    }

    fn catch_up(&self, refresh: Refresh, record: &mut Record, collected: &mut Collected) -> Result<(), NotFetched> {
        let Self { course, rules, .. } = self;
        let unasked = course.wants_requests() && record.requests.is_none() && course.project(self.remote).is_some();
        let is_settled =
            self.is_over(record) && !unasked && !rules.policy.replaces_on_time && !self.selection.names_a_revision();
        // A late version may count, or do better than the one that does, until none would earn anything.
        let is_window_open = record.looks.last().is_some_and(|look| rules.is_running(look.at));
        let may_learn_pushes = record.no_pushes.is_some() && course.project(self.remote).is_some();
        let is_slipping = record.pinned.is_none() && record.looks.last().is_some_and(|look| rules.is_slipping(look.at));
        let may_pin = refresh == Refresh::UntilPinned && is_settled && !is_slipping;
        // Without code, the work may be yet to come.
        let settles = |it: &Choice| record.pinned.is_some() || self.history.topic(it.version.commit) != Topic::NoCode;
        let choice = may_pin.then(|| self.choose(record, None, rules).ok()).flatten().filter(settles);
        let Some(Choice { version, .. }) = choice else {
            return self.look(refresh, record);
        };
        let is_late = rules.days_late(rules.time(&version)) > 0;
        let may_follow = is_window_open && (is_late || self.may_be_earlier_work(&version));
        let looks = record.looks.clone();
        if (is_window_open || may_learn_pushes)
            && let Err(why) = self.look(refresh, record)
            && record.looks == looks
            && may_follow
            && record.pinned.is_none()
        {
            // A host says of a repository that it is gone whenever the token may not see it.
            let way_out = "if the repository is gone for good, `grade release --anyway` accepts what was collected";
            collected
                .notes
                .extend(is_late.then(|| format!("a later version may still count: {}; {way_out}", cause(why))));
            collected.submission.doubts.push(if is_late { Open::NotFetched } else { Open::EarlierWork });
        }
        Ok(())
    }

    /// The first commit that the choice needs and the mirror lacks.
    fn lost<'r>(&self, record: &'r Record) -> Option<&'r str> {
        let needed = record.pinned.as_ref().map_or_else(|| record.commits(), |pin| vec![&*pin.commit]);
        needed.into_iter().find(|commit| !self.mirror.has_whole(commit))
    }

    /// Fetches what the mirror has lost. That is no look, so it changes no time.
    fn mend(&self, record: &Record) -> Result<(), NotFetched> {
        if !self.mirror.is_incomplete() && self.lost(record).is_none() {
            return Ok(());
        }
        let requests = Vec::from_iter(record.requests.iter().flatten().map(|request| request.number));
        self.mirror.update(self.remote, &requests, &self.selection.limits).map_err(|why| {
            let trouble = Trouble::new(format!("{}, and {}", self.mirror.describe_damage(), cause(why)));
            trouble.remedy("make the repository readable again, or restore the whole clone from a backup").into()
        })
    }

    /// Without one of the versions that were seen, another would count or the same one from another time.
    fn keep_all(&self, record: &Record) -> Result<(), Trouble> {
        if let Some(commit) = self.lost(record) {
            let what =
                format!("{}, and the repository no longer has commit {commit:.10}", self.mirror.describe_damage());
            let remedy = "restore the whole clone from a backup, or choose a commit with `grade collect --student ID --ref NAME`";
            return Err(Trouble::new(what).remedy(remedy));
        }
        record
            .commits()
            .into_iter()
            .filter(|commit| self.mirror.has_whole(commit))
            .try_for_each(|commit| self.mirror.keep(commit))
    }
}
