//! Lays a hand-in out for the compiler, and indexes its text.

mod apart;
pub mod compat;
mod includes;
mod index;
mod line_marks;
mod memsets;
mod project;
mod repair;
mod slips;

pub use apart::Layout;
pub use index::{Index, Signature};
pub use project::untaken_macro;
pub use repair::Old;

use super::Request;
use crate::intake::source::kinds::extension;
use crate::model::evidence::{Finding, Location, Reason};
use crate::util::error::{OrTrouble, Trouble};
use crate::util::lex;
use crate::util::path::inside;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

const UNIT_EXTENSIONS: &[&str] = &["cu", "cpp", "cc", "cxx", "c++", "c"];
const HEADER_EXTENSIONS: &[&str] = &["h", "cuh", "hpp", "hh", "hxx", "inl"];

#[derive(Default, Serialize, Deserialize)]
pub struct Tree {
    /// The build's folder, without links.
    #[serde(skip)]
    pub folder: PathBuf,
    #[serde(skip)]
    pub root: PathBuf,
    #[serde(skip)]
    pub course: PathBuf,
    #[serde(skip)]
    pub compat: PathBuf,
    /// The hand-in's source files, and whatever else they include.
    pub files: BTreeMap<String, Source>,
    /// The number of parameters of each function that the course's headers declare.
    pub declared: BTreeMap<String, usize>,
    /// The hand-in's copies of the course's headers that differ from them.
    pub replaced: Vec<String>,
    pub project: project::Project,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Source {
    pub index: Index,
    /// The hand-in's files that it includes.
    pub includes: Vec<String>,
    /// What was mended or, in a strict build, would have been.
    pub old: Vec<Old>,
    /// The first line that is not UTF-8.
    pub foreign_line: Option<u32>,
    pub slips: Vec<slips::Slip>,
}

impl Tree {
    pub fn lay_out(request: &Request) -> Result<Self, Trouble> {
        let folder = fs::create_dir_all(request.folder).and_then(|()| request.folder.canonicalize());
        let folder = folder.or_trouble(format_args!("make {}", request.folder.display()))?;
        Ok(Layout::run(request, &folder)?.at(folder))
    }

    fn at(self, folder: PathBuf) -> Self {
        let [root, course, compat] = ["source", "course", "compat"].map(|name| folder.join(name));
        Self { folder, root, course, compat, ..self }
    }

    fn write(request: &Request) -> Result<Self, Trouble> {
        let mut tree =
            Self { project: project::Project::of(request.snapshot), ..Self::default() }.at(request.folder.into());
        for (name, bytes) in request.headers {
            tree.declared.extend(Index::of(&lex::tokens(bytes)).declarations);
            write(&tree.course, name, bytes)?;
        }
        if !request.strict {
            compat::HEADERS.iter().try_for_each(|(name, text, _)| write(&tree.compat, name, text.as_bytes()))?;
        }
        tree.add_sources(request)?;
        tree.add_other_files(request)?;
        Ok(tree)
    }

    fn add_sources(&mut self, request: &Request) -> Result<(), Trouble> {
        let is_code =
            |path: &&String| (is_unit(path) || is_header(path)) && includes::course_header(request, path).is_none();
        let mut waiting: Vec<String> = request.snapshot.files.keys().filter(is_code).cloned().collect();
        while let Some(path) = waiting.pop() {
            if !self.files.contains_key(&path) {
                let (source, text) = self.prepare(request, &path);
                write(&self.root, &path, &text)?;
                waiting.extend(source.includes.iter().cloned());
                self.files.insert(path, source);
            }
        }
        Ok(())
    }

    fn add_other_files(&mut self, request: &Request) -> Result<(), Trouble> {
        let words =
            |bytes: &[u8]| lex::tokens(&repair::eight_bit(bytes).0).iter().map(lex::Token::string).collect::<Vec<_>>();
        for (path, bytes) in request.snapshot.files.iter().filter(|(path, _)| !self.files.contains_key(*path)) {
            let Some(header) = includes::course_header(request, path) else {
                write(&self.root, path, &repair::apply(bytes, line_marks::edits(bytes)))?;
                continue;
            };
            // An include whose name comes from a macro still finds this file.
            write(&self.root, path, format!("#include \"{}\"\n", self.course.join(header).display()).as_bytes())?;
            if words(bytes) != words(&request.headers[header]) {
                self.replaced.push(path.clone());
            }
        }
        Ok(())
    }

