//! Counts the needed values that pass from one thread to another, by the way that they take.
//!
//! A value belongs to the thread that loaded it from the input or last computed it. A way earns its count only where
//! another thread puts the value to use, so one that is parked, or sent there and back, earns nothing. Nor does
//! one that its user has loaded from the input too.

use super::cells::Cells;
use super::graph::{Graph, Node, Role, draws_ticket};
use super::record::{shared_offset, word};
use super::{Flow, PRIVATE, Slice, Step};
use crate::model::evidence::Exchanges;
use crate::sim::lanes::{LANES, each};
use crate::sim::program::{Action, Site};

const SHARED: u8 = 1;
const DYNAMIC: u8 = 2;
const SHUFFLE: u8 = 4;
const VOTE: u8 = 8;

/// What a vote gives belongs to no single thread.
const SEVERAL: u32 = u32::MAX;

#[derive(Clone, Copy, Default, PartialEq)]
struct Value {
    /// Zero if it is no data.
    owner: u32,
    /// The ways that it has taken since its owner had it.
    ways: u8,
    /// The one word of the input that it is made of, or zero.
    origin: u32,
}

impl Value {
    fn of(owner: u32) -> Self {
        Self { owner, ways: 0, origin: 0 }
    }

    fn by(self, way: u8) -> Self {
        if self.owner == 0 { self } else { Self { ways: self.ways | way, ..self } }
    }
}

type Rows = Vec<[Value; LANES]>;

#[derive(Default)]
struct Pass {
    memory: Cells<Value>,
    counts: Exchanges,
}

fn thread(warp: u32, lane: usize) -> u32 {
    warp * LANES as u32 + lane as u32 + 1
}

impl Flow {
    pub fn exchanges(&self, slice: &Slice) -> Exchanges {
        let (mut pass, mut warps) = (Pass::default(), vec![Rows::new(); self.warps.len()]);
        let last_steps = self.last_steps();
        for (index, (step, &[needed, _])) in self.steps.iter().zip(&slice.lanes).enumerate() {
            let (graph, rows) = (self.graph_of(step.warp), &mut warps[step.warp as usize]);
            let node = &graph.nodes[step.node as usize];
            rows.resize(graph.rows, Default::default());
            let lanes = self.addresses_of(index).filter(|(lane, _)| needed >> lane & 1 != 0);
            match &node.role {
                Role::Compute { is_move } => pass.compute(node, *is_move, step, needed, rows),
                // Of these, only the arguments of a call are read as values.
                Role::Gather => pass.compute(node, true, step, needed, rows),
                Role::Join => {}
                Role::Access(site, stored) => {
                    lanes.for_each(|lane| pass.access((graph, node, site), stored, step, lane, rows));
                }
                Role::Exchange { shuffled: Some(row) } => {
                    let sent = rows[*row as usize];
                    lanes.for_each(|(lane, source)| give(node, rows, lane, sent[source as usize].by(SHUFFLE)));
                }
                Role::Exchange { .. } | Role::Vote => {
                    let result = if step.data == 0 { Value::default() } else { Value::of(SEVERAL).by(VOTE) };
                    each(needed).for_each(|lane| give(node, rows, lane, result));
                }
            }
            if last_steps[step.warp as usize] == index {
                *rows = Rows::new();
            }
        }
        Exchanges { stores_to_host: slice.stores_to_host, ..pass.counts }
    }
}

fn give(node: &Node, rows: &mut Rows, lane: usize, value: Value) {
    node.writes.iter().for_each(|&row| rows[row as usize][lane] = value);
}

impl Pass {
    fn count_use(&mut self, value: Value, user: u32) {
        let by = |way: u8| u64::from(value.owner != user && value.ways & way != 0);
        self.counts.shared_exchanges += by(SHARED);
        self.counts.shuffle_exchanges += by(SHUFFLE);
        self.counts.vote_exchanges += by(VOTE);
    }

    fn compute(&mut self, node: &Node, is_move: bool, step: &Step, needed: u32, rows: &mut Rows) {
        self.counts.nonlinear_operations += if node.is_nonlinear { needed.count_ones().into() } else { 0 };
        for lane in each(needed) {
            let me = thread(step.warp, lane);
            let sources = || node.reads.iter().map(|&row| rows[row as usize][lane]).filter(|it| it.owner != 0);
            let result = match sources().next() {
                None if is_move || step.data >> lane & 1 == 0 => Value::default(),
                None => Value::of(me),
                Some(first) if sources().all(|it| it.owner == first.owner) => {
                    let origin = if sources().all(|it| it.origin == first.origin) { first.origin } else { 0 };
                    sources().fold(Value { origin, ..first }, |all, it| all.by(it.ways))
                }
                Some(first) if sources().all(|it| it.origin == first.origin) && first.origin != 0 => {
                    sources().find(|it| it.owner == me).unwrap_or(first)
                }
                Some(_) if is_move => sources().find(|it| it.owner != me).unwrap_or_default(),
                Some(_) => {
                    let ways = sources().filter(|it| it.owner != me).fold(0, |all, it| all | it.ways);
                    self.count_use(Value::of(SEVERAL).by(ways), me);
                    self.counts.dynamic_shared_merges += u64::from(ways & DYNAMIC != 0);
                    Value::of(me)
                }
            };
            give(node, rows, lane, result);
        }
    }

    fn access(
        &mut self,
        (graph, node, site): (&Graph, &Node, &Site),
        stored: &[Option<u32>; 4],
        step: &Step,
        (lane, start): (usize, u64),
        rows: &mut Rows,
    ) {
        let me = thread(step.warp, lane);
        let way =
            shared_offset(start).map_or(0, |at| if at >= graph.dynamic_shared { SHARED | DYNAMIC } else { SHARED });
        let own = if step.data >> lane & 1 != 0 { Value::of(me) } else { Value::default() };
        self.counts.dynamic_shared_loads += u64::from(way & DYNAMIC != 0 && site.action != Action::Store);
        let is_local = start >= PRIVATE && way == 0;
        let is_chosen_by_data = node.reads.iter().any(|&row| rows[row as usize][lane].owner != 0);
        self.counts.local_updates += u64::from(is_local && site.action == Action::Store && is_chosen_by_data);
        for (piece, stored) in stored.iter().enumerate().take(site.pieces()) {
            let place = word(start.wrapping_add(piece as u64 * u64::from(site.piece)));
            let (old, new) = (self.memory.get(place), stored.map_or(Value::default(), |row| rows[row as usize][lane]));
            if let Some(&row) = node.writes.get(piece) {
                let is_input = start < PRIVATE && site.action == Action::Load;
                let own = Value { origin: if is_input { place as u32 | 1 << 31 } else { 0 }, ..own };
                rows[row as usize][lane] = if old.owner == 0 { own } else { old.by(way) };
            }
            match site.action {
                Action::Load => {}
                Action::Store if start >= PRIVATE => self.memory.set(place, new),
                Action::Store => {
                    self.count_use(new, me);
                    self.memory.set(place, Value::of(new.owner));
                }
                // A ticket combines nothing that the threads have worked out.
                Action::Atomic(_) if draws_ticket(site) && new.owner == 0 => {}
                Action::Atomic(_) => {
                    let merges = piece == 0 && old.owner != 0 && old.owner != me;
                    self.count_use(new, me);
                    self.count_use(old.by(way), me);
                    self.counts.atomic_merges += u64::from(merges);
                    self.counts.dynamic_shared_merges += u64::from(merges && way & DYNAMIC != 0);
                    self.memory.set(place, own);
                }
            }
        }
    }
}
