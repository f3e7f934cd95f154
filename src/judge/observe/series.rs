//! A series: many jobs of one kind, each on other data.

use super::job::{Job, JobData};
use super::trace::{Flow, Launch, Place, Source, Trace};
use crate::judge::Judge;
use crate::judge::process::{Ending, Paused, Program, Watcher};
use crate::judge::rules::streams::Runs;
use crate::model::evidence::step::{self, LaunchSite, LaunchStart, Resume, Step};
use crate::model::evidence::{Action, Finding, volume};
use crate::util::error::Error;
use std::collections::{BTreeMap, BTreeSet, HashMap, VecDeque};
use std::sync::Arc;

/// How a series went on the GPU, or how far the first run followed it.
#[derive(Clone, Default)]
pub struct Tally {
    pub runs: usize,
    pub different: usize,
    /// How many were compared with the answer.
    pub checked: usize,
    pub findings: Vec<Finding>,
}

/// The launches that end a job like the one that `last` ends, whether they were simulated or estimated.
pub fn endings<'f>(flow: &'f Flow, last: &'f Launch) -> impl Iterator<Item = (&'f Launch, Source)> {
    let like = |launch: &'f Launch| {
        let size = launch.source.map(|source| (source.bytes + source.bytes / 2).ilog2());
        (
            &launch.start.id.site.symbol,
            launch.start.id.site.default_stream,
            launch.start.block,
            volume(launch.start.grid) > 1,
            size,
        )
    };
    flow.launches
        .iter()
        .filter(move |launch| like(launch) == like(last))
        .filter_map(|launch| Some((launch, launch.source?)))
}

pub fn tally(flow: &Flow, last: &Launch) -> Tally {
    let runs: Vec<_> = endings(flow, last).collect();
    let different = BTreeSet::from_iter(runs.iter().map(|&(_, source)| flow.data_of(source))).len();
    let sources = BTreeSet::from_iter(runs.iter().map(|(_, source)| source.version));
    let members = flow
        .launches
        .iter()
        .filter(|launch| launch.estimated && launch.source.is_some_and(|source| sources.contains(&source.version)));
    let findings = members.flat_map(|launch| launch.findings.clone()).take(20).collect();
    Tally {
        runs: runs.len(),
        different,
        checked: runs.iter().filter(|(launch, _)| !launch.estimated).count(),
        findings,
    }
}

/// The stretch of the timeline that the series takes, with the run of each kernel and copy.
pub fn runs<'t>(trace: &'t Trace, last: &Launch) -> Runs<'t> {
    let (flow, evidence) = (&trace.flow, &trace.ended.evidence);
    let mut numbers = BTreeMap::new();
    for (_, source) in endings(flow, last) {
        let next = numbers.len() as u32;
        numbers.entry((source.version, source.offset / source.bytes.max(1))).or_insert(next);
    }
    let run_of = |launch: &Launch| {
        launch.source.and_then(|source| numbers.get(&(source.version, source.offset / source.bytes.max(1)))).copied()
    };
    let mut of_event = vec![None; evidence.timeline.len()];
    let launches = flow.launches.iter().map(|launch| (launch.start.event, run_of(launch)));
    let uploads = numbers.iter().map(|(&(version, _), &run)| (flow.versions[version].event, Some(run)));
    let writer = |version: usize| flow.versions[version].launch().map(|launch| &flow.launches[launch]);
    let downloads =
        flow.downloads.iter().map(|download| (download.event, writer(download.piece.version).and_then(run_of)));
    for (event, run) in uploads.chain(launches).chain(downloads) {
        event.and_then(|event| of_event.get_mut(event)).into_iter().for_each(|slot| *slot = run.or(*slot));
    }
    // Small copies, such as that of a zero into a counter, belong to the run that their stream works on next.
    let mut next_in_stream = HashMap::new();
    for (event, run) in evidence.timeline.iter().zip(&mut of_event).rev() {
        if let Action::Launch { stream, .. } | Action::Copy { stream, .. } = event.action {
            *run = run.or_else(|| {
                next_in_stream.get(&stream).copied().filter(|_| matches!(event.action, Action::Copy { .. }))
            });
            next_in_stream.extend(run.map(|run| (stream, run)));
        }
    }
    let is_launch = |at: usize| of_event[at].is_some() && matches!(evidence.timeline[at].action, Action::Launch { .. });
    let first = (0..of_event.len()).position(is_launch).unwrap_or(0);
    let end = (0..of_event.len()).rposition(is_launch).map_or(0, |last| last + 1);
    Runs {
        timeline: &evidence.timeline[first..end],
        of_event: of_event[first..end].to_vec(),
        is_partly_hidden: evidence.timeline_cut,
        simulated: trace.simulated,
    }
}

/// One place in the program's text where the series' jobs are launched.
struct Lane<'a> {
    data: &'a JobData<'a>,
    inputs: Vec<Place>,
    output: Place,
    /// For the job's first and last launch: its site, which of the job's launches from there it is, and of how many.
    ends: [(&'a LaunchSite, bool, usize, usize); 2],
    /// By host thread: the launches seen at both ends, and the answers that are due.
    seen: HashMap<u32, ([usize; 2], Answers)>,
}

type Answers = VecDeque<Option<Arc<Vec<u8>>>>;

struct Follower<'a> {
    judge: &'a Judge<'a>,
    lanes: Vec<Lane<'a>>,
    running: Option<LaunchStart>,
    digests: BTreeSet<u64>,
    wanted: usize,
    tally: Tally,
}

