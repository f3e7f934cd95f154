//! `grade run`: builds one whole program, runs it in the sandbox and says what it did. See `docs/run.md`.

mod flags;
mod folder;
mod inside;
mod long_runs;
mod page;
mod program;
mod report;
mod sources;
mod summary;

pub use flags::option_length;
pub use inside::run_inside;
pub use long_runs::ChosenLimits;
pub use page::write_page;
pub use program::{Program, Wanted};
pub use report::write_report;
pub use summary::{overview, summary};

use crate::compile::build::{Compiler, Entry, Library, Request};
use crate::execute::cudart::Device;
use crate::execute::worker::protocol::{self, Reply, Setup};
use crate::model::evidence::{Evidence, Finding, Reason, Severity, causes};
use crate::sandbox::{End, Finished, Job, Limit, Limits};
use crate::util::error::{Exit, OrTrouble, Trouble};
use crate::util::scratch::Scratch;
use std::path::{Path, PathBuf};
use std::time::Duration;

/// The hidden command that runs a built program inside the sandbox.
pub const INSIDE_COMMAND: &str = "run-inside";

pub struct Runner {
    pub compiler: Compiler,
    /// The `grade` binary.
    pub binary: PathBuf,
    pub device: Device,
    pub limits: Limits,
    pub chosen: ChosenLimits,
    pub include_dirs: Vec<PathBuf>,
    /// Where programs run. Without it each gets a temporary folder with the files beside its source.
    pub work_dir: Option<PathBuf>,
}

/// What came of one program.
#[derive(Default)]
pub struct Outcome {
    /// Its findings begin with the compiler's.
    pub evidence: Evidence,
    /// The system frees a program's memory when it ends, so these are no findings.
    pub leaks: Vec<Finding>,
    /// `None` if it never started.
    pub end: Option<End>,
    /// Of the run alone, the simulator and its checks included.
    pub cpu: Duration,
}

impl Outcome {
    pub fn exit(&self) -> Exit {
        if self.evidence.findings.iter().any(Finding::is_error) {
            Exit::Failed
        } else if self.evidence.trouble.is_some() {
            Exit::Unchecked
        } else if self.end == Some(End::Exited(0)) {
            Exit::Success
        } else {
            Exit::Failed
        }
    }
}

impl Runner {
    /// The program shares this process's standard streams.
    pub fn run(&self, program: &Program) -> Outcome {
        let mut outcome = Outcome::default();
        if let Err(trouble) = self.build_and_run(program, &mut outcome) {
            outcome.evidence.trouble = Some(trouble);
        }
        outcome
    }

    fn build_and_run(&self, program: &Program, outcome: &mut Outcome) -> Result<(), Trouble> {
        let folder = Scratch::new()?;
        let request =
            Request { include_dirs: &self.include_dirs, ..Request::new(&program.snapshot, &[], folder.path()) };
        let (entry, notes) = self.compiler.build_line(&request, &program.line)?;
        let findings = &mut outcome.evidence.findings;
        findings.extend(notes);
        match entry {
            Entry::Rejected(errors) => {
                excuse_a_missing_flag(program, &errors)?;
                findings.extend(errors);
            }
            Entry::Missing => findings.push(Finding::error(Reason::NotAttempted, "the program has no main function")),
            Entry::Ready(library) => {
                let (mut evidence, Finished { end, cpu, .. }) = self.execute(program, &library)?;
                outcome.leaks = evidence.findings.extract_if(.., |finding| finding.reason == Reason::Leak).collect();
                name_causes(&mut evidence, end);
                evidence.findings.splice(..0, std::mem::take(findings));
                (outcome.evidence, outcome.end, outcome.cpu) = (evidence, Some(end), cpu);
            }
        }
        Ok(())
    }

    fn execute(&self, program: &Program, library: &Library) -> Result<(Evidence, Finished), Trouble> {
        let scratch = Scratch::new()?;
        let mut child = self.compiler.sandbox.spawn(&self.job(program, library, scratch.path())?)?;
        let mut channel =
            child.take_channel().ok_or_else(|| Trouble::new("the sandbox gave the program no channel"))?;
        let setup = Setup::of(library, self.device.clone());
        protocol::send(&mut channel, &setup, &[]).or_trouble("start the program")?;
        let evidence = match protocol::receive(&mut channel, &mut Vec::new(), 0) {
            Ok(Reply::FinalReport(evidence)) => Some(evidence),
            _ => None,
        };
        // A program that goes on writing to the channel must not wait for a reader.
        drop(channel);
        let finished = child.wait()?;
        Ok((self.explain(evidence, finished.end), finished))
    }

