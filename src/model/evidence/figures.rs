//! The measured figures that a rubric can name.

use super::{Action, Counters, Event, Evidence, LaunchProfile, MemoryKind, volume};

macro_rules! figures {
    ($($counter:ident)*; $($other:ident)*; $($copy:ident)*) => {
        pub const FIGURES: &[&str] = &[$(stringify!($counter),)* $(stringify!($other),)* $(stringify!($copy)),*];
        pub const COPY_FIGURES: &[&str] = &[$(stringify!($copy)),*];

        impl Counters {
            /// One of the [`FIGURES`] that is counted per line.
            pub fn figure(&self, name: &str) -> Option<u64> {
                match name {
                    $(stringify!($counter) => Some(self.$counter),)*
                    _ => None,
                }
            }
        }
    };
}

figures! {
    instructions thread_instructions divergent_branches shared_requests shared_wavefronts shared_wavefronts_ideal
    global_requests global_sectors global_sectors_ideal local_requests shuffles atomics;
    launches blocks threads dynamic_shared_bytes working_threads global_loads global_stores most_stores_per_thread
    bank_conflict_ways;
    copies copies_to_device copies_to_host copied_bytes bytes_to_device bytes_to_host
}

impl Event {
    /// Its share of one of the [`COPY_FIGURES`]. Managed memory counts as the device's.
    pub fn figure(&self, name: &str) -> Option<u64> {
        let Action::Copy { from, to, bytes, .. } = self.action else { return None };
        let ends = [from, to].map(|place| matches!(place.kind, MemoryKind::Device | MemoryKind::Managed));
        match (name, ends) {
            ("copies", _) | ("copies_to_device", [false, true]) | ("copies_to_host", [true, false]) => Some(1),
            ("copied_bytes", _) | ("bytes_to_device", [false, true]) | ("bytes_to_host", [true, false]) => Some(bytes),
            _ => None,
        }
    }
}

impl Evidence {
    /// One of [`FIGURES`]. Sizes are those of the largest launch; counts are summed over all launches.
    pub fn figure(&self, name: &str) -> u64 {
        let shapes = self.timeline.iter().filter_map(|event| match &event.action {
            Action::Launch { grid, block, dynamic_shared_bytes, .. } => {
                Some((volume(*grid), volume(*block), *dynamic_shared_bytes))
            }
            _ => None,
        });
        let children = || self.launches.iter().flat_map(|launch| &launch.children);
        let launches = children().map(|child| child.calls).fold(shapes.clone().count() as u64, u64::saturating_add);
        let shapes = shapes.chain(children().map(|it| (volume(it.grid), volume(it.block), it.dynamic_shared_bytes)));
        let spreads = self.launches.iter().filter_map(|launch| launch.spread);
        match name {
            "launches" => Some(launches),
            "blocks" => shapes.map(|shape| shape.0).max(),
            "threads" => shapes.map(|shape| shape.0.saturating_mul(shape.1)).max(),
            "dynamic_shared_bytes" => shapes.map(|shape| shape.2).max(),
            "working_threads" => spreads.map(|spread| spread.working_threads).max(),
            "global_loads" => spreads.map(|spread| spread.global_loads).reduce(u64::saturating_add),
            "global_stores" => spreads.map(|spread| spread.global_stores).reduce(u64::saturating_add),
            "most_stores_per_thread" => {
                spreads.max_by_key(|spread| spread.working_threads).map(|spread| spread.busiest_global_stores)
            }
            "bank_conflict_ways" => self.launches.iter().map(bank_conflict_ways).max(),
            _ => {
                let of_launches = self.launches.iter().filter_map(|launch| launch.total.figure(name));
                of_launches
                    .chain(self.timeline.iter().filter_map(|event| event.figure(name)))
                    .reduce(u64::saturating_add)
            }
        }
        .unwrap_or(0)
    }
}

/// Goes by the worst access, since a mean falls with every access that has no conflict.
pub fn bank_conflict_ways(launch: &LaunchProfile) -> u64 {
    let worst = launch.lines.iter().filter_map(|line| line.worst_access.as_ref());
    let ways = worst.map(|access| u64::from(access.wavefronts.div_ceil(access.ideal.max(1))));
    ways.max().unwrap_or(launch.total.shared_requests.min(1))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::evidence::{LineProfile, Location, WarpAccess};

    /// `conflicts` holds the wavefronts and the ideal of each line's worst access.
    fn ways(shared_requests: u64, conflicts: &[(u32, u32)]) -> u64 {
        let line = |&(wavefronts, ideal): &(u32, u32)| LineProfile {
            at: Location { file: "a.cu".into(), line: 1 },
            counters: Counters::default(),
            worst_global_access: None,
            worst_access: Some(WarpAccess { bytes: 4 * ideal, store: false, offsets: Vec::new(), wavefronts, ideal }),
        };
        let total = Counters { shared_requests, ..Counters::default() };
        let launch = LaunchProfile { total, lines: conflicts.iter().map(line).collect(), ..LaunchProfile::default() };
        Evidence { launches: vec![launch], ..Evidence::default() }.figure("bank_conflict_ways")
    }

    #[test]
    fn conflict_ways_are_those_of_the_worst_access() {
        assert_eq!([ways(0, &[]), ways(100, &[]), ways(100, &[(2, 1), (4, 1)]), ways(100, &[(8, 4)])], [0, 1, 4, 2]);
    }
}
