//! The PTX simulator. It knows nothing of the CUDA runtime, processes or streams. `docs/simulator.md` describes it.

mod launch;
mod memory;
mod module;

pub use launch::*;
pub use memory::{AllocationInfo, BadRange, Memory};
pub use module::{KernelInfo, Module, Param};

/// Runs one kernel to its end.
pub fn launch(_: &Module, _: &mut Memory, _: &Launch, _: &Options) -> Outcome {
    let stop = Stop::Unsupported(Unsupported::new("running kernels"));
    Outcome { stop: Some(stop), ..Outcome::default() }
}
