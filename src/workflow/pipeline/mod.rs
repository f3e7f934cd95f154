//! Takes hand-ins through every stage: source, snapshot, build, run, verdict, score and report.

mod class;
mod elsewhere;
mod grader;
mod hand_ins;
mod one;
mod passed_over;
mod tools;
mod unread;

pub use class::{each, logged_progress, progress_bar};
pub use grader::{Grader, Options};
pub use hand_ins::{Candidate, Label};
pub use one::{Pipeline, grade_patched};
pub use tools::{ToolOptions, Tools};
