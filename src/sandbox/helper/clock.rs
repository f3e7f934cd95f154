//! A wall clock that shows how long the program would have taken on a quiet machine.

use super::sys;
use super::usage::Usage;
use std::time::{Duration, Instant};

/// A longer gap between two looks means that the machine was stalled or suspended.
const LONGEST_STEP: Duration = Duration::from_millis(250);
/// A sleeping program may be waiting for a judge that waits for a processor. That excuses only so much.
const MOST_SLOWDOWN: f64 = 4.0;

pub struct FairClock {
    pub elapsed: Duration,
    last_look: Instant,
    last_cpu: Duration,
    usable_processors: u32,
    online_processors: u32,
}

impl FairClock {
    pub fn start() -> Self {
        Self {
            elapsed: Duration::ZERO,
            last_look: Instant::now(),
            last_cpu: Duration::ZERO,
            usable_processors: std::thread::available_parallelism().map_or(1, |count| count.get() as u32),
            online_processors: sys::online_processors(),
        }
    }

    pub fn advance(&mut self, usage: &Usage) {
        let real = self.last_look.elapsed().min(LONGEST_STEP);
        let worked = usage.cpu.saturating_sub(self.last_cpu);
        self.last_look = Instant::now();
        self.last_cpu = self.last_cpu.max(usage.cpu);
        self.elapsed += if usage.runnable > 0 {
            real.min(worked / usage.runnable.min(self.usable_processors))
        } else {
            real.div_f64(self.slowdown())
        };
    }

    /// Runnable threads per processor on the whole machine, this one aside.
    fn slowdown(&self) -> f64 {
        let load = std::fs::read_to_string("/proc/loadavg").unwrap_or_default();
        let runnable = load.split([' ', '/']).nth(3).and_then(|count| count.parse().ok()).unwrap_or(1.0);
        ((runnable - 1.0) / f64::from(self.online_processors)).clamp(1.0, MOST_SLOWDOWN)
    }
}
