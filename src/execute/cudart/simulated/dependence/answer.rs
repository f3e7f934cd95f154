//! Looks for an answer that ends on the host in what crossed between host and device.

use super::{Crossing, Values, encodings};
use crate::model::evidence::Downloads;
use crate::model::values::{Element, little_endian};
use crate::sim::flow::Root;
use rustc_hash::{FxBuildHasher, FxHashMap};
use std::collections::BTreeSet;
use std::hash::BuildHasher;

/// The values of a stretch.
const STRETCH: usize = 3;
/// Of all answers together, and the fewest of each.
const SAMPLES: usize = 2048;
const FEWEST_SAMPLES: usize = 16;
/// One of this many stretches is kept as it crossed.
const SAMPLES_PER_TAKEN: usize = 64;

struct Search<'a> {
    /// How many of them each answer has.
    each: usize,
    stretches: Vec<(Element, &'a [u8])>,
    /// How many of each stretch's values were found in a row.
    found: Vec<usize>,
    /// For each place that was searched, whether it holds a whole stretch.
    roots: Vec<Root>,
    taken: BTreeSet<Vec<u8>>,
}

impl Search<'_> {
    fn is_whole(&self, sample: usize) -> bool {
        let (element, bytes) = self.stretches[sample];
        self.found[sample] * element.bytes() == bytes.len()
    }

    fn share(&self, is_counted: impl Fn(usize) -> bool) -> f64 {
        (0..self.stretches.len()).filter(|&sample| is_counted(sample)).count() as f64
            / self.stretches.len().max(1) as f64
    }
}

fn search<'a>(answers: &'a [Values], places: &[&[u8]]) -> Search<'a> {
    let each = (SAMPLES / answers.len().max(1)).max(FEWEST_SAMPLES);
    let mut stretches = Vec::new();
    for answer in answers.iter().filter(|answer| answer.count() > 0) {
        let (width, length) = (answer.element.bytes(), STRETCH.min(answer.count()));
        let start = |sample: usize| sample * (answer.count() - length) / (each - 1) * width;
        stretches.extend((0..each).map(|sample| (answer.element, &answer.bytes[start(sample)..][..length * width])));
    }
    let (found, roots) = (vec![0; stretches.len()], vec![Root::Unused; places.len()]);
    let elements = Vec::from_iter(stretches.iter().map(|stretch| stretch.0));
    let mut search = Search { each, stretches, found, roots, taken: BTreeSet::new() };
    for alike in Vec::from_iter(0..elements.len()).chunk_by(|&a, &b| elements[a] == elements[b]) {
        let element = elements[alike[0]];
        for (width, encode) in encodings(element) {
            let mut wanted = FxHashMap::<u64, Vec<(usize, Vec<u64>)>>::default();
            for &sample in alike.iter().filter(|&&sample| !search.is_whole(sample)) {
                if let Some(values) =
                    search.stretches[sample].1.chunks(element.bytes()).map(&encode).collect::<Option<Vec<_>>>()
                {
                    let same_start = wanted.entry(values[0]).or_default();
                    same_start.push((sample, values));
                }
            }
            for (bytes, root) in places.iter().zip(&mut search.roots).filter(|_| !wanted.is_empty()) {
                let mut budget = 8 * bytes.len() + SAMPLES;
                for (place, first) in bytes.chunks_exact(width).enumerate() {
                    for (sample, values) in wanted.get(&little_endian(first)).into_iter().flatten().take(budget) {
                        let there = bytes[place * width..].chunks_exact(width).map(little_endian);
                        let length = there.zip(values).take_while(|(there, value)| there == *value).count();
                        search.found[*sample] = search.found[*sample].max(length);
                        if length == values.len() {
                            *root = Root::Answer;
                            let is_kept = sample % SAMPLES_PER_TAKEN == 0;
                            search.taken.extend(is_kept.then(|| bytes[place * width..][..length * width].to_vec()));
                        }
                        budget -= 1;
                    }
                }
            }
        }
    }
    search
}

fn as_floats(doubles: &[u8]) -> Vec<u8> {
    doubles.as_chunks().0.iter().flat_map(|&value| (f64::from_le_bytes(value) as f32).to_le_bytes()).collect()
}

/// Also gives what each download is to the answers.
pub fn find(answers: &[Values], downloads: &[Crossing]) -> (Downloads, Vec<Root>) {
    let places = Vec::from_iter(downloads.iter().map(|download| &download.bytes[..]));
    let mut search = search(answers, &places);
    if answers.iter().any(|answer| answer.element == Element::F32) && search.share(|it| search.is_whole(it)) < 0.5 {
        // The host may round what the kernels have computed in doubles.
        let rounded = Vec::from_iter(places.iter().map(|bytes| as_floats(bytes)));
        let again = self::search(answers, &Vec::from_iter(rounded.iter().map(Vec::as_slice)));
        if again.share(|it| again.is_whole(it)) >= 0.5 {
            search = Search { taken: BTreeSet::new(), ..again };
        }
    }
    let digest = |sample: usize| FxBuildHasher.hash_one((sample % search.each, search.stretches[sample].1));
    let missing = Vec::from_iter((0..search.stretches.len()).filter(|&sample| !search.is_whole(sample)).map(digest));
    let least = if missing.is_empty() { Root::Unused } else { Root::Used };
    let summary = Downloads {
        answer_values: answers.iter().map(|answer| answer.count() as u64).sum(),
        missing_stretches: search.share(|sample| !search.is_whole(sample)),
        missing,
        taken: search.taken.iter().cloned().collect(),
        lines: Default::default(),
        missing_values: search.share(|sample| search.found[sample] == 0),
        bytes: downloads.iter().map(|download| download.bytes.len() as u64).sum(),
        at: downloads.iter().max_by_key(|download| download.bytes.len()).and_then(|download| download.at.clone()),
    };
    (summary, search.roots.iter().map(|root| least.max(*root)).collect())
}

/// Of the answers' stretches that the inputs do not have, the share that stands in the host's `reordered` copies of them.
pub fn share_arranged(answers: &[Values], inputs: &[Values], reordered: &[&[u8]]) -> f64 {
    let given = search(answers, &Vec::from_iter(inputs.iter().map(|input| &input.bytes[..])));
    let (sent, new) = (search(answers, reordered), given.share(|sample| !given.is_whole(sample)));
    // Among few kinds of value, any order has most stretches by chance.
    if new < 0.25 { 0.0 } else { sent.share(|sample| sent.is_whole(sample) && !given.is_whole(sample)) / new }
}
