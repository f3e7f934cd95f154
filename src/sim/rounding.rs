//! Floating point in every format and rounding mode, on top of the host's `f64`.
//!
//! An inexact result is the nearest `f64` and the side on which the exact one lies, which is enough to round it
//! once, correctly, to any format.

use super::ptx::{Class, Type};
use half::{bf16, f16};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Rounding {
    Nearest,
    Zero,
    Down,
    Up,
}

impl Rounding {
    #[inline(always)]
    pub fn to_integer(self, value: f64) -> f64 {
        match self {
            Self::Nearest => value.round_ties_even(),
            Self::Zero => value.trunc(),
            Self::Down => value.floor(),
            Self::Up => value.ceil(),
        }
    }

    /// Whether a result rounded to nearest must move one step down, and whether up.
    #[inline(always)]
    fn steps(self, nearest: f64, rest: f64) -> (bool, bool) {
        let down = self == Self::Down || self == Self::Zero && nearest > 0.0;
        let up = self == Self::Up || self == Self::Zero && nearest < 0.0;
        (down && rest < 0.0, up && rest > 0.0)
    }
}

/// The one NaN that single-precision arithmetic on a GPU gives.
#[inline(always)]
pub fn canonical(value: f32) -> f32 {
    // The compiler treats all NaNs as alike, and would drop a plain choice between two of them.
    let bits = value.to_bits();
    let nan = (0x7f80_0000u32.wrapping_sub(bits & 0x7fff_ffff) as i32 >> 31) as u32;
    f32::from_bits(bits & !nan | nan >> 1)
}

#[derive(Debug, Clone, Copy)]
pub struct Real {
    nearest: f64,
    /// Has the sign of the exact value less `nearest`.
    rest: f64,
}

#[inline(always)]
fn two_sum(a: f64, b: f64) -> (f64, f64) {
    let sum = a + b;
    let from_b = sum - a;
    (sum, (a - (sum - from_b)) + (b - from_b))
}

impl Real {
    #[inline(always)]
    pub fn exact(value: f64) -> Self {
        Self { nearest: value, rest: 0.0 }
    }

    pub fn integer(value: i128) -> Self {
        let nearest = value as f64;
        Self { nearest, rest: (value - nearest as i128) as f64 }
    }

    #[inline(always)]
    fn new(nearest: f64, rest: f64, from_finite: bool) -> Self {
        Self { nearest, rest: if nearest.is_infinite() && from_finite { -nearest } else { rest } }
    }

    #[inline(always)]
    pub fn sum(a: f64, b: f64, rounding: Rounding) -> Self {
        let (sum, rest) = two_sum(a, b);
        // Terms that cancel give -0 when rounding down.
        Self::new(if rounding == Rounding::Down { -(-a - b) } else { sum }, rest, a.is_finite() && b.is_finite())
    }

    pub fn product(a: f64, b: f64) -> Self {
        let product = a * b;
        // The error of a tiny product would itself underflow.
        let scale = if product.abs() < 1e-250 { 2f64.powi(1000) } else { 1.0 };
        let (small, large) = if a.abs() < b.abs() { (a, b) } else { (b, a) };
        let underflowed = product == 0.0 && small != 0.0;
        let rest = if underflowed { product.signum() } else { (small * scale).mul_add(large, -product * scale) };
        Self::new(product, rest, a.is_finite() && b.is_finite())
    }

    pub fn fused(a: f64, b: f64, c: f64, rounding: Rounding) -> Self {
        let (result, product) = (a.mul_add(b, c), a * b);
        if c == 0.0 && a != 0.0 && b != 0.0 {
            return Self::product(a, b);
        }
        // The error of a fused multiply-add, after Boldo and Muller.
        let (low, lowest) = two_sum(c, a.mul_add(b, -product));
        let (high, middle) = two_sum(product, low);
        let result = if rounding == Rounding::Down { -(-a).mul_add(b, -c) } else { result };
        Self::new(result, (high - result) + middle + lowest, a.is_finite() && b.is_finite() && c.is_finite())
    }

    pub fn quotient(a: f64, b: f64) -> Self {
        let quotient = a / b;
        let scale = if a.abs() < 1e-250 { 2f64.powi(200) } else { 1.0 };
        Self::new(quotient, (-quotient * scale).mul_add(b, a * scale) * b.signum(), a.is_finite() && b != 0.0)
    }

