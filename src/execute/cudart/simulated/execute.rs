//! Carries out one piece of queued work, and checks it against the work that nothing orders it with.

use super::children::Children;
use super::pointers::Launched;
use super::queue::{Pending, Work};
use super::{Session, unsupported};
use crate::execute::cudart::abi::{Code, Shape, host};
use crate::execute::cudart::process::lock;
use crate::execute::cudart::tracer::{Access, Blocks, Kernel, Rows, Step, Transfer, tracer};
use crate::execute::cudart::{final_report, watch};
use crate::model::evidence::{Finding, LaunchProfile, Location, MemoryKind, Reason, advice};
use crate::sim::{self, BadRange, Fault, Stop};
use crate::util::text::sides;
use std::hash::{DefaultHasher, Hasher};

/// What a warp needs to find that it has nothing to do.
const FEWEST_INSTRUCTIONS: u64 = 4;
const MOST_READS: usize = 16;
const TRIAL_BUDGET: u64 = 20_000_000;
const MOST_PRINTED_BYTES: usize = 64 << 20;
/// Larger writes are not compared, so two streams that repeat one are reported as a race.
const MOST_DIGESTED_BYTES: u64 = 256 << 10;

impl Session {
    pub fn execute(&mut self, pending: Pending) {
        self.running_on = pending.stream.device;
        match &pending.work {
            Work::Launch { kernel, shape, arguments } => self.run_kernel(&pending, kernel, shape, arguments),
            Work::Transfer { transfer, staged } => {
                self.times.pass_transfer(transfer);
                self.fills.after_transfer(transfer, &pending.at);
                self.writers.after_transfer(
                    transfer.from.as_ref().map(|from| from.bounds()),
                    transfer.to.bounds(),
                    &pending.at,
                );
                if self.move_bytes(transfer, staged.as_deref(), &pending.at).is_err() {
                    let mut ends = transfer.ends().filter_map(|(rows, _)| self.memory.find(rows.place.address));
                    let (when, hint) = match ends.any(|end| end.is_reserved) {
                        true => ("before its memory is allocated", advice::LAUNCH_GRAPH_FIRST),
                        false => ("after its memory has been freed", advice::FREE_LAST),
                    };
                    let message = format!("{} runs {when}", transfer.name());
                    let finding = Finding::error(Reason::MemoryError, message);
                    tracer().log.report(finding.at(pending.at.clone()).hint(hint));
                }
                let accesses = transfer.accesses(&pending.at, &[MemoryKind::Device]);
                let mut step = Step::in_stream(pending.stamp.clone(), transfer.name(), pending.stream, accesses);
                step.seems_blocking = transfer.blocks() == Blocks::Seemingly;
                self.check(step);
                if watch::is_on() {
                    watch::after_copy(transfer, &pending.at, pending.event, &mut self.memory);
                }
            }
            Work::Library { call, operation } => self.run_operation(&pending, call, operation),
            &Work::Record { event } => self.times.record(event),
            &Work::Commit { address } => self.commit_in_order(address, &pending),
            &Work::Release { address } => self.release_in_order(address, &pending),
            Work::HostFunction(_) => {}
        }
    }

    fn run_kernel(&mut self, pending: &Pending, kernel: &Kernel, shape: &Shape, arguments: &[Vec<u8>]) {
        self.retire_objects(&pending.stamp);
        let stop = match pending.id.clone() {
            Some(id) => self.run_watched(id, pending, kernel, shape, arguments),
            None if self.is_idle => None,
            None => {
                let outcome = self.run_or_repeat(pending, kernel, shape, arguments);
                self.account_for(pending, kernel, outcome)
            }
        };
        match stop {
            None => {}
            Some(Stop::Unsupported(feature)) => unsupported(&feature.what, feature.at.or_else(|| pending.at.clone())),
            // On a GPU the host would wait for ever.
            Some(Stop::Budget | Stop::Fault(Fault::Deadlock)) => {
                self.print();
                final_report::stop(None)
            }
            Some(Stop::Fault(fault)) => self.ruin(fault),
        }
    }

