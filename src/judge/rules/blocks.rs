//! `blocks`: the work is done in one block, or on many.

use super::rule::{Rule, key, not_judged};
use super::work::{is_partly_hidden, launches};
use super::{library, span};
use crate::assignment::rule::{Checked, Context, Key, check_is_no_project};
use crate::assignment::whole_program::JobBlocks;
use crate::judge::call_run::CallRun;
use crate::judge::observe::ObservedJob;
use crate::judge::part_runs::PartRuns;
use crate::judge::project::Tested;
use crate::judge::verdict::Verdict;
use crate::model::evidence::{Action, Finding, Reason};
use crate::util::error::Error;
use crate::util::text::grouped;
use serde::Deserialize;

pub const KEY: Key = key::<Blocks>("blocks = 'many'");

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Blocks {
    One,
    Many,
}

impl Rule for Blocks {
    fn check_setting(&self, context: &Context) -> Checked {
        check_is_no_project(context.contract)
    }

    fn check_call(&self, call: &CallRun, _: &PartRuns, verdict: &mut Verdict) -> Result<(), Error> {
        if *self == Self::One {
            check_one(call, verdict);
        }
        Ok(())
    }

    fn check_cases(&self, calls: &[&CallRun], _: &mut bool, verdict: &mut Verdict) {
        if *self == Self::Many {
            check_many(calls, verdict);
        }
    }

    fn check_part(&self, runs: &PartRuns, verdict: &mut Verdict) -> Result<(), Error> {
        if *self == Self::Many { span::check_blocks(runs, verdict) } else { Ok(()) }
    }

    fn job_blocks(&self) -> Option<JobBlocks> {
        Some(if *self == Self::One { JobBlocks::One } else { JobBlocks::Many })
    }

    /// Only a job with the right blocks comes this far.
    fn check_job(&self, _: &ObservedJob, _: &mut Verdict) {}

    fn check_test(&self, test: &Tested, verdict: &mut Verdict) {
        verdict.doubts.push(not_judged(KEY.name(), test.last_line()));
    }
}

fn check_one(record: &CallRun, verdict: &mut Verdict) {
    verdict.doubts.extend(library::doubt_about_blocks(record.evidence()));
    // A kernel that runs before anything has touched the input, to build a table say, may have any shape.
    let is_graders = |address: &u64| record.report.buffers.iter().any(|buffer| buffer.contains(address));
    let copied = record
        .evidence()
        .timeline
        .iter()
        .any(|event| matches!(&event.action, Action::Copy { from, .. } if is_graders(&from.address)));
    let launches = launches(record.evidence());
    let direct = launches.iter().position(|launch| launch.pointers.iter().any(is_graders));
    if let Some(launch) = launches[direct.filter(|_| !copied).unwrap_or(0)..].iter().find(|launch| launch.blocks > 1) {
        let message = format!(
            "`{}` works on {} blocks, but this part is to be done in one",
            launch.kernel,
            grouped(launch.blocks)
        );
        let finding = Finding::error(Reason::WrongLaunchShape, message).at(launch.event.at.clone());
        verdict.findings.push(finding.hint("a block has at most 1024 threads, so let each thread take several values"));
    }
}

/// Goes by the largest case, since a small one may fit a single block.
fn check_many(records: &[&CallRun], verdict: &mut Verdict) {
    let Some(record) = records.iter().max_by_key(|record| record.planned.work()) else { return };
    let launches = launches(record.evidence());
    let doubt = library::doubt_about_blocks(record.evidence());
    if launches.iter().all(|launch| launch.blocks <= 1) && (doubt.is_some() || is_partly_hidden(record)) {
        return verdict.doubts.extend(doubt);
    }
    let Some(widest) = launches.iter().max_by_key(|launch| launch.blocks) else { return };
    if widest.blocks > 1 {
        verdict.facts.push(format!("{} blocks in the largest case", grouped(widest.blocks)));
    } else {
        let message = "no kernel works on more than one block, even in the largest case";
        let finding =
            Finding::error(Reason::NotParallel, message).at(widest.event.at.clone().or_else(|| record.last_work()));
        verdict.findings.push(
            finding
                .hint("one block uses one of the GPU's many multiprocessors: launch a grid that grows with the input"),
        );
    }
}
