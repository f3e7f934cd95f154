//! A kernel and the functions it can call, decoded once into the form that is executed.

mod call;
mod op;
mod shared;
mod site;

pub use call::*;
pub use op::*;
pub use shared::*;
pub use site::*;

use super::lanes::Reg;
use crate::model::evidence::Location;
use std::sync::atomic::AtomicU64;

/// Those of the H100 that the simulator stands in for.
pub const MULTIPROCESSORS: u32 = 132;

/// The rows that every warp starts with.
pub const THREAD_INDEX: [Reg; 3] = [Reg(0), Reg(1), Reg(2)];
pub const WARP_INDEX: Reg = Reg(3);
/// The local address of the running function's frame.
pub const FRAME: Reg = Reg(4);
pub const FIXED_ROWS: u32 = 5;

/// The high words of generic addresses that are not global.
pub const SHARED_WINDOW: u32 = 0x1_0000;
pub const LOCAL_WINDOW: u32 = 0x2_0000;
pub const PARAM_WINDOW: u32 = 0x3_0000;
pub const FUNCTION_WINDOW: u32 = 0x4_0000;

/// The local address of a kernel's frame. It is not zero, so that an index below an array stays recognisable.
pub const LOCAL_START: u32 = 1 << 24;

/// An index into `Program::lines`. Zero stands for no line of the student's.
pub type Line = u32;

#[derive(Default)]
pub struct Program {
    /// Demangled.
    pub name: String,
    /// Ordered so that lanes which have parted meet again if those furthest behind always go first.
    pub ops: Vec<Op>,
    /// The kernel comes first.
    pub functions: Vec<Function>,
    pub sites: Vec<Site>,
    pub lines: Vec<Option<Location>>,
    pub common: Vec<Common>,
    /// Rows per warp.
    pub rows: usize,
    pub shared: SharedLayout,
    /// The pointers that stores to global memory derive from, unless some come from memory.
    pub store_targets: Option<Vec<Common>>,
    pub calls_runtime: bool,
    /// The first bytes of the kernel's frame, which hold the arguments of the launches that a thread makes.
    pub launch_bytes: u32,
    /// What a block took when it last ran, to judge whether more cores would pay.
    pub block_cost: AtomicU64,
    /// It takes no shortcuts, so that tests can hold those against it.
    pub is_general: bool,
}

impl Program {
    pub fn location(&self, line: Line) -> Option<Location> {
        self.lines.get(line as usize)?.clone()
    }
}

/// The content of a row that all warps share.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Common {
    Constant(u32),
    /// The high word of this variable's address.
    Variable(u64),
    /// Four bytes of the kernel's arguments.
    Param(u32),
    BlockIndex(usize),
    BlockSize(usize),
    GridSize(usize),
    DynamicSharedBytes,
    Multiprocessor,
    Lane,
    /// The lanes below, at and above each lane, as chosen.
    LaneMask([bool; 3]),
}
