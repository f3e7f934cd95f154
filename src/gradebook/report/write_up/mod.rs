//! A student's write-up, ready to be part of a page.
//!
//! Each format becomes HTML, and all of that passes through [`clean`], in a process of its own.

mod clean;
mod formulas;
mod latex;
mod markdown;
mod notebook;
mod pictures;
mod rendering;

pub use rendering::Rendering;

use super::escape::{markup, shortened, visible};
use crate::intake::source::kinds;
use crate::intake::writeup::{self, PICTURE};
use crate::model::result::Graded;
use crate::model::snapshot::Snapshot;
use rendering::Format;
use serde::Serialize;
use std::time::{Duration, Instant};

const MOST_DOCUMENTS: usize = 8;
const LONGEST_TEXT: usize = 500_000;
/// The bytes of pictures and files that one page may hold.
const BUDGET: usize = 16 << 20;
/// A page does not wait for one unreadable file after another.
const PATIENCE: Duration = Duration::from_secs(10);

#[derive(Debug, Clone, Serialize)]
pub struct Document {
    pub file: String,
    /// Safe to put into a page as it is.
    pub html: String,
    pub is_pdf: bool,
    /// The file itself as a data URL, where `html` cannot show all of it.
    pub download: Option<String>,
    /// Why `html` is not what the author saw.
    pub note: Option<String>,
}

impl Document {
    pub fn all(graded: &Graded, snapshot: &Snapshot) -> Vec<Self> {
        let mut page = Page { snapshot, bytes_left: BUDGET, wasted: Duration::ZERO };
        let files = graded.write_up.iter().flat_map(|write_up| &write_up.files).take(MOST_DOCUMENTS);
        files.filter_map(|file| Some(page.document(file, snapshot.files.get(file)?))).collect()
    }
}

struct Page<'a> {
    snapshot: &'a Snapshot,
    bytes_left: usize,
    /// The time that went into files that could not be shown.
    wasted: Duration,
}

impl Page<'_> {
    fn document(&mut self, file: &str, bytes: &[u8]) -> Document {
        let extension = kinds::extension(file);
        let is_pdf = extension == "pdf";
        let absent = writeup::why_absent(bytes);
        let format = Format::of(file, bytes);
        let shown = absent.map_or_else(|| self.show(file, bytes, format), |why| Err(why.into()));
        let (html, note) = shown.unwrap_or_else(|why| {
            let is_text =
                absent.is_none() && matches!(format, Some(Format::Markdown | Format::Notebook | Format::Html));
            let source = is_text.then(|| preformatted("text", &crate::util::text::decode(bytes)));
            (source.unwrap_or_default(), Some(format!("This file cannot be shown as its author saw it: {why}.")))
        });
        let is_whole = note.is_none() && !matches!(format, Some(Format::Office | Format::Html));
        let is_whole = is_whole && (format.is_some() || ["txt", ""].contains(&extension.as_str()));
        let media_type = if is_pdf { "application/pdf" } else { "application/octet-stream" };
        let download =
            (!is_whole && absent.is_none()).then(|| pictures::data_url(media_type, bytes, &mut self.bytes_left));
        Document { file: file.into(), html, is_pdf, download: download.flatten(), note }
    }

    /// The HTML, and a note if that is not all.
    fn show(&mut self, file: &str, bytes: &[u8], format: Option<Format>) -> Result<(String, Option<String>), String> {
        if self.wasted > PATIENCE {
            return Err("the files before it took too long".into());
        }
        let start = Instant::now();
        let shown = match format {
            Some(format) => Rendering::run(format, file, self.snapshot, self.bytes_left).map(|rendered| {
                self.bytes_left = rendered.bytes_left;
                (rendered.html, rendered.is_cut.then(|| CUT.into()))
            }),
            None => only_text(file, bytes),
        };
        if shown.is_err() {
            self.wasted += start.elapsed();
        }
        shown
    }
}

const CUT: &str = "This file is very long, so only its start is shown.";

fn only_text(file: &str, bytes: &[u8]) -> Result<(String, Option<String>), String> {
    let text = writeup::text_of(file, bytes).ok_or("the grader finds no text in it")?.replace(PICTURE, "\n");
    let note = match writeup::Document::of(file, bytes) {
        Some(writeup::Document::Pdf) => {
            Some("This is only the PDF's text, without tables, pictures or exponents. Download it to read it.")
        }
        _ => text.chars().nth(LONGEST_TEXT).map(|_| CUT),
    };
    Ok((preformatted("text", &text), note.map(String::from)))
}

fn preformatted(class: &str, text: &str) -> String {
    format!("<pre class=\"{class}\">{}</pre>\n", markup(&shortened(text.trim_end(), LONGEST_TEXT)))
}

/// `what` may quote the student's text.
fn absent(what: &str) -> String {
    writeup::office::absent(&visible(&shortened(what, 300)))
}
