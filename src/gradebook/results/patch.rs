//! An instructor's change to one hand-in, as a unified diff.

use crate::model::snapshot::Snapshot;
use diffy::patch_set::{FileOperation, ParseOptions, PatchSet};
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Patch {
    pub diff: String,
    pub deduction: f64,
    pub comment: Option<String>,
}

/// Applies the output of `git diff` or `diff -u`. Line endings and the files' encodings do not matter.
pub fn apply_diff(snapshot: &Snapshot, diff: &str) -> Result<Snapshot, String> {
    let diff = diff.replace("\r\n", "\n");
    let mut patched = snapshot.clone();
    let mut changed = false;
    for file in PatchSet::parse(&diff, ParseOptions::unidiff()) {
        let file = file.map_err(|error| format!("the patch is not a unified diff: {error}"))?;
        let path = target(snapshot, file.operation())?;
        let hunks = file.patch().as_text().ok_or_else(|| format!("the patch for {path} is not text"))?;
        let before = patched.text(&path).unwrap_or_default().replace("\r\n", "\n");
        let after = diffy::apply(&before, hunks).map_err(|error| format!("the patch does not fit {path}: {error}"))?;
        changed |= after != before;
        if file.operation().is_delete() {
            patched.files.remove(&path);
        } else {
            patched.files.insert(path, after.into_bytes());
        }
    }
    if changed { Ok(patched) } else { Err("the patch changes nothing; make it with `git diff` or `diff -u`".into()) }
}

/// The hand-in's file that a diff's header means. Diffs are made from all sorts of folders, so leading parts go.
fn target(snapshot: &Snapshot, operation: &FileOperation<'_, str>) -> Result<String, String> {
    let names = match operation {
        FileOperation::Create(name) => return new_file(snapshot, name),
        FileOperation::Delete(name) => vec![name],
        FileOperation::Modify { original, modified } => vec![original, modified],
        _ => return Err("a patch cannot rename or copy a file".into()),
    };
    let existing = |name: &str| {
        let mut tails = std::iter::once(name).chain(name.match_indices('/').map(|(slash, _)| &name[slash + 1..]));
        tails.find(|tail| snapshot.files.contains_key(*tail)).map(str::to_owned).or_else(|| {
            let ending = format!("/{}", name.rsplit('/').next()?);
            let mut deeper = snapshot.files.keys().filter(|path| path.ends_with(&ending));
            deeper.next().filter(|_| deeper.next().is_none()).cloned()
        })
    };
    let found = names.iter().find_map(|name| existing(name.trim_end()));
    found.ok_or_else(|| format!("the patch changes {}, which is not in the hand-in", names[0]))
}

fn new_file(snapshot: &Snapshot, name: &str) -> Result<String, String> {
    let path = name.strip_prefix("b/").unwrap_or(name).trim_end();
    if !crate::util::path::is_plain(path) {
        Err(format!("the patch adds {name}, which is not a path inside the hand-in"))
    } else if snapshot.files.contains_key(path) {
        Err(format!("the patch adds {path}, which is already in the hand-in"))
    } else {
        Ok(path.to_owned())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::gradebook::results::examples::snapshot;

    const HUNK: &str = "@@ -1,2 +1,2 @@\n int a;\n-int b\n+int b;\n";

    #[test]
    fn headers_of_any_tool_find_the_file() {
        let source = snapshot(&[("04/my scan.cu", "int a;\r\nint b\r\n")]);
        for header in [
            "diff --git a/04/my scan.cu b/04/my scan.cu\nindex 1..2 100644\n--- a/04/my scan.cu\t\n+++ b/04/my scan.cu\t\n",
            "--- my scan.cu.orig\t2026-01-01 10:00:00\n+++ my scan.cu\t2026-01-01 10:00:00\n",
            "--- /home/t/ann/04/my scan.cu\n+++ fixed.cu\n",
        ] {
            let patched = apply_diff(&source, &format!("{header}{HUNK}")).unwrap();
            assert_eq!(patched, snapshot(&[("04/my scan.cu", "int a;\nint b;\n")]), "{header}");
        }
    }

    #[test]
    fn files_are_added_only_inside_the_hand_in() {
        let adding =
            |name| apply_diff(&Snapshot::default(), &format!("--- /dev/null\n+++ {name}\n@@ -0,0 +1 @@\n+x\n"));
        assert_eq!(adding("b/adapter.cu").unwrap(), snapshot(&[("adapter.cu", "x\n")]));
        for outside in ["b/../x.cu", "/etc/x.cu"] {
            assert!(adding(outside).unwrap_err().contains("not a path inside"));
        }
    }

    #[test]
    fn a_patch_that_does_not_fit_is_refused() {
        let source = snapshot(&[("a.cu", "float c;\n")]);
        assert!(apply_diff(&source, &format!("--- a.cu\n+++ a.cu\n{HUNK}")).unwrap_err().contains("does not fit a.cu"));
        assert!(
            apply_diff(&source, &format!("--- b.cu\n+++ b.cu\n{HUNK}")).unwrap_err().contains("not in the hand-in")
        );
        assert!(apply_diff(&source, "please add a semicolon").is_err());
    }
}
