//! What the rules found about one criterion, and the status and points that follow.

use super::rules;
use crate::assignment::plan::{Criterion, Plan};
use crate::assignment::rubric::Others;
use crate::model::evidence::{Finding, Reason, Severity, causes};
use crate::model::result::{CriterionResult, JobDiagram, Measurements, Status};
use crate::util::error::{Error, Trouble};

const MAX_FINDINGS: usize = 12;

#[derive(Clone, Default)]
pub struct Verdict {
    pub findings: Vec<Finding>,
    /// What a person has to decide.
    pub doubts: Vec<Finding>,
    pub trouble: Option<Trouble>,
    pub measurements: Vec<Measurements>,
    pub jobs: Vec<JobDiagram>,
    /// What was seen to hold, for the summary of a pass.
    pub facts: Vec<String>,
    /// The share of the points that is earned in spite of a failure.
    pub share: f64,
    pub time_ratio: Option<f64>,
}

impl From<Vec<Finding>> for Verdict {
    fn from(findings: Vec<Finding>) -> Self {
        Self { findings, ..Self::default() }
    }
}

impl From<Trouble> for Verdict {
    fn from(trouble: Trouble) -> Self {
        Self { trouble: Some(trouble), ..Self::default() }
    }
}

impl Verdict {
    pub fn fails(&self) -> bool {
        self.findings.iter().any(Finding::is_error)
    }

    pub fn is_open(&self) -> bool {
        !self.fails() && self.trouble.is_none()
    }

    /// A failure is for a person to judge if the student may have meant another file.
    pub fn unless_meant(mut self, other_file: Option<&String>) -> Self {
        let Some(file) = other_file.filter(|_| self.fails()) else { return self };
        let message = format!("this version fails, but {file} has another, so a person has to judge which is meant");
        self.refer(Finding::warning(Reason::OtherInterface, message).hint("hand in one version only"));
        self
    }

    /// Leaves what has failed to a person.
    pub fn refer(&mut self, why: Finding) {
        self.turn_errors_into_warnings();
        self.doubts.insert(0, why);
    }

    fn turn_errors_into_warnings(&mut self) {
        self.findings.iter_mut().filter(|it| it.is_error()).for_each(|error| error.severity = Severity::Warning);
    }

    pub fn absorb(&mut self, other: Self) {
        self.findings.extend(other.findings);
        self.doubts.extend(other.doubts);
        self.trouble = self.trouble.take().or(other.trouble);
        self.measurements.extend(other.measurements);
        self.facts.extend(other.facts);
        self.time_ratio = self.time_ratio.or(other.time_ratio);
    }

    /// Takes the machine's trouble as its own, and passes a mistake in the assignment on.
    pub fn or_trouble<T>(&mut self, result: Result<T, Error>) -> Result<Option<T>, Error> {
        match result {
            Err(Error::Trouble(trouble)) => {
                self.trouble.get_or_insert(trouble);
                Ok(None)
            }
            other => other.map(Some),
        }
    }

    /// Turns the warnings and notes that the rubric counts into errors, and a check that was cut short into a doubt.
    pub fn escalate(&mut self, criterion: &Criterion, plan: &Plan) {
        self.doubts.extend(self.findings.extract_if(.., |finding| finding.reason == Reason::CutShort));
        // A function may keep its buffers for the next call, so a leak counts only where the rubric says so.
        self.findings.retain(|finding| finding.reason != Reason::Leak || rules::needs(criterion, |it| it.leaks));
        let counts = |reason| plan.warnings_as_errors.contains(&reason) || reason == Reason::Leak;
        for finding in self.findings.iter_mut().filter(|finding| counts(finding.reason)) {
            finding.severity = Severity::Error;
        }
    }

    pub fn result(mut self, criterion: &Criterion) -> CriterionResult {
        let forbidden = self.findings.iter().find(|finding| finding.is_error() && finding.reason == Reason::Forbidden);
        if let Some(at) = forbidden.filter(|_| criterion.other_libraries == Others::Ask).map(|it| it.at.clone()) {
            let message = "the rubric does not list a library that this uses, so a person has to judge";
            self.refer(Finding::warning(Reason::Forbidden, message).at(at));
        }
        // Points that are kept must not stand for what the machine or a person has yet to decide.
        let may_cost_more = self.kept_points(criterion) > 0.0 && (self.trouble.is_some() || !self.doubts.is_empty());
        if may_cost_more || criterion.per_case && self.trouble.is_some() {
            self.turn_errors_into_warnings();
        }
        causes::sort(&mut self.findings);
        let error = self.findings.first().filter(|finding| finding.severity == Severity::Error);
        let (status, cause, summary) = match (error, &self.trouble, self.doubts.first()) {
            (Some(error), ..) => (Status::Failed, Some(error.reason), error.message.clone()),
            (_, Some(trouble), _) => (Status::Unchecked, None, trouble.what.clone()),
            (.., Some(doubt)) => (Status::Pending, Some(doubt.reason), doubt.message.clone()),
            _ if criterion.is_manual() => (Status::Pending, None, "a person marks this".to_owned()),
            _ => (Status::Passed, None, self.facts.join("; ")),
        };
        let points = match status {
            Status::Passed => criterion.points,
            Status::Failed => self.kept_points(criterion),
            _ => 0.0,
        };
        let doubts = if status == Status::Pending { self.doubts } else { Vec::new() };
        let mut findings = distinct(doubts.into_iter().chain(self.findings));
        causes::fold(&mut findings);
        CriterionResult {
            id: criterion.id.clone(),
            title: criterion.title.clone(),
            manual: criterion.is_manual(),
            status,
            points,
            max_points: criterion.points,
            reason: cause.map(Reason::category),
            summary,
            findings,
            trouble: self.trouble.filter(|_| status == Status::Unchecked),
            reproduce: None,
            measurements: self.measurements,
            time_ratio: self.time_ratio,
            jobs: self.jobs,
        }
    }

    /// Partial credit for one mistake does not excuse another.
    fn kept_points(&self, criterion: &Criterion) -> f64 {
        let kept =
            |reason: Reason| criterion.partial.get(&reason).or(criterion.partial.get(&reason.category())).copied();
        let reasons = self.findings.iter().filter(|finding| finding.is_error()).map(|finding| finding.reason);
        // A wrong output after a fault is that fault's doing.
        let is_spoilt = reasons.clone().any(Reason::spoils_output);
        let own = reasons.filter(|&reason| reason != Reason::WrongOutput || !is_spoilt);
        let by_reason = own.map(|reason| kept(reason).unwrap_or(0.0)).fold(criterion.points, f64::min);
        (by_reason.max(self.share * criterion.points) * 100.0 + 1e-6).floor() / 100.0
    }
}

/// Each case tends to show the same mistake again; only the differences of one answer may share a line.
fn distinct(findings: impl Iterator<Item = Finding>) -> Vec<Finding> {
    let mut kept: Vec<Finding> = Vec::new();
    for finding in findings {
        let alike = |known: &Finding| {
            let places =
                |finding: &Finding| finding.related.iter().map(|related| related.at.clone()).collect::<Vec<_>>();
            let own_words = matches!(finding.reason, Reason::WrongOutput | Reason::CompileError | Reason::Measurement);
            (known.reason, &known.at, places(known)) == (finding.reason, &finding.at, places(&finding))
                && (!own_words || known.message == finding.message)
        };
        if kept.len() < MAX_FINDINGS && !kept.iter().any(alike) {
            kept.push(finding);
        }
    }
    kept
}
