//! A kernel as the host sees it, and the limits on launching it.

use super::signature::parameters;
use super::{Parameter, Tracer};
use crate::execute::cudart::abi::{Answer, Code, Dim3, In, Refusal, Shape, host};
use crate::model::evidence::{Action, Cause, Finding, KernelResources, Reason, Stream, advice};
use crate::sim::ptx::KernelOutline;
use crate::util::text::{grouped, sides};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering};

const REGISTERS_PER_BLOCK: u64 = 65_536;
/// What a block of an H100 may have if its kernel asks for it.
const MOST_SHARED_BYTES: u64 = 232_448;
const USUAL_SHARED_BYTES: u64 = 49_152;
/// A `cudaFuncAttribute`.
pub const MAX_DYNAMIC_SHARED_BYTES: i32 = 8;
const MOST_THREADS: u64 = 1024;
const LARGEST_BLOCK: [u32; 3] = [1024, 1024, 64];
const LARGEST_GRID: [u32; 3] = [i32::MAX as u32, 65_535, 65_535];

pub struct Kernel {
    pub module: u64,
    pub symbol: String,
    /// Demangled, without the parameters.
    pub name: String,
    pub parameter_bytes: Vec<u64>,
    parameters: OnceLock<Vec<Parameter>>,
    pub registers: u64,
    pub static_shared_bytes: u64,
    pub local_bytes: u64,
    is_parent: bool,
    pub uses_rows: bool,
    /// From `__launch_bounds__`.
    bound: Option<u64>,
    dynamic_shared_limit: AtomicU64,
}

impl Kernel {
    pub fn new(module: u64, symbol: String, outline: KernelOutline, resources: Option<&KernelResources>) -> Self {
        let KernelOutline { parameter_bytes, max_threads, is_parent, uses_rows } = outline;
        let figure = |pick: fn(&KernelResources) -> u32| resources.map_or(0, pick).into();
        let static_shared_bytes = figure(|resources| resources.static_shared_bytes);
        Self {
            module,
            name: demangled(&symbol),
            is_parent,
            uses_rows,
            symbol,
            parameter_bytes,
            parameters: OnceLock::new(),
            registers: figure(|resources| resources.registers),
            static_shared_bytes,
            local_bytes: figure(|resources| resources.local_bytes),
            bound: max_threads.map(u64::from),
            dynamic_shared_limit: USUAL_SHARED_BYTES.saturating_sub(static_shared_bytes).into(),
        }
    }

    pub fn is_named(&self, name: &str) -> bool {
        self.symbol == name || self.name == name || self.name.rsplit("::").next() == Some(name)
    }

    pub fn parameter(&self, index: usize) -> Option<Parameter> {
        let all = self.parameters.get_or_init(|| parameters(&self.symbol));
        // A pack of parameters may be written as one.
        all.get(index).copied().filter(|_| all.len() == self.parameter_bytes.len())
    }

    /// Copies the arguments of a launch from the host's array of pointers to them.
    pub fn arguments(&self, args: In<u64>) -> Answer<Vec<Vec<u8>>> {
        let argument = |(index, &bytes)| {
            let address = args.nth(index).filter(|&address| address != 0).ok_or(Code::INVALID_VALUE)?;
            Ok(host::with_bytes(address, bytes, <[u8]>::to_vec))
        };
        self.parameter_bytes.iter().enumerate().map(argument).collect()
    }

    pub fn dynamic_shared_limit(&self) -> u64 {
        self.dynamic_shared_limit.load(Ordering::Relaxed)
    }

    /// `cudaFuncSetAttribute`. Only the limit on dynamic shared memory changes what a launch may do.
    pub fn set_attribute(&self, attribute: i32, value: i32) -> Answer {
        if attribute == MAX_DYNAMIC_SHARED_BYTES {
            Code::INVALID_VALUE.unless(value >= 0 && value as u64 + self.static_shared_bytes <= MOST_SHARED_BYTES)?;
            self.dynamic_shared_limit.store(value as u64, Ordering::Relaxed);
        }
        Ok(())
    }

    /// How many warps the registers of a multiprocessor allow. They are dealt in eights, to four schedulers.
    pub fn most_warps(&self) -> u64 {
        REGISTERS_PER_BLOCK / 4 / (self.registers.max(1).next_multiple_of(8) * 32) * 4
    }

    pub fn most_threads(&self) -> u64 {
        (self.most_warps() * 32).min(self.bound.unwrap_or(MOST_THREADS)).min(MOST_THREADS)
    }

