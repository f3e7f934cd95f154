//! Textures, surfaces and tensor cores, on the programs of `fixtures/textures`.

use crate::cases::{Cases, mock, outline};
use grade::internals::execute::cudart::Device;
use grade::internals::model::evidence::{Action, Evidence, Finding, Reason};
use std::path::Path;
use std::sync::LazyLock;

const SOURCE: &str = include_str!("../fixtures/textures/cases.cu");

static CASES: LazyLock<Cases> = LazyLock::new(|| Cases::build("texture-cases", SOURCE, None));

/// Runs a program, which must print what it printed on an H100.
fn run_as_on_the_h100(name: &str) -> Evidence {
    let read = |extension: &str| {
        let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/textures");
        std::fs::read_to_string(folder.join(name).with_extension(extension)).unwrap()
    };
    let device = Device::Sim { jobs: 1, launch_budget: 100_000, call_budget: 100_000, devices: Some(1) };
    let (evidence, output) = Cases::build(name, read("cu").leak(), None).run_on(device, "all");
    let expected = read("out");
    let difference = output.lines().zip(expected.lines()).find(|(ours, theirs)| ours != theirs);
    assert!(output == expected, "{difference:?} {:?}", evidence.trouble);
    evidence
}

#[test]
fn textures_give_what_an_h100_gives() {
    // Some of the objects are refused, which is a warning.
    assert!(!run_as_on_the_h100("sampling").findings.iter().any(Finding::is_error));
}

#[test]
fn arrays_and_surfaces_answer_as_on_an_h100() {
    run_as_on_the_h100("arrays");
}

#[test]
#[ignore = "slow"]
fn tensor_cores_give_what_an_h100_gives() {
    assert_eq!(run_as_on_the_h100("matrices").findings, []);
}

#[test]
fn every_case_comes_out_as_it_declares() {
    let checked = CASES.check(|case| {
        let (evidence, output) = CASES.run(case);
        assert!(evidence.findings.iter().all(|finding| finding.hint.is_some()), "{case}: {:?}", evidence.findings);
        Some((evidence, output))
    });
    assert!(checked > 20);
}

fn leaks(evidence: &Evidence) -> Vec<&str> {
    evidence.findings.iter().filter(|it| it.reason == Reason::Leak).map(|it| it.message.as_str()).collect()
}

#[test]
fn arrays_and_objects_can_leak() {
    assert_eq!(CASES.run("everything_is_given_back").0.findings, []);
    let expected = [
        "512 bytes of a CUDA array are allocated and never freed",
        "a texture object is created and never destroyed",
        "a surface object is created and never destroyed",
    ];
    assert_eq!(leaks(&CASES.run("nothing_is_given_back").0), expected);
}

#[test]
fn a_real_runtime_gets_every_call_and_gives_the_same_timeline() {
    let folder = tempfile::tempdir().unwrap();
    let libcudart = mock("runtime/mock_cudart.cpp", folder.path(), "libmock.so");
    let forwarded =
        |case| CASES.run_on(Device::Gpu { libcudart: libcudart.clone(), visible: None, blocking_sync: false }, case).0;
    for case in ["everything_is_given_back", "nothing_is_given_back", "a_download_from_an_array_overruns_its_buffer"] {
        let (real, simulated) = (forwarded(case), CASES.run(case).0);
        assert_eq!((outline(&real), real.findings), (outline(&simulated), simulated.findings), "{case}");
    }
    let timeline = forwarded("everything_is_given_back").timeline;
    let filled = timeline.iter().find_map(|it| if let Action::Copy { to, .. } = it.action { Some(to) } else { None });
    let is_given =
        |action: &Action| matches!(action, Action::Launch { pointers, .. } if pointers[0] == filled.unwrap().address);
    assert!(timeline.iter().any(|event| is_given(&event.action)));
}

#[test]
fn tiles_cost_the_wavefronts_of_their_machine_code() {
    let (evidence, _) = CASES.run("unwritten_rows_of_a_tile_are_not_used");
    let cost = |mark: &str| {
        let number = SOURCE.lines().position(|line| line.ends_with(mark)).unwrap() as u32 + 1;
        let counters = evidence.launches[0].lines.iter().find(|line| line.at.line == number).unwrap().counters;
        [counters.shared_requests, counters.shared_wavefronts, counters.shared_wavefronts_ideal]
    };
    // Eight rows of 32 bytes cover the banks twice, and rows of 48 bytes miss one another.
    assert_eq!(["the left factor", "the right factor", "the sums"].map(cost), [[1, 8, 4], [1, 4, 4], [4, 8, 8]]);
}
