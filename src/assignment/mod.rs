//! Assignments, rubrics and reference kernels: the data that says what to grade.

pub mod arguments;
mod case_check;
pub mod command;
pub mod contract;
mod contract_check;
pub(crate) mod document;
mod files;
pub mod formula;
pub mod plan;
pub mod project;
pub mod rubric;
mod rubric_check;
pub mod rule;
pub mod verdicts;
pub mod whole_program;

pub use files::Tree;

use crate::model::snapshot::Snapshot;
use crate::util::error::Error;
use contract::Contract;
use document::{Document, Mistake};
use files::{Files, subtree};
use plan::Plan;
use rubric::Rubric;
use rule::Key;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use verdicts::Verdicts;

/// A folder inside `starter/`.
pub const WHOLE_PROGRAM_STARTER: &str = "whole-program";

#[derive(Debug, Clone)]
pub struct Catalog {
    files: Files,
    rules: &'static [Key],
}

/// Everything that belongs to one assignment, read and checked.
#[derive(Debug, Clone)]
pub struct Assignment {
    pub id: String,
    pub contract: Contract,
    pub rubric: Rubric,
    pub rubric_text: String,
    /// The assignment's whole folder.
    pub files: Tree,
    /// The headers that replace a hand-in's copies.
    pub headers: Tree,
    /// The files of both starters, which are nobody's own work.
    pub starter: Tree,
    pub samples: BTreeMap<String, Snapshot>,
    /// The text of each reference's source, by file name.
    pub reference_sources: BTreeMap<String, String>,
    /// All that the judge needs.
    pub plan: Plan,
    /// Changes whenever anything does that a verdict depends on.
    pub digest: String,
    rules: &'static [Key],
}

impl Catalog {
    /// The built-in course, with `folder`'s own files taking precedence. Its rubrics may set the `rules`.
    pub fn open(folder: &Path, rules: &'static [Key]) -> Result<Self, Error> {
        if !folder.is_dir() {
            return Err(Error::usage(format!("the course folder {} does not exist", folder.display())));
        }
        Ok(Self { files: Files { folder: Some(folder.to_owned()) }, rules })
    }

    pub fn built_in(rules: &'static [Key]) -> Self {
        Self { files: Files { folder: None }, rules }
    }

    pub fn open_or_built_in(folder: Option<&Path>, rules: &'static [Key]) -> Result<Self, Error> {
        folder.map_or_else(|| Ok(Self::built_in(rules)), |folder| Self::open(folder, rules))
    }

    /// The assignments of the course in `folder`, for those who read none of them.
    pub fn ids_in(folder: &Path) -> Result<BTreeSet<String>, Error> {
        Ok(Self::open(folder, &[])?.assignment_ids())
    }

    /// Whether the binary holds a file with this path in a course.
    pub fn is_built_in(path: &str) -> bool {
        files::built_in(path).is_some()
    }

    pub fn assignment_ids(&self) -> BTreeSet<String> {
        self.files.assignment_ids()
    }

    pub fn templates(&self) -> Option<PathBuf> {
        self.files.own("templates")
    }

    /// `4` finds `04`.
    pub fn assignment(&self, wanted: &str) -> Result<Assignment, Error> {
        let ids = self.assignment_ids();
        let same_number = |id: &&String| id.parse::<u32>().is_ok_and(|number| wanted.parse() == Ok(number));
        let Some(id) = ids.get(wanted).or_else(|| ids.iter().find(same_number)) else {
            let known = Vec::from_iter(ids.iter().cloned()).join(", ");
            return Err(Error::usage(format!("there is no assignment `{wanted}`\n  remedy: use one of {known}")));
        };
        let mut graded_by = Snapshot::default();
        let mut document = |path: String| -> Result<Document, Error> {
            let missing =
                || Error::usage(format!("{path} is missing\n  remedy: write it; `grade new` makes a skeleton"));
            let (name, bytes) = self.files.file(&path)?.ok_or_else(missing)?;
            let document = Document::new(name, &bytes);
            graded_by.files.insert(path, bytes);
            Ok(document)
        };
        let (contract_file, rubric_file) =
            (document(format!("assignments/{id}/assignment.toml"))?, document(format!("rubrics/{id}.toml"))?);
        let (mut contract, rubric): (Contract, _) = (contract_file.parse()?, Rubric::read(&rubric_file, self.rules)?);
        let files = self.files.assignment(id)?;
        let lists = contract_check::read_lists(&contract, &files).map_err(|mistake| contract_file.explain(mistake))?;
        let checked = match &contract.project {
            Some(spec) => project::check(&contract, spec, &files),
            None => contract_check::check_data(&contract).and_then(|()| {
                contract.complete();
                contract_check::check_parts(&contract, &lists)
            }),
        };
        checked.map_err(|mistake| contract_file.explain(mistake))?;
        rubric_check::check(&rubric, &contract).map_err(|mistake| rubric_file.explain(mistake))?;
        let reference_sources = self.reference_sources(&contract, &contract_file)?;

        graded_by.files.extend(files.clone().into_iter().filter(|(path, _)| !path.starts_with("samples/")));
        graded_by.files.extend(reference_sources.iter().map(|(name, text)| (name.clone(), text.clone().into_bytes())));
        Ok(Assignment {
            id: id.clone(),
            headers: subtree(&files, "include"),
            starter: subtree(&files, "starter"),
            samples: samples(&files),
            digest: graded_by.digest(),
            plan: Plan::new(id, (&contract, &rubric), &files, lists, &reference_sources),
            contract,
            rubric,
            rubric_text: rubric_file.text,
            files,
            reference_sources,
            rules: self.rules,
        })
    }

