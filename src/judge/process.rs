//! Runs a whole program once, and shows each of its steps to a watcher.

use crate::compile::build::Library;
use crate::execute::device::gpu::Card;
use crate::execute::worker::protocol::{Call, Entry, Input, Order, Reply};
use crate::execute::worker::{Folder, Session};
use crate::judge::{Judge, ending};
use crate::model::evidence::step::{Area, LaunchStart, Resume, Step};
use crate::model::evidence::{Evidence, Finding, Reason};
use crate::sandbox::{End, Limit, Limits};
use crate::util::error::{Error, Trouble};
use std::io::ErrorKind;
use std::time::Instant;

const RUNTIME_CALLS_WORK: u64 = 1_000_000;
/// The judge holds what it reads, so it reads no more at once.
pub const MOST_READ_BYTES: u64 = 1 << 30;
const ANSWERS_ON_INPUT: usize = 16;

#[derive(Clone)]
pub struct Program<'a> {
    /// The file with its `main`.
    pub file: &'a str,
    pub library: &'a Library,
    pub arguments: Vec<String>,
    /// The grader made the arguments up.
    pub has_guessed_arguments: bool,
}

/// How a program is started.
pub struct Invocation<'a> {
    pub library: &'a Library,
    pub arguments: Vec<String>,
    pub input: Input,
    pub folder: Option<Folder<'a>>,
    pub limits: Limits,
    /// The simulator's warp instructions for a launch that the watcher says nothing about.
    pub launch_budget: u64,
    /// It never pauses, so the watcher sees nothing.
    pub is_timed: bool,
}

pub trait Watcher {
    fn step(&mut self, step: Step, memory: &mut Paused) -> Result<Resume, Error>;
}

/// The memory of a program that has paused.
pub struct Paused<'a>(&'a mut dyn Session);

impl Paused<'_> {
    pub fn read(&mut self, area: Area) -> Option<Vec<u8>> {
        let (mut bytes, wanted) = (Vec::new(), Some(area.bytes()).filter(|&bytes| bytes <= MOST_READ_BYTES)? as usize);
        self.0.order(Order::Read(area), &[]);
        let is_read = matches!(self.0.receive(&mut bytes, wanted), Ok(Reply::Accessed(true)));
        Some(bytes).filter(|bytes| is_read && bytes.len() == wanted)
    }

    pub fn write(&mut self, area: Area, bytes: &[u8]) -> bool {
        self.change(Order::Write(area), bytes)
    }

    pub fn set_argument(&mut self, index: usize, bytes: &[u8]) -> bool {
        self.change(Order::SetArgument(index), bytes)
    }

    fn change(&mut self, order: Order, bytes: &[u8]) -> bool {
        self.0.order(order, bytes);
        matches!(self.0.receive(&mut Vec::new(), 0), Ok(Reply::Accessed(true)))
    }
}

pub struct Ended {
    pub how: Ending,
    pub evidence: Evidence,
    pub stdout: String,
    /// The last lines of its output, for a finding's detail.
    pub last_lines: Option<String>,
    /// Of a timed program, from the start of `main` to its exit.
    pub seconds: Option<f64>,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Ending {
    Exited(i32),
    /// The watcher had seen enough.
    Stopped,
    /// By a crash or at a limit.
    Failed(Box<Finding>),
    Troubled(Trouble),
}

impl Judge<'_> {
    /// On the simulator, unless there is a `card`.
    pub(super) fn watch(
        &self,
        program: &Program,
        card: Option<&Card>,
        watcher: &mut dyn Watcher,
    ) -> Result<Ended, Error> {
        let size = self.plan.whole_program.as_ref().map_or(0, |whole_program| whole_program.size);
        let invocation = Invocation {
            library: program.library,
            arguments: program.arguments.clone(),
            input: Input::Text(format!("{size}\n").repeat(ANSWERS_ON_INPUT)),
            folder: None,
            limits: self.settings.allowance.program_limits(card.is_none()),
            launch_budget: self.settings.allowance.instructions(0),
            is_timed: false,
        };
        self.watch_invocation(invocation, card, watcher)
    }

