//! `grade --slurm`, and the hidden command that each of its tasks runs.

use super::diagnostics;
use super::options::{CheckArgs, MachineArgs};
use super::secrets::Secrets;
use crate::assignment::{Assignment, Catalog};
use crate::compile::toolchain::Toolchain;
use crate::execute::device::Choice;
use crate::gradebook::report::Reports;
use crate::gradebook::results::Store;
use crate::intake::source::{self, Selection};
use crate::judge::RULES;
use crate::util::error::{Error, Exit, OrTrouble, Trouble};
use crate::util::log;
use crate::workflow::pipeline::{self, Candidate, Grader, Pipeline, Tools};
use crate::workflow::slurm::{self, Lost, Scheduler, Spool};
use serde::{Deserialize, Serialize};
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

pub const TASK_COMMAND: &str = "slurm-task";
/// A task makes the expected answers once, so it should have several hand-ins to use them on.
const HAND_INS_PER_CORE: usize = 8;
/// Sites limit the jobs that one user may queue, often to 100.
const MOST_TASKS: usize = 50;

#[derive(clap::Args)]
#[command(next_help_heading = "Slurm")]
pub struct SlurmArgs {
    /// Grade as a Slurm job array; --jobs is then the cores of each task
    #[arg(long)]
    pub slurm: bool,
    /// The partition to submit to
    #[arg(long, value_name = "NAME", requires = "slurm")]
    partition: Option<String>,
    /// The account to charge
    #[arg(long, value_name = "NAME", requires = "slurm")]
    account: Option<String>,
    /// Each task's GPUs, as in gpu:h100:1 [default: gpu:1 with --backend gpu]
    #[arg(long, value_name = "GRES", requires = "slurm")]
    gres: Option<String>,
    /// How many tasks share the class [default: one per 8 hand-ins and core, 50 at most]
    #[arg(long, value_name = "N", requires = "slurm")]
    tasks: Option<NonZeroUsize>,
    /// Any other option for sbatch, as in --sbatch=--time=30; may be repeated
    #[arg(long, value_name = "OPTION", requires = "slurm", allow_hyphen_values = true)]
    sbatch: Vec<String>,
}

#[derive(clap::Args)]
pub struct TaskArgs {
    spool: PathBuf,
    round: usize,
    #[arg(env = "SLURM_ARRAY_TASK_ID")]
    task: usize,
    #[arg(long, env = "SLURM_CPUS_ON_NODE")]
    cores: Option<NonZeroUsize>,
}

/// What the command line asked for, as each task needs it. Tasks start in the same working folder.
#[derive(Serialize, Deserialize)]
pub struct TaskSettings {
    course: Option<PathBuf>,
    secrets: Secrets,
    assignment: String,
    digest: String,
    out: PathBuf,
    seed: u64,
    checks: CheckArgs,
    machine: MachineArgs,
}

impl TaskSettings {
    pub fn new(
        course: Option<&Path>,
        secrets: Secrets,
        assignment: &Assignment,
        store: &Store,
        checks: &CheckArgs,
        machine: &MachineArgs,
    ) -> Result<Self, Error> {
        // If nvcc has to be fetched, it is here that there is a network. A node may have its own.
        let toolchain = Toolchain::find(!machine.offline).ok();
        Ok(Self {
            course: course.map(Path::to_owned),
            secrets,
            assignment: assignment.id.clone(),
            digest: assignment.digest.clone(),
            out: store.out().to_owned(),
            seed: store.seed(&assignment.id, checks.seed, toolchain.as_ref().map(Toolchain::version))?,
            checks: checks.clone(),
            machine: machine.clone(),
        })
    }

    fn with_pipeline<T>(
        &self,
        tools: impl FnOnce(&Assignment) -> Result<Tools, Trouble>,
        hand_ins: usize,
        act: impl FnOnce(&Pipeline) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let course = Catalog::open_or_built_in(self.course.as_deref(), RULES)?;
        let assignment = course.assignment(&self.assignment)?;
        if assignment.digest != self.digest {
            let remedy = "repeat the command, with the course's folder on a disk that the nodes share";
            return Err(Error::usage(format!(
                "assignment {} has changed since the job was submitted\n  remedy: {remedy}",
                assignment.id
            )));
        }
        let tools = &tools(&assignment);
        let store = Store::open(&self.out)?.for_course(self.course.as_deref(), &assignment.id)?;
        let options = self.checks.options(&self.machine, self.seed, hand_ins);
        let released = Grader::for_seeds(&assignment, tools, options, self.checks.released_seeds(&store)?);
        let (grader, reports) =
            (Grader::new(&assignment, tools, options), Reports::new(course.templates().as_deref())?);
        act(&Pipeline { grader: &grader, released: &released, store: &store, reports: &reports })
    }
}

