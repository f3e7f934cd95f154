//! Runs the blocks of a launch.
//!
//! The outcome is always that of running them in turn, a block making way for others only while it polls. To use
//! more cores, batches of blocks run ahead of their turn with a journal. A batch that read nothing which the
//! blocks before it wrote is committed; any other is run again in its turn.
//!
//! Blocks that talk to each other get the disorder that a GPU would show sooner or later: once the first of a
//! pack to start has a ticket or has to wait, the other three overtake it.

use super::block::{Block, Progress};
use super::crew::Crew;
use super::disorder::{PACK, block_at};
use super::global::{Global, Port};
use super::journal::Journal;
use super::{Halt, Run, commit};
use crate::model::evidence::{LaunchProfile, volume};
use crate::sim::context::LaunchContext;
use crate::sim::family::Member;
use crate::sim::flow::Flow;
use crate::sim::lanes::LANES;
use crate::sim::observe::Tally;
use crate::sim::program::{MULTIPROCESSORS, Program, Site, Space};
use crate::sim::{Launch, Memory, Module, Options, Outcome, Stop, Unsupported};
use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// The warp instructions that a batch should take, and the fewest that are worth waking a core for.
const BATCH_COST: u64 = 200_000;
const LEAST_BATCH_COST: u64 = 15_000;
/// A journal of this size is still in the processor's cache when it is committed.
const BATCH_BYTES: u64 = 256 << 10;
/// How many batches each core gets at a time once running ahead has worked, so that none waits long for the others.
const BATCHES_PER_CORE: u64 = 4;

/// Runs one kernel to its end.
pub fn launch(module: &Module, memory: &mut Memory, launch: &Launch, options: &Options) -> Outcome {
    launch_traced(module, memory, launch, options, None)
}

/// The same, adding its steps to a `flow`. That takes them in order, so they run on one core.
pub fn launch_traced(
    module: &Module,
    memory: &mut Memory,
    launch: &Launch,
    options: &Options,
    flow: Option<&Mutex<Flow>>,
) -> Outcome {
    run_grid(module, memory, launch, options, flow, None)
}

/// The grids of a family share one budget.
pub(in crate::sim) fn run_grid(
    module: &Module,
    memory: &mut Memory,
    launch: &Launch,
    options: &Options,
    flow: Option<&Mutex<Flow>>,
    member: Option<Member>,
) -> Outcome {
    let options = &Options { jobs: if flow.is_some() { 1 } else { options.jobs }, ..*options };
    let context = match module.program(launch.symbol).and_then(|program| context(program, launch, options)) {
        Ok(context) => LaunchContext { flow, member, ..context },
        Err(unsupported) => {
            let (kernel, grid, block) = (crate::sim::decode::plain_name(launch.symbol), launch.grid, launch.block);
            let profile = LaunchProfile { kernel, grid, block, ..LaunchProfile::default() };
            return Outcome { profile, stop: Some(Stop::Unsupported(unsupported)), ..Outcome::default() };
        }
    };
    let blocks = context.flow().map_or(context.blocks, |mut flow| flow.blocks_to_run(&context));
    let context = LaunchContext { blocks, ..context };
    context.flow().iter_mut().for_each(|flow| flow.begin_launch(&context));
    let (global, tally) = (Global::new(&context, memory), Tally::new(context.program));
    let mut grid = Grid {
        context: &context,
        options,
        global,
        tally,
        next: 0,
        spare: Vec::new(),
        journals: Vec::new(),
        block_bytes: None,
    };
    grid.tally.spent = member.map_or(0, |member| member.family.state().spent);
    let stop = if let Err(Halt::Stop(stop)) = grid.run() { Some(*stop) } else { None };
    let Grid { global, mut tally, .. } = grid;
    member.iter().for_each(|member| member.family.state().spent = tally.spent);
    tally.findings.add_global(global.findings);
    tally.finish(&context, stop)
}

