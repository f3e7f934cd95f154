//! Traces one call: tells the simulator's [`Flow`] all that crosses between host and device, and sums up at the end.

mod answer;
mod shared;
mod spoiler;
mod stores;
mod uploads;

pub use spoiler::Spoiler;

use crate::model::evidence::{Dependence, Location};
use crate::model::values::{Element, little_endian};
use crate::sim::flow::{Flow, Root};
use crate::sim::{Memory, Touched, junk};
use rustc_hash::FxBuildHasher;
use std::collections::{BTreeMap, HashMap};
use std::hash::BuildHasher;
use std::ops::Range;
use std::sync::Mutex;

/// Of uploads and downloads together.
const MOST_KEPT_BYTES: usize = 320 << 20;
/// Arguments of a launch that are larger than this carry data.
const LARGE_ARGUMENTS: usize = 256;
/// A download that is no larger holds a count or a flag, which can steer the host.
const SMALL_DOWNLOAD: usize = 64;

/// Values of the grader's own: an input or an answer.
pub struct Values {
    pub element: Element,
    pub bytes: Vec<u8>,
}

impl Values {
    fn count(&self) -> usize {
        self.bytes.len() / self.element.bytes()
    }
}

/// Bytes that went from one side to the other.
struct Crossing {
    /// `None` for a launch's arguments, which the flow does not follow.
    mark: Option<usize>,
    address: u64,
    bytes: Vec<u8>,
    at: Option<Location>,
    /// An upload: the same one in the rehearsal.
    rehearsed: Option<Vec<u8>>,
    /// A download: something of the input has reached it.
    holds_data: bool,
    /// A download: it takes the input itself from the device.
    is_input: bool,
}

/// The uploads of a call with other input, by line and in their order.
pub type Rehearsal = HashMap<Option<Location>, std::collections::VecDeque<Vec<u8>>>;

#[derive(Default)]
pub struct Tracing {
    pub flow: Mutex<Flow>,
    rehearsal: Rehearsal,
    uploads: Vec<Crossing>,
    /// How many of them came before the last launch.
    launched_uploads: usize,
    downloads: Vec<Crossing>,
    kept_bytes: usize,
    shared: shared::Snapshots,
    stores: stores::Stores,
    /// The lines whose stores the host has taken, and those that it has no use for.
    taken_lines: BTreeMap<u32, u64>,
    ignored_lines: Vec<u32>,
    is_detailed: bool,
    device_inputs: Vec<Range<u64>>,
    host_inputs: Vec<Values>,
    host_answers: Vec<Values>,
    /// The marks of the answers that end on the device, their lengths, and whether the input has reached them.
    device_answers: Vec<(usize, usize, bool)>,
}

fn bytes_in(memory: &Memory, range: &Range<u64>) -> Vec<u8> {
    let mut bytes = vec![0; (range.end - range.start) as usize];
    memory.read(range.start, &mut bytes).map_or(Vec::new(), |()| bytes)
}

impl Tracing {
    /// Only a detailed trace has lines to ignore.
    pub fn new(has_input: bool, rehearsal: Rehearsal, ignored_lines: Option<Vec<u32>>, memory: &Memory) -> Self {
        let (is_detailed, ignored_lines) = (ignored_lines.is_some(), ignored_lines.unwrap_or_default());
        let flow = Mutex::new(Flow::new(has_input));
        let mut tracing = Self { flow, rehearsal, ignored_lines, is_detailed, ..Self::default() };
        // What earlier calls left in shared memory is no upload of this one.
        tracing.shared.changes(memory);
        tracing
    }

    pub fn flow(&mut self) -> &mut Flow {
        self.flow.get_mut().unwrap_or_else(std::sync::PoisonError::into_inner)
    }

    fn has_room(&mut self, bytes: usize) -> bool {
        self.kept_bytes += bytes + size_of::<Crossing>();
        self.kept_bytes <= MOST_KEPT_BYTES
    }

    pub fn device_input(&mut self, range: Range<u64>, memory: &Memory) {
        self.shared.watch(&[range.start], memory);
        self.shared.settle(&range, memory);
        self.device_inputs.push(range.clone());
        self.flow().write(range, true);
    }

    /// A kernel may read an input in pinned memory where it lies, which counts as sending it.
    pub fn pinned_input(&mut self, address: u64, values: Values) {
        self.shared.forget(address);
        self.host_input(values);
    }

    /// For a call whose operands are not known beforehand.
    pub fn watch_all(&mut self, memory: &Memory) {
        self.shared.watch(&Vec::from_iter(memory.host_mapped().map(|whole| whole.start)), memory);
    }

