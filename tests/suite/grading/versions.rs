//! Hand-ins in which the grader could build something else than the student meant.

use super::WorkDir;
use super::rubric::{course, kernel};
use grade::internals::model::result::Status::{self, Failed, Passed, Pending};
use serde_json::json;

const RIGHT: &str = "if (i < n) b[i] = 2 * a[i];";
const WRONG: &str = "if (i < n) b[i] = a[i];";

fn notebook(cells: &[&str]) -> String {
    let cells = Vec::from_iter(cells.iter().map(|source| json!({ "cell_type": "code", "source": source })));
    json!({ "nbformat": 4, "cells": cells }).to_string()
}

/// A kernel that takes its factor from a function, which `before` declares.
fn with_helper(before: &str) -> String {
    format!("{before}\n{}", kernel("if (i < n) b[i] = factor() * a[i];"))
}

fn factor(value: u32) -> String {
    format!("__device__ int factor() {{ return {value}; }}\n")
}

fn assert_graded(dir: &WorkDir, expected: &[(&str, Status)]) {
    dir.grade("--assignment x --backend sim --out out --class class").assert().code(0);
    let found = Vec::from_iter(expected.iter().map(|&(name, _)| (name, dir.result(name).criteria[0].status)));
    assert_eq!(found, expected);
}

#[test]
#[ignore = "slow"]
fn a_failure_is_final_only_if_the_other_version_is_retired_or_the_same() {
    let (dir, right, wrong) = (course(), kernel(RIGHT), kernel(WRONG));
    let others = [
        ("made", "twice_final.cu", Pending),
        ("released", "release/twice.cu", Pending),
        ("staged", "checkpoint2/twice.cu", Pending),
        ("copied", "twice - Copy.cu", Pending),
        ("backed-up", "old/twice.cu", Failed),
    ];
    for (name, other, _) in others {
        dir.write(&format!("class/{name}/twice.cu"), &wrong).write(&format!("class/{name}/{other}"), &right);
    }
    dir.write("class/made/Makefile", "all:\n\tnvcc twice.cu");
    dir.write("class/same/twice.cu", &wrong).write("class/same/twice - Copy.cu", format!("// A copy.\n{wrong}"));
    let cell = |name: &str, code: &str| format!("%%writefile {name}\n{code}");
    let run = "!nvcc twice.cu && ./a.out";
    dir.write("class/tried/a.ipynb", notebook(&[&cell("twice.cu", &right), &cell("try.cu", &wrong)]));
    dir.write("class/rewritten/a.ipynb", notebook(&[&cell("twice.cu", &right), run, &cell("twice.cu", &wrong)]));
    let more = [("same", Failed), ("tried", Pending), ("rewritten", Failed)];
    assert_graded(&dir, &Vec::from_iter(others.map(|(name, _, status)| (name, status)).into_iter().chain(more)));
}

#[test]
#[ignore = "slow"]
fn a_helper_or_a_header_may_have_another_version_too() {
    let dir = course();
    for (name, other) in [("linked", "factor_final.cu"), ("backed-up", "factor_old.cu")] {
        dir.write(&format!("class/{name}/twice.cu"), with_helper("__device__ int factor();"));
        dir.write(&format!("class/{name}/factor.cu"), factor(1)).write(&format!("class/{name}/{other}"), factor(2));
    }
    dir.write("class/included/a/twice.cu", with_helper("#include \"factor.cuh\""));
    dir.write("class/included/a/factor.cuh", factor(1)).write("class/included/factor (1).cuh", factor(2));
    assert_graded(&dir, &[("linked", Pending), ("backed-up", Failed), ("included", Pending)]);
}

#[test]
#[ignore = "slow"]
fn a_function_of_an_earlier_assignment_is_linked() {
    let dir = course();
    dir.write("class/ada/x/twice.cu", with_helper("#include \"../hw3/factor.cuh\""));
    dir.write("class/ada/hw3/factor.cuh", "__device__ int factor();");
    dir.write("class/ada/hw3/factor.cu", format!("{}int main() {{}}", factor(2)));
    dir.write("class/ada/hw2/factor.cu", factor(1));
    assert_graded(&dir, &[("ada", Passed)]);
    assert!(dir.result("ada").notes.iter().any(|note| note.ends_with("takes from them: hw3/factor.cu")));
}

#[test]
#[ignore = "slow"]
fn a_notebooks_compiler_line_counts_as_a_build_file_does() {
    let (dir, code) = (course(), kernel("if (i < n) b[i] = BY * a[i];"));
    let (file, with_default) =
        (format!("%%writefile a.cu\n{code}"), format!("%%writefile a.cu\n#ifndef BY\n#define BY 1\n#endif\n{code}"));
    dir.write("class/line/a.ipynb", notebook(&[&file, "!nvcc -DBY=1 a.cu", "!nvcc -c -D BY=2 a.cu"]));
    dir.write("class/magic/a.ipynb", notebook(&[&format!("%%cuda -c \"-DBY=2\"\n{code}")]));
    dir.write("class/tested/a.ipynb", notebook(&[&with_default, "!nvcc -DBY=2 a.cu"]));
    dir.write("class/computed/a.ipynb", notebook(&[&file, "!nvcc -DBY={by} a.cu"]));
    assert_graded(&dir, &[("line", Passed), ("magic", Passed), ("tested", Pending), ("computed", Pending)]);
}

#[test]
#[ignore = "slow"]
fn code_that_does_not_build_without_the_students_change_to_a_course_header_goes_to_a_person() {
    let (dir, header) = (course(), "#pragma once\n");
    dir.write("assignments/x/include/lab.h", header);
    for (name, more) in [("changed", "#define BY 2"), ("unchanged", "// Mine.")] {
        dir.write(&format!("class/{name}/lab.h"), format!("{header}{more}\n"));
        let code = format!("#include \"lab.h\"\n{}", kernel("if (i < n) b[i] = BY * a[i];"));
        dir.write(&format!("class/{name}/twice.cu"), code);
    }
    assert_graded(&dir, &[("changed", Pending), ("unchanged", Failed)]);
}
