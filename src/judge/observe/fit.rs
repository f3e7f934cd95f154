//! Whether a job is of the size and shape that a criterion asks for.

use super::diagram;
use super::job::{Job, State};
use super::observation::Observation;
use super::trace::Flow;
use crate::assignment::formula::Scope;
use crate::assignment::plan::{self, Criterion, JobAnswer};
use crate::assignment::whole_program::JobBlocks;
use crate::judge::rules;
use crate::model::evidence::volume;
use crate::util::text::grouped;

pub struct Wanted<'a> {
    pub job: &'a plan::Job,
    blocks: JobBlocks,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Fit {
    Yes,
    /// It has more values than asked for.
    Larger,
    No,
}

impl<'a> Wanted<'a> {
    pub fn by(criterion: &Criterion, job: &'a plan::Job) -> Self {
        let by_rubric = rules::of(criterion).find_map(|rule| rule.job_blocks());
        Self { job, blocks: job.blocks.or(by_rubric).unwrap_or(JobBlocks::Any) }
    }

    /// `blocks` is the most that any of the job's launches works on, and `block` is the shape of its largest.
    pub fn has_shape(&self, blocks: u64, block: [u32; 3]) -> bool {
        let dimensions = block.iter().filter(|&&side| side > 1).count().max(1);
        self.job.block_dimensions.is_none_or(|wanted| usize::from(wanted) == dimensions)
            && match self.blocks {
                JobBlocks::One => blocks <= 1,
                JobBlocks::Many => blocks > 1,
                JobBlocks::Any => true,
            }
    }

    pub fn fit(&self, flow: &Flow, job: &Job) -> Fit {
        let blocks = job.steps(flow).map(|launch| launch.blocks()).max().unwrap_or(0);
        let block = job
            .steps(flow)
            .flat_map(|launch| launch.shapes())
            .map(|(_, block)| block)
            .max_by_key(|&block| volume(block))
            .unwrap_or_default();
        let data = job.data.as_ref().filter(|_| job.state != State::Unknown);
        let is_asked = |name: &String| match &self.job.answer {
            JobAnswer::Computed(references) => references.iter().any(|reference| reference.name == *name),
            JobAnswer::Printed { .. } => true,
        };
        let is_task = data.is_none_or(|data| {
            std::iter::once(&data.task).chain(&data.alternatives).any(|task| is_asked(&task.reference.name))
        });
        let all = |scope: &Scope, holds: fn(f64, f64) -> bool| {
            self.job.with.iter().all(|(name, &wanted)| scope.get(name).is_some_and(|&own| holds(own, wanted)))
        };
        match data {
            _ if !is_task || !self.has_shape(blocks, block) => Fit::No,
            None => Fit::Yes,
            Some(data)
                if std::iter::once(&data.task.sizes.scope)
                    .chain(&data.other_sizes)
                    .any(|scope| all(scope, |own, wanted| own == wanted)) =>
            {
                Fit::Yes
            }
            Some(data) if job.state == State::Right && all(&data.task.sizes.scope, |own, wanted| own >= wanted) => {
                Fit::Larger
            }
            Some(_) => Fit::No,
        }
    }

    /// Completes "no job ...".
    pub fn in_words(&self) -> String {
        let sizes =
            Vec::from_iter(self.job.with.iter().map(|(name, &value)| format!("{name} = {}", grouped(value as u64))));
        let shape = self.job.block_dimensions.map(|count| format!("{count}-dimensional ")).unwrap_or_default();
        let blocks = match self.blocks {
            JobBlocks::One => format!("runs in one {shape}block"),
            JobBlocks::Many => format!("runs on several {shape}blocks"),
            JobBlocks::Any if shape.is_empty() => "runs".to_owned(),
            JobBlocks::Any => format!("runs in {shape}blocks"),
        };
        if sizes.is_empty() { blocks } else { format!("{blocks} with {}", sizes.join(", ")) }
    }
}

/// The size and the widest launch of a job.
pub fn in_words(flow: &Flow, job: &Job) -> String {
    let widest = job.steps(flow).max_by_key(|launch| (launch.blocks(), volume(launch.start.block)));
    let shape = widest.map(|launch| diagram::shape(launch.start.grid, launch.start.block)).unwrap_or_default();
    match job.data.as_ref().filter(|_| job.state != State::Unknown) {
        Some(data) => format!("{} values on {shape}", grouped(data.task.values())),
        None => shape,
    }
}

/// Whether a criterion is likely to ask for the swap of this job: it fits, and few right ones before it do.
pub fn is_first_choice(observation: &Observation, criterion: &Criterion, at: usize) -> bool {
    const LIKELY: usize = 2;
    let (flow, jobs) = (&observation.trace.flow, &observation.jobs);
    let Some(wanted) = criterion
        .part
        .as_ref()
        .and_then(|part| observation.judge.plan.jobs.get(part))
        .map(|job| Wanted::by(criterion, job))
    else {
        return false;
    };
    let fits = |job: &&Job| job.state == State::Right && wanted.fit(flow, job) == Fit::Yes;
    let mut earlier: Vec<_> = jobs[..at].iter().filter(fits).map(|job| job.kind(flow)).collect();
    earlier.dedup();
    fits(&&jobs[at]) && earlier.len() < LIKELY
}
