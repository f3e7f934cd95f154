//! What a runtime function was asked to do, whichever of its many names was used.

use super::{GraphCall, HostFunction, In, Out};
use crate::model::evidence::{Location, MemoryKind};

/// The values of `cudaStreamLegacy` and `cudaStreamPerThread`.
pub const LEGACY_STREAM: u64 = 1;
pub const PER_THREAD_STREAM: u64 = 2;

/// `cudaMemcpyKind`.
pub const HOST_TO_DEVICE: i32 = 1;
pub const DEVICE_TO_HOST: i32 = 2;
pub const DEVICE_TO_DEVICE: i32 = 3;
pub const ANY_DIRECTION: i32 = 4;

/// Who made a call.
#[derive(Clone)]
pub struct Caller {
    /// The function's name as the student wrote it.
    pub name: &'static str,
    pub at: Option<Location>,
    /// The stream that handle 0 stands for.
    pub default_stream: u64,
}

impl Caller {
    pub fn new(symbol: &'static str, at: Option<Location>) -> Self {
        let per_thread = symbol.strip_suffix("_ptsz").or_else(|| symbol.strip_suffix("_ptds"));
        let name = per_thread.unwrap_or(symbol).trim_end_matches("_v2").trim_end_matches("_v3").trim_start_matches('_');
        Self { name, at, default_stream: if per_thread.is_some() { PER_THREAD_STREAM } else { LEGACY_STREAM } }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[repr(C)]
pub struct Dim3(pub [u32; 3]);

impl Dim3 {
    pub fn volume(self) -> u64 {
        crate::model::evidence::volume(self.0)
    }
}

/// What stands between `<<<` and `>>>`. It is also how `cudaLaunchConfig_t` begins.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Shape {
    pub grid: Dim3,
    pub block: Dim3,
    pub shared_bytes: u64,
    pub stream: u64,
}

#[derive(Clone, Copy)]
#[repr(C)]
pub struct LaunchConfig {
    pub shape: Shape,
    pub attributes: In<LaunchAttribute>,
    pub attribute_count: u32,
}

#[derive(Clone, Copy)]
#[repr(C)]
pub struct LaunchAttribute {
    pub id: u32,
    padding: u32,
    pub value: [u32; 16],
}

#[derive(Clone, Copy)]
pub struct LaunchCall {
    /// The kernel's host function, or a handle from `cudaGetKernel`.
    pub function: u64,
    pub shape: Shape,
    pub args: In<u64>,
    pub cooperative: bool,
    pub clustered: bool,
}

#[derive(Clone, Copy)]
#[repr(C)]
pub struct Extent(pub [u64; 3]);

#[derive(Clone, Copy)]
#[repr(C)]
pub struct PitchedPointer {
    pub address: u64,
    pub pitch: u64,
    pub width: u64,
    pub height: u64,
}

/// `cudaMemcpy3DParms`.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct VolumeCopy {
    pub from: VolumeSide,
    pub to: VolumeSide,
    pub extent: Extent,
    pub direction: i32,
}

#[derive(Clone, Copy)]
#[repr(C)]
pub struct VolumeSide {
    pub array: u64,
    pub position: Extent,
    pub pointer: PitchedPointer,
}

/// One end of a copy, or the target of a memset.
#[derive(Clone, Copy)]
pub struct Side {
    /// An address, or an offset into `symbol`.
    pub address: u64,
    pub symbol: Option<u64>,
    /// The bytes from one row to the next, and from one slice to the next.
    pub pitches: [u64; 2],
}

impl Side {
    pub fn flat(address: u64) -> Self {
        Self::pitched(address, 0)
    }

    pub fn pitched(address: u64, pitch: u64) -> Self {
        Self { address, symbol: None, pitches: [pitch, 0] }
    }

    pub fn symbol(symbol: u64, offset: u64) -> Self {
        Self { symbol: Some(symbol), ..Self::flat(offset) }
    }

    pub fn volume(pointer: PitchedPointer, Extent([x, y, z]): Extent) -> Self {
        let pitches = [pointer.pitch, pointer.pitch.saturating_mul(pointer.height)];
        let offset = x.saturating_add(y.saturating_mul(pitches[0])).saturating_add(z.saturating_mul(pitches[1]));
        Self { address: pointer.address.saturating_add(offset), symbol: None, pitches }
    }
}

#[derive(Clone, Copy)]
pub enum Source {
    Memory {
        side: Side,
        direction: i32,
    },
    /// The value of a memset, whose lowest byte counts.
    Value(i32),
    /// The value of a graph's memset, whose elements have 2 or 4 bytes.
    Wide {
        value: i32,
        bytes: u8,
    },
}

/// A copy or a memset.
#[derive(Clone, Copy)]
pub struct TransferCall {
    pub to: Side,
    pub from: Source,
    /// Bytes in a row, rows and slices.
    pub extent: Extent,
    /// The stream of an `Async` call.
    pub stream: Option<u64>,
}

