//! Why a result is not a final grade yet.

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(test, derive(clap::ValueEnum))]
#[serde(rename_all = "snake_case")]
pub enum Open {
    /// A mark or the release cannot be read.
    Damaged,
    /// The student has left the class, or the id is now someone else's.
    NotInClass,
    /// In a round of resubmissions, the work is what was graded before.
    NotResubmitted,
    /// The student is let off this assignment.
    Excused,
    /// Another round of the assignment counts for the student, or may yet.
    OtherRound,
    /// Several entries of the class have this id.
    Repeated,
    /// The id had marked or released files from another place, and no name says whether they were this student's.
    FormerResult,
    /// The assignment or `course.toml` cannot be read, so nothing says whether the result is current.
    UnknownCourse,
    /// The assignment, the rubric, the deadline's terms or what was collected have changed since.
    Outdated,
    /// The last run could not read the hand-in, which may have changed.
    NotFetched,
    Unchecked,
    /// Only the small cases ran.
    Provisional,
    /// Cases that only a GPU can run did not.
    NeedsGpu,
    /// The student may still hand in on time.
    NotDue,
    /// Nothing that earns points is known to be handed in, and late work would still earn points.
    LateDays,
    /// The work loses points, and a later version would still take its place.
    Replaceable,
    /// The work loses points, and the student can still replace it with their slip days.
    SlipDays,
    /// The work is late, and an earlier assignment that is not settled may have used the slip days for it.
    UnknownSlipDays,
    NoDeadline,
    /// Only the commit's date says that it is as early as it is charged for, and the grade depends on it.
    UnprovenTime,
    /// The files have no time, or Canvas says only that they are late.
    UnknownTime,
    /// Work counts once it is in a pull request, and the host was not asked for them.
    UnknownRequests,
    /// The branch has code, or newer code than a pull request that loses points, and no request hands it in.
    NoRequest,
    /// Another branch than the course's seems to hold what the student meant to hand in.
    OtherBranch,
    /// What counts earns nothing, and an older branch has other work or newer work could not be fetched.
    EarlierWork,
    /// The work that was on time loses points, a later version exists, and the course has no late policy.
    LaterVersion,
    /// A version with another penalty could earn more than the one that counts.
    BetterVersion,
    /// A download has or had an attempt that was on time, and the last one is late.
    LateAttempt,
    /// An extension seems to be this student's, but names them by another id.
    StrayExtension,
    /// The student is late, and has an extension that ends before the deadline.
    EarlyExtension,
    /// The student is in another team today than the one that handed in.
    OtherTeam,
    /// The team has its first member's repository, and another member's own has other work.
    OwnRepository,
    /// The work counts from a later day, or anew, only for a change to documents or to what may be another assignment's.
    SharedChange,
    /// The roster says nothing of where the student's work is, so nobody has looked for it.
    NoPlace,
    /// The hand-in is over a limit on its size, so nothing of it was judged.
    TooLarge,
    /// An instructor's patch was never graded, or was given for other files.
    Patch,
    /// No rule could decide an automatic criterion.
    Undecided,
    /// A manual criterion awaits its mark.
    Pending,
    /// A mark was given for other files, or out of another maximum.
    StaleMark,
    /// A mark may be meant for a criterion that has another id now.
    StrandedMark,
    /// Two markers have decided one thing differently, neither knowing of the other.
    Disputed,
    /// The write-up is missing, short or unreadable, and no person has looked.
    WriteUp,
    /// The points have changed since the release, and the change is neither accepted nor turned down.
    ChangeHeld,
}

