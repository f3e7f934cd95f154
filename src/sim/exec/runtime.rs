//! The functions of the CUDA runtime that device code can call. `family` runs the work that they queue.

use super::builtin::Place;
use super::{Halt, Run};
use crate::model::evidence::{Finding, Reason, Severity, advice};
use crate::model::values::little_endian;
use crate::sim::context::Who;
use crate::sim::family::{Member, Order, Query, Rows, Streams, Work};
use crate::sim::lanes::LANES;
use crate::sim::observe::undefined::{Mark, Sink};
use crate::sim::program::{Call, Line, RuntimeCall};
use crate::sim::{Fault, Stop, Unsupported};
use std::ops::Range;

// Values of `cudaError_t`.
pub const INVALID_VALUE: i32 = 1;
const OUT_OF_MEMORY: i32 = 2;
const INVALID_DIRECTION: i32 = 21;
const INVALID_HANDLE: i32 = 400;

const NON_BLOCKING: u64 = 1;
const DISABLE_TIMING: u64 = 2;
const DEVICE_TO_DEVICE: u64 = 3;
const ANY_DIRECTION: u64 = 4;

/// One thread's call.
pub struct Caller<'a> {
    pub member: Member<'a>,
    pub function: RuntimeCall,
    pub who: Who,
    pub line: Line,
    arguments: Vec<Vec<u8>>,
}

impl Caller<'_> {
    pub fn number(&self, index: usize) -> u64 {
        self.arguments.get(index).map_or(0, |bytes| little_endian(&bytes[..bytes.len().min(8)]))
    }

    pub fn sides(&self, index: usize) -> [u32; 3] {
        let words = self.arguments.get(index).map_or(&[][..], |bytes| bytes.as_chunks().0);
        [0, 1, 2].map(|axis| words.get(axis).copied().map_or(0, u32::from_le_bytes))
    }
}

/// Why a call gives no result.
pub enum Failure {
    /// It returns an error. The hint is for a warning, unless the refusal has a finding already.
    Refused(i32, Option<&'static str>),
    Halted(Halt),
}

impl From<Halt> for Failure {
    fn from(halt: Halt) -> Self {
        Self::Halted(halt)
    }
}

pub type Answer<T = ()> = Result<T, Failure>;

pub const NO_HANDLE: Failure = Failure::Refused(INVALID_HANDLE, Some(advice::OWN_HANDLES));

pub fn require(holds: bool, code: i32, hint: &'static str) -> Answer {
    if holds { Ok(()) } else { Err(Failure::Refused(code, Some(hint))) }
}

impl Run<'_, '_> {
    pub(super) fn unsupported(&self, what: &str, line: Line) -> Halt {
        Stop::Unsupported(Unsupported { what: what.into(), at: self.context.program.location(line) }).into()
    }

    pub(super) fn call_runtime(
        &mut self,
        function: RuntimeCall,
        call: &Call,
        line: Line,
        who: Who,
    ) -> Result<u64, Halt> {
        let member = self.context.member.ok_or_else(|| self.unsupported("dynamic parallelism in this kernel", line))?;
        let (warp, lane) = (who.thread / LANES, who.thread % LANES);
        let local = &self.block.warps[warp].local;
        let start = lane * local.stride() + self.frame(warp, lane) as usize;
        let places = || call.arguments.iter().map(|place| start + place.start as usize..start + place.end as usize);
        let arguments = places().map(|place| local.bytes[place].to_vec()).collect();
        let mark = Mark(places().flat_map(|place| &local.marks[place]).copied().max().unwrap_or(0));
        self.require_passed(mark, Sink::Runtime, line, who);
        let caller = Caller { member, function, who, line, arguments };
        let (code, hint) = match self.carry_out(&caller) {
            Ok(result) => return Ok(result),
            Err(Failure::Halted(halt)) => return Err(halt),
            Err(Failure::Refused(code, hint)) => (code, hint),
        };
        member.family.state().parent().errors.insert((who.block, who.thread), code);
        if let Some(hint) = hint {
            let context = self.context;
            self.tally.findings.add(Severity::Warning, Reason::RuntimeError, [line; 2], |finding| {
                let name = member.family.host.answer(Query::ErrorName(code)).unwrap_or_default();
                let name = String::from_utf8_lossy(name.strip_suffix(&[0]).unwrap_or(&name));
                let message = format!("cuda{function:?} fails in {} with {name}", context.name(who));
                context.blame(Finding { message, ..finding.hint(hint) }, line, who)
            });
        }
        Ok(if function == RuntimeCall::GetParameterBufferV2 { 0 } else { code as u64 })
    }

