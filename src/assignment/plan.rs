//! An assignment and its rubric as the judge sees them: checked, with names resolved and choices as types.

use super::arguments::{Arguments, Passing};
use super::contract::{self, Case, Contract, GeneratorSpec, Input, Many, Output, Prints, Size};
use super::formula::{Formula, Scope};
use super::project::Project;
use super::rubric::{self, Column, Libraries, Others, Rubric};
use super::rule::Setting;
use super::whole_program::{JobBlocks, JobOutput, WholeProgram};
use super::{Tree, subtree};
use crate::model::evidence::Reason;
use crate::model::values::Element;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

#[derive(Debug, Clone)]
pub struct Plan {
    pub id: String,
    pub parameters: BTreeMap<String, Element>,
    pub generators: BTreeMap<String, GeneratorSpec>,
    /// The numbers in each file that a generator names.
    pub lists: BTreeMap<String, Vec<f64>>,
    pub inputs: BTreeMap<String, Input>,
    pub outputs: BTreeMap<String, Output>,
    /// The parts that the grader calls by name.
    pub parts: BTreeMap<String, Part>,
    /// By part, the job that stands for it in a whole program.
    pub jobs: BTreeMap<String, Job>,
    pub whole_program: Option<WholeProgram>,
    pub project: Option<Project>,
    pub criteria: Vec<Criterion>,
    pub warnings_as_errors: Vec<Reason>,
    pub headers: Tree,
    pub starter: Tree,
    pub libraries: Libraries,
    pub strict: bool,
}

#[derive(Debug, Clone)]
pub struct Part {
    pub entry: Entry,
    pub args: Arguments,
    pub scratch: BTreeMap<String, contract::Scratch>,
    /// Constants of the hand-in, with their least and greatest values.
    pub student_chooses: BTreeMap<String, [u32; 2]>,
    /// It computes the outputs that have no `expected` formula.
    pub reference: Option<Arc<Reference>>,
    /// The names of the outputs that the part is judged by.
    pub outputs: Vec<String>,
    pub work: Option<Formula>,
    pub cases: Vec<Case>,
    /// The cases whose name and data a student never sees.
    pub hidden: BTreeSet<String>,
}

/// What runs.
#[derive(Debug, Clone)]
pub enum Entry {
    Kernel { name: String, grid: Many<Formula>, block: Many<Formula>, shared_bytes: Option<Formula> },
    Function { name: String, returns: Option<String>, runs: Option<String>, provided: Option<CourseFile> },
    Program { arguments: Vec<String>, prints: Prints },
}

/// A file of `reference-kernels/`.
#[derive(Debug, Clone)]
pub struct CourseFile {
    pub name: String,
    pub text: String,
}

#[derive(Debug)]
pub struct Reference {
    pub name: String,
    pub source: CourseFile,
    pub scratch: BTreeMap<String, contract::Scratch>,
    pub launches: Vec<contract::ReferenceLaunch>,
    /// Its one launch is the call of this.
    pub host: Option<HostFunction>,
    pub inputs: Vec<String>,
    /// Without those that only give another's length.
    pub outputs: Vec<String>,
    /// Those that its arguments and sizes name.
    pub parameters: BTreeSet<String>,
}

/// A reference in C++.
#[derive(Debug)]
pub struct HostFunction {
    pub name: String,
    /// The type of each argument, and whether it is a buffer of such values.
    pub types: Vec<(Element, bool)>,
}

/// What a whole program must be seen to do.
#[derive(Debug, Clone)]
pub struct Job {
    pub answer: JobAnswer,
    pub with: Scope,
    pub blocks: Option<JobBlocks>,
    pub block_dimensions: Option<u8>,
    pub runs: Option<u32>,
    pub output: Option<JobOutput>,
}

/// Who knows a job's answer.
#[derive(Debug, Clone)]
pub enum JobAnswer {
    /// A buffer holds what one of these makes of the program's input.
    Computed(Vec<Arc<Reference>>),
    Printed {
        near: f64,
        within: f64,
    },
}

