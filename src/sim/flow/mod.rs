//! Follows what depends on what, through all the kernels and copies of one call.
//!
//! Going forward, `record` notes each step and which of its lanes hold *data*: values that come from the input.
//! Going back from the answer, `slice` finds the steps that it *needs*. `span` then counts the steps that are both.

mod cells;
mod children;
mod exchanges;
mod feeding;
mod graph;
mod record;
mod sample;
mod slice;
mod span;

pub(super) use children::Lineage;
pub(super) use record::Turn;
pub use slice::{Root, Slice};

use super::Touched;
use super::lanes::{Row, each, first};
use crate::model::evidence::Counters;
use cells::Cells;
use graph::Graph;
use rustc_hash::FxHashMap;
use std::ops::Range;

/// These keep a trace within about 350 MB.
const MOST_STEPS: usize = 4 << 20;
const MOST_ADDRESSES: usize = 6 << 20;
const MOST_WORDS: usize = 40 << 20;

/// Where a value came from, as a hash. Zero is for values that are no data. Equal tags mean repeated work.
type Tag = u32;

#[derive(Default)]
pub struct Flow {
    /// The call has no input, so all that its kernels compute is data.
    all_is_data: bool,
    is_cut: bool,
    sample: Option<sample::Sample>,
    graphs: Vec<Graph>,
    /// The graph of each launch.
    launches: Vec<usize>,
    /// By their numbers, the launches that the device has made, and the bytes of all their arguments.
    lineages: FxHashMap<usize, Lineage>,
    argument_bytes: u64,
    warps: Vec<TracedWarp>,
    blocks: Vec<TracedBlock>,
    steps: Vec<Step>,
    /// Each comes before the step of this number.
    events: Vec<(usize, Event)>,
    /// Those of the steps that access memory, in their order. A shuffle's are the lanes that it reads.
    addresses: Vec<u64>,
    /// One in 32 of the tags that steps have made, with the lane in the low bits.
    samples: Vec<u32>,
    tags: Cells<Tag>,
    /// The blocks of the present launch, by their index in the grid.
    running: FxHashMap<u64, u32>,
    /// The tags of each live warp's rows.
    rows: Vec<Vec<Row>>,
    marks: usize,
}

#[derive(Clone, Copy)]
struct TracedWarp {
    block: u32,
    first_step: u32,
}

#[derive(Clone)]
struct TracedBlock {
    launch: u32,
    warps: Range<u32>,
    threads: u32,
    /// The tag of what its threads have brought to barriers that count.
    votes: Tag,
}

/// One node of a graph, run by some lanes of one warp.
#[derive(Clone, Copy)]
struct Step {
    node: u32,
    warp: u32,
    mask: u32,
    /// The lanes that work on data.
    data: u32,
    /// Where its entries in `Flow::addresses` and `Flow::samples` end.
    addresses: u32,
    samples: u32,
}

enum Event {
    Barrier {
        block: u32,
    },
    /// The host or a memset wrote this.
    Write {
        range: Range<u64>,
        mark: usize,
    },
    Read {
        ranges: Vec<Range<u64>>,
        mark: usize,
    },
    Copy {
        to: u64,
        from: Range<u64>,
    },
    /// A library made all that it wrote from all that it read.
    Mix {
        read: Vec<Range<u64>>,
        written: Vec<Range<u64>>,
    },
}

/// Shared and local memory get addresses above those of global memory, and new ones for each block.
const PRIVATE: u64 = 1 << 63;

fn mix(hash: u32, more: u32) -> u32 {
    let product = (hash ^ more).wrapping_mul(0x9e37_79b1);
    (product ^ product >> 15).wrapping_mul(0x85eb_ca6b).rotate_left(13)
}

/// A tag that is never zero.
fn tag(hash: u32) -> Tag {
    hash | 1
}

fn words(range: &Range<u64>) -> Range<u64> {
    if range.is_empty() { 0..0 } else { range.start / 4..range.end.div_ceil(4) }
}

