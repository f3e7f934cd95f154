//! The stand-in runtime. Work is queued and runs only when something waits for it, so a missing wait shows.

mod arrays;
mod children;
mod clues;
mod coverage;
mod dependence;
mod device;
mod devices;
mod execute;
mod fills;
mod footprint;
mod graphs;
mod launches;
mod libraries;
mod loops;
mod memory;
mod operands;
mod pointers;
mod questions;
mod queue;
mod repeats;
mod sizes;
mod streams;
mod textures;
mod threads;
mod timing;
mod watched;
mod writers;

pub use dependence::{Tracing, Values};
pub use queue::Work;

use super::abi::{Answer, Call, Caller, Code, Question};
use super::final_report;
use super::graphs::graphs;
use super::process::image::Image;
use super::process::lock;
use super::tracer::{Kernel, in_callback, tracer};
use crate::model::evidence::{Dependence, Finding, Location, MemoryKind, Reason, Trace, advice};
use crate::sim::{self, Memory, Module, Unsupported};
use crate::util::error::{OrTrouble, Trouble};
use crate::util::text::grouped;
use std::cell::Cell;
use std::collections::HashMap;
use std::ops::Range;
use std::ops::{Deref, DerefMut};
use std::sync::{Condvar, Mutex, MutexGuard, OnceLock};

pub struct Simulator {
    image: &'static Image,
    options: sim::Options,
    call_budget: u64,
    devices: u8,
    /// The program reads or writes files in ways that hand its buffers to the kernel, which a guard would upset.
    does_direct_io: bool,
    state: Mutex<State>,
    callback_ended: Condvar,
    stopwatch: Mutex<timing::Stopwatch>,
    threads: threads::Threads,
}

#[derive(Default)]
struct State {
    memory: Memory,
    /// By their handles and devices.
    modules: HashMap<(u64, u8), Module>,
    /// The device whose work is being carried out.
    running_on: u8,
    peers: devices::Peers,
    queue: queue::Queue,
    footprint: footprint::Footprint,
    tracing: Option<Tracing>,
    /// The trace of those launches of a watched program that the judge has picked, and whether one is running.
    sample: Option<Mutex<sim::flow::Flow>>,
    is_sampling: bool,
    rehearsal: dependence::Rehearsal,
    /// As an experiment, kernels do nothing.
    is_idle: bool,
    spoiler: Option<dependence::Spoiler>,
    writers: writers::Writers,
    fills: fills::Fills,
    repeats: repeats::Repeats,
    retiring: Vec<textures::Retiring>,
    loops: loops::Loops,
    times: timing::Times,
    settings: questions::Settings,
    /// The error of a kernel, which every later call returns.
    sticky: Option<Code>,
    /// What kernels have printed since the last wait, and the first of those launches.
    printed: Vec<u8>,
    printed_at: Option<Location>,
    handles_made: u64,
}

/// The lock on the device, which is let go while a host function runs.
struct Session {
    device: &'static Simulator,
    state: Option<MutexGuard<'static, State>>,
}

static SIMULATOR: OnceLock<Simulator> = OnceLock::new();

thread_local! {
    static LAST_ERROR: Cell<Code> = const { Cell::new(Code::SUCCESS) };
}

pub fn get() -> Option<&'static Simulator> {
    SIMULATOR.get()
}

pub fn start(image: &'static Image, jobs: usize, launch_budget: u64, call_budget: u64, devices: Option<u8>) {
    let imports = |starts: &[&str]| {
        image.imports().any(|name| starts.iter().any(|start| name.trim_start_matches('_').starts_with(start)))
    };
    // Compilers turn plain printing into `fwrite`, so writes count only in a program that opens files.
    let writes =
        imports(&["write", "pwrite", "fwrite", "ZNSo5write"]) && image.imports().any(|name| name.contains("open"));
    SIMULATOR.get_or_init(|| Simulator {
        image,
        options: sim::Options { jobs, budget: launch_budget, observe: true },
        call_budget,
        devices: devices.unwrap_or(if image.imports().any(|name| name == "cudaSetDevice") { 2 } else { 1 }),
        does_direct_io: writes || imports(&["read", "pread", "fread", "ZNSi4read"]),
        state: Mutex::default(),
        callback_ended: Condvar::new(),
        stopwatch: Mutex::default(),
        threads: threads::Threads::default(),
    });
}

