//! What one run of a program did with its data: which launch read what, who had written that, and where it went.

use crate::judge::process::Ended;
use crate::model::evidence::step::{Area, BufferUse, LaunchId, LaunchStart, Refused};
use crate::model::evidence::{Finding, LaunchProfile, Location, volume};
use crate::util::error::Trouble;
use std::borrow::Cow;
use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::Arc;

/// A job with more launches is not recognised.
const MOST_ANCESTORS: usize = 256;
/// How many downloads before an upload may have gone into it.
const DOWNLOADS_REMEMBERED: usize = 16;

pub struct Trace {
    pub flow: Flow,
    pub ended: Ended,
    /// On a GPU, a launch counts as reading all that it is given, and has no figures.
    pub simulated: bool,
    /// Where the simulator gave up: why, and the kernels that it had run to their end.
    pub partly_inspected: Option<(Trouble, BTreeSet<String>)>,
}

#[derive(Default)]
pub struct Flow {
    /// In the order in which they ran. Elsewhere a launch is its index here, and so is a version.
    pub launches: Vec<Launch>,
    pub versions: Vec<Version>,
    pub downloads: Vec<Download>,
    pub refused: Vec<Refused>,
}

/// What one copy, memset, launch or the host wrote to a stretch of memory.
#[derive(Clone)]
pub struct Version {
    pub area: Area,
    pub writer: Writer,
    pub at: Option<Location>,
    pub event: Option<usize>,
    /// Of the area's span.
    pub contents: Option<Arc<Vec<u8>>>,
    /// Equal digests mean equal contents.
    pub digest: u64,
    /// How many downloads came before it.
    pub after_downloads: usize,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Writer {
    Upload,
    /// The host wrote managed or mapped memory, or it is a variable's first value.
    Host,
    Memset,
    Launch(usize),
}

/// The part of a version that nothing has overwritten.
#[derive(Debug, Clone, PartialEq)]
pub struct Piece {
    pub range: Range<u64>,
    pub version: usize,
}

/// The data that a launch works on, followed back to where it reached the device or was generated there.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Source {
    pub bytes: u64,
    pub version: usize,
    pub offset: u64,
}

pub struct Launch {
    pub start: LaunchStart,
    /// What each of its buffers held before it.
    pub before: Vec<Vec<Piece>>,
    pub reads: Vec<BufferUse>,
    /// Each with the version that it made.
    pub writes: Vec<(BufferUse, usize)>,
    pub source: Option<Source>,
    /// It makes data out of much less, or out of nothing.
    pub generates: bool,
    /// Its results are not its own, or rest on such.
    pub estimated: bool,
    pub profile: Option<LaunchProfile>,
    pub printed: bool,
    pub findings: Vec<Finding>,
}

/// A copy to the host, or a launch's write to memory that the host can read.
pub struct Download {
    pub piece: Piece,
    /// The whole of the copy; `None` where there is none.
    pub copied: Option<Area>,
    pub at: Option<Location>,
    pub event: Option<usize>,
}

/// Memory, named so that another run of the program has it too.
#[derive(Debug, Clone, PartialEq)]
pub struct Place {
    pub launch: LaunchId,
    pub buffer: usize,
    /// Its start counts from that of the buffer.
    pub area: Area,
}

impl Place {
    pub fn within(&self, start: &LaunchStart) -> Option<Area> {
        let whole = &start.buffers.get(self.buffer)?.range;
        Some(Area { start: whole.start + self.area.start, ..self.area }).filter(|area| area.span().end <= whole.end)
    }
}

pub fn overlap(a: &Range<u64>, b: &Range<u64>) -> Option<Range<u64>> {
    Some(a.start.max(b.start)..a.end.min(b.end)).filter(|common| !common.is_empty())
}

pub fn length(range: &Range<u64>) -> u64 {
    range.end.saturating_sub(range.start)
}

impl Version {
    pub fn slice(&self, range: &Range<u64>) -> Option<&[u8]> {
        let start = range.start.checked_sub(self.area.start)? as usize;
        self.contents.as_ref()?.get(start..start + length(range) as usize)
    }

    /// All its bytes are the same, as after a reset.
    pub fn is_blank(&self) -> bool {
        self.writer == Writer::Memset
            || self.contents.as_ref().is_some_and(|bytes| bytes.windows(2).all(|pair| pair[0] == pair[1]))
    }

    pub fn launch(&self) -> Option<usize> {
        if let Writer::Launch(launch) = self.writer { Some(launch) } else { None }
    }
}

impl Launch {
    /// Those that did any work, where that is known.
    pub fn blocks(&self) -> u64 {
        let working = self.profile.as_ref().and_then(|profile| profile.spread).map(|spread| spread.working_blocks);
        working
            .filter(|_| self.errors().next().is_none())
            .unwrap_or_else(|| self.shapes().map(|(grid, _)| volume(grid)).max().unwrap_or(0))
    }

