//! `grade run`, as a user starts it.

use assert_cmd::Command;
use serde_json::{Value, json};
use std::path::{Path, PathBuf};

struct Ran {
    status: i32,
    stdout: String,
    stderr: String,
    report: Value,
}

fn run(file: &Path, args: &[&str], stdin: &str) -> Ran {
    let folder = tempfile::tempdir().unwrap();
    let report = folder.path().join("report.json");
    let mut command = Command::new(env!("CARGO_BIN_EXE_grade"));
    command.arg("run").arg(file).args(["--backend", "sim", "--report"]).arg(&report).args(args);
    let output = command.write_stdin(stdin).output().unwrap();
    Ran {
        status: output.status.code().unwrap(),
        stdout: String::from_utf8(output.stdout).unwrap(),
        stderr: String::from_utf8(output.stderr).unwrap(),
        report: std::fs::read(report).map_or(Value::Null, |bytes| serde_json::from_slice(&bytes).unwrap()),
    }
}

/// Runs a fixture, which must print what it printed on an H100.
fn run_as_on_the_h100(name: &str) -> Ran {
    let file: PathBuf = [env!("CARGO_MANIFEST_DIR"), "tests/fixtures", name].iter().collect();
    let ran = run(&file, &[], "");
    let expected = std::fs::read_to_string(file.with_extension("out")).unwrap();
    let difference = ran.stdout.lines().zip(expected.lines()).find(|(ours, theirs)| ours != theirs);
    assert!(ran.stdout == expected, "{name}: {difference:?}\n{}", ran.stderr);
    ran
}

#[test]
fn correct_programs_print_their_h100_output_and_get_no_finding() {
    for name in ["floats", "integers", "tiles", "warps"] {
        let ran = run_as_on_the_h100(&format!("programs/{name}.cu"));
        assert_eq!((ran.status, &ran.report["findings"]), (0, &json!([])), "{name}: {}", ran.stderr);
    }
}

#[test]
fn rejected_launches_are_errors_at_their_lines() {
    let ran = run_as_on_the_h100("programs/errors.cu");
    let findings = ran.report["findings"].as_array().unwrap().iter();
    let lines: Vec<_> =
        findings.filter(|finding| finding["reason"] == "launch_error").map(|finding| &finding["line"]).collect();
    assert_eq!((ran.status, lines), (1, vec![&json!(8), &json!(12), &json!(14)]));
}

#[test]
fn the_runtime_answers_as_on_the_h100() {
    run_as_on_the_h100("runtime/answers.cu");
    run_as_on_the_h100("runtime/device.cu");
}

const ECHO: &str = r#"
#include <cstdio>
#include <cstdlib>
#include "stride.h"
__global__ void spread(int *out) { __shared__ int s[64]; s[threadIdx.x * STRIDE] = 1; __syncthreads(); out[threadIdx.x] = s[0]; }
struct Last { ~Last() { puts("destructor"); } } last;
int main(int argc, char **argv) {
  int typed, stored, *out;
  if (scanf("%d", &typed) + fscanf(fopen("data.txt", "r"), "%d", &stored) != 2) return 9;
  cudaMalloc(&out, 128);
  spread<<<1, 32>>>(out);
  fclose(fopen("data.txt", "w"));
  printf("%d %d %s\n", typed, stored, argv[1]);
  exit(atoi(argv[2]));
}"#;

#[test]
fn a_program_gets_its_input_arguments_headers_and_files() {
    let (home, headers) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    let (file, data) = (home.path().join("echo.cu"), home.path().join("data.txt"));
    for (path, text) in [(&file, ECHO), (&data, "34"), (&headers.path().join("stride.h"), "#define STRIDE 2")] {
        std::fs::write(path, text).unwrap();
    }
    let ran = run(&file, &["-I", headers.path().to_str().unwrap(), "--", "-x y", "5"], "12");
    assert_eq!((ran.status, &*ran.stdout), (1, "12 34 -x y\ndestructor\n"), "{}", ran.stderr);
    assert!(ran.stderr.contains("exited with status 5") && ran.stderr.contains("bank conflicts at"), "{}", ran.stderr);
    assert_eq!(std::fs::read_to_string(data).unwrap(), "34");
    let launch = &ran.report["launches"][0];
    let fields = ["kernel", "grid", "block", "shared_wavefronts", "shared_wavefronts_ideal"].map(|key| &launch[key]);
    assert_eq!(json!(fields), json!(["spread", [1, 1, 1], [32, 1, 1], 3, 2]));
}

#[test]
fn a_notebook_runs_whole_or_by_cell() {
    let cells = [
        "%%writefile greet.cu\n#include <cstdio>\nint main(int, char **argv) { puts(argv[1]); }",
        "!nvcc greet.cu -o greet && ./greet hello",
        "%%cuda\nint main() { cudaGraph_t graph; cudaGraphCreate(&graph, 0); }",
    ];
    let home = tempfile::tempdir().unwrap();
    let file = home.path().join("lab.ipynb");
    let cells = cells.map(|source| json!({ "cell_type": "code", "source": source }));
    std::fs::write(&file, json!({ "nbformat": 4, "cells": cells }).to_string()).unwrap();

    let all = run(&file, &[], "");
    assert_eq!((all.status, &*all.stdout), (3, "hello\n"), "{}", all.stderr);
    assert!(
        all.stderr.contains("cudaGraphCreate (cell-3/cell.cu:2)") && all.stderr.contains("1 of 2 programs"),
        "{}",
        all.stderr
    );
    let one = run(&file, &["--cell", "greet.cu", "--", "again"], "");
    assert_eq!((one.status, &*one.stdout), (0, "again\n"), "{}", one.stderr);
    let wrong = run(&file, &["--cell", "other.cu"], "");
    assert!(wrong.status == 2 && wrong.stderr.contains("greet.cu (cell 1)"), "{}", wrong.stderr);
}

#[test]
fn a_missing_file_is_wrong_usage_and_a_broken_one_fails() {
    let home = tempfile::tempdir().unwrap();
    let file = home.path().join("broken.cu");
    assert_eq!(run(&file, &[], "").status, 2);
    std::fs::write(&file, "int main() {\n  return x;\n}\n").unwrap();
    let ran = run(&file, &[], "");
    let finding = &ran.report["findings"][0];
    assert_eq!((ran.status, &finding["reason"], &finding["line"]), (1, &json!("compile_error"), &json!(2)));
}

#[test]
fn a_large_launch_is_unchecked_and_an_endless_one_fails() {
    let source = "__global__ void spin(unsigned turns) { for (volatile unsigned i = 0; i < turns; i += 2) {} }\n\
                  int main(int argc, char **) { spin<<<1000, 32>>>(argc > 1 ? ~0u : 2000); cudaDeviceSynchronize(); }";
    let home = tempfile::tempdir().unwrap();
    let file = home.path().join("spin.cu");
    std::fs::write(&file, source).unwrap();
    let large = run(&file, &["--budget", "100000"], "");
    assert_eq!((large.status, &large.report["findings"]), (3, &json!([])), "{}", large.stderr);
    let endless = run(&file, &["--budget", "100000", "--", "endless"], "");
    assert_eq!(
        (endless.status, &endless.report["findings"][0]["reason"]),
        (1, &json!("timeout")),
        "{}",
        endless.stderr
    );
}
