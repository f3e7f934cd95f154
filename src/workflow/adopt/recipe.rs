//! Asks a course's own build which files it compiles, and with which flags. Nothing is compiled for that, so it works
//! with a compiler's path or an architecture that this machine lacks.

use crate::assignment::Tree;
use crate::assignment::command::stages;
use crate::assignment::project::{has_main, is_flag};
use crate::compile::toolchain::Toolchain;
use crate::intake::source::kinds;
use crate::util::error::Error;
use crate::util::glob::Globs;
use crate::util::scratch::Scratch;
use crate::util::text::file_name;
use crate::workflow::scaffold::write_new;
use serde::Deserialize;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

const COMPILERS: [&str; 7] = ["nvcc", "g++", "gcc", "c++", "cc", "clang++", "clang"];
const MAKEFILES: [&str; 3] = ["GNUmakefile", "makefile", "Makefile"];
const CMAKE_FILE: &str = "CMakeLists.txt";
/// The long names of options, with what they are written as here, and whether a value follows.
const SPELLINGS: [(&str, &str); 9] = [
    ("-D", "-D"),
    ("-U", "-U"),
    ("-I", "-I"),
    ("-l", "-l"),
    ("--define-macro", "-D"),
    ("-std", "-std="),
    ("--std", "-std="),
    ("--default-stream", "--default-stream="),
    ("-default-stream", "--default-stream="),
];
/// What the grader's own build brings.
const BUILT_IN_LIBRARIES: [&str; 9] =
    ["m", "dl", "rt", "pthread", "stdc++", "cuda", "cudart", "cudart_static", "cudadevrt"];

#[derive(Debug, Default)]
pub struct Recipe {
    /// Where it is from, in words.
    pub origin: String,
    pub sources: Vec<String>,
    pub flags: Vec<String>,
    /// The names that the lines which compile or link give their outputs.
    pub targets: Vec<String>,
    /// The words of the lines that mention the program.
    pub of_program: Vec<String>,
    /// The libraries that are linked by their path, as `-l` would name them.
    ready_made: Vec<String>,
}

struct Reader<'a> {
    top: PathBuf,
    files: &'a Tree,
    program: Option<&'a str>,
    recipe: Recipe,
}

pub fn is_compiler(word: &str) -> bool {
    COMPILERS.contains(&file_name(word).trim_end_matches(|c: char| c.is_ascii_digit() || c == '-' || c == '.'))
}

/// What a tool of the course's build prints, or why it failed.
fn ask(command: &mut Command, toolchain: &Toolchain) -> Result<String, String> {
    let path = std::env::var_os("PATH").unwrap_or_default();
    let folders = std::env::split_paths(&path).chain(toolchain.nvcc().parent().map(Path::to_owned));
    command.env("PATH", std::env::join_paths(folders).unwrap_or(path.clone())).env("LC_ALL", "C");
    let name = command.get_program().to_string_lossy().into_owned();
    let output = crate::util::command::output(command.stdin(Stdio::null()))
        .map_err(|error| format!("{name} cannot be started: {error}"))?;
    let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
    let complaint = || text(&output.stderr).split_whitespace().take(40).collect::<Vec<_>>().join(" ");
    if output.status.success() { Ok(text(&output.stdout)) } else { Err(format!("{name} says: {}", complaint())) }
}

impl Recipe {
    /// `lines` are the commands that build it, if the instructor gave any.
    pub fn read(files: &Tree, program: Option<&str>, lines: &[String], toolchain: &Toolchain) -> Result<Self, Error> {
        let scratch = Scratch::new()?;
        let top = scratch.path().canonicalize().unwrap_or(scratch.path().to_owned()).join("course");
        write_new(&top, files)?;
        let mut reader = Reader { top: top.clone(), files, program, recipe: Self::default() };
        lines.iter().for_each(|line| reader.line(line, &top));
        let settings = lines.iter().flat_map(|line| shlex::split(line)).flatten().filter(|word| word.contains('='));
        let origin = reader.origin(&Vec::from_iter(settings), toolchain);
        let mut recipe = reader.recipe;
        recipe.origin = match origin {
            Ok(origin) => origin,
            Err(why) => {
                recipe.sources = files.keys().filter(|path| kinds::is_compiled(path)).cloned().collect();
                recipe.flags.extend(
                    files
                        .iter()
                        .filter(|(path, _)| file_name(path) == CMAKE_FILE)
                        .flat_map(|it| plain_definitions(it.1)),
                );
                format!("the files alone, since {why}")
            }
        };
        let is_own = |library: &str| {
            recipe.targets.iter().any(|target| target.split('.').next() == Some(&format!("lib{library}")))
        };
        let is_needless =
            |flag: &String| flag.strip_prefix("-l").is_some_and(|it| BUILT_IN_LIBRARIES.contains(&it) || is_own(it));
        recipe.flags = recipe.flags.iter().filter(|flag| !is_needless(flag)).cloned().collect();
        recipe.open_libraries(files);
        Ok(recipe)
    }

