//! Notes each op just before it runs, and passes tags from its sources to its targets.

use super::cells::Cells;
use super::graph::{Graph, Node, Role};
use super::{Event, Flow, PRIVATE, Step, Tag, TracedBlock, TracedWarp, mix, tag};
use crate::model::evidence::Counters;
use crate::sim::context::LaunchContext;
use crate::sim::lanes::{Active, LANES, Lane, Reg, Row, each, first, lanes_where};
use crate::sim::program::{
    Action, Collective, Kind, LOCAL_START, LOCAL_WINDOW, Op, Operator, SHARED_WINDOW, SharedLayout, Site, Space,
};
use crate::util::simd::vectorised;

/// The lanes of a warp that are about to run an op.
pub struct Turn<'a> {
    pub block: u64,
    pub warp: usize,
    pub pc: u32,
    pub active: &'a Active,
    pub rows: &'a [Row],
    /// The warp's lanes that have not exited.
    pub live: u32,
}

/// The tags of some rows joined into one per lane, which is zero where none has any.
#[inline(always)]
fn joined(rows: &[Row], numbers: &[u32]) -> Row {
    numbers.iter().map(|&number| &rows[number as usize]).fold(Row::ZERO, |all, row| both(&all, row))
}

#[inline(always)]
fn both(a: &Row, b: &Row) -> Row {
    Row::from_fn(|lane| either(a[lane], b[lane]))
}

#[inline(always)]
fn either(a: Tag, b: Tag) -> Tag {
    if a == 0 || b == 0 { a | b } else { tag(mix(a.rotate_left(7), b)) }
}

impl Flow {
    pub(in crate::sim) fn begin_launch(&mut self, context: &LaunchContext) {
        let is_child = self.lineages.contains_key(&self.launches.len());
        let symbol = &format!("{}{}", context.launch.symbol, if is_child { " as a child" } else { "" });
        // Files of one program can each have a static kernel of the same name.
        let is_same = |graph: &Graph| graph.symbol == *symbol && graph.joins.len() == context.program.ops.len();
        let known = self.graphs.iter().position(is_same);
        self.launches.push(known.unwrap_or(self.graphs.len()));
        let graph = known.is_none().then(|| Graph::of(symbol, context.program));
        let bytes = context.launch.params.len();
        self.graphs.extend(graph.map(|it| if is_child { it.with_arguments(context.program, bytes) } else { it }));
        self.running.clear();
    }

    pub(in crate::sim) fn barrier(&mut self, block: u64) {
        if let Some(&block) = self.running.get(&block).filter(|_| !self.is_cut) {
            self.note(|_| Event::Barrier { block });
        }
    }

    /// Adds what an access has just added to the figures of its line.
    pub(in crate::sim) fn charge(&mut self, pc: u32, before: &Counters, after: &Counters) {
        let cost = &mut self.graphs[self.launches[self.launches.len() - 1]].costs[pc as usize];
        let added = after.since(before);
        cost.counters += added;
        cost.conflict_ways =
            cost.conflict_ways.max(added.shared_wavefronts.div_ceil(added.shared_wavefronts_ideal.max(1)));
    }

    fn enter(&mut self, context: &LaunchContext, turn: &Turn) -> u32 {
        let block = *self.running.entry(turn.block).or_insert_with(|| {
            let (block, start) = (self.blocks.len() as u32, self.warps.len() as u32);
            let (launch, warps) = (self.launches.len() as u32 - 1, start..start + context.warps as u32);
            self.warps.resize(warps.end as usize, TracedWarp { block, first_step: u32::MAX });
            self.rows.resize(warps.end as usize, Vec::new());
            self.blocks.push(TracedBlock { launch, warps, threads: context.threads as u32, votes: 0 });
            block
        });
        let warp = self.blocks[block as usize].warps.start + turn.warp as u32;
        if self.rows[warp as usize].is_empty() {
            self.rows[warp as usize] = vec![Row::ZERO; self.graph_of(warp).rows];
            self.warps[warp as usize].first_step = self.steps.len() as u32;
            self.load_arguments(warp, turn);
        }
        warp
    }

