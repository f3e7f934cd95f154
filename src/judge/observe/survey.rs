//! The first run of a program: on its own data, keeping what each launch reads and writes.

use super::sampling::Sampling;
use super::trace::{Download, Flow, Launch, Piece, Place, Source, Trace, Version, Writer, length, overlap};
use crate::execute::device::gpu::Card;
use crate::judge::Judge;
use crate::judge::process::{Ending, Paused, Program, Watcher};
use crate::model::evidence::step::{self, Area, CopyEnd, Effect, LaunchEnd, LaunchStart, Resume, Step};
use crate::model::evidence::{Finding, Location, MemoryKind, Reason};
use crate::util::error::{Error, Trouble};
use std::collections::{BTreeMap, HashMap};
use std::ops::Range;
use std::sync::Arc;

/// Past these, launches are only counted, and then the program is stopped.
const MOST_KEPT_BYTES: u64 = 1536 << 20;
const MOST_STEPS: usize = 50_000;
const MOST_PIECES: usize = 256;

pub struct Survey<'a> {
    judge: &'a Judge<'a>,
    sampling: Sampling,
    /// Right answers to put in place of wrong ones, so that the program's own check lets it go on.
    repairs: &'a [(Place, Arc<Vec<u8>>)],
    flow: Flow,
    /// The end and the version of each piece of memory, by its start.
    pieces: BTreeMap<u64, (u64, usize)>,
    /// What each buffer that the host can write held when last seen.
    digests: HashMap<Range<u64>, u64>,
    contents: HashMap<u64, Arc<Vec<u8>>>,
    kept_bytes: u64,
    running: Option<Launch>,
    /// Findings that wait for the next launch.
    findings: Vec<Finding>,
    /// Why the program was stopped at a launch that is only too large.
    trouble: Option<Trouble>,
}

impl<'a> Survey<'a> {
    pub fn new(judge: &'a Judge<'a>, sampling: Sampling, repairs: &'a [(Place, Arc<Vec<u8>>)]) -> Self {
        let (flow, pieces, digests, contents, findings) = Default::default();
        let (kept_bytes, running, trouble) = Default::default();
        Self { judge, sampling, repairs, flow, pieces, digests, contents, kept_bytes, running, findings, trouble }
    }

    pub fn run(mut self, program: &Program, card: Option<&Card>) -> Result<Trace, Error> {
        let mut ended = self.judge.watch(program, card, &mut self)?;
        ended.how = self.trouble.map_or(ended.how, Ending::Troubled);
        Ok(Trace { flow: self.flow, ended, simulated: card.is_none(), partly_inspected: None })
    }

    fn add(
        &mut self,
        area: Area,
        writer: Writer,
        digest: Option<u64>,
        step: (&Option<Location>, Option<usize>),
    ) -> usize {
        let (index, Range { start, end }) = (self.flow.versions.len(), area.span());
        // Where the contents are unknown, no two versions count as equal.
        let digest = digest.unwrap_or_else(|| step::digest(&index.to_ne_bytes()));
        let (at, event, after_downloads) = (step.0.clone(), step.1, self.flow.downloads.len());
        self.flow.versions.push(Version { area, writer, at, event, contents: None, digest, after_downloads });
        let covered = self.pieces.range(..end).rev().take_while(|(_, (other_end, _))| *other_end > start);
        for (other_start, (other_end, version)) in covered.map(|(&start, &rest)| (start, rest)).collect::<Vec<_>>() {
            self.pieces.remove(&other_start);
            self.pieces.extend((other_start < start).then_some((other_start, (start, version))));
            self.pieces.extend((other_end > end).then_some((end, (other_end, version))));
        }
        self.pieces.insert(start, (end, index));
        index
    }

    fn pieces_in(&self, range: &Range<u64>) -> Vec<Piece> {
        let first = self.pieces.range(..=range.start).next_back().map_or(range.start, |(&start, _)| start);
        let piece = |(&start, &(end, version))| Some(Piece { range: overlap(&(start..end), range)?, version });
        self.pieces.range(first..range.end.max(first)).filter_map(piece).take(MOST_PIECES).collect()
    }

    fn keep_contents(&mut self, version: usize, memory: &mut Paused) {
        let Version { area, digest, contents: None, .. } = self.flow.versions[version] else { return };
        let span = area.span();
        let known = self.contents.get(&digest).filter(|known| known.len() as u64 == length(&span) && area.rows == 1);
        self.flow.versions[version].contents = known.cloned().or_else(|| {
            let fits = self.sampling.keeps_contents() && self.kept_bytes + length(&span) <= MOST_KEPT_BYTES;
            let contents = Arc::new(fits.then(|| memory.read(span.into()))??);
            self.kept_bytes += contents.len() as u64;
            self.contents.insert(digest, contents.clone());
            Some(contents)
        });
    }

