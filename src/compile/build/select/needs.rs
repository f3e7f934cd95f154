//! Adds files to the one that defines an entry until everything that the entry reaches is defined.

use super::cache::BuildCache;
use crate::compile::build::link::Linked;
use crate::compile::build::link::reach::{self, Reach};
use crate::compile::build::unit::Unit;
use crate::compile::build::{Failure, choice, headers, libraries, names};
use crate::model::evidence::{Finding, Location, Reason, Related};
use crate::sim::ptx;
use crate::util::error::Trouble;
use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;

pub struct Program {
    pub files: Vec<usize>,
    pub symbol: String,
    pub linked: Arc<Linked>,
    pub warnings: Vec<Finding>,
    pub curand: Option<PathBuf>,
}

/// The first of `files` defines `symbol`. Adds to `needed` the name of all that is looked for in other files.
pub fn gather(
    cache: &BuildCache,
    mut files: Vec<usize>,
    symbol: &str,
    needed: &mut BTreeSet<String>,
) -> Result<Program, Failure> {
    'grow: loop {
        let units = cache.units(&files)?;
        let reach = Reach::from(&units, symbol);
        // What a file of the hand-in plainly defines needs no linker to tell that it is missing.
        let mut obstacles = Vec::new();
        let own = Vec::from_iter(reach.wanted.iter().filter(|(wanted, by)| may_be_own(cache, files[**by], wanted)));
        needed.extend(own.iter().map(|(wanted, _)| names::qualified(wanted)));
        for (wanted, &by) in own {
            match provider(cache, &files, files[by], wanted, true) {
                Ok(Some(file)) => {
                    files.push(file);
                    continue 'grow;
                }
                Ok(None) => {}
                Err(trouble @ Failure::Trouble(_)) => return Err(trouble),
                // The linker would take it for a call of the runtime.
                Err(failure) if headers::is_imported(wanted) => return Err(failure),
                Err(failure) => obstacles.push((wanted, failure)),
            }
        }
        if let Some(file) = device_provider(cache, &files, &units, needed)? {
            files.push(file);
            continue;
        }
        let linked = cache.link(&files)?;
        let Some((wanted, &by)) = reach.wanted.iter().find(|(wanted, _)| linked.undefined.contains_key(*wanted)) else {
            let warnings = libraries::judge(cache.context, &units, &reach, &linked)?;
            libraries::supply_code(cache.context.compiler, &reach)?;
            let curand = libraries::real_generators(cache.context, &reach);
            return Ok(Program { files, symbol: symbol.to_owned(), linked, warnings, curand });
        };
        if let Some((_, failure)) = obstacles.into_iter().find(|(symbol, _)| *symbol == wanted) {
            return Err(failure);
        }
        let at = linked.undefined[wanted].clone().or_else(|| first_mention(cache, files[by], wanted));
        if let Some((library, header)) = headers::library_of(wanted) {
            return Err(linked_library(cache, wanted, library, &header, at));
        }
        let found = provider(cache, &files, files[by], wanted, false)?;
        if found.is_none() && cache.context.line.is_some() && headers::is_opengl(wanted) {
            let place = at.map(|at| format!(" ({at})")).unwrap_or_default();
            let trouble = Trouble::new(format!("`{wanted}`{place} needs OpenGL, and a program has no window here"));
            return Err(trouble.remedy("write the picture to a file instead, and keep it with --work-dir").into());
        }
        files.push(found.ok_or_else(|| undefined(cache, wanted, at))?);
    }
}

/// A file that defines a device function or variable which the units lack, if they lack any.
fn device_provider(
    cache: &BuildCache,
    files: &[usize],
    units: &[&Unit],
    needed: &mut BTreeSet<String>,
) -> Result<Option<usize>, Failure> {
    let modules: Vec<_> =
        units.iter().map(|unit| ptx::Module::parse(if unit.relocatable { &unit.ptx } else { "" })).collect();
    let exports = |module: &ptx::Module, symbol: &str| module.exports().any(|item| item.name == symbol);
    let mut imports = modules.iter().zip(files).flat_map(|(module, &file)| module.imports().map(move |it| (it, file)));
    // The runtime on the device is added when the files are linked.
    let is_lacking =
        |symbol: &str| !headers::is_runtime_symbol(symbol) && !modules.iter().any(|it| exports(it, symbol));
    let Some((symbol, by)) = imports.find(|(symbol, _)| is_lacking(symbol)) else {
        return Ok(None);
    };
    needed.insert(names::qualified(symbol));
    let word = names::plain(symbol);
    let mut others =
        cache.files(|it| !it.is_header() && it.mentions(if word.starts_with("operator") { "operator" } else { &word }));
    others.sort_by_key(|&file| !cache.candidates[file].defines(&word));
    let found = first_fit(cache, files, by, &word, others, |file| {
        cache.compile(file, true).map(|unit| exports(&ptx::Module::parse(&unit.ptx), symbol).then_some(unit))
    })?;
    found.map(Some).ok_or_else(|| undefined(cache, symbol, first_mention(cache, by, symbol)).into())
}

