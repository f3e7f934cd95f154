//! Small files that take a parser gigabytes.

use crate::classes::kit::{assert_has, zipped};
use crate::gate::{Course, GRADE, RIGHT};
use std::io::Write;
use std::process::Command;

const PROSE: &str = "Each thread squares one value, and the last block leaves its spare threads idle.";

fn pdf(content: &[u8]) -> Vec<u8> {
    let mut packer = flate2::write::ZlibEncoder::new(Vec::new(), flate2::Compression::fast());
    packer.write_all(content).unwrap();
    let stream = lopdf::Stream::new(lopdf::dictionary! { "Filter" => "FlateDecode" }, packer.finish().unwrap());
    let mut document = lopdf::Document::with_version("1.5");
    let (pages, contents) = (document.new_object_id(), document.add_object(stream));
    let page = document.add_object(lopdf::dictionary! { "Type" => "Page", "Parent" => pages, "Contents" => contents });
    document.set_object(pages, lopdf::dictionary! { "Type" => "Pages", "Kids" => vec![page.into()], "Count" => 1 });
    let catalog = document.add_object(lopdf::dictionary! { "Type" => "Catalog", "Pages" => pages });
    document.trailer.set("Root", catalog);
    let mut bytes = Vec::new();
    document.save_to(&mut bytes).unwrap();
    bytes
}

/// A tarball with one file, 70 million folders deep. Pieces of gzip can follow one another.
fn endless_name() -> Vec<u8> {
    let gzip = |bytes: &[u8]| {
        let mut packer = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::default());
        packer.write_all(bytes).and_then(|()| packer.finish()).unwrap()
    };
    let header = |kind, size| {
        let mut header = tar::Header::new_gnu();
        header.set_entry_type(kind);
        header.set_size(size);
        header.set_cksum();
        gzip(header.as_bytes())
    };
    let name = gzip(&b"a/".repeat(1 << 19)).repeat(140);
    [header(tar::EntryType::GNULongName, 140 << 20), name, header(tar::EntryType::Regular, 0)].concat()
}

/// Gives each student one file and perhaps the right code, and grades them with 2 GiB for each process.
fn grade_class(files: &[(&str, bool, &str, Vec<u8>)]) -> Course {
    let course = Course::new();
    course.edit("rubrics/sq.toml", "[[criterion]]", "write_up.min_words = 5\n[[criterion]]");
    for (student, has_code, name, bytes) in files {
        std::fs::create_dir_all(course.path(&format!("class/{student}"))).unwrap();
        std::fs::write(course.path(&format!("class/{student}/{name}")), bytes).unwrap();
        if *has_code {
            course.write(&format!("class/{student}/kernel.cu"), RIGHT);
        }
    }
    let binary = std::env::var_os("GRADE_TEST_BINARY").unwrap_or(env!("CARGO_BIN_EXE_grade").into());
    let script = format!("ulimit -d 2097152 && exec \"$0\" {GRADE} --class class --jobs 2");
    let ran = Command::new("bash").args(["-c", &script]).arg(binary).current_dir(course.path("")).output().unwrap();
    assert!(matches!(ran.status.code(), Some(0 | 3)), "{}", String::from_utf8_lossy(&ran.stderr));
    course
}

#[test]
#[ignore = "slow"]
fn a_write_up_that_is_too_much_to_read_goes_to_a_person() {
    let paragraphs = format!("<w:document>{}<w:p>{PROSE}</w:p></w:document>", " ".repeat(17 << 20));
    let files = [
        ("operators", true, "report.pdf", pdf(&b"q Q ".repeat(3 << 20))),
        ("paragraphs", true, "report.docx", zipped(&[("word/document.xml", paragraphs)])),
        ("headings", true, "README.md", format!("{}{PROSE}", "# a\n".repeat(1 << 20)).into()),
    ];
    let course = grade_class(&files);
    for (student, ..) in files {
        let result = course.result(student);
        assert_eq!((&result["points"], &result["write_up"]["state"]), (&4.0.into(), &"unreadable".into()), "{student}");
    }
}

#[test]
#[ignore = "slow"]
fn work_that_is_too_much_to_read_is_unchecked_and_stops_nobody() {
    let files = [
        ("header", true, "table.h", vec![b';'; 40 << 20]),
        ("notebook", false, "work.ipynb", format!("{{\"cells\":[],\"x\":[{}[0]]}}", "[0],".repeat(12 << 20)).into()),
        ("nested", false, "work.zip", zipped(&[("inner.tar.gz", endless_name())])),
        ("plain", true, "README.md", PROSE.into()),
    ];
    let course = grade_class(&files);
    assert_eq!(course.result("plain")["points"], 4.0);
    for (student, cause) in [("header", "more memory"), ("notebook", "more memory"), ("nested", "over 4096 bytes")] {
        let criterion = &course.result(student)["criteria"][0];
        assert_eq!(criterion["status"], "unchecked", "{student}");
        assert_has(criterion["summary"].as_str().unwrap(), &[cause]);
    }
}
