//! Launches from the device. A grid that the host launches and all that descend from it are a *family*.
//!
//! A grid runs to its end, then each of its children with all that those launch, then its tail launches. So a
//! parent never sees a child's result by luck. Only a parent that waits for its children has them run sooner.

mod host;
mod log;
mod races;
mod streams;
mod sum;

pub use host::{DeviceHost, Query};
pub(super) use streams::{Order, Streams};
pub use sum::merged;

use super::context::{Access, LaunchContext, Who};
use super::exec::run_grid;
use super::flow::{Flow, Lineage};
use super::observe::races::Sync;
use super::{Launch, Memory, Module, Options, Outcome, Stop, Touched, Unsupported, launch_traced};
use crate::model::evidence::{Finding, GpuThread, Location, Reason, advice, volume};
use crate::util::text::sides;
use log::{Log, Moment};
use rustc_hash::FxHashMap;
use std::ops::Range;
use std::sync::{Mutex, MutexGuard, PoisonError};
use streams::Place;

/// What a launch takes from the budget, in warp instructions. Simulating those takes about as long.
pub(super) const LAUNCH_COST: u64 = 500;
/// What a warp needs to find that it has nothing to do.
const FEWEST_INSTRUCTIONS: u64 = 4;

/// A kernel with its shape, as a thread asks for it.
#[derive(Clone)]
pub(super) struct Request {
    pub symbol: String,
    pub grid: [u32; 3],
    pub block: [u32; 3],
    pub dynamic_shared_bytes: u32,
}

impl Request {
    pub fn launch<'a>(&'a self, params: &'a [u8]) -> Launch<'a> {
        let Self { symbol, grid, block, dynamic_shared_bytes } = self;
        Launch { symbol, grid: *grid, block: *block, dynamic_shared_bytes: *dynamic_shared_bytes, params }
    }
}

/// Rows of memory at even distances.
#[derive(Clone, Copy)]
pub(super) struct Rows {
    pub start: u64,
    pub pitch: u64,
}

pub(super) enum Work {
    Grid {
        request: Request,
        params: Vec<u8>,
        /// Where a trace keeps the arguments.
        traced_at: u64,
        /// An argument points into the parent's shared or local memory. This is the finding if the child follows it.
        if_followed: Option<Box<Finding>>,
    },
    /// Without a source it is a memset.
    Transfer { to: Rows, from: Option<Rows>, value: u8, width: u64, height: u64 },
}

/// The high word that a pointer to a parent's shared or local memory has in a child, where it leads nowhere.
pub(super) const PARENT_WINDOW: u32 = 0x80_0000;

/// A grid, a copy or a memset. The first is the host's launch, and is its own parent.
#[derive(Default)]
struct Node {
    parent: usize,
    depth: u32,
    /// How many of its ancestors stay unfinished until it ends: all but those that it is the tail of.
    nesting: u64,
    name: String,
    at: Option<Location>,
    by: Option<GpuThread>,
    /// Until it runs.
    work: Option<Work>,
    launched: Moment,
    place: Place,
    /// It may pass on news by a flag or a lock; it may hear of some; it or an ancestor may.
    releases: bool,
    listens: bool,
    has_heard: bool,
    width: sum::Width,
    /// The launches of a trace that it and its descendants make up. The end is known once its next sibling starts.
    traced: Range<usize>,
    last_run_child: Option<usize>,
}

/// What a grid has while it runs.
#[derive(Default)]
pub(super) struct Parent {
    log: Log,
    pub streams: Streams,
    children: Vec<usize>,
    tails: Vec<usize>,
    /// By block and thread: the last error, and the launch that each of its buffers is for.
    pub errors: FxHashMap<(u64, usize), i32>,
    pub buffers: FxHashMap<(u64, usize, u32), Option<Request>>,
}

#[derive(Default)]
pub(super) struct State {
    nodes: Vec<Node>,
    /// Each but the last waits for its children.
    running: Vec<Parent>,
    marks: races::Marks,
    pub sum: sum::Sum,
    /// The warp instructions of all grids.
    pub spent: u64,
    /// How many nodes have yet to run, and how many of those are tail launches.
    queued: u64,
    queued_tails: u64,
    handles: u64,
    /// The addresses of the texts that threads have asked for.
    pub texts: FxHashMap<Vec<u8>, u64>,
}

impl State {
    pub fn parent(&mut self) -> &mut Parent {
        self.running.last_mut().expect("only a running grid asks")
    }

    /// A value for a stream or an event that is no address, and none of the host's.
    pub fn new_handle(&mut self) -> u64 {
        self.handles += 1;
        0xcdb0_0000_0000_0000 + self.handles * 16
    }

    /// How many grids wait for their children at the moment.
    pub fn waiting(&self) -> usize {
        self.running.len() - 1
    }
}

pub(super) struct Family<'a> {
    pub module: &'a Module,
    pub host: &'a dyn DeviceHost,
    options: &'a Options,
    flow: Option<&'a Mutex<Flow>>,
    state: Mutex<State>,
}

