//! The steps at which a watched program pauses, so that the judge can read and change its memory as a debugger would.

use super::{Exchanges, Finding, LaunchProfile, Location, MemoryKind};
use serde::{Deserialize, Serialize};
use std::ops::Range;

/// Steps come in the order in which the device carries them out.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Step {
    BeforeLaunch(LaunchStart),
    AfterLaunch(LaunchEnd),
    AfterCopy(CopyEnd),
    Refused(Refused),
    /// Work of cuBLAS, cuFFT or cuRAND, with the line of its call. The simulator has yet to do it.
    Library(Option<Location>),
}

impl Step {
    /// The student's code shares the worker's process, so the judge computes with no address that could overflow.
    pub fn is_sound(&self) -> bool {
        const LIMIT: u64 = 1 << 56;
        let is_range = |range: &Range<u64>| range.start < range.end && range.end < LIMIT;
        let is_area =
            |area: Area| (1..1 << 24).contains(&area.rows) && area.width <= area.pitch && is_range(&area.span());
        match self {
            Self::BeforeLaunch(start) => {
                start.buffers.len() <= 4096 && start.buffers.iter().all(|it| is_range(&it.range))
            }
            Self::AfterLaunch(end) => {
                end.uses.iter().chain(end.traced.iter().map(|(store, _)| store)).all(|used| is_range(&used.range))
            }
            Self::AfterCopy(copy) => copy.from.iter().chain([&copy.to]).all(|(area, _)| is_area(*area)),
            Self::Refused(_) | Self::Library(_) => true,
        }
    }
}

/// How the program goes on after a step.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Resume {
    Go,
    /// The simulator allows the launch this many warp instructions.
    Within(u64),
    /// The same, unless it can copy the effects of an earlier launch like this one.
    Estimate(u64),
    /// The same, but it traces a few of the launch's blocks and leaves out the others.
    Trace(u64),
    /// On the simulator, the launch takes far longer by the events around it.
    Slowly,
    /// The simulator leaves the launch out, and spoils the results of a library's work.
    Skip,
    Stop,
}

/// What launches from one line of the program have in common.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct LaunchSite {
    pub symbol: String,
    pub at: Option<Location>,
    pub default_stream: bool,
}

/// Names the same launch in every run of a program, and on both back ends.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct LaunchId {
    pub site: LaunchSite,
    pub host_thread: u32,
    /// How many launches that thread made from the site before.
    pub occurrence: u32,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct LaunchStart {
    pub id: LaunchId,
    /// Its place in the timeline, unless that was full.
    pub event: Option<usize>,
    pub kernel: String,
    pub grid: [u32; 3],
    pub block: [u32; 3],
    pub shared_bytes: u64,
    /// The words of its arguments that are no pointers.
    pub numbers: Vec<u64>,
    pub scalars: Vec<Scalar>,
    /// What its arguments point at, then the variables of its file, then what those point at.
    pub buffers: Vec<Buffer>,
    /// The program has read from its standard input.
    pub after_input: bool,
    /// What was found on the host since the last step.
    pub findings: Vec<Finding>,
}

/// An argument of 4 or 8 bytes that is no pointer.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Scalar {
    pub argument: usize,
    pub is_wide: bool,
    pub bits: u64,
}

/// The memory from a pointer up to the next one that the launch is given, or to the end of its allocation.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Buffer {
    pub range: Range<u64>,
    pub kind: MemoryKind,
    /// The name of a `__device__`, `__constant__` or `__managed__` variable.
    pub variable: Option<String>,
    pub allocated_at: Option<Location>,
    /// Of memory that the host can write without a call.
    pub digest: Option<u64>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct LaunchEnd {
    pub effect: Effect,
    pub uses: Vec<BufferUse>,
    /// The digest of each buffer that had one before.
    pub digests: Vec<Option<u64>>,
    /// Only the simulator measures a launch.
    pub profile: Option<LaunchProfile>,
    pub printed: bool,
    pub findings: Vec<Finding>,
    /// After [`Resume::Trace`]: what each line stored in each buffer, and the exchanges that feed it.
    pub traced: Vec<(BufferUse, Exchanges)>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Effect {
    #[default]
    Computed,
    /// It read what this earlier launch read, so it did the same.
    Repeated(LaunchId),
    /// Its results are those of an earlier launch on other data.
    Estimated,
}

/// The stretch from the first to the last byte that a launch read or wrote in one of its buffers.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct BufferUse {
    pub buffer: usize,
    pub range: Range<u64>,
    pub write: bool,
    /// The line that accessed the most.
    pub at: Option<Location>,
}

/// A copy or memset.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct CopyEnd {
    pub event: Option<usize>,
    pub at: Option<Location>,
    pub from: Option<(Area, MemoryKind)>,
    pub to: (Area, MemoryKind),
    /// Of what came from the host.
    pub digest: Option<u64>,
    /// What was found since the last step.
    pub findings: Vec<Finding>,
}

/// A launch or copy that the runtime did not accept.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Refused {
    /// How long the timeline was.
    pub event: Option<usize>,
    pub call: RefusedCall,
    pub finding: Finding,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum RefusedCall {
    Launch { grid: [u32; 3], block: [u32; 3] },
    CopyToDevice,
    CopyToHost,
}

/// Rows of memory at even distances. Most areas have one.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Area {
    pub start: u64,
    pub width: u64,
    pub pitch: u64,
    pub rows: u64,
}

impl Area {
    pub fn bytes(self) -> u64 {
        self.width.saturating_mul(self.rows)
    }

    /// From the first byte to the last.
    pub fn span(self) -> Range<u64> {
        let last_row = self.start.saturating_add(self.rows.saturating_sub(1).saturating_mul(self.pitch));
        self.start..last_row.saturating_add(self.width)
    }

    pub fn rows(self) -> impl Iterator<Item = Range<u64>> {
        (0..self.rows).map(move |row| self.start + row * self.pitch).map(move |start| start..start + self.width)
    }
}

impl From<Range<u64>> for Area {
    fn from(range: Range<u64>) -> Self {
        let width = range.end.saturating_sub(range.start);
        Self { start: range.start, width, pitch: width, rows: 1 }
    }
}

/// Tells contents apart.
pub fn digest(bytes: &[u8]) -> u64 {
    let mut short = [0; 8];
    blake3::Hasher::new().update(bytes).finalize_xof().fill(&mut short);
    u64::from_le_bytes(short)
}
