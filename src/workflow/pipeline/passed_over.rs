//! A failure goes to a person if the code that was built may not be what the student meant.

use crate::assignment::Assignment;
use crate::compile::build::{has_own_version, is_spare, untaken_macro};
use crate::intake::source::kinds;
use crate::model::evidence::{Reason, Severity};
use crate::model::result::{CriterionResult, Status};
use crate::model::snapshot::Snapshot;
use crate::util::lex;
use crate::util::text::file_name;

pub fn refer_to_a_person(criteria: &mut [CriterionResult], snapshot: &Snapshot, assignment: &Assignment) {
    let plan = &assignment.plan;
    // An adopted assignment is built with the course's options, from the files that it names.
    if plan.project.is_some() || criteria.iter().all(|it| it.status != Status::Failed) {
        return;
    }
    let untaken = untaken_macro(snapshot, &assignment.starter)
        .map(|name| format!("your own build sets {name}, which the code uses, but the grader builds without it"));
    let replaced = changed_header(snapshot, assignment)
        .map(|copy| format!("the code does not build with the course's header in place of your {copy}"));
    for (criterion, result) in plan.criteria.iter().zip(criteria).filter(|(_, it)| it.status == Status::Failed) {
        let part = criterion.part.as_ref().and_then(|part| plan.parts.get(part));
        let aside = part.and_then(|part| only_aside(part.name(), result, snapshot, assignment));
        let untaken = untaken.clone().filter(|_| result.reason != Some(Reason::NotAttempted));
        let replaced = replaced.clone().filter(|_| result.reason == Some(Reason::CompileError));
        let Some(why) = aside.or(untaken).or(replaced) else { continue };
        (result.status, result.points, result.reason) = (Status::Pending, 0.0, Some(Reason::OtherInterface));
        result.summary = format!("{why}, so a person has to judge");
        result.findings.iter_mut().filter(|it| it.is_error()).for_each(|error| error.severity = Severity::Warning);
    }
}

/// The hand-in's copy of a course header, if the student has changed its code.
fn changed_header<'a>(snapshot: &'a Snapshot, assignment: &Assignment) -> Option<&'a String> {
    let is_changed = |path: &str, bytes: &[u8]| {
        assignment.plan.headers.iter().any(|(name, original)| {
            file_name(name).eq_ignore_ascii_case(file_name(path)) && !lex::is_same_code(original, bytes)
        })
    };
    snapshot.files.iter().find(|(path, bytes)| is_changed(path, bytes)).map(|(path, _)| path)
}

/// The student's own version of `entry` stands only in what looks like a backup, or in a text that is not compiled.
fn only_aside(entry: &str, failed: &CriterionResult, snapshot: &Snapshot, assignment: &Assignment) -> Option<String> {
    let has_own = |bytes: &[u8]| has_own_version(bytes, entry, assignment.starter.values()) == Some(true);
    let homes = Vec::from_iter(snapshot.files.iter().filter(|(_, bytes)| has_own(bytes)).map(|(path, _)| path));
    let is_blamed = |path: &str| failed.findings.iter().filter_map(|it| it.at.as_ref()).any(|at| at.file == path);
    let is_aside = |path: &&String| (is_spare(path) || !kinds::Kind::of(path).is_code()) && !is_blamed(path);
    let path = homes.first().filter(|_| homes.iter().all(is_aside))?;
    Some(format!("your `{entry}` is in {path}, which was not built"))
}
