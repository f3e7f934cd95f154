//! Output files that differ from the solution's: what is shown of them, and when a person decides.

use super::Course;
use crate::classes::kit::assert_has;
use grade::internals::model::result::Status;

const EMBEDDED: &str = "<img src=\"data:image/png;base64,iVBOR";

/// It allows each pixel to be off by 5.
const BRIGHTEN: &str = r#"#include <cstdio>
#include <cstdlib>
void brighten(unsigned char *pixels, int n);
int main() {
    int n, wrong = 0;
    unsigned char *pixels;
    scanf("%d", &n);
    cudaMallocManaged(&pixels, n);
    for (int i = 0; i < n; i++) pixels[i] = i;
    brighten(pixels, n);
    cudaDeviceSynchronize();
    FILE *file = fopen("out.pgm", "w");
    fprintf(file, "P5 8 %d 255\n", n / 8);
    fwrite(pixels, 1, n, file);
    for (int i = 0; i < n; i++) wrong += abs(pixels[i] - i - 100) > 5;
    puts(wrong ? "too dark" : "well done");
}
"#;

fn brighten(amount: &str) -> String {
    format!(
        "__global__ void add(unsigned char *pixels) {{ pixels[threadIdx.x] += {amount}; }}\n\
         void brighten(unsigned char *pixels, int n) {{ add<<<1, n>>>(pixels); }}\n"
    )
}

#[test]
#[ignore = "slow"]
fn a_wrong_picture_is_drawn_unless_hidden_and_one_that_the_course_accepts_goes_to_a_person() {
    let course = Course::with(&[
        ("starter/main.cu", BRIGHTEN),
        ("starter/brighten.cu", &brighten("0")),
        ("starter/small.txt", "32"),
        ("solution/brighten.cu", &brighten("100")),
        ("solution/large.txt", "64"),
        ("class/dark/brighten.cu", &brighten("50")),
        ("class/short/brighten.cu", &brighten("threadIdx.x < 32 ? 100 : 0")),
        ("class/near/brighten.cu", &brighten("103")),
    ]);
    course.adopt(["./light < small.txt", "./light < large.txt"]).expect(0);
    course.grade_class();
    let statuses = ["dark", "short", "near"].map(|student| course.result(student).criteria[0].status);
    assert_eq!(statuses, [Status::Failed, Status::Failed, Status::Pending]);
    assert_has(&course.result("near").criteria[0].summary, &["pass line is printed", "is [103, 103, 103]"]);
    let drawings = |page: &str| course.read(&format!("grades/lab/{page}")).matches(EMBEDDED).count();
    assert_eq!(["dark/report.html", "short/report.html", "short/markers.html"].map(drawings), [1, 0, 1]);
    assert!(!course.read("grades/lab/short/result.json").contains("iVBOR"));
}

/// Its file also tells when it was compiled, so a hand-in passes only with the very object that the solution got.
const ODD: &str = r#"#include <cstdio>
__global__ void odd(int *found, int *count);
__global__ void clear(int *count) { *count = 0; }
int main() {
    int *found;
    cudaMallocManaged(&found, 17 * sizeof(int));
    clear<<<1, 1>>>(found + 16);
    odd<<<1, 32>>>(found, found + 16);
    cudaDeviceSynchronize();
    FILE *file = fopen("odd.txt", "w");
    fprintf(file, "%s\n", __TIME__);
    for (int i = 0; i < 16; i++) fprintf(file, "%d\n", found[i]);
}
"#;

#[test]
#[ignore = "slow"]
fn right_values_in_another_order_go_to_a_person_only_if_the_solution_uses_atomics() {
    let odd = |store: &str| {
        format!("__global__ void odd(int *found, int *count) {{ int i = threadIdx.x; if (i % 2) {store}; }}\n")
    };
    for (solution, reordered) in
        [("found[atomicAdd(count, 1)] = i", Status::Pending), ("found[i / 2] = i", Status::Failed)]
    {
        let course = Course::with(&[
            ("starter/main.cu", ODD),
            ("starter/odd.cu", &odd("")),
            ("solution/odd.cu", &odd(solution)),
            ("class/alike/odd.cu", &odd(&format!("{{ {solution}; }}"))),
            ("class/reordered/odd.cu", &odd("found[(i / 2 + 5) % 16] = i")),
            ("class/wrong/odd.cu", &odd("found[(i / 2 + 5) % 16] = i - 1")),
        ]);
        course.adopt(["./odd"]).expect(0);
        course.grade_class();
        let statuses = ["alike", "reordered", "wrong"].map(|student| course.result(student).criteria[0].status);
        assert_eq!(statuses, [Status::Passed, reordered, Status::Failed]);
        let is_told = course.result("reordered").criteria[0].summary.contains("right values in another order");
        assert_eq!(is_told, reordered == Status::Pending);
    }
}

const SCALE: &str = r#"#include <cstdio>
#include <cstdlib>
__global__ void scale(float *value, float by);
int main(int, char **arguments) {
    float *on_device, value;
    cudaMalloc(&on_device, sizeof value);
    scale<<<1, 1>>>(on_device, atof(arguments[1]));
    cudaMemcpy(&value, on_device, sizeof value, cudaMemcpyDeviceToHost);
    printf("value %.1f\n", value);
}
"#;

#[test]
#[ignore = "slow"]
fn a_test_with_small_values_does_not_get_the_tolerance_of_a_large_one() {
    let scale = |value: &str| format!("__global__ void scale(float *value, float by) {{ *value = {value}; }}\n");
    let course = Course::with(&[
        ("starter/main.cu", SCALE),
        ("starter/scale.cu", &scale("0")),
        ("solution/scale.cu", &scale("500.3f * by")),
        ("class/ten-short/scale.cu", &scale("500.3f * by - 10")),
    ]);
    course.adopt(["./scale 1", "./scale 10000"]).expect(0);
    course.grade_class();
    assert_eq!(course.result("ten-short").points, 5.0);
}
