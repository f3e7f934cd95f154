//! The measured figures that a rubric can name.

use super::{Action, Counters, Evidence};

macro_rules! figures {
    ($($counter:ident)*; $($other:ident)*) => {
        pub const FIGURES: &[&str] = &[$(stringify!($counter),)* $(stringify!($other)),*];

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
    launches blocks threads dynamic_shared_bytes working_threads global_loads global_stores
}

impl Evidence {
    /// One of [`FIGURES`]. Sizes are those of the largest launch; counts are summed over all launches.
    pub fn figure(&self, name: &str) -> u64 {
        let volume = |extent: &[u32; 3]| extent.iter().fold(1u64, |all, &size| all.saturating_mul(size.into()));
        let shapes = self.timeline.iter().filter_map(|event| match &event.action {
            Action::Launch { grid, block, dynamic_shared_bytes, .. } => {
                Some((volume(grid), volume(block), *dynamic_shared_bytes))
            }
            _ => None,
        });
        let spreads = self.launches.iter().filter_map(|launch| launch.spread);
        match name {
            "launches" => Some(shapes.count() as u64),
            "blocks" => shapes.map(|shape| shape.0).max(),
            "threads" => shapes.map(|shape| shape.0.saturating_mul(shape.1)).max(),
            "dynamic_shared_bytes" => shapes.map(|shape| shape.2).max(),
            "working_threads" => spreads.map(|spread| spread.working_threads).max(),
            "global_loads" => spreads.map(|spread| spread.global_loads).reduce(u64::saturating_add),
            "global_stores" => spreads.map(|spread| spread.global_stores).reduce(u64::saturating_add),
            _ => self.launches.iter().filter_map(|launch| launch.total.figure(name)).reduce(u64::saturating_add),
        }
        .unwrap_or(0)
    }
}
