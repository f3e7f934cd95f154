//! Takes hand-ins through every stage: source, snapshot, build, run, verdict, score and report.

mod class;
mod examiner;
mod one;
mod rig;

pub use class::each;
pub use examiner::{Examiner, Options};
pub use one::{Pipeline, examine_patched};
pub use rig::{Rig, RigOptions};
