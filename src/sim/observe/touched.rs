//! Exactly which global memory each line reads and writes.

use crate::sim::Touched;
use crate::sim::lanes::{LANES, each, first};
use crate::sim::memory::bit_words;
use crate::sim::program::{Action, Site};
use crate::sim::scene::{Access, Scene, Who};
use rustc_hash::FxHashMap;
use std::ops::Range;

/// Elements per page. An element is as large as the site's access, so it is touched whole or not at all.
const PAGE: u64 = 1024;
type Page = [u64; PAGE as usize / 64];

#[derive(Default)]
pub struct Footprints(Vec<Option<Box<Footprint>>>);

/// Of all the sites of one kin.
struct Footprint {
    by: Who,
    slots: FxHashMap<u64, usize>,
    pages: Vec<Page>,
    /// The number and slot of the page last used.
    recent: (u64, usize),
}

impl Footprint {
    #[inline(always)]
    fn page(&mut self, number: u64) -> &mut Page {
        if self.recent.0 != number {
            self.turn_to(number);
        }
        &mut self.pages[self.recent.1]
    }

    fn turn_to(&mut self, number: u64) {
        let slot = *self.slots.entry(number).or_insert(self.pages.len());
        self.pages.resize(self.pages.len().max(slot + 1), Page::default());
        self.recent = (number, slot);
    }

    fn ranges(&self, bytes: u64) -> Vec<Range<u64>> {
        let mut slots: Vec<_> = self.slots.iter().collect();
        slots.sort_unstable();
        let mut ranges: Vec<Range<u64>> = Vec::new();
        for (number, &slot) in slots {
            for (word, mut bits) in (0..).zip(self.pages[slot]) {
                while bits != 0 {
                    let (skipped, run) = (bits.trailing_zeros(), (bits >> bits.trailing_zeros()).trailing_ones());
                    bits &= u64::MAX.unbounded_shl(skipped + run);
                    let start = (number * PAGE + word * 64 + u64::from(skipped)) * bytes;
                    let start = ranges.pop_if(|last| last.end == start).map_or(start, |last| last.start)..start;
                    ranges.push(start.start..start.end + u64::from(run) * bytes);
                }
            }
        }
        ranges
    }
}

impl Footprints {
    #[inline(always)]
    fn of(&mut self, kin: usize, by: Who) -> &mut Footprint {
        if self.0.len() <= kin {
            self.0.resize_with(kin + 1, || None);
        }
        let fresh = || Footprint { by, slots: FxHashMap::default(), pages: Vec::new(), recent: (u64::MAX, 0) };
        self.0[kin].get_or_insert_with(|| Box::new(fresh()))
    }

    #[inline(always)]
    pub fn record(&mut self, site: &Site, base: u64, block: u64, access: &Access) {
        let footprint = self.of(site.kin.into(), Who { block, thread: access.thread(first(access.mask)) });
        let element = |lane: usize| (base + u64::from(access.offsets[lane])) >> site.bytes.trailing_zeros();
        let start = (element(0) % PAGE) as usize;
        if access.dense && start + LANES <= PAGE as usize {
            let page = footprint.page(element(0) / PAGE);
            bit_words(start..start + access.mask.count_ones() as usize).for_each(|(word, bits)| page[word] |= bits);
            return;
        }
        // Lanes that fall into one word of the bitmap are gathered first.
        let (mut word, mut bits) = (element(first(access.mask)) / 64, 0);
        for element in each(access.mask).map(element) {
            if element / 64 != word {
                footprint.page(word * 64 / PAGE)[(word % (PAGE / 64)) as usize] |= bits;
                (word, bits) = (element / 64, 0);
            }
            bits |= 1 << (element % 64);
        }
        footprint.page(word * 64 / PAGE)[(word % (PAGE / 64)) as usize] |= bits;
    }

    pub fn append(&mut self, later: Self) {
        for (kin, later) in later.0.into_iter().enumerate().filter_map(|(kin, later)| Some((kin, later?))) {
            let footprint = self.of(kin, later.by);
            for (number, slot) in later.slots {
                footprint.page(number).iter_mut().zip(later.pages[slot]).for_each(|(bits, more)| *bits |= more);
            }
        }
    }

    pub fn finish(self, scene: &Scene) -> Vec<Touched> {
        let touched = |(footprint, site): (Option<Box<Footprint>>, &Site)| {
            footprint.map(|footprint| Touched {
                ranges: footprint.ranges(site.bytes.into()),
                write: site.action != Action::Load,
                atomic: site.operator().is_some() || site.strong && !site.volatile,
                at: scene.program.location(site.line),
                by: scene.locate(footprint.by),
            })
        };
        self.0.into_iter().zip(&scene.program.sites).filter_map(touched).collect()
    }
}