    pub(in crate::sim) fn step(&mut self, context: &LaunchContext, turn: &Turn) {
        if !self.has_room(0) {
            return;
        }
        let (warp, op) = (self.enter(context, turn), &context.program.ops[turn.pc as usize]);
        let graph = self.launches[self.launches.len() - 1];
        if self.sample.as_mut().is_none_or(|sample| sample.follows(warp, turn.pc, context.program.ops.len())) {
            for node in self.graphs[graph].joins[turn.pc as usize].into_iter().chain([turn.pc]) {
                vectorised!(self.follow(graph, node, warp, op, turn));
            }
        }
        if matches!(op.kind, Kind::Exit) && turn.live & !turn.active.mask == 0 {
            self.rows[warp as usize] = Vec::new();
        }
    }

    #[inline(always)]
    fn follow(&mut self, graph: usize, number: u32, warp: u32, op: &Op, turn: &Turn) {
        let (node, rows) = (&self.graphs[graph].nodes[number as usize], &mut self.rows[warp as usize]);
        let (active, block) = (turn.active, self.warps[warp as usize].block);
        let mut mask = active.mask;
        let put = |rows: &mut [Row], tags: &Row| {
            for (place, &target) in node.writes.iter().enumerate() {
                let own =
                    Row::from_fn(
                        |lane| if tags[lane] == 0 { 0 } else { tag(tags[lane].wrapping_add(2 * place as u32)) },
                    );
                active.blend(&mut rows[target as usize], &own);
            }
        };
        let made = match &node.role {
            Role::Compute { .. } if node.writes.is_empty() => return,
            Role::Compute { is_move: true } if !self.all_is_data => {
                let tags = joined(rows, &node.reads);
                put(rows, &tags);
                tags
            }
            Role::Compute { .. } => {
                let tags = computed(node, op, turn, rows, self.all_is_data);
                put(rows, &tags);
                tags
            }
            Role::Gather | Role::Join => {
                let tags = joined(rows, &node.reads);
                // Only a condition on data is followed.
                mask &= if matches!(op.kind, Kind::Access(_)) && number == turn.pc { u32::MAX } else { tags.mask() };
                if mask == 0 {
                    return;
                }
                for &target in &node.writes {
                    let added = both(&rows[target as usize], &tags);
                    active.blend(&mut rows[target as usize], &added);
                }
                if matches!(node.role, Role::Join) {
                    active.blend(&mut rows[node.reads[0] as usize], &Row::ZERO);
                }
                tags
            }
            Role::Exchange { .. } | Role::Vote => {
                if let Kind::Collective(Collective::Shuffle(mode)) = op.kind {
                    let [amounts, bounds] = [3, 4].map(|at| active.read(turn.rows, op.operands.sources[at]));
                    let source = |lane| mode.source(lane, amounts[lane], bounds[lane]).unwrap_or(lane as u32).into();
                    keep(&mut self.addresses, &std::array::from_fn(source), mask);
                }
                let brought = joined(rows, &node.reads);
                let mut all = each(mask).fold(0, |all, lane| either(all, brought[lane]));
                if matches!(node.role, Role::Vote) {
                    let votes = &mut self.blocks[block as usize].votes;
                    *votes = either(*votes, all);
                    all = *votes;
                }
                let tags = Row::from_fn(|lane| if all == 0 { 0 } else { tag(mix(all ^ number, lane as u32)) });
                put(rows, &tags);
                tags
            }
            Role::Access(site, stored) => {
                let addresses = addresses(site, op, turn, block, warp);
                keep(&mut self.addresses, &addresses, mask);
                let access = Access { node, site, stored, addresses, mask };
                let (loaded, tags) = access.follow(rows, &mut self.tags);
                node.writes.iter().zip(&loaded).for_each(|(&row, tags)| active.blend(&mut rows[row as usize], tags));
                Row::from_fn(|lane| if tags[lane] == 0 { 0 } else { tag(mix(tags[lane], number)) })
            }
        };
        let data = mask & made.mask();
        let sampled = data & lanes_where(|lane| made[lane].wrapping_mul(0x2545_f491) >> 27 == 0);
        self.samples.extend(each(sampled).map(|lane| mix(made[lane], number) << 5 | lane as u32));
        let (addresses, samples) = (self.addresses.len() as u32, self.samples.len() as u32);
        self.steps.push(Step { node: number, warp, mask, data, addresses, samples });
    }
}

