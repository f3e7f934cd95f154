//! Integer instructions of every width against plain Rust.

use super::instruction::{check, check_some};

macro_rules! arithmetic {
    ($($test:ident: $int:ty, $double:ty, $name:literal;)*) => {$(
        #[test]
        fn $test() {
            let (ty, n) = ($name, <$int>::BITS);
            let two = |op: &str, f: fn($int, $int) -> $int| {
                check(&format!("{op}.{ty} r{n}, a{n}, b{n}"), |[a, b, ..]| f(a as $int, b as $int) as u64);
            };
            two("add", <$int>::wrapping_add);
            two("sub", <$int>::wrapping_sub);
            two("mul.lo", <$int>::wrapping_mul);
            two("mul.hi", |a, b| ((a as $double * b as $double) >> <$int>::BITS) as $int);
            two("min", Ord::min);
            two("max", Ord::max);
            two("div", |a, b| if b == 0 { !0 } else { a.wrapping_div(b) });
            two("rem", |a, b| if b == 0 { !0 } else { a.wrapping_rem(b) });
            check(&format!("mad.lo.{ty} r{n}, a{n}, b{n}, c{n}"), |[a, b, c, _]| a.wrapping_mul(b).wrapping_add(c));
            check(&format!("sad.{ty} r{n}, a{n}, b{n}, c{n}"), |[a, b, c, _]| c.wrapping_add((a as $int).abs_diff(b as $int).into()));
            check(&format!("shr.{ty} r{n}, a{n}, b32"), |[a, b, ..]| (a as $int).unbounded_shr(b as u32) as u64);
            check(&format!("shl.b{n} r{n}, a{n}, b32"), |[a, b, ..]| a.unbounded_shl(b as u32));
            if n < 64 {
                let product = |a: u64, b: u64| (a as $int as $double * b as $int as $double) as u64;
                check(&format!("mad.wide.{ty} r{0}, a{n}, b{n}, c{0}", 2 * n), |[a, b, c, _]| product(a, b).wrapping_add(c));
            }
            type Test = fn(&$int, &$int) -> bool;
            let tests: [Test; 6] = [<$int>::eq, <$int>::ne, <$int>::lt, <$int>::le, <$int>::gt, <$int>::ge];
            for (name, test) in ["eq", "ne", "lt", "le", "gt", "ge"].into_iter().zip(tests) {
                let code = format!("setp.{name}.{ty} p, a{n}, b{n}; selp.b64 r64, c64, d64, p");
                check(&code, |[a, b, c, d]| if test(&(a as $int), &(b as $int)) { c } else { d });
            }
            check(&format!("cvt.s64.{ty} r64, a{n}"), |[a, ..]| a as $int as u64);
            check(&format!("cvt.{ty}.s8 r64, a16"), |[a, ..]| a as i8 as $int as u64);
            check(&format!("cvt.s8.{ty} r32, a{n}"), |[a, ..]| a as i8 as u64);
            check(&format!("cvt.sat.u8.{ty} r16, a{n}"), |[a, ..]| (a as $int).clamp(0, 255) as u64);
            check(&format!("ld.global.{ty} r64, [from]"), |[a, ..]| a as $int as u64);
        }
    )*};
}

arithmetic! {
    unsigned_16: u16, u32, "u16";
    signed_16: i16, i32, "s16";
    unsigned_32: u32, u64, "u32";
    signed_32: i32, i64, "s32";
    unsigned_64: u64, u128, "u64";
    signed_64: i64, i128, "s64";
}

