//! Compiles and links on demand, and never the same thing twice.

use crate::compile::build::choice::{self, Candidate};
use crate::compile::build::link::{self, Linked};
use crate::compile::build::unit::{self, Unit};
use crate::compile::build::{BuildContext, Failure, names};
use crate::model::evidence::{Finding, Reason};
use crate::util::log::in_this_span;
use std::collections::BTreeMap;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

/// A hand-in that needs more compilations than this is not coursework.
const MOST_UNITS: usize = 64;

type Compiled = OnceLock<Result<Unit, Failure>>;
type Link = Result<Arc<Linked>, Failure>;

pub struct BuildCache<'a> {
    pub context: &'a BuildContext<'a>,
    /// Best first. Everywhere else a file is its index here.
    pub candidates: Vec<Candidate<'a>>,
    /// As it is, and with relocatable device code.
    units: Vec<[Compiled; 2]>,
    compilations: AtomicUsize,
    links: Mutex<BTreeMap<Vec<usize>, Link>>,
}

impl<'a> BuildCache<'a> {
    pub fn new(context: &'a BuildContext<'a>) -> Self {
        let candidates = choice::candidates(context);
        let units = candidates.iter().map(|_| Default::default()).collect();
        Self { context, candidates, units, compilations: AtomicUsize::new(0), links: Mutex::default() }
    }

    pub fn files(&self, test: impl Fn(&Candidate) -> bool) -> Vec<usize> {
        (0..self.candidates.len()).filter(|&file| test(&self.candidates[file])).collect()
    }

    /// Whether a file has `word` just as the starter gives it, as a copy does in which another part is filled in.
    pub fn has_stub(&self, candidate: &Candidate, word: &str) -> bool {
        let request = self.context.request;
        let text = candidate.definition(word).and_then(|(path, _)| request.snapshot.files.get(path));
        text.is_some_and(|text| crate::compile::build::stubs::is_stub(text, word, request.starter.values()))
    }

    /// Of the files that define `word`, the one with the least rank is tried first.
    pub fn rank(&self, file: usize, word: &str) -> impl Ord + use<> {
        let candidate = &self.candidates[file];
        (!candidate.is_regular(), candidate.is_header(), self.has_stub(candidate, word))
    }

    pub fn unit(&self, file: usize) -> Result<&Unit, Failure> {
        self.compile(file, false)
    }

    /// What became of a file, if it has been compiled.
    pub fn outcome(&self, file: usize) -> Option<&Result<Unit, Failure>> {
        self.units[file][0].get()
    }

    pub fn compile(&self, file: usize, relocatable: bool) -> Result<&Unit, Failure> {
        if let Some(Ok(unit)) = self.outcome(file).filter(|it| it.as_ref().is_ok_and(|unit| unit.relocatable)) {
            return Ok(unit);
        }
        let compiled = self.units[file][usize::from(relocatable)].get_or_init(|| {
            if self.compilations.fetch_add(1, Ordering::Relaxed) >= MOST_UNITS {
                let message = format!("the hand-in needs more than {MOST_UNITS} files compiled");
                return Err(Finding::error(Reason::CompileError, message)
                    .hint("hand in only this assignment's code")
                    .into());
            }
            unit::compile(self.context, self.candidates[file].file, file, relocatable)
        });
        compiled.as_ref().map_err(Clone::clone)
    }

    /// Splits `path:name` into the file, if the entry names one, and the name.
    pub fn pinned<'e>(&self, entry: &'e str) -> (Option<usize>, &'e str) {
        let pinned =
            |(file, it): (usize, &Candidate)| Some((Some(file), entry.strip_prefix(it.file)?.strip_prefix(':')?));
        self.candidates.iter().enumerate().find_map(pinned).unwrap_or((None, entry))
    }

    /// Compiles, side by side, the files that the text suggests will be needed.
    pub fn warm_up(&self, entries: &[String]) {
        let best = |word: &str| self.candidates.iter().position(|it| it.defines(word));
        let mut likely: Vec<usize> = Vec::new();
        let mut waiting: Vec<_> =
            entries.iter().filter_map(|entry| self.pinned(entry).0.or(best(names::identifier(entry)))).collect();
        while let Some(file) = waiting.pop().filter(|_| likely.len() < MOST_UNITS / 4) {
            let candidate = &self.candidates[file];
            if likely.contains(&file) || candidate.is_header() {
                continue;
            }
            likely.push(file);
            let declared = candidate.closure.iter().flat_map(|(_, source)| source.index.declarations.keys());
            waiting.extend(declared.filter(|word| !candidate.defines(word)).filter_map(|word| best(word)));
        }
        self.compile_all(&likely, false);
    }

    pub fn compile_all(&self, files: &[usize], relocatable: bool) {
        let next = AtomicUsize::new(0);
        let work = || {
            while let Some(&file) = files.get(next.fetch_add(1, Ordering::Relaxed)) {
                // The outcome stays in the cache.
                let _ = self.compile(file, relocatable);
            }
        };
        let threads = std::thread::available_parallelism().map_or(1, usize::from).min(files.len());
        std::thread::scope(|scope| {
            (1..threads).for_each(|_| drop(std::thread::Builder::new().spawn_scoped(scope, in_this_span(work))));
            work();
        });
    }

    /// The units of files that are linked together. If one has relocatable device code, all get it.
    pub fn units(&self, files: &[usize]) -> Result<Vec<&Unit>, Failure> {
        let units = files.iter().map(|&file| self.unit(file)).collect::<Result<Vec<_>, _>>()?;
        if !units.iter().any(|unit| unit.relocatable) {
            return Ok(units);
        }
        let is_fixed = |unit: &Unit| !unit.relocatable && !unit.ptx.is_empty();
        let again: Vec<_> =
            files.iter().zip(&units).filter(|(_, unit)| is_fixed(unit)).map(|(&file, _)| file).collect();
        self.compile_all(&again, true);
        files
            .iter()
            .zip(units)
            .map(|(&file, unit)| if is_fixed(unit) { self.compile(file, true) } else { Ok(unit) })
            .collect()
    }

    /// The first file's `main` is the one that counts.
    pub fn link(&self, files: &[usize]) -> Link {
        let mut links = self.links.lock().unwrap_or_else(PoisonError::into_inner);
        let number = links.len();
        let link = || link::link(self.context, &self.units(files)?, number).map(Arc::new);
        links.entry(files.to_vec()).or_insert_with(link).clone()
    }
}
