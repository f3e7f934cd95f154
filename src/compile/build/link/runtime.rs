//! Device code that calls the CUDA runtime, as a kernel does that launches another.
//!
//! The simulator has those functions itself. A GPU gets NVIDIA's, which only nvlink can add.

use crate::compile::build::tool::Step;
use crate::compile::build::unit::Unit;
use crate::compile::build::{Failure, headers};
use crate::sim::ptx::Module;
use crate::util::error::Trouble;
use std::ffi::OsString;
use std::path::PathBuf;

/// Where a library that nvlink has made keeps its PTX.
pub const PTX_SECTION: &str = ".grade_ptx";

/// What the host's side of NVIDIA's library calls, in one toolkit or another.
pub const HOST_CALLS: [&str; 6] = [
    "__cudaRegisterFunction",
    "__cudaRegisterVar",
    "__cudaPopCallConfiguration",
    "__cudaGetKernel",
    "__cudaLaunchKernel",
    "cudaLaunchKernel",
];

/// The symbol that `compat/children.h` calls.
const SYNCHRONIZE: &str = "__cudaCDP2DeviceSynchronize";

pub fn is_called_by(ptx: &str) -> bool {
    Module::parse(ptx).imports().any(headers::is_runtime_symbol)
}

/// Gives what the linker needs beside the units. `device.ptx` is the joined module.
pub fn link_for_gpu(step: &Step, units: &[&Unit]) -> Result<Vec<PathBuf>, Failure> {
    if let Some(unit) = units.iter().find(|unit| unit.ptx.contains(SYNCHRONIZE)) {
        let what = format!("a kernel of {} calls cudaDeviceSynchronize(), which no GPU has since CUDA 12", unit.file);
        return Err(Trouble::new(what).remedy("pass --backend sim, which still runs it").into());
    }
    let toolchain = &step.compiler.toolchain;
    let library = toolchain.device_runtime()?;
    let mut args: Vec<OsString> = ["-dlink", "-Xcompiler=-fPIC", "-o", "linked.o", "-L"].map(Into::into).into();
    args.push(library.with_file_name("").into());
    // nvcc hands file names to a shell, so it gets names of ours.
    for (number, unit) in units.iter().filter(|unit| unit.relocatable).enumerate() {
        let (name, object) = (format!("part{number}.o"), std::fs::read(&unit.object_path));
        step.write(&name, object.map_err(|error| Trouble::new(format!("could not read an object file: {error}")))?)?;
        args.push(name.into());
    }
    let embedding = format!(r#"asm(".section {PTX_SECTION}, \"a\"\n.incbin \"device.ptx\"\n.text");"#);
    step.write("device.cpp", embedding)?;
    for said in [step.nvcc(args)?, step.run(&toolchain.host().path, ["-c", "-fPIC", "device.cpp"])?] {
        if !said.succeeded {
            let what = format!("could not link the runtime for the device:\n{}", said.text);
            return Err(Trouble::new(what).remedy("pass --backend sim").into());
        }
    }
    Ok(vec![step.scratch.join("linked.o"), step.scratch.join("device.o"), library])
}
