//! The right answers to the cases. Their digests are made once and serve the whole class.

use super::calls::PlannedCall;
use super::digest_cache::DigestCache;
use super::memo::Memo;
use super::references::{Answer, Question, References};
use crate::assignment::contract::Size;
use crate::execute::device::gpu::Card;
use crate::execute::device::sim;
use crate::util::error::Error;
use rayon::prelude::*;
use std::collections::BTreeMap;
use std::sync::Arc;

pub type Digests = BTreeMap<String, blake3::Hash>;

pub struct Answers<'a> {
    pub references: References<'a>,
    cache: DigestCache,
    jobs: usize,
    digests: Memo<(String, String, u32), Vec<Digests>>,
}

impl<'a> Answers<'a> {
    pub fn new(references: References<'a>, cache: DigestCache, jobs: usize) -> Self {
        Self { references, cache, jobs, digests: Memo::default() }
    }

    /// The digests of each run's answer.
    pub fn digests(&self, planned: &PlannedCall) -> Result<Arc<Vec<Digests>>, Error> {
        self.digests.get((planned.part_id.to_owned(), planned.case.name.clone(), planned.repeat), || {
            // A wrong output will need the reference, and no worker should wait while it is compiled.
            planned.part.reference.iter().try_for_each(|reference| self.references.code(reference).map(drop))?;
            if let Some(known) = self.cache.read(planned) {
                return Ok(known);
            }
            let digest =
                |answer: Answer| answer.into_iter().map(|(name, bytes)| (name, blake3::hash(&bytes))).collect();
            let jobs = if planned.runs() > 1 { 1 } else { self.jobs };
            let of_run = |run| Ok(digest(self.compute(planned, run, jobs)?));
            let digests = (0..planned.runs()).into_par_iter().map(of_run).collect::<Result<Vec<_>, Error>>()?;
            self.cache.write(planned, &digests);
            Ok(digests)
        })
    }

    pub fn answer(&self, planned: &PlannedCall, run: u32) -> Result<Answer, Error> {
        self.compute(planned, run, self.jobs)
    }

    /// Fails if the simulator finds a fault in the reference. What it cannot run passes.
    pub fn inspect(&self, planned: &PlannedCall) -> Result<(), Error> {
        let Some(question) = question(planned, 0)? else { return Ok(()) };
        match self.references.compute(question, |code, plan| sim::inspect(&code.ptx, plan, self.jobs)) {
            Ok(_) | Err(Error::Trouble(_)) => Ok(()),
            Err(mistake) => Err(mistake),
        }
    }

    /// How long the reference's launches take on `card`.
    pub fn seconds(&self, planned: &PlannedCall, card: &Card) -> Result<f64, Error> {
        let Some(question) = question(planned, 0)? else { return Ok(0.0) };
        Ok(self.references.compute(question, |code, plan| Ok(card.compute(code, plan)?))?.1)
    }

    fn compute(&self, planned: &PlannedCall, run: u32, jobs: usize) -> Result<Answer, Error> {
        let ask = |question| self.references.answer(question, planned.case.size == Size::Small, jobs);
        let mut answer = question(planned, run)?.map(ask).transpose()?.unwrap_or_default();
        for (name, output) in planned.outputs() {
            if let Some(expected) = &output.expected {
                let value = output.element.encode(expected.value(&planned.scope));
                answer.insert(name.to_owned(), value.repeat(planned.size(&output.count)?));
            }
        }
        Ok(answer)
    }
}

fn question<'a>(planned: &'a PlannedCall, run: u32) -> Result<Option<Question<'a>>, Error> {
    let Some(reference) = &planned.part.reference else { return Ok(None) };
    let input = |name: &String| Ok(planned.source(name)?.make(planned.source_run(run)));
    let inputs = reference.inputs.iter().map(input).collect::<Result<_, Error>>()?;
    Ok(Some(Question { reference, scope: &planned.scope, inputs }))
}
