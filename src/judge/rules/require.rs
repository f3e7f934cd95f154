//! `require`: measured figures keep their bounds. `figures` does the measuring.

use super::figures::{self, not_measured};
use super::rule::{Needs, Rule, key};
use crate::assignment::contract::{Case, Size};
use crate::assignment::formula::Formula;
use crate::assignment::rubric::Others;
use crate::assignment::rule::{Checked, Context, Key, Mistake, check_names, ensure};
use crate::judge::call_run::CallRun;
use crate::judge::observe::ObservedJob;
use crate::judge::part_runs::PartRuns;
use crate::judge::project::Tested;
use crate::judge::verdict::Verdict;
use crate::model::evidence::{EXCHANGE_FIGURES, FIGURES, Feeding, Reason};
use crate::util::error::{Error, Trouble};
use serde::Deserialize;
use toml::Value;

/// Beside the typical call, those with no more values are traced if a figure must come from accesses that feed the answer.
const MOST_TRACED_VALUES: u64 = 1 << 17;

pub const KEY: Key = key::<Require>("require = [{ name = 'threads', figure = 'threads', max = 64 }]");

#[derive(Debug, Deserialize)]
struct Require(Vec<Requirement>);

/// Bounds that a measured figure must keep.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Requirement {
    pub name: String,
    pub figure: Formula,
    pub min: Option<Formula>,
    pub max: Option<Formula>,
    /// The cases that it holds for, if not all.
    #[serde(default)]
    pub cases: Vec<String>,
    #[serde(default)]
    pub otherwise: Others,
    pub reason: Option<Reason>,
    pub hint: Option<String>,
}

impl Requirement {
    /// The figures and parameters in its formulas.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        [&self.figure].into_iter().chain(&self.min).chain(&self.max).flat_map(Formula::names)
    }

    /// Whether accesses that feed nothing could meet it.
    pub fn asks_for_accesses(&self) -> bool {
        let counts_accesses = |name| Feeding::default().figure(name).is_some();
        self.min.is_some() && self.figure.names().into_iter().any(counts_accesses)
    }

    pub fn names_exchanges(&self) -> bool {
        self.names().any(|name| EXCHANGE_FIGURES.contains(&name))
    }

    pub fn holds_for(&self, case: &str) -> bool {
        self.cases.is_empty() || self.cases.iter().any(|name| name == case)
    }

    fn check_setting(&self, context: &Context) -> Checked {
        let Context { contract, part, .. } = *context;
        ensure(self.min.is_some() || self.max.is_some(), &[], "the figure has no bound", "give `min`, `max` or both")?;
        // Only these are measured on both back ends.
        let small = || part.cases.iter().filter(|case| case.size == Size::Small).map(|case| case.name.as_str());
        if let Some(name) = self.cases.iter().find(|name| !small().any(|case| case == *name)) {
            return Err(Mistake::unknown(&["cases"], "small case", name, small()));
        }
        let mut known = context.names(|case| self.holds_for(&case.name), FIGURES);
        let is_traced = contract.project.is_none() && part.prints.is_none();
        let what = "exchanges are counted only for kernels and functions with an answer";
        ensure(
            is_traced || !self.names_exchanges(),
            &["figure"],
            what,
            "use `shared_requests`, `shuffles` or `atomics`",
        )?;
        known.extend(EXCHANGE_FIGURES);
        known.extend(part.student_chooses.keys().map(String::as_str));
        let formulas = [("figure", Some(&self.figure)), ("min", self.min.as_ref()), ("max", self.max.as_ref())];
        formulas.into_iter().try_for_each(|(key, formula)| formula.map_or(Ok(()), |it| check_names(key, it, &known)))
    }
}

impl Rule for Require {
    fn check_setting(&self, context: &Context) -> Checked {
        self.0.iter().enumerate().try_for_each(|(index, rule)| {
            rule.check_setting(context).map_err(|mistake| mistake.under(&["require", &index.to_string()]))
        })
    }

    fn needs(&self) -> Needs {
        let exchanges = self.0.iter().any(Requirement::names_exchanges);
        let is_traced = exchanges || self.0.iter().any(Requirement::asks_for_accesses);
        Needs { traced_values: if is_traced { 1..MOST_TRACED_VALUES + 1 } else { 0..0 }, exchanges, ..Needs::default() }
    }

    /// The figures are the simulator's on both back ends, so that both give one verdict.
    fn check_call(&self, call: &CallRun, runs: &PartRuns, verdict: &mut Verdict) -> Result<(), Error> {
        for rule in self.0.iter().filter(|rule| call.simulated && rule.holds_for(&call.planned.case.name)) {
            figures::check(rule, &call.work(), runs.feeding(call)?.as_ref(), verdict);
        }
        Ok(())
    }

    fn check_cases(&self, _: &[&CallRun], _: &mut bool, _: &mut Verdict) {}

    fn check_part(&self, runs: &PartRuns, verdict: &mut Verdict) -> Result<(), Error> {
        runs.inspection()?.ok_or_else(not_measured)?;
        self.0
            .iter()
            .filter(|rule| rule.names_exchanges())
            .try_for_each(|rule| figures::check_traced(rule, runs, verdict))
    }

    fn is_independent(&self) -> bool {
        true
    }

    fn check_job(&self, job: &ObservedJob, verdict: &mut Verdict) {
        let (traced, counted): (Vec<_>, Vec<_>) =
            self.0.iter().partition(|rule| job.is_printed && rule.names_exchanges());
        for rule in counted {
            let mut found = Verdict::default();
            figures::check_job(rule, &job.work, job.is_printed, &mut found);
            // What the simulator counted before it gave up is enough to pass a lower bound, but not to fail one.
            let is_sure = job.is_measured && (job.trace.simulated || (!found.fails() && rule.max.is_none()));
            verdict.absorb(if is_sure { found } else { not_measured().into() });
        }
        let traced = Vec::from_iter(traced.into_iter().filter(|rule| figures::needs_no_sizes(rule)));
        if !traced.is_empty() && verdict.is_open() {
            match (job.exchanges)() {
                Ok(exchanges) => figures::check_exchanges(&traced, &job.work, exchanges, verdict),
                Err(Error::Trouble(trouble)) => verdict.absorb(trouble.into()),
                Err(error) => verdict.absorb(Trouble::new(error.to_string()).into()),
            }
        }
    }

    fn check_test(&self, test: &Tested, verdict: &mut Verdict) {
        figures::check_test(test, verdict, |work, verdict| {
            let rules = self.0.iter().filter(|rule| rule.holds_for(&test.test().name));
            rules.for_each(|rule| figures::check(rule, work, None, verdict));
        });
    }

    fn fit_to_cases(&self, value: &mut Value, cases: &[&Case]) -> bool {
        let is_left = |name: &Value| cases.iter().any(|case| name.as_str() == Some(&case.name));
        if let Value::Array(rules) = value {
            rules.retain_mut(|rule| match rule.get_mut("cases") {
                Some(Value::Array(named)) if !named.is_empty() => {
                    named.retain(is_left);
                    !named.is_empty()
                }
                _ => true,
            });
        }
        true
    }
}
