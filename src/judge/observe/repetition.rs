//! The rules about a series: enough runs, all right, each on other data, and free to overlap.

use super::job::{Job, State};
use super::observation::Observation;
use super::sampling::Sampling;
use super::series::{self, Tally};
use super::survey::Survey;
use crate::assignment::plan::Criterion;
use crate::judge::process::Ending;
use crate::judge::rules;
use crate::judge::verdict::Verdict;
use crate::model::evidence::{Finding, Reason};
use crate::util::error::Error;
use crate::util::text::grouped;

/// A series this short is simulated whole if nothing else shows how long it is.
const MOST_SIMULATED: usize = 24;

/// Says whether the job is one of a series at all.
pub fn check(
    observation: &Observation,
    criterion: &Criterion,
    job: &Job,
    wanted: usize,
    verdict: &mut Verdict,
    is_sampled: &mut bool,
) -> Result<bool, Error> {
    let (trace, flow) = (&observation.trace, &observation.trace.flow);
    let (last, kind) = (&flow.launches[job.last()], job.kind(flow));
    let members = Vec::from_iter(observation.jobs.iter().filter(|other| other.kind(flow) == kind));
    let mut tally = series::tally(flow, last);
    let is_cut = flow.has_estimates() || matches!(trace.ended.how, Ending::Stopped | Ending::Troubled(_));
    let reason = rules::of(criterion).find_map(|rule| rule.series_reason()).unwrap_or(Reason::Measurement);
    let too_few = |runs: usize| {
        let times = if runs == 1 { "once".to_owned() } else { format!("{} times", grouped(runs as u64)) };
        Finding::error(reason, format!("the job is run {times}, and {} runs are asked for", grouped(wanted as u64)))
            .at(last.at())
    };
    let is_unfinished =
        is_cut && series::endings(flow, last).any(|(launch, _)| launch.estimated || trace.ended.how == Ending::Stopped);
    let went_wrong = members.iter().any(|member| member.state != State::Right || member.has_errors(flow));
    let has_stopped_it =
        went_wrong && tally.runs > 1 && !last.start.id.site.default_stream && trace.ended.how != Ending::Exited(0);
    if tally.runs < wanted && !is_unfinished && !has_stopped_it {
        *verdict = match &trace.ended.how {
            Ending::Troubled(trouble) => trouble.clone().into(),
            _ => vec![too_few(tally.runs)].into(),
        };
        return Ok(false);
    }
    for member in &members {
        verdict.findings.extend(member.all_findings(flow).cloned());
        verdict.findings.extend(if let State::Wrong(wrong) = &member.state {
            Some(Finding::clone(wrong))
        } else {
            None
        });
    }
    verdict.findings.append(&mut tally.findings);
    if tally.runs > 1 && !verdict.fails() {
        rules::of(criterion).for_each(|rule| rule.check_series(observation, job, verdict));
    }
    if !verdict.is_open() || job.state != State::Right {
        return Ok(true);
    }
    let repeats_data =
        |tally: &Tally| tally.different < wanted && (tally.runs >= wanted || tally.different * 2 < tally.runs);
    let on_gpu = observation.judge.machine.gpu().filter(|_| !repeats_data(&tally));
    let followed = on_gpu
        .map(|_| series::follow(observation.judge, &observation.program, flow, &members, wanted))
        .transpose()?
        .flatten();
    let followed = followed.filter(|followed| followed.runs >= tally.runs.min(wanted) || !followed.findings.is_empty());
    let is_whole = followed.is_some() || !is_unfinished;
    let tally = followed.unwrap_or(tally);
    verdict.findings.extend(tally.findings.iter().cloned());
    if verdict.fails() {
        return Ok(true);
    }
    let is_short = tally.runs < wanted && (is_whole || trace.ended.how != Ending::Stopped);
    let is_its_length =
        if is_short && !is_whole { is_its_own_length(observation, job, tally.runs)? } else { Some(is_short) };
    if is_its_length == Some(true) {
        verdict.findings.push(too_few(tally.runs));
    } else if repeats_data(&tally) {
        let message = format!(
            "{} runs share {} different set{} of data, and each is to have its own",
            grouped(tally.runs as u64),
            tally.different,
            if tally.different == 1 { "" } else { "s" }
        );
        let at = last.source.and_then(|source| flow.versions[source.version].at.clone());
        verdict
            .findings
            .push(Finding::error(reason, message).at(at.or(last.at())).hint("give each run's generator another seed"));
    } else if is_its_length.is_none() {
        let message = format!(
            "the program ends after {} runs, perhaps because the simulator skipped some, so a person has to count them",
            tally.runs
        );
        verdict.doubts.push(Finding::warning(reason, message).at(last.at()));
    }
    *is_sampled = tally.checked < tally.runs.max(wanted);
    verdict.facts.push(match *is_sampled {
        true => format!("{} runs seen, of which {} were simulated", grouped(tally.runs as u64), tally.checked),
        false => {
            format!("{} right runs on {} sets of data", grouped(tally.runs as u64), grouped(tally.different as u64))
        }
    });
    Ok(true)
}

/// A program's own check may end it at the first skipped run. Then the length changes with the size of the sample.
fn is_its_own_length(observation: &Observation, job: &Job, runs: usize) -> Result<Option<bool>, Error> {
    let id = &observation.trace.flow.launches[job.last()].start.id;
    let runs_with = |sample: usize| -> Result<Option<usize>, Error> {
        let trace =
            Survey::new(observation.judge, Sampling::runs(sample as u64), &[]).run(&observation.program, None)?;
        let last = trace.flow.launches.iter().find(|launch| launch.start.id == *id);
        Ok(last
            .filter(|_| !matches!(trace.ended.how, Ending::Troubled(_)))
            .map(|last| series::tally(&trace.flow, last).runs))
    };
    Ok(match runs_with(1)? {
        Some(other) if other != runs => Some(false),
        _ if runs > MOST_SIMULATED => None,
        _ => runs_with(runs + 1)?.map(|other| other == runs),
    })
}
