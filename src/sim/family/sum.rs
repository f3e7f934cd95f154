//! Sums up the outcomes of a family's grids as that of the host's launch.

use super::Node;
use crate::model::evidence::{
    ChildLaunches, Finding, GpuThread, LaunchProfile, LineProfile, Location, Printout, Reason, Related, volume,
};
use crate::sim::observe::{banks, sectors, spread};
use crate::sim::{Launch, Outcome, Stop, Touched};
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::BTreeMap;
use std::ops::Range;

const MOST_FINDINGS: usize = 100;
const MOST_PRINTED_BYTES: usize = 64 << 20;
/// The kinds of child that a profile lists. Of any further ones it keeps only the one with the most threads.
const MOST_KINDS: usize = 256;

/// The blocks and threads that work at once.
#[derive(Clone, Copy, Default)]
pub struct Width([u64; 2]);

impl Width {
    fn join(self, other: Self, join: fn(u64, u64) -> u64) -> Self {
        Self([0, 1].map(|figure| join(self.0[figure], other.0[figure])))
    }
}

#[derive(Default)]
pub struct Sum {
    outcome: Outcome,
    lines: BTreeMap<Location, LineProfile>,
    /// The reason of each finding, whether it is an error, and its two lines.
    seen: FxHashSet<(Reason, bool, [Option<Location>; 2])>,
}

impl Node {
    pub(super) fn origin(&self) -> Option<Related> {
        self.by.map(|by| Related {
            at: self.at.clone(),
            by: Some(by),
            message: format!("{} is launched here", self.name),
        })
    }
}

/// Sorts them, and joins those that touch.
pub fn merged(mut ranges: Vec<Range<u64>>) -> Vec<Range<u64>> {
    ranges.sort_by_key(|range| range.start);
    ranges.dedup_by(|next, kept| (next.start <= kept.end).then(|| kept.end = kept.end.max(next.end)).is_some());
    ranges
}

/// Puts the finding about an argument in the place of the fault that it has led to.
pub fn blame_argument(outcome: &mut Outcome, cause: Finding) {
    outcome.stray = None;
    if let Some(fault) = outcome.findings.iter_mut().rfind(|finding| finding.is_error()) {
        let related = vec![Related { at: fault.at.clone(), by: fault.by, message: "the child follows it here".into() }];
        *fault = Finding { related, ..cause };
    }
}

impl Sum {
    /// Keeps one finding of a kind for each pair of lines.
    pub fn report(&mut self, finding: Finding) {
        self.report_from(finding, None);
    }

    fn report_from(&mut self, mut finding: Finding, origin: Option<Related>) {
        let mut lines = [finding.at.clone(), finding.related.first().and_then(|related| related.at.clone())];
        // One warning is enough for a line that comes too late for any number of children's.
        lines[1].take_if(|_| finding.reason == Reason::Race && !finding.is_error());
        lines.sort();
        let findings = &mut self.outcome.findings;
        let alike = findings.iter().filter(|known| known.severity == finding.severity).count();
        if alike < MOST_FINDINGS && self.seen.insert((finding.reason, finding.is_error(), lines)) {
            finding.related.extend(origin.filter(|origin| origin.at != finding.at));
            findings.push(finding);
        }
    }

    pub fn print(&mut self, printed: Vec<u8>, printers: Vec<(GpuThread, usize)>) {
        let Outcome { printed: all, printers: known, .. } = &mut self.outcome;
        all.extend(printed.into_iter().take(MOST_PRINTED_BYTES - all.len()));
        known.extend(printers.into_iter().take(Printout::MOST_PIECES - known.len()));
    }

    pub fn touch(&mut self, touched: Vec<Touched>) {
        for more in touched {
            let kind = |it: &Touched| (it.write, it.atomic, it.update);
            match self.outcome.touched.iter_mut().find(|known| kind(known) == kind(&more) && known.at == more.at) {
                Some(Touched { ranges, .. }) => {
                    // Merging whenever the list would have to grow keeps it short at little cost.
                    if ranges.len() + more.ranges.len() > ranges.capacity() {
                        *ranges = merged(std::mem::take(ranges));
                        ranges.reserve(ranges.len());
                    }
                    ranges.extend(more.ranges);
                }
                None => self.outcome.touched.push(more),
            }
        }
    }

