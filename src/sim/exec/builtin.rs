//! The functions that the driver provides to device code: `printf`, `assert`, `malloc` and `free`.

use super::{Halt, Run, printf};
use crate::model::evidence::{Finding, Reason, Severity, advice};
use crate::model::values::little_endian;
use crate::sim::Fault;
use crate::sim::context::Who;
use crate::sim::lanes::{LANES, Lane};
use crate::sim::observe::undefined::{Mark, Sink, Taint};
use crate::sim::program::{Call, Callee, LOCAL_START, LOCAL_WINDOW, Line, PARAM_WINDOW, SHARED_WINDOW, SharedLayout};
use crate::util::text::grouped;
use std::cell::Cell;
use std::ops::Range;

/// Where a generic address leads. A range goes from there to the end of what the thread has of that memory.
pub enum Place {
    Shared(Range<usize>),
    Local(Range<usize>),
    Param(usize),
    Global,
}

/// Reads what one thread can see, without counting or checking the accesses.
pub struct Reader<'r, 'a, 'm> {
    run: &'r Run<'a, 'm>,
    warp: usize,
    lane: usize,
    /// The mark of an undefined value that it came across.
    undefined: Cell<Mark>,
    /// It looked at memory that blocks may have written.
    racy: Cell<bool>,
}

impl Reader<'_, '_, '_> {
    /// The bytes from a generic address to the end of its memory, and their marks where there are any.
    fn rest(&self, address: u64) -> Option<(&[u8], &[u16])> {
        let (block, global) = (&self.run.block, self.run.port.global());
        let (arena, range) = match self.run.place(address, self.warp, self.lane) {
            Place::Shared(range) => (&block.shared, range),
            Place::Local(range) => (&block.warps[self.warp].local, range),
            Place::Param(offset) => return Some((self.run.context.launch.params.get(offset..)?, &[])),
            Place::Global => {
                let index = global.memory.nearest(address)?;
                let allocation = &global.memory.allocations[index];
                self.racy.set(self.racy.get() || global.is_watched(index));
                return Some((
                    allocation.storage.bytes().get(address.checked_sub(allocation.info.base)? as usize..)?,
                    &[],
                ));
            }
        };
        Some((arena.bytes.get(range.clone())?, &arena.marks[range]))
    }

    pub fn number(&self, address: u64, bytes: usize) -> u64 {
        let (values, marks) = self.rest(address).unwrap_or_default();
        self.undefined.set(self.undefined.get().max(Mark(marks.first().copied().unwrap_or(0))));
        little_endian(&values[..values.len().min(bytes)])
    }

    pub fn text(&self, address: u64) -> &[u8] {
        let bytes = self.rest(address).map_or(&b"(null)"[..], |(bytes, _)| bytes);
        &bytes[..memchr::memchr(0, bytes).unwrap_or(bytes.len())]
    }
}

impl Run<'_, '_> {
    pub(super) fn place(&self, address: u64, warp: usize, lane: usize) -> Place {
        match address.split() {
            (low, SHARED_WINDOW) => Place::Shared(SharedLayout::offset(low) as usize..self.block.shared.bytes.len()),
            (low, LOCAL_WINDOW) => {
                let stride = self.block.warps[warp].local.stride();
                Place::Local(lane * stride + low.wrapping_sub(LOCAL_START) as usize..(lane + 1) * stride)
            }
            (low, PARAM_WINDOW) => Place::Param(low as usize),
            _ => Place::Global,
        }
    }

    /// Arguments that the call did not pass at all are the compiler's to warn of.
    pub(super) fn require_passed(&mut self, mark: Mark, sink: Sink, line: Line, who: Who) {
        let lanes = u32::from(self.context.observe && mark > Mark::UNWRITTEN) << (who.thread % LANES);
        self.require(Taint { lanes, mark }, sink, line, who.thread / LANES);
    }

    pub(super) fn builtin(&mut self, call: &Call, line: Line, warp: usize, lane: usize) -> Result<(), Halt> {
        let (frame, who) = (self.frame(warp, lane), self.who(warp, 1 << lane));
        let reader = Reader { run: self, warp, lane, undefined: Cell::default(), racy: Cell::default() };
        let argument = |index: usize| {
            let place = call.arguments.get(index).cloned().unwrap_or_default();
            reader.number(u64::join(LOCAL_START + frame + place.start, LOCAL_WINDOW), place.len().min(8))
        };
        let first = argument(0);
        let result = match call.callee {
            Callee::Printf => {
                let (text, count) = printf::format(&reader, first, argument(1));
                let (mark, racy) = (reader.undefined.get(), reader.racy.get());
                if racy {
                    self.port.in_turn()?;
                }
                self.require_passed(mark, Sink::Print, line, who);
                self.tally.print(&text, &[(who, text.len())]);
                if count > printf::MOST_ARGUMENTS {
                    let (context, most) = (self.context, printf::MOST_ARGUMENTS);
                    self.tally.findings.add(Severity::Warning, Reason::RuntimeError, [line; 2], |finding| {
                        let message =
                            format!("a kernel's printf takes at most {most} values, and this one has {count}");
                        context.blame(Finding { message, ..finding.hint(advice::SPLIT_PRINTF) }, line, who)
                    });
                }
                count.min(printf::MOST_ARGUMENTS)
            }
            Callee::Assert => {
                let condition = String::from_utf8_lossy(reader.text(first));
                let message = format!("the assertion `{condition}` fails in {}", self.context.name(who));
                return Err(self.fault(Fault::Assert, Finding::error(Reason::Crash, message), line, who));
            }
            Callee::Runtime(function) => self.call_runtime(function, call, line, who)?,
            Callee::Malloc if !self.port.in_turn()?.memory.heap.take(first) => {
                let (context, limit) = (self.context, self.port.in_turn()?.memory.heap.limit);
                self.tally.findings.add(Severity::Warning, Reason::RuntimeError, [line; 2], |finding| {
                    let ([bytes, limit], name) = ([first, limit].map(grouped), context.name(who));
                    let message =
                        format!("{name} gets a null pointer: the device's heap of {limit} bytes has no {bytes} left");
                    context.blame(Finding { message, ..finding.hint(advice::LARGER_HEAP) }, line, who)
                });
                0
            }
            Callee::Malloc => {
                let at = self.context.program.location(line);
                self.port.in_turn()?.memory.allocate_on_heap(first, at).unwrap_or(0)
            }
            _ => {
                self.free(first, line, who)?;
                0
            }
        };
        if let Some(place) = call.results.first() {
            let local = &mut self.block.warps[warp].local;
            let (at, len) = (lane * local.stride() + (frame + place.start) as usize, place.len().min(8));
            local.bytes[at..at + len].copy_from_slice(&result.to_le_bytes()[..len]);
            local.mark(at..at + len, Mark::DEFINED);
        }
        Ok(())
    }

    pub(super) fn free(&mut self, address: u64, line: Line, who: Who) -> Result<(), Halt> {
        let (context, memory) = (self.context, &mut self.port.in_turn()?.memory);
        let block = memory.find(address).filter(|info| info.is_on_heap);
        if let Some(block) = block.filter(|_| memory.release(address, context.program.location(line))) {
            memory.heap.used = memory.heap.used.saturating_sub(block.bytes);
        } else if address != 0 {
            self.tally.findings.add(Severity::Error, Reason::MemoryError, [line; 2], |finding| {
                let message = format!("{} frees memory that is already free or not from malloc", context.name(who));
                context.blame(Finding { message, ..finding }, line, who)
            });
        }
        Ok(())
    }
}
