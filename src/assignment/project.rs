//! `[project]`: an assignment that is built and tested as the course has always done it. See `docs/adopting.md`.

use super::command::Command;
use super::contract::{Contract, Size};
use super::contract_check::ensure;
use super::document::Mistake;
use super::rubric::Rubric;
use super::{Tree, subtree};
use crate::model::values::Element;
use crate::util::lex;
use serde::Deserialize;
use std::collections::BTreeMap;

/// Folders of the assignment: the instructor's version of the student's files, and data that students do not get.
pub const SOLUTION: &str = "solution";
pub const PRIVATE: &str = "private";
/// Lies beside an adopted assignment's files until its solution has passed and its starter has failed.
pub const UNVERIFIED: &str = "unverified.txt";
/// What the solution gave, for a copy of the assignment that must not hold the solution.
pub const ANSWERS: &str = "answers.json";
/// Options of the course's build that change what the code means.
const FLAGS: &[&str] =
    &["-D", "-U", "-I/", "-l", "-std=", "--use_fast_math", "--default-stream=", "--fmad=", "-fopenmp"];

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ProjectSpec {
    /// The file name that the tests start the program by.
    pub program: String,
    /// Every other file of the starter is the course's.
    pub student_files: Vec<String>,
    /// The course's files that are compiled.
    #[serde(default)]
    pub sources: Vec<String>,
    #[serde(default)]
    pub flags: Vec<String>,
    /// The folder of the starter that the tests run in.
    #[serde(default)]
    pub directory: String,
    #[serde(default)]
    pub tolerance: Tolerance,
    /// The type of the values in a binary output. Without it, every byte counts.
    pub raw: Option<Element>,
    /// The lines of an output file may come in any order.
    #[serde(default)]
    pub any_order: bool,
    /// A printed line, a file's name or a download's place that holds one of these is not compared.
    #[serde(default)]
    pub ignore: Vec<String>,
}

/// A number with a fraction is right within `absolute + relative * |expected|`.
#[derive(Debug, Clone, Copy, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Tolerance {
    pub absolute: f64,
    pub relative: f64,
    /// For each colour of a pixel, out of 255.
    pub pixel: u8,
}

#[derive(Debug, Clone)]
pub struct Project {
    pub spec: ProjectSpec,
    /// The starter without the student's files.
    pub course_files: Tree,
    /// The course's source that has the `main`.
    pub driver: Option<String>,
    pub private: Tree,
    pub key: Key,
    /// By part.
    pub tests: BTreeMap<String, Vec<Test>>,
}

/// Who knows the answers.
#[derive(Debug, Clone)]
pub enum Key {
    Solution(Tree),
    Recorded(Vec<u8>),
}

#[derive(Debug, Clone)]
pub struct Test {
    pub name: String,
    pub line: String,
    pub command: Command,
    pub size: Size,
    pub is_hidden: bool,
    pub comparison: Comparison,
}

/// How a test's outputs are compared: as [`ProjectSpec`] says, with the test's own tolerance.
#[derive(Debug, Clone, Default)]
pub struct Comparison {
    pub tolerance: Tolerance,
    pub raw: Option<Element>,
    pub any_order: bool,
    pub ignore: Vec<String>,
}

pub fn is_flag(word: &str) -> bool {
    FLAGS.iter().any(|start| word.starts_with(start) && (word.len() > start.len() || start.len() > 3))
}

pub fn has_main(source: &[u8]) -> bool {
    let text = crate::util::text::decode(source);
    let is_main = |it: &[lex::Token]| (it[0].is("int") || it[0].is("void")) && it[1].is("main") && it[2].is("(");
    lex::tokens(text.as_bytes()).windows(3).any(is_main)
}

impl Tolerance {
    pub fn allows(self, expected: f64, found: f64) -> bool {
        let is_same = expected == found || (expected.is_nan() && found.is_nan());
        is_same || (expected.is_finite() && (expected - found).abs() <= self.absolute + self.relative * expected.abs())
    }
}

impl Comparison {
    pub fn ignores(&self, text: &str) -> bool {
        self.ignore.iter().any(|ignored| text.contains(ignored))
    }
}

impl ProjectSpec {
    /// `absolute` takes the place of the project's.
    pub fn comparison(&self, absolute: Option<f64>) -> Comparison {
        let tolerance = Tolerance { absolute: absolute.unwrap_or(self.tolerance.absolute), ..self.tolerance };
        Comparison { tolerance, raw: self.raw, any_order: self.any_order, ignore: self.ignore.clone() }
    }

    /// Where a path of a test lies, from the top of the starter. `None` if it leaves the starter.
    pub fn locate(&self, path: &str) -> Option<String> {
        let joined = format!("./{}/{path}", self.directory);
        crate::util::path::inside(&joined).filter(|_| !path.starts_with('/'))
    }
}