    pub(super) fn watch_invocation(
        &self,
        Invocation { library, arguments, input, folder, limits: stated, launch_budget, is_timed }: Invocation,
        card: Option<&Card>,
        watcher: &mut dyn Watcher,
    ) -> Result<Ended, Error> {
        let (limits, call_budget) =
            (self.time_left.fit(&stated)?, self.settings.allowance.runtime_calls(RUNTIME_CALLS_WORK));
        let mut session =
            self.executor.start(&self.setup_with(library, card, launch_budget, call_budget), &limits, folder)?;
        session.call(&main_call(Entry::Watched { arguments, input, is_timed }));
        let mut start = None;
        let (mut evidence, is_stopped) = follow(&mut *session, watcher, &mut start)?;
        let seconds = start.map(|start| start.elapsed().as_secs_f64());

        let finished = session.finish()?;
        let is_fatal =
            |finding: &Finding| finding.is_error() && matches!(finding.reason, Reason::Crash | Reason::Timeout);
        let how = match finished.end {
            _ if is_stopped => Ending::Stopped,
            End::Exited(status) if evidence.trouble.is_none() && !evidence.findings.last().is_some_and(is_fatal) => {
                Ending::Exited(status)
            }
            End::OverLimit(Limit::Memory) if card.is_none() => Ending::Troubled(
                Trouble::new("the program needs more memory than the simulator may use for host and device together")
                    .remedy("grade on a GPU, or raise --memory"),
            ),
            // How much data to hold at once is the program's choice, and no sheet states this limit.
            End::OverLimit(Limit::Memory) if self.plan.project.is_none() => Ending::Troubled(
                Trouble::new(format!("the program needs more than {} MiB of host memory", limits.memory_bytes >> 20))
                    .remedy("raise --memory"),
            ),
            _ => {
                ending::explain(&finished, &limits, None, &mut evidence);
                ending::excuse_a_cut_limit(&finished, &limits, &stated, &mut evidence);
                let cause = evidence.findings.iter().rfind(|finding| finding.is_error()).cloned().map(Box::new);
                evidence.trouble.clone().map(Ending::Troubled).or(cause.map(Ending::Failed)).unwrap_or(Ending::Stopped)
            }
        };
        let stdout = finished.stdout.text().into_owned();
        Ok(Ended { how, evidence, stdout, last_lines: ending::last_lines(&finished), seconds })
    }

    /// The warp instructions that the simulator allows a launch, going by the largest buffer that it is given.
    pub(super) fn budget_for(&self, start: &LaunchStart) -> u64 {
        let largest = start.buffers.iter().map(|buffer| buffer.range.end.saturating_sub(buffer.range.start)).max();
        self.settings.allowance.instructions(largest.unwrap_or(0) / 4)
    }

    /// Runs `work` on the GPU if there is one.
    pub(super) fn on_device<R>(&self, work: impl FnOnce(Option<&Card>) -> R) -> R {
        match self.machine.gpu() {
            Some(gpu) => gpu.cards.shared(|card| work(Some(card))),
            None => work(None),
        }
    }
}

pub fn main_call(entry: Entry) -> Call {
    Call::of("main", entry)
}

/// Gives the program's evidence, and whether the watcher stopped it.
fn follow(
    session: &mut dyn Session,
    watcher: &mut dyn Watcher,
    start: &mut Option<Instant>,
) -> Result<(Evidence, bool), Error> {
    let mut is_stopped = false;
    loop {
        let evidence = match session.receive(&mut Vec::new(), 0) {
            Ok(Reply::Paused(step)) if step.is_sound() => {
                let resume = if is_stopped { Resume::Stop } else { watcher.step(*step, &mut Paused(session))? };
                is_stopped = resume == Resume::Stop;
                session.order(Order::Resume(resume), &[]);
                continue;
            }
            Ok(Reply::Ready) if start.is_none() => {
                *start = Some(Instant::now());
                continue;
            }
            Ok(Reply::FinalReport(evidence)) => evidence,
            Ok(Reply::Trouble(trouble)) => Evidence { trouble: Some(trouble), ..Evidence::default() },
            Err(error) if error.kind() != ErrorKind::InvalidData => Evidence::default(),
            _ => ending::garbled(),
        };
        return Ok((evidence, is_stopped));
    }
}
