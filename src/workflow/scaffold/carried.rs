//! The copies of an assignment that leave the course's folder: whole for an autograder, cut down for students.

use super::{under, write_new};
use crate::assignment::contract::Size;
use crate::assignment::plan::HostFunction;
use crate::assignment::project::ANSWERS;
use crate::assignment::{Assignment, Catalog, Tree};
use crate::compile::build::{ASSEMBLY, Compiler, ReferenceCode};
use crate::judge::{RULES, fit_rules_to_cases};
use crate::util::error::{Error, OrTrouble, Trouble};
use crate::util::scratch::Scratch;
use std::collections::BTreeSet;
use toml::{Table, Value};

/// The oldest architecture that current toolkits compile for, so that any student's GPU can run the PTX.
const PORTABLE_ARCH: u32 = 75;
const CONTRACT: &str = "assignment.toml";

/// A course folder with everything that grading needs.
pub fn whole(assignment: &Assignment) -> Tree {
    let mut files = assignment.files.clone();
    files.retain(|path, _| !path.starts_with("samples/") && path != "verdicts.toml");
    let references = assignment.reference_sources.iter().map(|(name, text)| (name.clone(), text.clone().into_bytes()));
    course_folder(assignment, files, assignment.rubric_text.clone(), references.collect())
}

/// A course folder without hidden cases, samples, comments or any solution's source. A project has its `answers` instead.
pub fn for_students(
    assignment: &Assignment,
    answers: Option<&[u8]>,
    compiler: impl Fn() -> Result<Compiler, Trouble>,
) -> Result<Tree, Error> {
    let Public { mut contract, rubric, lists } = Public::of(assignment)?;
    let mut references = Tree::new();
    for (id, reference) in contract.get_mut("references").and_then(Value::as_table_mut).into_iter().flatten() {
        let Some(Value::String(name)) = reference.get_mut("source") else { continue };
        let host = HostFunction::of(&assignment.contract.references[id], &assignment.contract);
        let compiled = match host {
            Some(_) => format!("host-{}{ASSEMBLY}", references.len()),
            None => format!("{}.ptx", name.trim_end_matches(".ptx")),
        };
        if !references.contains_key(&compiled) {
            let source = &assignment.reference_sources[name];
            let text = match &host {
                Some(function) => compiler()?.host_assembly(name, source, function)?,
                None => portable(compiler()?, name, source)?,
            };
            references.insert(compiled.clone(), text.into());
        }
        *name = compiled;
    }
    let mut files = assignment.files.clone();
    // The starter and the sheet are what tells a student's words from the course's.
    let is_given = |path: &str| path.starts_with("include/") || path.starts_with("starter/") || path == "sheet.md";
    files.retain(|path, _| is_given(path) || lists.contains(path));
    files.extend(answers.map(|answers| (ANSWERS.to_owned(), answers.to_vec())));
    files.insert(CONTRACT.into(), contract.to_string().into());
    let folder = course_folder(assignment, files, rubric.to_string(), references);

    let trial = Scratch::new()?;
    write_new(trial.path(), &folder)?;
    let unusable = |error| Error::usage(format!("without its hidden cases the assignment is unusable: {error}"));
    Catalog::open(trial.path(), RULES)?.assignment(&assignment.id).map_err(unusable)?;
    Ok(folder)
}

fn course_folder(assignment: &Assignment, files: Tree, rubric: String, references: Tree) -> Tree {
    let mut folder: Tree = under("reference-kernels", references).collect();
    folder.extend(under(&format!("assignments/{}", assignment.id), files));
    folder.insert(format!("rubrics/{}.toml", assignment.id), rubric.into());
    folder
}

fn portable(compiler: Compiler, name: &str, source: &str) -> Result<String, Error> {
    let old = Compiler { arch: PORTABLE_ARCH, ..compiler.clone() };
    let ReferenceCode { ptx, .. } = old.reference(name, source).or_else(|_| compiler.reference(name, source))?;
    // Line tables come last, and name folders of the instructor's machine.
    let code = ptx.lines().take_while(|line| !line.trim_start().starts_with(".section"));
    let is_code = |line: &&str| !matches!(line.split_whitespace().next(), None | Some(".loc" | ".file" | "//"));
    Ok(code.filter(is_code).flat_map(|line| [line, "\n"]).collect())
}

/// The two TOML files as students get them. They are written anew from their values, since comments may tell on hidden cases.
struct Public {
    contract: Table,
    rubric: Table,
    /// The files of numbers that are still used.
    lists: BTreeSet<String>,
}