    /// A library that the course links ready-made is built from its sources, if the starter has them in a folder of its name.
    fn open_libraries(&mut self, files: &Tree) {
        let flagged = self.flags.iter().filter_map(|flag| flag.strip_prefix("-l")).map(str::to_owned);
        for name in Vec::from_iter(flagged.chain(self.ready_made.clone())) {
            let is_its = |folder: &str| {
                let unversioned = folder.strip_prefix(&format!("lib{name}")).or(folder.strip_prefix(&name));
                unversioned.is_some_and(|rest| rest.is_empty() || rest.starts_with('-'))
            };
            let is_inside = |path: &str| kinds::parent(path).split('/').any(is_its) || is_its(kinds::stem(path));
            let own =
                files.iter().filter(|(path, bytes)| kinds::is_compiled(path) && is_inside(path) && !has_main(bytes));
            let own: Vec<&String> = own.map(|(path, _)| path).collect();
            self.flags.retain(|flag| own.is_empty() || *flag != format!("-l{name}"));
            own.into_iter().for_each(|path| self.add_source(path));
        }
    }

    fn add_source(&mut self, path: &str) {
        if !self.sources.iter().any(|known| known == path) {
            self.sources.push(path.to_owned());
        }
    }
}

/// The macros that a `CMakeLists.txt` defines without a variable.
fn plain_definitions(text: &[u8]) -> Vec<String> {
    let text = crate::util::text::decode(text);
    let code = text.lines().filter_map(|line| line.split('#').next()).collect::<Vec<_>>().join("\n");
    let calls = code
        .split(')')
        .filter_map(|call| call.split_once('('))
        .filter(|(name, _)| name.trim_end().ends_with("_definitions"));
    let words = calls.flat_map(|(name, words)| {
        shlex::split(words).unwrap_or_default().into_iter().skip(usize::from(name.contains("target_")))
    });
    let is_a_macro =
        |word: &String| !word.contains('$') && !["PRIVATE", "PUBLIC", "INTERFACE"].contains(&word.as_str());
    words
        .filter(is_a_macro)
        .map(|word| format!("-D{}", word.trim_start_matches("-D")))
        .filter(|flag| !flag.starts_with("-D-"))
        .collect()
}

