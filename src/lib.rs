//! An autograder for CUDA courses. `docs/architecture.md` shows how the modules fit together.

pub mod backend;
pub mod build;
pub mod classroom;
pub mod cli;
pub mod course;
pub mod error;
pub mod evidence;
pub mod export;
pub mod judge;
pub mod pipeline;
pub mod report;
pub mod results;
pub mod run;
pub mod runtime;
pub mod sandbox;
pub mod serve;
pub mod sim;
pub mod similar;
pub mod snapshot;
pub mod source;
pub mod table;
pub mod text;
pub mod toolchain;
pub mod values;
pub mod worker;
pub mod writeup;
