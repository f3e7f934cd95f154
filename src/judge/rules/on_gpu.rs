//! `on_gpu`: the answer is computed by kernels: it depends on the input through them, and on little that the host has made.

use super::library;
use super::parallel::MIN_VALUES;
use super::rule::{Flag, Needs, Rule, key};
use super::traffic::Traffic;
use super::work::{is_partly_hidden, launches};
use crate::assignment::rule::Key;
use crate::judge::call_run::CallRun;
use crate::judge::observe::{self, ObservedJob};
use crate::judge::part_runs::PartRuns;
use crate::judge::project::Tested;
use crate::judge::traces::{FEW_BYTES, FEW_WORDS};
use crate::judge::verdict::Verdict;
use crate::model::evidence::{Action, Dependence, Event, Finding, Location, MemoryKind, Reason, Severity, Spoil};
use crate::util::error::Error;
use crate::util::text::grouped;
use serde::Deserialize;
use std::ops::Range;

/// The host may add a byte for this many values. Sums of blocks and warps stay below that, and a bit per value does not.
const VALUES_PER_BYTE: u64 = 12;
/// The share of an answer that the host may make, such as the few values after the last whole block.
const HOSTS_SHARE: f64 = 1.0 / 32.0;
/// An order that does not depend on the values has next to none of the answer's stretches.
const ARRANGED_SHARE: f64 = 0.75;
/// A seed gives a thread far more instructions than this for each word, and a point that the host has drawn gives fewer.
const INSTRUCTIONS_PER_WORD: u64 = 64;
/// A number that is this share of the answer before any kernel has run holds some of it. An estimate of pi from
/// the misses starts at 4, which is just outside.
const KNOWN_SHARE: Range<f64> = HOSTS_SHARE..1.25;
/// Such calls cost little to trace, and what the host does with a remainder is a large share of them.
const TINY: Range<u64> = MIN_VALUES..2048;

pub const KEY: Key = key::<OnGpu>("on_gpu = true");
pub const ON_GPU: &dyn Rule = &OnGpu(Flag);

#[derive(Debug, Deserialize)]
struct OnGpu(Flag);

impl Rule for OnGpu {
    fn needs(&self) -> Needs {
        Needs { traced_values: TINY, printers: true, ..Needs::default() }
    }

    fn check_call(&self, call: &CallRun, runs: &PartRuns, verdict: &mut Verdict) -> Result<(), Error> {
        check(call, runs, verdict)
    }

    fn check_cases(&self, _: &[&CallRun], _: &mut bool, _: &mut Verdict) {}

    fn check_part(&self, runs: &PartRuns, verdict: &mut Verdict) -> Result<(), Error> {
        if runs.inspection()?.is_none() {
            runs.real_size()?.iter().take(1).for_each(|call| check_untraced(call, verdict));
        }
        Ok(())
    }

    fn check_job(&self, observed: &ObservedJob, verdict: &mut Verdict) {
        let (flow, job) = (&observed.trace.flow, observed.job);
        if observed.is_printed && observed.trace.simulated {
            return observe::check_drawn_on_gpu(flow, job, verdict);
        }
        if let Some((upload, true)) = job.data.as_ref().and_then(|data| observe::help_from_host(flow, job, data)) {
            let message = "data goes to the host between two kernels and comes back, so a person has to judge how much is done there";
            verdict.doubts.push(Finding { severity: Severity::Warning, ..observe::not_on_gpu(message).at(upload) });
        }
    }

    /// It takes another run, so one test stands for all.
    fn check_test(&self, _: &Tested, _: &mut Verdict) {}

    fn check_tested_part(&self, test: &Tested, verdict: &mut Verdict) -> Result<(), Error> {
        test.without_kernels().map(|found| verdict.absorb(found))
    }
}

enum Objection {
    Fails(String, Option<Location>),
    Doubt(String, Option<Location>),
}

fn check(record: &CallRun, part_runs: &PartRuns, verdict: &mut Verdict) -> Result<(), Error> {
    // A case with nothing to compute needs no kernel.
    if !record.planned.is_typical() && record.planned.work() == 0 {
        return Ok(());
    }
    match objection(record, part_runs)? {
        Some(Objection::Fails(why, at)) => verdict.findings.push(
            Finding::error(Reason::NotOnGpu, format!("the answer is right, but {why}"))
                .hint("let kernels compute the result; the host only starts them and moves data")
                .at(at.or_else(|| record.last_work())),
        ),
        Some(Objection::Doubt(why, at)) => verdict.doubts.push(
            Finding::warning(Reason::NotOnGpu, format!("{why}, so a person has to judge how much the host does"))
                .at(at.or_else(|| record.last_work())),
        ),
        None => {}
    }
    Ok(())
}

/// The host makes a few values of the answer, such as those that are left over after whole vectors.
fn of_stray_values(trace: &Dependence, record: &CallRun, part_runs: &PartRuns) -> Result<Option<Objection>, Error> {
    let is_hosts = trace.downloads.missing_stretches > 0.0 && part_runs.share_without_kernels(record, trace)? > 0.0;
    Ok(is_hosts.then(|| Objection::Doubt("some values of the answer are the same when no kernel runs".into(), None)))
}

