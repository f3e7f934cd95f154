//! From a built hand-in to a verdict on each criterion. The judge never loads student code.

mod alike;
mod answers;
mod call_run;
mod calls;
mod choice;
mod compare;
mod criterion;
mod diagnosis;
mod difference;
mod digest_cache;
mod ending;
mod filling;
mod hidden;
mod limits;
mod map;
mod memo;
mod observe;
mod overflow;
mod part_runs;
mod printed;
mod printers;
mod process;
mod project;
mod references;
mod rules;
mod times;
mod together;
mod traces;
mod turn;
mod verdict;

pub use limits::Allowance;
pub use project::{Survey, is_source_or_header, kinship};
pub use rules::{RULES, fit_rules_to_cases, is_timed};

use crate::assignment::Assignment;
use crate::assignment::contract::Size;
use crate::assignment::plan::{Criterion, Plan};
use crate::compile::build::{Build, Compiler, DEFAULT_ALLOWED_HEADERS, Entry, Interface, Request};
use crate::execute::device::Machine;
use crate::execute::worker::Executor;
use crate::model::evidence::{Finding, Reason};
use crate::model::result::{CriterionResult, Status};
use crate::model::snapshot::Snapshot;
use crate::util::error::{Error, Trouble};
use crate::util::progress::Progress;
use crate::util::scratch::Scratch;
use answers::Answers;
use calls::PlannedCall;
use digest_cache::DigestCache;
use limits::TimeLeft;
use part_runs::PartRuns;
use references::References;
use std::collections::{BTreeMap, BTreeSet};
use verdict::Verdict;

#[derive(Debug, Clone, Copy)]
pub struct Settings {
    pub seed: u64,
    /// The simulator adds the cases of the real size.
    pub full: bool,
    /// On a GPU, the simulator looks for races and memory errors. Without it compute-sanitizer does.
    pub inspect: bool,
    /// The cores that one hand-in may use.
    pub jobs: usize,
    pub allowance: Allowance,
    /// The wall time that all of one hand-in's grading must fit in.
    pub time_available: Option<std::time::Duration>,
}

pub struct Judge<'a> {
    plan: &'a Plan,
    machine: &'a Machine,
    compiler: &'a Compiler,
    executor: &'a dyn Executor,
    settings: Settings,
    time_left: TimeLeft,
    answers: Answers<'a>,
    calls: BTreeMap<&'a str, Vec<PlannedCall<'a>>>,
    baselines: times::Baselines,
    project_answers: memo::Memo<(), project::Answers>,
    judged: alike::Judged,
    /// It means something only while one hand-in is judged at a time.
    pub progress: Progress,
}

#[derive(Clone)]
pub struct Judgement {
    pub criteria: Vec<CriterionResult>,
    /// Those that belong to no criterion, such as compiler warnings.
    pub findings: Vec<Finding>,
    pub notes: Vec<String>,
    /// The smallest size of which something was not run.
    pub left_out: Option<Size>,
    /// No larger case could change a criterion's points.
    pub small_cases_decide: bool,
    /// The digest of the code that was built.
    pub code: blake3::Hash,
}

impl Judgement {
    /// The points that may yet be reached, and then those that are earned.
    fn standing(&self) -> (f64, f64) {
        let most = |it: &CriterionResult| if it.status.is_open() { it.max_points } else { it.points };
        (self.criteria.iter().map(most).sum(), self.criteria.iter().map(|criterion| criterion.points).sum())
    }
}

impl<'a> Judge<'a> {
    pub fn new(
        assignment: &'a Assignment,
        machine: &'a Machine,
        compiler: &'a Compiler,
        executor: &'a dyn Executor,
        settings: Settings,
    ) -> Self {
        let plan = &assignment.plan;
        let calls = plan.parts.keys().map(|part| (part.as_str(), calls::plan(plan, part, settings.seed))).collect();
        let cache = DigestCache::new((&assignment.digest, settings.seed, machine.name(), compiler.toolchain.version()));
        let answers = Answers::new(References::new(plan, machine, compiler), cache, settings.jobs);
        let time_left = TimeLeft(settings.time_available.and_then(|time| std::time::Instant::now().checked_add(time)));
        Self {
            plan,
            machine,
            compiler,
            executor,
            settings,
            time_left,
            answers,
            calls,
            baselines: Default::default(),
            project_answers: Default::default(),
            judged: Default::default(),
            progress: Progress::default(),
        }
    }