impl Reader<'_> {
    /// Asks one build file after the other until there are sources, since a Makefile may only call CMake.
    fn origin(&mut self, settings: &[String], toolchain: &Toolchain) -> Result<String, String> {
        let mut origin = Err(format!("there is no Makefile or {CMAKE_FILE}"));
        if !self.recipe.sources.is_empty() {
            return Ok("the command that compiles it".to_owned());
        }
        if let Some(name) = MAKEFILES.iter().find(|name| self.files.contains_key(**name)) {
            origin = self.make(settings, toolchain).map(|()| format!("the {name}"));
        }
        if self.recipe.sources.is_empty() && self.files.contains_key(CMAKE_FILE) {
            origin = self.cmake(settings, toolchain).map(|()| CMAKE_FILE.to_owned());
        }
        origin.and_then(|it| if self.recipe.sources.is_empty() { Err(format!("{it} compiles none")) } else { Ok(it) })
    }

    fn make(&mut self, settings: &[String], toolchain: &Toolchain) -> Result<(), String> {
        let dry_run = |words: &[&str]| {
            let mut make = Command::new("make");
            make.args(["--dry-run", "--always-make", "--print-directory"]).args(settings).args(words);
            ask(make.current_dir(&self.top), toolchain)
        };
        // Make's own rules can build a program of that name from one file, so they are the last resort.
        let of_program = |program| match (dry_run(&["--no-builtin-rules", program]), dry_run(&[])) {
            (Err(_), Ok(usual)) if usual.split_whitespace().any(|word| file_name(word) == program) => Ok(usual),
            (_, usual) => dry_run(&[program]).or(usual),
        };
        let is_named = |program: &&str| {
            let mut texts = MAKEFILES.iter().filter_map(|name| self.files.get(*name));
            texts.any(|text| memchr::memmem::find(text, program.as_bytes()).is_some())
        };
        let printed = self.program.filter(is_named).map_or_else(|| dry_run(&[]), of_program)?.replace("\\\n", " ");
        let mut folders = vec![self.top.clone()];
        for line in printed.lines() {
            match line.split_once(": Entering directory ") {
                Some((_, folder)) => folders.push(folder.trim_matches(['\'', '`']).into()),
                None if line.contains(": Leaving directory ") => drop(folders.pop()),
                None => self.line(line, &folders.last().unwrap_or(&self.top).clone()),
            }
        }
        Ok(())
    }

    fn cmake(&mut self, settings: &[String], toolchain: &Toolchain) -> Result<(), String> {
        #[derive(Deserialize)]
        struct Compilation {
            directory: PathBuf,
            command: String,
        }
        let (build, mut cmake) = (self.top.with_file_name("build"), Command::new("cmake"));
        cmake.arg("-S").arg(&self.top).arg("-B").arg(&build).args(settings).env("CUDACXX", toolchain.nvcc());
        ask(cmake.arg("-DCMAKE_EXPORT_COMPILE_COMMANDS=ON").env("CUDAHOSTCXX", &toolchain.host().path), toolchain)?;
        let listed = std::fs::read(build.join("compile_commands.json"))
            .map_err(|error| format!("CMake lists no compilation: {error}"))?;
        let all: Vec<Compilation> = serde_json::from_slice(&listed).map_err(|error| error.to_string())?;
        all.iter().for_each(|one| self.line(&one.command, &one.directory));
        Ok(())
    }

    fn line(&mut self, line: &str, folder: &Path) {
        let mut folder = folder.to_owned();
        for words in stages(line).iter().map(|stage| stage.words()) {
            match &words[..] {
                [first, to] if first == "cd" => folder.push(to),
                [first, _, archive, ..] if file_name(first) == "ar" => {
                    self.recipe.targets.push(file_name(archive).into())
                }
                [first, rest @ ..] if is_compiler(first) => self.compilation(rest, &folder),
                _ => {}
            }
        }
    }

    fn compilation(&mut self, words: &[String], folder: &Path) {
        let recipe = &mut self.recipe;
        let names = |word: &String| word.split('/').any(|part| Some(part.trim_end_matches(".dir")) == self.program);
        if words.iter().any(names) {
            recipe.of_program.extend(words.iter().map(|word| kinds::stem(word).to_owned()));
        }
        let mut words =
            words.iter().flat_map(|word| word.strip_prefix("-Xcompiler=").unwrap_or(word).split(",-")).peekable();
        while let Some(word) = words.next() {
            let inside = |path: &str| {
                Some(folder.join(path).canonicalize().ok()?.strip_prefix(&self.top).ok()?.to_str()?.to_owned())
            };
            let (name, value) = word
                .split_once('=')
                .filter(|(name, _)| name.starts_with("--"))
                .map_or((word, None), |(name, value)| (name, Some(value)));
            let flag = match SPELLINGS.iter().find(|(spelling, _)| *spelling == name) {
                Some((_, written)) => format!("{written}{}", value.or_else(|| words.next()).unwrap_or_default()),
                None if word == "-o" => {
                    recipe.targets.extend(words.next().map(|target| file_name(target).to_owned()));
                    continue;
                }
                None if ["-use_fast_math", "-fmad=false"].contains(&word) => format!("-{word}"),
                None => word.replace("gnu++", "c++"),
            };
            // The course's own headers are found by their names, and the toolkit's are the grader's.
            let is_found_anyway = flag
                .strip_prefix("-I")
                .is_some_and(|path| inside(path).is_some() || path.contains("cuda") || !Path::new(path).is_dir());
            if is_flag(&flag) && !is_found_anyway && flag != "-lineinfo" && !recipe.flags.contains(&flag) {
                recipe.flags.push(flag);
            } else if ["a", "so"].contains(&kinds::extension(word).as_str()) {
                recipe.ready_made.extend(kinds::stem(word).strip_prefix("lib").map(str::to_owned));
            } else if kinds::is_compiled(word) {
                let home = inside(kinds::parent(word));
                let named = self.files.keys().filter(|path| {
                    home.as_deref() == Some(kinds::parent(path))
                        && Globs::new([file_name(word)]).matches(file_name(path))
                });
                named.for_each(|path| recipe.add_source(path));
            }
        }
    }
}
