//! What the rules found about one criterion, and the status and points that follow.

use crate::course::rubric::Criterion;
use crate::error::Trouble;
use crate::evidence::{Finding, Reason, Severity};
use crate::results::{CriterionResult, Measurements, Status};

/// Causes come before what they lead to: a race that gives a wrong answer is a race.
const CAUSES_FIRST: [Reason; 10] = [
    Reason::MemoryError,
    Reason::BarrierError,
    Reason::Race,
    Reason::LaunchError,
    Reason::Uninitialised,
    Reason::Timeout,
    Reason::OverLimit,
    Reason::Crash,
    Reason::InputChanged,
    Reason::WrongOutput,
];
const MAX_FINDINGS: usize = 12;

#[derive(Default)]
pub struct Ruling {
    pub findings: Vec<Finding>,
    /// What a person has to decide.
    pub doubts: Vec<Finding>,
    pub trouble: Option<Trouble>,
    pub measurements: Vec<Measurements>,
    /// What was seen to hold, for the summary of a pass.
    pub facts: Vec<String>,
    /// The share of the points that is earned in spite of a failure.
    pub share: f64,
}

impl From<Vec<Finding>> for Ruling {
    fn from(findings: Vec<Finding>) -> Self {
        Self { findings, ..Self::default() }
    }
}

impl From<Trouble> for Ruling {
    fn from(trouble: Trouble) -> Self {
        Self { trouble: Some(trouble), ..Self::default() }
    }
}

impl Ruling {
    pub fn fails(&self) -> bool {
        self.findings.iter().any(Finding::is_error)
    }

    pub fn is_open(&self) -> bool {
        !self.fails() && self.trouble.is_none()
    }

    pub fn result(mut self, criterion: &Criterion) -> CriterionResult {
        let rank = |finding: &Finding| {
            CAUSES_FIRST.iter().position(|&reason| reason == finding.reason).unwrap_or(CAUSES_FIRST.len())
        };
        self.findings.sort_by_key(|finding| (std::cmp::Reverse(finding.severity), rank(finding), finding.at.is_none()));
        let error = self.findings.first().filter(|finding| finding.severity == Severity::Error);
        let (status, cause, summary) = match (error, &self.trouble, self.doubts.first()) {
            (Some(error), ..) => (Status::Failed, Some(error.reason), error.message.clone()),
            (_, Some(trouble), _) => (Status::Unchecked, None, trouble.what.clone()),
            (.., Some(doubt)) => (Status::Pending, Some(doubt.reason), doubt.message.clone()),
            _ if criterion.manual => (Status::Pending, None, "a person marks this".to_owned()),
            _ => (Status::Passed, None, self.facts.join("; ")),
        };
        let points = match status {
            Status::Passed => criterion.points,
            Status::Failed => self.kept_points(criterion),
            _ => 0.0,
        };
        let doubts = if status == Status::Pending { self.doubts } else { Vec::new() };
        CriterionResult {
            id: criterion.id.clone(),
            title: criterion.title.clone(),
            manual: criterion.manual,
            status,
            points,
            max_points: criterion.points,
            reason: cause.map(Reason::category),
            summary,
            findings: distinct(doubts.into_iter().chain(self.findings)),
            trouble: self.trouble.filter(|_| status == Status::Unchecked),
            reproduce: None,
            measurements: self.measurements,
        }
    }

    /// Partial credit for one mistake does not excuse another.
    fn kept_points(&self, criterion: &Criterion) -> f64 {
        let kept =
            |reason: Reason| criterion.partial.get(&reason).or(criterion.partial.get(&reason.category())).copied();
        let errors = self.findings.iter().filter(|finding| finding.is_error());
        let mut reasons: Vec<Reason> = errors.map(|finding| finding.reason).collect();
        if reasons.first().is_some_and(|first| CAUSES_FIRST.contains(first)) {
            reasons.retain(|&reason| reason != Reason::WrongOutput || self.findings[0].reason == reason);
        }
        let by_reason = reasons.into_iter().map(|reason| kept(reason).unwrap_or(0.0)).fold(criterion.points, f64::min);
        (by_reason.max(self.share * criterion.points) * 100.0).floor() / 100.0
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
