//! Short programs, each of which differs from a plain one in one way.

use super::{graded, project, result, run, verdict};
use crate::classes::kit::{assert_has, write};
use tempfile::TempDir;

const SUM: &str = "c[i] = a[i] + b[i];";
const LAUNCH: &str = "add<<<(N + 255) / 256, 256>>>(d[0], d[1], d[2], N);";

/// Adds two equal vectors. `launch` stands on line 11.
pub fn vector_add(sum: &str, launch: &str) -> String {
    format!(
        "#include <cstdio>\n#include <cstdlib>\n#define N 1000\n\
         __global__ void add(const int *a, const int *b, int *c, int n) {{\n\
         int i = blockIdx.x * blockDim.x + threadIdx.x; if (i < n) {sum} }}\n\
         int main() {{ static int a[N], c[N]; int *d[3];\n\
         for (int i = 0; i < N; i++) a[i] = i;\n\
         for (int *&p : d) cudaMalloc(&p, sizeof a);\n\
         cudaMemcpy(d[0], a, sizeof a, cudaMemcpyHostToDevice);\n\
         cudaMemcpy(d[1], a, sizeof a, cudaMemcpyHostToDevice);\n\
         {launch}\n\
         cudaMemcpy(c, d[2], sizeof c, cudaMemcpyDeviceToHost);\n\
         for (int *p : d) cudaFree(p);\nputs(\"PASSED\"); }}\n"
    )
}

#[test]
fn the_swap_finds_what_the_programs_own_data_hides() {
    let [right, hidden] = graded("01", [&vector_add(SUM, LAUNCH), &vector_add("c[i] = a[i] + a[i];", LAUNCH)]);
    assert_eq!((right.points, hidden.points), (6.0, 0.0));
    let (earned, lost) = (right.criterion("host_side").unwrap(), hidden.criterion("host_side").unwrap());
    assert_has(&earned.summary, &["`add` (main.cu:11)", "1,000 values on 4 blocks of 256 threads"]);
    assert_eq!([earned.jobs[0].inputs.len(), earned.jobs[0].launches.len(), earned.jobs[0].outputs.len()], [2, 1, 1]);
    let finding = &lost.findings[0];
    assert_eq!(finding.at.as_ref().unwrap().to_string(), "main.cu:5");
    assert_has(&finding.message, &["grader's data", "c[0] is"]);
    assert_has(finding.detail.as_ref().unwrap(), &["expected", "\na ", "\nb "]);
}

#[test]
#[ignore = "slow"]
fn waiting_for_input_timing_loops_and_warm_ups_cost_nothing() {
    let launches = [
        format!("int n = 0; while (scanf(\"%d\", &n) != 1) {{}} {LAUNCH} while (getchar() != '\\n') {{}}"),
        format!("for (int turn = 0; turn < 2000; turn++) {LAUNCH}"),
        format!(
            "int *junk; cudaMalloc(&junk, 4096); add<<<2, 32>>>(junk, junk, junk + 512, 64); cudaFree(junk); {LAUNCH}"
        ),
    ];
    let sources = launches.map(|launch| vector_add(SUM, &launch));
    assert_eq!(graded("01", sources.each_ref().map(String::as_str)).map(|graded| graded.points), [6.0; 3]);
}

#[test]
fn a_launch_inside_a_graph_counts() {
    let launch = "cudaStream_t s; cudaGraph_t g; cudaGraphExec_t x; cudaStreamCreate(&s); \
        cudaStreamBeginCapture(s, cudaStreamCaptureModeGlobal); add<<<4, 256, 0, s>>>(d[0], d[1], d[2], N); \
        cudaStreamEndCapture(s, &g); cudaGraphInstantiate(&x, g, 0); cudaGraphLaunch(x, s);";
    assert_eq!(graded("01", [&vector_add(SUM, launch)]).map(|graded| graded.points), [6.0]);
}

