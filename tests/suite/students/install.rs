use super::{GRADE, PROJECT, School, shell};
use crate::classes::kit::assert_has;
use std::path::Path;

/// Writes a release archive to `folder`. In place of the large binary it holds a script that runs it.
pub fn pack(folder: &Path) {
    let script = r#"printf '#!/bin/sh\nexec "%s" "$@"\n' "$REAL" >"$TO/runs-grade"; chmod +x "$TO/runs-grade"
                    sh .github/pack.sh "$TO/runs-grade" "$TO""#;
    shell(PROJECT.as_ref(), script, &[("REAL", GRADE), ("TO", folder.to_str().unwrap())]).expect(0);
}

#[test]
fn a_release_archive_has_man_pages_and_working_completions() {
    let school = School::new();
    pack(school.0.path());
    let complete = "tar -xzf grade-*.tar.gz --strip-components 1; . share/bash-completion/completions/grade
                    COMP_WORDS=(grade ''); COMP_CWORD=1; _grade grade '' grade; echo \"${COMPREPLY[@]}\"";
    let offered = shell(school.0.path(), complete, &[]).expect(0).out;
    assert_has(&offered, &["starter", "verify", "--assignment"]);
    assert!(!offered.contains("worker"), "{offered}");
    assert_has(&school.read("share/man/man1/grade.1"), &[".TH grade 1", "assignment"]);
    assert_has(&school.read("share/man/man1/grade-starter.1"), &["install"]);
    assert_has(&school.read("share/doc/grade/LICENSE"), &["MIT"]);
}
