//! A thread launches a grid, or waits for those of its block.
//!
//! It asks for a buffer, stores the arguments there, and launches. The buffers are the first bytes of its local
//! memory, where no other thread can race for them.

use super::runtime::{Answer, Caller, Failure, INVALID_VALUE, NO_HANDLE, kernel_at, require};
use super::{Halt, Run};
use crate::model::evidence::{Finding, Reason, Severity, advice};
use crate::sim::Stop;
use crate::sim::context::Who;
use crate::sim::decode::plain_name;
use crate::sim::family::{LAUNCH_COST, Member, PARENT_WINDOW, Query, Request, Room, Work};
use crate::sim::lanes::{LANES, Lane};
use crate::sim::module::Param;
use crate::sim::observe::undefined::{Mark, Sink};
use crate::sim::program::{LAUNCH_BUFFERS, LOCAL_START, LOCAL_WINDOW, RuntimeCall, SHARED_WINDOW, SharedLayout};
use crate::util::text::grouped;

const SYNC_DEPTH_EXCEEDED: i32 = 68;
const PENDING_COUNT_EXCEEDED: i32 = 69;
/// The `cudaLimit` on launches that have not ended.
const PENDING_LAUNCHES: i32 = 4;
/// As many as could wait for each other while CUDA allowed that.
const MOST_WAITING_GRIDS: usize = 24;

impl Run<'_, '_> {
    pub(super) fn lend_buffer(&mut self, caller: &Caller) -> Answer<u64> {
        let (room, Who { block, thread }) = (self.context.program.launch_bytes / LAUNCH_BUFFERS, caller.who);
        let request = match caller.function {
            RuntimeCall::GetParameterBufferV2 => Some(request(caller, 1)?),
            _ if caller.number(1) > room.into() => {
                return Err(self
                    .unsupported("a parameter buffer that is larger than any kernel needs", caller.line)
                    .into());
            }
            _ => None,
        };
        let mut state = caller.member.family.state();
        let buffers = &mut state.parent().buffers;
        let mut offsets = (0..LAUNCH_BUFFERS).map(|number| number * room);
        let Some(offset) = offsets.find(|&offset| !buffers.contains_key(&(block, thread, offset))) else {
            return Err(self.unsupported("a thread that holds this many parameter buffers", caller.line).into());
        };
        buffers.insert((block, thread, offset), request);
        let local = &mut self.block.warps[thread / LANES].local;
        let start = thread % LANES * local.stride() + offset as usize;
        local.bytes[start..][..room as usize].fill(0);
        local.mark(start..start + room as usize, Mark::UNWRITTEN);
        Ok(u64::join(LOCAL_START + offset, LOCAL_WINDOW))
    }

    pub(super) fn launch_child(&mut self, caller: &Caller) -> Answer {
        let (&Caller { member, who, line, .. }, context) = (caller, self.context);
        let has_shape = caller.function == RuntimeCall::LaunchDevice;
        let offset = (caller.number(has_shape.into()) as u32).wrapping_sub(LOCAL_START);
        let buffer = member.family.state().parent().buffers.remove(&(who.block, who.thread, offset));
        let no_buffer = Failure::Refused(INVALID_VALUE, Some(advice::PARAMETER_BUFFER));
        let (request, stream) = match has_shape {
            true => (request(caller, 2)?, caller.number(5)),
            false => (buffer.clone().flatten().ok_or(no_buffer)?, caller.number(1)),
        };
        let layout = member.family.module.kernel(&request.symbol).map(|kernel| kernel.params).unwrap_or_default();
        require(buffer.is_some() || layout.is_empty(), INVALID_VALUE, advice::PARAMETER_BUFFER)?;
        if let Err((code, finding)) = member.family.host.check(&request.launch(&[])) {
            self.tally
                .findings
                .add(Severity::Error, Reason::LaunchError, [line; 2], |_| context.blame(*finding, line, who));
            return Err(Failure::Refused(code, None));
        }
        let (name, offset) = (format!("`{}`", plain_name(&request.symbol)), if layout.is_empty() { 0 } else { offset });
        let mut params = self.arguments(caller, offset as usize, &layout);
        let if_followed = self.cut_private_pointers(caller, &name, &mut params, &layout);
        let bytes = u64::from(offset)..u64::from(offset) + params.len() as u64;
        let traced_at = context.flow().map_or(0, |mut flow| flow.keep_arguments(who.block, who.thread, bytes));
        self.submit(caller, stream, name, Work::Grid { request, params, traced_at, if_followed })
    }

    fn arguments(&mut self, caller: &Caller, offset: usize, layout: &[Param]) -> Vec<u8> {
        let (local, lane) = (&self.block.warps[caller.who.thread / LANES].local, caller.who.thread % LANES);
        let start = lane * local.stride() + offset;
        let params = local.bytes[start..][..layout.last().map_or(0, |last| last.offset + last.bytes)].to_vec();
        // A struct may well have members that the child does not use.
        let marks = layout.iter().filter(|param| param.bytes <= 8).map(|param| local.marks[start + param.offset]);
        self.require_passed(Mark(marks.max().unwrap_or(0)), Sink::Runtime, caller.line, caller.who);
        params
    }

