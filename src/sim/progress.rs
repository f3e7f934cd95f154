//! How far the process's latest launch has come, for another thread to tell the user. No outcome depends on it.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

static SHARE: AtomicU32 = AtomicU32::new(0);

pub(super) fn note(started_blocks: u64, blocks: u64) {
    SHARE.store((started_blocks as f32 / blocks as f32).to_bits(), Relaxed);
}

/// The share of its blocks that came before those that are running.
pub fn share() -> f64 {
    f32::from_bits(SHARE.load(Relaxed)).into()
}
