//! Who is in which team: today, and when an assignment was handed in.

use super::record::{Members, Record, is_same_place};
use super::settings::Settings;
use super::{Course, Group};
use crate::assignment::document::Mistake;
use crate::intake::source::{Place, Student, ids};
use crate::model::result::Graded;
use crate::util::error::Trouble;
use crate::util::files;
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

/// Adds the teams of `course.toml` to those of the roster.
pub fn form(settings: &Settings, students: &mut [Student]) -> Result<(), Mistake> {
    let mut teams = BTreeMap::new();
    for (team, members) in &settings.teams {
        for member in members.iter().map(|member| member.0.as_str()) {
            let Some(at) = students.iter().position(|student| ids::folded(&student.id) == ids::folded(member)) else {
                return Err(Mistake::unknown(&["teams", team], "student", member, students.iter().map(|one| &*one.id)));
            };
            if let Some(other) = teams.insert(at, team) {
                return Err(Mistake::new(
                    &["teams", team],
                    format!("{member} is in {other} too"),
                    "remove one of the two",
                ));
            }
            students[at].team = Some(team.clone());
        }
    }
    let mut spellings = BTreeMap::new();
    for team in students.iter_mut().filter_map(|student| student.team.as_mut()) {
        *team = spellings.entry(ids::folded(team)).or_insert_with(|| team.clone()).clone();
    }
    // A group's name is also the name of its files.
    let mut groups = BTreeMap::new();
    for student in students {
        let name = student.team.as_ref().unwrap_or(&student.id);
        let group = (name, student.team.is_some());
        if *groups.entry(ids::folded(&ids::safe(name))).or_insert(group) != group {
            return Err(Mistake::new(
                &["teams"],
                format!("a team and another team or student are both called {name}"),
                "rename the team",
            ));
        }
    }
    Ok(())
}

/// How today's teams differ from those that handed in.
#[derive(Default)]
pub struct Changes {
    /// The ids of those who have another team today, or none, and whose recorded group nobody has confirmed.
    pub unconfirmed: BTreeSet<String>,
    /// By id, where the work is of each group that has lost or gained a member. `None` for whoever was in no group.
    origins: BTreeMap<String, Option<String>>,
}

impl Changes {
    pub fn warning(&self, assignment: &str) -> Option<String> {
        (!self.unconfirmed.is_empty()).then(|| {
            format!(
                "{assignment} keeps the teams that handed it in, though these have another today: {}; if the teams were \
                 wrong then, run `grade collect --assignment {assignment} --regroup`, and if not, the same with `--keep-teams`",
                Vec::from_iter(self.unconfirmed.iter().map(String::as_str)).join(", ")
            )
        })
    }
}

/// Whether a team of this name has handed in any assignment.
pub fn existed(name: &str, collected: &Path) -> bool {
    let mut groups = files::list(collected).unwrap_or_default().into_iter().flat_map(|folder| recorded(&folder));
    groups.any(|(members, _)| members.team.is_some_and(|team| ids::folded(&team) == ids::folded(name)))
}

/// The groups of the records in `folder`, oldest first. A record that cannot be read is its own group's trouble.
fn recorded(folder: &Path) -> Vec<(Members, Record)> {
    let paths = files::list(folder).unwrap_or_default().into_iter();
    let records = paths
        .filter(|path| path.extension().is_some_and(|it| it == "json"))
        .filter_map(|path| Record::read(&path).ok()?);
    let mut groups = Vec::from_iter(records.filter_map(|record| Some((record.group.clone()?, record))));
    groups.sort_by_key(|(members, _)| members.since);
    groups
}

/// The first version of the records names no groups, but the results that were graded from them do.
fn graded(students: &[&Student], results: &Path) -> Vec<(Members, Record)> {
    let result = |student: &&Student| {
        let graded: Graded = files::read(&results.join(&student.id).join("result.json")).ok()??;
        let submission = graded.submission.filter(|_| graded.basis.assignment.is_none())?;
        let is_over = submission.deadline.is_some_and(|deadline| deadline < graded.graded_at);
        let (ids, since) = (vec![graded.student], graded.graded_at);
        let members = Members { team: submission.team, ids, origin: graded.origin, since, is_confirmed: false };
        is_over.then(|| (members, Record::default()))
    };
    students.iter().filter_map(result).collect()
}

