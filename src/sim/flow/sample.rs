//! A trace of a few blocks and a few rounds of each loop. However many samples a kernel draws, that shows the ways
//! that its results take.

use super::{Flow, Root};
use crate::model::evidence::Exchanges;
use crate::sim::context::LaunchContext;
use std::ops::Range;

const BLOCKS: u64 = 2;
/// How often a warp's executions of one op are followed.
const ROUNDS: u8 = 40;

#[derive(Default)]
pub struct Sample {
    /// By warp and op.
    rounds: Vec<Vec<u8>>,
    /// How many blocks each one that ran in the last launch stands for.
    weight: u64,
}

impl Sample {
    pub fn follows(&mut self, warp: u32, pc: u32, ops: usize) -> bool {
        self.rounds.resize(self.rounds.len().max(warp as usize + 1), Vec::new());
        let rounds = &mut self.rounds[warp as usize];
        rounds.resize(ops, 0);
        rounds[pc as usize] = rounds[pc as usize].saturating_add(1);
        rounds[pc as usize] <= ROUNDS
    }
}

impl Flow {
    /// The kernels' results are wrong afterwards, since most blocks do not run.
    pub fn of_a_sample() -> Self {
        Self { sample: Some(Sample::default()), ..Self::new(false) }
    }

    /// Blocks that wait for each other must all run.
    pub(in crate::sim) fn blocks_to_run(&mut self, context: &LaunchContext) -> u64 {
        let Some(sample) = &mut self.sample else { return context.blocks };
        let blocks = if context.blocks_talk { context.blocks } else { context.blocks.min(BLOCKS) };
        sample.weight = context.blocks / blocks.max(1);
        blocks
    }

    /// The exchanges that feed these ranges, if the host takes them now. `None` if the trace is cut.
    pub fn exchanges_feeding(&mut self, ranges: Vec<Range<u64>>) -> Option<Exchanges> {
        let (taken, weight) = (self.read(ranges), self.sample.as_ref().map_or(1, |sample| sample.weight));
        let root = |mark| if mark == taken { Root::Used } else { Root::Unused };
        let exchanges = (!self.is_cut).then(|| self.exchanges(&self.slice(root, |_| false)))?;
        Some(Exchanges { stores_to_host: exchanges.stores_to_host.saturating_mul(weight), ..exchanges })
    }
}
