//! Turns a hand-in into shared objects, with the real nvcc inside the sandbox. See `docs/building.md`.
//!
//! `source` lays the files out and indexes their text, `unit` compiles one file, `link` joins compiled files, and
//! `select` decides which files each entry needs. Text only suggests what to compile; the objects decide.

mod choice;
mod fault;
mod headers;
mod host_reference;
mod known_good;
mod libraries;
mod link;
mod names;
mod reference;
mod select;
mod source;
mod stages;
mod stubs;
mod tool;
mod unit;

pub use choice::{is_backup, is_spare};
pub use headers::{DEFAULT_ALLOWED_HEADERS, needs_permission};
pub use host_reference::{ASSEMBLY, HostProgram};
pub use link::runtime::PTX_SECTION;
pub use reference::ReferenceCode;
pub use source::{Index, Layout, untaken_macro};
pub use stubs::has_own_version;
pub use unit::{KeptUnits, Sharing};

use crate::compile::toolchain::Toolchain;
use crate::model::evidence::{Finding, KernelResources, Location, Reason};
use crate::model::snapshot::Snapshot;
use crate::sandbox::Sandbox;
use crate::util::error::Trouble;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

/// In each library, its value is the major version of the toolkit that built it.
pub const RELEASE_SYMBOL: &str = "__grade_cuda_release";

#[derive(Debug, Clone)]
pub struct Compiler {
    pub toolchain: Toolchain,
    pub sandbox: Sandbox,
    /// The compute capability that the code is written for, such as 90.
    pub arch: u32,
    /// That of the GPU which is to run it.
    pub card: Option<u32>,
}

#[derive(Debug, Clone, Copy)]
pub struct Request<'a> {
    pub snapshot: &'a Snapshot,
    /// Names of C functions or kernels, or `main`. `path:name` takes it from that file only.
    pub entries: &'a [String],
    /// The course's headers by name. They win over the hand-in's copies.
    pub headers: &'a BTreeMap<String, Vec<u8>>,
    /// Files that are still as the starter has them give way to the student's own.
    pub starter: &'a BTreeMap<String, Vec<u8>>,
    pub include_dirs: &'a [PathBuf],
    /// Globs for what may be used beyond the standard library, the CUDA runtime and the course's headers.
    /// `None` allows anything.
    pub allowed_headers: Option<&'a [String]>,
    /// Refuses what only an older toolkit or another compiler accepted.
    pub strict: bool,
    /// An empty folder for the build. It must last as long as the libraries are used.
    pub folder: &'a Path,
}

impl<'a> Request<'a> {
    /// Of code that belongs to no course, and may use anything.
    pub fn new(snapshot: &'a Snapshot, entries: &'a [String], folder: &'a Path) -> Self {
        static NONE: BTreeMap<String, Vec<u8>> = BTreeMap::new();
        let (headers, starter) = (&NONE, &NONE);
        Self { snapshot, entries, headers, starter, include_dirs: &[], allowed_headers: None, strict: false, folder }
    }
}

/// What an nvcc line says of one program.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct CommandLine {
    /// Each is compiled with its own flags, and linked. The snapshot's other files are linked if they are needed.
    pub files: Vec<(String, Vec<String>)>,
    /// For the linker, and for those other files.
    pub flags: Vec<String>,
    /// The request's folders of headers from which the snapshot has copies. The copies win.
    pub own_dirs: Vec<PathBuf>,
}

#[derive(Debug, Clone)]
pub struct Build {
    pub entries: BTreeMap<String, Entry>,
    pub has_kernels: bool,
    /// Some were not built: backups, or too many.
    pub has_more_programs: bool,
    pub interface: Interface,
    /// For an entry, a file that was left out of its build and could as well be the student's answer.
    pub ties: BTreeMap<String, String>,
    /// Two builds with the same digest run the same code.
    pub code: blake3::Hash,
    /// Warnings and notes.
    pub findings: Vec<Finding>,
}

/// Whether a hand-in was written to be called by the names in the request.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Interface {
    Course,
    /// It has a `main`, and some functions whose names and parameters may match by chance.
    Unclear,
    /// It has a `main`, and none of the functions.
    Other,
}

#[derive(Debug, Clone)]
pub enum Entry {
    Ready(Arc<Library>),
    /// The reason is `compile_error` or `forbidden`.
    Rejected(Vec<Finding>),
    Missing,
}

/// A shared object for both back ends: it imports the CUDA runtime lazily and holds plain PTX and machine code.
#[derive(Debug, Clone)]
pub struct Library {
    pub path: PathBuf,
    /// The hand-in's files lie under it, at their snapshot paths.
    pub source_root: PathBuf,
    pub kernels: Vec<KernelResources>,
    /// NVIDIA's cuRAND, if the simulator is to take its generators from there.
    pub curand: Option<PathBuf>,
    /// The symbol of each entry that it serves.
    pub symbols: BTreeMap<String, Symbol>,
}

#[derive(Debug, Clone)]
pub struct Symbol {
    pub name: String,
    /// The file that was compiled for it.
    pub unit: String,
    pub at: Option<Location>,
}

impl Compiler {
    pub fn build(&self, request: &Request) -> Result<Build, Trouble> {
        self.build_parts(request, BTreeMap::new())
    }