    /// Without a GPU, large cases run only with `--full`, and even then not all that are meant for a GPU.
    fn left_out(&self) -> Option<Size> {
        let graded =
            self.calls.values().filter(|calls| calls[0].part.provided().is_none() && self.machine.gpu().is_none());
        let of_part = |calls: &Vec<PlannedCall>| {
            let run = part_runs::large_simulated_calls(calls);
            let count = |calls: &[&PlannedCall], size| calls.iter().filter(|planned| planned.case.size == size).count();
            let all = Vec::from_iter(calls);
            match self.settings.full {
                true => (count(&run, Size::Gpu) < count(&all, Size::Gpu)).then_some(Size::Gpu),
                false => (count(&all, Size::Small) < all.len()).then_some(Size::Full),
            }
        };
        graded.filter_map(of_part).min()
    }

    /// Makes the small cases' answers for the entries that are `likely` to be built, while the compiler is at work.
    /// A GPU is idle until the simulator has passed a part, so it goes on to the large cases.
    fn prepare(&self, likely: impl Fn(&str) -> bool) {
        let parts = self.calls.values().filter(|calls| likely(calls[0].part.name()));
        let (small, large): (Vec<_>, Vec<_>) = parts.flatten().partition(|planned| planned.case.size == Size::Small);
        // A failure comes back, to be reported, when the answer is asked for.
        small.into_iter().for_each(|planned| drop(self.answers.digests(planned)));
        let Some(gpu) = self.machine.gpu() else { return };
        // They take a turn, so as not to disturb code that is being timed.
        large.into_iter().for_each(|planned| drop(gpu.cards.shared(|_| self.answers.digests(planned))));
    }

    /// Looks for races and memory errors in the references, on each small case.
    pub fn inspect_references(&self) -> Result<(), Error> {
        let mut small =
            self.calls.values().flatten().filter(|planned| planned.case.size == Size::Small && planned.repeat == 0);
        small.try_for_each(|planned| self.answers.inspect(planned))
    }

    /// Fails only on a mistake in the assignment; the machine's trouble makes criteria `unchecked`.
    pub fn judge(&self, snapshot: &Snapshot) -> Result<Judgement, Error> {
        if let Some(project) = &self.plan.project {
            return self.judge_project(project, snapshot);
        }
        let (plan, folder) = (self.plan, Scratch::new()?);
        let request = Request {
            snapshot,
            entries: &plan.entries(),
            headers: &plan.headers,
            starter: &plan.starter,
            include_dirs: &[],
            allowed_headers: Some(&plan.allowed_headers(DEFAULT_ALLOWED_HEADERS)),
            strict: plan.strict,
            folder: folder.path(),
        };
        let mentioned =
            |entry: &str| snapshot.files.values().any(|bytes| memchr::memmem::find(bytes, entry.as_bytes()).is_some());
        std::thread::scope(|scope| {
            scope.spawn(|| self.prepare(mentioned));
            let build = self.compiler.build_parts(&request, plan.parameter_counts())?;
            let Some(whole_program) = plan.whole_program.as_ref().filter(|_| build.interface != Interface::Course)
            else {
                return self.call_parts(&build, &request);
            };
            let folder = Scratch::new()?;
            let programs =
                self.compiler.build_programs(&Request { folder: folder.path(), ..request }, whole_program.rand_max)?;
            let observed = observe::judge(self, snapshot, &programs)?;
            if build.interface == Interface::Other {
                return Ok(observed);
            }
            // The names may match by chance, and the doubt must not cost the student.
            let called = self.call_parts(&build, &request)?;
            Ok(if observed.standing() > called.standing() { observed } else { called })
        })
    }

