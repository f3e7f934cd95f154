//! What looks like a mistake in the runtime calls of a run, on either back end.

use super::{Action, Cause, Event, Evidence, Finding, MemoryKind, Reason, advice, volume};
use crate::util::text::{grouped, sides};
use std::collections::BTreeMap;

/// A smaller copy is often of one result at the start of an array.
const FEWEST_BYTES: u64 = 64;

/// A copy to the host, with the device buffer that it takes from.
struct Download<'a> {
    event: &'a Event,
    /// How far into the buffer it reaches.
    end: u64,
    buffer_bytes: u64,
}

impl Evidence {
    /// The back end's clues, and those in the timeline.
    pub fn all_clues(&self) -> impl Iterator<Item = Finding> {
        self.clues.iter().cloned().chain(self.swapped_launch())
    }

    /// A launch that the device accepts, with a grid of a block's usual size and a block of an unusual one.
    fn swapped_launch(&self) -> Option<Finding> {
        self.timeline.iter().find_map(|event| {
            let Action::Launch { kernel, grid, block, .. } = &event.action else { return None };
            let [blocks, threads] = [*grid, *block].map(volume);
            let looks_swapped = [128, 256, 512, 1024].contains(&blocks) && threads > 1 && !threads.is_multiple_of(32);
            let warning = || {
                let (grid, block) = (sides(*grid), sides(*block));
                let message =
                    format!("grid and block may be swapped: `{kernel}` runs as {grid} blocks of {block} threads");
                let finding = Finding::warning(Reason::WrongLaunchShape, message).cause(Cause::SwappedLaunch);
                finding.at(event.at.clone()).hint(advice::LAUNCH_ORDER)
            };
            looks_swapped.then(warning)
        })
    }

    /// Where nothing says what the output is: a buffer of which the host gets one byte for each value of 4 or 8.
    pub fn short_download(&self) -> Option<Finding> {
        let is_short = |it: &Download| {
            it.end >= FEWEST_BYTES && [4, 8].iter().any(|&width| it.end.checked_mul(width) == Some(it.buffer_bytes))
        };
        let short = self.furthest_downloads().into_iter().rfind(is_short).filter(|_| !self.timeline_cut)?;
        let [taken, all] = [short.end, short.buffer_bytes].map(grouped);
        let message = format!("this copy is too short: only {taken} of the buffer's {all} bytes reach the host");
        let finding = Finding::error(Reason::WrongOutput, message).cause(Cause::ShortCopy);
        Some(finding.at(short.event.at.clone()).hint(advice::SIZES_IN_BYTES))
    }

    /// One for each buffer, in the order of their allocation.
    fn furthest_downloads(&self) -> Vec<Download<'_>> {
        let (mut buffers, mut furthest) = (BTreeMap::new(), BTreeMap::<usize, Download>::new());
        for (index, event) in self.timeline.iter().enumerate() {
            match event.action {
                Action::Allocate { place, bytes } => drop(buffers.insert(place.address, (index, bytes))),
                Action::Copy { from, to, bytes, .. } if from.kind == MemoryKind::Device && to.kind != from.kind => {
                    let Some((base, &(buffer, buffer_bytes))) = buffers.range(..=from.address).next_back() else {
                        continue;
                    };
                    let end = (from.address - base).saturating_add(bytes);
                    if end <= buffer_bytes && furthest.get(&buffer).is_none_or(|known| known.end <= end) {
                        furthest.insert(buffer, Download { event, end, buffer_bytes });
                    }
                }
                _ => {}
            }
        }
        furthest.into_values().collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::evidence::{Place, Stream};

    fn evidence(actions: impl IntoIterator<Item = Action>) -> Evidence {
        let timeline = actions.into_iter().map(|action| Event { host_thread: 0, at: None, action }).collect();
        Evidence { timeline, ..Evidence::default() }
    }

    #[test]
    fn a_quarter_of_a_buffer_is_short_unless_another_copy_takes_more() {
        let device = |address| Place { address, kind: MemoryKind::Device };
        let to = Place { address: 0, kind: MemoryKind::Pageable };
        let is_short = |copies: &[(u64, u64)]| {
            let copy =
                |&(from, bytes): &(u64, u64)| Action::Copy { stream: Stream::LEGACY, from: device(from), to, bytes };
            let allocation = Action::Allocate { place: device(1000), bytes: 400 };
            evidence([allocation].into_iter().chain(copies.iter().map(copy))).short_download().is_some()
        };
        assert!(is_short(&[(1000, 100)]));
        assert!(!is_short(&[(1000, 400)]) && !is_short(&[(1000, 99)]) && !is_short(&[(1100, 300), (1000, 100)]));
    }

    #[test]
    fn only_a_usual_block_in_the_place_of_the_grid_looks_swapped() {
        let looks_swapped = |[blocks, threads]: [u32; 2]| {
            let (kernel, grid, block) = (String::new(), [blocks, 1, 1], [threads, 1, 1]);
            let launch = Action::Launch {
                stream: Stream::LEGACY,
                kernel,
                grid,
                block,
                dynamic_shared_bytes: 0,
                pointers: vec![],
                is_parent: false,
            };
            evidence([launch]).all_clues().next().is_some()
        };
        assert_eq!([[256, 40], [40, 256], [256, 256], [256, 1]].map(looks_swapped), [true, false, false, false]);
    }
}
