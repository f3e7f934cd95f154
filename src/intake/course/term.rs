//! `[term]` in `course.toml`: which assignments make up the total, and how.

use super::schedule::{Schedule, means, resolve};
use super::settings::{Settings, Written};
use super::{Course, GRADES, read, read_roster, rounds};
use crate::assignment::Catalog;
use crate::assignment::document::{Document, Mistake};
use crate::intake::source::{Student, ids};
use crate::util::error::Error;
use crate::util::files;
use serde::Deserialize;
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct TermSettings {
    /// Relative to each other. Without any, each assignment weighs what its points are.
    weights: BTreeMap<String, f64>,
    /// What full points add to the total of 100.
    extra_credit: BTreeMap<String, f64>,
    pub drop_lowest: u32,
    never_drop: Vec<Written>,
    pub resubmissions: Keep,
    pub excused: ByStudent,
    /// Gives 0 where a student has no result, as in a download that lacks them.
    pub not_handed_in: ByStudent,
}

/// Which of an assignment's rounds counts.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Keep {
    #[default]
    Best,
    Last,
}

/// Assignments by a student's id.
#[derive(Debug, Clone, Default, Deserialize)]
pub struct ByStudent(BTreeMap<String, toml::Value>);

fn listed(value: &toml::Value) -> impl Iterator<Item = String> {
    let all = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
    all.iter().map(|one| Written::from(one.clone()).0)
}

impl ByStudent {
    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn has(&self, student: &str, assignment: &str) -> bool {
        let own = self.0.iter().filter(|(id, _)| ids::folded(id.trim()) == ids::folded(student));
        own.flat_map(|(_, assignments)| listed(assignments)).any(|written| means(&written, assignment))
    }

    fn check(&self, key: &str, assignments: &BTreeSet<String>, students: &[&str]) -> Result<(), Mistake> {
        for (id, value) in &self.0 {
            let path = ["term", key, id];
            if value.is_table() {
                let remedy = "write `\"ID\" = [\"01\", \"02\"]`, with quotes around an id that has a dot";
                return Err(Mistake::new(&path, "this is no list of assignments", remedy));
            }
            if !students.iter().any(|known| ids::folded(known) == ids::folded(id.trim())) {
                return Err(Mistake::unknown(&path, "student", id, students.iter().copied()));
            }
            listed(value).try_for_each(|written| resolve(&path, &written, assignments).map(drop))?;
        }
        Ok(())
    }
}

/// What an assignment is to the total.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Role {
    Weighted { weight: f64, may_drop: bool },
    ExtraCredit(f64),
}

#[derive(Debug)]
pub struct Part {
    pub id: String,
    pub title: String,
    pub role: Role,
    /// The names of the first hand-in and of each round of resubmissions.
    pub rounds: Vec<String>,
}

/// A course's term, with every name resolved.
pub struct Term {
    pub settings: Settings,
    /// Empty if the course has none.
    pub roster: Vec<Student>,
    /// In the order of their deadlines.
    pub parts: Vec<Part>,
    assignments: BTreeSet<String>,
    document: Document,
}

/// The values of a table by assignment.
fn by_assignment(
    key: &str,
    table: &BTreeMap<String, f64>,
    known: &BTreeSet<String>,
) -> Result<BTreeMap<String, f64>, Mistake> {
    let mut values = BTreeMap::new();
    for (written, value) in table {
        let path = ["term", key, written];
        let id = resolve(&path, written, known)?;
        if !(0.0..=1e9).contains(value) {
            return Err(Mistake::new(
                &path,
                format!("{id} cannot count {value}"),
                "write a number that is not negative",
            ));
        }
        if values.insert(id.clone(), *value).is_some() {
            return Err(Mistake::new(&path, format!("{id} is listed twice"), "remove one"));
        }
    }
    Ok(values)
}

