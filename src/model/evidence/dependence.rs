//! What the answer of one call depends on, as the simulator has traced it.

use super::{Counters, Location};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// Whether the simulator follows what the answer depends on, or changes something to see what follows.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Trace {
    Off,
    On,
    /// Only the uploads are kept. What the next call uploads just the same does not depend on the input.
    Rehearsal,
    /// Kernels do nothing.
    Idle,
    /// Nothing is followed, and the host gets something else than the kernels wrote.
    Spoiling(Spoil),
    /// Also counts the [`Exchanges`]. The host has no use for what it takes of these lines' stores.
    Detailed {
        ignored_lines: Vec<u32>,
    },
}

/// What is changed on its way to the host.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Spoil {
    Everything,
    /// These bytes, wherever they stand.
    Stretches(Vec<Vec<u8>>),
    /// What this line stored.
    Line(u32),
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Dependence {
    /// The kernels' steps were too many to follow, so all that the host sent counts as needed.
    pub is_cut: bool,
    pub uploads: Uploads,
    pub downloads: Downloads,
    /// Something of the input has reached the answer on the device.
    pub is_from_input: bool,
    pub effort: Effort,
    pub feeding: Feeding,
}

/// What the host sent that the answer needs: by copies, through memory that it shares with the device, or as large arguments.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Uploads {
    /// The values of inputs that start on the host, and how many of them were sent, in any order or width.
    pub input_values: u64,
    pub input_values_sent: u64,
    pub input_bytes: u64,
    /// Bytes that are not the input and that no kernel wrote. After a rehearsal, only those that changed with the input.
    pub made_bytes: u64,
    /// The words of those that the host has worked out from the device's input, with no kernel's help.
    pub words_from_input: u64,
    /// Bytes that came back just as the host had taken them.
    pub returned_bytes: u64,
    /// The share of the answer that the host has put together by reordering the input.
    pub arranged_share: f64,
    /// The line that sends the most of both.
    pub at: Option<Location>,
}

/// How an answer that ends on the host relates to what the host took from the device.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Downloads {
    pub answer_values: u64,
    /// The share of the answer's stretches that the host did not take as they are, and of its single values.
    pub missing_stretches: f64,
    pub missing_values: f64,
    /// A digest of each missing stretch and its place.
    pub missing: Vec<u64>,
    /// Some of the stretches that it did take, in the form in which they crossed.
    pub taken: Vec<Vec<u8>>,
    /// In a call without an input: the lines whose stores it took, each with a digest of those.
    pub lines: BTreeMap<u32, u64>,
    pub bytes: u64,
    pub at: Option<Location>,
}

/// Counts of the instructions, one per thread, that both depend on the input and are needed for the answer.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Effort {
    pub work: u64,
    /// The part of it that does not only move data.
    pub arithmetic: u64,
    /// The same on data that the answer does not need.
    pub wasted_arithmetic: u64,
    /// The work less all repetition, and less only what another block does too. Both are estimates.
    pub distinct_work: u64,
    pub unshared_work: u64,
    /// The longest chain, through program order, barriers, shuffles, memory and launches.
    pub span: u64,
    /// The sum of all blocks' own longest chains.
    pub block_spans: u64,
    /// Both are summed over the launches.
    pub longest_block_span: u64,
    pub busiest_block_work: u64,
    /// Work is shared out by a counter, so which block did what says nothing about a GPU.
    pub draws_tickets: bool,
    pub serial: SerialPass,
    /// The line where the fewest lanes move the most data.
    pub at: Option<Location>,
}

/// Sums over the blocks whose loads, atomics and shuffles form a long chain with few others beside it.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct SerialPass {
    pub moves: u64,
    /// The longest chains of stores of the answer itself.
    pub answers: u64,
    /// Such a block has many more threads than it keeps busy.
    pub idle_threads: bool,
}

/// The figures of the accesses and shuffles that feed the answer.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Feeding {
    pub counters: Counters,
    pub bank_conflict_ways: u64,
    pub working_threads: u64,
    /// In a call without an input: [`Effort::distinct_work`].
    pub distinct_work: Option<u64>,
    pub exchanges: Option<Exchanges>,
    /// The costliest access that feeds nothing.
    pub idle_at: Option<Location>,
}

impl Feeding {
    /// One of the [`FIGURES`](super::FIGURES), if the trace knows how much of it feeds the answer.
    pub fn figure(&self, name: &str) -> Option<u64> {
        match name {
            "instructions" | "divergent_branches" => None,
            "thread_instructions" => self.distinct_work,
            "bank_conflict_ways" => Some(self.bank_conflict_ways),
            "working_threads" => Some(self.working_threads),
            _ => self.counters.figure(name),
        }
    }
}

macro_rules! exchanges {
    ($($name:ident)*) => {
        /// The figures that only a trace gives.
        pub const EXCHANGE_FIGURES: &[&str] = &[$(stringify!($name)),*];

        /// The ways that needed values take, counted per thread.
        #[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
        pub struct Exchanges {
            $(pub $name: u64,)*
        }

        impl Exchanges {
            pub fn and(&self, other: &Self) -> Self {
                Self { $($name: self.$name.saturating_add(other.$name),)* }
            }

            pub fn figures(&self) -> impl Iterator<Item = (&'static str, u64)> + use<> {
                [$((stringify!($name), self.$name)),*].into_iter()
            }
        }
    };
}

exchanges! {
    shared_exchanges shuffle_exchanges vote_exchanges dynamic_shared_loads dynamic_shared_merges atomic_merges
    local_updates stores_to_host nonlinear_operations
}
