//! The runtime, on the cases of `fixtures/runtime/cases.cu`. They are compiled once.

use crate::cases::{Cases, mock, outline};
use grade::internals::compile::toolchain::Toolchain;
use grade::internals::execute::cudart::Device;
use grade::internals::model::evidence::{Action, Order, Reason};
use std::sync::LazyLock;

const SOURCE: &str = include_str!("../fixtures/runtime/cases.cu");

static CASES: LazyLock<Cases> = LazyLock::new(|| Cases::build("runtime-cases", SOURCE, None));

#[test]
#[ignore = "slow"]
fn every_case_comes_out_as_it_declares() {
    assert!(CASES.check(|case| Some(CASES.run(case))) > 30);
}

#[test]
#[ignore = "slow"]
fn mistakes_of_the_host_are_named_at_their_lines_and_their_right_twins_are_not() {
    let cases = Cases::build("runtime-mistakes", include_str!("../fixtures/runtime/mistakes.cu"), None);
    let checked = cases.check(|case| {
        let (evidence, output) = cases.run(case);
        assert!(evidence.findings.iter().all(|finding| finding.hint.is_some()), "{case}: {:?}", evidence.findings);
        Some((evidence, output))
    });
    assert!(checked > 30);
}

#[test]
fn a_pageable_copy_is_asynchronous_in_the_timeline() {
    let (evidence, _) = CASES.run("pageable_copies_need_no_wait");
    let is_launch = |index: &usize| matches!(evidence.timeline[*index].action, Action::Launch { .. });
    let launches: Vec<_> = (0..evidence.timeline.len()).filter(is_launch).collect();
    assert_eq!((launches.len(), evidence.launches.len()), (2, 2));
    assert!(!Order::of(&evidence.timeline).before(launches[0], launches[1]));

    let line_of = |text| SOURCE.lines().position(|line| line.contains(text)).map(|index| index as u32 + 1);
    let launch = &evidence.timeline[launches[0]];
    assert_eq!(launch.at.as_ref().map(|at| at.line), line_of("add<<<1, N, 0, s>>>(d, 1);"));
    let Action::Allocate { place, .. } = evidence.timeline[0].action else { panic!("the first call allocates") };
    assert!(
        matches!(&launch.action, Action::Launch { kernel, pointers, .. } if kernel == "add" && *pointers == [place.address])
    );
    let leaks: Vec<_> =
        evidence.findings.iter().map(|finding| (finding.reason, finding.at.as_ref().map(|at| at.line))).collect();
    assert_eq!(leaks, [(Reason::Leak, line_of("static int *device()"))]);
}

#[test]
fn a_real_runtime_gets_every_call_and_gives_the_same_timeline() {
    let folder = tempfile::tempdir().unwrap();
    let libcudart = mock("runtime/mock_cudart.cpp", folder.path(), "libmock.so");
    let forwarded =
        |case| CASES.run_on(Device::Gpu { libcudart: libcudart.clone(), visible: None, blocking_sync: false }, case);

    for case in ["an_event_orders_two_streams", "pageable_copies_need_no_wait", "a_host_function_wakes_the_host"] {
        let (evidence, _) = forwarded(case);
        assert_eq!(outline(&evidence), outline(&CASES.run(case).0), "{case}");
        assert!(evidence.findings.iter().all(|finding| finding.reason == Reason::Leak), "{:?}", evidence.findings);
    }
    assert!(forwarded("an_event_orders_two_streams").1.starts_with("_Z4fillPii 1 1 1 64 1 1 0 1\n"));
    assert_eq!(forwarded("a_block_is_too_large").0.findings, CASES.run("a_block_is_too_large").0.findings);
    let overrun = "a_copy_overruns_the_hosts_array";
    assert_eq!(forwarded(overrun).0.findings[0], CASES.run(overrun).0.findings[0]);
    assert!(forwarded("much_shared_memory_is_asked_for").0.trouble.unwrap().what.contains("an H100 would give"));
    let faults = forwarded("device_output_comes_at_the_wait").0.findings;
    assert!(matches!(&faults[..], [fault] if fault.reason == Reason::MemoryError && fault.message.starts_with("say ")));
}

#[test]
#[ignore = "slow"]
fn a_gpu_that_cannot_be_reached_is_not_the_students_fault() {
    // The sandbox lets no GPU in unless the job asks for one.
    let libcudart = Toolchain::find(true).unwrap().libcudart().unwrap();
    let (evidence, _) = CASES.run_on(Device::Gpu { libcudart, visible: None, blocking_sync: false }, "polling_ends");
    assert!(evidence.findings.is_empty() && evidence.trouble.unwrap().what.contains("get a context"));
}
