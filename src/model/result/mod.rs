//! The contents of `result.json`.

mod hidden;
mod job;
mod open;
mod standing;

use crate::util::files::Format;
pub use job::{JobBox, JobDiagram, JobState};
pub use open::Open;
pub use standing::number;

use crate::model::evidence::{Backend, Finding, Reason};
use crate::model::identity::Identity;
use crate::util::error::Trouble;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Graded {
    pub schema: u32,
    pub assignment: String,
    pub title: String,
    pub student: String,
    pub name: Option<String>,
    /// What the id stands for; `None` for a roster's id or a folder's name.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub identity: Option<Identity>,
    /// The folder, file or URL that was graded, without credentials.
    pub origin: String,
    pub commit: Option<String>,
    /// The branch, tag or pull request that led to the commit.
    #[serde(rename = "ref")]
    pub git_ref: Option<String>,
    /// A digest of the graded files; `None` if nothing was handed in or it could not be fetched.
    pub digest: Option<String>,
    pub backend: Backend,
    /// The name of the GPU, or of the one that the simulator models.
    pub device: String,
    pub nvcc: Option<String>,
    pub grader: String,
    pub seed: u64,
    /// The cases were scaled down.
    pub provisional: bool,
    #[serde(default)]
    pub basis: Basis,
    pub graded_at: jiff::Timestamp,
    pub seconds: f64,
    /// What counts: after marks, the write-up rule and penalties.
    pub points: f64,
    pub max_points: f64,
    /// Points that await a mark.
    pub pending_points: f64,
    /// Points that the grader could not check.
    pub unchecked_points: f64,
    pub criteria: Vec<CriterionResult>,
    /// `None` if the rubric has no write-up rule, or the hand-in could not be fetched.
    pub write_up: Option<WriteUp>,
    /// Findings that belong to no criterion, such as compiler warnings.
    pub findings: Vec<Finding>,
    /// Remarks on how the hand-in was read and checked.
    pub notes: Vec<String>,
    /// When and how it was handed in, where a course or a host says so.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub submission: Option<Submission>,
    /// How `points` came about. The store fills it in; the judge leaves it at its default.
    #[serde(default)]
    pub scoring: Scoring,
}

impl Graded {
    /// Of this moment, with no criteria yet.
    pub fn blank(assignment: &str, title: &str, student: &str) -> Self {
        Self {
            schema: Self::SCHEMA,
            assignment: assignment.to_owned(),
            title: title.to_owned(),
            student: student.to_owned(),
            name: None,
            identity: None,
            origin: String::new(),
            commit: None,
            git_ref: None,
            digest: None,
            submission: None,
            backend: Backend::Sim,
            device: String::new(),
            nvcc: None,
            grader: env!("CARGO_PKG_VERSION").to_owned(),
            seed: 0,
            provisional: false,
            basis: Basis::default(),
            graded_at: jiff::Timestamp::now(),
            seconds: 0.0,
            points: 0.0,
            max_points: 0.0,
            pending_points: 0.0,
            unchecked_points: 0.0,
            scoring: Scoring::default(),
            criteria: Vec::new(),
            write_up: None,
            findings: Vec::new(),
            notes: Vec::new(),
        }
    }
}

impl Format for Graded {
    const SCHEMA: u32 = 1;
}

/// What the verdicts rest on, besides the files.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Basis {
    /// A digest of the assignment and its rubric. Early results have none.
    pub assignment: Option<String>,
    /// The real size ran, but not the cases that only a GPU can run.
    pub needs_gpu: bool,
    /// Every criterion that has larger cases has already lost all its points.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub small_cases_decide: bool,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Submission {
    pub handed_in_at: Option<jiff::Timestamp>,
    /// How that time is known, completing "going by ...": "the host's record of the pull request".
    pub time_source: Option<String>,
    /// This student's own deadline, after any extension.
    pub deadline: Option<jiff::Timestamp>,
    pub extended: bool,
    /// The IANA name of the zone that reports show times in.
    pub time_zone: Option<String>,
    pub days_late: u32,
    /// `None` where the course gives no slip days.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub slip_days: Option<SlipDays>,
    /// The share of the earned points that lateness takes, from 0 to 100.
    pub penalty_percent: f64,
    /// Points that lateness takes besides.
    pub penalty_points: f64,
    pub pull_request: Option<PullRequest>,
    /// Whether the lecturer was asked to review; `None` if the host was not asked.
    pub review_requested: Option<bool>,
    pub team: Option<String>,
    /// A digest of the deadline, the late policy and all that had been collected. Early results have none.
    pub terms: Option<String>,
    /// What the instructor decided about its lateness.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub decision: Option<String>,
    /// What the collection left open.
    pub doubts: Vec<Open>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub rivals: Vec<Rival>,
}

/// Another version of the student's own, which was not graded.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Rival {
    pub commit: String,
    /// The branch or pull request.
    pub label: String,
    pub penalty_percent: f64,
    pub penalty_points: f64,
    /// If not, only its documents differ.
    pub has_other_code: bool,
    /// What is open while it could earn more.
    pub doubt: Open,
}

