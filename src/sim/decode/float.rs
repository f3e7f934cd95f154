//! Floating-point arithmetic. Approximate instructions give the correctly rounded result.

use super::lowering::Lowering;
use crate::sim::lanes::{Lanewise, binary, scalar, ternary, unary};
use crate::sim::program::Form;
use crate::sim::ptx::Type;
use crate::sim::rounding::{Real, Rounding, canonical, float, flushed, maximum, minimum, per_element};

/// What the modifiers of an instruction do to its result.
#[derive(Clone, Copy)]
pub struct Finish {
    pub rounding: Rounding,
    pub flush: bool,
    pub saturate: bool,
    pub no_negatives: bool,
}

impl Finish {
    pub fn is_plain(self) -> bool {
        !(self.flush || self.saturate || self.no_negatives)
    }

    pub fn input(self, ty: Type, bits: u64) -> f64 {
        float(ty, if self.flush { flushed(ty, bits) } else { bits })
    }

    pub fn output(self, ty: Type, value: Real) -> u64 {
        let bits = value.bits(ty, self.rounding);
        let value = float(ty, bits);
        if self.saturate && value > 1.0 {
            Real::exact(1.0).bits(ty, self.rounding)
        } else if self.saturate && value.is_nan() || (self.saturate || self.no_negatives) && value <= 0.0 {
            0
        } else if self.flush {
            flushed(ty, bits)
        } else {
            bits
        }
    }
}

type Exact = fn([f64; 3], Rounding) -> Real;

/// Any instruction's meaning, and how many operands it has.
fn meaning(name: &str) -> Option<(Exact, usize)> {
    Some(match name {
        "add" => (|[a, b, _], rounding| Real::sum(a, b, rounding), 2),
        "sub" => (|[a, b, _], rounding| Real::sum(a, -b, rounding), 2),
        "mul" => (|[a, b, _], _| Real::product(a, b), 2),
        "fma" | "mad" => (|[a, b, c], rounding| Real::fused(a, b, c, rounding), 3),
        "div" => (|[a, b, _], _| Real::quotient(a, b), 2),
        "rcp" => (|[a, ..], _| Real::quotient(1.0, a), 1),
        "sqrt" => (|[a, ..], _| Real::root(a), 1),
        "rsqrt" => (|[a, ..], _| Real::exact(a.sqrt().recip()), 1),
        "min" => (|[a, b, _], _| Real::exact(minimum(a, b)), 2),
        "max" => (|[a, b, _], _| Real::exact(maximum(a, b)), 2),
        "abs" => (|[a, ..], _| Real::exact(a.abs()), 1),
        "neg" => (|[a, ..], _| Real::exact(-a), 1),
        "copysign" => (|[a, b, _], _| Real::exact(b.copysign(a)), 2),
        "sin" => (|[a, ..], _| Real::exact(a.sin()), 1),
        "cos" => (|[a, ..], _| Real::exact(a.cos()), 1),
        "tanh" => (|[a, ..], _| Real::exact(a.tanh()), 1),
        "ex2" => (|[a, ..], _| Real::exact(a.exp2()), 1),
        "lg2" => (|[a, ..], _| Real::exact(a.log2()), 1),
        _ => return None,
    })
}

/// `±(a * b) ± c` with one rounding.
pub fn fused(wide: bool, negate_product: bool, negate_addend: bool) -> Lanewise {
    let [product, addend] = [negate_product, negate_addend].map(|negate| if negate { -1.0f32 } else { 1.0 });
    match (wide, negate_product || negate_addend) {
        (false, false) => ternary(|a: f32, b: f32, c: f32| canonical(a.mul_add(b, c))),
        (true, false) => ternary(f64::mul_add),
        (false, true) => ternary(move |a: f32, b: f32, c: f32| canonical((a * product).mul_add(b, c * addend))),
        (true, true) => ternary(move |a: f64, b, c: f64| (a * f64::from(product)).mul_add(b, c * f64::from(addend))),
    }
}

