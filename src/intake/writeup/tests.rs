use super::*;
use crate::model::result::Status;
use WriteUpState::*;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use std::io::Write;

const STARTER: &str =
    "# Report\n\nDescribe how your scan works and why\nit has no bank conflicts.\n\n| version | ms |\n";
const TEXT: &str = "Each block scans its own part, and one more launch adds the totals of the blocks before it.";

fn state(files: &[(&str, &[u8])]) -> WriteUpState {
    let files = files.iter().map(|(path, bytes)| ((*path).to_owned(), bytes.to_vec())).collect();
    let write_up = assess(&Snapshot { files, ..Snapshot::default() }, &[STARTER.to_owned()], 15);
    assert_eq!(write_up.zeroes, matches!(write_up.state, Empty | Missing));
    write_up.state
}

fn word_file(body: &str) -> Vec<u8> {
    let mut zip = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
    zip.start_file("word/document.xml", zip::write::SimpleFileOptions::default()).unwrap();
    write!(zip, "<w:document><w:p><w:pStyle w:val=\"Heading1\"/><w:t>Results</w:t></w:p>{body}</w:document>").unwrap();
    zip.finish().unwrap().into_inner()
}

fn pdf_file(text: &str) -> Vec<u8> {
    use lopdf::{Document, Stream, dictionary};
    let mut document = Document::with_version("1.5");
    let pages = document.new_object_id();
    let font = dictionary! { "Type" => "Font", "Subtype" => "Type1", "BaseFont" => "Courier" };
    let contents = document.add_object(Stream::new(dictionary! {}, format!("BT /F 9 Tf ({text}) Tj ET").into_bytes()));
    let resources = dictionary! { "Font" => dictionary! { "F" => font } };
    let page = dictionary! { "Type" => "Page", "Parent" => pages, "Contents" => contents, "Resources" => resources };
    let page = document.add_object(page);
    document.set_object(pages, dictionary! { "Type" => "Pages", "Kids" => vec![page.into()], "Count" => 1 });
    let catalog = document.add_object(dictionary! { "Type" => "Catalog", "Pages" => pages });
    document.trailer.set("Root", catalog);
    let mut bytes = Vec::new();
    document.save_to(&mut bytes).unwrap();
    bytes
}

#[test]
fn any_format_and_name_counts() {
    let notebook = serde_json::json!({ "cells": [{ "cell_type": "markdown", "source": TEXT }] }).to_string();
    let files: [(&str, Vec<u8>); 8] = [
        ("docs/Bericht.MD", format!("{STARTER}{TEXT}").into()),
        ("NOTES", TEXT.into()),
        ("a.txt", TEXT.encode_utf16().flat_map(u16::to_le_bytes).collect()),
        ("a.pdf", pdf_file(TEXT)),
        ("a.docx", word_file(&format!("<w:p><w:r><w:t>{TEXT}</w:t></w:r></w:p>"))),
        ("a.ipynb", notebook.into()),
        ("onlinetext.html", format!("<p>{TEXT}</p>").into()),
        ("报告.md", "每个线程块先扫描自己的部分再加上前面各块的总和".into()),
    ];
    for (path, bytes) in files {
        assert_eq!(state(&[(path, &bytes)]), Present, "{path}");
    }
}

#[test]
fn headings_placeholders_and_the_starter_are_empty() {
    for text in [
        "",
        STARTER,
        "Describe how your scan works and why it has no bank conflicts.\r\n",
        "# Assignment 04\n\n## Approach\nTODO: write this before the deadline\n\nResults\n-------\n_tbd_\n...\n",
        "# Report\n<!-- put it below -->\n[Describe the approach]\n- Your answer here.\n\nLorem ipsum dolor\nsit amet.",
    ] {
        assert_eq!(state(&[("README.md", text.as_bytes())]), Empty, "{text}");
    }
    assert_eq!(state(&[("a.docx", &word_file(""))]), Empty);
}

#[test]
fn licences_build_files_and_data_are_no_write_up() {
    let dump: String = (0..200).map(|run| format!("run {run} took {run}.5 ms\n")).collect();
    let licence = format!("MIT\n\nPermission is hereby granted, free of charge. {TEXT}");
    let files = [
        ("LICENSE.md", TEXT),
        ("CMakeLists.txt", TEXT),
        ("a.cu", TEXT),
        ("third_party/timer/README.md", TEXT),
        ("out.txt", &dump),
        ("mit.txt", &licence),
    ];
    assert_eq!(state(&files.map(|(path, text)| (path, text.as_bytes()))), Missing);
}

#[test]
fn the_graders_own_output_is_no_write_up() {
    let reports = crate::gradebook::report::Reports::new(None).unwrap();
    let printed = anstream::adapter::strip_str(
        &reports
            .terminal(&crate::gradebook::results::examples::graded("ana", Status::Passed, Status::Failed), None)
            .unwrap(),
    )
    .to_string();
    assert_eq!(state(&[("output.txt", printed.as_bytes())]), Empty, "{printed}");
    assert_eq!(state(&[("notes.txt", format!("{TEXT}\n{printed}").as_bytes())]), Present);
    let opening = include_str!("../../../templates/report.md.tera").lines().next().unwrap();
    assert_eq!(state(&[("README.md", format!("{opening}\n{TEXT}").as_bytes())]), Missing);
}

#[test]
fn doubt_goes_to_a_person() {
    for text in ["It works.", "![timings](plot.png)", "```\ncpu 95\n```", "| 1 | 0.6 |", "Todo el trabajo usa la GPU"] {
        assert_eq!(state(&[("README.md", text.as_bytes())]), Short, "{text}");
    }
    let unreadable: [(&str, &[u8]); 6] = [
        ("scan.pdf", &pdf_file("")),
        ("cut.pdf", &pdf_file(TEXT)[..40]),
        ("old.doc", b"\xd0\xcf\x11\xe0"),
        ("lfs.docx", b"version https://git-lfs.github.com/spec/v1"),
        ("huge.md", crate::intake::source::NOT_READ),
        ("IMG_1.jpg", b"\xff\xd8"),
    ];
    for file in unreadable {
        assert_eq!(state(&[("README.md", STARTER.as_bytes()), file]), Unreadable, "{}", file.0);
    }
}

#[test]
fn every_starter_is_empty_or_has_no_write_up() {
    let course = crate::assignment::Catalog::built_in(crate::judge::RULES);
    for id in course.assignment_ids() {
        let assignment = course.assignment(&id).unwrap();
        let snapshot = Snapshot { files: assignment.starter.clone(), ..Snapshot::default() };
        assert!(assess(&snapshot, &given_texts(&assignment), 1).zeroes, "{id}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn a_damaged_document_never_takes_the_points(changes: [(prop::sample::Index, u8); 3]) {
        for (path, mut bytes) in [("a.pdf", pdf_file(TEXT)), ("a.docx", word_file(&format!("<w:p>{TEXT}</w:p>")))] {
            changes.iter().for_each(|(at, byte)| *at.get_mut(&mut bytes) = *byte);
            let state = state(&[(path, &bytes)]);
            prop_assert!(matches!(state, Present | Short | Unreadable), "{path} is {state:?}");
        }
    }
}