impl Public {
    fn of(assignment: &Assignment) -> Result<Self, Error> {
        let parse = |text: &str| {
            text.replace("\r\n", "\n").replace('\r', "\n").parse::<Table>().or_trouble("read the assignment again")
        };
        let mut contract: Table = parse(&crate::util::text::decode(&assignment.files[CONTRACT]))?;
        let mut rubric: Table = parse(&assignment.rubric_text)?;
        let shown = |part: &str| shown_cases(assignment, part);

        if let Some(Value::Table(parts)) = contract.get_mut("parts") {
            parts.retain(|name, _| !shown(name).is_empty() || is_only_observed(assignment, name));
            for (name, part) in parts.iter_mut().filter(|(name, _)| !is_only_observed(assignment, name)) {
                part["cases"] =
                    shown(name).into_iter().map(|index| part["cases"][index].clone()).collect::<Vec<_>>().into();
            }
        }
        for (criterion, rules) in tables(&mut rubric, "criterion").into_iter().zip(&assignment.plan.criteria) {
            criterion.remove("hidden");
            if let Some(Value::Array(timed)) = criterion.get_mut("times") {
                timed.retain(|part| part.as_str().is_some_and(|part| !shown(part).is_empty()));
            }
            let Some(part) = rules.part.as_ref().filter(|part| !is_only_observed(assignment, part)) else { continue };
            let cases = Vec::from_iter(shown(part).into_iter().map(|at| &assignment.contract.parts[part].cases[at]));
            let is_shown = |name: &Value| cases.iter().any(|case| name.as_str() == Some(&case.name));
            if let Some(Value::Array(swept)) = criterion.get_mut("sweep") {
                swept.retain(is_shown);
            }
            fit_rules_to_cases(rules, criterion, &cases);
            if cases.is_empty() {
                criterion.retain(|key, _| ["id", "title", "points"].contains(&key));
                criterion.insert("manual".into(), true.into());
            }
        }
        let lists = drop_unused(assignment, &mut contract);
        Ok(Self { contract, rubric, lists })
    }
}

fn is_only_observed(assignment: &Assignment, part: &str) -> bool {
    !assignment.contract.parts[part].is_called()
}

/// The indexes of a part's cases that students get, a small one first. Without one the part is not checked for them.
fn shown_cases(assignment: &Assignment, name: &str) -> Vec<usize> {
    let part = &assignment.contract.parts[name];
    let criteria = assignment.rubric.criteria.iter().filter(|criterion| criterion.part.as_deref() == Some(name));
    let hidden: Vec<&String> = criteria.flat_map(|criterion| &criterion.hidden).collect();
    let mut shown: Vec<usize> = (0..part.cases.len()).filter(|&at| !hidden.contains(&&part.cases[at].name)).collect();
    match shown.iter().position(|&at| part.cases[at].size == Size::Small) {
        Some(small) if part.provided.is_none() => shown[..=small].rotate_right(1),
        _ => shown.clear(),
    }
    shown
}

/// Removes the references and generators that only hidden cases used, and gives the files of numbers that remain.
fn drop_unused(assignment: &Assignment, table: &mut Table) -> BTreeSet<String> {
    let contract = &assignment.contract;
    let (mut references, mut generators) = (BTreeSet::new(), BTreeSet::new());
    generators.extend(contract.inputs.values().map(|input| input.generator.as_str()));
    for (name, part) in &contract.parts {
        if contract.whole_program.is_some() && (!part.is_called() || !shown_cases(assignment, name).is_empty()) {
            references.extend(part.job_references().iter().chain(&part.reference).map(String::as_str));
        }
        for index in shown_cases(assignment, name) {
            references.extend(part.reference.as_deref());
            generators.extend(part.cases[index].inputs.values().flat_map(|names| &names.0).map(String::as_str));
        }
    }
    for (key, used) in [("references", &references), ("generators", &generators)] {
        if let Some(Value::Table(all)) = table.get_mut(key) {
            all.retain(|name, _| used.contains(name));
        }
    }
    let specs = generators.iter().map(|&name| &contract.generators[name]);
    specs.flat_map(|spec| [&spec.one_of, &spec.except]).flatten().cloned().collect()
}

/// The tables within the table or array at `key`.
fn tables<'a>(parent: &'a mut Table, key: &str) -> Vec<&'a mut Table> {
    match parent.get_mut(key) {
        Some(Value::Table(table)) => table.iter_mut().filter_map(|(_, value)| value.as_table_mut()).collect(),
        Some(Value::Array(array)) => array.iter_mut().filter_map(Value::as_table_mut).collect(),
        _ => Vec::new(),
    }
}