impl SlurmArgs {
    fn scheduler(&self, task_settings: &TaskSettings) -> Scheduler {
        let names_gpus =
            self.sbatch.iter().any(|option| ["--gpus", "--gres=", "-G"].iter().any(|it| option.starts_with(it)))
                || ["SBATCH_GRES", "SBATCH_GPUS", "SBATCH_GPUS_PER_NODE"]
                    .iter()
                    .any(|name| std::env::var_os(name).is_some());
        let one_gpu = (task_settings.machine.backend == Choice::Gpu && !names_gpus).then(|| "gpu:1".to_owned());
        let settings = [
            ("job-name", Some(format!("grade-{}", task_settings.assignment))),
            ("export", Some("ALL".to_owned())),
            ("partition", self.partition.clone()),
            ("account", self.account.clone()),
            ("gres", self.gres.clone().or(one_gpu)),
            ("cpus-per-task", task_settings.machine.jobs.map(|cores| cores.to_string())),
        ];
        let options = settings.into_iter().filter_map(|(name, value)| Some(format!("--{name}={}", value?)));
        Scheduler { options: options.chain(self.sbatch.iter().cloned()).collect() }
    }

    /// Says, for each of `everyone`, whether a result was stored.
    pub fn grade(
        &self,
        task_settings: &TaskSettings,
        everyone: &[Candidate],
        selection: &Selection,
    ) -> Result<Vec<Result<(), Trouble>>, Error> {
        let scheduler = self.scheduler(task_settings);
        scheduler.try_out()?;
        let home = Store::open(&task_settings.out)?.bookkeeping("slurm");
        let made = crate::util::access::create_folder(&home)
            .and_then(|()| tempfile::Builder::new().prefix("run-").tempdir_in(&home));
        let mut folder = made.or_trouble(format_args!("make a folder in {}", home.display()))?;
        if !diagnostics::environment().is_empty() {
            folder.disable_cleanup(true);
            anstream::eprintln!("note: the tasks' logs are kept in {}", folder.path().display());
        }
        let spool = Spool::at(folder.path());
        spool.put_task_settings(task_settings)?;
        let numbered = Vec::from_iter(everyone.iter().enumerate());
        let mut outcomes = pipeline::each(&numbered, task_settings.machine.jobs(), |&(number, candidate)| {
            let _student = log::about_student(&candidate.hand_in.id);
            Ok(spool.put_hand_in(number, candidate.label(), source::fetch(&candidate.hand_in, selection))?)
        })?;

        let open = Vec::from_iter((0..everyone.len()).filter(|&number| outcomes[number].is_ok()));
        let per_task = HAND_INS_PER_CORE * task_settings.machine.jobs.map_or(1, NonZeroUsize::get);
        let tasks = match self.tasks {
            Some(tasks) => (tasks.get(), tasks.get()),
            None => (open.len().div_ceil(per_task).min(MOST_TASKS), MOST_TASKS),
        };
        let start = start_of_script(spool.folder())?;
        for Lost { number, trouble } in
            slurm::see_through(&scheduler, &spool, open, tasks, |round| format!("{start} {round}\n"))?
        {
            folder.disable_cleanup(true);
            outcomes[number] =
                match task_settings.with_pipeline(|_| Err(trouble), 1, |pipeline| spool.grade(number, pipeline)) {
                    Err(Error::Trouble(trouble)) => Err(trouble),
                    other => Ok(other?),
                };
        }
        spool.keep_only_logs();
        Ok(outcomes)
    }
}

/// The batch script, up to the round's number.
fn start_of_script(spool: &Path) -> Result<String, Trouble> {
    let quoted = |path: std::io::Result<PathBuf>| {
        let path = path.or_trouble("find a path for the batch script")?;
        shlex::try_quote(&path.to_string_lossy()).map(String::from).or_trouble("quote a path for the batch script")
    };
    let (here, program) = (quoted(std::env::current_dir())?, quoted(std::env::current_exe())?);
    // The log's setting holds only known topics and levels.
    let exports: String =
        diagnostics::environment().iter().map(|(name, it)| format!("export {name}='{it}'\n")).collect();
    Ok(format!(
        "#!/bin/sh\n{exports}cd {here} && exec {program} {TASK_COMMAND} {}",
        quoted(std::path::absolute(spool))?
    ))
}

pub fn run_task(args: TaskArgs) -> Result<Exit, Error> {
    let spool = Spool::at(&args.spool);
    let (mut task_settings, share): (TaskSettings, _) = (spool.task_settings()?, spool.share(args.round, args.task)?);
    task_settings.machine.jobs = task_settings.machine.jobs.or(args.cores);
    let tools = |assignment: &Assignment| {
        task_settings.secrets.open_tools(task_settings.machine.tools().for_assignment(assignment))
    };
    let outcomes = task_settings.with_pipeline(tools, share.len(), |pipeline| {
        pipeline::each(&share, task_settings.machine.jobs(), |&number| {
            spool.grade(number, pipeline)?;
            Ok(spool.put_done(number)?)
        })
    });
    if let Err(Error::Usage(mistake)) = &outcomes {
        spool.put_mistake(mistake)?;
    }
    outcomes?.into_iter().collect::<Result<(), Trouble>>()?;
    Ok(Exit::Success)
}
