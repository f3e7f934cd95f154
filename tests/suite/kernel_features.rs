//! Barrier objects and launches from the device, in programs with an H100's output. The mistakes are in `simulator::findings`.

use crate::cases::Cases;
use grade::internals::compile::toolchain::Toolchain;
use grade::internals::execute::cudart::Device;
use grade::internals::execute::device::gpu;
use grade::internals::model::evidence::{Action, Evidence, Reason};

macro_rules! program {
    ($name:literal) => {
        [
            $name,
            include_str!(concat!("../fixtures/programs/", $name, ".cu")),
            include_str!(concat!("../fixtures/programs/", $name, ".out")),
        ]
    };
}

const BARRIERS: [&str; 3] = program!("barrier_objects");
const CHILDREN: [&str; 3] = program!("child_grids");

fn simulate([name, source, expected]: [&'static str; 3], card: Option<u32>) -> Evidence {
    let (evidence, output) = Cases::build(name, source, card).run("");
    assert_eq!(output, expected, "{:#?} {:?}", evidence.findings, evidence.trouble);
    evidence
}

#[test]
#[ignore = "slow"]
fn barriers_and_their_copies_give_the_right_values_and_no_finding() {
    assert_eq!(simulate(BARRIERS, None).findings, []);
}

/// The simulator has to run the library that is linked for a GPU too.
#[test]
#[ignore = "slow"]
fn child_grids_give_the_right_values_and_count_as_their_parents_work() {
    let evidence = simulate(CHILDREN, Some(90));
    assert_eq!(evidence.findings, []);
    let launches =
        evidence.timeline.iter().filter(|event| matches!(event.action, Action::Launch { is_parent: true, .. }));
    assert_eq!((launches.count(), evidence.launches.len()), (10, 11));
    let first = &evidence.launches[0];
    let children = Vec::from_iter(first.children.iter().map(|child| (&*child.kernel, child.calls)));
    assert_eq!(children, [("scale", 4), ("mirror<int>", 4)]);
    // The four blocks have a stream each, in which grids of two blocks take turns.
    assert_eq!((first.spread.unwrap().working_blocks, first.total.shared_wavefronts), (8, 32));
}

#[test]
#[ignore = "slow"]
fn a_launch_that_the_device_refuses_is_an_error_at_its_line() {
    let evidence = simulate(program!("child_errors"), None);
    let refused = evidence.findings.iter().filter(|finding| finding.reason == Reason::LaunchError);
    let lines = Vec::from_iter(refused.map(|finding| finding.at.as_ref().unwrap().line));
    assert_eq!(lines, [20, 21, 22, 23, 24, 42, 43]);
}

#[test]
#[ignore = "needs a GPU"]
fn barriers_and_child_grids_give_the_same_on_a_gpu() {
    let (card, libcudart) = (gpu::probe().unwrap().arch, Toolchain::find(true).unwrap().libcudart().unwrap());
    // Older cards have no bulk copies.
    for [name, source, expected] in [CHILDREN].into_iter().chain((card >= 90).then_some(BARRIERS)) {
        let cases = Cases::build(&format!("{name}-gpu"), source, Some(card));
        let (evidence, output) =
            cases.run_on(Device::Gpu { libcudart: libcudart.clone(), visible: None, blocking_sync: false }, "");
        assert_eq!((&*output, &evidence.findings[..]), (expected, &[][..]), "{:?}", evidence.trouble);
    }
}
