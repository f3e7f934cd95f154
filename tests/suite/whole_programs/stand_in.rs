//! The judge's dealings with a GPU, on a machine without one: a second simulator stands in for it.

use crate::classes::kit::{assert_has, write};
use grade::internals::assignment::Catalog;
use grade::internals::compile::build::Compiler;
use grade::internals::compile::toolchain::{Tool, Toolchain};
use grade::internals::execute::cudart::Device;
use grade::internals::execute::device::Machine;
use grade::internals::execute::device::gpu::Gpu;
use grade::internals::execute::worker::protocol::{Call, Order, Reply, Setup};
use grade::internals::execute::worker::{Executor, Folder, Launcher, Session, Wrapper};
use grade::internals::judge::RULES;
use grade::internals::judge::{Judge, Settings};
use grade::internals::model::evidence::step::Step;
use grade::internals::model::result::{CriterionResult, Status};
use grade::internals::model::snapshot::Snapshot;
use grade::internals::sandbox::{Finished, Limits, Sandbox};
use grade::internals::util::error::Trouble;
use std::path::Path;

const ASSIGNMENT: &str = r#"version = 1
title = "Doubling"
parameters.n = "i32"
generators.any = { range = [-99, 99] }
inputs.a = { type = "i32", count = "n", generator = "any" }
outputs.b = { type = "i32", count = "n" }
parts.once = { reference = "twice" }
parts.series = { reference = "twice", whole_program = { runs = 8 } }
[whole_program]
[references.twice]
source = "twice.cu"
launches = [{ kernel = "twice", grid = "ceil(n / 64)", block = 64, args = ["a", "b", "n"] }]
"#;
const RUBRIC: &str = "version = 1\ncriterion = [{ id = 'once', title = 'T', points = 1, part = 'once' },\n\
    { id = 'series', title = 'T', points = 1, part = 'series' }]";
const KERNEL: &str = "extern \"C\" __global__ void twice(const int *a, int *b, int n) {\n\
    int i = blockIdx.x * 64 + threadIdx.x; if (i < n) b[i] = 2 * a[i]; }\n";
const MAIN: &str = "int main() { int h[100], *a, *b; cudaMalloc(&a, 400); cudaMalloc(&b, 400);\n\
    for (int run = 0; run < 8; run++) { for (int &v : h) v = rand() % 99;\n\
    cudaMemcpy(a, h, 400, cudaMemcpyDefault); twice<<<2, 64>>>(a, b, 100); cudaMemcpy(h, b, 400, cudaMemcpyDefault); } }";

/// The stand-in gets this many launches right, and a bit of each later output wrong.
pub struct StandIn(pub Launcher, pub usize);

/// The same, where the simulator cannot run the code and compute-sanitizer finds nothing.
struct Unsupported(StandIn);

impl Executor for Unsupported {
    fn start(&self, setup: &Setup, limits: &Limits, folder: Option<Folder>) -> Result<Box<dyn Session>, Trouble> {
        match setup.device {
            Device::Sim { .. } => Err(Trouble::new("the simulator does not support this")),
            Device::Gpu { .. } => self.0.start(setup, limits, folder),
        }
    }

    fn run_under(&self, _: &Wrapper, _: &Setup, _: &[Call], _: &Limits) -> Result<(String, String), Trouble> {
        Ok(("========= ERROR SUMMARY: 0 errors\n".into(), String::new()))
    }
}

struct Faulty {
    real: Box<dyn Session>,
    right_launches: usize,
    is_wrong: bool,
}

impl Executor for StandIn {
    fn start(&self, setup: &Setup, limits: &Limits, folder: Option<Folder>) -> Result<Box<dyn Session>, Trouble> {
        if matches!(setup.device, Device::Sim { .. }) {
            return self.0.start(setup, limits, folder);
        }
        let device = Device::Sim { jobs: 1, launch_budget: 1 << 20, call_budget: 1 << 20, devices: Some(1) };
        let real = self.0.start(&Setup { device, ..setup.clone() }, limits, folder)?;
        Ok(Box::new(Faulty { real, right_launches: self.1, is_wrong: false }))
    }

    fn run_under(&self, _: &Wrapper, _: &Setup, _: &[Call], _: &Limits) -> Result<(String, String), Trouble> {
        Err(Trouble::new("the stand-in has no tools"))
    }
}

