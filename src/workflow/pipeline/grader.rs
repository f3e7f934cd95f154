//! From the files of one hand-in to its automatic result. Nothing here is stored.

use super::tools::Tools;
use crate::assignment::Assignment;
use crate::assignment::contract::Size;
use crate::execute::device::Choice;
use crate::judge::{self, Allowance, Judge, Settings};
use crate::model::evidence::{Backend, Finding};
use crate::model::result::{Basis, CriterionResult, Graded, Status, WriteUp, number};
use crate::model::snapshot::Snapshot;
use crate::util::error::{Error, Trouble};
use crate::util::log;
use crate::util::progress::Shown;
use std::time::Instant;

#[derive(Debug, Clone, Copy)]
pub struct Options {
    pub settings: Settings,
    /// What was asked for, which a result names if the machine could not provide it.
    pub backend: Choice,
}

pub struct Grader<'a> {
    pub assignment: &'a Assignment,
    options: Options,
    ready: Result<(&'a Tools, Judge<'a>), &'a Trouble>,
}

impl<'a> Grader<'a> {
    /// One for each of `seeds`, and otherwise alike.
    pub fn for_seeds(
        assignment: &'a Assignment,
        tools: &'a Result<Tools, Trouble>,
        options: Options,
        seeds: impl IntoIterator<Item = u64>,
    ) -> Vec<Self> {
        let with = |seed| Options { settings: Settings { seed, ..options.settings }, ..options };
        seeds.into_iter().map(|seed| Self::new(assignment, tools, with(seed))).collect()
    }

