//! Builds one program as an nvcc line does: every file that the line names is compiled and linked.

use super::cache::BuildCache;
use super::needs::{self, Program};
use crate::compile::build::link::reach;
use crate::compile::build::{BuildContext, CommandLine, Entry, Failure};
use crate::model::evidence::Finding;
use crate::util::error::Trouble;
use std::collections::{BTreeMap, BTreeSet};

/// Gives the program, and the warnings and notes.
pub fn whole(context: &BuildContext, line: &CommandLine) -> Result<(Entry, Vec<Finding>), Trouble> {
    let cache = BuildCache::new(context);
    let program = match link(&cache, line) {
        Ok(Some(program)) => program,
        Ok(None) => return Ok((Entry::Missing, Vec::new())),
        Err(Failure::Student(errors)) => return Ok((Entry::Rejected(errors), Vec::new())),
        Err(Failure::Trouble(trouble)) => return Err(trouble),
    };
    let name = format!("{}:main", cache.candidates[program.files[0]].file);
    let left_out = super::left_out(&cache, &program.files.iter().copied().collect(), &BTreeMap::new());
    let programs = BTreeMap::from([(name.clone(), program)]);
    let notes = super::notes(&cache, &programs, &BTreeMap::new()).into_iter().chain(left_out).collect();
    Ok((super::libraries(&cache, &programs).remove(&name).unwrap_or(Entry::Missing), notes))
}

fn link(cache: &BuildCache, line: &CommandLine) -> Result<Option<Program>, Failure> {
    let candidate = |(path, _): &(String, _)| {
        let found = cache.candidates.iter().position(|it| it.file == path);
        found.ok_or_else(|| Trouble::new(format!("{path} is named like a compiler's own output")).remedy("rename it"))
    };
    let mut files = line.files.iter().map(candidate).collect::<Result<Vec<_>, _>>()?;
    cache.compile_all(&files, false);
    let (mut units, mut errors) = (Vec::new(), Vec::new());
    for &file in &files {
        match cache.unit(file) {
            Ok(unit) => units.push(unit),
            // Files that share a broken header all say the same.
            Err(Failure::Student(more)) => {
                more.into_iter().for_each(|error| errors.extend((!errors.contains(&error)).then_some(error)))
            }
            Err(trouble) => return Err(trouble),
        }
    }
    if !errors.is_empty() {
        return Err(Failure::Student(errors));
    }
    let has_main = |at: usize| units[at].object.globals.contains_key("main");
    for (at, earlier) in (0..units.len()).flat_map(|at| (0..at).map(move |earlier| (at, earlier))) {
        let both = (has_main(at) && has_main(earlier)).then_some("main");
        if let Some(symbol) = both.or_else(|| reach::clash(units[at], units[earlier])) {
            return Err(needs::clash(cache, symbol, units[at], units[earlier]).into());
        }
    }
    let Some(main) = (0..units.len()).find(|&at| has_main(at)) else { return Ok(None) };
    files[..=main].rotate_right(1);
    needs::gather(cache, files, "main", &mut BTreeSet::new()).map(Some)
}
