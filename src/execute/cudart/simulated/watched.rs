//! A launch on the simulator while the program is watched.

use super::queue::Pending;
use super::{Session, State};
use crate::execute::cudart::abi::Shape;
use crate::execute::cudart::process::lock;
use crate::execute::cudart::tracer::{Kernel, Variable, tracer};
use crate::execute::cudart::watch::{self, HostMemory, Launching, ProgramMemory, buffer_at};
use crate::model::evidence::step::{Buffer, BufferUse, Effect, LaunchEnd, LaunchId, Resume, Step, digest};
use crate::sim::flow::Flow;
use crate::sim::{Memory, Stop, Touched};
use std::collections::BTreeMap;
use std::sync::Mutex;

/// Each costs a pass over the trace.
const MOST_TRACED_STORES: usize = 16;

impl ProgramMemory for Memory {
    fn read(&mut self, address: u64, into: &mut [u8]) -> bool {
        Memory::read(self, address, into).is_ok() || HostMemory.read(address, into)
    }

    fn write(&mut self, address: u64, bytes: &[u8]) -> bool {
        Memory::write(self, address, bytes).is_ok() || HostMemory.write(address, bytes)
    }
}

impl Session {
    /// Where the variables of a kernel's file lie.
    pub fn variables_of(&self, kernel: &Kernel) -> Vec<u64> {
        let module = self.module_of(kernel);
        let own = |variable: &&Variable| variable.module == kernel.module;
        let mut variables: Vec<_> =
            tracer().program.variables.values().filter(own).map(|it| it.symbol.clone()).collect();
        variables.sort();
        variables.iter().filter_map(|symbol| Some(module.variable(symbol)?.0)).collect()
    }

    pub fn run_watched(
        &mut self,
        id: LaunchId,
        pending: &Pending,
        kernel: &Kernel,
        shape: &Shape,
        arguments: &[Vec<u8>],
    ) -> Option<Stop> {
        let variables = self.variables_of(kernel);
        let launching = Launching { id, event: pending.event, kernel, shape, arguments, variables };
        let (mut start, mut changed) = (launching.describe(&mut self.memory), arguments.to_vec());
        let resume = watch::pause_before_launch(start.clone(), &mut changed, &mut self.memory);
        match resume {
            Resume::Skip => return None,
            Resume::Slowly => self.times.dawdle(),
            _ => {}
        }
        // With other arguments it is no repeat of an earlier launch.
        start.numbers.extend((changed != arguments).then(|| digest(&changed.concat())));
        let arguments = &changed[..];

        if let Resume::Trace(budget) = resume {
            return self.run_traced(&start.buffers, pending, (kernel, shape, arguments), budget);
        }
        let State { repeats, memory, .. } = &mut **self;
        let (outcome, effect, uses) = match repeats.replay(&start, matches!(resume, Resume::Estimate(_)), memory) {
            Ok((outcome, effect)) => {
                let uses = uses(&start.buffers, &outcome.touched);
                (outcome, effect, uses)
            }
            Err(before) => {
                let budget = if let Resume::Within(budget) | Resume::Estimate(budget) = resume {
                    budget
                } else {
                    self.device.options.budget
                };
                let outcome = self.simulate(kernel, shape, arguments, &pending.at, budget);
                let (uses, State { repeats, memory, .. }) = (uses(&start.buffers, &outcome.touched), &mut **self);
                repeats.remember(&start, before, &outcome, &uses, memory);
                (outcome, Effect::Computed, uses)
            }
        };
        let (profile, printed) = (Some(outcome.profile.clone()), !outcome.printed.is_empty());
        let stop = self.account_for(pending, kernel, outcome);
        let digests = watch::digests_after(&start.buffers, &mut self.memory);
        let findings = tracer().log.take_recent_findings();
        if !matches!(stop, Some(Stop::Unsupported(_))) {
            let end = LaunchEnd { effect, uses, digests, profile, printed, findings, traced: Vec::new() };
            watch::pause(Step::AfterLaunch(end), &mut self.memory);
        }
        stop
    }

    /// With most blocks left out, what the kernel seems to do wrong means nothing.
    fn run_traced(
        &mut self,
        buffers: &[Buffer],
        pending: &Pending,
        (kernel, shape, arguments): (&Kernel, &Shape, &[Vec<u8>]),
        budget: u64,
    ) -> Option<Stop> {
        self.sample.get_or_insert_with(|| Mutex::new(Flow::of_a_sample()));
        self.is_sampling = true;
        let outcome = self.simulate(kernel, shape, arguments, &pending.at, budget);
        self.is_sampling = false;
        let stores = outcome.touched.iter().filter(|line| line.write && outcome.stop.is_none());
        let stores = stores.flat_map(|line| uses(buffers, std::slice::from_ref(line))).filter(|used| used.write);
        let trace = |store: BufferUse| {
            let exchanges = lock(self.sample.as_ref()?).exchanges_feeding(vec![store.range.clone()])?;
            Some((store, exchanges))
        };
        let traced = stores.take(MOST_TRACED_STORES).filter_map(trace).collect();
        watch::pause(Step::AfterLaunch(LaunchEnd { traced, ..LaunchEnd::default() }), &mut self.memory);
        outcome.stop
    }
}

pub fn uses(buffers: &[Buffer], touched: &[Touched]) -> Vec<BufferUse> {
    // Each use with the bytes that its line accessed.
    let mut uses = BTreeMap::<(usize, bool), (BufferUse, u64)>::new();
    for line in touched {
        for (index, buffer) in buffers.iter().enumerate() {
            let whole = &buffer.range;
            let inside = &line.ranges[line.ranges.partition_point(|range| range.end <= whole.start)..];
            let inside = &inside[..inside.partition_point(|range| range.start < whole.end)];
            let (Some(first), Some(last)) = (inside.first(), inside.last()) else { continue };
            if buffer_at(buffers, whole.start).is_some_and(|(alias, _)| alias != index) {
                continue;
            }
            let range = first.start.max(whole.start)..last.end.min(whole.end);
            let bytes = inside.iter().map(|range| range.end - range.start).sum();
            // An atomic reads what it changes.
            for write in [line.write].into_iter().chain((line.write && line.atomic).then_some(false)) {
                let blank = BufferUse { buffer: index, range: range.clone(), write, at: None };
                let (known, most) = uses.entry((index, write)).or_insert((blank, 0));
                known.range = known.range.start.min(range.start)..known.range.end.max(range.end);
                if bytes > *most {
                    (known.at, *most) = (line.at.clone(), bytes);
                }
            }
        }
    }
    uses.into_values().map(|(used, _)| used).collect()
}
