//! How one file is given to nvcc, and what to change when the compiler asks for it.

use super::diagnostics::Diagnostic;
use super::shims;
use crate::compile::build::source::{Old, Source};
use crate::compile::build::tool::{Said, Step};
use crate::compile::build::{BuildContext, Failure, libraries};
use crate::compile::toolchain::MathLibrary;
use crate::intake::source::kinds::extension;
use crate::model::evidence::{Finding, Reason};
use std::ffi::OsString;

/// `-g` and frames that stay on the stack give every runtime call and crash its line, and every local array its
/// bounds, which no nameless value may share. A section per function
/// shows what each entry reaches. Unfortified calls keep the names that the student wrote. With DWARF 5, some
/// linkers name the wrong file in their errors. An inline function's static variable must be weak, or it looks like a clash.
const HOST_OPTIONS: &str = "-fPIC -gdwarf-4 -g -gz=none -fasynchronous-unwind-tables -fno-optimize-sibling-calls -ffunction-sections \
    -fno-var-tracking -fstack-reuse=named_vars \
    -fdata-sections -fno-gnu-unique -U_FORTIFY_SOURCE -pthread -fdiagnostics-color=never -fmax-errors=20 -Wno-unused-result";

const CUDA_OPTIONS: &[&str] =
    &["--keep", "-lineinfo", "-Xptxas=-v", "-Xfatbin=-compress=false", "--extended-lambda", "--expt-relaxed-constexpr"];

/// With their headers, two stages at once would not fit the memory of a small machine.
const HEAVY_LIBRARIES: [&str; 2] = ["thrust", "cub"];

const USUAL_STANDARD: &str = "-std=c++17";

/// Words that make it worth trying C++20 on a file that fails as C++17.
const NEWER_WORDS: &[&str] = &[
    "concept",
    "requires",
    "consteval",
    "constinit",
    "span",
    "ranges",
    "numbers",
    "jthread",
    "popcount",
    "bit_ceil",
    "bit_width",
    "bit_cast",
    "countr_zero",
    "has_single_bit",
    "ssize",
    "source_location",
    "contains",
    "starts_with",
    "erase_if",
    "latch",
    "counting_semaphore",
    "midpoint",
    "format",
];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Language {
    Cuda,
    Cpp,
    C,
}

/// Whether a file by itself calls for nvcc's own stages.
pub fn is_cuda(path: &str, source: &Source) -> bool {
    source.index.has_cuda || ["cu", "cuh"].contains(&extension(path).as_str())
}

fn directive(flag: &str) -> Option<String> {
    let defined = flag.strip_prefix("-D").map(|rest| rest.split_once('=').unwrap_or((rest, "1")));
    let defined = defined.map(|(name, value)| format!("#define {name} {value}"));
    defined.or_else(|| Some(format!("#undef {}", flag.strip_prefix("-U")?)))
}

pub struct Recipe<'a> {
    context: &'a BuildContext<'a>,
    closure: Vec<(&'a str, &'a Source)>,
    pub file: &'a str,
    /// The stem of every file that the compiler makes.
    pub name: String,
    language: Language,
    pub relocatable: bool,
    pub openmp: bool,
    optimise: bool,
    flags: &'a [String],
    /// Takes the place of the standard that the flags name.
    standard: Option<&'static str>,
    /// What goes before the student's file.
    shims: Vec<String>,
    pub notes: Vec<Finding>,
}

impl<'a> Recipe<'a> {
    pub fn new(context: &'a BuildContext<'a>, file: &'a str, name: String, relocatable: bool) -> Self {
        let (closure, flags) = (context.tree.closure(file), context.flags_of(file));
        // Visual Studio and CMake can be told to compile a .cpp file as CUDA.
        let language = match extension(file).as_str() {
            _ if closure.iter().any(|(_, source)| source.index.has_cuda) => Language::Cuda,
            _ if flags.iter().any(|flag| flag == "-x=cu") => Language::Cuda,
            "cu" | "cuh" => Language::Cuda,
            "c" => Language::C,
            _ => Language::Cpp,
        };
        let relocatable = relocatable && language == Language::Cuda;
        let (shims, notes) = Default::default();
        let mut recipe = Self {
            context,
            closure,
            file,
            name,
            language,
            relocatable,
            openmp: false,
            optimise: true,
            flags,
            standard: None,
            shims,
            notes,
        };
        recipe.openmp = recipe
            .closure
            .iter()
            .any(|(_, source)| source.index.words.keys().any(|word| word == "omp" || word.starts_with("omp_")));
        recipe.relocatable |=
            recipe.shares_device_variable() && recipe.other_files().any(|source| source.index.has_cuda);
        recipe.share_old_properties();
        recipe.shims.extend(context.rand_max.map(|most| format!("#define GRADE_RAND_MAX {most}\n{}", shims::RAND)));
        recipe
            .shims
            .extend(context.first_time.map(|first| format!("#define GRADE_FIRST_TIME {first}\n{}", shims::TIME)));
        // As lines of the file, a macro's quotes and commas meet no shell.
        recipe.shims.splice(0..0, flags.iter().filter_map(|flag| directive(flag)));
        recipe.openmp |= flags.iter().any(|flag| flag == "-fopenmp");
        recipe
    }