fn objection(record: &CallRun, part_runs: &PartRuns) -> Result<Option<Objection>, Error> {
    if launches(record.evidence()).is_empty() && !is_partly_hidden(record) && !library::is_used(record.evidence()) {
        return Ok(Some(Objection::Fails("no kernel was launched".into(), None)));
    }
    let Some(typical) = part_runs.typical()?.filter(|_| record.planned.part.prints().is_none()) else {
        return Ok(None);
    };
    if !std::ptr::eq(record, typical) {
        let strays = |trace| Traffic::of(record).strays_from(Traffic::of(typical), &trace);
        if record.planned.values() < MIN_VALUES {
            return Ok(None);
        } else if !part_runs.dependence(typical)?.is_some_and(strays) {
            let is_traced = record.report.dependence.as_ref().is_some_and(|trace| !trace.is_cut);
            // A launch's arguments all count as needed, and so would the unused end of their last batch.
            let copies_its_input = record.evidence().figure("bytes_to_device") >= record.planned.values();
            let trace = if is_traced && copies_its_input { part_runs.dependence(record)? } else { None };
            let Some(trace) = trace else { return Ok(None) };
            let found = of_uploads(&trace, record.planned.values());
            return if found.is_some() { Ok(found) } else { of_stray_values(&trace, record, part_runs) };
        }
    }
    let Some(trace) = part_runs.dependence(record)? else {
        return Ok(Some(Objection::Doubt("the grader cannot trace what this answer depends on".into(), None)));
    };
    if trace.downloads.missing_stretches >= HOSTS_SHARE {
        let share = part_runs.share_without_kernels(record, &trace)?;
        if share >= HOSTS_SHARE {
            let part = if share > 0.95 { "it".into() } else { format!("{:.0}% of it", 100.0 * share) };
            return Ok(Some(Objection::Fails(
                format!("the host makes {part}: that is the same when no kernel runs"),
                None,
            )));
        }
        let is_near = |(idle, answer): &(f64, f64)| KNOWN_SHARE.contains(&(idle / answer));
        let returned = part_runs.returned_without_kernels(record)?.zip(record.returned);
        if let Some((idle, _)) = returned.filter(|pair| record.planned.values() == 0 && is_near(pair)) {
            return Ok(Some(Objection::Doubt(format!("it returns {idle:.4} even when no kernel runs"), None)));
        }
    }
    let records = part_runs.inspection()?.unwrap_or_default();
    let alike =
        || records.iter().filter(|other| other.planned.is_hidden() == record.planned.is_hidden()).chain([record]);
    let found = match record.planned.values() {
        0 => of_samples(
            &trace,
            record,
            alike().max_by_key(|it| it.evidence().figure("thread_instructions")).unwrap_or(record),
        ),
        1..MIN_VALUES => None,
        values => {
            let largest = alike().max_by_key(|it| it.planned.values()).unwrap_or(record);
            // What kernels write to memory that the host shares is in no timeline.
            let taken = match Traffic::of(largest).downloaded / largest.planned.values() as f64 {
                0.0 => trace.downloads.bytes as f64 / values as f64,
                copied => copied,
            };
            let is_seen = !library::is_used(record.evidence()) && !trace.is_cut;
            of_uploads(&trace, values)
                .or_else(|| of_downloads(&trace, values, taken))
                .or_else(|| of_idleness(&trace, record).filter(|_| is_seen))
        }
    };
    if found.is_none() && ignores_its_downloads(&trace, record, part_runs)? {
        let why = "the answer stays the same when the grader changes what the host takes from the kernels";
        return Ok(Some(Objection::Doubt(why.into(), trace.downloads.at)));
    }
    Ok(found.map(|objection| match objection {
        Objection::Fails(why, at) if trace.is_cut => Objection::Doubt(format!("it may be that {why}"), at),
        objection => objection,
    }))
}

/// This is no failure, since a host that falls back on its own answer after a failed check does the same.
fn ignores_its_downloads(trace: &Dependence, record: &CallRun, part_runs: &PartRuns) -> Result<bool, Error> {
    let downloads = &trace.downloads;
    // A short answer can stand in a download by chance, and no distortion changes a zero.
    if !downloads.taken.is_empty() && downloads.answer_values >= MIN_VALUES {
        part_runs.survives(record, Spoil::Stretches(downloads.taken.clone()))
    } else if record.planned.values() == 0 && downloads.bytes > 0 && record.returned.is_some_and(|it| it != 0.0) {
        part_runs.survives(record, Spoil::Everything)
    } else {
        Ok(false)
    }
}