    /// Adds what a kernel did to the evidence, and gives the cause if it did not reach its end.
    pub fn account_for(&mut self, pending: &Pending, kernel: &Kernel, mut outcome: sim::Outcome) -> Option<Stop> {
        self.times.pass_kernel(&outcome.profile, outcome.waits);
        self.check_devices(pending, &kernel.name, &mut outcome);
        if let Work::Launch { arguments, shape, .. } = &pending.work {
            let (launch, state) = (Launched { kernel, shape, arguments, at: &pending.at }, &mut **self);
            launch.trace_pointers(&mut outcome, &state.memory, &state.fills);
            launch.blame_sizes(&mut outcome.findings, &state.fills);
            state.fills.after_kernel(&launch, &mut outcome, &state.memory);
        }
        if self.printed.is_empty() {
            self.printed_at.clone_from(&pending.at);
        }
        tracer().log.note_printed(&outcome.printed, &outcome.printers);
        if self.printed.len() < MOST_PRINTED_BYTES {
            self.printed.extend(outcome.printed);
        }
        self.note_touched(&outcome.touched, &pending.at);
        {
            let mut tracer = tracer();
            let loads = outcome.touched.iter().filter(|it| !it.write && tracer.handles.has_had_streams());
            let reads = loads.filter_map(|it| Some(it.ranges.first()?.start)).take(MOST_READS).collect();
            tracer.log.set_profile(pending.slot, LaunchProfile { reads, ..outcome.profile });
            for finding in outcome.findings {
                let at = finding.at.clone().or_else(|| pending.at.clone());
                tracer.log.report(finding.at(at));
            }
        }
        let access = |touched: sim::Touched| {
            let at = touched.at.or_else(|| pending.at.clone());
            Access::new(touched.ranges, touched.write, at).by_thread(touched.by, touched.atomic, touched.update)
        };
        let accesses = outcome.touched.into_iter().map(access).collect();
        self.check(Step::in_stream(pending.stamp.clone(), &kernel.name, pending.stream, accesses));
        outcome.stop
    }

    pub fn simulate(
        &mut self,
        kernel: &Kernel,
        shape: &Shape,
        arguments: &[Vec<u8>],
        at: &Option<Location>,
        budget: u64,
    ) -> sim::Outcome {
        let device = self.device;
        let state = &mut **self;
        let module = &state.modules[&(kernel.module, state.running_on)];
        let Some(info) = module.kernel(&kernel.symbol) else {
            unsupported(&format!("{}, a kernel whose PTX is not in the program", kernel.name), at.clone())
        };
        let mut params = Vec::new();
        for (param, argument) in info.params.iter().zip(arguments) {
            params.resize(param.offset, 0);
            params.extend(argument);
        }
        let (grid, block, dynamic_shared_bytes) = (shape.grid.0, shape.block.0, shape.shared_bytes as u32);
        let launch = sim::Launch { symbol: &kernel.symbol, grid, block, dynamic_shared_bytes, params: &params };
        // Such a grid cannot end within the budget, but its first blocks may still show a mistake.
        let warps = shape.grid.volume().saturating_mul(shape.block.volume().div_ceil(32));
        let is_hopeless = !state.is_sampling && warps > budget / FEWEST_INSTRUCTIONS;
        let budget = budget.min(if is_hopeless { TRIAL_BUDGET } else { u64::MAX });
        state.tracing.iter_mut().for_each(|tracing| tracing.before_launch(&params, &state.memory, at));
        let flow = state.tracing.as_mut().and_then(|tracing| (!tracing.flow().is_cut()).then_some(&tracing.flow));
        let flow = flow.or(state.sample.as_ref().filter(|_| state.is_sampling));
        let options = sim::Options { budget, ..device.options };
        lock(&device.stopwatch).start_kernel(&kernel.name);
        let host = Children::new(kernel.module, state.running_on, device.devices, &state.settings);
        let mut outcome = sim::launch_family(module, &mut state.memory, &launch, &options, flow, &host);
        lock(&device.stopwatch).stop();
        if is_hopeless && outcome.stop == Some(Stop::Budget) {
            outcome.findings.retain(|finding| finding.reason != Reason::Timeout);
            let what = format!("a launch as large as {} blocks of {} threads", sides(grid), sides(block));
            outcome.stop = Some(Stop::Unsupported(sim::Unsupported::new(what)));
        }
        outcome
    }