impl Term {
    pub fn open(folder: &Path, catalog: &Catalog) -> Result<Self, Error> {
        let (document, settings) = read(folder)?;
        let (explain, assignments, term) =
            (|mistake| document.explain(mistake), catalog.assignment_ids(), &settings.term);
        let zone = settings.zone().map_err(explain)?;
        let schedule = Schedule::new(&settings, &zone, &assignments, "").map_err(explain)?;
        let weights = by_assignment("weights", &term.weights, &assignments).map_err(explain)?;
        let extra = by_assignment("extra_credit", &term.extra_credit, &assignments).map_err(explain)?;
        let kept = term.never_drop.iter().map(|written| resolve(&["term", "never_drop"], &written.0, &assignments));
        let kept = kept.collect::<Result<Vec<_>, _>>().map_err(explain)?;

        let (due, mut parts) = (schedule.in_order(), Vec::new());
        let mut order = Vec::from_iter(&assignments);
        order.sort_by_key(|id| due.iter().position(|due| due == id).unwrap_or(usize::MAX));
        for id in order {
            let weight = match (weights.get(id), extra.get(id)) {
                (Some(_), Some(_)) => {
                    let what = format!("{id} has a weight, and is extra credit too");
                    return Err(explain(Mistake::new(
                        &["term", "extra_credit"],
                        what,
                        "remove it from one of the two",
                    )));
                }
                (Some(0.0), _) | (_, Some(0.0)) => continue,
                (None, None) if !schedule.covers(id) && !folder.join(GRADES).join(id).is_dir() => continue,
                (None, None) if !weights.is_empty() => {
                    let has = if schedule.covers(id) { "a deadline" } else { "results" };
                    let (what, remedy) = (format!("{id} has {has} and no weight"), "give it one; 0 leaves it out");
                    return Err(explain(Mistake::new(&["term", "weights"], what, remedy)));
                }
                (weight, _) => weight.copied(),
            };
            let assignment = catalog.assignment(id)?;
            let weighted =
                Role::Weighted { weight: weight.unwrap_or(assignment.max_points()), may_drop: !kept.contains(&id) };
            let again = due.iter().map(|name| rounds::split(name)).filter(|(of, _)| of == id).map(|(_, round)| round);
            let rounds =
                BTreeSet::from_iter(again.chain([0])).into_iter().map(|round| rounds::name(id, round)).collect();
            let role = extra.get(id).map_or(weighted, |points| Role::ExtraCredit(*points));
            parts.push(Part { id: id.clone(), title: assignment.contract.title, role, rounds });
        }
        check_parts(&parts, term).map_err(explain)?;
        let roster = read_roster(folder, &settings, false)?.students;
        Ok(Self { settings, roster, parts, assignments, document })
    }

    /// An excuse under a misspelt id would be lost. `students` are all who are in the class, or have been.
    pub fn check_students(&self, students: &[&str]) -> Result<(), Error> {
        let TermSettings { excused, not_handed_in, .. } = &self.settings.term;
        let checked = excused.check("excused", &self.assignments, students);
        let checked = checked.and_then(|()| not_handed_in.check("not_handed_in", &self.assignments, students));
        checked.map_err(|mistake| self.document.explain(mistake))
    }
}

impl Course {
    /// An excuse under a misspelt id would let a 0 leave. `class` are the ids of those who are graded.
    pub fn check_excuses(&self, class: Option<&BTreeSet<String>>) -> Result<(), Error> {
        let (excused, assignments) = (&self.settings.term.excused, &self.schedule.assignments);
        // An earlier assignment's excuse gives slip days back, and a misspelt assignment may be this one.
        let may_matter = |written: String| {
            self.settings.late.slip_days.is_some()
                || !resolve(&[], &written, assignments).is_ok_and(|id| *id != self.assignment)
        };
        let relevant = excused.0.iter().filter(|(_, value)| listed(value).any(may_matter));
        let relevant = ByStudent(relevant.map(|(id, value)| (id.clone(), value.clone())).collect());
        if relevant.0.is_empty() || (class.is_none() && self.groups.is_empty()) {
            return Ok(());
        }
        let rounds = files::list(&self.folder.join(GRADES)).unwrap_or_default();
        let results = Vec::from_iter(rounds.iter().flat_map(|round| files::list(round).unwrap_or_default()));
        let graded = results.iter().filter(|folder| folder.join("result.json").exists());
        let graded = graded.filter_map(|folder| folder.file_name()?.to_str());
        let enrolled = self.students().map(|one| &one.id).chain(class.into_iter().flatten()).map(String::as_str);
        let known = Vec::from_iter(BTreeSet::from_iter(enrolled.chain(graded)));
        relevant.check("excused", assignments, &known).or_else(|mistake| Err(read(&self.folder)?.0.explain(mistake)))
    }
}

fn check_parts(parts: &[Part], term: &TermSettings) -> Result<(), Mistake> {
    let weighted = parts.iter().filter(|part| matches!(part.role, Role::Weighted { .. })).count();
    if weighted == 0 {
        let remedy = "give the assignments a deadline under [deadlines], or a weight under [term.weights]";
        return Err(Mistake::new(&["term"], "no assignment counts for the term", remedy));
    }
    if term.drop_lowest as usize >= weighted {
        let what = format!("this would drop all of the term's {weighted} assignments");
        return Err(Mistake::new(&["term", "drop_lowest"], what, "drop fewer, or list those that are still to come"));
    }
    Ok(())
}
