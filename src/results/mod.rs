//! What grading leaves behind: `result.json` and the folder around it.

mod graded;

pub use graded::*;
