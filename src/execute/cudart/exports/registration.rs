//! The calls of the start-up code that nvcc adds to every source file.

use crate::execute::cudart::abi::{In, host};
use crate::execute::cudart::process::image;
use crate::execute::cudart::tracer::{ptx_of, tracer};
use crate::execute::cudart::{gpu, simulated};

/// An export that NVIDIA's runtime gets too, if it is in use.
macro_rules! registration {
    ($(fn $name:ident($($arg:ident: $kind:ty),*) $body:block)*) => {$(
        #[unsafe(no_mangle)]
        extern "C" fn $name($($arg: $kind),*) {
            $body
            if let Some(gpu) = gpu::get() {
                forward!(gpu, $name($($arg: $kind),*) -> ());
            }
        }
    )*};
}

#[unsafe(no_mangle)]
extern "C" fn __cudaRegisterFatBinary(wrapper: u64) -> u64 {
    image::get().inspect(|image| image.attach());
    let module = gpu::get().map_or(wrapper, |gpu| forward!(gpu, __cudaRegisterFatBinary(wrapper: u64) -> u64));
    let ptx = image::get().and_then(|image| image.joined_ptx()).unwrap_or_else(|| ptx_of(In::at(wrapper)));
    tracer().program.add_module(module, ptx.into());
    module
}

/// Comes before the host's first use of a `__managed__` variable.
#[unsafe(no_mangle)]
extern "C" fn __cudaInitModule(module: u64) -> u8 {
    simulated::get().inspect(|device| device.load_module(module));
    gpu::get().map_or(1, |gpu| forward!(gpu, __cudaInitModule(module: u64) -> u8))
}

registration! {
    fn __cudaRegisterFatBinaryEnd(module: u64) {}

    fn __cudaUnregisterFatBinary(module: u64) {}

    fn __cudaRegisterFunction(
        module: u64, function: u64, device_function: u64, name: u64, thread_limit: i32,
        thread: u64, block: u64, block_size: u64, grid_size: u64, warp_size: u64
    ) {
        tracer().program.add_kernel(module, function, host::string(name));
    }

    fn __cudaRegisterVar(
        module: u64, variable: u64, device_address: u64, name: u64, external: i32, bytes: u64, constant: i32, global: i32
    ) {
        tracer().program.add_variable(module, variable, host::string(name), bytes, false);
    }

    fn __cudaRegisterManagedVar(
        module: u64, pointer: u64, device_address: u64, name: u64, external: i32, bytes: u64, constant: i32, global: i32
    ) {
        tracer().program.add_variable(module, pointer, host::string(name), bytes, true);
    }
}
