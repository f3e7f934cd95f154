//! The runtime calls of a run. Their order follows from streams, events and waits, never from clocks.

use super::Location;
use serde::{Deserialize, Serialize};

/// The blocks of a grid, or the threads of a block.
pub fn volume(sides: [u32; 3]) -> u64 {
    sides.into_iter().map(u64::from).fold(1, u64::saturating_mul)
}

/// A stream, numbered by the runtime and never reused. A per-thread default stream has a number of its own.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Stream {
    pub id: u32,
    /// It synchronises with the legacy default stream.
    pub blocking: bool,
    #[serde(default)]
    pub device: u8,
}

impl Stream {
    pub const LEGACY: Self = Self::legacy_of(0);
    /// From this number on, streams are not the program's. They carry the nodes of a graph that run side by side.
    pub const FIRST_BRANCH: u32 = 1 << 30;

    pub const fn legacy_of(device: u8) -> Self {
        Self { id: 0, blocking: true, device }
    }

    pub fn is_legacy(self) -> bool {
        self.id == 0
    }

    pub fn is_branch(self) -> bool {
        self.id >= Self::FIRST_BRANCH
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum MemoryKind {
    Device,
    Pinned,
    Managed,
    Pageable,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Place {
    pub address: u64,
    pub kind: MemoryKind,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Event {
    /// The host thread that made the call; the first is 0.
    pub host_thread: u32,
    pub at: Option<Location>,
    pub action: Action,
}

impl Event {
    /// The `host_thread` of a call made inside a stream's host function. It stands right after its `Callback`.
    pub const IN_CALLBACK: u32 = u32::MAX;
}

/// A call that blocks the host is its work followed by a wait: `cudaMemcpy` is `Copy` and `WaitStream`,
/// `cudaFree` is `WaitDevice` and `Free`. A query that answers "done" is a wait too.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Action {
    Launch {
        stream: Stream,
        kernel: String,
        grid: [u32; 3],
        block: [u32; 3],
        dynamic_shared_bytes: u64,
        /// Every aligned 8-byte word of the arguments that points into a live allocation.
        pointers: Vec<u64>,
        /// The kernel has code to launch others, which only the simulator sees.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        is_parent: bool,
    },
    /// Work that cuBLAS, cuFFT or cuRAND does with kernels of its own.
    Library {
        stream: Stream,
        call: String,
        /// Where its operands begin.
        pointers: Vec<u64>,
    },
    Copy {
        stream: Stream,
        from: Place,
        to: Place,
        bytes: u64,
    },
    Set {
        stream: Stream,
        to: Place,
        bytes: u64,
    },
    /// A host function that the stream runs. Calls made inside it follow the stream's earlier work.
    Callback {
        stream: Stream,
    },
    Record {
        stream: Stream,
        event: u32,
    },
    StreamWaitsFor {
        stream: Stream,
        event: u32,
    },
    WaitStream {
        stream: Stream,
    },
    WaitEvent {
        event: u32,
    },
    /// For all the devices that there are.
    WaitDevice,
    /// For one of several devices.
    WaitOnly {
        device: u8,
    },
    /// All later work on these devices follows all their earlier work, as around a copy between them.
    JoinDevices {
        devices: Vec<u8>,
    },
    Allocate {
        place: Place,
        bytes: u64,
    },
    Free {
        address: u64,
    },
    /// Device work whose contents the runtime cannot follow, such as a graph that NVIDIA's libraries have built.
    Opaque {
        stream: Stream,
        call: String,
    },
    /// The grader wrote the input of one run to host memory.
    Fill {
        run: u32,
        address: u64,
        bytes: u64,
    },
    /// The grader took the output of one run from host memory.
    Deliver {
        run: u32,
        address: u64,
        bytes: u64,
    },
}

impl Action {
    /// The host waits.
    pub fn is_wait(&self) -> bool {
        matches!(self, Self::WaitStream { .. } | Self::WaitEvent { .. } | Self::WaitDevice | Self::WaitOnly { .. })
    }

    /// A launch, or a library's call that makes launches.
    pub fn runs_kernels(&self) -> bool {
        matches!(self, Self::Launch { .. } | Self::Library { .. })
    }
}
