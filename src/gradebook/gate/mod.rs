//! Whether a result may leave. A release and every export get their numbers from here, and from nowhere else.

mod current;
mod remedy;
mod student_copy;

pub use current::Current;
pub use remedy::refusals;
pub use student_copy::StudentCopy;

use crate::model::evidence::Reason;
use crate::model::identity::IdKind;
use crate::model::result::{CriterionResult, Graded, Open, Rule, Status};

/// What the receiver of a number takes it for.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Purpose {
    #[default]
    Final,
    /// The points without the manual criteria that are still to be marked.
    SoFar,
    /// A student's own check, which is no grade.
    Advice,
}

/// A result on its way out.
pub struct Outgoing {
    pub result: StudentCopy,
    /// The points, or what is open.
    pub grade: Result<f64, Vec<Open>>,
}

impl Outgoing {
    pub fn of(graded: &Graded, purpose: Purpose) -> Self {
        Self { result: StudentCopy::of(graded, &[], None), grade: grade(graded, purpose) }
    }

    pub fn points(&self) -> Option<f64> {
        self.grade.as_ref().ok().copied()
    }
}

/// The grade of a result as the store gives it, or all that is open.
pub fn grade(graded: &Graded, purpose: Purpose) -> Result<f64, Vec<Open>> {
    let is_begun = graded.criteria.iter().any(|criterion| !criterion.status.is_open());
    let stands_in_the_way = |open: &Open| match purpose {
        Purpose::Final => true,
        Purpose::SoFar => *open != Open::Pending || !is_begun,
        Purpose::Advice => false,
    };
    let open: Vec<Open> = graded.scoring.open.iter().copied().filter(stands_in_the_way).collect();
    if open.is_empty() { Ok(graded.points) } else { Err(open) }
}

/// As [`grade`], for an LMS. That holds one number for all rounds of an assignment, and counts it in the course's total.
pub fn lms_grade(graded: &Graded, purpose: Purpose, current: Option<&Current>) -> Result<f64, Vec<Open>> {
    let points = grade(graded, purpose)?;
    match current.and_then(Current::course) {
        Some(course) if course.excuses(graded) => Err(vec![Open::Excused]),
        Some(course) if course.may_count_another_round(graded) => Err(vec![Open::OtherRound]),
        _ => Ok(points),
    }
}

/// Takes the number from work that was handed in though excused, for a table that someone adds up. Gives the ids.
pub fn withhold_excused(class: &mut [Graded], current: Option<&Current>) -> Vec<String> {
    let Some(course) = current.and_then(Current::course) else { return Vec::new() };
    let mut excused = Vec::new();
    for graded in class.iter_mut().filter(|graded| !graded.has_no_place() && course.excuses(graded)) {
        graded.scoring.open.push(Open::Excused);
        excused.push(graded.student.clone());
    }
    excused
}

/// What is open about a result that is not released. Without `current`, only the result itself is looked at.
pub(super) fn open(graded: &Graded, current: Option<&Current>) -> Vec<Open> {
    let is_waiting = |manual: bool| {
        let waits = |criterion: &CriterionResult| criterion.status == Status::Pending && criterion.manual == manual;
        !graded.is_zeroed() && !graded.is_missing() && graded.criteria.iter().any(waits)
    };
    let is_too_large = |one: &CriterionResult| one.status == Status::Failed && one.reason == Some(Reason::OverLimit);
    let own = [
        (!graded.scoring.damaged.is_empty(), Open::Damaged),
        (graded.id_kind() == Some(IdKind::Repeated), Open::Repeated),
        (graded.scoring.not_fetched, Open::NotFetched),
        (graded.has(Status::Unchecked), Open::Unchecked),
        (graded.is_provisional() && !graded.basis.small_cases_decide, Open::Provisional),
        (needs_a_gpu(graded, current) && !graded.scoring.without_gpu, Open::NeedsGpu),
        (graded.digest.is_none() && graded.criteria.iter().any(is_too_large), Open::TooLarge),
        (is_unlisted(graded), Open::NoPlace),
        (graded.scoring.has_idle_patch, Open::Patch),
        (is_waiting(false), Open::Undecided),
        (is_waiting(true), Open::Pending),
        (graded.has_stale_marks(), Open::StaleMark),
        (!graded.scoring.stranded_marks.is_empty(), Open::StrandedMark),
        (!graded.scoring.disputed.is_empty(), Open::Disputed),
        // Whoever marks the manual criteria reads a short write-up anyway.
        (is_zeroed_unseen(graded) || (graded.write_up_needs_a_look() && !is_waiting(true)), Open::WriteUp),
    ];
    let mut open: Vec<Open> = own.into_iter().filter_map(|(applies, open)| applies.then_some(open)).collect();
    open.extend(graded.submission.iter().flat_map(|submission| &submission.doubts));
    open.extend(graded.better_versions().map(|rival| rival.doubt));
    let earns_nothing = graded.criteria.iter().all(|one| one.manual || one.points == 0.0);
    open.retain(|open| match open {
        Open::LaterVersion | Open::Replaceable | Open::SlipDays => graded.has_lost_points(),
        Open::NoRequest => graded.has_lost_points() || graded.digest.is_none(),
        Open::EarlierWork => earns_nothing,
        Open::LateDays => earns_nothing || graded.digest.is_none(),
        _ => true,
    });
    if let Some(current) = current {
        // Once the deadline has passed, what was collected before it is merely old.
        let is_due = !current.is_running(&graded.student);
        let has_passed = |open: Open| match open {
            Open::NotDue => is_due,
            Open::LateDays | Open::Replaceable => !current.takes_late_work(graded),
            Open::SlipDays | Open::UnknownSlipDays => {
                current.course().is_none_or(|course| !course.still_doubts_slip_days(graded, open))
            }
            _ => false,
        };
        open.iter_mut().filter(|open| has_passed(**open)).for_each(|open| *open = Open::Outdated);
        open.extend(current.objections(graded));
    }
    open.sort();
    open.dedup();
    open
}

