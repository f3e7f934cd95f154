//! `bank_conflicts`: shared memory is used with few bank conflicts, so its wavefronts stay near the ideal.

use super::figures::not_measured;
use super::library::doubt_about_banks;
use super::rule::{Rule, key};
use crate::assignment::rule::{Checked, Context, Key, check_order, ensure};
use crate::judge::call_run::CallRun;
use crate::judge::observe::ObservedJob;
use crate::judge::part_runs::PartRuns;
use crate::judge::project::Tested;
use crate::judge::verdict::Verdict;
use crate::model::evidence::{Counters, Finding, LaunchProfile, LineProfile, Location, Reason, Severity};
use crate::model::result::{MeasuredRow, Measurements};
use crate::util::error::Error;
use crate::util::text::grouped;
use serde::Deserialize;
use std::collections::BTreeMap;

const BLAMED_LINES: usize = 4;
/// A wavefront too many for this many values is as much as a 16-way conflict for each of them.
const VALUES_PER_EXCESS: u64 = 2;

pub const KEY: Key = key::<Thresholds>("bank_conflicts = { pass = 1.15, fail = 2 }");

/// Up to `pass` a ratio passes, and above `fail` it fails.
#[derive(Debug, Clone, Copy, Deserialize)]
#[serde(deny_unknown_fields)]
struct Thresholds {
    pass: f64,
    fail: f64,
}

impl Rule for Thresholds {
    fn check_setting(&self, _: &Context) -> Checked {
        check_order("bank_conflicts", self.pass, self.fail)?;
        let what = "no kernel needs fewer wavefronts than the ideal";
        ensure(self.pass >= 1.0, &["bank_conflicts"], what, "make `pass` at least 1")
    }

    fn check_call(&self, _: &CallRun, _: &PartRuns, _: &mut Verdict) -> Result<(), Error> {
        Ok(())
    }

    fn check_cases(&self, _: &[&CallRun], _: &mut bool, _: &mut Verdict) {}

    fn check_part(&self, runs: &PartRuns, verdict: &mut Verdict) -> Result<(), Error> {
        let calls = runs.inspection()?.map_or_else(|| runs.real_size(), Ok)?;
        match calls.iter().find_map(|call| doubt_about_banks(call.evidence())) {
            Some(doubt) => verdict.doubts.push(doubt),
            None => check(*self, runs, verdict)?,
        }
        Ok(())
    }

    fn check_job(&self, job: &ObservedJob, verdict: &mut Verdict) {
        match job.trace.simulated {
            true => check_modelled(*self, &job.work.evidence.launches, verdict),
            false => verdict.absorb(not_measured().into()),
        }
    }

    fn check_test(&self, _: &Tested, _: &mut Verdict) {}

    fn check_tested_part(&self, test: &Tested, verdict: &mut Verdict) -> Result<(), Error> {
        match test.simulated() {
            Some(evidence) if let Some(doubt) = doubt_about_banks(evidence) => verdict.doubts.push(doubt),
            Some(evidence) => check_modelled(*self, &evidence.launches, verdict),
            None => verdict.trouble = Some(not_measured()),
        }
        Ok(())
    }
}