    fn reference_sources(&self, contract: &Contract, file: &Document) -> Result<BTreeMap<String, String>, Error> {
        let mut sources = BTreeMap::new();
        let references =
            contract.references.iter().map(|(name, reference)| (["references", name, "source"], &reference.source));
        let provided = contract
            .parts
            .iter()
            .filter_map(|(name, part)| Some((["parts", name, "provided"], part.provided.as_ref()?)));
        for (key, source) in references.chain(provided) {
            let path = format!("reference-kernels/{source}");
            let missing = || Mistake::new(&key, format!("{path} is missing"), "put its code there");
            let (_, bytes) = self.files.file(&path)?.ok_or_else(|| file.explain(missing()))?;
            sources.insert(source.clone(), crate::util::text::decode(&bytes).into_owned());
        }
        Ok(sources)
    }
}

fn samples(files: &Tree) -> BTreeMap<String, Snapshot> {
    let mut samples = BTreeMap::<String, Snapshot>::new();
    for (path, bytes) in subtree(files, "samples") {
        let (name, file) = path.split_once('/').unwrap_or((path.trim_end_matches(".cu"), &path));
        samples.entry(name.to_owned()).or_default().files.insert(file.to_owned(), bytes);
    }
    samples
}

impl Assignment {
    /// The names that the graded parts need from a hand-in.
    pub fn entries(&self) -> Vec<String> {
        self.plan.entries()
    }

    /// Refuses an adopted assignment that is not known to tell a solution from the starter.
    pub fn check_is_verified(&self) -> Result<(), Error> {
        let id = &self.id;
        match self.plan.project.is_some() && self.files.contains_key(project::UNVERIFIED) {
            true => {
                Err(Error::usage(format!("{id} gives no grades until `grade verify --assignment {id}` has passed")))
            }
            false => Ok(()),
        }
    }

    /// Whether it is one of the grader's own, with nothing changed that grades depend on.
    pub fn is_built_in(&self) -> bool {
        Catalog::built_in(self.rules).assignment(&self.id).is_ok_and(|built_in| built_in.digest == self.digest)
    }

    pub fn max_points(&self) -> f64 {
        self.plan.criteria.iter().map(|criterion| criterion.points).sum()
    }

    /// What students begin with: the course's functions to fill in, or a program. It is empty if there is none.
    pub fn starter_files(&self, whole_program: bool) -> Tree {
        let (mut files, program) = (self.starter.clone(), subtree(&self.starter, WHOLE_PROGRAM_STARTER));
        files.retain(|path, _| !path.starts_with(&format!("{WHOLE_PROGRAM_STARTER}/")));
        if whole_program {
            // The outline of the write-up serves both.
            files.retain(|path, _| path.ends_with(".md") && !program.is_empty());
            files.extend(program);
        }
        files
    }

    pub fn verdicts(&self) -> Result<Verdicts, Error> {
        let parse = |bytes: &Vec<u8>| Verdicts::parse(&format!("assignments/{}/verdicts.toml", self.id), bytes);
        self.files.get("verdicts.toml").map_or_else(|| Ok(Verdicts::default()), parse)
    }
}
