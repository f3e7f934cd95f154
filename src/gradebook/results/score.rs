//! From the grader's verdicts and the markers' decisions to the points that count.

use super::Item;
use super::automatic::Automatic;
use super::marks::{self, Action, Entry};
use crate::model::result::{
    CriterionResult, Deduction, Graded, LineComment, Mark, Patched, Rule, Scoring, Status, WriteUpDecision, number,
};
use std::collections::BTreeMap;

/// `items` are those of the marks, as they are now.
pub(super) fn score(automatic: &Automatic, history: &[Entry], items: &BTreeMap<String, Item>) -> Graded {
    let mut graded = automatic.result.clone();
    graded.scoring = Scoring {
        failed_regrade: automatic.failed_regrade.clone(),
        not_fetched: automatic.not_fetched,
        ..Scoring::default()
    };
    let patch_deduction = apply_patch(&mut graded, automatic, history);
    apply_marks(&mut graded, automatic, history, items);
    graded.scoring.disputed = marks::disputed(history, &graded).iter().map(ToString::to_string).collect();

    let open = |status| total(&graded.criteria, |c| if c.status == status { c.max_points - c.points } else { 0.0 });
    (graded.pending_points, graded.unchecked_points) = (open(Status::Pending), open(Status::Unchecked));
    graded.max_points = total(&graded.criteria, |criterion| criterion.max_points);
    graded.points = total(&graded.criteria, |criterion| criterion.points);

    apply_write_up_rule(&mut graded);
    if let Some(points) = patch_deduction {
        deduct(&mut graded, Rule::Patch, points, "graded with an instructor's patch".into());
    }
    apply_lateness(&mut graded);
    graded
}

/// Rounds away the noise of binary fractions, and the sign of a zero.
fn tidy(points: f64) -> f64 {
    (points * 1e4).round() / 1e4 + 0.0
}

fn total(criteria: &[CriterionResult], points: impl Fn(&CriterionResult) -> f64) -> f64 {
    tidy(criteria.iter().map(points).sum())
}

fn deduct(graded: &mut Graded, rule: Rule, points: f64, why: String) {
    let points = tidy(points.min(graded.points).max(0.0));
    graded.points = tidy(graded.points - points);
    graded.scoring.deductions.push(Deduction { rule, points, why });
}

/// A patch counts, and costs, only for the files that it was given for, and once they have been graded with it.
fn apply_patch(graded: &mut Graded, automatic: &Automatic, history: &[Entry]) -> Option<f64> {
    let (patch, entry) = marks::patch(history)?;
    let Some(run) = automatic.patched.as_ref().filter(|run| run.diff == patch.diff && entry.digest == graded.digest)
    else {
        graded.notes.push(format!(
            "{} attached a patch that was for other files or is not graded yet, and so does not count",
            entry.by
        ));
        graded.scoring.has_idle_patch = true;
        return None;
    };
    let unpatched = std::mem::replace(&mut graded.criteria, run.criteria.clone());
    graded.findings = run.findings.clone();
    graded.provisional |= run.provisional;
    graded.basis.small_cases_decide &= run.basis.small_cases_decide;
    graded.basis.needs_gpu |= run.basis.needs_gpu;
    if let (Some(own), Some(with_patch)) = (&mut graded.basis.assignment, &run.basis.assignment)
        && own != with_patch
    {
        // Verdicts by two rubrics are current by neither.
        own.push_str(with_patch);
    }
    graded.scoring.patch =
        Some(Patched { diff: patch.diff.clone(), comment: patch.comment.clone(), by: entry.by.clone(), unpatched });
    Some(patch.deduction)
}

