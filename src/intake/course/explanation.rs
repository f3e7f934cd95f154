//! Tells of the chosen version: when it was handed in, how that is known, what it costs, and what else to know.

use super::choice::{Choice, Rules};
use super::record::Record;
use super::timeline::TimeSource;
use super::{Course, deadline};
use crate::intake::source::git::Mirror;
use crate::model::result::{PullRequest, Submission};
use jiff::Timestamp;
use jiff::tz::TimeZone;

pub struct Explanation<'a> {
    pub course: &'a Course,
    pub choice: &'a Choice,
    pub record: &'a Record,
    pub rules: &'a Rules<'a>,
    /// By the instructor, and not by the rules.
    pub is_chosen: bool,
}

/// A note on the last push that was on time, if its commit can no longer be had.
pub fn overwritten(record: &Record, mirror: &Mirror, rules: &Rules, zone: &TimeZone) -> Option<String> {
    let push =
        record.pushes.iter().rfind(|push| rules.days_late(push.at) == 0).filter(|push| !mirror.has(&push.commit))?;
    let time = deadline::show(push.at, zone);
    Some(format!("commit {:.10}, pushed {time}, was overwritten before it was collected", push.commit))
}

/// A note on each pull request that hands nothing in.
pub fn foreign_requests(record: &Record) -> impl DoubleEndedIterator<Item = String> {
    record.foreign_requests.iter().map(|request| {
        let owner = request.fork_of.as_deref().filter(|owner| !owner.is_empty()).unwrap_or("an unknown account");
        let from = match &request.other_branch {
            Some(branch) => format!("{branch} in the fork of {owner}, and another branch is handed in"),
            None => format!("the fork of {owner}, which is not the student's account on the roster"),
        };
        format!("pull request {} (commit {:.10}) does not count: it is from {from}", request.number, request.head)
    })
}

impl Explanation<'_> {
    /// The late days that are charged, and the most that there can be.
    fn days(&self) -> (u32, u32) {
        let version = &self.choice.version;
        (self.rules.days_late(self.rules.time(version)), self.rules.days_late(version.latest))
    }

    fn is_unproven(&self) -> bool {
        let (charged, possible) = self.days();
        possible > charged
    }

    fn show(&self, time: Timestamp) -> String {
        deadline::show(time, &self.course.zone)
    }

    pub fn fill_in(&self, submission: &mut Submission) {
        let version = &self.choice.version;
        let source = match version.time_source {
            TimeSource::Push => "the host's record of the push",
            TimeSource::Request => "the host's record of the pull request",
            TimeSource::FirstSeen => "the time the grader first saw the commit",
        };
        let doubt = if self.is_unproven() { "; it may have been pushed earlier" } else { "" };
        submission.handed_in_at = Some(version.latest);
        submission.time_source = Some(format!("{source}{doubt}"));
        submission.days_late = self.days().0;
        let mut requests = self.record.requests.iter().flatten();
        if let Some(request) = requests.find(|request| Some(request.number) == version.request) {
            let lecturer = self.course.settings.lecturer.as_ref().map(|login| login.trim_matches(['@', ' ']));
            submission.pull_request = Some(PullRequest { number: request.number, url: request.url.clone() });
            submission.review_requested =
                lecturer.map(|login| request.reviewers.iter().any(|asked| asked.eq_ignore_ascii_case(login)));
        }
    }

    /// `branch` is the one that students were to use.
    pub fn notes(&self, mirror: &Mirror, branch: Option<&str>) -> Vec<String> {
        let (version, (charged, possible)) = (&self.choice.version, self.days());
        let unproven = self.is_unproven().then(|| {
            format!(
                "the time of this hand-in is unproven: it was there by {}, and only its commit date, which anyone can \
                 set, says that it came earlier; it is between {charged} and {possible} days late",
                self.show(version.latest)
            )
        });
        let unproven = unproven.map(|note| match &self.record.no_pushes {
            Some(why) => format!("{note}; the host did not list the pushes: {why}"),
            None => note,
        });
        if self.is_chosen {
            return unproven.into_iter().chain(["the instructor chose this commit".into()]).collect();
        }
        let newer = self.choice.passed_over.as_ref().map(|newer| {
            format!("the newer commit {:.10} of {} does not count", newer.commit.to_string(), newer.label)
        });
        let gone = self.record.last_lost_request(mirror).filter(|number| Some(*number) > version.request);
        let gone = gone.map(|number| format!("the commits of pull request {number} are no longer in the repository"));
        let lost = overwritten(self.record, mirror, self.rules, &self.course.zone);
        let instead = if self.course.wants_requests() {
            self.record.requests.is_none().then(|| "the host was not asked for pull requests".to_owned())
        } else {
            let missed = branch.filter(|branch| !branch.eq_ignore_ascii_case(&version.label));
            missed.map(|branch| format!("there was no branch {branch}"))
        };
        let instead = instead.map(|why| format!("{why}, so {} was graded", version.label));
        [unproven, newer, gone, lost, instead].into_iter().flatten().chain(foreign_requests(self.record)).collect()
    }
}