    /// Refuses a launch that a device would. `bad_shape` is the code for a grid or block beyond the limits.
    pub fn check(&self, shape: &Shape, bad_shape: Code) -> Answer {
        let threads = shape.block.volume();
        let beyond = |sides: Dim3, limits: [u32; 3]| sides.0.iter().zip(limits).any(|(&side, limit)| side > limit);
        let mut cause = None;
        let (code, why, hint) = if shape.grid.volume() == 0 {
            cause = Some(Cause::EmptyGrid);
            (bad_shape, "the grid is empty".to_owned(), advice::ROUND_GRID_UP)
        } else if threads == 0 {
            (bad_shape, "the block has no threads".to_owned(), advice::LAUNCH_ORDER)
        } else if threads > MOST_THREADS || beyond(shape.block, LARGEST_BLOCK) {
            let why = format!("a block of {} threads is too large", sides(shape.block.0));
            let blocks = shape.grid.volume();
            if blocks <= MOST_THREADS && blocks.is_multiple_of(32) && !beyond(shape.grid, LARGEST_BLOCK) {
                cause = Some(Cause::SwappedLaunch);
                let why =
                    format!("grid and block look swapped: the grid has {} blocks, and {why}", sides(shape.grid.0));
                (bad_shape, why, advice::SWAPPED_LAUNCH)
            } else {
                (bad_shape, why, advice::LARGEST_BLOCK)
            }
        } else if beyond(shape.grid, LARGEST_GRID) {
            let why = format!("a grid of {} blocks is too large", sides(shape.grid.0));
            (bad_shape, why, advice::LARGEST_GRID)
        } else if let Some(bound) = self.bound.filter(|&bound| threads > bound) {
            let why = format!("{threads} threads are more than the {bound} that __launch_bounds__ promises");
            (Code::INVALID_VALUE, why, advice::LAUNCH_BOUNDS)
        } else if threads > self.most_threads() {
            let why = format!("{threads} threads with {} registers each do not fit a block", self.registers);
            (Code::OUT_OF_RESOURCES, why, advice::REGISTERS)
        } else if shape.shared_bytes > self.dynamic_shared_limit() {
            let (asked, limit) = (grouped(shape.shared_bytes), grouped(self.dynamic_shared_limit()));
            let why = format!("{asked} bytes of dynamic shared memory are more than the {limit} allowed");
            (Code::INVALID_VALUE, why, advice::RAISE_SHARED_LIMIT)
        } else {
            return Ok(());
        };
        Err(code.because(self.rejection(code, &why).cause(cause).hint(hint)))
    }

    pub fn reject(&self, code: Code, why: &str) -> Refusal {
        code.because(self.rejection(code, why))
    }

    fn rejection(&self, code: Code, why: &str) -> Finding {
        Finding::error(Reason::LaunchError, format!("{why}, so {} does not run: {code}", self.name))
    }
}

impl Tracer {
    /// The words of a launch's arguments that point into allocations.
    pub fn pointers_in(&self, arguments: &[Vec<u8>]) -> Vec<u64> {
        let words = arguments.iter().flat_map(|argument| argument.as_chunks().0).map(|&word| u64::from_ne_bytes(word));
        let words = words.map(|word| self.textures.behind(word).unwrap_or(word));
        words.filter(|&word| self.allocations.find(word).is_some()).collect()
    }

    pub fn launch_action(&self, kernel: &Kernel, shape: &Shape, arguments: &[Vec<u8>], stream: Stream) -> Action {
        Action::Launch {
            stream,
            kernel: kernel.name.clone(),
            grid: shape.grid.0,
            block: shape.block.0,
            dynamic_shared_bytes: shape.shared_bytes,
            pointers: self.pointers_in(arguments),
            is_parent: kernel.is_parent,
        }
    }
}

pub fn demangled(symbol: &str) -> String {
    let options = cpp_demangle::DemangleOptions::new().no_params().no_return_type();
    let parsed = cpp_demangle::Symbol::new(symbol).ok().filter(|_| symbol.starts_with("_Z"));
    parsed.and_then(|parsed| parsed.demangle_with_options(&options).ok()).unwrap_or_else(|| symbol.to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    const PTX: &str = ".entry _Z1kv()\n{\n}\n.visible .entry _ZN2ns3addIiEEvPT_(\n.param .u64 .ptr .align 1 a,\n\
                       .param .u8 b,\n.param .align 8 .b8 c[24]\n)\n.maxntid 64, 2, 1\n{\n}";

    fn kernel(symbol: &str, registers: u32) -> Kernel {
        let resources = KernelResources { symbol: String::new(), registers, static_shared_bytes: 0, local_bytes: 0 };
        Kernel::new(0, symbol.to_owned(), KernelOutline::all_in(PTX)[symbol].clone(), Some(&resources))
    }

    #[test]
    fn the_signature_comes_from_the_ptx() {
        let add = kernel("_ZN2ns3addIiEEvPT_", 8);
        assert_eq!((&add.parameter_bytes[..], add.most_threads()), (&[8, 1, 24][..], 128));
        assert!(add.is_named("ns::add<int>") && add.is_named("add<int>") && !add.is_named("ns"));
        assert!(kernel("_Z1kv", 8).parameter_bytes.is_empty());
    }

    #[test]
    fn a_block_that_is_too_large_is_taken_for_the_grid_if_the_grid_would_make_a_block() {
        let cause = |(grid, block)| {
            let shape = Shape { grid: Dim3(grid), block: Dim3(block), shared_bytes: 0, stream: 0 };
            kernel("_Z1kv", 8).check(&shape, Code::INVALID_VALUE).unwrap_err().cause()
        };
        assert_eq!(
            [([64, 1, 1], [1563, 1, 1]), ([16, 16, 1], [50, 40, 1])].map(cause),
            [Some(Cause::SwappedLaunch); 2]
        );
        assert_eq!([([1, 1, 1], [5000, 1, 1]), ([4096, 1, 1], [2048, 1, 1])].map(cause), [None; 2]);
    }

    #[test]
    fn registers_limit_the_block() {
        let most = [64, 65, 128, 255].map(|registers| kernel("_Z1kv", registers).most_threads());
        assert_eq!(most, [1024, 896, 512, 256]);
        let shape = Shape { grid: Dim3([1; 3]), block: Dim3([32, 32, 1]), shared_bytes: 0, stream: 0 };
        let refusal = kernel("_Z1kv", 65).check(&shape, Code::INVALID_VALUE).unwrap_err();
        assert_eq!(refusal.code, Code::OUT_OF_RESOURCES);
    }
}
