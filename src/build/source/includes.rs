//! Leads each `#include` to the file that the student meant, whatever its folder or letter case.

use super::lex::Token;
use super::repair::{Edit, Old};
use super::{Tree, file_name, normalise};
use crate::build::{Request, choice, headers};
use std::path::Path;

pub struct Include {
    /// The hand-in's file that it names, if any.
    pub file: Option<String>,
    pub edit: Option<Edit>,
}

pub fn resolve(tree: &Tree, request: &Request, from: &str, token: &Token) -> Include {
    let spelt = token.string();
    let (angled, written) = (spelt.starts_with('<'), spelt.get(1..spelt.len() - 1).unwrap_or_default());
    let name = written.trim().replace("\\\\", "/").replace('\\', "/");
    let lower = name.to_lowercase();
    let edit = |right_name: &str, text: String| {
        let old = (!written.ends_with(right_name) || name != written).then(|| {
            Old::new(token.line, format!("`#include {spelt}` finds no file on Linux"), format!("write `{right_name}`"))
        });
        Some(Edit { span: token.span(), text: text.into_bytes(), old })
    };
    let lead_to = |path: &Path| {
        let path = path.to_string_lossy();
        let parts = name.rsplit('/').take_while(|part| !part.starts_with('.')).count().max(1);
        let same_name = Path::new(&*path)
            .iter()
            .rev()
            .take(parts)
            .collect::<Vec<_>>()
            .into_iter()
            .rev()
            .collect::<std::path::PathBuf>();
        let right = same_name.to_string_lossy();
        edit(
            if right.eq_ignore_ascii_case(&name[name.len().saturating_sub(right.len())..]) {
                &right
            } else {
                file_name(&path)
            },
            format!("\"{path}\""),
        )
    };
    let is_foreign = angled && (headers::is_standard(&lower) || !name.contains('.'))
        || request.include_dirs.iter().any(|dir| dir.join(&name).is_file());
    let beside =
        normalise(&format!("{from}/../{name}")).filter(|path| !angled && request.snapshot.files.contains_key(path));

    if let Some(header) = course_header(request, &name).filter(|_| !(angled && name.contains('/'))) {
        return Include { file: None, edit: lead_to(&tree.course.join(header)) };
    }
    if beside.is_some() && name == written {
        return Include { file: beside, edit: None };
    }
    if let Some(file) = beside.or_else(|| if is_foreign { None } else { search(request, from, &lower, angled) }) {
        return Include { edit: lead_to(&tree.root.join(&file)), file: Some(file) };
    }
    let name = if headers::is_standard(&lower) || super::compat::has_header(&lower) { &lower } else { &name };
    let edit = if name == written {
        None
    } else {
        edit(name, if angled { format!("<{name}>") } else { format!("\"{name}\"") })
    };
    Include { file: None, edit }
}

/// The course's header of which `path` is a copy.
pub fn course_header<'a>(request: &Request<'a>, path: &str) -> Option<&'a String> {
    request.headers.keys().find(|header| file_name(header).eq_ignore_ascii_case(file_name(path)))
}

/// The file whose path ends most like `name`, and of those the nearest.
fn search(request: &Request, from: &str, name: &str, angled: bool) -> Option<String> {
    let wanted: Vec<_> = name.rsplit('/').take_while(|&part| part != "..").filter(|&part| part != ".").collect();
    // `<thrust/scan.h>` is not the student's `scan.h`, but `"C:/Users/me/scan.h"` is.
    let is_library =
        angled || ["thrust/", "cub/", "cuda/", "sys/", "cooperative_groups/"].iter().any(|it| name.starts_with(it));
    let least = if is_library { wanted.len().max(1) } else { 1 };
    let exact = normalise(&format!("{from}/../{name}")).map(|path| path.to_lowercase());
    let ranked = request.snapshot.files.keys().filter(|path| *path != from).filter_map(|path| {
        let lower = path.to_lowercase();
        let alike = lower.rsplit('/').zip(&wanted).take_while(|(part, wanted)| part == *wanted).count();
        (alike >= least).then(|| {
            let rank = (Some(&lower) == exact.as_ref(), alike, !choice::is_spare(path), choice::nearness(path, from));
            (rank, std::cmp::Reverse((path.len(), path)))
        })
    });
    ranked.max().map(|(_, path)| path.0.1.clone())
}
