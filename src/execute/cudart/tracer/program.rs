//! What nvcc's start-up code registers: each source file's PTX, kernels and variables.

use super::{Kernel, demangled};
use crate::execute::cudart::abi::{Answer, Code, In, host};
use crate::model::evidence::KernelResources;
use crate::sim::ptx::KernelOutline;
use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

#[derive(Clone)]
pub struct Variable {
    pub module: u64,
    pub symbol: String,
    pub bytes: u64,
    /// Its key is then the address of the host's pointer to it.
    pub managed: bool,
}

#[derive(Default)]
pub struct Program {
    pub resources: Vec<KernelResources>,
    /// The PTX of each source file, by its handle.
    pub modules: HashMap<u64, Arc<str>>,
    /// The kernels of each module, by their symbols.
    outlines: HashMap<u64, BTreeMap<String, KernelOutline>>,
    /// By the address of their stand-ins on the host.
    pub variables: BTreeMap<u64, Variable>,
    kernels: BTreeMap<u64, Arc<Kernel>>,
    /// The host function behind each handle from `cudaGetKernel`.
    handles: HashMap<u64, u64>,
}

impl Program {
    pub fn add_module(&mut self, module: u64, ptx: Arc<str>) {
        self.outlines.insert(module, KernelOutline::all_in(&ptx));
        self.modules.insert(module, ptx);
    }

    pub fn add_kernel(&mut self, module: u64, function: u64, symbol: String) {
        self.kernels.insert(function, self.describe(module, symbol));
    }

    fn describe(&self, module: u64, symbol: String) -> Arc<Kernel> {
        let outline = self.outlines.get(&module).and_then(|all| all.get(&symbol)).cloned().unwrap_or_default();
        let resources = self.resources.iter().find(|resources| resources.symbol == symbol);
        Arc::new(Kernel::new(module, symbol, outline, resources))
    }

    /// The host need not know a kernel that only the device launches.
    pub fn kernel_in(&self, module: u64, symbol: &str) -> Arc<Kernel> {
        let known = self.kernels.values().find(|kernel| kernel.module == module && kernel.symbol == symbol);
        known.cloned().unwrap_or_else(|| self.describe(module, symbol.to_owned()))
    }

    pub fn add_variable(&mut self, module: u64, key: u64, symbol: String, bytes: u64, managed: bool) {
        self.variables.insert(key, Variable { module, symbol, bytes, managed });
    }

    pub fn add_handle(&mut self, handle: u64, function: u64) {
        self.handles.insert(handle, function);
    }

    pub fn kernel(&self, function: u64) -> Answer<Arc<Kernel>> {
        let function = self.handles.get(&function).unwrap_or(&function);
        Ok(self.kernels.get(function).ok_or(Code::INVALID_HANDLE)?.clone())
    }

    pub fn function_of(&self, kernel: &Arc<Kernel>) -> Option<u64> {
        self.kernels.iter().find(|(_, known)| Arc::ptr_eq(known, kernel)).map(|(&function, _)| function)
    }

    /// The name of the device variable whose stand-in on the host holds `address`.
    pub fn stand_in_at(&self, address: u64) -> Option<String> {
        let (key, variable) = self.variables.range(..=address).next_back()?;
        (!variable.managed && address - key < variable.bytes).then(|| demangled(&variable.symbol))
    }

    /// The variables of this name in any namespace, each with its key.
    pub fn variables_named(&self, name: &str) -> Vec<(u64, Variable)> {
        let is_named = |variable: &Variable| demangled(&variable.symbol).rsplit("::").next() == Some(name);
        self.variables.iter().filter(|(_, it)| is_named(it)).map(|(&key, it)| (key, it.clone())).collect()
    }

    /// The kernels of this plain or mangled name, each with its host function.
    pub fn kernels_named(&self, name: &str) -> Vec<(u64, Arc<Kernel>)> {
        let named = self.kernels.iter().filter(|(_, kernel)| kernel.is_named(name));
        named.map(|(&function, kernel)| (function, kernel.clone())).collect()
    }
}

/// The PTX in the fat binary that `wrapper` describes; empty if it holds none as plain text.
pub fn ptx_of(wrapper: In<u64>) -> String {
    const MAGIC: u32 = 0xba55_ed50;
    let read = || {
        let start = wrapper.nth(1)?;
        let header = In::<u64>::at(start);
        let (first, bytes) = (header.nth(0)?, header.nth(1)?);
        (first as u32 == MAGIC).then(|| host::with_bytes(start + (first >> 48), bytes, find_ptx))?
    };
    read().unwrap_or_default()
}

/// Each entry of a fat binary begins with its kind, the size of its header and the size of its contents.
fn find_ptx(mut entries: &[u8]) -> Option<String> {
    const PTX: u16 = 1;
    loop {
        let kind = u16::from_le_bytes(*entries.first_chunk()?);
        let header = u32::from_le_bytes(*entries.get(4..)?.first_chunk()?);
        let bytes = u64::from_le_bytes(*entries.get(8..)?.first_chunk()?);
        let (contents, rest) = entries.get(header.max(16) as usize..)?.split_at_checked(bytes as usize)?;
        if kind == PTX {
            return Some(String::from_utf8_lossy(contents).trim_end_matches('\0').to_owned());
        }
        entries = rest;
    }
}