#[derive(Debug, Clone)]
pub struct Criterion {
    pub id: String,
    pub title: String,
    pub points: f64,
    /// Without one, a person marks it.
    pub part: Option<String>,
    /// What it asks beyond a right answer, by key. The first rule that is broken explains the others.
    pub rules: Vec<(&'static str, Arc<dyn Setting>)>,
    pub partial: BTreeMap<Reason, f64>,
    pub per_case: bool,
    pub other_libraries: Others,
    pub show: Vec<Column>,
    pub sweep: Vec<String>,
    pub times: Vec<String>,
}

impl Plan {
    pub fn has_gpu_cases(&self) -> bool {
        self.parts.values().flat_map(|part| &part.cases).any(|case| case.size == Size::Gpu)
    }

    /// The contract and the rubric have been checked. `sources` has the text of each file that they name.
    pub(super) fn new(
        id: &str,
        (contract, rubric): (&Contract, &Rubric),
        files: &Tree,
        lists: BTreeMap<String, Vec<f64>>,
        sources: &BTreeMap<String, String>,
    ) -> Self {
        let file = |name: &String| CourseFile { name: name.clone(), text: sources[name].clone() };
        let reference = |(name, reference): (&String, &contract::Reference)| {
            (name.clone(), Arc::new(Reference::new(name, reference, contract, file(&reference.source))))
        };
        let references: BTreeMap<_, _> = contract.references.iter().map(reference).collect();
        let part = |(name, part): (&String, &contract::Part)| {
            let criteria = rubric.criteria.iter().filter(|criterion| criterion.part.as_ref() == Some(name));
            let planned = Part {
                entry: Entry::of(part, part.provided.as_ref().map(file))?,
                args: part.args.clone(),
                scratch: part.scratch.clone(),
                student_chooses: part.student_chooses.clone(),
                reference: part.reference.as_ref().map(|name| references[name].clone()),
                outputs: contract.outputs_of(part).into_iter().map(|(name, _)| name.to_owned()).collect(),
                work: part.work.clone(),
                cases: part.cases.clone(),
                hidden: criteria.flat_map(|criterion| criterion.hidden.clone()).collect(),
            };
            Some((name.clone(), planned))
        };
        let job = |(name, part): (&String, &contract::Part)| Some((name.clone(), Job::of(part, &references)?));
        Self {
            id: id.to_owned(),
            parameters: contract.parameters.clone(),
            generators: contract.generators.clone(),
            lists,
            inputs: contract.inputs.clone(),
            outputs: contract.outputs.clone(),
            parts: contract.parts.iter().filter_map(part).collect(),
            jobs: contract.parts.iter().filter(|_| contract.whole_program.is_some()).filter_map(job).collect(),
            whole_program: contract.whole_program.clone(),
            project: Project::of(contract, rubric, files),
            criteria: rubric.criteria.iter().map(|it| Criterion::of(it, rubric.libraries.others)).collect(),
            warnings_as_errors: rubric.warnings_as_errors.clone(),
            headers: subtree(files, "include"),
            starter: subtree(files, "starter"),
            libraries: rubric.libraries.clone(),
            strict: contract.strict,
        }
    }

    /// The names that the graded parts need from a hand-in.
    pub fn entries(&self) -> Vec<String> {
        let graded = self.parts.values().filter(|part| part.provided().is_none());
        BTreeSet::from_iter(graded.map(|part| part.name().to_owned())).into_iter().collect()
    }

    /// How many parameters each entry has, where all its parts agree.
    pub fn parameter_counts(&self) -> BTreeMap<String, usize> {
        let called = || self.parts.values().filter(|part| part.prints().is_none());
        let is_agreed = |part: &&Part| {
            called().all(|it| it.name() != part.name() || it.args.parameters() == part.args.parameters())
        };
        called().filter(is_agreed).map(|part| (part.name().to_owned(), part.args.parameters())).collect()
    }

    /// The line of the course's headers that declares `entry`.
    pub fn declaration(&self, entry: &str) -> Option<String> {
        let declares = |line: &&str| line.contains(&format!(" {entry}(")) && !line.trim_start().starts_with("//");
        let find = |bytes: &Vec<u8>| crate::util::text::decode(bytes).lines().find(declares).map(str::to_owned);
        self.headers.values().find_map(find)
    }

