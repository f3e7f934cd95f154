//! Bounds that a rubric sets on measured figures, and the table that shows them case by case.

use super::Work;
use super::require::Requirement;
use crate::assignment::contract::Size;
use crate::assignment::formula::{Formula, Scope};
use crate::assignment::plan::Criterion;
use crate::assignment::rubric::Others;
use crate::judge::call_run::CallRun;
use crate::judge::calls::PlannedCall;
use crate::judge::part_runs::PartRuns;
use crate::judge::project::Tested;
use crate::judge::verdict::Verdict;
use crate::model::evidence::{
    COPY_FIGURES, EXCHANGE_FIGURES, Exchanges, FIGURES, Feeding, Finding, LineProfile, Location, Reason, Severity,
};
use crate::model::result::{MeasuredRow, Measurements};
use crate::util::error::{Error, Trouble};
use std::collections::BTreeMap;

fn scope(work: &Work) -> Scope {
    let figures = FIGURES.iter().map(|&name| (name.to_owned(), work.evidence.figure(name) as f64));
    figures.chain(work.scope.clone()).collect()
}

pub fn not_measured() -> Trouble {
    let what = "the rubric's figures come from the simulator, which did not run this code";
    Trouble::new(what).remedy("see why with --backend sim, and mark the criterion by hand")
}

/// The simulator runs only the small tests of an adopted assignment, and must have run each of those.
pub fn check_test(test: &Tested, verdict: &mut Verdict, check: impl FnOnce(&Work, &mut Verdict)) {
    match test.work() {
        Some(work) => check(&work, verdict),
        None if test.test().size == Size::Small => verdict.absorb(not_measured().into()),
        None => {}
    }
}

/// Nothing divided by nothing counts as 0: without requests there are no sectors per request.
fn value(formula: &Formula, scope: &Scope) -> f64 {
    Some(formula.value(scope)).filter(|value| value.is_finite()).map_or(0.0, |value| (value * 1e3).round() / 1e3)
}

/// A whole program has no cases, may not show a parameter, and makes copies that belong to no job.
pub fn check_job(rule: &Requirement, work: &Work, is_printed: bool, verdict: &mut Verdict) {
    let scope = scope(work);
    // A printed answer has no sizes, and `on_gpu` bounds its work instead.
    if is_printed && rule.names().any(|name| !scope.contains_key(name)) {
        return;
    }
    if rule.cases.is_empty() && rule.names().all(|name| scope.contains_key(name) && !COPY_FIGURES.contains(&name)) {
        return check(rule, work, None, verdict);
    }
    let message = format!("`{}` cannot be measured in a whole program, so a person has to judge it", rule.name);
    verdict.doubts.push(Finding::warning(Reason::Measurement, message).at(work.last_line.clone()));
}

pub fn needs_no_sizes(rule: &Requirement) -> bool {
    rule.names().all(|name| FIGURES.contains(&name) || EXCHANGE_FIGURES.contains(&name))
}

/// Of a whole program only a few blocks are traced, so a figure that falls short is for a person to judge.
pub fn check_exchanges(rules: &[&Requirement], work: &Work, exchanges: Option<Exchanges>, verdict: &mut Verdict) {
    let feeding = Feeding { exchanges, ..Feeding::default() };
    for &rule in rules {
        if feeding.exchanges.is_some() && rule.cases.is_empty() {
            check(&Requirement { otherwise: Others::Ask, ..rule.clone() }, work, Some(&feeding), verdict);
        } else {
            let message = format!("`{}` could not be traced in this program, so a person has to judge it", rule.name);
            return verdict.doubts.push(Finding::warning(Reason::CutShort, message).at(work.last_line.clone()));
        }
    }
}

/// Every access counts towards a most. Towards a least count only those that are `feeding` the answer, where that is known.
pub fn check(rule: &Requirement, work: &Work, feeding: Option<&Feeding>, verdict: &mut Verdict) {
    let mut scope = scope(work);
    match feeding.and_then(|it| it.exchanges.as_ref()) {
        Some(exchanges) => scope.extend(exchanges.figures().map(|(name, count)| (name.to_owned(), count as f64))),
        None if rule.names_exchanges() => return,
        None => {}
    }
    let figure = value(&rule.figure, &scope);
    let [min, max] = [&rule.min, &rule.max].map(|bound| bound.as_ref().map(|bound| value(bound, &scope)));
    if let Some(doubt) = super::library::doubt_about_figure(work.evidence, rule) {
        return verdict.doubts.push(doubt);
    }
    let wanted = match (min, max) {
        _ if min.is_none_or(|min| figure >= min) && max.is_none_or(|max| figure <= max) => {
            let feeding =
                feeding.filter(|it| rule.asks_for_accesses() || asks_for_work(rule) && it.distinct_work.is_some());
            let padded = min.zip(feeding).and_then(|(min, feeding)| padded(rule, min, scope, feeding, work));
            return padded.into_iter().for_each(|finding| report(rule, finding, verdict));
        }
        (Some(min), Some(max)) if min == max => min.to_string(),
        (Some(min), Some(max)) => format!("between {min} and {max}"),
        (Some(min), None) => format!("at least {min}"),
        (None, max) => format!("at most {}", max.unwrap_or_default()),
    };
    let finding = Finding::error(
        rule.reason.unwrap_or(Reason::Measurement),
        format!("{}: {figure}, expected {wanted}", rule.name),
    );
    report(rule, finding.at(blamed_line(rule, work)), verdict);
}

