//! `grade doctor`: what this machine can check, and how to get the rest. It tries each tool for real.

use super::options::MachineArgs;
use crate::compile::build::{Entry, Library, Request};
use crate::compile::toolchain::{Tool, Toolchain};
use crate::execute::cudart::Device;
use crate::execute::device::Choice;
use crate::execute::device::gpu::{self, ncu, sanitizer};
use crate::execute::worker::protocol::{self, Call, Reply, Setup};
use crate::execute::worker::{Executor, Wrapper};
use crate::model::evidence::Evidence;
use crate::model::snapshot::Snapshot;
use crate::model::values::Element;
use crate::sandbox::{Limits, Sandbox};
use crate::util::error::{Error, Exit, OrTrouble, Trouble};
use crate::util::scratch::Scratch;
use crate::workflow::pipeline::{ToolOptions, Tools};
use std::path::Path;
use std::sync::Arc;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    machine: MachineArgs,
}

const PROBE: &str = r#"
__device__ int last;
__global__ void rotate() {
  __shared__ int values[32];
  values[threadIdx.x] = threadIdx.x;
  __syncthreads();
  if (int next = values[(threadIdx.x + 1) % 32]; threadIdx.x == 30) last = next;
}
extern "C" int probe() {
  int value = 0;
  rotate<<<1, 32>>>();
  cudaMemcpyFromSymbol(&value, last, sizeof value);
  return value;
}
"#;
const PROBE_ANSWER: f64 = 31.0;

/// Prints one line, and says whether the thing works.
fn line(name: &str, state: Result<String, Trouble>, without: &str) -> bool {
    match &state {
        Ok(detail) => anstream::println!("ok       {name:<18} {detail}"),
        Err(Trouble { what, remedy }) => {
            anstream::println!("missing  {name:<18} {what}");
            let more = [
                Some(without.to_owned()).filter(|text| !text.is_empty()),
                remedy.as_ref().map(|remedy| format!("remedy: {remedy}")),
            ];
            more.iter().flatten().for_each(|text| anstream::println!("{:28}{text}", ""));
        }
    }
    state.is_ok()
}

pub fn run(args: Args) -> Result<Exit, Error> {
    let nothing = "nothing can be checked without it";
    let toolchain = Toolchain::find(!args.machine.offline);
    let compiles = line(
        "nvcc",
        toolchain.map(|toolchain| format!("{} at {}", toolchain.version(), toolchain.nvcc().display())),
        nothing,
    );
    let program = std::env::current_exe().or_trouble("find the grade binary")?;
    for protection in Sandbox::new(program.clone(), false).or_else(|_| Sandbox::new(program, true))?.protections() {
        let state = if protection.in_force {
            Ok(protection.detail.to_owned())
        } else {
            Err(Trouble::new("not in force").remedy(protection.detail))
        };
        line(protection.name, state, "");
    }
    let open = |backend| Tools::open(ToolOptions { backend, ..args.machine.tools() });
    let folder = Scratch::new()?;
    let simulates = compiles && {
        let tried = open(Choice::Sim).and_then(|tools| Probe::build(tools, &folder.path().join("sim"))?.run());
        line(
            "simulator",
            tried.map(|()| "checks outputs, races, memory errors, streams and bank conflicts".into()),
            nothing,
        )
    };

    let opened = gpu::probe().and_then(|_| open(Choice::Gpu));
    let without = match opened {
        Ok(_) => "hand-ins are unchecked, unless --backend sim is given",
        Err(_) => {
            "the simulator grades instead, and one hand-in on smaller cases unless --full is given; \
             speed is unchecked, and the largest cases stay open until you grade with --without-gpu"
        }
    };
    let on_gpu = opened.and_then(|tools| Probe::build(tools, &folder.path().join("gpu")));
    let tried = on_gpu.as_ref().map_err(Clone::clone).and_then(|probe| {
        let (name, count) = (probe.tools.machine.name(), gpu::probe()?.count);
        probe.run().map(|()| format!("{count} × {name}, for the real sizes"))
    });
    let has_gpu = line("GPU", tried, without);
    if let Some(probe) = on_gpu.ok().filter(|_| has_gpu) {
        line(
            "ncu",
            probe.ncu().map(|()| "measures bank conflicts".into()),
            "the simulator counts bank conflicts instead",
        );
        let without = "code that the simulator cannot run is unchecked";
        line(
            "compute-sanitizer",
            probe.sanitizer().map(|()| "checks code that the simulator cannot run".into()),
            without,
        );
    }
    let can_grade = if args.machine.backend == Choice::Gpu { has_gpu } else { simulates };
    Ok(if can_grade { Exit::Success } else { Exit::Unchecked })
}