    pub fn ruin(&mut self, fault: Fault) {
        self.sticky = Some(match fault {
            Fault::IllegalAddress | Fault::StackOverflow => Code::ILLEGAL_ADDRESS,
            Fault::Misaligned => Code::MISALIGNED,
            Fault::Assert => Code::ASSERT,
            Fault::Trap | Fault::Deadlock => Code::LAUNCH_FAILURE,
        });
        self.queue.clear();
        tracer().ruined = true;
    }

    fn move_bytes(
        &mut self,
        transfer: &Transfer,
        staged: Option<&[u8]>,
        at: &Option<Location>,
    ) -> Result<(), BadRange> {
        let state = &mut **self;
        let is_managed = |rows: &Rows| rows.place.kind == MemoryKind::Managed;
        if transfer.from.as_ref().is_some_and(is_managed) {
            state.trace(|tracing, memory| tracing.catch_up(memory, at));
        }
        let (memory, tracing) = (&mut state.memory, &mut state.tracing);
        let Some(from) = &transfer.from else {
            let pattern = (transfer.element_bytes > 1).then(|| transfer.pattern());
            return transfer.to.ranges().try_for_each(|row| {
                match &pattern {
                    Some(pattern) => memory.write(row.start, pattern)?,
                    None => memory.fill(row.start, transfer.value as u8, row.end - row.start)?,
                }
                tracing.iter_mut().for_each(|tracing| tracing.after_copy(row.clone(), None, [true; 2], memory, at));
                Ok(())
            });
        };
        let ends = [from, &transfer.to].map(|rows| rows.place.kind == MemoryKind::Device || is_managed(rows));
        let pageable = [from, &transfer.to].map(|rows| rows.place.kind == MemoryKind::Pageable);
        for (row, (source, target)) in from.ranges().zip(transfer.to.ranges()).enumerate() {
            let bytes = source.end - source.start;
            // A row of `staged` is host memory like any other.
            let source = staged.map_or(source.start, |rows| rows[row * bytes as usize..].as_ptr() as u64);
            match pageable {
                [false, false] => memory.copy(target.start, source, bytes)?,
                [true, false] => host::with_bytes(source, bytes, |data| memory.write(target.start, data))?,
                [false, true] => host::with_bytes_mut(target.start, bytes, |data| memory.read(source, data))?,
                [true, true] => drop(host::store(target.start, &host::with_bytes(source, bytes, <[u8]>::to_vec))),
            }
            tracing.iter_mut().for_each(|tracing| tracing.after_copy(target.clone(), Some(source), ends, memory, at));
            match &state.spoiler {
                Some(spoiler) if ends[0] && pageable[1] => {
                    host::with_bytes_mut(target.start, bytes, |data| spoiler.spoil(source, data))
                }
                Some(spoiler) if ends[0] && transfer.to.place.kind != MemoryKind::Device => {
                    spoiler.spoil_in(memory, source, target)
                }
                _ => {}
            }
        }
        Ok(())
    }

    pub fn check(&self, step: Step) {
        let mut tracer = tracer();
        let has_streams = tracer.handles.has_had_streams();
        tracer.check(step, &|access| has_streams.then(|| self.digest(access))?);
    }

    fn digest(&self, access: &Access) -> Option<u64> {
        if access.ranges.iter().map(|range| range.end - range.start).sum::<u64>() > MOST_DIGESTED_BYTES {
            return None;
        }
        let (mut hasher, mut bytes) = (DefaultHasher::new(), Vec::new());
        for range in &access.ranges {
            bytes.resize((range.end - range.start) as usize, 0);
            self.memory.read(range.start, &mut bytes).ok()?;
            hasher.write(&bytes);
        }
        Some(hasher.finish())
    }
}
