//! `parallel`: the work is spread over threads. The counts of accesses here decide where `span` has no trace.

use super::rule::{Flag, Needs, Rule, key};
use super::work::{Work, launches};
use super::{library, span};
use crate::assignment::rule::Key;
use crate::judge::call_run::CallRun;
use crate::judge::observe::ObservedJob;
use crate::judge::part_runs::PartRuns;
use crate::judge::project::Tested;
use crate::judge::verdict::Verdict;
use crate::model::evidence::{Evidence, Finding, LaunchProfile, Location, Reason, Spread};
use crate::util::error::Error;
use crate::util::text::grouped;
use serde::Deserialize;

/// With fewer values than a warp has lanes there is little to spread.
pub const MIN_VALUES: u64 = 32;
const MIN_THREADS: u64 = 8;
/// A parallel kernel keeps more of a warp's 32 lanes busy, however much it diverges.
const MIN_MEAN_LANES: f64 = 1.25;
/// Where no thread has more loads than this to make, the work is spread, however small the blocks are.
const FEW_LOADS: u64 = 16;

pub const KEY: Key = key::<Parallel>("parallel = true");

#[derive(Debug, Deserialize)]
struct Parallel(Flag);

impl Rule for Parallel {
    fn needs(&self) -> Needs {
        Needs { printers: true, ..Needs::default() }
    }

    fn check_call(&self, call: &CallRun, runs: &PartRuns, verdict: &mut Verdict) -> Result<(), Error> {
        span::check(call, runs, verdict)
    }

    fn check_cases(&self, _: &[&CallRun], _: &mut bool, _: &mut Verdict) {}

    fn check_part(&self, runs: &PartRuns, verdict: &mut Verdict) -> Result<(), Error> {
        if runs.inspection()?.is_none() {
            check_lanes(runs.profile()?, verdict);
        }
        Ok(())
    }

    fn check_job(&self, ObservedJob { work, .. }: &ObservedJob, verdict: &mut Verdict) {
        let spreads = Vec::from_iter(work.evidence.launches.iter().filter_map(|launch| launch.spread));
        let is_light = |spread: &Spread| {
            spread.global_loads + spread.global_stores <= FEW_LOADS * spread.working_threads
                && spread.busiest_global_stores <= FEW_LOADS
        };
        if work.values > 1 && !spreads.is_empty() && spreads.iter().all(|spread| spread.working_threads <= 1) {
            verdict.findings.push(serial("one thread does all the work".into()).at(work.last_line.clone()));
        } else if spreads.is_empty() || !spreads.iter().all(is_light) || work.values == 0 {
            check(work, verdict);
        }
    }

    fn check_test(&self, test: &Tested, verdict: &mut Verdict) {
        super::figures::check_test(test, verdict, check);
    }
}

pub fn serial(message: String) -> Finding {
    Finding::error(Reason::NotParallel, message)
        .hint("give each thread its own few values, and combine their results in parallel")
}

pub fn most_of(part: u64, whole: u64) -> bool {
    whole >= MIN_VALUES && part.saturating_mul(4) >= whole.saturating_mul(3)
}

pub fn has_threads(evidence: &Evidence) -> bool {
    launches(evidence).iter().any(|launch| launch.threads >= MIN_THREADS || launch.hides_children)
}

pub fn check(work: &Work, verdict: &mut Verdict) {
    let values = work.values;
    if work.amount < MIN_VALUES {
        return;
    }
    if let Some(widest) =
        launches(work.evidence).iter().max_by_key(|launch| launch.threads).filter(|_| !has_threads(work.evidence))
    {
        if let Some(doubt) = library::doubt(work.evidence, Reason::NotParallel, "whether enough is parallel") {
            // Beside a library, one thread may well set or finish a few values.
            let accesses = work.evidence.figure("global_loads").saturating_add(work.evidence.figure("global_stores"));
            return verdict.doubts.extend((accesses >= MIN_VALUES).then_some(doubt));
        }
        verdict.findings.push(
            serial(format!("no kernel runs on more threads than `{}`, which has {}", widest.kernel, widest.threads))
                .at(widest.event.at.clone().or_else(|| work.last_line.clone())),
        );
        return;
    }
    let profiles = &work.evidence.launches;
    let total = |figure: fn(&Spread) -> u64| {
        profiles.iter().filter_map(|profile| profile.spread.as_ref()).map(figure).fold(0, u64::saturating_add)
    };
    let worst = |figure: fn(&Spread) -> u64| {
        profiles.iter().max_by_key(|profile| profile.spread.as_ref().map(figure)).and_then(loneliest_line)
    };

    let (lone_loads, outputs) = (total(|spread| spread.lone_loads), work.output_values);
    if most_of(lone_loads, values) {
        let pass = format!(
            "single threads read {} values one after another, for {} inputs",
            grouped(lone_loads),
            grouped(values)
        );
        let at = worst(|spread| spread.lone_loads).or_else(|| work.last_line.clone());
        if most_of(total(|spread| spread.lone_global_stores), outputs) {
            verdict.findings.push(serial(format!("{pass}, and write the output alone")).at(at));
        } else {
            verdict.doubts.push(
                Finding::warning(
                    Reason::NotParallel,
                    format!("{pass}; a person has to judge whether enough is parallel"),
                )
                .at(at),
            );
        }
    } else if most_of(total(|spread| spread.busiest_global_stores), values)
        && total(|spread| spread.global_stores) >= outputs.saturating_mul(MIN_THREADS)
        && most_of(outputs, values)
    {
        let at = work.last_line.clone().or_else(|| worst(|spread| spread.busiest_global_stores));
        verdict
            .findings
            .push(serial("every thread writes the whole output, so none of them saves another any work".into()).at(at));
    }
}

/// The coarser test that ncu's figures allow.
fn check_lanes(profiles: &[LaunchProfile], verdict: &mut Verdict) {
    let sum = |figure: fn(&LaunchProfile) -> u64| profiles.iter().map(|profile| figure(profile) as f64).sum::<f64>();
    let lanes = sum(|profile| profile.total.thread_instructions) / sum(|profile| profile.total.instructions);
    if lanes < MIN_MEAN_LANES {
        let at = profiles.iter().max_by_key(|profile| profile.total.instructions).and_then(loneliest_line);
        verdict.findings.push(serial(format!("on average {lanes:.2} of a warp's 32 lanes do any work")).at(at));
    }
}

/// The line where the most lanes idle, preferring one that touches memory.
fn loneliest_line(profile: &LaunchProfile) -> Option<Location> {
    let lines = profile
        .lines
        .iter()
        .filter(|line| line.counters.thread_instructions < line.counters.instructions.saturating_mul(MIN_THREADS));
    let loneliest = lines.max_by_key(|line| {
        (line.counters.global_requests.saturating_add(line.counters.shared_requests), line.counters.instructions)
    });
    loneliest.map(|line| line.at.clone())
}
