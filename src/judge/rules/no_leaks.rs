//! `no_leaks`: the code frees the device memory that it allocates.

use super::rule::{Flag, Needs, Rule, key};
use crate::assignment::rule::Key;
use crate::judge::call_run::CallRun;
use crate::judge::observe::{Observation, ObservedJob, cut_short};
use crate::judge::part_runs::PartRuns;
use crate::judge::process::Ending;
use crate::judge::project::Tested;
use crate::judge::verdict::Verdict;
use crate::model::evidence::{Action, Finding, MemoryKind, Reason, Severity};
use crate::util::error::Error;
use serde::Deserialize;
use std::collections::BTreeMap;

pub const KEY: Key = key::<NoLeaks>("no_leaks = true");

#[derive(Debug, Deserialize)]
struct NoLeaks(Flag);

/// The runtime reports the leaks of every call and test, so those need no check. A job has none of its own.
impl Rule for NoLeaks {
    fn needs(&self) -> Needs {
        Needs { leaks: true, ..Needs::default() }
    }

    fn check_call(&self, _: &CallRun, _: &PartRuns, _: &mut Verdict) -> Result<(), Error> {
        Ok(())
    }

    fn check_cases(&self, _: &[&CallRun], _: &mut bool, _: &mut Verdict) {}

    fn check_part(&self, _: &PartRuns, _: &mut Verdict) -> Result<(), Error> {
        Ok(())
    }

    fn check_job(&self, _: &ObservedJob, _: &mut Verdict) {}

    fn check_test(&self, _: &Tested, _: &mut Verdict) {}

    /// Pinned memory is the host's, and the system frees that.
    fn check_program(&self, observation: &Observation, verdict: &mut Verdict) {
        let (ended, mut live) = (&observation.trace.ended, BTreeMap::new());
        for event in &ended.evidence.timeline {
            match event.action {
                Action::Allocate { place, .. } if matches!(place.kind, MemoryKind::Device | MemoryKind::Managed) => {
                    _ = live.insert(place.address, &event.at)
                }
                Action::Free { address } => _ = live.remove(&address),
                _ => {}
            }
        }
        let is_on_device = |finding: &&Finding| {
            finding.reason == Reason::Leak
                && (ended.evidence.timeline_cut || live.values().any(|at| **at == finding.at))
        };
        let leaks = ended
            .evidence
            .findings
            .iter()
            .filter(is_on_device)
            .map(|leak| Finding { severity: Severity::Error, ..leak.clone() });
        let leaks: Vec<Finding> = leaks.collect();
        match &ended.how {
            Ending::Troubled(trouble) => verdict.trouble = Some(trouble.clone()),
            Ending::Stopped => verdict.trouble = Some(cut_short()),
            Ending::Failed(cause) if !live.is_empty() => verdict.findings.push(Finding::clone(cause)),
            Ending::Exited(1..) if observation.trace.flow.has_estimates() && !leaks.is_empty() => {
                let message = "the program gave up when the simulator skipped some of its repeats, so a person has to judge whether it frees its memory";
                verdict.doubts.push(Finding::warning(Reason::Leak, message).at(leaks[0].at.clone()));
            }
            Ending::Exited(_) | Ending::Failed(_) => verdict.findings.extend(leaks),
        }
    }
}
