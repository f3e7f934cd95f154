//! An edit that breaks an assignment would fail a whole class, so the course's own solution is graded first.

use super::verify;
use crate::assignment::Assignment;
use crate::assignment::project::{Key, Project, SOLUTION};
use crate::execute::device::Choice;
use crate::judge::{Allowance, Settings};
use crate::model::evidence::Reason;
use crate::model::result::{CriterionResult, Graded, Status};
use crate::model::snapshot::Snapshot;
use crate::util::error::{Error, Trouble};
use crate::util::files;
use crate::workflow::pipeline::{Grader, Options, Tools};
use std::path::Path;

/// A rubric's rules may have become stricter than the samples on purpose, but none leads to these.
const FAULTS: [Reason; 12] = [
    Reason::Timeout,
    Reason::OverLimit,
    Reason::Forbidden,
    Reason::Race,
    Reason::InputChanged,
    Reason::WrongOutput,
    Reason::CompileError,
    Reason::NotAttempted,
    Reason::LaunchError,
    Reason::MemoryError,
    Reason::BarrierError,
    Reason::Crash,
];

pub struct SelfCheck<'a> {
    pub assignment: &'a Assignment,
    /// The file that remembers which version of the assignment has passed.
    pub passed: Option<&'a Path>,
}

impl SelfCheck<'_> {
    pub fn with(&self, grader: &Grader) -> Result<(), Error> {
        self.run(&grader.reach(), |solution| grader.grade(SOLUTION, solution))
    }

    /// For a command that grades nothing else here, and so opens the tools only if it has to.
    pub fn on_the_simulator(
        &self,
        full: bool,
        allowance: Allowance,
        open: impl FnOnce() -> Result<Tools, Trouble>,
    ) -> Result<(), Error> {
        let settings = Settings {
            seed: 1,
            full,
            inspect: true,
            jobs: rayon::current_num_threads(),
            allowance,
            time_available: None,
        };
        let options = Options { settings, backend: Choice::Sim };
        let tools = std::cell::LazyCell::new(open);
        self.run(&format!("{full}"), |solution| Grader::new(self.assignment, &tools, options).grade(SOLUTION, solution))
    }

    /// A pass holds only for the cases and the back end that `reach` stands for.
    fn run(&self, reach: &str, grade: impl Fn(&Snapshot) -> Result<Graded, Error>) -> Result<(), Error> {
        let Assignment { id, digest, .. } = self.assignment;
        let digest = format!("{digest} {reach}");
        let has_passed = |path| std::fs::read(path).is_ok_and(|known| known == digest.as_bytes());
        if self.passed.is_some_and(has_passed) || self.assignment.is_built_in() {
            return Ok(());
        }
        let mut first_failure = None;
        // One that passes shows that the points can be earned, even if a library that another uses is now forbidden.
        for (name, files) in self.solutions()? {
            let Ok(snapshot) = verify::hand_in(&files, self.assignment)? else { continue };
            let criteria = grade(&snapshot)?.criteria;
            let must_not = |reason| FAULTS.contains(&reason) || name == SOLUTION && reason != Reason::Slow;
            let is_wrong = |it: &&CriterionResult| it.status == Status::Failed && it.reason.is_some_and(must_not);
            let Some(CriterionResult { id: criterion, summary, .. }) = criteria.iter().find(is_wrong) else {
                let passed = self.passed.filter(|_| criteria.iter().all(|it| it.status != Status::Unchecked));
                return Ok(passed.map_or(Ok(()), |path| files::write(path, digest.as_bytes()))?);
            };
            first_failure.get_or_insert(Error::usage(format!(
                "{id} gives no grades, since the course's own `{name}` fails `{criterion}`: {summary}\n  \
                 remedy: mend the assignment or that sample, until `grade verify --assignment {id}` passes"
            )));
        }
        first_failure.map_or(Ok(()), Err)
    }

    /// An adopted assignment's, or the samples that are declared right in every part.
    fn solutions(&self) -> Result<Vec<(String, Snapshot)>, Error> {
        if let Some(Project { key: Key::Solution(files), .. }) = &self.assignment.plan.project {
            return Ok(vec![(SOLUTION.into(), Snapshot { files: files.clone(), ..Snapshot::default() })]);
        }
        let declared = self.assignment.verdicts()?.samples;
        let is_right = |name| declared.get(name).is_some_and(|it| it.fails.is_empty() && it.absent.is_empty());
        let right = self.assignment.samples.iter().filter(|(name, _)| is_right(*name));
        Ok(right.map(|(name, files)| (name.clone(), files.clone())).collect())
    }
}
