//! Grades and feedback for Moodle.

mod sheet;

use super::entered::Entered;
use super::worksheet::{self, COLUMN, WORKSHEET};
use super::{Flag, Flags, Format, Options, Reader, Request, naming, rows, sent, standing, verdict};
use crate::gradebook::gate::Outgoing;
use crate::gradebook::report::escape::{cell, markup};
use crate::gradebook::report::{gradebook, student};
use crate::model::identity::IdKind;
use crate::model::result::{Graded, number};
use crate::util::error::Error;
use crate::util::table::{Row, Table, decimal};
use jiff::civil::DateTime;
use jiff::tz::{Offset, TimeZone};
use sheet::{GRADE, IDENTIFIER, NAME, Sheet, participant};

const MAXIMUM: &str = "Maximum Grade";
const CHANGEABLE: &str = "Grade can be changed";
const UPLOADED: &str = "Last modified (submission)";
const FEEDBACK: &[&str] = &[
    "Feedback comments",
    "Feedback als Kommentar",
    "Comentarios de retroalimentación",
    "Feedback par commentaires",
    "Comentários de feedback",
];

const OUT_OF: Flag = Flag {
    name: "out-of",
    value: Some("X"),
    help: "The assignment's maximum in Moodle, if no worksheet says it. Without a worksheet, the ids must be participants' numbers",
};

pub const FORMAT: Format = Format {
    name: "moodle",
    help: "Moodle's grading worksheet, with grades and feedback",
    flags: &[WORKSHEET, COLUMN, OUT_OF],
    reader: Reader::Lms,
    write,
};

pub fn out_of(flags: &Flags) -> Result<Option<f64>, Error> {
    let Some(text) = flags.get(OUT_OF.name) else { return Ok(None) };
    let maximum = text.to_string_lossy().parse().ok().filter(|maximum: &f64| maximum.is_finite() && *maximum > 0.0);
    maximum.map(Some).ok_or_else(|| Error::usage("--out-of takes a number above 0"))
}

fn write(&Request { class, options, store, .. }: &Request, warnings: &mut Vec<String>) -> Result<Vec<u8>, Error> {
    let bytes = export(class, options, warnings)?;
    sent(store).add(class, false)?;
    Ok(bytes)
}

pub fn export(class: &[Outgoing], options: &Options, warnings: &mut Vec<String>) -> Result<Vec<u8>, Error> {
    let rows = match &options.worksheet {
        Some(worksheet) => filled_in(class, worksheet, options, warnings)?,
        None => from_nothing(class, options.out_of, warnings),
    };
    Ok(gradebook::table(rows.into_iter().map(|row| row.iter().map(|text| cell(text)).collect()))?)
}

/// Who each feedback file is for, by the number that Moodle goes by.
pub fn recipients<'a>(
    class: &'a [Outgoing],
    options: &Options,
    warnings: &mut Vec<String>,
) -> Result<Vec<(&'a str, String)>, Error> {
    let is_from_moodle = |one: &&Outgoing| {
        use IdKind::{MoodleGroup, MoodleParticipant, MoodleParticipantOrGroup};
        matches!(one.result.id_kind(), Some(MoodleParticipant | MoodleGroup | MoodleParticipantOrGroup))
    };
    let Some(worksheet) = options.worksheet.as_ref().filter(|_| !class.iter().all(|one| is_from_moodle(&one))) else {
        let others = class.iter().filter(|one| !is_from_moodle(one)).map(|one| one.result.student.as_str());
        warnings.extend(naming(&needs_a_worksheet("Moodle takes no feedback file"), &Vec::from_iter(others)));
        let safe = class.iter().filter(|one| is_from_moodle(one) || !could_be_anothers(&one.result));
        return Ok(safe.map(|one| (one.result.student.as_str(), one.result.student.clone())).collect());
    };
    let sheet = Sheet::read(worksheet, None)?;
    let people: Vec<_> =
        sheet.people().into_iter().map(|person| rows::Person { grade: Entered::Nothing, ..person }).collect();
    if people.iter().any(|person| person.group.is_some()) {
        return Err(Error::usage(
            "groups hand this assignment in, and no worksheet has the ids that Moodle's feedback files need for them; grade Moodle's download",
        ));
    }
    let assigned = rows::assign(class, &people, 0.0, options, warnings)?.into_iter().zip(&people);
    Ok(assigned.filter_map(|(one, person)| Some((one?.result.student.as_str(), person.number.to_owned()))).collect())
}

fn needs_a_worksheet(outcome: &str) -> String {
    format!("{outcome}, because the id is not known to be a participant's number (add --worksheet FILE)")
}

/// Moodle reads the digits that an id starts with as a participant's number.
fn could_be_anothers(graded: &Graded) -> bool {
    graded.student.starts_with(|c: char| c.is_ascii_digit())
}

