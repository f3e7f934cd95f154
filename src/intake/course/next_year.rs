//! A `course.toml` for the next year: without its students, with later dates, and with its comments.

use super::schedule::is_open_ended;
use super::settings::{Settings, Written};
use super::{deadline, read, read_roster};
use crate::intake::source::{Roster, Student, ids};
use crate::util::error::{Error, OrTrouble};
use crate::util::text;
use jiff::tz::TimeZone;
use jiff::{Timestamp, ToSpan, civil::Date};
use std::path::Path;
use toml_edit::{Array, DocumentMut, Item, TableLike, Value};

/// Where the new course has its roster, since the old one may be a spreadsheet or lie elsewhere.
pub const ROSTER: &str = "roster.csv";

pub struct NextYear {
    pub settings: String,
    /// Only its header.
    pub roster: String,
    /// Each deadline's name, as it was, and as it will be.
    pub deadlines: Vec<[String; 3]>,
    /// How many lines of comment were left out because they name a student.
    pub private_comments: usize,
}

/// How far the dates move.
#[derive(Clone, Copy)]
pub enum Shift {
    Weeks(i16),
    /// By the whole weeks that bring the first deadline nearest to this day.
    FirstDeadline(Date),
}

/// The course in `folder` as it will be in `to`. Both paths are absolute, and have no links in them.
pub fn of(folder: &Path, to: &Path, shift: Shift) -> Result<NextYear, Error> {
    let (document, settings) = read(folder)?;
    let zone = settings.zone().map_err(|mistake| document.explain(mistake))?;
    let assignments = crate::assignment::Catalog::ids_in(folder)?;
    let schedule = super::Schedule::new(&settings, &zone, &assignments, "");
    schedule.map_err(|mistake| document.explain(mistake))?;
    let roster = read_roster(folder, &settings, false)?;
    let bytes = std::fs::read(folder.join(super::FILE)).or_trouble("read course.toml")?;
    let source = text::decode(&bytes).replace("\r\n", "\n").replace('\r', "\n");
    let mut file: DocumentMut = source.parse().or_trouble("read course.toml")?;

    let mut loose = String::new();
    for key in ["extensions", "teams"] {
        remove(file.as_table_mut(), key, &mut loose);
    }
    if let Some(term) = file.get_mut("term").and_then(Item::as_table_like_mut) {
        ["excused", "not_handed_in"].into_iter().for_each(|key| remove(term, key, &mut loose));
    }
    file.set_trailing(loose + file.trailing().as_str().unwrap_or_default());

    let days = 7 * weeks(shift, &settings, &zone);
    let mut deadlines = Vec::new();
    for (key, old) in settings.deadlines.iter().filter(|(_, due)| !is_open_ended(due)) {
        let new =
            later(old, days, &zone).ok_or_else(|| Error::usage(format!("`{}` cannot be moved that far", old.0)))?;
        set(&mut file["deadlines"][key], new.as_str().into());
        deadlines.push([key.clone(), old.0.clone(), new]);
    }
    if file.contains_key("roster") {
        set(&mut file["roster"], ROSTER.into());
    }
    let years = settings.earlier.iter().map(|path| folder.join(path)).map(|path| path.canonicalize().unwrap_or(path));
    let years = [folder.to_owned()].into_iter().chain(years);
    let way = |path: std::path::PathBuf| pathdiff::diff_paths(&path, to).unwrap_or(path).to_string_lossy().into_owned();
    let is_new = !file.contains_key("earlier");
    set(&mut file["earlier"], Array::from_iter(years.map(way)).into());
    if let Some(mut key) = file.key_mut("earlier").filter(|_| is_new) {
        key.leaf_decor_mut().set_prefix("# `grade similar` also compares with the work in these courses.\n");
    }

    let (text, private_comments) = without_names(&file.to_string(), &roster.students);
    super::check(&text)?;
    Ok(NextYear { settings: text, roster: header(&settings, &roster), deadlines, private_comments })
}

