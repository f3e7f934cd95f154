//! Which runs a part goes through on each back end. Each is made when first needed, and only once.

use super::Judge;
use super::call_run::{CallRun, Target};
use super::calls::PlannedCall;
use super::ending;
use super::traces::Traces;
use crate::assignment::contract::Size;
use crate::compile::build::Library;
use crate::compile::toolchain::Tool;
use crate::execute::device::gpu::{Card, Gpu, ncu, sanitizer};
use crate::execute::worker::{Vetting, Wrapper};
use crate::model::evidence::{Cause, Finding, LaunchProfile, Reason};
use crate::sandbox::Limits;
use crate::util::error::{Error, Trouble};
use std::cell::{Cell, OnceCell, RefCell};

/// What the simulator sees and a GPU may get away with. Its word on these is final on both back ends.
pub const HIDDEN_FAULTS: [Reason; 5] =
    [Reason::Race, Reason::MemoryError, Reason::BarrierError, Reason::Uninitialised, Reason::Timeout];

/// A part that has failed beside others must pass this often alone, so that luck does not clear it.
const PASSES_AFTER_A_FAILURE: usize = 4;

type Made<T> = OnceCell<Result<T, Error>>;

/// One part of one hand-in.
pub struct PartRuns<'a> {
    pub judge: &'a Judge<'a>,
    pub calls: &'a [PlannedCall<'a>],
    pub library: &'a Library,
    to_the_end: bool,
    inspection: Made<Vec<CallRun<'a>>>,
    real_size: Made<Vec<CallRun<'a>>>,
    profile: Made<Vec<LaunchProfile>>,
    /// On the GPU, in a process that it shared with other parts.
    pub has_failed_once: Cell<bool>,
    pub notes: RefCell<Vec<String>>,
    pub traces: Traces,
}

fn made<T>(cell: &Made<T>, make: impl FnOnce() -> Result<T, Error>) -> Result<&T, Error> {
    cell.get_or_init(make).as_ref().map_err(Clone::clone)
}

/// A GPU gets away with most races, and compute-sanitizer sees only those in shared memory.
pub fn uninspected(why: Option<&Trouble>) -> Finding {
    let doubt = Finding::cut_short("this is right on the GPU, but the simulator could not run it to rule out a race");
    let hint = "if the whole class is like this, the instructor can do without that check with --sanitizer";
    Finding { detail: why.map(|trouble| trouble.what.clone()), ..doubt.hint(hint) }
}

fn shows_hidden_fault(record: &CallRun) -> bool {
    record.errors().any(|finding| HIDDEN_FAULTS.contains(&finding.reason))
}

