//! What the rules read of a piece of work, whichever kind of part it belongs to.

use crate::assignment::formula::Scope;
use crate::judge::call_run::CallRun;
use crate::model::evidence::{Action, Event, Evidence, Location, volume};

/// One piece of a student's work whose answer is known: a call, a job of a whole program, or a test.
pub struct Work<'a> {
    pub evidence: &'a Evidence,
    pub scope: &'a Scope,
    /// How many values the largest input holds.
    pub values: u64,
    /// The amount of work, where that is something else than the values.
    pub amount: u64,
    pub output_values: u64,
    /// The line to blame where no other is known.
    pub last_line: Option<Location>,
}

/// A launch, as the timeline and, where there is one, the simulator saw it.
pub struct Launched<'a> {
    pub event: &'a Event,
    pub kernel: &'a str,
    pub pointers: &'a [u64],
    /// The blocks that did any work, where that is known.
    pub blocks: u64,
    pub threads: u64,
    /// It may have launched wider grids, which a GPU does not show.
    pub hides_children: bool,
}

pub fn launches<'a>(evidence: &'a Evidence) -> Vec<Launched<'a>> {
    let mut profiles = evidence.launches.iter();
    let launched = |event: &'a Event| {
        let Action::Launch { kernel, grid, block, pointers, is_parent, .. } = &event.action else { return None };
        let profile = profiles.next();
        let spread = profile.and_then(|profile| profile.spread);
        let blocks = spread.map_or(volume(*grid), |spread| spread.working_blocks);
        let shapes = profile.into_iter().flat_map(|profile| profile.shapes()).chain([(*grid, *block)]);
        let threads = shapes.map(|(grid, block)| volume(grid).saturating_mul(volume(block)));
        let threads = threads.chain(spread.map(|spread| spread.working_threads)).max().unwrap_or(0);
        Some(Launched { event, kernel, pointers, blocks, threads, hides_children: *is_parent && spread.is_none() })
    };
    evidence.timeline.iter().filter_map(launched).collect()
}

/// Whether the timeline may lack launches that were made.
pub fn is_partly_hidden(record: &CallRun) -> bool {
    record.evidence().timeline_cut
        || launches(record.evidence()).iter().any(|launch| launch.hides_children)
        || record.evidence().timeline.iter().any(|event| matches!(event.action, Action::Opaque { .. }))
}

#[cfg(test)]
mod tests {
    use crate::judge::rules::tests::one_launch;

    #[test]
    fn without_the_simulator_a_launch_has_the_size_that_it_asks_for() {
        let size = |grid, block| super::launches(&one_launch(grid, block)).pop().map(|it| (it.blocks, it.threads));
        assert_eq!(size([3, 2, 1], [8, 4, 1]), Some((6, 192)));
        assert_eq!(size([u32::MAX; 3], [2, 1, 1]), Some((u64::MAX, u64::MAX)));
    }
}
