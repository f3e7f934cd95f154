//! What the grader itself does on the device around a call of the student's code.

pub use super::simulated::{Tracing, Values};

use super::abi::{Call, Caller, Dim3, In, LaunchCall, Shape, StreamCall, Target, host};
use super::process::{lines, shortage};
use super::tracer::{Access, Allocation, tracer};
use super::{Active, active, simulated};
use crate::model::evidence::{Action, Dependence, Evidence, Finding, Location, MemoryKind, Reason, Trace};
use crate::sim::Memory;
use crate::util::error::Trouble;
use crate::util::text::grouped;

/// Memory for the grader's own data. Of the grader's buffer calls, only this one is in the timeline.
pub fn allocate(bytes: u64, kind: MemoryKind, label: &str) -> Result<u64, Trouble> {
    let address = match active() {
        Active::Sim(device) => device.allocate(bytes, kind, label)?,
        Active::Gpu(device) => device.allocate(bytes, kind)?,
    };
    tracer().allocated(Allocation::by_grader(address, bytes, kind, label));
    Ok(address)
}

/// Copies `data` to the start of each device variable of this name, or gives the student's mistake.
pub fn set_variable(name: &str, data: &[u8]) -> Result<Option<Finding>, Trouble> {
    let mistake = |message| Ok(Some(Finding::error(Reason::OtherInterface, message)));
    let named = tracer().program.variables_named(name);
    if named.is_empty() {
        return mistake(format!("there is no `__constant__` variable `{name}` for the grader to fill"));
    }
    for (key, variable) in named {
        if variable.bytes < data.len() as u64 {
            let [has, needs] = [variable.bytes, data.len() as u64].map(grouped);
            return mistake(format!("`{name}` has room for {has} bytes, and the grader has {needs} to put there"));
        }
        let address = match active() {
            Active::Sim(device) => device.variable_address(key),
            Active::Gpu(device) => device.variable_address(key, &variable),
        };
        // The compiler drops a variable that no kernel uses.
        if let Some(address) = address {
            upload(address, data)?;
            while_tracing(|tracing, memory| tracing.device_input(address..address + data.len() as u64, memory));
        }
    }
    Ok(None)
}

pub fn upload(address: u64, data: &[u8]) -> Result<(), Trouble> {
    match active() {
        Active::Sim(device) => device.upload(address, data),
        Active::Gpu(device) => device.upload(address, data),
    }
}

/// An upload that leaves the memory counted as unwritten.
pub fn poison(address: u64, data: &[u8]) -> Result<(), Trouble> {
    upload(address, data)?;
    simulated::get().inspect(|device| device.mark_unwritten(address, data.len() as u64));
    Ok(())
}

pub fn download(address: u64, into: &mut [u8]) -> Result<(), Trouble> {
    match active() {
        Active::Sim(device) => device.download(address, into),
        Active::Gpu(device) => device.download(address, into),
    }
}

pub fn free(address: u64) {
    let kind = tracer().allocations.kind_of(address);
    match active() {
        Active::Sim(device) => device.free(address),
        Active::Gpu(device) => device.free(address, kind),
    }
    tracer().allocations.free(address, &None, Vec::new());
}

/// Launches a kernel of the student's, by its plain or mangled name, in the default stream.
#[allow(clippy::result_large_err, reason = "it is called once per case")]
pub fn launch(
    kernel: &str,
    grid: [u32; 3],
    block: [u32; 3],
    dynamic_shared_bytes: u32,
    args: &[Vec<u8>],
) -> Result<(), Finding> {
    let sizes: Vec<u64> = args.iter().map(|arg| arg.len() as u64).collect();
    let named = tracer().program.kernels_named(kernel);
    let Some(&(function, _)) = named.iter().find(|(_, kernel)| kernel.parameter_bytes == sizes) else {
        return Err(match named.first() {
            None => Finding::error(Reason::NotAttempted, format!("there is no kernel named {kernel}")),
            Some((_, found)) => Finding::error(
                Reason::OtherInterface,
                format!(
                    "{} takes parameters of {:?} bytes, not the {sizes:?} asked for",
                    found.name, found.parameter_bytes
                ),
            ),
        });
    };
    let pointers: Vec<u64> = args.iter().map(|arg| arg.as_ptr() as u64).collect();
    let shape = Shape { grid: Dim3(grid), block: Dim3(block), shared_bytes: dynamic_shared_bytes.into(), stream: 0 };
    let args = In::at(pointers.as_ptr() as u64);
    let call = LaunchCall { function, shape, args, cooperative: false, clustered: false };
    let caller = Caller::new("cudaLaunchKernel", None);
    let answer = match active() {
        Active::Sim(device) => device.attempt(&caller, Call::Launch(call)),
        Active::Gpu(device) => device.launch(&caller, call),
    };
    // No host code of the student's has run.
    shortage::set_errno(0);
    answer.map_err(|refusal| match refusal.finding {
        Some(finding) => *finding,
        None => Finding::error(Reason::LaunchError, format!("{kernel} does not run: {}", refusal.code))
            .cause(refusal.cause()),
    })
}

