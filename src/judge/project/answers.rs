//! What each test must give, learnt from three runs of the solution: a plain one, a slow one, and one without its kernels.

use super::functions::Function;
use super::outputs::{Output, download_differs};
use super::printed::{Printed, Reach, Transcripts, Words, shown, vocabulary};
use super::run::{Outcome, Pace, TestRun};
use super::{assemble, build, own_check, runs_here};
use crate::assignment::Tree;
use crate::assignment::command::Join;
use crate::assignment::contract::Size;
use crate::assignment::project::{Comparison, Key, Project, Test};
use crate::compile::build::{Entry, KeptUnits, Library, Sharing};
use crate::judge::Judge;
use crate::judge::process::Ending;
use crate::judge::rules::is_timed;
use crate::model::evidence::{Finding, Location, Reason, Severity};
use crate::model::values::derive_seed;
use crate::util::error::Error;
use crate::util::files::Format;
use crate::util::scratch::Scratch;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

const BUILD_REMEDY: &str = "mend that line, if today's compiler refuses it. A library of the course's must be in the starter \
    as source, and in `sources`; one of the system's, or a macro, needs its -I/…, -l or -D in `flags`";

#[derive(Serialize, Deserialize)]
pub struct Answers {
    schema: u32,
    /// What generators, and programs that ask the clock, get. It fits an `int`.
    pub seed: u64,
    /// By part and test.
    pub tests: BTreeMap<String, BTreeMap<String, Answer>>,
    /// So that the course's own sources are compiled once for a class.
    #[serde(skip)]
    pub compiled: KeptUnits,
    /// Kept only if the rubric asks for speed.
    #[serde(skip)]
    pub yardstick: Option<Yardstick>,
}

impl Format for Answers {
    const SCHEMA: u32 = 1;
}

/// The solution as it was built.
pub struct Yardstick {
    pub library: Arc<Library>,
    _folder: Scratch,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Answer {
    pub generated: Tree,
    /// The size of each file that the solution writes.
    pub written: BTreeMap<String, u64>,
    /// The exit status must be 0.
    pub succeeds: bool,
    pub printed: Printed,
    /// The course's code prints a pass line, and without kernels it complains or fails.
    #[serde(default)]
    is_self_checking: bool,
    pub files: BTreeMap<String, Output>,
    /// The files that differ too much between two runs to be compared.
    pub unsteady: Vec<String>,
    pub downloads: Tree,
    /// The solution's result, where a pass line is all that a test has.
    #[serde(default)]
    own_result: Option<Vec<u8>>,
    /// The lines of the driver that copy from the device. A program that skips one has left before its result is checked.
    #[serde(default)]
    fetches: Vec<String>,
    /// The solution fails the test if its kernels do not run.
    pub needs_kernels: bool,
    /// The solution's order of values may then be one of many.
    has_atomics: bool,
    /// The solution's warp instructions, if the simulator ran it.
    pub instructions: Option<u64>,
    /// What the simulator finds in the course's own code.
    pub course_faults: Vec<(Reason, Location)>,
    /// Where the solution makes its last launch, if that is in one of the student's files.
    #[serde(default)]
    pub launcher: Option<Function>,
}

/// The solution's runs of one test.
struct Runs {
    generated: Tree,
    plain: Outcome,
    slow: Outcome,
    /// The slow run was the simulator's.
    is_simulated: bool,
    idle: Option<Outcome>,
}

impl Runs {
    fn transcripts(&self) -> Transcripts<'_> {
        let idle = self.idle.as_ref().map(|idle| idle.printed.as_str());
        Transcripts { plain: &self.plain.printed, slow: &self.slow.printed, idle }
    }
}

