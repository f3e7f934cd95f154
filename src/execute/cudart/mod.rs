//! The CUDA runtime that a student's library calls, inside the sandboxed worker. `docs/runtime.md` describes it.
//!
//! `exports` turns each C call into an `abi::Call`. `simulated` carries it out on the simulator; `gpu` forwards it to
//! NVIDIA's runtime. Both keep their books and evidence in `tracer`, and the program's graphs in `graphs`.
//! `libraries` describes the calls of cuBLAS,
//! cuFFT and cuRAND for both.

mod abi;
mod endings;
mod exports;
mod final_report;
mod gpu;
mod grader;
mod graphs;
mod libraries;
mod process;
mod simulated;
mod tracer;
mod watch;

pub use grader::*;
pub use process::input::provide as provide_input;
pub use process::stack::shielded;
pub use watch::{ProgramMemory, Watcher, watch};

use crate::compile::build::Library;
use crate::model::evidence::{Evidence, Finding, KernelResources, Reason};
use crate::util::error::Trouble;
use process::{image, signals};
use serde::{Deserialize, Serialize};
use std::ffi::OsString;
use std::path::PathBuf;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Config {
    pub library: PathBuf,
    pub source_root: PathBuf,
    pub kernels: Vec<KernelResources>,
    /// Where the simulator finds the generators that it lacks.
    pub curand: Option<PathBuf>,
    pub device: Device,
}

impl Config {
    pub fn of(library: &Library, device: Device) -> Self {
        let Library { path, source_root, kernels, curand, .. } = library;
        let (library, source_root) = (path.clone(), source_root.clone());
        Self { library, source_root, kernels: kernels.clone(), curand: curand.clone(), device }
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub enum Device {
    Sim {
        jobs: usize,
        /// Warp instructions of one launch.
        launch_budget: u64,
        /// Runtime calls between two calls of [`take_evidence`].
        call_budget: u64,
        /// How many GPUs the program sees. Without a number it sees two if it can choose one, and else one.
        devices: Option<u8>,
    },
    Gpu {
        libcudart: PathBuf,
        /// Replaces `CUDA_VISIBLE_DEVICES`.
        visible: Option<String>,
        /// A thread that waits for the GPU sleeps, where it would otherwise spin. It then wakes a little later, and
        /// a kernel that hangs uses up no CPU time.
        blocking_sync: bool,
    },
}

/// The student's library. It is never unloaded.
pub struct Loaded(&'static libloading::os::unix::Library);

/// Loads the student's library, once in a process, on the thread that will call it.
///
/// `final_report` gets the evidence so far, with the cause, when the process cannot go on: a fatal signal, SIGXCPU,
/// `exit`, `abort`, an uncaught exception, a spent budget, an unsupported call. The process then ends.
pub fn load(config: &Config, final_report: Box<dyn Fn(Evidence) + Send + Sync>) -> Result<Loaded, Trouble> {
    final_report::listen(final_report);
    // A panic cannot unwind through the student's frames, and the abort that follows would be blamed on them.
    std::panic::set_hook(Box::new(|panic| {
        final_report::give_up(Trouble::new(format!("the grader has a bug: it {panic}")))
    }));
    signals::watch(endings::HANDLERS)?;
    let image = image::read(&config.library, &config.source_root, endings::undefined, endings::check_foreign_free)?;
    tracer::tracer().program.resources = config.kernels.clone();
    config.curand.as_deref().into_iter().for_each(libraries::rand::real::offer);
    match &config.device {
        &Device::Sim { jobs, launch_budget, call_budget, devices } => {
            simulated::start(image, jobs, launch_budget, call_budget, devices)
        }
        Device::Gpu { libcudart, blocking_sync, .. } => gpu::start(libcudart, *blocking_sync)?,
    }
    match shielded(|| image.open()) {
        Ok(library) => Ok(Loaded(Box::leak(Box::new(library)))),
        Err(error) => match error.split_once("undefined symbol: ") {
            Some((_, symbol)) => endings::undefined(symbol),
            None => Err(Trouble::new(format!("could not load the compiled hand-in: {error}"))),
        },
    }
}

impl Loaded {
    pub fn symbol(&self, name: &str) -> Option<usize> {
        image::symbol(self.0, name)
    }

    /// Runs the library as a whole program, and ends the process with its exit status. `argv` begins with its name.
    /// The final report comes after its static destructors, and holds no finding about the exit.
    pub fn run_main(&self, argv: &[OsString]) -> ! {
        let Some(main) = self.symbol("main") else {
            final_report::stop(Some(Finding::error(Reason::NotAttempted, "the program has no main function")))
        };
        endings::expect_exit();
        signals::run_main(main, argv)
    }
}

/// The device that `load` chose.
#[derive(Clone, Copy)]
enum Active {
    Sim(&'static simulated::Simulator),
    Gpu(&'static gpu::Gpu),
}

fn active() -> Active {
    let chosen = simulated::get().map(Active::Sim).or_else(|| gpu::get().map(Active::Gpu));
    chosen.expect("the runtime is used only after `load`")
}
