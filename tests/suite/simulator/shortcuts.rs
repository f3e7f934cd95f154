//! The engine's shortcuts, and more cores, make no difference to any output, finding or figure.

use super::{Bench, OPTIONS, fixtures, generated};
use grade::internals::model::evidence::Reason;
use grade::internals::sim::{Options, Outcome, Stop};
use std::collections::HashSet;

/// Several of the stripes that cores share out.
const BYTES: u64 = 1 << 19;

fn run(symbol: &str, ptx: &str, has_shortcuts: bool, jobs: usize) -> (Outcome, [Option<u64>; 3]) {
    let mut bench = Bench::new(ptx).unwrap();
    if !has_shortcuts {
        bench.module = bench.module.without_shortcuts();
    }
    let input = bench.contents(0).repeat((BYTES / Bench::BYTES) as usize);
    bench.buffers = ["`in`", "`out`", "`fresh`"].map(|name| bench.memory.allocate(BYTES, name.into(), None).unwrap());
    bench.memory.write(bench.buffers[0], &input).unwrap();
    bench.memory.fill(bench.buffers[1], 0, BYTES).unwrap();
    let outcome = bench.launch(symbol, &Options { jobs, ..OPTIONS });
    (outcome, bench.buffers.map(|start| bench.memory.digest(start..start + BYTES)))
}

/// `SEEDS` asks for more kernels.
#[test]
#[ignore = "slow"]
fn generated_kernels_give_what_the_general_path_gives() {
    let seeds = std::env::var("SEEDS").map_or(160, |seeds| seeds.parse().unwrap());
    let (file, mut reasons, mut clean) = (fixtures().join("generated.cu"), HashSet::new(), 0);
    for seed in 0..seeds {
        let (symbol, ptx) = generated::kernel(seed, BYTES as u32, file.to_str().unwrap());
        let expected = run(&symbol, &ptx, false, 1);
        assert!(!matches!(expected.0.stop, Some(Stop::Unsupported(_))), "{:?}\n{ptx}", expected.0.stop);
        for jobs in [1, 3] {
            let found = run(&symbol, &ptx, true, jobs);
            assert_eq!(found.0.findings, expected.0.findings, "{symbol} on {jobs} cores\n{ptx}");
            assert_eq!(found.0.profile, expected.0.profile, "{symbol} on {jobs} cores\n{ptx}");
            assert!(found == expected, "{symbol} on {jobs} cores\n{ptx}");
        }
        reasons.extend(expected.0.findings.iter().map(|finding| finding.reason));
        clean += u64::from(expected.0.findings.is_empty());
    }
    let wanted =
        [Reason::Race, Reason::SameValueRace, Reason::MemoryError, Reason::Uninitialised, Reason::BarrierError];
    assert!(wanted.iter().all(|reason| reasons.contains(reason)) && clean > seeds / 8, "{reasons:?}, {clean} clean");
}
