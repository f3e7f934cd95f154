//! References that repeat a launch, or run on the host.

use super::{Course, assert_fails, assert_passes};
use crate::classes::kit::{assert_has, assert_nowhere, grade};
use grade::internals::model::evidence::Reason;

const HEAT: &str = r#"parameters = { n = "i32", steps = "i32" }
outputs.u = { type = "i32", count = "n", generator = "any" }
[parts.p]
function = "heat"
args = ["u", "n", "steps"]
reference = "r"
cases = [{ name = "odd", with = { n = 50, steps = 7 } }, { name = "even", with = { n = 33, steps = 4 } }, { name = "no step", with = { n = 9, steps = 0 } }]
[references.r]
scratch.next = { type = "i32", count = "n" }
"#;
const KERNELS: &str = "source = 'r.cu'\nlaunches = [{ kernel = 'k', grid = 1, block = 'n', args = ['u', 'next', 'n', 'step'], repeat = 'steps', swap = ['u', 'next'] }]";
const STEP: &str = "extern \"C\" __global__ void k(const int *u, int *next, int n, int step) { int i = threadIdx.x; next[i] = u[i] - u[(i + 1) % n] + step; }\n";
const ON_HOST: &str = "source = 'r.cpp'\nfunction = 'cpu::heat'\nargs = ['u', 'next', 'n', 'steps']";
const FUNCTION: &str = "#include <algorithm>
namespace cpu { void heat(int *u, int *next, int n, int steps) { // The instructor's way
    for (int step = 0; step < steps; step++) {
        for (int i = 0; i < n; i++) next[i] = u[i] - u[(i + 1) % n] + step;
        std::copy(next, next + n, u);
} } }
int main() { return 1; }";

fn solution(first_step: u32) -> String {
    format!(
        "{STEP}void heat(int *u, int n, int steps) {{ int *t; cudaMalloc(&t, 4 * n);
        for (int s = {first_step}; s < steps; s++) k<<<1, n>>>(u, t, n, s), cudaMemcpy(u, t, 4 * n, cudaMemcpyDeviceToDevice); }}"
    )
}

fn check(course: &Course, backend: &str) {
    let [right, short] = course.grade_on(backend, [&solution(0), &solution(1)]);
    assert_passes(&right);
    assert_eq!(short.reason, Some(Reason::WrongOutput));
}

#[test]
#[ignore = "slow"]
fn a_reference_repeats_a_launch_and_swaps_its_buffers() {
    check(&Course::new(&format!("{HEAT}{KERNELS}"), ("r.cu", STEP), ""), "sim");
    let unlike = format!("{HEAT}{KERNELS}").replace("count = \"n\" }", "count = \"n + 1\" }");
    assert_has(
        &Course::new(&unlike, ("r.cu", STEP), "").mistake(),
        &["cannot trade places", "same `type` and `count`"],
    );
}

#[test]
#[ignore = "needs a GPU"]
fn a_reference_repeats_a_launch_on_a_gpu() {
    let _turn = crate::grading::gpu_turn();
    check(&Course::new(&format!("{HEAT}{KERNELS}"), ("r.cu", STEP), ""), "gpu");
}

#[test]
#[ignore = "slow"]
fn a_host_function_gives_the_answers_and_students_get_it_without_its_source() {
    let course = Course::new(&format!("{HEAT}{ON_HOST}"), ("r.cpp", FUNCTION), "");
    check(&course, "sim");
    course.run("starter --assignment x starter").expect(0);
    let starter = course.0.path().join("starter");
    assert_nowhere(&starter, "instructor's way");
    for (first_step, status) in [(0, 0), (1, 1)] {
        course.write("starter/heat.cu", &solution(first_step));
        grade(&starter, "--backend sim", &[]).expect(status);
    }
}

#[test]
#[ignore = "slow"]
fn a_broken_host_function_is_the_instructors_mistake() {
    for (source, words) in [
        (FUNCTION.replace("int *next", "float *next"), "another type than its buffer"),
        (FUNCTION.replace("namespace cpu", "namespace other"), "does not compile"),
        (FUNCTION.replace("std::copy(next, next + n, u);", "__builtin_abort();"), "was ended by signal 6"),
    ] {
        let course = Course::new(&format!("{HEAT}{ON_HOST}"), ("r.cpp", &source), "");
        course.write("ada/a.cu", &solution(0));
        assert_has(&course.run("--assignment x --backend sim --out out ada").expect(2).err, &[words]);
    }
}

#[test]
#[ignore = "slow"]
fn an_output_starts_as_the_assignment_says_for_the_reference_too() {
    let assignment = r#"parameters.n = "i32"
inputs.a = { type = "i32", count = "n", generator = "any" }
outputs.least = { type = "i32", count = 300, initial = 1000 }
references.r = { source = "r.cu", launches = [{ kernel = "k", grid = "n", block = 1, args = ["a", "least"] }] }
parts.p = { kernel = "k", grid = "n", block = 1, args = ["a", "least"], reference = "r", cases = [{ name = "c", with = { n = 40 } }] }"#;
    let code = "extern \"C\" __global__ void k(const int *a, int *least) { atomicMin(least + a[blockIdx.x] + 99, blockIdx.x); }";
    let [right, wrong] = Course::new(assignment, ("r.cu", code), "").grade([code, &code.replace("Min", "Max")]);
    assert_passes(&right);
    assert_fails(&wrong, Reason::WrongOutput, 1, "is 1000, expected");
}
