//! `over_seeds`: a randomised result depends on its seed, and scatters no more than its samples explain.

use super::rule::{Rule, key, not_judged};
use crate::assignment::contract::Case;
use crate::assignment::formula::Formula;
use crate::assignment::rule::{Checked, Context, Key, check_names, ensure};
use crate::judge::call_run::CallRun;
use crate::judge::observe::ObservedJob;
use crate::judge::part_runs::PartRuns;
use crate::judge::project::Tested;
use crate::judge::verdict::Verdict;
use crate::model::evidence::{Finding, Reason};
use crate::util::error::Error;
use serde::Deserialize;

/// Fewer calls could all return one value by chance.
const MIN_CALLS: usize = 8;

pub const KEY: Key = key::<OverSeeds>("over_seeds.max_rms_error = '1 / sqrt(repeat)'");

/// Rules for the values that a randomised function returns over the repeats of a case.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct OverSeeds {
    /// The limit for the root mean square of the errors; `repeat` is the number of calls.
    max_rms_error: Formula,
    /// How far apart the values of two calls with the same arguments may be.
    same_within: Option<Formula>,
}

impl Rule for OverSeeds {
    fn check_setting(&self, context: &Context) -> Checked {
        let is_repeated = context.part.returns.is_some() && context.part.cases.iter().any(|case| case.repeat > 1);
        let what = "`over_seeds` needs a returned value and a case with `repeat`";
        ensure(is_repeated, &["over_seeds"], what, "add them to the part")?;
        check_names("over_seeds", &self.max_rms_error, &context.names(|_| true, &["repeat"]))?;
        self.same_within
            .iter()
            .try_for_each(|formula| check_names("over_seeds", formula, &context.names(|_| true, &[])))
    }

    fn check_call(&self, _: &CallRun, _: &PartRuns, _: &mut Verdict) -> Result<(), Error> {
        Ok(())
    }

    fn check_cases(&self, calls: &[&CallRun], _: &mut bool, verdict: &mut Verdict) {
        check(self, calls, verdict);
    }

    fn check_part(&self, _: &PartRuns, _: &mut Verdict) -> Result<(), Error> {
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

fn check(rule: &OverSeeds, records: &[&CallRun], verdict: &mut Verdict) {
    verdict.findings.extend(rule.same_within.as_ref().and_then(|within| unrepeatable(records, within)));
    for repeats in
        records.chunk_by(|a, b| a.planned.case.name == b.planned.case.name).filter(|repeats| repeats.len() >= MIN_CALLS)
    {
        let (planned, values): (_, Vec<f64>) =
            (repeats[0].planned, repeats.iter().filter_map(|record| record.returned).collect());
        let output = planned.part.returns().map(|name| &planned.plan.outputs[name]);
        let (Some(expected), Some(&first)) = (output.and_then(|output| output.expected.as_ref()), values.first())
        else {
            continue;
        };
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
        } else {
            verdict.facts.push(format!("root-mean-square error {error:.2e} over {seeds} (limit {limit:.2e})"));
        }
    }
}

/// A seed taken from the clock gives values that differ, but it does not give the same one twice.
fn unrepeatable(records: &[&CallRun], within: &Formula) -> Option<Finding> {
    records.iter().enumerate().find_map(|(index, again)| {
        let first = records[..index].iter().find(|first| first.planned.scope == again.planned.scope)?.returned?;
        let second = again.returned.filter(|second| (second - first).abs() > within.value(&again.planned.scope))?;
        let finding = Finding::error(Reason::WrongOutput, format!("the same arguments give {first} and then {second}"));
        Some(
            finding
                .at(again.last_work())
                .hint("let the samples depend on the seed alone, not on the clock or on an earlier call"),
        )
    })
}
