//! One hand-in's run of one test, and what was wrong with it.

use super::answers::Answer;
use super::printed::reads_alike;
use super::run::{Outcome, Pace, TestRun};
use crate::assignment::contract::Size;
use crate::assignment::formula::Scope;
use crate::assignment::project::Test;
use crate::compile::build::Library;
use crate::judge::part_runs::{HIDDEN_FAULTS, uninspected};
use crate::judge::process::Ending;
use crate::judge::rules::Work;
use crate::judge::verdict::Verdict;
use crate::model::evidence::{Action, Cause, Evidence, Finding, Location, Reason, Severity, causes};
use crate::util::error::{Error, Trouble};
use std::cell::OnceCell;

/// A launch may take this many times the instructions of the solution's whole run.
const SLOWEST: u64 = 100;

pub struct Tested<'a> {
    pub run: TestRun<'a>,
    pub answer: &'a Answer,
    pub library: &'a Library,
    outcome: Outcome,
    /// On a GPU, the simulator's run of a small test.
    inspection: Option<Outcome>,
    /// Why there is none, though the test is small.
    not_inspected: Option<Trouble>,
    /// The student's files that differ from the starter.
    own: &'a [String],
    without_kernels: OnceCell<Result<Verdict, Error>>,
}

impl<'a> Tested<'a> {
    pub fn run(run: TestRun<'a>, answer: &'a Answer, library: &'a Library, own: &'a [String]) -> Result<Self, Error> {
        let (judge, pace) = (run.judge, Pace::Plain(answer.instructions.unwrap_or(0).saturating_mul(SLOWEST)));
        let attempt = |card| run.run(library, card, pace);
        let tested = |outcome, inspection, not_inspected| {
            Ok(Self { run, answer, library, outcome, inspection, not_inspected, own, without_kernels: OnceCell::new() })
        };
        let Some(gpu) = judge.machine.gpu() else { return tested(attempt(None)?, None, None) };
        let inspection = (run.test.size == Size::Small).then(|| attempt(None)).transpose()?;
        let (mut inspection, not_inspected) = match inspection.as_ref().map(|seen| &seen.ended.how) {
            Some(Ending::Troubled(trouble)) => (None, Some(trouble.clone())),
            _ => (inspection, None),
        };
        // Code that hangs or strays on the simulator is not let near the GPU.
        let is_hopeless = |seen: &mut Outcome| matches!(&seen.ended.how, Ending::Failed(cause) if HIDDEN_FAULTS.contains(&cause.reason));
        if let Some(outcome) = inspection.take_if(is_hopeless) {
            return tested(outcome, inspection, not_inspected);
        }
        let (first, mut outcome) = gpu.cards.shared(|card| (card, attempt(Some(card))));
        // Another hand-in that hangs or fills the GPU can make this one fail.
        if !outcome.as_ref().is_ok_and(|outcome| answer.is_met_by(outcome, &run.test.comparison)) {
            outcome = gpu
                .cards
                .alone(Some(first), |card| card.check_room().map_err(Error::from).and_then(|()| attempt(Some(card))));
        }
        tested(outcome?, inspection, not_inspected)
    }

    /// In an edited file, a download is known by its size and not by its line.
    pub fn overlook_moved_lines(&mut self) {
        let made = self.outcome.downloads.clone();
        for (at, wanted) in &self.answer.downloads {
            let alike = || made.values().filter(|bytes| bytes.len() == wanted.len());
            let found = alike().find(|bytes| *bytes == wanted).or(alike().next_back());
            self.outcome.downloads.extend(found.map(|bytes| (at.clone(), bytes.clone())));
        }
    }