fn apply_marks(graded: &mut Graded, automatic: &Automatic, history: &[Entry], items: &BTreeMap<String, Item>) {
    let mut latest = BTreeMap::new();
    for entry in marks::in_force(history).into_values() {
        match &entry.action {
            Action::Mark { criterion, .. } => drop(latest.insert(criterion, (Vec::new(), entry))),
            Action::Items { criterion, items: given, .. } => {
                let now = given.iter().map(|then| items.get(&then.id).unwrap_or(then));
                let now = Vec::from_iter(now.filter(|item| !item.removed));
                // With its last item gone, the criterion is as if nobody had marked it.
                latest.extend((!now.is_empty()).then_some((criterion, (now, entry))));
            }
            Action::LineComment { file, line, code, text } => {
                let scoring = &mut graded.scoring;
                let is_current = entry.digest == graded.digest;
                let list = if is_current { &mut scoring.line_comments } else { &mut scoring.earlier_line_comments };
                let (file, code, text, by) = (file.clone(), code.clone(), text.clone(), entry.by.clone());
                list.extend((!text.is_empty()).then_some(LineComment { file, line: *line, text, code, by }));
            }
            Action::WriteUp { applied, comment } => {
                let (by, at, stale) = (entry.by.clone(), entry.at, entry.digest != graded.digest);
                graded.scoring.ruling =
                    applied.map(|applied| WriteUpDecision { applied, comment: comment.clone(), by, at, stale });
            }
            Action::Comment { .. } => graded.scoring.comment = entry.action.comment().map(str::to_owned),
            Action::Unmark { .. } | Action::Patch(_) | Action::Unpatch => {}
        }
    }
    for criterion in &mut graded.criteria {
        let Some((items, entry)) = latest.remove(&criterion.id) else { continue };
        let points = match entry.action {
            Action::Mark { points, .. } => points,
            _ => tidy(Item::total(&items, criterion.max_points)).min(criterion.max_points),
        };
        let reasons =
            Vec::from_iter(items.iter().map(ToString::to_string).chain(entry.action.comment().map(str::to_owned)));
        // Two clones can each have begun a criterion's items, one adding up and one taking off.
        let is_mixed = items.iter().any(|item| item.adds != items[0].adds);
        let out_of = entry.out_of.or(automatic.early_maxima.get(&criterion.id).copied());
        let mark = Mark {
            comment: (!reasons.is_empty()).then(|| reasons.join("\n")),
            items: items.iter().map(|item| item.id.clone()).collect(),
            by: entry.by.clone(),
            at: entry.at,
            stale: is_mixed
                || entry.digest != graded.digest
                || out_of.is_some_and(|out_of| out_of != criterion.max_points),
            automatic_status: criterion.status,
            automatic_points: criterion.points,
        };
        if points > criterion.max_points {
            let id = &criterion.id;
            graded.notes.push(format!("the mark of {} for {id} was cut to the rubric's new maximum", number(points)));
        }
        criterion.points = points.min(criterion.max_points);
        criterion.status = Status::Marked;
        graded.scoring.marks.insert(criterion.id.clone(), mark);
    }
    for (id, (_, entry)) in latest {
        graded.notes.push(format!("the mark for {id} does not count: the rubric no longer has it"));
        // A manual criterion would wait for its mark by itself.
        let may_be_it = |one: &CriterionResult| {
            !one.manual && one.status != Status::Marked && (entry.overrides || entry.out_of.is_none())
        };
        graded.scoring.stranded_marks.extend(graded.criteria.iter().any(may_be_it).then(|| id.clone()));
    }
}

fn apply_write_up_rule(graded: &mut Graded) {
    let why = match (&graded.scoring.ruling, &graded.write_up) {
        (Some(ruling), _) => ruling.applied.then(|| format!("{} applied the write-up rule", ruling.by)),
        (None, Some(write_up)) => write_up.zeroes.then(|| write_up.summary.clone()),
        (None, None) => None,
    };
    if let Some(write_up) = &mut graded.write_up {
        write_up.zeroes = why.is_some();
    }
    if let Some(why) = why {
        deduct(graded, Rule::WriteUp, graded.points, why);
    }
}

fn apply_lateness(graded: &mut Graded) {
    let Some(submission) = &graded.submission else { return };
    let (percent, flat) = (submission.penalty_percent, submission.penalty_points);
    if percent > 0.0 || flat > 0.0 {
        let days = submission.days_late;
        let share = if percent > 0.0 { format!(" ({}%)", number(percent)) } else { String::new() };
        let slipped = match graded.slip_days_used() {
            0 => String::new(),
            used => format!(", less {used} slip day{}", if used == 1 { "" } else { "s" }),
        };
        let why = format!("{days} day{} late{slipped}{share}", if days == 1 { "" } else { "s" });
        deduct(graded, Rule::Late, graded.points * percent / 100.0 + flat, why);
    }
}
