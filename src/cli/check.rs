//! Plain `grade` in a starter repository, and `--watch`: a student checks their own folder.

use super::options::{CheckArgs, CourseArgs, MachineArgs};
use super::results_folder::{say, show};
use crate::assignment::{Assignment, Catalog};
use crate::gradebook::export::naming;
use crate::gradebook::report::Reports;
use crate::gradebook::results::Store;
use crate::intake::source::{self, HandIn, NotFetched, Selection};
use crate::judge::RULES;
use crate::model::result::Graded;
use crate::model::snapshot::Snapshot;
use crate::util::error::{Error, Exit};
use crate::util::log;
use crate::workflow::pipeline::{Grader, Pipeline, Tools};
use crate::workflow::scaffold::marker::{self, Marker, Starter};
use crate::workflow::student::watch::Watch;
use crate::workflow::student::{Repository, to_do};
use std::io::IsTerminal;
use std::path::{Path, PathBuf};

/// What the command line says about a check of the working folder.
pub struct Request<'a> {
    pub assignment: Option<&'a str>,
    pub git_ref: Option<&'a str>,
    pub pull_request: Option<u64>,
    pub out: Option<&'a Path>,
    pub course: &'a CourseArgs,
    pub checks: &'a CheckArgs,
    pub machine: &'a MachineArgs,
}

/// The student's folder, and what it is checked by.
pub struct Work {
    pub root: PathBuf,
    pub assignment: Assignment,
    /// The assignment's folder below `root`, in a repository for the whole term.
    folder: Option<String>,
    course: Catalog,
    marker: Marker,
}

pub struct Checker<'a> {
    pub work: &'a Work,
    pub pipeline: Pipeline<'a>,
    selection: Selection,
}

impl Work {
    /// The assignment that the working folder is in. At the top of a repository for the whole term, all that are begun.
    /// A named assignment is never read from the folder that is checked.
    pub fn find(request: &Request) -> Result<Vec<Self>, Error> {
        let named_course = || request.course.course.as_deref().map(|folder| Catalog::open(folder, RULES));
        if let Some(id) = request.assignment {
            let course = named_course().unwrap_or_else(|| Ok(Catalog::built_in(RULES)))?;
            return Ok(vec![Self::new(
                ".".into(),
                None,
                course,
                Marker { assignment: id.into(), ..Marker::default() },
            )?]);
        }
        let starters = match Starter::around(Path::new("."))? {
            Some(starter) => vec![starter],
            None => begun(Starter::of_the_term(Path::new("."))?)?,
        };
        let work = |starter: Starter| {
            let (course, top) = (named_course().unwrap_or_else(|| starter.course())?, starter.top());
            let is_here = Path::new(".").canonicalize().is_ok_and(|here| here == top);
            let folder = starter.root.strip_prefix(top).ok().and_then(Path::to_str).filter(|path| !path.is_empty());
            Self::new(
                if is_here { ".".into() } else { top.into() },
                folder.map(String::from),
                course,
                starter.marker.clone(),
            )
        };
        starters.into_iter().map(work).collect()
    }

    fn new(root: PathBuf, folder: Option<String>, course: Catalog, marker: Marker) -> Result<Self, Error> {
        let assignment = course.assignment(&marker.assignment)?;
        let marker = Marker { branch: marker.branch.or_else(|| assignment.contract.branch.clone()), ..marker };
        Ok(Self { root, assignment, folder, course, marker })
    }

    /// Where each assignment of a repository for the whole term has its folder of results.
    pub fn results(&self, request: &Request) -> PathBuf {
        request.out.map_or_else(|| self.root.strip_prefix(".").unwrap_or(&self.root).join("grades"), Path::to_owned)
    }

    pub fn out(&self, request: &Request) -> PathBuf {
        let named = request.out.filter(|_| !self.is_of_a_term());
        named.map_or_else(|| self.results(request).join(&self.assignment.id), Path::to_owned)
    }

    pub fn is_of_a_term(&self) -> bool {
        self.folder.is_some()
    }

    /// Gets the machine ready once, for any number of checks.
    pub fn with_checker<T>(
        &self,
        request: &Request,
        act: impl FnOnce(&Checker) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let (assignment, reports) = (&self.assignment, Reports::new(self.course.templates().as_deref())?);
        keep_hidden_cases_out_of_the_log(assignment);
        let out = &self.out(request);
        let (store, tools) = (Store::open(out)?, Tools::open(request.machine.tools().for_assignment(assignment)));
        let nvcc = tools.as_ref().ok().map(|tools| tools.compiler.toolchain.version());
        let seed = store.seed(&assignment.id, request.checks.seed, nvcc)?;
        let grader = Grader::new(assignment, &tools, request.checks.options(request.machine, seed, 1));
        let selection = Selection {
            assignment: assignment.id.clone(),
            entries: assignment.entries(),
            folder: self.folder.clone(),
            other_folders: self.other_folders()?,
            git_ref: request.git_ref.map(String::from),
            pull_request: request.pull_request,
            clones: store.bookkeeping("clones"),
            out: out.to_owned(),
            ..Selection::default()
        };
        let pipeline = Pipeline { grader: &grader, released: &[], store: &store, reports: &reports };
        act(&Checker { work: self, pipeline, selection })
    }

