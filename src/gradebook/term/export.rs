//! The totals in other systems' formats. To Canvas and Moodle the term is one more assignment.

use super::view::{PartView, StudentView, View};
use super::{FULL, Gradebook, Row};
use crate::gradebook::export::sent::Sent;
use crate::gradebook::export::{Export, Options, canvas, moodle, naming};
use crate::gradebook::gate::{Outgoing, Purpose, StudentCopy};
use crate::gradebook::report::escape::cell;
use crate::gradebook::report::gradebook;
use crate::model::result::{Graded, Open, Scoring, number};
use crate::util::error::{Error, Exit, Trouble};

#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    Csv,
    Canvas,
    Moodle,
}

/// `rows` are those to export.
pub fn export(book: &Gradebook, rows: &[Row], format: Format, options: &Options, sent: &Sent) -> Result<Export, Error> {
    if format == Format::Csv && (options.worksheet.is_some() || options.column.is_some()) {
        return Err(Error::usage("--worksheet and --column belong to the formats canvas and moodle"));
    }
    if format == Format::Moodle && options.worksheet.is_none() {
        return Err(Error::usage(
            "Moodle needs a worksheet to know whose row is whose\n  \
             remedy: add an assignment for the total in Moodle, and name its grading worksheet with --worksheet FILE",
        ));
    }
    if format == Format::Canvas {
        sent.check_is_a_new_column(options)?;
    }
    let total = |row: &Row| {
        row.total.as_ref().filter(|_| !row.is_so_far() || options.purpose == Purpose::SoFar).map(|total| total.points)
    };
    let whom = |is: &dyn Fn(&Row) -> bool| Vec::from_iter(rows.iter().filter(|row| is(row)).map(|row| &*row.person.id));
    let mut warnings = Vec::from_iter(book.refusals(rows).iter().map(|line| format!("no total, because {line}")));
    let running = match options.purpose {
        Purpose::SoFar => "some work is not due yet, so these are the totals so far",
        _ => "no total, because some work is not due yet (--so-far gives the total without it)",
    };
    warnings.extend(naming(running, &whom(&|row| row.total.is_some() && row.is_so_far())));
    let idle = whom(&|row| row.total.is_none() && !row.is_open());
    warnings.extend(naming("no total, because all work is excused or not due yet", &idle));

    let view = View::of(book, rows);
    // Moodle passes over a grade above the maximum without a word.
    let most = if format == Format::Moodle { FULL } else { f64::INFINITY };
    let above = whom(&|row| total(row).is_some_and(|points| points > most));
    let outcome = match options.cap {
        true => "extra credit is cut to the maximum",
        false => "no total, because Moodle takes none above the maximum (enter it by hand, or cut it with --cap)",
    };
    warnings.extend(naming(outcome, &above));
    let outgoing = |(row, view): (&Row, &StudentView)| {
        let points = total(row).filter(|points| options.cap || *points <= most).map(|points| points.min(most));
        let result = StudentCopy::of(&as_a_result(row, points.unwrap_or(0.0), Some(trace(row, view))), &[], None);
        Outgoing { result, grade: points.ok_or_else(Vec::<Open>::new) }
    };
    let class = Vec::from_iter(rows.iter().zip(&view.students).map(outgoing));
    let bytes = match format {
        Format::Csv => csv(book, rows, &view, total)?,
        Format::Canvas => {
            let everyone = Vec::from_iter(book.rows(None)?.iter().map(|row| as_a_result(row, 0.0, None)));
            canvas::export(&class, &everyone, options, &mut warnings)?
        }
        Format::Moodle => moodle::export(&class, options, &mut warnings)?,
    };
    if format != Format::Csv {
        sent.add(&class, format == Format::Canvas)?;
    }
    Ok(Export { bytes, warnings, exit: Exit::Success })
}

fn csv(book: &Gradebook, rows: &[Row], view: &View, total: impl Fn(&Row) -> Option<f64>) -> Result<Vec<u8>, Trouble> {
    let first = ["id", "name", "points", "max_points", "status"].map(String::from);
    let ids = book.term.parts.iter().map(|part| cell(&part.id));
    let head = first.into_iter().chain(ids).chain(["dropped".into(), "slip_days".into()]).collect();
    let row = |(row, view): (&Row, &StudentView)| {
        let (id, name) = (cell(&row.person.id), cell(row.person.name.as_deref().unwrap_or_default()));
        let first = [id, name, total(row).map(number).unwrap_or_default(), number(FULL), row.status().into()];
        let parts = view.parts.iter().map(|part| part.points.map_or_else(|| part.score.clone(), number));
        let dropped = Vec::from_iter(view.parts.iter().filter(|part| part.state == "dropped").map(|part| &*part.id));
        let slip_days = view.slip_days.map_or(0, |slip| slip.used).to_string();
        first.into_iter().chain(parts).chain([cell(&dropped.join("; ")), slip_days]).collect()
    };
    gradebook::table([head].into_iter().chain(rows.iter().zip(&view.students).map(row)))
}

/// How the total comes about, for the student: a line for each assignment.
fn trace(row: &Row, view: &StudentView) -> String {
    let line = |part: &PartView| {
        let adds =
            part.formula.as_ref().zip(part.adds).map(|(formula, adds)| format!("adds {formula} = {}", number(adds)));
        let dropped = (part.state == "dropped").then(|| "dropped".to_owned());
        let rest: String = adds.iter().chain(&dropped).chain(&part.remarks).map(|text| format!("; {text}")).collect();
        format!("\n{}: {}{rest}", part.id, part.score)
    };
    let opening = if row.is_so_far() { "This is the total so far." } else { "This is the term's total." };
    opening.to_owned() + &view.parts.iter().map(line).collect::<String>()
}

/// In the shape that the exports of an assignment take.
fn as_a_result(row: &Row, points: f64, comment: Option<String>) -> Graded {
    Graded {
        name: row.person.name.clone(),
        identity: row.person.identity.clone(),
        points,
        max_points: FULL,
        scoring: Scoring { comment, ..Scoring::default() },
        ..Graded::blank("Term", "total", &row.person.id)
    }
}
