//! Starters, solutions and build lines as courses keep them.

use super::Course;
use crate::classes::kit::{assert_has, assert_nowhere};
use grade::internals::model::result::Status;

fn exercise(value: &str) -> String {
    format!(
        r#"#include <cstdio>
__global__ void square(int *values) {{ int i = threadIdx.x; values[i] = {value}; }}
int main() {{
    int *values;
    cudaMallocManaged(&values, 32 * sizeof(int));
    square<<<1, 32>>>(values);
    cudaDeviceSynchronize();
    printf("last: %d\n", values[31]);
}}
"#
    )
}

#[test]
#[ignore = "slow"]
fn a_solution_beside_its_starter_under_another_name() {
    let (published, other) = (exercise("i * i /* instructors_own */"), exercise("i + i"));
    let course = Course::with(&[
        ("exercise/square.cu", &exercise("FIXME")),
        ("exercise/selftest.cu", "#include \"runner.cuh\"\n"),
        ("exercise/runner.cuh", &exercise("1")),
        ("exercise/square_solution.cu", &published),
        ("class/right/square.cu", &exercise("i * (i + 1) - i")),
        ("class/right/a.cu", &other),
        ("class/broken/square.cu", &exercise("i * j")),
        ("class/broken/square_solution.cu", &published),
        ("class/untouched/square.cu", &exercise("FIXME")),
        ("class/untouched/square_solution.cu", &published),
    ]);
    let adopted =
        course.run("adopt --assignment lab --starter exercise --solution exercise/square_solution.cu --backend sim");
    assert_has(&adopted.expect(0).out, &["The student's files: square.cu\n"]);
    assert_nowhere(&course.path().join("assignments/lab/starter"), "instructors_own");
    course.grade_class();
    let statuses = ["right", "broken", "untouched"].map(|student| course.result(student).criteria[0].status);
    assert_eq!(statuses, [Status::Passed, Status::Failed, Status::Failed]);
}

/// It seeds from the clock's microseconds, and only its exit status tells of a wrong answer.
const DRIVER: &str = r#"#include <cstdlib>
#include <sys/time.h>
#include <cuda_runtime.h>
#include "data.h"
void negate(int *values);
int main() {
    timeval now;
    gettimeofday(&now, 0);
    srand(now.tv_usec);
    int given[32], got[32], *values;
    fill(given), calls();
    cudaMalloc(&values, sizeof given);
    cudaMemcpy(values, given, sizeof given, cudaMemcpyHostToDevice);
    negate(values);
    cudaMemcpy(got, values, sizeof got, cudaMemcpyDeviceToHost);
    return !is_negated(given, got);
}
"#;

/// What it does with its padding has no bearing on the answer.
const PADDED: &str = r#"__global__ void k(int *v, int *padded) {
    int i = threadIdx.x;
    if (padded[i] > 0) v[i] = -padded[i];
}
void negate(int *v) {
    int *padded, *result;
    cudaMalloc(&padded, 256), cudaMalloc(&result, 256);
    cudaMemcpy(padded, v, 128, cudaMemcpyDeviceToDevice);
    k<<<1, 64>>>(result, padded);
    cudaMemcpy(v, result, 128, cudaMemcpyDeviceToDevice);
}
"#;

#[test]
#[ignore = "slow"]
fn a_ready_made_library_a_wildcard_and_a_seed_from_the_clock() {
    let negate = |value: &str| {
        format!(
            "__global__ void k(int *v) {{ int i = threadIdx.x; v[i] = {value}; }}\nvoid negate(int *v) {{ k<<<1, 32>>>(v); }}\n"
        )
    };
    let check = "bool is_negated(int *a, int *b) { for (int i = 0; i < 32; i++) if (a[i] != -b[i]) return false; return true; }";
    let course = Course::with(&[
        ("starter/main.cpp", DRIVER),
        ("starter/support/check.cpp", check),
        (
            "starter/libdata-1.2/data.h",
            "void fill(int *);\nbool is_negated(int *, int *);\ninline int calls() { static int count; return ++count; }\n",
        ),
        (
            "starter/libdata-1.2/fill.cpp",
            "#include <cstdlib>\n#include \"data.h\"\nvoid fill(int *a) { for (int i = 0; i < 32; i++) a[i] = rand() % 999 + calls(); }",
        ),
        ("starter/negate.cu", &negate("0")),
        ("solution/negate.cu", &negate("-v[i]")),
        ("class/right/negate.cu", &negate("~v[i] + 1")),
        ("class/padded/negate.cu", PADDED),
        ("class/wrong/negate.cu", &negate("i == 7 ? 0 : -v[i]")),
    ]);
    let adopted =
        course.adopt(["nvcc main.cpp negate.cu support/*.cpp -L/opt/course -ldata -o neg && ./neg"]).expect(0);
    assert_has(&adopted.out, &["sources: libdata-1.2/fill.cpp main.cpp support/check.cpp", "Flags: none"]);
    course.grade_class();
    assert_eq!(["right", "wrong"].map(|student| course.result(student).points), [10.0, 0.0]);
    assert_eq!(course.result("padded").criteria[0].status, Status::Pending);
    assert_has(&course.read("grades/lab/wrong/report.md"), &["value 7 is 0", "main.cpp:15"]);
}

#[test]
#[ignore = "slow"]
fn a_makefile_whose_program_has_the_name_of_a_source() {
    let makefile = "all:\n\tnvcc -DPOWER=2 -o square work.cu\n";
    let course = Course::with(&[
        ("starter/Makefile", makefile),
        ("starter/square.cpp", "int unused;"),
        ("starter/work.cu", &exercise("0")),
        ("solution/work.cu", &exercise("i * POWER")),
    ]);
    assert_has(&course.adopt(["./square"]).expect(0).out, &["-DPOWER=2", "from the Makefile"]);
}
