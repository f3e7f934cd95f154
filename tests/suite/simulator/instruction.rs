//! Runs one instruction on seeded operands and compares each result with plain Rust.

use super::{Bench, OPTIONS};
use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;
use std::sync::LazyLock;

const THREADS: usize = 500;

/// Bit patterns, many of them at the edges of some integer or float type.
fn operand() -> impl Strategy<Value = u64> {
    let special = || {
        prop::sample::select(vec![0.0, -0.0, 0.5, 1.0, -1.5, 2.5, 65520.0, 3e9, -3e19, 1e-40, f64::INFINITY, f64::NAN])
    };
    let real = || prop_oneof![special(), -1000.0..1000.0, -2.0..2.0];
    prop_oneof![
        any::<u64>(),
        (-70..70i64).prop_map(|small| small as u64),
        (0..64u32, -1..=1i64).prop_map(|(bit, off)| (1u64 << bit).wrapping_add_signed(off)),
        real().prop_map(f64::to_bits),
        real().prop_map(|value| (value as f32).to_bits().into()),
    ]
}

static OPERANDS: LazyLock<Vec<[u64; 4]>> = LazyLock::new(|| {
    let (mut runner, strategy) = (TestRunner::deterministic(), [operand(), operand(), operand(), operand()]);
    (0..THREADS).map(|_| strategy.new_tree(&mut runner).unwrap().current()).collect()
});

/// `code` finds its operands in `a` to `d` and leaves its result in `r`, each followed by a width: 16, 32 or 64.
/// `p` is a predicate. `expected` returns `None` for operands about which it says nothing.
pub fn check_some(code: &str, expected: impl Fn([u64; 4]) -> Option<u64>) {
    let bits = [16, 32, 64].into_iter().find(|bits| code.contains(&format!(" r{bits}"))).unwrap();
    let load = |(index, name): (usize, &str)| {
        [16, 32, 64]
            .map(|bits| format!(".reg .b{bits} {name}{bits}; ld.global.b{bits} {name}{bits}, [from+{}];", 8 * index))
            .concat()
    };
    let loads: String = ["a", "b", "c", "d"].into_iter().enumerate().map(load).collect();
    let ptx = format!(
        ".entry test(.param .u64 in, .param .u64 out) {{ .reg .b64 from, to; .reg .b{bits} r{bits}; .reg .pred p;
        ld.param.u64 from, [in]; mad.wide.u32 from, %tid.x, 32, from; {loads} {code};
        ld.param.u64 to, [out]; mad.wide.u32 to, %tid.x, 8, to; st.global.b{bits} [to], r{bits}; }}"
    );
    let symbol = format!("test_1_{THREADS}");
    let mut bench = Bench::new(&ptx.replacen("test", &symbol, 1)).unwrap();
    bench.memory.write(bench.buffers[0], bytemuck::cast_slice(&OPERANDS)).unwrap();
    let outcome = bench.launch(&symbol, &OPTIONS);
    assert_eq!((outcome.stop, outcome.findings), (None, vec![]), "{code}");
    let mut compared = 0;
    for (operands, result) in OPERANDS.iter().zip(bench.contents(1).chunks(8).map(bytemuck::pod_read_unaligned::<u64>))
    {
        if let Some(expected) = expected(*operands).map(|expected| expected & u64::MAX >> (64 - bits)) {
            assert!(result == expected, "{code} on {operands:x?} gives {result:#x}, not {expected:#x}");
            compared += 1;
        }
    }
    assert!(compared > THREADS / 10, "{code} was compared on too few operands");
}

pub fn check(code: &str, expected: impl Fn([u64; 4]) -> u64) {
    check_some(code, |operands| Some(expected(operands)));
}
