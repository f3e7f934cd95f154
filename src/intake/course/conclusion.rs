//! From the record of a repository to the commit that counts, what it costs, and what is in doubt.

use super::Lateness;
use super::choice::{Choice, Rules};
use super::collect::Collected;
use super::deadline::Unproven;
use super::explanation::{self, Explanation};
use super::inspection::Inspection;
use super::record::{Pin, Record};
use super::timeline::{self, TimeSource, Version};
use crate::intake::source::git::{Revision, Topic};
use crate::intake::source::{NotFetched, Place};
use crate::model::result::{Open, Rival};
use crate::util::error::{OrTrouble, Trouble};
use git2::Oid;
use jiff::Timestamp;
use std::collections::BTreeSet;

fn doubt_the_change(since: Oid, collected: &mut Collected) {
    collected.submission.doubts.push(Open::SharedChange);
    collected.notes.push(format!(
        "only documents, or files that other assignments may share, have changed since commit {:.10}",
        since.to_string()
    ));
}

impl Inspection<'_> {
    pub(super) fn conclude(&self, record: &mut Record, collected: &mut Collected) -> Result<(), NotFetched> {
        let mirror = self.mirror;
        // The time first seen is no ground for a penalty while the host knows a better one and does not tell.
        let rules = &Rules {
            unproven: if record.no_pushes.is_some() { Unproven::Flag } else { self.rules.unproven },
            ..self.rules
        };
        let named = self.selection.names_a_revision().then(|| Revision::select(&mirror.repository, self.selection));
        let named = named.transpose()?;
        let is_chosen = named.is_some() || record.pinned.is_some();
        let going_by = |unproven| Rules { unproven, ..*rules };
        let mut believed = self.choose(record, named.as_ref(), &going_by(Unproven::Flag));
        if let Ok(choice) = &believed
            && let Some((before, may_be_mended)) = self.graded_before(&choice.version)
        {
            if !may_be_mended {
                let is_elsewhere = |rival: &Rival| rival.doubt == Open::OtherBranch;
                let is_elsewhere = !is_chosen && self.rivals(record, choice, rules).iter().any(is_elsewhere);
                collected.submission.doubts.extend(is_elsewhere.then_some(Open::OtherBranch));
                return Err(NotFetched::nothing(super::rounds::UNCHANGED));
            }
            if !is_chosen {
                doubt_the_change(before, collected);
            }
        }
        if !is_chosen {
            let version = believed.as_ref().ok().map(|choice| &choice.version);
            let other = self.elsewhere(record, version);
            collected.notes.extend(other.iter().map(|label| format!("{label} has newer changes, which do not count")));
            let is_unsure = version.is_some_and(|version| self.may_be_earlier_work(version));
            let is_unasked = self.course.wants_requests() && record.requests.is_none() && believed.is_ok();
            let is_replaced =
                rules.policy.replaces_on_time && version.is_some_and(|it| rules.days_late(it.earliest) > 0);
            let lost = explanation::overwritten(record, mirror, rules, &self.course.zone).filter(|_| !is_replaced);
            let is_on_time = |number: &u64| {
                let mut requests = record.requests.iter().flatten();
                requests.any(|request| request.number == *number && rules.days_late(request.opened) == 0)
            };
            let lost_request = record.last_lost_request(mirror).filter(is_on_time);
            let has_a_lost_rival = version.and_then(|it| it.request).is_some_and(|it| lost_request > Some(it));
            let is_elsewhere = other.is_some() || lost.is_some() || has_a_lost_rival;
            if let (Err(NotFetched::Student(finding)), Some(lost)) = (&mut believed, lost) {
                finding.message += &format!("; {lost}");
            }
            let has_code = |head: &Version| self.history.topic(head.commit) != Topic::NoCode;
            let lacks_a_request = self.course.wants_requests()
                && matches!(believed, Err(NotFetched::Student(_)))
                && timeline::of_branch(record, &mirror.repository).last().is_some_and(has_code);
            let is_replaceable = believed.as_ref().is_ok_and(|choice| {
                rules.is_replaceable(rules.days_late(rules.time(&choice.version)), Timestamp::now())
            });
            let unrequested = believed.as_ref().ok().and_then(|choice| self.unrequested(record, &choice.version));
            collected.notes.extend(unrequested.iter().map(|Version { commit, label, .. }| {
                format!(
                    "commit {:.10} of {label} came in time, but no pull request handed it in then",
                    commit.to_string()
                )
            }));
            let doubts = [
                (is_replaceable, Open::Replaceable),
                (is_unsure && rules.is_running(Timestamp::now()), Open::LateDays),
                (is_elsewhere, Open::OtherBranch),
                (is_unasked, Open::UnknownRequests),
                ((lacks_a_request || unrequested.is_some()) && !is_elsewhere, Open::NoRequest),
                (believed.is_ok() && rules.is_slipping(Timestamp::now()), Open::SlipDays),
            ];
            collected.submission.doubts.extend(doubts.iter().filter(|(applies, _)| *applies).map(|(_, doubt)| *doubt));
        }
        let is_covered = self.course.is_scheduled();
        let believed = match believed {
            Err(why) => {
                let is_open = !is_covered && record.decide("", None, true, self.deciding).is_none();
                collected.submission.doubts.extend(is_open.then_some(Open::NoDeadline));
                return Err(why);
            }
            Ok(choice) => choice,
        };
        let seen = self.choose(record, named.as_ref(), &going_by(Unproven::Late))?;
        let outcome = |version: &Version, time| {
            let work = self.history.work(version.commit).unwrap_or_else(|| version.commit.to_string());
            (work, rules.policy.cost(rules.days_late(time), rules.max_points))
        };
        let (least, most) =
            (outcome(&believed.version, believed.version.earliest), outcome(&seen.version, seen.version.latest));
        let doubt = match is_covered {
            true => (rules.unproven == Unproven::Flag && least != most).then_some(Open::UnprovenTime),
            false => Some(Open::NoDeadline),
        };
        let decision = record.decide(&least.0, rules.deadline, doubt.is_some(), self.deciding);
        let (choice, rules) = match (decision.as_ref().map(|decision| decision.lateness), rules.unproven) {
            (Some(Lateness::Most), _) | (None, Unproven::Late) => (seen, going_by(Unproven::Late)),
            _ => (believed, going_by(Unproven::Flag)),
        };
        collected.place = Place::Commit {
            origin: self.remote.url().into(),
            repository: mirror.repository.path().to_owned(),
            commit: choice.version.commit.to_string(),
            label: choice.version.label.clone(),
        };
        let are_days_named = decision.as_ref().is_some_and(|decision| matches!(decision.lateness, Lateness::Days(_)));
        if let Some(earlier) = self.earlier_equal(&choice, &rules).filter(|_| !are_days_named) {
            doubt_the_change(earlier.commit, collected);
        }
        if !is_chosen {
            let rivals = self.rivals(record, &choice, &rules);
            let is_a_branch = |rival: &&Rival| rival.label != choice.version.label && rival.doubt == Open::OtherBranch;
            let branches = BTreeSet::from_iter(rivals.iter().filter(is_a_branch).map(|rival| &rival.label));
            collected.notes.extend(branches.iter().map(|it| format!("{it} has newer changes, which do not count")));
            collected.submission.rivals = rivals;
        }
        let explanation = Explanation { course: self.course, choice: &choice, record, rules: &rules, is_chosen };
        explanation.fill_in(&mut collected.submission);
        collected.notes.extend(
            explanation.notes(mirror, self.selection.branch.as_deref().filter(|_| self.remote.page().is_none())),
        );
        collected.submission.doubts.extend(doubt.filter(|_| decision.is_none()));
        if let Some(decision) = decision {
            collected.submission.decision = Some(decision.describe());
            if let Lateness::Days(days) = decision.lateness {
                collected.submission.days_late = days;
            }
        }
        Ok(())
    }

    /// Other work that the branch got after the pull request that was `chosen`, and no more days late.
    fn unrequested(&self, record: &Record, chosen: &Version) -> Option<Version> {
        let (Self { history, rules, .. }, repository) = (self, &self.mirror.repository);
        chosen.request?;
        let is_in_time = |version: &Version| {
            let days = rules.days_late(version.earliest);
            rules.policy.covers(days) || days <= rules.days_late(chosen.earliest)
        };
        let last = timeline::of_branch(record, repository).into_iter().rfind(is_in_time)?;
        let is_older = repository.graph_descendant_of(chosen.commit, last.commit).unwrap_or(false);
        let has_as_much = history.topic(last.commit) >= history.topic(chosen.commit);
        (!is_older && has_as_much && history.work(last.commit) != history.work(chosen.commit)).then_some(last)
    }

    /// `named` is what the command line asks for in this run.
    pub(super) fn choose(
        &self,
        record: &Record,
        named: Option<&Revision>,
        rules: &Rules,
    ) -> Result<Choice, NotFetched> {
        let Self { mirror, history, .. } = self;
        let repository = &mirror.repository;
        let on_branch = timeline::of_branch(record, repository);
        let requests = record.requests.as_ref().filter(|_| self.course.wants_requests());
        let of_request = |request| timeline::of_request(request, record, repository);
        let versions = requests.map_or(on_branch.clone(), |requests| requests.iter().flat_map(of_request).collect());
        let for_now = named.map(|named| Pin { commit: named.commit.to_string(), at: Timestamp::now() });
        if let Some(pinned) = for_now.as_ref().or(record.pinned.as_ref()) {
            let commit: Oid = pinned.commit.parse().or_trouble("read the pinned commit")?;
            let first_seen = record.looks.iter().find(|look| look.others.contains(&pinned.commit));
            let latest = first_seen.map_or(pinned.at, |look| look.at.min(pinned.at));
            let earliest =
                timeline::date(repository, commit).filter(|dated| *dated <= latest).unwrap_or(Timestamp::MIN);
            let (label, time_source) = ("pinned".to_owned(), TimeSource::FirstSeen);
            let elsewhere = Version { commit, label, request: None, earliest, latest, time_source };
            let mut known = versions.into_iter().chain(on_branch);
            let mut version =
                known.find(|version| version.commit == commit && version.latest <= pinned.at).unwrap_or(elsewhere);
            version.label = named.map_or(version.label, |named| named.label.clone());
            return Ok(Choice { version, passed_over: None, earlier: Vec::new(), later: Vec::new() });
        }
        let by_code = rules.choose(versions.clone(), |all| history.topic_of_last(all), |all| history.work_of_last(all));
        if let Some(choice) = by_code {
            return Ok(choice);
        }
        if let Some(number) = record.last_lost_request(mirror) {
            let trouble = Trouble::new(format!("the commits of pull request {number} are no longer in the repository"));
            return Err(trouble.remedy("choose a commit with `grade collect --student ID --ref NAME`").into());
        }
        // Answers, or work in another language, are for a marker to judge.
        let topic = |all: &[Oid]| history.other_work_of_last(all).map_or(Topic::NoCode, |_| Topic::Other);
        if let Some(choice) = rules.choose(versions, topic, |all| history.other_work_of_last(all)) {
            return Ok(choice);
        }
        if let Some(foreign) = explanation::foreign_requests(record).next_back() {
            return Err(NotFetched::nothing(foreign));
        }
        Err(match on_branch.last() {
            None => NotFetched::nothing("the repository is empty"),
            Some(head) if requests.is_some() && history.topic(head.commit) != Topic::NoCode => {
                NotFetched::nothing(format!(
                    "{} has code, but no pull request hands it in (the instructor can accept it with `grade collect --ref`)",
                    head.label
                ))
            }
            Some(head) => {
                let other = history.branches_with_more(|| Topic::NoCode, None).pop();
                let but = other.map_or_else(String::new, |Revision { label, .. }| {
                    format!(", but {label} has (the instructor can accept it with `grade collect --student ID --ref {label}`)")
                });
                let missed = self.selection.branch.as_ref().filter(|branch| !branch.eq_ignore_ascii_case(&head.label));
                let missed = missed.map(|branch| format!("there is no branch {branch}, and ")).unwrap_or_default();
                NotFetched::nothing(format!(
                    "{missed}{} has no code of the student's own for this assignment{but}",
                    head.label
                ))
            }
        })
    }
}
