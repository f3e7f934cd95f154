//! A CSV file for Canvas's gradebook import.

use super::entered::Entered;
use super::rows::{self, Person, System};
use super::worksheet::{self, COLUMN, WORKSHEET};
use super::{Format, Options, Reader, Request, sent};
use crate::gradebook::gate::Outgoing;
use crate::gradebook::report::escape::cell;
use crate::gradebook::report::gradebook;
use crate::intake::source::ids::same_name;
use crate::model::identity::IdKind;
use crate::model::result::{Graded, Rule, number};
use crate::util::error::Error;
use crate::util::table::{Row, Table, key};

const POINTS_POSSIBLE: &str = "Points Possible";
/// The columns that say who is who, as Canvas writes them.
const ORDER: &[&str] = &[
    "Student",
    "LastName",
    "FirstName",
    "ID",
    "SIS User ID",
    "SIS Login ID",
    "Integration ID",
    "Root Account",
    "Section",
];

pub const FORMAT: Format = Format {
    name: "canvas",
    help: "A file for Canvas's gradebook import",
    flags: &[WORKSHEET, COLUMN],
    reader: Reader::Lms,
    write,
};

fn write(&Request { class, options, store, .. }: &Request, warnings: &mut Vec<String>) -> Result<Vec<u8>, Error> {
    sent(store).check_is_a_new_column(options)?;
    let bytes = export(class, &store.all()?, options, warnings)?;
    sent(store).add(class, true)?;
    Ok(bytes)
}

/// `everyone` is the whole class, even where only one of them is exported.
pub fn export(
    class: &[Outgoing],
    everyone: &[Graded],
    options: &Options,
    warnings: &mut Vec<String>,
) -> Result<Vec<u8>, Error> {
    let own_title =
        class.first().map(|one| format!("{} {}", one.result.assignment, one.result.title)).unwrap_or_default();
    let title = options.column.as_deref().unwrap_or(&own_title);
    let rows = match &options.worksheet {
        Some(gradebook) => filled_in(class, &worksheet::in_order(gradebook, "ID", ORDER), title, options, warnings)?,
        None => from_nothing(class, everyone, title, warnings),
    };
    let is_charged = |one: &&Outgoing| {
        let has_a_penalty = one.result.scoring.deductions.iter().any(|deduction| deduction.rule == Rule::Late);
        has_a_penalty && one.grade.is_ok() && is_from_canvas(&one.result)
    };
    warnings.extend(super::naming(
        "these have paid for lateness, and would pay again if Canvas has a late policy too (`grade publish --canvas` prevents that)",
        &Vec::from_iter(class.iter().filter(is_charged).map(|one| one.result.student.as_str())),
    ));
    Ok(gradebook::table(rows.into_iter().map(|row| row.iter().map(|text| cell(text)).collect()))?)
}

/// Canvas tries the ID, the SIS user id, the login and the name in turn, so each gets only what is known to be one.
fn from_nothing(class: &[Outgoing], everyone: &[Graded], title: &str, warnings: &mut Vec<String>) -> Vec<Vec<String>> {
    let maximum = worksheet::maximum(class, None, warnings);
    let mut rows = vec![
        ["Student", "ID", "SIS User ID", "SIS Login ID", "Section", title].map(String::from).to_vec(),
        [POINTS_POSSIBLE, "", "", "", "", &number(maximum)].map(String::from).to_vec(),
    ];
    // An empty cell would erase the grade that Canvas has.
    rows.extend(class.iter().filter_map(|one| {
        let grade = number(worksheet::grade(one, maximum)?);
        let id = one.result.student.as_str();
        let (canvas_id, login) = match one.result.id_kind() {
            Some(IdKind::CanvasUser) => (id, ""),
            None | Some(IdKind::BlackboardUsername) => ("", id),
            Some(_) => ("", ""),
        };
        let name = one.result.name.as_deref().unwrap_or(id);
        let has_it = |other: &&Graded| other.name.as_ref().is_some_and(|other| same_name(other, name));
        // Canvas falls back on the name where it knows no such login, and may have a namesake whom we have not graded.
        let is_unsafe = (!login.is_empty() && name != id) || everyone.iter().filter(has_it).count() > 1;
        let name = if is_unsafe { format!("{name} ({id})") } else { name.to_owned() };
        Some([&name, canvas_id, login, login, "", &grade].map(String::from).to_vec())
    }));
    rows
}

