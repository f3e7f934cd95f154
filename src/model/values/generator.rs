//! Inputs made from a seed. The judge and the worker each make the same ones, so none has to be sent.

use super::Element;
use crate::util::simd::vectorised;
use serde::{Deserialize, Serialize};

/// The widest range that can be dealt out or sifted, since its values are listed first.
const MAX_DEALT: usize = 1 << 24;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Generator {
    pub range: Option<[f64; 2]>,
    pub one_of: Vec<f64>,
    pub except: Vec<f64>,
    pub plant: Vec<f64>,
    pub deal: bool,
}

/// The input of each run of a case.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Source {
    pub element: Element,
    pub count: usize,
    /// The runs take turns through them.
    pub generators: Vec<Generator>,
    pub seed: u64,
}

/// A seed for one purpose, from which `seed` cannot be worked out.
pub fn derive_seed(seed: u64, purpose: &[&str]) -> u64 {
    let mut hasher = blake3::Hasher::new();
    hasher.update(&seed.to_le_bytes()).update(purpose.join("\0").as_bytes());
    let mut bytes = [0; 8];
    hasher.finalize_xof().fill(&mut bytes);
    u64::from_le_bytes(bytes)
}

/// Random bits as a function of their position, so that the compiler can make many at once.
#[derive(Clone, Copy)]
struct Noise(u64);

impl Noise {
    #[inline(always)]
    fn bits(self, index: usize) -> u32 {
        let mut x = (index as u32).wrapping_mul(0x9e37_79b1).wrapping_add(self.0 as u32);
        x = (x ^ (x >> 16)).wrapping_mul(0x85eb_ca6b) ^ (self.0 >> 32) as u32;
        x = (x ^ (x >> 13)).wrapping_mul(0xc2b2_ae35);
        x ^ (x >> 16)
    }

    #[inline(always)]
    fn scaled(self, index: usize, bound: u32) -> u32 {
        // Both factors have 32 bits, which vector units can multiply.
        ((u64::from(self.bits(index)) * u64::from(bound)) >> 32) as u32
    }

    fn below(self, index: usize, bound: usize) -> usize {
        u32::try_from(bound).map_or(self.bits(index), |bound| self.scaled(index, bound)) as usize
    }

    fn fraction(self, index: usize) -> f64 {
        f64::from(self.bits(index)) / f64::from(u32::MAX)
    }
}

impl Generator {
    fn is_listed(&self) -> bool {
        self.range.is_none() || self.deal || !self.except.is_empty()
    }

    fn listed(&self) -> Vec<f64> {
        let mut values = match self.range {
            Some([least, most]) => (least as i64..=most as i64).map(|value| value as f64).collect(),
            None => self.one_of.clone(),
        };
        let mut except = self.except.clone();
        except.sort_by(f64::total_cmp);
        values.retain(|value| except.binary_search_by(|other| other.total_cmp(value)).is_err());
        values
    }

    pub fn check(&self, element: Element) -> Result<(), String> {
        let mut given = self.range.iter().flatten().chain(&self.one_of).chain(&self.plant);
        if let Some(value) = given.find(|&&value| !element.holds(value)) {
            return Err(format!("{value} does not fit its type"));
        }
        let width = self.range.map_or(0.0, |[least, most]| most - least);
        if self.is_listed() && width >= MAX_DEALT as f64 {
            return Err(format!("`deal` and `except` take a range of at most {MAX_DEALT} values"));
        }
        if width < 0.0 || (self.is_listed() && self.listed().is_empty()) {
            return Err("it has no values".into());
        }
        Ok(())
    }
}

impl Source {
    pub fn bytes(&self) -> usize {
        self.count * self.element.bytes()
    }

    pub fn make(&self, run: u32) -> Vec<u8> {
        let mut bytes = vec![0; self.bytes()];
        self.write(run, &mut bytes);
        bytes
    }

    /// Fills `target`, which has room for exactly `count` values.
    pub fn write(&self, run: u32, target: &mut [u8]) {
        let generator = &self.generators[run as usize % self.generators.len()];
        let noise = Noise(derive_seed(self.seed, &[&run.to_string()]));
        match (generator.range.filter(|_| !generator.is_listed()), self.element) {
            (Some([least, most]), Element::I32 | Element::U32) => {
                let (least, span) = (least as i64 as u32, (most - least) as u32);
                let shifted = move |value: u32| least.wrapping_add(value).to_ne_bytes();
                match span.checked_add(1) {
                    Some(bound) => store_scaled(target, noise, bound, shifted),
                    None => store(target, move |index| shifted(noise.bits(index))),
                }
            }
            (Some([least, most]), element) if element.is_float() => {
                self.store_numbers(target, |index| least + noise.fraction(index) * (most - least))
            }
            (Some([least, most]), _) => self.store_numbers(target, |index| {
                (least + (noise.fraction(index) * (most - least + 1.0)).floor()).min(most)
            }),
            (None, _) if generator.deal => {
                // One shuffle serves all runs, so that together they miss no value.
                let (mut deck, shuffle) = (generator.listed(), Noise(self.seed));
                (1..deck.len()).rev().for_each(|index| deck.swap(index, shuffle.below(index, index + 1)));
                self.store_numbers(target, |index| deck[(run as usize * self.count + index) % deck.len()]);
            }
            (None, _) => {
                let values = generator.listed();
                self.store_numbers(target, |index| values[noise.below(index, values.len())]);
            }
        }
        self.plant(&generator.plant, Noise(!noise.0), target);
    }

