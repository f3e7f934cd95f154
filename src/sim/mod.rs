//! The PTX simulator. It knows nothing of the CUDA runtime, processes or streams. `docs/simulator.md` describes it.
//!
//! `ptx` parses, `decode` makes a `program`, `exec` runs it on `memory`, and `observe` draws the conclusions.

mod context;
mod decode;
mod exec;
mod family;
pub mod flow;
mod lanes;
mod launch;
mod memory;
mod module;
mod observe;
mod program;
pub mod progress;
pub mod ptx;
mod rounding;
mod tensor;
pub mod texture;

pub use exec::{launch, launch_traced};
pub use family::{DeviceHost, Query, launch_family, merged};
pub use launch::*;
pub use memory::{AllocationInfo, BadRange, Memory, Saved, junk};
pub use module::Module;