/// Checks every run of a series on the GPU. `None` if its runs cannot be told apart there.
pub fn follow<'a>(
    judge: &'a Judge<'a>,
    program: &Program,
    flow: &'a Flow,
    jobs: &[&'a Job<'a>],
    wanted: usize,
) -> Result<Option<Tally>, Error> {
    let mut lanes: Vec<Lane> = Vec::new();
    for job in jobs {
        let Some(lane) = Lane::of(flow, job) else { return Ok(None) };
        let places = |lane: &Lane| {
            Vec::from_iter(lane.inputs.iter().chain([&lane.output]).map(|place| (place.buffer, place.area.start)))
        };
        match lanes.iter().find(|known| known.ends == lane.ends) {
            Some(known) if places(known) != places(&lane) => return Ok(None),
            Some(_) => {}
            None => lanes.push(lane),
        }
    }
    let mut follower =
        Follower { judge, lanes, running: None, digests: BTreeSet::new(), wanted, tally: Tally::default() };
    if let Ending::Troubled(trouble) = judge.on_device(|card| judge.watch(program, card, &mut follower))?.how {
        return Err(trouble.into());
    }
    // The simulator found the first run right, so if that is wrong here, inputs and outputs were paired wrongly.
    let is_paired = follower.tally.runs > usize::from(!follower.tally.findings.is_empty());
    Ok(is_paired.then_some(Tally { different: follower.digests.len(), checked: follower.tally.runs, ..follower.tally }))
}

impl<'a> Lane<'a> {
    fn of(flow: &'a Flow, job: &'a Job<'a>) -> Option<Self> {
        let data =
            job.data.as_ref().filter(|data| data.inputs.iter().all(|input| input.launch == data.inputs[0].launch))?;
        let end = |launch: usize| {
            let key =
                |launch: usize| (&flow.launches[launch].start.id.site, volume(flow.launches[launch].start.grid) > 1);
            let alike = Vec::from_iter(job.launches.iter().filter(|&&other| key(other) == key(launch)));
            (key(launch).0, key(launch).1, alike.partition_point(|&&other| other < launch), alike.len().max(1))
        };
        let inputs =
            data.inputs.iter().enumerate().map(|(at, input)| input.place(flow, data.task.input_bytes(at))).collect();
        Some(Self {
            data,
            inputs,
            output: data.output.place(flow, 0),
            ends: [end(data.inputs[0].launch), end(job.last())],
            seen: HashMap::new(),
        })
    }

    /// Whether a launch is a job's first (`end` 0) or last.
    fn is_at(&mut self, end: usize, start: &LaunchStart) -> bool {
        let (site, has_many_blocks, position, of) = self.ends[end];
        let seen = &mut self.seen.entry(start.id.host_thread).or_default().0[end];
        let is_here = *site == start.id.site && has_many_blocks == (volume(start.grid) > 1);
        *seen += usize::from(is_here);
        is_here && (*seen - 1) % of == position
    }
}

impl Watcher for Follower<'_> {
    fn step(&mut self, step: Step, memory: &mut Paused) -> Result<Resume, Error> {
        match step {
            Step::BeforeLaunch(start) => {
                for lane in self.lanes.iter_mut().filter_map(|lane| lane.is_at(0, &start).then_some(lane)) {
                    let inputs: Option<Vec<_>> =
                        lane.inputs.iter().map(|place| memory.read(place.within(&start)?)).collect();
                    self.digests.extend(inputs.iter().map(|inputs| {
                        inputs.iter().fold(0, |all, input| step::digest(input) ^ u64::rotate_left(all, 1))
                    }));
                    let answer = inputs.map(|inputs| lane.data.task.answer(self.judge, inputs)).transpose()?.flatten();
                    lane.seen.entry(start.id.host_thread).or_default().1.push_back(answer);
                }
                self.running = Some(start);
            }
            Step::AfterLaunch(end) => {
                let Some(start) = self.running.take() else { return Ok(Resume::Go) };
                self.tally
                    .findings
                    .extend(end.findings.into_iter().filter(|finding| finding.is_error() && self.tally.runs > 0));
                for lane in self.lanes.iter_mut().filter_map(|lane| lane.is_at(1, &start).then_some(lane)) {
                    let Some(expected) = lane.seen.entry(start.id.host_thread).or_default().1.pop_front().flatten()
                    else {
                        continue;
                    };
                    let area = super::job::prefix(
                        step::Area { start: lane.output.area.start, ..lane.data.output.area },
                        u64::MAX,
                    );
                    let area =
                        if area.rows == 1 { (area.start..area.start + expected.len() as u64).into() } else { area };
                    let got = Place { area, ..lane.output.clone() }
                        .within(&start)
                        .and_then(|area| memory.read(area))
                        .unwrap_or_default();
                    if let Some(mut wrong) = lane.data.task.difference(&got, &expected, &[] as &[&[u8]]) {
                        wrong.message.insert_str(0, &format!("in run {} of the series, ", self.tally.runs));
                        self.tally.findings.push(wrong.at(lane.data.output.at.clone()));
                    }
                    self.tally.runs += 1;
                }
            }
            Step::AfterCopy(_) | Step::Refused(_) | Step::Library(_) => {}
        }
        let is_settled = !self.tally.findings.is_empty()
            || (self.digests.len() >= self.wanted && self.tally.runs >= 2 * self.wanted);
        Ok(if is_settled { Resume::Stop } else { Resume::Go })
    }
}
