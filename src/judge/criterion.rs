//! Judges one automatic criterion: first the small cases, and only if they pass the costly ones.

use super::call_run::CallRun;
use super::calls::PlannedCall;
use super::hidden::told_of_all;
use super::part_runs::PartRuns;
use super::rules;
use super::verdict::Verdict;
use crate::assignment::plan::Criterion;
use crate::model::evidence::{Finding, Reason};
use crate::util::error::Error;
use std::collections::BTreeMap;

pub fn judge(criterion: &Criterion, part_runs: &PartRuns) -> Result<Verdict, Error> {
    let mut evaluation = Evaluation::new(criterion, part_runs);
    match evaluation.evaluate() {
        Err(Error::Trouble(trouble)) => evaluation.verdict.trouble = Some(trouble),
        other => other?,
    }
    let Evaluation { mut verdict, cases, whole_fails, .. } = evaluation;
    if criterion.per_case && !whole_fails && verdict.fails() {
        verdict.share = cases.values().filter(|&&passed| passed).count() as f64 / cases.len() as f64;
    }
    verdict.facts.insert(0, format!("right in {} case{}", cases.len(), if cases.len() == 1 { "" } else { "s" }));
    Ok(verdict)
}

/// Whether the small cases are all right on the simulator, and leave the costly ones worth their time.
pub fn passes_inspection(criterion: &Criterion, part_runs: &PartRuns) -> bool {
    let Ok(Some(records)) = part_runs.inspection() else { return false };
    let mut evaluation = Evaluation::new(criterion, part_runs);
    evaluation.assess(records).is_ok() && records.iter().all(CallRun::is_clean) && evaluation.goes_on()
}

struct Evaluation<'a, 'b> {
    criterion: &'a Criterion,
    part_runs: &'a PartRuns<'b>,
    verdict: Verdict,
    /// Whether each case that was run has passed.
    cases: BTreeMap<String, bool>,
    /// A rule about the part as a whole is broken, so no case earns its share.
    whole_fails: bool,
    /// What each rule keeps from one run of the cases to the next: of all cases, and of the visible ones.
    settled: Vec<[bool; 2]>,
}

impl<'a, 'b> Evaluation<'a, 'b> {
    fn new(criterion: &'a Criterion, part_runs: &'a PartRuns<'b>) -> Self {
        Self {
            criterion,
            part_runs,
            verdict: Verdict::default(),
            cases: BTreeMap::new(),
            whole_fails: false,
            settled: vec![[false; 2]; criterion.rules.len()],
        }
    }

    fn evaluate(&mut self) -> Result<(), Error> {
        let (criterion, part_runs) = (self.criterion, self.part_runs);
        let inspection = part_runs.inspection()?;
        self.assess(inspection.unwrap_or_default())?;
        if self.goes_on() {
            self.assess(part_runs.real_size()?)?;
        }
        if inspection.is_none() {
            self.verdict.doubts.extend(super::printers::doubt_unseen(criterion, part_runs.calls[0].part));
        }
        if self.goes_on() {
            self.check_whole(&part_runs.calls[0], |verdict| {
                rules::of(criterion).try_for_each(|rule| rule.check_part(part_runs, verdict))
            })?;
        }
        self.verdict.doubts.extend(part_runs.doubt_about_races()?);
        let largest = part_runs.calls.iter().max_by_key(|planned| planned.work());
        for rule in rules::of(criterion) {
            let Some(largest) = largest.filter(|_| self.verdict.is_open()) else { break };
            self.check_whole(largest, |verdict| {
                rule.time_call(criterion.points, part_runs, largest).map(|timed| *verdict = timed)
            })?;
        }
        Ok(())
    }

    /// Applies rules that judge the whole part by one of its calls.
    fn check_whole(
        &mut self,
        planned: &PlannedCall,
        check: impl FnOnce(&mut Verdict) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let mut whole = Verdict::default();
        let outcome = check(&mut whole);
        whole.or_trouble(outcome)?;
        self.whole_fails |= whole.fails();
        self.verdict.share = whole.share;
        self.verdict.absorb(whole.told_of(planned));
        Ok(())
    }

    /// A failure that costs only some of the points leaves the rest to be checked.
    fn goes_on(&self) -> bool {
        let mut errors = self.verdict.findings.iter().filter(|finding| finding.is_error());
        let partial = |reason: Reason| {
            self.criterion.partial.contains_key(&reason) || self.criterion.partial.contains_key(&reason.category())
        };
        self.verdict.trouble.is_none()
            && ((self.criterion.per_case && !self.whole_fails) || errors.all(|finding| partial(finding.reason)))
    }

    fn assess(&mut self, records: &[CallRun]) -> Result<(), Error> {
        let criterion = self.criterion;
        for record in records {
            let mut of_call = Verdict::from(record.evidence().findings.clone());
            if record.is_clean() {
                let checked = rules::of(criterion).try_for_each(|rule| match of_call.fails() {
                    true => Ok(()),
                    false => rule.check_call(record, self.part_runs, &mut of_call),
                });
                match checked {
                    Err(Error::Trouble(trouble)) => of_call.trouble = Some(trouble),
                    other => other?,
                }
                super::printers::check_call(criterion, record, &mut of_call);
            }
            of_call.escalate(criterion, self.part_runs.judge.plan);
            *self.cases.entry(record.planned.case.name.clone()).or_insert(true) &= !of_call.fails();
            of_call.findings.iter_mut().chain(&mut of_call.doubts).for_each(|finding| name_case(finding, record));
            of_call.trouble = record.evidence().trouble.clone().or(of_call.trouble);
            self.verdict.absorb(of_call.told_of(record.planned));
        }
        if !records.is_empty() && records.iter().all(CallRun::is_clean) {
            let whole = told_of_all(records, |records, cases| {
                let mut whole = Verdict::default();
                for (rule, settled) in rules::of(criterion).zip(&mut self.settled) {
                    rule.check_cases(records, &mut settled[cases as usize], &mut whole);
                }
                whole.escalate(criterion, self.part_runs.judge.plan);
                whole
            });
            self.whole_fails |= whole.fails();
            self.verdict.findings.extend(whole.findings);
            self.verdict.doubts.extend(whole.doubts);
            self.verdict.facts = whole.facts;
        }
        if self.verdict.measurements.is_empty() {
            self.verdict.measurements.extend(rules::table(criterion, records));
        }
        Ok(())
    }
}

fn name_case(finding: &mut Finding, record: &CallRun) {
    if finding.is_error() {
        let case = format!("in {}", record.planned.describe());
        finding.detail = Some(finding.detail.take().map_or(case.clone(), |detail| format!("{case}\n{detail}")));
    }
}