fn check(limits: Thresholds, part_runs: &PartRuns, verdict: &mut Verdict) -> Result<(), Error> {
    let modelled =
        part_runs.inspection()?.and_then(|records| records.first()).map(|record| record.evidence().launches.as_slice());
    if let Some(typical) = part_runs.typical()?
        && let Some(trace) = typical.report.dependence.as_ref().filter(|it| !it.is_cut)
        && let Some(launches) = modelled
    {
        // Accesses that feed nothing must not thin out the conflicts of the others, nor stand in for them.
        let [mut of_all, mut of_feeding] = [(); 2].map(|()| Verdict::default());
        rule(limits, total(launches), &[], "the simulator", &mut of_all);
        let method = "the simulator, in the accesses that the answer depends on";
        rule(limits, trace.feeding.counters, &by_line(launches), method, &mut of_feeding);
        if !of_all.fails() && (of_feeding.fails() || of_all.is_open() && trace.feeding.counters.shared_requests == 0) {
            verdict.absorb(of_feeding);
            return Ok(());
        } else if of_all.is_open() && of_all.doubts.is_empty() {
            verdict.doubts.extend(thinned_out(limits, &by_line(launches), part_runs.calls[0].values()));
        }
    }
    // ncu takes long over the lines, and code that passes has none to blame.
    let passes = |launches: &[LaunchProfile]| {
        let Counters { shared_wavefronts: used, shared_wavefronts_ideal: ideal, .. } = total(launches);
        ideal > 0 && used as f64 / ideal as f64 <= limits.pass
    };
    if let Some(modelled) = modelled.filter(|modelled| passes(modelled))
        && let Ok(measured) = part_runs.wavefronts()
        && passes(&measured)
    {
        verdict.measurements.push(table(&by_line(modelled), "the simulator"));
        rule(limits, total(&measured), &[], "ncu", verdict);
        return Ok(());
    }
    let measured = part_runs.judge.machine.gpu().map(|_| part_runs.profile());
    let (launches, method) = match (measured, modelled) {
        (Some(Ok(launches)), _) => (launches, "ncu"),
        (Some(Err(Error::Trouble(trouble))), Some(launches)) => {
            let remedy = trouble.remedy.map_or(String::new(), |remedy| format!(" To measure them, {remedy}."));
            part_runs.note(format!("Bank conflicts were counted by the simulator, because {}.{remedy}", trouble.what));
            (launches, "the simulator")
        }
        (Some(Err(error)), _) => return Err(error),
        (None, launches) => (launches.unwrap_or_default(), "the simulator"),
    };
    let mut lines = by_line(launches);
    let pictures = by_line(modelled.unwrap_or_default());
    for line in &mut lines {
        line.worst_access =
            pictures.iter().find(|picture| picture.at == line.at).and_then(|picture| picture.worst_access.clone());
    }
    if !lines.is_empty() {
        verdict.measurements.push(table(&lines, method));
    }
    rule(limits, total(launches), &lines, method, verdict);
    Ok(())
}

/// Enough accesses without conflicts bring any ratio down.
fn thinned_out(limits: Thresholds, lines: &[LineProfile], values: u64) -> Vec<Finding> {
    let is_bad = |it: &&Counters| it.shared_wavefronts as f64 > limits.fail * it.shared_wavefronts_ideal as f64;
    let lost: u64 = lines.iter().map(|line| &line.counters).filter(is_bad).map(excess).sum();
    if values == 0 || lost * VALUES_PER_EXCESS < values {
        return Vec::new();
    }
    let message = format!(
        "the ratio is within the limit, but conflicts cost {} wavefronts for {} values, so a person decides",
        grouped(lost),
        grouped(values)
    );
    blame(Severity::Warning, message, lines)
}

/// The same by the simulator alone.
fn check_modelled(limits: Thresholds, launches: &[LaunchProfile], verdict: &mut Verdict) {
    let lines = by_line(launches);
    verdict.measurements.extend((!lines.is_empty()).then(|| table(&lines, "the simulator")));
    rule(limits, total(launches), &lines, "the simulator", verdict);
}

fn total(launches: &[LaunchProfile]) -> Counters {
    let mut total = Counters::default();
    launches.iter().for_each(|launch| total += launch.total);
    total
}

fn excess(counters: &Counters) -> u64 {
    counters.shared_wavefronts.saturating_sub(counters.shared_wavefronts_ideal)
}

/// The lines that use shared memory, the worst first.
fn by_line(launches: &[LaunchProfile]) -> Vec<LineProfile> {
    let mut lines = BTreeMap::<&Location, LineProfile>::new();
    for line in launches.iter().flat_map(|launch| &launch.lines).filter(|line| line.counters.shared_wavefronts > 0) {
        lines.entry(&line.at).and_modify(|known| known.counters += line.counters).or_insert_with(|| line.clone());
    }
    let mut lines: Vec<LineProfile> = lines.into_values().collect();
    lines.sort_by_key(|line| std::cmp::Reverse(excess(&line.counters)));
    lines
}

