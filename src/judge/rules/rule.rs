//! What every rule has to say, and what it may say besides.

use crate::assignment::contract::Case;
use crate::assignment::rule::{Checked, Context, Key, Setting};
use crate::assignment::whole_program::JobBlocks;
use crate::judge::call_run::CallRun;
use crate::judge::calls::PlannedCall;
use crate::judge::observe::{Job, Observation, ObservedJob};
use crate::judge::part_runs::PartRuns;
use crate::judge::project::Tested;
use crate::judge::verdict::Verdict;
use crate::model::evidence::{Finding, Location, Reason};
use crate::util::error::Error;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer};
use std::fmt::Debug;
use std::ops::Range;
use std::sync::Arc;
use toml::de::ValueDeserializer;

/// What a criterion asks beyond a right answer. The type is that of its key's value in the rubric.
///
/// A check adds to `verdict.findings` to fail the criterion, or to `verdict.doubts` to ask a person. The five checks
/// without a body are for the five kinds of evidence, so that no rule can pass by never having met one of them.
pub trait Rule: Debug + Send + Sync + 'static {
    /// Refuses a value that makes no sense, when the rubric is read. A mistake's path starts with the key.
    fn check_setting(&self, _: &Context) -> Checked {
        Ok(())
    }

    fn needs(&self) -> Needs {
        Needs::default()
    }

    /// Judges one call of a kernel, function or program whose answer is right, on the simulator or on a GPU.
    fn check_call(&self, call: &CallRun, runs: &PartRuns, verdict: &mut Verdict) -> Result<(), Error>;

    /// Judges a part's calls together: those on the simulator, and then those of the real size. All are right.
    /// What the rule puts in `is_settled` the first time is there the second.
    fn check_cases(&self, calls: &[&CallRun], is_settled: &mut bool, verdict: &mut Verdict);

    /// Judges a part once, after its calls. This is the place to ask a GPU's tools, and to make up for a simulator
    /// that did not run the code, where `runs.inspection()` is `None`.
    fn check_part(&self, runs: &PartRuns, verdict: &mut Verdict) -> Result<(), Error>;

    /// Judges one job of a whole program.
    fn check_job(&self, job: &ObservedJob, verdict: &mut Verdict);

    /// Judges one test of an adopted assignment whose answer is right.
    fn check_test(&self, test: &Tested, verdict: &mut Verdict);

    /// Judges an adopted assignment's part once, by the first test that has passed and would fail without kernels.
    fn check_tested_part(&self, _: &Tested, _: &mut Verdict) -> Result<(), Error> {
        Ok(())
    }

    /// Times the largest call of a part that has passed all else, for a share of the criterion's points.
    fn time_call<'a>(&self, _points: f64, _: &PartRuns<'a>, _: &'a PlannedCall<'a>) -> Result<Verdict, Error> {
        Ok(Verdict::default())
    }

    /// The same for the last test of an adopted assignment's part.
    fn time_test(&self, _points: f64, _: &Tested) -> Result<Verdict, Error> {
        Ok(Verdict::default())
    }

    /// The blocks that a job must have to be the one that is meant.
    fn job_blocks(&self) -> Option<JobBlocks> {
        None
    }

    /// Whether a job is checked even when an earlier rule has failed it.
    fn is_independent(&self) -> bool {
        false
    }

    /// The reason to give when a whole program lacks the series of jobs that the rule is about.
    fn series_reason(&self) -> Option<Reason> {
        None
    }

    /// Judges the series that a job belongs to.
    fn check_series(&self, _: &Observation, _: &Job, _: &mut Verdict) {}

    /// Judges a whole program to its end, once its job has passed all else.
    fn check_program(&self, _: &Observation, _: &mut Verdict) {}

    /// Fits the key's value to the students' copy of the rubric, which has only these cases. `false` removes the key.
    fn fit_to_cases(&self, _: &mut toml::Value, _: &[&Case]) -> bool {
        true
    }
}

/// The evidence that is gathered, or counts, only if a rule asks for it. A part's typical call is always traced.
#[derive(Default)]
pub struct Needs {
    /// What the answer depends on is traced in the small cases with so many values.
    pub traced_values: Range<u64>,
    /// The traces also count what threads exchange.
    pub exchanges: bool,
    /// A program's lines must come from the threads that are to print them.
    pub printers: bool,
    /// Memory that is not freed is an error.
    pub leaks: bool,
    /// Times, which only a GPU can give.
    pub times: bool,
}

/// The value of a key that is `true` or `false`. A rule that is set to `false` is never applied.
#[derive(Debug)]
pub struct Flag;

impl<'de> Deserialize<'de> for Flag {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        bool::deserialize(deserializer).map(|_| Self)
    }
}

/// The key of the rule `R`, which is the first word of `example`.
pub const fn key<R: Rule + DeserializeOwned>(example: &'static str) -> Key {
    Key { example, read: read::<R> }
}

fn read<R: Rule + DeserializeOwned>(value: ValueDeserializer) -> Result<Arc<dyn Setting>, toml::de::Error> {
    let rule: Box<dyn Rule> = Box::new(R::deserialize(value)?);
    Ok(Arc::new(rule))
}

impl Setting for Box<dyn Rule> {
    fn check(&self, context: &Context) -> Checked {
        self.check_setting(context)
    }
}

/// The doubt of a rule that has no way to judge this kind of part.
pub fn not_judged(key: &str, at: Option<Location>) -> Finding {
    let message = format!("the rule `{key}` cannot be checked in this kind of part, so a person has to judge");
    Finding::warning(Reason::Measurement, message).at(at)
}
