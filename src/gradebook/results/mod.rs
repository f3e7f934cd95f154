//! What grading leaves behind: `result.json` and the folder around it. `docs/results.md` describes the files.

mod accepted;
mod automatic;
mod checkout;
mod course;
mod edits;
mod enrolment;
mod former;
mod groups;
mod item_changes;
mod items;
mod journal;
mod marks;
mod patch;
mod progress;
mod record;
mod release;
mod score;
mod seed;
mod sheet;
pub mod sources;
mod split;
mod store;
mod subject;

#[cfg(test)]
pub mod examples;
#[cfg(test)]
mod tests;

pub use accepted::Accepted;
pub use automatic::PatchedRun;
pub use checkout::Checkout;
pub use course::grades_without_gpu;
pub use edits::{Choice, Conflict, Edit, Editor, Saved};
pub use enrolment::{ClassSource, Enrolment};
pub use former::{Moved, Person, may_have_lost_decisions};
pub use groups::{Group, Member, groups};
pub use item_changes::ItemChange;
pub use items::Item;
pub use marks::{Action, Entry};
pub use patch::{Patch, apply_diff};
pub use progress::{Standing, shares};
pub use release::{Change, Override, Request};
pub use sheet::Sheet;
pub use split::{Split, same_marker};
pub use store::{RELEASE_FOLDER, Store};
pub use subject::{Subject, Value, Verdict};