#[test]
#[ignore = "slow"]
fn each_kind_of_mistake_is_named() {
    let cases = [
        (vector_add("c[i] = a[i] * b[i];", LAUNCH), "wrong_output"),
        (vector_add(SUM, "add<<<2, 2048>>>(d[0], d[1], d[2], N);"), "launch_error"),
        (vector_add(SUM, "add<<<4, 256>>>(d[0], d[1], d[2], 1024);"), "memory_error"),
        (vector_add(SUM, LAUNCH).replace("d[1], a, sizeof a", "d[1], a, N"), "memory_error"),
        (vector_add(SUM, LAUNCH).replace("d[2], sizeof c", "d[2], N"), "wrong_output"),
        (vector_add("if (i == 0) for (int j = 0; j < n; j++) c[j] = a[j] + b[j];", LAUNCH), "wrong_launch_shape"),
        (vector_add(SUM, ""), "not_on_gpu"),
        (vector_add(SUM, "oops"), "compile_error"),
    ];
    let graded = graded("01", cases.each_ref().map(|(source, _)| source.as_str()));
    assert_eq!(graded.map(|graded| verdict(&graded, "host_side")), cases.map(|(_, reason)| reason));
}

#[test]
fn a_job_that_cannot_be_identified_goes_to_a_person_with_all_that_was_seen() {
    let [chars] = graded("01", [&vector_add(SUM, LAUNCH).replace("int *", "char *").replace("int a[", "char a[")]);
    assert_eq!([verdict(&chars, "many_blocks"), verdict(&chars, "one_block")], ["pending", "wrong_launch_shape"]);
    let job = &chars.criterion("many_blocks").unwrap().jobs[0];
    assert_eq!((job.inputs.len(), job.launches[0].name.as_str()), (2, "add"));
}

#[test]
#[ignore = "slow"]
fn a_program_that_the_grader_cannot_start_goes_to_a_person() {
    let with = |start: &str| {
        vector_add(SUM, LAUNCH).replace("int main() {", &format!("int main(int argc, char **argv) {{ {start}"))
    };
    let sources =
        ["if (argc < 2 || argv[1][0] != 'g') return 0;", "fgetc(fopen(\"data.txt\", \"r\"));", "return 0;"].map(with);
    let results = graded("01", sources.each_ref().map(String::as_str));
    assert_eq!(results.map(|it| verdict(&it, "many_blocks")), ["pending", "pending", "not_on_gpu"]);
}

#[test]
fn long_vectors_are_not_taken_for_another_type() {
    let long = |sum| vector_add(sum, LAUNCH).replace("int *", "long long *").replace("int a[", "long long a[");
    let graded = graded("01", [&long(SUM), &long("c[i] = 2 * b[i];")]);
    assert_eq!(graded.map(|graded| verdict(&graded, "many_blocks")), ["passed", "wrong_output"]);
}

#[test]
#[ignore = "slow"]
fn a_function_with_a_name_of_the_course_is_only_a_name() {
    let named = |name: &str| vector_add(SUM, LAUNCH).replace("add", name);
    let sources = ["vector_add", "add_one_block"].map(named);
    assert_eq!(graded("01", sources.each_ref().map(String::as_str)).map(|graded| graded.points), [6.0; 2]);
}

#[test]
#[ignore = "slow"]
fn a_count_without_the_last_flag_is_found_unless_the_host_adds_it() {
    let program = |count: &str| {
        format!(
            "#include <cstdio>\n#include <cstdlib>\n\
             __host__ __device__ bool prime(int v) {{ for (int d = 2; d * d <= v; d++) if (v % d == 0) return false; return v > 1; }}\n\
             __global__ void keep(const int *in, int *place, int *out) {{ __shared__ int flag[2048];\n\
             for (int i = threadIdx.x; i < 2048; i += 1024) flag[i] = prime(in[i]);\n__syncthreads();\n\
             for (int i = threadIdx.x; i < 2048; i += 1024) {{ int sum = 0; for (int j = 0; j < i; j++) sum += flag[j];\n\
             place[i] = sum; if (flag[i]) out[sum] = in[i]; }} }}\n\
             int main() {{ static int in[2048], out[2048]; int *d[3], count;\n\
             static_assert(RAND_MAX == 32767); for (int &v : in) v = rand(); in[2047] = 4;\n\
             for (int *&p : d) cudaMalloc(&p, sizeof in);\n\
             cudaMemcpy(d[0], in, sizeof in, cudaMemcpyHostToDevice); keep<<<1, 1024>>>(d[0], d[1], d[2]);\n\
             cudaMemcpy(&count, d[1] + 2047, 4, cudaMemcpyDeviceToHost);\n\
             cudaMemcpy(out, d[2], ({count}) * 4, cudaMemcpyDeviceToHost); }}\n"
        )
    };
    let graded = graded("04", [&program("count"), &program("count + prime(in[2047])")]);
    assert_eq!(graded.map(|graded| verdict(&graded, "single_block")), ["wrong_output", "passed"]);
}