    /// Without tools, every hand-in is `unchecked`.
    pub fn new(assignment: &'a Assignment, tools: &'a Result<Tools, Trouble>, options: Options) -> Self {
        let judge = |tools: &'a Tools| {
            (tools, Judge::new(assignment, &tools.machine, &tools.compiler, &tools.launcher, options.settings))
        };
        Self { assignment, options, ready: tools.as_ref().map(judge) }
    }

    pub fn seed(&self) -> u64 {
        self.options.settings.seed
    }

    /// Differs for two graders that run other cases, or run them on another device.
    pub fn reach(&self) -> String {
        format!("{} {}", self.options.settings.full, self.ready.as_ref().map_or("", |(tools, _)| tools.machine.name()))
    }

    /// Changes with everything that could change the verdict on `snapshot`.
    pub fn cache_key(&self, snapshot: &Snapshot) -> Option<String> {
        let (tools, _) = self.ready.as_ref().ok()?;
        let binary = tools.launcher.program.metadata().ok()?;
        let Settings { seed, full, inspect, allowance, time_available, .. } = self.options.settings;
        let version = (env!("CARGO_PKG_VERSION"), binary.len(), binary.modified().ok());
        let profilers = tools.machine.gpu().map(|gpu| (&gpu.ncu, &gpu.sanitizer));
        let machine =
            (tools.compiler.toolchain.version(), tools.compiler.toolchain.host(), tools.machine.name(), profilers);
        let key = (
            snapshot.digest(),
            &snapshot.notes,
            &self.assignment.digest,
            version,
            machine,
            seed,
            full,
            inspect,
            allowance,
            time_available,
        );
        Some(blake3::hash(format!("{key:?}").as_bytes()).to_hex().to_string())
    }

    pub fn judge(&self) -> Result<&Judge<'a>, Trouble> {
        self.ready.as_ref().map(|(_, judge)| judge).map_err(|&trouble| trouble.clone())
    }

    /// For a hand-in that is graded by itself.
    pub fn show_progress(&self) -> Option<Shown> {
        let progress = self.judge().ok()?.progress.clone();
        progress.begin(0);
        Some(Shown::in_place(move || progress.estimate()))
    }

    pub fn inspect_references(&self) -> Result<(), Error> {
        self.ready.as_ref().map_or(Ok(()), |(_, judge)| judge.inspect_references())
    }

    /// Fails only on a mistake in the assignment.
    pub fn grade(&self, student: &str, snapshot: &Snapshot) -> Result<Graded, Error> {
        let (start, assignment) = (Instant::now(), self.assignment);
        let mut graded = self.blank(student);
        graded.notes.clone_from(&snapshot.notes);
        match self.build_and_judge(snapshot, &mut graded) {
            Err(Error::Trouble(trouble)) => graded.criteria = judge::without_running(assignment, Err(&trouble)),
            other => other?,
        }
        super::unread::hold_back(&mut graded.criteria, snapshot);
        graded.write_up = self.write_up(snapshot);
        super::elsewhere::refer_to_a_person(&mut graded.criteria, snapshot, assignment);
        super::passed_over::refer_to_a_person(&mut graded.criteria, snapshot, assignment);
        let (backend, mut reproduce) = (graded.backend, None);
        // Without the hidden cases, a command for one of them would pass.
        for criterion in graded.criteria.iter_mut().filter(|one| one.status == Status::Failed && one.fails_visibly()) {
            criterion.reproduce = Some(reproduce.get_or_insert_with(|| self.reproduce(backend)).clone());
        }
        graded.criteria.iter().for_each(log_verdict);
        let (commit, git_ref, digest) = (snapshot.commit.clone(), snapshot.git_ref.clone(), Some(snapshot.digest()));
        Ok(Graded {
            commit,
            git_ref,
            digest,
            seconds: (start.elapsed().as_secs_f64() * 100.0).round() / 100.0,
            ..graded
        })
    }

    /// The result of a hand-in whose files could not be had, through its own fault or through the machine's.
    pub fn without_files(&self, student: &str, why: Result<&Finding, &Trouble>) -> Graded {
        let criteria = judge::without_running(self.assignment, why);
        criteria.iter().for_each(log_verdict);
        Graded { criteria, ..self.blank(student) }
    }

    /// Without a write-up rule a marker still needs the written answers, but their absence takes nothing.
    fn write_up(&self, snapshot: &Snapshot) -> Option<WriteUp> {
        let rubric = &self.assignment.rubric;
        let assess = |min_words| {
            crate::intake::writeup::assess(snapshot, &crate::intake::writeup::given_texts(self.assignment), min_words)
        };
        match &rubric.write_up {
            Some(rule) => Some(assess(rule.min_words)),
            None => {
                rubric.criteria.iter().any(|criterion| criterion.manual).then(|| WriteUp { zeroes: false, ..assess(0) })
            }
        }
    }

    fn build_and_judge(&self, snapshot: &Snapshot, graded: &mut Graded) -> Result<(), Error> {
        let judgement = self.judge()?.judge_once(snapshot)?;
        (graded.criteria, graded.findings) = (judgement.criteria, judgement.findings);
        graded.basis.needs_gpu = judgement.left_out == Some(Size::Gpu);
        graded.provisional = judgement.left_out.is_some() && !graded.basis.needs_gpu;
        graded.basis.small_cases_decide = graded.provisional && judgement.small_cases_decide;
        graded.notes.extend(judgement.notes);
        Ok(())
    }

    /// For the student's repository, where only plain `grade` finds a course's own assignment.
    fn reproduce(&self, backend: Backend) -> String {
        let settings = self.options.settings;
        let how = match backend {
            Backend::Gpu => " --backend gpu",
            Backend::Sim if settings.full => " --backend sim --full",
            Backend::Sim => " --backend sim",
        };
        let id = &self.assignment.id;
        let named = if self.assignment.is_built_in() { format!(" --assignment {id}") } else { String::new() };
        let Allowance { time_factor, memory_bytes } = settings.allowance;
        let time = if time_factor == 1.0 { String::new() } else { format!(" --time-factor {time_factor}") };
        let memory = memory_bytes.map(|bytes| format!(" --memory {}", bytes >> 20)).unwrap_or_default();
        format!("grade{named} --seed {}{how}{time}{memory}", settings.seed)
    }

    fn blank(&self, student: &str) -> Graded {
        let ready = self.ready.as_ref().ok();
        let asked = if self.options.backend == Choice::Gpu { Backend::Gpu } else { Backend::Sim };
        Graded {
            backend: ready.map_or(asked, |(tools, _)| tools.machine.backend()),
            device: ready.map_or("none", |(tools, _)| tools.machine.name()).to_owned(),
            nvcc: ready.map(|(tools, _)| tools.compiler.toolchain.version().to_owned()),
            seed: self.options.settings.seed,
            basis: Basis { assignment: Some(self.assignment.digest.clone()), ..Basis::default() },
            ..Graded::blank(&self.assignment.id, &self.assignment.contract.title, student)
        }
    }
}

/// The summary is the one that the student reads, so it holds nothing of a hidden case.
fn log_verdict(CriterionResult { id, status, reason, points, max_points, summary, .. }: &CriterionResult) {
    let (status, reason) = (format!("{status:?}").to_lowercase(), reason.map(|reason| format!(" as {reason}")));
    let (reason, points, most) = (reason.unwrap_or_default(), number(*points), number(*max_points));
    tracing::info!(target: log::VERDICT, "{id} {status}{reason}, {points} of {most}: {summary}");
}