impl Project {
    /// All three have been checked.
    pub(super) fn of(contract: &Contract, rubric: &Rubric, files: &Tree) -> Option<Self> {
        let spec = contract.project.clone()?;
        let mut course_files = subtree(files, "starter");
        course_files.retain(|path, _| !spec.student_files.contains(path));
        let tests = contract.parts.iter().map(|(id, part)| {
            let criteria = || rubric.criteria.iter().filter(|criterion| criterion.part.as_ref() == Some(id));
            let tests = part.cases.iter().filter_map(|case| {
                let (name, line) = (case.name.clone(), case.run.clone()?);
                let is_hidden = criteria().any(|criterion| criterion.hidden.contains(&name));
                Some(Test {
                    comparison: spec.comparison(case.absolute),
                    command: Command::parse(&line, &spec.program).ok()?,
                    name,
                    line,
                    size: case.size,
                    is_hidden,
                })
            });
            (id.clone(), tests.collect())
        });
        let key = match (subtree(files, SOLUTION), files.get(ANSWERS)) {
            (solution, Some(recorded)) if solution.is_empty() => Key::Recorded(recorded.clone()),
            (solution, _) => Key::Solution(solution),
        };
        let driver = spec.sources.iter().find(|path| has_main(&course_files[*path])).cloned();
        Some(Self { tests: tests.collect(), driver, private: subtree(files, PRIVATE), key, course_files, spec })
    }
}

pub(super) fn check(contract: &Contract, spec: &ProjectSpec, files: &Tree) -> Result<(), Mistake> {
    check_spec(spec, files).map_err(|mistake| mistake.under(&["project"]))?;
    let is_alone = contract.whole_program.is_none() && contract.references.is_empty();
    ensure(is_alone, &["project"], "a project has its solution in place of references", "remove one of the two")?;
    for (id, part) in &contract.parts {
        let is_plain = part.function.is_none() && part.kernel.is_none() && part.program.is_none();
        ensure(is_plain, &["parts", id], "a project's part has only `cases`", "remove the other keys")?;
        ensure(!part.cases.is_empty(), &["parts", id], "the part has no case", "add one with `name` and `run`")?;
        for (index, case) in part.cases.iter().enumerate() {
            let path = ["parts", id, "cases", &index.to_string()];
            let is_unique = part.cases[..index].iter().all(|earlier| earlier.name != case.name);
            ensure(is_unique, &path, format!("two cases are called `{}`", case.name), "rename one")?;
            let is_plain = case.with.is_empty() && case.inputs.is_empty() && case.repeat == 1;
            ensure(
                is_plain,
                &path,
                "a project's case has only `name`, `run`, `size` and `absolute`",
                "remove the other keys",
            )?;
            let is_sound = case.absolute.is_none_or(|it| it.is_finite() && it >= 0.0);
            ensure(is_sound, &path, "`absolute` is no tolerance", "use 0 or more")?;
            let remedy = format!("write `run = \"./{} ARGUMENTS\"`, with any checker after `&&`", spec.program);
            let command = Command::parse(case.run.as_deref().unwrap_or_default(), &spec.program)
                .map_err(|what| Mistake::new(&path, what, remedy))?;
            if let Some(input) = command.input.filter(|_| command.before.is_none()) {
                let has =
                    |place: &str| ["starter", PRIVATE].iter().any(|top| files.contains_key(&format!("{top}/{place}")));
                let is_there = spec.locate(&input).is_some_and(|place| has(&place));
                ensure(is_there, &path, format!("there is no file {input}"), "put it in starter/ or private/")?;
            }
        }
    }
    Ok(())
}

fn check_spec(spec: &ProjectSpec, files: &Tree) -> Result<(), Mistake> {
    let (starter, solution) = (subtree(files, "starter"), subtree(files, SOLUTION));
    let is_known = !solution.is_empty() || files.contains_key(ANSWERS);
    ensure(is_known, &[], "nothing knows the answers", "put your version of the student's files in solution/")?;
    if let Some(path) = solution.keys().find(|path| starter.contains_key(*path) && !spec.student_files.contains(path)) {
        let what = format!("solution/ has {path}, but the course's copy would be used");
        return Err(Mistake::new(&["student_files"], what, "add it here, or remove it from solution/"));
    }
    let course_files = || starter.keys().filter(|path| !spec.student_files.contains(path)).map(String::as_str);
    if let Some(path) = spec.sources.iter().find(|path| !course_files().any(|own| own == *path)) {
        return Err(Mistake::unknown(&["sources"], "file of the course", path, course_files()));
    }
    if let Some(flag) = spec.flags.iter().find(|flag| !is_flag(flag)) {
        let remedy = format!("a flag starts with one of {}", FLAGS.join(" "));
        return Err(Mistake::new(&["flags"], format!("`{flag}` is not passed on to the compiler"), remedy));
    }
    ensure(spec.locate(".").is_some(), &["directory"], "this lies outside the starter", "name a folder inside it")?;
    let is_sound = [spec.tolerance.absolute, spec.tolerance.relative].iter().all(|it| it.is_finite() && *it >= 0.0);
    ensure(is_sound, &["tolerance"], "this is no tolerance", "use 0 or more")?;
    ensure(
        spec.ignore.iter().all(|text| !text.is_empty()),
        &["ignore"],
        "this would ignore everything",
        "remove the empty text",
    )
}
