//! Integer arithmetic.

use super::lowering::Lowering;
use super::operands::narrow;
use crate::sim::lanes::{Lanewise, Reg, Value, binary, if_below, scalar, ternary, unary};
use crate::sim::program::Form;
use crate::sim::ptx::{Class, Number, Operand, Type};

/// Divides through `f64`, which is exact for 32-bit operands and, unlike integer division, has vector instructions.
#[inline(always)]
fn quotient(a: f64, b: f64) -> u32 {
    // Adding this leaves an integer in the low bits.
    const SHIFT: f64 = (3u64 << 51) as f64;
    ((a / b).trunc() + SHIFT).to_bits() as u32
}

/// A GPU gives all ones when it divides by zero.
#[inline(always)]
fn unless_zero(divisor: u32, result: u32) -> u32 {
    if divisor == 0 { u32::MAX } else { result }
}

/// Operands below this, as most indexes are, divide exactly and much faster through `f32`.
const SMALL: u32 = 1 << 23;

fn division(ty: Type, remainder: bool) -> Lanewise {
    let quotient = |a: u32, b: u32| ((a as i32 as f32 / b as i32 as f32).trunc() + SMALL as f32).to_bits() % SMALL;
    let rest = move |a: u32, b: u32| a.wrapping_sub(quotient(a, b).wrapping_mul(b));
    let quick = match (ty.is_wide(), remainder) {
        (false, false) => binary(move |a, b| unless_zero(b, quotient(a, b))),
        (false, true) => binary(move |a, b| unless_zero(b, rest(a, b))),
        (true, false) => binary(move |a, b| (unless_zero(b, quotient(a, b)), unless_zero(b, 0))),
        (true, true) => binary(move |a, b| (unless_zero(b, rest(a, b)), unless_zero(b, 0))),
    };
    if_below(SMALL, quick, any_division(ty, remainder))
}

#[inline(always)]
fn wide_sum(a: (u32, u32), b: (u32, u32)) -> (u32, u32) {
    let low = a.0.wrapping_add(b.0);
    (low, a.1.wrapping_add(b.1).wrapping_add(u32::from(low < a.0)))
}

fn any_division(ty: Type, remainder: bool) -> Lanewise {
    let signed = |a: u32, b: u32| quotient((a as i32).into(), (b as i32).into());
    let unsigned = |a: u32, b: u32| quotient(a.into(), b.into());
    let rest = |a: u32, b: u32, quotient: u32| unless_zero(b, a.wrapping_sub(quotient.wrapping_mul(b)));
    match (ty.is_wide(), ty.is_signed(), remainder) {
        (false, true, false) => binary(move |a, b| unless_zero(b, signed(a, b))),
        (false, true, true) => binary(move |a, b| rest(a, b, signed(a, b))),
        (false, false, false) => binary(move |a, b| unless_zero(b, unsigned(a, b))),
        (false, false, true) => binary(move |a, b| rest(a, b, unsigned(a, b))),
        (true, true, false) => binary(|a: i64, b: i64| if b == 0 { -1 } else { a.wrapping_div(b) }),
        (true, true, true) => binary(|a: i64, b: i64| if b == 0 { -1 } else { a.wrapping_rem(b) }),
        (true, false, false) => binary(|a: u64, b: u64| a.checked_div(b).unwrap_or(u64::MAX)),
        (true, false, true) => binary(|a: u64, b: u64| a.checked_rem(b).unwrap_or(u64::MAX)),
    }
}

/// Picks the version of a generic computation for the width and sign of a type.
macro_rules! by_type {
    ($ty:expr, $lanewise:expr) => {
        match ($ty.is_wide(), $ty.is_signed()) {
            (false, false) => by_type!(@ u32, $lanewise),
            (false, true) => by_type!(@ i32, $lanewise),
            (true, false) => by_type!(@ u64, $lanewise),
            (true, true) => by_type!(@ i64, $lanewise),
        }
    };
    (@ $int:ty, $lanewise:expr) => {{
        type Int = $int;
        $lanewise
    }};
}
pub(super) use by_type;

