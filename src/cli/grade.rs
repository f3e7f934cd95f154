//! `grade --assignment ID`: grades one hand-in or a class.

use super::options::{CheckArgs, CourseArgs, MachineArgs};
use super::results_folder::{Marker, say, show, warn};
use super::secrets::Secrets;
use super::self_check::SelfCheck;
use super::slurm::{SlurmArgs, TaskSettings};
use super::{check, command_line};
use crate::assignment::{Assignment, Catalog};
use crate::gradebook::gate;
use crate::gradebook::report::Reports;
use crate::gradebook::results::{Checkout, ClassSource, Store};
use crate::intake::course::{self, Class, Collector, Course, Deciding, Lateness};
use crate::intake::source::{self, HandIn, Place, Selection};
use crate::judge::RULES;
use crate::model::result::{Graded, Open};
use crate::util::error::{Error, Exit, Trouble};
use crate::util::log;
use crate::workflow::pipeline::{self, Candidate, Grader, Pipeline};
use rayon::prelude::*;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

#[derive(clap::Args)]
pub struct Args {
    /// The assignment's id, as `grade list` shows it [default: the starter repository's]
    #[arg(long, value_name = "ID")]
    assignment: Option<String>,
    /// A folder, git URL, .cu, .ipynb or .zip [default: the whole course beside a course.toml, else .]
    #[arg(group = "hand_ins")]
    hand_in: Option<String>,
    /// Grade every entry of a folder, or of a download from Canvas, Moodle, Blackboard or Brightspace
    #[arg(long, value_name = "PATH", group = "hand_ins")]
    class: Option<PathBuf>,
    /// Clone and grade everyone in a table with the columns id, name and repo
    #[arg(long, value_name = "FILE", group = "hand_ins")]
    roster: Option<PathBuf>,
    /// Grade only this student of the class; may be repeated. With one hand-in, whose it is
    #[arg(long, value_name = "ID")]
    student: Vec<String>,
    /// The hand-in is for these students only, and not for the rest of their team
    #[arg(long, requires_all = ["student", "hand_in"])]
    alone: bool,
    /// Go back to what the class has for these students, in place of a hand-in that you named
    #[arg(long, requires = "student", conflicts_with = "hand_in")]
    from_class: bool,
    /// The branch, tag or commit to grade in a repository
    #[arg(long = "ref", value_name = "NAME")]
    git_ref: Option<String>,
    /// The pull request whose head to grade
    #[arg(long, value_name = "N", conflicts_with = "git_ref")]
    pull_request: Option<u64>,
    /// Where results and reports go [default: grades/ID]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Check the working folder again after each save
    #[arg(long, conflicts_with_all = ["hand_ins", "student", "git_ref", "pull_request", "slurm"])]
    watch: bool,
    /// For a class on the simulator, leave out the cases of the real size; the results are provisional
    #[arg(long, conflicts_with = "full")]
    quick: bool,
    /// Settle lateness that cannot be proven: charge the `least` that is certain, the `most` that is possible, or so many days
    #[arg(long, value_name = "least|most|DAYS", requires = "assignment", conflicts_with = "watch")]
    lateness: Option<Lateness>,
    /// Decide, once for the course, that results are final without the cases that only a GPU can run
    #[arg(long, requires = "assignment", conflicts_with = "watch")]
    without_gpu: bool,
    #[command(flatten)]
    marker: Marker,
    #[command(flatten)]
    course: CourseArgs,
    #[command(flatten)]
    checks: CheckArgs,
    #[command(flatten)]
    machine: MachineArgs,
    #[command(flatten)]
    slurm: SlurmArgs,
}