    fn carry_out(&mut self, caller: &Caller) -> Answer<u64> {
        use RuntimeCall::*;
        let (family, thread) = (caller.member.family, (caller.who.block, caller.who.thread));
        let [first, second, third, fourth] = [0, 1, 2, 3].map(|index| caller.number(index));
        match caller.function {
            GetParameterBuffer | GetParameterBufferV2 => return self.lend_buffer(caller),
            GetLastError => return Ok(family.state().parent().errors.remove(&thread).unwrap_or(0) as u64),
            PeekAtLastError => return Ok(family.state().parent().errors.get(&thread).copied().unwrap_or(0) as u64),
            GetErrorName => return self.text(caller, Query::ErrorName(first as i32)),
            GetErrorString => return self.text(caller, Query::ErrorText(first as i32)),
            LaunchDevice | LaunchDeviceV2 => self.launch_child(caller),
            DeviceSynchronize => self.wait_for_children(caller),
            StreamCreateWithFlags | StreamDestroy | StreamWaitEvent => self.manage_streams(caller),
            EventCreateWithFlags | EventDestroy | EventRecord => self.manage_streams(caller),
            MemcpyAsync | Memcpy2DAsync | MemsetAsync | Memset2DAsync => self.queue_transfer(caller),
            Malloc => {
                let (at, memory) = (self.context.program.location(caller.line), &mut self.port.in_turn()?.memory);
                let address = memory.heap.take(second).then(|| memory.allocate_on_heap(second, at));
                let address = address.flatten().ok_or(Failure::Refused(OUT_OF_MEMORY, Some(advice::LARGER_HEAP)))?;
                self.put(caller, &address.to_le_bytes())
            }
            Free => Ok(self.free(first, caller.line, caller.who)?),
            GetDevice => self.answer(caller, Query::Device),
            GetDeviceCount => self.answer(caller, Query::DeviceCount),
            RuntimeGetVersion => self.answer(caller, Query::Version),
            DeviceGetLimit => self.answer(caller, Query::Limit(second as i32)),
            DeviceGetAttribute => {
                self.answer(caller, Query::Attribute { attribute: second as i32, device: third as i32 })
            }
            FuncGetAttributes => self.answer(caller, Query::KernelAttributes(kernel_at(caller, second)?)),
            OccupancyMaxActiveBlocksPerMultiprocessor => {
                let kernel = kernel_at(caller, second)?;
                self.answer(caller, Query::Occupancy { kernel, threads: third as i32, shared_bytes: fourth })
            }
        }
        .map(|()| 0)
    }

    fn manage_streams(&mut self, caller: &Caller) -> Answer {
        use RuntimeCall::*;
        let (mut state, [first, second]) = (caller.member.family.state(), [0, 1].map(|index| caller.number(index)));
        let (handle, streams) = (state.new_handle(), &mut state.parent().streams);
        let made = match caller.function {
            StreamCreateWithFlags => {
                require(second <= NON_BLOCKING, INVALID_VALUE, advice::DEVICE_FLAGS)?;
                streams.create_stream(handle);
                handle
            }
            EventCreateWithFlags => {
                require(second == DISABLE_TIMING, INVALID_VALUE, advice::DEVICE_FLAGS)?;
                streams.create_event(handle);
                handle
            }
            StreamDestroy => return streams.destroy_stream(first).ok_or(NO_HANDLE),
            EventDestroy => return streams.destroy_event(first).ok_or(NO_HANDLE),
            EventRecord => {
                require(!Streams::is_special(second), INVALID_VALUE, advice::NO_EVENTS_THERE)?;
                return streams.record(caller.who, first, second).ok_or(NO_HANDLE);
            }
            _ => {
                require(!Streams::is_special(first), INVALID_VALUE, advice::NO_EVENTS_THERE)?;
                return streams.wait_for(caller.who, first, second).ok_or(NO_HANDLE);
            }
        };
        drop(state);
        self.put(caller, &made.to_le_bytes())
    }

