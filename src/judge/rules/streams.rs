//! Whether runs can overlap: a kernel of one is unordered with a kernel or copy of another. Timestamps play no part.

use crate::judge::verdict::Verdict;
use crate::model::evidence::{Action, Event, Finding, Location, MemoryKind, Order, Reason, Related, Stream};
use std::collections::BTreeSet;

/// How far apart in the timeline two overlapping calls are looked for.
const REACH: usize = 4096;

/// A timeline, with the run that each kernel and copy belongs to where that is known.
pub struct Runs<'a> {
    pub timeline: &'a [Event],
    pub of_event: Vec<Option<u32>>,
    pub is_partly_hidden: bool,
    pub simulated: bool,
}

pub fn check(runs: &Runs, last_line: Option<Location>, seen: &mut bool, verdict: &mut Verdict) {
    let timeline = runs.timeline;
    let streams: BTreeSet<Stream> = timeline.iter().filter_map(stream_of).collect();
    match overlap(timeline, &runs.of_event) {
        Overlap::Between(..) if !*seen && threads_take_turns(timeline, &runs.of_event, runs.simulated) => {
            let message = "no host thread was seen to queue work while another's was unfinished, so a person has to judge whether a lock or join prevents any overlap";
            verdict.doubts.push(Finding::warning(Reason::NoStreams, message).at(last_line));
        }
        Overlap::Between(first, second) => {
            verdict.facts.push(format!("runs {first} and {second} can overlap, with {} streams in use", streams.len()));
            verdict.findings.extend(pageable(timeline, &runs.of_event));
            *seen = true;
        }
        found if *seen && (found == Overlap::Unattributed || runs.is_partly_hidden) => {
            verdict.facts.push("the simulator saw that runs can overlap".into());
        }
        found if found == Overlap::Unattributed || runs.is_partly_hidden => {
            let message = "the grader cannot tell which run some of the device work belongs to, so a person has to judge the overlap";
            verdict.doubts.push(Finding::warning(Reason::NoStreams, message).at(last_line));
        }
        found => verdict.findings.push(explain(timeline, &streams, found)),
    }
}

#[derive(Debug, Clone, Copy, PartialEq)]
enum Overlap {
    None,
    WithinRuns,
    Unattributed,
    Between(u32, u32),
}

fn stream_of(event: &Event) -> Option<Stream> {
    match event.action {
        Action::Launch { stream, .. } | Action::Library { stream, .. } | Action::Copy { stream, .. } => Some(stream),
        _ => None,
    }
}

fn overlap(timeline: &[Event], runs: &[Option<u32>]) -> Overlap {
    let order = Order::of(timeline);
    // What comes before the first input, such as building a table, belongs to no run.
    let first_fill = timeline.iter().position(|event| matches!(event.action, Action::Fill { .. })).unwrap_or(0);
    let start = if timeline.get(first_fill).is_some_and(|event| event.host_thread == Event::IN_CALLBACK) {
        0
    } else {
        first_fill
    };
    let work: Vec<usize> = (start..timeline.len()).filter(|&index| stream_of(&timeline[index]).is_some()).collect();
    let mut found = Overlap::None;
    for (position, &a) in work.iter().enumerate() {
        let later = work[position + 1..].iter().copied().take(REACH);
        for b in later.filter(|&b| {
            (timeline[a].action.runs_kernels() || timeline[b].action.runs_kernels()) && !order.before(a, b)
        }) {
            match (runs[a], runs[b]) {
                (Some(first), Some(second)) if first != second => return Overlap::Between(first, second),
                (Some(_), Some(_)) if found == Overlap::None => found = Overlap::WithinRuns,
                (Some(_), Some(_)) => {}
                _ => found = Overlap::Unattributed,
            }
        }
    }
    found
}