    /// Its own grid and block, and those of its children.
    pub fn shapes(&self) -> impl Iterator<Item = ([u32; 3], [u32; 3])> {
        self.profile.iter().flat_map(|profile| profile.shapes()).chain([(self.start.grid, self.start.block)])
    }

    pub fn at(&self) -> Option<Location> {
        self.start.id.site.at.clone()
    }

    pub fn errors(&self) -> impl Iterator<Item = &Finding> {
        self.findings.iter().filter(|finding| finding.is_error())
    }

    /// Each piece of memory that it read, cut to what it read.
    pub fn pieces_read(&self) -> impl Iterator<Item = Piece> {
        self.reads.iter().flat_map(|read| {
            let cut = |piece: &Piece| Some(Piece { range: overlap(&piece.range, &read.range)?, ..*piece });
            self.before[read.buffer].iter().filter_map(cut)
        })
    }

    pub fn place(&self, buffer: usize, area: Area) -> Place {
        let start = area.start - self.start.buffers[buffer].range.start;
        Place { launch: self.start.id.clone(), buffer, area: Area { start, ..area } }
    }
}

impl Flow {
    /// What an area held, if the pieces cover it and their contents were kept.
    pub fn contents(&self, pieces: &[Piece], area: Area) -> Option<Cow<'_, [u8]>> {
        let mut parts = Vec::new();
        for row in area.rows() {
            let inside = pieces.iter().filter_map(|piece| Some((overlap(&piece.range, &row)?, piece.version)));
            for (range, version) in inside {
                parts.push(self.versions[version].slice(&range)?);
            }
        }
        let whole = if let [only] = parts[..] { Cow::Borrowed(only) } else { Cow::Owned(parts.concat()) };
        Some(whole).filter(|whole| whole.len() as u64 == area.bytes())
    }

    /// `last` and the launches whose writes it depends on, of those that `counts`. With `through_host`, an upload
    /// depends on the downloads before it.
    pub fn ancestors(&self, last: usize, through_host: bool, counts: impl Fn(usize) -> bool) -> BTreeSet<usize> {
        let (mut found, mut open) = (BTreeSet::from([last]), vec![last]);
        while let Some(launch) = open.pop().filter(|_| found.len() < MOST_ANCESTORS) {
            for version in self.launches[launch].pieces_read().map(|piece| &self.versions[piece.version]) {
                let is_hosts = through_host && version.launch().is_none() && !version.is_blank();
                let writers = version.launch().into_iter().chain(self.downloaded_before(version).filter(|_| is_hosts));
                open.extend(writers.filter(|&writer| counts(writer) && found.insert(writer)));
            }
        }
        found
    }

    /// The launches whose results the host may have used for a version.
    pub fn downloaded_before(&self, version: &Version) -> impl Iterator<Item = usize> {
        let recent = self.downloads[..version.after_downloads].iter().rev().take(DOWNLOADS_REMEMBERED);
        recent.filter_map(|download| self.versions[download.piece.version].launch())
    }

    /// The downloads of what a launch wrote, directly or after a copy within the device.
    pub fn downloads_of(&self, launch: usize) -> impl Iterator<Item = &Download> {
        self.downloads.iter().filter(move |download| self.versions[download.piece.version].launch() == Some(launch))
    }

    /// Whether a later launch of another kernel reads a version.
    pub fn is_passed_on(&self, launch: usize, version: usize) -> bool {
        let symbol = &self.launches[launch].start.id.site.symbol;
        let others = self.launches[launch + 1..].iter().take(MOST_ANCESTORS);
        let mut others = others.filter(|other| other.start.id.site.symbol != *symbol);
        others.any(|other| other.pieces_read().any(|piece| piece.version == version))
    }

    pub fn has_estimates(&self) -> bool {
        self.launches.iter().any(|launch| launch.estimated)
    }
}

impl Flow {
    /// The largest source behind some pieces of a launch's buffers, and of those the newest.
    pub fn source_of(&self, pieces: impl Iterator<Item = Piece>) -> Option<Source> {
        let source = |Piece { range, version }: Piece| match self.versions[version].writer {
            Writer::Launch(writer) if !self.launches[writer].generates => self.launches[writer].source,
            Writer::Memset => None,
            _ => {
                Some(Source { bytes: length(&range), version, offset: range.start - self.versions[version].area.start })
            }
        };
        // Sparse reads of the same data differ a little in length.
        pieces
            .filter_map(source)
            .max_by_key(|source| ((source.bytes + source.bytes / 2).ilog2(), source.version, source.bytes))
    }

    /// Equal for two sources only if their data is.
    pub fn data_of(&self, source: Source) -> (u64, u64) {
        (self.versions[source.version].digest, source.offset)
    }
}