fn context<'a>(program: &'a Program, launch: &'a Launch, options: &Options) -> Result<LaunchContext<'a>, Unsupported> {
    let (blocks, threads) = (volume(launch.grid), volume(launch.block) as usize);
    if !(1..=1024).contains(&threads) || launch.dynamic_shared_bytes > 1 << 19 {
        return Err(Unsupported::new("a launch that is too large for the device"));
    }
    let dynamic = program.shared.arrays.last().filter(|array| array.bytes.is_none());
    let shared_bytes = dynamic.map_or(program.shared.static_bytes, |array| array.offset + launch.dynamic_shared_bytes);
    let is_global = |site: &Site| matches!(site.space, Space::Global | Space::Generic);
    let listens = |site: &Site| is_global(site) && site.strong && site.used;
    let shows_order = |site: &Site| site.overwrites || site.used && site.operator().is_some();
    let shuffles_blocks = |site: &Site| listens(site) || is_global(site) && shows_order(site);
    Ok(LaunchContext {
        program,
        launch,
        observe: options.observe,
        flow: None,
        member: None,
        blocks,
        blocks_talk: blocks > 1 && program.sites.iter().any(listens),
        shuffles_warps: program.sites.iter().any(shows_order),
        shuffles_blocks: blocks > 1 && program.sites.iter().any(shuffles_blocks),
        threads,
        warps: threads.div_ceil(LANES),
        // With room for what a widened load ignores.
        shared_bytes: shared_bytes.next_multiple_of(16),
    })
}

struct Grid<'a> {
    context: &'a LaunchContext<'a>,
    options: &'a Options,
    global: Global<'a>,
    tally: Tally,
    /// How many blocks have started.
    next: u64,
    spare: Vec<Block>,
    journals: Vec<Journal>,
    /// What a block adds to a journal, if the last attempt to run ahead has worked.
    block_bytes: Option<u64>,
}