/// Vector code for the common forms.
fn quick(name: &str, ty: Type, rounding: Rounding) -> Option<Lanewise> {
    Some(match (name, ty.element().bits) {
        ("fma", 32) if rounding != Rounding::Nearest => ternary(move |a: f32, b: f32, c: f32| {
            Real::sum(f64::from(a) * f64::from(b), c.into(), rounding).single(rounding)
        }),
        _ if rounding != Rounding::Nearest => return None,
        ("add", 32) => binary(|a: f32, b: f32| canonical(a + b)),
        ("sub", 32) => binary(|a: f32, b: f32| canonical(a - b)),
        ("mul", 32) => binary(|a: f32, b: f32| canonical(a * b)),
        ("div", 32) => binary(|a: f32, b: f32| canonical(a / b)),
        ("rcp", 32) => unary(|a: f32| canonical(a.recip())),
        ("sqrt", 32) => unary(|a: f32| canonical(a.sqrt())),
        ("rsqrt", 32) => unary(|a: f32| canonical(f64::from(a).sqrt().recip() as f32)),
        ("min", 32) => binary(|a: f32, b: f32| canonical(minimum(a.into(), b.into()) as f32)),
        ("max", 32) => binary(|a: f32, b: f32| canonical(maximum(a.into(), b.into()) as f32)),
        ("abs", 32) => unary(|a: f32| canonical(a.abs())),
        ("neg", 32) => unary(|a: f32| canonical(-a)),
        ("copysign", 32) => binary(|a: f32, b: f32| b.copysign(a)),
        ("add", 64) => binary(|a: f64, b: f64| a + b),
        ("sub", 64) => binary(|a: f64, b: f64| a - b),
        ("mul", 64) => binary(|a: f64, b: f64| a * b),
        ("div", 64) => binary(|a: f64, b: f64| a / b),
        ("sqrt", 64) => unary(f64::sqrt),
        ("abs", 64) => unary(f64::abs),
        ("neg", 64) => unary(|a: f64| -a),
        ("fma" | "mad", 32 | 64) => fused(ty.is_wide(), false, false),
        _ => return None,
    })
}

impl Lowering<'_, '_> {
    pub fn finish(&mut self, rounding: Option<Rounding>) -> Finish {
        let [flush, saturate, no_negatives] = ["ftz", "sat", "relu"].map(|modifier| self.modifiers.take(modifier));
        Finish { rounding: rounding.unwrap_or(Rounding::Nearest), flush, saturate, no_negatives }
    }

    pub fn float(&mut self) -> Option<()> {
        let (name, ty) = (self.modifiers.name, self.modifiers.ty(0)?);
        if name == "testp" {
            return self.testp(ty);
        }
        let (exact, count) = meaning(name)?;
        let rounding = self.modifiers.rounding("");
        let (finish, keeps_nan) = (self.finish(rounding), self.modifiers.take("NaN"));
        // These two see and give only the upper word of a double.
        let coarse = self.modifiers.one_of(&["approx", "full"]).is_some() && ty.is_wide() && finish.flush;
        let kept = if coarse { u64::MAX << 32 } else { u64::MAX };
        let quick = quick(name, ty, finish.rounding).filter(|_| finish.is_plain() && !keeps_nan);
        let form = match name {
            "mul" if rounding.is_none() && quick.is_some() => Form::LooseProduct,
            "add" | "sub" if rounding.is_none() && quick.is_some() => Form::LooseSum { subtract: name == "sub" },
            "mul" | "fma" => Form::Product,
            "div" => Form::Quotient,
            "rcp" | "sqrt" | "rsqrt" | "sin" | "cos" | "tanh" | "ex2" | "lg2" => Form::Curve,
            _ => Form::Other,
        };
        let element = move |[a, b, c, _]: [u64; 4]| {
            let inputs = [a, b, c].map(|bits| finish.input(ty.element(), bits & kept));
            let poisoned = keeps_nan && inputs.iter().any(|input| input.is_nan());
            finish.output(ty.element(), if poisoned { Real::exact(f64::NAN) } else { exact(inputs, finish.rounding) })
                & kept
        };
        let lanewise = quick.unwrap_or_else(|| scalar(move |values| per_element(ty, values, element)));
        self.compute(form, lanewise, ty, &vec![ty; count])
    }

    fn testp(&mut self, ty: Type) -> Option<()> {
        let class = self.modifiers.one_of(&["finite", "infinite", "number", "notanumber", "normal", "subnormal"])?;
        let test: fn(f64, bool) -> bool = match class {
            "finite" => |value, _| value.is_finite(),
            "infinite" => |value, _| value.is_infinite(),
            "number" => |value, _| !value.is_nan(),
            "notanumber" => |value, _| value.is_nan(),
            "normal" => |value, subnormal| value.is_finite() && !subnormal,
            _ => |_, subnormal| subnormal,
        };
        let lanewise = scalar(move |[a, ..]| u64::from(test(float(ty, a), flushed(ty, a) != a)).wrapping_neg());
        self.compute(Form::Other, lanewise, Type::PREDICATE, &[ty])
    }
}
