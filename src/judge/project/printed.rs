//! What a test must print. Of the solution's lines, only those count that change when its kernels do not run.

use super::tokens::{agree, is_about_error, number, shape, timings, tokens};
use crate::assignment::project::{Comparison, Tolerance};
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};

const MOST_SHOWN: usize = 160;
/// A larger file is data.
const MOST_WORDED_BYTES: usize = 256 << 10;

/// A line of the solution's.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Line {
    pub text: String,
    /// The tokens that may be any number.
    free: Vec<bool>,
    /// Where the words are not the course's, the numbers that any wording must hold.
    essentials: Option<Vec<String>>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Printed {
    /// In this order, with any others between them.
    pub lines: Vec<Line>,
    /// How often the solution prints a line of each of their shapes.
    most: BTreeMap<String, usize>,
    /// The shapes of the lines with which the course's code tells of a failure.
    pub complaints: BTreeSet<String>,
}

/// Which lines count. The more else a test shows of the answer, the likelier it is that a line is the solution's own.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reach {
    /// Those in binding words.
    Worded,
    /// Also those of numbers alone.
    Bare,
    /// Also the numbers in any other line.
    All,
}

pub struct Words {
    /// Those of the files that students may not change.
    pub binding: BTreeSet<String>,
    /// Those of the whole starter.
    pub given: BTreeSet<String>,
}

/// What three runs of the solution printed.
#[derive(Clone, Copy)]
pub struct Transcripts<'a> {
    pub plain: &'a str,
    pub slow: &'a str,
    /// Without its kernels, if the simulator could run that.
    pub idle: Option<&'a str>,
}

fn lines(text: &str) -> impl Iterator<Item = &str> {
    text.lines().filter(|line| tokens(line).next().is_some())
}

fn by_shape(text: &str) -> BTreeMap<String, Vec<&str>> {
    let mut all = BTreeMap::<String, Vec<&str>>::new();
    lines(text).for_each(|line| all.entry(shape(line)).or_default().push(line));
    all
}

fn words(line: &str) -> impl Iterator<Item = String> {
    tokens(line).filter(|token| number(token).is_none() && token.contains(char::is_alphabetic)).map(str::to_lowercase)
}

fn has_words(line: &str) -> bool {
    words(line).next().is_some()
}

fn is_in(vocabulary: &BTreeSet<String>, line: &str) -> bool {
    words(line).all(|word| vocabulary.contains(&word))
}

/// The words of some files. In `"\nSum"` the word is `sum`.
pub fn vocabulary<'a>(files: impl Iterator<Item = &'a Vec<u8>>) -> BTreeSet<String> {
    let text = |bytes| crate::util::text::decode(bytes).replace("\\n", " ").replace("\\t", " ");
    files
        .filter(|bytes| bytes.len() <= MOST_WORDED_BYTES)
        .flat_map(|bytes| text(bytes).lines().flat_map(words).collect::<BTreeSet<_>>())
        .collect()
}

/// Whether two outputs differ in nothing but their times.
pub fn reads_alike(first: &str, second: &str) -> bool {
    let untimed = |line| tokens(line).zip(timings(line)).filter(|(_, is_timing)| !is_timing).map(|(token, _)| token);
    lines(first).flat_map(untimed).eq(lines(second).flat_map(untimed))
}

pub fn shown(line: &str) -> String {
    let line = line.trim();
    let cut = line.floor_char_boundary(MOST_SHOWN);
    format!("{}{}", &line[..cut], if cut < line.len() { "…" } else { "" })
}

impl Line {
    pub fn fixed(&self) -> impl Iterator<Item = &str> {
        tokens(&self.text).zip(&self.free).filter(|(_, free)| !**free).map(|(token, _)| token)
    }

