//! What a student is told of a wrong output, and of functions with one name.

use super::shapes::{DOUBLING, REFERENCE};
use super::{Course, assert_fails, assert_passes};
use grade::internals::model::evidence::Reason;

const PART: &str = "kernel = 'twice'\ngrid = 'n'\nblock = 1\nargs = ['a', 'b']";

fn kernel(body: &str) -> String {
    format!("__global__ void twice(const int *a, int *b) {{\nint i = blockIdx.x; {body}\n}}\n")
}

#[test]
fn a_matrix_is_reported_by_row_and_column_with_a_map() {
    let assignment = format!("{DOUBLING}{PART}").replace("count = \"n\" }", "count = \"n\", columns = 20 }");
    let [edge] =
        Course::new(&assignment, REFERENCE, "").grade([&kernel("b[i] = 2 * a[i] + (i >= 60 && i % 20 > 17);")]);
    assert_fails(&edge, Reason::WrongOutput, 2, "b[78], in row 3 and column 18, is");
    let map = [".".repeat(20) + "\n", ".".repeat(18) + "##\n"];
    let detail = edge.findings[0].detail.clone().unwrap() + "\n";
    assert!(detail.ends_with(&(map[0].repeat(3) + &map[1].repeat(2))), "{detail}");
}

#[test]
#[ignore = "slow"]
fn the_graders_filling_is_not_shown_as_the_students_value() {
    let course = Course::new(&format!("{DOUBLING}{PART}"), REFERENCE, "");
    let [short, adds] = course.grade([&kernel("if (i != 7) b[i] = 2 * a[i];"), &kernel("atomicAdd(b + i, 2 * a[i]);")]);
    assert_fails(&short, Reason::WrongOutput, 2, "b[7] holds what the grader filled it with");
    assert_eq!(adds.points, 0.0);
    assert!(adds.findings[0].hint.as_ref().unwrap().contains("right with zeros in `b`"), "{adds:#?}");
}

#[test]
#[ignore = "slow"]
fn kernels_of_one_name_in_different_namespaces_are_no_duplicates() {
    let course = Course::new(&format!("{DOUBLING}{PART}"), REFERENCE, "");
    let [right, wrong] = ["b[i] = 2 * a[i];", "b[i] = a[i];"].map(kernel);
    let inside = |code: &str| format!("namespace trial {{ {code} }}");
    course.write("class/s0/work.cu", &right);
    course.write("class/s1/work.cu", &wrong);
    let [passed, failed] = course.grade([&inside(&wrong), &inside(&right)]);
    assert_passes(&passed);
    assert_fails(&failed, Reason::WrongOutput, 2, "");
    assert!(!std::fs::read_to_string(course.0.path().join("out/s0/report.md")).unwrap().contains("one version only"));
}
