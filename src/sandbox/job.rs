//! What to run, and how it ended.

use serde::{Deserialize, Serialize};
use std::borrow::Cow;
use std::ffi::OsString;
use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

/// The program's end of the channel, if the job asks for one.
pub const CHANNEL_FD: i32 = 3;

/// Each limit covers the program and all that it starts, together.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Limits {
    pub cpu: Duration,
    /// Time spent waiting for a busy machine does not count.
    pub wall: Duration,
    /// Resident memory. Address space is not limited: CUDA reserves terabytes.
    pub memory_bytes: u64,
    /// Standard output and standard error together.
    pub output_bytes: u64,
    /// How much the scratch folder may grow.
    pub disk_bytes: u64,
    /// Threads count too.
    pub processes: u32,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            cpu: Duration::from_secs(120),
            wall: Duration::from_secs(120),
            memory_bytes: 8 << 30,
            output_bytes: 16 << 20,
            disk_bytes: 1 << 30,
            processes: 1024,
        }
    }
}

#[derive(Debug, Clone)]
pub struct Job {
    /// A path, not a name to search for. The file itself is always readable.
    pub program: PathBuf,
    pub args: Vec<OsString>,
    /// Added to `PATH`, `HOME`, `TMPDIR` and `LC_ALL`. Nothing else of the caller's environment gets in.
    pub env: Vec<(OsString, OsString)>,
    /// The working folder, and the only writable one.
    pub scratch: PathBuf,
    /// Files and folders to read and run, besides the system's own.
    pub readable: Vec<PathBuf>,
    /// Lets in what the CUDA driver and NVIDIA's tools need.
    pub gpu: bool,
    /// Lets a GPU job use `/dev/shm` and System V memory even without namespaces, as ncu and compute-sanitizer must.
    /// What it leaves there, a later job of this kind can read.
    pub shared_memory: bool,
    pub limits: Limits,
    /// Gives the program a stream to the caller as [`CHANNEL_FD`].
    pub channel: bool,
    /// Shares the caller's standard streams. Nothing is captured then, and output is not limited.
    pub inherit_stdio: bool,
    /// A compiler or linker, which sees nothing of any case, so the log may always show it.
    pub is_build: bool,
}

impl Job {
    pub fn new(program: impl Into<PathBuf>, scratch: impl Into<PathBuf>) -> Self {
        Self {
            program: program.into(),
            args: Vec::new(),
            env: Vec::new(),
            scratch: scratch.into(),
            readable: Vec::new(),
            gpu: false,
            shared_memory: false,
            limits: Limits::default(),
            channel: false,
            inherit_stdio: false,
            is_build: false,
        }
    }
}

#[derive(Debug, Clone)]
pub struct Finished {
    pub end: End,
    pub stdout: Captured,
    pub stderr: Captured,
    pub cpu: Duration,
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Captured {
    pub bytes: Vec<u8>,
    /// The output passed its limit, and only its beginning and end are kept.
    pub cut: bool,
}

impl Captured {
    pub fn text(&self) -> Cow<'_, str> {
        String::from_utf8_lossy(&self.bytes)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum End {
    Exited(i32),
    Signalled(i32),
    OverLimit(Limit),
}

/// Completes the sentence "the program ...".
impl fmt::Display for End {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Exited(status) => write!(f, "exited with status {status}"),
            Self::Signalled(signal) => write!(f, "was ended by signal {signal}"),
            Self::OverLimit(limit) => write!(f, "passed its limit on {limit}"),
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Limit {
    Cpu,
    Wall,
    Memory,
    Output,
    Disk,
    Processes,
}

impl fmt::Display for Limit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Cpu => "processor time",
            Self::Wall => "time",
            Self::Memory => "memory",
            Self::Output => "output",
            Self::Disk => "disk space",
            Self::Processes => "processes and threads",
        })
    }
}