impl Args {
    /// A student's check of the working folder.
    fn own_work(&self) -> Option<check::Request<'_>> {
        let is_plain =
            self.assignment.is_none() && self.hand_in.is_none() && self.student.is_empty() && !self.is_class();
        (is_plain || self.watch).then_some(check::Request {
            assignment: self.assignment.as_deref(),
            git_ref: self.git_ref.as_deref(),
            pull_request: self.pull_request,
            out: self.out.as_deref(),
            course: &self.course,
            checks: &self.checks,
            machine: &self.machine,
        })
    }

    fn is_whole_course(&self) -> bool {
        let named = self.hand_in.is_some() || self.class.is_some() || self.roster.is_some();
        !named && self.course.folder().join(course::FILE).exists()
    }

    fn is_class(&self) -> bool {
        self.class.is_some() || self.roster.is_some() || self.is_whole_course()
    }

    /// A hand-in must not bring its own rubric, so the working folder is no course while it is the hand-in.
    fn course_folder(&self) -> Option<&Path> {
        let hand_in = Path::new(self.hand_in.as_deref().unwrap_or(".")).canonicalize().ok();
        let inside = !self.is_class()
            && hand_in.is_some_and(|hand_in| Path::new(".").canonicalize().is_ok_and(|here| here.starts_with(hand_in)));
        (!inside || self.course.course.is_some()).then(|| self.course.folder())
    }

    fn selection(&self, assignment: &Assignment, out: &Path) -> Result<Selection, Error> {
        let settings = self.course_folder().map(course::settings).transpose()?.flatten();
        let selection = course::selection(assignment, settings.as_ref());
        Ok(Selection { git_ref: self.git_ref.clone(), pull_request: self.pull_request, out: out.into(), ..selection })
    }

    /// The hand-in that is named, once for each student whose it is.
    fn single(&self) -> Result<Vec<HandIn>, Error> {
        let hand_in = HandIn::single(self.hand_in.as_deref().unwrap_or("."))?;
        if self.student.is_empty() || self.hand_in.is_none() {
            return Ok(vec![hand_in]);
        } else if self.student.iter().any(|id| source::ids::safe(id) != *id) {
            return Err(Error::usage("with one hand-in, --student takes an id that can name a folder"));
        }
        let place = hand_in.place.clone().belonging_to(&self.student);
        if let Place::ClassFile(file, whose) = &place
            && let documents @ [_, ..] = &source::documents_in_doubt(file, whose)[..]
        {
            let (documents, id) = (documents.join(", "), &whose[0]);
            warn(&format!(
                "not read, since they may be a classmate's: {documents}; if one is {id}'s, add `_{id}` to its name and grade again"
            ));
        }
        Ok(self.student.iter().map(|id| HandIn { id: id.clone(), place: place.clone(), ..hand_in.clone() }).collect())
    }

    /// A team's members must not be left with another hand-in than the one that was accepted from them.
    fn check_is_for_the_team(&self, course: &Course, hand_ins: &[HandIn], selection: &Selection) -> Result<(), Error> {
        let named = hand_ins.iter().filter(|_| self.hand_in.is_some() && !self.student.is_empty() && !self.alone);
        let groups = named.map(|hand_in| course.group_of(hand_in, selection)).filter(|group| group.is_elsewhere);
        let is_named =
            |id: &String| self.student.iter().any(|named| source::ids::folded(named) == source::ids::folded(id));
        match groups.flat_map(|group| group.members).find(|member| !is_named(&member.id)) {
            None => Ok(()),
            Some(other) => Err(Error::usage(format!(
                "{0} is in the same team\n  remedy: add --student {0} if it is their hand-in too, or --alone",
                other.id
            ))),
        }
    }

    /// Who is graded, and whether they are students of a class, whose results are to be grades.
    fn candidates(
        &self,
        catalog: &Catalog,
        assignment: &Assignment,
        selection: &Selection,
    ) -> Result<(Vec<Candidate>, bool), Error> {
        let mut left_out = Vec::new();
        let mut hand_ins = match (&self.class, &self.roster) {
            (Some(class), _) => {
                let entries = source::Entries::read(class, &selection.out)?;
                left_out = entries.left_out;
                if !left_out.is_empty() {
                    warn(&format!(
                        "not graded, since they are no code and belong to no hand-in: {}",
                        left_out.join(", ")
                    ));
                }
                entries.hand_ins
            }
            (_, Some(roster)) => source::roster(roster)?,
            _ if self.is_whole_course() => Vec::new(),
            _ => self.single()?,
        };
        let Some(folder) = self.course_folder().filter(|folder| folder.join(course::FILE).exists()) else {
            if self.lateness.is_some() {
                return Err(Error::usage(
                    "--lateness needs a course.toml, which says what a late day costs\n  remedy: `grade init` writes one",
                ));
            }
            return Ok((Candidate::listed(hand_ins, &self.student, None)?, self.is_class()));
        };
        let ids: Vec<String> = hand_ins.iter().map(|hand_in| hand_in.id.clone()).collect();
        let class = match &self.roster {
            Some(_) => Class::Roster(&ids),
            None if self.is_whole_course() => Class::Own,
            None => Class::Any,
        };
        let course = Course::open(folder, catalog, &assignment.id, Some(&selection.out), class)?;
        self.check_is_for_the_team(&course, &hand_ins, selection)?;
        // A student whose only entry is no code has not handed in nothing.
        for name in left_out {
            let id = source::kinds::stem(&name).to_owned();
            if course.find(&id).is_some()
                && hand_ins.iter().all(|it| source::ids::folded(&it.id) != source::ids::folded(&id))
            {
                let why =
                    Trouble::new(format!("{name} is no code")).remedy("put the student's code beside it, or remove it");
                hand_ins.push(HandIn::new(id, None, Place::Nowhere { origin: name, why: why.into() }));
            }
        }
        course.warnings.iter().for_each(|warning| warn(warning));
        let is_for_named = !self.student.is_empty() || !self.is_class();
        let deciding = self.lateness.map(|lateness| Deciding { lateness, by: self.marker.name(), is_for_named });
        let collector = Collector { course: &course, selection, deciding: deciding.as_ref() };
        let everyone = match class {
            Class::Own => Candidate::of_course(&collector, &self.student)?,
            _ => Candidate::listed(hand_ins, &self.student, Some(&collector))?,
        };
        Ok((everyone, self.is_class() || ids.iter().any(|id| course.find(id).is_some())))
    }

    /// For each of a class, the repository on this machine that a pull may bring other work into.
    fn checkouts(&self, everyone: &[Candidate], selection: &Selection) -> Vec<Option<Checkout>> {
        let (is_class, are_entries) = (self.is_class(), self.class.is_some());
        let checkout = |candidate: &Candidate| {
            let origin = candidate.hand_in.origin();
            let is_a_copy = is_class && (are_entries || source::git::local::is_a_clone(Path::new(&origin)));
            is_a_copy.then(|| Checkout::of(&origin, selection))?
        };
        everyone.par_iter().map(checkout).collect()
    }

    /// What no student's code may read.
    fn secrets(&self, out: &Path, everyone: &[Candidate]) -> Result<Secrets, Error> {
        let hand_ins = everyone.iter().filter(|_| self.is_class()).map(|candidate| candidate.hand_in.origin().into());
        Secrets::of(self.course_folder(), hand_ins.chain(self.class.clone()).chain([out.to_owned()]))
    }

    /// Opens the folder of results, and records what this run says about all of them.
    fn store(&self, out: &Path, assignment: &str, everyone: &[Candidate]) -> Result<Store, Error> {
        let (store, course) = (Store::open(out)?, self.course_folder());
        store.check_assignment(assignment)?;
        let is_a_course = |folder: &Path| Store::is_a_course(folder, assignment);
        if self.course.course.is_none()
            && !course.is_some_and(is_a_course)
            && !store.students()?.is_empty()
            && let Some(own) = store.course_folder(assignment)?.filter(|own| is_a_course(own))
        {
            let (out, own) = (out.display(), own.display());
            return Err(Error::usage(format!(
                "{out} holds results of the course in {own}, whose deadlines and rubric this run would not know\n  \
                 remedy: add --course {own}, or name another --out"
            )));
        }
        store.link_course(course)?;
        if self.without_gpu {
            store.grade_without_gpu(course, self.marker.name())?;
        }
        if self.is_class() && self.student.is_empty() {
            let ids = everyone.iter().map(|candidate| candidate.hand_in.id.clone()).collect();
            let arguments = std::env::args_os().skip(1).map(|word| word.to_string_lossy().into_owned());
            let named = self.class.clone().map(ClassSource::Entries).or(self.roster.clone().map(ClassSource::Roster));
            store.enrol(ids, named.unwrap_or(ClassSource::Course), command_line::to_repeat(arguments))?;
        }
        store.follow_exchanges(&Vec::from_iter(everyone.iter().map(|candidate| candidate.hand_in.clone())))?;
        store.for_course(course, assignment)
    }
}