#[test]
#[ignore = "slow"]
fn the_starter_compiles_earns_nothing_and_checks_itself() {
    let dir = TempDir::new().unwrap();
    run(dir.path(), "starter --assignment 01 --whole-program work").expect(0);
    let work = dir.path().join("work");
    assert!(work.join(".github/workflows/grade.yml").exists() && !work.join("vector_add.cu").exists());
    assert_has(&run(&work, "--backend sim").expect(1).out, &["0 of 10 points", "the program has no kernel"]);
    write(&work, &[("kernel.cu", &vector_add(SUM, LAUNCH))]);
    assert_has(&run(&work, "--backend sim").expect(1).out, &["6 of 10 points", "→ kernel add, 4 blocks"]);
    assert_has(
        &run(dir.path(), "starter --assignment 02 --whole-program other").expect(2).err,
        &["no starter for a whole"],
    );
}

#[test]
fn students_get_an_assignment_that_has_only_whole_programs() {
    let (dir, course) = (TempDir::new().unwrap(), project("docs/examples"));
    run(dir.path(), &format!("starter --assignment histogram --course {} work", course.display())).expect(0);
    let sample = course.join("assignments/histogram/samples/private-bins/kernel.cu");
    std::fs::copy(sample, dir.path().join("work/kernel.cu")).unwrap();
    run(&dir.path().join("work"), "--backend sim --out ../out").expect(0);
    assert_eq!(result(dir.path(), "work").points, 10.0);
}

#[test]
fn no_starter_is_written_among_the_courses_own_files() {
    let dir = TempDir::new().unwrap();
    run(dir.path(), "new sq").expect(0);
    for folder in [".", "assignments/sq", "rubrics"] {
        assert_has(
            &run(dir.path(), &format!("starter --assignment sq {folder}")).expect(2).err,
            &["belongs to the course"],
        );
        assert!(!dir.path().join(folder).join(".git").exists());
    }
}

#[test]
#[ignore = "slow"]
fn a_hand_in_with_more_programs_than_are_tried_fails_nothing() {
    let dir = TempDir::new().unwrap();
    for number in 0..13 {
        write(dir.path(), &[(&format!("s/try{number:03}.cu"), "int main() {}\n")]);
    }
    run(dir.path(), "--assignment 01 --out out --backend sim s");
    assert_eq!(verdict(&result(dir.path(), "s"), "many_blocks"), "pending");
}

#[test]
#[ignore = "slow"]
fn a_program_that_is_named_as_a_backup_or_overwritten_in_its_notebook_is_not_lost() {
    let (dir, right, wrong) = (TempDir::new().unwrap(), vector_add(SUM, LAUNCH), vector_add("c[i] = a[i];", LAUNCH));
    let cell = |source: String| serde_json::json!({"cell_type": "code", "source": source});
    let cells = [&right, &wrong]
        .map(|code| [cell(format!("%%writefile add.cu\n{code}")), cell("!nvcc add.cu && ./a.out".into())]);
    let notebook = serde_json::json!({"cells": cells.concat()}).to_string();
    write(
        dir.path(),
        &[("class/a/add.cu", &wrong), ("class/a/async_copy.cu", &right), ("class/b/lab.ipynb", &notebook)],
    );
    run(dir.path(), "--assignment 01 --class class --out out --seed 7 --backend sim").expect(0);
    assert_eq!(["a", "b"].map(|student| verdict(&result(dir.path(), student), "many_blocks")), ["pending", "passed"]);
}

#[test]
#[ignore = "slow"]
fn a_launch_whose_blocks_keep_ending_is_unchecked_at_the_budget_and_one_that_is_stuck_fails() {
    let dir = TempDir::new().unwrap();
    let (long, endless) = ("for (volatile int k = 0; k < 9000; k++) {}", "for (volatile int k = 0; k < 9; k *= 2) {}");
    let launch = "add<<<N / 20, 20>>>(d[0], d[1], d[2], N);";
    for (student, delay) in [("long", long), ("endless", endless)] {
        let source = vector_add(&format!("{{ {delay} {SUM} }}"), launch);
        write(dir.path(), &[(&format!("class/{student}/main.cu"), &source)]);
    }
    run(dir.path(), "--assignment 01 --class class --out out --backend sim --time-factor 0.02").expect(3);
    let verdicts = ["long", "endless"].map(|student| verdict(&result(dir.path(), student), "many_blocks"));
    assert_eq!(verdicts, ["unchecked", "timeout"]);
}