impl Answers {
    /// Of the tests that `is_wanted` picks.
    pub fn of(judge: &Judge, project: &Project, is_wanted: impl Fn(&Test) -> bool) -> Result<Self, Error> {
        let solution = match &project.key {
            Key::Solution(solution) => solution,
            Key::Recorded(bytes) => {
                let answers =
                    serde_json::from_slice(bytes).ok().filter(|answers: &Self| answers.schema == Self::SCHEMA);
                let complaint =
                    "this grade cannot read the assignment's answers\n  remedy: get the starter, and grade, again";
                return answers.ok_or_else(|| Error::usage(complaint));
            }
        };
        let (seed, folder) = (derive_seed(judge.settings.seed, &[&judge.plan.id]) % (1 << 30), Scratch::new()?);
        let assembled = assemble::assemble(project, &judge.plan.starter, solution);
        let compiled = KeptUnits::default();
        let library = match build(judge, project, &assembled.snapshot, seed, Sharing::Keep(&compiled), &folder)?.0 {
            Entry::Ready(library) => library,
            Entry::Rejected(findings) => {
                // The compiler's hints are worded for students.
                let cause = findings.into_iter().next().map(|finding| finding.hint(BUILD_REMEDY));
                return Err(faulty(judge, "does not build", cause.as_ref()));
            }
            Entry::Missing => return Err(faulty(judge, "has no `main`, and neither has any of `sources`", None)),
        };
        let mut tests = BTreeMap::new();
        for (part, all) in &project.tests {
            let wanted = all.iter().filter(|test| is_wanted(test) && runs_here(judge, test));
            let run = |test| {
                Ok((
                    test,
                    run_solution(
                        TestRun { judge, project, test, seed, generated: &Tree::new(), written: None },
                        &library,
                    )?,
                ))
            };
            tests.insert(part.clone(), learn(judge, project, wanted.map(run).collect::<Result<_, Error>>()?));
        }
        let yardstick = judge.plan.criteria.iter().any(is_timed).then(|| Yardstick { library, _folder: folder });
        Ok(Self { schema: Self::SCHEMA, seed, tests, compiled, yardstick })
    }
}

fn faulty(judge: &Judge, what: &str, cause: Option<&Finding>) -> Error {
    let cause = cause.map(|Finding { at, message, hint, .. }| {
        let (at, hint) =
            (at.as_ref().map(|at| format!("{at}: ")), hint.as_ref().map(|hint| format!("\n  remedy: {hint}")));
        format!("\n  {}{message}{}", at.unwrap_or_default(), hint.unwrap_or_default())
    });
    Error::usage(format!("the solution of assignment {} {what}{}", judge.plan.id, cause.unwrap_or_default()))
}

fn run_solution(blank: TestRun, library: &Library) -> Result<Runs, Error> {
    let (generated, TestRun { judge, test, .. }) = (blank.generate()?, blank);
    let run = TestRun { generated: &generated, ..blank };
    let checked = |outcome: Result<Outcome, Error>| {
        let outcome = outcome?;
        let said =
            outcome.ended.last_lines.clone().filter(|_| !outcome.is_checked).unwrap_or_else(|| shown(&outcome.printed));
        match (&outcome.ended.how, outcome.status) {
            (Ending::Troubled(trouble), _) => Err(trouble.clone().into()),
            (Ending::Failed(cause), _) => Err(faulty(judge, &format!("fails `{}`", test.line), Some(cause))),
            (_, Some(0)) => Ok(outcome),
            (_, status) => {
                let what = format!("ends `{}` with status {}; {said}", test.line, status.unwrap_or(-1));
                Err(faulty(judge, &what, outcome.ended.evidence.findings.iter().find(|finding| finding.is_error())))
            }
        }
    };
    let plain = checked(judge.on_device(|card| run.run(library, card, Pace::Plain(u64::MAX >> 8))))?;
    // The simulator's run also shows what differs between the back ends.
    let simulated = (test.size == Size::Small || judge.machine.gpu().is_none())
        .then(|| checked(run.run(library, None, Pace::Slow)))
        .filter(|slow| slow.is_ok() || judge.machine.gpu().is_none());
    let is_simulated = simulated.is_some();
    let slow = simulated.unwrap_or_else(|| checked(judge.on_device(|card| run.run(library, card, Pace::Slow))))?;
    let idle = run.run(library, None, Pace::Idle(plain.launches, plain.time))?;
    let idle = Some(idle).filter(|idle| !matches!(idle.ended.how, Ending::Troubled(_)));
    Ok(Runs { generated, plain, slow, is_simulated, idle })
}