    /// The first token of a line of this shape that is wrong, with its place and the right one.
    fn difference<'a>(&'a self, found: &'a str, tolerance: Tolerance) -> Option<(usize, &'a str, &'a str)> {
        let pairs = tokens(&self.text).zip(tokens(found)).enumerate().filter(|(at, _)| !self.free[*at]);
        pairs.map(|(at, (wanted, got))| (at, wanted, got)).find(|(_, wanted, got)| !agree(wanted, got, tolerance))
    }

    fn is_words_alone(&self) -> bool {
        self.essentials.is_none() && self.fixed().all(|token| number(token).is_none())
    }

    fn is_reworded_by(&self, found: &str, tolerance: Tolerance) -> bool {
        let mut found = tokens(found);
        self.essentials
            .as_ref()
            .is_some_and(|all| all.iter().all(|wanted| found.any(|got| agree(wanted, got, tolerance))))
    }

    /// The numbers that are others in `without`.
    fn changed_numbers(&self, without: Option<&str>, tolerance: Tolerance) -> Vec<String> {
        let mut others = tokens(without.unwrap_or_default());
        let pairs = tokens(&self.text).map(|token| (token, others.next())).zip(&self.free);
        let changed =
            pairs.filter(|((own, other), free)| !**free && other.is_none_or(|other| !agree(own, other, tolerance)));
        changed.map(|((own, _), _)| own).filter(|own| number(own).is_some()).map(str::to_owned).collect()
    }

    /// `nearest` is a line of this shape that was printed in its place, with its number.
    fn missed(&self, nearest: Option<(usize, &str)>, tolerance: Tolerance) -> String {
        match (nearest.and_then(|(row, line)| Some((row, line, self.difference(line, tolerance)?))), &self.essentials) {
            (Some((row, line, (at, right, got))), _) => {
                let place = tokens(line).take(at).filter(|token| number(token).is_some()).count() + 1;
                format!(
                    "number {place} is {}, expected {right}, in line {row} of the output, `{}`",
                    shown(got),
                    shown(line)
                )
            }
            (_, Some(numbers)) => format!("no line of the output has {}", shown(&numbers.join(" "))),
            _ => format!("the program does not print `{}`", shown(&self.text)),
        }
    }

    fn is_met_by(&self, found: &str, tolerance: Tolerance) -> bool {
        let is_alike = |(wanted, got): (&str, &str)| number(wanted).is_some() == number(got).is_some();
        tokens(found).take(self.free.len() + 1).count() == self.free.len()
            && tokens(&self.text).zip(tokens(found)).all(is_alike)
            && self.difference(found, tolerance).is_none()
    }
}

impl<'a> Transcripts<'a> {
    /// The lines that both runs print, each with its shape and its place among the lines of that shape.
    fn steady(&self, comparison: &Comparison) -> Vec<(String, usize, Line)> {
        let (slow, mut seen) = (by_shape(self.slow), BTreeMap::<String, usize>::new());
        let steady = |text: &str| {
            let shape = shape(text);
            let place = *seen.entry(shape.clone()).and_modify(|count| *count += 1).or_default();
            let again = tokens(slow.get(&shape)?.get(place)?);
            let differs = tokens(text).zip(again).map(|(first, second)| !agree(first, second, comparison.tolerance));
            let free = differs.zip(timings(text)).map(|(differs, is_timing)| differs || is_timing).collect();
            Some((shape, place, Line { text: text.to_owned(), free, essentials: None }))
        };
        lines(self.plain).filter(|line| !comparison.ignores(line)).filter_map(steady).collect()
    }

    /// The shapes of the lines that depend on the kernels.
    pub fn telling(&self, comparison: &Comparison) -> BTreeSet<String> {
        let idle = by_shape(self.idle.unwrap_or_default());
        let tells = |(shape, place, line): &(String, usize, Line)| {
            let without = idle.get(shape).and_then(|lines| lines.get(*place));
            // A run that ends early lacks its times too.
            let is_a_time = line.free.contains(&true) && line.fixed().all(|token| number(token).is_none());
            without.map_or(!is_a_time, |without| !line.is_met_by(without, comparison.tolerance))
        };
        self.steady(comparison).into_iter().filter(tells).map(|(shape, ..)| shape).collect()
    }
}

impl Printed {
    /// `telling` are the shapes that depend on the kernels in any test.
    pub fn of(
        runs: Transcripts,
        telling: &BTreeSet<String>,
        words: &Words,
        reach: Reach,
        comparison: &Comparison,
    ) -> Self {
        let (all, idle) = (by_shape(runs.plain), by_shape(runs.idle.unwrap_or_default()));
        let wanted = |(shape, place, line): (String, usize, Line)| {
            if is_in(&words.binding, &line.text) {
                let counts = has_words(&line.text) || reach >= Reach::Bare;
                return (counts && line.fixed().next().is_some()).then_some(line);
            }
            let essentials = line
                .changed_numbers(idle.get(&shape).and_then(|lines| lines.get(place).copied()), comparison.tolerance);
            (reach == Reach::All && !essentials.is_empty()).then_some(Line { essentials: Some(essentials), ..line })
        };
        let steady = runs.steady(comparison).into_iter().filter(|(shape, ..)| telling.contains(shape));
        let mut wanted: Vec<Line> = steady.filter_map(wanted).collect();
        if reach != Reach::All || wanted.iter().any(|line| !is_about_error(&line.text)) {
            wanted.retain(|line| !is_about_error(&line.text));
        }
        let shapes = wanted.iter().map(|line| shape(&line.text)).filter(|shape| shape.contains('#'));
        let most = shapes.map(|shape| (shape.clone(), all[&shape].len())).collect();
        let is_a_complaint = |line: &&str| has_words(line) && is_in(&words.given, line) && !comparison.ignores(line);
        let complaints = lines(runs.idle.unwrap_or_default()).filter(is_a_complaint).map(shape);
        Self { most, complaints: complaints.filter(|it| !all.contains_key(it)).collect(), lines: wanted }
    }

