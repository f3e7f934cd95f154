//! What a rubric can say, on a course of one small kernel.

use super::{WorkDir, criterion};
use grade::internals::model::evidence::Reason;
use grade::internals::model::result::Status;

pub const ASSIGNMENT: &str = r#"version = 1
title = "Doubling"
[parameters]
n = "i32"
[generators]
any = { range = [-99, 99] }
[inputs]
a = { type = "i32", count = "n", generator = "any" }
[outputs]
b = { type = "i32", count = "n" }
[references.twice]
source = "twice.cu"
launches = [{ kernel = "twice", grid = "ceil(n / 64)", block = 64, args = ["a", "b", "n"] }]
[parts.twice]
kernel = "twice"
grid = "ceil(n / 64)"
block = 64
args = ["a", "b", "n"]
reference = "twice"
cases = [
  { name = "whole blocks", with = { n = 128 } },
  { name = "the secret tail", with = { n = 7171 } },
  { name = "one block", with = { n = 64 } },
  { name = "three blocks", with = { n = 192 } },
]
"#;

pub const RUBRIC: &str = r#"version = 1
[[criterion]]
id = "right"
title = "Right"
points = 4
part = "twice"
"#;

pub fn kernel(body: &str) -> String {
    format!(
        "extern \"C\" __global__ void twice(const int *a, int *b, int n) {{\n  int i = blockIdx.x * 64 + threadIdx.x;\n  {body}\n}}\n"
    )
}

pub fn course() -> WorkDir {
    let dir = WorkDir::new();
    dir.write("assignments/x/assignment.toml", ASSIGNMENT).write("rubrics/x.toml", RUBRIC);
    dir.write("reference-kernels/twice.cu", kernel("if (i < n) b[i] = 2 * a[i];"));
    dir
}

fn graded_by(rules: &str, body: &str, status: i32) -> WorkDir {
    let dir = course();
    dir.write("rubrics/x.toml", format!("{RUBRIC}{rules}")).write("ada/twice.cu", kernel(body));
    dir.grade("--assignment x --backend sim --out out ada").assert().code(status);
    dir
}

#[test]
fn each_case_earns_its_share_and_a_hidden_one_shows_no_data() {
    let dir = graded_by("per_case = true\nhidden = [\"the secret tail\"]", "b[i] = a[i] + a[i];", 1);
    let graded = dir.result("ada");
    let right = criterion(&graded, "right");
    assert_eq!((graded.points, right.reason), (3.0, Some(Reason::MemoryError)));
    assert_eq!(right.findings[0].at.as_ref().unwrap().line, 3);
    for file in ["result.json", "report.md", "report.html"].map(|name| dir.read(&format!("out/ada/{name}"))) {
        assert!(!file.contains("secret tail") && !file.contains("n = 7171"));
    }
    assert!(dir.read("out/ada/markers.html").contains("secret tail"));
}

#[test]
fn a_kernel_cannot_carry_a_hidden_cases_data_into_a_visible_one() {
    let dir = course();
    let body = "if (n > 999) kept = n; if (i < n) b[i] = n < 999 && kept ? kept : 2 * a[i];";
    dir.write("rubrics/x.toml", format!("{RUBRIC}per_case = true\nhidden = [\"the secret tail\"]"));
    dir.write("ada/twice.cu", format!("__device__ int kept;\n{}", kernel(body)));
    dir.grade("--assignment x --backend sim --out out --seed 1 ada").assert().code(0);
    assert!(!dir.read("out/ada/report.md").contains("7171"));
}

#[test]
fn partial_credit_for_one_reason_does_not_excuse_another() {
    let rules = "partial = { measurement = 1.5 }\nrequire = [{ name = \"shuffles\", figure = \"shuffles\", min = 1 }]";
    assert_eq!(graded_by(rules, "if (i < n) b[i] = a[i] << 1;", 1).result("ada").points, 1.5);
    assert_eq!(graded_by(rules, "if (i < n) b[i] = a[i] << 1 | (n > 999);", 1).result("ada").points, 0.0);
}

