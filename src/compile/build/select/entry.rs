//! Finds the file that defines an entry.

use super::cache::BuildCache;
use crate::compile::build::choice::Candidate;
use crate::compile::build::unit::Unit;
use crate::compile::build::{Failure, names};
use crate::model::evidence::{Finding, Location, Reason};

/// Tries the files in their order until `attempt` succeeds with one, given the file and the entry's symbol there.
pub fn try_definitions<T>(
    cache: &BuildCache,
    entry: &str,
    mut attempt: impl FnMut(usize, &str) -> Result<T, Failure>,
) -> Result<Option<T>, Failure> {
    let (pinned, entry) = cache.pinned(entry);
    if let Some(file) = pinned {
        return symbol_in(cache, file, cache.unit(file)?, entry)?.map(|symbol| attempt(file, &symbol)).transpose();
    }
    let word = names::identifier(entry);
    let mut files = cache.files(|it| it.defines(word));
    // Among equals, a function of the same name in another namespace comes later.
    let standing = |&file: &usize| (cache.candidates[file].standing, cache.candidates[file].is_header());
    for equals in files.chunk_by_mut(|a, b| standing(a).0.ties_with(standing(b).0) && standing(a).1 == standing(b).1) {
        equals.sort_by_key(|&file| !cache.candidates[file].defines_exactly(entry));
    }
    files.sort_by_cached_key(|&file| cache.rank(file, word));
    // A macro may define it.
    files.extend(cache.files(|it| !it.defines(word) && !it.is_header() && it.mentions(word)));
    let pastes = |it: &Candidate| it.closure.iter().any(|(_, source)| source.index.pastes);
    files.extend(cache.files(|it| !it.mentions(word) && !it.is_header() && it.is_regular() && pastes(it)));

    let mut failed: Option<(usize, Failure)> = None;
    let (mut suspect, mut unread) = (None, None);
    for file in files {
        let candidate = &cache.candidates[file];
        let may_replace = |first: usize| {
            let first = &cache.candidates[first];
            candidate.defines(word)
                && !candidate.is_header()
                && (!cache.has_stub(candidate, word) || cache.has_stub(first, word))
                && (candidate.standing >= first.standing || first.includes(candidate.file))
        };
        // A header is compiled alone only if no file includes it.
        let is_included =
            || cache.candidates.iter().any(|it| !it.is_header() && it.is_regular() && it.includes(candidate.file));
        if failed.as_ref().is_some_and(|(first, _)| !may_replace(*first)) || candidate.is_header() && is_included() {
            continue;
        }
        let symbol = cache.unit(file).and_then(|unit| symbol_in(cache, file, unit, entry));
        match symbol.and_then(|symbol| symbol.map(|symbol| attempt(file, &symbol)).transpose()) {
            Ok(None) => {}
            Ok(found) => return Ok(found),
            // Passing over the machine's trouble would let it choose what is graded.
            Err(Failure::Trouble(trouble)) if candidate.defines(word) => return Err(trouble.into()),
            Err(Failure::Trouble(trouble)) => unread = unread.or(Some(trouble.into())),
            Err(failure) if candidate.defines(word) => failed = failed.or(Some((file, failure))),
            Err(failure) => suspect = suspect.or(Some(failure)),
        }
    }
    // A file that only names the entry takes the blame if nothing at all compiles.
    let any_compiles = (0..cache.candidates.len()).any(|file| cache.outcome(file).is_some_and(Result::is_ok));
    failed.map(|(_, failure)| failure).or(unread).or(suspect.filter(|_| !any_compiles)).map_or(Ok(None), Err)
}

fn symbol_in(cache: &BuildCache, file: usize, unit: &Unit, entry: &str) -> Result<Option<String>, Failure> {
    let kernels = || unit.kernels.iter().map(|kernel| kernel.symbol.as_str());
    let functions = unit.object.globals.iter().filter(|(_, global)| unit.object.function_of(global.section).is_some());
    let mut symbols: Vec<_> = kernels().chain(functions.map(|(symbol, _)| symbol.as_str())).collect();
    symbols.retain(|symbol| names::answers_to(symbol, entry) && (entry != "main" || *symbol == "main"));
    // The very name first, then one outside any namespace.
    symbols.sort_by_key(|&symbol| (symbol != entry, names::qualified(symbol) != entry));

    let in_header = cache.context.tree.declared.get(entry).map(|&count| (count, "the course's header declares"));
    let declared = in_header.or(cache.context.parameters.get(entry).map(|&count| (count, "the assignment passes")));
    // The symbol of an `extern "C"` function does not tell.
    let written = Vec::from_iter(cache.candidates[file].signatures(entry).map(|signature| signature.parameters));
    let may_have = |symbol: &str, count| match names::parameter_count(symbol) {
        Some(has) => has == count,
        None => written.is_empty() || written.iter().any(|has| has.is_none_or(|has| has == count)),
    };
    let fits = |symbol: &&str| declared.is_none_or(|(count, _)| may_have(symbol, count));
    if let Some(symbol) = symbols.iter().copied().find(fits) {
        return Ok(Some(symbol.to_owned()));
    }
    let at = cache.candidates[file].definition(entry).map(|(file, line)| Location { file: file.to_owned(), line });
    let is_static = unit
        .object
        .sections
        .keys()
        .filter_map(|&it| unit.object.function_of(it))
        .any(|it| names::answers_to(it, entry));
    let (message, hint) = match (symbols.first(), declared) {
        (Some(symbol), Some((count, source))) => (
            format!("`{}` does not have the {count} parameters that {source}", names::full(symbol)),
            match in_header {
                Some(_) => "include the course's header and copy the declaration from it",
                None => "give it the parameters that the sheet and the starter show",
            },
        ),
        _ if is_static && entry != "main" => {
            (format!("`{entry}` cannot be called from outside its file"), "remove `static`")
        }
        _ => return Ok(None),
    };
    Err(Finding::error(Reason::CompileError, message).at(at).hint(hint).into())
}