/// A test whose right answer is all zeros shows nothing of what depends on the kernels, so the tests are read together.
fn learn(judge: &Judge, project: &Project, all: Vec<(&Test, Runs)>) -> BTreeMap<String, Answer> {
    let telling: BTreeSet<String> =
        all.iter().flat_map(|(test, runs)| runs.transcripts().telling(&test.comparison)).collect();
    let status_tells = all.iter().any(|(_, runs)| runs.idle.as_ref().is_some_and(|idle| idle.status > Some(0)));
    let checker_decides =
        all.iter().filter_map(|(_, runs)| runs.idle.as_ref()).any(|idle| idle.is_checked && idle.status > Some(0));
    let given = |files: &Tree| vocabulary(files.values().chain(project.private.values()));
    let words = Words { binding: given(&project.course_files), given: given(&judge.plan.starter) };

    let answer = |(test, runs): (&Test, Runs)| {
        let (comparison, after) = (&test.comparison, test.command.after.as_ref().map(|(join, _)| *join));
        let mut answer = Answer {
            written: runs.plain.files.iter().map(|(name, bytes)| (name.clone(), bytes.len() as u64)).collect(),
            succeeds: status_tells || project.driver.is_some() || after.is_some(),
            instructions: runs.is_simulated.then(|| runs.slow.ended.evidence.figure("instructions")),
            has_atomics: !runs.is_simulated || runs.slow.ended.evidence.figure("atomics") > 0,
            course_faults: course_faults(project, &runs.slow),
            launcher: launcher(judge, project, &runs.plain),
            ..Answer::default()
        };
        if after.is_none_or(|join| join == Join::Pipe && !checker_decides) {
            answer.learn_files(&runs, comparison);
        }
        if after.is_none() && answer.files.is_empty() {
            answer.learn_downloads(&runs, project);
        }
        if after.is_none() || !checker_decides {
            let reach = match (answer.files.is_empty(), answer.downloads.is_empty()) {
                (true, true) => Reach::All,
                (true, false) => Reach::Bare,
                (false, _) => Reach::Worded,
            };
            answer.printed = Printed::of(runs.transcripts(), &telling, &words, reach, comparison);
        }
        answer.is_self_checking =
            answer.printed.has_pass_line() && (status_tells || !answer.printed.complaints.is_empty());
        let has_no_more = after.is_none() && answer.files.is_empty() && answer.downloads.is_empty();
        let idle = runs.idle.as_ref().filter(|_| has_no_more && answer.printed.has_only_words());
        answer.own_result = idle.and_then(|idle| own_check::result([&runs.plain, &runs.slow, idle], comparison));
        answer.needs_kernels = runs.idle.as_ref().is_some_and(|idle| !answer.is_met_by(idle, comparison));
        (test.name.clone(), Answer { generated: runs.generated, ..answer })
    };
    all.into_iter().map(answer).collect()
}

fn launcher(judge: &Judge, project: &Project, outcome: &Outcome) -> Option<Function> {
    let Key::Solution(solution) = &project.key else { return None };
    let at = outcome.launch_lines().find(|at| solution.contains_key(&at.file))?;
    Function::around(&at, solution, &judge.plan.starter)
}

fn course_faults(project: &Project, outcome: &Outcome) -> Vec<(Reason, Location)> {
    let placed =
        outcome.ended.evidence.findings.iter().filter_map(|finding| Some((finding.reason, finding.at.clone()?)));
    placed.filter(|(_, at)| project.course_files.contains_key(&at.file)).collect()
}

impl Answer {
    fn learn_files(&mut self, runs: &Runs, comparison: &Comparison) {
        for (name, bytes) in runs.plain.files.iter().filter(|(name, _)| !comparison.ignores(name)) {
            match runs.slow.files.get(name).and_then(|again| Output::of(bytes, again, comparison)) {
                Some(output) => drop(self.files.insert(name.clone(), output)),
                None => self.unsteady.push(name.clone()),
            }
        }
        let tells = |name: &str, output: &Output| {
            let without = runs.idle.as_ref().and_then(|idle| idle.files.get(name));
            without.is_none_or(|without| output.difference(name, without, comparison).is_some())
        };
        if self.files.iter().any(|(name, output)| tells(name, output)) {
            self.files.retain(|name, output| tells(name, output));
        }
    }