fn report(rule: &Requirement, finding: Finding, verdict: &mut Verdict) {
    let finding = Finding { hint: rule.hint.clone(), ..finding };
    match rule.otherwise {
        Others::Fail => verdict.findings.push(finding),
        Others::Ask => {
            let message = format!("{}, so a person has to judge", finding.message);
            verdict.doubts.push(Finding { severity: Severity::Warning, message, ..finding })
        }
    }
}

/// Exchanges are counted in the traced calls alone, so at least one has to be traced to its end.
pub fn check_traced(rule: &Requirement, part_runs: &PartRuns, verdict: &mut Verdict) -> Result<(), Error> {
    for record in part_runs.inspection()?.into_iter().flatten().filter(|it| rule.holds_for(&it.planned.case.name)) {
        if part_runs.feeding(record)?.is_some_and(|feeding| feeding.exchanges.is_some()) {
            return Ok(());
        }
    }
    let message = format!("no call was short enough to count `{}`, so a person has to judge it", rule.name);
    verdict.doubts.push(Finding::warning(Reason::CutShort, message));
    Ok(())
}

/// Beside another figure, the instructions are only a measure of that one.
fn asks_for_work(rule: &Requirement) -> bool {
    rule.figure.names().into_iter().filter(|name| FIGURES.contains(name)).eq(["thread_instructions"])
}

/// The failure of a figure that reaches its least only through accesses that feed nothing, or work that is repeated.
fn padded(rule: &Requirement, min: f64, mut scope: Scope, feeding: &Feeding, work: &Work) -> Option<Finding> {
    scope.extend(FIGURES.iter().filter_map(|&name| Some((name.to_owned(), feeding.figure(name)? as f64))));
    let figure = Some(value(&rule.figure, &scope)).filter(|&figure| figure < min)?;
    let left_out = match asks_for_work(rule) {
        true => "what threads repeat, as with one random sequence for several, or the answer does not depend on",
        false => "the accesses that the answer does not depend on",
    };
    let message = format!("{}: {figure} without {left_out}, expected at least {min}", rule.name);
    let finding = Finding::error(rule.reason.unwrap_or(Reason::Measurement), message);
    Some(finding.at(feeding.idle_at.clone().or_else(|| blamed_line(rule, work))))
}

/// The line that adds the most to the first figure that the rule names.
fn blamed_line(rule: &Requirement, work: &Work) -> Option<Location> {
    let lines = || work.evidence.launches.iter().flat_map(|launch| &launch.lines);
    let share = |line: &LineProfile, name: &str| match name {
        "bank_conflict_ways" => {
            line.worst_access.as_ref().map(|access| u64::from(access.wavefronts / access.ideal.max(1)))
        }
        "global_loads" => Some(line.counters.global_requests),
        "shared_exchanges" | "dynamic_shared_loads" | "dynamic_shared_merges" => Some(line.counters.shared_requests),
        "shuffle_exchanges" => Some(line.counters.shuffles),
        "local_updates" => Some(line.counters.local_requests),
        "stores_to_host" => Some(line.counters.global_requests),
        "atomic_merges" => Some(line.counters.atomics),
        _ => line.counters.figure(name),
    };
    // Of lines with as many requests the first is taken, since loads come before the store.
    let most =
        |name: &str| lines().rev().filter(|line| share(line, name) > Some(0)).max_by_key(|line| share(line, name));
    let most_copied = |name: &str| {
        let mut sums = BTreeMap::<_, u64>::new();
        for (at, share) in work.evidence.timeline.iter().filter_map(|it| it.at.as_ref().zip(it.figure(name))) {
            sums.entry(at).and_modify(|sum| *sum = sum.saturating_add(share)).or_insert(share);
        }
        sums.into_iter().max_by_key(|&(_, sum)| sum).map(|(at, _)| at)
    };
    let at = rule.figure.names().into_iter().rev().find_map(|name| most(name).map(|it| &it.at).or(most_copied(name)));
    at.cloned().or_else(|| work.last_line.clone())
}

pub fn table(criterion: &Criterion, records: &[CallRun]) -> Option<Measurements> {
    let listed = |planned: &PlannedCall| {
        !planned.is_hidden() && (criterion.sweep.is_empty() || criterion.sweep.contains(&planned.case.name))
    };
    let shown =
        records.iter().filter(|record| record.is_clean() && record.planned.repeat == 0 && listed(record.planned));
    let row = |record: &CallRun| {
        let scope = record.simulated.then(|| scope(&record.work()))?;
        Some(MeasuredRow {
            label: record.planned.case.name.clone(),
            values: criterion.show.iter().map(|column| value(&column.figure, &scope)).collect(),
        })
    };
    let rows: Vec<MeasuredRow> = shown.filter_map(row).collect();
    (!criterion.show.is_empty() && !rows.is_empty()).then(|| Measurements {
        title: criterion.title.clone(),
        method: "the simulator".into(),
        label: "case".into(),
        columns: criterion.show.iter().map(|column| column.name.clone()).collect(),
        plot: rows.len() > 1,
        rows,
    })
}
