//! What may be the work and cannot be read is nobody's zero.

use super::*;
use crate::classes::kit::{Repository, assert_has, zipped};
use crate::gate::{RIGHT, WRONG};

const POINTER: &str = "version https://git-lfs.github.com/spec/v1\noid sha256:0a1b\nsize 150\n";
const SEVEN_ZIP: &[u8] = b"7z\xbc\xaf\x27\x1c\0\x04";

#[test]
fn what_cannot_be_read_beside_the_starter_is_unchecked() {
    let course = Course::new();
    let cases: [(&str, Vec<u8>, &str); 12] = [
        ("work.cu", POINTER.into(), "Git LFS"),
        ("lab.ipynb", POINTER.into(), "Git LFS"),
        ("work.zip", POINTER.into(), "Git LFS"),
        ("work.7z", SEVEN_ZIP.into(), "cannot unpack"),
        ("work", b"\xfd7zXZ\0\0\x04".into(), "cannot unpack"),
        ("work.zip", zipped(&[("inner.rar", "Rar!")]), "cannot unpack"),
        ("work.paq8", b"\0\0\0\0\x9c\x01".into(), "no source file"),
        ("lab.ipynb", "{\"cells\": [".into(), "a notebook"),
        ("lab.ipynb", notebook(RIGHT).replace("%%writefile kernel.cu", "code = '''").into(), "lab.ipynb"),
        ("work.cu", format!("{{\\rtf1\\ansi {RIGHT}}}").into(), "formatted"),
        ("answer.html", format!("<p>{RIGHT}</p>").into(), "answer.html"),
        (".gitmodules", "[submodule \"work\"]\n\tpath = work\n".into(), "submodule"),
    ];
    for (id, (path, bytes, _)) in ('a'..).zip(&cases) {
        put(&course, &format!("class/{id}/{path}"), bytes);
        put(&course, &format!("class/{id}/kernel.cu"), STARTER);
    }
    put(&course, "class/z/kernel.cu", STARTER);
    put(&course, "class/z/README.md", "I did not get to write the `__global__` function.");
    course.grade("--class class");
    let unchecked: String = ('a'..).take(cases.len()).map(|id| format!("{id}=unchecked ")).collect();
    assert_eq!(outcomes(&course), unchecked + "z=0");
    ('a'..).zip(&cases).for_each(|(id, (.., cause))| assert_has(&report(&course, &id.to_string()), &[cause]));
}

#[test]
#[ignore = "slow"]
fn a_draft_does_not_fail_while_the_final_version_may_lie_beside_it() {
    let course = Course::new();
    let cases: [(&str, &str, Vec<u8>); 5] = [
        (WRONG, "final.7z", SEVEN_ZIP.into()),
        (WRONG, "final.zip", zipped(&[("kernel.cu", RIGHT)])),
        (WRONG, "same.zip", zipped(&[("kernel.cu", WRONG)])),
        (WRONG, "hw.bin", b"\0\0\0\0\x9c\x01".into()),
        (RIGHT, "pictures.7z", SEVEN_ZIP.into()),
    ];
    for (id, (code, path, bytes)) in ('a'..).zip(cases) {
        put(&course, &format!("class/{id}/kernel.cu"), code);
        put(&course, &format!("class/{id}/{path}"), bytes);
    }
    course.grade("--class class");
    assert_eq!(outcomes(&course), "a=unchecked b=unchecked c=0 d=0 e=4");
    assert_eq!(course.exported("a"), None);

    let with_some_credit = course.read("rubrics/sq.toml") + "partial = { wrong_output = 1, memory_error = 1 }\n";
    course.write("rubrics/sq.toml", &with_some_credit);
    course.grade("--class class");
    assert_eq!(outcomes(&course), "a=unchecked b=pending c=1 d=1 e=4");
}

#[test]
fn a_nested_repository_is_graded_on_disk_and_unchecked_where_only_its_commit_is_recorded() {
    let course = Course::new();
    let outer = Repository::new(course.path("class/ana"), "main");
    Repository::new(course.path("class/ana/solution"), "main").commit(&[("kernel.cu", RIGHT)]);
    outer.commit(&[("kernel.cu", STARTER)]);
    outer.git(&["clone", ".", "../ben"]);
    outer.git(&["clone", "--bare", ".", "../cy.git"]);
    course.grade("--class class");
    assert_eq!(outcomes(&course), "ana=4 ben=unchecked cy=unchecked");
    assert_has(&report(&course, "cy"), &["solution (a submodule"]);
}

#[test]
fn a_withheld_include_and_text_typed_into_blackboard_are_no_zero() {
    let course = Course::new();
    put(&course, "class/ana.cu", "#include \"../common/kernel.cuh\"\nvoid launch() { square<<<1, 1>>>(0, 0, 0); }\n");
    course.grade("--class class");
    assert_eq!(outcomes(&course), "ana=unchecked");

    let course = Course::new();
    put(&course, "class/Lab 1_ben_attempt_2027-01-15-21-03-11_report.md", "See the link.");
    put(
        &course,
        "class/Lab 1_ben_attempt_2027-01-15-21-03-11.txt",
        "Name: Ben Roe (ben)\nSubmission Field:\ngit.test/ben",
    );
    course.grade("--class class");
    assert_eq!(outcomes(&course), "ben=unchecked");
}

#[test]
fn a_notebooks_draft_is_no_zero_beside_a_finished_file() {
    let course = Course::new();
    for (id, code) in [("ana", RIGHT), ("ben", WRONG)] {
        put(&course, &format!("class/{id}/lab.ipynb"), super::notebook(WRONG));
        put(&course, &format!("class/{id}/kernel.cu"), code);
    }
    course.grade("--class class");
    assert_eq!(outcomes(&course), "ana=pending ben=0");
}