/// The comments on a key and directly above it go with it. Those that a blank line sets apart are added to `loose`.
fn remove(table: &mut dyn TableLike, key: &str, loose: &mut String) {
    let above_key = table.key(key).map(|key| key.leaf_decor().clone());
    let above = match table.remove(key) {
        Some(Item::ArrayOfTables(tables)) => tables.get(0).map(|first| first.decor().clone()),
        Some(Item::Table(table)) => Some(table.decor().clone()),
        _ => above_key,
    };
    let comments = above.as_ref().and_then(|decor| decor.prefix()?.as_str()).unwrap_or_default();
    if let Some((apart, _)) = comments.rsplit_once("\n\n") {
        *loose += &format!("{apart}\n");
    }
}

/// Keeps the comment beside the old value.
fn set(item: &mut Item, mut value: Value) {
    if let Some(old) = item.as_value() {
        *value.decor_mut() = old.decor().clone();
    }
    *item = Item::Value(value);
}

fn weeks(shift: Shift, settings: &Settings, zone: &TimeZone) -> i32 {
    let day = match shift {
        Shift::Weeks(weeks) => return weeks.into(),
        Shift::FirstDeadline(day) => day,
    };
    let first = settings.deadlines.values().filter_map(|due| Some(deadline::parse(&due.0, zone)?.date())).min();
    first.map_or(0, |first| ((day - first).get_days() + 3).div_euclid(7))
}

/// As it was written, on another date. An offset that was the course's own follows summer time.
fn later(written: &Written, days: i32, zone: &TimeZone) -> Option<String> {
    let (date, clock) = written.0.split_at(written.0.find(['T', 't', ' ']).unwrap_or(written.0.len()));
    let span = 0.days().try_days(days).ok()?;
    let date = date.replace('/', "-").parse::<Date>().ok()?.checked_add(span).ok()?;
    let Ok(instant) = written.0.parse::<Timestamp>() else { return Some(format!("{date}{clock}")) };
    let then = instant.to_zoned_datetime(zone.clone());
    let [old, new] = [&then, &then.checked_add(span).ok()?].map(|at| at.strftime("%:z").to_string());
    Some(format!("{date}{}", clock.replace(&old, &new)))
}

/// Leaves out each comment that names a student, such as an extension that was commented out.
fn without_names(text: &str, students: &[Student]) -> (String, usize) {
    let names = |comment: &str, student: &Student| {
        let is_telling = |word: &&str| word.chars().count() > 2;
        let names = student.name.iter().flat_map(|name| name.split(|c: char| !c.is_alphabetic()));
        let mut words = [Some(&*student.id), student.username.as_deref()].into_iter().flatten().chain(names);
        ['"', '\''].iter().any(|quote| comment.contains(&format!("{quote}{}{quote}", student.id)))
            || words.any(|word| is_telling(&word) && ids::is_named_after(comment, word))
    };
    let values = |text: &str| text.parse::<toml::Table>().ok();
    let (mut lines, mut count) = (Vec::from_iter(text.lines()), 0);
    for at in (0..lines.len()).rev() {
        let line = lines[at];
        // A `#` starts a comment only if the file says the same without what follows it.
        let starts = line.match_indices('#').map(|(start, _)| start);
        let mut starts = starts.filter(|&start| students.iter().any(|student| names(&line[start..], student)));
        let without = |start: usize| [&lines[..at], &[&line[..start]], &lines[at + 1..]].concat().join("\n");
        let Some(start) = starts.find(|&start| values(&without(start)) == values(text)) else { continue };
        count += 1;
        match line[..start].trim_end() {
            "" => drop(lines.remove(at)),
            rest => lines[at] = rest,
        }
    }
    (lines.join("\n") + "\n", count)
}

fn header(settings: &Settings, roster: &Roster) -> String {
    let by_login = settings.repository.as_ref().is_some_and(|pattern| pattern.contains("{username}"));
    let has_logins = roster.students.iter().any(|one| one.username.as_ref() != Some(&one.id));
    let columns =
        [("id", true), ("name", true), ("username", by_login || has_logins), ("repo", roster.has_repositories)];
    Vec::from_iter(columns.into_iter().filter_map(|(heading, is_used)| is_used.then_some(heading))).join(",") + "\n"
}