/// Ends the process over a feature that only a GPU has.
pub fn unsupported(what: &str, at: Option<Location>) -> ! {
    let text = Unsupported { what: what.to_owned(), at }.to_string();
    final_report::give_up(Trouble::new(text).remedy(advice::USE_GPU))
}

impl Simulator {
    /// Carries out a call of the student's.
    pub fn perform(&'static self, caller: &Caller, call: Call) -> Code {
        self.spend_a_call(caller);
        if let Call::Ask(Question::LastError { clear }) = call {
            return if clear { LAST_ERROR.take() } else { LAST_ERROR.get() };
        }
        self.threads.before(&call);
        let answer = self.attempt(caller, call);
        self.threads.after(&call);
        let Err(refusal) = answer else { return Code::SUCCESS };
        let code = refusal.code;
        graphs().note_failure(caller, &call);
        if self.session().sticky != Some(code) {
            super::watch::refused(caller, &call, refusal);
        }
        if code != Code::NOT_READY {
            LAST_ERROR.set(code);
        }
        code
    }

    pub fn attempt(&'static self, caller: &Caller, call: Call) -> Answer {
        let mut session = self.session();
        session.queue.note_activity();
        if !matches!(call, Call::Ask(_)) {
            Code::NOT_PERMITTED.unless(!in_callback())?;
            session.healthy().or_else(|refusal| if memory::is_reset(&call) { Ok(()) } else { Err(refusal) })?;
        }
        if graphs().intercept(caller, &call, &mut session)? {
            return Ok(());
        }
        match call {
            Call::Ask(question) => session.answer(caller, question),
            Call::Memory(call) => session.manage_memory(caller, call),
            Call::Transfer(call) => session.transfer(caller, &call),
            Call::Texture(call) => session.manage_textures(caller, call),
            Call::Launch(call) => session.launch(caller, &call),
            Call::Stream(call) => session.manage_streams(caller, call),
            Call::Graph(call) => session.manage_graphs(caller, call),
            Call::HostFunction { stream, function } => session.add_host_function(caller, stream, function),
            Call::Opaque { .. } => unsupported(caller.name, caller.at.clone()),
            Call::Invalid => Err(Code::INVALID_VALUE.into()),
        }
    }

    fn spend_a_call(&self, caller: &Caller) {
        let calls = {
            let mut tracer = tracer();
            tracer.log.calls += 1;
            tracer.log.calls
        };
        if calls > self.call_budget {
            let message = format!("the host has made {} CUDA calls and is not done", grouped(self.call_budget));
            let finding = Finding::error(Reason::Timeout, message).hint(advice::END_LOOP);
            final_report::stop(Some(finding.at(caller.at.clone())));
        }
    }

    fn session(&'static self) -> Session {
        let mut session = Session { device: self, state: Some(lock(&self.state)) };
        session.note_touches();
        session
    }

    /// Judges the host's accesses to guarded memory so far.
    pub fn note_touches(&'static self) {
        self.session().queue.note_activity();
    }

    pub fn start_afresh(&'static self) {
        self.hand_over_clues();
        self.threads.start_afresh();
        self.session().writers = writers::Writers::default();
        *lock(&self.stopwatch) = timing::Stopwatch::default();
    }

    pub fn progress(&self) -> String {
        lock(&self.stopwatch).progress()
    }

    /// The trouble to report at the time limit if the time went on simulating, not on the student's host code.
    pub fn blame_for_time(&self) -> Option<Trouble> {
        super::process::lock_if_alive(&self.stopwatch)?.is_mostly_running().then(|| {
            Trouble::new("the simulator did not finish the kernels within the time limit").remedy(advice::MORE_TIME)
        })
    }

    /// Runs what nothing has waited for, for its findings. As on a GPU, what it prints is lost.
    pub fn finish_at_exit(&'static self) {
        // The exiting thread has lost its thread-locals.
        let finish = std::thread::Builder::new().stack_size(8 << 20).spawn(|| {
            self.session().abandon();
            self.hand_over_clues();
        });
        drop(finish.map(std::thread::JoinHandle::join));
    }