/// Keeps the columns that say who is who, and the assignment's. Leaving the others out leaves them unchanged.
fn filled_in(
    class: &[Outgoing],
    gradebook: &Table,
    title: &str,
    options: &Options,
    warnings: &mut Vec<String>,
) -> Result<Vec<Vec<String>>, Error> {
    let columns = |row: &Row| Some((row.column(&["ID"])?, row.column(&["Section"])?));
    let (header, below, (id, section)) = gradebook
        .split_at_header(|row| columns(row).is_some())
        .and_then(|(header, below)| Some((header, below, columns(header)?)))
        .ok_or_else(|| {
            Error::usage("the worksheet lacks the columns ID and Section; export it from Canvas's gradebook")
        })?;
    // Work that was downloaded from Canvas has its assignment there, with grades and excuses that must be respected.
    let from_canvas = class.iter().map(|one| &one.result).find(|result| is_from_canvas(result));
    let short = from_canvas.filter(|_| options.column.is_none()).map(|result| result.title.as_str());
    let must_exist = options.column.is_some() || from_canvas.is_some();
    let column = assignment_column(header, section + 1, title, short, must_exist)?;
    if column.is_none() {
        warnings.push(format!("Canvas will offer {title:?} as a new assignment; --column names an existing one"));
    }
    let old = |row: &Row| column.map_or("", |column| row.cell(column)).to_owned();
    // Canvas translates that row's name. It is the first with a name, and the only one without an id.
    let mut named = below.iter().filter(|row| !row.cell(0).is_empty());
    let translated = named.next().filter(|row| row.cell(id).is_empty() && named.all(|row| !row.cell(id).is_empty()));
    let possible = below.iter().find(|row| row.cell(0) == POINTS_POSSIBLE).or(translated);
    if possible.is_some_and(|row| old(row) == "(read only)") {
        return Err(Error::usage(format!("Canvas works {title:?} out itself; --column names an assignment's column")));
    }
    let stated = column.map(|column| worksheet::stated_maximum(possible.as_slice(), column)).transpose()?.flatten();
    if column.is_some() && stated.is_none() {
        let remedy = "export the gradebook from Canvas again, and keep its second row";
        return Err(Error::usage(format!(
            "the worksheet states no {POINTS_POSSIBLE} for {title:?}\n  remedy: {remedy}"
        )));
    }
    let maximum = worksheet::maximum(class, stated, warnings);

    let students: Vec<&Row> = below
        .iter()
        .filter(|row| !row.cell(0).is_empty() && possible.is_none_or(|it| it.number != row.number))
        .collect();
    let people = students.iter().map(|row| Person {
        system: System::Canvas,
        row: row.number,
        number: row.cell(id),
        ids: (id + 1..section).map(|at| row.cell(at)).collect(),
        name: (0..id).map(|at| row.cell(at)).collect::<Vec<_>>().join(" "),
        group: None,
        grade: Entered::in_cell(&old(row)),
    });
    let assigned = rows::assign(class, &people.collect::<Vec<_>>(), maximum, options, warnings)?;

    let with = |row: &Row, last: String| (0..=section).map(|at| row.cell(at).to_owned()).chain([last]).collect();
    let mut rows: Vec<Vec<String>> = vec![
        with(header, if column.is_some() { old(header) } else { title.into() }),
        with(&Row { number: 0, cells: vec![POINTS_POSSIBLE.into()] }, number(maximum)),
    ];
    // The worksheet's own cell may be out of date, and would replace or erase the grade that Canvas has by now.
    rows.extend(students.into_iter().zip(assigned).filter_map(|(row, one)| {
        let excused = old(row).eq_ignore_ascii_case("EX");
        let grade = worksheet::grade(one.filter(|_| !excused)?, maximum)?;
        Some(with(row, number(grade)))
    }));
    Ok(rows)
}

fn is_from_canvas(graded: &Graded) -> bool {
    graded.id_kind() == Some(IdKind::CanvasUser)
}

/// Canvas writes an assignment's heading as `Title (1234)`. The `short` title will do if no column has the whole.
fn assignment_column(
    header: &Row,
    first: usize,
    title: &str,
    short: Option<&str>,
    must_exist: bool,
) -> Result<Option<usize>, Error> {
    let fits = |heading: &str, title: &str| {
        let bare = heading.rsplit_once(" (").map_or(heading, |(bare, _)| bare);
        [heading, bare].into_iter().any(|heading| key(heading) == key(title))
    };
    let with = |title: &str| Vec::from_iter((first..header.cells.len()).filter(|&at| fits(header.cell(at), title)));
    let found = [title].into_iter().chain(short).map(with).find(|found| !found.is_empty()).unwrap_or_default();
    match found[..] {
        [column] => Ok(Some(column)),
        [] if !must_exist => Ok(None),
        _ => {
            let known = header.cells[first..].join(", ");
            Err(Error::usage(format!(
                "{title:?} is not the heading of just one column; --column takes one of: {known}"
            )))
        }
    }
}
