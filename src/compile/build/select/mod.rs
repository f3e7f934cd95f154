//! Builds each entry from the files that it needs, so that a broken or clashing file costs only the entries that
//! need it.

mod cache;
mod entry;
mod needs;
mod programs;
mod versions;
mod whole;

pub use whole::whole;

use super::choice::Candidate;
use super::link::digest;
use super::{Build, BuildContext, Entry, Failure, Library, Symbol, names};
use crate::model::evidence::{Finding, Location, Reason};
use crate::util::error::Trouble;
use cache::BuildCache;
use needs::Program;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use versions::Attempt;

const MOST_NAMED: usize = 8;
const MOST_PROGRAMS: usize = 12;

pub fn entries(context: &BuildContext) -> Result<Build, Trouble> {
    build(BuildCache::new(context), context.request.entries)
}

pub fn programs(context: &BuildContext) -> Result<Build, Trouble> {
    let cache = BuildCache::new(context);
    let (mains, has_backups) = programs::mains(&cache);
    let entries = Vec::from_iter(mains.iter().take(MOST_PROGRAMS).map(|file| format!("{file}:main")));
    Ok(Build { has_more_programs: has_backups || mains.len() > MOST_PROGRAMS, ..build(cache, &entries)? })
}

fn build(cache: BuildCache, wanted: &[String]) -> Result<Build, Trouble> {
    cache.warm_up(wanted);
    let (mut entries, mut programs, mut attempts) = (BTreeMap::new(), BTreeMap::new(), BTreeMap::new());
    for name in wanted {
        let mut needed = BTreeSet::new();
        let built =
            entry::try_definitions(&cache, name, |file, symbol| needs::gather(&cache, vec![file], symbol, &mut needed));
        let files = built.iter().flatten().next().map(|program| program.files.clone());
        attempts.extend(Attempt::new(&cache, name, files, needed).map(|attempt| (name.as_str(), attempt)));
        match built {
            Ok(Some(program)) => drop(programs.insert(name.clone(), program)),
            Ok(None) => drop(entries.insert(name.clone(), Entry::Missing)),
            Err(Failure::Student(findings)) => drop(entries.insert(name.clone(), Entry::Rejected(findings))),
            Err(Failure::Trouble(trouble)) => return Err(trouble),
        }
    }
    let findings = notes(&cache, &programs, &entries);
    entries.extend(libraries(&cache, &programs));
    let ties = versions::others(&cache, &attempts);
    let has_kernels = cache.candidates.iter().any(|candidate| candidate.mentions("__global__"));
    let (interface, code) = (programs::interface(&cache, &entries), code(&cache, &programs));
    Ok(Build { interface, entries, has_kernels, has_more_programs: false, ties, code, findings })
}

fn code(cache: &BuildCache, programs: &BTreeMap<String, Program>) -> blake3::Hash {
    let mut code = blake3::Hasher::new();
    for program in programs.values() {
        digest::add(&mut code, &cache.units(&program.files).unwrap_or_default(), &program.symbol);
    }
    code.finalize()
}

/// The definition that was used, and the file of another one that is no backup. A pinned entry has none.
fn rival<'a>(cache: &'a BuildCache, entry: &str, used: &Candidate) -> Option<(Location, &'a str)> {
    let word = names::identifier(entry);
    let (file, line) = used.definition(word).filter(|_| cache.pinned(entry).0.is_none())?;
    // A function of that name in another namespace is another function, unless neither is where it was asked for.
    let is_exact = used.defines_exactly(entry);
    let mut others = cache.candidates.iter().filter(|it| it.is_regular() && (!is_exact || it.defines_exactly(entry)));
    let (other, _) = others.find_map(|it| it.definition(word).filter(|(other, _)| *other != file))?;
    Some((Location { file: file.to_owned(), line }, other))
}