    /// Makes pointers to shared and local memory lead nowhere, where they would lead to the child's own.
    fn cut_private_pointers(
        &self,
        caller: &Caller,
        name: &str,
        params: &mut [u8],
        layout: &[Param],
    ) -> Option<Box<Finding>> {
        let (arrays, mut found) = (&self.context.program.shared.arrays, None);
        let stride = self.block.warps[caller.who.thread / LANES].local.stride();
        for (index, param) in layout.iter().enumerate().filter(|(_, param)| param.offset.is_multiple_of(8)) {
            for word in params[param.offset..][..param.bytes].as_chunks_mut().0 {
                let (low, high) = u64::from_le_bytes(*word).split();
                let is_shared = SharedLayout::array_at(low) < arrays.len()
                    && SharedLayout::offset(low) <= self.context.shared_bytes;
                let memory = match high {
                    SHARED_WINDOW if is_shared => "the shared memory of the block",
                    LOCAL_WINDOW if low.wrapping_sub(LOCAL_START) as usize <= stride => {
                        "a local variable of the thread"
                    }
                    _ => continue,
                };
                *word = u64::join(low, PARENT_WINDOW).to_le_bytes();
                found = found.or(Some((index + 1, memory)));
            }
        }
        let (number, memory) = found?;
        let message =
            format!("argument {number} of {name} points into {memory} that launches it, which no child can reach");
        let finding = Finding::error(Reason::MemoryError, message).hint(advice::GLOBAL_FOR_CHILD);
        Some(Box::new(self.context.blame(finding, caller.line, caller.who)))
    }

    pub(super) fn submit(&mut self, caller: &Caller, stream: u64, name: String, work: Work) -> Answer {
        let (&Caller { member, who, line, .. }, context) = (caller, self.context);
        self.tally.spent += LAUNCH_COST;
        if self.is_overdue() {
            let message = format!("kernels still launch others after {} warp instructions", grouped(self.budget));
            let finding = Finding::error(Reason::Timeout, message).hint(advice::END_LAUNCHES);
            self.tally.findings.add_last(line, context.blame(finding, line, who));
            return Err(Halt::from(Stop::Budget).into());
        }
        let limit = member.family.host.answer(Query::Limit(PENDING_LAUNCHES)).ok();
        let limit = limit.and_then(|bytes| bytes.try_into().ok()).map_or(u64::MAX, u64::from_le_bytes);
        let room = member.room(limit);
        if room != Room::Enough {
            let (severity, effect) = match room {
                Room::Exhausted => (Severity::Error, format!("so {name} does not run")),
                _ => (Severity::Warning, format!("so a GPU may refuse to run {name}")),
            };
            self.tally.findings.add(severity, Reason::LaunchError, [line; 2], |finding| {
                let message =
                    format!("the limit of {} unfinished launches from the device is reached, {effect}", grouped(limit));
                context.blame(Finding { message, ..finding.hint(advice::PENDING_LAUNCHES) }, line, who)
            });
        }
        if room == Room::Exhausted {
            return Err(Failure::Refused(PENDING_COUNT_EXCEEDED, None));
        }
        let order = self.order(caller, stream);
        member.submit(context, order, name.clone(), work).ok_or_else(|| {
            self.tally.findings.add(Severity::Error, Reason::LaunchError, [line; 2], |finding| {
                let message = format!("the stream is none of this grid's, so {name} does not run");
                context.blame(Finding { message, ..finding.hint(advice::OWN_HANDLES) }, line, who)
            });
            NO_HANDLE
        })
    }

    /// What `cudaDeviceSynchronize` did on the device before CUDA 12.
    pub(super) fn wait_for_children(&mut self, caller: &Caller) -> Answer {
        let has_room = caller.member.family.state().waiting() < MOST_WAITING_GRIDS;
        require(has_room || !caller.member.has_children(), SYNC_DEPTH_EXCEEDED, advice::TAIL_LAUNCH)?;
        self.run_children(caller.member)?;
        caller.member.note_wait(caller.who);
        Ok(())
    }

    /// The block polls in vain, perhaps for what a child is to do.
    pub(super) fn make_way_for_children(&mut self) -> Result<(), Halt> {
        let has_room = |member: &Member| member.family.state().waiting() < MOST_WAITING_GRIDS;
        self.context.member.filter(has_room).map_or(Ok(()), |member| self.run_children(member))
    }

    fn run_children(&mut self, member: Member) -> Result<(), Halt> {
        if !member.has_children() {
            return Ok(());
        }
        let (printed, printers) = self.tally.take_printed(self.context);
        {
            let mut state = member.family.state();
            state.sum.print(printed, printers);
            state.spent = self.tally.spent;
        }
        let ran = member.run_children(self.context, self.port.in_turn()?.memory);
        self.tally.spent = member.family.state().spent;
        Ok(ran?)
    }
}

/// The kernel is a call's first argument. Its grid, block and shared memory follow each other.
fn request(caller: &Caller, grid: usize) -> Answer<Request> {
    Ok(Request {
        symbol: kernel_at(caller, caller.number(0))?.to_owned(),
        grid: caller.sides(grid),
        block: caller.sides(grid + 1),
        dynamic_shared_bytes: caller.number(grid + 2) as u32,
    })
}
