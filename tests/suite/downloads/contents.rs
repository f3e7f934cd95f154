//! Work whose name hides what it is, or that lies beside the starter.

use super::*;
use crate::classes::kit::{assert_has, fetch, names, selection, write, zipped};
use crate::gate::{RIGHT, WRONG};

#[test]
#[ignore = "slow"]
fn work_is_graded_whatever_its_file_is_called() {
    let course = Course::new();
    let with_pictures = notebook(RIGHT).replacen('{', &format!("{{\"metadata\": \"{}\",", "A".repeat(2 << 20)), 1);
    put(&course, "class/a/lab.ipynb.json", with_pictures);
    put(&course, "class/b.ipynb.json", notebook(RIGHT).replacen("file ", "file\u{a0}", 1));
    put(&course, "class/c/kernel.cu.txt", format!("#include \"own.cuh\"\n{RIGHT}"));
    put(&course, "class/c/own.cuh.txt", "#pragma once\n");
    put(
        &course,
        "class/d",
        Vec::from_iter(format!("\u{feff}/* Lab 1 */\n{RIGHT}").encode_utf16().flat_map(u16::to_le_bytes)),
    );
    put(&course, "class/e.cu.gz", gzipped(RIGHT.as_bytes()));
    put(&course, "class/f.zip", tarball("work/kernel.txt", RIGHT));
    put(&course, "class/g.ipynb", notebook(RIGHT).replace("kernel.cu", "kernel.txt"));
    course.grade("--class class");
    assert_eq!(outcomes(&course), "a=4 b=4 c=4 d=4 e.cu=4 f=4 g=4");
    assert_has(&report(&course, "c"), &["kernel.cu.txt is read as kernel.cu"]);
}

#[test]
#[ignore = "slow"]
fn work_beside_the_starter_is_graded_in_its_place() {
    let course = Course::new();
    let work: [(&str, Vec<u8>); 4] = [
        ("a/kernel (1).cu", RIGHT.into()),
        ("b/kernel.cu.txt", RIGHT.into()),
        ("c/work.zip", zipped(&[("kernel.cu", RIGHT)])),
        ("d/kernel (1).cu", WRONG.into()),
    ];
    for (path, bytes) in work {
        put(&course, &format!("class/{path}"), bytes);
        put(&course, &format!("class/{}/kernel.cu", &path[..1]), STARTER);
    }
    // Either may be the newer one.
    put(&course, "class/e/kernel.cu", WRONG);
    put(&course, "class/e/kernel (1).cu", RIGHT);
    course.grade("--class class");
    assert_eq!(outcomes(&course), "a=4 b=4 c=4 d=0 e=pending");
}

#[test]
fn backups_data_and_prose_beside_the_work_stay_what_they_are() {
    let root = tempfile::tempdir().unwrap();
    let code = "void compact_single_block() { a(); }";
    let (older, prose) = (code.replace("a()", "b()"), format!("My function is\n{code}"));
    write(
        root.path(),
        &[("a.cu", code), ("a.cu.bak", &older), ("notes.txt", &prose), ("data.bin", "\0\0\0\0\x01\x02")],
    );
    std::fs::write(root.path().join("copy.zip"), zipped(&[("a.cu", code)])).unwrap();
    let snapshot = fetch(root.path(), &selection(root.path())).unwrap();
    assert_eq!(names(&snapshot), "a.cu a.cu.bak copy.zip data.bin notes.txt");
    assert_eq!((snapshot.unread.len(), snapshot.notes.len()), (0, 0));
}

#[test]
#[ignore = "slow"]
fn no_entry_of_a_class_is_dropped_without_a_word() {
    let files = [
        ("ana.cu", format!("#include \"ana.cuh\"\n#include \"tools.h\"\n{RIGHT}")),
        ("ana.cuh", "#pragma once\n".into()),
        ("ana.txt", format!("{WRONG}\nwas my first try.")),
        ("tools.h", String::new()),
        ("ben.pdf", "%PDF-1.4".into()),
        ("cy.exe", "MZ".into()),
        ("dee/a.out", String::new()),
    ];
    for class in ["class", "class.zip"] {
        let course = Course::new();
        put(&course, "class.zip", zipped(&files));
        files.iter().for_each(|(path, text)| put(&course, &format!("class/{path}"), text));
        assert_has(&course.grade(&format!("--class {class}")).err, &["belong to no hand-in: ben.pdf, cy.exe\n"]);
        assert_eq!(outcomes(&course), "ana=4 dee=0", "{class}");
    }
}
