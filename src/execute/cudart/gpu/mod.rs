//! NVIDIA's runtime. It binds its own symbols (`-Bsymbolic`), so it never calls the exports that stand in for it.
#![allow(unsafe_code)]

mod arrays;
mod faults;
mod graphs;
mod libraries;
mod observe;
mod watched;

use super::abi::{ANY_DIRECTION, Answer, Call, Caller, Code, Dim3, HostFunction, In, LaunchCall, VolumeCopy};
use super::final_report;
use super::graphs::graphs;
use super::process::image;
use super::tracer::{Callback, tracer};
use crate::model::evidence::MemoryKind;
use crate::util::error::{OrTrouble, Trouble};
use libloading::os::unix::{Library, RTLD_GLOBAL, RTLD_NOW};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock};

/// Calls a function of the real runtime that returns an error code.
macro_rules! real {
    ($gpu:expr, $name:expr, $($arg:expr => $kind:ty),*) => {{
        let address = $gpu.function($name);
        // SAFETY: each use spells out the function's signature as `cuda_runtime_api.h` declares it.
        let function = unsafe { std::mem::transmute::<usize, extern "C" fn($($kind),*) -> Code>(address) };
        function($($arg),*)
    }};
}

pub struct Gpu {
    library: Library,
    /// Where the toolkit's other libraries are.
    folder: PathBuf,
    total_bytes: u64,
    suspects: Mutex<faults::Suspects>,
}

static GPU: OnceLock<Gpu> = OnceLock::new();

pub fn get() -> Option<&'static Gpu> {
    GPU.get()
}

/// Loads the runtime and makes a context, before any of the student's code can be blamed for the lack of one.
pub fn start(libcudart: &Path, blocking_sync: bool) -> Result<(), Trouble> {
    const SCHEDULE_BLOCKING_SYNC: u32 = 4;
    // SAFETY: this is the toolkit's own library. It is global so that functions not exported here bind to it.
    let library = unsafe { Library::open(Some(libcudart), RTLD_NOW | RTLD_GLOBAL) };
    let library = library.or_trouble(format!("load {}", libcudart.display()))?;
    let folder = libcudart.with_file_name("");
    let mut gpu = Gpu { library, folder, total_bytes: 0, suspects: Mutex::default() };
    let (mut free, mut total) = (0, 0);
    if blocking_sync {
        // It comes first, because a context takes its flags when it is made.
        succeed(real!(gpu, "cudaSetDeviceFlags", SCHEDULE_BLOCKING_SYNC => u32), "get a context on the GPU")?;
    }
    succeed(real!(gpu, "cudaFree", 0 => u64), "get a context on the GPU")?;
    succeed(real!(gpu, "cudaMemGetInfo", &mut free => &mut u64, &mut total => &mut u64), "ask the GPU for its memory")?;
    gpu.total_bytes = total;
    graphs().become_mirror();
    GPU.get_or_init(|| gpu);
    Ok(())
}

fn succeed(code: Code, attempt: &str) -> Result<(), Trouble> {
    if code == Code::SUCCESS { Ok(()) } else { Err(faults::trouble(attempt, code)) }
}

impl Gpu {
    /// The address of a function of the real runtime.
    pub fn function(&self, name: &str) -> usize {
        image::symbol(&self.library, name).unwrap_or_else(|| {
            final_report::give_up(Trouble::new(format!("this machine's CUDA runtime has no {name}")))
        })
    }

    pub fn allocate(&self, bytes: u64, kind: MemoryKind) -> Result<u64, Trouble> {
        const ATTACH_GLOBAL: u32 = 1;
        let (mut address, bytes) = (0, bytes.max(1));
        let code = match kind {
            MemoryKind::Device => real!(self, "cudaMalloc", &mut address => &mut u64, bytes => u64),
            MemoryKind::Managed => {
                real!(self, "cudaMallocManaged", &mut address => &mut u64, bytes => u64, ATTACH_GLOBAL => u32)
            }
            _ => real!(self, "cudaMallocHost", &mut address => &mut u64, bytes => u64),
        };
        succeed(code, "allocate GPU memory").map(|()| address)
    }

