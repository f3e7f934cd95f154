//! Compiles one source file, with the includes that it names, into an object.

mod blame;
mod damage;
pub mod diagnostics;
mod kept;
pub mod object;
pub mod preprocessed;
mod recipe;
mod remedies;
mod shims;

pub use kept::{KeptUnits, Sharing};
pub use recipe::is_cuda;

use super::source::{Old, compat};
use super::tool::Step;
use super::{BuildContext, Compiler, Failure};
use crate::model::evidence::{Finding, KernelResources, Location, Reason};
use crate::util::error::OrTrouble;
use crate::util::text::file_name;
use diagnostics::Diagnostic;
use object::Object;
use preprocessed::IncludeTree;
use recipe::Recipe;
use std::path::PathBuf;
use std::sync::atomic::Ordering;

/// Each attempt but the first follows a change that the compiler's last words called for.
const ATTEMPTS: usize = 5;
const MOST_WARNINGS: usize = 10;

#[derive(Debug, Clone)]
pub struct Unit {
    /// The hand-in's file.
    pub file: String,
    pub object_path: PathBuf,
    pub object: Object,
    /// Empty for a file without device code.
    pub ptx: String,
    pub kernels: Vec<KernelResources>,
    pub includes: IncludeTree,
    /// Its device code refers to other files, or they to it.
    pub relocatable: bool,
    pub uses_openmp: bool,
    /// Warnings and notes.
    pub findings: Vec<Finding>,
}

/// `number` keeps the folders and the module names of units apart.
pub fn compile(context: &BuildContext, file: &str, number: usize, relocatable: bool) -> Result<Unit, Failure> {
    let with = |compiler: &Compiler| compile_with(compiler, context, file, number, relocatable);
    let outcome = match (with(context.compiler), context.compiler.without_old_card(file)) {
        (Err(Failure::Student(_)), Some((compiler, trouble))) => with(&compiler).and(Err(trouble.into())),
        (outcome, _) => outcome,
    };
    if !outcome.as_ref().is_ok_and(|unit| unit.object.sections.values().any(|it| it.function.is_some())) {
        context.has_fruitless_unit.store(true, Ordering::Relaxed);
    }
    outcome.map_err(|failure| failure.or_in(file))
}

fn compile_with(
    compiler: &Compiler,
    context: &BuildContext,
    file: &str,
    number: usize,
    relocatable: bool,
) -> Result<Unit, Failure> {
    let tree = &context.tree;
    let name = format!("unit{number}");
    let scratch = tree.folder.join(if relocatable { format!("{name}-relocatable") } else { name.clone() });
    let shown = [tree.root.clone(), tree.course.clone(), tree.compat.clone()];
    let step = Step { compiler, scratch, readable: [&shown, context.request.include_dirs].concat() };
    let recipe = Recipe::new(context, file, name, relocatable);
    let Some(sharing) = context.sharing else { return follow(context, &step, recipe) };
    let key = kept::fingerprint(context, &step, &recipe);
    match sharing {
        Sharing::Reuse(kept) => kept.reuse(key, context, &step)?.map_or_else(|| follow(context, &step, recipe), Ok),
        Sharing::Keep(kept) => {
            let unit = follow(context, &step, recipe)?;
            kept.keep(key, context, &unit)?;
            Ok(unit)
        }
    }
}

fn follow(context: &BuildContext, step: &Step, mut recipe: Recipe) -> Result<Unit, Failure> {
    let mut attempts = 1..ATTEMPTS;
    loop {
        let said = recipe.run(step)?;
        let diagnostics = diagnostics::parse(&said.text);
        if attempts.next().is_some() && recipe.adapt(said.succeeded, &diagnostics) {
            continue;
        }
        if said.succeeded {
            return collect(context, step, recipe, &said.text, &diagnostics);
        }
        damage::rule_out(context, step, &recipe, &diagnostics)?;
        return Err(blame::failure(context, recipe.file, &said.text, &diagnostics));
    }
}

fn collect(
    context: &BuildContext,
    step: &Step,
    recipe: Recipe,
    output: &str,
    diagnostics: &[Diagnostic],
) -> Result<Unit, Failure> {
    let made = |suffix: &str| format!("{}.{suffix}", recipe.name);
    let mut includes = IncludeTree::default();
    for suffix in recipe.preprocessed_suffixes() {
        includes.add(&step.read(&made(suffix))?, &context.tree);
    }
    let ptx =
        if recipe.is_cuda() { String::from_utf8_lossy(&step.read(&made("ptx"))?).into_owned() } else { String::new() };
    let mut findings = old_syntax(context, &includes);
    findings.extend(recipe.notes);
    let warnings =
        diagnostics.iter().filter(|it| !it.is_false_alarm()).map(|diagnostic| diagnostic.finding(&context.tree));
    findings.extend(warnings.filter(|warning| warning.at.is_some() && !warning.is_error()).take(MOST_WARNINGS));
    Ok(Unit {
        file: recipe.file.to_owned(),
        object: Object::parse(&step.read(&made("o"))?).or_trouble("read the compiler's object file")?,
        object_path: step.scratch.join(made("o")),
        kernels: diagnostics::kernel_resources(output),
        relocatable: recipe.relocatable,
        uses_openmp: recipe.openmp,
        ptx,
        includes,
        findings,
    })
}

/// Notes on what was mended or is suspect in the files that the compiler read, and on the stand-in headers that it found.
fn old_syntax(context: &BuildContext, includes: &IncludeTree) -> Vec<Finding> {
    let tree = &context.tree;
    let mut notes = Vec::new();
    for (file, source) in includes.own.iter().filter_map(|file| tree.files.get_key_value(file)) {
        notes.extend(source.old.iter().filter(|_| !context.request.strict).map(|old| old.note(file)));
        notes.extend(source.slips.iter().map(|slip| slip.warning(file)));
        notes.extend(source.foreign_line.map(|line| {
            let at = Location { file: file.clone(), line };
            Finding::note(Reason::OldSyntax, "the file is not saved as UTF-8").at(at).hint("save it as UTF-8")
        }));
    }
    for inclusion in includes.direct.iter().filter(|inclusion| inclusion.header.starts_with(&tree.compat)) {
        let path = inclusion.header.to_string_lossy();
        let what = format!("`{}` is no part of CUDA on Linux, so a small stand-in was used", file_name(&path));
        let old = Old::new(inclusion.at.line, "", compat::advice(file_name(&path)).unwrap_or_default());
        notes.push(Finding { message: what, ..old.note(&inclusion.at.file) });
    }
    notes
}
