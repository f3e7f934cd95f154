//! `overlap`: the runs of a series can overlap. `streams` finds that out from a timeline.

use super::rule::{Flag, Rule, key, not_judged};
use super::runs;
use super::streams::{self, Runs};
use super::work::is_partly_hidden;
use crate::assignment::rule::{Checked, Context, Key, ensure};
use crate::judge::call_run::{CallRun, Exchange};
use crate::judge::observe::{Job, Observation, ObservedJob, runs_of_series};
use crate::judge::part_runs::PartRuns;
use crate::judge::project::Tested;
use crate::judge::verdict::Verdict;
use crate::model::evidence::{Action, Evidence, Finding, Reason};
use crate::util::error::Error;
use serde::Deserialize;
use std::collections::BTreeSet;

/// With fewer runs a solution may fairly not bother with streams.
const MIN_RUNS: u32 = 8;

pub const KEY: Key = key::<Overlap>("overlap = true");

#[derive(Debug, Deserialize)]
struct Overlap(Flag);

impl Rule for Overlap {
    fn check_setting(&self, Context { part, .. }: &Context) -> Checked {
        let has_series = part.whole_program.as_ref().is_some_and(|job| job.runs > Some(1));
        let has_runs = part.runs.is_some() || (!part.is_called() && has_series);
        ensure(has_runs, &["overlap"], "only a part with `runs` can overlap them", "remove `overlap`")
    }

    fn check_call(&self, _: &CallRun, _: &PartRuns, _: &mut Verdict) -> Result<(), Error> {
        Ok(())
    }

    /// `seen` says whether earlier records showed an overlap, which settles a doubt about these.
    fn check_cases(&self, records: &[&CallRun], seen: &mut bool, verdict: &mut Verdict) {
        let fullest = records.iter().max_by_key(|record| (record.planned.runs(), record.planned.values()));
        let Some(record) = fullest.filter(|record| record.planned.runs() >= MIN_RUNS) else { return };
        let (timeline, was_seen) = (&record.evidence().timeline, *seen);
        let runs = Runs {
            timeline,
            of_event: runs::attribute(timeline, &record.evidence().launches),
            is_partly_hidden: is_partly_hidden(record),
            simulated: record.simulated,
        };
        streams::check(&runs, record.last_work(), seen, verdict);
        if *seen && !was_seen && !bears_out(&record.exchanges, record.evidence()) {
            let message = "the recorded calls disagree with the order in which the grader saw inputs asked for and outputs delivered, so a person has to judge the overlap";
            verdict.doubts.push(Finding::warning(Reason::NoStreams, message).at(record.last_work()));
        }
    }

    fn check_part(&self, runs: &PartRuns, verdict: &mut Verdict) -> Result<(), Error> {
        if runs.calls.iter().all(|planned| planned.runs() < MIN_RUNS) {
            let message = format!("no case has the {MIN_RUNS} runs that show an overlap, so a person has to judge");
            verdict.doubts.push(Finding::warning(Reason::CutShort, message));
        }
        Ok(())
    }

    /// The overlap is that of its series.
    fn check_job(&self, _: &ObservedJob, _: &mut Verdict) {}

    fn series_reason(&self) -> Option<Reason> {
        Some(Reason::NoStreams)
    }

    fn check_series(&self, Observation { trace, .. }: &Observation, job: &Job, verdict: &mut Verdict) {
        let last = &trace.flow.launches[job.last()];
        streams::check(&runs_of_series(trace, last), last.at(), &mut false, verdict);
    }

    fn check_test(&self, test: &Tested, verdict: &mut Verdict) {
        verdict.doubts.push(not_judged(KEY.name(), test.last_line()));
    }
}

/// The timeline is kept in the student's process. What the judge saw itself must have the same inputs and outputs,
/// and at some time two runs under way. Host functions are exempt from that, since the simulator runs them in turn.
fn bears_out(exchanges: &[Exchange], evidence: &Evidence) -> bool {
    let recorded = evidence.timeline.iter().filter_map(|event| match event.action {
        Action::Fill { run, .. } => Some(Exchange::Filled(run)),
        Action::Deliver { run, .. } => Some(Exchange::Delivered(run)),
        _ => None,
    });
    let (recorded, seen) = (BTreeSet::from_iter(recorded), BTreeSet::from_iter(exchanges.iter().copied()));
    let mut under_way = BTreeSet::new();
    let two_at_once = exchanges.iter().any(|exchange| match exchange {
        Exchange::Filled(run) => under_way.insert(run) && under_way.len() > 1,
        Exchange::Delivered(run) => under_way.remove(run) && under_way.len() > 1,
    });
    let has_host_functions = evidence.timeline.iter().any(|event| matches!(event.action, Action::Callback { .. }));
    (two_at_once || has_host_functions)
        && if evidence.timeline_cut { recorded.is_subset(&seen) } else { recorded == seen }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::evidence::Event;

    #[test]
    fn a_timeline_counts_only_if_the_judge_saw_the_same_and_two_runs_at_once() {
        use Exchange::{Delivered, Filled};
        let fill = |run| Action::Fill { run, address: 0, bytes: 0 };
        let deliver = |run| Action::Deliver { run, address: 0, bytes: 0 };
        let events =
            [fill(0), fill(1), deliver(0), deliver(1)].map(|action| Event { host_thread: 0, at: None, action });
        let claimed = Evidence { timeline: events.into(), ..Evidence::default() };
        assert!(bears_out(&[Filled(0), Filled(1), Delivered(0), Delivered(1)], &claimed));
        assert!(!bears_out(&[Filled(0), Delivered(0), Filled(1), Delivered(1)], &claimed));
        assert!(!bears_out(&[Filled(0), Filled(1), Filled(2), Delivered(0), Delivered(1), Delivered(2)], &claimed));
    }
}