    pub(super) fn add(&mut self, node: &mut Node, launch: &Launch, outcome: Outcome) {
        let Outcome { profile, findings, printed, printers, touched, stray, waits, .. } = outcome;
        findings.into_iter().for_each(|finding| self.report_from(finding, node.origin()));
        self.print(printed, printers);
        self.touch(touched);
        self.outcome.waits.add(waits);
        self.outcome.stray = stray.or(self.outcome.stray);
        let LaunchProfile { kernel, grid, block, total, lines, spread, .. } = profile;
        lines.into_iter().for_each(|line| self.add_line(line));
        let whole = &mut self.outcome.profile;
        whole.total += total;
        if let Some(spread) = spread {
            node.width = Width([spread.working_blocks, spread.working_threads]);
            spread::add(whole.spread.get_or_insert_default(), spread);
        }
        if node.depth == 0 {
            (whole.kernel, whole.grid, whole.block) = (kernel, grid, block);
        } else {
            let (at, dynamic_shared_bytes) = (node.at.clone(), launch.dynamic_shared_bytes.into());
            self.add_child(ChildLaunches { kernel, at, grid, block, dynamic_shared_bytes, calls: 1, total });
        }
    }

    fn add_line(&mut self, line: LineProfile) {
        let Some(known) = self.lines.get_mut(&line.at) else { return drop(self.lines.insert(line.at.clone(), line)) };
        known.counters += line.counters;
        if banks::excess(&line.worst_access) > banks::excess(&known.worst_access) {
            known.worst_access = line.worst_access;
        }
        if sectors::excess(&line.worst_global_access) > sectors::excess(&known.worst_global_access) {
            known.worst_global_access = line.worst_global_access;
        }
    }

    fn add_child(&mut self, new: ChildLaunches) {
        let children = &mut self.outcome.profile.children;
        let shape = |it: &ChildLaunches| (it.grid, it.block, it.dynamic_shared_bytes);
        let alike =
            children.iter().position(|it| shape(it) == shape(&new) && (&it.at, &it.kernel) == (&new.at, &new.kernel));
        let Some(place) = alike.or((children.len() > MOST_KINDS).then_some(MOST_KINDS)) else {
            return children.push(new);
        };
        let threads = |it: &ChildLaunches| volume(it.grid).saturating_mul(volume(it.block));
        let known = &mut children[place];
        let (calls, mut total) = (known.calls + 1, known.total);
        total += new.total;
        if threads(&new) > threads(known) {
            *known = new;
        }
        (known.calls, known.total) = (calls, total);
    }

    pub(super) fn finish(self, nodes: &[Node], stop: Option<Stop>) -> Outcome {
        let Self { mut outcome, lines, .. } = self;
        outcome.profile.lines = lines.into_values().collect();
        outcome.touched.iter_mut().for_each(|it| it.ranges = merged(std::mem::take(&mut it.ranges)));
        outcome.findings.sort_by_key(|finding| !finding.is_error());
        if let Some(spread) = &mut outcome.profile.spread {
            [spread.working_blocks, spread.working_threads] = width(nodes).0;
        }
        Outcome { stop, ..outcome }
    }
}

/// Siblings add up if they are in different streams. Of those that take turns, and of a parent and its children, the widest counts.
fn width(nodes: &[Node]) -> Width {
    let mut streams = FxHashMap::<usize, FxHashMap<_, Width>>::default();
    let mut widths = Vec::from_iter(nodes.iter().map(|node| node.width));
    for (number, node) in nodes.iter().enumerate().rev() {
        let children = streams.remove(&number).into_iter().flatten();
        let at_once = children.fold(Width::default(), |all, (_, width)| all.join(width, u64::saturating_add));
        let own = widths[number].join(at_once, u64::max);
        let known = match node.place.stream {
            Some(stream) => streams.entry(node.parent).or_default().entry(stream).or_default(),
            None => &mut widths[node.parent],
        };
        *known = known.join(own, u64::max);
    }
    widths[0]
}
