//! Remembers what costly launches did. A timing loop then costs one launch, and a long series a few.

use crate::execute::cudart::watch::buffer_at;
use crate::model::evidence::LaunchProfile;
use crate::model::evidence::step::{BufferUse, Effect, LaunchId, LaunchStart};
use crate::sim::merged;
use crate::sim::{Memory, Outcome, Saved, Touched};
use std::collections::VecDeque;
use std::ops::Range;

/// Below this many warp instructions, simulating again is as quick.
const LEAST_INSTRUCTIONS: u64 = 10_000;
const MOST_SAVED_BYTES: usize = 192 << 20;
const MOST_LAUNCHES: usize = 256;
/// A line's footprint in more pieces than this is kept as one stretch per buffer.
const MOST_PIECES: usize = 64;
/// Loads of constant memory leave no footprint, so every variable that could be constant counts as read.
const CONSTANT_BYTES: u64 = 64 << 10;

/// A range as offsets into one of a launch's buffers.
#[derive(Clone, PartialEq)]
struct Relative {
    buffer: usize,
    offsets: Range<u64>,
}

impl Relative {
    fn of(start: &LaunchStart, buffer: usize, range: &Range<u64>) -> Self {
        let base = start.buffers[buffer].range.start;
        Self { buffer, offsets: range.start - base..range.end - base }
    }

    fn within(&self, start: &LaunchStart) -> Option<Range<u64>> {
        let whole = &start.buffers.get(self.buffer)?.range;
        Some(whole.start + self.offsets.start..whole.start + self.offsets.end).filter(|range| range.end <= whole.end)
    }
}

struct Earlier {
    start: LaunchStart,
    /// With the digest of what each held before the launch, where that is known.
    reads: Vec<(Relative, Option<u64>)>,
    writes: Vec<(Relative, Saved)>,
    touched: Vec<(Touched, Vec<Relative>)>,
    profile: LaunchProfile,
    /// What it wrote may point into its buffers, and then holds for no others.
    holds_pointers: bool,
}

#[derive(Default)]
pub struct Repeats(VecDeque<Earlier>);

/// What the stretches that a like launch read hold now.
#[derive(Default)]
pub struct Before(Vec<(Relative, Option<u64>)>);

fn is_like(a: &LaunchStart, b: &LaunchStart) -> bool {
    (&a.id.site.symbol, a.grid, a.block, a.shared_bytes) == (&b.id.site.symbol, b.grid, b.block, b.shared_bytes)
        && a.buffers.len() == b.buffers.len()
}

/// Which of its buffers are one and the same.
fn aliases(start: &LaunchStart) -> Vec<Option<usize>> {
    start.buffers.iter().map(|buffer| Some(buffer_at(&start.buffers, buffer.range.start)?.0)).collect()
}

fn is_same_call(a: &LaunchStart, b: &LaunchStart) -> bool {
    is_like(a, b) && a.numbers == b.numbers && a.scalars == b.scalars && aliases(a) == aliases(b)
}

impl Repeats {
    /// Applies the effects of an earlier launch, if one did the same or if `estimate` lets a like one serve.
    pub fn replay(
        &self,
        start: &LaunchStart,
        estimate: bool,
        memory: &mut Memory,
    ) -> Result<(Outcome, Effect), Before> {
        let same = self.0.iter().rfind(|earlier| is_same_call(&earlier.start, start));
        if estimate {
            let like = same.or_else(|| self.0.iter().rfind(|earlier| is_like(&earlier.start, start)));
            return like
                .and_then(|like| Some((like.apply(start, memory)?, Effect::Estimated)))
                .ok_or_else(Before::default);
        }
        let Some(same) = same else { return Err(Before::default()) };
        let now = |(read, _): &(Relative, _)| (read.clone(), read.within(start).and_then(|range| memory.digest(range)));
        let before: Vec<_> = same.reads.iter().map(now).collect();
        let is_unchanged = before == same.reads && before.iter().all(|(_, digest)| digest.is_some());
        let has_moved = same.start.buffers.iter().zip(&start.buffers).any(|(a, b)| a.range != b.range);
        let outcome =
            (is_unchanged && !(has_moved && same.holds_pointers)).then(|| same.apply(start, memory)).flatten();
        outcome.map(|outcome| (outcome, Effect::Repeated(LaunchId::clone(&same.start.id)))).ok_or(Before(before))
    }