/// Locks and joins are not in the timeline. They show in that no thread queues work before another's wait.
/// The simulator gives it time for that. On a GPU the moment is too short, so any cut into another's run will do.
fn threads_take_turns(timeline: &[Event], runs: &[Option<u32>], simulated: bool) -> bool {
    let threads = timeline.iter().map(|event| event.host_thread).filter(|&thread| thread != Event::IN_CALLBACK);
    if BTreeSet::from_iter(threads).len() < 2 || !simulated && a_run_is_cut_into(timeline, runs) {
        return false;
    }
    let as_one = |event: &Event| Event {
        host_thread: if event.host_thread == Event::IN_CALLBACK { Event::IN_CALLBACK } else { 0 },
        ..event.clone()
    };
    !matches!(overlap(&Vec::from_iter(timeline.iter().map(as_one)), runs), Overlap::Between(..))
}

fn a_run_is_cut_into(timeline: &[Event], runs: &[Option<u32>]) -> bool {
    let (mut starter, mut started) = (None, BTreeSet::new());
    timeline.iter().zip(runs).filter(|(event, _)| event.host_thread != Event::IN_CALLBACK).any(|(event, run)| {
        let run = if let Action::Fill { run, .. } = event.action { Some(run) } else { *run };
        if run.is_some_and(|run| started.insert(run)) {
            starter = Some(event.host_thread);
        }
        let goes_on = event.action.runs_kernels() || matches!(event.action, Action::Deliver { .. });
        goes_on && starter.is_some_and(|starter| starter != event.host_thread)
    })
}

fn explain(timeline: &[Event], streams: &BTreeSet<Stream>, found: Overlap) -> Finding {
    // The middle of the timeline shows the steady state, without set-up and tear-down.
    let middle = timeline.len() / 2;
    let launch =
        (middle..timeline.len()).chain(0..middle).find(|&index| timeline[index].action.runs_kernels()).unwrap_or(0);
    let at = timeline.get(launch).and_then(|event| event.at.clone());
    if streams.len() <= 1 {
        let which = if streams.contains(&Stream::LEGACY) { "the default stream" } else { "one stream" };
        let finding =
            Finding::error(Reason::NoStreams, format!("all runs go to {which}, so none can overlap another")).at(at);
        return finding.hint(
            "create a few streams, each with buffers of its own, and pass one to every launch and cudaMemcpyAsync",
        );
    }
    let orders_all = |event: &&Event| event.action.is_wait() || stream_of(event) == Some(Stream::LEGACY);
    let message = match found {
        Overlap::WithinRuns => {
            "work overlaps only within a run: each run's kernels wait until the run before is over".to_owned()
        }
        _ => format!("{} streams are in use, but no kernel can run beside the work of another run", streams.len()),
    };
    let mut finding = Finding::error(Reason::NoStreams, message).hint(
        "queue the next runs before waiting for this one; cudaDeviceSynchronize, cudaMemcpy, cudaFree and any work in the default stream wait for all streams",
    );
    match timeline[launch..].iter().find(orders_all).and_then(|wait| wait.at.clone()) {
        Some(wait) => {
            finding.related.push(Related {
                at,
                by: None,
                message: "this kernel is over before the next run is queued".into(),
            });
            finding.at(wait)
        }
        None => finding.at(at),
    }
}

