//! The machine's trouble is never the student's zero, and its size never changes a verdict.

use super::{WorkDir, criterion, fixture};
use grade::internals::model::result::Status;

fn assert_unchecked(dir: &WorkDir, remedy: &str) {
    let graded = dir.result("full-marks");
    let streamed = criterion(&graded, "streamed");
    assert_eq!((streamed.status, graded.unchecked_points), (Status::Unchecked, 11.0));
    assert!(streamed.trouble.as_ref().unwrap().remedy.as_ref().unwrap().contains(remedy), "{streamed:?}");
}

#[test]
fn no_gpu_is_unchecked() {
    let dir = WorkDir::new();
    let mut command = dir.grade("--assignment 04 --out out --backend gpu");
    command.env("CUDA_VISIBLE_DEVICES", "").arg(fixture("class-04/full-marks")).assert().code(3);
    assert_unchecked(&dir, "--backend sim");
}

#[test]
fn no_compiler_is_unchecked() {
    let dir = WorkDir::new();
    let mut command = dir.grade("--assignment 04 --out out --backend sim");
    command.env("GRADE_NVCC", dir.path("nvcc")).arg(fixture("class-04/full-marks")).assert().code(3);
    assert_unchecked(&dir, "GRADE_NVCC");
}

#[test]
fn the_doctor_tries_the_simulator_and_names_what_is_missing() {
    let output = WorkDir::new().grade("doctor").env("CUDA_VISIBLE_DEVICES", "").assert().code(0);
    let text = String::from_utf8_lossy(&output.get_output().stdout).into_owned();
    let state = |name| {
        text.lines()
            .find_map(|line| line.split_once(' ').filter(|(_, rest)| rest.trim_start().starts_with(name)))
            .unwrap()
            .0
    };
    assert_eq!(["nvcc", "simulator", "GPU"].map(state), ["ok", "ok", "missing"], "{text}");
}

#[test]
#[ignore = "slow"]
fn one_seed_gives_one_result_on_any_number_of_cores() {
    let criteria = |jobs: u32| {
        let dir = WorkDir::new();
        let mut command = dir.grade(&format!("--assignment 04 --out out --backend sim --seed 3 --jobs {jobs}"));
        command.arg(fixture("class-04/no-block-offsets")).assert().code(1);
        dir.result("no-block-offsets").criteria
    };
    assert_eq!(criteria(1), criteria(4));
}

#[test]
#[ignore = "slow"]
fn a_hand_in_is_graded_again_only_when_something_changes() {
    let (dir, source) =
        (WorkDir::new(), std::fs::read_to_string(fixture("class-04/only-part-one/compact.cu")).unwrap());
    let graded_at = |options: &str| {
        dir.grade(&format!("--assignment 04 --out out --backend sim ada {options}")).assert().code(1);
        dir.result("ada").graded_at
    };
    dir.write("ada/compact.cu", &source);
    let first = graded_at("");
    assert_eq!(graded_at(""), first);
    dir.write("ada/compact.cu", source + "\n");
    let edited = graded_at("");
    assert!(first < edited && edited < graded_at("--seed 1"));
}

#[test]
#[ignore = "needs a GPU"]
fn a_full_gpu_is_unchecked() {
    let (_turn, dir) = (super::gpu_turn(), WorkDir::new());
    let stream = cudarc::driver::CudaContext::new(0).unwrap().default_stream();
    let hoard: Vec<_> = std::iter::from_fn(|| stream.alloc_zeros::<u8>(64 << 20).ok()).collect();
    dir.grade("--assignment 04 --out out --backend gpu").arg(fixture("class-04/full-marks")).assert().code(3);
    drop(hoard);
    stream.synchronize().unwrap();
    assert_unchecked(&dir, "when it is free");
}