    pub fn host_input(&mut self, values: Values) {
        if self.has_room(values.bytes.len()) {
            self.host_inputs.push(values);
        }
    }

    pub fn device_answer(&mut self, range: Range<u64>, values: usize) {
        let flow = self.flow();
        let (holds_data, mark) = (flow.holds_data(&range), flow.read(vec![range]));
        self.device_answers.push((mark, values, holds_data));
    }

    pub fn host_answer(&mut self, values: Values) {
        if self.has_room(values.bytes.len()) {
            self.host_answers.push(values);
        }
    }

    /// What is the same as in the rehearsal is no data.
    pub fn upload(&mut self, address: Option<u64>, mut bytes: Vec<u8>, at: &Option<Location>) {
        // Whether a record's padding is taken for junk depends on the values around it.
        junk::erase(&mut bytes);
        let rehearsed = self.rehearsal.get_mut(at).and_then(|earlier| earlier.pop_front());
        let is_data = rehearsed.as_ref() != Some(&bytes);
        let mark = address.map(|address| self.flow().write(address..address + bytes.len() as u64, is_data));
        if self.has_room(bytes.len()) {
            let address = address.unwrap_or(0);
            let (holds_data, is_input) = (is_data, false);
            self.uploads.push(Crossing { mark, address, bytes, at: at.clone(), rehearsed, holds_data, is_input });
        }
    }

    fn download(&mut self, range: Range<u64>, memory: &Memory, at: &Option<Location>) {
        if self.has_room((range.end - range.start) as usize) {
            for (part, line) in self.stores.within(&range) {
                let digest = self.taken_lines.entry(line).or_default();
                *digest = FxBuildHasher.hash_one((*digest, bytes_in(memory, &part)));
            }
            let used = self.stores.apart_from(&self.ignored_lines, &range);
            let (bytes, flow) = (bytes_in(memory, &range), self.flow());
            let (address, holds_data, mark) = (range.start, flow.holds_data(&range), Some(flow.read(used)));
            let is_input = self.device_inputs.iter().any(|input| input.contains(&address));
            self.downloads.push(Crossing {
                mark,
                address,
                bytes,
                at: at.clone(),
                rehearsed: None,
                holds_data,
                is_input,
            });
        }
    }

    /// Takes note of what the host has written to the memory that it shares with the device.
    pub fn catch_up(&mut self, memory: &Memory, at: &Option<Location>) {
        for (address, bytes) in self.shared.changes(memory) {
            self.upload(Some(address), bytes, at);
        }
    }

    pub fn before_launch(&mut self, arguments: &[u8], memory: &Memory, at: &Option<Location>) {
        self.shared.watch(&Vec::from_iter(arguments.chunks_exact(8).map(little_endian)), memory);
        self.catch_up(memory, at);
        if arguments.len() > LARGE_ARGUMENTS {
            self.upload(None, arguments.to_vec(), at);
        }
        self.launched_uploads = self.uploads.len();
    }

    /// The host can read whatever a kernel writes to memory that they share.
    pub fn after_launch(&mut self, touched: &[Touched], memory: &Memory, at: &Option<Location>) {
        self.shared.check_reads(touched, memory);
        if self.flow().has_no_input() {
            self.stores.note(touched);
        }
        for range in shared::written(touched, memory) {
            self.shared.settle(&range, memory);
            self.download(range, memory, at);
        }
    }

    /// A row of a copy or memset has been written. `ends` says whether its source and target are the device's.
    pub fn after_copy(
        &mut self,
        to: Range<u64>,
        from: Option<u64>,
        ends: [bool; 2],
        memory: &Memory,
        at: &Option<Location>,
    ) {
        if ends[1] {
            self.shared.watch(&[to.start], memory);
        }
        let (from, is_shared) = (from.map(|from| from..from + (to.end - to.start)), self.shared.settle(&to, memory));
        match (from, ends) {
            (None, _) => drop(self.flow().write(to, false)),
            (Some(from), [true, is_to_device]) => {
                if is_to_device || is_shared {
                    self.flow().copy(to.start, from.clone());
                }
                if !is_to_device || is_shared {
                    self.download(from, memory, at);
                }
            }
            (Some(_), [false, is_to_device]) if is_to_device || is_shared => {
                self.upload(Some(to.start), bytes_in(memory, &to), at)
            }
            _ => {}
        }
    }

    pub fn into_rehearsal(self) -> Rehearsal {
        let mut rehearsal = Rehearsal::new();
        self.uploads.into_iter().for_each(|upload| rehearsal.entry(upload.at).or_default().push_back(upload.bytes));
        rehearsal
    }

