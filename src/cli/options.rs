//! The options that several commands share.

use crate::assignment::Catalog;
use crate::execute::device::Choice;
use crate::gradebook::results::Store;
use crate::judge::RULES;
use crate::judge::{Allowance, Settings};
use crate::util::error::Error;
use crate::workflow::pipeline::{Options, ToolOptions};
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::time::Duration;

#[derive(clap::Args)]
pub struct CourseArgs {
    /// The folder whose assignments/, rubrics/, reference-kernels/ and templates/ take precedence [default: .]
    #[arg(long, value_name = "DIR")]
    pub course: Option<PathBuf>,
}

impl CourseArgs {
    pub fn folder(&self) -> &Path {
        self.course.as_deref().unwrap_or(Path::new("."))
    }

    pub fn open(&self) -> Result<Catalog, Error> {
        Catalog::open(self.folder(), RULES)
    }

    /// Refuses to go without the course that the working folder lies in.
    pub fn check_not_below(&self, assignment: &str) -> Result<(), Error> {
        let (None, Ok(here)) = (&self.course, std::env::current_dir()) else { return Ok(()) };
        let nearest = here.ancestors().find(|folder| Store::is_a_course(folder, assignment));
        let Some(above) = nearest.filter(|folder| *folder != here) else { return Ok(()) };
        let above = above.display();
        Err(Error::usage(format!(
            "this folder lies inside the course in {above}, whose deadlines and rubric this run would not know\n  \
             remedy: add --course {above}, or `--course .` to grade without them"
        )))
    }
}

#[derive(clap::Args, Clone, Serialize, Deserialize)]
#[command(next_help_heading = "Machine")]
pub struct MachineArgs {
    /// Where the code runs
    #[arg(long, value_enum, default_value_t)]
    pub backend: Choice,
    /// How many cores to use [default: all]
    #[arg(long, value_name = "N")]
    pub jobs: Option<NonZeroUsize>,
    /// Never download nvcc or a library
    #[arg(long, env = "GRADE_OFFLINE", value_parser = clap::builder::FalseyValueParser::new())]
    pub offline: bool,
    /// Run student code even if this machine cannot contain it
    #[arg(long)]
    pub allow_uncontained: bool,
}

impl MachineArgs {
    pub fn jobs(&self) -> usize {
        self.jobs.or_else(|| std::thread::available_parallelism().ok()).map_or(1, NonZeroUsize::get)
    }

    pub fn tools(&self) -> ToolOptions {
        let &Self { backend, offline, allow_uncontained, .. } = self;
        ToolOptions { backend, offline, allow_uncontained, architecture: None }
    }
}

#[derive(clap::Args, Clone, Serialize, Deserialize)]
#[command(next_help_heading = "Checks")]
pub struct CheckArgs {
    /// Add cases of the real size on the simulator, as is the default for a class
    #[arg(long)]
    pub full: bool,
    /// Make the inputs from this seed, not from the folder's secret one
    #[arg(long, value_name = "N")]
    pub seed: Option<u64>,
    /// On a GPU, look for races and memory errors with compute-sanitizer, not with the simulator
    #[arg(long)]
    sanitizer: bool,
    /// Multiply every limit on a hand-in's running time
    #[arg(long, value_name = "X", default_value_t = 1.0, value_parser = positive)]
    pub time_factor: f64,
    /// Replace the limit on a hand-in's host memory
    #[arg(long, value_name = "MIB")]
    pub memory: Option<u32>,
    /// Fit all of one hand-in's grading into this wall time
    #[arg(long, value_name = "SECONDS", value_parser = positive)]
    time_available: Option<f64>,
}

fn positive(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|factor: &f64| factor.is_finite() && *factor > 0.0).ok_or("give a number above 0")
}

impl CheckArgs {
    /// The seeds that released results keep, unless one is named for everyone.
    pub fn released_seeds(&self, store: &Store) -> Result<BTreeSet<u64>, Error> {
        Ok(if self.seed.is_some() { BTreeSet::new() } else { store.released_seeds()? })
    }

    /// The cores are divided among the hand-ins that are graded at once.
    pub fn options(&self, machine: &MachineArgs, seed: u64, hand_ins: usize) -> Options {
        let allowance = Allowance {
            time_factor: self.time_factor,
            memory_bytes: self.memory.map(|mebibytes| u64::from(mebibytes) << 20),
        };
        let jobs = (machine.jobs() / hand_ins.max(1)).max(1);
        let time_available = self.time_available.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
        Options {
            settings: Settings { seed, full: self.full, inspect: !self.sanitizer, jobs, allowance, time_available },
            backend: machine.backend,
        }
    }
}
