//! The runs that show what a call's answer depends on. Each is made when first needed, and only once.

use super::call_run::{CallRun, Target};
use super::calls::PlannedCall;
use super::part_runs::PartRuns;
use super::rules::MIN_VALUES;
use crate::assignment::contract::Size;
use crate::model::evidence::{Dependence, Feeding, Spoil, Trace};
use crate::util::error::Error;
use std::cell::RefCell;
use std::collections::HashMap;

/// Fewer uploaded bytes than this are not worth a rehearsal.
pub const FEW_BYTES: u64 = 64;
/// One word that the host takes from the input may be its largest value.
pub const FEW_WORDS: u64 = 2;
/// Each line whose stores the host takes costs a run.
const MOST_SPOILT_LINES: usize = 8;
const COMPARED_CALLS: usize = 4;

#[derive(Default)]
pub struct Traces(RefCell<HashMap<(String, u32, Trace), Experiment>>);

#[derive(Clone, Default)]
struct Experiment {
    dependence: Option<Dependence>,
    returned: Option<f64>,
    is_right: bool,
}

impl<'a> PartRuns<'a> {
    /// The first simulated call that is right, which others are compared with.
    pub fn typical(&self) -> Result<Option<&CallRun<'a>>, Error> {
        Ok(self.inspection()?.into_iter().flatten().find(|record| record.is_clean()))
    }

    /// `None` if the simulator cannot tell.
    pub fn dependence(&self, record: &CallRun) -> Result<Option<Dependence>, Error> {
        let planned = record.planned;
        let first = match &record.report.dependence {
            Some(known) => Some(Dependence::clone(known)),
            None => self.experiment(planned, Trace::On)?.dependence,
        };
        // Only other input shows whether an upload is a table or part of the answer.
        let is_unsure = |Dependence { uploads, .. }: &Dependence| {
            planned.values() > 0 && (uploads.made_bytes >= FEW_BYTES || uploads.words_from_input >= FEW_WORDS)
        };
        if first.as_ref().is_some_and(is_unsure) {
            Ok(self.experiment(planned, Trace::Rehearsal)?.dependence)
        } else {
            Ok(first)
        }
    }

    /// The share of an answer that the host did not take from the device, and that is the same when no kernel runs.
    pub fn share_without_kernels(&self, record: &CallRun, traced: &Dependence) -> Result<f64, Error> {
        let idle = self.experiment(record.planned, Trace::Idle)?.dependence.unwrap_or_default().downloads.missing;
        let missing = &traced.downloads.missing;
        let same = missing.iter().filter(|stretch| idle.contains(stretch)).count();
        Ok(traced.downloads.missing_stretches * same as f64 / missing.len().max(1) as f64)
    }

    /// What the function returns when no kernel runs.
    pub fn returned_without_kernels(&self, record: &CallRun) -> Result<Option<f64>, Error> {
        Ok(self.experiment(record.planned, Trace::Idle)?.returned)
    }

    /// Whether the answer stays just the same when the host gets something else than the kernels wrote.
    pub fn survives(&self, record: &CallRun, spoil: Spoil) -> Result<bool, Error> {
        let spoilt = self.experiment(record.planned, Trace::Spoiling(spoil))?;
        Ok(spoilt.is_right && spoilt.returned == record.returned)
    }

    /// The figures of what feeds the answer. A store feeds nothing if the host ignores it, or if it is always the same.
    pub fn feeding(&self, record: &CallRun) -> Result<Option<Feeding>, Error> {
        let detailed = |ignored_lines| self.experiment(record.planned, Trace::Detailed { ignored_lines });
        let traced = match record.report.dependence.as_deref() {
            None if self.stands_in(record)? => detailed(Vec::new())?.dependence,
            known => known.cloned(),
        };
        let Some(traced) = traced.filter(|trace| !trace.is_cut) else { return Ok(None) };
        let (lines, mut ignored) = (&traced.downloads.lines, Vec::new());
        for &line in lines.keys().take(MOST_SPOILT_LINES).filter(|_| lines.len() > 1 && record.returned.is_some()) {
            ignored.extend((self.survives(record, Spoil::Line(line))? || self.is_constant(line)?).then_some(line));
        }
        // If the host ignores them all, the work is not on the GPU, which is another rule's to say.
        if ignored.is_empty() || ignored.len() == lines.len() {
            return Ok(Some(traced.feeding));
        }
        Ok(detailed(ignored)?.dependence.map(|trace| trace.feeding))
    }

    /// Whether a line stores the same in calls of one case that give different answers, as a count of the samples does.
    fn is_constant(&self, line: u32) -> Result<bool, Error> {
        let records = self.inspection()?.unwrap_or_default();
        let cases = records.chunk_by(|a, b| a.planned.case.name == b.planned.case.name);
        let mut calls = Vec::from_iter(cases.max_by_key(|calls| calls.len()).unwrap_or_default());
        calls.retain(|call| call.is_clean());
        calls.dedup_by_key(|call| call.returned);
        let mut stored = Vec::new();
        for call in calls.into_iter().take(COMPARED_CALLS) {
            let trace = self.experiment(call.planned, Trace::On)?.dependence;
            stored.extend(trace.and_then(|trace| trace.downloads.lines.get(&line).copied()));
        }
        Ok(stored.len() == COMPARED_CALLS && stored.iter().all(|digest| *digest == stored[0]))
    }

    /// Where the typical call is too long to trace, the longest one that is a good deal shorter takes its place.
    fn stands_in(&self, record: &CallRun) -> Result<bool, Error> {
        let is_cut = |typical: &&CallRun| typical.report.dependence.as_ref().is_some_and(|trace| trace.is_cut);
        let Some(typical) = self.typical()?.filter(is_cut) else { return Ok(false) };
        let length = |call: &CallRun| call.evidence().figure("instructions");
        let will_do = |call: &&CallRun| {
            let has_enough = call.planned.values() >= typical.planned.values().min(MIN_VALUES);
            call.is_clean() && call.planned.repeat == 0 && has_enough && 4 * length(call) <= length(typical)
        };
        let longest = self.inspection()?.into_iter().flatten().filter(will_do).max_by_key(|call| length(call));
        Ok(longest.is_some_and(|longest| std::ptr::eq(longest, record)))
    }

    /// A rehearsal is the same case with other input, just before the traced call.
    fn experiment(&self, planned: &PlannedCall, kind: Trace) -> Result<Experiment, Error> {
        let key = (planned.case.name.clone(), planned.repeat, kind.clone());
        if planned.case.size == Size::Gpu {
            return Ok(Experiment::default());
        } else if let Some(known) = self.traces.0.borrow().get(&key) {
            return Ok(known.clone());
        }
        let [mut first, mut second] = [planned.clone(), planned.clone()];
        (first.trace, second.trace) = (kind.clone(), Trace::On);
        let calls = if kind == Trace::Rehearsal {
            first.repeat += planned.case.repeat;
            vec![&first, &second]
        } else {
            vec![&first]
        };
        let records = self.judge.run_calls(Target { to_the_end: false, ..self.target(None) }, &calls)?;
        let last = records.into_iter().nth(calls.len() - 1).filter(|record| kind == Trace::Idle || record.is_clean());
        let found = last.map_or_else(Experiment::default, |record| Experiment {
            is_right: record.is_clean(),
            dependence: record.report.dependence.map(|trace| *trace),
            returned: record.returned,
        });
        self.traces.0.borrow_mut().insert(key, found.clone());
        Ok(found)
    }
}
