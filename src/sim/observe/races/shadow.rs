//! The latest accesses to each word of memory, kept compactly.
//!
//! A warp that accesses a whole 128-byte line in order leaves one stamp for it. Only other patterns cost a stamp
//! per word, and only in the planes that they use.

use super::order::Tick;
use crate::sim::program::Site;

pub const LINE_WORDS: usize = 32;
pub const LINE_BYTES: usize = 4 * LINE_WORDS;

/// One access to one word: when, where, by whom, and to which of its bytes. Zero is no access.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Stamp(u64);

impl Stamp {
    pub const NONE: Self = Self(0);
    /// A write gave the word another value.
    pub const CHANGED: u64 = 1 << 4;
    /// Several threads wrote this value.
    pub const JOINT: u64 = 1 << 5;

    #[inline(always)]
    pub fn new(tick: Tick, site: u16, thread: usize, bytes: u8) -> Self {
        Self(u64::from(tick) << 32 | u64::from(site) << 16 | (thread as u64) << 6 | u64::from(bytes))
    }

    #[inline(always)]
    pub fn tick(self) -> Tick {
        (self.0 >> 32) as Tick
    }

    #[inline(always)]
    pub fn site(self) -> u16 {
        (self.0 >> 16) as u16
    }

    #[inline(always)]
    pub fn thread(self) -> usize {
        (self.0 >> 6) as usize % 1024
    }

    #[inline(always)]
    pub fn overlaps(self, other: Self) -> bool {
        self.0 & other.0 & 0xf != 0
    }

    #[inline(always)]
    pub fn flags(self) -> u64 {
        self.0 & (Self::CHANGED | Self::JOINT)
    }

    #[inline(always)]
    pub fn with(self, flags: u64) -> Self {
        Self(self.0 | flags)
    }
}

/// The kinds of access that a word remembers one of.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Plane {
    Write,
    Atomic,
    Read,
    /// An earlier read, by a thread as distant from the latest reader as there was.
    OtherRead,
}

pub const PLANES: [Plane; 4] = [Plane::Write, Plane::Atomic, Plane::Read, Plane::OtherRead];

/// Each plane is empty, the stamp of the line's first word, or, with no bytes set, the number of a row of stamps.
#[derive(Default)]
pub struct Shadow {
    lines: Vec<[u64; 4]>,
    rows: Vec<[Stamp; LINE_WORDS]>,
}

impl Shadow {
    pub fn new(bytes: usize) -> Self {
        Self { lines: vec![[0; 4]; bytes.div_ceil(LINE_BYTES)], rows: Vec::new() }
    }

    pub fn clear(&mut self) {
        self.lines.fill([0; 4]);
        self.rows.clear();
    }

    pub fn row_bytes(&self) -> usize {
        size_of_val(&self.rows[..])
    }

    /// The stamp of the first word, if the others follow from it.
    #[inline(always)]
    pub fn whole(&self, line: usize, plane: Plane) -> Option<Stamp> {
        let entry = self.lines[line][plane as usize];
        (entry == 0 || entry & 0xf != 0).then_some(Stamp(entry))
    }

    #[inline(always)]
    pub fn set_whole(&mut self, line: usize, plane: Plane, first: Stamp) {
        self.lines[line][plane as usize] = first.0;
    }

    #[inline(always)]
    pub fn get(&self, word: usize, plane: Plane, sites: &[Site]) -> Stamp {
        match self.lines[word / LINE_WORDS][plane as usize] {
            0 => Stamp::NONE,
            entry if entry & 0xf == 0 => self.rows[(entry >> 4) as usize - 1][word % LINE_WORDS],
            entry => {
                let lane = (word % LINE_WORDS * 4) >> sites[Stamp(entry).site() as usize].bytes.trailing_zeros();
                Stamp(entry + ((lane as u64) << 6))
            }
        }
    }

    #[inline(always)]
    pub fn set(&mut self, word: usize, plane: Plane, stamp: Stamp, sites: &[Site]) {
        let line = word / LINE_WORDS;
        if self.whole(line, plane).is_some() {
            self.expand(line, plane, sites);
        }
        self.rows[(self.lines[line][plane as usize] >> 4) as usize - 1][word % LINE_WORDS] = stamp;
    }

    fn expand(&mut self, line: usize, plane: Plane, sites: &[Site]) {
        self.rows.push(match self.lines[line][plane as usize] {
            0 => [Stamp::NONE; LINE_WORDS],
            _ => std::array::from_fn(|word| self.get(line * LINE_WORDS + word, plane, sites)),
        });
        self.lines[line][plane as usize] = (self.rows.len() as u64) << 4;
    }
}
