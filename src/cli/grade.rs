//! `grade --assignment ID`: grades one hand-in or a class.

use super::options::{CheckArgs, CourseArgs, MachineArgs};
use crate::course::Course;
use crate::error::{Error, Exit};
use crate::pipeline::{self, Examiner, Pipeline, Rig};
use crate::report::Reports;
use crate::results::Store;
use crate::source::{self, HandIn, Selection};
use std::path::{Path, PathBuf};

#[derive(clap::Args)]
pub struct Args {
    /// The assignment's id, as `grade list` shows it
    #[arg(long, value_name = "ID")]
    assignment: Option<String>,
    /// A folder, git URL, .cu, .ipynb or .zip [default: .]
    #[arg(group = "hand_ins")]
    hand_in: Option<String>,
    /// Grade every entry of a folder, or of a Canvas or Moodle download
    #[arg(long, value_name = "PATH", group = "hand_ins")]
    class: Option<PathBuf>,
    /// Clone and grade everyone in a table with the columns id, name and repo
    #[arg(long, value_name = "FILE", group = "hand_ins")]
    roster: Option<PathBuf>,
    /// The branch, tag or commit to grade in a repository
    #[arg(long = "ref", value_name = "NAME")]
    git_ref: Option<String>,
    /// The pull request whose head to grade
    #[arg(long, value_name = "N", conflicts_with = "git_ref")]
    pull_request: Option<u64>,
    /// Where results and reports go [default: grades/ID]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    #[command(flatten)]
    course: CourseArgs,
    #[command(flatten)]
    checks: CheckArgs,
    #[command(flatten)]
    machine: MachineArgs,
}

impl Args {
    fn is_class(&self) -> bool {
        self.class.is_some() || self.roster.is_some()
    }

    /// A hand-in must not bring its own rubric, so the working folder is no course while it is the hand-in.
    fn course(&self) -> Result<Course, Error> {
        let hand_in = Path::new(self.hand_in.as_deref().unwrap_or(".")).canonicalize().ok();
        let inside = !self.is_class()
            && hand_in.is_some_and(|hand_in| Path::new(".").canonicalize().is_ok_and(|here| here.starts_with(hand_in)));
        if inside && self.course.course.is_none() { Ok(Course::built_in()) } else { self.course.open() }
    }

    fn hand_ins(&self, out: &Path) -> Result<Vec<HandIn>, Error> {
        match (&self.class, &self.roster) {
            (Some(class), _) => source::class(class, out),
            (_, Some(roster)) => source::roster(roster),
            _ => Ok(vec![HandIn::single(self.hand_in.as_deref().unwrap_or("."))?]),
        }
    }
}

pub fn run(args: Args) -> Result<Exit, Error> {
    let unnamed = || {
        Error::usage(
            "which assignment?\n  remedy: pass --assignment ID; `grade list` shows the ids and `grade --help` the rest",
        )
    };
    let course = args.course()?;
    let assignment = course.assignment(args.assignment.as_deref().ok_or_else(unnamed)?)?;
    let reports = Reports::new(course.templates().as_deref())?;
    let out = args.out.clone().unwrap_or_else(|| Path::new("grades").join(&assignment.id));
    let hand_ins = args.hand_ins(&out)?;

    let (store, rig) = (Store::open(&out)?, Rig::open(args.machine.rig()));
    let seed =
        store.seed(&assignment.id, args.checks.seed, rig.as_ref().ok().map(|rig| rig.compiler.toolchain.version()))?;
    let examiner = Examiner::new(&assignment, &rig, args.checks.options(&args.machine, seed, hand_ins.len()));
    let selection = Selection {
        assignment: assignment.id.clone(),
        entries: assignment.entries(),
        branch: assignment.contract.branch.clone(),
        git_ref: args.git_ref.clone(),
        pull_request: args.pull_request,
        clones: store.bookkeeping("clones"),
        out: out.clone(),
        ..Selection::default()
    };
    let pipeline = Pipeline { examiner: &examiner, selection: &selection, store: &store, reports: &reports };
    match &hand_ins[..] {
        [hand_in] if !args.is_class() => grade_one(&pipeline, hand_in),
        _ => grade_class(&pipeline, &hand_ins, args.machine.jobs()),
    }
}

fn grade_one(pipeline: &Pipeline, hand_in: &HandIn) -> Result<Exit, Error> {
    let (graded, snapshot) = pipeline.grade(hand_in)?;
    pipeline.reports.write_class(pipeline.store)?;
    anstream::print!("{}", pipeline.reports.terminal(&graded, snapshot.as_ref())?);
    anstream::println!("report: {}", pipeline.store.folder(&graded.student)?.join("report.html").display());
    Ok(graded.exit())
}

fn grade_class(pipeline: &Pipeline, hand_ins: &[HandIn], jobs: usize) -> Result<Exit, Error> {
    let outcomes = pipeline::each(hand_ins, jobs, |hand_in| Ok(pipeline.grade(hand_in)?.0))?;
    let mut class = Vec::new();
    for (hand_in, outcome) in hand_ins.iter().zip(outcomes) {
        match outcome {
            Ok(graded) => class.push(graded),
            Err(trouble) => anstream::eprintln!("error: {} has no result: {trouble}", hand_in.id),
        }
    }
    pipeline.reports.write_class(pipeline.store)?;
    anstream::print!("{}", pipeline.reports.terminal_class(&class)?);
    anstream::println!("reports: {}", pipeline.store.out().join("index.html").display());
    let complete = class.len() == hand_ins.len() && class.iter().all(|graded| graded.exit() != Exit::Unchecked);
    Ok(if complete { Exit::Success } else { Exit::Unchecked })
}
