//! The instructions that access memory, and what the passes have learnt of each.

use super::Line;

/// How an atomic or a warp's reduction joins two values.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Combine {
    pub operator: Operator,
    pub ty: crate::sim::ptx::Type,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Operator {
    Add,
    Min,
    Max,
    And,
    Or,
    Xor,
    Increment,
    Decrement,
    Exchange,
    CompareAndSwap,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Space {
    Generic,
    Global,
    Constant,
    Shared,
    Local,
    /// Arguments and results of calls. They lie in local memory here, but in registers on a GPU.
    Frame,
    Param,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Action {
    Load,
    Store,
    Atomic(Combine),
}

/// One instruction that accesses memory.
#[derive(Debug, Clone)]
pub struct Site {
    pub action: Action,
    pub space: Space,
    pub displacement: u64,
    /// Per lane.
    pub bytes: u32,
    /// The bytes that go to or from each row: 1, 2 or 4.
    pub piece: u32,
    /// The values of a vector access, else 1.
    pub values: u32,
    pub line: Line,
    pub pc: u32,
    /// The size of its function's frame.
    pub frame: u32,
    /// Volatile, atomic, or with an explicit memory order.
    pub strong: bool,
    pub volatile: bool,
    /// It is the store of an asynchronous copy, which is sure to be done only after its thread has waited for it.
    pub asynchronous: bool,
    /// It is the hardware's work, on a bulk copy or a barrier object, and no part of a thread's figures.
    pub uncounted: bool,
    /// It goes through a texture or surface, so its sectors say nothing.
    pub is_texel: bool,
    /// Some instruction reads what it loads.
    pub used: bool,
    /// A bit for each byte that a vector load from shared memory ignores. nvcc widens loads beyond what the source reads.
    pub ignored: u32,
    /// It loads several values, or is one of its line's loads from one pointer, as in the copy of a struct.
    pub is_part: bool,
    /// What it loads decides a branch.
    pub tests: bool,
    /// What it loads decides a branch, or may do so by way of shared memory.
    pub steers: bool,
    /// What it loads decides whether a loop around it ends.
    pub polls: bool,
    /// What it loads is only the first guess of a compare-and-swap.
    pub guesses: bool,
    /// It stores the same value in every thread, to global memory or into an array, as a sieve or a search does.
    pub ticks_off: bool,
    /// It is an exchange that stores each thread's own value and ignores what was there.
    pub overwrites: bool,
    /// It is the load or the store of an update such as `*p += v`, or the test before an exchange that `overwrites`.
    pub updates: bool,
    /// It `updates` a place that the thread's index alone picks, so it is no counter.
    pub by_thread: bool,
    /// It is an atomic that only reads, such as `atomicAdd(p, 0)`.
    pub peeks: bool,
    /// It is a store that follows a fence directly, as one that sets a flag does.
    pub after_fence: bool,
    pub merge: Merge,
    /// The first site with the same line, action and size.
    pub kin: u16,
}

/// What the assembler makes of neighbouring accesses to shared memory.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Merge {
    Alone,
    /// This access and `parts - 1` others may become one of `bytes` bytes that starts `back` bytes earlier.
    Leads {
        bytes: u32,
        back: u32,
        parts: u32,
        odds: Odds,
    },
    /// Part of the access that another leads. It is `counted` by itself if that merge is unlikely.
    Follows {
        counted: bool,
    },
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Odds {
    Sure,
    Likely,
    Unlikely,
}

impl Site {
    #[inline]
    pub fn pieces(&self) -> usize {
        (self.bytes >> self.piece.trailing_zeros()) as usize
    }

    /// How many rows hold what it writes.
    #[inline(always)]
    pub fn value_rows(&self) -> usize {
        match self.action {
            Action::Load => 0,
            Action::Atomic(Combine { operator: Operator::CompareAndSwap, .. }) => 4,
            _ => self.pieces(),
        }
    }

    /// Whether it is a load of one word with nothing else to it.
    #[inline(always)]
    pub fn loads_a_word(&self) -> bool {
        matches!(self.action, Action::Load) && self.values == 1 && self.bytes == 4 && !(self.strong | self.uncounted)
    }

    #[inline(always)]
    pub fn has_sectors(&self) -> bool {
        self.space != Space::Constant && !self.uncounted && !self.is_texel
    }

    #[inline(always)]
    pub fn operator(&self) -> Option<Operator> {
        if let Action::Atomic(combine) = self.action { Some(combine.operator) } else { None }
    }

    /// A bit for each of a lane's bytes that matters.
    #[inline(always)]
    pub fn byte_mask(&self) -> u32 {
        !(u32::MAX << self.bytes) & !self.ignored
    }

    /// Whether it writes the way that locks and flags are written.
    pub fn signals(&self) -> bool {
        matches!(self.operator(), Some(Operator::Exchange | Operator::CompareAndSwap))
            || self.action == Action::Store && self.strong
    }
}
