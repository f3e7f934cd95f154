//! Questions that reports, exports and the exit status ask of a result.

use super::{CriterionResult, Graded, Open, Rule, Status, WriteUpState};
use crate::model::evidence::Reason;
use crate::model::identity::IdKind;
use crate::util::error::Exit;

/// Writes points without needless digits: 2, 3.5, 8.075.
pub fn number(value: f64) -> String {
    let text = format!("{:.4}", value + 0.0);
    text.trim_end_matches('0').trim_end_matches('.').to_owned()
}

impl Status {
    pub fn name(self) -> &'static str {
        match self {
            Self::Passed => "passed",
            Self::Failed => "failed",
            Self::Pending => "pending",
            Self::Marked => "marked",
            Self::Unchecked => "unchecked",
        }
    }

    /// Neither the grader nor a person has decided.
    pub fn is_open(self) -> bool {
        matches!(self, Self::Pending | Self::Unchecked)
    }
}

impl CriterionResult {
    pub fn lost_points(&self) -> bool {
        self.status == Status::Failed || (self.status == Status::Marked && self.points < self.max_points)
    }
}

impl Graded {
    /// The exit status for one hand-in.
    pub fn exit(&self) -> Exit {
        if self.has(Status::Unchecked) || self.scoring.failed_regrade.is_some() {
            Exit::Unchecked
        } else if self.is_zeroed() || self.criteria.iter().any(|c| !c.manual && c.lost_points()) {
            Exit::Failed
        } else {
            Exit::Success
        }
    }

    pub fn criterion(&self, id: &str) -> Option<&CriterionResult> {
        self.criteria.iter().find(|criterion| criterion.id == id)
    }

    pub fn has(&self, status: Status) -> bool {
        self.criteria.iter().any(|criterion| criterion.status == status)
    }

    /// The write-up rule took all points.
    pub fn is_zeroed(&self) -> bool {
        self.scoring.deductions.iter().any(|deduction| deduction.rule == Rule::WriteUp)
    }

    pub fn is_missing(&self) -> bool {
        self.digest.is_none() && self.criteria.iter().any(|criterion| criterion.reason == Some(Reason::NotAttempted))
    }

    /// The student has left the class, or has no part in this assignment or this round of resubmissions.
    pub fn has_no_place(&self) -> bool {
        let open = &self.scoring.open;
        open.contains(&Open::NotInClass) || open.contains(&Open::Excused) || *open == [Open::NotResubmitted]
    }

    /// For what the work is, and not for when it came.
    pub fn has_lost_points(&self) -> bool {
        self.is_zeroed() || self.criteria.iter().any(|one| !one.status.is_open() && one.points < one.max_points)
    }

    /// The student's other versions that could earn more than this one, even after their penalty.
    pub fn better_versions(&self) -> impl Iterator<Item = &super::Rival> {
        let could_earn_more = |rival: &&super::Rival| {
            let most = self.criteria.iter().map(|one| match rival.has_other_code || one.manual {
                true => one.max_points,
                false => one.points,
            });
            let most = most.sum::<f64>() * (1.0 - rival.penalty_percent / 100.0) - rival.penalty_points;
            most > self.points + self.pending_points + self.unchecked_points + 1e-3
        };
        self.submission.iter().flat_map(|submission| &submission.rivals).filter(could_earn_more)
    }

    pub fn days_late(&self) -> u32 {
        self.submission.as_ref().map_or(0, |submission| submission.days_late)
    }

    pub fn slip_days_used(&self) -> u32 {
        self.submission.as_ref().and_then(|submission| submission.slip_days).map_or(0, |slip| slip.used)
    }

    /// No mark or check that is still to come can add to `points`.
    pub fn is_settled(&self) -> bool {
        !self.has(Status::Unchecked) && (!self.has(Status::Pending) || self.is_zeroed() || self.is_missing())
    }

    /// What marks could still add: nothing, while the write-up rule takes it all.
    pub fn points_to_come(&self) -> f64 {
        if self.is_zeroed() { 0.0 } else { self.pending_points }
    }

    pub fn is_provisional(&self) -> bool {
        self.provisional && self.digest.is_some()
    }

    pub fn id_kind(&self) -> Option<IdKind> {
        self.identity.as_ref().map(|identity| identity.kind)
    }

    pub fn team(&self) -> Option<&str> {
        self.submission.as_ref()?.team.as_deref()
    }

    pub fn has_stale_marks(&self) -> bool {
        self.scoring.marks.values().any(|mark| mark.stale) || self.scoring.ruling.as_ref().is_some_and(|r| r.stale)
    }

    /// The write-up is short or unreadable, and no marker has dealt with this hand-in's yet.
    pub fn write_up_needs_a_look(&self) -> bool {
        let doubtful = |state| matches!(state, WriteUpState::Short | WriteUpState::Unreadable);
        let read = self.criteria.iter().any(|criterion| criterion.manual && criterion.status == Status::Marked);
        self.write_up.as_ref().is_some_and(|write_up| doubtful(write_up.state))
            && self.scoring.ruling.is_none()
            && !read
    }

    /// Short words for whatever a reader of `points` must know.
    pub fn flags(&self) -> Vec<&'static str> {
        let flags = [
            (self.has(Status::Unchecked), "unchecked"),
            (self.is_missing(), "missing"),
            (self.has(Status::Pending) && !self.is_missing(), "pending"),
            (self.is_zeroed() && !self.is_missing(), "write-up rule"),
            (self.write_up_needs_a_look(), "check write-up"),
            (self.days_late() > 0, "late"),
            (self.is_provisional(), "provisional"),
            (self.has_stale_marks(), "changed since marked"),
            (self.scoring.patch.is_some(), "patched"),
            (self.scoring.held.is_some(), "change held"),
            (self.scoring.failed_regrade.is_some(), "regrade failed"),
        ];
        let mut flags: Vec<_> = flags.into_iter().filter_map(|(applies, flag)| applies.then_some(flag)).collect();
        for flag in self.scoring.open.iter().map(|open| open.flag()) {
            if !flags.contains(&flag) {
                flags.push(flag);
            }
        }
        flags
    }
}
