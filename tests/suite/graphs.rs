//! Graphs and several devices, on the cases of `fixtures/runtime/graph_cases.cu`.

use crate::cases::{Cases, mock, outline};
use grade::internals::execute::cudart::Device;
use grade::internals::model::evidence::step::Step;
use grade::internals::model::evidence::{Action, Evidence, Order};
use std::sync::LazyLock;

static CASES: LazyLock<Cases> =
    LazyLock::new(|| Cases::build("graph-cases", include_str!("../fixtures/runtime/graph_cases.cu"), None));

const SIMULATOR: Device = Device::Sim { jobs: 1, launch_budget: 100_000, call_budget: 1000, devices: None };

fn simulate(case: &str) -> (Evidence, String) {
    CASES.run_on(SIMULATOR, case)
}

#[test]
#[ignore = "slow"]
fn every_case_comes_out_as_it_declares() {
    let checked = CASES.check(|case| {
        let (evidence, output) = simulate(case);
        assert!(evidence.findings.iter().all(|it| it.hint.is_some() && it.at.is_some()), "{:?}", evidence.findings);
        Some((evidence, output))
    });
    assert!(checked > 25);
}

#[test]
fn the_timeline_orders_nodes_by_their_edges_alone() {
    let timeline = simulate("a_diamond_with_a_child_is_in_order").0.timeline;
    let is_node = |&index: &usize| matches!(timeline[index].action, Action::Launch { .. } | Action::Copy { .. });
    let nodes = Vec::from_iter((0..timeline.len()).filter(is_node));
    let [top, side, first_inner, second_inner, bottom, next_top, ..] = nodes[..] else { panic!("{timeline:?}") };
    let order = Order::of(&timeline);
    let edges = [(top, side), (top, first_inner), (first_inner, second_inner), (side, bottom), (second_inner, bottom)];
    assert!(edges.iter().all(|&(from, to)| order.before(from, to)) && order.before(bottom, next_top));
    assert!(!order.before(side, first_inner) && !order.before(side, second_inner));
}

#[test]
#[ignore = "slow"]
fn a_real_runtime_gets_the_graph_and_gives_the_same_timeline() {
    let folder = tempfile::tempdir().unwrap();
    let libcudart = mock("runtime/mock_cudart.cpp", folder.path(), "libmock.so");
    let gpu = Device::Gpu { libcudart, visible: None, blocking_sync: false };
    let forwarded = |case| CASES.run_on(gpu.clone(), case);
    for case in ["a_diamond_with_a_child_is_in_order", "a_captured_node_is_found_and_changed"] {
        let (evidence, output) = forwarded(case);
        assert_eq!(outline(&evidence), outline(&simulate(case).0), "{case}");
        assert!(output.contains("a graph\n"), "{output}");
    }
    let refused = "a_node_has_too_large_a_block";
    assert_eq!(forwarded(refused).0.findings, simulate(refused).0.findings);

    let outline_of = |step| match step {
        Step::BeforeLaunch(start) => format!("{:?} {:?} {:?}", start.id, start.event, start.numbers),
        Step::AfterCopy(copy) => format!("copy {:?} {:?} {}", copy.event, copy.at, copy.to.0.bytes()),
        other => format!("{:?}", std::mem::discriminant(&other)),
    };
    let steps = |device| {
        Vec::from_iter(CASES.watch_on(device, "a_diamond_with_a_child_is_in_order").into_iter().map(outline_of))
    };
    let simulated = steps(SIMULATOR);
    assert_eq!((simulated.len(), steps(gpu)), (21, simulated));
}
