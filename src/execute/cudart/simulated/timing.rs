//! Time on the simulator: a rough model for events, and a stopwatch for the real time that simulating takes.

use super::device::MULTIPROCESSORS;
use crate::execute::cudart::abi::Dim3;
use crate::execute::cudart::tracer::Transfer;
use crate::model::evidence::{LaunchProfile, MemoryKind};
use crate::sim::Waits;
use crate::util::progress::estimate;
use crate::util::text::grouped;
use std::collections::HashMap;
use std::time::{Duration, Instant};

// In microseconds, and in cycles or bytes per microsecond.
const OVERHEAD: f64 = 2.0;
const CYCLES: f64 = crate::sim::CYCLES_PER_MICROSECOND as f64;
const DEVICE_BYTES: f64 = 3e6;
const PEER_BYTES: f64 = 3.7e5;
const PINNED_BYTES: f64 = 5e4;
const PAGEABLE_BYTES: f64 = 1.2e4;
/// A warp issues an instruction about this often, and this many warps keep a multiprocessor busy.
const CYCLES_PER_INSTRUCTION: f64 = 4.0;
const BUSY_WARPS: u64 = 16;

/// The modelled device does one thing at a time.
#[derive(Default)]
pub struct Times {
    now: f64,
    events: HashMap<u32, f64>,
}

impl Times {
    /// A kernel takes as long as the slowest of its instructions, its shared memory, its global memory and its
    /// waits for the clock.
    pub fn pass_kernel(&mut self, profile: &LaunchProfile, waits: Waits) {
        let threads = |&(grid, block): &([u32; 3], [u32; 3])| Dim3(grid).volume().saturating_mul(Dim3(block).volume());
        let (grid, block) = profile.shapes().max_by_key(threads).unwrap_or_default();
        let launches = 1 + profile.children.iter().map(|child| child.calls).sum::<u64>();
        let blocks = Dim3(grid).volume().max(1);
        let multiprocessors = blocks.min(MULTIPROCESSORS);
        let warps = blocks.saturating_mul(Dim3(block).volume().div_ceil(32));
        let at_once = warps.clamp(1, multiprocessors * BUSY_WARPS) as f64;
        let instructions = profile.total.instructions as f64 * CYCLES_PER_INSTRUCTION / at_once / CYCLES;
        let shared = profile.total.shared_wavefronts as f64 / multiprocessors as f64 / CYCLES;
        let global = profile.total.global_sectors as f64 * 32.0 / DEVICE_BYTES;
        // Blocks wait side by side, as many as the device holds.
        let resident = MULTIPROCESSORS * (64 / Dim3(block).volume().div_ceil(32).max(1)).clamp(1, 32);
        let waiting = (waits.longest as f64).max(waits.total as f64 / resident as f64) / CYCLES;
        self.now += OVERHEAD * launches as f64 + instructions.max(shared).max(global).max(waiting);
    }

    /// Long enough to show in a time of whole seconds.
    pub fn dawdle(&mut self) {
        self.now += 1_234_567.0;
    }

    pub fn pass_transfer(&mut self, transfer: &Transfer) {
        let speeds = transfer.ends().map(|(rows, _)| match rows.place.kind {
            MemoryKind::Device | MemoryKind::Managed => DEVICE_BYTES / 2.0,
            MemoryKind::Pinned => PINNED_BYTES,
            MemoryKind::Pageable => PAGEABLE_BYTES,
        });
        let link = if matches!(transfer.devices()[..], [from, to] if from != to) { PEER_BYTES } else { f64::MAX };
        self.now += OVERHEAD + transfer.bytes() as f64 / speeds.fold(link, f64::min);
    }

    /// For a library's work, which is taken to be bound by memory.
    pub fn pass_bytes(&mut self, bytes: u64) {
        self.now += OVERHEAD + bytes as f64 / DEVICE_BYTES;
    }

    pub fn record(&mut self, event: u32) {
        self.now += OVERHEAD;
        self.events.insert(event, self.now);
    }

    pub fn of(&self, event: u32) -> Option<f64> {
        self.events.get(&event).copied()
    }
}

pub struct Stopwatch {
    made: Instant,
    spent: Duration,
    started: Option<Instant>,
    /// The kernel that is running, and how many have begun.
    kernel: Option<String>,
    launches: u64,
}

impl Default for Stopwatch {
    fn default() -> Self {
        Self { made: Instant::now(), spent: Duration::ZERO, started: None, kernel: None, launches: 0 }
    }
}

impl Stopwatch {
    pub fn start(&mut self) {
        self.started = Some(Instant::now());
    }

    pub fn start_kernel(&mut self, name: &str) {
        (self.kernel, self.launches) = (Some(name.to_owned()), self.launches + 1);
        self.start();
    }

    /// How far the program has come, in words. Nobody knows how many launches will follow.
    pub fn progress(&self) -> String {
        let launches = grouped(self.launches);
        let Some((kernel, started)) = self.kernel.as_ref().zip(self.started) else {
            return format!("the host is at work; launches so far: {launches}");
        };
        let estimate = estimate(crate::sim::progress::share(), started.elapsed(), started.elapsed());
        format!("launch {launches}, of `{kernel}`, is {}", estimate.as_deref().unwrap_or("running"))
    }

    pub fn stop(&mut self) {
        self.kernel = None;
        self.spent += self.started.take().map_or(Duration::ZERO, |started| started.elapsed());
    }

    pub fn is_mostly_running(&mut self) -> bool {
        self.stop();
        self.spent > self.made.elapsed() / 2
    }
}