    pub fn load_module(&'static self, module: u64) {
        self.session().load(module);
    }

    pub fn allocate(&'static self, bytes: u64, kind: MemoryKind, label: &str) -> Result<u64, Trouble> {
        self.session().place(bytes, kind, label, &None).ok_or_else(|| memory::shortage(bytes))
    }

    pub fn variable_address(&'static self, key: u64) -> Option<u64> {
        self.session().variable(key).ok().map(|variable| variable.base)
    }

    pub fn upload(&'static self, address: u64, data: &[u8]) -> Result<(), Trouble> {
        self.session().memory.write(address, data).or_trouble("write a buffer of the grader's")
    }

    pub fn download(&'static self, address: u64, into: &mut [u8]) -> Result<(), Trouble> {
        self.session().memory.read(address, into).or_trouble("read a buffer of the grader's")
    }

    pub fn mark_unwritten(&'static self, address: u64, bytes: u64) {
        self.session().memory.mark_unwritten(address, bytes);
    }

    pub fn free(&'static self, address: u64) {
        self.session().release(address, &None);
    }

    pub fn begin_trace(&'static self, has_input: bool, trace: &Trace) {
        let state = &mut *self.session();
        state.is_idle = *trace == Trace::Idle;
        let ignored = match trace {
            Trace::Spoiling(spoil) => return state.spoiler = Some(dependence::Spoiler::new(spoil.clone())),
            Trace::Detailed { ignored_lines } => Some(ignored_lines.clone()),
            _ => None,
        };
        state.tracing = Some(Tracing::new(has_input, std::mem::take(&mut state.rehearsal), ignored, &state.memory));
    }

    pub fn while_tracing(&'static self, note: impl FnOnce(&mut Tracing, &Memory)) {
        self.session().trace(note);
    }

    /// A rehearsal is kept for the next trace, and gives nothing.
    pub fn end_trace(&'static self, is_rehearsal: bool) -> Option<Dependence> {
        let state = &mut *self.session();
        let tracing = state.tracing.take()?;
        if is_rehearsal {
            state.rehearsal = tracing.into_rehearsal();
            return None;
        }
        tracing.finish()
    }

    pub fn writer_of(&'static self, range: std::ops::Range<u64>) -> Option<Location> {
        self.session().writers.of(range)
    }
}

fn overlap(a: &Range<u64>, b: &Range<u64>) -> bool {
    a.start < b.end && b.start < a.end
}

impl State {
    fn trace(&mut self, note: impl FnOnce(&mut Tracing, &Memory)) {
        self.tracing.iter_mut().zip([note]).for_each(|(tracing, note)| note(tracing, &self.memory));
    }

    /// Tells all that follow a call's data what a kernel or a library has touched.
    fn note_touched(&mut self, touched: &[sim::Touched], at: &Option<Location>) {
        self.writers.after_kernel(touched, &self.memory);
        self.trace(|tracing, memory| tracing.after_launch(touched, memory, at));
        self.spoiler.iter_mut().for_each(|spoiler| spoiler.after_launch(touched, &mut self.memory));
    }

    /// The module of a kernel that is being run.
    fn module_of(&self, kernel: &Kernel) -> &Module {
        &self.modules[&(kernel.module, self.running_on)]
    }

    fn healthy(&self) -> Answer {
        self.sticky.map_or(Ok(()), |code| Err(code.into()))
    }

    /// A value for a stream, event or pool handle that is no address and none of the special streams.
    fn new_handle(&mut self) -> u64 {
        self.handles_made += 1;
        0xcda0_0000_0000_0000 + self.handles_made * 16
    }
}

impl Deref for Session {
    type Target = State;

    fn deref(&self) -> &State {
        self.state.as_ref().expect("the lock is let go only inside the queue's own methods")
    }
}

impl DerefMut for Session {
    fn deref_mut(&mut self) -> &mut State {
        self.state.as_mut().expect("the lock is let go only inside the queue's own methods")
    }
}
