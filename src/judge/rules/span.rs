//! Whether a call is parallel, by its work and its span: the instructions that the answer needs, and their longest chain.

use super::library;
use super::parallel::{self, MIN_VALUES, most_of, serial};
use super::work::launches;
use crate::judge::call_run::CallRun;
use crate::judge::part_runs::PartRuns;
use crate::judge::verdict::Verdict;
use crate::model::evidence::{Effort, Finding, Reason};
use crate::util::error::Error;
use crate::util::text::grouped;

/// The least that work divided by span may be, and what makes up for blocks that hardly have threads.
const LEAST_PARALLELISM: f64 = 3.0;
const AMPLE_PARALLELISM: f64 = 32.0;
/// How many blocks must be able to work at once: below the first it fails, and below the second a person decides.
const LEAST_BLOCKS: [f64; 2] = [1.25, 1.5];
/// A smaller input may fit one block's tile.
const VALUES_FOR_MANY_BLOCKS: u64 = 32_768;

/// `None` where too little was traced to tell. A search needs only the steps that find something.
fn effort(record: &CallRun, part_runs: &PartRuns) -> Result<Option<Effort>, Error> {
    if library::is_used(record.evidence()) || record.planned.part.prints().is_some() {
        return Ok(None);
    }
    let effort = part_runs.dependence(record)?.filter(|trace| !trace.is_cut).map(|trace| trace.effort);
    Ok(effort.filter(|effort| effort.span > 0 && effort.work >= MIN_VALUES.max(record.planned.values() / 2)))
}

fn lone_loads(record: &CallRun) -> u64 {
    let spreads = record.evidence().launches.iter().filter_map(|launch| launch.spread);
    spreads.map(|spread| spread.lone_loads).fold(0, u64::saturating_add)
}

/// The counts of accesses are cheap, and pick the calls to trace beside the typical one. They decide where no trace can.
pub fn check(record: &CallRun, part_runs: &PartRuns, verdict: &mut Verdict) -> Result<(), Error> {
    let (work, mut by_counts) = (record.work(), Verdict::default());
    parallel::check(&work, &mut by_counts);
    let typical = part_runs.typical()?.filter(|_| record.simulated && work.amount >= MIN_VALUES);
    let Some(typical) = typical.filter(|_| parallel::has_threads(work.evidence)) else {
        verdict.absorb(by_counts);
        return Ok(());
    };
    if !std::ptr::eq(record, typical) {
        // A serial set-up is the same in every call, and the typical one's trace has judged it.
        let is_set_up =
            (1..=2 * lone_loads(typical)).contains(&lone_loads(record)) && effort(typical, part_runs)?.is_some();
        if by_counts.is_open() || is_set_up {
            return Ok(());
        }
    }
    let Some(effort) = effort(record, part_runs)? else {
        verdict.absorb(by_counts);
        return Ok(());
    };
    let (parallelism, at) = (effort.distinct_work as f64 / effort.span as f64, effort.at.clone().or(work.last_line));
    let pass = format!(
        "single threads read {} values one after another, for {} inputs",
        grouped(effort.serial.moves),
        grouped(work.values)
    );
    let threads = launches(work.evidence).iter().map(|launch| launch.threads).sum::<u64>().max(1);
    if parallelism < LEAST_PARALLELISM {
        let [distinct, span] = [effort.distinct_work, effort.span].map(grouped);
        let repeated =
            if effort.work > 2 * effort.distinct_work { ", since threads repeat each other's work" } else { "" };
        let message =
            format!("the answer needs {distinct} different instructions{repeated}, and {span} run one after another");
        verdict.findings.push(serial(message).at(at));
    } else if most_of(effort.serial.moves, work.values) {
        let is_only_narrow = !effort.serial.idle_threads && parallelism >= AMPLE_PARALLELISM;
        if most_of(effort.serial.answers, work.output_values) && !is_only_narrow {
            verdict.findings.push(serial(format!("{pass}, and write the output alone")).at(at));
        } else {
            let message = format!("{pass}; a person has to judge whether enough is parallel");
            verdict.doubts.push(Finding::warning(Reason::NotParallel, message).at(at));
        }
    } else if most_of(effort.wasted_arithmetic / threads, work.values)
        && effort.wasted_arithmetic > 8 * effort.arithmetic
    {
        let message = "each thread works on all the values and keeps little of it, so a person has to judge whether they share the work";
        verdict.doubts.push(Finding::warning(Reason::NotParallel, message).at(at));
    }
    Ok(())
}

/// How many blocks' worth of different work can be done at once.
fn blocks_at_once(effort: &Effort) -> f64 {
    let by_work = effort.unshared_work as f64 / effort.busiest_block_work as f64;
    by_work.min(effort.block_spans as f64 / effort.span as f64)
}

/// For a part that launches many blocks: they share the work, and neither repeat it, leave it to one, nor take turns.
pub fn check_blocks(part_runs: &PartRuns, verdict: &mut Verdict) -> Result<(), Error> {
    let Some(typical) = part_runs.typical()? else { return Ok(()) };
    let is_shared = |effort: &Effort| effort.draws_tickets || blocks_at_once(effort) >= LEAST_BLOCKS[1];
    if effort(typical, part_runs)?.is_none_or(|effort| is_shared(&effort)) {
        return Ok(());
    }
    let records = part_runs.inspection()?.into_iter().flatten().rev();
    let alike = records.filter(|record| record.is_clean() && record.planned.is_hidden() == typical.planned.is_hidden());
    let largest = alike.max_by_key(|record| record.planned.values()).unwrap_or(typical);
    let blocks = launches(largest.evidence()).iter().map(|launch| launch.blocks).max().unwrap_or(0);
    if blocks < 2 || (1..VALUES_FOR_MANY_BLOCKS).contains(&largest.planned.values()) {
        return Ok(());
    }
    let Some(effort) = effort(largest, part_runs)?.filter(|effort| !is_shared(effort)) else { return Ok(()) };
    let how = if effort.work > 3 * effort.unshared_work / 2 {
        "they repeat each other's work"
    } else if effort.span > 3 * effort.longest_block_span / 2 {
        "each waits for the one before it"
    } else {
        "the answer needs the work of only one: the others do next to nothing, or the same"
    };
    let (message, at) = (format!("{} blocks are launched, but {how}", grouped(blocks)), effort.at.clone());
    if blocks_at_once(&effort) < LEAST_BLOCKS[0] {
        let finding = Finding::error(Reason::NotParallel, message).at(at.or_else(|| largest.last_work()));
        verdict.findings.push(finding.hint("let blockIdx choose a part of the values for each block"));
    } else {
        verdict
            .doubts
            .push(Finding::warning(Reason::NotParallel, format!("{message}, so a person has to judge")).at(at));
    }
    Ok(())
}