/// The upper half of the full product.
fn high_product(ty: Type, a: u64, b: u64) -> u64 {
    (ty.integer(a).wrapping_mul(ty.integer(b)) >> ty.bits) as u64
}

impl Lowering<'_, '_> {
    pub fn integer(&mut self) -> Option<()> {
        let (name, ty) = (self.modifiers.name, self.modifiers.ty(0)?);
        let carry_out = self.modifiers.take("cc");
        if carry_out || matches!(name, "addc" | "subc" | "madc") {
            return self.with_carry(ty, carry_out);
        }
        let (form, lanewise, count) = match (name, ty.is_wide()) {
            ("add" | "sub", false) if self.modifiers.take("sat") => {
                let sign = if name == "add" { 1 } else { -1 };
                (Form::Other, scalar(move |[a, b, ..]| ty.saturate(ty.integer(a) + sign * ty.integer(b)) as u64), 2)
            }
            ("add", false) => (Form::Add, binary(u32::wrapping_add), 2),
            ("add", true) => (Form::Add, binary(wide_sum), 2),
            ("sub", false) => (Form::Subtract, binary(u32::wrapping_sub), 2),
            ("sub", true) => (Form::Subtract, binary(u64::wrapping_sub), 2),
            ("neg", false) => (Form::Other, unary(u32::wrapping_neg), 1),
            ("neg", true) => (Form::Other, unary(u64::wrapping_neg), 1),
            ("abs", false) => (Form::Other, unary(i32::wrapping_abs), 1),
            ("abs", true) => (Form::Other, unary(i64::wrapping_abs), 1),
            ("min" | "max", false) if self.modifiers.take("relu") => {
                let pick = if name == "min" { i128::min } else { i128::max };
                (Form::Other, scalar(move |[a, b, ..]| pick(ty.integer(a), ty.integer(b)).max(0) as u64), 2)
            }
            ("min", _) => (Form::Other, by_type!(ty, binary(Int::min)), 2),
            ("max", _) => (Form::Other, by_type!(ty, binary(Int::max)), 2),
            ("div" | "rem", _) => (Form::Quotient, division(ty, name == "rem"), 2),
            ("sad", _) => {
                let distance = move |a, b| ty.integer(a).abs_diff(ty.integer(b)) as u64;
                (Form::Other, scalar(move |[a, b, c, _]| distance(a, b).wrapping_add(c)), 3)
            }
            ("mul" | "mad", _) => return self.multiply(ty),
            ("mul24" | "mad24", false) => {
                let (factor, shift) =
                    (ty.with_bits(24), if self.modifiers.one_of(&["lo", "hi"])? == "hi" { 16 } else { 0 });
                let product = move |a, b| ((factor.integer(a) * factor.integer(b)) >> shift) as u64;
                (
                    Form::Other,
                    scalar(move |[a, b, c, _]| product(a, b).wrapping_add(c)),
                    if name == "mul24" { 2 } else { 3 },
                )
            }
            ("dp4a" | "dp2a", false) => (Form::Other, self.dot_product(ty)?, 3),
            _ => return None,
        };
        let mut sources = self.sources(&vec![ty; count])?;
        if matches!(form, Form::Quotient | Form::Other) {
            sources.iter_mut().for_each(|source| *source = self.extended(*source, ty));
        }
        let target = self.target(0, ty)?;
        self.emit(form, lanewise, target, &sources);
        Some(())
    }

