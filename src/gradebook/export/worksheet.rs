//! What Canvas's gradebook and Moodle's worksheet share: their flags, the order of the columns, and the scale of the grades.

use super::Flag;
use crate::gradebook::gate::Outgoing;
use crate::model::result::number;
use crate::util::error::Error;
use crate::util::table::{Row, Table, decimal};

pub const WORKSHEET: Flag = Flag {
    name: "worksheet",
    value: Some("FILE"),
    help: "Moodle's grading worksheet or Canvas's exported gradebook, to fill in",
};
pub const COLUMN: Flag =
    Flag { name: "column", value: Some("HEADING"), help: "The heading of the column that takes the grades" };

/// Puts back columns that someone has moved: those of `order` first, then the others. The header has `heading`.
pub fn in_order(table: &Table, heading: &str, order: &[&str]) -> Table {
    let Some(header) = table.rows.iter().find(|row| row.column(&[heading]).is_some()) else { return table.clone() };
    let known: Vec<usize> = order.iter().filter_map(|heading| header.column(&[heading])).collect();
    let others = (0..header.cells.len()).filter(|at| !known.contains(at));
    let columns: Vec<usize> = known.iter().copied().chain(others).collect();
    let moved = |row: &Row| Row { number: row.number, cells: columns.iter().map(|&at| row.cell(at).into()).collect() };
    Table { rows: table.rows.iter().map(moved).collect(), ..table.clone() }
}

/// The grade out of `maximum`, if there is one.
pub fn grade(one: &Outgoing, maximum: f64) -> Option<f64> {
    let scale = if one.result.max_points > 0.0 { maximum / one.result.max_points } else { 1.0 };
    one.points().map(|points| points * scale)
}

/// The maximum that `rows` state in `column`. A wrong one would scale every grade, so they must agree.
pub fn stated_maximum(rows: &[&Row], column: usize) -> Result<Option<f64>, Error> {
    let mut stated = None;
    for row in rows.iter().filter(|row| !row.cell(column).is_empty()) {
        let value = decimal(row.cell(column)).filter(|value| value.is_finite());
        if value.is_none() || stated.is_some_and(|earlier| Some(earlier) != value) {
            let why = if value.is_none() { "is no number" } else { "differs from the rows above" };
            return Err(Error::usage(format!(
                "row {} of the worksheet: the maximum grade {:?} {why}; correct it, or download the worksheet again",
                row.number,
                row.cell(column)
            )));
        }
        stated = value;
    }
    Ok(stated)
}

/// The worksheet's maximum where it has one, with a warning if the rubric's is another.
pub fn maximum(class: &[Outgoing], in_worksheet: Option<f64>, warnings: &mut Vec<String>) -> f64 {
    // A result without a grade may be out of an earlier rubric's maximum.
    let own = class.iter().max_by_key(|one| one.grade.is_ok()).map_or(0.0, |one| one.result.max_points);
    let maximum = in_worksheet.filter(|maximum| *maximum > 0.0).unwrap_or(own);
    if maximum != own {
        warnings.push(format!("points out of {} are scaled to the worksheet's {}", number(own), number(maximum)));
    }
    maximum
}
