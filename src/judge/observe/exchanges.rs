//! Counts the exchanges that feed a printed answer, in a run that traces a few blocks of the job's launches.

use super::job::Job;
use super::printed::{self, Printer};
use super::sampling::Sampling;
use super::trace::{Launch, Place};
use crate::judge::process::{Paused, Watcher};
use crate::model::evidence::Exchanges;
use crate::model::evidence::step::{BufferUse, LaunchId, LaunchStart, Resume, Step};
use crate::util::error::Error;
use std::collections::BTreeMap;

/// Of a job's launches from one line, only so many are traced, besides its last.
const LAUNCHES_PER_SITE: usize = 4;

struct Tracer<'a> {
    picked: &'a [&'a LaunchId],
    budget: u64,
    /// What becomes of the other launches.
    others: Resume,
    running: Option<LaunchStart>,
    /// The stores of the last launch, once it has run.
    stores: Option<Vec<(BufferUse, Exchanges)>>,
}

impl Watcher for Tracer<'_> {
    fn step(&mut self, step: Step, _: &mut Paused) -> Result<Resume, Error> {
        Ok(match step {
            Step::BeforeLaunch(start) => {
                let is_picked = self.picked.contains(&&self.running.insert(start).id);
                if is_picked { Resume::Trace(self.budget) } else { self.others }
            }
            Step::AfterLaunch(mut end) => match &self.running {
                Some(start) if Some(&&start.id) == self.picked.last() => {
                    // Another run has other addresses.
                    end.traced.retain_mut(|(store, _)| {
                        let Some(whole) = start.buffers.get(store.buffer).map(|it| &it.range) else { return false };
                        let is_inside = whole.start <= store.range.start && store.range.end <= whole.end;
                        let offset = |address: u64| address.saturating_sub(whole.start);
                        store.range = offset(store.range.start)..offset(store.range.end);
                        is_inside
                    });
                    self.stores = Some(end.traced);
                    Resume::Stop
                }
                _ => Resume::Go,
            },
            _ => Resume::Go,
        })
    }
}

/// `None` if the trace does not show how the job's results are made.
pub fn count(printer: &Printer, job: &Job) -> Result<Option<Exchanges>, Error> {
    let flow = &printer.trace.flow;
    let last = &flow.launches[job.last()];
    let Some(mut stores) = trace(printer, job)? else { return Ok(None) };
    let taken = printed::results(flow, job.last());
    stores.retain(|(store, _)| last.printed || taken.iter().any(|place| place.buffer == store.buffer));
    // What the host takes and then ignores feeds nothing.
    if stores.iter().any(|(store, _)| (store.buffer, &store.range) != (stores[0].0.buffer, &stores[0].0.range)) {
        let mut used = Vec::new();
        for (store, exchanges) in &stores {
            let is_alone = stores.iter().filter(|(other, _)| other.buffer == store.buffer).count() == 1;
            // The blocks that did not run would have stored more.
            let whole = taken.iter().find(|place| is_alone && place.buffer == store.buffer).cloned();
            let own = Place { launch: last.start.id.clone(), buffer: store.buffer, area: store.range.clone().into() };
            if last.printed || printer.uses(job, &whole.unwrap_or(own))? {
                used.push((store.clone(), exchanges.clone()));
            }
        }
        stores = used;
    }
    Ok(stores.into_iter().map(|(_, exchanges)| exchanges).reduce(|all, more| all.and(&more)))
}

fn trace(printer: &Printer, job: &Job) -> Result<Option<Vec<(BufferUse, Exchanges)>>, Error> {
    let (judge, flow) = (printer.judge, &printer.trace.flow);
    let (last, mut seen) = (&flow.launches[job.last()].start.id, BTreeMap::<_, usize>::new());
    let mut is_early =
        |id: &&LaunchId| *seen.entry(id.site.clone()).and_modify(|it| *it += 1).or_default() < LAUNCHES_PER_SITE;
    let ids = job.steps(flow).map(|launch: &Launch| &launch.start.id);
    let picked = Vec::from_iter(ids.filter(|id| is_early(id) || *id == last));
    let budget = Sampling::budget_for_a_trace(judge);
    // Without the other launches, a program that checks their results may give up before the job.
    for others in [Resume::Skip, Resume::Within(Sampling::budget_for_samples(judge))] {
        let mut tracer = Tracer { picked: &picked, budget, others, running: None, stores: None };
        judge.watch(printer.program, None, &mut tracer)?;
        if tracer.stores.is_some() {
            return Ok(tracer.stores);
        }
    }
    Ok(None)
}
