//! The ops that instructions are decoded into.

use super::{Call, Combine, Line};
use crate::sim::lanes::{Lanewise, Operands, Reg};

pub struct Op {
    pub kind: Kind,
    pub operands: Operands,
    pub line: Line,
    /// False for all but one of the ops that an instruction became.
    pub counted: bool,
    /// The compiler made one op of several lines' own, such as the stores before an early `return` and at the end.
    pub is_joint: bool,
    /// It jumps over a barrier of the whole block, to where another may follow.
    pub skips_barrier: bool,
}

#[repr(u8)]
pub enum Kind {
    Compute(Lanewise, Form),
    /// Taken by the lanes whose first source equals `when`.
    Branch {
        target: u32,
        when: bool,
    },
    Jump(u32),
    Switch(Box<[u32]>),
    /// The first two sources are the address; values to store follow. The number is an index into `Program::sites`.
    Access(u16),
    /// The sources are the barrier's number, its thread count or zero, and a predicate.
    Barrier(Barrier),
    /// The sources are the member mask, the two rows of a value, and a shuffle's lane and bounds.
    Collective(Collective),
    Matrix(Box<crate::sim::tensor::Step>),
    /// The sources are the object, three coordinates, the layer and the level. It steers the ops that follow it.
    Texture(crate::sim::texture::Fetch),
    /// It is part of a fetch and never runs. Its targets depend on its sources.
    Link,
    Call(Box<Call>),
    Return,
    Exit,
    Trap,
    /// One that is not `global` holds only within the block.
    Fence {
        global: bool,
    },
    Copies(CopyStep),
    /// The sources are the generic address of a barrier object, and a count or a parity.
    Phase(PhaseStep),
    Sleep,
    ActiveMask,
    /// Reads the time, in cycles or in nanoseconds.
    Clock {
        nanoseconds: bool,
    },
    /// Marks a register that may be read before it is written.
    Undefine,
    Unsupported(Box<str>),
}

/// What a thread does about its asynchronous copies.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum CopyStep {
    /// Makes a group of those that are in none yet.
    Commit,
    /// Waits for all groups but the newest few.
    Wait { spared: u32 },
}

/// What a thread does to a barrier object.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum PhaseStep {
    Init,
    Invalidate,
    /// An arrival that `drops` is not expected in later phases.
    Arrive {
        drops: bool,
        may_complete: bool,
    },
    ExpectBytes,
    BringBytes,
    /// The asynchronous copies that the thread has begun are over when the phase is.
    CopiesArrive,
    /// Asks whether the phase of this parity is over.
    Wait,
}

/// What the memory of a barrier object holds. Its state is kept apart.
pub const OBJECT_MARK: u64 = 0x7ff8_ba22_7fc0_1e25;

/// What the decoder's passes and the tracking of undefined values need to know about a computation.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Form {
    Move,
    /// Another width or type of the same value.
    Convert,
    /// The first source where the third holds, else the second.
    Select,
    /// Puts parts of several values together, some of which may be padding.
    Pack,
    And,
    Or,
    /// `Or` on predicates.
    Either,
    ShiftLeft,
    Add,
    Subtract,
    /// The product of the first two sources, plus any third.
    Product,
    /// Float arithmetic without a rounding modifier, which the assembler may contract.
    LooseProduct,
    LooseSum {
        subtract: bool,
    },
    /// A quotient or remainder, or the high half of a product.
    Quotient,
    /// A root, reciprocal or transcendental function.
    Curve,
    Other,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Barrier {
    pub role: BarrierRole,
    /// All threads must wait at this very instruction, as for `__syncthreads`.
    pub aligned: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum BarrierRole {
    Wait,
    Arrive,
    Count,
    All,
    Any,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Collective {
    Sync,
    Shuffle(Shuffle),
    Ballot,
    All,
    Any,
    Uniform,
    MatchAny,
    MatchAll,
    Reduce(Combine),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Shuffle {
    Up,
    Down,
    Butterfly,
    Index,
}

impl Shuffle {
    /// The lane that `lane` reads, if that lies within its segment.
    #[inline(always)]
    pub fn source(self, lane: usize, amount: u32, bounds: u32) -> Option<u32> {
        let (own, amount, bounds) = (lane as i32, amount as i32 & 31, bounds as i32);
        let segment = bounds >> 8 & 31;
        let limit = own & segment | bounds & 31 & !segment;
        let source = match self {
            Self::Up => own.wrapping_sub(amount),
            Self::Down => own.wrapping_add(amount),
            Self::Butterfly => own ^ amount,
            Self::Index => own & segment | amount & !segment,
        };
        (if self == Self::Up { source >= limit } else { source <= limit }).then_some(source as u32)
    }
}

impl Op {
    pub fn new(kind: Kind, targets: &[Reg], sources: &[Reg], line: Line) -> Self {
        let mut operands = Operands { targets: [Reg::ZERO; 4], sources: [Reg::ZERO; 8] };
        operands.targets[..targets.len()].copy_from_slice(targets);
        operands.sources[..sources.len()].copy_from_slice(sources);
        Self { kind, operands, line, counted: false, is_joint: false, skips_barrier: false }
    }

    pub fn form(&self) -> Option<Form> {
        if let Kind::Compute(_, form) = self.kind { Some(form) } else { None }
    }

    pub fn reads(&self) -> impl Iterator<Item = Reg> + use<> {
        self.operands.sources.into_iter().filter(|reg| !reg.is_common())
    }

    pub fn writes(&self) -> impl Iterator<Item = Reg> + use<> {
        self.operands.targets.into_iter().filter(|reg| !reg.is_common())
    }

    pub fn jumps(&self) -> &[u32] {
        match &self.kind {
            Kind::Branch { target, .. } | Kind::Jump(target) => std::slice::from_ref(target),
            Kind::Switch(targets) => targets,
            _ => &[],
        }
    }

    pub fn jumps_mut(&mut self) -> &mut [u32] {
        match &mut self.kind {
            Kind::Branch { target, .. } | Kind::Jump(target) => std::slice::from_mut(target),
            Kind::Switch(targets) => targets,
            _ => &mut [],
        }
    }

    /// The ops that may run next, if this is op `at`.
    pub fn successors(&self, at: usize) -> impl Iterator<Item = usize> {
        self.jumps().iter().map(|&target| target as usize).chain(self.falls_through().then_some(at + 1))
    }

    /// Whether it waits for all threads of the block.
    pub fn is_block_barrier(&self) -> bool {
        matches!(self.kind, Kind::Barrier(_)) && self.operands.sources[1] == Reg::ZERO
    }

    /// Whether a barrier's op only waits, for all threads and at barrier zero.
    #[inline(always)]
    pub fn is_syncthreads(&self, barrier: Barrier) -> bool {
        barrier.role == BarrierRole::Wait && self.operands.sources[..2] == [Reg::ZERO; 2]
    }

    pub fn falls_through(&self) -> bool {
        !matches!(self.kind, Kind::Jump(_) | Kind::Switch(_) | Kind::Return | Kind::Exit | Kind::Trap)
    }
}
