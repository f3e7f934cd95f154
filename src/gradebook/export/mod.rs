//! Results in other systems' formats. `docs/exports.md` describes each.

pub(super) mod canvas;
mod classroom50;
pub(super) mod entered;
mod format;
mod gradescope;
pub mod handouts;
pub mod junit;
mod leaderboard;
pub mod moodle;
pub mod rows;
pub mod sent;
mod table;
pub mod worksheet;

#[cfg(test)]
mod tests;

pub use format::{Flag, Flags, Format, Reader, Request};

use crate::gradebook::gate::{self, Outgoing, Purpose};
use crate::gradebook::report::findings_text;
use crate::gradebook::results::Store;
use crate::model::result::{CriterionResult, Graded, Open, number};
use crate::model::snapshot::Snapshot;
use crate::util::error::{Error, Exit, Trouble};
use crate::util::table::Table;
use sent::{Sent, Shares};
use std::borrow::Borrow;
use std::fmt::Write;

/// The values of `--format`.
pub const FORMATS: &[Format] = &[
    table::FORMAT,
    canvas::FORMAT,
    moodle::FORMAT,
    gradescope::FORMAT,
    classroom50::FORMAT,
    junit::FORMAT,
    leaderboard::FORMAT,
];

#[derive(Debug, Default)]
pub struct Options {
    pub student: Option<String>,
    /// The gradebook from Canvas or the grading worksheet from Moodle, to be filled in.
    pub worksheet: Option<Table>,
    /// The heading of the assignment's column.
    pub column: Option<String>,
    /// The maximum in Moodle, where no worksheet says it.
    pub out_of: Option<f64>,
    pub purpose: Purpose,
    /// A row may be found by its name, id or running number alone, although the rest does not bear that out.
    pub match_names: bool,
    /// The grades that are known to be ours. A row that holds another is left as it is. `None` overwrites any.
    pub ours: Option<Shares>,
    /// The format's own.
    pub flags: Flags,
    /// A total above what Moodle takes leaves as the maximum.
    pub cap: bool,
}

#[derive(Debug)]
pub struct Export {
    pub bytes: Vec<u8>,
    /// What the instructor must know before uploading it.
    pub warnings: Vec<String>,
    pub exit: Exit,
}

pub fn export(store: &Store, format: Format, options: &Options) -> Result<Export, Error> {
    let mut results = match &options.student {
        Some(student) => vec![store.get(student)?],
        None => store.all()?,
    };
    let purpose = if format.reader == Reader::Autograder { Purpose::SoFar } else { options.purpose };
    let grade = |graded: &Graded| match format.reader {
        Reader::Lms => gate::lms_grade(graded, purpose, store.current()),
        Reader::Person | Reader::Autograder => gate::grade(graded, purpose),
    };
    let mut warnings = caveats(store, &results, grade);
    if options.student.is_none() {
        warnings.extend(ungraded(store)?);
        results.retain(|graded| !graded.has_no_place());
    }
    let class = Vec::from_iter(results.iter().map(|one| Outgoing { grade: grade(one), ..Outgoing::of(one, purpose) }));
    let bytes = (format.write)(&Request { class: &class, options, marked: &results, store }, &mut warnings)?;
    let is_withheld = format.reader == Reader::Autograder && class.iter().any(|one| one.grade.is_err());
    Ok(Export { bytes, warnings, exit: if is_withheld { Exit::Unchecked } else { Exit::Success } })
}

fn sent(store: &Store) -> Sent {
    Sent(store.bookkeeping("exported.json"))
}

/// What has been exported or released before.
pub fn known_grades(store: &Store) -> Result<Shares, Error> {
    let mut shares = sent(store).read()?;
    for graded in store.all()? {
        let released = store.changes(&graded.student)?.unwrap_or_default().into_iter();
        shares.entry(graded.student).or_default().extend(released.map(|change| change.from / graded.max_points));
    }
    Ok(shares)
}

