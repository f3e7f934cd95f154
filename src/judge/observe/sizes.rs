//! Works out a reference's parameters from what a program's launches were given and what they touched.

use super::coefficients;
use crate::assignment::formula::{Formula, Scope};
use crate::assignment::plan::{Plan, Reference};
use crate::model::evidence::step::Scalar;
use std::collections::BTreeSet;

const MOST_VALUES: usize = 160;
/// Bounds the search where a reference has many parameters.
const MOST_TRIES: usize = 400_000;

/// What is known of a buffer's length, in values.
#[derive(Debug, Clone, Copy)]
pub struct Length {
    /// Up to the last value that was read, or written.
    pub used: u64,
    /// Up to the end of the data, or of the output's memory.
    pub available: u64,
}

/// One choice of parameters that the buffers allow.
#[derive(Debug, Clone, PartialEq)]
pub struct Sizes {
    pub scope: Scope,
    /// Of each input, and last of the output.
    pub counts: Vec<u64>,
    /// Every parameter was an argument of a launch.
    pub is_passed: bool,
    score: usize,
}

/// What a job's launches were given, pointers aside.
#[derive(Default)]
pub struct Arguments {
    pub numbers: Vec<u64>,
    pub scalars: Vec<Scalar>,
}

struct Search<'a> {
    plan: &'a Plan,
    names: Vec<&'a str>,
    /// Each buffer's count and length; an output that is cut to a length has no length to go by.
    buffers: Vec<(&'a Formula, Option<Length>)>,
    arguments: &'a Arguments,
    coefficients: Vec<&'a String>,
    values: BTreeSet<u64>,
    tries: usize,
    found: Vec<Sizes>,
}

/// The likeliest first: those that match what was touched, then those that were passed.
pub fn solve(
    plan: &Plan,
    reference: &Reference,
    inputs: &[Length],
    output: Length,
    arguments: &Arguments,
) -> Vec<Sizes> {
    let spec = &plan.outputs[&reference.outputs[0]];
    let counts = reference.inputs.iter().map(|name| &plan.inputs[name].count);
    let mut buffers: Vec<_> = counts.zip(inputs.iter().copied().map(Some)).collect();
    buffers.push((&spec.count, spec.length.is_none().then_some(output)));
    let lengths = buffers.iter().flat_map(|(_, length)| length).flat_map(|length| [length.used, length.available]);
    let mut values = BTreeSet::from_iter(lengths.filter(|&length| length > 0));
    let largest = values.last().copied().unwrap_or(0);
    if buffers.iter().any(|(count, _)| count.names().len() > 1) {
        // Sides of matrices lie near the root of their size.
        let divisors = |size: u64| {
            (1..=size.isqrt())
                .rev()
                .filter(move |side| size.is_multiple_of(*side))
                .flat_map(move |side| [side, size / side])
        };
        values.extend(Vec::from_iter(values.iter().flat_map(|&size| divisors(size).take(MOST_VALUES / 4))));
    }
    values.extend(arguments.numbers.iter().take(MOST_VALUES).filter(|number| (1..=largest).contains(number)));
    let names = reference.parameters.iter().map(String::as_str).collect();
    let coefficients = coefficients::names(plan, reference).collect();
    let mut search = Search { plan, names, buffers, arguments, coefficients, values, tries: 0, found: Vec::new() };
    search.extend(&mut Scope::new());
    search.found.sort_by_key(|sizes| std::cmp::Reverse(sizes.score));
    search.found
}

