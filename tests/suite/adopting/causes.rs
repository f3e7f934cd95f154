//! Where a mistake in an adopted assignment is shown.

use super::Course;
use grade::internals::model::evidence::Cause;
use grade::internals::model::result::Status;

pub const DRIVER: &str = r#"#include <cstdio>
void step(int *values, int n);
int main() {
    int values[64], *on_device;
    for (int i = 0; i < 64; i++) values[i] = i;
    cudaMalloc(&on_device, sizeof values);
    cudaMemcpy(on_device, values, sizeof values, cudaMemcpyHostToDevice);
    step(on_device, 64);
    cudaMemcpy(values, on_device, sizeof values, cudaMemcpyDeviceToHost);
    for (int value : values) printf("%d\n", value);
}
"#;

pub fn step(body: &str) -> String {
    let kernel = "__global__ void twice(const int *from, int *to) { to[threadIdx.x] = 2 * from[threadIdx.x]; }";
    format!("{kernel}\n\nvoid step(int *values, int n) {{\n{body}\n}}\n")
}

#[test]
#[ignore = "slow"]
fn an_idle_function_and_a_result_in_the_wrong_buffer_are_blamed_at_their_lines() {
    let course = Course::with(&[
        ("starter/main.cu", DRIVER),
        ("starter/step.cu", &step("")),
        ("solution/step.cu", &step("twice<<<1, n>>>(values, values);")),
        ("class/idle/step.cu", &step("if (n == 0) return;")),
        ("class/behind/step.cu", &step("int *other; cudaMalloc(&other, 4 * n);\ntwice<<<1, n>>>(values, other);")),
    ]);
    course.adopt(["nvcc main.cu step.cu -o step && ./step"]).expect(0);
    course.grade_class();
    let first = |student| {
        let finding = course.result(student).criteria.remove(0).findings.remove(0);
        (finding.cause, finding.at.unwrap().to_string())
    };
    assert_eq!(
        ["idle", "behind"].map(first),
        [(None, "step.cu:3".into()), (Some(Cause::WrongBuffer), "step.cu:5".into())]
    );
}

#[test]
#[ignore = "slow"]
fn partly_right_work_in_a_file_of_the_course_goes_to_a_person() {
    let driver = DRIVER
        .replace("int main() {", "int main(int count, char **) {")
        .replace("step(on_device, 64)", "step(on_device, 32 * count)");
    let kernel = "__global__ void own(int *values) { values[threadIdx.x] *= 2; }\n";
    let edited = kernel.to_owned() + &driver.replace("step(on_device, 32 * count)", "own<<<1, 32>>>(on_device)");
    let course = Course::with(&[
        ("starter/main.cu", &driver),
        ("starter/step.cu", &step("")),
        ("solution/step.cu", &step("twice<<<1, n>>>(values, values);")),
        ("class/ana/main.cu", &edited),
    ]);
    course.adopt(["nvcc main.cu step.cu -o step && ./step", "nvcc main.cu step.cu -o step && ./step all"]).expect(0);
    course.grade_class();
    assert_eq!(course.result("ana").criteria[0].status, Status::Pending);
}
