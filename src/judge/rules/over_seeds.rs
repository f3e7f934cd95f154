//! `over_seeds`: a randomised result depends on its seed, and scatters no more than its samples explain.

use super::rule::{Rule, key, not_judged};
use crate::assignment::contract::Case;
use crate::assignment::formula::Formula;
use crate::assignment::rule::{Checked, Context, Key, check_names, ensure};
use crate::judge::call_run::CallRun;
use crate::judge::calls::PlannedCall;
use crate::judge::observe::ObservedJob;
use crate::judge::part_runs::PartRuns;
use crate::judge::project::Tested;
use crate::judge::verdict::Verdict;
use crate::model::evidence::{Finding, Reason, Severity};
use crate::util::error::Error;
use serde::Deserialize;

/// Fewer calls could all return one value by chance.
const MIN_CALLS: usize = 8;
/// Of `same_within`, what the rounding of a float may still take on the simulator.
const SIMULATORS_SHARE: f64 = 0.005;
/// With so many differences, all are even by chance once in 16 million times.
const MIN_GAPS: usize = 24;
/// The share of a step that a result's rounding may take.
const ROUNDING: f64 = 0.05;
/// The two nearest results are at most this many steps apart.
const MOST_DIVISIONS: u32 = 8;

pub const KEY: Key = key::<OverSeeds>("over_seeds.max_rms_error = '1 / sqrt(repeat)'");

/// Rules for the values that a randomised function returns over the repeats of a case.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct OverSeeds {
    /// The limit for the root mean square of the errors; `repeat` is the number of calls.
    max_rms_error: Formula,
    /// How far apart the values of two calls with the same arguments may be.
    same_within: Option<Formula>,
    /// An estimate that counts hits moves in steps, whose size shows how many samples it has.
    max_step: Option<Formula>,
}

impl Rule for OverSeeds {
    fn check_setting(&self, context: &Context) -> Checked {
        let is_repeated = context.part.returns.is_some() && context.part.cases.iter().any(|case| case.repeat > 1);
        let what = "`over_seeds` needs a returned value and a case with `repeat`";
        ensure(is_repeated, &["over_seeds"], what, "add them to the part")?;
        check_names("over_seeds", &self.max_rms_error, &context.names(|_| true, &["repeat"]))?;
        self.same_within
            .iter()
            .chain(&self.max_step)
            .try_for_each(|formula| check_names("over_seeds", formula, &context.names(|_| true, &[])))
    }

    fn check_call(&self, _: &CallRun, _: &PartRuns, _: &mut Verdict) -> Result<(), Error> {
        Ok(())
    }

    fn check_cases(&self, calls: &[&CallRun], _: &mut bool, verdict: &mut Verdict) {
        check(self, calls, verdict);
    }

    fn check_part(&self, runs: &PartRuns, verdict: &mut Verdict) -> Result<(), Error> {
        let will_do = |planned: &PlannedCall| planned.case.repeat as usize >= MIN_CALLS && expected(planned).is_some();
        if !runs.calls.iter().any(will_do) {
            let message = format!(
                "`over_seeds` needs an `expected` value and a case with {MIN_CALLS} repeats, so a person has to judge"
            );
            verdict.doubts.push(Finding::warning(Reason::CutShort, message));
        }
        Ok(())
    }

    /// A program has its own seeds.
    fn check_job(&self, _: &ObservedJob, _: &mut Verdict) {}

    fn check_test(&self, test: &Tested, verdict: &mut Verdict) {
        verdict.doubts.push(not_judged(KEY.name(), test.last_line()));
    }

    fn fit_to_cases(&self, _: &mut toml::Value, cases: &[&Case]) -> bool {
        cases.iter().any(|case| case.repeat > 1)
    }
}

fn expected<'a>(planned: &PlannedCall<'a>) -> Option<&'a Formula> {
    planned.plan.outputs[planned.part.returns()?].expected.as_ref()
}

