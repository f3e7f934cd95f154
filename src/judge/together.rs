//! Runs that are quicker for several parts at once. What they leave undone, each part does by itself.

use super::call_run::{CallRun, Target};
use super::part_runs::PartRuns;
use super::{Judge, criterion};
use crate::assignment::contract::Size;
use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError};

impl Judge<'_> {
    /// Small cases have too few blocks to keep several cores busy, so the parts are inspected side by side.
    pub(super) fn inspect_side_by_side(&self, all_runs: &mut BTreeMap<&str, PartRuns>) {
        let mut waiting = Vec::from_iter(all_runs.values_mut());
        waiting
            .sort_by_key(|part_runs| Reverse(part_runs.up_to(Size::Small).iter().map(|call| call.work()).sum::<u64>()));
        let (threads, waiting) = (self.settings.jobs.min(waiting.len()), Mutex::new(waiting.into_iter()));
        let next = || waiting.lock().unwrap_or_else(PoisonError::into_inner).next();
        std::thread::scope(|scope| {
            for _ in 0..threads {
                // The part keeps its runs and experiments, failed ones too, for the criterion that asks.
                let inspect = || std::iter::from_fn(next).for_each(|part_runs| _ = self.passes_inspection(part_runs));
                scope.spawn(crate::util::log::in_this_span(inspect));
            }
        });
    }

    fn passes_inspection(&self, part_runs: &PartRuns) -> bool {
        let part = Some(part_runs.calls[0].part_id);
        let mut own = self.plan.criteria.iter().filter(|criterion| criterion.part.as_deref() == part);
        own.any(|criterion| criterion::passes_inspection(criterion, part_runs))
    }

    /// Contexts queue on a GPU, so parts that have passed on the simulator share one process there.
    /// Only a pass is taken from it: any other part is tried in a process of its own.
    pub(super) fn share_a_context(&self, all_runs: &BTreeMap<&str, PartRuns>) {
        let Some(gpu) = self.machine.gpu() else { return };
        let is_promising =
            |part_runs: &&PartRuns| part_runs.calls[0].part.prints().is_none() && self.passes_inspection(part_runs);
        let mut parts = Vec::from_iter(all_runs.values().filter(is_promising));
        let Some(library) = parts.first().map(|part_runs| part_runs.library) else { return };
        parts.retain(|part_runs| part_runs.library.path == library.path);
        if parts.len() < 2 {
            return;
        }
        let calls: Vec<_> = parts.iter().flat_map(|part_runs| part_runs.calls).collect();
        let records =
            gpu.cards.shared(|card| self.run_calls(Target { library, card: Some(card), to_the_end: false }, &calls));
        let mut records = records.into_iter().flatten();
        for part_runs in parts {
            let own: Vec<CallRun> = records.by_ref().take(part_runs.calls.len()).collect();
            let limit = self.settings.allowance.limits(&part_runs.up_to(Size::Gpu), false).cpu.as_secs_f64();
            let in_time = own.iter().map(|record| record.report.seconds).sum::<f64>() < limit;
            if !own.iter().all(CallRun::is_clean) {
                part_runs.has_failed_once.set(true);
            } else if own.len() == part_runs.calls.len() && in_time {
                part_runs.adopt(own);
            }
        }
    }
}