impl Session for Faulty {
    fn call(&mut self, call: &Call) {
        self.real.call(call);
    }

    fn order(&mut self, order: Order, bytes: &[u8]) {
        self.real.order(order, bytes);
    }

    fn receive(&mut self, bytes: &mut Vec<u8>, max_bytes: usize) -> std::io::Result<Reply> {
        let reply = self.real.receive(bytes, max_bytes)?;
        if let Reply::Paused(step) = &reply {
            let is_after_launch = matches!(**step, Step::AfterLaunch(_));
            self.is_wrong = is_after_launch && self.right_launches == 0;
            self.right_launches = self.right_launches.saturating_sub(is_after_launch.into());
        }
        bytes.first_mut().into_iter().for_each(|byte| *byte ^= u8::from(self.is_wrong));
        Ok(reply)
    }

    fn finish(self: Box<Self>) -> Result<Finished, Trouble> {
        self.real.finish()
    }
}

fn judge(right_launches: usize) -> [CriterionResult; 2] {
    let dir = tempfile::tempdir().unwrap();
    let course = [
        ("assignments/x/assignment.toml", ASSIGNMENT),
        ("rubrics/x.toml", RUBRIC),
        ("reference-kernels/twice.cu", KERNEL),
    ];
    write(dir.path(), &course);
    judge_in(dir.path(), "x", ("main.cu", [KERNEL, MAIN].concat()), right_launches).try_into().unwrap()
}

pub fn judge_in(course: &Path, id: &str, file: (&str, String), right_launches: usize) -> Vec<CriterionResult> {
    judge_with(course, id, file, true, |launcher| StandIn(launcher, right_launches))
}

fn judge_with<E: Executor>(
    course: &Path,
    id: &str,
    (name, code): (&str, String),
    inspect: bool,
    executor: impl FnOnce(Launcher) -> E,
) -> Vec<CriterionResult> {
    let (program, assignment) =
        (env!("CARGO_BIN_EXE_grade"), Catalog::open(course, RULES).unwrap().assignment(id).unwrap());
    let sandbox = Sandbox::new(program.into(), true).unwrap();
    let compiler =
        Compiler { toolchain: Toolchain::find(true).unwrap(), sandbox: sandbox.clone(), arch: 90, card: None };
    let executor = executor(Launcher { sandbox, program: program.into() });
    let files = [(name.to_owned(), code.into())].into();
    let settings =
        Settings { seed: 7, full: false, inspect, jobs: 1, allowance: Default::default(), time_available: None };
    let sanitizer = Some(Tool { path: "compute-sanitizer".into(), readable: Vec::new() });
    let mut gpu = Gpu::absent();
    gpu.sanitizer = sanitizer;
    let machine = Machine::Gpu(Box::new(gpu));
    let judge = Judge::new(&assignment, &machine, &compiler, &executor, settings);
    judge.judge(&Snapshot { files, ..Snapshot::default() }).unwrap().criteria
}

#[test]
#[ignore = "slow"]
fn code_that_the_simulator_cannot_run_goes_to_a_person_unless_compute_sanitizer_is_to_do() {
    let course = crate::gate::Course::new();
    course.edit("assignments/sq/assignment.toml", ", size = \"full\"", "");
    let status = |inspect| {
        let file = ("kernel.cu", crate::gate::RIGHT.to_owned());
        judge_with(&course.path(""), "sq", file, inspect, |it| Unsupported(StandIn(it, usize::MAX)))[0].status
    };
    assert_eq!([true, false].map(status), [Status::Pending, Status::Passed]);
}

#[test]
#[ignore = "slow"]
fn the_gpu_has_the_last_word_on_a_swapped_job_and_on_every_run_of_a_series() {
    let [once, series] = judge(usize::MAX);
    assert_eq!([once.status, series.status], [Status::Passed; 2]);
    assert_has(&series.summary, &["8 right runs on 8 sets of data"]);

    let [once, series] = judge(6);
    assert_eq!([once.status, series.status], [Status::Passed, Status::Failed]);
    assert_has(&series.summary, &["in run 6 of the series"]);
    assert_eq!(judge(0)[0].status, Status::Failed);
}
