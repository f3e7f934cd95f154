//! Maps virtual registers to few rows, so that a block's registers stay in the processor's cache.

use super::{Flow, loop_around, loops};
use crate::sim::lanes::Reg;
use crate::sim::program::{FIXED_ROWS, Kind, Op};
use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::Range;

/// Starts the function by marking the registers that it reads before any write: variables without a first value.
pub fn mark_undefined(ops: &mut Vec<Op>) {
    let flow = Flow::of(ops);
    let mark = |number: usize| {
        let reader = *flow.readers[number].first()?;
        let unset = flow.writers[number].first().is_none_or(|&writer| writer >= reader);
        unset.then(|| Op::new(Kind::Undefine, &[Reg(number as u32)], &[], ops[reader].line))
    };
    let marks: Vec<Op> = (FIXED_ROWS as usize..flow.readers.len()).filter_map(mark).collect();
    ops.iter_mut().flat_map(Op::jumps_mut).for_each(|target| *target += marks.len() as u32);
    ops.splice(..0, marks);
}

/// Linear scan. Returns the rows that it used, which start at `first_row`.
pub fn allocate(ops: &mut [Op], first_row: u32) -> Range<u32> {
    let (flow, loops) = (Flow::of(ops), loops(ops));
    let lifetime = |number: usize| {
        let uses = || flow.writers[number].iter().chain(&flow.readers[number]).copied();
        let (start, end) = (uses().min()?, uses().max()?);
        if flow.blocks[start] == flow.blocks[end] {
            return Some((start, end, number));
        }
        // A value that crosses blocks may go round any loop that it touches.
        let start = loop_around(&loops, start).map_or(start, |range| range.0);
        Some((start, loop_around(&loops, end).map_or(end, |range| range.1), number))
    };
    let mut lifetimes: Vec<_> = (FIXED_ROWS as usize..flow.readers.len()).filter_map(lifetime).collect();
    lifetimes.sort_unstable();
    let mut rows: Vec<u32> = (0..flow.readers.len() as u32).collect();
    let (mut taken, mut next_row) = (BinaryHeap::<Reverse<(usize, u32)>>::new(), first_row);
    for (start, end, number) in lifetimes {
        let freed = taken.peek().filter(|soonest| soonest.0.0 < start).map(|soonest| soonest.0.1);
        if freed.is_some() {
            taken.pop();
        }
        rows[number] = freed.unwrap_or(next_row);
        next_row += u32::from(freed.is_none());
        taken.push(Reverse((end, rows[number])));
    }
    for operands in ops.iter_mut().map(|op| &mut op.operands) {
        let regs = operands.targets.iter_mut().chain(&mut operands.sources);
        regs.filter(|reg| !reg.is_common()).for_each(|reg| *reg = Reg(rows[reg.number()]));
    }
    first_row..next_row
}