    fn before_launch(&mut self, mut start: LaunchStart, memory: &mut Paused) -> Resume {
        for buffer in &start.buffers {
            let is_rewritten =
                buffer.digest.is_some_and(|now| self.digests.insert(buffer.range.clone(), now) != Some(now));
            if is_rewritten || (buffer.variable.is_some() && self.pieces_in(&buffer.range).is_empty()) {
                self.add(buffer.range.clone().into(), Writer::Host, buffer.digest, (&buffer.allocated_at, None));
            }
        }
        let before: Vec<_> = start.buffers.iter().map(|buffer| self.pieces_in(&buffer.range)).collect();
        let findings = std::mem::take(&mut self.findings).into_iter().chain(start.findings.drain(..)).collect();
        let (reads, writes, source, profile) = Default::default();
        let (generates, estimated, printed) = Default::default();
        let launch = Launch { start, before, reads, writes, source, generates, estimated, profile, printed, findings };
        let resume = self.sampling.decide(self.judge, &self.flow, &launch);
        if matches!(resume, Resume::Within(_)) {
            for version in launch.before.iter().flatten().map(|piece| piece.version) {
                let is_real =
                    self.flow.versions[version].launch().is_none_or(|writer| !self.flow.launches[writer].estimated);
                is_real.then(|| self.keep_contents(version, memory));
            }
        }
        self.running = Some(launch);
        resume
    }

    /// Nothing is wrong with the launch but that its budget ran out while its blocks kept ending.
    fn is_only_large(&self, end: &LaunchEnd) -> bool {
        let Some(launch) = self.running.as_ref().filter(|_| !matches!(self.sampling, Sampling::Everything)) else {
            return false;
        };
        let errors = Vec::from_iter(launch.findings.iter().chain(&end.findings).filter(|finding| finding.is_error()));
        let in_mid_grid = |finding: &Finding| finding.by.is_some_and(|by| by.is_in_mid_grid(launch.start.grid));
        matches!(errors[..], [only] if only.reason == Reason::Timeout && in_mid_grid(only))
    }

    fn after_launch(&mut self, mut launch: Launch, mut end: LaunchEnd, memory: &mut Paused) {
        let (index, buffers) = (self.flow.launches.len(), launch.start.buffers.clone());
        end.uses.retain(|used| {
            buffers.get(used.buffer).is_some_and(|it| overlap(&it.range, &used.range) == Some(used.range.clone()))
        });
        let (writes, reads): (Vec<_>, _) = end.uses.into_iter().partition(|used| used.write);
        (launch.reads, launch.printed, launch.profile) = (reads, end.printed, end.profile);
        let is_stale = |piece: Piece| {
            self.flow.versions[piece.version].launch().is_some_and(|it| self.flow.launches[it].estimated)
        };
        launch.estimated = end.effect == Effect::Estimated || launch.pieces_read().any(is_stale);
        // Made-up data can lead a kernel astray, but it changes no order between streams.
        launch
            .findings
            .extend(end.findings.into_iter().filter(|finding| !launch.estimated || finding.reason == Reason::Race));
        let twin = match &end.effect {
            Effect::Repeated(id) => self.flow.launches.iter().rposition(|earlier| earlier.start.id == *id),
            _ => None,
        };
        let fed_by = self.flow.source_of(launch.pieces_read());
        let written = writes.iter().map(|write| length(&write.range)).max().unwrap_or(0);
        launch.generates = fed_by.is_none_or(|source| source.bytes < written / 4);

        for (position, write) in writes.into_iter().enumerate() {
            let area = Area::from(write.range.clone());
            let same = twin.and_then(|twin| self.flow.launches[twin].writes.get(position));
            let digest =
                same.map(|(_, version)| self.flow.versions[*version].digest).or_else(|| self.made_up_digest(&launch));
            if launch.profile.is_none() && self.is_unchanged(&launch.before[write.buffer], area, memory) {
                continue;
            }
            let version =
                self.add(area, Writer::Launch(index), digest, (&write.at.clone().or(launch.at()), launch.start.event));
            if !launch.estimated {
                self.keep_contents(version, memory);
                let Version { contents, digest, .. } = &mut self.flow.versions[version];
                contents.iter().filter(|_| launch.generates).for_each(|contents| *digest = step::digest(contents));
            }
            if buffers[write.buffer].kind != MemoryKind::Device {
                let piece = Piece { range: write.range.clone(), version };
                self.flow.downloads.push(Download { piece, copied: None, at: launch.at(), event: None });
            }
            launch.writes.push((write, version));
        }
        let own = launch.writes.iter().map(|(write, version)| Source {
            bytes: length(&write.range),
            version: *version,
            offset: 0,
        });
        launch.source = if launch.generates { own.max() } else { fed_by };
        self.digests
            .extend(buffers.iter().zip(end.digests).filter_map(|(buffer, now)| Some((buffer.range.clone(), now?))));
        for (place, answer) in self.repairs.iter().filter(|(place, _)| place.launch == launch.start.id) {
            place.within(&launch.start).inspect(|&area| _ = memory.write(area, answer));
        }
        self.sampling.count(&self.flow, &launch, end.effect == Effect::Computed);
        self.flow.launches.push(launch);
    }