    fn other_folders(&self) -> Result<Vec<String>, Error> {
        let all = if self.is_of_a_term() { Starter::of_the_term(&self.root)? } else { Vec::new() };
        let others = all.into_iter().filter(|other| other.marker.assignment != self.marker.assignment);
        Ok(others.filter_map(|other| other.marker.folder).collect())
    }
}

fn begun(all: Vec<Starter>) -> Result<Vec<Starter>, Error> {
    if all.is_empty() {
        return Err(unnamed());
    }
    let (begun, untouched): (Vec<_>, Vec<_>) = all.into_iter().partition(Starter::is_begun);
    let ids = Vec::from_iter(untouched.iter().map(|starter| &*starter.marker.assignment));
    naming("not begun, and so not checked", &ids).iter().try_for_each(|line| say(line))?;
    Ok(begun)
}

fn unnamed() -> Error {
    Error::usage(format!(
        "which assignment? This is no starter repository, which would have a {}\n  \
         remedy: pass --assignment ID; `grade list` shows the ids and `grade --help` the rest",
        marker::FILE
    ))
}

impl Checker<'_> {
    /// Grades the folder and prints the result.
    pub fn check(&self) -> Result<(Graded, Option<Snapshot>), Error> {
        let Self { work, pipeline, selection } = self;
        let hand_in = HandIn::single(&work.root.to_string_lossy())?;
        let _student = log::about_student(&hand_in.id);
        let label = |graded: &mut Graded| graded.origin = hand_in.origin();
        let fetched = match source::fetch(&hand_in, selection) {
            // The last result would be shown instead, and pass for that of the named revision.
            Err(NotFetched::Trouble(trouble)) if selection.names_a_revision() => return Err(trouble.into()),
            fetched => fetched,
        };
        let (graded, snapshot) = pipeline.grade_fetched(&hand_in.id, fetched, label)?;
        pipeline.reports.write_class(pipeline.store)?;
        show(&pipeline.reports.terminal(&graded, snapshot.as_ref())?)?;
        say(&format!("report: {}", pipeline.store.folder(&graded.student)?.join("report.html").display()))?;
        let (marker, running) = (&work.marker, env!("CARGO_PKG_VERSION"));
        if marker.carried {
            say("note: checked by this repository's copy of the assignment; the instructor's may have more cases")?;
        } else if let Some(other) = marker.made_with.as_ref().filter(|&version| version != running) {
            say(&format!("note: the starter is from grade {other} and this is {running}, whose checks may differ"))?;
        }
        Ok((graded, snapshot))
    }

    fn check_and_advise(&self) -> Result<Exit, Error> {
        let ((graded, snapshot), Work { root, marker, .. }) = (self.check()?, self.work);
        let is_graded = |path: &str| snapshot.as_ref().is_some_and(|snapshot| snapshot.files.contains_key(path));
        let standing = Repository::around(root).map(|repository| repository.standing(is_graded));
        let steps = [to_do::in_the_work(&graded), to_do::in_git(standing.as_ref(), marker)].concat();
        say("")?;
        say(match graded.exit() {
            _ if !steps.is_empty() => "Before you hand in:",
            Exit::Success => "Nothing is missing that can be seen from here.",
            _ => "Not everything could be checked; nothing else is missing.",
        })?;
        steps.iter().try_for_each(|step| say(&format!("  - {step}")))?;
        to_do::on_the_host(marker).iter().try_for_each(|reminder| say(&format!("note: {reminder}")))?;
        say("This check is advice. The instructor's own run is the grade.")?;
        Ok(graded.exit())
    }

    fn watch(&self) -> Result<Exit, Error> {
        let mut watch = Watch::new(&self.work.root, self.pipeline.store.out());
        loop {
            match self.check_and_advise() {
                // The next save may find the disk or the machine in order again.
                Err(Error::Trouble(trouble)) => anstream::eprintln!("error: {trouble}"),
                other => drop(other?),
            }
            say("watching for changes; Ctrl-C ends it")?;
            watch.wait();
            if std::io::stdout().is_terminal() {
                print!("\x1b[2J\x1b[H");
            }
            say("checking again")?;
        }
    }
}

pub fn run(request: &Request, watch: bool) -> Result<Exit, Error> {
    let works = Work::find(request)?;
    if watch && works.len() != 1 {
        return Err(Error::usage("--watch checks one assignment\n  remedy: run it in that assignment's folder"));
    }
    let check = |checker: &Checker| if watch { checker.watch() } else { checker.check_and_advise() };
    works
        .iter()
        .map(|work| work.with_checker(request, check))
        .try_fold(Exit::Success, |exit, one| Ok(worse(exit, one?)))
}

pub fn keep_hidden_cases_out_of_the_log(assignment: &Assignment) {
    if assignment.rubric.criteria.iter().any(|criterion| !criterion.hidden.is_empty()) {
        log::leave_out_runs();
    }
}

/// A mistake of the student's comes before the grader's trouble.
pub fn worse(one: Exit, other: Exit) -> Exit {
    if [one, other].contains(&Exit::Failed) { Exit::Failed } else { one.max(other) }
}

/// For a student who names the assignment in a starter that has the course's own version of it.
pub fn point_out_carried_copy() {
    if Starter::around(Path::new(".")).is_ok_and(|starter| starter.is_some_and(|starter| starter.marker.carried)) {
        anstream::eprintln!(
            "note: this repository has the course's own version of its assignment; only plain `grade` uses that"
        );
    }
}