/// Waits for all device work. False, with a finding in the evidence, if the context is lost.
pub fn finish() -> bool {
    super::endings::check_for_shortage();
    let (caller, wait) = (Caller::new("cudaDeviceSynchronize", None), StreamCall::Synchronize(Target::Device));
    let answer = match active() {
        Active::Sim(device) => device.attempt(&caller, Call::Stream(wait)),
        Active::Gpu(device) => device.synchronize(&caller, Call::Stream(wait)),
    };
    answer.is_ok() && !tracer().ruined
}

/// Call this before writing a run's input to the student's memory. False, with a finding, if it must not be written.
pub fn before_fill(run: u32, address: u64, bytes: u64) -> bool {
    host_access("fill", run, Action::Fill { run, address, bytes }, address, bytes)
}

/// Call this before reading a run's output from the student's memory. False, with a finding, if it must not be read.
pub fn before_deliver(run: u32, address: u64, bytes: u64) -> bool {
    host_access("deliver", run, Action::Deliver { run, address, bytes }, address, bytes)
}

fn host_access(name: &str, run: u32, action: Action, address: u64, bytes: u64) -> bool {
    let (at, write) = (lines::here(), matches!(action, Action::Fill { .. }));
    simulated::get().inspect(|device| device.note_touches());
    let mut tracer = tracer();
    let on_device = simulated::get().is_some() && Memory::is_device_address(address);
    let freed = simulated::get().and_then(|_| tracer.allocations.find_freed(address));
    let fault = match (tracer.allocations.find(address), freed) {
        _ if bytes == 0 => None,
        (Some(live), _) if live.kind == MemoryKind::Device => Some(format!("{live}, which is on the device")),
        (Some(live), _) if bytes > live.end() - address && !live.is_registered() => {
            Some(format!("only {} bytes of {live}", grouped(live.end() - address)))
        }
        (None, Some(freed)) => Some(freed.to_string()),
        _ => (on_device || !host::is_mapped(address, bytes)).then(|| "a pointer to no such memory".to_owned()),
    };
    if let Some(fault) = &fault {
        let message = format!("{name} needs {} bytes of host memory for run {run}, and gets {fault}", grouped(bytes));
        tracer.log.report(Finding::error(Reason::MemoryError, message).at(at.clone()));
    }
    let access = Access::span(address, if fault.is_none() { bytes } else { 0 }, write, at);
    tracer.submit_host_access(action, format!("{name} for run {run}"), access);
    fault.is_none()
}

/// Starts to follow what the answer of a call depends on, which only the simulator can. Kernels that are `idle` do nothing.
pub fn begin_trace(has_input: bool, trace: &Trace) {
    simulated::get().inspect(|device| device.begin_trace(has_input, trace));
}

/// Tells the trace, if there is one, where an input or an answer is.
pub fn while_tracing(note: impl FnOnce(&mut Tracing, &Memory)) {
    if let Some(device) = simulated::get() {
        device.while_tracing(note);
    }
}

pub fn end_trace(is_rehearsal: bool) -> Option<Dependence> {
    simulated::get()?.end_trace(is_rehearsal)
}

/// The kernel's store, or else the copy, that last wrote into a range since the last take. Only the simulator can tell.
pub fn writer_of(address: u64, bytes: u64) -> Option<Location> {
    simulated::get()?.writer_of(address..address.saturating_add(bytes))
}

/// Says that the grader takes a range as an output.
pub fn note_output(range: std::ops::Range<u64>) {
    simulated::get().inspect(|device| device.note_output(range));
}

/// How far the kernels have come, which only the simulator can tell. Any thread may ask.
pub fn progress() -> Option<String> {
    Some(simulated::get()?.progress())
}

/// Everything since the last take. What the student has allocated since then and not freed gets a note.
pub fn take_evidence() -> Evidence {
    simulated::get().inspect(|device| device.start_afresh());
    let mut tracer = tracer();
    tracer.report_leaks();
    tracer.log.take()
}
