//! A real GPU: finding it, sharing it among hand-ins, and the tools that look inside it.

mod driver;
pub mod ncu;
pub mod sanitizer;

pub use driver::{GpuInfo, probe};

use super::plan::{Computed, Plan};
use crate::build::ReferenceCode;
use crate::error::Trouble;
use crate::evidence::Location;
use crate::toolchain::{Tool, Toolchain};
use std::path::{Path, PathBuf};
use std::sync::{PoisonError, RwLock};

pub struct Gpu {
    pub info: GpuInfo,
    pub libcudart: PathBuf,
    pub ncu: Option<Tool>,
    pub sanitizer: Option<Tool>,
    driver: driver::Driver,
    users: RwLock<()>,
}

impl Gpu {
    pub fn open(toolchain: &Toolchain) -> Result<Self, Trouble> {
        let info = probe()?;
        let libcudart = toolchain.libcudart().ok_or_else(|| {
            Trouble::new("the CUDA toolkit has no shared libcudart")
                .remedy("install the toolkit's runtime package, or pass --backend sim")
        })?;
        let (ncu, sanitizer) = (toolchain.tool("ncu"), toolchain.tool("compute-sanitizer"));
        Ok(Self { info, libcudart, ncu, sanitizer, driver: driver::Driver::open()?, users: RwLock::default() })
    }

    pub fn compute(&self, code: &ReferenceCode, plan: &Plan) -> Result<Computed, Trouble> {
        self.driver.compute(code, plan)
    }

    /// Runs `work` beside the work of other hand-ins.
    pub fn shared<T>(&self, work: impl FnOnce() -> T) -> T {
        let _turn = self.users.read().unwrap_or_else(PoisonError::into_inner);
        work()
    }

    /// Runs `work` while no other hand-in of this process uses the GPU.
    pub fn alone<T>(&self, work: impl FnOnce() -> T) -> T {
        let _turn = self.users.write().unwrap_or_else(PoisonError::into_inner);
        work()
    }

    /// Fails if other programs hold so much of the GPU's memory that a fair solution could run out.
    pub fn check_room(&self) -> Result<(), Trouble> {
        let (free, total) = self.driver.memory()?;
        if free < (total / 2).min(8 << 30) {
            let what = format!("other programs fill the GPU: {} of {} MiB are free", free >> 20, total >> 20);
            return Err(Trouble::new(what).remedy("grade again when it is free"));
        }
        Ok(())
    }
}

/// The student's line, if a path that a tool printed lies in their source.
fn student_location(path: &str, line: u32, source_root: &Path) -> Option<Location> {
    let file = Path::new(path).strip_prefix(source_root).ok()?.to_str()?.to_owned();
    Some(Location { file, line })
}
