//! What one student's submission in Canvas needs. The comment is written last, so a run that was cut short is taken up again.

use super::Gradebook;
use super::api::{Canvas, Submission};
use super::comment::{Comment, published};
use crate::gradebook::export::entered::{Entered, is_same};
use crate::gradebook::export::worksheet;
use crate::gradebook::gate::Outgoing;
use crate::gradebook::publish::Step;
use crate::gradebook::publish::outbox::Letter;
use crate::intake::course::Course;
use crate::model::identity::IdKind;
use crate::model::result::{Rule, number};
use crate::util::error::{Error, Trouble};
use crate::util::text::file_name;

#[derive(Default)]
pub struct Entry {
    /// Out of Canvas's maximum.
    pub grade: f64,
    pub is_excused: bool,
    pub sets_grade: bool,
    /// The grade that Canvas has.
    old: Option<f64>,
    /// Canvas would take points for lateness.
    is_late: bool,
    /// How late Canvas is told that the work is, in place of its own count.
    seconds_late: Option<u64>,
    /// A comment to be sent, and the one that it replaces.
    comment: Option<(String, Option<u64>)>,
}

impl Entry {
    pub fn of(book: &Gradebook, letter: &Letter, submission: &Submission) -> Result<Self, Error> {
        if submission.excused == Some(true) {
            return Ok(Self { is_excused: true, ..Self::default() });
        }
        let scaled = |points| {
            worksheet::grade(&Outgoing { result: letter.copy(), grade: Ok(points) }, book.maximum).unwrap_or(points)
        };
        let (grade, result) = (scaled(letter.points), letter.copy());
        let comment = Comment::of(letter, grade, book.maximum);
        let (ours, others): (Vec<_>, Vec<_>) =
            published(submission, &book.users).partition(|(_, it)| it.is_beside(&comment.stamp));
        if ours.is_empty() && !others.is_empty() && !book.choices.overwrites {
            return Err(Error::usage("another assignment's feedback is there; check the address, or add --overwrite"));
        }
        let sent = ours.into_iter().max_by_key(|(id, stamp)| (stamp.revised, *id));
        let is_told = sent.as_ref().is_some_and(|(_, stamp)| stamp.digest == comment.stamp.digest);
        sent.iter().filter(|_| !is_told).try_for_each(|(_, stamp)| comment.stamp.check_may_replace(stamp))?;

        let old = submission.entered();
        let has_it = old.is_some_and(|old| is_same(old, grade));
        // The missing-work policy gives a grade without a grader.
        let is_automatic = submission.missing == Some(true) && submission.grader_id.is_none();
        let sent_grade = sent.as_ref().and_then(|(_, stamp)| stamp.part.parse::<f64>().ok());
        // An import, or a run that was cut short, may have brought a grade that was released in between.
        let since = letter.changes.iter().filter(|it| sent.as_ref().is_none_or(|(_, stamp)| it.at > stamp.revised));
        let ours = since.map(|change| scaled(change.from)).chain(sent_grade);
        let is_a_persons = !has_it && (is_told || !is_automatic && Entered::of(old).is_a_persons(ours));
        if is_a_persons && !book.choices.overwrites {
            return Err(Error::usage(format!(
                "someone has set the grade in Canvas to {}, and it would be {}; add --overwrite to replace it",
                old.map_or("nothing".into(), number),
                number(grade)
            )));
        }

        // Lateness is charged in one place. A course with a policy of its own has also judged who was on time.
        let has_deadline = result.submission.as_ref().is_some_and(|submission| submission.deadline.is_some());
        // Canvas knows nothing of an extension, of slip days or of a later round.
        let had_more_time = book.outbox.course.is_some_and(Course::is_a_resubmission)
            || result.submission.as_ref().is_some_and(|it| {
                (it.extended || result.slip_days_used() > 0) && it.days_late <= result.slip_days_used()
            });
        let is_charged_here = result.scoring.deductions.iter().any(|deduction| deduction.rule == Rule::Late)
            || has_deadline && book.outbox.course.is_some_and(|course| course.settings.late.charges());
        let has_deducted = submission.points_deducted > Some(0.0);
        let will_deduct = book.deducts && submission.late == Some(true) && submission.seconds_late != Some(0.0);
        let extension =
            result.submission.as_ref().filter(|it| it.extended && !is_charged_here && result.slip_days_used() == 0);
        let past_extension =
            extension.and_then(|it| Some(submission.submitted_at?.duration_since(it.deadline?).as_secs()));
        let judged =
            past_extension.map(|seconds| seconds.max(0) as u64).or((had_more_time || is_charged_here).then_some(0));
        let (is_late, is_told_so) =
            (has_deducted || will_deduct, judged.map(|it| it as f64) == submission.seconds_late);
        let seconds_late = judged.filter(|_| is_late);
        let comment = (!is_told).then(|| (comment.text, sent.map(|(id, _)| id)));
        // A grade that is there but for a rounding stays; a small change that was released does not.
        let sets_grade = !has_it
            || has_deducted && judged.is_some() && !is_told_so
            || comment.is_some() && old.map(number) != Some(number(grade));
        let is_replaced = result.id_kind() == Some(IdKind::CanvasUser)
            && submission.has_replaced(file_name(letter.origin()), result.graded_at);
        if is_replaced && (sets_grade || comment.is_some()) && !book.choices.overwrites {
            return Err(Error::usage(
                "Canvas has a newer upload than the one that was graded; download, grade and release again, or add \
                 --overwrite to send this grade",
            ));
        }
        Ok(Self { grade, is_excused: false, sets_grade, old, is_late, seconds_late, comment })
    }

    pub fn is_due(&self) -> bool {
        self.sets_grade || self.comment.is_some()
    }

    pub fn send(&self, canvas: &Canvas, user: u64) -> Result<(), Trouble> {
        if self.sets_grade {
            canvas.grade(user, &number(self.grade), self.seconds_late)?;
        }
        match &self.comment {
            Some((text, Some(earlier))) if canvas.edit(user, *earlier, text)? => Ok(()),
            Some((text, _)) => canvas.comment(user, text),
            None => Ok(()),
        }
    }

    /// `name` is the student's in Canvas.
    pub fn step(self, maximum: f64, name: &str) -> Step {
        if self.is_excused {
            return Step::nothing(format!("{name} is excused in Canvas, and stays so"));
        }
        let old = self.old.filter(|old| !is_same(*old, self.grade));
        let old = old.map(|old| format!(", in place of {}", number(old))).unwrap_or_default();
        let late = match self.seconds_late {
            Some(0) => "; Canvas's late policy is waived, since the course has its own",
            Some(_) => "; Canvas's late policy takes points off that, for the time since the extension's end",
            None if self.is_late => "; Canvas's late policy takes points off that",
            None => "",
        };
        let what = format!("{} of {} for {name}{old}{late}", number(self.grade), number(maximum));
        let grade = self.sets_grade.then(|| format!("Grade: {}", number(self.grade)));
        Step { what, texts: grade.into_iter().chain(self.comment.map(|(text, _)| text)).collect(), lacking: None }
    }
}
