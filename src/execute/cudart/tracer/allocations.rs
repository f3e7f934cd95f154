//! The memory that the runtime has handed out.

use super::current_device;
use crate::execute::cudart::abi::{Answer, Caller, Code};
use crate::model::evidence::{Cause, Finding, Location, MemoryKind, Reason, advice};
use crate::util::text::grouped;
use std::collections::BTreeMap;
use std::fmt;

/// How far past its end an address is still taken to be meant for an allocation.
const NEARBY_BYTES: u64 = 4096;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Owner {
    Student,
    /// The student's own host memory, after `cudaHostRegister`.
    Registered,
    Grader,
    /// A `__device__`, `__constant__` or `__managed__` variable.
    Module,
}

#[derive(Debug, Clone)]
pub struct Allocation {
    pub base: u64,
    pub bytes: u64,
    pub kind: MemoryKind,
    pub label: String,
    pub at: Option<Location>,
    /// The device that holds it, or that was current when it was made.
    pub device: u8,
    /// It is from a pool or a graph, to which peer access does not reach.
    pub is_pooled: bool,
    /// It holds the texels of a CUDA array.
    pub is_array: bool,
    owner: Owner,
    /// Where it was freed, if it was.
    freed: Option<Option<Location>>,
    /// The stack that freed it.
    pub(super) freed_by: Vec<u64>,
}

impl Allocation {
    pub fn by_student(base: u64, bytes: u64, kind: MemoryKind, at: &Option<Location>) -> Self {
        let label = match kind {
            MemoryKind::Device => "device memory",
            MemoryKind::Managed => "managed memory",
            MemoryKind::Pinned | MemoryKind::Pageable => "pinned memory",
        };
        let (label, at) = (label.to_owned(), at.clone());
        let (device, is_pooled) = (current_device(), false);
        Self {
            base,
            bytes,
            kind,
            label,
            at,
            device,
            is_pooled,
            is_array: false,
            owner: Owner::Student,
            freed: None,
            freed_by: Vec::new(),
        }
    }

    pub fn pooled(bytes: u64, device: u8, at: &Option<Location>) -> Self {
        Self { device, is_pooled: true, ..Self::by_student(0, bytes, MemoryKind::Device, at) }
    }

    pub fn registered(base: u64, bytes: u64, at: &Option<Location>) -> Self {
        Self { owner: Owner::Registered, ..Self::by_student(base, bytes, MemoryKind::Pinned, at) }
    }

    pub fn by_grader(base: u64, bytes: u64, kind: MemoryKind, label: &str) -> Self {
        let plain = Self::by_student(base, bytes, kind, &None);
        Self { owner: Owner::Grader, label: label.to_owned(), ..plain }
    }

    pub fn variable(base: u64, bytes: u64, kind: MemoryKind, name: &str) -> Self {
        Self { owner: Owner::Module, ..Self::by_grader(base, bytes, kind, name) }
    }

    pub fn end(&self) -> u64 {
        self.base.saturating_add(self.bytes)
    }

    fn device_bytes(&self) -> u64 {
        if self.kind == MemoryKind::Device { self.bytes } else { 0 }
    }

    pub fn is_registered(&self) -> bool {
        self.owner == Owner::Registered
    }

    pub fn is_graders(&self) -> bool {
        self.owner == Owner::Grader
    }

    pub fn is_variable(&self) -> bool {
        self.owner == Owner::Module
    }
}

impl fmt::Display for Allocation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({} bytes", self.label, grouped(self.bytes))?;
        self.at.iter().try_for_each(|at| write!(f, ", allocated at {at}"))?;
        match &self.freed {
            Some(Some(at)) => write!(f, ", freed at {at})"),
            Some(None) => f.write_str(", freed)"),
            None => f.write_str(")"),
        }
    }
}

#[derive(Default)]
pub struct Allocations {
    live: BTreeMap<u64, Allocation>,
    freed: BTreeMap<u64, Allocation>,
    /// What the nodes of graphs allocate whenever they run.
    planned: BTreeMap<u64, Allocation>,
    /// What the student has allocated since leaks were last looked for.
    recent: Vec<u64>,
    /// In use on each device.
    device_bytes: BTreeMap<u8, u64>,
}

impl Allocations {
    pub fn insert(&mut self, allocation: Allocation) {
        if allocation.owner == Owner::Student {
            self.recent.push(allocation.base);
        }
        *self.device_bytes.entry(allocation.device).or_default() += allocation.device_bytes();
        if let Some(replaced) = self.live.insert(allocation.base, allocation) {
            *self.device_bytes.entry(replaced.device).or_default() -= replaced.device_bytes();
        }
    }

