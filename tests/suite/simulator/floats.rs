//! Floating-point instructions in every format and rounding mode against plain Rust.

use super::instruction::{check, check_some};
use half::{bf16, f16};
use std::cmp::Ordering;

fn single(bits: u64) -> f32 {
    f32::from_bits(bits as u32)
}

fn bits(value: f32) -> u64 {
    if value.is_nan() { 0x7fff_ffff } else { value.to_bits().into() }
}

fn number(value: f64) -> Option<u64> {
    (!value.is_nan()).then(|| value.to_bits())
}

#[test]
fn rounding_to_nearest() {
    macro_rules! both {
        ($op:literal, $operands:literal, |$a:ident, $b:pat_param, $c:pat_param| $result:expr) => {
            let code = |n: &str| format!("{}.f{n} r{n}, {}", $op, $operands.replace('#', n));
            check(&code("32"), |values| {
                let [$a, $b, $c, _] = values.map(single);
                bits($result)
            });
            check_some(&code("64"), |values| {
                let [$a, $b, $c, _] = values.map(f64::from_bits);
                number($result)
            });
        };
    }
    both!("add", "a#, b#", |a, b, _| a + b);
    both!("sub.rn", "a#, b#", |a, b, _| a - b);
    both!("mul", "a#, b#", |a, b, _| a * b);
    both!("div.rn", "a#, b#", |a, b, _| a / b);
    both!("fma.rn", "a#, b#, c#", |a, b, c| a.mul_add(b, c));
    both!("sqrt.rn", "a#", |a, _, _| a.sqrt());
    both!("rcp.rn", "a#", |a, _, _| 1.0 / a);
    both!("abs", "a#", |a, _, _| a.abs());
    both!("copysign", "a#, 1.5", |a, _, _| if a.is_sign_negative() { -1.5 } else { 1.5 });
    both!("min", "a#, b#", |a, b, _| if a.is_nan() || !b.is_nan() && b.total_cmp(&a).is_lt() { b } else { a });
    both!("max", "a#, b#", |a, b, _| if a.is_nan() || !b.is_nan() && b.total_cmp(&a).is_gt() { b } else { a });
    check("mul.f32 d32, a32, b32; sub.f32 r32, c32, d32", |[a, b, c, _]| bits(single(c) - single(a) * single(b)));
    check("{ .reg .f32 t; mul.f32 t, a32, b32; sub.f32 r32, c32, t; }", |[a, b, c, _]| {
        bits((-single(a)).mul_add(single(b), single(c)))
    });
    let flush = |value: f32| if value.is_subnormal() { 0f32.copysign(value) } else { value };
    check("add.ftz.f32 r32, a32, b32", |[a, b, ..]| bits(flush(flush(single(a)) + flush(single(b)))));
}

/// Whether a mode moves a result that was rounded to nearest down or up, given how the exact one compares with it.
fn step(mode: &str, negative: bool, exact: Ordering) -> Ordering {
    let towards = if mode == "rp" || mode == "rz" && negative { Ordering::Greater } else { Ordering::Less };
    if exact == towards { exact } else { Ordering::Equal }
}

fn narrowed(mode: &str, exact: f64) -> Option<u64> {
    let nearest = exact as f32;
    let step = step(mode, exact < 0.0, exact.partial_cmp(&nearest.into())?);
    Some(bits([nearest.next_down(), nearest, nearest.next_up()][(step as i8 + 1) as usize]))
}

/// An integer as a double. `i128` holds the exact results that the callers compare.
fn widened(mode: &str, exact: i128) -> Option<u64> {
    let nearest = exact as f64;
    let step = step(mode, exact < 0, exact.cmp(&(nearest as i128)));
    (exact != 0).then(|| [nearest.next_down(), nearest, nearest.next_up()][(step as i8 + 1) as usize].to_bits())
}

#[test]
fn directed_rounding() {
    for mode in ["rz", "rm", "rp"] {
        let wide = |bits| f64::from(single(bits));
        check_some(&format!("cvt.{mode}.f32.f64 r32, a64"), |[a, ..]| narrowed(mode, f64::from_bits(a)));
        check_some(&format!("cvt.{mode}.f32.s32 r32, a32"), |[a, ..]| narrowed(mode, (a as i32).into()));
        check_some(&format!("mul.{mode}.f32 r32, a32, b32"), |[a, b, ..]| narrowed(mode, wide(a) * wide(b)));
        check_some(&format!("div.{mode}.f32 r32, a32, b32"), |[a, b, ..]| narrowed(mode, wide(a) / wide(b)));
        check_some(&format!("sqrt.{mode}.f32 r32, a32"), |[a, ..]| narrowed(mode, wide(a).sqrt()));
        check_some(&format!("cvt.{mode}.f64.s64 r64, a64"), |[a, ..]| widened(mode, (a as i64).into()));
        let whole = |bits: u64| bits as i64 as f64 as i128;
        let doubles = ["a", "b", "c"].map(|name| format!("cvt.rn.f64.s64 {name}64, {name}64;")).concat();
        check_some(&format!("{doubles} add.{mode}.f64 r64, a64, b64"), |[a, b, ..]| widened(mode, whole(a) + whole(b)));
        check_some(&format!("{doubles} mul.{mode}.f64 r64, a64, b64"), |[a, b, ..]| widened(mode, whole(a) * whole(b)));
        check_some(&format!("{doubles} fma.{mode}.f64 r64, a64, b64, c64"), |[a, b, c, _]| {
            widened(mode, whole(a) * whole(b) + whole(c))
        });
        let singles = ["a", "b", "c"].map(|name| format!("cvt.rn.f32.s16 {name}32, {name}16;")).concat();
        check_some(&format!("{singles} fma.{mode}.f32 r32, a32, b32, c32"), |values| {
            let [a, b, c, _] = values.map(|bits| f64::from(bits as i16));
            narrowed(mode, a * b + c).filter(|_| a * b + c != 0.0)
        });
    }
}

