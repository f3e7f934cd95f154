//! A result as GitHub Actions and GitLab CI show it. `docs/ci.md` describes each part.

mod annotations;
mod job;
mod summary;

pub use annotations::Annotations;
pub use job::{Job, Service};
pub use summary::{COMMENT_BYTES, SUMMARY_BYTES, summary};

use crate::assignment::Assignment;
use crate::model::evidence::Backend;
use crate::model::result::{CriterionResult, Graded, Status};
use crate::util::error::Exit;

/// A mistake of the student's comes first. Speed, which only a GPU can check, would fail every job for ever.
pub fn exit(graded: &Graded, assignment: &Assignment) -> Exit {
    let needs_a_gpu = |result: &CriterionResult| {
        let is_speed = assignment.plan.criteria.iter().any(|it| it.id == result.id && crate::judge::is_timed(it));
        is_speed && graded.backend == Backend::Sim && graded.nvcc.is_some() && graded.digest.is_some()
    };
    if graded.scoring.failed_regrade.is_some() {
        Exit::Unchecked
    } else if graded.has(Status::Failed) || graded.is_zeroed() {
        Exit::Failed
    } else if graded.criteria.iter().any(|result| result.status == Status::Unchecked && !needs_a_gpu(result)) {
        Exit::Unchecked
    } else {
        Exit::Success
    }
}
