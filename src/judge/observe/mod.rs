//! Grades programs that have their own `main`, names and data, by watching what they do. See `docs/whole-programs.md`.
//!
//! `survey` runs a program once and leaves a `trace`. `identify` finds the jobs in it, or `printed` does where the
//! answer is a printed number. `confirm` repeats jobs on secret data, and `assess` applies a criterion's rules.

mod absence;
mod assess;
mod best;
mod candidates;
mod coefficients;
mod confirm;
mod diagram;
mod exchanges;
mod fit;
mod guess;
mod identify;
mod job;
mod observation;
mod printed;
mod repetition;
mod sampling;
mod secret;
mod series;
mod signature;
mod sizes;
mod survey;
mod swap;
mod task;
mod trace;
mod transfers;

pub use assess::{ObservedJob, cut_short};
pub use confirm::not_on_gpu;
pub use job::Job;
pub use observation::Observation;
pub use printed::check_drawn_on_gpu;
pub use series::runs as runs_of_series;
pub use transfers::help_from_host;

use super::verdict::Verdict;
use super::{Judge, Judgement};
use crate::assignment::contract::Size;
use crate::assignment::plan::JobAnswer;
use crate::compile::build::{Build, Entry};
use crate::intake::source::kinds::Kind;
use crate::intake::source::notebook::Notebook;
use crate::judge::process::Program;
use crate::model::evidence::{Finding, Reason};
use crate::model::snapshot::Snapshot;
use crate::util::error::Error;
use best::Candidate;
use std::collections::BTreeSet;

const MOST_RUNS: usize = 6;

/// Gives each criterion the best job of any of the hand-in's programs.
pub fn judge(judge: &Judge, snapshot: &Snapshot, build: &Build) -> Result<Judgement, Error> {
    let plan = judge.plan;
    let wanted = Vec::from_iter(plan.criteria.iter().map(|criterion| plan.jobs.get(criterion.part.as_ref()?)));
    let prints = |job: &&crate::assignment::plan::Job| matches!(job.answer, JobAnswer::Printed { .. });
    let mut best: Vec<Option<Candidate>> = plan.criteria.iter().map(|_| None).collect();
    let mut notes =
        BTreeSet::from(["The hand-in has its own `main`, so it was graded by watching what it does.".to_owned()]);
    let has_more_runs = |name: &String| arguments(snapshot, name.trim_end_matches(":main")).len() > MOST_RUNS;
    let is_cut = build.has_more_programs || build.entries.keys().any(has_more_runs);
    let runs = build.entries.iter().flat_map(|(name, entry)| {
        let file = name.strip_suffix(":main").unwrap_or(name);
        arguments(snapshot, file).into_iter().take(MOST_RUNS).map(move |arguments| (file, entry, arguments))
    });
    for (file, entry, arguments) in runs {
        for by_print in BTreeSet::from_iter(wanted.iter().flatten().map(prints)) {
            let is_open = |at: &usize| {
                wanted[*at].is_some_and(|job| prints(&job) == by_print)
                    && !best[*at].as_ref().is_some_and(Candidate::passes)
            };
            let open = Vec::from_iter((0..best.len()).filter(is_open));
            judge.progress.begin(open.len() as u64 + 1);
            let observed = match entry {
                Entry::Ready(library) if !open.is_empty() => {
                    let program = Program { file, library, arguments: arguments.clone(), has_guessed_arguments: false };
                    Observation::of(judge, program, by_print).map_err(|error| match error {
                        Error::Trouble(trouble) => Ok(Verdict::from(trouble)),
                        usage => Err(usage),
                    })
                }
                Entry::Rejected(findings) => Err(Ok(findings.clone().into())),
                Entry::Ready(_) | Entry::Missing => continue,
            };
            notes.extend(observed.iter().flat_map(Observation::notes));
            for (at, job) in open.into_iter().filter_map(|at| Some((at, wanted[at]?))) {
                judge.progress.advance(1);
                let candidate = match &observed {
                    Ok(observation) => best::of(observation, &plan.criteria[at], job, build.entries.len() > 1)?,
                    Err(unseen) => Candidate::unseen(unseen.clone()?),
                };
                best[at] = Some(candidate.or_better(best[at].take()));
            }
        }
    }
    let next_size = if judge.settings.full || judge.machine.gpu().is_some() { Size::Gpu } else { Size::Full };
    let left_out = best.iter().flatten().any(Candidate::is_sampled).then_some(next_size);
    let result = |((criterion, wanted), best): (
        (&crate::assignment::plan::Criterion, &Option<_>),
        Option<Candidate>,
    )| {
        let unseen = || match wanted {
            _ if criterion.is_manual() => Verdict::default(),
            Some(_) => {
                vec![Finding::error(Reason::NotAttempted, "the hand-in has no `main` that could be built")].into()
            }
            None => {
                let message = "the assignment does not say how to find this part in a whole program, so a person has to look at it";
                Verdict { doubts: vec![Finding::warning(Reason::OtherInterface, message)], ..Verdict::default() }
            }
        };
        let mut verdict = best.map_or_else(unseen, |best| best.verdict);
        if is_cut && verdict.fails() {
            verdict
                .refer(Finding::cut_short("the hand-in has backups, or more programs or runs than the grader tries"));
        }
        verdict.result(criterion)
    };
    let criteria = plan.criteria.iter().zip(&wanted).zip(best).map(result).collect();
    Ok(Judgement {
        criteria,
        findings: build.findings.clone(),
        notes: notes.into_iter().collect(),
        left_out,
        small_cases_decide: false,
        code: build.code,
    })
}

/// The arguments of each run of a program: those that its notebook runs it with, or none.
fn arguments(snapshot: &Snapshot, file: &str) -> Vec<Vec<String>> {
    let notebooks = snapshot.files.iter().filter(|(path, _)| Kind::of(path) == Kind::Notebook);
    let own = notebooks.filter(|(path, _)| file.starts_with(path.trim_end_matches(".ipynb")));
    let programs = own.filter_map(|(_, bytes)| Notebook::parse(bytes).ok()).flat_map(|notebook| notebook.programs());
    let mut own =
        programs.filter(|program| program.sources.first().is_some_and(|main| file.ends_with(&format!("/{main}"))));
    let mut runs = own.next().map(|program| program.runs).unwrap_or_default();
    runs.dedup();
    if runs.is_empty() { vec![Vec::new()] } else { runs }
}