impl Grid<'_> {
    fn run(&mut self) -> Result<(), Halt> {
        let (context, mut stalled, mut setbacks, mut ahead_from) = (self.context, VecDeque::new(), 0, 0);
        // As many as an H100 holds at once. A kernel that needs more to get on hangs there too.
        let most_resident = MULTIPROCESSORS as usize * (64 / context.warps).min(32);
        let (mut retries, mut overtaken) = (0, None);
        while self.next < context.blocks || !stalled.is_empty() || overtaken.is_some() {
            if context.member.is_none_or(|member| member.node == 0) {
                crate::sim::progress::note(self.next, context.blocks);
            }
            let has_room = self.next < context.blocks && stalled.len() < most_resident;
            if let Some(block) = overtaken.take_if(|_| !has_room || self.next.is_multiple_of(PACK)) {
                stalled.push_front(block);
                retries += 1;
            }
            if stalled.is_empty()
                && overtaken.is_none()
                && self.next >= ahead_from
                && let Some(has_worked) = self.run_ahead()
            {
                // After each setback, ever more blocks run in turn before the next attempt.
                setbacks += u32::from(!has_worked);
                ahead_from = self.next + if has_worked { 0 } else { 1 << (2 * setbacks).min(62) };
                continue;
            }
            let resumed = if has_room && retries == 0 { None } else { stalled.pop_front() };
            let lags = resumed.is_none() && context.blocks_talk && self.next.is_multiple_of(PACK);
            let mut block = resumed.unwrap_or_else(|| self.start_next());
            retries -= usize::from(retries > 0);
            block.lags = lags;
            match self.run_in_turn(&mut block)? {
                Progress::Stalled if lags => overtaken = Some(block),
                Progress::Stalled => stalled.push_back(block),
                Progress::Finished => {
                    // What the stalled blocks wait for may have happened now.
                    retries = stalled.len();
                    self.spare.push(block);
                }
            }
        }
        Ok(())
    }

    fn start_next(&mut self) -> Block {
        let mut block = self.spare.pop().unwrap_or_else(|| Block::new(self.context));
        block.start(self.context, block_at(self.context, self.next), self.tally.spent);
        self.next += 1;
        block
    }

    fn run_in_turn(&mut self, block: &mut Block) -> Result<Progress, Halt> {
        let (context, before, port) = (self.context, self.tally.spent, Port::InTurn(&mut self.global));
        let mut run = Run { context, block, port, tally: &mut self.tally, budget: self.options.budget };
        run.check_budget(0, 0..0, 1)?;
        let progress = run.run_block()?;
        context.program.block_cost.store(self.tally.spent - before, Relaxed);
        Ok(progress)
    }

    /// Shares out the next blocks, if there is enough to share. Returns the number of cores too.
    fn batches(&self) -> Option<(Vec<Range<u64>>, usize)> {
        let (cost, left) = (self.context.program.block_cost.load(Relaxed), self.context.blocks - self.next);
        let cores = (self.options.jobs as u64).min(left).min(left.saturating_mul(cost) / LEAST_BATCH_COST);
        if cores < 2 {
            return None;
        }
        let count = cores * if self.block_bytes.is_some() { BATCHES_PER_CORE } else { 1 };
        let most = self.block_bytes.map_or(LEAST_BATCH_COST / cost, |bytes| BATCH_BYTES / bytes.max(1));
        let size = most.min(BATCH_COST / cost).clamp(1, left.div_ceil(count));
        let batch = |index: u64| self.next + index * size..(self.next + (index + 1) * size).min(self.context.blocks);
        Some(((0..count).map(batch).filter(|blocks| !blocks.is_empty()).collect(), cores as usize))
    }

    /// Returns whether all batches were valid, if it has tried.
    fn run_ahead(&mut self) -> Option<bool> {
        let ((batches, cores), crew) = (self.batches()?, Crew::of(self.options.jobs)?);
        let (context, global, left) =
            (self.context, &self.global, self.options.budget.saturating_sub(self.tally.spent));
        // A block that sees stale memory may never end.
        let budget = left.min(context.program.block_cost.load(Relaxed).max(BATCH_COST).saturating_mul(64));
        self.journals.resize_with(self.journals.len().max(batches.len()), Journal::default);
        let mut blocks: Vec<Option<Block>> = (0..cores).map(|_| self.spare.pop()).collect();
        let mut tallies: Vec<Option<Tally>> = batches.iter().map(|_| None).collect();
        let failed = AtomicUsize::new(usize::MAX);
        let work = |block: &mut Option<Block>,
                    (index, (journal, tally)): (usize, (&mut Journal, &mut Option<Tally>))| {
            if index < failed.load(Relaxed) {
                let block = block.get_or_insert_with(|| Block::new(context));
                // Neighbours in a list share lines of the cache, which cores would take from each other.
                let mut own = std::mem::take(journal);
                *tally = run_batch(context, global, batches[index].clone(), block, &mut own, budget);
                *journal = own;
                failed.fetch_min(if tally.is_some() { usize::MAX } else { index }, Relaxed);
            }
        };
        let work = |bench: &mut Option<Block>, task| {
            let mut own = bench.take();
            work(&mut own, task);
            *bench = own;
        };
        crew.share(&mut blocks, self.journals.iter_mut().zip(&mut tallies).enumerate(), work, || {});
        self.spare.extend(blocks.into_iter().flatten());
        let mut spent = 0;
        let within_budget = |tally: &Tally| (spent += tally.spent, spent <= left).1;
        let tallies = tallies.into_iter().map_while(|tally| tally).take_while(within_budget).collect();
        Some(self.commit(&crew, &batches, tallies))
    }

    /// Commits batches for as long as they are valid, and returns whether all were.
    fn commit(&mut self, crew: &Crew, batches: &[Range<u64>], mut tallies: Vec<Tally>) -> bool {
        tallies.truncate(commit::count_valid(self.context, crew, &self.journals[..tallies.len()]));
        let (valid, spent) = (tallies.len(), self.tally.spent);
        self.block_bytes = None;
        let Some(last) = batches[..valid].last() else { return false };
        let (journals, blocks) = (&self.journals[..valid], last.end - self.next);
        let add_up = || tallies.into_iter().for_each(|tally| self.tally.append(tally));
        commit::apply(self.context, crew, &mut self.global, journals, add_up);
        self.context.program.block_cost.store((self.tally.spent - spent) / blocks, Relaxed);
        let bytes = journals.iter().map(Journal::bytes).sum::<usize>() as u64;
        (self.next, self.block_bytes) = (last.end, (valid == batches.len()).then_some(bytes / blocks));
        valid == batches.len()
    }
}

fn run_batch(
    context: &LaunchContext,
    global: &Global,
    blocks: Range<u64>,
    block: &mut Block,
    journal: &mut Journal,
    budget: u64,
) -> Option<Tally> {
    let mut tally = Tally::new(context.program);
    journal.clear();
    for turn in blocks {
        block.start(context, block_at(context, turn), tally.spent);
        Run { context, block, port: Port::Ahead(global, journal), tally: &mut tally, budget }.run_block().ok()?;
    }
    journal.merge_atomics(context, global);
    Some(tally)
}