    pub fn root(a: f64) -> Self {
        let (root, scale) = (a.sqrt(), if a < 1e-250 { 2f64.powi(200) } else { 1.0 });
        Self { nearest: root, rest: (-root * scale).mul_add(root, a * scale) }
    }

    /// Rounded to the neighbour with an odd last bit, which a second rounding to fewer bits cannot spoil.
    #[inline(always)]
    fn odd(self) -> f64 {
        let bits = self.nearest.to_bits();
        let moves = bits & 1 == 0 && self.rest.abs() > 0.0;
        let outwards = (self.rest < 0.0) == self.nearest.is_sign_negative();
        f64::from_bits(if moves { bits.wrapping_add(if outwards { 1 } else { u64::MAX }) } else { bits })
    }

    #[inline(always)]
    pub fn single(self, rounding: Rounding) -> f32 {
        let value = self.odd();
        let nearest = value as f32;
        let (down, up) = rounding.steps(nearest.into(), value - f64::from(nearest));
        let step = if up == nearest.is_sign_negative() { u32::MAX } else { 1 };
        canonical(f32::from_bits(nearest.to_bits().wrapping_add(if down || up { step } else { 0 })))
    }

    /// The bits of the value in the format of `ty`.
    pub fn bits(self, ty: Type, rounding: Rounding) -> u64 {
        match (ty.bits, ty.class) {
            (64, _) => match rounding.steps(self.nearest, self.rest) {
                (true, _) => self.nearest.next_down().to_bits(),
                (_, true) => self.nearest.next_up().to_bits(),
                _ => self.nearest.to_bits(),
            },
            (32, _) => self.single(rounding).to_bits().into(),
            _ if self.nearest.is_nan() => 0x7fff,
            (_, Class::BrainFloat) => bf16::from_f32(self.short(7, -126, bf16::MAX.into(), rounding)).to_bits().into(),
            _ => f16::from_f32(self.short(10, -14, f16::MAX.into(), rounding)).to_bits().into(),
        }
    }

    /// Rounded to a format with so many fraction bits, that least exponent and that largest value.
    fn short(self, fraction_bits: i32, least_exponent: i32, largest: f64, rounding: Rounding) -> f32 {
        let value = self.odd();
        let exponent = ((value.to_bits() >> 52 & 0x7ff) as i32 - 1023).max(least_exponent);
        let step = 2f64.powi(exponent - fraction_bits);
        let rounded = rounding.to_integer(value / step) * step;
        if value.is_infinite() || rounded.abs() <= largest {
            return rounded as f32;
        }
        let stays_finite = rounding.steps(value, -value) != (false, false);
        (if stays_finite { largest } else { f64::INFINITY }).copysign(value) as f32
    }
}

/// The value of a float of type `ty`.
pub fn float(ty: Type, bits: u64) -> f64 {
    match (ty.bits, ty.class) {
        (64, _) => f64::from_bits(bits),
        (32, _) => f32::from_bits(bits as u32).into(),
        (_, Class::BrainFloat) => bf16::from_bits(bits as u16).into(),
        _ => f16::from_bits(bits as u16).into(),
    }
}

/// Makes a subnormal of type `ty` a zero of the same sign.
pub fn flushed(ty: Type, bits: u64) -> u64 {
    let fraction_bits = match (ty.bits, ty.class) {
        (64, _) => 52,
        (32, _) => 23,
        (_, Class::BrainFloat) => 7,
        _ => 10,
    };
    let sign = 1 << (ty.bits - 1);
    if (bits & (sign - 1)) >> fraction_bits == 0 { bits & sign } else { bits }
}

/// Applies `f` to both halves of a pair of 16-bit floats, or to the one value of any other type.
pub fn per_element(ty: Type, values: [u64; 4], f: impl Fn([u64; 4]) -> u64) -> u64 {
    let half = |shift: u32| (f(values.map(|value| value >> shift & 0xffff)) & 0xffff) << shift;
    if ty.pair { half(0) | half(16) } else { f(values) }
}

/// The lesser of two values, where -0 is less than +0 and a NaN gives way to a number.
#[inline(always)]
pub fn minimum(a: f64, b: f64) -> f64 {
    if a == b { f64::from_bits(a.to_bits() | b.to_bits()) } else { a.min(b) }
}

#[inline(always)]
pub fn maximum(a: f64, b: f64) -> f64 {
    if a == b { f64::from_bits(a.to_bits() & b.to_bits()) } else { a.max(b) }
}