    /// Gives what is known of a file, and the text that the compiler gets.
    fn prepare(&self, request: &Request, path: &str) -> (Source, Vec<u8>) {
        let bytes = &request.snapshot.files[path];
        let (text, recoded) = repair::eight_bit(bytes);
        let tokens = lex::tokens(&text);
        let mut source =
            Source { index: Index::of(&tokens), foreign_line: repair::first_foreign_line(&text), ..Source::default() };
        source.slips = memsets::slips(&tokens).chain(slips::Slip::all_in(&tokens)).collect();
        let mut edits = repair::edits(&text, &tokens);
        let mut leads = line_marks::edits(&text);
        for (token, header) in tokens.iter().filter_map(|token| Some((token, token.header()?))) {
            let include = includes::resolve(self, request, path, token, header);
            source.includes.extend(include.file);
            include
                .edit
                .into_iter()
                .for_each(|edit| if edit.old.is_some() { edits.push(edit) } else { leads.push(edit) });
        }
        source.old = recoded.iter().chain(edits.iter().flat_map(|edit| &edit.old)).cloned().collect();
        let text = match (request.strict, recoded) {
            (true, Some(_)) => b"#error \"this file is saved as UTF-16\"\n".to_vec(),
            (true, None) => repair::apply(&text, leads),
            (false, _) => repair::apply(&text, edits.into_iter().chain(leads).collect()),
        };
        (source, text)
    }

    /// A file and all of the hand-in's files that it includes, however indirectly.
    pub fn closure<'a>(&'a self, path: &'a str) -> Vec<(&'a str, &'a Source)> {
        let (mut seen, mut waiting, mut closure) = (BTreeSet::new(), vec![path], Vec::new());
        while let Some(path) = waiting.pop() {
            if let Some(source) = self.files.get(path).filter(|_| seen.insert(path)) {
                waiting.extend(source.includes.iter().map(String::as_str));
                closure.push((path, source));
            }
        }
        closure
    }

    /// The place in the hand-in, if a compiler's path lies there.
    pub fn locate(&self, path: &str, line: u32) -> Option<Location> {
        let file = inside(Path::new(path).strip_prefix(&self.root).ok()?.to_str()?)?;
        Some(Location { file, line })
    }

    /// Removes the build's folders from a compiler's words.
    pub fn shorten(&self, text: &str) -> String {
        let folders = [&self.root, &self.course, &self.compat, &self.folder];
        folders.iter().fold(text.to_owned(), |text, folder| text.replace(&format!("{}/", folder.display()), ""))
    }
}

impl Old {
    pub fn note(&self, file: &str) -> Finding {
        Finding::note(Reason::OldSyntax, format!("{}; it was accepted all the same", self.what))
            .at(Location { file: file.to_owned(), line: self.line })
            .hint(&self.instead)
    }
}

fn write(folder: &Path, name: &str, bytes: &[u8]) -> Result<(), Trouble> {
    let Some(path) = inside(name).map(|name| folder.join(name)) else { return Ok(()) };
    match fs::create_dir_all(path.parent().unwrap_or(folder)).and_then(|()| fs::write(&path, bytes)) {
        // No file can have such a name, so nothing can include it.
        Err(error) if is_bad_name(error.kind()) => Ok(()),
        result => result.or_trouble(format_args!("write {}", path.display())),
    }
}

fn is_bad_name(error: ErrorKind) -> bool {
    use ErrorKind::{AlreadyExists, InvalidFilename, InvalidInput, IsADirectory, NotADirectory};
    matches!(error, AlreadyExists | InvalidFilename | InvalidInput | IsADirectory | NotADirectory)
}

pub fn is_unit(path: &str) -> bool {
    UNIT_EXTENSIONS.contains(&extension(path).as_str())
}

pub fn is_header(path: &str) -> bool {
    HEADER_EXTENSIONS.contains(&extension(path).as_str())
}
