//! Puts a student's files together with the course's, whose copies always win.

use crate::assignment::Tree;
use crate::assignment::project::{Key, Project, has_main};
use crate::compile::build::is_backup;
use crate::intake::source::kinds::{Kind, stem};
use crate::model::snapshot::Snapshot;
use crate::util::lex;
use crate::util::path::likeness;
use crate::util::text::file_name;
use std::collections::BTreeSet;

/// A file under another name is the starter's if it has this share of the starter's words.
const SHARED_WORDS: f64 = 0.7;
const BUILD_FILES: [&str; 2] = ["makefile", "cmakelists.txt"];

pub struct Assembled {
    /// The student's files keep their paths, so that findings point into the hand-in.
    pub snapshot: Snapshot,
    /// The student's code that differs from the starter.
    pub own: Vec<String>,
    /// The hand-in's copies of the course's files that differ from them.
    pub overruled: Vec<String>,
    /// Those of them that are code, under the course's paths.
    pub edited: Tree,
}

impl Assembled {
    /// What the hand-in borrows from other assignments stands in for none of this one's files.
    pub fn of(project: &Project, starter: &Tree, hand_in: &Snapshot) -> Self {
        let mut assembled = assemble(project, starter, &hand_in.clone().without_borrowed().files);
        for path in hand_in.borrowed.iter().filter(|path| !project.course_files.contains_key(*path)) {
            assembled.snapshot.files.insert(path.clone(), hand_in.files[path].clone());
            assembled.snapshot.borrowed.insert(path.clone());
        }
        assembled
    }
}

pub fn is_source_or_header(path: &str) -> bool {
    Kind::of(path) <= Kind::Header
}

fn is_build_file(path: &str) -> bool {
    BUILD_FILES.contains(&file_name(path).to_lowercase().as_str())
}

fn words(source: &[u8]) -> BTreeSet<&[u8]> {
    lex::tokens(source).into_iter().filter(|token| token.kind == lex::Kind::Word).map(|token| token.text).collect()
}

/// How many of the words of `original` a file has, if it has enough to be a filled-in copy.
pub fn kinship(original: &[u8], file: &[u8]) -> Option<usize> {
    let wanted = words(original);
    Some(words(file).intersection(&wanted).count())
        .filter(|&shared| shared as f64 >= SHARED_WORDS * wanted.len() as f64)
}

fn is_same(path: &str, a: &[u8], b: &[u8]) -> bool {
    let text = crate::util::text::decode;
    match is_source_or_header(path) {
        _ if a == b => true,
        true => lex::is_same_code(a, b),
        false => text(a).split_whitespace().eq(text(b).split_whitespace()),
    }
}

/// The names of the files that the code includes, in lower case.
fn included(files: &Tree) -> BTreeSet<String> {
    let code = files.iter().filter(|(path, _)| is_source_or_header(path));
    code.flat_map(|(_, source)| lex::headers(source)).map(|header| file_name(&header.name).to_lowercase()).collect()
}

pub fn assemble(project: &Project, starter: &Tree, handed_in: &Tree) -> Assembled {
    let (mut files, mut overruled, mut edited) = (Tree::new(), Vec::new(), Tree::new());
    for (path, bytes) in handed_in {
        let as_students = project.spec.student_files.iter().map(|own| likeness(own, path)).max().unwrap_or(0);
        // Data sets share their names, so only code is known by its name alone.
        let least = |theirs: &str| if is_source_or_header(theirs) { 1 } else { theirs.split('/').count() };
        let copies = project
            .course_files
            .iter()
            .filter(|(theirs, _)| likeness(theirs, path) >= least(theirs).max(as_students + 1));
        match copies.max_by_key(|(theirs, _)| likeness(theirs, path)) {
            // The handout's file may have become the write-up.
            Some((theirs, original)) if !is_same(path, original, bytes) && !theirs.ends_with(".md") => {
                edited.extend(is_source_or_header(theirs).then(|| (theirs.clone(), bytes.clone())));
                overruled.push(path.clone())
            }
            None if !is_build_file(path) => drop(files.insert(path.clone(), bytes.clone())),
            _ => {}
        }
    }
    drop_bystanders(project, starter, &mut files);
    let code = starter.iter().filter(|(path, _)| is_source_or_header(path));
    let given = lex::Given::new(&code.map(|(path, source)| (path.clone(), source.clone())).collect(), &Tree::new());
    let own: Vec<String> = files
        .iter()
        .filter(|(path, bytes)| is_source_or_header(path) && !given.has(bytes))
        .map(|it| it.0.clone())
        .collect();
    for (path, original) in project.spec.student_files.iter().filter_map(|path| starter.get_key_value(path)) {
        stand_in(project, path, original, &own, &mut files);
    }
    let parts = &included(&project.course_files) | &included(&files);
    let is_built = |path: &String| {
        let is_part = Kind::of(path) == Kind::Header || parts.contains(&file_name(path).to_lowercase());
        is_part || is_build_file(path) || project.spec.sources.contains(path)
    };
    let from_the_course = project.course_files.iter().filter(|(path, _)| is_built(path));
    files.extend(from_the_course.map(|(path, bytes)| (path.clone(), bytes.clone())));
    Assembled { snapshot: Snapshot { files, ..Snapshot::default() }, own, overruled, edited }
}