/// A C function that the student has not declared is the system's, even if a stray file has a mock of it.
fn may_be_own(cache: &BuildCache, by: usize, symbol: &str) -> bool {
    symbol.starts_with("_Z")
        || cache.candidates[by].closure.iter().any(|(_, source)| source.index.declarations.contains_key(symbol))
}

/// A file that defines `symbol` and can be linked with `files`. It is looked for among those whose text has a
/// definition of that name if `plainly`, else among all that mention it.
fn provider(
    cache: &BuildCache,
    files: &[usize],
    by: usize,
    symbol: &str,
    plainly: bool,
) -> Result<Option<usize>, Failure> {
    let word = names::plain(symbol);
    // An operator has no name to look for.
    let is_operator = !plainly && names::qualified(symbol).contains("operator");
    let word = if is_operator { "operator" } else { &word };
    let others = cache.files(|it| !it.is_header() && it.mentions(word) && (!plainly || it.defines(word)));
    first_fit(cache, files, by, word, others, |file| {
        cache.unit(file).map(|unit| unit.object.globals.contains_key(symbol).then_some(unit))
    })
}

/// The best of `others` that `offers` the `word` which the file `by` needs, and does not clash with `files`.
fn first_fit<'a>(
    cache: &'a BuildCache,
    files: &[usize],
    by: usize,
    word: &str,
    mut others: Vec<usize>,
    offers: impl Fn(usize) -> Result<Option<&'a Unit>, Failure>,
) -> Result<Option<usize>, Failure> {
    others.retain(|file| !files.contains(file));
    others.sort_by_key(|&file| {
        let it = &cache.candidates[file];
        (!it.is_regular(), it.defines("main"), Reverse(choice::nearness(it.file, cache.candidates[by].file)))
    });
    let units = cache.units(files)?;
    let mut obstacle = None;
    for file in others {
        if obstacle.is_some() && !cache.candidates[file].is_regular() {
            break;
        }
        let failure = match offers(file) {
            Ok(None) => continue,
            Ok(Some(unit)) => match units.iter().find_map(|other| Some((reach::clash(unit, other)?, other))) {
                Some((symbol, other)) => clash(cache, symbol, unit, other).into(),
                None => return Ok(Some(file)),
            },
            Err(trouble @ Failure::Trouble(_)) if cache.candidates[file].defines(word) => return Err(trouble),
            Err(failure) => failure,
        };
        // A file that the machine could not compile might have done.
        if obstacle.is_none() || matches!(failure, Failure::Trouble(_)) {
            obstacle = Some(failure);
        }
    }
    obstacle.map_or(Ok(None), Err)
}

/// Where a file, or one that it includes, defines a symbol or else first names it.
fn place_in(cache: &BuildCache, file: &str, symbol: &str) -> Option<Location> {
    let (closure, word) = (cache.context.tree.closure(file), names::plain(symbol));
    let defined = closure.iter().find_map(|(path, source)| Some((path, source.index.definitions.get(&word)?)));
    let (path, &line) =
        defined.or_else(|| closure.iter().find_map(|(path, source)| Some((path, source.index.words.get(&word)?))))?;
    Some(Location { file: (*path).to_owned(), line })
}

fn first_mention(cache: &BuildCache, file: usize, symbol: &str) -> Option<Location> {
    let file = cache.candidates[file].file;
    place_in(cache, file, symbol).or(Some(Location { file: file.to_owned(), line: 1 }))
}

pub fn clash(cache: &BuildCache, symbol: &str, unit: &Unit, other: &Unit) -> Finding {
    let message = format!(
        "multiple definition of `{}`: both {} and {} are needed, and both define it",
        names::full(symbol),
        other.file,
        unit.file
    );
    let mut finding = Finding::error(Reason::CompileError, message)
        .at(place_in(cache, &unit.file, symbol))
        .hint("define it in one file, or make it `static` or `inline`");
    finding.related.push(Related {
        at: place_in(cache, &other.file, symbol),
        by: None,
        message: "first defined here".into(),
    });
    finding
}

fn undefined(cache: &BuildCache, symbol: &str, at: Option<Location>) -> Finding {
    let hint = match cache.candidates.iter().find(|it| it.defines(&names::plain(symbol))) {
        Some(near) => {
            format!("{} has a function of that name; compare their parameters, `static` and `extern \"C\"`", near.file)
        }
        None if cache.context.line.is_some() => {
            "name the file that defines it too, or its folder, or its library with -l".to_owned()
        }
        None => "hand in the file that defines it".to_owned(),
    };
    Finding::error(Reason::CompileError, format!("undefined reference to `{}`", names::full(symbol))).at(at).hint(hint)
}

fn linked_library(cache: &BuildCache, symbol: &str, library: &str, header: &str, at: Option<Location>) -> Failure {
    if cache.context.request.allowed_headers.is_some_and(|allowed| !headers::allows_linked(allowed, header)) {
        let message = format!("`{symbol}` belongs to {library}, which this assignment does not allow");
        return Finding::error(Reason::Forbidden, message)
            .at(at)
            .hint("write this step yourself, with the CUDA runtime")
            .into();
    }
    let place = at.map(|at| format!(" ({at})")).unwrap_or_default();
    Trouble::new(format!("`{symbol}`{place} needs {library}, which grade does not link"))
        .remedy("mark it by hand")
        .into()
}
