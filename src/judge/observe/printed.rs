//! Jobs whose answer is a printed number. It must follow the device's result: when what comes back is changed,
//! the number must change with it.

use super::confirm::not_on_gpu;
use super::job::{Job, State};
use super::sampling::Sampling;
use super::trace::{Flow, Place, Trace, Writer, length};
use crate::judge::Judge;
use crate::judge::process::{Ending, Paused, Program, Watcher};
use crate::judge::verdict::Verdict;
use crate::model::evidence::step::{LaunchStart, Resume, Step};
use crate::model::evidence::{Finding, Reason};
use crate::model::values::distortion::{distorted, nudged};
use crate::util::error::Error;
use crate::util::text::grouped;
use std::collections::BTreeSet;

/// Drawing a sample takes more than this for each byte of a seed. Testing one that the host drew takes less.
const LEAST_INSTRUCTIONS_PER_UPLOADED_BYTE: u64 = 16;
/// No estimate from fewer instructions is close by more than luck.
const LEAST_INSTRUCTIONS: u64 = 20_000;
const MOST_LINES: usize = 100_000;

/// One for each launch whose results the host takes or that prints, with the launches that it depends on.
pub fn jobs<'a>(trace: &Trace) -> Vec<Job<'a>> {
    let flow = &trace.flow;
    let is_last = |&index: &usize| {
        let launch = &flow.launches[index];
        launch.printed || launch.errors().next().is_some() || !results(flow, index).is_empty()
    };
    let job = |last| Job {
        launches: flow.ancestors(last, false, |_| true).into_iter().collect(),
        data: None,
        state: State::Right,
        findings: Vec::new(),
    };
    let mut jobs: Vec<Job> = (0..flow.launches.len()).filter(is_last).map(job).collect();
    // A launch with a mistake is a job of its own only if no other needs it.
    let needed = BTreeSet::from_iter(jobs.iter().flat_map(|job| job.launches[..job.launches.len() - 1].to_vec()));
    jobs.retain(|job| !needed.contains(&job.last()) || !results(flow, job.last()).is_empty());
    jobs.iter_mut().for_each(|job| job.findings.extend(super::transfers::missing_upload(trace, job)));
    jobs
}

/// What the host takes of a launch's writes. What another kernel reads in managed memory is not meant for the host.
pub fn results(flow: &Flow, index: usize) -> Vec<Place> {
    let launch = &flow.launches[index];
    let is_taken = |version: usize| {
        let is_copy = |other: usize| other != version && launch.writes.iter().all(|(_, own)| *own != other);
        flow.downloads_of(index).any(|it| {
            (it.piece.version == version || is_copy(it.piece.version))
                && (it.copied.is_some() || !flow.is_passed_on(index, version))
        })
    };
    let taken = launch.writes.iter().filter(|(_, version)| is_taken(*version));
    taken.map(|(write, _)| launch.place(write.buffer, write.range.clone().into())).collect()
}

/// Changes a job's results after each launch like its last, or what that launch is to print before it.
struct Distorter {
    after: Vec<Place>,
    before: Vec<Place>,
    distortion: fn(&[u8]) -> Vec<u8>,
    budget: u64,
    running: Option<LaunchStart>,
}

impl Watcher for Distorter {
    fn step(&mut self, step: Step, memory: &mut Paused) -> Result<Resume, Error> {
        let (places, resume) = match step {
            Step::BeforeLaunch(start) => {
                self.running = Some(start);
                (&self.before, Resume::Within(self.budget))
            }
            Step::AfterLaunch(_) => (&self.after, Resume::Go),
            Step::AfterCopy(_) | Step::Refused(_) | Step::Library(_) => return Ok(Resume::Go),
        };
        let Some(start) = &self.running else { return Ok(resume) };
        for area in places.iter().filter(|place| place.launch == start.id).filter_map(|place| place.within(start)) {
            memory.read(area).inspect(|bytes| _ = memory.write(area, &(self.distortion)(bytes)));
        }
        Ok(resume)
    }
}

/// A line's words without its numbers, and the numbers.
fn split(line: &str) -> (String, Vec<f64>) {
    let (mut words, mut numbers, mut rest) = (String::new(), Vec::new(), line);
    while let Some(first) = rest.chars().next() {
        let span = rest.bytes().take(400).take_while(|byte| b"0123456789.eE+-naif".contains(byte)).count();
        let may_start = first.is_ascii_digit() || first == '-' || !words.ends_with(char::is_alphabetic);
        let number =
            (1..=span).rev().filter(|_| may_start).find_map(|end| Some((rest[..end].parse::<f64>().ok()?, end)));
        numbers.extend(number.map(|(value, _)| value));
        words.extend((number.is_none() && !first.is_whitespace()).then_some(first));
        rest = &rest[number.map_or(first.len_utf8(), |(_, end)| end)..];
    }
    (words, numbers)
}

