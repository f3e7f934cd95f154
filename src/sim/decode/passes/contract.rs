//! Fuses a product with the sums that use it, as ptxas does: where neither has a rounding modifier, all lie in one
//! basic block, and nothing else uses the product.

use super::{Flow, remove};
use crate::sim::decode::float::fused;
use crate::sim::lanes::Reg;
use crate::sim::program::{Form, Kind, Op};

pub fn contract(ops: &mut Vec<Op>) {
    let flow = Flow::of(ops);
    let mut doomed = vec![false; ops.len()];
    for sum in 0..ops.len() {
        for side in [0, 2] {
            if matches!(ops[sum].form(), Some(Form::LooseSum { .. }))
                && let Some(product) = flow.only_writer(ops[sum].operands.sources[side])
                && let Some(sums) = sums_of(ops, &flow, product)
            {
                sums.into_iter().for_each(|sum| fuse(ops, product, sum));
                doomed[product] = true;
            }
        }
    }
    remove(ops, &doomed);
}

/// The users of a product, if all can take it in.
fn sums_of(ops: &[Op], flow: &Flow, product: usize) -> Option<Vec<usize>> {
    let result = &ops[product].operands.targets[..2];
    let sums = &flow.readers[result[0].number()];
    let factors_last = |sum: usize| {
        ops[product].reads().all(|factor| flow.writers(factor).iter().all(|writer| !(product..sum).contains(writer)))
    };
    let fits = |&sum: &usize| {
        let terms = &ops[sum].operands.sources;
        matches!(ops[sum].form(), Some(Form::LooseSum { .. }))
            && (terms[..2] == *result) != (terms[2..4] == *result)
            && (ops[sum].operands.targets[1] == Reg::ZERO) == (result[1] == Reg::ZERO)
            && sum > product
            && flow.blocks[sum] == flow.blocks[product]
            && factors_last(sum)
    };
    let high_row_agrees = result[1] == Reg::ZERO || flow.readers[result[1].number()] == *sums;
    (ops[product].form() == Some(Form::LooseProduct) && high_row_agrees && sums.iter().all(fits)).then(|| sums.clone())
}

fn fuse(ops: &mut [Op], product: usize, sum: usize) {
    let (product, op) = (ops[product].operands, &mut ops[sum]);
    let subtract = op.form() == Some(Form::LooseSum { subtract: true });
    let sources = &mut op.operands.sources;
    let product_first = sources[0] == product.targets[0];
    sources.copy_within(if product_first { 2..4 } else { 0..2 }, 4);
    sources[..4].copy_from_slice(&product.sources[..4]);
    let lanewise = fused(product.targets[1] != Reg::ZERO, subtract && !product_first, subtract && product_first);
    op.kind = Kind::Compute(lanewise, Form::Product);
}
