//! `grade run`, as a user starts it.

use crate::classes::kit::{assert_has, grade, write};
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
#[ignore = "slow"]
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

#[test]
fn packed_instructions_agree_with_the_hosts_arithmetic() {
    assert_eq!(run_as_on_the_h100("programs/packed.cu").report["findings"], json!([]));
}

#[test]
#[ignore = "slow"]
fn further_generators_give_curands_numbers() {
    assert_eq!(run_as_on_the_h100("libraries/generators.cu").report["findings"], json!([]));
}

#[test]
#[ignore = "slow"]
fn slips_get_their_remedies_at_their_lines() {
    let file = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/runtime/slips.cu");
    let reports = [&["-DTEMPLATE"][..], &["-DBROKEN"], &[]].map(|args| run(&file, args, "").report);
    let findings = Vec::from_iter(reports.iter().flat_map(|report| report["findings"].as_array().unwrap()));
    for (line, number) in std::fs::read_to_string(&file).unwrap().lines().zip(1..) {
        let here = Vec::from_iter(findings.iter().filter(|finding| finding["line"] == number));
        let has = |words| here.iter().any(|finding| finding["hint"].as_str().is_some_and(|hint| hint.contains(words)));
        assert!(line.split_once("  //= ").map_or(here.is_empty(), |(_, words)| has(words)), "{line}: {here:?}");
    }
}

#[test]
fn graphs_answer_as_on_the_h100_and_race_nowhere() {
    // One line is not an H100's, which lets `cudaGraphExecNodeSetParams` set an empty node.
    let ran = run_as_on_the_h100("runtime/graphs.cu");
    let findings = ran.report["findings"].as_array().unwrap();
    assert!(findings.iter().all(|finding| finding["reason"] != "race"), "{}", ran.stderr);
}

const TIMED: &str = r#"
#include <cstdio>
__constant__ int step;
__global__ void work(const int *in, int *out) {
  int value = in[threadIdx.x];
  for (int i = 0; i < 2000; i++) value = (value * 5 + step) % 1009;
  out[threadIdx.x] = value;
}
int main() {
  int *in, *out, given = 0, factor = 0, got, wrong = 0;
  cudaMalloc(&in, 1024), cudaMalloc(&out, 1024), cudaMemset(in, 0, 1024);
  for (int round = 1; round <= 16; round++) {
    if (round == 1 || round == 5) cudaMemcpyToSymbol(step, &++factor, 4);
    if (round == 8) cudaMemcpy(in, &++given, 4, cudaMemcpyHostToDevice);
    int *to = round < 11 ? out : in, value = given;
    cudaMemset(out, 0, 1024), work<<<1, 256>>>(in, to), cudaMemcpy(&got, to, 4, cudaMemcpyDeviceToHost);
    for (int i = 0; i < 2000; i++) value = (value * 5 + factor) % 1009;
    wrong += got != value, given = to == in ? value : given;
  }
  printf("%d\n", wrong);
}"#;

#[test]
fn a_repeated_launch_follows_every_change_of_its_data() {
    let home = tempfile::tempdir().unwrap();
    std::fs::write(home.path().join("timed.cu"), TIMED).unwrap();
    let ran = run(&home.path().join("timed.cu"), &[], "");
    assert_eq!((ran.status, &*ran.stdout), (0, "0\n"), "{}", ran.stderr);
    let launches = ran.report["launches"].as_array().unwrap();
    assert!(launches.len() == 16 && launches.iter().all(|launch| launch["profile"] == launches[0]["profile"]));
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
fn a_program_finds_its_input_in_the_folder_data() {
    let home = tempfile::tempdir().unwrap();
    let text = "#include <fstream>\n\
        bool has(std::string folder) { return !!std::ifstream(\"./\" + folder + \"in.pgm\"); }\n\
        int main() { return has(\"d\" \"ata/\") + 2 * has(\"o\" \"ther/\"); }";
    for (name, text) in [("main.cpp", text), ("data/in.pgm", ""), ("other/in.pgm", "")] {
        let path = home.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).and_then(|()| std::fs::write(&path, text)).unwrap();
    }
    assert_has(&run(&home.path().join("main.cpp"), &[], "").stderr, &["exited with status 1"]);
}

