//! Collects what each group has handed in, and keeps the record of it.

use super::choice::Rules;
use super::inspection::Inspection;
use super::{COLLECTED, Course, Deciding, Group};
use crate::intake::source::git::{History, Mirror, Remote, Topic};
use crate::intake::source::{self, HandIn, NotFetched, Place, Selection};
use crate::model::result::{Open, SlipDays, Submission};
use crate::util::error::{OrTrouble, Trouble};
use crate::util::log;
use crate::util::{access, files};
use jiff::Timestamp;
use rayon::prelude::*;
use std::collections::BTreeSet;
use std::io::Write;
use std::path::PathBuf;

/// Hosts limit how many requests one user may have open.
const CONNECTIONS: usize = 6;

pub struct Collector<'a> {
    pub course: &'a Course,
    pub selection: &'a Selection,
    pub deciding: Option<&'a Deciding>,
}

/// When a repository is fetched.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Refresh<'a> {
    /// Only until something has been found after the deadline. From then on that is pinned.
    UntilPinned,
    Always,
    /// This deadline has just passed while the grader waited for it, so what is there now was on time.
    AtDeadline(Timestamp),
    /// And the given branch, tag or commit counts from now on.
    Pin(&'a str),
    /// And the rules decide again.
    Unpin,
}

/// What a group handed in.
#[derive(Debug, Clone)]
pub struct Collected {
    pub place: Place,
    pub submission: Submission,
    pub notes: Vec<String>,
}

/// What holds for all groups that are collected together.
pub(super) struct Run<'a> {
    pub refresh: Refresh<'a>,
    /// The files of their records, and of those of the course's other groups.
    pub records: BTreeSet<PathBuf>,
    /// An extension names nobody on the roster, in this run or with a result.
    pub has_a_stray_extension: bool,
}

