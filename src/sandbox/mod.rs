//! Runs strangers' code, and the compiler on it, where it can do no harm. See `docs/sandbox.md`.
//!
//! The caller starts the `grade` binary again as a *helper* and sends it a [`plan::Plan`]. The helper confines the
//! program, watches its limits and reports how it ended. A [`Trouble`] always means that the sandbox failed;
//! whatever the program did is an [`End`].

mod child;
mod containment;
mod helper;
mod job;
mod plan;
mod spawn;
mod user;
mod view;

pub use child::Child;
pub use containment::{Containment, Protection};
pub use helper::enter_if_helper;
pub use job::{CHANNEL_FD, Captured, End, Finished, Job, Limit, Limits};
pub use view::{is_system_path, library_folders};

use crate::util::command::Running;
use crate::util::error::{OrTrouble, Trouble};
use crate::util::log;
use crate::util::scratch::Scratch;
use plan::Plan;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// Of what a compiler says when it fails.
const LOGGED_LINES: usize = 40;

#[derive(Debug, Clone)]
pub struct Sandbox {
    helper: PathBuf,
    containment: Containment,
    /// Holds copies of the programs that a separate user cannot reach.
    copies: Option<Arc<Scratch>>,
}

impl Sandbox {
    /// Uses every protection that works on this machine. `helper` is the `grade` binary.
    pub fn new(helper: PathBuf, allow_uncontained: bool) -> Result<Self, Trouble> {
        let offered = Containment::offered()?;
        // Who runs code without containment expects it to write their own folders.
        let levels = Containment { own_user: offered.own_user && !allow_uncontained, ..offered }.levels();
        let attempt = |&level| {
            let sandbox = Self::with(helper.clone(), level);
            match &sandbox {
                Ok(_) => tracing::info!(target: log::SANDBOX, "using {level:?}"),
                Err(trouble) => tracing::info!(target: log::SANDBOX, "cannot use {level:?}: {}", trouble.what),
            }
            sandbox
        };
        let sandbox = levels[1..].iter().fold(attempt(&levels[0]), |best, level| best.or_else(|_| attempt(level)))?;
        if sandbox.containment.is_enough() || allow_uncontained {
            return Ok(sandbox);
        }
        Err(Trouble::new("this machine cannot contain other people's code").remedy(
            "it needs seccomp, and user namespaces, Landlock (Linux 5.13 or later) or root; \
             on a throwaway machine, pass --allow-uncontained",
        ))
    }

    /// Uses exactly these protections, and fails if one of them does not work here.
    pub fn with(helper: PathBuf, containment: Containment) -> Result<Self, Trouble> {
        let copies = containment.own_user.then(Scratch::new).transpose()?.map(Arc::new);
        let sandbox = Self { helper, containment, copies };
        let scratch = Scratch::new()?;
        let mut probe = Job::new("/bin/sh", scratch.path());
        probe.args = vec!["-c".into(), ":".into()];
        match sandbox.run(&probe)? {
            Finished { end: End::Exited(0), .. } => Ok(sandbox),
            other => Err(Trouble::new(format!("a shell in the sandbox {}: {}", other.end, other.stderr.text()))),
        }
    }

    #[cfg(feature = "internals")]
    pub fn containment(&self) -> Containment {
        self.containment
    }

    /// Whether a job with [`Job::shared_memory`] can leave something there for another.
    pub fn shares_memory_between_jobs(&self) -> bool {
        !self.containment.namespaces
    }

    /// Every protection, and whether it is in force.
    pub fn protections(&self) -> Vec<Protection> {
        self.containment.protections()
    }

    /// `program`, or a copy of it among copies of what it `needs`, if a separate user could not reach them.
    pub fn within_reach(&self, program: &Path, needs: &[PathBuf]) -> Result<PathBuf, Trouble> {
        let paths = [needs, &[program.to_owned()]].concat();
        let is_closed = |path: &PathBuf| path.exists() && !user::is_public(path);
        let Some(copies) = self.copies.as_ref().filter(|_| !is_system_path(program) && paths.iter().any(is_closed))
        else {
            return Ok(program.to_owned());
        };
        user::copy(&paths, copies.path()).or_trouble(format_args!("copy {} for the sandbox", program.display()))?;
        Ok(user::copied_to(copies.path(), program))
    }

    /// Fails if a program could read one of `secrets`.
    pub fn check_hidden(&self, secrets: &[PathBuf]) -> Result<(), Trouble> {
        if let Some(shared) = secrets.iter().flat_map(|path| path.canonicalize()).find(|path| is_system_path(path)) {
            let what = format!("{} lies in a folder of the system, which students' code can read", shared.display());
            return Err(Trouble::new(what).remedy("move it elsewhere"));
        }
        let Some(open) = secrets.iter().find(|path| self.containment.own_user && user::is_public(path)) else {
            return Ok(());
        };
        let what = format!(
            "this machine has neither namespaces nor Landlock, so students' code could read {}",
            open.display()
        );
        Err(Trouble::new(what).remedy("close it, or a folder above it, to other users with `chmod o=`"))
    }

    /// Fails if a program could read a secret in this process's environment, as it can under gVisor.
    pub fn check_unset(&self, variable: &str) -> Result<(), Trouble> {
        if !self.containment.own_user || std::env::var_os(variable).is_none_or(|value| value.is_empty()) {
            return Ok(());
        }
        let what = format!("this machine has neither namespaces nor Landlock, so students' code could read {variable}");
        Err(Trouble::new(what).remedy("set it only for `grade collect` and `grade publish`, and grade without it"))
    }

    /// Returns once the program runs. Its limits are watched from then on, whatever the caller does.
    pub fn spawn(&self, job: &Job) -> Result<Child, Trouble> {
        let logged = (job.is_build || !log::leaves_out_runs()).then(|| {
            let running = Running::new(job.program.as_os_str(), job.args.iter().map(AsRef::as_ref), &job.scratch, true);
            tracing::debug!(target: log::SANDBOX, "with {:?}, and may read {:?}", job.limits, job.readable);
            running
        });
        Child::start(&self.helper, &Plan::new(job, self.containment)?, logged)
    }

    pub fn run(&self, job: &Job) -> Result<Finished, Trouble> {
        let finished = self.spawn(job)?.wait()?;
        if job.is_build && finished.end != End::Exited(0) && !log::leaves_out_runs() {
            for line in finished.stderr.text().lines().take(LOGGED_LINES) {
                tracing::debug!(target: log::SANDBOX, "it said: {line:.500}");
            }
        }
        Ok(finished)
    }
}