pub fn run(mut args: Args) -> Result<Exit, Error> {
    if args.slurm.slurm && !args.is_class() {
        return Err(Error::usage(
            "--slurm grades a class\n  remedy: pass --class or --roster, or run it beside a course.toml",
        ));
    }
    match args.own_work() {
        Some(request) => return check::run(&request, args.watch),
        None if args.hand_in.is_none() && !args.is_class() => check::point_out_carried_copy(),
        None => {}
    }
    let unnamed = || {
        Error::usage(
            "which assignment?\n  remedy: pass --assignment ID; `grade list` shows the ids and `grade --help` the rest",
        )
    };
    if args.is_whole_course() && args.course.course.is_none() {
        course::check_is_own(args.course.folder())?;
    }
    let course = Catalog::open_or_built_in(args.course_folder(), RULES)?;
    let id = args.assignment.as_deref().ok_or_else(unnamed)?;
    let assignment = course.assignment(id);
    if args.is_class() {
        // The assignment itself may be known only to the course above.
        args.course.check_not_below(assignment.as_ref().map_or(id, |known| known.id.as_str()))?;
    }
    let assignment = assignment?;
    if !args.is_class() {
        // Gradescope and Classroom 50 grade one hand-in, and may show the student what is printed.
        check::keep_hidden_cases_out_of_the_log(&assignment);
    }
    let reports = Reports::new(course.templates().as_deref())?;
    let out = args.out.clone().unwrap_or_else(|| Path::new("grades").join(&assignment.id));
    let selection = args.selection(&assignment, &out)?;
    let (everyone, is_for_grades) = args.candidates(&course, &assignment, &selection)?;
    if is_for_grades {
        assignment.check_is_verified()?;
    }
    args.checks.full |= is_for_grades && !args.quick;

    let store = args.store(&out, &assignment.id, &everyone)?;
    let selection = Selection { clones: store.bookkeeping("clones"), ..selection };
    if args.from_class {
        args.student.iter().try_for_each(|student| store.withdraw_accepted(student))?;
    }
    let (secrets, checkouts) = (args.secrets(&out, &everyone)?, args.checkouts(&everyone, &selection));
    let passed = store.bookkeeping("solution-passes");
    let self_check = SelfCheck { assignment: &assignment, passed: Some(&passed) };
    let open_tools = || secrets.open_tools(args.machine.tools().for_assignment(&assignment));
    if args.slurm.slurm {
        self_check.on_the_simulator(
            args.checks.full,
            args.checks.options(&args.machine, 0, 1).settings.allowance,
            open_tools,
        )?;
        let task_settings =
            TaskSettings::new(args.course_folder(), secrets, &assignment, &store, &args.checks, &args.machine)?;
        let outcomes = args.slurm.grade(&task_settings, &everyone, &selection)?;
        return conclude_class(&store, &reports, &everyone, &checkouts, outcomes);
    }
    let tools = open_tools();
    let nvcc = tools.as_ref().ok().map(|tools| tools.compiler.toolchain.version());
    let options =
        args.checks.options(&args.machine, store.seed(&assignment.id, args.checks.seed, nvcc)?, everyone.len());
    let grader = Grader::new(&assignment, &tools, options);
    let released = Grader::for_seeds(&assignment, &tools, options, args.checks.released_seeds(&store)?);
    let pipeline = Pipeline { grader: &grader, released: &released, store: &store, reports: &reports };
    if is_for_grades {
        self_check.with(&grader)?;
    }
    if args.is_class() {
        let grade = |one: &Candidate| {
            let _student = log::about_student(&one.hand_in.id);
            one.label().grade_in_class(&pipeline, source::fetch(&one.hand_in, &selection))
        };
        let outcomes = pipeline::each(&everyone, args.machine.jobs(), grade)?;
        return conclude_class(&store, &reports, &everyone, &checkouts, outcomes);
    }
    let mut exits = everyone.iter().map(|one| grade_one(&pipeline, one, &selection, !args.student.is_empty()));
    exits.try_fold(Exit::Success, |exit, one| Ok(check::worse(exit, one?)))
}

