//! Keeps the digests of the right answers from one run to the next, so that a check after an edit runs no reference.
//!
//! A digest is only a short cut: an output that does not match it is compared with the answer, which is then made anew.

use super::answers::Digests;
use super::calls::PlannedCall;
use crate::compile::toolchain::cache_dir;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::fmt::Debug;
use std::path::PathBuf;

/// It has no key if this binary, whose generators and simulator have a say in the answers, cannot be told from another.
pub struct DigestCache {
    key: Option<String>,
}

#[derive(Serialize, Deserialize)]
struct Entry {
    key: String,
    runs: Vec<BTreeMap<String, [u8; 32]>>,
}

impl DigestCache {
    /// `inputs` is all else that the answers depend on.
    pub fn new(inputs: impl Debug) -> Self {
        let binary = std::env::current_exe().and_then(std::fs::metadata);
        let version = binary.and_then(|file| Ok((env!("CARGO_PKG_VERSION"), file.len(), file.modified()?)));
        Self { key: version.ok().map(|version| digest((version, inputs))) }
    }

    pub fn read(&self, planned: &PlannedCall) -> Option<Vec<Digests>> {
        let entry: Entry = serde_json::from_slice(&std::fs::read(path(planned)?).ok()?).ok()?;
        let is_current = self.key.as_ref() == Some(&entry.key) && entry.runs.len() == planned.runs() as usize;
        let of_run = |run: BTreeMap<_, [u8; 32]>| run.into_iter().map(|(name, bytes)| (name, bytes.into())).collect();
        is_current.then(|| entry.runs.into_iter().map(of_run).collect())
    }

    /// A cache that cannot be written only costs time.
    pub fn write(&self, planned: &PlannedCall, runs: &[Digests]) -> Option<()> {
        let of_run = |run: &Digests| run.iter().map(|(name, digest)| (name.clone(), *digest.as_bytes())).collect();
        let (path, entry) = (path(planned)?, Entry { key: self.key.clone()?, runs: runs.iter().map(of_run).collect() });
        std::fs::create_dir_all(path.parent()?).ok()?;
        // Only its owner can read such a file. A short answer could be guessed from its digest.
        let file = tempfile::NamedTempFile::new_in(path.parent()?).ok()?;
        std::fs::write(&file, serde_json::to_vec(&entry).ok()?).ok()?;
        file.persist(path).ok().map(drop)
    }
}

/// A call has one file whatever the key, so the cache does not grow with use. A hidden case leaves no trace in it.
fn path(planned: &PlannedCall) -> Option<PathBuf> {
    let name = digest((&planned.plan.id, planned.part_id, &planned.case.name, planned.repeat));
    (!planned.is_hidden()).then(|| cache_dir().join("answers").join(&name[..32]))
}

fn digest(value: impl Debug) -> String {
    blake3::hash(format!("{value:?}").as_bytes()).to_hex().to_string()
}