impl Flow {
    pub fn new(has_input: bool) -> Self {
        Self { all_is_data: !has_input, ..Self::default() }
    }

    pub fn has_no_input(&self) -> bool {
        self.all_is_data
    }

    /// The trace has reached its limits, and ends there.
    pub fn is_cut(&self) -> bool {
        self.is_cut
    }

    fn has_room(&mut self, words: u64) -> bool {
        self.is_cut |= self.steps.len() + self.events.len() > MOST_STEPS
            || self.addresses.len() > MOST_ADDRESSES
            || self.tags.len() + words as usize > MOST_WORDS;
        !self.is_cut
    }

    fn note(&mut self, event: impl FnOnce(usize) -> Event) -> usize {
        self.events.push((self.steps.len(), event(self.marks)));
        self.marks += 1;
        self.marks - 1
    }

    /// Something other than a kernel has written `range`. A [`Slice`] knows it by the mark that this returns.
    pub fn write(&mut self, range: Range<u64>, is_data: bool) -> usize {
        if self.has_room((range.end - range.start) / 4) {
            let salt = self.marks as u32;
            words(&range).for_each(|word| self.tags.set(word, if is_data { tag(mix(salt, word as u32)) } else { 0 }));
        }
        self.note(|mark| Event::Write { range, mark })
    }

    /// The host takes `ranges`. Returns the mark that makes them a [`Root`].
    pub fn read(&mut self, ranges: Vec<Range<u64>>) -> usize {
        self.note(|mark| Event::Read { ranges, mark })
    }

    pub fn holds_data(&mut self, range: &Range<u64>) -> bool {
        words(range).any(|word| self.tags.get(word) != 0)
    }

    pub fn copy(&mut self, to: u64, from: Range<u64>) {
        if self.has_room((from.end - from.start) / 4) {
            let sources = words(&from);
            for (offset, word) in words(&(to..to + (from.end - from.start))).enumerate() {
                let tag = self.tags.get((sources.start + offset as u64).min(sources.end - 1));
                self.tags.set(word, tag);
            }
            self.note(|_| Event::Copy { to, from });
        }
    }

    /// A library has worked on these operands.
    pub fn mix(&mut self, touched: &[Touched]) {
        let [read, written] = [false, true].map(|write| {
            Vec::from_iter(touched.iter().filter(|it| it.write == write).flat_map(|it| it.ranges.iter().cloned()))
        });
        let is_data = self.all_is_data || read.iter().any(|range| self.holds_data(range));
        for range in &written {
            self.write(range.clone(), is_data);
            self.events.pop();
        }
        self.note(|_| Event::Mix { read, written });
    }

    fn launch_of(&self, warp: u32) -> usize {
        self.blocks[self.warps[warp as usize].block as usize].launch as usize
    }

    /// The number of each warp's last step.
    fn last_steps(&self) -> Vec<usize> {
        let mut last = vec![0; self.warps.len()];
        self.steps.iter().enumerate().for_each(|(index, step)| last[step.warp as usize] = index);
        last
    }

    fn graph_of(&self, warp: u32) -> &Graph {
        &self.graphs[self.launches[self.launch_of(warp)]]
    }

    /// The address of each lane of an access. Evenly spaced ones are kept as the first and the stride.
    fn addresses_of(&self, index: usize) -> impl Iterator<Item = (usize, u64)> + use<'_> {
        let (step, start) = (self.steps[index], index.checked_sub(1).map_or(0, |it| self.steps[it].addresses));
        let kept = &self.addresses[start as usize..step.addresses as usize];
        let is_listed = kept.len() == step.mask.count_ones() as usize;
        each(step.mask).enumerate().map(move |(place, lane)| match is_listed {
            true => (lane, kept[place]),
            false => (lane, kept[0].wrapping_add(kept[1].wrapping_mul((lane - first(step.mask)) as u64))),
        })
    }
}

/// What the executions of one op have cost.
#[derive(Clone, Copy, Default)]
struct Cost {
    counters: Counters,
    conflict_ways: u64,
}
