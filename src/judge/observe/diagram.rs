//! A job in words, for the report.

use super::coefficients;
use super::job::{Input, Job, JobData};
use super::trace::{Flow, Launch, Writer, length};
use crate::model::evidence::volume;
use crate::model::result::{JobBox, JobDiagram, JobState};
use crate::model::values::Element;
use crate::util::text::{grouped, sides};

const MOST_BOXES: usize = 8;
const SHOWN_VALUES: usize = 4;

pub fn shape(grid: [u32; 3], block: [u32; 3]) -> String {
    let plural = |sides| if volume(sides) == 1 { "" } else { "s" };
    format!("{} block{} of {} thread{}", sides(grid), plural(grid), sides(block), plural(block))
}

/// "`a` (f.cu:3) and `b` (f.cu:4)"
pub fn launches_in_words(flow: &Flow, job: &Job) -> String {
    let name = |launch: &Launch| {
        format!("`{}`{}", launch.start.kernel, launch.at().map(|at| format!(" ({at})")).unwrap_or_default())
    };
    let mut names: Vec<String> = Vec::new();
    for name in job.steps(flow).map(name) {
        names.extend((!names.contains(&name) && names.len() < MOST_BOXES).then_some(name));
    }
    match names.split_last() {
        Some((last, others @ [_, ..])) => format!("{} and {last}", others.join(", ")),
        _ => names.concat(),
    }
}

pub fn draw(flow: &Flow, job: &Job, title: String, state: JobState, outcome: String) -> JobDiagram {
    let steps: Vec<&Launch> = job.steps(flow).collect();
    let launch = |alike: &[&Launch]| {
        let times = if alike.len() > 1 { format!(", {} times", grouped(alike.len() as u64)) } else { String::new() };
        JobBox {
            name: alike[0].start.kernel.clone(),
            detail: shape(alike[0].start.grid, alike[0].start.block) + &times,
            at: alike[0].at(),
        }
    };
    let alike = steps.chunk_by(|a, b| (&a.start.id.site, a.start.grid) == (&b.start.id.site, b.start.grid));
    let (inputs, outputs) = match job.data.as_ref().filter(|_| state != JobState::Unknown) {
        Some(data) => (
            data.inputs
                .iter()
                .enumerate()
                .map(|(at, input)| named_input(flow, data, at, input))
                .chain(passed(data))
                .collect(),
            vec![named_output(flow, data)],
        ),
        None => buffers(flow, job),
    };
    JobDiagram { title, state, outcome, inputs, launches: alike.map(launch).take(MOST_BOXES).collect(), outputs }
}

fn values(element: Element, count: u64, bytes: &[u8]) -> String {
    let shown = Vec::from_iter(bytes.chunks_exact(element.bytes()).take(SHOWN_VALUES).map(|value| element.show(value)));
    let more = if count > shown.len() as u64 { ", …" } else { "" };
    format!("{} × {}: {}{more}", grouped(count), format!("{element:?}").to_lowercase(), shown.join(", "))
}

fn origin(writer: Writer) -> &'static str {
    match writer {
        Writer::Upload => "copied from the host",
        Writer::Host => "written by the host",
        Writer::Memset => "set by a memset",
        Writer::Launch(_) => "made by a kernel",
    }
}

fn named_input(flow: &Flow, data: &JobData, at: usize, input: &Input) -> JobBox {
    let (task, version) = (&data.task, &flow.versions[input.version]);
    let contents = input.contents(flow, task.input_bytes(at)).unwrap_or_default();
    let name = format!("{}, {}", task.reference.inputs[at], origin(version.writer));
    JobBox { name, detail: values(task.input_element(at), task.sizes.counts[at], &contents), at: version.at.clone() }
}

fn passed(data: &JobData) -> Option<JobBox> {
    coefficients::in_words(&data.task).map(|detail| JobBox { name: "passed to a launch".into(), detail, at: None })
}

fn named_output(flow: &Flow, data: &JobData) -> JobBox {
    let (element, written) = (data.task.output().element, data.output.written(flow));
    let count = written.len().min(data.expected.len()) / element.bytes();
    JobBox {
        name: data.task.output_name().to_owned(),
        detail: values(element, count as u64, &written),
        at: data.output.at.clone(),
    }
}

/// Without a type to go by, the first words are shown as integers, or as floats where they look like such.
fn buffers(flow: &Flow, job: &Job) -> (Vec<JobBox>, Vec<JobBox>) {
    let describe = |name: &str, version: usize, range: &std::ops::Range<u64>| {
        let version = &flow.versions[version];
        let bytes = version.slice(range).unwrap_or_default();
        let words = || bytes.chunks_exact(4).take(SHOWN_VALUES);
        let is_float = words().any(|word| (1e-6..1e9).contains(&Element::F32.number(word).abs()));
        let shown = Vec::from_iter(words().map(|word| if is_float { Element::F32 } else { Element::I32 }.show(word)))
            .join(", ");
        let detail = format!(
            "{} bytes{}{shown}",
            grouped(length(range)),
            if shown.is_empty() { "" } else { ", whose first words are " }
        );
        JobBox { name: name.to_owned(), detail, at: version.at.clone() }
    };
    let mut inputs: Vec<JobBox> = Vec::new();
    for piece in job.steps(flow).flat_map(Launch::pieces_read) {
        let version = &flow.versions[piece.version];
        let is_own = version.launch().is_some_and(|launch| job.launches.contains(&launch));
        let described =
            (!is_own && version.at.is_some()).then(|| describe(origin(version.writer), piece.version, &piece.range));
        inputs.extend(described.filter(|new| inputs.len() < MOST_BOXES && !inputs.contains(new)));
    }
    let output = |(write, version): &(crate::model::evidence::step::BufferUse, usize)| {
        let is_taken = flow.downloads_of(job.last()).any(|download| download.piece.version == *version);
        describe(if is_taken { "reaches the host" } else { "stays on the device" }, *version, &write.range)
    };
    (inputs, flow.launches[job.last()].writes.iter().take(MOST_BOXES).map(output).collect())
}