    fn multiply(&mut self, ty: Type) -> Option<()> {
        let part = self.modifiers.one_of(&["lo", "hi", "wide"]).filter(|&part| part != "wide" || !ty.is_wide())?;
        let result = if part == "wide" { ty.with_bits(ty.bits * 2) } else { ty };
        let mut sources = self.sources(&[ty, ty, result][..if self.modifiers.name == "mad" { 3 } else { 2 }])?;
        for factor in &mut sources[..2] {
            *factor = if part == "lo" { *factor } else { self.extended(*factor, ty) };
        }
        // An index times the size of an element is a shift.
        let shift = match self.operands {
            [_, _, Operand::Number(Number::Integer(size @ 2..=1024))] if size.is_power_of_two() => size.ilog2(),
            _ => 0,
        };
        let lanewise = match (part, ty.bits, ty.is_signed()) {
            ("wide", 32, true) if shift != 0 => unary(move |a: i32| ((a << shift) as u32, (a >> (32 - shift)) as u32)),
            ("wide", 32, false) if shift != 0 => unary(move |a: u32| (a << shift, a >> (32 - shift))),
            ("lo", 64, _) => ternary(|a: u64, b: u64, c: u64| a.wrapping_mul(b).wrapping_add(c)),
            ("lo", ..) | ("wide", ..32, _) => ternary(|a: u32, b: u32, c: u32| a.wrapping_mul(b).wrapping_add(c)),
            ("wide", _, true) => ternary(|a: i32, b: i32, c: i64| i64::from(a).wrapping_mul(b.into()).wrapping_add(c)),
            ("wide", _, false) => ternary(|a: u32, b: u32, c: u64| u64::from(a).wrapping_mul(b.into()).wrapping_add(c)),
            (_, 32, true) => {
                ternary(|a: i32, b: i32, c: i32| c.wrapping_add((i64::from(a).wrapping_mul(b.into()) >> 32) as i32))
            }
            (_, 32, false) => {
                ternary(|a: u32, b: u32, c: u32| c.wrapping_add((u64::from(a).wrapping_mul(b.into()) >> 32) as u32))
            }
            _ => scalar(move |[a, b, c, _]| high_product(ty, a, b).wrapping_add(c)),
        };
        let target = self.target(0, result)?;
        self.emit(if part == "hi" { Form::Quotient } else { Form::Product }, lanewise, target, &sources);
        Some(())
    }

    fn dot_product(&mut self, left: Type) -> Option<Lanewise> {
        let count = if self.modifiers.name == "dp4a" { 4 } else { 2 };
        let skipped = if count == 2 && self.modifiers.one_of(&["lo", "hi"])? == "hi" { 2 } else { 0 };
        let (left, right) = (left.with_bits(32 / count), self.modifiers.ty(1)?.with_bits(8));
        Some(scalar(move |[a, b, c, _]| {
            let term = |i: u32| left.integer(a >> (i * left.bits)) * right.integer(b >> ((i + skipped) * 8));
            c.wrapping_add((0..count).map(term).sum::<i128>() as u64)
        }))
    }

    fn with_carry(&mut self, ty: Type, carry_out: bool) -> Option<()> {
        let (name, carry_in) = self.modifiers.name.split_at_checked(3)?;
        let high = name == "mad" && self.modifiers.one_of(&["lo", "hi"])? == "hi";
        let unsigned = Type::new(Class::Unsigned, ty.bits);
        let count = [("add", 2), ("sub", 2), ("mad", 3)].into_iter().find(|row| row.0 == name)?.1;
        // As in the hardware, subtraction adds the complement, so its flag is set when it does not borrow.
        let complement = if name == "sub" { u64::MAX } else { 0 };
        let exact = move |[a, b, c, carry]: [u64; 4]| {
            let product = if high { high_product(ty, a, b) } else { a.wrapping_mul(b) };
            let (left, right) = if count == 3 { (product, c) } else { (a, b) };
            unsigned.integer(left) + unsigned.integer(right ^ complement) + i128::from(carry)
        };
        let mut sources: Vec<Value> = self.sources(&vec![ty; count])?;
        sources.resize(3, narrow(Reg::ZERO));
        sources.push(if carry_in.is_empty() { self.constant(complement & 1) } else { narrow(self.carry) });
        let overflow = move |values| u64::from(exact(values) >> ty.bits != 0);
        let carry = carry_out.then(|| self.derive(Form::Other, scalar(overflow), Type::U32, &sources));
        let target = self.target(0, ty)?;
        self.emit(Form::Other, scalar(move |values| exact(values) as u64), target, &sources);
        carry.into_iter().for_each(|carry| self.copy(self.carry, carry[0]));
        Some(())
    }
}
