//! The student's other versions, which could do better than the one that counts. Only grading tells whether it has
//! left them any room, so the gate decides which of them hold the result.

use super::choice::{Choice, Rules};
use super::inspection::Inspection;
use super::record::Record;
use super::timeline::{self, Version};
use crate::intake::source::git::{Revision, Topic};
use crate::model::result::{Open, Rival};
use git2::Oid;

impl Inspection<'_> {
    pub(super) fn rivals(&self, record: &Record, choice: &Choice, rules: &Rules) -> Vec<Rival> {
        let (history, repository, chosen) = (self.history, &self.mirror.repository, choice.version.commit);
        let days = |version: &Version| rules.days_late(rules.time(version));
        let (own_topic, own_days) = (history.topic(chosen), days(&choice.version));
        let earns =
            |days| rules.policy.earns(days, rules.max_points) && (days == 0 || !self.course.is_a_resubmission());
        let when_late = if rules.policy.is_unset() { Open::LaterVersion } else { Open::BetterVersion };
        let doubt = |days| if days > own_days { when_late } else { Open::OtherBranch };
        let mut found = Vec::new();

        // An earlier version is a draft that the student has replaced, unless it was passed over for its interface.
        let is_passed_over = |it: &&Version| own_topic == Topic::Ours && history.topic(it.commit) == Topic::Program;
        for version in choice.earlier.iter().filter(is_passed_over) {
            found.push((version.commit, version.label.clone(), days(version), Open::BetterVersion));
        }
        let on_branch = if self.course.wants_requests() { timeline::of_branch(record, repository) } else { Vec::new() };
        let unrequested = on_branch.iter().rfind(|it| days(it) > own_days && earns(days(it)));
        for version in choice.later.iter().chain(unrequested).filter(|it| earns(days(it))) {
            if history.topic(version.commit) >= own_topic.min(Topic::Program) {
                found.push((version.commit, version.label.clone(), days(version), doubt(days(version))));
            }
        }
        for (branch, days) in self.other_branches(chosen, own_days).into_iter().filter(|(_, days)| earns(*days)) {
            let topic = history.topic(branch.commit);
            if topic > own_topic || topic >= Topic::Program && branch.is_newer_than(chosen, repository) {
                found.push((branch.commit, branch.label, days, doubt(days)));
            } else if topic == own_topic && topic >= Topic::Program {
                // Most older branches are experiments, or were squashed into what counts.
                found.push((branch.commit, branch.label, days, Open::EarlierWork));
            }
        }

        found.retain(|(commit, ..)| !self.is_the_same_work(*commit, chosen));
        let rival = |(commit, label, days, doubt): (Oid, String, u32, Open)| {
            let (penalty_percent, penalty_points) = rules.policy.penalty(days);
            let has_other_code = history.code(commit) != history.code(chosen);
            Rival { commit: commit.to_string(), label, penalty_percent, penalty_points, has_other_code, doubt }
        };
        found.into_iter().map(rival).collect()
    }

    /// The cheapest version that costs less, and differs only in documents or in what may be another assignment's.
    pub(super) fn earlier_equal<'c>(&self, choice: &'c Choice, rules: &Rules) -> Option<&'c Version> {
        let (history, chosen) = (self.history, choice.version.commit);
        let cost = |version| rules.policy.cost(rules.days_late(rules.time(version)), rules.max_points);
        let lacks_the_write_up =
            |commit| self.selection.reads_documents && 2 * history.prose(commit) < history.prose(chosen);
        let is_equal = |commit| {
            self.is_the_same_work(commit, chosen)
                || history.code(commit).is_some_and(|code| Some(code) == history.code(chosen))
                    && history.topic(chosen) != Topic::NoCode
                    && !lacks_the_write_up(commit)
        };
        choice.earlier.iter().find(|earlier| cost(earlier) != cost(&choice.version) && is_equal(earlier.commit))
    }

    /// Where the work may be although nothing was `chosen`, or nothing with as much to show: another branch, or a pull
    /// request that hands nothing in. The roster may merely lack the account that it is from.
    pub(super) fn elsewhere(&self, record: &Record, chosen: Option<&Version>) -> Option<String> {
        let history = self.history;
        let own = chosen.map_or(Topic::NoCode, |version| history.topic(version.commit));
        let branch = self.usual_branch().filter(|_| chosen.is_none()).and_then(|usual| {
            Some(history.branches_with_more(|| history.topic(usual.commit), Some(usual.commit)).pop()?.label)
        });
        branch.or_else(|| {
            let has_more = |head| history.topic(head) > own;
            let request = record.foreign_requests.iter().rfind(|request| request.head.parse().is_ok_and(has_more))?;
            Some(format!("pull request {}", request.number))
        })
    }

    /// The commits of other branches that `chosen` has not taken in, each with the late days that its date gives.
    fn other_branches(&self, chosen: Oid, own_days: u32) -> Vec<(Revision, u32)> {
        let (history, repository) = (self.history, &self.mirror.repository);
        let Some(usual) = self.usual_branch() else { return Vec::new() };
        let days = |commit| Some(self.rules.days_late(timeline::date(repository, commit)?));
        let mut found = Vec::new();
        for tip in Revision::all_branches(repository).into_iter().filter(|tip| tip.commit != usual.commit) {
            // A later push must not hide what the branch had in time.
            let first_parents = std::iter::successors(repository.find_commit(tip.commit).ok(), |it| it.parent(0).ok());
            let in_time = first_parents.map(|it| it.id()).find(|it| days(*it).is_some_and(|days| days <= own_days));
            let commits = in_time.filter(|commit| *commit != tip.commit).into_iter().chain([tip.commit]);
            found.extend(commits.filter_map(|commit| Some((Revision { commit, ..tip.clone() }, days(commit)?))));
        }
        // The course's branch has better times for what it holds too.
        found.retain(|(Revision { commit, .. }, _)| {
            let is_taken_in = *commit == chosen || repository.graph_descendant_of(chosen, *commit).unwrap_or(false);
            !is_taken_in && history.work(*commit) != history.work(usual.commit)
        });
        found
    }

    /// Whether they differ at most in files that may have been changed for another assignment.
    fn is_the_same_work(&self, one: Oid, other: Oid) -> bool {
        let (history, settings) = (self.history, &self.course.settings);
        let is_for_one = settings.repository.as_ref().is_some_and(|pattern| pattern.contains("{assignment}"));
        let assignments = self.course.schedule.in_order().into_iter().filter(|name| super::rounds::split(name).1 == 0);
        let has_others = assignments.count() > 1;
        let own = |commit| history.own_work(commit, has_others);
        history.has_the_same_work(one, other)
            || !is_for_one && settings.folder.is_none() && own(one).is_some_and(|work| Some(work) == own(other))
    }
}
