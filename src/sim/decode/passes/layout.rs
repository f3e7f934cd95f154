//! Orders basic blocks so that each comes after those that lead to it and each loop is one stretch with one way back.
//!
//! A warp always runs the lanes that are furthest behind. In this order that makes lanes meet again where their
//! paths join, and makes those that leave a loop wait for the rest, as they do on a GPU.

use super::Flow;
use crate::sim::program::{Kind, Op};

#[derive(Default)]
struct Block {
    /// Their jumps name blocks.
    ops: Vec<Op>,
    next: Option<usize>,
    /// The ranks of the heads of the loops around it, outermost first, and then its own.
    key: Vec<usize>,
}

impl Block {
    fn successors(&self) -> impl Iterator<Item = usize> {
        self.ops.last().into_iter().flat_map(Op::jumps).map(|&block| block as usize).chain(self.next)
    }
}

pub fn arrange(ops: Vec<Op>) -> Vec<Op> {
    let mut blocks = split(ops);
    let mut order = reverse_postorder(&blocks);
    gather_loops(&mut blocks, &mut order);
    order.sort_by(|&a, &b| blocks[a].key.cmp(&blocks[b].key));
    join(blocks, &order)
}

fn split(ops: Vec<Op>) -> Vec<Block> {
    let mut starts = Flow::of(&ops).blocks;
    starts.dedup();
    let block_of = |index: usize| starts.partition_point(|&start| start <= index) - 1;
    let mut blocks: Vec<Block> = starts.iter().map(|_| Block::default()).collect();
    for (index, mut op) in ops.into_iter().enumerate() {
        let block = block_of(index);
        op.jumps_mut().iter_mut().for_each(|target| *target = block_of(*target as usize) as u32);
        blocks[block].next = op.falls_through().then_some(block + 1);
        blocks[block].ops.push(op);
    }
    blocks
}

fn reverse_postorder(blocks: &[Block]) -> Vec<usize> {
    let (mut order, mut seen) = (Vec::new(), vec![false; blocks.len()]);
    let mut path = vec![(0, blocks[0].successors())];
    seen[0] = true;
    while let Some((block, successors)) = path.last_mut() {
        if let Some(next) = successors.find(|&next| !seen[next]) {
            seen[next] = true;
            path.push((next, blocks[next].successors()));
        } else {
            order.push(*block);
            path.pop();
        }
    }
    order.reverse();
    order
}

/// Gives every block its key, and adds a last block to loops that have several ways back.
fn gather_loops(blocks: &mut Vec<Block>, order: &mut Vec<usize>) {
    let (mut rank, mut before) = (vec![0; blocks.len()], vec![Vec::new(); blocks.len()]);
    for (place, &block) in order.iter().enumerate() {
        rank[block] = place;
        blocks[block].successors().for_each(|next| before[next].push(block));
    }
    let ways_back = |head: usize| before[head].iter().copied().filter(|&from| rank[from] >= rank[head]).collect();
    let mut loops = Vec::new();
    for &head in order.iter() {
        let mut pending: Vec<usize> = ways_back(head);
        while let Some(block) = pending.pop() {
            if rank[block] >= rank[head] && blocks[block].key.last() != Some(&rank[head]) {
                blocks[block].key.push(rank[head]);
                pending.extend(before[block].iter().filter(|_| block != head));
            }
        }
        loops.push((head, blocks[head].key.clone()));
    }
    for (head, mut key) in loops {
        let sources: Vec<usize> = ways_back(head);
        if sources.len() > 1 || sources.iter().any(|&source| blocks[source].key != key) {
            let (latch, line) = (blocks.len(), blocks[head].ops[0].line);
            for &source in &sources {
                let source = &mut blocks[source];
                source.next = source.next.map(|next| if next == head { latch } else { next });
                let jumps = source.ops.iter_mut().flat_map(Op::jumps_mut);
                jumps.filter(|target| **target as usize == head).for_each(|target| *target = latch as u32);
            }
            key.push(usize::MAX);
            blocks.push(Block { ops: vec![Op::new(Kind::Jump(head as u32), &[], &[], line)], next: None, key });
            order.push(latch);
        }
    }
    for (block, &rank) in blocks.iter_mut().zip(&rank) {
        block.key.push(rank);
    }
}

fn join(mut blocks: Vec<Block>, order: &[usize]) -> Vec<Op> {
    let (mut ops, mut starts) = (Vec::<Op>::new(), vec![0; blocks.len()]);
    for (place, &block) in order.iter().enumerate() {
        starts[block] = ops.len() as u32;
        ops.append(&mut blocks[block].ops);
        let following = order.get(place + 1).map(|&block| block as u32);
        let next = blocks[block].next.map(|block| block as u32).filter(|&next| Some(next) != following);
        let Some(last) = ops.last_mut() else { continue };
        match (&mut last.kind, next) {
            (Kind::Jump(target), _) if Some(*target) == following => drop(ops.pop()),
            (Kind::Branch { target, when }, Some(next)) if Some(*target) == following => {
                (*target, *when) = (next, !*when)
            }
            (_, Some(next)) => {
                let line = last.line;
                ops.push(Op::new(Kind::Jump(next), &[], &[], line));
            }
            (_, None) => {}
        }
    }
    ops.iter_mut().flat_map(Op::jumps_mut).for_each(|target| *target = starts[*target as usize]);
    ops
}
