//! Looks for damage to those of the machine's headers that a refused file uses.

use super::diagnostics::{self, Diagnostic};
use super::preprocessed::IncludeTree;
use super::recipe::Recipe;
use crate::compile::build::tool::Step;
use crate::compile::build::{BuildContext, Failure};
use crate::util::lex;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

pub fn rule_out(context: &BuildContext, step: &Step, recipe: &Recipe, said: &[Diagnostic]) -> Result<(), Failure> {
    let damaged = |what| Err(context.compiler.toolchain.damaged(what).into());
    if let Some(header) = emptied(context, step, recipe) {
        return damaged(format!("this machine's {} is empty", header.display()));
    }
    if is_in_foreign_header(context, said.iter().find(|it| it.is_error)) {
        let alone = recipe.run_on(step, &includes(context, recipe.file))?;
        let errors = diagnostics::parse(&alone.text);
        let first = errors.iter().find(|it| it.is_error);
        if let Some(error) = first.filter(|_| is_in_foreign_header(context, first)) {
            return damaged(format!("nvcc cannot compile this machine's own headers: {}", error.lines.join("\n")));
        }
    }
    Ok(())
}

fn is_foreign(context: &BuildContext, path: &Path) -> bool {
    let mut users = context.request.include_dirs.iter().chain([&context.tree.folder]);
    path.is_absolute() && !users.any(|folder| path.starts_with(folder))
}

/// With `#error`, a sound header refuses the way in which it is used.
fn is_in_foreign_header(context: &BuildContext, error: Option<&Diagnostic>) -> bool {
    let place = error.filter(|it| !it.message.contains("#error")).and_then(|it| it.place.as_ref());
    place.is_some_and(|(path, _)| is_foreign(context, Path::new(path)))
}

/// An empty header compiles, and the errors then name the student's lines.
fn emptied(context: &BuildContext, step: &Step, recipe: &Recipe) -> Option<PathBuf> {
    let mut includes = IncludeTree::default();
    for suffix in recipe.preprocessed_suffixes() {
        includes.add(&step.read(&format!("{}.{suffix}", recipe.name)).unwrap_or_default(), &context.tree);
    }
    let is_empty = |path: &Path| path.metadata().is_ok_and(|file| file.is_file() && file.len() == 0);
    includes.reached.into_keys().find(|path| is_foreign(context, path) && is_empty(path))
}

/// A source with nothing but the machine's headers that `file` names.
fn includes(context: &BuildContext, file: &str) -> String {
    let texts = context.tree.closure(file).into_iter().map(|(path, _)| &context.request.snapshot.files[path]);
    let names: BTreeSet<_> = texts.flat_map(|text| lex::headers(text)).map(|header| header.name).collect();
    let is_public = |name: &&String| !name.starts_with(['/', '.']) && !name.contains(['"', '<', '>']);
    let include = |name| format!("#if __has_include(<{name}>)\n#include <{name}>\n#endif\n");
    names.iter().filter(is_public).map(include).collect()
}
