//! Files that were compiled for the instructor's solution, and that every hand-in has unchanged.

use super::Unit;
use super::preprocessed::IncludeTree;
use super::recipe::Recipe;
use crate::compile::build::BuildContext;
use crate::compile::build::tool::Step;
use crate::util::error::{OrTrouble, Trouble};
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

const OBJECT: &str = "kept.o";

#[derive(Default)]
pub struct KeptUnits(Mutex<HashMap<blake3::Hash, Arc<Kept>>>);

/// Only a trusted build keeps its units, so no hand-in can change what another is linked with.
#[derive(Clone, Copy)]
pub enum Sharing<'a> {
    Keep(&'a KeptUnits),
    Reuse(&'a KeptUnits),
}

struct Kept {
    /// The folder of its build.
    folder: PathBuf,
    bytes: Vec<u8>,
    unit: Unit,
}

/// Of all that decides what the compiler makes of a file, given one toolchain.
pub fn fingerprint(context: &BuildContext, step: &Step, recipe: &Recipe) -> blake3::Hash {
    let closure = context.tree.closure(recipe.file);
    let files = closure.iter().map(|(path, source)| {
        (path, &source.includes, context.request.snapshot.files.get(*path).map(|bytes| blake3::hash(bytes)))
    });
    let inputs = (recipe.choices(), context.flags, step.compiler.card, Vec::from_iter(files));
    blake3::hash(format!("{inputs:?}").as_bytes())
}

impl KeptUnits {
    pub(super) fn keep(&self, key: blake3::Hash, context: &BuildContext, unit: &Unit) -> Result<(), Trouble> {
        // An include whose name comes from a macro is not in the fingerprint.
        let closure = context.tree.closure(&unit.file);
        if unit.relocatable || !unit.includes.own.iter().all(|read| closure.iter().any(|(path, _)| path == read)) {
            return Ok(());
        }
        let bytes = std::fs::read(&unit.object_path).or_trouble("read the compiler's object file")?;
        let kept = Kept { folder: context.tree.folder.clone(), bytes, unit: unit.clone() };
        self.0.lock().unwrap_or_else(PoisonError::into_inner).insert(key, Arc::new(kept));
        Ok(())
    }

    /// The unit as if this build had compiled it.
    pub(super) fn reuse(
        &self,
        key: blake3::Hash,
        context: &BuildContext,
        step: &Step,
    ) -> Result<Option<Unit>, Trouble> {
        let (kept, folder) =
            (self.0.lock().unwrap_or_else(PoisonError::into_inner).get(&key).cloned(), &context.tree.folder);
        // Line tables hold the build's folder. Temporary folders have names of one length, so no offset moves.
        let Some(kept) = kept.filter(|kept| kept.folder.as_os_str().len() == folder.as_os_str().len()) else {
            return Ok(None);
        };
        tracing::info!(target: crate::util::log::CACHE, "hit: {} is as it was compiled for the solution", kept.unit.file);
        let bytes = kept.moved_text(&kept.bytes, folder);
        step.write(OBJECT, &bytes)?;
        Ok(Some(Unit {
            object_path: step.scratch.join(OBJECT),
            ptx: String::from_utf8_lossy(&kept.moved_text(kept.unit.ptx.as_bytes(), folder)).into_owned(),
            includes: kept.moved_includes(folder),
            ..kept.unit.clone()
        }))
    }
}

impl Kept {
    fn moved_text(&self, text: &[u8], folder: &Path) -> Vec<u8> {
        let [old, new] = [&self.folder, folder].map(|path| path.as_os_str().as_encoded_bytes());
        let mut moved = text.to_vec();
        memchr::memmem::find_iter(text, old).for_each(|at| moved[at..at + old.len()].copy_from_slice(new));
        moved
    }

    fn moved_includes(&self, folder: &Path) -> IncludeTree {
        let moved = |path: &Path| path.strip_prefix(&self.folder).map_or(path.to_owned(), |rest| folder.join(rest));
        let mut includes = self.unit.includes.clone();
        includes.direct.iter_mut().for_each(|inclusion| inclusion.header = moved(&inclusion.header));
        includes.reached = includes.reached.iter().map(|(path, through)| (moved(path), *through)).collect();
        includes
    }
}