#[test]
#[ignore = "slow"]
fn a_rubric_can_make_a_warning_an_error() {
    let (dir, body) = (course(), "if (i < n) b[i] = 2 * a[i], b[0] = 2 * a[0];");
    dir.write("ada/twice.cu", kernel(body)).grade("--assignment x --backend sim --out out ada").assert().code(0);
    dir.write("rubrics/x.toml", RUBRIC.replace("[[", "warnings_as_errors = [\"same_value_race\"]\n[["));
    dir.grade("--assignment x --backend sim --out out ada").assert().code(1);
    assert_eq!(dir.result("ada").criteria[0].reason, Some(Reason::Race));
}

#[test]
fn speed_is_unchecked_without_a_gpu() {
    let dir = graded_by("speed = { pass = 2, fail = 4 }", "if (i < n) b[i] = 2 * a[i];", 3);
    assert_eq!(dir.result("ada").criteria[0].status, Status::Unchecked);
}

#[test]
#[ignore = "needs a GPU"]
fn speed_is_a_ratio_to_the_reference_on_a_gpu() {
    let _turn = super::gpu_turn();
    let dir = course();
    dir.write("assignments/x/assignment.toml", ASSIGNMENT.replace("n = 192 }", "n = 50_000_000 }, size = \"gpu\""));
    dir.write("rubrics/x.toml", format!("{RUBRIC}speed = {{ pass = 3, fail = 6 }}"));
    dir.write("class/quick/twice.cu", kernel("if (i < n) b[i] = 2 * a[i];"));
    dir.write(
        "class/slow/twice.cu",
        kernel("if (i < n) for (int again = 0; again < 500; again++) ((volatile int *)b)[i] = 2 * a[i];"),
    );
    dir.grade("--assignment x --backend gpu --out out --class class").assert().code(0);
    assert_eq!(["quick", "slow"].map(|name| dir.result(name).criteria[0].reason), [None, Some(Reason::Slow)]);
}

#[test]
fn kernels_under_other_names_go_to_a_person() {
    let dir = course();
    dir.write("ada/twice.cu", kernel("b[i] = 2 * a[i];").replace("twice", "doubled"));
    dir.grade("--assignment x --backend sim --out out ada").assert().code(0);
    let graded = dir.result("ada");
    assert_eq!((graded.criteria[0].reason, graded.pending_points), (Some(Reason::OtherInterface), 4.0));
}

#[test]
fn an_untouched_starter_gives_way_to_the_students_own_file() {
    let dir = course();
    dir.write("assignments/x/starter/twice.cu", kernel(""))
        .write("ada/twice.cu", kernel("// Ada").replace('\n', "\r\n"));
    dir.write("ada/src/my_solution.cu", kernel("if (i < n) b[i] = 2 * a[i];"));
    dir.grade("--assignment x --backend sim --out out ada").assert().code(0);
}

#[test]
fn a_hand_in_cannot_bring_its_own_rubric() {
    let dir = WorkDir::new();
    dir.write("ada/rubrics/04.toml", RUBRIC.replace("twice", "single_block")).write("ada/notes.txt", "");
    dir.grade("--assignment 04 --backend sim --out ../out").current_dir(dir.path("ada")).assert().code(1);
    assert_eq!(dir.result("ada").max_points, 12.0);
}

#[test]
#[ignore = "slow"]
fn a_reference_that_fails_the_courses_own_sample_grades_no_class() {
    let (dir, right) = (course(), kernel("if (i < n) b[i] = 2 * a[i];"));
    dir.write("assignments/x/samples/plain/twice.cu", &right).write("class/ada/twice.cu", &right);
    dir.write("assignments/x/verdicts.toml", "version = 1\n[samples.plain]\nwhat = 'Right.'");
    let grade = || dir.grade("--assignment x --backend sim --out out --class class").assert();
    grade().code(0);
    dir.write("reference-kernels/twice.cu", kernel("if (i < n) b[i] = 2 * a[i] + 1;"));
    let said = String::from_utf8_lossy(&grade().code(2).get_output().stderr).into_owned();
    assert!(said.contains("the course's own `plain` fails `right`"), "{said}");
    assert_eq!(dir.result("ada").criteria[0].reason, None);
    dir.write("assignments/x/samples/undeclared/twice.cu", &right);
    grade().code(2);
    dir.grade("gradescope --assignment x --install-from https://example.org/grade.git").assert().code(2);
}

