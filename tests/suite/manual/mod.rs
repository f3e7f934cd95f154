//! Every command in the manual exists, and is run by a test.

mod flags;
mod pages;
mod shell;

pub use shell::Shell;

use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag, TagEnd};
use std::path::{Path, PathBuf};

fn project(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// The files below these that have the extension, by their paths from the project's folder.
fn files(places: &[&str], extension: &str) -> Vec<String> {
    let all = places.iter().flat_map(|place| walkdir::WalkDir::new(project(place)).sort_by_file_name());
    let paths = all.map(|file| file.unwrap().path().strip_prefix(project("")).unwrap().to_str().unwrap().to_owned());
    paths.filter(|path| path.ends_with(extension) && !path.contains("/samples/")).collect()
}

fn pages() -> Vec<String> {
    files(&["README.md", "CONTRIBUTING.md", "docs", "assignments"], ".md")
}

/// A block of code, or code within a line.
pub struct Code {
    page: String,
    line: usize,
    /// `None` within a line.
    language: Option<String>,
    text: String,
}

impl Code {
    fn all_in(page: &str) -> Vec<Self> {
        let source = std::fs::read_to_string(project(page)).unwrap();
        let (mut all, mut is_in_block) = (Vec::<Self>::new(), false);
        for (event, range) in Parser::new_ext(&source, pulldown_cmark::Options::ENABLE_TABLES).into_offset_iter() {
            let line = || 1 + source[..range.start].matches('\n').count();
            let code = |language, text| Self { page: page.into(), line: line(), language, text };
            match event {
                Event::Code(text) => all.push(code(None, text.into_string())),
                Event::Start(Tag::CodeBlock(kind)) => {
                    let language = if let CodeBlockKind::Fenced(name) = kind { name.into_string() } else { "".into() };
                    all.push(code(Some(language), String::new()));
                    is_in_block = true;
                }
                Event::Text(text) if is_in_block => all.last_mut().unwrap().text += &text,
                Event::End(TagEnd::CodeBlock) => is_in_block = false,
                _ => {}
            }
        }
        all
    }

    /// The page's first block that starts so.
    pub fn block(page: &str, start: &str) -> Self {
        let found = Self::all_in(page).into_iter().find(|code| code.language.is_some() && code.text.starts_with(start));
        found.unwrap_or_else(|| panic!("no block of {page} starts with {start:?}"))
    }

    pub fn replace(self, old: &str, new: &str) -> Self {
        Self { text: self.text.replace(old, new), ..self }
    }

    fn place(&self) -> String {
        format!("{}:{}", self.page, self.line)
    }
}