    pub fn upload(&self, address: u64, data: &[u8]) -> Result<(), Trouble> {
        succeed(self.copy(address, data.as_ptr() as u64, data.len(), ANY_DIRECTION), "copy to the GPU")?;
        // The copy may return while its last part is on the way, and a non-blocking stream would not wait for that.
        succeed(real!(self, "cudaDeviceSynchronize",), "copy to the GPU")
    }

    pub fn download(&self, address: u64, into: &mut [u8]) -> Result<(), Trouble> {
        succeed(self.copy(into.as_mut_ptr() as u64, address, into.len(), ANY_DIRECTION), "copy from the GPU")
    }

    fn copy(&self, to: u64, from: u64, bytes: usize, direction: i32) -> Code {
        real!(self, "cudaMemcpy", to => u64, from => u64, bytes => usize, direction => i32)
    }

    fn copy_volume(&self, copy: &VolumeCopy) -> Code {
        real!(self, "cudaMemcpy3D", copy => &VolumeCopy)
    }

    pub fn free(&self, address: u64, kind: MemoryKind) {
        real!(self, if kind == MemoryKind::Pinned { "cudaFreeHost" } else { "cudaFree" }, address => u64);
    }

    pub fn launch(&self, caller: &Caller, call: LaunchCall) -> Answer {
        self.follow(caller, Call::Launch(call), self.launch_unseen(call))
    }

    fn launch_unseen(&self, LaunchCall { function, shape, args, cooperative, .. }: LaunchCall) -> Code {
        let name = if cooperative { "cudaLaunchCooperativeKernel" } else { "cudaLaunchKernel" };
        real!(self, name, function => u64, shape.grid => Dim3, shape.block => Dim3,
            args => In<u64>, shape.shared_bytes => u64, shape.stream => u64)
    }

    fn record_unseen(&self, event: u64) -> Code {
        real!(self, "cudaEventRecord", event => u64, 0 => u64)
    }

    pub fn synchronize(&self, caller: &Caller, call: Call) -> Answer {
        let code = self.observe(caller, call, real!(self, "cudaDeviceSynchronize",));
        code.unless(code == Code::SUCCESS)
    }

    /// A wait that the timeline does not show.
    fn wait_unseen(&self) -> Code {
        real!(self, "cudaDeviceSynchronize",)
    }

    fn symbol_address(&self, symbol: u64) -> Option<u64> {
        let mut address = 0;
        (real!(self, "cudaGetSymbolAddress", &mut address => &mut u64, symbol => u64) == Code::SUCCESS)
            .then_some(address)
    }

    /// Wraps the function, so that the calls made inside it get their place in the timeline. It is recorded
    /// first, because it may run before the real call returns.
    pub fn add_host_function(
        &self,
        name: &str,
        caller: &Caller,
        handle: u64,
        function: HostFunction,
        flags: u32,
    ) -> Code {
        extern "C" fn plain(callback: *const Callback) {
            with_status(0, Code::SUCCESS, callback);
        }
        extern "C" fn with_status(_: u64, status: Code, callback: *const Callback) {
            // SAFETY: the pointer is from `Arc::into_raw` below, and a function outside a graph runs at most once.
            unsafe { Arc::from_raw(callback) }.run(status);
        }
        let wrapper = if function.handle.is_some() { with_status as *const () } else { plain as *const () };
        let stream = tracer().handles.stream(caller, handle);
        let (address, data) = match stream {
            Ok(stream) if function.address != 0 && !graphs().is_capturing(stream) => {
                (wrapper as u64, Arc::into_raw(tracer().submit_callback(&caller.at, stream, function)) as u64)
            }
            _ => (function.address, function.data),
        };
        let code = match function.handle {
            Some(_) => real!(self, name, handle => u64, address => u64, data => u64, flags => u32),
            None => real!(self, name, handle => u64, address => u64, data => u64),
        };
        self.observe(caller, Call::HostFunction { stream: handle, function }, code)
    }
}