/// The last lines hold the result, if a program prints its samples first.
fn lines(text: &str) -> Vec<(String, Vec<f64>)> {
    let mut lines: Vec<_> =
        text.lines().rev().take(MOST_LINES).map(split).filter(|(_, numbers)| !numbers.is_empty()).collect();
    lines.reverse();
    lines
}

#[derive(Debug, PartialEq)]
enum Followed {
    /// This near number changed with the device's result.
    Yes(f64),
    /// This is the nearest of those that changed.
    Far(f64),
    No,
    /// The near number's line was not printed again.
    Unclear,
}

/// A number has changed if it has moved by more than `least`.
fn compare(own: &str, distorted: &str, (near, within): (f64, f64), least: f64) -> Followed {
    let (own, mut again) =
        (lines(own), std::collections::HashMap::<String, std::collections::VecDeque<Vec<f64>>>::new());
    lines(distorted).into_iter().for_each(|(words, numbers)| again.entry(words).or_default().push_back(numbers));
    let is_near = |number: f64| (number - near).abs() <= within;
    // Lines whose words change too, as "ok" does to "FAILED", are told by how they begin.
    let start = |words: &str| words.chars().take(6).collect::<String>();
    let (mut changed, mut is_unclear) = (Vec::new(), false);
    for (words, numbers) in &own {
        let key = again
            .get_key_value(words)
            .map(|(key, _)| key)
            .or_else(|| {
                again
                    .keys()
                    .filter(|other| start(other) == start(words) && own.iter().all(|(known, _)| known != *other))
                    .min()
            })
            .cloned();
        match key.and_then(|key| again.get_mut(&key)?.pop_front()) {
            Some(others) => changed.extend(
                numbers
                    .iter()
                    .zip(others)
                    .filter(|&(&own, other)| (own - other).abs() > least || other.is_nan())
                    .map(|(own, _)| *own),
            ),
            None => is_unclear |= numbers.iter().copied().any(is_near),
        }
    }
    match changed.into_iter().min_by(|a, b| (a - near).abs().total_cmp(&(b - near).abs())) {
        Some(number) if is_near(number) => Followed::Yes(number),
        _ if is_unclear => Followed::Unclear,
        Some(number) => Followed::Far(number),
        None => Followed::No,
    }
}

/// A program that is to print a number within some distance of the answer.
pub struct Printer<'a> {
    pub judge: &'a Judge<'a>,
    pub program: &'a Program<'a>,
    pub trace: &'a Trace,
    pub near: f64,
    pub within: f64,
}

impl Printer<'_> {
    /// What it prints when these places are changed.
    fn run(&self, after: &[Place], before: &[Place], distortion: fn(&[u8]) -> Vec<u8>) -> Result<String, Error> {
        let budget = Sampling::budget_for_samples(self.judge);
        let mut distorter =
            Distorter { after: after.to_vec(), before: before.to_vec(), distortion, budget, running: None };
        let ended = self.judge.on_device(|card| self.judge.watch(self.program, card, &mut distorter))?;
        if let Ending::Troubled(trouble) = ended.how { Err(trouble.into()) } else { Ok(ended.stdout) }
    }

    fn undisturbed(&self) -> Result<String, Error> {
        let is_other_device = self.trace.simulated && self.judge.machine.gpu().is_some();
        if is_other_device { self.run(&[], &[], distorted) } else { Ok(self.trace.ended.stdout.clone()) }
    }

    /// Whether the printed number changes with one place that `job` writes, as do the other launches from its line.
    pub fn uses(&self, job: &Job, place: &Place) -> Result<bool, Error> {
        let site = &self.trace.flow.launches[job.last()].start.id.site;
        let alike = self.trace.flow.launches.iter().filter(|launch| launch.start.id.site == *site);
        let places = Vec::from_iter(alike.map(|launch| Place { launch: launch.start.id.clone(), ..place.clone() }));
        let changed = self.run(&places, &[], distorted)?;
        let followed = compare(&self.undisturbed()?, &changed, (self.near, self.within), 2.0 * self.within);
        Ok(matches!(followed, Followed::Yes(_) | Followed::Unclear))
    }
}