    /// Gives each planted value a stretch of its own, so that none overwrites another.
    fn plant(&self, values: &[f64], noise: Noise, target: &mut [u8]) {
        let values = &values[..values.len().min(self.count)];
        for (index, &value) in values.iter().enumerate() {
            let stretch = self.count / values.len();
            let at = (index * stretch + noise.below(index, stretch)) * self.element.bytes();
            target[at..at + self.element.bytes()].copy_from_slice(&self.element.encode(value));
        }
    }

    fn store_numbers(&self, target: &mut [u8], number: impl Fn(usize) -> f64) {
        match self.element {
            Element::U8 => store(target, |index| [number(index) as u8]),
            Element::I32 | Element::U32 => store(target, |index| (number(index) as i64 as u32).to_ne_bytes()),
            Element::I64 => store(target, |index| (number(index) as i64).to_ne_bytes()),
            Element::U64 => store(target, |index| (number(index) as u64).to_ne_bytes()),
            Element::F32 => store(target, |index| (number(index) as f32).to_ne_bytes()),
            Element::F64 => store(target, |index| number(index).to_ne_bytes()),
        }
    }
}

/// This loop makes the gigabytes of the largest cases.
fn store_scaled(target: &mut [u8], noise: Noise, bound: u32, value: impl Fn(u32) -> [u8; 4]) {
    vectorised!(store(target, move |index| value(noise.scaled(index, bound))));
}

#[inline(always)]
fn store<const N: usize>(target: &mut [u8], value: impl Fn(usize) -> [u8; N]) {
    for (index, slot) in target.as_chunks_mut::<N>().0.iter_mut().enumerate() {
        *slot = value(index);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::collections::BTreeSet;

    fn range(least: f64, most: f64) -> Generator {
        Generator { range: Some([least, most]), one_of: vec![], except: vec![], plant: vec![], deal: false }
    }

    fn numbers(element: Element, generator: Generator, count: usize, run: u32) -> Vec<i64> {
        let bytes = Source { element, count, generators: vec![generator], seed: 7 }.make(run);
        bytes.chunks(element.bytes()).map(|value| element.number(value) as i64).collect()
    }

    #[test]
    fn a_range_includes_both_ends_and_nothing_else() {
        for element in [Element::I32, Element::I64] {
            assert_eq!(BTreeSet::from_iter(numbers(element, range(-2.0, 3.0), 500, 0)), BTreeSet::from_iter(-2..=3));
        }
    }

    #[test]
    fn the_widest_range_is_filled() {
        let values = numbers(Element::U32, range(0.0, u32::MAX.into()), 500, 0);
        assert_eq!(BTreeSet::from_iter(values.iter().map(|value| value >> 29)), BTreeSet::from_iter(0..8));
    }

    /// A released result is repeated from its seed.
    #[test]
    fn a_range_of_whole_numbers_scales_the_noise_exactly() {
        let noise = Noise(derive_seed(7, &["3"]));
        for most in [0, 9999, u32::MAX - 1, u32::MAX].map(u64::from) {
            let exact = (0..99).map(|index| ((u64::from(noise.bits(index)) * (most + 1)) >> 32) as i64);
            assert_eq!(numbers(Element::U32, range(0.0, most as f64), 99, 3), Vec::from_iter(exact));
        }
    }

    #[test]
    fn runs_differ_and_repeat() {
        let run = |run| numbers(Element::I32, range(0.0, 9999.0), 64, run);
        assert_eq!(run(1), run(1));
        assert_ne!(run(1), run(2));
    }

    #[test]
    fn dealing_covers_every_value_but_the_excepted() {
        let generator = Generator { deal: true, except: vec![5.0], ..range(0.0, 99.0) };
        let seen: BTreeSet<i64> = (0..4).flat_map(|run| numbers(Element::I32, generator.clone(), 25, run)).collect();
        assert_eq!(seen, (0..100).filter(|&value| value != 5).collect());
    }

    #[test]
    fn every_planted_value_is_there() {
        let generator = Generator { plant: vec![100.0, 101.0, 102.0], ..range(0.0, 9.0) };
        let values = numbers(Element::I32, generator, 4, 0);
        assert!((100..103).all(|planted| values.contains(&planted)), "{values:?}");
    }
}