#[test]
fn signs_and_saturation() {
    check("abs.s16 r16, a16", |[a, ..]| (a as i16).wrapping_abs() as u64);
    check("abs.s64 r64, a64", |[a, ..]| (a as i64).wrapping_abs() as u64);
    check("neg.s32 r32, a32", |[a, ..]| a.wrapping_neg());
    check("add.sat.s32 r32, a32, b32", |[a, b, ..]| (a as i32).saturating_add(b as i32) as u64);
    check("mul24.lo.u32 r32, a32, b32", |[a, b, ..]| (a & 0xff_ffff) * (b & 0xff_ffff));
    check("slct.b32.s32 r32, a32, b32, c32", |[a, b, c, _]| if c as i32 >= 0 { a } else { b });
    check("set.lt.u32.s32 r32, a32, b32", |[a, b, ..]| if (a as i32) < b as i32 { !0 } else { 0 });
    check("dp4a.s32.u32 r32, a32, b32, c32", |[a, b, c, _]| {
        (0..4).fold(c, |sum, i| {
            sum.wrapping_add_signed(i64::from((a >> (8 * i)) as i8) * i64::from((b >> (8 * i)) as u8))
        })
    });
}

#[test]
fn carry_chains() {
    let wide = |low: u64, high: u64| u128::from(high) << 64 | u128::from(low);
    let high = |value: u128| (value >> 64) as u64;
    check("add.cc.u64 a64, a64, c64; addc.u64 r64, b64, d64", |[a, b, c, d]| high(wide(a, b).wrapping_add(wide(c, d))));
    check("sub.cc.u64 a64, a64, c64; subc.u64 r64, b64, d64", |[a, b, c, d]| high(wide(a, b).wrapping_sub(wide(c, d))));
    check("sub.cc.u64 a64, a64, b64; addc.u64 r64, 0, 0", |[a, b, ..]| (a >= b).into());
    check("mad.lo.cc.u64 c64, a64, b64, c64; madc.hi.u64 r64, a64, b64, d64", |[a, b, c, d]| {
        high((u128::from(a) * u128::from(b)).wrapping_add(wide(c, d)))
    });
}

#[test]
fn bit_tricks() {
    check("xor.b64 r64, a64, b64; not.b64 r64, r64; and.b64 r64, r64, c64; or.b64 r64, r64, 5", |[a, b, c, _]| {
        !(a ^ b) & c | 5
    });
    check("popc.b32 r32, a32", |[a, ..]| (a as u32).count_ones().into());
    check("clz.b32 r32, a32", |[a, ..]| (a as u32).leading_zeros().into());
    check("clz.b64 r32, a64", |[a, ..]| a.leading_zeros().into());
    check("brev.b32 r32, a32", |[a, ..]| (a as u32).reverse_bits().into());
    check("bfind.u64 r32, a64", |[a, ..]| a.checked_ilog2().unwrap_or(!0).into());
    check("bfind.shiftamt.u32 r32, a32", |[a, ..]| if a as u32 == 0 { !0 } else { (a as u32).leading_zeros().into() });
    check("bfe.s32 r32, a32, 5, 9", |[a, ..]| ((a as i32) << 18 >> 23) as u64);
    check("bfe.u32 r32, a32, 28, 9", |[a, ..]| (a as u32 >> 28).into());
    check("bfi.b64 r64, a64, b64, 30, 4", |[a, b, ..]| b & !(15 << 30) | (a & 15) << 30);
    check("prmt.b32 r32, a32, b32, 0x0123", |[a, ..]| (a as u32).swap_bytes().into());
    check("prmt.b32 r32, a32, b32, 0xccc4", |[_, b, ..]| b as i8 as u64);
    check("shf.l.wrap.b32 r32, a32, a32, b32", |[a, b, ..]| (a as u32).rotate_left(b as u32).into());
    check("shf.r.clamp.b32 r32, a32, b32, c32", |[a, b, c, _]| (b << 32 | a & 0xffff_ffff) >> (c as u32).min(32));
    check("lop3.b32 r32, a32, b32, c32, 0xca", |[a, b, c, _]| a & b | !a & c);
    check("mov.b64 r64, {a16, b16, c16, d16}", |values| (0..4).map(|i| (values[i] & 0xffff) << (16 * i)).sum());
    check("mov.b64 {a16, b16, c16, d16}, a64; mov.b16 r16, d16", |[a, ..]| a >> 48);
    check_some("fns.b32 r32, a32, 0, 1", |[a, ..]| (a as u32 != 0).then(|| a.trailing_zeros().into()));
}