/// Late days that cost nothing, out of a budget for the term.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct SlipDays {
    pub used: u32,
    /// How many this hand-in could use.
    pub available: u32,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct PullRequest {
    pub number: u64,
    pub url: Option<String>,
}

/// What people and rules did to the automatic result.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Scoring {
    /// The steps from the sum of the criteria to `points`, in order.
    pub deductions: Vec<Deduction>,
    /// The marks in force, by criterion.
    pub marks: BTreeMap<String, Mark>,
    /// Marked criteria that are gone, and may live on under another id.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub stranded_marks: Vec<String>,
    /// A marker's decision on the write-up rule.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ruling: Option<WriteUpDecision>,
    /// A marker's comment on the whole hand-in.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub comment: Option<String>,
    /// Markers' comments on lines of the files as they were handed in, by file and line.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub line_comments: Vec<LineComment>,
    /// Those on an earlier version of the hand-in, whose lines read otherwise now.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub earlier_line_comments: Vec<LineComment>,
    /// What two markers have decided differently, neither knowing of the other.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub disputed: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub patch: Option<Patched>,
    /// A patch is attached, and is no part of the verdicts.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub has_idle_patch: bool,
    /// A regrade or mark after the release that does not count until it is accepted.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub held: Option<Held>,
    /// The last regrade could not check something, so an earlier verdict stands.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub failed_regrade: Option<Trouble>,
    /// That regrade could not even read the hand-in.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub not_fetched: bool,
    /// The marks, or the release, that cannot be read.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub damaged: Vec<Trouble>,
    /// The instructor has decided that the course is graded without a GPU.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub without_gpu: bool,
    /// What keeps `points` from being a final grade.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub open: Vec<Open>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Deduction {
    pub rule: Rule,
    pub points: f64,
    pub why: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Rule {
    WriteUp,
    Patch,
    Late,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct LineComment {
    pub file: String,
    pub line: u32,
    pub text: String,
    /// What the line read, without its indentation.
    pub code: String,
    pub by: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Mark {
    /// All that the student is told: a line for each item, then the marker's own words.
    pub comment: Option<String>,
    /// The ids of the items that give the points.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub items: Vec<String>,
    pub by: String,
    pub at: jiff::Timestamp,
    /// The hand-in, or the criterion's maximum, changed after it was marked.
    pub stale: bool,
    /// What the grader had decided.
    pub automatic_status: Status,
    pub automatic_points: f64,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct WriteUpDecision {
    /// `false` waives the rule.
    pub applied: bool,
    pub comment: Option<String>,
    pub by: String,
    pub at: jiff::Timestamp,
    pub stale: bool,
}

/// The criteria are those of the hand-in with an instructor's patch.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Patched {
    pub diff: String,
    pub comment: Option<String>,
    pub by: String,
    /// The verdicts on the hand-in as it came.
    pub unpatched: Vec<CriterionResult>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Held {
    /// What `points` would become.
    pub points: f64,
    /// What `submission` would become, if that is another.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub submission: Option<Box<Submission>>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Passed,
    Failed,
    /// Awaits a person's mark.
    Pending,
    Marked,
    /// The grader's trouble, never a zero.
    Unchecked,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct CriterionResult {
    pub id: String,
    pub title: String,
    /// The rubric leaves it to a person.
    pub manual: bool,
    pub status: Status,
    /// A failed criterion can have partial credit.
    pub points: f64,
    pub max_points: f64,
    pub reason: Option<Reason>,
    /// One line: why it passed, failed or waits.
    pub summary: String,
    pub findings: Vec<Finding>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub trouble: Option<Trouble>,
    /// A command that shows the failure again.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reproduce: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub measurements: Vec<Measurements>,
    /// With `speed`, its time as a multiple of the course's own.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub time_ratio: Option<f64>,
    /// Of a whole program: the job that decided, or all that were seen if none did.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub jobs: Vec<JobDiagram>,
}

impl CriterionResult {
    /// The finding that gives it its reason and its summary.
    pub fn summarised(&self) -> Option<&Finding> {
        self.reason.and(self.findings.first())
    }
}

/// A table of measured figures.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Measurements {
    pub title: String,
    /// How they were obtained: "ncu", "the simulator's model".
    pub method: String,
    /// The heading of the rows' labels.
    pub label: String,
    pub columns: Vec<String>,
    pub rows: Vec<MeasuredRow>,
    /// The rows are steps of a sweep, so the report plots the columns.
    pub plot: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct MeasuredRow {
    pub label: String,
    pub values: Vec<f64>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct WriteUp {
    pub state: WriteUpState,
    pub files: Vec<String>,
    pub words: usize,
    pub summary: String,
    /// The write-up rule takes all points.
    pub zeroes: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum WriteUpState {
    Present,
    /// A person decides; it zeroes nothing.
    Short,
    /// A person decides; it zeroes nothing.
    Unreadable,
    Empty,
    Missing,
}
