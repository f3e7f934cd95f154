//! A loaded PTX module: its variables and kernels.

use super::{Memory, Unsupported};
use std::path::Path;

pub struct Module {}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct KernelInfo {
    pub params: Vec<Param>,
    pub static_shared_bytes: u32,
    /// From `__launch_bounds__`.
    pub max_threads: Option<u32>,
}

/// Where one argument lies in `Launch::params`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Param {
    pub offset: usize,
    pub bytes: usize,
}

impl Module {
    pub fn load(_ptx: &str, _source_root: &Path, _: &mut Memory) -> Result<Module, Unsupported> {
        Err(Unsupported::new("loading PTX"))
    }

    pub fn kernel(&self, _symbol: &str) -> Option<KernelInfo> {
        None
    }

    pub fn kernel_symbols(&self) -> impl Iterator<Item = &str> {
        std::iter::empty()
    }

    /// The address and size of a variable. The host can use the address of a `__managed__` one.
    pub fn variable(&self, _name: &str) -> Option<(u64, u64)> {
        None
    }
}