/// A tiny hand-in that goes the way of a real one.
struct Probe {
    tools: Tools,
    library: Arc<Library>,
}

impl Probe {
    fn build(tools: Tools, folder: &Path) -> Result<Self, Trouble> {
        std::fs::create_dir(folder).or_trouble("make a folder to build in")?;
        let snapshot = Snapshot { files: [("probe.cu".to_owned(), PROBE.into())].into(), ..Snapshot::default() };
        let entries = ["probe".to_owned()];
        let request = Request { strict: true, ..Request::new(&snapshot, &entries, folder) };
        match tools.compiler.build(&request)?.entries.remove("probe") {
            Some(Entry::Ready(library)) => Ok(Self { tools, library }),
            Some(Entry::Rejected(findings)) if !findings.is_empty() => {
                Err(Trouble::new(format!("nvcc rejects a correct program: {}", findings[0].message)))
            }
            _ => Err(Trouble::new("nvcc built nothing")),
        }
    }

    fn setup(&self) -> (Setup, Call) {
        let simulator = Device::Sim { jobs: 1, launch_budget: 1 << 20, call_budget: 1 << 10, devices: Some(1) };
        let device = self.tools.machine.gpu().map_or(simulator, |gpu| Device::Gpu {
            libcudart: gpu.libcudart.clone(),
            visible: None,
            blocking_sync: false,
        });
        let setup = Setup::of(&self.library, device);
        let entry = protocol::Entry::Function { returns: Some(("value".into(), Element::I32)) };
        (setup, Call::of("probe", entry))
    }

    fn run(&self) -> Result<(), Trouble> {
        let ((setup, call), mut bytes) = (self.setup(), Vec::new());
        let mut session = self.tools.launcher.start(&setup, &Limits::default(), None)?;
        session.call(&call);
        match session.receive(&mut bytes, size_of::<i32>()) {
            Ok(Reply::Output { .. }) if Element::I32.number(&bytes) == PROBE_ANSWER => Ok(()),
            Ok(Reply::Trouble(trouble) | Reply::FinalReport(Evidence { trouble: Some(trouble), .. })) => Err(trouble),
            other => Err(Trouble::new(format!(
                "a correct program went wrong: {other:?} {}",
                session.finish()?.stderr.text()
            ))),
        }
    }

    fn under(&self, tool: Result<&Tool, Trouble>, args: &[&str], log: &str) -> Result<(String, String), Trouble> {
        let (setup, call) = self.setup();
        self.tools.launcher.run_under(&Wrapper { tool: tool?, args, log }, &setup, &[call], &Limits::default())
    }

    fn ncu(&self) -> Result<(), Trouble> {
        let tool = self.tools.machine.gpu().and_then(|gpu| gpu.ncu.as_ref()).ok_or_else(ncu::missing);
        let (log, console) = self.under(tool, ncu::BY_LINE, ncu::LOG)?;
        ncu::read(&log, &console, &self.library.source_root).map(drop)
    }

    fn sanitizer(&self) -> Result<(), Trouble> {
        let tool = self.tools.machine.gpu().and_then(|gpu| gpu.sanitizer.as_ref()).ok_or_else(sanitizer::missing);
        sanitizer::read(&self.under(tool, &sanitizer::passes()[0], sanitizer::LOG)?.0, &self.library.source_root)
            .map(drop)
    }
}