/// How the latest result stands to the released one.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Since {
    Same,
    Changed,
    /// It has changed, and the instructor has decided that the released points stand.
    Kept,
}

/// What is open about a released result. Its points leave only while grading afresh would give them too.
pub(super) fn open_after_release(
    released: &Graded,
    latest: &Graded,
    since: Since,
    current: Option<&Current>,
) -> Vec<Open> {
    // What `--anyway` has passed over. That makes no number of an unfinished result.
    let overridden = &released.scoring.open;
    let is_unfinished = |open: &Open| matches!(open, Open::Unchecked | Open::Undecided | Open::Pending);
    let mut still = open(latest, current);
    still.retain(|open| match open {
        Open::Damaged => true,
        _ if is_unfinished(open) => since == Since::Same,
        _ if overridden.contains(open) => false,
        Open::NotInClass | Open::Excused | Open::NotDue | Open::Outdated => true,
        // Repositories and courses are deleted after the term, but a mistake in a file may hide an edit.
        Open::UnknownCourse => current.is_some_and(|current| !current.is_deleted),
        Open::StaleMark | Open::StrandedMark | Open::Disputed => since != Since::Kept,
        Open::StrayExtension | Open::EarlyExtension => since != Since::Kept,
        _ if since != Since::Same => false,
        Open::LateDays | Open::UnknownSlipDays | Open::BetterVersion => true,
        Open::NotFetched => false,
        _ => latest.digest != released.digest,
    });
    match since {
        Since::Changed if latest.scoring.damaged.is_empty() => still.push(Open::ChangeHeld),
        Since::Kept => still.extend(overridden.iter().copied().filter(is_unfinished)),
        _ => {}
    }
    still
}

fn is_unlisted(graded: &Graded) -> bool {
    let need_not_hand_in = graded.submission.iter().any(|it| it.doubts.contains(&Open::NotResubmitted));
    graded.is_missing() && graded.origin.is_empty() && !need_not_hand_in
}

/// More cases cannot change a verdict that a person gave, or one on code that never ran.
fn needs_a_gpu(graded: &Graded, current: Option<&Current>) -> bool {
    let never_ran = |reason| matches!(reason, Some(Reason::NotAttempted | Reason::CompileError | Reason::Forbidden));
    let could_change = |one: &CriterionResult| !one.manual && one.status != Status::Marked && !never_ran(one.reason);
    let has_skipped = graded.basis.needs_gpu || current.is_some_and(|current| current.has_skipped_gpu_cases(graded));
    has_skipped && graded.criteria.iter().any(could_change)
}

/// The write-up rule takes something, on the grader's word alone.
fn is_zeroed_unseen(graded: &Graded) -> bool {
    let mut by_the_rule = graded.scoring.deductions.iter().filter(|deduction| deduction.rule == Rule::WriteUp);
    let takes_something = by_the_rule.any(|deduction| deduction.points > 0.0 || graded.pending_points > 0.0);
    takes_something && graded.scoring.ruling.is_none() && !graded.is_missing()
}
