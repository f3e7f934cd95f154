//! Compares a file that a test writes with the solution's: as a picture, as text, or as raw values.

use super::pictures;
use super::printed::shown;
use super::tokens::{agree, fraction, number, timings, tokens};
use crate::assignment::project::{Comparison, Tolerance};
use crate::judge::map::Map;
use crate::model::evidence::{Finding, Reason};
use crate::model::values::Element;
use crate::util::text::grouped;
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;

/// Where more of a text differs between two runs of the solution, it is no answer with a few times in it.
const MOST_FREE_SHARE: usize = 4;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Picture,
    Text,
    Raw,
}

/// A file of the solution's.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Output {
    pub bytes: Vec<u8>,
    any_order: bool,
    /// The tokens of a text that may be anything.
    free: BTreeSet<usize>,
}

fn wrong(message: String) -> Finding {
    Finding::error(Reason::WrongOutput, message)
}

impl Kind {
    pub fn of(bytes: &[u8]) -> Self {
        match std::str::from_utf8(bytes) {
            _ if pictures::decode(bytes).is_some() => Self::Picture,
            Ok(text) if !text.contains(|c: char| c.is_control() && !c.is_whitespace()) => Self::Text,
            _ => Self::Raw,
        }
    }
}

impl Output {
    /// `None` if two runs of the solution have too little in common.
    pub fn of(first: &[u8], second: &[u8], comparison: &Comparison) -> Option<Self> {
        let exact = |any_order| Self { bytes: first.to_vec(), any_order, free: BTreeSet::new() };
        if Kind::of(first) != Kind::Text {
            return Some(exact(false)).filter(|output| output.difference("", second, comparison).is_none());
        }
        let (first, second) = (String::from_utf8_lossy(first), String::from_utf8_lossy(second));
        let attempt = |any_order| {
            let (first, second) = (rows(&first, any_order), rows(&second, any_order));
            let all =
                |rows: &[(usize, &'_ str)]| rows.iter().flat_map(|(_, row)| tokens(row)).map(str::to_owned).collect();
            let (own, other): (Vec<String>, Vec<String>) = (all(&first), all(&second));
            let differing =
                (0..own.len().min(other.len())).filter(|&at| !agree(&own[at], &other[at], comparison.tolerance));
            let mut free: BTreeSet<usize> = differing.collect();
            let is_steady = own.len() == other.len() && free.len() <= own.len() / MOST_FREE_SHARE;
            free.extend(first.iter().flat_map(|(_, row)| timings(row)).enumerate().filter(|it| it.1).map(|it| it.0));
            is_steady.then(|| Self { free, ..exact(any_order) })
        };
        let [ordered, unordered] = [comparison.any_order, true].map(attempt);
        [ordered, unordered].into_iter().flatten().min_by_key(|output| output.free.len())
    }

    pub fn fractions(&self) -> Vec<f64> {
        let text = std::str::from_utf8(&self.bytes).ok().filter(|_| Kind::of(&self.bytes) == Kind::Text);
        let all = text.unwrap_or_default().lines().flat_map(tokens).enumerate();
        all.filter(|(at, _)| !self.free.contains(at)).filter_map(|(_, token)| fraction(token)).collect()
    }

    /// Whether a text has just the solution's numbers, in whatever order.
    pub fn is_reordered_in(&self, found: &[u8], tolerance: Tolerance) -> bool {
        let sorted = |bytes: &[u8]| {
            let mut numbers: Vec<f64> =
                String::from_utf8_lossy(bytes).lines().flat_map(tokens).filter_map(number).collect();
            numbers.sort_by(f64::total_cmp);
            numbers
        };
        let (expected, found) = (sorted(&self.bytes), sorted(found));
        let is_close =
            |(&right, &got): (&f64, &f64)| right == got || (right.fract() != 0.0 && tolerance.allows(right, got));
        Kind::of(&self.bytes) == Kind::Text
            && !found.is_empty()
            && expected.len() == found.len()
            && expected.iter().zip(&found).all(is_close)
    }

    pub fn difference(&self, name: &str, found: &[u8], comparison: &Comparison) -> Option<Finding> {
        if self.bytes == found {
            return None;
        }
        match Kind::of(&self.bytes) {
            Kind::Picture => pictures::difference(name, &self.bytes, found, comparison.tolerance.pixel),
            Kind::Text => self.in_text(name, &String::from_utf8_lossy(found), comparison.tolerance),
            Kind::Raw => {
                in_values(name, &self.bytes, found, comparison.raw.unwrap_or(Element::U8), comparison.tolerance)
                    .map(wrong)
            }
        }
    }

    /// Where the lines break does not matter.
    fn in_text(&self, name: &str, found: &str, tolerance: Tolerance) -> Option<Finding> {
        let expected = String::from_utf8_lossy(&self.bytes);
        let (expected, found) = (rows(&expected, self.any_order), rows(found, self.any_order));
        let width = expected.iter().map(|(_, row)| tokens(row).count()).max().unwrap_or(0);
        let (mut map, mut first) = (Map::new(expected.len(), width), None);
        let mut got =
            found.iter().flat_map(|&(line, row)| tokens(row).zip(1..).map(move |(it, column)| (it, line, column)));
        let wanted = expected
            .iter()
            .enumerate()
            .flat_map(|(row, (_, text))| tokens(text).enumerate().map(move |(column, token)| (token, [row, column])));
        for (at, (right, place)) in wanted.enumerate() {
            let Some((token, line, column)) = got.next() else {
                first.get_or_insert(format!(
                    "{name} ends after {} values, where {right} should follow",
                    grouped(at as u64)
                ));
                map.mark(place);
                continue;
            };
            if !self.free.contains(&at) && !agree(right, token, tolerance) {
                first.get_or_insert_with(|| {
                    format!("in {name}, line {line}, value {column} is {}, expected {right}", shown(token))
                });
                map.mark(place);
            }
        }
        match first {
            Some(message) => Some(wrong(message).detail(map.draw("values"))),
            None => got.next().map(|(token, line, _)| {
                wrong(format!("{name} goes on with {} in line {line}, past its end", shown(token)))
            }),
        }
    }
}

/// The lines with their numbers, sorted by their values if their order is free.
fn rows(text: &str, any_order: bool) -> Vec<(usize, &str)> {
    let mut rows: Vec<_> = (1..).zip(text.lines()).filter(|(_, row)| !row.trim().is_empty()).collect();
    let order = |(a, b): (&str, &str)| number(a).zip(number(b)).map_or_else(|| a.cmp(b), |(a, b)| a.total_cmp(&b));
    if any_order {
        rows.sort_by(|(_, a), (_, b)| {
            let first = tokens(a).zip(tokens(b)).map(order).find(|order| order.is_ne());
            first.unwrap_or_else(|| tokens(a).count().cmp(&tokens(b).count()))
        });
    }
    rows
}

pub fn in_values(name: &str, expected: &[u8], found: &[u8], element: Element, tolerance: Tolerance) -> Option<String> {
    if expected.len() != found.len() {
        let [found, expected] = [found, expected].map(|bytes| grouped(bytes.len() as u64));
        return Some(format!("{name} has {found} bytes, expected {expected}"));
    }
    // The small whole numbers of a header read as floats that are too small to be normal, and must be equal.
    let is_right = |(right, got): &(&[u8], &[u8])| {
        let (wanted, value) = (element.number(right), element.number(got));
        let is_a_float = element.is_float() && (wanted == 0.0 || wanted.abs() >= f32::MIN_POSITIVE.into());
        right == got || (is_a_float && tolerance.allows(wanted, value))
    };
    let mut pairs = expected.chunks(element.bytes()).zip(found.chunks(element.bytes())).enumerate();
    let (at, (right, got)) = pairs.find(|(_, pair)| !is_right(pair))?;
    Some(format!("in {name}, value {} is {}, expected {}", grouped(at as u64), element.show(got), element.show(right)))
}

pub fn download_differs(expected: &[u8], found: &[u8], comparison: &Comparison) -> Option<String> {
    in_values("the result", expected, found, element_of(expected, comparison), comparison.tolerance)
}

/// Nothing says what type a download has, so the likeliest is taken.
pub fn element_of(download: &[u8], comparison: &Comparison) -> Element {
    comparison.raw.unwrap_or_else(|| likely_element(download))
}

/// The type that makes sensible numbers of nearly all the bytes.
pub fn likely_element(bytes: &[u8]) -> Element {
    let fits = |element: &Element| {
        let values = || bytes.chunks(element.bytes()).map(|value| element.number(value).abs()).filter(|it| *it != 0.0);
        let sensible = values().filter(|value| (1e-12..1e12).contains(value)).count();
        bytes.len().is_multiple_of(element.bytes()) && sensible > 0 && sensible * 10 >= values().count() * 9
    };
    let whole = if bytes.len().is_multiple_of(4) { Element::I32 } else { Element::U8 };
    [Element::F32, Element::F64].into_iter().find(fits).unwrap_or(whole)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn message(runs: [&[u8]; 2], found: &[u8]) -> String {
        let tolerance = Tolerance { absolute: 1e-3, relative: 0.0, pixel: 1 };
        let comparison = Comparison { tolerance, raw: Some(Element::F32), ..Comparison::default() };
        let finding = Output::of(runs[0], runs[1], &comparison).unwrap().difference("f", found, &comparison);
        finding.map(|finding| finding.message).unwrap_or_default()
    }

    #[test]
    fn a_text_is_compared_by_value_and_in_any_order_only_if_the_solutions_varies() {
        let [text, turned]: [&[u8]; 2] = [b"1 0.5\n2 0.25\n", b"2 0.25\n1 0.5\n"];
        assert_eq!(message([text; 2], b"1\t0.5001 2 2.5e-1"), "");
        assert_eq!(message([text; 2], turned), "in f, line 1, value 1 is 2, expected 1");
        assert_eq!(message([text, turned], turned), "");
        assert_eq!(message([text; 2], b"1 0.5"), "f ends after 2 values, where 2 should follow");
        assert_eq!(message([text; 2], b"1 0.5 2 0.25\n7"), "f goes on with 7 in line 2, past its end");
    }

    #[test]
    fn a_picture_is_compared_by_its_pixels_in_any_format() {
        let binary: &[u8] = b"P6 2 1 255\n\x01\x02\x03\x04\x05\x06";
        assert_eq!(message([binary; 2], b"P3 2 1 255\n2 2 3 4 5 5\n"), "");
        assert!(message([binary; 2], b"P3 2 1 255\n1 2 3 4 7 6\n").contains("x = 1, y = 0 is [4, 7, 6]"));
        assert_eq!(message([binary; 2], b"P6 60000 60000 255\n"), "f has 60000 x 60000 pixels, expected 2 x 1");
    }

    #[test]
    fn raw_floats_get_the_tolerance_and_their_header_does_not() {
        let raw = |count: u32, value: f32| [count.to_ne_bytes(), value.to_ne_bytes()].concat();
        let right = raw(1, 1.0);
        assert_eq!(
            [raw(1, 1.0005), raw(1, 1.1), raw(2, 1.0)].map(|found| message([&right; 2], &found).is_empty()),
            [true, false, false]
        );
    }
}