    /// A generator that is only estimated would have made the same data from the same arguments and inputs.
    fn made_up_digest(&self, launch: &Launch) -> Option<u64> {
        let read = launch.pieces_read().map(|piece| self.flow.versions[piece.version].digest);
        let words = launch.start.numbers.iter().copied().chain(read);
        (launch.estimated && launch.generates).then(|| step::digest(&Vec::from_iter(words.flat_map(u64::to_ne_bytes))))
    }

    /// On a GPU, what a launch wrote shows only as a difference.
    fn is_unchanged(&self, before: &[Piece], area: Area, memory: &mut Paused) -> bool {
        let by_host = before.iter().all(|piece| self.flow.versions[piece.version].launch().is_none());
        let known = before.last().filter(|_| by_host).map(|last| Area::from(area.start..last.range.end));
        known.is_some_and(|known| {
            self.flow.contents(before, known).is_some_and(|old| memory.read(known).is_some_and(|new| new == *old))
        })
    }

    fn after_copy(&mut self, copy: CopyEnd) {
        let CopyEnd { event, at, from, to: (to, to_kind), digest, mut findings } = copy;
        let reaches_kernels = to_kind == MemoryKind::Device;
        let read = from.map(|(from, _)| self.pieces_in(&from.span())).unwrap_or_default();
        match from {
            None if reaches_kernels => _ = self.add(to, Writer::Memset, None, (&at, event)),
            Some((_, MemoryKind::Device)) if reaches_kernels => {
                if let Some(piece) = read.iter().max_by_key(|piece| length(&piece.range)) {
                    let original = self.flow.versions[piece.version].clone();
                    let digest = (original.area.span() == piece.range && read.len() == 1).then_some(original.digest);
                    self.add(to, original.writer, digest, (&original.at, event));
                }
            }
            Some(_) if reaches_kernels => _ = self.add(to, Writer::Upload, digest, (&at, event)),
            Some((from, _)) => {
                for piece in read {
                    if let Some(writer) = self.flow.versions[piece.version].launch() {
                        self.flow.launches[writer].findings.append(&mut findings);
                    }
                    self.flow.downloads.push(Download { piece, copied: Some(from), at: at.clone(), event });
                }
            }
            None => {}
        }
        self.findings.append(&mut findings);
    }
}

impl Watcher for Survey<'_> {
    fn step(&mut self, step: Step, memory: &mut Paused) -> Result<Resume, Error> {
        let Flow { launches, versions, downloads, refused } = &self.flow;
        if launches.len() + versions.len() + downloads.len() + refused.len() > MOST_STEPS {
            return Ok(Resume::Stop);
        }
        match step {
            Step::BeforeLaunch(start) => return Ok(self.before_launch(start, memory)),
            Step::AfterLaunch(end) if self.is_only_large(&end) => {
                // What it has written so far would look like a wrong answer.
                self.trouble = self.running.take().map(|launch| {
                    Trouble::new(format!("`{}` runs longer than the simulator allows", launch.start.kernel))
                        .remedy("grade on a GPU, or raise --time-factor")
                });
                return Ok(Resume::Stop);
            }
            Step::AfterLaunch(end) => self.running.take().map_or((), |launch| self.after_launch(launch, end, memory)),
            Step::AfterCopy(copy) => self.after_copy(copy),
            Step::Refused(refused) => self.flow.refused.push(refused),
            Step::Library(_) => {}
        }
        Ok(Resume::Go)
    }
}