    fn learn_downloads(&mut self, runs: &Runs, project: &Project) {
        let (comparison, driver) = (&project.spec.comparison(None), &project.driver);
        let is_the_drivers = |at: &str| at.rsplit_once(':').map(|(file, _)| file) == driver.as_deref();
        let steady = runs.plain.downloads.keys().filter(|at| runs.slow.downloads.contains_key(*at));
        self.fetches = steady.filter(|at| is_the_drivers(at) && !comparison.ignores(at)).cloned().collect();
        self.downloads.clone_from(&runs.plain.downloads);
        self.downloads.retain(|at, bytes| {
            let is_alike = |other: &Outcome| {
                other.downloads.get(at).is_some_and(|other| download_differs(bytes, other, comparison).is_none())
            };
            !comparison.ignores(at) && is_alike(&runs.slow) && !runs.idle.as_ref().is_some_and(is_alike)
        });
    }

    pub fn doubt_about_own_check(&self, outcome: &Outcome, comparison: &Comparison) -> Option<Finding> {
        own_check::doubt(self.own_result.as_ref()?, self.printed.has_pass_line(), outcome, comparison)
    }

    /// Whether all of the answer is there, however the program ended.
    pub fn is_delivered_by(&self, outcome: &Outcome, comparison: &Comparison) -> bool {
        !(self.files.is_empty() && self.printed.lines.is_empty()) && self.differences(outcome, comparison).is_empty()
    }

    pub fn is_met_by(&self, outcome: &Outcome, comparison: &Comparison) -> bool {
        outcome.status.is_some() && self.differences(outcome, comparison).is_empty()
    }

    /// Errors, and warnings where only a person can say whether a difference matters.
    pub fn differences(&self, outcome: &Outcome, comparison: &Comparison) -> Vec<Finding> {
        let wrong = |message| Finding::error(Reason::WrongOutput, message);
        let in_print = self.printed.difference(&outcome.printed, comparison.tolerance);
        let is_accepted = self.is_self_checking && in_print.is_none() && outcome.status == Some(0);
        let of_file = |(name, output): (&String, &Output)| match outcome.files.get(name) {
            Some(found) => output.difference(name, found, comparison).map(|difference| {
                if self.has_atomics && output.is_reordered_in(found, comparison.tolerance) {
                    let message = format!("{name} has the right values in another order, so a person has to judge");
                    Finding::warning(Reason::WrongOutput, message)
                        .hint("the assignment can allow that with `any_order`")
                } else if is_accepted {
                    // The course may allow more than `tolerance` does, or the pass line may be the student's own.
                    let message = format!(
                        "the course's pass line is printed, but {}, so a person has to judge",
                        difference.message
                    );
                    Finding { severity: Severity::Warning, message, ..difference }
                        .hint("the assignment can allow that with `tolerance` or `ignore`")
                } else {
                    difference
                }
            }),
            None => Some(wrong(format!("the program does not write {name}, or far too much into it"))),
        };
        let of_download = |(at, bytes): (&String, &Vec<u8>)| match outcome.downloads.get(at) {
            Some(found) => download_differs(bytes, found, comparison).map(|what| {
                Finding::warning(
                    Reason::WrongOutput,
                    format!("{what}, where the course's code fetches the result at {at}"),
                )
            }),
            None if self.fetches.contains(at) => None,
            // A student need not use a helper that the solution uses.
            None => Some(Finding::warning(
                Reason::WrongOutput,
                format!("the course's code does not fetch the result at {at}, so a person has to judge"),
            )),
        };
        let skipped = self.fetches.iter().find(|at| !outcome.downloads.contains_key(*at));
        let mut found: Vec<Finding> = self.files.iter().filter_map(of_file).collect();
        let with_last_lines = |message| Finding { detail: outcome.ended.last_lines.clone(), ..wrong(message) };
        found.extend(in_print.map(with_last_lines));
        found.extend(
            skipped
                .map(|at| wrong(format!("the program ends before the course's code has fetched the result at {at}"))),
        );
        found.extend(self.downloads.iter().filter_map(of_download));
        if let Some(status) =
            outcome.status.filter(|&status| status != 0 && self.succeeds && !found.iter().any(Finding::is_error))
        {
            let last = outcome.printed.lines().rfind(|line| !line.trim().is_empty()).map(shown);
            found.insert(
                0,
                match last.filter(|_| outcome.is_checked) {
                    Some(last) => wrong(format!("the course's checker says `{last}`")),
                    None if outcome.is_checked => wrong(format!("the course's checker exits with status {status}")),
                    None => with_last_lines(format!("the program exits with status {status}")),
                },
            );
        }
        found
    }
}