    /// `None` if too much has crossed to keep.
    pub fn finish(mut self) -> Option<Dependence> {
        if self.kept_bytes > MOST_KEPT_BYTES || self.shared.has_given_up() {
            return None;
        }
        let flow = std::mem::take(self.flow());
        // A count beside an array is not the answer that has to be accounted for.
        let on_device = self.device_answers.iter().map(|answer| answer.1).max().unwrap_or(0);
        let on_host = self.host_answers.iter().map(Values::count).max().unwrap_or(0);
        let is_on_host = self.device_answers.is_empty() || on_host > on_device.max(1);
        // An empty answer needs nothing of its input.
        let filled = self.host_answers.iter().filter(|answer| answer.count() > 0).count() as u64;
        let (filled, answers) = if is_on_host { (filled, self.host_answers.len().max(1) as u64) } else { (1, 1) };
        self.host_answers.retain(|answer| is_on_host && answer.count() >= on_host.min(2));
        let (mut downloads, sources) = answer::find(&self.host_answers, &self.downloads);
        downloads.lines = std::mem::take(&mut self.taken_lines);

        let mut main = HashMap::new();
        main.extend(self.device_answers.iter().map(|answer| (answer.0, Root::Answer)));
        let mut all = main.clone();
        let mut is_from_input = self.device_answers.iter().any(|answer| answer.2);
        for (download, root) in self.downloads.iter().zip(sources) {
            let is_small = download.bytes.len() <= SMALL_DOWNLOAD;
            main.extend(download.mark.map(|mark| (mark, root)));
            all.extend(download.mark.map(|mark| (mark, root.max(if is_small { Root::Used } else { Root::Unused }))));
            is_from_input |= root != Root::Unused && download.holds_data;
        }
        // The flow does not follow a launch's arguments.
        is_from_input |= self.uploads.iter().any(|upload| upload.mark.is_none() && upload.holds_data);
        let sorted = uploads::Sorted::new(&self.uploads, self.launched_uploads, &self.host_inputs);
        let slice = |roots: &HashMap<usize, Root>| {
            flow.slice(|mark| roots.get(&mark).copied().unwrap_or(Root::Unused), |mark| sorted.is_derived(mark))
        };
        let mut dependence = Dependence { is_cut: flow.is_cut(), downloads, is_from_input, ..Dependence::default() };
        let needed = (!flow.is_cut()).then(|| slice(&all));
        if let Some(needed) = &needed {
            (dependence.effort, dependence.feeding) = (flow.effort(needed), flow.feeding(needed));
            dependence.feeding.exchanges = self.is_detailed.then(|| flow.exchanges(needed));
            dependence.feeding.distinct_work = flow.has_no_input().then_some(dependence.effort.distinct_work);
        }
        dependence.uploads = sorted.sum(needed.as_ref(), &self.downloads, &self.host_answers);
        if needed.is_some() && dependence.uploads.made_bytes + dependence.uploads.returned_bytes > 0 && main != all {
            // A check of the device's answer against the host's ends in a small download too.
            dependence.uploads = sorted.sum(Some(&slice(&main)), &self.downloads, &self.host_answers);
        }
        dependence.uploads.input_values = dependence.uploads.input_values * filled / answers;
        Some(dependence)
    }
}

/// Gives the bits of a value in another type, if it fits there.
type Encode = Box<dyn Fn(&[u8]) -> Option<u64>>;

/// Numbers as a program may carry them: as they are, narrower, or in another type. Each comes with its width.
fn encodings(element: Element) -> impl Iterator<Item = (usize, Encode)> {
    let converted =
        [Element::I32, Element::I64, Element::F32, Element::F64].into_iter().filter(move |&to| to != element);
    let narrowed = [2, 1].into_iter().filter(move |&width| width < element.bytes() && !element.is_float());
    let same = (element.bytes(), Box::new(|value: &[u8]| Some(little_endian(value))) as Encode);
    let narrow = move |width: usize| {
        let limit = f64::from(1 << (8 * width));
        let fits = move |value: &[u8]| (-limit / 2.0..limit).contains(&element.number(value));
        (width, Box::new(move |value: &[u8]| fits(value).then(|| little_endian(&value[..width]))) as Box<_>)
    };
    let convert = move |to: Element| {
        let encode = move |value: &[u8]| Some(element.number(value)).filter(|&it| to.is_float() || to.holds(it));
        (to.bytes(), Box::new(move |value: &[u8]| encode(value).map(|it| little_endian(&to.encode(it)))) as Box<_>)
    };
    [same].into_iter().chain(narrowed.map(narrow)).chain(converted.map(convert))
}
