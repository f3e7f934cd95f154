//! `grade verify --mutants`, on a course of one small kernel.

use super::WorkDir;
use super::rubric::{ASSIGNMENT, RUBRIC, kernel};
use crate::classes::kit::assert_has;

/// The second guard is in code that is never compiled into the kernel.
const SAMPLE: &str = "if (i < n) b[i] = 2 * a[i];\n  auto unused = [&] { if (n) b[0] = 0; };";

fn course(tail: &str) -> WorkDir {
    let dir = WorkDir::new();
    dir.write("assignments/x/assignment.toml", ASSIGNMENT.replace("7171", tail))
        .write("rubrics/x.toml", RUBRIC)
        .write("reference-kernels/twice.cu", kernel("if (i < n) b[i] = a[i] + a[i];"))
        .write("assignments/x/samples/right/a.cu", kernel(SAMPLE))
        .write("assignments/x/verdicts.toml", "version = 1\n[samples.right]\nwhat = 'Right.'");
    dir
}

fn printed(dir: &WorkDir, arguments: &str, status: i32) -> String {
    let ran = dir.grade(&format!("verify --assignment x --mutants {arguments}")).assert().code(status);
    String::from_utf8_lossy(&[&ran.get_output().stdout[..], &ran.get_output().stderr].concat()).into_owned()
}

#[test]
#[ignore = "slow"]
fn a_dropped_guard_survives_until_a_case_has_a_tail() {
    let counts = "0 do not compile, 1 change no code that runs";
    let listed = ["1 of 2 survive where a guard is dropped", "right/a.cu:3:3: `if (i < n)` is always taken", counts];
    assert_has(&printed(&course("256"), "--kind guard", 1), &listed);
    assert_has(&printed(&course("70"), "--kind guard", 0), &["x: 0 survive, 1 are caught", counts]);
}

#[test]
fn mutants_need_the_simulator_and_a_sample_that_is_right() {
    let dir = course("70");
    assert_has(&printed(&dir, "--backend gpu", 2), &["mutants run on the simulator"]);
    dir.write("assignments/x/samples/right/a.cu", kernel("if (i < n) b[i] = a[i];"));
    assert_has(&printed(&dir, "", 2), &["x/right does not pass on the simulator"]);
}