    pub fn test(&self) -> &'a Test {
        self.run.test
    }

    /// What the run that decides the answer showed. On a GPU it has a timeline, and no figures.
    pub fn evidence(&self) -> &Evidence {
        &self.outcome.ended.evidence
    }

    /// What the simulator saw, if it ran the test.
    pub fn simulated(&self) -> Option<&Evidence> {
        let own = self.run.judge.machine.gpu().is_none().then_some(&self.outcome);
        own.or(self.inspection.as_ref()).map(|outcome| &outcome.ended.evidence)
    }

    /// The same as a piece of work. Nothing says how many values a test has.
    pub fn work(&self) -> Option<Work<'_>> {
        static NO_PARAMETERS: Scope = Scope::new();
        let (evidence, amount) = (self.simulated()?, if self.needs_kernels() { u64::MAX } else { 0 });
        Some(Work { evidence, scope: &NO_PARAMETERS, values: 0, amount, output_values: 0, last_line: self.last_line() })
    }

    /// The student's last launch, or else the last line of their kernels that accessed memory.
    pub fn last_line(&self) -> Option<Location> {
        let is_own = |at: &Location| !self.run.project.course_files.contains_key(&at.file);
        let outcome = self.inspection.as_ref().unwrap_or(&self.outcome);
        let top = || self.own.first().map(|file| Location { file: file.clone(), line: 1 });
        outcome.launch_lines().find(is_own).or_else(|| self.idle_function()).or_else(top)
    }

    /// The function that should have launched something.
    fn idle_function(&self) -> Option<Location> {
        let function = self.answer.launcher.as_ref()?;
        let read = |file| Some((file, std::fs::read(self.library.source_root.join(file)).ok()?));
        function.find(self.own.iter().chain([&function.file]).filter_map(read))
    }

    pub fn verdict(&self) -> Verdict {
        let (outcome, answer) = (&self.outcome, self.answer);
        let hidden = self.inspection.iter().flat_map(|seen| &seen.ended.evidence.findings);
        let seen = hidden
            .filter(|it| HIDDEN_FAULTS.contains(&it.reason) || it.reason == Reason::CutShort)
            .chain(&outcome.ended.evidence.findings);
        let is_the_courses = |finding: &&Finding| {
            answer.course_faults.iter().any(|(reason, at)| (*reason, Some(at)) == (finding.reason, finding.at.as_ref()))
        };
        let mut verdict = Verdict::from(Vec::from_iter(seen.filter(|finding| !is_the_courses(finding)).cloned()));
        match &outcome.ended.how {
            Ending::Troubled(trouble) => verdict.trouble = Some(trouble.clone()),
            Ending::Failed(cause)
                if cause.reason == Reason::Crash && answer.is_delivered_by(outcome, &self.run.test.comparison) =>
            {
                verdict.findings.retain(|finding| finding.reason != Reason::Crash);
                let message = "the answer is right, but the program crashes afterwards, so a person has to judge";
                verdict.doubts.push(Finding::warning(Reason::Crash, message).at(cause.at.clone()));
                verdict.doubts.push(Finding { severity: Severity::Warning, ..Finding::clone(cause) });
            }
            Ending::Failed(cause) => verdict.findings.push(Finding::clone(cause)),
            Ending::Exited(_) | Ending::Stopped => {
                let differences = answer.differences(outcome, &self.run.test.comparison).into_iter();
                let (errors, doubts): (Vec<_>, _) =
                    differences.map(|it| it.at(self.last_line())).partition(Finding::is_error);
                if errors.is_empty() {
                    doubt_unwritten_values(&mut verdict);
                    let doubt = answer.doubt_about_own_check(outcome, &self.run.test.comparison);
                    verdict.doubts.extend(doubt.map(|doubt| doubt.at(self.last_line())));
                }
                let list = if errors.is_empty() { &mut verdict.doubts } else { &mut verdict.findings };
                list.extend(errors.into_iter().chain(doubts));
                let unread =
                    |file| format!("{file} differs between two runs of the solution, so a person has to check it");
                verdict
                    .doubts
                    .extend(answer.unsteady.iter().map(|file| Finding::warning(Reason::WrongOutput, unread(file))));
            }
        }
        if verdict.fails() {
            causes::add_clues(&mut verdict.findings, self.clues());
        } else if self.not_inspected.is_some() && self.run.judge.settings.inspect {
            verdict.doubts.push(uninspected(self.not_inspected.as_ref()).at(self.last_line()));
        }
        verdict
    }

    /// Each is at a line of the student's.
    fn clues(&self) -> impl Iterator<Item = Finding> {
        let evidence = self.simulated().unwrap_or(self.evidence());
        let is_the_courses =
            |clue: &Finding| clue.at.as_ref().is_none_or(|at| self.run.project.course_files.contains_key(&at.file));
        let all = evidence.all_clues().chain(evidence.short_download());
        all.filter_map(move |clue| match clue.cause {
            _ if !is_the_courses(&clue) => Some(clue),
            // The course's code takes the result from where it should be.
            Some(Cause::WrongBuffer) => Some(clue.at(self.last_line())),
            _ => None,
        })
    }

    /// Whether this test can tell kernels that work from none.
    pub fn needs_kernels(&self) -> bool {
        self.answer.needs_kernels
    }

    /// Runs a test that has passed again, with none of its kernels, once for all criteria.
    pub fn without_kernels(&self) -> Result<Verdict, Error> {
        let run = || {
            let mut verdict = Verdict::default();
            self.check_on_gpu(&mut verdict).map(|()| verdict)
        };
        self.without_kernels.get_or_init(run).clone()
    }

    fn check_on_gpu(&self, verdict: &mut Verdict) -> Result<(), Error> {
        let (outcome, answer) = (&self.outcome, self.answer);
        let message = if outcome
            .ended
            .evidence
            .timeline
            .iter()
            .any(|event| matches!(event.action, Action::Opaque { .. }))
        {
            let message =
                "the work goes through calls that the grader cannot follow, so a person has to judge where it is done";
            verdict.doubts.push(Finding::warning(Reason::NotOnGpu, message).at(self.last_line()));
            return Ok(());
        } else if outcome.launches == 0 {
            "the answer is right, but no kernel was launched"
        } else {
            let pace = Pace::Idle(outcome.launches, outcome.time);
            let idle = self.run.run(self.library, None, pace)?;
            if let Ending::Troubled(trouble) = idle.ended.how {
                return Err(trouble.into());
            }
            if !answer.is_met_by(&idle, &self.run.test.comparison) {
                return Ok(());
            }
            // Where the student's own code tells of the result, it may do so in other words.
            let is_told_by_the_course =
                self.run.project.driver.is_some() || outcome.is_checked || answer.printed.is_binding();
            let is_unmoved = !answer.printed.lines.is_empty() && reads_alike(&outcome.printed, &idle.printed);
            if answer.files.is_empty() && !is_told_by_the_course && !is_unmoved {
                let message =
                    "the program does not tell of its result as the starter does, so a person has to read its output";
                let doubt = Finding::warning(Reason::WrongOutput, message).at(self.last_line());
                verdict.doubts.push(Finding { detail: outcome.ended.last_lines.clone(), ..doubt });
                return Ok(());
            }
            "the answer is just as right when no kernel runs, so the kernels do not compute it"
        };
        let hint = "let kernels compute the result; the host only starts them and moves data";
        verdict.findings.push(Finding::error(Reason::NotOnGpu, message).at(self.last_line()).hint(hint));
        Ok(())
    }
}

/// With a right answer, a value that nothing wrote may be harmless padding, or may have been lucky.
fn doubt_unwritten_values(verdict: &mut Verdict) {
    if verdict.findings.iter().any(|finding| finding.is_error() && finding.reason != Reason::Uninitialised) {
        return;
    }
    let doubt = |error: Finding| {
        let message = format!("{}; the answer is right all the same, so a person has to judge", error.message);
        Finding { severity: Severity::Warning, message, ..error }
    };
    verdict.doubts.extend(verdict.findings.extract_if(.., |finding| finding.is_error()).map(doubt));
}