    /// The patterns of the headers that a hand-in may include besides the standard library's and the course's.
    pub fn allowed_headers(&self, default: &[&str]) -> Vec<String> {
        let default = || default.iter().map(|&pattern| pattern.to_owned()).collect();
        [self.libraries.allowed.clone().unwrap_or_else(default), self.libraries.also_allowed.clone()].concat()
    }
}

impl Entry {
    fn of(part: &contract::Part, provided: Option<CourseFile>) -> Option<Self> {
        let contract::Part { function, kernel, program, grid, block, shared_bytes, returns, runs, prints, .. } =
            part.clone();
        Some(match (function, kernel) {
            (Some(name), _) => Self::Function { name, returns, runs, provided },
            (_, Some(name)) => Self::Kernel { name, grid: grid?, block: block?, shared_bytes },
            _ => Self::Program { arguments: program?, prints: prints? },
        })
    }
}

impl Part {
    /// The name to look for in the hand-in.
    pub fn name(&self) -> &str {
        match &self.entry {
            Entry::Kernel { name, .. } | Entry::Function { name, .. } => name,
            Entry::Program { .. } => "main",
        }
    }

    pub fn returns(&self) -> Option<&str> {
        if let Entry::Function { returns, .. } = &self.entry { returns.as_deref() } else { None }
    }

    /// The parameter that counts the runs.
    pub fn runs(&self) -> Option<&str> {
        if let Entry::Function { runs, .. } = &self.entry { runs.as_deref() } else { None }
    }

    pub fn provided(&self) -> Option<&CourseFile> {
        if let Entry::Function { provided, .. } = &self.entry { provided.as_ref() } else { None }
    }

    pub fn prints(&self) -> Option<&Prints> {
        if let Entry::Program { prints, .. } = &self.entry { Some(prints) } else { None }
    }

    /// The output that goes to the `deliver:` callback.
    pub fn delivered(&self) -> Option<&str> {
        self.args.iter().find(|arg| arg.passing == Passing::Deliver).map(|arg| arg.name.as_str())
    }
}

impl Reference {
    fn new(name: &str, reference: &contract::Reference, contract: &Contract, source: CourseFile) -> Self {
        let (inputs, outputs) = contract.buffers_of(reference);
        let passed = reference.launches.iter().flat_map(|launch| &launch.args).map(String::as_str);
        let named = contract.formulas_of(reference).into_iter().flat_map(Formula::names);
        let parameters = passed.chain(named).filter(|name| contract.parameters.contains_key(*name));
        Self {
            name: name.to_owned(),
            source,
            scratch: reference.scratch.clone(),
            launches: reference.launches.clone(),
            host: HostFunction::of(reference, contract),
            inputs,
            outputs,
            parameters: parameters.map(str::to_owned).collect(),
        }
    }
}

impl HostFunction {
    pub fn of(reference: &contract::Reference, contract: &Contract) -> Option<Self> {
        let type_of = |name: &String| {
            let input = contract.inputs.get(name).map(|it| it.element);
            let buffer = input.or(contract.outputs.get(name).map(|it| it.element));
            match contract.parameters.get(name) {
                Some(&element) => (element, false),
                None => (buffer.unwrap_or_else(|| reference.scratch[name].element), true),
            }
        };
        Some(Self { name: reference.function.clone()?, types: reference.args.iter().map(type_of).collect() })
    }
}

impl Job {
    fn of(part: &contract::Part, references: &BTreeMap<String, Arc<Reference>>) -> Option<Self> {
        let (spec, none) = (part.whole_program.clone().unwrap_or_default(), Scope::new());
        let answer = match (spec.prints, part.job_references()) {
            (Some(printed), _) => JobAnswer::Printed { near: printed.near.value(&none), within: printed.within },
            (None, []) => return None,
            (None, names) => JobAnswer::Computed(names.iter().map(|name| references[name].clone()).collect()),
        };
        let with = spec.with.iter().map(|(name, value)| (name.clone(), value.value(&none))).collect();
        let (blocks, block_dimensions) = (spec.blocks, spec.block_dimensions);
        Some(Self { answer, with, blocks, block_dimensions, runs: spec.runs, output: spec.output })
    }
}

impl Criterion {
    fn of(criterion: &rubric::Criterion, other_libraries: Others) -> Self {
        let rubric::Criterion { id, title, points, part, rules, partial, per_case, show, sweep, times, .. } =
            criterion.clone();
        Self { id, title, points, part, rules, partial, per_case, other_libraries, show, sweep, times }
    }

    pub fn is_manual(&self) -> bool {
        self.part.is_none()
    }
}