/// A running grid's way to its family.
#[derive(Clone, Copy)]
pub(super) struct Member<'a> {
    pub family: &'a Family<'a>,
    pub node: usize,
}

/// Runs a kernel that may launch others, and sums them all up as one launch.
pub fn launch_family(
    module: &Module,
    memory: &mut Memory,
    launch: &Launch,
    options: &Options,
    flow: Option<&Mutex<Flow>>,
    host: &dyn DeviceHost,
) -> Outcome {
    if !module.program(launch.symbol).is_ok_and(|program| program.calls_runtime) {
        return launch_traced(module, memory, launch, options, flow);
    }
    let Launch { symbol, grid, block, dynamic_shared_bytes, params } = *launch;
    let request = Request { symbol: symbol.into(), grid, block, dynamic_shared_bytes };
    let work = Work::Grid { request, params: params.into(), traced_at: 0, if_followed: None };
    let state = State { nodes: vec![Node { work: Some(work), ..Node::default() }], queued: 1, ..State::default() };
    let family = Family { module, host, options, flow, state: Mutex::new(state) };
    let stop = family.run_all(memory, vec![0]).err();
    let State { sum, nodes, .. } = std::mem::take(&mut *family.state());
    sum.finish(&nodes, stop)
}

impl Family<'_> {
    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn flow(&self) -> Option<MutexGuard<'_, Flow>> {
        self.flow.map(|flow| flow.lock().unwrap_or_else(PoisonError::into_inner))
    }

    /// Runs siblings in their order, each with its descendants.
    fn run_all(&self, memory: &mut Memory, mut stack: Vec<usize>) -> Result<(), Stop> {
        stack.reverse();
        while let Some(node) = stack.pop() {
            let Some(work) = self.begin(node) else { continue };
            match work {
                Work::Grid { request, params, traced_at, if_followed } => {
                    self.trace_lineage(node, traced_at, params.len());
                    let parent = self.run_kernel(memory, node, &request.launch(&params), if_followed)?;
                    stack.extend(parent.children.into_iter().chain(parent.tails).rev());
                }
                Work::Transfer { to, from, value, width, height } => {
                    let rows =
                        |rows: Rows| (0..height).map(move |row| rows.start.wrapping_add(row.wrapping_mul(rows.pitch)));
                    let sources = from.into_iter().flat_map(rows).map(Some).chain(std::iter::repeat(None));
                    self.transfer(memory, node, rows(to).zip(sources), value, width);
                }
            }
        }
        Ok(())
    }

    fn begin(&self, node: usize) -> Option<Work> {
        let (traced, state) = (self.flow().map_or(0, |flow| flow.launch_count()), &mut *self.state());
        let parent = state.nodes[node].parent;
        if node != 0
            && let Some(earlier) = state.nodes[parent].last_run_child.replace(node)
        {
            state.nodes[earlier].traced.end = traced;
        }
        let own = &mut state.nodes[node];
        own.traced = traced..traced;
        state.queued -= 1;
        state.queued_tails -= u64::from(own.place.is_tail);
        if own.nesting == 0 {
            // All that has run so far comes before all that is left.
            state.marks = races::Marks::default();
        }
        own.work.take()
    }

    fn trace_lineage(&self, node: usize, arguments: u64, bytes: usize) {
        let Some(mut flow) = self.flow().filter(|_| node != 0) else { return };
        let nodes = &self.state().nodes;
        let (own, parent) = (&nodes[node], nodes[nodes[node].parent].traced.start);
        let first = parent..if own.place.is_tail { own.traced.start } else { parent + 1 };
        let follows = own.place.follows.iter().map(|&sibling| nodes[sibling].traced.clone()).chain([first]);
        flow.expect_child(Lineage { follows: follows.collect(), arguments: arguments..arguments + bytes as u64 });
    }

    fn run_kernel(
        &self,
        memory: &mut Memory,
        node: usize,
        launch: &Launch,
        if_followed: Option<Box<Finding>>,
    ) -> Result<Parent, Stop> {
        let program = self.module.program(launch.symbol).map_err(Stop::Unsupported)?;
        let warps = volume(launch.grid).saturating_mul(volume(launch.block).div_ceil(32));
        if node != 0 && warps > self.options.budget / FEWEST_INSTRUCTIONS {
            let what = format!("a launch as large as {} blocks of {} threads", sides(launch.grid), sides(launch.block));
            return Err(Stop::Unsupported(Unsupported { what, at: self.state().nodes[node].at.clone() }));
        }
        self.state().enter(node, program);
        // The calls of the runtime take the threads in their order.
        let options = Options { jobs: if program.calls_runtime { 1 } else { self.options.jobs }, ..*self.options };
        let member = Member { family: self, node };
        let mut outcome = run_grid(self.module, memory, launch, &options, self.flow, Some(member));
        let state = &mut *self.state();
        state.check_grid(node, program, launch, &outcome.touched, memory);
        let is_followed = outcome.stray.is_some_and(|address| (address >> 32) as u32 == PARENT_WINDOW);
        if let Some(cause) = if_followed.filter(|_| is_followed) {
            sum::blame_argument(&mut outcome, *cause);
        }
        let stop = outcome.stop.take();
        state.sum.add(&mut state.nodes[node], launch, outcome);
        let parent = state.running.pop().unwrap_or_default();
        stop.map_or(Ok(parent), Err)
    }

    /// `rows` gives the target and the source of each row.
    fn transfer(
        &self,
        memory: &mut Memory,
        node: usize,
        rows: impl Iterator<Item = (u64, Option<u64>)>,
        value: u8,
        width: u64,
    ) {
        let (mut read, mut written, mut failure) = (Vec::new(), Vec::new(), None);
        for (to, from) in rows {
            failure = match from {
                Some(from) => memory.copy(to, from, width).err(),
                None => memory.fill(to, value, width).err(),
            };
            if failure.is_some() {
                break;
            }
            written.push(to..to + width);
            read.extend(from.map(|from| from..from + width));
            match (self.flow(), from) {
                (Some(mut flow), Some(from)) => flow.copy(to, from..from + width),
                (Some(mut flow), None) => drop(flow.write(to..to + width, false)),
                (None, _) => {}
            }
        }
        let state = &mut *self.state();
        let Node { name, at, by, .. } = &state.nodes[node];
        let (at, by) = (at.clone(), by.unwrap_or(GpuThread { block: [0; 3], thread: [0; 3] }));
        if let Some(range) = failure {
            let finding =
                Finding::error(Reason::MemoryError, format!("{name} fails: {range}")).hint(advice::DEVICE_COPY);
            state.sum.report(Finding { by: Some(by), ..finding.at(at.clone()) });
        }
        let touched = [(read, false), (written, true)].into_iter().filter(|(ranges, _)| !ranges.is_empty());
        let touched = Vec::from_iter(touched.map(|(ranges, write)| Touched {
            ranges: merged(ranges),
            write,
            atomic: false,
            update: <_>::default(),
            at: at.clone(),
            by,
        }));
        state.check_touched(node, &[], &[], &touched, memory);
        state.sum.touch(touched);
    }
}

