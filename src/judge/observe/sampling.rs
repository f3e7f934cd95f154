//! Decides which launches the simulator carries out. Of a long series of like ones it runs the first few, and for
//! the rest copies their results, so that the host goes on and its calls can still be seen.

use super::trace::{Flow, Launch};
use crate::judge::Judge;
use crate::model::evidence::step::{LaunchSite, Resume};
use crate::model::evidence::volume;
use std::collections::{BTreeSet, HashMap};
use std::time::{Duration, Instant};

/// How many sets of data a line's launches are run on, if each is at least this large. Smaller ones get more runs.
pub const USUAL_SAMPLE: u64 = 3;
const RUN_BYTES: u64 = 15 << 20;
/// A loop that keeps updating its data in place is run this often, and for this many warp instructions.
const LEAST_UPDATES: u32 = 8;
const LEAST_UPDATE_INSTRUCTIONS: u64 = 20_000_000;
/// How long the host may go on with copied results: in a quick check, and in a full one on the simulator.
const PATIENCE: [Duration; 2] = [Duration::from_secs(15), Duration::from_secs(120)];
/// A kernel that draws samples has no input to tell its work by. With a GPU to fall back on, it gets less.
const SAMPLING_WORK: [u64; 2] = [1_000_000, 150_000];

pub enum Sampling {
    /// Every launch counts towards a printed answer, and no contents are needed.
    Everything,
    Runs(Series),
}

#[derive(Default)]
pub struct Series {
    sample: u64,
    sites: HashMap<LaunchSite, Site>,
    first_estimate: Option<Instant>,
}

#[derive(Default)]
struct Site {
    /// The buffers that its last launch read.
    reads: Vec<usize>,
    generates: bool,
    data: BTreeSet<(u64, u64)>,
    bytes: u64,
    /// Its last launch's arguments, and how many in a row had them and the same source, at what cost.
    updates: (Arguments, u32, u64),
}

type Arguments = (Vec<u64>, Vec<u64>, u64);

fn arguments(launch: &Launch) -> Arguments {
    let start = &launch.start;
    (start.numbers.clone(), start.buffers.iter().map(|buffer| buffer.range.start).collect(), volume(start.grid))
}

impl Sampling {
    pub fn runs(sample: u64) -> Self {
        Self::Runs(Series { sample, ..Series::default() })
    }

    pub fn keeps_contents(&self) -> bool {
        matches!(self, Self::Runs(_))
    }

    pub fn budget_for_samples(judge: &Judge) -> u64 {
        judge.settings.allowance.instructions(SAMPLING_WORK[usize::from(judge.machine.gpu().is_some())])
    }

    /// A trace runs few blocks, and only the simulator can make it.
    pub fn budget_for_a_trace(judge: &Judge) -> u64 {
        judge.settings.allowance.instructions(SAMPLING_WORK[0])
    }

    pub fn decide(&mut self, judge: &Judge, flow: &Flow, launch: &Launch) -> Resume {
        let Self::Runs(series) = self else { return Resume::Within(Self::budget_for_samples(judge)) };
        if !series.sites.get(&launch.start.id.site).is_some_and(|site| site.has_had_enough(series.sample, flow, launch))
        {
            return Resume::Within(judge.budget_for(&launch.start));
        }
        let patience = PATIENCE[usize::from(judge.settings.full && judge.machine.gpu().is_none())];
        let waited = series.first_estimate.get_or_insert_with(Instant::now).elapsed();
        if waited.as_secs_f64() < patience.as_secs_f64() * judge.settings.allowance.time_factor {
            Resume::Estimate(judge.budget_for(&launch.start))
        } else {
            Resume::Stop
        }
    }

    pub fn count(&mut self, flow: &Flow, launch: &Launch, was_computed: bool) {
        let Self::Runs(series) = self else { return };
        let site = series.sites.entry(launch.start.id.site.clone()).or_default();
        (site.reads, site.generates) = (launch.reads.iter().map(|read| read.buffer).collect(), launch.generates);
        if launch.estimated || !was_computed {
            return;
        }
        let fresh = launch.source.filter(|&source| site.data.insert(flow.data_of(source)));
        site.bytes += fresh.map_or(0, |source| source.bytes);
        if fresh.is_some() || site.updates.0 != arguments(launch) {
            site.updates = (arguments(launch), 0, 0);
        }
        site.updates.1 += 1;
        site.updates.2 += launch.profile.as_ref().map_or(0, |profile| profile.total.instructions);
    }
}

impl Site {
    fn has_had_enough(&self, sample: u64, flow: &Flow, launch: &Launch) -> bool {
        let pieces = || self.reads.iter().filter_map(|&buffer| launch.before.get(buffer)).flatten();
        let writers = pieces().filter_map(|piece| flow.versions[piece.version].launch());
        if writers.into_iter().any(|writer| flow.launches[writer].estimated) {
            return true;
        }
        let source = flow.source_of(pieces().cloned());
        if self.generates || source.is_none_or(|source| !self.data.contains(&flow.data_of(source))) {
            return self.data.len() as u64 >= sample && self.bytes >= sample * RUN_BYTES;
        }
        let (same, count, instructions) = &self.updates;
        *same == arguments(launch) && *count >= LEAST_UPDATES && *instructions >= LEAST_UPDATE_INSTRUCTIONS
    }
}
