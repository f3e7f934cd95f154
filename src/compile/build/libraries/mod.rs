//! Judges which libraries an entry uses.
//!
//! The compiler's include tree says which headers are a forbidden library's. The line tables of the compiled code
//! say whether a line of the student's, which the entry reaches, calls into one, or calls a linked library.

mod device;
mod host;
mod linked;

pub use linked::{real_generators, supply_code, supply_header};

use super::link::Linked;
use super::link::reach::Reach;
use super::unit::Unit;
use super::{BuildContext, Failure, headers};
use crate::compile::toolchain::MathLibrary;
use crate::model::evidence::{Finding, Location, Reason};
use crate::util::error::OrTrouble;
use crate::util::glob::Globs;
use crate::util::path::tidy;
use crate::util::text::file_name;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

const MOST_USES: usize = 3;

/// Whatever header brings these in, using them needs permission.
const NEVER_IMPLIED: &[&str] = &["thrust/", "cub/"];

/// The student's lines that call into a forbidden header, and that header's name.
type Uses = BTreeMap<Location, String>;

struct Rules<'a> {
    context: &'a BuildContext<'a>,
    /// Forbidden headers and their names.
    forbidden: BTreeMap<PathBuf, String>,
}

impl Rules<'_> {
    /// Notes the call if the student makes it and the code called is forbidden.
    fn check_call(&self, uses: &mut Uses, caller: (&str, u32), callee: &str) {
        if let Some(header) = self.forbidden.get(&tidy(callee))
            && let Some(at) = self.students_line(caller).filter(|_| !self.forbidden.contains_key(&tidy(caller.0)))
        {
            uses.entry(at).or_insert_with(|| header.clone());
        }
    }

    /// The same for a linked library. A reference from data, such as a table of functions, has no `caller`.
    fn check_function(&self, uses: &mut Uses, caller: Option<(&str, u32)>, symbol: &str, unit: &Unit) {
        let Some(library) = self.forbidden_library(symbol) else { return };
        let in_text = || {
            let closure = self.context.tree.closure(&unit.file);
            let mention = closure.iter().filter(|(file, _)| !self.is_the_courses(file)).find_map(|(file, source)| {
                let line =
                    [symbol, symbol.trim_end_matches("_v2")].iter().find_map(|it| source.index.words.get(*it))?;
                Some(Location { file: (*file).to_owned(), line: *line })
            });
            mention
                .or_else(|| (!self.is_the_courses(&unit.file)).then(|| Location { file: unit.file.clone(), line: 1 }))
        };
        if let Some(at) = caller.map_or_else(in_text, |caller| self.students_line(caller)) {
            uses.entry(at).or_insert_with(|| library.name().to_owned());
        }
    }

    fn forbidden_library(&self, symbol: &str) -> Option<MathLibrary> {
        let allowed = self.context.request.allowed_headers?;
        MathLibrary::of_function(symbol).filter(|it| !headers::allows_linked(allowed, &format!("{}.h", it.prefix())))
    }

    fn students_line(&self, (path, line): (&str, u32)) -> Option<Location> {
        self.context.tree.locate(path, line).filter(|at| !self.is_the_courses(&at.file))
    }

    /// A file that is still as the starter has it may use any library.
    fn is_the_courses(&self, file: &str) -> bool {
        let request = self.context.request;
        request.starter.get(file).is_some_and(|given| request.snapshot.files.get(file) == Some(given))
    }
}

/// Fails if the entry uses a forbidden library, else warns of those that are only included.
pub fn judge(context: &BuildContext, units: &[&Unit], reach: &Reach, linked: &Linked) -> Result<Vec<Finding>, Failure> {
    let rules = Rules { context, forbidden: units.iter().flat_map(|unit| forbidden_headers(context, unit)).collect() };
    if rules.forbidden.is_empty() && !reach.wanted.keys().any(|symbol| rules.forbidden_library(symbol).is_some()) {
        return Ok(Vec::new());
    }
    let mut uses = device::uses(&rules, units, reach);
    uses.extend(host::uses(&rules, units, reach, &linked.path).or_trouble("read the library's line tables")?);
    if !uses.is_empty() {
        return Err(Failure::Student(
            uses.into_iter().take(MOST_USES).map(|(at, header)| offence(at, &header)).collect(),
        ));
    }
    let inclusions = units.iter().flat_map(|unit| &unit.includes.direct);
    let by_student = inclusions.filter(|it| !rules.forbidden.contains_key(&context.tree.root.join(&it.at.file)));
    let warnings = by_student.filter_map(|inclusion| {
        let message = format!(
            "<{}> is not allowed here; no graded code uses it, so it costs nothing",
            rules.forbidden.get(&inclusion.header)?
        );
        Some(Finding::warning(Reason::Forbidden, message).at(inclusion.at.clone()).hint("remove the include"))
    });
    Ok(warnings.collect())
}

