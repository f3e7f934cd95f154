//! A randomised result depends on its seed, and scatters no more than its samples explain.

use crate::course::rubric::Criterion;
use crate::evidence::{Finding, Reason};
use crate::judge::ruling::Ruling;
use crate::judge::trial::Record;

/// Fewer calls could all return one value by chance.
const MIN_CALLS: usize = 8;

pub fn check(criterion: &Criterion, records: &[Record], ruling: &mut Ruling) {
    let Some(rule) = &criterion.over_seeds else { return };
    for repeats in
        records.chunk_by(|a, b| a.planned.case.name == b.planned.case.name).filter(|repeats| repeats.len() >= MIN_CALLS)
    {
        let (planned, values): (_, Vec<f64>) =
            (repeats[0].planned, repeats.iter().filter_map(|record| record.returned).collect());
        let output = planned.part.returns.as_ref().map(|name| &planned.assignment.contract.outputs[name]);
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
            ruling.findings.push(
                wrong(format!("all {seeds} give {first}")).hint("seed the generator with the seed that is passed in"),
            );
        } else if error > limit {
            let message = format!(
                "over {seeds} the root-mean-square error is {error:.2e}, and independent samples stay under {limit:.2e}"
            );
            ruling
                .findings
                .push(wrong(message).hint("draw as many samples as asked, and give each thread a sequence of its own"));
        } else {
            ruling.facts.push(format!("root-mean-square error {error:.2e} over {seeds} (limit {limit:.2e})"));
        }
    }
}