    fn mentions(&self, word: &str) -> bool {
        self.closure.iter().any(|(_, source)| source.index.words.contains_key(word))
    }

    fn shares_device_variable(&self) -> bool {
        self.closure.iter().any(|(_, source)| source.index.shares_device_variable)
    }

    fn other_files(&self) -> impl Iterator<Item = &Source> {
        let others = self.context.tree.files.iter().filter(|(path, _)| self.closure.iter().all(|(own, _)| own != path));
        others.map(|(_, source)| source)
    }

    /// The shim for `cudaDeviceProp` changes the type, so files that pass one to each other must all have it.
    fn share_old_properties(&mut self) {
        let BuildContext { compiler, request, .. } = self.context;
        let uses_old =
            |source: &Source| shims::DROPPED_PROPERTIES.iter().any(|name| source.index.words.contains_key(*name));
        let applies = !request.strict && compiler.toolchain.release().0 >= 13 && self.language != Language::C;
        if applies && self.mentions("cudaDeviceProp") && self.other_files().any(uses_old) {
            self.shims.push(shims::PROPERTIES.to_owned());
        }
    }

    /// What the hand-in's other files may have a say in.
    pub fn choices(&self) -> impl std::fmt::Debug {
        (self.language, self.relocatable, self.openmp, &self.shims, self.context.tree.project.per_thread_streams)
    }

    pub fn is_cuda(&self) -> bool {
        self.language == Language::Cuda
    }

