//! Leads each `#include` to the file that the student meant, whatever its folder or letter case.

use super::repair::{Edit, Old};
use super::{Tree, compat};
use crate::compile::build::{Request, choice, headers};
use crate::util::lex::{Header, Token};
use crate::util::path::inside;
use crate::util::text::file_name;
use std::path::Path;

/// Folders of libraries. `"thrust/scan.h"` is not the student's `scan.h`, but `"C:/Users/me/scan.h"` is.
const LIBRARY_FOLDERS: &[&str] = &["thrust/", "cub/", "cuda/", "sys/", "cooperative_groups/"];

pub struct Include {
    /// The hand-in's file that it names, if any.
    pub file: Option<String>,
    pub edit: Option<Edit>,
}

struct Directive<'a> {
    token: &'a Token<'a>,
    header: Header,
}

pub fn resolve(tree: &Tree, request: &Request, from: &str, token: &Token, header: Header) -> Include {
    let directive = Directive { token, header };
    let Header { angled, name, .. } = &directive.header;
    if let Some(header) = course_header(request, name).filter(|_| !(*angled && name.contains('/'))) {
        return Include { file: None, edit: Some(directive.lead_to(&tree.course.join(header))) };
    }
    let beside = inside(&format!("{from}/../{name}")).filter(|it| !angled && request.snapshot.files.contains_key(it));
    if beside.is_some() && directive.spells(name) {
        return Include { file: beside, edit: None };
    }
    let lower = name.to_lowercase();
    let is_foreign = *angled && (headers::is_standard(&lower) || !name.contains('.'))
        || request.include_dirs.iter().any(|folder| folder.join(name).is_file());
    if let Some(file) = beside.or_else(|| if is_foreign { None } else { search(request, from, &lower, *angled) }) {
        return Include { edit: Some(directive.lead_to(&tree.root.join(&file))), file: Some(file) };
    }
    let name = if headers::is_standard(&lower) || compat::advice(&lower).is_some() { &lower } else { name };
    let text = if *angled { format!("<{name}>") } else { format!("\"{name}\"") };
    Include { file: None, edit: (!directive.spells(name)).then(|| directive.edit(name, text)) }
}

impl Directive<'_> {
    fn spells(&self, name: &str) -> bool {
        self.token.text[1..self.token.text.len() - 1] == *name.as_bytes()
    }

    fn lead_to(&self, path: &Path) -> Edit {
        let path = path.to_string_lossy();
        // The end of the path that the student wrote, in its true letter case.
        let alike = path
            .rsplit('/')
            .zip(self.header.name.rsplit('/'))
            .take_while(|(a, b)| a.to_lowercase() == b.to_lowercase());
        let length = alike.map(|(part, _)| part.len() + 1).sum::<usize>().saturating_sub(1);
        self.edit(&path[path.len() - length..], format!("\"{path}\""))
    }

    /// It counts as old unless the student wrote `right_name`, with or without folders before it.
    fn edit(&self, right_name: &str, text: String) -> Edit {
        let old = (!self.header.written.ends_with(right_name) || self.header.name != self.header.written).then(|| {
            let what = format!("`#include {}` finds no file on Linux", self.token.string());
            Old::new(self.token.line, what, format!("write `{right_name}`"))
        });
        Edit { span: self.token.span(), text: text.into_bytes(), old }
    }
}

/// The course's header of which `path` is a copy.
pub fn course_header<'a>(request: &Request<'a>, path: &str) -> Option<&'a String> {
    request.headers.keys().find(|header| file_name(header).eq_ignore_ascii_case(file_name(path)))
}

/// The file whose path ends most like `name`, and of those the nearest.
fn search(request: &Request, from: &str, name: &str, angled: bool) -> Option<String> {
    let wanted: Vec<_> = name.rsplit('/').take_while(|&part| part != "..").filter(|&part| part != ".").collect();
    let is_library = angled || LIBRARY_FOLDERS.iter().any(|folder| name.starts_with(folder));
    let least = if is_library { wanted.len().max(1) } else { 1 };
    let length = file_name(name).len();
    let exact = inside(&format!("{from}/../{name}")).map(|path| path.to_lowercase());
    let ranked =
        request.snapshot.files.keys().filter(|path| *path != from && file_name(path).len() == length).filter_map(
            |path| {
                let lower = path.to_lowercase();
                let alike = lower.rsplit('/').zip(&wanted).take_while(|(part, wanted)| part == *wanted).count();
                (alike >= least).then(|| {
                    let rank =
                        (Some(&lower) == exact.as_ref(), alike, !choice::is_spare(path), choice::nearness(path, from));
                    (rank, std::cmp::Reverse((path.len(), path)))
                })
            },
        );
    ranked.max().map(|(_, path)| path.0.1.clone())
}
