//! What each op of a program reads and writes, with branches turned into data.
//!
//! Each place where paths join has a row of its own. A branch adds its condition to the row of its join. Stores on
//! the way there read that row, and at the join so does every register that the paths may have left different.

use super::Cost;
use crate::model::evidence::Location;
use crate::sim::lanes::Reg;
use crate::sim::program::{Action, Barrier, BarrierRole, Collective, Form, Kind, Op, Operator, Program, Site, Space};
use std::collections::{BTreeMap, BTreeSet};

pub struct Graph {
    pub symbol: String,
    /// One for each op, then the joins.
    pub nodes: Vec<Node>,
    /// The join that comes before each op.
    pub joins: Vec<Option<u32>>,
    pub rows: usize,
    /// The offset at which dynamic shared memory begins.
    pub dynamic_shared: u32,
    pub lines: Vec<Option<Location>>,
    pub costs: Vec<Cost>,
    /// In a child, the nodes that load the words of its arguments.
    pub arguments: std::ops::Range<usize>,
}

pub struct Node {
    pub role: Role,
    /// For an access: those of its address and, unless it is a load, its conditions.
    pub reads: Vec<u32>,
    pub writes: Vec<u32>,
    pub line: u32,
    pub counted: bool,
    pub is_nonlinear: bool,
}

pub enum Role {
    Compute {
        is_move: bool,
    },
    /// Adds what it reads to the row that it writes.
    Gather,
    /// Adds the row that it reads to those that it writes, and clears it.
    Join,
    /// The rows are those of what it stores.
    Access(Site, [Option<u32>; 4]),
    /// Each lane's result may come from any lane.
    Exchange {
        /// The row that a shuffle sends, unless that is a constant.
        shuffled: Option<u32>,
    },
    /// Each thread's result comes from the whole block.
    Vote,
}

impl Node {
    /// Whether it takes data from or to other threads.
    pub fn moves_data(&self) -> bool {
        match &self.role {
            Role::Access(site, _) => site.space != Space::Local && !site.uncounted,
            role => matches!(role, Role::Exchange { .. }) && !self.writes.is_empty(),
        }
    }
}

/// Whether it draws the next number from a counter, as blocks do that share out work while they run.
pub fn draws_ticket(site: &Site) -> bool {
    site.used && matches!(site.operator(), Some(Operator::Add | Operator::Increment))
}

/// Scaling by a constant, as random generators do, is linear.
fn is_nonlinear(op: &Op) -> bool {
    let varies = |value: usize| !op.operands.sources[2 * value].is_common();
    match op.form() {
        Some(Form::Product | Form::LooseProduct | Form::Quotient) => varies(0) && varies(1),
        form => form == Some(Form::Curve),
    }
}

fn row(reg: Reg) -> Option<u32> {
    (!reg.is_common()).then_some(reg.0)
}