#[test]
#[ignore = "slow"]
fn a_notebook_runs_whole_or_by_cell() {
    let cells = [
        "%%writefile greet.cu\n#include <cstdio>\nint main(int, char **argv) { puts(argv[1]); }",
        "!nvcc greet.cu -o greet && ./greet hello",
        "%%cuda\nint main() { cudaIpcCloseMemHandle(0); }",
    ];
    let home = tempfile::tempdir().unwrap();
    let file = home.path().join("lab.ipynb");
    let cells = cells.map(|source| json!({ "cell_type": "code", "source": source }));
    std::fs::write(&file, json!({ "nbformat": 4, "cells": cells }).to_string()).unwrap();

    let all = run(&file, &[], "");
    assert_eq!((all.status, &*all.stdout), (3, "hello\n"), "{}", all.stderr);
    assert!(
        all.stderr.contains("cudaIpcCloseMemHandle (cell-3/cell.cu:2)") && all.stderr.contains("1 of 2 programs"),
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
#[ignore = "slow"]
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

/// A textbook's layout: chapters beside a common folder, and device code in two files.
#[test]
#[ignore = "slow"]
fn files_are_built_together_as_an_nvcc_line_says() {
    let main = "#include <cstdio>\n#include \"../common/book.h\"\n#include \"fill.cuh\"\n\
                int main() { int *p; cudaMallocManaged(&p, 8); fill<<<1, THREADS>>>(p); cudaDeviceSynchronize();\n\
                printf(\"%d %s %ld\\n\", p[1], WORD, __cplusplus); }";
    let kernel = "__global__ void fill(int *p) {\n\t  p[threadIdx.x] = twice(threadIdx.x + 20);\n}";
    let top = tempfile::tempdir().unwrap();
    let files = [
        ("ch 1/main.cu", main),
        ("ch 1/twice.cu", "#include \"../common/book.h\"\n__device__ int twice(int x) { return 2 * x; }"),
        ("ch 1/greet.c", "#include <stdio.h>\n__attribute__((constructor)) static void greet() { puts(\"first\"); }"),
        ("common/book.h", "__device__ int twice(int);"),
        ("include/fill.cuh", kernel),
    ];
    write(top.path(), &files);
    let [main, twice, greet, include] =
        ["ch 1/main.cu", "ch 1/twice.cu", "ch 1/greet.c", "include"].map(|path| top.path().join(path));
    let [main_text, twice, greet, include] = [&main, &twice, &greet, &include].map(|path| path.to_str().unwrap());
    let flags = ["-I", include, "-DWORD=\"a, $b\"", "-D", "THREADS=2", "-std=c++14", "-rdc=true", "-arch", "sm_35"];
    let ran = run(Path::new(twice), &[&flags[..], &[main_text, greet, "-lm", "-o", "app"]].concat(), "");
    assert_eq!((ran.status, &*ran.stdout), (0, "first\n42 a, $b 201402\n"), "{}", ran.stderr);
    assert_has(&ran.stderr, &["not followed: -arch sm_35 ("]);
    assert_eq!(ran.report["programs"][0]["not_followed"].as_array().unwrap().len(), 1);

    // A folder gives what is needed and names the rest. Paths lead from the working folder.
    let ran = grade(&top.path().join("ch 1"), "run . -I ../include -DWORD=0 -DTHREADS=3 --backend sim", &[]).expect(1);
    assert_has(
        &ran.err,
        &["\n../include/fill.cuh:2:4: error[memory_error]: ", "no working part needs them: ch 1/greet.c"],
    );
}

#[test]
fn a_folder_has_a_program_for_each_main_and_named_files_have_one() {
    let top = tempfile::tempdir().unwrap();
    let main = |word| format!("void say(const char *);\nint main() {{ say(\"{word}\"); }}");
    let say = "#include <stdio.h>\n// For main() to call.\nvoid say(const char *word) { puts(word); }";
    write(
        top.path(),
        &[("a.c", &main("a")), ("b/b.c", &main("b")), ("say.c", say), ("Makefile", ""), ("none/x.h", "")],
    );
    let run = |arguments: &str| grade(top.path(), &format!("run --backend sim {arguments}"), &[]);
    let all = run(".").expect(0);
    assert_eq!(all.out, "a\nb\n");
    assert_has(&all.err, &["2 of 2 programs", "not followed: Makefile"]);
    assert_has(
        &run("a.c b/b.c say.c").expect(1).err,
        &["b/b.c:2:1: error[compile_error]: multiple definition of `main`"],
    );
    assert_has(&run("a.c").expect(1).err, &["a.c:2:1: error", "name the file that defines it"]);
    assert_has(&run("a.c say.c -lno_such_thing").expect(3).err, &["lacks the library of -lno_such_thing"]);
    write(top.path(), &[("show.c", "void glClear(int);\nint main() { glClear(0); }")]);
    assert_has(&run("show.c").expect(3).err, &["`glClear` (show.c:2) needs OpenGL"]);
    for (arguments, words) in [
        (". -- 1", "several programs"),
        ("none", "no source file in it has a main"),
        ("none/x.h", "it is a header"),
        ("a.c Makefile", "cannot run Makefile"),
        ("a.c --cell 1", "for notebooks"),
    ] {
        assert_has(&run(arguments).expect(2).err, &[words]);
    }
}

#[test]
fn a_notebooks_compiler_lines_are_followed_and_never_executed() {
    let home = tempfile::tempdir().unwrap();
    let (file, trace) = (home.path().join("lab.ipynb"), home.path().join("executed"));
    let cells = [
        "%%writefile size.c\nint size() { return N; }".to_owned(),
        "%%writefile main.c\n#include <stdio.h>\nint size();\nint main(int c, char **v) { printf(\"%d %d %s\\n\", N, size(), v[1]); }"
            .into(),
        "!nvcc -c size.c -DN=1\n!nvcc -O2 -DN=128 main.c size.o -o a && ./a x".into(),
        format!("!nvcc -DN={{n}} -ccbin $(touch {}) *.c -o a && ./a y", trace.display()),
    ];
    let cells = cells.map(|source| json!({ "cell_type": "code", "source": source }));
    std::fs::write(&file, json!({ "nbformat": 4, "cells": cells }).to_string()).unwrap();

    let ran = run(&file, &[], "");
    assert_eq!((ran.status, &*ran.stdout, &ran.report["findings"]), (3, "128 1 x\n", &json!([])), "{}", ran.stderr);
    assert_has(&ran.stderr, &["main.c (-DN=128) x", "not followed: -O2", "-ccbin", "unchecked: without -DN={n}"]);
    let ran = run(&file, &["-DN=7"], "");
    assert_eq!((ran.status, ran.stdout.lines().next()), (0, Some("7 7 x")), "{}", ran.stderr);
    assert!(!trace.exists());
}

const TO_LEARN_FROM: &str = r#"// </code><script>alert(1)</script>
template <int STRIDE> __global__ void spread(int *out) {
  __shared__ int s[64];
  s[threadIdx.x * 2] = 1;
  __syncthreads();
  out[threadIdx.x * STRIDE] = s[0];
}
int main() {
  int *out; cudaMalloc(&out, 4096); cudaStream_t a, b; cudaStreamCreate(&a); cudaStreamCreate(&b);
  spread<4><<<1, 32, 0, a>>>(out);
  spread<1><<<1, 32, 0, b>>>(out + 512);
  cudaFree(out);
}"#;

#[test]
fn the_page_shows_lines_streams_banks_and_sectors() {
    let home = tempfile::tempdir().unwrap();
    let (file, page) = (home.path().join("<img src=x>.cu"), home.path().join("new/page.html"));
    std::fs::write(&file, TO_LEARN_FROM).unwrap();
    let ran = run(&file, &["--html", page.to_str().unwrap(), "--", "<iframe>"], "");
    assert_eq!(ran.status, 0, "{}", ran.stderr);
    let page = scraper::Html::parse_document(&std::fs::read_to_string(page).unwrap());
    let select = |selector: &str| Vec::from_iter(page.select(&scraper::Selector::parse(selector).unwrap()));
    let texts = |selector: &str| Vec::from_iter(select(selector).iter().map(|it| it.text().collect::<String>()));

    assert!(select("script, img, iframe, [src], a[href]:not([href^='#'])").is_empty());
    assert_eq!(texts(".source .line code"), Vec::from_iter(TO_LEARN_FROM.lines()));
    assert!(select("a[href]").iter().all(|link| select(link.attr("href").unwrap()).len() == 1));
    assert_eq!(texts("#run1-0-4 [data-name=wavefronts]"), ["4(2.0×)"]);
    assert_eq!(texts("#run1-0-6 [data-name=sectors]"), ["20(2.5×)"]);
    assert_eq!(texts(".streams > b"), ["host", "stream 1", "stream 2"]);
    let places = Vec::from_iter(select(".streams .kernel").iter().map(|it| it.attr("style").unwrap()));
    assert_eq!(places, ["grid-area: 2 / 2", "grid-area: 3 / 2"]);
    assert_eq!([".banks .waits", ".sectors li", ".sectors g"].map(|selector| select(selector).len()), [16, 16, 32]);
    assert_has(&texts(".sectors figcaption")[0], &["16 sectors where 4 would do", "16 bytes apart"]);
}