    fn job(&self, program: &Program, library: &Library, scratch: &Path) -> Result<Job, Trouble> {
        let mut job = Job::new(&self.binary, self.work_dir.as_deref().unwrap_or(scratch));
        (job.channel, job.inherit_stdio, job.limits) = (true, true, self.limits.clone());
        job.readable = [&library.path].into_iter().chain(&library.curand).cloned().collect();
        if self.work_dir.is_none() {
            job.readable.extend(folder::furnish(scratch, program).or_trouble("lay out the program's files")?);
        }
        let args = program.args.iter().map(|arg| match program.has_users_args {
            true => folder::reach(arg, &job.scratch, &mut job.readable),
            false => arg.clone(),
        });
        job.args =
            [INSIDE_COMMAND, "--", &format!("./{}", program.stem())].map(Into::into).into_iter().chain(args).collect();
        if let Device::Gpu { libcudart, .. } = &self.device {
            job.gpu = true;
            // cuBLAS, cuFFT and cuRAND lie beside it.
            job.readable.extend(libcudart.parent().map(Path::to_owned));
        }
        Ok(job)
    }

    /// Adds the cause of an end that the program could not report itself.
    fn explain(&self, evidence: Option<Evidence>, end: End) -> Evidence {
        let heard = evidence.is_some();
        let mut evidence = evidence.unwrap_or_default();
        let what = format!("the program {end}");
        match end {
            _ if heard => {}
            End::OverLimit(Limit::Memory) if matches!(self.device, Device::Sim { .. }) => {
                let remedy = "the simulator keeps device memory on the host; raise --memory, or use a smaller input";
                evidence.trouble = Some(Trouble::new(what).remedy(remedy));
            }
            End::OverLimit(Limit::Cpu | Limit::Wall) => evidence.findings.push(Finding::error(Reason::Timeout, what)),
            End::OverLimit(_) => evidence.findings.push(Finding::error(Reason::OverLimit, what)),
            End::Signalled(_) => evidence.findings.push(Finding::error(Reason::Crash, what)),
            End::Exited(_) => {
                let trouble = Trouble::new(format!("{what} before it could be checked"));
                evidence.trouble =
                    Some(trouble.remedy("end it by returning from main, or with exit rather than _exit"));
            }
        }
        self.chosen.excuse_a_long_run(&mut evidence, end, matches!(self.device, Device::Sim { .. }));
        evidence
    }
}

/// A program that was not built as its own line says cannot be blamed for not compiling.
fn excuse_a_missing_flag(program: &Program, errors: &[Finding]) -> Result<(), Trouble> {
    let needed = Vec::from_iter(program.skipped.iter().filter(|it| it.is_needed).map(|it| &*it.flag));
    let Some(first) = errors.first().filter(|_| !needed.is_empty()) else { return Ok(()) };
    let place = first.at.as_ref().map(|at| format!(" ({at})")).unwrap_or_default();
    let what = format!("without {}, it does not compile: {}{place}", needed.join(" "), first.message);
    Err(Trouble::new(what).remedy("give `grade run` what is missing, such as -DNAME=VALUE, or put it in the source"))
}

/// Nobody knows the right answer here, so clues are warnings, and only for a program that fails.
fn name_causes(evidence: &mut Evidence, end: End) {
    let complains = end != End::Exited(0) && evidence.trouble.is_none();
    if complains || evidence.findings.iter().any(Finding::is_error) {
        let mut clues = Vec::from_iter(evidence.all_clues().chain(evidence.short_download()));
        clues.retain(|clue| !evidence.findings.iter().any(|finding| clue.repeats(finding)));
        evidence.findings.extend(clues.into_iter().map(|clue| Finding { severity: Severity::Warning, ..clue }));
    }
    if evidence.findings.iter().any(Finding::is_error) {
        causes::sort(&mut evidence.findings);
        causes::fold(&mut evidence.findings);
    }
}
