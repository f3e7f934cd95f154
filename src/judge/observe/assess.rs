//! Applies a criterion's rules to one job that fits it.

use super::job::{Job, State};
use super::observation::Observation;
use super::trace::Trace;
use super::{diagram, repetition, transfers};
use crate::assignment::formula::Scope;
use crate::assignment::plan::{self, Criterion, JobAnswer};
use crate::assignment::whole_program::JobOutput;
use crate::judge::process::Ending;
use crate::judge::rules::{self, Work};
use crate::judge::verdict::Verdict;
use crate::model::evidence::{Evidence, Exchanges, Finding, Reason, Severity};
use crate::util::error::{Error, Trouble};

/// One job, as a rule sees it.
pub struct ObservedJob<'a, 'j> {
    /// The run of the whole program.
    pub trace: &'a Trace,
    pub job: &'a Job<'j>,
    /// Its evidence has the job's launches, and no other calls.
    pub work: Work<'a>,
    /// The simulator has counted figures for all of its launches, if perhaps not to their end.
    pub is_measured: bool,
    /// The answer is a number that the program prints.
    pub is_printed: bool,
    /// Traces the job, and gives the exchanges that feed its printed answer if the trace shows them.
    pub exchanges: &'a dyn Fn() -> Result<Option<Exchanges>, Error>,
}

pub struct Assessment {
    pub verdict: Verdict,
    /// The job keeps the rules that say what the criterion is about, so it is the one that was meant for it.
    pub is_meant: bool,
    /// Only a sample of its series was checked.
    pub is_sampled: bool,
}

/// The cheap checks come first, and the experiments only if those pass.
pub fn assess(
    observation: &Observation,
    criterion: &Criterion,
    wanted: &plan::Job,
    job: &Job,
) -> Result<Assessment, Error> {
    let (flow, plan) = (&observation.trace.flow, observation.judge.plan);
    let mut verdict = Verdict::from(Vec::from_iter(job.all_findings(flow).cloned()));
    verdict.findings.extend(
        transfers::refused(flow, job, false)
            .into_iter()
            .map(|refused| as_cause(refused, job.state != State::Right || job.has_errors(flow))),
    );
    verdict.escalate(criterion, plan);
    match &job.state {
        State::Wrong(wrong) => verdict.findings.push(Finding::clone(wrong)),
        State::Unknown => {
            let message = "no kernel of this job writes the answer to its input, nor anything like it, so a person has to look at it";
            verdict.doubts.push(Finding::warning(Reason::OtherInterface, message).at(flow.launches[job.last()].at()));
        }
        State::Right => {}
    }
    let by_rules = apply_rules(observation, criterion, wanted, job);
    let mut is_meant =
        !by_rules.findings.iter().any(|finding| finding.is_error() && finding.reason == Reason::BankConflicts);
    // What a wrong job would have to do besides is of no use to its author yet.
    if job.state == State::Right && !verdict.fails() {
        verdict.absorb(by_rules);
        check_output(observation, wanted, job, &mut verdict);
    }
    let (mut is_sampled, mut is_there) = (false, true);
    if let Some(runs) = wanted.runs {
        let is_series = repetition::check(observation, criterion, job, runs as usize, &mut verdict, &mut is_sampled);
        is_there = verdict.or_trouble(is_series)?.unwrap_or(true);
        is_meant &= is_there;
    }
    // A broken rule may cost only some of the points, and a wrong answer all.
    if job.state == State::Right && is_there && !job.has_errors(flow) && verdict.trouble.is_none() {
        let confirmed = observation.confirm(job, &wanted.answer);
        verdict.or_trouble(confirmed)?.into_iter().for_each(|confirmed| verdict.absorb(confirmed));
    }
    if !observation.trace.simulated && job.state == State::Right && verdict.is_open() {
        let found = verdict.or_trouble(observation.sanitize())?.unwrap_or_default();
        let is_only_kind = observation.jobs.iter().all(|other| other.kind(flow).has_same_kernels(&job.kind(flow)));
        // Its findings name no launch, so in a program with other jobs they may be another's.
        let (sure, unsure) = found.into_iter().partition(|finding| is_only_kind || !finding.is_error());
        verdict.absorb(Verdict { findings: sure, doubts: unsure, ..Verdict::default() });
        verdict.doubts.extend(observation.unsanitized(job));
    }
    verdict.escalate(criterion, plan);
    if job.state == State::Right && verdict.is_open() {
        rules::of(criterion).for_each(|rule| rule.check_program(observation, &mut verdict));
    }
    verdict.findings.extend(super::absence::without_partial_credit(criterion).filter(|_| !is_there && verdict.fails()));
    verdict
        .facts
        .insert(0, format!("earned by {}: {}", diagram::launches_in_words(flow, job), super::fit::in_words(flow, job)));
    Ok(Assessment { verdict, is_meant, is_sampled })
}