/// A source that is no data counts by its value, so that each round of a loop is other work.
#[inline(always)]
fn computed(node: &Node, op: &Op, turn: &Turn, rows: &[Row], all_is_data: bool) -> Row {
    let mut hash = joined(rows, &node.reads);
    let data = if all_is_data { u32::MAX } else { hash.mask() };
    if data & turn.active.mask == 0 {
        return Row::ZERO;
    }
    for &source in op.operands.sources.iter().filter(|&&source| source != Reg::ZERO) {
        let (values, tags) = (turn.active.read(turn.rows, source), rows.get(source.0 as usize).unwrap_or(&Row::ZERO));
        hash = Row::from_fn(|lane| mix(hash[lane], if tags[lane] == 0 { values[lane] } else { 0 }));
    }
    let data = Row::from_mask(data);
    Row::from_fn(|lane| tag(mix(hash[lane], turn.pc)) & data[lane])
}

fn addresses(site: &Site, op: &Op, turn: &Turn, block: u32, warp: u32) -> [u64; LANES] {
    let [low, high] = [0, 1].map(|row| turn.active.read(turn.rows, op.operands.sources[row]));
    std::array::from_fn(|lane| {
        let address = u64::join(low[lane], high[lane]).wrapping_add(site.displacement);
        match (site.space, address.split()) {
            (Space::Shared, (low, _)) | (Space::Generic, (low, SHARED_WINDOW)) => {
                PRIVATE | u64::from(block) << 32 | u64::from(SharedLayout::offset(low))
            }
            (Space::Local, (low, _)) | (Space::Generic, (low, LOCAL_WINDOW)) => {
                local_address(warp, lane, u64::from(low.wrapping_sub(LOCAL_START) % (1 << 24)))
            }
            _ => address,
        }
    })
}

pub(super) fn shared_offset(address: u64) -> Option<u32> {
    (address >> 62 == PRIVATE >> 62).then_some(address as u32)
}

pub(super) fn local_address(warp: u32, lane: usize, offset: u64) -> u64 {
    PRIVATE | 1 << 62 | u64::from(warp) << 32 | (lane as u64) << 24 | offset
}

/// The word that holds an address. A warp's local words are interleaved, so that its lanes share pages.
pub(super) fn word(address: u64) -> u64 {
    match address >> 62 {
        3 => (address >> 32 << 30) | (address % (1 << 24) / 4) << 5 | ((address >> 24) % LANES as u64),
        _ => address / 4,
    }
}

pub(super) fn keep(kept: &mut Vec<u64>, addresses: &[u64; LANES], mask: u32) {
    let start = first(mask);
    let stride = addresses[(start + 1) % LANES].wrapping_sub(addresses[start]);
    let is_even =
        |lane: usize| addresses[lane] == addresses[start].wrapping_add(stride.wrapping_mul((lane - start) as u64));
    if mask.count_ones() > 2 && each(mask).all(is_even) {
        kept.extend([addresses[start], stride]);
    } else {
        kept.extend(each(mask).map(|lane| addresses[lane]));
    }
}

struct Access<'a> {
    node: &'a Node,
    site: &'a Site,
    stored: &'a [Option<u32>; 4],
    addresses: [u64; LANES],
    mask: u32,
}

impl Access<'_> {
    /// Returns the tags of what is loaded, and of the access as a whole.
    fn follow(&self, rows: &[Row], memory: &mut Cells<Tag>) -> ([Row; 4], Row) {
        let Self { site, addresses, .. } = self;
        let (place, mut loaded, mut whole) = (joined(rows, &self.node.reads), [Row::ZERO; 4], Row::ZERO);
        for (piece, (loaded, stored)) in loaded.iter_mut().zip(self.stored).enumerate().take(site.pieces()) {
            let values = stored.map_or(&Row::ZERO, |row| &rows[row as usize]);
            for lane in each(self.mask) {
                let address = addresses[lane].wrapping_add(piece as u64 * u64::from(site.piece));
                let (old, new) = (memory.get(word(address)), either(values[lane], place[lane]));
                if site.action != Action::Store {
                    let own = if site.piece < 4 && old != 0 { tag(mix(old, address as u32)) } else { old };
                    loaded[lane] = either(own, place[lane]);
                }
                let replaces =
                    site.piece == 4 && (site.action == Action::Store || site.operator() == Some(Operator::Exchange));
                if site.action != Action::Load {
                    memory.set(word(address), if replaces { new } else { either(old, new) });
                }
                let made = if site.action == Action::Load { loaded[lane] } else { either(new, loaded[lane]) };
                whole[lane] = either(whole[lane], made);
            }
        }
        (loaded, whole)
    }
}