impl Open {
    /// Its word in the gradebook's `status`, which `src/cli/explain/statuses.toml` explains.
    pub fn flag(self) -> &'static str {
        match self {
            Self::Damaged => "damaged",
            Self::NotInClass => "not in class",
            Self::Repeated => "handed in twice",
            Self::UnknownCourse => "unknown course",
            Self::Outdated => "outdated",
            Self::NotFetched => "regrade failed",
            Self::Unchecked => "unchecked",
            Self::Provisional => "provisional",
            Self::NeedsGpu => "needs gpu",
            Self::NotDue => "not due",
            Self::LateDays | Self::Replaceable => "late days",
            Self::SlipDays => "slip days",
            Self::UnknownSlipDays => "check slip days",
            Self::NotResubmitted => "not resubmitted",
            Self::Excused => "excused",
            Self::OtherRound => "other round",
            Self::OtherTeam | Self::OwnRepository => "check team",
            Self::SharedChange | Self::BetterVersion => "check version",
            Self::FormerResult => "check student",
            Self::NoDeadline => "no deadline",
            Self::UnprovenTime | Self::UnknownTime => "check lateness",
            Self::LaterVersion => "no late policy",
            Self::LateAttempt => "check attempt",
            Self::StrayExtension | Self::EarlyExtension => "check extension",
            Self::UnknownRequests | Self::NoRequest => "check pull request",
            Self::OtherBranch | Self::EarlierWork => "check branch",
            Self::NoPlace => "check roster",
            Self::TooLarge => "too large",
            Self::Patch => "check patch",
            Self::Undecided | Self::Pending => "pending",
            Self::StaleMark | Self::StrandedMark => "changed since marked",
            Self::Disputed => "marked twice",
            Self::WriteUp => "check write-up",
            Self::ChangeHeld => "change held",
        }
    }

    /// In words that a student may read too.
    pub fn describe(self) -> &'static str {
        match self {
            Self::Damaged => "a stored mark or release cannot be read",
            Self::NotInClass => "the student is not in the class",
            Self::Repeated => "the class has several entries of that name",
            Self::UnknownCourse => "the course's files cannot be read",
            Self::Outdated => "the assignment, rubric, deadline or hand-in has changed since it was graded",
            Self::NotFetched => "the last run could not read the hand-in",
            Self::Unchecked => "work is unchecked, which is no fault of the hand-in",
            Self::Provisional => "the result is provisional, since only the small cases ran",
            Self::NeedsGpu => "the cases that only a GPU can run have not run",
            Self::NotDue => "the student's deadline has not passed",
            Self::LateDays => "nothing is handed in yet, and the late days have not ended",
            Self::Replaceable => "a later version would still count, and the late days have not ended",
            Self::SlipDays => "the student may still hand in again with slip days",
            Self::UnknownSlipDays => "the slip days that are left depend on an earlier assignment that is not settled",
            Self::NotResubmitted => "nothing new was handed in",
            Self::Excused => "the student is excused",
            Self::OtherRound => "another round of the assignment counts, or is not final yet",
            Self::OtherTeam => "the student has another team today than when the work was due",
            Self::OwnRepository => "a member of the team has other work in a repository of their own",
            Self::SharedChange => "the last change is only to documents, or to files that other assignments share",
            Self::BetterVersion => "another version could earn more, even after any late penalty",
            Self::FormerResult => "the id had a marked or released result for files from another place",
            Self::StrandedMark => "a mark is for a criterion that the rubric no longer has",
            Self::NoDeadline => "the assignment has no deadline",
            Self::UnprovenTime => "only a commit's date, which anyone can set, says when it was handed in",
            Self::UnknownTime => "it is not known when the files were handed in",
            Self::UnknownRequests => "the host was not asked for pull requests",
            Self::NoRequest => "the work was pushed, but no pull request hands it in",
            Self::EarlierWork => "what was graded earns nothing, and the repository may have other work",
            Self::LaterVersion => "a version after the deadline may earn more, and the course has no late policy",
            Self::LateAttempt => "a late attempt has replaced one that was on time",
            Self::EarlyExtension => "the student is late, and their extension ends before the deadline",
            Self::StrayExtension => "an extension may be the student's, under another id",
            Self::OtherBranch => "another branch or commit, a fork or an overwritten push may hold the work",
            Self::NoPlace => "the roster names no repository or account",
            Self::TooLarge => "the hand-in is too large, and was not read",
            Self::Patch => "an instructor's patch was given for other files, or was never graded",
            Self::Undecided => "a verdict is pending, since no rule can decide it",
            Self::Pending => "marks are pending",
            Self::StaleMark => "the hand-in or the criterion's maximum changed after it was marked",
            Self::Disputed => "two markers have marked the same thing differently",
            Self::WriteUp => "the write-up is missing, short or unreadable, and a person has to look",
            Self::ChangeHeld => "the points have changed since the release",
        }
    }

    /// It only waits for work that the student may yet hand in late.
    pub fn is_a_wait(self) -> bool {
        matches!(self, Self::LateDays | Self::SlipDays | Self::Replaceable)
    }

    /// The instructor's decision on lateness settles it.
    pub fn is_about_time(self) -> bool {
        matches!(self, Self::NoDeadline | Self::UnprovenTime | Self::UnknownTime)
    }
}