    /// Whether a student must print some line just as the solution does.
    pub fn is_binding(&self) -> bool {
        self.lines.iter().any(|line| line.essentials.is_none())
    }

    /// Whether the course's code has a line in words alone that depends on the answer.
    pub fn has_pass_line(&self) -> bool {
        self.lines.iter().any(Line::is_words_alone)
    }

    /// Whether no number of the answer is printed.
    pub fn has_only_words(&self) -> bool {
        self.lines.iter().all(Line::is_words_alone)
    }

    /// What is wrong with `found`.
    pub fn difference(&self, found: &str, tolerance: Tolerance) -> Option<String> {
        let longest = self.most.keys().chain(&self.complaints).map(String::len).max().unwrap_or(0);
        // The shape of a huge line is not worth its memory.
        let shape_of = |line| if tokens(line).nth(longest).is_none() { shape(line) } else { String::new() };
        let mut counts = BTreeMap::<String, usize>::new();
        for (shape, line) in lines(found).map(|line| (shape_of(line), line)) {
            if self.complaints.contains(&shape) {
                return Some(format!("the program prints `{}`", shown(line)));
            } else if self.most.contains_key(&shape) {
                *counts.entry(shape).or_default() += 1;
            }
        }
        let mut rest = (1..).zip(found.lines()).filter(|(_, line)| tokens(line).next().is_some());
        for wanted in &self.lines {
            let (shape, mut nearest) = (shape(&wanted.text), None);
            let is_reworded = !counts.contains_key(&shape);
            let meets = |(row, line)| {
                let is_met =
                    wanted.is_met_by(line, tolerance) || (is_reworded && wanted.is_reworded_by(line, tolerance));
                nearest = nearest.or_else(|| (!is_met && shape_of(line) == shape).then_some((row, line)));
                is_met
            };
            if !rest.any(meets) {
                return Some(wanted.missed(nearest, tolerance));
            }
        }
        let (shape, count) = counts.into_iter().find(|(shape, count)| *count > self.most[shape])?;
        Some(format!("the program prints {count} lines like `{}`, expected {}", shown(&shape), self.most[&shape]))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn judge(runs: [&str; 3], found: &str) -> String {
        let (comparison, [plain, slow, idle]) = (Comparison::default(), runs);
        let runs = Transcripts { plain, slow, idle: Some(idle) };
        let known = vocabulary([b"n is \\nPASSED FAILED at time".to_vec()].iter());
        let printed = Printed::of(
            runs,
            &runs.telling(&comparison),
            &Words { binding: known.clone(), given: known },
            Reach::All,
            &comparison,
        );
        printed.difference(found, comparison.tolerance).unwrap_or_default()
    }

    #[test]
    fn only_what_depends_on_the_kernels_counts() {
        let runs = [
            "n is 3\ntime 1\n4 5 6\n0.25\nPASSED",
            "n is 3\ntime 1\n4 5 6\n9.5\nPASSED",
            "n is 3\n0 0 0\n0.1\nFAILED at 0",
        ];
        assert_eq!(judge(runs, "hello\n4, 5, 6.0 \r\npassed!"), "");
        assert_eq!(judge(runs, "4 7 6\nPASSED"), "number 2 is 7, expected 5, in line 1 of the output, `4 7 6`");
        assert_eq!(judge(runs, "4 5 6"), "the program does not print `PASSED`");
        assert_eq!(judge(runs, "4 5 6\nPASSED\nFAILED at 2"), "the program prints `FAILED at 2`");
        assert!(judge(runs, "4 5 7\n4 5 6\nPASSED").contains("2 lines like"));
    }

    #[test]
    fn the_size_of_an_error_counts_only_where_nothing_else_does() {
        let runs = ["error 1e-7\nPASSED", "error 1e-7\nPASSED", "error 1.0\nFAILED"];
        assert_eq!(judge(runs, "error 9e-7\nPASSED"), "");
        assert!(judge(["error 0.0", "error 0.0", "error 1.0"], "error 0.5").contains("is 0.5"));
    }

    #[test]
    fn the_solutions_own_words_are_not_asked_for() {
        let runs = ["Total: 42\nGreat", "Total: 42\nGreat", "Total: 0"];
        assert_eq!(
            [judge(runs, "the sum of 9 is 42"), judge(runs, "the sum is 41")],
            ["", "no line of the output has 42"]
        );
    }
}