fn offence(at: Location, header: &str) -> Finding {
    let library = header.split('/').next().unwrap_or(header);
    Finding::error(Reason::Forbidden, format!("this line uses {library}, which the assignment does not allow"))
        .at(at)
        .hint("write this step yourself, with the CUDA runtime and the standard library")
}

fn forbidden_headers(context: &BuildContext, unit: &Unit) -> Vec<(PathBuf, String)> {
    let Some(allowed) = context.request.allowed_headers else { return Vec::new() };
    // `cuda_fp16.hpp` is a part of `cuda_fp16.h`, also where cuBLAS has brought both in.
    let globs = Globs::new(allowed);
    let not_allowed = |name: &String| {
        !headers::is_standard(name) && !globs.matches(name) && !globs.matches(&name.replace(".hpp", ".h"))
    };
    // Below a folder that the course names with -I, a header has a second name.
    let is_allowed_as_flagged = |path: &Path| {
        let mut names = context.flags.iter().filter_map(|flag| path.strip_prefix(flag.strip_prefix("-I")?).ok());
        names.any(|name| !not_allowed(&name.to_string_lossy().into_owned()))
    };
    let refused =
        |path: &Path| foreign_name(context, path).filter(|name| not_allowed(name) && !is_allowed_as_flagged(path));
    let includes = &unit.includes;
    let refused_inclusions: BTreeSet<_> =
        (0..includes.direct.len()).filter(|&it| refused(&includes.direct[it].header).is_some()).collect();
    let outside = includes.reached.iter().filter_map(|(path, through)| {
        let name = refused(path)?;
        let is_implied = !through.is_some_and(|through| refused_inclusions.contains(&through));
        (!is_implied || NEVER_IMPLIED.iter().any(|folder| name.starts_with(folder))).then(|| (path.clone(), name))
    });
    let copied = includes
        .own
        .iter()
        .filter_map(|file| Some((context.tree.root.join(file), copied_name(context, file).filter(not_allowed)?)));
    outside.chain(copied).collect()
}

/// The name that a header is included by, unless it is the course's or the C++ compiler's.
fn foreign_name(context: &BuildContext, path: &Path) -> Option<String> {
    let is_ours = path.starts_with(&context.tree.folder)
        || context
            .request
            .include_dirs
            .iter()
            .flat_map(std::path::absolute)
            .any(|folder| path.starts_with(tidy(folder)));
    let path = path.to_string_lossy();
    let name = path.rsplit_once("/include/").map_or(file_name(&path), |(_, name)| name);
    let is_compilers = name.starts_with("c++/")
        || name.contains("/c++/")
        || path.contains("/lib/gcc/")
        || path.contains("/lib64/gcc/");
    let name = match name.split_once('/') {
        Some((folder, rest)) if folder == "cccl" || folder.contains("-linux-") => rest,
        _ => name,
    };
    (!is_ours && !is_compilers).then(|| name.to_owned())
}

/// The name of a header in a copy of Thrust or CUB that was handed in.
fn copied_name(context: &BuildContext, file: &str) -> Option<String> {
    NEVER_IMPLIED.iter().find_map(|library| {
        let (parent, _) = file.rsplit_once(library)?;
        let has = |name: &str| context.request.snapshot.files.contains_key(&format!("{parent}{library}{name}"));
        ["version.h", "version.cuh", "cub.cuh"].into_iter().any(has).then(|| file[parent.len()..].to_owned())
    })
}