impl Collector<'_> {
    /// Collects from several repositories at a time, and shows how far it is.
    pub fn collect_all(&self, groups: &[Group], refresh: Refresh) -> Result<Vec<Collected>, Trouble> {
        access::close(&self.course.folder.join(COLLECTED));
        let pool = rayon::ThreadPoolBuilder::new().num_threads(CONNECTIONS).build().or_trouble("start threads")?;
        let progress = log::above(indicatif::ProgressBar::new(groups.len() as u64));
        let record = |group: &Group| self.course.own_file(group, "json");
        let records = groups.iter().chain(&self.course.groups).map(record).collect();
        let has_a_stray_extension = self.course.has_a_stray_extension(groups.iter().map(|group| &group.name));
        let run = Run { refresh, records, has_a_stray_extension };
        let collect = |group| (self.collect(group, &run), progress.inc(1)).0;
        let everyone = pool.install(|| groups.par_iter().map(collect).collect());
        progress.finish_and_clear();
        Ok(everyone)
    }

    /// A failure is a [`Place::Nowhere`], so that the class goes on.
    fn collect(&self, group: &Group, run: &Run) -> Collected {
        let _student = log::about_student(&group.name);
        let (deadline, policy) = (self.course.deadline(group), &self.course.late_policy(group));
        let rules = Rules {
            deadline: deadline.as_ref(),
            policy,
            unproven: policy.unproven,
            max_points: self.selection.max_points,
            shares_files: self.selection.folder.is_some(),
        };
        let is_early = deadline.is_some() && rules.days_late(Timestamp::now()) == 0;
        let submission = Submission {
            deadline: deadline.as_ref().map(|deadline| deadline.at.timestamp()),
            extended: deadline.as_ref().is_some_and(|deadline| deadline.extended),
            time_zone: self.course.zone.iana_name().map(String::from),
            team: group.members[0].team.clone(),
            doubts: Vec::from_iter(is_early.then_some(Open::NotDue)),
            ..Submission::default()
        };
        let mut collected = Collected { place: group.place.clone(), submission, notes: Vec::new() };
        let outcome = match &group.place {
            Place::Nowhere { why, .. } if why.is_nothing() || !group.is_elsewhere => Ok(()),
            Place::Remote(remote) => self.examine(group, remote, rules, run, &mut collected),
            _ => self.date_files(group, &rules, run, &mut collected),
        };
        let submission = &mut collected.submission;
        let is_too_late = self.course.is_a_resubmission() && submission.days_late > 0;
        let outcome = outcome.and_then(|()| match is_too_late {
            true => Err(NotFetched::nothing("it came after the deadline for resubmissions")),
            false => Ok(()),
        });
        let is_missing = |why: &NotFetched| matches!(why, NotFetched::Student(_));
        let has_nothing = outcome.as_ref().is_err_and(is_missing)
            || matches!(&group.place, Place::Nowhere { why, .. } if is_missing(why));
        let is_behind = (has_nothing || submission.days_late > 0) && !submission.extended;
        submission
            .doubts
            .extend((is_behind && self.course.schedule.has_overtaken(group)).then_some(Open::EarlyExtension));
        submission.doubts.extend((is_behind && run.has_a_stray_extension).then_some(Open::StrayExtension));
        (submission.penalty_percent, submission.penalty_points) = policy.penalty(submission.days_late);
        let used = policy.slip_days_for(submission.days_late, rules.max_points);
        submission.slip_days = policy.slip_days.map(|available| SlipDays { used, available });
        submission.doubts.extend(self.course.may_lack_slip_days(group, used).then_some(Open::UnknownSlipDays));
        submission.doubts.extend((has_nothing && self.course.is_a_resubmission()).then_some(Open::NotResubmitted));
        let terms = self.course.terms(&group.members[0].id).map(|terms| submission.terms = Some(terms));
        if let Err(why) = terms.map_err(NotFetched::from).and(outcome) {
            collected.place = Place::Nowhere { origin: group.place.origin(), why };
        }
        collected
    }

    /// Writes the files that count to `collected/ASSIGNMENT/NAME.zip`, for people and other tools.
    pub fn archive(&self, group: &Group, place: &Place) -> Result<(), NotFetched> {
        let snapshot = source::fetch(&HandIn::new(&group.name, None, place.clone()), self.selection)?;
        let pack = || -> zip::result::ZipResult<Vec<u8>> {
            let mut zip = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
            for (path, bytes) in &snapshot.files {
                zip.start_file(path, zip::write::SimpleFileOptions::default())?;
                zip.write_all(bytes)?;
            }
            Ok(zip.finish()?.into_inner())
        };
        Ok(files::write_derived(&self.course.own_file(group, "zip"), &pack().or_trouble("pack the files")?)?)
    }

    fn examine(
        &self,
        group: &Group,
        remote: &Remote,
        rules: Rules,
        run: &Run,
        collected: &mut Collected,
    ) -> Result<(), NotFetched> {
        let Self { course, selection, deciding, .. } = *self;
        let mirror = &Mirror::open(&course.file(group, "repositories", "git"))?;
        let history = &History::new(&mirror.repository, selection);
        let inspection = Inspection { course, selection, deciding, group, remote, mirror, history, rules };
        let path = course.own_file(group, "json");
        let outcome = inspection.run(&path, inspection.find_record(&path, &run.records)?, run.refresh, collected);
        let chosen = match &collected.place {
            Place::Commit { commit, .. } => commit.parse().ok(),
            _ => None,
        };
        let Submission { extended, days_late, doubts, .. } = &mut collected.submission;
        let has_newer_work = || {
            let newest = chosen.zip(inspection.usual_branch());
            newest.is_some_and(|(chosen, newest)| history.work(chosen) != history.work(newest.commit))
        };
        let may_be_extended = run.has_a_stray_extension && !*extended && *days_late == 0 && has_newer_work();
        doubts.extend(may_be_extended.then_some(Open::StrayExtension));
        // At the deadline, every second goes to those who are yet to be looked at.
        let has_time = !matches!(run.refresh, Refresh::AtDeadline(_));
        if has_time && group.members.len() > 1 && !matches!(outcome, Err(NotFetched::Trouble(_))) {
            let graded = chosen.map_or((Topic::NoCode, None), |commit| (history.topic(commit), history.work(commit)));
            doubts.extend(self.has_a_members_rival(group, mirror, graded).then_some(Open::OwnRepository));
        }
        outcome
    }
}