/// Puts `students` back into the groups that the records in `folder` name.
pub fn restore(students: &mut [Student], folder: &Path, results: &Path) -> Changes {
    let mut recorded = recorded(folder);
    let known = BTreeSet::from_iter(recorded.iter().flat_map(|(members, _)| &members.ids));
    let unknown = Vec::from_iter(students.iter().filter(|student| !known.contains(&student.id)));
    recorded.splice(0..0, graded(&unknown, results));
    let by_id =
        BTreeMap::from_iter(recorded.iter().flat_map(|(it, _)| it.ids.iter().map(move |id| (ids::folded(id), it))));
    let on_roster = BTreeSet::from_iter(students.iter().map(|student| ids::folded(&student.id)));
    let folded = |team: &Option<String>| team.as_deref().map(ids::folded);
    let (mut changes, mut moved, mut changed_teams) = (Changes::default(), Vec::new(), BTreeSet::new());
    for student in students.iter_mut() {
        let today = folded(&student.team);
        let joined = || recorded.iter().rfind(|(members, _)| today.is_some() && folded(&members.team) == today);
        student.team = match (by_id.get(&ids::folded(&student.id)), joined()) {
            (Some(members), _) => members.team.clone(),
            // A member whose id has changed looks like one who has left and one who has joined.
            (None, Some((members, record))) => members.team.clone().filter(|_| {
                members.ids.iter().any(|id| !on_roster.contains(&ids::folded(id)))
                    && !record.names_others(student.name.as_slice())
            }),
            (None, None) => continue,
        };
        if folded(&student.team) != today {
            // Whoever has no record is held anyway, since nothing says where their work is.
            let is_unconfirmed = by_id.get(&ids::folded(&student.id)).is_some_and(|members| !members.is_confirmed);
            changes.unconfirmed.extend(is_unconfirmed.then(|| student.id.clone()));
            changed_teams.extend(today.into_iter().chain(folded(&student.team)));
            moved.push(student.id.clone());
        }
    }
    for student in students {
        let then = by_id.get(&ids::folded(&student.id));
        let is_in_changed_team = then.and_then(|it| folded(&it.team)).is_some_and(|team| changed_teams.contains(&team));
        if is_in_changed_team || moved.contains(&student.id) {
            changes.origins.insert(student.id.clone(), then.map(|members| members.origin.clone()));
            // The cell is about the new team.
            student.repository = None;
        }
    }
    changes
}

impl Course {
    pub(super) fn restore_places(&mut self, changes: &Changes) {
        self.restored = changes.origins.keys().cloned().collect();
        for at in 0..self.groups.len() {
            let group = &self.groups[at];
            let Some(then) = group.members.iter().find_map(|student| changes.origins.get(&student.id)) else {
                continue;
            };
            self.groups[at].place = match (then, self.patterned(group)) {
                // The course's folder may have moved since.
                (Some(then), Some(now)) if !Path::new(then).exists() && is_same_place(then, &now.origin()) => {
                    self.prepared(now)
                }
                (Some(then), _) => self.prepared(Place::of(then, &self.folder)),
                (None, _) => {
                    let trouble = Trouble::new("the student joined their team after it had handed in");
                    let remedy = format!(
                        "if they worked on it too, run `grade collect --assignment {} --regroup`",
                        self.assignment
                    );
                    Place::Nowhere { origin: String::new(), why: trouble.remedy(remedy).into() }
                }
            };
        }
    }

    /// Whether the student has another team than the one that handed in, and nobody has said which is right.
    pub fn doubts_team_of(&self, id: &str) -> bool {
        self.find(id).is_some_and(|(student, _)| self.unconfirmed.contains(&student.id))
    }

    /// Writes down who is in `group`, once it `is_done` with the assignment.
    pub(super) fn record_members(&self, group: &Group, record: &mut Record, is_done: bool) {
        let (team, origin) = (group.members[0].team.clone(), group.place.origin());
        let ids = Vec::from_iter(group.members.iter().map(|student| student.id.clone()));
        match &mut record.group {
            _ if group.is_elsewhere => {}
            None if !is_done || !self.is_scheduled() => {}
            // Whoever has left the roster stays in it, in case they come back.
            Some(known) if !self.regroups && known.team == team && ids.iter().all(|id| known.ids.contains(id)) => {
                known.origin = origin;
                known.is_confirmed |= self.keeps_teams;
            }
            members => {
                let (since, is_confirmed) = (jiff::Timestamp::now(), self.keeps_teams);
                *members = Some(Members { team, ids, origin, since, is_confirmed });
            }
        }
    }
}