    pub fn remember(
        &mut self,
        start: &LaunchStart,
        before: Before,
        outcome: &Outcome,
        uses: &[BufferUse],
        memory: &Memory,
    ) {
        let is_plain = outcome.stop.is_none() && outcome.findings.is_empty() && outcome.printed.is_empty();
        self.0.retain(|earlier| !is_same_call(&earlier.start, start));
        if is_plain && outcome.waits.longest == 0 && outcome.profile.total.instructions >= LEAST_INSTRUCTIONS {
            self.0.extend(Earlier::of(start, before, outcome, uses, memory));
        }
        let saved = |all: &VecDeque<Earlier>| -> usize {
            all.iter().flat_map(|earlier| &earlier.writes).map(|(_, saved)| saved.bytes().len()).sum()
        };
        while self.0.len() > MOST_LAUNCHES || (self.0.len() > 1 && saved(&self.0) > MOST_SAVED_BYTES) {
            self.0.pop_front();
        }
    }
}

impl Earlier {
    fn of(start: &LaunchStart, before: Before, outcome: &Outcome, uses: &[BufferUse], memory: &Memory) -> Option<Self> {
        let read = |buffer: usize, range: &Range<u64>| {
            let relative = Relative::of(start, buffer, range);
            let digest = if uses.iter().any(|other| other.write && super::overlap(&other.range, range)) {
                before.0.iter().find(|(known, _)| *known == relative).and_then(|(_, digest)| *digest)
            } else {
                memory.digest(range.clone())
            };
            (relative, digest)
        };
        let small_variables = start.buffers.iter().enumerate().filter(|(index, buffer)| {
            let is_small = buffer.range.end - buffer.range.start <= CONSTANT_BYTES;
            buffer.variable.is_some() && is_small && uses.iter().all(|used| used.buffer != *index)
        });
        let mut reads: Vec<_> = small_variables.map(|(index, buffer)| read(index, &buffer.range)).collect();
        reads.extend(uses.iter().filter(|used| !used.write).map(|used| read(used.buffer, &used.range)));

        let written = outcome.touched.iter().filter(|touched| touched.write).flat_map(|touched| touched.ranges.clone());
        let save = |piece: Relative| Some((piece.clone(), memory.save(piece.within(start)?)?));
        let writes = by_buffer(start, &merged(written.collect()), usize::MAX)?;
        let writes: Vec<_> = writes.into_iter().map(save).collect::<Option<_>>()?;
        let footprint = |touched: &Touched| {
            let blank = Touched { ranges: Vec::new(), at: touched.at.clone(), ..*touched };
            Some((blank, by_buffer(start, &touched.ranges, MOST_PIECES)?))
        };
        let mut words = writes.iter().flat_map(|(_, saved)| saved.bytes().as_chunks().0);
        let holds_pointers = words.any(|&word| buffer_at(&start.buffers, u64::from_ne_bytes(word)).is_some());
        let touched = outcome.touched.iter().map(footprint).collect::<Option<_>>()?;
        Some(Self { start: start.clone(), reads, writes, touched, profile: outcome.profile.clone(), holds_pointers })
    }

    fn apply(&self, start: &LaunchStart, memory: &mut Memory) -> Option<Outcome> {
        let moved = |(touched, pieces): &(Touched, Vec<Relative>)| {
            let mut ranges: Vec<_> = pieces.iter().map(|piece| piece.within(start)).collect::<Option<_>>()?;
            ranges.sort_by_key(|range| range.start);
            Some(Touched { ranges, ..touched.clone() })
        };
        // The footprints cover the writes, so if they all fit, nothing is left half done.
        let touched = self.touched.iter().map(moved).collect::<Option<_>>()?;
        for (piece, saved) in &self.writes {
            memory.restore(piece.within(start)?.start, saved).ok()?;
        }
        Some(Outcome { profile: self.profile.clone(), touched, ..Outcome::default() })
    }
}

/// Cuts sorted ranges at the ends of the buffers. `None` if one lies outside them all.
fn by_buffer(start: &LaunchStart, ranges: &[Range<u64>], most_pieces: usize) -> Option<Vec<Relative>> {
    let mut pieces: Vec<Relative> = Vec::new();
    for range in ranges {
        let mut from = range.start;
        while from < range.end {
            let (buffer, whole) = buffer_at(&start.buffers, from)?;
            let piece = Relative::of(start, buffer, &(from..range.end.min(whole.end)));
            match pieces.last_mut().filter(|last| ranges.len() > most_pieces && last.buffer == buffer) {
                Some(last) => last.offsets.end = piece.offsets.end,
                None => pieces.push(piece),
            }
            from = whole.end;
        }
    }
    Some(pieces)
}