/// A copy that fails is only a warning, until the job that needed it goes wrong.
fn as_cause(refused: &Finding, has_effect: bool) -> Finding {
    match has_effect {
        true if !refused.is_error() => {
            Finding { severity: Severity::Error, reason: Reason::MemoryError, ..refused.clone() }
        }
        true => refused.clone(),
        false => Finding { severity: Severity::Warning, ..refused.clone() },
    }
}

/// Applies the rules in their order, up to the first that is broken.
fn apply_rules(observation: &Observation, criterion: &Criterion, wanted: &plan::Job, job: &Job) -> Verdict {
    let (trace, none) = (&observation.trace, Scope::new());
    let (flow, timeline) = (&trace.flow, &trace.ended.evidence.timeline);
    let profiles: Option<Vec<_>> = job.steps(flow).map(|launch| launch.profile.clone()).collect();
    let is_measured = profiles.is_some();
    let events = job.steps(flow).filter_map(|launch| timeline.get(launch.start.event?).cloned()).collect();
    let evidence = Evidence { timeline: events, launches: profiles.unwrap_or_default(), ..Evidence::default() };
    let values = job.data.as_ref().map_or(0, |data| data.task.values());
    let work = Work {
        evidence: &evidence,
        scope: job.data.as_ref().map_or(&none, |data| &data.task.sizes.scope),
        values,
        amount: if job.data.is_some() { values } else { u64::MAX },
        output_values: job
            .data
            .as_ref()
            .map_or(0, |data| (data.expected.len() / data.task.output().element.bytes()) as u64),
        last_line: flow.launches[job.last()].at(),
    };
    let is_printed = matches!(wanted.answer, JobAnswer::Printed { .. });
    let exchanges = &|| observation.exchanges(job, &wanted.answer);
    let (observed, mut verdict) =
        (ObservedJob { trace, job, work, is_measured, is_printed, exchanges }, Verdict::default());
    for rule in rules::of(criterion) {
        if !verdict.fails() || rule.is_independent() {
            rule.check_job(&observed, &mut verdict);
        }
    }
    verdict
}

fn check_output(observation: &Observation, wanted: &plan::Job, job: &Job, verdict: &mut Verdict) {
    let (flow, Some(data)) = (&observation.trace.flow, &job.data) else { return };
    let (refused, reached) = (transfers::refused(flow, job, true), transfers::reaches_host(flow, job, data));
    match (wanted.output, reached) {
        (Some(JobOutput::Device), _) | (_, Ok(())) => {}
        (None, Err(_)) if refused.is_empty() => {}
        (_, Err(missing)) => {
            verdict.findings.extend(refused.into_iter().map(|refused| as_cause(refused, true)));
            match &observation.trace.ended.how {
                Ending::Failed(cause) => verdict.findings.extend([Finding::clone(cause), *missing]),
                Ending::Troubled(trouble) => verdict.trouble = Some(trouble.clone()),
                Ending::Stopped => verdict.trouble = Some(cut_short()),
                Ending::Exited(_) => verdict.findings.push(*missing),
            }
        }
    }
}

pub fn cut_short() -> Trouble {
    Trouble::new("the program was not followed to its end, since it makes too many launches")
        .remedy("mark the criterion by hand")
}