impl Graph {
    pub fn of(symbol: &str, program: &Program) -> Self {
        let ops = &program.ops[..];
        // The arguments and results of calls share one row, and another holds the conditions of the last call.
        let (frame, caller) = (program.rows as u32, program.rows as u32 + 1);
        let (meets, live) = (post_dominators(ops), live_rows(ops, program.rows));
        let is_branch = |at: &usize| matches!(ops[*at].kind, Kind::Branch { .. } | Kind::Switch(_));
        let mut regions = BTreeMap::<usize, BTreeSet<usize>>::new();
        for branch in (0..ops.len()).filter(is_branch) {
            let (region, mut open) = (regions.entry(meets[branch]).or_default(), vec![branch]);
            while let Some(at) = open.pop() {
                open.extend(next(ops, at).filter(|&to| to != meets[branch] && to < ops.len() && region.insert(to)));
            }
        }
        let row_of_join = BTreeMap::from_iter(regions.keys().copied().zip(caller + 1..));
        let mut conditions = vec![Vec::new(); ops.len()];
        for (join, region) in &regions {
            region.iter().for_each(|&at| conditions[at].push(row_of_join[join]));
        }
        let callees = program.functions.get(1).map_or(ops.len(), |function| function.entry as usize);
        conditions[callees..].iter_mut().for_each(|rows| rows.push(caller));

        let node = |(at, op): (usize, &Op)| {
            let (mut reads, mut writes) =
                (Vec::from_iter(op.reads().map(|it| it.0)), Vec::from_iter(op.writes().map(|it| it.0)));
            let role = match &op.kind {
                Kind::Branch { .. } | Kind::Switch(_) => {
                    writes.push(row_of_join[&meets[at]]);
                    Role::Gather
                }
                Kind::Access(site) => {
                    let site = &program.sites[*site as usize];
                    if site.action != Action::Load {
                        reads.extend(&conditions[at]);
                    }
                    match (site.space, site.action) {
                        (Space::Frame, Action::Load) => {
                            reads = vec![frame];
                            Role::Compute { is_move: false }
                        }
                        (Space::Frame, _) => {
                            writes = vec![frame];
                            Role::Gather
                        }
                        (Space::Param, _) => Role::Compute { is_move: false },
                        _ => {
                            let own = if site.action == Action::Load { &[][..] } else { &conditions[at] };
                            let address = op.operands.sources[..2].iter().copied().filter_map(row);
                            reads = address.chain(own.iter().copied()).collect();
                            let mut stored = [2, 3, 4, 5].map(|it| row(op.operands.sources[it]));
                            // What it compares with comes first, and only decides whether it stores.
                            if site.operator() == Some(Operator::CompareAndSwap) {
                                reads.extend(stored[..site.pieces()].iter().flatten());
                                stored.rotate_left(2);
                            }
                            Role::Access(site.clone(), stored)
                        }
                    }
                }
                Kind::Collective(Collective::Shuffle(_)) => Role::Exchange { shuffled: row(op.operands.sources[1]) },
                Kind::Collective(_) | Kind::Matrix(_) => Role::Exchange { shuffled: None },
                Kind::Barrier(Barrier { role: BarrierRole::Count | BarrierRole::All | BarrierRole::Any, .. }) => {
                    Role::Vote
                }
                Kind::Call(_) => {
                    reads.extend(&conditions[at]);
                    writes = vec![caller];
                    Role::Compute { is_move: false }
                }
                _ => Role::Compute { is_move: op.form() == Some(Form::Move) },
            };
            Node { role, reads, writes, line: op.line, counted: op.counted, is_nonlinear: is_nonlinear(op) }
        };
        let mut nodes = Vec::from_iter(ops.iter().enumerate().map(node));
        let mut joins = vec![None; ops.len()];
        for (&join, region) in &regions {
            let written = BTreeSet::from_iter(region.iter().flat_map(|&at| ops[at].writes().map(|it| it.0)));
            let is_live =
                |row: &u32| live.get(join).is_some_and(|rows| rows[*row as usize / 64] >> (row % 64) & 1 != 0);
            let (reads, writes) = (vec![row_of_join[&join]], written.into_iter().filter(is_live).collect());
            // Paths that join only at their function's end do so at each of its returns.
            for at in
                (0..ops.len()).filter(|&at| at == join || join == ops.len() && matches!(ops[at].kind, Kind::Return))
            {
                joins[at].get_or_insert(nodes.len() as u32);
            }
            nodes.push(Node { role: Role::Join, reads, writes, line: 0, counted: false, is_nonlinear: false });
        }
        let (rows, costs) = (caller as usize + 1 + regions.len(), vec![Cost::default(); ops.len()]);
        let dynamic_shared = program.shared.static_bytes;
        Self {
            symbol: symbol.to_owned(),
            nodes,
            joins,
            rows,
            dynamic_shared,
            lines: program.lines.clone(),
            costs,
            arguments: 0..0,
        }
    }
}

/// The ops that may follow one. `ops.len()` stands for the end.
fn next(ops: &[Op], at: usize) -> impl Iterator<Item = usize> {
    let is_last = ops[at].jumps().is_empty() && !ops[at].falls_through();
    ops[at].successors(at).chain(is_last.then_some(ops.len()))
}

/// For each op, the first that all paths from it reach. This is Cooper, Harvey and Kennedy's method.
fn post_dominators(ops: &[Op]) -> Vec<usize> {
    let end = ops.len();
    let mut before = vec![Vec::new(); end + 1];
    (0..end).for_each(|at| next(ops, at).for_each(|to| before[to].push(at)));
    let (mut rank, mut order, mut path) = (vec![None; end + 1], Vec::new(), vec![end]);
    rank[end] = Some(0);
    while let Some(&at) = path.last() {
        match before[at].pop() {
            Some(from) if rank[from].is_none() => {
                rank[from] = Some(0);
                path.push(from);
            }
            Some(_) => {}
            None => {
                rank[at] = Some(order.len());
                order.extend(path.pop());
            }
        }
    }
    let mut meets = vec![None; end + 1];
    meets[end] = Some(end);
    let mut changed = true;
    while std::mem::take(&mut changed) {
        for &at in order.iter().rev().skip(1) {
            let common = |mut a: usize, mut b: usize| {
                while a != b {
                    let lower = if rank[a] < rank[b] { &mut a } else { &mut b };
                    *lower = meets[*lower].unwrap_or(end);
                }
                a
            };
            let found = next(ops, at).filter(|&to| meets[to].is_some()).reduce(common);
            changed |= std::mem::replace(&mut meets[at], found) != found;
        }
    }
    meets.into_iter().map(|meet| meet.unwrap_or(end)).collect()
}

/// For each op, a bit for each row whose value may still be read.
fn live_rows(ops: &[Op], rows: usize) -> Vec<Vec<u64>> {
    let mut live = vec![vec![0u64; rows.div_ceil(64)]; ops.len()];
    let mut changed = true;
    while std::mem::take(&mut changed) {
        for (at, op) in ops.iter().enumerate().rev() {
            let mut bits = vec![0; rows.div_ceil(64)];
            for after in op.successors(at).filter_map(|to| live.get(to)) {
                bits.iter_mut().zip(after).for_each(|(bits, more)| *bits |= more);
            }
            op.writes().for_each(|reg| bits[reg.number() / 64] &= !(1 << (reg.number() % 64)));
            op.reads().for_each(|reg| bits[reg.number() / 64] |= 1 << (reg.number() % 64));
            changed |= bits != live[at];
            live[at] = bits;
        }
    }
    live
}