    fn queue_transfer(&mut self, caller: &Caller) -> Answer {
        let [to, b, c, d, e, f, g, h] = std::array::from_fn(|index| caller.number(index));
        let rows = |start: u64, pitch: u64| Rows { start, pitch };
        let (to, from, value, [width, height], kind, stream) = match caller.function {
            RuntimeCall::MemcpyAsync => (rows(to, c), Some(rows(b, c)), 0, [c, 1], d, e),
            RuntimeCall::Memcpy2DAsync => (rows(to, b), Some(rows(c, d)), 0, [e, f], g, h),
            RuntimeCall::MemsetAsync => (rows(to, c), None, b, [c, 1], DEVICE_TO_DEVICE, d),
            _ => (rows(to, b), None, c, [d, e], DEVICE_TO_DEVICE, f),
        };
        require(matches!(kind, DEVICE_TO_DEVICE | ANY_DIRECTION), INVALID_DIRECTION, advice::DEVICE_COPY)?;
        require(from.iter().chain([&to]).all(|rows| rows.pitch >= width), INVALID_VALUE, advice::PITCH)?;
        let work = Work::Transfer { to, from, value: value as u8, width, height: if width == 0 { 0 } else { height } };
        self.submit(caller, stream, format!("cuda{:?}", caller.function), work)
    }

    pub(super) fn order(&self, caller: &Caller, stream: u64) -> Order {
        Order { who: caller.who, stream, at: self.context.program.location(caller.line) }
    }

    fn answer(&mut self, caller: &Caller, query: Query) -> Answer {
        let answer = caller.member.family.host.answer(query);
        self.put(caller, &answer.map_err(|code| Failure::Refused(code, Some(advice::DEVICE_QUESTION)))?)
    }

    fn text(&mut self, caller: &Caller, query: Query) -> Answer<u64> {
        let (family, memory) = (caller.member.family, &mut self.port.in_turn()?.memory);
        let place = |text: &Vec<u8>| {
            let address = memory.allocate(text.len() as u64, "the text of an error".into(), None);
            address.filter(|&address| memory.write(address, text).is_ok()).unwrap_or(0)
        };
        Ok(*family.state().texts.entry(family.host.answer(query).unwrap_or_default()).or_insert_with_key(place))
    }

    /// Stores a result where the call's first argument points.
    fn put(&mut self, caller: &Caller, bytes: &[u8]) -> Answer {
        let (warp, lane, address) = (caller.who.thread / LANES, caller.who.thread % LANES, caller.number(0));
        let place = match self.place(address, warp, lane) {
            Place::Shared(range) => Some((&mut self.block.shared, range)),
            Place::Local(range) => Some((&mut self.block.warps[warp].local, range)),
            _ if self.port.in_turn()?.memory.write(address, bytes).is_ok() => return Ok(()),
            _ => None,
        };
        if let Some((arena, Range { start, end })) = place
            && start + bytes.len() <= end
        {
            arena.bytes[start..][..bytes.len()].copy_from_slice(bytes);
            arena.mark(start..start + bytes.len(), Mark::DEFINED);
            return Ok(());
        }
        let (name, function) = (self.context.name(caller.who), caller.function);
        let message = format!("{name} gives cuda{function:?} no valid place for its result");
        let finding = Finding::error(Reason::MemoryError, message).hint(advice::RESULT_ADDRESS);
        Err(self.fault(Fault::IllegalAddress, finding, caller.line, caller.who).into())
    }
}

/// The symbol of the kernel with this address.
pub fn kernel_at<'a>(caller: &Caller<'a>, address: u64) -> Answer<&'a str> {
    const INVALID_FUNCTION: i32 = 98;
    let symbol = caller.member.family.module.kernel_at(address);
    symbol.ok_or(Failure::Refused(INVALID_FUNCTION, Some(advice::KERNEL_ADDRESS)))
}