fn published<'a>(project: &'a Project, path: &str) -> Option<&'a Vec<u8>> {
    match &project.key {
        Key::Solution(solution) => solution.get(path),
        Key::Recorded(_) => None,
    }
}

/// Beside a file of the expected name, another exercise's program or the course's published solution is not the work.
fn drop_bystanders(project: &Project, starter: &Tree, files: &mut Tree) {
    let is_expected = |file: &str| project.spec.student_files.iter().any(|expected| likeness(expected, file) > 0);
    let parts = included(files);
    for (path, original) in project.spec.student_files.iter().filter_map(|path| starter.get_key_value(path)) {
        let Some((_, named)) = files.iter().find(|(file, _)| likeness(file, path) > 0) else { continue };
        let is_the_program = has_main(named) && !is_same(path, original, named);
        files.retain(|file, bytes| {
            let is_another = || is_the_program && has_main(bytes) && !stem(file).contains(stem(path));
            let is_free =
                is_source_or_header(file) && !is_expected(file) && !parts.contains(&file_name(file).to_lowercase());
            !(is_free && (published(project, path) == Some(bytes) || is_another()))
        });
    }
}

/// Settles what is built for one of the student's files. The starter's copy gives way to work.
fn stand_in(project: &Project, path: &str, original: &[u8], own: &[String], files: &mut Tree) {
    let is_expected = |file: &&String| project.spec.student_files.iter().any(|expected| likeness(expected, file) > 0);
    let named = Vec::from_iter(own.iter().filter(|file| likeness(file, path) > 0));
    if !named.is_empty() {
        let is_unique = project.spec.student_files.iter().filter(|other| likeness(other, path) > 0).count() == 1;
        let is_meant = named.iter().any(|file| !is_backup(file)) || own.iter().all(|file| is_backup(file));
        if is_unique && is_meant && named.iter().all(|file| files.get(*file) != published(project, path)) {
            files.retain(|file, _| likeness(file, path) == 0 || named.contains(&file));
        }
        return;
    }
    // Whoever works in the given files, and hands this one in untouched, has added the others.
    let keeps_names = own.iter().any(|file| is_expected(&file)) && files.keys().any(|file| likeness(file, path) > 0);
    let may_be_it = |file: &str| Kind::of(file) == Kind::of(path) && (!keeps_names || stem(file).contains(stem(path)));
    let others = own.iter().filter(|file| !is_expected(file) && may_be_it(file));
    let renamed = others.filter_map(|file| Some((kinship(original, files.get(file)?)?, file))).max();
    let Some((_, renamed)) = renamed else {
        if !files.keys().any(|file| likeness(file, path) > 0) {
            files.insert(path.to_owned(), original.to_vec());
        }
        return;
    };
    files.retain(|file, _| likeness(file, path) == 0);
    if included(&project.course_files).contains(&file_name(path).to_lowercase()) {
        files.insert(
            path.to_owned(),
            format!("#include \"{}{renamed}\"\n", "../".repeat(path.matches('/').count())).into(),
        );
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::assignment::project::ProjectSpec;

    #[test]
    fn an_added_header_does_not_replace_an_untouched_one_that_it_resembles() {
        let header = |name: &str| format!("namespace lab {{ void {name}(int n, int *out, const int *in); }}");
        let starter: Tree = [("scan.h".into(), header("scan").into()), ("scan.cu".into(), Vec::new())].into();
        let project = Project {
            spec: ProjectSpec { student_files: starter.keys().cloned().collect(), ..ProjectSpec::default() },
            course_files: Tree::new(),
            driver: None,
            private: Tree::new(),
            key: Key::Recorded(Vec::new()),
            tests: Default::default(),
        };
        let mut handed_in = starter.clone();
        handed_in.extend([("scan.cu".into(), "int work;".into()), ("sort.h".into(), header("sort").into())]);
        assert_eq!(assemble(&project, &starter, &handed_in).snapshot.files, handed_in);
    }
}