fn pageable(timeline: &[Event], runs: &[Option<u32>]) -> Option<Finding> {
    let is_pageable = |event: &&Event| matches!(&event.action, Action::Copy { stream, from, to, bytes } if *stream != Stream::LEGACY && *bytes > 64 && [from.kind, to.kind].contains(&MemoryKind::Pageable));
    let copy = timeline.iter().zip(runs).filter_map(|(event, run)| run.and(Some(event))).find(is_pageable)?;
    let finding = Finding::warning(
        Reason::PageableMemory,
        "this copy uses pageable host memory, so the host waits for much of it",
    );
    Some(finding.at(copy.at.clone()).hint("allocate the buffer with cudaMallocHost"))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::judge::rules::runs;
    use crate::model::evidence::Place;

    const BYTES: u64 = 100;

    fn stream(id: u32) -> Stream {
        Stream { id, blocking: true, device: 0 }
    }

    fn fill(run: u32) -> Action {
        Action::Fill { run, address: u64::from(run) * BYTES, bytes: BYTES }
    }

    fn upload(run: u32, id: u32) -> Action {
        let address = u64::from(run) * BYTES;
        let (from, to) =
            (Place { address, kind: MemoryKind::Pinned }, Place { address: 9000 + address, kind: MemoryKind::Device });
        Action::Copy { stream: stream(id), from, to, bytes: BYTES }
    }

    fn kernel(run: u32, id: u32) -> Action {
        let pointers = vec![9000 + u64::from(run) * BYTES];
        Action::Launch {
            stream: stream(id),
            kernel: "k".into(),
            grid: [1; 3],
            block: [1; 3],
            dynamic_shared_bytes: 0,
            pointers,
            is_parent: false,
        }
    }

    fn judge(actions: impl IntoIterator<Item = Action>) -> Overlap {
        let timeline: Vec<_> = actions.into_iter().map(|action| Event { host_thread: 0, at: None, action }).collect();
        overlap(&timeline, &runs::attribute(&timeline, &[]))
    }

    #[test]
    fn two_streams_overlap_unless_the_host_or_the_default_stream_orders_them() {
        let with = |between| judge([fill(0), upload(0, 1), kernel(0, 1), between, upload(1, 2), kernel(1, 2)]);
        assert_eq!(with(fill(1)), Overlap::Between(0, 1));
        assert_eq!(with(Action::WaitDevice), Overlap::None);
        assert_eq!(with(kernel(0, 0)), Overlap::None);
    }

    #[test]
    fn threads_overlap_only_if_one_is_seen_to_queue_work_before_anothers_wait() {
        let run = |run: u32| {
            let actions =
                [fill(run), upload(run, run + 1), kernel(run, run + 1), Action::WaitStream { stream: stream(run + 1) }];
            actions.map(|action| Event { host_thread: run, at: None, action })
        };
        let take_turns = |timeline: &[Event]| {
            let runs = runs::attribute(timeline, &[]);
            assert_eq!(overlap(timeline, &runs), Overlap::Between(0, 1));
            [true, false].map(|simulated| threads_take_turns(timeline, &runs, simulated))
        };
        let mut timeline = [run(0), run(1)].concat();
        assert_eq!(take_turns(&timeline), [true, true]);
        // Only the second input is asked for early.
        timeline[1..5].rotate_right(1);
        assert_eq!(take_turns(&timeline), [true, false]);
        timeline[4..6].rotate_right(1);
        assert_eq!(take_turns(&timeline), [false, false]);
    }

    #[test]
    fn a_kernel_that_reads_nothing_belongs_to_no_run() {
        use crate::model::evidence::{LaunchProfile, Spread};
        let timeline = [fill(0), upload(0, 1), kernel(0, 1)].map(|action| Event { host_thread: 0, at: None, action });
        let run_with = |global_loads| {
            let spread = Some(Spread { global_loads, ..Spread::default() });
            runs::attribute(&timeline, &[LaunchProfile { spread, ..LaunchProfile::default() }])[2]
        };
        assert_eq!([1, 0].map(run_with), [Some(0), None]);
    }

    #[test]
    fn kernels_belong_to_the_data_they_are_given() {
        let batch = [fill(0), fill(1), upload(0, 0), upload(1, 0), Action::WaitDevice];
        assert_eq!(judge(batch.clone().into_iter().chain([kernel(0, 1), kernel(1, 2)])), Overlap::Between(0, 1));
        assert_eq!(judge(batch.into_iter().chain([kernel(0, 1), kernel(0, 2)])), Overlap::WithinRuns);
    }
}
