//! An autograder for CUDA courses. The `grade` command is the product; this library has no other user.
//!
//! The folders stand here in the order of the pipeline, and each uses only those before it.
//! `docs/architecture.md` describes them.

mod util;

mod model;

mod assignment;

mod intake;

mod sandbox;

mod sim;

mod compile;

mod execute;

mod judge;

mod gradebook;

mod workflow;

mod cli;

/// Runs the command that the process was started with.
pub fn main() -> std::process::ExitCode {
    sandbox::enter_if_helper();
    util::apart::serve::<intake::writeup::Document>();
    util::apart::serve::<intake::source::notebook::NotebookFile>();
    util::apart::serve::<intake::source::Unpacking>();
    util::apart::serve::<intake::source::Search>();
    util::apart::serve::<compile::build::Layout>();
    util::apart::serve::<gradebook::report::Rendering>();
    std::process::ExitCode::from(cli::main() as u8)
}

/// For the project's own tests, benchmarks and fuzzer. A plain build lacks it, so the compiler finds dead code.
#[cfg(feature = "internals")]
#[doc(hidden)]
pub mod internals {
    macro_rules! expose {
        ($($folder:ident)*) => { $(pub mod $folder { pub use crate::$folder::*; })* };
    }
    expose!(util model assignment intake sandbox sim compile execute judge gradebook workflow);
    pub use crate::cli::definition as command_line;
}
