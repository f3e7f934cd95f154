//! Grades and feedback in Canvas.

mod api;
mod comment;
mod entry;
mod people;

pub use api::{Canvas, TOKEN};

use super::{Listener, Outbox, Step};
use crate::gradebook::export::list;
use crate::model::result::number;
use crate::util::error::Error;
use api::{Assignment, Submission, User};
use entry::Entry;
use std::collections::BTreeMap;

#[derive(Clone, Copy)]
pub struct Choices {
    /// Without it, Canvas is only read.
    pub sends: bool,
    pub match_names: bool,
    /// A grade that someone has given in Canvas is replaced.
    pub overwrites: bool,
}

/// An assignment as Canvas has it, and the class's place in it.
pub struct Gradebook<'a> {
    /// Says which assignment it is, since an address is easily the wrong one.
    pub heading: String,
    pub warnings: Vec<String>,
    canvas: &'a Canvas,
    outbox: &'a Outbox<'a>,
    choices: Choices,
    maximum: f64,
    users: Vec<User>,
    submissions: Vec<Submission>,
    /// By student, their id in Canvas.
    found: BTreeMap<String, u64>,
    /// Those of whom all get the grade that one is given.
    groups: Vec<Vec<u64>>,
    deducts: bool,
}

fn check(assignment: &Assignment) -> Result<(), Error> {
    let is = |flag: Option<bool>| flag == Some(true);
    let obstacles = [
        (assignment.published == Some(false), "is not published; publish it first"),
        (
            matches!(assignment.grading_type.as_deref(), Some("pass_fail" | "not_graded")),
            "takes no points; let it display its grade as points",
        ),
        (
            is(assignment.moderated_grading) && !is(assignment.grades_published),
            "is moderated; release its grades first",
        ),
        (is(assignment.anonymize_students), "hides who is who; turn its anonymous grading off"),
    ];
    let obstacle = obstacles.into_iter().find(|(applies, _)| *applies);
    obstacle.map_or(Ok(()), |(_, what)| Err(Error::usage(format!("Canvas's assignment {:?} {what}", assignment.name))))
}

impl<'a> Gradebook<'a> {
    pub fn read(canvas: &'a Canvas, outbox: &'a Outbox, choices: Choices) -> Result<Self, Error> {
        let assignment = canvas.assignment()?;
        check(&assignment)?;
        let (users, submissions, mut warnings) = (canvas.students()?, canvas.submissions()?, Vec::new());
        let own = outbox.letters.values().next().map_or(0.0, |letter| letter.copy().max_points);
        let maximum = assignment.points_possible.filter(|maximum| *maximum > 0.0).unwrap_or(own);
        if maximum != own && !outbox.letters.is_empty() {
            warnings.push(format!("points out of {} are scaled to Canvas's {}", number(own), number(maximum)));
        }
        if assignment.post_manually == Some(true) {
            warnings.push("students see nothing until you post this assignment's grades in Canvas".into());
        }
        let found = people::find(outbox, &users, &submissions, maximum, choices.match_names, &mut warnings)?;
        let as_one =
            assignment.group_category_id.filter(|_| assignment.grade_group_students_individually != Some(true));
        let groups = as_one.map(|category| canvas.groups(category)).transpose()?.unwrap_or_default();
        let (heading, deducts) = (format!("Canvas's assignment {:?}", assignment.name), canvas.deducts()?);
        if deducts.is_none() {
            warnings.push("the token may not read Canvas's late policy, so it is taken to cost points".into());
        }
        let deducts = deducts.unwrap_or(true);
        Ok(Self { heading, warnings, canvas, outbox, choices, maximum, users, submissions, found, groups, deducts })
    }

    pub fn publish(&self, listener: Listener) {
        for student in self.outbox.letters.keys().filter(|student| self.outbox.is_due(student)) {
            listener(&[student], self.serve(student));
        }
    }

    fn listed(&self, user: u64) -> Option<&Submission> {
        self.submissions.iter().find(|submission| submission.user_id == user)
    }

    fn serve(&self, student: &str) -> Result<Step, Error> {
        let user =
            *self.found.get(student).ok_or_else(|| Error::usage("nobody in Canvas is known to be them; see above"))?;
        let listed =
            self.listed(user).ok_or_else(|| Error::usage("Canvas has not assigned this to them; assign it there"))?;
        let letter = &self.outbox.letters[student];
        let mut entry = Entry::of(self, letter, listed)?;
        if entry.is_due() && self.choices.sends {
            // The list is minutes old by the end of a large class.
            entry = Entry::of(self, letter, &self.canvas.submission(user)?)?;
        }
        if entry.sets_grade {
            self.check_group(user, entry.grade)?;
        }
        if self.choices.sends {
            entry.send(self.canvas, user)?;
        }
        let name = self.users.iter().find(|one| one.id == user).map_or("", |one| &one.name);
        Ok(entry.step(self.maximum, name))
    }

    /// Canvas gives one member's grade to them all, so it must be right for them all.
    fn check_group(&self, user: u64, grade: f64) -> Result<(), Error> {
        let takes_it = |member: u64| {
            let letter =
                self.found.iter().find(|(_, id)| **id == member).and_then(|(id, _)| self.outbox.letters.get(id));
            let entry =
                letter.zip(self.listed(member)).and_then(|(letter, listed)| Entry::of(self, letter, listed).ok());
            entry.is_some_and(|entry| !entry.is_excused && entry.grade == grade)
        };
        let members = self.groups.iter().filter(|group| group.contains(&user)).flatten();
        let others = members.filter(|member| **member != user && !takes_it(**member));
        let others = Vec::from_iter(others.filter_map(|id| Some(&*self.users.iter().find(|one| one.id == *id)?.name)));
        if others.is_empty() {
            return Ok(());
        }
        Err(Error::usage(format!(
            "Canvas would give the same grade to {}; in the assignment's settings, choose to assign grades to each student \
             individually",
            list(&others)
        )))
    }
}