    pub fn plan(&mut self, allocation: Allocation) {
        self.planned.insert(allocation.base, allocation);
    }

    pub fn find_planned(&self, address: u64) -> Option<&Allocation> {
        below(&self.planned, address).filter(|allocation| address < allocation.end())
    }

    pub fn free(&mut self, base: u64, at: &Option<Location>, freed_by: Vec<u64>) {
        if let Some(allocation) = self.live.remove(&base).filter(|allocation| !allocation.is_registered()) {
            *self.device_bytes.entry(allocation.device).or_default() -= allocation.device_bytes();
            self.freed.insert(base, Allocation { freed: Some(at.clone()), freed_by, ..allocation });
        }
    }

    pub fn find(&self, address: u64) -> Option<&Allocation> {
        below(&self.live, address).filter(|allocation| address < allocation.end())
    }

    pub fn find_freed(&self, address: u64) -> Option<&Allocation> {
        below(&self.freed, address).filter(|allocation| address < allocation.end())
    }

    /// The allocation, live or freed, that holds `address` or ends shortly before it.
    pub fn near(&self, address: u64) -> Option<&Allocation> {
        let just_before = below(&self.live, address)
            .filter(|allocation| !allocation.is_registered() && address < allocation.end() + NEARBY_BYTES);
        self.find(address).or_else(|| self.find_freed(address)).or_else(|| self.find_planned(address)).or(just_before)
    }

    /// Refuses to free anything but the start of a live allocation of the right sort.
    pub fn check_free(&self, caller: &Caller, address: u64, pinned: bool) -> Answer {
        let code = Code::INVALID_VALUE;
        let fails = |why: String, hint| {
            Finding::warning(Reason::RuntimeError, format!("{} fails with {code}: {why}", caller.name)).hint(hint)
        };
        let mismatch = |why| fails(why, advice::MATCHING_FREE).cause(Cause::WrongFree);
        Err(code.because(match (self.find(address), self.find_freed(address)) {
            (Some(live), _) if live.is_variable() || live.is_registered() => {
                mismatch(format!("{live} is not its to free"))
            }
            (Some(live), _) if live.base != address => {
                fails(format!("the pointer is inside {live}, not at its start"), advice::FREE_ONCE)
            }
            (Some(live), _) if pinned == (live.kind == MemoryKind::Pinned) => return Ok(()),
            (Some(live), _) => mismatch(format!("{live} needs {}", if pinned { "cudaFree" } else { "cudaFreeHost" })),
            (None, Some(freed)) => {
                freed.blame_destructor(fails(format!("{freed} is freed a second time"), advice::FREE_ONCE), &caller.at)
            }
            (None, None) if self.find_planned(address).is_some() => {
                fails("the graph that allocates this memory has not been launched".to_owned(), advice::GRAPH_MEMORY)
            }
            (None, None) => mismatch("the pointer does not come from the CUDA runtime".to_owned()),
        }))
    }

    pub fn kind_of(&self, address: u64) -> MemoryKind {
        self.find(address).map_or(MemoryKind::Pageable, |allocation| allocation.kind)
    }

    pub fn overlaps(&self, address: u64, bytes: u64) -> bool {
        below(&self.live, address.saturating_add(bytes - 1)).is_some_and(|allocation| address < allocation.end())
    }

    pub fn live(&self) -> impl Iterator<Item = &Allocation> {
        self.live.values()
    }

    pub fn device_bytes(&self, device: u8) -> u64 {
        self.device_bytes.get(&device).copied().unwrap_or(0)
    }

    /// One note for each line that has allocated something since the last call and not freed it.
    pub fn leaks(&mut self) -> Vec<Finding> {
        self.recent.sort_unstable();
        self.recent.dedup();
        let mut lines: BTreeMap<_, (u64, &Allocation)> = BTreeMap::new();
        let recent = self.recent.drain(..).filter_map(|base| self.live.get(&base));
        for allocation in recent.filter(|allocation| allocation.owner == Owner::Student) {
            lines.entry(&allocation.at).or_insert((0, allocation)).0 += allocation.bytes;
        }
        let note = |(bytes, first): (u64, &Allocation)| {
            let free = if first.kind == MemoryKind::Pinned { advice::FREE_HOST } else { advice::FREE };
            let free = if first.is_array { advice::FREE_ARRAY } else { free };
            Finding::note(
                Reason::Leak,
                format!("{} bytes of {} are allocated and never freed", grouped(bytes), first.label),
            )
            .at(first.at.clone())
            .hint(free)
        };
        lines.into_values().map(note).collect()
    }
}

fn below(allocations: &BTreeMap<u64, Allocation>, address: u64) -> Option<&Allocation> {
    allocations.range(..=address).next_back().map(|(_, allocation)| allocation)
}