    pub fn preprocessed_suffixes(&self) -> &'static [&'static str] {
        match self.language {
            Language::Cuda => &["cpp4.ii", "cpp1.ii"],
            Language::Cpp => &["ii"],
            Language::C => &["i"],
        }
    }

    /// nvcc hands file names to a shell, so it only ever sees a file of ours that includes the student's.
    pub fn run(&self, step: &Step) -> Result<Said, Failure> {
        let path = self.context.tree.root.join(self.file);
        let text = format!("{}\n#include \"{}\"\n", self.shims.join("\n"), path.display());
        let mut said = self.run_on(step, &text)?;
        // The compiler stops at the first header that it misses.
        for _ in MathLibrary::ALL {
            if libraries::supply_header(step.compiler, &said)? {
                said = self.run_on(step, &text)?;
            }
        }
        Ok(said)
    }

    /// Compiles `text` with the file's options.
    pub fn run_on(&self, step: &Step, text: &str) -> Result<Said, Failure> {
        let BuildContext { compiler, request, tree, .. } = self.context;
        let suffix = match self.language {
            Language::Cuda => "cu",
            Language::Cpp => "cpp",
            Language::C => "c",
        };
        let input = format!("{}.{suffix}", self.name);
        step.write(&input, text)?;
        step.write("host-options", self.host_options())?;

        let mut args: Vec<OsString> = ["-c", &input, "-Xcompiler=@host-options"].map(Into::into).into();
        if self.is_cuda() {
            args.extend(CUDA_OPTIONS.iter().map(Into::into));
            args.extend(self.relocatable.then(|| "-rdc=true".into()));
            // As before CUDA 13, one file may launch a template kernel that another instantiates.
            args.extend((compiler.toolchain.release() >= (13, 0)).then(|| "-static-global-template-stub=false".into()));
        }
        let flags = || self.flags.iter().map(String::as_str);
        let standard = self.standard.or(self.named_standard()).unwrap_or(USUAL_STANDARD);
        args.extend((self.language != Language::C).then(|| standard.into()));
        args.extend(flags().filter(|flag| flag.starts_with("--") || flag.starts_with("-I")).map(Into::into));
        args.extend(tree.project.per_thread_streams.then(|| "--default-stream=per-thread".into()));
        for folder in [&tree.course].into_iter().chain(request.include_dirs) {
            args.extend(["-I".into(), std::path::absolute(folder).unwrap_or(folder.clone()).into()]);
        }
        let is_heavy = HEAVY_LIBRARIES.iter().any(|library| self.mentions(library));
        if self.is_cuda() && !is_heavy { step.nvcc_side_by_side(&self.name, args) } else { step.nvcc(args) }
    }

    fn named_standard(&self) -> Option<&'a str> {
        self.flags.iter().map(String::as_str).find(|flag| flag.starts_with("-std="))
    }

    fn host_options(&self) -> String {
        let tree = &self.context.tree;
        let quoted = |text: String| format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\""));
        let (root, compat) = (tree.root.display(), tree.compat.display());
        let paths = [format!("-fmacro-prefix-map={root}/="), format!("-idirafter{compat}"), format!("-iquote{root}")]
            .map(quoted);
        let switches = [(self.optimise, "-O1"), (self.openmp, "-fopenmp"), (!self.is_cuda(), "-save-temps")];
        let switches: Vec<_> = switches.iter().filter(|(on, _)| *on).map(|&(_, option)| option).collect();
        // Unoptimised, a function that lacks its `return` comes back, as it does in a plain nvcc build.
        let comes_back = if !self.optimise && self.context.compiler.toolchain.host().major >= 13 {
            "-fno-unreachable-traps"
        } else {
            ""
        };
        format!("{HOST_OPTIONS} {} {} {comes_back}", paths.join(" "), switches.join(" "))
    }

    /// Changes whatever the compiler's messages call for, and says whether that was anything.
    pub fn adapt(&mut self, succeeded: bool, diagnostics: &[Diagnostic]) -> bool {
        let said = |words: &str| diagnostics.iter().any(|it| it.message.contains(words));
        if succeeded {
            return (said("missing return statement") || said("-Wreturn-type")) && std::mem::take(&mut self.optimise);
        }
        let launches = said("kernel launch from __device__ or __global__ functions")
            && !std::mem::replace(&mut self.relocatable, true);
        if self.add_shims(diagnostics) | self.add_macros(diagnostics) | launches {
            return true;
        }
        if !self.relocatable && (said("Unresolved extern") || said("redefinition") && self.shares_device_variable()) {
            self.relocatable = true;
        } else if self.language == Language::C {
            self.language = Language::Cpp;
        } else if let Some(named) = self.named_standard().filter(|_| self.context.line.is_some()) {
            // The line may be from the days of a toolkit whose Thrust and CUB took older standards.
            if self.standard.is_some() || !(said("requires at least C++") || said("requires C++17")) {
                return false;
            }
            self.standard = Some(USUAL_STANDARD);
            let what = format!("{named} is not followed for {}: this toolkit's headers need C++17", self.file);
            self.notes.push(Finding::note(Reason::OldSyntax, what).hint("write -std=c++17"));
        } else if self.standard.is_none() && self.may_be_newer(diagnostics) {
            self.standard = Some("-std=c++20");
        } else {
            return false;
        }
        true
    }

    /// Takes a macro from the student's build files only if the file does not compile without it.
    fn add_macros(&mut self, diagnostics: &[Diagnostic]) -> bool {
        let macros = &self.context.tree.project.macros;
        let before = self.shims.len();
        for name in diagnostics.iter().filter(|it| it.is_error).flat_map(Diagnostic::quoted) {
            let definition = macros.get(name).map(|value| format!("#define {name} {value}"));
            self.shims.extend(definition.filter(|definition| !self.shims.contains(definition)));
        }
        self.shims.len() > before
    }

    fn may_be_newer(&self, diagnostics: &[Diagnostic]) -> bool {
        let errors = || diagnostics.iter().filter(|it| it.is_error).flat_map(|it| &it.lines);
        let named = |word: &&str| self.mentions(word) && errors().any(|line| line.contains(word));
        self.context.compiler.toolchain.release().0 >= 12
            && (NEWER_WORDS.iter().any(named) || errors().any(|line| line.contains("auto")))
    }

    fn add_shims(&mut self, diagnostics: &[Diagnostic]) -> bool {
        let before = self.shims.len();
        for diagnostic in diagnostics.iter().filter(|_| !self.context.request.strict) {
            let Some(shims::Shim { name, code: Some(code), instead }) = shims::wanted_by(diagnostic) else { continue };
            // A kernel that launches nothing has no children to wait for, and means something else.
            if self.shims.contains(&code) || name == shims::SYNCHRONIZE && !self.relocatable {
                continue;
            }
            self.shims.push(code);
            let what = match name {
                "cudaMemLocation" => "this call has other parameters since CUDA 13".to_owned(),
                shims::SYNCHRONIZE => format!("device code cannot call `{name}` since CUDA 12"),
                _ => format!("`{name}` does not exist in today's CUDA on Linux"),
            };
            self.notes.extend(
                diagnostic.location(&self.context.tree).map(|at| Old::new(at.line, what, instead).note(&at.file)),
            );
        }
        self.shims.len() > before
    }
}
