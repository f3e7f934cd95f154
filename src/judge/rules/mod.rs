//! The rules that a rubric can set beyond a right answer. They read evidence, never source text.
//!
//! Each is one file, named after its key, that implements [`Rule`]. `CONTRIBUTING.md` shows how to add one.

mod bank_conflicts;
mod blocks;
mod figures;
pub mod library;
mod no_leaks;
mod on_gpu;
mod over_seeds;
mod overlap;
mod parallel;
mod require;
mod rule;
mod runs;
mod span;
pub mod speed;
pub mod streams;
#[cfg(test)]
mod tests;
mod traffic;
mod work;

pub use figures::table;
pub use on_gpu::ON_GPU;
pub use parallel::MIN_VALUES;
pub use rule::{Needs, Rule};
pub use work::Work;

use crate::assignment::contract::Case;
use crate::assignment::plan::Criterion;
use crate::assignment::rule::{Key, Setting};
use std::any::Any;

/// All rules, in the order in which they are applied. The first that is broken explains the others.
pub const RULES: &[Key] = &[
    on_gpu::KEY,
    parallel::KEY,
    blocks::KEY,
    require::KEY,
    overlap::KEY,
    over_seeds::KEY,
    no_leaks::KEY,
    bank_conflicts::KEY,
    speed::KEY,
];

fn as_rule(setting: &dyn Setting) -> &dyn Rule {
    let setting: &dyn Any = setting;
    setting.downcast_ref::<Box<dyn Rule>>().expect("rubrics are read with `RULES`").as_ref()
}

/// The rules that a criterion sets.
pub fn of(criterion: &Criterion) -> impl Iterator<Item = &dyn Rule> {
    criterion.rules.iter().map(|(_, setting)| as_rule(setting.as_ref()))
}

pub fn needs(criterion: &Criterion, is_asked: fn(Needs) -> bool) -> bool {
    of(criterion).map(|rule| rule.needs()).any(is_asked)
}

/// Whether the simulator alone can never pass the criterion.
pub fn is_timed(criterion: &Criterion) -> bool {
    needs(criterion, |it| it.times)
}

/// Fits the rules in a criterion's `table` to a part that has only these cases left.
pub fn fit_rules_to_cases(criterion: &Criterion, table: &mut toml::Table, cases: &[&Case]) {
    for (key, setting) in &criterion.rules {
        if table.get_mut(*key).is_some_and(|value| !as_rule(setting.as_ref()).fit_to_cases(value, cases)) {
            table.remove(*key);
        }
    }
}
