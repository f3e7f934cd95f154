//! Each student's budget of late days that cost nothing. Assignments spend it in the order of their deadlines.

use super::deadline::{Deadline, LatePolicy};
use super::schedule::Schedule;
use super::{Course, Group, rounds};
use crate::intake::source::{Student, ids};
use crate::model::result::{Graded, Open};
use jiff::Timestamp;

/// How many slip days a hand-in can use. The two differ while an earlier assignment is not settled.
struct Available<'a> {
    surely: u32,
    at_most: u32,
    unsettled: Vec<&'a str>,
}

/// Whether settling it can change neither which version counts nor how late that is.
fn leaves_the_time(open: &Open, graded: &Graded) -> bool {
    use Open::*;
    match open {
        Unchecked => graded.digest.is_some(),
        Provisional | NeedsGpu | TooLarge | Patch | Undecided | Pending | StaleMark | StrandedMark | WriteUp => true,
        Disputed | ChangeHeld => true,
        _ => false,
    }
}

impl Course {
    /// What lateness costs this group in this round. Its `slip_days` are those that the hand-in can use.
    pub fn late_policy(&self, group: &Group) -> LatePolicy {
        let late = &self.settings.late;
        if self.is_a_resubmission() {
            let (grace_minutes, unproven) = (late.grace_minutes, late.unproven);
            return LatePolicy { max_days: Some(0), grace_minutes, unproven, ..LatePolicy::default() };
        }
        LatePolicy { slip_days: self.available(group).map(|available| available.at_most), ..late.clone() }
    }

    /// Whether an earlier assignment may yet take some of the slip days that this one has `used`.
    pub(super) fn may_lack_slip_days(&self, group: &Group, used: u32) -> bool {
        used > 0 && self.available(group).is_some_and(|available| available.surely < used)
    }

    /// Whether a doubt about slip days that a result was stored with still holds.
    pub fn still_doubts_slip_days(&self, graded: &Graded, doubt: Open) -> bool {
        let group = self.group_or_alone(&graded.student);
        match doubt {
            Open::SlipDays => {
                self.deadline(&group).is_some_and(|it| self.late_policy(&group).covers(it.days_late(Timestamp::now())))
            }
            _ => self.may_lack_slip_days(&group, graded.slip_days_used()),
        }
    }

    /// How much of the budget the student's results have used so far, and the budget.
    pub fn slip_days_of(&self, student: &str) -> Option<(u32, u32)> {
        let budget = self.settings.late.slip_days.filter(|days| *days > 0)?;
        let counted = |id| self.stored_result(id, student).filter(|graded| !self.excuses_from(graded, id));
        Some((
            self.schedule.in_order().into_iter().filter_map(counted).map(|graded| graded.slip_days_used()).sum(),
            budget,
        ))
    }

    /// The earlier assignments whose use of slip days is not settled, for the student or their team.
    pub fn unsettled_before(&self, student: &str) -> Vec<&str> {
        self.available(&self.group_or_alone(student)).map(|available| available.unsettled).unwrap_or_default()
    }

    /// A team can use as many as its member with the fewest.
    fn available(&self, group: &Group) -> Option<Available<'_>> {
        let budget = self.settings.late.slip_days.filter(|days| *days > 0 && self.deadline(group).is_some())?;
        group.members.iter().map(|student| self.available_to(student, budget)).reduce(|a, b| Available {
            surely: a.surely.min(b.surely),
            at_most: a.at_most.min(b.at_most),
            unsettled: [a.unsettled, b.unsettled].concat(),
        })
    }

    fn available_to(&self, student: &Student, budget: u32) -> Available<'_> {
        let most = self.settings.late.slip_days_per_assignment.unwrap_or(budget);
        let (mut surely, mut at_most, mut unsettled) = (budget, budget, Vec::new());
        for earlier in self.schedule.before(&self.round).into_iter().filter(|name| rounds::split(name).1 == 0) {
            let used = self.used(student, earlier, at_most.min(most));
            surely = surely.saturating_sub(used.map_or(most, |(latest, released)| latest.max(released)));
            at_most = at_most.saturating_sub(used.map_or(0, |(latest, _)| latest));
            unsettled.extend(used.is_none_or(|(latest, released)| latest < released).then_some(earlier));
        }
        Available { surely: surely.min(most), at_most: at_most.min(most), unsettled }
    }

    /// What an earlier assignment has used of the `available` days; `None` while that can change. The second number is
    /// what it uses if a change that is held is turned down.
    fn used(&self, student: &Student, assignment: &str, available: u32) -> Option<(u32, u32)> {
        let term = &self.settings.term;
        if term.excused.has(&student.id, assignment) {
            return Some((0, 0));
        }
        let Some(graded) = self.stored_result(assignment, &student.id) else {
            return term.not_handed_in.has(&student.id, assignment).then_some((0, 0));
        };
        if self.excuses_from(&graded, assignment) {
            return Some((0, 0));
        }
        let counting = graded.submission.as_ref()?;
        let submission = graded.scoring.held.as_ref().and_then(|held| held.submission.as_deref()).unwrap_or(counting);
        let is_anothers =
            student.name.as_ref().zip(graded.name.as_ref()).is_some_and(|(a, b)| ids::different_names(a, b));
        let is_settled = graded.scoring.open.iter().all(|open| leaves_the_time(open, &graded))
            && submission.doubts.iter().all(|doubt| counting.doubts.contains(doubt));
        // The result does not know of an extension or a change of the budget that came after it. A team may have had
        // a later deadline, and fewer days, than this member.
        let deadline = || self.deadline_alone(student, assignment).map(|deadline| deadline.at.timestamp());
        let is_current = match submission.slip_days {
            _ if submission.days_late == 0 => true,
            Some(slip) if submission.team.is_some() => slip.used <= available && submission.deadline >= deadline(),
            Some(slip) => slip.available == available && submission.deadline == deadline(),
            None => false,
        };
        (is_settled && is_current && !is_anothers)
            .then(|| (submission.slip_days.map_or(0, |slip| slip.used), graded.slip_days_used()))
    }

    fn deadline_alone(&self, student: &Student, assignment: &str) -> Option<Deadline> {
        let schedule = Schedule::new(&self.settings, &self.zone, &self.schedule.assignments, assignment).ok()?;
        schedule.deadline(&Group::alone(&student.id, None), assignment)
    }
}