    fn call_parts(&self, build: &Build, request: &Request) -> Result<Judgement, Error> {
        let criteria = &self.plan.criteria;
        let (mut built, mut refused) = (BTreeMap::new(), BTreeMap::new());
        for (&part, calls) in &self.calls {
            let Some(Entry::Ready(library)) = build.entries.get(calls[0].part.name()) else { continue };
            match self.calls_as_chosen(calls, library, request) {
                Ok(calls) => drop(built.insert(part, (calls, library))),
                Err(verdict) => drop(refused.insert(part, *verdict)),
            }
        }
        let by_case = |part| criteria.iter().any(|it| it.per_case && it.part.as_deref() == Some(part));
        let mut all_runs = BTreeMap::from_iter(
            built.iter().map(|(&part, (calls, library))| (part, PartRuns::new(self, calls, library, by_case(part)))),
        );
        self.progress.begin(all_runs.values().map(PartRuns::simulated_work).fold(0, u64::saturating_add));
        self.inspect_side_by_side(&mut all_runs);
        self.share_a_context(&all_runs);
        let mut results = Vec::new();
        for criterion in criteria {
            let verdict = match criterion.part.as_deref().map(|part| (part, all_runs.get(part))) {
                None => Verdict::default(),
                Some((part, Some(part_runs))) => {
                    criterion::judge(criterion, part_runs)?.unless_meant(build.ties.get(self.plan.parts[part].name()))
                }
                Some((part, None)) => refused.get(part).cloned().unwrap_or_else(|| self.not_built(part, build)),
            };
            results.push(verdict.result(criterion));
        }
        for (criterion, result) in criteria.iter().zip(&mut results) {
            result.measurements.extend(self.times(criterion, &all_runs));
        }
        let notes: BTreeSet<String> =
            all_runs.into_values().flat_map(|part_runs| part_runs.notes.into_inner()).collect();
        let could_change = |(criterion, result): (&Criterion, &CriterionResult)| {
            let part = criterion.part.as_ref().and_then(|part| self.plan.parts.get(part));
            let is_lost = result.status == Status::Failed && result.points == 0.0 && !criterion.per_case;
            !is_lost && part.is_some_and(|part| part.cases.iter().any(|case| case.size != Size::Small))
        };
        Ok(Judgement {
            small_cases_decide: !criteria.iter().zip(&results).any(could_change),
            criteria: results,
            code: build.code,
            findings: build.findings.clone(),
            notes: notes.into_iter().collect(),
            left_out: self.left_out(),
        })
    }

    fn not_built(&self, part: &str, build: &Build) -> Verdict {
        let Some(part) = self.plan.parts.get(part) else {
            return vec![Finding::error(
                Reason::NotAttempted,
                "this part is looked for in a program, and there is no `main`",
            )]
            .into();
        };
        let entry = part.name();
        if let Some(Entry::Rejected(findings)) = build.entries.get(entry) {
            return Verdict::from(findings.clone()).unless_meant(build.ties.get(entry));
        }
        let declaration =
            self.plan.declaration(entry).map(|declaration| format!("the course's header declares:\n{declaration}"));
        if build.has_kernels && build.entries.values().all(|entry| matches!(entry, Entry::Missing)) {
            let doubt = Finding::warning(
                Reason::OtherInterface,
                format!("the hand-in has kernels but no `{entry}`, so a person has to look at it"),
            );
            let doubt =
                doubt.hint(format!("include the course's header, and define `{entry}` so that it runs your kernels"));
            return Verdict { doubts: vec![Finding { detail: declaration, ..doubt }], ..Verdict::default() };
        }
        vec![Finding {
            detail: declaration,
            ..Finding::error(Reason::NotAttempted, format!("`{entry}` is not defined"))
        }]
        .into()
    }
}

/// The criteria of a hand-in that cannot be built at all, through its own fault or through the machine's.
pub fn without_running(assignment: &Assignment, why: Result<&Finding, &Trouble>) -> Vec<CriterionResult> {
    let verdict = |criterion: &Criterion| match why {
        Ok(doubt) if !doubt.is_error() && !criterion.is_manual() => {
            Verdict { doubts: vec![doubt.clone()], ..Verdict::default() }
        }
        Ok(finding) if !criterion.is_manual() || finding.reason == Reason::NotAttempted => vec![finding.clone()].into(),
        Err(trouble) if !criterion.is_manual() => trouble.clone().into(),
        _ => Verdict::default(),
    };
    assignment.plan.criteria.iter().map(|criterion| verdict(criterion).result(criterion)).collect()
}