/// Whether the program prints a number near the answer that follows from `jobs`, which are of one kind.
pub fn verdict(printer: &Printer, jobs: &[&Job]) -> Result<Verdict, Error> {
    let Printer { trace, near, within, .. } = *printer;
    let (flow, own) = (&trace.flow, printer.undisturbed()?);
    let printing = jobs.iter().map(|job| &flow.launches[job.last()]).filter(|launch| launch.printed);
    let before = Vec::from_iter(
        printing
            .flat_map(|launch| launch.reads.iter().map(|read| launch.place(read.buffer, read.range.clone().into()))),
    );
    let is_printed_by_kernel = jobs.iter().any(|job| flow.launches[job.last()].printed);
    let after = Vec::from_iter(jobs.iter().flat_map(|job| results(flow, job.last())));
    let before = if after.is_empty() { before } else { Vec::new() };
    let last = jobs.last().map(|job| &flow.launches[job.last()]);
    let at = jobs
        .last()
        .and_then(|job| flow.downloads_of(job.last()).last())
        .and_then(|it| it.at.clone())
        .or_else(|| last?.at());
    let wanted = format!("within {within} of {near:.6}");
    let has_near = lines(&own).iter().flat_map(|(_, numbers)| numbers).any(|number| (number - near).abs() <= within);
    let mut followed = compare(&own, &printer.run(&after, &before, distorted)?, (near, within), 2.0 * within);
    if followed == Followed::Unclear
        && let nudged @ Followed::Yes(_) = compare(&own, &printer.run(&after, &before, nudged)?, (near, within), 0.0)
    {
        followed = nudged;
    }
    let (finding, is_sure) = match followed {
        Followed::Yes(number) => {
            return Ok(Verdict {
                facts: vec![format!("it prints {number}, which follows the kernels' result")],
                ..Verdict::default()
            });
        }
        Followed::Unclear => (
            Finding::error(Reason::WrongOutput, "with other results the program leaves out the line of its estimate"),
            false,
        ),
        _ if has_near && is_printed_by_kernel => (
            Finding::error(
                Reason::WrongOutput,
                "a kernel prints the estimate, and the grader cannot tell where it comes from",
            ),
            false,
        ),
        Followed::Far(number) if !has_near || (number - near).abs() < near.abs() => (
            Finding::error(Reason::WrongOutput, format!("the program's estimate is {number}, which is not {wanted}")),
            true,
        ),
        _ if has_near => (
            not_on_gpu(&format!("the program prints a number {wanted}, but the same one whatever the kernels compute"))
                .hint("print the estimate that the kernels' result gives"),
            true,
        ),
        _ => (Finding::error(Reason::WrongOutput, format!("the program prints no number {wanted}")), true),
    };
    let finding = Finding { detail: trace.ended.last_lines.clone(), ..finding.at(at) };
    let doubt = || Finding {
        severity: crate::model::evidence::Severity::Warning,
        message: format!("{}, so a person has to look at it", finding.message),
        ..finding.clone()
    };
    Ok(if is_sure { vec![finding].into() } else { Verdict { doubts: vec![doubt()], ..Verdict::default() } })
}

/// The samples are drawn in kernels, and not on the host or not at all.
pub fn check_drawn_on_gpu(flow: &Flow, job: &Job, verdict: &mut Verdict) {
    let Some(profiles) = job.steps(flow).map(|launch| launch.profile.as_ref()).collect::<Option<Vec<_>>>() else {
        return;
    };
    let instructions: u64 =
        profiles.iter().map(|profile| profile.total.thread_instructions).fold(0, u64::saturating_add);
    let pieces = job.steps(flow).flat_map(|launch| launch.pieces_read());
    let is_hosts = |version: &super::trace::Version| {
        version.writer == Writer::Upload || (version.writer == Writer::Host && version.at.is_some())
    };
    let uploads = Vec::from_iter(pieces.filter(|piece| is_hosts(&flow.versions[piece.version])));
    let uploaded: u64 = uploads.iter().map(|piece| length(&piece.range)).sum();
    if instructions < LEAST_INSTRUCTIONS {
        let message = format!(
            "the kernels run only {} instructions, too few to draw the samples of such an estimate",
            grouped(instructions)
        );
        verdict.findings.push(not_on_gpu(&message).at(flow.launches[job.last()].at()));
    } else if instructions < uploaded.saturating_mul(LEAST_INSTRUCTIONS_PER_UPLOADED_BYTE) {
        let message = format!(
            "the host draws the samples: it sends {} bytes, and the kernels do little more than read them",
            grouped(uploaded)
        );
        let at = uploads
            .iter()
            .max_by_key(|piece| length(&piece.range))
            .and_then(|piece| flow.versions[piece.version].at.clone());
        verdict.findings.push(
            not_on_gpu(&message).at(at).hint("give each thread a generator of its own, and draw the samples there"),
        );
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::f64::consts::PI;

    #[test]
    fn only_a_near_number_that_changes_with_the_result_counts() {
        let follows = |own, distorted| compare(own, distorted, (PI, 0.01), 0.02);
        assert_eq!(follows("exact 3.14159\npi=3.139, ok", "exact 3.14159\npi=2.354, ok"), Followed::Yes(3.139));
        assert_eq!(follows("pi is about 3.145e+00 (PASSED)", "pi is about -nan (FAILED)"), Followed::Yes(3.145));
        assert_eq!(follows("exact 3.14159\ngot 0.785", "exact 3.14159\ngot 0.58"), Followed::Far(0.785));
        assert_eq!(follows("pi 3.141601", "pi 3.141607"), Followed::No);
        assert_eq!(follows("pi 3.1416", "too far off"), Followed::Unclear);
    }
}