fn rule(limits: Thresholds, total: Counters, lines: &[LineProfile], method: &str, verdict: &mut Verdict) {
    let (used, ideal) = (total.shared_wavefronts, total.shared_wavefronts_ideal);
    if ideal == 0 {
        let message =
            "no shared memory is used, so there are no conflicts; a person has to judge whether that meets the task";
        verdict.doubts.push(Finding::warning(Reason::BankConflicts, message));
        return;
    }
    let ratio = |wavefronts: u64| wavefronts as f64 / ideal as f64;
    let (least, most) = (
        ratio(used.saturating_sub(total.shared_wavefronts_doubt_less)),
        ratio(used.saturating_add(total.shared_wavefronts_doubt_more)),
    );
    let figures = format!(
        "{:.2} times the ideal wavefronts ({} for {}, by {method}; limit {})",
        ratio(used),
        grouped(used),
        grouped(ideal),
        limits.pass
    );
    if most <= limits.pass {
        verdict.facts.push(format!("shared memory needs {figures}"));
    } else if least > limits.fail {
        verdict.findings.extend(blame(Severity::Error, format!("shared memory needs {figures}"), lines));
    } else {
        let sure = least > limits.pass && most <= limits.fail;
        let why = if sure {
            "a lookup table can cause that much"
        } else {
            "it depends on which accesses the assembler merges"
        };
        verdict.doubts.extend(blame(
            Severity::Warning,
            format!("shared memory needs {figures}; {why}, so a person decides"),
            lines,
        ));
    }
}

/// One finding for each of the worst lines. The first states the verdict.
fn blame(severity: Severity, verdict: String, lines: &[LineProfile]) -> Vec<Finding> {
    let worst = lines.iter().filter(|line| excess(&line.counters) > 0).take(BLAMED_LINES);
    let at_line = |line: &LineProfile| {
        let [used, ideal] = [line.counters.shared_wavefronts, line.counters.shared_wavefronts_ideal].map(grouped);
        let finding =
            Finding::new(severity, Reason::BankConflicts, format!("{used} wavefronts where {ideal} would do"));
        Finding { access: line.worst_access.clone(), ..finding.at(line.at.clone()) }
    };
    let mut findings: Vec<Finding> = worst.map(at_line).collect();
    match findings.first_mut() {
        Some(first) => first.message = format!("{verdict}; this line takes {}", first.message),
        None => findings.push(Finding::new(severity, Reason::BankConflicts, verdict)),
    }
    findings[0].hint = Some("words that are a multiple of 32 apart share a bank: pad the array by a word every 32, or let neighbouring lanes use neighbouring words".into());
    findings
}

fn table(lines: &[LineProfile], method: &str) -> Measurements {
    let row = |line: &LineProfile| MeasuredRow {
        label: line.at.to_string(),
        values: vec![line.counters.shared_wavefronts as f64, line.counters.shared_wavefronts_ideal as f64],
    };
    Measurements {
        title: "Shared-memory wavefronts".into(),
        method: method.into(),
        label: "line".into(),
        columns: vec!["wavefronts".into(), "ideal".into()],
        rows: lines.iter().take(20).map(row).collect(),
        plot: false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn verdict(
        shared_wavefronts: u64,
        shared_wavefronts_ideal: u64,
        shared_wavefronts_doubt_less: u64,
    ) -> &'static str {
        let total = Counters {
            shared_wavefronts,
            shared_wavefronts_ideal,
            shared_wavefronts_doubt_less,
            ..Counters::default()
        };
        let mut verdict = Verdict::default();
        rule(Thresholds { pass: 1.15, fail: 2.0 }, total, &[], "a test", &mut verdict);
        if verdict.fails() {
            "failed"
        } else if verdict.doubts.is_empty() {
            "passed"
        } else {
            "pending"
        }
    }

    #[test]
    fn the_thresholds_belong_to_the_milder_verdict() {
        assert_eq!([115, 116, 200, 201].map(|used| verdict(used, 100, 0)), ["passed", "pending", "pending", "failed"]);
    }

    #[test]
    fn heavy_conflicts_among_very_many_accesses_go_to_a_person_and_a_lookup_table_does_not() {
        let is_doubted = |shared_wavefronts, shared_wavefronts_ideal| {
            let counters = Counters { shared_wavefronts, shared_wavefronts_ideal, ..Counters::default() };
            let line = LineProfile {
                at: Location { file: "a.cu".into(), line: 1 },
                counters,
                worst_access: None,
                worst_global_access: None,
            };
            !thinned_out(Thresholds { pass: 1.15, fail: 2.0 }, &[line], 2048).is_empty()
        };
        assert_eq!([is_doubted(2400, 400), is_doubted(224, 64), is_doubted(4000, 2000)], [true, false, false]);
    }

    #[test]
    fn no_shared_memory_or_doubt_about_merging_goes_to_a_person() {
        assert_eq!([verdict(0, 0, 0), verdict(300, 100, 150), verdict(300, 100, 50)], ["pending", "pending", "failed"]);
    }
}
