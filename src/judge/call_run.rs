//! Makes calls on a worker, and records what each did.

use super::Judge;
use super::calls::PlannedCall;
use super::compare::Checker;
use super::rules::Work;
use super::{ending, printed};
use crate::compile::build::Library;
use crate::execute::cudart::Device;
use crate::execute::device::gpu::Card;
use crate::execute::worker::Session;
use crate::execute::worker::protocol::{Reply, Report, Setup};
use crate::model::evidence::{Action, Cause, Evidence, Finding, Location, Reason, Severity};
use crate::sandbox::{End, Limits};
use crate::util::error::Error;

/// One call, and what came of it.
pub struct CallRun<'a> {
    pub planned: &'a PlannedCall<'a>,
    pub simulated: bool,
    /// Its findings include the judge's own about the outputs.
    pub report: Report,
    pub output_values: u64,
    pub returned: Option<f64>,
    /// The inputs asked for and the outputs delivered, in the order in which the judge heard of them.
    pub exchanges: Vec<Exchange>,
    /// Why a program's lines earn nothing as the work of threads.
    pub misprinted: Option<Finding>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Exchange {
    Filled(u32),
    Delivered(u32),
}

impl CallRun<'_> {
    pub fn evidence(&self) -> &Evidence {
        &self.report.evidence
    }

    pub fn work(&self) -> Work<'_> {
        Work {
            evidence: self.evidence(),
            scope: &self.planned.scope,
            values: self.planned.values(),
            amount: self.planned.work(),
            output_values: self.output_values,
            last_line: self.last_work(),
        }
    }

    pub fn errors(&self) -> impl Iterator<Item = &Finding> {
        self.evidence().findings.iter().filter(|finding| finding.is_error())
    }

    pub fn is_clean(&self) -> bool {
        self.errors().next().is_none() && self.evidence().trouble.is_none()
    }

    /// The line of the last launch that was given the output, or else of the last call that made device work.
    /// Where the grader launched the kernel, it is the kernel's last line that accesses memory.
    pub fn last_work(&self) -> Option<Location> {
        let events = || self.evidence().timeline.iter().rev();
        let is_output = |pointer: &u64| self.report.buffers.last().is_some_and(|buffer| buffer.contains(pointer));
        let writer = events()
            .find(|event| matches!(&event.action, Action::Launch { pointers, .. } if pointers.iter().any(is_output)));
        let launch = || events().find(|event| event.action.runs_kernels());
        let in_kernel = || {
            let lines = &self.evidence().launches.last()?.lines;
            lines.iter().rfind(|line| line.counters.global_requests > 0).or(lines.first()).map(|line| line.at.clone())
        };
        let copy = || events().find(|event| matches!(event.action, Action::Copy { .. }));
        writer.or_else(launch).or_else(copy)?.at.clone().or_else(in_kernel)
    }

    /// The line to blame for a wrong output.
    fn suspect(&self) -> Option<Location> {
        let is_refused_copy = |finding: &&Finding| finding.cause == Some(Cause::RefusedCopy);
        let refused = self.evidence().findings.iter().find(is_refused_copy).and_then(|finding| finding.at.clone());
        refused.or_else(|| self.report.writer.clone()).or_else(|| self.last_work())
    }
}

/// A library, and where it is to run.
#[derive(Clone, Copy)]
pub struct Target<'a> {
    pub library: &'a Library,
    /// `None` is the simulator.
    pub card: Option<&'a Card>,
    /// Carry on after a call that fails.
    pub to_the_end: bool,
}