#[test]
fn an_included_file_that_is_too_large_to_read_is_nobodys_zero() {
    let dir = course();
    let source =
        format!("const char table[] = {{\n#include \"table.csv\"\n}};\n{}", kernel("if (i < n) b[i] = 2 * a[i];"));
    dir.write("ada/twice.cu", source).write("ada/table.csv", "1,".repeat(1 << 20));
    dir.grade("--assignment x --backend sim --out out ada").assert().code(3);
    assert!(dir.result("ada").criteria[0].summary.contains("table.csv"));
}

#[test]
#[ignore = "slow"]
fn a_failure_of_code_that_may_not_be_the_one_meant_goes_to_a_person() {
    let (dir, stub, right) = (course(), kernel(""), kernel("if (i < n) b[i] = 2 * a[i];"));
    let (edited, wrong) = (format!("#include <cstdio>\n{stub}"), kernel("if (i < n) b[i] = a[i];"));
    let by_macro = format!("#ifndef BY\n#define BY 1\n#endif\n{}", kernel("if (i < n) b[i] = BY * a[i];"));
    dir.write("assignments/x/starter/twice.cu", &stub);
    dir.write("class/aside/twice.cu", &edited).write("class/aside/from_scratch.cu", &right);
    dir.write("class/flag/twice.cu", by_macro).write("class/flag/Makefile", "all:\n\tnvcc -DBY=2 twice.cu");
    dir.write("class/typed/twice.cu", &edited).write("class/typed/answer.txt", format!("Here it is:\n{right}"));
    dir.write("class/wrong/twice.cu", wrong).write("class/wrong/twice_old.cu", &stub);
    dir.grade("--assignment x --backend sim --out out --class class").assert().code(0);
    let reasons = ["aside", "flag", "typed", "wrong"].map(|name| dir.result(name).criteria[0].reason.unwrap());
    assert_eq!(reasons, [Reason::OtherInterface, Reason::OtherInterface, Reason::OtherInterface, Reason::WrongOutput]);
}

#[test]
#[ignore = "slow"]
fn a_later_copy_of_the_starter_does_not_replace_the_students_function() {
    let (dir, stub, right) = (course(), kernel(""), kernel("if (i < n) b[i] = 2 * a[i];"));
    let cell = |name: &str, code: &str| serde_json::json!({ "cell_type": "code", "source": format!("%%writefile {name}\n{code}") });
    let cells = [cell("one.cu", &right), cell("two.cu", &format!("{stub}\n__global__ void other_part() {{}}"))];
    dir.write("assignments/x/starter/twice.cu", &stub);
    dir.write("ada/lab.ipynb", serde_json::json!({ "nbformat": 4, "cells": cells }).to_string());
    dir.grade("--assignment x --backend sim --out out ada").assert().code(0);
    assert_eq!(dir.result("ada").criteria[0].reason, None);
}

#[test]
#[ignore = "slow"]
fn a_pass_of_the_courses_sample_on_the_small_cases_does_not_count_for_the_large_ones() {
    let (dir, right) = (course(), kernel("if (i < n) b[i] = 2 * a[i];"));
    dir.write("assignments/x/assignment.toml", ASSIGNMENT.replace("n = 7171 }", "n = 7171 }, size = 'full'"));
    dir.write("assignments/x/samples/plain/twice.cu", &right).write("class/ada/twice.cu", &right);
    dir.write("assignments/x/verdicts.toml", "version = 1\n[samples.plain]\nwhat = 'Right.'");
    dir.write("reference-kernels/twice.cu", kernel("if (i < n) b[i] = 2 * a[i] + i / 4096;"));
    dir.grade("--assignment x --backend sim --out out --class class --quick").assert().code(0);
    dir.grade("--assignment x --backend sim --out out --class class").assert().code(2);
}

#[test]
fn partial_credit_waits_for_what_a_person_has_to_judge() {
    let rules = "partial.measurement = 2\nrequire = [{ name = 'few', figure = 'threads', max = 1 }, \
                 { name = 'shuffles', figure = 'shuffles', min = LEAST, otherwise = 'ask' }]";
    let result = |least, status| {
        let dir = graded_by(&rules.replace("LEAST", least), "if (i < n) b[i] = 2 * a[i];", status);
        let result = dir.result("ada").criteria.remove(0);
        (result.status, result.points)
    };
    assert_eq!([result("0", 1), result("1", 0)], [(Status::Failed, 2.0), (Status::Pending, 0.0)]);
}
