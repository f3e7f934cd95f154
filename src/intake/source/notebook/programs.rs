//! Which files a notebook builds together, and the arguments that it runs them with.

use super::builds::{Build, Objects};
use super::{CellFile, Notebook, magic};
use crate::intake::source::{kinds, mentions_entry};
use crate::util::text::file_name;
use std::collections::BTreeMap;

const COMPILERS: &str = "nvcc g++ gcc c++ cc";
/// Commands that run the program named among their arguments.
const LAUNCHERS: &str = "nvprof ncu nsys nv-nsight-cu-cli compute-sanitizer cuda-memcheck time timeit timeout env sudo";

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Program {
    /// The name and cell of the file with its `main`.
    pub name: String,
    pub cell: usize,
    /// The paths of the files to compile, the one with `main` first.
    pub sources: Vec<String>,
    /// The arguments of each run in the notebook. Runs with shell or Python variables are left out.
    pub runs: Vec<Vec<String>>,
    /// Each time that the notebook builds it.
    pub builds: Vec<Build>,
}

fn has_main(file: &CellFile) -> bool {
    mentions_entry(&file.name, file.text.as_bytes(), &["main".to_owned()])
}

impl Notebook {
    /// Every program, in the order of the cells.
    pub fn programs(&self) -> Vec<Program> {
        let mut programs: BTreeMap<usize, Program> = BTreeMap::new();
        for file in self.files.iter().filter(|file| !file.continued && has_main(file)) {
            let runs = if file.runs_itself { vec![Vec::new()] } else { Vec::new() };
            let mut program = Program { runs, ..self.program_of(file) };
            if file.runs_itself {
                program.add_build(file.options.clone());
            }
            programs.insert(file.cell, program);
        }
        let (mut executables, mut objects) = (BTreeMap::new(), Objects::default());
        for (cell, words) in &self.commands {
            let Some(words) = words.iter().position(|word| !word.contains('=')).map(|at| &words[at..]) else {
                continue;
            };
            let is_timed = words[0] == "time" && words.get(1).is_some_and(|word| file_name(word) == "nvcc");
            let words = &words[usize::from(is_timed)..];
            let command = file_name(&words[0]);
            if kinds::listed(COMPILERS, command) {
                let Some((build, output)) = objects.read(self, *cell, &words[1..]) else { continue };
                let files = self.files.iter().filter(|file| build.units.iter().any(|(path, _)| *path == file.path()));
                let first = files.clone().find(|file| command == "nvcc" && file.path() == build.units[0].0);
                let Some(main) = files.clone().find(|file| has_main(file)).or(first) else { continue };
                let program = programs.entry(main.cell).or_insert_with(|| self.program_of(main));
                let others = build.units.iter().map(|(path, _)| path.clone()).filter(|path| *path != main.path());
                program.sources = [main.path()].into_iter().chain(others).collect();
                let made = Some(program.builds.len());
                program.builds.push(build);
                if words.iter().any(|word| word == "-run" || word == "--run") {
                    let arguments = magic::option(words, "-run-args", "--run-args").unwrap_or_default();
                    program.add_run(made, &arguments.split_terminator(',').map(String::from).collect::<Vec<_>>());
                }
                executables.insert(output, (main.cell, made));
                continue;
            }
            if command == "cuda_group_run" {
                let group = magic::option(words, "-g", "--group");
                let main = self.files.iter().rfind(|it| it.cell < *cell && it.group == group && has_main(it));
                if let Some(program) = main.filter(|_| group.is_some()).and_then(|it| programs.get_mut(&it.cell)) {
                    program.add_build(magic::compiler_options(words));
                }
                continue;
            }
            let reach = if kinds::listed(LAUNCHERS, command) { words.len() } else { 1 };
            let started = words[..reach].iter().enumerate().find_map(|(at, word)| {
                let is_value = at > 0 && ["-o", "--export", "--output"].contains(&&*words[at - 1]);
                // Without an nvcc line, make probably built the program from the file of the same name.
                let made = || {
                    self.visible(&format!("{word}.cu"), *cell)
                        .filter(|_| word.contains('/'))
                        .map(|file| (file.cell, None))
                };
                Some((at, executables.get(file_name(word)).copied().or_else(made).filter(|_| !is_value)?))
            });
            if let Some((at, (main, build))) = started
                && let Some(program) = programs.get_mut(&main)
            {
                program.add_run(build, &words[at + 1..]);
            }
        }
        programs.into_values().collect()
    }

    /// The program in a cell, given the cell's number or its file's name; of several with that name, the last.
    pub fn program(&self, wanted: &str) -> Option<Program> {
        let number = super::cell_of(wanted).or(wanted.trim_start_matches("cell-").parse().ok());
        let is_wanted = |path: &str| match number {
            Some(_) => super::cell_of(path) == number,
            None => {
                [file_name(path), kinds::stem(path)].iter().any(|name| name.eq_ignore_ascii_case(file_name(wanted)))
            }
        };
        let built = self.programs().into_iter().rfind(|program| program.sources.iter().any(|path| is_wanted(path)));
        built.or_else(|| self.files.iter().rfind(|file| is_wanted(&file.path())).map(|file| self.program_of(file)))
    }

    /// All that the notebook passes to a compiler, in the order of the cells.
    pub fn compiler_lines(&self) -> Vec<String> {
        let compiles = |word: &String| kinds::listed(COMPILERS, file_name(word)) || word == "cuda_group_run";
        let commands = self.commands.iter().filter(|(_, words)| words.iter().any(compiles));
        let magics = self.files.iter().map(|file| (file.cell, file.options.join(" ")));
        let mut lines = Vec::from_iter(commands.map(|(cell, words)| (*cell, words.join(" "))).chain(magics));
        lines.sort_by_key(|(cell, _)| *cell);
        lines.into_iter().map(|(_, line)| line).collect()
    }

    /// The command with which the notebook builds in a way that its own lines do not show.
    pub fn build_tool(&self) -> Option<&str> {
        self.commands.iter().map(|(_, words)| file_name(&words[0])).find(|it| kinds::listed("make cmake ninja", it))
    }

    /// `main` with the other sources of its group, and of nvcc4jupyter's group `shared`.
    fn program_of(&self, main: &CellFile) -> Program {
        let belongs = |file: &&CellFile| {
            let is_shared = file.group.as_deref() == Some("shared");
            let grouped = if main.group.is_some() {
                file.group == main.group || is_shared
            } else {
                main.runs_itself && is_shared
            };
            grouped && file.cell != main.cell && !has_main(file) && self.replaced_at(file).is_none()
        };
        let others = self.files.iter().filter(|file| kinds::is_compiled(&file.path())).filter(belongs);
        let sources = [main].into_iter().chain(others).map(CellFile::path).collect();
        Program { name: main.name.clone(), cell: main.cell, sources, runs: Vec::new(), builds: Vec::new() }
    }
}

impl Program {
    /// One that compiles all its sources alike.
    fn add_build(&mut self, options: Vec<String>) {
        let units = self.sources.iter().map(|path| (path.clone(), options.clone())).collect();
        self.builds.push(Build { units, options, runs: Vec::new() });
    }

    fn add_run(&mut self, build: Option<usize>, arguments: &[String]) {
        if arguments.iter().any(|word| word.contains(['$', '{', '`'])) {
            return;
        }
        for runs in [Some(&mut self.runs), build.map(|build| &mut self.builds[build].runs)].into_iter().flatten() {
            runs.extend(runs.iter().all(|run| run != arguments).then(|| arguments.to_vec()));
        }
    }
}