impl TransferCall {
    /// The variable at either end.
    pub fn symbol(&self) -> Option<u64> {
        self.to.symbol.or(if let Source::Memory { side, .. } = self.from { side.symbol } else { None })
    }
}

#[derive(Clone, Copy)]
pub enum Call {
    Memory(MemoryCall),
    Transfer(TransferCall),
    Texture(super::TextureCall),
    Launch(LaunchCall),
    Stream(StreamCall),
    Graph(GraphCall),
    HostFunction {
        stream: u64,
        function: HostFunction,
    },
    Ask(Question),
    /// Work that only the real runtime can do. Without a stream, it blocks the host.
    Opaque {
        stream: Option<u64>,
    },
    /// A call whose arguments cannot be read.
    Invalid,
}

#[derive(Clone, Copy)]
pub enum MemoryCall {
    Allocate { out: Out<u64>, bytes: u64, kind: MemoryKind },
    AllocateAsync { out: Out<u64>, bytes: u64, pool: Option<u64>, stream: u64 },
    AllocatePitched { out: Out<u64>, pitch: Out<u64>, width: u64, rows: u64 },
    AllocateVolume { out: Out<u64>, extent: Extent },
    Free { address: u64, pinned: bool },
    FreeAsync { address: u64, stream: u64 },
    Register { address: u64, bytes: u64 },
    Unregister { address: u64 },
    SymbolAddress { out: Out<u64>, symbol: u64 },
    Reset,
}

/// What a host thread can wait for, or ask about.
#[derive(Clone, Copy)]
pub enum Target {
    Device,
    Stream(u64),
    Event(u64),
}

#[derive(Clone, Copy)]
pub enum StreamCall {
    CreateStream {
        out: Out<u64>,
        flags: u32,
        priority: i32,
    },
    DestroyStream(u64),
    CreateEvent {
        out: Out<u64>,
        flags: u32,
    },
    DestroyEvent(u64),
    /// In a capture, an `external` record or wait becomes a node and no edge.
    Record {
        event: u64,
        stream: u64,
        external: bool,
    },
    WaitFor {
        stream: u64,
        event: u64,
        external: bool,
    },
    Synchronize(Target),
    Query(Target),
    Elapsed {
        out: Out<f32>,
        start: u64,
        end: u64,
    },
}

/// Calls about the devices of a machine and their access to one another.
#[derive(Clone, Copy)]
pub enum DeviceCall {
    Count(Out<i32>),
    Current(Out<i32>),
    Set(i32),
    Check(i32),
    OfStream { out: Out<i32>, stream: u64 },
    CanAccess { out: Out<i32>, device: i32, peer: i32 },
    Link { out: Out<i32>, attribute: i32, device: i32, peer: i32 },
    Enable { peer: i32, flags: u32 },
    Disable { peer: i32 },
    DefaultPool { out: Out<u64>, device: i32 },
    CreatePool { out: Out<u64>, properties: In<PoolProperties> },
    OpenPool { pool: u64, accesses: In<PoolAccess>, count: u64 },
}

/// How `cudaMemPoolProps` begins.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct PoolProperties {
    pub kind: i32,
    pub handle_kinds: i32,
    pub location_kind: i32,
    pub device: i32,
}

/// `cudaMemAccessDesc`.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct PoolAccess {
    pub location_kind: i32,
    pub device: i32,
    pub flags: i32,
}

/// Calls that neither queue work nor wait for any.
#[derive(Clone, Copy)]
pub enum Question {
    /// A hint that changes no result.
    Hint,
    LastError {
        clear: bool,
    },
    Constant {
        out: Out<i32>,
        value: i32,
    },
    RuntimeVersion(Out<i32>),
    Devices(DeviceCall),
    Properties {
        out: u64,
        device: i32,
    },
    Attribute {
        out: Out<i32>,
        attribute: i32,
        device: i32,
    },
    PriorityRange {
        least: Out<i32>,
        greatest: Out<i32>,
    },
    Limit {
        out: Out<u64>,
        limit: i32,
    },
    SetLimit {
        limit: i32,
        value: u64,
    },
    MemoryInfo {
        free: Out<u64>,
        total: Out<u64>,
    },
    PointerAttributes {
        out: u64,
        address: u64,
    },
    DevicePointer {
        out: Out<u64>,
        address: u64,
    },
    SymbolSize {
        out: Out<u64>,
        symbol: u64,
    },
    StreamFlags {
        out: Out<u32>,
        stream: u64,
    },
    StreamPriority {
        out: Out<i32>,
        stream: u64,
    },
    KernelHandle {
        out: Out<u64>,
        function: u64,
    },
    KernelAttributes {
        out: u64,
        function: u64,
    },
    SetKernelAttribute {
        function: u64,
        attribute: i32,
        value: i32,
    },
    Occupancy {
        out: Out<i32>,
        function: u64,
        threads: i32,
        shared_bytes: u64,
    },
}