/// How a new launch stands with the device's limit on unfinished ones.
#[derive(PartialEq, Eq)]
pub(super) enum Room {
    Enough,
    /// It depends on how soon others end.
    Doubtful,
    Exhausted,
}

impl Member<'_> {
    #[inline(never)]
    pub fn record(&self, context: &LaunchContext, base: u64, block: u64, access: &Access) {
        if context.program.calls_runtime {
            self.family.state().parent().log.record(context.site(access.site), base, block, access);
        }
    }

    #[inline(never)]
    pub fn sync(&self, context: &LaunchContext, block: u64, sync: Sync) {
        if context.program.calls_runtime {
            self.family.state().parent().log.sync(block, sync);
        }
    }

    pub fn room(&self, limit: u64) -> Room {
        let state = self.family.state();
        let nesting = state.nodes[self.node].nesting;
        match [state.queued_tails, state.queued].map(|queued| nesting + queued >= limit) {
            [true, _] => Room::Exhausted,
            [_, true] => Room::Doubtful,
            _ => Room::Enough,
        }
    }

    /// Queues work that a thread asks for. `None` if its stream does not exist.
    pub fn submit(&self, context: &LaunchContext, order: Order, name: String, work: Work) -> Option<()> {
        let (state, Order { who, stream, at }) = (&mut *self.family.state(), order);
        let (node, &Node { depth, nesting, has_heard, .. }) = (state.nodes.len(), &state.nodes[self.node]);
        let parent = state.parent();
        let place = parent.streams.append(who, stream, node)?;
        let (launched, is_tail) = (parent.log.launch(who), place.is_tail);
        if is_tail { &mut parent.tails } else { &mut parent.children }.push(node);
        state.queued += 1;
        state.queued_tails += u64::from(is_tail);
        state.nodes.push(Node {
            parent: self.node,
            depth: depth + 1,
            nesting: nesting + u64::from(!is_tail),
            name,
            at,
            by: Some(context.locate(who)),
            work: Some(work),
            launched,
            place,
            has_heard,
            ..Node::default()
        });
        Some(())
    }

    pub fn has_children(&self) -> bool {
        !self.family.state().parent().children.is_empty()
    }

    /// Runs what the grid has launched so far, apart from its tail.
    pub fn run_children(&self, context: &LaunchContext, memory: &mut Memory) -> Result<(), Stop> {
        let (children, traced) = {
            let state = &mut *self.family.state();
            state.check_log(self.node, context.program, context.launch, false, memory);
            (std::mem::take(&mut state.parent().children), state.nodes[self.node].traced.start)
        };
        let paused = self.family.flow().map(|mut flow| flow.pause());
        let ran = self.family.run_all(memory, children);
        self.family.flow().zip(paused).into_iter().for_each(|(mut flow, paused)| flow.resume(paused, traced));
        ran
    }

    /// The thread knows from now on that the children of its block are done.
    pub fn note_wait(&self, who: Who) {
        self.family.state().parent().log.wait(who);
    }
}
