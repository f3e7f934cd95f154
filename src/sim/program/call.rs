//! Functions, and calls of them, of the driver's and of the runtime's.

use std::ops::Range;

#[derive(Debug, Clone, Default)]
pub struct Function {
    /// Its place in the module, which is the low word of its address.
    pub number: u32,
    pub entry: u32,
    pub frame: u32,
    pub params: Vec<Range<u32>>,
    pub results: Vec<Range<u32>>,
    /// The rows to save on entry, since a function that makes calls may already be running.
    pub saved: Range<u32>,
}

#[derive(Debug, Clone)]
pub struct Call {
    pub callee: Callee,
    /// Places in the caller's frame.
    pub arguments: Vec<Range<u32>>,
    pub results: Vec<Range<u32>>,
    /// The size of the caller's frame.
    pub frame: u32,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Callee {
    /// By its number in the module.
    Function(u32),
    /// The first two sources hold the address.
    Pointer,
    Printf,
    Assert,
    Malloc,
    Free,
    Runtime(RuntimeCall),
}

/// One launch may be made while the arguments of another are worked out.
pub const LAUNCH_BUFFERS: u32 = 2;

/// The runtime's functions on the device, each without the `cuda` of its name.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum RuntimeCall {
    GetParameterBuffer,
    GetParameterBufferV2,
    LaunchDevice,
    LaunchDeviceV2,
    DeviceSynchronize,
    GetLastError,
    PeekAtLastError,
    GetErrorName,
    GetErrorString,
    StreamCreateWithFlags,
    StreamDestroy,
    StreamWaitEvent,
    EventCreateWithFlags,
    EventDestroy,
    EventRecord,
    MemcpyAsync,
    Memcpy2DAsync,
    MemsetAsync,
    Memset2DAsync,
    Malloc,
    Free,
    GetDevice,
    GetDeviceCount,
    DeviceGetAttribute,
    DeviceGetLimit,
    RuntimeGetVersion,
    FuncGetAttributes,
    OccupancyMaxActiveBlocksPerMultiprocessor,
}