impl<'a> PartRuns<'a> {
    pub fn new(judge: &'a Judge<'a>, calls: &'a [PlannedCall<'a>], library: &'a Library, to_the_end: bool) -> Self {
        let notes = RefCell::default();
        Self {
            judge,
            calls,
            library,
            to_the_end,
            inspection: Made::new(),
            real_size: Made::new(),
            profile: Made::new(),
            has_failed_once: Cell::new(false),
            notes,
            traces: Traces::default(),
        }
    }

    pub fn target(&self, card: Option<&'a Card>) -> Target<'a> {
        Target { library: self.library, card, to_the_end: self.to_the_end }
    }

    pub fn up_to(&self, size: Size) -> Vec<&'a PlannedCall<'a>> {
        self.calls.iter().filter(|planned| planned.case.size <= size).collect()
    }

    /// The work that the simulator does for a part that passes, experiments aside.
    pub fn simulated_work(&self) -> u64 {
        let is_full = self.judge.settings.full && self.judge.machine.gpu().is_none();
        let large = if is_full { large_simulated_calls(self.calls) } else { Vec::new() };
        self.up_to(Size::Small).into_iter().chain(large).map(PlannedCall::work).fold(0, u64::saturating_add)
    }

    pub fn note(&self, note: String) {
        self.notes.borrow_mut().push(note);
    }

    /// Tries once more after the machine's trouble, which is often passing.
    fn simulate(&self, calls: &[&'a PlannedCall<'a>]) -> Result<Vec<CallRun<'a>>, Error> {
        let attempt = || self.judge.run_calls(self.target(None), calls);
        match attempt() {
            Err(Error::Trouble(_)) => attempt(),
            Ok(records) if records.iter().any(|record| record.evidence().trouble == Some(ending::killed())) => {
                attempt()
            }
            settled => settled,
        }
    }

    /// The small cases on the simulator. On a GPU it is `None` unless it is clean or shows a hidden fault:
    /// a wrong answer or a crash is for the GPU to confirm.
    pub fn inspection(&self) -> Result<Option<&[CallRun<'a>]>, Error> {
        let on_gpu = self.judge.machine.gpu().is_some();
        if on_gpu && !self.judge.settings.inspect {
            return Ok(None);
        }
        match made(&self.inspection, || self.simulate(&self.up_to(Size::Small))) {
            Err(Error::Trouble(_)) if on_gpu => Ok(None),
            Ok(records) if on_gpu && !records.iter().all(|record| record.is_clean() || shows_hidden_fault(record)) => {
                Ok(None)
            }
            records => Ok(Some(records?)),
        }
    }

    /// The doubt about code that passes on a GPU and was not right on the simulator, unless the instructor wants none.
    pub fn doubt_about_races(&self) -> Result<Option<Finding>, Error> {
        if !self.judge.settings.inspect || self.inspection()?.is_some() {
            return Ok(None);
        }
        let records = self.inspection.get().into_iter().flatten().flatten();
        let stopped = records.filter(|record| !record.planned.is_hidden()).find(|record| !record.is_clean());
        let trouble = stopped.and_then(|record| record.evidence().trouble.as_ref());
        Ok(Some(uninspected(trouble).at(self.real_size()?.first().and_then(CallRun::last_work))))
    }

    /// All cases on the GPU, or with `--full` the large ones on the simulator.
    pub fn real_size(&self) -> Result<&[CallRun<'a>], Error> {
        let records = made(&self.real_size, || match self.judge.machine.gpu() {
            Some(gpu) => self.on_gpu(gpu),
            None => {
                // The typical call goes first, as on a GPU, to show buffers that keep the size of the first call.
                let calls = large_simulated_calls(self.calls);
                if self.judge.settings.full && calls.len() > 1 { self.simulate(&calls) } else { Ok(Vec::new()) }
            }
        });
        records.map(Vec::as_slice)
    }

    /// Takes a clean run of all cases on the GPU that was made together with other parts.
    pub fn adopt(&self, records: Vec<CallRun<'a>>) {
        self.real_size.get_or_init(|| Ok(records));
    }

    /// The records of the GPU's run, if it has been made.
    pub fn timed(&self) -> impl Iterator<Item = &CallRun<'a>> {
        self.real_size.get().into_iter().flatten().flatten().filter(|record| !record.simulated && record.is_clean())
    }

    fn on_gpu(&self, gpu: &'a Gpu) -> Result<Vec<CallRun<'a>>, Error> {
        let run = |card| self.judge.run_calls(self.target(Some(card)), &self.up_to(Size::Gpu));
        let passes = if self.has_failed_once.get() { PASSES_AFTER_A_FAILURE } else { 1 };
        let attempt = |card| {
            let again = |records: Vec<CallRun<'a>>, _| {
                if records.iter().all(CallRun::is_clean) { run(card) } else { Ok(records) }
            };
            (1..passes).try_fold(run(card)?, again)
        };
        let (first, mut outcome) = gpu.cards.shared(|card| (card, attempt(card)));
        if outcome.as_ref().map_or(true, |records| records.iter().any(may_be_crowded_out)) {
            outcome = gpu
                .cards
                .alone(Some(first), |card| card.check_room().map_err(Error::from).and_then(|()| attempt(card)));
        }
        let mut records = outcome?;
        if let Some(Ok(simulated)) = self.inspection.get() {
            records.iter_mut().for_each(|record| record.borrow_clues(simulated));
        }
        if self.inspection()?.is_none() {
            self.sanitize(gpu, &mut records)?;
        } else if let Some(failed) = records.iter_mut().find(|record| !record.is_clean()) {
            failed.report.evidence.findings.extend(self.diagnose(failed));
        }
        Ok(records)
    }

    /// The cause and the line of a failure that only a large case shows.
    fn diagnose(&self, failed: &CallRun<'a>) -> Vec<Finding> {
        let hopeless =
            failed.planned.case.size != Size::Full || failed.errors().any(|finding| finding.reason == Reason::Timeout);
        let records =
            if hopeless { Vec::new() } else { self.simulate(&[&self.calls[0], failed.planned]).unwrap_or_default() };
        let told = records.iter().filter(|record| !record.planned.is_hidden() || failed.planned.is_hidden());
        let is_cause = |finding: &&Finding| HIDDEN_FAULTS.contains(&finding.reason) || finding.cause.is_some();
        let causes = told.flat_map(CallRun::errors).filter(is_cause);
        causes.filter(|finding| finding.reason != Reason::Timeout).cloned().collect()
    }

    /// Lets NVIDIA's checker stand in for the simulator, on the typical call.
    fn sanitize(&self, gpu: &'a Gpu, records: &mut [CallRun<'a>]) -> Result<(), Error> {
        let hopeless = records
            .iter()
            .flat_map(CallRun::errors)
            .any(|finding| matches!(finding.reason, Reason::Timeout | Reason::LaunchError));
        // Where the simulator ran the code and gave no cause for the same wrong answer, the sanitizer will find none.
        let looked = self.inspection.get().is_some_and(|made| {
            made.as_ref().is_ok_and(|seen| seen.iter().all(|record| record.evidence().trouble.is_none()))
        });
        let all_clean = records.iter().all(CallRun::is_clean);
        let Some(typical) = records.first_mut().filter(|_| !hopeless && (all_clean || !looked)) else { return Ok(()) };
        self.note(
            "Races and memory errors were sought with compute-sanitizer, which sees races in shared memory only."
                .into(),
        );
        for args in sanitizer::passes() {
            let found = gpu.sanitizer.as_ref().ok_or_else(|| sanitizer::missing().into()).and_then(|tool| {
                let (log, root) = (self.replay(gpu, tool, &args, sanitizer::LOG)?.0, &self.library.source_root);
                Ok(Vetting::new(root).logged(sanitizer::read(&log, root))?)
            });
            match found {
                Ok(findings) if findings.iter().any(Finding::is_error) => {
                    typical.report.evidence.findings.splice(0..0, findings);
                    break;
                }
                Ok(warnings) => typical.report.evidence.findings.extend(warnings),
                Err(Error::Trouble(trouble)) => {
                    typical.report.evidence.trouble.get_or_insert(trouble);
                    break;
                }
                Err(usage) => return Err(usage),
            }
        }
        Ok(())
    }

    /// ncu's figures for the typical call.
    pub fn profile(&self) -> Result<&[LaunchProfile], Error> {
        made(&self.profile, || self.ask_ncu(ncu::BY_LINE)).map(Vec::as_slice)
    }

    /// ncu's wavefronts for the typical call, perhaps without their lines.
    pub fn wavefronts(&self) -> Result<Vec<LaunchProfile>, Error> {
        self.profile.get().cloned().unwrap_or_else(|| self.ask_ncu(ncu::TOTALS))
    }

    fn ask_ncu(&self, args: &[&str]) -> Result<Vec<LaunchProfile>, Error> {
        let gpu = self.judge.machine.gpu().ok_or_else(|| Trouble::new("ncu needs a GPU"))?;
        let tool = gpu.ncu.as_ref().ok_or_else(ncu::missing)?;
        let (log, console) = self.replay(gpu, tool, args, ncu::LOG)?;
        let root = &self.library.source_root;
        Ok(Vetting::new(root).profiled(ncu::read(&log, &console, root))?)
    }

    fn replay(&self, gpu: &'a Gpu, tool: &Tool, args: &[&str], log: &str) -> Result<(String, String), Error> {
        let typical = [&self.calls[0]];
        if typical[0].is_hidden() && self.judge.executor.leaks_under_tools() {
            let what = "without namespaces, a hidden case is not run under ncu or compute-sanitizer";
            return Err(Trouble::new(what)
                .remedy("put a visible case first in the part, or allow user namespaces")
                .into());
        }
        let limits = self.judge.settings.allowance.limits(&typical, false);
        // The tools run each kernel many times, and much more slowly.
        let limits = Limits { cpu: limits.cpu * 10, wall: limits.wall * 10, ..limits };
        let (wrapper, calls) = (Wrapper { tool, args, log }, [typical[0].call(self.library)?]);
        let setup = |card| self.judge.setup(self.target(Some(card)), &typical);
        Ok(gpu.cards.shared(|card| {
            let _turn = super::turn::Turn::take(typical[0].is_hidden());
            self.judge.executor.run_under(&wrapper, &setup(card), &calls, &limits)
        })?)
    }
}

/// The typical call, those of the real size, and the first of each case for a GPU that is no larger.
pub fn large_simulated_calls<'a, 'b>(calls: &'a [PlannedCall<'b>]) -> Vec<&'a PlannedCall<'b>> {
    let largest = calls.iter().filter(|planned| planned.case.size == Size::Full).map(PlannedCall::work).max();
    let is_large = |planned: &PlannedCall| planned.case.size != Size::Small && Some(planned.work()) <= largest;
    let is_due = |planned: &PlannedCall| planned.case.size == Size::Full || planned.repeat == 0;
    calls.iter().filter(|planned| planned.is_typical() || (is_large(planned) && is_due(planned))).collect()
}

/// Another hand-in that hangs or fills the GPU looks like this.
fn may_be_crowded_out(record: &CallRun) -> bool {
    let crowded = |finding: &Finding| finding.reason == Reason::Timeout || finding.cause == Some(Cause::OutOfMemory);
    record.evidence().trouble.is_some() || (!record.is_clean() && record.evidence().findings.iter().any(crowded))
}
