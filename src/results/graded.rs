//! The contents of `result.json`.

use crate::error::Trouble;
use crate::evidence::{Backend, Finding, Reason};
use serde::{Deserialize, Serialize};

/// The version of the format.
pub const SCHEMA: u32 = 1;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Graded {
    pub schema: u32,
    pub assignment: String,
    pub title: String,
    pub student: String,
    pub name: Option<String>,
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