/// Entries that need the same files share a library.
fn libraries(cache: &BuildCache, programs: &BTreeMap<String, Program>) -> BTreeMap<String, Entry> {
    let mut entries = BTreeMap::new();
    for (name, Program { linked, .. }) in programs {
        if entries.contains_key(name) {
            continue;
        }
        let served = || programs.iter().filter(|(_, program)| Arc::ptr_eq(&program.linked, linked));
        let library = Arc::new(Library {
            path: linked.path.clone(),
            source_root: cache.context.tree.root.clone(),
            kernels: linked.kernels.clone(),
            curand: served().find_map(|(_, program)| program.curand.clone()),
            symbols: served()
                .flat_map(|(name, program)| {
                    let (unit, entry) = (&cache.candidates[program.files[0]], cache.pinned(name).1);
                    let at = unit.definition(names::identifier(entry));
                    let at = at.map(|(file, line)| Location { file: file.to_owned(), line });
                    let symbol = Symbol { name: program.symbol.clone(), unit: unit.file.to_owned(), at };
                    [name, entry].map(|name| (name.to_owned(), symbol.clone()))
                })
                .collect(),
        });
        entries.extend(served().map(|(name, _)| (name.clone(), Entry::Ready(library.clone()))));
    }
    entries
}

fn notes(cache: &BuildCache, programs: &BTreeMap<String, Program>, others: &BTreeMap<String, Entry>) -> Vec<Finding> {
    let used: BTreeSet<usize> = programs.values().flat_map(|program| program.files.iter().copied()).collect();
    let mut all: Vec<Finding> =
        used.iter().flat_map(|&file| cache.unit(file)).flat_map(|unit| unit.findings.clone()).collect();
    all.extend(cache.context.tree.replaced.iter().map(|copy| {
        Finding::note(
            Reason::CompilerWarning,
            format!("{copy} differs from the course's header, which was used in its place"),
        )
    }));
    let is_forbidden =
        |entry: &Entry| matches!(entry, Entry::Rejected(why) if why.iter().any(|it| it.reason == Reason::Forbidden));
    if !others.values().any(is_forbidden) {
        all.extend(programs.values().flat_map(|program| program.warnings.clone()));
    }
    // Whoever names the file knows that the others are not used.
    if programs.keys().any(|entry| cache.pinned(entry).0.is_none()) {
        all.extend(rivals(cache, programs));
        all.extend(left_out(cache, &used, others));
    }
    let mut notes = Vec::new();
    all.into_iter().for_each(|note| notes.extend((!notes.contains(&note)).then_some(note)));
    notes
}

/// Says which file was graded, where the choice was not plain.
fn rivals(cache: &BuildCache, programs: &BTreeMap<String, Program>) -> Option<Finding> {
    programs.iter().find_map(|(entry, program)| {
        let (at, rival) = rival(cache, entry, &cache.candidates[program.files[0]])?;
        let message = format!("both {file} and {rival} define `{entry}`; the one in {file} was used", file = at.file);
        Some(Finding::warning(Reason::CompilerWarning, message).at(at).hint("hand in one version only"))
    })
}

fn left_out(cache: &BuildCache, used: &BTreeSet<usize>, others: &BTreeMap<String, Entry>) -> Option<Finding> {
    let rejected = others.iter().filter(|(_, entry)| matches!(entry, Entry::Rejected(_)));
    let blamed =
        rejected.flat_map(|(name, _)| cache.files(|it| it.is_regular() && it.defines(names::identifier(name))));
    let accounted = blamed.chain(used.iter().copied()).flat_map(|file| &cache.candidates[file].closure);
    let accounted: BTreeSet<_> = accounted.map(|(path, _)| *path).collect();
    let unused = cache.files(|it| it.is_own() && !it.is_header() && !accounted.contains(it.file));
    let describe = |&file: &usize| match cache.outcome(file) {
        Some(Err(_)) => format!("{} (does not compile)", cache.candidates[file].file),
        _ => cache.candidates[file].file.to_owned(),
    };
    let mut named: Vec<_> = unused.iter().take(MOST_NAMED).map(describe).collect();
    named.extend((unused.len() > MOST_NAMED).then(|| format!("{} more", unused.len() - MOST_NAMED)));
    let message = format!("left out of the build, because no working part needs them: {}", named.join(", "));
    (!named.is_empty()).then(|| Finding::note(Reason::CompilerWarning, message))
}