impl Judge<'_> {
    pub(super) fn setup(&self, target: Target, calls: &[&PlannedCall]) -> Setup {
        let most = |work: fn(&PlannedCall) -> u64| calls.iter().map(|planned| work(planned)).max().unwrap_or(0);
        let allowance = self.settings.allowance;
        let launch_budget = allowance.instructions(most(|planned| planned.work() / u64::from(planned.runs().max(1))));
        self.setup_with(
            target.library,
            target.card,
            launch_budget,
            allowance.runtime_calls(most(|planned| planned.work())),
        )
    }

    /// The budgets are those of the simulator, which runs the library unless there is a `card`.
    pub(super) fn setup_with(
        &self,
        library: &Library,
        card: Option<&Card>,
        launch_budget: u64,
        call_budget: u64,
    ) -> Setup {
        let device = match self.machine.gpu().zip(card) {
            Some((gpu, card)) => Device::Gpu {
                libcudart: gpu.libcudart.clone(),
                visible: Some(card.selector.clone()),
                blocking_sync: false,
            },
            None => Device::Sim { jobs: self.settings.jobs, launch_budget, call_budget, devices: Some(1) },
        };
        Setup::of(library, device)
    }

    /// Beside other hand-ins most of a worker's time goes on waiting for the GPU, so it sleeps meanwhile, and the limit
    /// on CPU time becomes one on wall time. Whatever reaches it is tried again alone, where the worker spins.
    fn terms(&self, target: Target, calls: &[&PlannedCall]) -> (Setup, Limits) {
        let mut setup = self.setup(target, calls);
        let mut limits = self.settings.allowance.limits(calls, target.card.is_none());
        if let Device::Gpu { blocking_sync, .. } = &mut setup.device
            && self.machine.gpu().zip(target.card).is_some_and(|(gpu, card)| gpu.cards.is_crowded(card))
        {
            (*blocking_sync, limits.wall) = (true, limits.cpu);
        }
        (setup, limits)
    }

    /// The calls share one process for as long as it lives, so state that one leaves behind meets the next.
    /// Hidden cases share none with the others, which could show what was left behind.
    pub(super) fn run_calls<'a>(
        &self,
        target: Target,
        calls: &[&'a PlannedCall<'a>],
    ) -> Result<Vec<CallRun<'a>>, Error> {
        // The worker's clock must not run while the references do.
        calls.iter().try_for_each(|planned| self.answers.digests(planned).map(drop))?;
        let simulated = target.card.is_none();
        let (setup, stated) = self.terms(target, calls);
        let mut turn = None;
        let (mut records, mut session, mut limits) = (Vec::<CallRun>::new(), None, stated.clone());
        for &planned in calls {
            let is_apart = records.last().is_some_and(|last| last.planned.is_hidden() != planned.is_hidden());
            let mut worker = match session.take().filter(|_| !is_apart) {
                Some(worker) => worker,
                None => {
                    drop(turn.take());
                    turn = Some(super::turn::Turn::take(planned.is_hidden()));
                    limits = self.time_left.fit(&stated)?;
                    self.executor.start(&setup, &limits, None)?
                }
            };
            let mut checker = Checker::new(planned, &self.answers)?;
            worker.call(&planned.call(target.library)?);
            let (mut exchanges, mut misprinted) = (Vec::new(), None);
            let (mut report, returned) = listen(&mut *worker, planned, &mut checker, &mut exchanges)?;
            if returned {
                session = Some(worker);
            } else {
                let finished = worker.finish()?;
                let fatal = report
                    .evidence
                    .findings
                    .iter()
                    .any(|finding| matches!(finding.reason, Reason::Crash | Reason::Timeout));
                match finished.end {
                    End::Exited(status) if planned.part.prints().is_some() && !fatal => {
                        checker.wrong.extend(printed::check(
                            planned,
                            &self.answers,
                            &finished,
                            status,
                            &report,
                            simulated,
                            &mut misprinted,
                        )?);
                    }
                    _ => {
                        let budget = simulated.then(|| self.settings.allowance.instructions(planned.work()));
                        ending::explain(&finished, &limits, budget, &mut report.evidence);
                        ending::excuse_a_cut_limit(&finished, &limits, &stated, &mut report.evidence);
                    }
                }
            }
            forgive_empty_grid(planned, &mut report.evidence);
            forgive_intended_error(planned, &mut report.evidence);
            let mut record = CallRun {
                planned,
                simulated,
                report,
                output_values: checker.values,
                returned: checker.returned,
                exchanges,
                misprinted,
            };
            if returned && (record.is_clean() || planned.part.runs().is_some()) {
                checker.finish();
            }
            if record.evidence().trouble.is_none() {
                let at = record.suspect();
                let entry = target.library.symbols.get(planned.part.name()).and_then(|symbol| symbol.at.clone());
                let findings = &mut record.report.evidence.findings;
                for finding in findings.iter_mut().filter(|finding| finding.is_error() && finding.at.is_none()) {
                    finding.at = match finding.reason {
                        Reason::InputChanged => at.clone(),
                        Reason::OtherInterface | Reason::LaunchError => entry.clone(),
                        _ => None,
                    };
                }
                if !findings.iter().any(|finding| finding.reason == Reason::OtherInterface) {
                    let at = at.or(entry);
                    findings.extend(checker.wrong.into_iter().map(|finding| finding.at(at.clone())));
                }
                self.explain_the_filling(target, &mut record);
                record.name_causes(checker.first_wrong.as_ref());
            }
            let clean = record.is_clean();
            records.push(record);
            self.progress.advance(if simulated { planned.work() } else { 0 });
            if !clean {
                // A device error sticks to its process.
                session = None;
                if !target.to_the_end {
                    break;
                }
            }
        }
        Ok(records)
    }
}

