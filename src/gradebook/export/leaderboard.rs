//! The class by speed, for each criterion that measures it.

use super::{Flag, Format, Reader, Request};
use crate::gradebook::report::escape::cell;
use crate::model::result::Graded;
use crate::util::error::{Error, OrTrouble};

const NAMES: Flag = Flag { name: "names", value: None, help: "Add ids and names to the leaderboard" };

pub const FORMAT: Format =
    Format { name: "leaderboard", help: "The class ranked by speed", flags: &[NAMES], reader: Reader::Person, write };

/// Without names it can be shown to the class, since each student's report has their own ratio.
fn write(request: &Request, _: &mut Vec<String>) -> Result<Vec<u8>, Error> {
    let (class, names) = (request.class, request.flag(&NAMES).is_some());
    let mut entries: Vec<(&str, u64, &Graded)> = Vec::new();
    for graded in class.iter().filter(|one| one.grade.is_ok()).map(|one| &*one.result) {
        // In hundredths, as reports show it. Anything finer is noise.
        let timed = graded.criteria.iter().filter_map(|it| Some((it.id.as_str(), (it.time_ratio? * 100.0).round())));
        entries.extend(timed.map(|(criterion, hundredths)| (criterion, hundredths as u64, graded)));
    }
    if entries.is_empty() {
        let remedy = "give a criterion `speed`, and grade on a GPU";
        return Err(Error::usage(format!("no final result has a measured speed\n  remedy: {remedy}")));
    }
    entries.sort_by_key(|&(criterion, hundredths, _)| (criterion, hundredths));
    let (mut table, columns) = (csv::Writer::from_writer(Vec::new()), if names { 5 } else { 3 });
    table.write_record(&["criterion", "rank", "time_ratio", "id", "name"][..columns]).or_trouble("write the table")?;
    for &(criterion, hundredths, graded) in &entries {
        let rank = 1 + entries.iter().filter(|other| other.0 == criterion && other.1 < hundredths).count();
        let (ratio, name) = (format!("{:.2}", hundredths as f64 / 100.0), graded.name.as_deref().unwrap_or_default());
        let row = [cell(criterion), rank.to_string(), ratio, cell(&graded.student), cell(name)];
        table.write_record(&row[..columns]).or_trouble("write the table")?;
    }
    Ok(table.into_inner().or_trouble("write the table")?)
}
