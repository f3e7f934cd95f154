//! Jupyter and Colab notebooks: the files that their cells write, and the programs that they build and run.
//!
//! A cell's file is `cell-N/NAME`, where N counts all cells from 1, and keeps the cell's own line numbers.

mod builds;
mod cells;
mod magic;
mod programs;
mod shell;

pub use builds::Build;
pub use programs::Program;

use super::kinds::{self, Kind};
use crate::model::snapshot::Snapshot;
use crate::util::apart::{self, Parser};
use crate::util::lex;
use crate::util::text::file_name;
use cells::Cell;
use magic::Magic;
use serde::{Deserialize, Serialize};

/// The file of a cell that gives it no name.
const UNNAMED: &str = "cell.cu";

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Notebook {
    /// The Markdown cells, joined.
    pub markdown: String,
    pub files: Vec<CellFile>,
    /// The commands of shell lines, with their cells. They are never executed.
    commands: Vec<(usize, Vec<String>)>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct CellFile {
    pub cell: usize,
    /// Without the folder that the cell writes to.
    pub name: String,
    /// The magic's line is blank.
    pub text: String,
    /// The files of a group are built together.
    group: Option<String>,
    /// The magic builds and runs the cell at once.
    runs_itself: bool,
    /// What the magic gives nvcc then.
    options: Vec<String>,
    /// A later cell appends to it, and includes it.
    continued: bool,
}

impl CellFile {
    pub fn path(&self) -> String {
        format!("cell-{}/{}{}", self.cell, self.name, if self.continued { ".inc" } else { "" })
    }
}

/// The cell that a file of a snapshot came from.
pub fn cell_of(path: &str) -> Option<usize> {
    file_name(kinds::parent(path)).strip_prefix("cell-")?.parse().ok()
}

/// Whether `by` comes from a later cell of the same notebook, which writes to the same name as the cell of `path`.
pub fn is_written_over(path: &str, by: &str) -> bool {
    let [first, second] = [path, by].map(|path| (kinds::parent(kinds::parent(path)), file_name(path)));
    first == second && first.1 != UNNAMED && cell_of(path).is_some() && cell_of(path) < cell_of(by)
}

#[derive(Serialize, Deserialize)]
pub struct NotebookFile;

impl Parser for NotebookFile {
    type Answer = Result<Notebook, String>;

    fn parse(self, files: &[&[u8]]) -> Self::Answer {
        Notebook::from_json(files[0])
    }
}

impl Notebook {
    /// The error completes "cannot read the notebook: ...".
    pub fn parse(bytes: &[u8]) -> Result<Self, String> {
        apart::run(NotebookFile, &[bytes])?
    }

    pub(in crate::intake) fn from_json(bytes: &[u8]) -> Result<Self, String> {
        let mut notebook = Self::default();
        for (cell, number) in cells::parse(bytes)?.into_iter().zip(1..) {
            match cell {
                Cell::Prose(text) => notebook.markdown.extend([&text, "\n\n"]),
                Cell::Code(text) => notebook.add_code(number, &text),
            }
        }
        notebook.link_includes();
        Ok(notebook)
    }

    fn add_code(&mut self, cell: usize, text: &str) {
        let (magic, mut body) = Magic::split(text);
        let (name, group, options) = match magic {
            Magic::Run(options) => (UNNAMED.to_owned(), None, Some(options)),
            Magic::Write { name, group, append } => {
                let earlier = self.files.iter_mut().rfind(|file| append && file.name == name);
                if let Some(earlier) = earlier.filter(|_| Kind::of(&name).is_code()) {
                    earlier.continued = true;
                    body.insert_str(0, &format!("#include \"../{}\"", earlier.path()));
                }
                (name, group, None)
            }
            Magic::Shell | Magic::None => {
                let commands = shell::commands(&body, magic == Magic::Shell);
                return self.commands.extend(commands.into_iter().map(|words| (cell, words)));
            }
        };
        let (runs_itself, options) = (options.is_some(), options.unwrap_or_default());
        self.files.push(CellFile { cell, name, text: body, group, runs_itself, options, continued: false });
    }

    /// The file called `name` as `cell` sees it: the last one written before it, or else the first one after.
    fn visible(&self, name: &str, cell: usize) -> Option<&CellFile> {
        let named = || self.files.iter().filter(|file| file.name == file_name(name) && !file.continued);
        named().rfind(|file| file.cell <= cell).or_else(|| named().next())
    }

    /// Points includes of other cells' files at those cells.
    fn link_includes(&mut self) {
        let link = |file: &CellFile| -> String {
            // A saved file is compiled later, with the headers as they are by then.
            let compiled = if file.runs_itself { file.cell } else { self.replaced_at(file).unwrap_or(usize::MAX) };
            let lines = file.text.split_inclusive('\n').map(|line| {
                let header = lex::headers(line.as_bytes()).next().filter(|header| !header.angled);
                let quoted = header.as_ref().map(|header| header.written.as_str());
                let target = quoted.filter(|name| !name.starts_with("../cell-")).and_then(|name| {
                    Some((name, self.visible(name, compiled).filter(|other| other.cell != file.cell)?))
                });
                target.map_or(line.to_owned(), |(name, other)| {
                    line.replacen(&format!("\"{name}\""), &format!("\"../{}\"", other.path()), 1)
                })
            });
            lines.collect()
        };
        let texts: Vec<String> = self.files.iter().map(link).collect();
        self.files.iter_mut().zip(texts).for_each(|(file, text)| file.text = text);
    }

    /// The later cell that overwrites `file`.
    fn replaced_at(&self, file: &CellFile) -> Option<usize> {
        let same = |other: &&CellFile| other.cell > file.cell && other.name == file.name && other.group == file.group;
        self.files.iter().find(same).filter(|_| !file.runs_itself && !file.continued).map(|other| other.cell)
    }

    /// What `program` is built from: its sources, all that they include, and the data files that cells write.
    pub fn snapshot(&self, program: &Program) -> Snapshot {
        let mut snapshot = Snapshot::default();
        let data = self.files.iter().filter(|file| !Kind::of(&file.name).is_code()).map(CellFile::path);
        let mut queue: Vec<String> = program.sources.iter().cloned().chain(data).collect();
        while let Some(path) = queue.pop() {
            let Some(file) = self.files.iter().find(|file| file.path() == path) else { continue };
            if snapshot.files.insert(path, file.text.clone().into_bytes()).is_none() {
                let headers = lex::headers(file.text.as_bytes());
                queue.extend(headers.filter_map(|header| Some(header.name.strip_prefix("../")?.into())));
            }
        }
        snapshot
    }
}

/// Adds the cells' files of each notebook `NAME.ipynb` under `NAME.cells/`. Returns why one could not be read.
pub(super) fn expand(snapshot: &mut Snapshot) -> Option<String> {
    let notebooks: Vec<String> =
        snapshot.files.keys().filter(|path| Kind::of(path) == Kind::Notebook).cloned().collect();
    let mut damaged = None;
    for path in notebooks {
        match Notebook::parse(&snapshot.files[&path]) {
            Ok(notebook) => {
                let folder = format!("{}.cells", &path[..path.len() - ".ipynb".len()]);
                snapshot.files.remove(&folder);
                // An overwritten header stays, since a cell that ran before may include it.
                // So does a program that was run, since students write one task after another to the same name.
                let programs = notebook.programs();
                let is_a_program =
                    |file: &CellFile| programs.iter().any(|it| it.cell == file.cell && !it.runs.is_empty());
                let is_current = |file: &&CellFile| {
                    !kinds::is_compiled(&file.name) || notebook.replaced_at(file).is_none() || is_a_program(file)
                };
                let files = notebook.files.iter().filter(is_current);
                snapshot
                    .files
                    .extend(files.map(|file| (format!("{folder}/{}", file.path()), file.text.clone().into())));
            }
            Err(cause) => {
                let note = format!("cannot read the notebook {path}: {cause}");
                snapshot.notes.push(note.clone());
                damaged = Some(note);
            }
        }
    }
    damaged
}

#[cfg(test)]
mod tests;