fn check(rule: &OverSeeds, records: &[&CallRun], verdict: &mut Verdict) {
    if let Some(within) = &rule.same_within {
        verdict.findings.extend(unrepeatable(records, |again| within.value(&again.planned.scope)));
        // The simulator adds in one order, so there even a small difference comes from something besides the arguments.
        let simulated = Vec::from_iter(records.iter().copied().filter(|record| record.simulated));
        let small = unrepeatable(&simulated, |again| SIMULATORS_SHARE * within.value(&again.planned.scope));
        verdict.doubts.extend(small.map(|found| Finding {
            severity: Severity::Warning,
            message: format!("{}, so a person has to judge", found.message),
            ..found
        }));
    }
    for repeats in
        records.chunk_by(|a, b| a.planned.case.name == b.planned.case.name).filter(|repeats| repeats.len() >= MIN_CALLS)
    {
        let (planned, values): (_, Vec<f64>) =
            (repeats[0].planned, repeats.iter().filter_map(|record| record.returned).collect());
        let (Some(expected), Some(&first)) = (expected(planned), values.first()) else { continue };
        let mut scope = planned.scope.clone();
        scope.insert("repeat".into(), values.len() as f64);
        let (expected, limit) = (expected.value(&scope), rule.max_rms_error.value(&scope));
        let error = (values.iter().map(|value| (value - expected).powi(2)).sum::<f64>() / values.len() as f64).sqrt();

        let wrong = |message: String| Finding::error(Reason::WrongOutput, message).at(repeats[0].last_work());
        let seeds = format!("{} seeds in case \"{}\"", values.len(), planned.case.name);
        if values.iter().all(|&value| value == first) {
            verdict.findings.push(
                wrong(format!("all {seeds} give {first}")).hint("seed the generator with the seed that is passed in"),
            );
        } else if error > limit {
            let message = format!(
                "over {seeds} the root-mean-square error is {error:.2e}, and independent samples stay under {limit:.2e}"
            );
            verdict
                .findings
                .push(wrong(message).hint("draw as many samples as asked, and give each thread a sequence of its own"));
        } else if let Some(step) = rule.max_step.as_ref().and_then(|most| step_above(&values, most.value(&scope))) {
            let message = format!(
                "the results of {seeds} differ only by multiples of {step:.2e}, which is too coarse for so many \
                 different samples, so a person has to judge"
            );
            let doubt = Finding::warning(Reason::WrongOutput, message).at(repeats[0].last_work());
            verdict
                .doubts
                .push(doubt.hint("draw as many samples as asked, and give each thread a sequence of its own"));
        } else {
            verdict.facts.push(format!("root-mean-square error {error:.2e} over {seeds} (limit {limit:.2e})"));
        }
    }
}

/// A seed taken from the clock gives values that differ, but it does not give the same one twice.
fn unrepeatable(records: &[&CallRun], within: impl Fn(&CallRun) -> f64) -> Option<Finding> {
    records.iter().enumerate().find_map(|(index, again)| {
        let first = records[..index].iter().find(|first| first.planned.scope == again.planned.scope)?.returned?;
        let second = again.returned.filter(|second| (second - first).abs() > within(again))?;
        let finding = Finding::error(Reason::WrongOutput, format!("the same arguments give {first} and then {second}"));
        Some(
            finding
                .at(again.last_work())
                .hint("let the samples depend on the seed alone, not on the clock or on an earlier call"),
        )
    })
}

/// A step larger than `most` of which all differences between the values are multiples.
fn step_above(values: &[f64], most: f64) -> Option<f64> {
    let mut sorted = values.to_vec();
    sorted.sort_by(f64::total_cmp);
    let gaps = Vec::from_iter(sorted.windows(2).map(|pair| pair[1] - pair[0]).filter(|gap| *gap > ROUNDING * most));
    let least = gaps.iter().copied().reduce(f64::min).filter(|_| gaps.len() >= MIN_GAPS)?;
    let steps = (1..=MOST_DIVISIONS).map(|parts| least / f64::from(parts)).take_while(|step| *step > most);
    steps.into_iter().find(|step| gaps.iter().all(|gap| (gap / step - (gap / step).round()).abs() < ROUNDING))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_step_that_all_results_share_counts() {
        let estimates = |samples: f64, hits: &dyn Fn(u32) -> u32| {
            Vec::from_iter((0..40).map(|seed| f64::from((4.0 * f64::from(hits(seed)) / samples) as f32)))
        };
        let most = 6.5 / 10_000.0;
        let half = step_above(&estimates(5_000.0, &|seed| 3_900 + 2 * seed + seed / 7), most).unwrap();
        assert!((half - 8e-4).abs() < 1e-6, "{half}");
        // No two are neighbours, but the differences are not all even.
        assert_eq!(step_above(&estimates(10_000.0, &|seed| 7_800 + 2 * seed + seed / 7), most), None);
        assert_eq!(step_above(&estimates(10_000.0, &|seed| 7_800 + 2 * (seed % 5)), most), None);
    }
}