/// Who gets no grade, and whose grade is not the last word.
fn caveats(store: &Store, results: &[Graded], grade: impl Fn(&Graded) -> Result<f64, Vec<Open>>) -> Vec<String> {
    let (mut withheld, mut so_far) = (Vec::new(), Vec::new());
    for graded in results {
        match grade(graded) {
            Err(open) => withheld.push((graded, open)),
            Ok(_) if !graded.scoring.open.is_empty() => so_far.push(graded.student.as_str()),
            Ok(_) => {}
        }
    }
    let refusals = gate::refusals(store, withheld.iter().map(|(graded, open)| (*graded, &open[..])));
    let remark = naming("marks are pending, so these are the points so far", &so_far);
    refusals.into_iter().map(|line| format!("no grade, because {line}")).chain(remark).collect()
}

/// Lines about those who have no result.
pub fn ungraded(store: &Store) -> Result<Vec<String>, Error> {
    let never = naming("in the class but without a result (grade the class again)", &store.ungraded()?);
    let unreadable = store.unreadable()?.into_iter().map(|(student, Trouble { what, remedy })| {
        format!("{student} has no result, because {what}{}", remedy.map(|it| format!("; {it}")).unwrap_or_default())
    });
    Ok(never.into_iter().chain(unreadable).collect())
}

/// A line that says `what` of `names`, if there are any.
pub fn naming(what: &str, names: &[impl Borrow<str>]) -> Option<String> {
    (!names.is_empty()).then(|| format!("{what}: {}", list(names)))
}

/// The first few, and a count of the rest.
pub fn list(names: &[impl Borrow<str>]) -> String {
    const SHOWN: usize = 12;
    let rest = if names.len() > SHOWN { format!(" and {} more", names.len() - SHOWN) } else { String::new() };
    names[..names.len().min(SHOWN)].join(", ") + &rest
}

/// One sentence for a student on how far the points are decided.
pub fn standing(Outgoing { result: graded, grade }: &Outgoing) -> String {
    let mut text = match grade {
        Ok(points) => format!("{} of {} points.", number(*points), number(graded.max_points)),
        Err(open) => {
            return format!("No grade yet: {}.", Vec::from_iter(open.iter().map(|open| open.describe())).join("; "));
        }
    };
    let open = [
        (graded.points_to_come(), "are pending: a marker will decide"),
        (graded.unchecked_points, "are unchecked: the grader failed, not the hand-in"),
    ];
    for (points, why) in open.into_iter().filter(|(points, _)| *points > 0.0) {
        let _ = write!(text, " {} more {why}.", number(points));
    }
    for deduction in &graded.scoring.deductions {
        let _ = write!(text, " {} deducted: {}.", number(deduction.points), deduction.why.trim_end_matches('.'));
    }
    if graded.slip_days_used() > 0 {
        let _ = write!(text, " Slip days used: {}.", graded.slip_days_used());
    }
    if graded.is_provisional() {
        text += " The result is provisional: the simulator ran smaller cases.";
    } else if graded.basis.needs_gpu {
        text += " The cases that only a GPU can run have not run.";
    }
    text + &graded.scoring.comment.as_ref().map(|comment| format!(" {comment}")).unwrap_or_default()
}

/// A marker's words where there are any, else the grader's.
pub fn verdict<'a>(graded: &'a Graded, criterion: &'a CriterionResult) -> &'a str {
    match graded.scoring.marks.get(&criterion.id) {
        Some(mark) => mark.comment.as_deref().unwrap_or("no comment"),
        None => &criterion.summary,
    }
}

/// A criterion's verdict and findings as plain text.
fn explanation(graded: &Graded, criterion: &CriterionResult, source: Option<&Snapshot>) -> String {
    const MOST_FINDINGS: usize = 8;
    let verdict = format!("{}: {}\n", criterion.status.name(), verdict(graded, criterion));
    let trouble = criterion.trouble.iter().map(|trouble| format!("{trouble}\n"));
    let styled = findings_text(&criterion.findings[..criterion.findings.len().min(MOST_FINDINGS)], source);
    let findings = (!styled.is_empty()).then(|| anstream::adapter::strip_str(&styled).to_string());
    crate::gradebook::report::escape::visible(
        &[verdict].into_iter().chain(trouble).chain(findings).collect::<Vec<_>>().join("\n"),
    )
}
