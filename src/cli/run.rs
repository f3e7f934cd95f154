//! `grade run`

use super::diagnostics;
use super::options::MachineArgs;
use crate::execute::cudart::Device;
use crate::sandbox::Limits;
use crate::util::error::{Error, Exit};
use crate::workflow::pipeline::Tools;
use crate::workflow::standalone::{self, ChosenLimits, Program, Runner, Wanted};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::Duration;

const USUAL_SECONDS: u32 = 600;
const USUAL_BUDGET: u64 = 4_000_000_000;

#[derive(clap::Args)]
pub struct Args {
    /// The source files of a program, a folder of programs, or a notebook
    #[arg(value_name = "FILE", required = true)]
    files: Vec<PathBuf>,
    /// Run only this program of a notebook: its file's name or its cell's number
    #[arg(long, value_name = "FILE.cu")]
    cell: Option<String>,
    /// Look for headers here too
    #[arg(short = 'I', value_name = "DIR")]
    include: Vec<PathBuf>,
    /// Options of nvcc; -DNAME=VALUE, -lNAME, -std=c++20 and the like may also stand by themselves
    #[arg(long, value_name = "OPTIONS", allow_hyphen_values = true)]
    nvcc: Vec<String>,
    /// Write one page with each line's figures, the streams and the worst accesses
    #[arg(long, value_name = "FILE.html")]
    html: Option<PathBuf>,
    /// Write the findings, launches and copies as JSON
    #[arg(long, value_name = "FILE.json")]
    report: Option<PathBuf>,
    /// Run in this folder, which the program may change [default: a temporary one]
    #[arg(long, value_name = "DIR")]
    work_dir: Option<PathBuf>,
    /// Stop a program after this long, as a failure [default: after 600, as unchecked]
    #[arg(long, value_name = "SECONDS", value_parser = clap::value_parser!(u32).range(1..))]
    timeout: Option<u32>,
    /// Stop a program that uses more memory, the simulated device's included
    #[arg(long, value_name = "MIB", default_value_t = 16_384)]
    memory: u32,
    /// On the simulator, stop a kernel after this many warp instructions, as a failure [default: after 4000000000, as unchecked]
    #[arg(long, value_name = "N")]
    budget: Option<u64>,
    /// How many GPUs the simulator has [default: 2 if the program calls cudaSetDevice, else 1]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u8).range(1..=8))]
    devices: Option<u8>,
    /// The program's arguments
    #[arg(last = true)]
    args: Vec<OsString>,
    #[command(flatten)]
    machine: MachineArgs,
}

#[derive(clap::Args)]
pub struct InsideArgs {
    #[arg(last = true)]
    argv: Vec<OsString>,
}

/// Moves the nvcc options of `grade run` into `--nvcc`, since clap would read `-std` as `-s -t -d`.
pub fn gather_nvcc_options(mut words: Vec<OsString>) -> Vec<OsString> {
    let mut at = if words.get(1).is_some_and(|command| command == "run") { 2 } else { words.len() };
    while let Some(word) = words.get(at).filter(|word| *word != "--") {
        let (word, next) = (word.to_str().unwrap_or_default(), words.get(at + 1).and_then(|next| next.to_str()));
        let is_own = word == "-h" || diagnostics::is_one(word) || word.starts_with("-I") || words[at - 1] == "--nvcc";
        if let Some(length) = standalone::option_length(word, next.filter(|next| *next != "--")).filter(|_| !is_own)
            && let Ok(option) = shlex::try_join([word].into_iter().chain(next).take(length))
        {
            words.splice(at..at + length, [format!("--nvcc={option}").into()]);
        }
        at += 1;
    }
    words
}

pub fn run(args: Args) -> Result<Exit, Error> {
    let include_dirs: Vec<_> = args.include.iter().map(|path| folder(path)).collect::<Result<_, _>>()?;
    let split = |line: &String| shlex::split(line).ok_or_else(|| Error::usage(format!("a quote is open in {line}")));
    let programs = Program::all_in(&Wanted {
        paths: &args.files,
        cell: args.cell.as_deref(),
        include_dirs: &include_dirs,
        options: &args.nvcc.iter().map(split).collect::<Result<Vec<_>, _>>()?.concat(),
        args: &args.args,
    })?;
    let work_dir = args.work_dir.as_deref().map(folder).transpose()?;
    let Tools { machine, compiler, launcher } = Tools::open(args.machine.tools())?;
    let device = match machine.gpu() {
        Some(gpu) => Device::Gpu { libcudart: gpu.libcudart.clone(), visible: None, blocking_sync: false },
        None => Device::Sim {
            jobs: args.machine.jobs(),
            launch_budget: args.budget.unwrap_or(USUAL_BUDGET),
            call_budget: u64::MAX,
            devices: args.devices,
        },
    };
    let wall = Duration::from_secs(args.timeout.unwrap_or(USUAL_SECONDS).into());
    // The processor time follows from the time, however many cores the program keeps busy.
    let limits = Limits { wall, cpu: wall * 1024, memory_bytes: u64::from(args.memory) << 20, ..Limits::default() };
    let chosen = ChosenLimits { time: args.timeout.is_some(), budget: args.budget.is_some() };
    let runner = Runner { compiler, binary: launcher.program, device, limits, chosen, include_dirs, work_dir };

    let several = programs.len() > 1;
    let run_one = |program: Program| {
        if several {
            anstream::eprintln!("\n== {}", program.title());
        }
        let outcome = runner.run(&program);
        anstream::eprint!("{}", standalone::summary(&program, &outcome, machine.name()));
        (program, outcome)
    };
    let runs: Vec<_> = programs.into_iter().map(run_one).collect();
    if several {
        anstream::eprint!("{}", standalone::overview(&runs));
    }
    if let Some(path) = &args.report {
        standalone::write_report(path, machine.backend(), &runs)?;
    }
    if let Some(path) = &args.html {
        standalone::write_page(path, machine.name(), &runs)?;
        anstream::eprintln!("page: {}", path.display());
    }
    let exits: Vec<_> = runs.iter().map(|(_, outcome)| outcome.exit()).collect();
    Ok([Exit::Failed, Exit::Unchecked].into_iter().find(|exit| exits.contains(exit)).unwrap_or(Exit::Success))
}

pub fn run_inside(args: InsideArgs) -> Result<Exit, Error> {
    match standalone::run_inside(crate::execute::worker::inherited_channel(), &args.argv)? {}
}

fn folder(path: &Path) -> Result<PathBuf, Error> {
    let found = path.canonicalize().ok().filter(|path| path.is_dir());
    found.ok_or_else(|| Error::usage(format!("{} is no folder", path.display())))
}
