//! Reads and writes a library's operands, with the checks that a kernel's accesses get.

use crate::execute::cudart::abi::host;
use crate::execute::cudart::libraries::{Halt, Operand, Operands};
use crate::execute::cudart::tracer::tracer;
use crate::model::evidence::{Finding, GpuThread, Location, Reason, Severity, advice};
use crate::sim::{Memory, Touched};
use crate::util::text::grouped;
use std::hash::{BuildHasher, RandomState};
use std::ops::Range;

pub struct CheckedOperands<'a> {
    memory: &'a mut Memory,
    call: &'a str,
    at: &'a Option<Location>,
    /// The judge wants the work left out. Leftovers could be right by chance, so junk is written.
    spoils: bool,
    /// What was read, and what was written.
    ranges: [Vec<Range<u64>>; 2],
    /// A GPU would have lost its context.
    pub has_fault: bool,
}

impl<'a> CheckedOperands<'a> {
    pub fn new(memory: &'a mut Memory, call: &'a str, at: &'a Option<Location>, spoils: bool) -> Self {
        Self { memory, call, at, spoils, ranges: Default::default(), has_fault: false }
    }

    pub fn into_touched(self) -> Vec<Touched> {
        let by = GpuThread { block: [0; 3], thread: [0; 3] };
        let touched = |(ranges, write)| Touched {
            ranges: crate::sim::merged(ranges),
            write,
            atomic: false,
            update: <_>::default(),
            at: self.at.clone(),
            by,
        };
        self.ranges.into_iter().zip([false, true]).filter(|(ranges, _)| !ranges.is_empty()).map(touched).collect()
    }

    fn report(&self, severity: Severity, reason: Reason, message: String, hint: &str) {
        tracer().log.report(Finding::new(severity, reason, message).at(self.at.clone()).hint(hint));
    }

    fn report_stray(&mut self, operand: &Operand) {
        let (span, name, call) = (operand.span(), operand.name, self.call);
        let near = tracer().allocations.near(span.start).cloned();
        let (message, hint) = match &near {
            Some(allocation) => {
                let (bytes, offset) = (grouped(span.end - span.start), grouped(span.start - allocation.base));
                let is_freed = self.memory.find(allocation.base).is_some_and(|it| it.freed);
                let message = format!("{call} takes {name} to be {bytes} bytes from byte {offset} of {allocation}");
                (message, if is_freed { advice::FREE_LAST } else { advice::LIBRARY_SIZES })
            }
            None if span.start == 0 => (format!("{call} gets a null pointer as {name}"), advice::PASS_POINTER),
            None if Memory::is_device_address(span.start) => {
                (format!("{call} finds {name} outside every allocation"), advice::LIBRARY_SIZES)
            }
            None if operand.axes.is_empty() => {
                (format!("{call} gets a host pointer as {name}, and needs one to the device"), advice::POINTER_MODE)
            }
            None => (format!("{call} gets a host pointer as {name}"), advice::LIBRARY_POINTERS),
        };
        self.has_fault = near.is_none();
        self.report(Severity::Error, Reason::MemoryError, message, hint);
    }

    /// As with a kernel, a part that is missing may be padding whose results nobody uses.
    fn check_written(&self, operand: &Operand) {
        let missing: u64 = operand.runs().filter_map(|run| self.memory.unwritten_bytes(run)).sum();
        let (severity, how_much) = match missing {
            0 => return,
            _ if missing == operand.count() * operand.element.bytes() => (Severity::Error, "any"),
            _ => (Severity::Warning, "a part"),
        };
        let message = format!("{} reads {}, and nothing has written {how_much} of it", self.call, operand.name);
        self.report(severity, Reason::Uninitialised, message, advice::WRITE_OPERAND_FIRST);
    }
}

impl Operands for CheckedOperands<'_> {
    fn check(&mut self, operand: &Operand) -> Result<(), Halt> {
        let span = operand.span();
        if operand.on_host && Memory::is_device_address(span.start) {
            return Err(Halt::Unsupported("device memory where it expects the host's"));
        }
        if span.is_empty() || operand.on_host || self.memory.unwritten_bytes(span).is_some() {
            return Ok(());
        }
        self.report_stray(operand);
        Err(Halt::Stray)
    }

    fn read(&mut self, operand: &Operand) -> Result<Vec<f64>, Halt> {
        self.take(operand).inspect(|_| self.check_written(operand))
    }

    fn take(&mut self, operand: &Operand) -> Result<Vec<f64>, Halt> {
        self.check(operand)?;
        let (mut values, mut bytes) = (Vec::with_capacity(operand.count() as usize), Vec::new());
        for run in operand.runs() {
            bytes.resize((run.end - run.start) as usize, 0);
            self.memory.read(run.start, &mut bytes).map_err(|_| Halt::Stray)?;
            operand.element.decode(&bytes, &mut values);
            self.ranges[0].push(run);
        }
        if operand.is_reversed {
            values.reverse();
        }
        Ok(values)
    }

    fn write(&mut self, operand: &Operand, values: &[f64]) -> Result<(), Halt> {
        self.check(operand)?;
        let bytes = if self.spoils {
            let junk = RandomState::new();
            operand.element.encode(&Vec::from_iter((0..values.len()).map(|at| (junk.hash_one(at) % 999 + 1) as f64)))
        } else if operand.is_reversed {
            operand.element.encode(&Vec::from_iter(values.iter().rev().copied()))
        } else {
            operand.element.encode(values)
        };
        let mut rest = &bytes[..];
        for run in operand.runs() {
            let piece;
            (piece, rest) = rest.split_at((run.end - run.start) as usize);
            if operand.on_host {
                drop(host::store(run.start, piece));
            } else {
                self.memory.write(run.start, piece).map_err(|_| Halt::Stray)?;
                self.ranges[1].push(run);
            }
        }
        Ok(())
    }
}
