//! What the judge makes of a GPU's evidence, on a machine without a GPU.
//!
//! `tests/fixtures/recorded/` holds what a real one answered. If the judge comes to ask it something else, record
//! again on a machine with a GPU, ncu and compute-sanitizer:
//!
//! ```sh
//! GRADE_TEST_RECORD=tests/fixtures/recorded cargo test --test suite -- --ignored the_same_verdicts_on_a_gpu
//! ```

mod recording;
mod runs;
mod tool_logs;

use crate::classes::kit::write;
use grade::internals::assignment::Catalog;
use grade::internals::compile::toolchain::{Tool, Toolchain};
use grade::internals::execute::device::Machine;
use grade::internals::execute::device::gpu::Gpu;
use grade::internals::execute::worker::{Executor, Launcher};
use grade::internals::judge::{Judge, Judgement, RULES, Settings};
use grade::internals::model::result::CriterionResult;
use grade::internals::model::snapshot::Snapshot;
use grade::internals::sandbox::Sandbox;

const ASSIGNMENT: &str = r#"version = 1
title = "Transposed tiles"
parameters.n = "i32"
generators.any = { range = [-9999, 9999] }
inputs.in = { type = "i32", count = "n * 1024", generator = "any" }
outputs.out = { type = "i32", count = "n * 1024" }
[references.plain]
source = "plain.cu"
launches = [{ kernel = "plain", grid = "n", block = [32, 32], args = ["in", "out"] }]
[parts.transpose]
kernel = "transpose"
grid = "n"
block = [32, 32]
args = ["in", "out"]
reference = "plain"
cases = [{ name = "one tile", with = { n = 1 } }, { name = "two tiles", with = { n = 2 } }]
"#;
const RUBRIC: &str = "version = 1\ncriterion = [{ id = 'right', title = 'T', points = 1, part = 'transpose' },\n\
    { id = 'banks', title = 'T', points = 1, part = 'transpose', bank_conflicts = { pass = 1.15, fail = 2 } }]";
const REFERENCE: &str = "extern \"C\" __global__ void plain(const int *in, int *out) {
    int x = threadIdx.x, y = threadIdx.y, base = blockIdx.x * 1024;
    out[base + y * 32 + x] = in[base + x * 32 + y];
}";
const RIGHT: &str = "__global__ void transpose(const int *in, int *out) {
    __shared__ int tile[32][33];
    int x = threadIdx.x, y = threadIdx.y, base = blockIdx.x * 1024;
    tile[y][x] = in[base + y * 32 + x];
    __syncthreads();
    out[base + y * 32 + x] = tile[x][y];
}
";

/// Who looks for races and memory errors.
#[derive(Clone, Copy, PartialEq)]
enum Checker {
    Simulator,
    Sanitizer,
}

/// A GPU that no driver stands behind, with those of NVIDIA's tools that are named.
fn absent_gpu(tools: &[&str]) -> Machine {
    let tool = |name: &str| tools.contains(&name).then(|| Tool { path: name.into(), readable: Vec::new() });
    let mut gpu = Gpu::absent();
    (gpu.ncu, gpu.sanitizer) = (tool("ncu"), tool("compute-sanitizer"));
    Machine::Gpu(Box::new(gpu))
}

const BOTH_TOOLS: &[&str] = &["ncu", "compute-sanitizer"];

fn judge<E: Executor>(
    machine: &Machine,
    (name, code): (&str, &str),
    checker: Checker,
    executor: impl FnOnce(Launcher) -> E,
) -> Judgement {
    let (course, program) = (tempfile::tempdir().unwrap(), env!("CARGO_BIN_EXE_grade"));
    write(
        course.path(),
        &[
            ("assignments/x/assignment.toml", ASSIGNMENT),
            ("rubrics/x.toml", RUBRIC),
            ("reference-kernels/plain.cu", REFERENCE),
        ],
    );
    let assignment = Catalog::open(course.path(), RULES).unwrap().assignment("x").unwrap();
    let sandbox = Sandbox::new(program.into(), true).unwrap();
    let compiler = machine.compiler(Toolchain::find(true).unwrap(), sandbox.clone(), None);
    let (executor, inspect) = (executor(Launcher { sandbox, program: program.into() }), checker == Checker::Simulator);
    let settings =
        Settings { seed: 7, full: false, inspect, jobs: 1, allowance: Default::default(), time_available: None };
    let snapshot = Snapshot { files: [(name.to_owned(), code.into())].into(), ..Snapshot::default() };
    Judge::new(&assignment, machine, &compiler, &executor, settings).judge(&snapshot).unwrap()
}

/// Each criterion's reason and line, or else its status.
fn verdicts(judgement: &Judgement) -> String {
    let verdict =
        |criterion: &CriterionResult| match (criterion.reason, criterion.summarised().and_then(|it| it.at.as_ref())) {
            (Some(reason), Some(at)) => format!("{:?} as {reason} in line {}", criterion.status, at.line),
            _ => format!("{:?}", criterion.status),
        };
    Vec::from_iter(judgement.criteria.iter().map(verdict)).join(", ")
}
