//! Grids that other grids launch: what they start after, and the data that reaches them in their arguments.

use super::graph::{Graph, Node, Role};
use super::record::{Turn, keep, local_address, word};
use super::{Cost, Event, Flow, Step, words};
use crate::sim::lanes::{LANES, Row};
use crate::sim::program::{Action, Common, Kind, Program, Site, Space};
use rustc_hash::FxHashMap;
use std::ops::Range;

/// Arguments get addresses of their own, between those of global and of shared memory.
const ARGUMENTS: u64 = 1 << 62;

#[derive(Default)]
pub struct Lineage {
    /// The launches that end before it starts.
    pub follows: Vec<Range<usize>>,
    pub arguments: Range<u64>,
}

/// A launch that waits for its children: its graph, its arguments and its blocks.
pub struct Paused(usize, Range<u64>, FxHashMap<u64, u32>);

impl Flow {
    pub(in crate::sim) fn launch_count(&self) -> usize {
        self.launches.len()
    }

    /// The next launch is one from the device.
    pub(in crate::sim) fn expect_child(&mut self, lineage: Lineage) {
        self.lineages.insert(self.launches.len(), lineage);
    }

    pub(in crate::sim) fn pause(&mut self) -> Paused {
        let last = self.launches.len() - 1;
        let arguments = self.lineages.get(&last).map_or(0..0, |lineage| lineage.arguments.clone());
        Paused(self.launches[last], arguments, std::mem::take(&mut self.running))
    }

    /// The blocks that have yet to start count as a launch of their own, beside the `first` ones.
    pub(in crate::sim) fn resume(&mut self, Paused(graph, arguments, running): Paused, first: usize) {
        let whole = 0..first;
        let follows = self.lineages.get(&first).map_or(vec![whole], |lineage| lineage.follows.clone());
        self.expect_child(Lineage { follows, arguments });
        self.launches.push(graph);
        self.running = running;
    }

    /// A thread launches a child with these bytes of its local memory. Returns where they are kept for that.
    pub(in crate::sim) fn keep_arguments(&mut self, block: u64, thread: usize, bytes: Range<u64>) -> u64 {
        let start = ARGUMENTS + self.argument_bytes;
        self.argument_bytes += (bytes.end - bytes.start).next_multiple_of(4);
        let Some(&block) = self.running.get(&block).filter(|_| !self.is_cut) else { return start };
        let warp = self.blocks[block as usize].warps.start + (thread / LANES) as u32;
        for (place, offset) in (0..).zip(bytes.step_by(4)) {
            let from = word(local_address(warp, thread % LANES, offset));
            let tag = self.tags.get(from);
            if tag != 0 {
                self.tags.set(start / 4 + place, tag);
                self.note(|_| Event::Copy { to: start + 4 * place, from: 4 * from..4 * from + 4 });
            }
        }
        start
    }

    /// A warp of a child starts by loading the words of its arguments that hold data.
    pub(super) fn load_arguments(&mut self, warp: u32, turn: &Turn) {
        let launch = self.launches.len() - 1;
        let Some(lineage) = self.lineages.get(&launch) else { return };
        let graph = &self.graphs[self.launches[launch]];
        for (node, word) in graph.arguments.clone().zip(words(&lineage.arguments)) {
            let (tag, mask) = (self.tags.get(word), turn.live);
            if tag != 0 {
                self.rows[warp as usize][graph.nodes[node].writes[0] as usize] = Row([tag; LANES]);
                keep(&mut self.addresses, &[4 * word; LANES], mask);
                let (addresses, samples) = (self.addresses.len() as u32, self.samples.len() as u32);
                self.steps.push(Step { node: node as u32, warp, mask, data: mask, addresses, samples });
            }
        }
    }

    /// The greatest sum of a figure along launches that follow one another. Those of the host follow all before them.
    pub(super) fn longest_chain(&self, figures: &[u64]) -> u64 {
        let (mut ends, mut longest) = (Vec::<u64>::with_capacity(figures.len()), 0);
        for (launch, figure) in figures.iter().enumerate() {
            let latest = |lineage: &Lineage| {
                lineage
                    .follows
                    .iter()
                    .filter_map(|range| ends.get(range.clone())?.iter().copied().max())
                    .max()
                    .unwrap_or(0)
            };
            let end = self.lineages.get(&launch).map_or(longest, latest) + figure;
            longest = longest.max(end);
            ends.push(end);
        }
        longest
    }
}

impl Graph {
    /// Gives each word of the arguments a row, which the ops that use the word read, and a node that loads it.
    pub(super) fn with_arguments(mut self, program: &Program, bytes: usize) -> Self {
        let Some(any) = program.sites.first() else { return self };
        let (first, count) = (self.rows as u32, bytes.div_ceil(4) as u32);
        for (op, node) in program.ops.iter().zip(&mut self.nodes) {
            let rows = op.operands.sources.map(|reg| match reg.is_common().then(|| program.common[reg.number()]) {
                Some(Common::Param(offset)) if offset / 4 < count => Some(first + offset / 4),
                _ => None,
            });
            match (&op.kind, &mut node.role) {
                (Kind::Access(site), _) if program.sites[*site as usize].space == Space::Param => {
                    node.reads.extend(first..first + count)
                }
                (_, Role::Access(site, stored)) if site.action == Action::Store => {
                    node.reads.extend(rows[..2].iter().flatten());
                    stored.iter_mut().zip(&rows[2..]).for_each(|(stored, &row)| *stored = stored.or(row));
                }
                _ => node.reads.extend(rows.into_iter().flatten()),
            }
        }
        let (action, space) = (Action::Load, Space::Constant);
        let site = Site { action, space, bytes: 4, piece: 4, strong: false, uncounted: true, ..any.clone() };
        self.arguments = self.nodes.len()..self.nodes.len() + count as usize;
        self.nodes.extend((first..first + count).map(|row| {
            let role = Role::Access(site.clone(), [None; 4]);
            Node { role, reads: Vec::new(), writes: vec![row], line: 0, counted: false, is_nonlinear: false }
        }));
        self.costs.resize(self.nodes.len(), Cost::default());
        self.rows += count as usize;
        self
    }
}