/// Only the worksheet says what the assignment is out of, and whether a download's number is a group's. Without one, the
/// instructor vouches for both by giving `out_of`.
fn from_nothing(class: &[Outgoing], out_of: Option<f64>, warnings: &mut Vec<String>) -> Vec<Vec<String>> {
    let is_participant = |one: &&Outgoing| {
        let may_be_one =
            matches!(one.result.id_kind(), None | Some(IdKind::MoodleParticipant | IdKind::MoodleParticipantOrGroup));
        out_of.is_some() && may_be_one && one.result.student.parse::<u64>().is_ok()
    };
    let others = class.iter().filter(|one| !is_participant(one)).map(|one| one.result.student.as_str());
    warnings.extend(naming(&needs_a_worksheet("Moodle takes no grade"), &Vec::from_iter(others)));
    let maximum = worksheet::maximum(class, out_of, warnings);
    let head = [IDENTIFIER, NAME[0], GRADE[0], MAXIMUM, "Last modified (grade)", FEEDBACK[0]];
    let rows = class.iter().filter(|one| is_participant(one) || !could_be_anothers(&one.result)).filter_map(|one| {
        let (graded, grade) = (&one.result, number(worksheet::grade(one, maximum)?));
        let name = graded.name.clone().unwrap_or_else(|| graded.student.clone());
        Some(vec![format!("Participant {}", graded.student), name, grade, number(maximum), "-".into(), feedback(one)])
    });
    [head.map(String::from).to_vec()].into_iter().chain(rows).collect()
}

fn filled_in(
    class: &[Outgoing],
    worksheet: &Table,
    options: &Options,
    warnings: &mut Vec<String>,
) -> Result<Vec<Vec<String>>, Error> {
    let sheet = Sheet::read(worksheet, options.column.as_deref())?;
    let (header, below, grade) = (&sheet.header, &sheet.below, sheet.grade);
    let participants: Vec<&Row> = below.iter().filter(|row| participant(row).is_some()).collect();
    let maximum_column = header.column(&[MAXIMUM]).unwrap_or(grade + 1);
    let stated = worksheet::stated_maximum(&participants, maximum_column)?.or(options.out_of);
    if stated.is_none() {
        return Err(Error::usage(
            "the worksheet states no maximum grade; download it again, or give that with --out-of",
        ));
    }
    let maximum = worksheet::maximum(class, stated, warnings);
    let feedback_column = header.column(FEEDBACK);
    if feedback_column.is_none() {
        warnings.push("the worksheet has no known column of feedback comments, so only grades are filled in".into());
    }

    let assigned = rows::assign(class, &sheet.people(), maximum, options, warnings)?;

    let decimal_sign = if below.iter().any(|row| row.cell(maximum_column).contains(',')) { "," } else { "." };
    let changeable = header.column(&[CHANGEABLE]);
    let uploaded = header.column(&[UPLOADED]).filter(|_| options.ours.is_some());
    let (mut rows, mut locked, mut newer) = (vec![header.cells.clone()], Vec::new(), Vec::new());
    // Moodle writes back every row that it is given, and an empty cell of feedback erases what it has. So a row that
    // gets no new grade is left out.
    for (row, graded) in below.iter().zip(assigned) {
        let mut cells: Vec<String> = (0..header.cells.len()).map(|at| row.cell(at).to_owned()).collect();
        match graded.and_then(|one| Some((one, worksheet::grade(one, maximum)?))) {
            Some((one, _)) if changeable.is_some_and(|at| row.cell(at).eq_ignore_ascii_case("no")) => {
                locked.push(one.result.student.as_str());
            }
            Some((one, _)) if uploaded.is_some_and(|at| is_after_grading(row.cell(at), &one.result)) => {
                newer.push(one.result.student.as_str());
            }
            Some((one, points)) => {
                cells[grade] = number(points).replace('.', decimal_sign);
                if let Some(column) = feedback_column {
                    cells[column] = after_the_teachers(&cells[column], &feedback(one));
                }
                rows.push(cells);
            }
            None => {}
        }
    }
    warnings.extend(naming("locked in Moodle, and left as they were", &locked));
    warnings.extend(naming(
        "left out, because Moodle has an upload from after the grading (grade a new download, or add --overwrite)",
        &newer,
    ));
    Ok(rows)
}

/// The cell reads "Monday, 4 January 2027, 3:15 PM", in a zone that the worksheet does not name. That is taken
/// to be the course's, or else the one in which the upload is oldest.
fn is_after_grading(cell: &str, graded: &Graded) -> bool {
    let named = graded.submission.as_ref().and_then(|submission| submission.time_zone.as_deref());
    let zone = named.and_then(|name| TimeZone::get(name).ok()).unwrap_or_else(|| Offset::constant(14).to_time_zone());
    let written = DateTime::strptime("%A, %d %B %Y, %I:%M %p", cell.trim());
    written.and_then(|written| zone.to_timestamp(written)).is_ok_and(|uploaded| uploaded > graded.graded_at)
}

/// Moodle shows this cell as HTML.
fn feedback(one: &Outgoing) -> String {
    let criteria = one.result.criteria.iter();
    let criteria = criteria.map(|it| format!("{} {}: {}", it.id, student::score(it), verdict(&one.result, it)));
    standing(one).lines().map(String::from).chain(criteria).map(|line| markup(&line)).collect::<Vec<_>>().join("<br>")
}

/// Keeps what a teacher has written, and replaces an earlier export's feedback, which begins "4 of 10 points."
fn after_the_teachers(old: &str, feedback: &str) -> String {
    let is_exported = |line: &str| {
        let scores = line.split_once(" points.").and_then(|(scores, _)| scores.split_once(" of "));
        scores.is_some_and(|(points, most)| decimal(points).and(decimal(most)).is_some())
    };
    let kept = old.split("<br>").take_while(|line| !is_exported(line)).filter(|line| !line.is_empty());
    kept.chain([feedback]).collect::<Vec<_>>().join("<br>")
}
