//! Hand-ins with the same code, such as untouched starters or a team's copies, are built and run once.

use super::memo::Memo;
use super::{Judge, Judgement};
use crate::model::result::Status;
use crate::model::snapshot::Snapshot;
use crate::util::error::Error;
use memchr::memmem;
use std::sync::Arc;

const DOCUMENTS: [&str; 4] = [".md", ".pdf", ".docx", ".odt"];

pub type Judged = Memo<String, Judgement>;

/// Leaves out the documents, unless another file could include one by name.
fn digest_of_code(snapshot: &Snapshot) -> String {
    let is_document = |path: &str| DOCUMENTS.iter().any(|suffix| path.ends_with(suffix));
    let code = || snapshot.files.iter().filter(|(path, _)| !is_document(path));
    let is_named = |suffix: &str| code().any(|(_, bytes)| memmem::find(bytes, suffix.as_bytes()).is_some());
    let is_any_named = DOCUMENTS.into_iter().any(is_named);
    snapshot.digest_of(|path| is_any_named || !is_document(path))
}

impl Judge<'_> {
    /// As [`Judge::judge`]. The machine's trouble with one hand-in is not passed on to another.
    pub fn judge_once(&self, snapshot: &Snapshot) -> Result<Judgement, Error> {
        // A course's own tests may read any file.
        let key = if self.plan.project.is_some() { snapshot.digest() } else { digest_of_code(snapshot) };
        let mut is_own = false;
        let judgement = self.judged.get(key, || {
            is_own = true;
            self.judge(snapshot)
        })?;
        let is_checked = judgement.criteria.iter().all(|criterion| criterion.status != Status::Unchecked);
        if !is_own && is_checked {
            tracing::info!(target: crate::util::log::CACHE, "hit: another hand-in of this run has the same code");
        }
        if is_own || is_checked { Ok(Arc::unwrap_or_clone(judgement)) } else { self.judge(snapshot) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn digest(code: &str, write_up: &str) -> String {
        let files = [("a.cu", code), ("README.md", write_up)].map(|(path, text)| (path.to_owned(), text.into()));
        digest_of_code(&Snapshot { files: files.into(), ..Snapshot::default() })
    }

    #[test]
    fn a_write_up_counts_only_if_the_code_could_include_it() {
        assert_eq!(digest("int a;", "one"), digest("int a;", "two"));
        assert_ne!(digest("int a;", "one"), digest("int b;", "one"));
        assert_ne!(digest("#include \"README.md\"", "one"), digest("#include \"README.md\"", "two"));
    }
}
