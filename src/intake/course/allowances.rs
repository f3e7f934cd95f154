//! Whom an excuse or an extension is for, where a download has other ids than the roster, or an id is misspelt.

use super::{COLLECTED, Course, teams};
use crate::intake::source::{Student, ids};
use crate::model::result::{Graded, Open};
use std::collections::BTreeSet;

impl Course {
    /// Those of the roster whom a download may call `name`. It may have a middle name that the roster lacks.
    fn called(&self, name: Option<&String>) -> Vec<&Student> {
        let fitting = |fits: fn(&str, &str) -> bool| {
            let is_theirs = |one: &&Student| name.zip(one.name.as_ref()).is_some_and(|(name, own)| fits(name, own));
            Vec::from_iter(self.students().filter(is_theirs))
        };
        let same = fitting(ids::same_name);
        if !same.is_empty() {
            return same;
        }
        // Short words lie within many names.
        let similar = fitting(ids::has_every_word);
        if similar.len() == 1 { similar } else { Vec::new() }
    }

    pub fn excuses(&self, graded: &Graded) -> bool {
        self.excuses_from(graded, &self.assignment)
    }

    pub(super) fn excuses_from(&self, graded: &Graded, assignment: &str) -> bool {
        let excused = &self.settings.term.excused;
        if excused.is_empty() {
            return false;
        }
        let namesakes = self.called(graded.name.as_ref().filter(|_| graded.identity.is_some()));
        namesakes.iter().map(|one| &one.id).chain([&graded.student]).any(|id| excused.has(id, assignment))
    }

    /// Whether an extension names nobody on the roster, among `others` or with a result.
    pub fn has_a_stray_extension<'a>(&'a self, others: impl Iterator<Item = &'a String>) -> bool {
        let known =
            BTreeSet::from_iter(self.groups.iter().map(|group| &group.name).chain(others).map(|id| ids::folded(id)));
        self.schedule.extended().any(|whose| {
            !known.contains(whose)
                && self.find(whose).is_none()
                && self.stored_result(self.round(), &ids::safe(whose)).is_none()
                && !teams::existed(whose, &self.folder.join(COLLECTED))
        })
    }

    /// A download names students by the LMS's numbers, and extensions often by the roster's ids.
    pub(super) fn may_extend_under_another_id(&self, id: &str, name: Option<&String>, is_late: bool) -> bool {
        let is_number = |id: &str| id.parse::<u64>().is_ok();
        let may_be_theirs = |whose: &str| match self.find(whose).and_then(|(one, _)| one.name.as_ref()) {
            Some(own) => name.is_some_and(|name| ids::has_every_word(name, own)),
            None => is_late && is_number(id) && !is_number(whose),
        };
        self.find(id).is_none() && self.schedule.extended().any(may_be_theirs)
    }

    /// An extension that is written after grading, and does not reach the student, leaves their terms as they were.
    pub fn doubts_extension(&self, graded: &Graded, has_a_stray: bool) -> Option<Open> {
        let submission = graded.submission.as_ref().filter(|submission| !submission.extended)?;
        let (is_late, id) = (submission.days_late > 0, &graded.student);
        let is_behind = is_late || graded.is_missing();
        // With more time, a later commit would count, and it may not have been fetched.
        let could_gain = is_behind || graded.commit.is_some() && graded.has_lost_points();
        let has_another_id =
            graded.identity.is_some() && self.may_extend_under_another_id(id, graded.name.as_ref(), is_late);
        if has_another_id || has_a_stray && could_gain {
            return Some(Open::StrayExtension);
        }
        (is_behind && self.schedule.has_overtaken(&self.group_or_alone(id))).then_some(Open::EarlyExtension)
    }
}