fn grade_one(
    pipeline: &Pipeline,
    candidate: &Candidate,
    selection: &Selection,
    is_id_given: bool,
) -> Result<Exit, Error> {
    let _student = log::about_student(&candidate.hand_in.id);
    let (graded, snapshot) = candidate.grade(pipeline, selection, is_id_given)?;
    pipeline.reports.write_class(pipeline.store)?;
    show(&pipeline.reports.terminal(&graded, snapshot.as_ref())?)?;
    say(&format!("report: {}", pipeline.store.folder(&graded.student)?.join("report.html").display()))?;
    Ok(graded.exit())
}

/// `outcomes` says, for each of `everyone`, whether a result was stored.
fn conclude_class(
    store: &Store,
    reports: &Reports,
    everyone: &[Candidate],
    checkouts: &[Option<Checkout>],
    outcomes: Vec<Result<(), Trouble>>,
) -> Result<Exit, Error> {
    let mut stored = BTreeSet::new();
    for ((Candidate { hand_in, .. }, checkout), outcome) in everyone.iter().zip(checkouts).zip(outcomes) {
        match outcome.and_then(|()| store.write_checkout(&hand_in.id, checkout.as_ref())) {
            Ok(()) => stored.extend([&hand_in.id]),
            Err(trouble) => anstream::eprintln!("error: {} has no result: {trouble}", hand_in.id),
        }
    }
    let mut class: Vec<Graded> = reports.write_class(store)?;
    class.retain(|graded| stored.contains(&graded.student));
    show(&reports.terminal_class(&class)?)?;
    say(&format!("reports: {}", store.out().join("index.html").display()))?;
    // The table has said the rest.
    let is_news = |open: &Open| !matches!(open, Open::Pending | Open::Undecided | Open::Unchecked | Open::Provisional);
    let open: Vec<Vec<Open>> =
        class.iter().map(|one| one.scoring.open.iter().copied().filter(is_news).collect()).collect();
    let refusals = gate::refusals(store, class.iter().zip(open.iter().map(Vec::as_slice)));
    refusals.iter().for_each(|line| warn(&format!("not final, because {line}")));
    let complete = class.len() == everyone.len() && class.iter().all(|graded| graded.exit() != Exit::Unchecked);
    Ok(if complete { Exit::Success } else { Exit::Unchecked })
}