/// With nothing to compute, a launch of no blocks is refused and yet does all there is to do.
fn forgive_empty_grid(planned: &PlannedCall, evidence: &mut Evidence) {
    let has_no_work = planned.input_names().next().is_some() && planned.work() == 0;
    for finding in evidence.findings.iter_mut().filter(|finding| has_no_work && finding.cause == Some(Cause::EmptyGrid))
    {
        finding.severity = Severity::Warning;
    }
}

/// A case may ask the program to provoke an error.
fn forgive_intended_error(planned: &PlannedCall, evidence: &mut Evidence) {
    if planned.part.prints().is_some_and(|prints| prints.fails) {
        evidence.findings.retain(|finding| !matches!(finding.reason, Reason::LaunchError | Reason::RuntimeError));
    }
}

/// Gives what the worker reports about one call, and whether the student's code returned.
fn listen(
    worker: &mut dyn Session,
    planned: &PlannedCall,
    checker: &mut Checker,
    exchanges: &mut Vec<Exchange>,
) -> Result<(Report, bool), Error> {
    let max_bytes = planned.outputs().try_fold(0, |most, (name, _)| {
        planned.output_buffer(name).map(|output_buffer| output_buffer.bytes().max(most))
    })?;
    let cut_short = |evidence| Ok((Report { evidence, ..Report::default() }, false));
    let mut bytes = Vec::new();
    let mut note = |exchange| exchanges.extend((exchanges.len() < 64 * planned.runs() as usize).then_some(exchange));

    loop {
        match worker.receive(&mut bytes, max_bytes) {
            Ok(Reply::Filled { run }) => note(Exchange::Filled(run)),
            Ok(Reply::Delivered { run, count }) => {
                note(Exchange::Delivered(run as u32));
                checker.delivered(run, count, &bytes)?;
            }
            Ok(Reply::Output { name }) => checker.output(&name, &bytes)?,
            Ok(Reply::Done(report)) => return Ok((report, true)),
            Ok(Reply::FinalReport(evidence)) => return cut_short(evidence),
            Ok(Reply::Trouble(trouble)) => {
                return cut_short(Evidence { trouble: Some(trouble), ..Evidence::default() });
            }
            Err(error) if error.kind() != std::io::ErrorKind::InvalidData => return cut_short(Evidence::default()),
            Ok(Reply::Ready | Reply::Paused(_) | Reply::Accessed(_)) | Err(_) => return cut_short(ending::garbled()),
        }
    }
}
