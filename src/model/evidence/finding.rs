//! One thing found in a student's code: what, where and what to try.

use serde::{Deserialize, Serialize};
use std::fmt;

/// The cause of lost points, or the subject of a warning. Each has a text in `src/cli/explain/reasons.toml`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[cfg_attr(test, derive(clap::ValueEnum))]
#[serde(rename_all = "snake_case")]
pub enum Reason {
    WrongOutput,
    InputChanged,
    Race,
    MemoryError,
    BarrierError,
    BankConflicts,
    LaunchError,
    Crash,
    Timeout,
    /// A limit other than time: memory, output, processes, disk or the size of the hand-in.
    OverLimit,
    /// A check reached a limit of the grader's own, so a person decides.
    CutShort,
    NoStreams,
    NotOnGpu,
    NotParallel,
    WrongLaunchShape,
    /// A measured figure is outside the bounds that the rubric sets.
    Measurement,
    Slow,
    Forbidden,
    NotAttempted,
    OtherInterface,
    CompileError,
    NoWriteUp,
    /// Unordered writes that all store the same value.
    SameValueRace,
    /// Lanes of a warp exchange data through `volatile` memory without `__syncwarp`.
    WarpSynchronous,
    /// A value is read from memory that nothing has written.
    Uninitialised,
    /// A runtime call other than a launch returned an error.
    RuntimeError,
    Leak,
    PageableMemory,
    /// Source that an older toolkit or another compiler accepted.
    OldSyntax,
    CompilerWarning,
}

impl Reason {
    /// A wrong output after such an error may be that error's doing.
    pub fn spoils_output(self) -> bool {
        use Reason::*;
        matches!(self, Race | MemoryError | BarrierError | LaunchError | Uninitialised)
            || matches!(self, Timeout | OverLimit | Crash | InputChanged)
    }

    /// The reason that a criterion gives; its findings keep the finer one.
    pub fn category(self) -> Self {
        match self {
            Self::InputChanged => Self::WrongOutput,
            Self::Uninitialised => Self::MemoryError,
            Self::SameValueRace | Self::WarpSynchronous => Self::Race,
            other => other,
        }
    }
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// What exactly went wrong, where the evidence shows it. The grader decides by this, never by a message.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Cause {
    /// A launch without any block.
    EmptyGrid,
    OutOfMemory,
    RefusedCopy,
    /// The grid has the size of a block, and the block that of a grid.
    SwappedLaunch,
    /// The host reads memory that unfinished work writes.
    EarlyRead,
    /// A line's first access outside an array is to the element right beside it, as by an index that is off by one.
    BesideArray,
    /// A value or an index does not fit its type.
    Overflow,
    /// A copy ends before the data does.
    ShortCopy,
    /// The result is taken from a buffer that the last step reads, and not from the one that it writes.
    WrongBuffer,
    /// A kernel is given an address of the host's.
    HostPointer,
    /// A copy goes past the end of the host's buffer.
    HostOverrun,
    /// Memory is used or freed after it was freed.
    UseAfterFree,
    /// Memory is freed by a function that does not match its allocation.
    WrongFree,
    /// A memset is given a number where it takes a byte.
    ByteFill,
    /// A local variable of the host does not fit the stack.
    LargeLocal,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Severity {
    Note,
    Warning,
    Error,
}

/// A line of the student's own source. `file` is relative to the hand-in.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Location {
    pub file: String,
    pub line: u32,
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.file, self.line)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct GpuThread {
    pub block: [u32; 3],
    pub thread: [u32; 3],
}

impl GpuThread {
    /// Its block is neither the first nor the last. A budget that runs out there has gone on blocks that did end.
    pub fn is_in_mid_grid(self, grid: [u32; 3]) -> bool {
        self.block != [0; 3] && self.block.map(|side| side.wrapping_add(1)) != grid
    }
}

/// A second place that belongs to a finding, such as the other side of a race.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Related {
    #[serde(flatten)]
    pub at: Option<Location>,
    #[serde(flatten)]
    pub by: Option<GpuThread>,
    pub message: String,
}

/// The shared-memory access of one warp, for drawing lanes over banks.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct WarpAccess {
    /// Bytes per lane.
    pub bytes: u32,
    pub store: bool,
    /// The byte offset in shared memory of each of the 32 lanes; `None` for an idle lane.
    pub offsets: Vec<Option<u32>>,
    pub wavefronts: u32,
    pub ideal: u32,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Finding {
    pub reason: Reason,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cause: Option<Cause>,
    pub severity: Severity,
    #[serde(flatten)]
    pub at: Option<Location>,
    #[serde(flatten)]
    pub by: Option<GpuThread>,
    /// A full statement that stands alone, naming the thread and block where there is one.
    pub message: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub hint: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub related: Vec<Related>,
    /// Text to show as it is: compiler output, a table of values, the program's last words.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub detail: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub access: Option<WarpAccess>,
    /// A PNG in base64: an output picture, the expected one, and where they differ.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub picture: Option<Box<str>>,
    /// The whole finding, where this one only says that a hidden case failed. It is for markers alone.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub concealed: Option<Box<Finding>>,
    /// The words come from the process that ran the student's code, which could have changed them.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub relayed: bool,
    /// It may only follow from the last finding before it that is not folded, and is shown under that one.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub folded: bool,
    /// Lets the runtime, which runs in the same process as the simulator, look for the line that chose the size.
    #[serde(skip)]
    pub overrun: Option<Overrun>,
}

/// The array that a kernel's access has left, if the host chose its size.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Overrun {
    Allocation,
    DynamicShared { is_of_bytes: bool },
}

impl Finding {
    pub fn cut_short(why: &str) -> Self {
        Self::warning(Reason::CutShort, format!("{why}, so a person has to judge"))
    }

    pub fn new(severity: Severity, reason: Reason, message: impl Into<String>) -> Self {
        let message = message.into();
        Self {
            reason,
            cause: None,
            severity,
            at: None,
            by: None,
            message,
            hint: None,
            related: Vec::new(),
            detail: None,
            access: None,
            picture: None,
            concealed: None,
            relayed: false,
            folded: false,
            overrun: None,
        }
    }

    pub fn error(reason: Reason, message: impl Into<String>) -> Self {
        Self::new(Severity::Error, reason, message)
    }

    pub fn warning(reason: Reason, message: impl Into<String>) -> Self {
        Self::new(Severity::Warning, reason, message)
    }

    pub fn note(reason: Reason, message: impl Into<String>) -> Self {
        Self::new(Severity::Note, reason, message)
    }

    pub fn at(self, at: impl Into<Option<Location>>) -> Self {
        Self { at: at.into(), ..self }
    }

    pub fn cause(self, cause: impl Into<Option<Cause>>) -> Self {
        Self { cause: cause.into(), ..self }
    }

    pub fn hint(self, hint: impl Into<String>) -> Self {
        Self { hint: Some(hint.into()), ..self }
    }

    pub fn detail(self, detail: impl Into<String>) -> Self {
        Self { detail: Some(detail.into()), ..self }
    }

    /// The message, for use inside the judge's own words.
    pub fn summary(&self) -> String {
        if self.relayed { format!("“{}”", self.message) } else { self.message.clone() }
    }

    /// Whether both name one cause at one line.
    pub fn repeats(&self, other: &Self) -> bool {
        self.cause.is_some() && (self.cause, &self.at) == (other.cause, &other.at)
    }

    pub fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }
}
