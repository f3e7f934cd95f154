//! Says why a program has no job for a criterion.

use super::assess::cut_short;
use super::confirm::not_on_gpu;
use super::fit::{self, Wanted};
use super::job::State;
use super::observation::Observation;
use crate::assignment::plan::Criterion;
use crate::judge::process::Ending;
use crate::judge::rules;
use crate::judge::verdict::Verdict;
use crate::model::evidence::step::RefusedCall;
use crate::model::evidence::{Finding, Location, Reason, volume};
use std::collections::BTreeSet;

const MOST_NAMED: usize = 4;

/// A launch of the right shape that the runtime refused.
pub fn refused_launch(observation: &Observation, wanted: &Wanted) -> Option<Finding> {
    let fits = |call: RefusedCall| match call {
        // A grid that is empty by mistake was meant to be large.
        RefusedCall::Launch { grid, block } => {
            wanted.has_shape(if volume(grid) == 0 { 2 } else { volume(grid) }, block)
        }
        _ => false,
    };
    let refused = Vec::from_iter(observation.trace.flow.refused.iter().filter(|refused| fits(refused.call)));
    let is_enough = wanted.job.runs.is_none_or(|runs| refused.len() >= runs as usize);
    refused.first().filter(|_| is_enough).map(|refused| refused.finding.clone())
}

/// `None` if the program ran to its end, so that what was not seen is not there.
pub fn early_end(observation: &Observation) -> Option<Verdict> {
    let (flow, ended) = (&observation.trace.flow, &observation.trace.ended);
    let launched = BTreeSet::from_iter(flow.launches.iter().map(|launch| &launch.start.id.site.symbol));
    let refused = flow.refused.iter().any(|refused| matches!(refused.call, RefusedCall::Launch { .. }));
    let has_more = launched.len() + usize::from(refused) < observation.program.library.kernels.len();
    let has_fault =
        flow.launches.iter().any(|launch| launch.errors().any(|finding| finding.reason == Reason::MemoryError));
    let has_failed_check = observation.jobs.iter().any(|job| job.state != State::Right) || refused;
    let may_lack_input =
        observation.has_made_up_input() || flow.launches.is_empty() && !refused && observation.asks_for_input();
    let (why, at) = match &ended.how {
        Ending::Troubled(trouble) => return Some(trouble.clone().into()),
        Ending::Stopped if !flow.has_estimates() => return Some(cut_short().into()),
        Ending::Stopped if has_more => {
            ("the simulator stopped the program in its long series of runs".to_owned(), None)
        }
        Ending::Failed(cause) if flow.launches.is_empty() && !may_lack_input => {
            return Some(vec![Finding::clone(cause)].into());
        }
        Ending::Failed(cause) if has_more || flow.launches.is_empty() => {
            (format!("the program ends early ({})", cause.summary()), cause.at.clone())
        }
        Ending::Exited(status) if *status != 0 && (has_more || (has_failed_check && !refused)) => {
            (format!("the program ends with status {status}"), None)
        }
        Ending::Exited(_) if has_more && (has_fault || may_lack_input) => {
            ("not all of the program's kernels were run".to_owned(), None)
        }
        _ => return None,
    };
    let at = at.or_else(|| flow.launches.last()?.at()).or_else(|| Some(top(observation)));
    let message = format!("{why}, and may not have reached this part, so a person has to look at it");
    let doubt =
        Finding { detail: ended.last_lines.clone(), ..Finding::warning(Reason::OtherInterface, message).at(at) };
    Some(Verdict { doubts: vec![doubt], ..Verdict::default() })
}

/// Partial credit is for a job with a flaw, and not for having no such job.
pub fn without_partial_credit(criterion: &Criterion) -> Option<Finding> {
    (!criterion.partial.is_empty()).then(|| Finding::error(Reason::NotAttempted, "the program does not run this part"))
}

fn top(observation: &Observation) -> Location {
    Location { file: observation.program.file.to_owned(), line: 1 }
}

pub fn no_job(observation: &Observation, criterion: &Criterion, wanted: &Wanted) -> Finding {
    let (flow, jobs) = (&observation.trace.flow, &observation.jobs);
    let Some(last) = jobs.last() else {
        let at = flow.launches.last().and_then(|launch| launch.at()).unwrap_or_else(|| top(observation));
        return match (flow.launches.is_empty(), observation.program.library.kernels.is_empty()) {
            (true, true) => Finding::error(Reason::NotAttempted, "the program has no kernel"),
            (true, false) => not_on_gpu("the program launches none of its kernels"),
            (false, _) => not_on_gpu("no kernel of the program computes a result that is used"),
        }
        .at(at);
    };
    let mut seen = Vec::from_iter(jobs.iter().map(|job| fit::in_words(flow, job)));
    seen.sort();
    seen.dedup();
    seen.truncate(MOST_NAMED);
    let of_series = rules::of(criterion).find_map(|rule| rule.series_reason()).filter(|_| wanted.job.runs.is_some());
    let reason = of_series.unwrap_or(Reason::WrongLaunchShape);
    let message = format!("no job of the program {}; its jobs have {}", wanted.in_words(), seen.join("; "));
    Finding::error(reason, message).at(flow.launches[last.last()].at()).hint("let `main` run this part too")
}