#[test]
fn conversions() {
    type Round = fn(f64) -> f64;
    let modes: [Round; 4] = [f64::round_ties_even, f64::trunc, f64::floor, f64::ceil];
    for (mode, round) in ["rni", "rzi", "rmi", "rpi"].into_iter().zip(modes) {
        check(&format!("cvt.{mode}.s32.f32 r32, a32"), |[a, ..]| round(single(a).into()) as i32 as u64);
        check(&format!("cvt.{mode}.u16.f32 r16, a32"), |[a, ..]| (round(single(a).into()) as u16).into());
        check(&format!("cvt.{mode}.f32.f32 r32, a32"), |[a, ..]| bits(round(single(a).into()) as f32));
        check(&format!("cvt.{mode}.s64.f64 r64, a64"), |[a, ..]| match f64::from_bits(a) {
            value if value.is_nan() => 1 << 63,
            value => round(value) as i64 as u64,
        });
    }
    check("cvt.rn.f32.u64 r32, a64", |[a, ..]| bits(a as f32));
    check("cvt.rn.f32.s64 r32, a64", |[a, ..]| bits(a as i64 as f32));
    check("cvt.rn.f64.u32 r64, a32", |[a, ..]| f64::from(a as u32).to_bits());
    check("cvt.sat.f32.f32 r32, a32", |[a, ..]| if single(a) > 0.0 { bits(single(a).min(1.0)) } else { 0 });
}

#[test]
fn sixteen_bit_floats() {
    let half = |value: f32| if value.is_nan() { 0x7fff } else { u64::from(f16::from_f32(value).to_bits()) };
    let brain = |value: f32| if value.is_nan() { 0x7fff } else { u64::from(bf16::from_f32(value).to_bits()) };
    let of_half = |bits: u64| f16::from_bits(bits as u16).to_f32();
    let of_brain = |bits: u64| bf16::from_bits(bits as u16).to_f32();
    check("cvt.rn.f16.f32 r16, a32", |[a, ..]| half(single(a)));
    check("cvt.rn.bf16.f32 r16, a32", |[a, ..]| brain(single(a)));
    check_some("cvt.rz.bf16.f32 r16, a32", |[a, ..]| (!single(a).is_nan()).then_some(a >> 16));
    check("cvt.rn.f16x2.f32 r32, a32, b32", |[a, b, ..]| half(single(a)) << 16 | half(single(b)));
    check("cvt.f32.f16 r32, a16", |[a, ..]| bits(of_half(a)));
    check("add.f16 r16, a16, b16", |[a, b, ..]| half(of_half(a) + of_half(b)));
    check("sub.bf16 r16, a16, b16", |[a, b, ..]| brain(of_brain(a) - of_brain(b)));
    check("mul.f16x2 r32, a32, b32", |[a, b, ..]| {
        half(of_half(a >> 16) * of_half(b >> 16)) << 16 | half(of_half(a) * of_half(b))
    });
    check("set.lt.f16x2.f16x2 r32, a32, b32", |[a, b, ..]| {
        [0, 16].map(|shift| if of_half(a >> shift) < of_half(b >> shift) { 0x3c00 << shift } else { 0 }).iter().sum()
    });
}

#[test]
fn comparisons_with_nan() {
    use Ordering::{Equal, Greater, Less};
    let cases: [(_, &[_]); 5] = [
        ("ne", &[Some(Less), Some(Greater)]),
        ("neu", &[Some(Less), Some(Greater), None]),
        ("le", &[Some(Less), Some(Equal)]),
        ("gtu", &[Some(Greater), None]),
        ("nan", &[None]),
    ];
    for (name, holds) in cases {
        let code = |n| format!("setp.{name}.f{n} p, a{n}, b{n}; selp.u32 r32, 1, 0, p");
        check(&code(32), |[a, b, ..]| holds.contains(&single(a).partial_cmp(&single(b))).into());
        check(&code(64), |[a, b, ..]| holds.contains(&f64::from_bits(a).partial_cmp(&f64::from_bits(b))).into());
    }
}