    /// Refuses an entry that has another number of `parameters`. A header of the course has the last word on that.
    pub fn build_parts(&self, request: &Request, parameters: BTreeMap<String, usize>) -> Result<Build, Trouble> {
        let context = BuildContext { parameters, ..self.context(request, None)? };
        context.confirm(select::entries(&context)?)
    }

    /// Builds each program of the hand-in. Their entries are called `path:main`.
    pub fn build_programs(&self, request: &Request, rand_max: Option<u32>) -> Result<Build, Trouble> {
        let request = Request { entries: &[], ..*request };
        let context = self.context(&request, rand_max)?;
        context.confirm(select::programs(&context)?)
    }

    /// Builds with a course's own `flags`. The program's clock starts at `seed`, so data that it seeds with it repeats.
    pub fn build_project(
        &self,
        request: &Request,
        flags: &[String],
        seed: u64,
        sharing: Sharing,
    ) -> Result<Build, Trouble> {
        let context =
            BuildContext { flags, first_time: Some(seed), sharing: Some(sharing), ..self.context(request, None)? };
        context.confirm(select::entries(&context)?)
    }

    /// Builds the program of an nvcc line. Gives it, and the warnings and notes.
    pub fn build_line(&self, request: &Request, line: &CommandLine) -> Result<(Entry, Vec<Finding>), Trouble> {
        let others = Vec::from_iter(request.include_dirs.iter().filter(|it| !line.own_dirs.contains(it)).cloned());
        let laid_out = Request { include_dirs: &others, ..*request };
        let context = BuildContext { request, flags: &line.flags, line: Some(line), ..self.context(&laid_out, None)? };
        let (entry, notes) = select::whole(&context, line)?;
        context.confirm_failures([&entry])?;
        Ok((entry, notes))
    }

    fn context<'a>(&'a self, request: &'a Request, rand_max: Option<u32>) -> Result<BuildContext<'a>, Trouble> {
        let tree = source::Tree::lay_out(request)?;
        Ok(BuildContext {
            compiler: self,
            request,
            tree,
            rand_max,
            parameters: BTreeMap::new(),
            flags: &[],
            line: None,
            first_time: None,
            sharing: None,
            has_fruitless_unit: AtomicBool::new(false),
        })
    }

    /// If the GPU is older than the code, a compiler that is not held back by it, and the trouble if only that succeeds.
    fn without_old_card(&self, file: &str) -> Option<(Self, Trouble)> {
        let (arch, card) = (self.arch, self.card.filter(|&card| card < self.arch)?);
        let trouble = Trouble::new(format!("{file} compiles for sm_{arch}, but not for this GPU, which is sm_{card}"));
        Some((Self { card: None, ..self.clone() }, trouble.remedy("pass --backend sim, or use a newer GPU")))
    }
}

/// What every step of one build needs.
struct BuildContext<'a> {
    compiler: &'a Compiler,
    request: &'a Request<'a>,
    tree: source::Tree,
    /// Replaces the C library's `rand` by one with this range.
    rand_max: Option<u32>,
    parameters: BTreeMap<String, usize>,
    flags: &'a [String],
    /// The user says what to build; nothing is handed in.
    line: Option<&'a CommandLine>,
    /// The second that `time()` and `gettimeofday()` give when they are first called.
    first_time: Option<u64>,
    sharing: Option<Sharing<'a>>,
    /// A file was refused, or gave no code.
    has_fruitless_unit: AtomicBool,
}

impl BuildContext<'_> {
    fn flags_of(&self, file: &str) -> &[String] {
        let own = self.line.and_then(|line| line.files.iter().find(|(path, _)| path == file));
        own.map_or(self.flags, |(_, flags)| flags)
    }

    fn confirm(&self, build: Build) -> Result<Build, Trouble> {
        self.confirm_failures(build.entries.values())?;
        Ok(build)
    }

    /// Every build leaves through here. What has failed in it counts only if the tools work on a correct program.
    fn confirm_failures<'e>(&self, entries: impl IntoIterator<Item = &'e Entry>) -> Result<(), Trouble> {
        let mut rejections = entries.into_iter().flat_map(|entry| match entry {
            Entry::Rejected(findings) => &findings[..],
            _ => &[],
        });
        if self.has_fruitless_unit.load(Ordering::Relaxed) || rejections.any(|it| it.reason == Reason::CompileError) {
            let is_cuda = self.tree.files.iter().any(|(path, source)| unit::is_cuda(path, source));
            self.compiler.build_known_good(is_cuda)?;
        }
        Ok(())
    }
}

/// Why a file or an entry could not be built.
#[derive(Debug, Clone)]
enum Failure {
    Student(Vec<Finding>),
    Trouble(Trouble),
}

impl Failure {
    /// Puts findings that have no line at the top of `file`.
    fn or_in(mut self, file: &str) -> Self {
        if let Self::Student(findings) = &mut self {
            for finding in findings {
                finding.at.get_or_insert(Location { file: file.to_owned(), line: 1 });
            }
        }
        self
    }
}

impl From<Trouble> for Failure {
    fn from(trouble: Trouble) -> Self {
        Self::Trouble(trouble)
    }
}

impl From<Finding> for Failure {
    fn from(finding: Finding) -> Self {
        Self::Student(vec![finding])
    }
}
