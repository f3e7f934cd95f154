//! A criterion's rules, as far as reading a rubric needs to know them. The rules themselves are in `judge/rules`,
//! which comes later in the pipeline, so a [`Catalog`](super::Catalog) is given their keys.

use super::contract::{Case, Contract, Part};
use super::formula::Formula;
use std::any::Any;
use std::fmt::Debug;
use std::sync::Arc;
use toml::de::ValueDeserializer;

pub use super::contract_check::{Checked, ensure};
pub use super::document::Mistake;

/// The key that sets a rule in a `[[criterion]]`.
#[derive(Debug)]
pub struct Key {
    /// A line that sets the rule, as in `blocks = "many"`. Tests try every rule with it.
    pub example: &'static str,
    pub read: fn(ValueDeserializer) -> Result<Arc<dyn Setting>, toml::de::Error>,
}

impl Key {
    pub fn name(&self) -> &'static str {
        self.example.split([' ', '.', '=']).next().unwrap_or_default()
    }
}

/// What a criterion gives a rule's key.
pub trait Setting: Any + Debug + Send + Sync {
    fn check(&self, context: &Context) -> Checked;
}

/// What a setting has to fit.
pub struct Context<'a> {
    pub contract: &'a Contract,
    pub part: &'a Part,
    /// The criterion's.
    pub points: f64,
}

impl<'a> Context<'a> {
    /// The parameters that all the cases for which the rule `holds` set, and `others`.
    pub fn names(&self, holds: impl Fn(&Case) -> bool, others: &[&'a str]) -> Vec<&'a str> {
        let cases = Vec::from_iter(self.part.cases.iter().filter(|case| holds(case)));
        let is_set = |name: &&String| cases.iter().all(|case| case.with.contains_key(*name));
        self.contract.parameters.keys().filter(is_set).map(String::as_str).chain(others.iter().copied()).collect()
    }
}

pub fn check_names(key: &str, formula: &Formula, known: &[&str]) -> Checked {
    match formula.names().into_iter().find(|name| !known.contains(name)) {
        Some(name) => Err(Mistake::unknown(&[key], "figure, or parameter of every case,", name, known.iter().copied())),
        None => Ok(()),
    }
}

pub fn check_order(key: &str, pass: f64, fail: f64) -> Checked {
    let remedy = "make `pass` positive and at most `fail`";
    ensure(pass > 0.0 && pass <= fail, &[key], "these thresholds are out of order", remedy)
}

/// For the keys that are only for parts that the grader calls.
pub fn check_is_no_project(contract: &Contract) -> Checked {
    let remedy = "remove `blocks`, `times` and `show`";
    ensure(contract.project.is_none(), &[], "a project's tests have no such rule", remedy)
}
