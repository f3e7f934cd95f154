//! The results of one assignment's first hand-in, or of one round of its resubmissions.

use super::entry::{Attempt, State};
use crate::assignment::Catalog;
use crate::gradebook::export::naming;
use crate::gradebook::gate;
use crate::gradebook::results::Store;
use crate::intake::course::{Class, Course, GRADES};
use crate::model::result::Graded;
use crate::util::error::{Error, Trouble};
use jiff::Timestamp;
use std::collections::BTreeMap;
use std::path::Path;

pub struct Round {
    pub name: String,
    pub course: Course,
    /// `None` until someone has been graded.
    pub store: Option<Store>,
    pub results: Vec<Graded>,
    pub unreadable: Vec<(String, Trouble)>,
    /// By a person's place in the class, the places of their results. More than one is a mistake.
    pub owners: BTreeMap<usize, Vec<usize>>,
    /// The ids of results that fit nobody in the class.
    pub strangers: Vec<String>,
    /// The class was those who handed in, as in a download, and each of them has a result.
    lists_hand_ins: bool,
    /// What grades it.
    command: String,
}

impl Round {
    pub fn open(folder: &Path, catalog: &Catalog, assignment: &str, name: &str) -> Result<Self, Error> {
        let out = folder.strip_prefix(".").unwrap_or(folder).join(GRADES).join(name);
        let course = Course::open(folder, catalog, assignment, Some(&out), Class::Any)?;
        let named_out = if course.is_a_resubmission() { format!(" --out {GRADES}/{name}") } else { String::new() };
        let mut round = Self {
            name: name.to_owned(),
            course,
            store: None,
            results: Vec::new(),
            unreadable: Vec::new(),
            owners: BTreeMap::new(),
            strangers: Vec::new(),
            lists_hand_ins: false,
            command: format!("grade --assignment {assignment}{named_out}"),
        };
        let store = match Store::existing(&out) {
            Err(Error::Usage(_)) => return Ok(round),
            store => store?.for_leaving(Some(folder), assignment)?,
        };
        (round.results, round.unreadable) = (store.all()?, store.unreadable()?);
        if let Some(other) = round.results.iter().find(|graded| graded.assignment != assignment) {
            let (out, other) = (out.display(), &other.assignment);
            return Err(Error::usage(format!(
                "{out} holds results of {other}\n  remedy: move them to {GRADES}/{other}"
            )));
        }
        if let Some(class) = store.enrolment()? {
            round.lists_hand_ins = !class.is_the_roster() && store.ungraded()?.is_empty();
            round.command = class.command.unwrap_or(round.command);
        }
        Ok(Self { store: Some(store), ..round })
    }

    /// Whether it is certain that whoever has no result has handed in nothing.
    pub fn has_every_hand_in(&self) -> bool {
        self.lists_hand_ins && self.unreadable.is_empty() && self.strangers.is_empty()
    }

    /// Whether the student's late days are running.
    pub fn takes_late_work(&self, id: &str) -> bool {
        let group = self.course.group_or_alone(id);
        let days_late = self.course.deadline(&group).map_or(0, |deadline| deadline.days_late(Timestamp::now()));
        let policy = self.course.late_policy(&group);
        self.results.first().is_some_and(|graded| policy.is_running(days_late, graded.max_points))
    }

    /// One line for each kind of thing that is open about `attempts`, which are this round's.
    pub fn refusals(&self, attempts: &[&Attempt]) -> Vec<String> {
        let open = attempts.iter().filter_map(|attempt| match &attempt.state {
            State::Open(graded, open) => Some((*graded, &open[..])),
            _ => None,
        });
        let mut lines = self.store.as_ref().map(|store| gate::refusals(store, open)).unwrap_or_default();
        let mut whom = |what: &str, is: fn(&State) -> bool, remedy: &str| {
            let ids = Vec::from_iter(attempts.iter().filter(|it| is(&it.state)).map(|it| &*it.person.id));
            lines.extend(naming(what, &ids).map(|line| format!("{line}; {remedy}")));
        };
        let command = &self.command;
        let remedy = match (self.course.is_a_resubmission(), self.lists_hand_ins) {
            (true, _) => format!("run `{command}`"),
            (false, false) => format!("run `{command}`, or if they are let off, list them under [term.excused]"),
            (false, true) => {
                format!("add their work and run `{command}`, or list them under [term.not_handed_in] or [term.excused]")
            }
        };
        whom("there is no result", |state| matches!(state, State::Ungraded), &remedy);
        let remedy = format!("remove the wrong one's folder from {GRADES}/{}", self.name);
        whom("several results fit one student", |state| matches!(state, State::Twice), &remedy);
        for attempt in attempts {
            if let State::Unreadable(Trouble { what, remedy }) = attempt.state {
                let remedy = remedy.as_deref().unwrap_or("mend it");
                lines.push(format!("the result cannot be read: {}; {remedy} ({what})", attempt.person.id));
            }
        }
        lines.into_iter().map(|line| line.replacen(": ", &format!(" for {}: ", self.name), 1)).collect()
    }
}