impl Search<'_> {
    fn extend(&mut self, scope: &mut Scope) {
        self.tries += 1;
        let is_bound = |count: &Formula| count.names().iter().all(|name| scope.contains_key(*name));
        if self.tries > MOST_TRIES
            || !self.buffers.iter().all(|&(count, length)| !is_bound(count) || self.fits(count, length, scope))
        {
            return;
        }
        let Some(&name) = self.names.get(scope.len()) else {
            let is_passed = self.coefficients.iter().all(|name| self.has_own_argument(name, scope));
            return self.found.extend(is_passed.then_some(self.sizes(scope)));
        };
        let mut values: Vec<f64> = match self.is_coefficient(name) {
            true => self.passed(name).collect(),
            false => self.values.iter().map(|&value| value as f64).collect(),
        };
        values.dedup();
        for value in values.into_iter().filter(|&value| self.plan.parameters[name].holds(value)) {
            scope.insert(name.to_owned(), value);
            self.extend(scope);
            scope.remove(name);
        }
    }

    fn is_coefficient(&self, name: &str) -> bool {
        self.coefficients.iter().any(|coefficient| *coefficient == name)
    }

    /// The arguments that could be this coefficient.
    fn passed(&self, name: &str) -> impl Iterator<Item = f64> {
        let element = self.plan.parameters[name];
        self.arguments.scalars.iter().filter_map(move |scalar| coefficients::value(scalar, element))
    }

    /// One argument cannot stand for two parameters.
    fn has_own_argument(&self, name: &str, scope: &Scope) -> bool {
        let is_float = |name: &str| self.plan.parameters[name].is_float();
        let alike = scope.iter().filter(|&(other, &value)| value == scope[name] && is_float(other) == is_float(name));
        alike.count() <= self.passed(name).filter(|&value| value == scope[name]).count()
    }

    fn is_passed(&self, name: &str, scope: &Scope) -> bool {
        self.is_coefficient(name) || self.arguments.numbers.contains(&(scope[name] as u64))
    }

    fn fits(&self, count: &Formula, length: Option<Length>, scope: &Scope) -> bool {
        let Ok(value) = count.count(scope) else { return false };
        length.is_none_or(|Length { used, available }| {
            let is_passed = count.names().iter().all(|name| self.is_passed(name, scope));
            (used.max(1)..=available).contains(&value) && (is_passed || value == used || value == available)
        })
    }

    fn sizes(&self, scope: &Scope) -> Sizes {
        let counts: Vec<u64> = self.buffers.iter().map(|(count, _)| count.value(scope) as u64).collect();
        let lengths = || self.buffers.iter().zip(&counts).filter_map(|((_, length), &count)| Some(((*length)?, count)));
        let passed = self.names.iter().filter(|name| self.is_passed(name, scope)).count();
        let exact = lengths().filter(|(length, count)| length.used == *count).count();
        let whole = lengths().filter(|(length, count)| length.available == *count).count();
        Sizes {
            scope: scope.clone(),
            counts,
            is_passed: passed == self.names.len(),
            score: (exact * 16 + passed) * 16 + whole,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::assignment::Catalog;
    use crate::assignment::plan::JobAnswer;
    use crate::judge::RULES;

    /// The likeliest parameters of the documented matrix product, in the order of their names: k, m, n.
    fn product(lengths: [u64; 3], numbers: &[u64]) -> Vec<f64> {
        let examples = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("docs/examples");
        let plan = Catalog::open(&examples, RULES).unwrap().assignment("matmul").unwrap().plan;
        let JobAnswer::Computed(references) = &plan.jobs["product"].answer else { panic!("it has a reference") };
        let [a, b, c] = lengths.map(|length| Length { used: length, available: length });
        solve(&plan, &references[0], &[a, b], c, &Arguments { numbers: numbers.to_vec(), ..Arguments::default() })[0]
            .scope
            .values()
            .copied()
            .collect()
    }

    #[test]
    fn the_sides_of_matrices_follow_from_their_sizes_with_or_without_arguments() {
        assert_eq!(product([37 * 50, 50 * 21, 37 * 21], &[]), [50.0, 37.0, 21.0]);
        assert_eq!(product([37 * 50, 50 * 21, 37 * 21], &[21, 50, 37]), [50.0, 37.0, 21.0]);
        assert_eq!(product([1 << 20; 3], &[]), [1024.0; 3]);
    }
}