fn of_uploads(Dependence { uploads, downloads, .. }: &Dependence, values: u64) -> Option<Objection> {
    let (at, made) = (uploads.at.clone(), uploads.made_bytes);
    let sent =
        if uploads.input_values == 0 { 1.0 } else { uploads.input_values_sent as f64 / uploads.input_values as f64 };
    let only = format!("only {:.0}% of the input reaches the kernels that make it", 100.0 * sent);
    if made >= FEW_BYTES.max(values / VALUES_PER_BYTE) {
        // Of random values, nearly every byte changes with the input.
        return Some(match sent < 0.5 && 8 * made >= 5 * uploads.input_bytes {
            true => Objection::Doubt("the host sends other values than the input's".into(), at),
            false => {
                let why = format!(
                    "the CPU has worked on what is sent here: the answer needs {} bytes that it computes from the {} values",
                    grouped(made),
                    grouped(values)
                );
                Objection::Fails(why, at)
            }
        });
    }
    if uploads.arranged_share >= ARRANGED_SHARE {
        Some(Objection::Fails("the host puts the values in the answer's order before it sends them".into(), at))
    } else if uploads.returned_bytes >= values {
        Some(Objection::Doubt("the data goes to the host between two kernels and comes back".into(), at))
    } else if uploads.words_from_input >= FEW_WORDS {
        Some(Objection::Doubt("the host takes the input, and the answer needs what it works out from it".into(), at))
    } else if sent < 0.6 {
        Some(Objection::Fails(only, at.or(downloads.at.clone())))
    } else {
        (sent < 0.875).then(|| Objection::Doubt(format!("the answer is right, but {only}"), at))
    }
}

/// `taken` is the bytes that the host takes for each value in the largest case.
fn of_downloads(Dependence { downloads, effort, .. }: &Dependence, values: u64, taken: f64) -> Option<Objection> {
    if downloads.missing_stretches < 0.125 || taken < 1.0 / VALUES_PER_BYTE as f64 || downloads.bytes < FEW_BYTES {
        return None;
    }
    let (at, answer) = (downloads.at.clone(), downloads.answer_values);
    let takes = format!(
        "the host takes {} bytes for {} values and makes the answer of them",
        grouped(downloads.bytes),
        grouped(values)
    );
    let is_shorter = 4 * answer <= 3 * values;
    // Sums of many blocks' bins can be as large as a small input.
    let takes_every_value = taken >= if 64 * answer >= values { 1.0 } else { 2.0 };
    match is_shorter {
        true if takes_every_value => Some(Objection::Fails(takes, at)),
        false if downloads.missing_values < 0.125 => None,
        false if effort.work > 0 && effort.arithmetic == 0 => Some(Objection::Fails(takes, at)),
        _ => Some(Objection::Doubt(takes, at)),
    }
}

/// A search needs few of its steps, so little work counts only where the host has seen the input and supplied something.
fn of_idleness(trace: &Dependence, record: &CallRun) -> Option<Objection> {
    let values = record.planned.values();
    let has_seen_input = record.evidence().figure("bytes_to_host") >= values && trace.uploads.input_values == 0;
    let has_supplied = trace.uploads.made_bytes > 0 || !trace.is_from_input;
    let is_idle = 4 * trace.effort.work < values && has_seen_input && has_supplied;
    let is_unrelated = !trace.is_from_input && record.planned.is_typical() && record.output_values >= MIN_VALUES;
    let why = "no kernel computes it from the input".to_owned();
    (is_idle || is_unrelated).then(|| Objection::Fails(why, trace.uploads.at.clone()))
}

/// Without an input the host may send seeds, but not something for each sample.
fn of_samples(trace: &Dependence, record: &CallRun, busiest: &CallRun) -> Option<Objection> {
    let (made, at) = (trace.uploads.made_bytes, trace.uploads.at.clone());
    let is_fed = |instructions: u64, bytes: u64| 4 * instructions < INSTRUCTIONS_PER_WORD * bytes;
    if made < 64 * FEW_BYTES || !is_fed(trace.effort.work, made) {
        return None;
    }
    let why = format!("the kernels do little with each of the {} bytes that the host makes for them", grouped(made));
    let [instructions, sent] = ["thread_instructions", "bytes_to_device"].map(|name| busiest.evidence().figure(name));
    if record.evidence().figure("bytes_to_device") < made {
        Some(Objection::Doubt(why, at))
    } else {
        (sent >= 4 * made && is_fed(instructions, sent)).then_some(Objection::Fails(why, at))
    }
}

/// Without the simulator's trace, an upload into the grader's buffers cannot be told from the host's own answer.
fn check_untraced(record: &CallRun, verdict: &mut Verdict) {
    let is_graders = |address: &u64| record.report.buffers.iter().any(|buffer| buffer.contains(address));
    let uploads = |event: &&Event| matches!(&event.action, Action::Copy { from, to, .. } if from.kind != MemoryKind::Device && to.kind == MemoryKind::Device && is_graders(&to.address));
    if let Some(upload) = record.evidence().timeline.iter().find(uploads) {
        let message = "the answer is copied from the host, so a person has to judge where it was computed";
        verdict.doubts.push(Finding::warning(Reason::NotOnGpu, message).at(upload.at.clone()));
    }
}
