//! The command line: one file per command.

mod adopt;
mod check;
mod ci;
mod collect;
mod command_line;
mod diagnostics;
mod doctor;
mod explain;
mod export;
mod grade;
mod gradescope;
mod init;
mod list;
mod manual;
mod mark;
mod mutants;
mod new;
mod next_year;
mod options;
mod publish;
mod release;
mod results_folder;
mod run;
mod secrets;
mod self_check;
mod serve;
mod similar;
mod slurm;
mod starter;
mod term;
mod verify;
mod worker;

use crate::util::error::{Error, Exit};
use clap::{CommandFactory, Parser, Subcommand};

#[derive(Parser)]
#[command(version, about, args_conflicts_with_subcommands = true)]
struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    grade: grade::Args,
    #[command(flatten)]
    diagnostics: diagnostics::Diagnostics,
}

#[derive(Subcommand)]
enum Command {
    /// Compile and run a whole program or a notebook, and show its launches, copies and mistakes
    Run(run::Args),
    #[command(name = crate::workflow::standalone::INSIDE_COMMAND, hide = true)]
    RunInside(run::InsideArgs),
    /// Mark a criterion, rule on a write-up or attach a patch
    Mark(Box<mark::Args>),
    /// Mark in the browser
    Serve(serve::Args),
    /// Rank pairs of hand-ins by how alike their code is
    Similar(similar::Args),
    /// Freeze the points and write each student's own report
    Release(release::Args),
    /// Print the results in another system's format
    Export(export::Args),
    /// Send released feedback to each student's pull request, or grades and feedback to Canvas
    Publish(publish::Args),
    /// Add up all assignments of the course
    Term(term::Args),
    /// Copy the course without its students, and shift its dates
    NextYear(next_year::Args),
    /// List the assignments
    List(list::Args),
    /// Check that sample solutions get the verdicts they declare, and that small mistakes in them lose points
    Verify(verify::Args),
    /// Make an assignment of the starter, solution and tests that you have
    Adopt(adopt::Args),
    /// Write the skeleton of a new assignment
    New(new::Args),
    /// Write a repository for students to begin with
    Starter(starter::Args),
    /// Check a student's work as a job of GitHub Actions or GitLab CI
    Ci(ci::Args),
    /// Write an autograder for Gradescope
    Gradescope(gradescope::Args),
    /// Print a shell's completion script
    Completions(manual::CompletionsArgs),
    /// Print or write the man pages
    Man(manual::ManArgs),
    /// Say what this machine can check, and how to get the rest
    Doctor(doctor::Args),
    /// Say what a report's reason or a gradebook's status means, and what to try
    Explain(explain::Args),
    #[command(hide = true)]
    Worker(worker::Args),
    #[command(name = slurm::TASK_COMMAND, hide = true)]
    SlurmTask(slurm::TaskArgs),
    /// Write a course.toml: roster, repositories, deadlines and late policy
    Init(init::Args),
    /// Pin and archive everyone's commit at the deadline
    Collect(collect::Args),
}

/// Runs the command that the process was started with.
pub fn main() -> Exit {
    let words = diagnostics::command_first(std::env::args_os().collect());
    dispatch(Cli::parse_from(run::gather_nvcc_options(words))).unwrap_or_else(|error| {
        anstream::eprintln!("error: {error}");
        error.exit()
    })
}

#[cfg(feature = "internals")]
pub fn definition() -> clap::Command {
    Cli::command()
}

fn dispatch(cli: Cli) -> Result<Exit, Error> {
    cli.diagnostics.apply()?;
    let Some(command) = cli.command else { return grade::run(cli.grade) };
    match command {
        Command::Run(args) => run::run(args),
        Command::RunInside(args) => run::run_inside(args),
        Command::Mark(args) => mark::run(*args),
        Command::Serve(args) => serve::run(args),
        Command::Similar(args) => similar::run(args),
        Command::Release(args) => release::run(args),
        Command::Export(args) => export::run(args),
        Command::Publish(args) => publish::run(args),
        Command::Term(args) => term::run(args),
        Command::NextYear(args) => next_year::run(args),
        Command::List(args) => list::run(args),
        Command::Verify(args) => verify::run(args),
        Command::Adopt(args) => adopt::run(args),
        Command::New(args) => new::run(args),
        Command::Starter(args) => starter::run(args),
        Command::Ci(args) => ci::run(args),
        Command::Gradescope(args) => gradescope::run(args),
        Command::Completions(args) => manual::completions(args, Cli::command()),
        Command::Man(args) => manual::man(args, Cli::command()),
        Command::Doctor(args) => doctor::run(args),
        Command::Explain(args) => explain::run(args),
        Command::Worker(args) => worker::run(args),
        Command::SlurmTask(args) => slurm::run_task(args),
        Command::Init(args) => init::run(args),
        Command::Collect(args) => collect::run(args),
    }
}
