//! Accesses that miss their array: what to tell the student, and whether a GPU would go on.

use crate::model::evidence::{Cause, Finding, Overrun, Reason, Related, advice};
use crate::sim::context::{LaunchContext, Who, verb};
use crate::sim::program::{LOCAL_START, SharedLayout, Site};
use crate::sim::{AllocationInfo, Fault, Memory};
use crate::util::text::grouped;

/// A GPU maps global memory in pages of this size, and faults only outside them.
const GLOBAL_PAGE: i64 = 2 << 20;
/// An H100 gives a block shared memory in steps of this size, and faults past the last.
const SHARED_GRAIN: u32 = 128;
/// About how far a GPU lets an access stray below any memory, or past a thread's local memory.
const SLACK: i64 = 1024;

/// One lane's access that went wrong.
pub struct Miss<'a> {
    pub context: &'a LaunchContext<'a>,
    pub site: &'a Site,
    pub who: Who,
    pub address: u64,
}

/// The fault, where a GPU would stop, and a way to write the finding.
pub type Judgement<'a> = (Option<Fault>, Box<dyn FnOnce() -> Finding + 'a>);

fn fault_unless(harmless: bool) -> Option<Fault> {
    (!harmless).then_some(Fault::IllegalAddress)
}

impl<'a> Miss<'a> {
    fn finding(&self, what: &str, hint: &str) -> Finding {
        let message = format!("{} {} {what}", self.context.name(self.who), verb(self.site));
        self.context.blame(Finding::error(Reason::MemoryError, message).hint(hint), self.site.line, self.who)
    }

    fn outside(&self, offset: i64, name: &str, bytes: u64) -> Finding {
        let each = i64::from(self.site.bytes);
        let side = if offset < 0 { "before the start" } else { "past the end" };
        let (index, length) = (offset.div_euclid(each), bytes / each as u64);
        let what = format!(
            "{side} of {name}: element {index}, where its {} bytes hold {} elements of {each} bytes",
            grouped(bytes),
            grouped(length),
        );
        if index == i64::from(i16::MIN) {
            let what = format!("{what}; that is where a 16-bit index overflows to");
            return self.finding(&what, advice::WIDER_TYPE).cause(Cause::Overflow);
        }
        let is_beside = [-1, length as i64].contains(&index);
        self.finding(&what, advice::CHECK_INDEX).cause(is_beside.then_some(Cause::BesideArray))
    }

    pub fn misaligned(self) -> Judgement<'a> {
        let hint = advice::ALIGN_CAST;
        let what = move |bytes| format!("{bytes} bytes at an address that is not a multiple of {bytes}");
        (Some(Fault::Misaligned), Box::new(move || self.finding(&what(self.site.bytes), hint)))
    }

    pub fn global(self, near: Option<&'a AllocationInfo>) -> Judgement<'a> {
        let Some(info) = near else { return (Some(Fault::IllegalAddress), Box::new(move || self.wild())) };
        let offset = self.address.wrapping_sub(info.base) as i64;
        let mapped = (-SLACK..(info.bytes as i64 / GLOBAL_PAGE + 1) * GLOBAL_PAGE).contains(&offset);
        let describe = move || {
            let note = |at, message: &str| Related { at: Some(at), by: None, message: message.into() };
            let mut finding = match info.freed {
                true if info.is_reserved => {
                    self.finding(&format!("{} before it is allocated", info.label), advice::LAUNCH_GRAPH_FIRST)
                }
                true => self
                    .finding(&format!("{} after it was freed", info.label), advice::FREE_LAST)
                    .cause(Cause::UseAfterFree),
                false => {
                    let finding = self.outside(offset, &info.label, info.bytes);
                    Finding {
                        overrun: (finding.cause != Some(Cause::Overflow)).then_some(Overrun::Allocation),
                        ..finding
                    }
                }
            };
            finding.related.extend(info.freed_at.clone().map(|at| note(at, "it was freed here")));
            finding.related.extend(info.at.clone().map(|at| note(at, "it was allocated here")));
            finding
        };
        // A large allocation has pages of its own, which go when it is freed.
        (fault_unless(mapped && !(info.freed && info.bytes as i64 > GLOBAL_PAGE / 2)), Box::new(describe))
    }

    fn wild(&self) -> Finding {
        let (what, hint) = match self.address {
            0..0x1_0000 => ("through a null pointer".into(), advice::PASS_POINTER),
            address if Memory::is_device_address(address) => {
                ("far outside every allocation".into(), advice::CHECK_INDEX)
            }
            _ => (String::from("at an address that is not device memory"), advice::DEVICE_POINTERS),
        };
        self.finding(&what, hint)
    }

    pub fn shared(self) -> Judgement<'a> {
        let index = SharedLayout::array_at(self.address as u32);
        let Some(array) = self.context.program.shared.arrays.get(index) else {
            let describe = move || self.finding("far outside shared memory", advice::CHECK_INDEX);
            return (Some(Fault::IllegalAddress), Box::new(describe));
        };
        let offset = i64::from(self.address as u32) - i64::from(SharedLayout::origin(index));
        let harmless = (-SLACK..i64::from(self.context.shared_bytes.next_multiple_of(SHARED_GRAIN))).contains(&offset);
        let describe = move || {
            let bytes = array.bytes.unwrap_or(self.context.launch.dynamic_shared_bytes);
            let name = format!("`{}` in shared memory", array.name);
            let finding = self.outside(offset - i64::from(array.offset), &name, bytes.into());
            match array.bytes {
                Some(_) => finding.hint(advice::STATIC_SHARED_SIZE),
                None => {
                    let overrun = Some(Overrun::DynamicShared { is_of_bytes: self.site.bytes == 1 });
                    Finding { overrun, ..finding.hint(advice::DYNAMIC_SHARED_SIZE) }
                }
            }
        };
        (fault_unless(harmless), Box::new(describe))
    }

    /// `end` is the address just past the thread's frames.
    pub fn local(self, end: u32) -> Judgement<'a> {
        let near = i64::from(LOCAL_START) - SLACK..i64::from(end) + SLACK;
        let harmless = near.contains(&(self.address as u32).into());
        (fault_unless(harmless), Box::new(move || self.finding("outside its local arrays", advice::CHECK_INDEX)))
    }

    pub fn param(self) -> Judgement<'a> {
        (None, Box::new(move || self.finding("outside the kernel's arguments", advice::CHECK_INDEX)))
    }
}
