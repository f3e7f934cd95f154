//! cuBLAS, cuFFT, cuRAND, Thrust and CUB, on the cases of `fixtures/libraries/cases.cu`. They are compiled once.

use crate::cases::{Cases, mock, outline};
use grade::internals::compile::toolchain::{MathLibrary, Toolchain};
use grade::internals::execute::cudart::Device;
use grade::internals::execute::device::gpu;
use grade::internals::model::evidence::Reason;
use std::sync::LazyLock;

const SOURCE: &str = include_str!("../fixtures/libraries/cases.cu");
const FORWARDED: &str = "one_call_with_every_argument";

static CASES: LazyLock<Cases> = LazyLock::new(|| Cases::build("library-cases", SOURCE, None));

#[test]
#[ignore = "slow"]
fn every_case_comes_out_as_it_declares() {
    assert!(CASES.check(|case| Some(CASES.run(case))) > 12);
}

#[test]
#[ignore = "slow"]
fn a_real_library_gets_every_call_and_gives_the_same_timeline() {
    let folder = tempfile::tempdir().unwrap();
    let libcudart = mock("runtime/mock_cudart.cpp", folder.path(), "libmock.so");
    let name = MathLibrary::Blas.file_name(Toolchain::find(true).unwrap().release().0);
    mock("libraries/mock_cublas.cpp", folder.path(), &name);
    let forwarded =
        |case| CASES.run_on(Device::Gpu { libcudart: libcudart.clone(), visible: None, blocking_sync: false }, case);

    let (evidence, output) = forwarded(FORWARDED);
    assert_eq!(output, "1 1 0 2 3 4 2 1 5 6 0 0 7\n");
    assert_eq!(outline(&evidence), outline(&CASES.run(FORWARDED).0));
    assert!(evidence.findings.iter().all(|finding| finding.reason == Reason::Leak), "{:?}", evidence.findings);

    let (evidence, _) = forwarded("wrong_arguments");
    assert_eq!(evidence.findings[..2], CASES.run("wrong_arguments").0.findings[..2]);
    assert!(evidence.trouble.unwrap().what.contains("libcufft"), "the folder has none");
    let (evidence, _) = forwarded("wrong_host_pointer");
    assert!(evidence.trouble.unwrap().what.contains("CUBLAS_STATUS_ALLOC_FAILED"));
}

/// A GPU does not show most of the mistakes, and has every generator.
#[test]
#[ignore = "needs a GPU"]
fn the_right_cases_give_the_same_on_a_gpu() {
    let cases = Cases::build("library-cases-gpu", SOURCE, Some(gpu::probe().unwrap().arch));
    let libcudart = Toolchain::find(true).unwrap().libcudart().unwrap();
    let run = |case: &str| {
        cases.run_on(Device::Gpu { libcudart: libcudart.clone(), visible: None, blocking_sync: false }, case)
    };
    let is_alike =
        |case: &str| case == "wrong_arguments" || !(case.starts_with("wrong") || case.ends_with("generator"));
    let without_complaints = |(evidence, output): (_, String)| {
        (evidence, output.split_inclusive('\n').filter(|line| !line.starts_with(" ** On entry to")).collect())
    };
    assert!(cases.check(|case| is_alike(case).then(|| without_complaints(run(case)))) > 7);
    assert_eq!(outline(&run(FORWARDED).0), outline(&cases.run(FORWARDED).0));
    assert!(run("wrong_host_pointer").0.findings.iter().any(|finding| finding.reason == Reason::MemoryError));
}
