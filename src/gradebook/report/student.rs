//! One result, arranged for reading. Templates get it as `report`.

use super::code::{self, Line};
use super::findings::{FindingView, RELAYED, Sources, adds_little, same_mistake};
use super::measurements::Table;
use crate::gradebook::results::apply_diff;
use crate::model::evidence::{Backend, Finding, Location, Reason, causes};
use crate::model::result::{
    CriterionResult, Deduction, Graded, JobDiagram, Mark, Open, Patched, Status, WriteUp, number,
};
use crate::model::snapshot::Snapshot;
use crate::util::error::Trouble;
use jiff::Timestamp;
use jiff::tz::TimeZone;
use serde::Serialize;
use std::borrow::Cow;

/// A reader mends the first few and runs the grader again; `result.json` has them all.
const MOST_FINDINGS: usize = 12;
/// Of one criterion's findings with the same reason, those beyond this are brief.
const MOST_IN_FULL: usize = 2;

#[derive(Serialize)]
pub struct ReportView<'a> {
    pub assignment: &'a str,
    pub title: &'a str,
    pub student: &'a str,
    pub name: Option<&'a str>,
    pub points: f64,
    pub max_points: f64,
    pub pending_points: f64,
    pub unchecked_points: f64,
    pub provisional: bool,
    /// What was graded, on what, and when.
    pub facts: Vec<Fact>,
    pub checked_on: String,
    pub criteria: Vec<CriterionView<'a>>,
    /// The characters of the longest criterion id.
    pub id_width: usize,
    pub deductions: &'a [Deduction],
    /// Findings under no criterion.
    pub findings: Vec<FindingView>,
    /// What a reader of the points must know.
    pub warnings: Vec<String>,
    pub notes: &'a [String],
    /// The footnote to the findings that are `relayed`, if there are any.
    pub relayed: Option<&'static str>,
    pub comment: Option<&'a str>,
    pub line_comments: Vec<LineCommentView<'a>>,
    pub write_up: Option<&'a WriteUp>,
    pub patch: Option<&'a Patched>,
    pub measurements: Vec<Table>,
}

#[derive(Serialize)]
pub struct LineCommentView<'a> {
    pub file: &'a str,
    /// Its number, and what it read.
    pub line: Line,
    pub text: &'a str,
    pub by: &'a str,
    /// It is about an earlier version of the hand-in.
    pub earlier: bool,
}

#[derive(Serialize)]
pub struct Fact {
    pub label: &'static str,
    pub value: String,
}

#[derive(Serialize)]
pub struct CriterionView<'a> {
    pub id: &'a str,
    pub title: &'a str,
    pub manual: bool,
    pub status: Status,
    pub points: f64,
    pub max_points: f64,
    /// "2 / 2", with a sign in place of points that are not decided.
    pub score: String,
    pub reason: Option<Reason>,
    pub summary: &'a str,
    /// The line that the summary speaks of.
    pub at: Option<&'a Location>,
    /// The summary is the message of a finding that is `relayed`.
    pub relayed: bool,
    /// Those that no earlier criterion shows.
    pub findings: Vec<FindingView>,
    pub findings_left_out: usize,
    /// Those that no earlier criterion shows.
    pub jobs: Vec<&'a JobDiagram>,
    /// The earlier criteria that show its other findings or its trouble.
    pub see: Vec<&'a str>,
    pub trouble: Option<&'a Trouble>,
    pub reproduce: Option<&'a str>,
    pub mark: Option<&'a Mark>,
}

impl<'a> ReportView<'a> {
    pub fn of(graded: &'a Graded, snapshot: Option<&Snapshot>) -> Self {
        let source = snapshot.and_then(|snapshot| as_graded(graded, snapshot));
        let mut sources = Sources::new(source.as_deref());
        let under_criteria = || graded.criteria.iter().flat_map(|criterion| &criterion.findings);
        let others = graded.findings.iter().filter(|own| !under_criteria().any(|other| same_mistake(own, other)));
        let mut measured: Vec<_> = Vec::new();
        for table in graded.criteria.iter().flat_map(|criterion| &criterion.measurements) {
            if !measured.contains(&table) {
                measured.push(table);
            }
        }
        Self {
            assignment: &graded.assignment,
            title: &graded.title,
            student: &graded.student,
            name: graded.name.as_deref(),
            points: graded.points,
            max_points: graded.max_points,
            pending_points: graded.points_to_come(),
            unchecked_points: graded.unchecked_points,
            provisional: graded.is_provisional(),
            facts: facts(graded),
            checked_on: checked_on(graded),
            criteria: criteria(graded, &mut sources),
            id_width: graded.criteria.iter().map(|criterion| criterion.id.chars().count()).max().unwrap_or(0),
            deductions: &graded.scoring.deductions,
            findings: others.take(MOST_FINDINGS).map(|finding| FindingView::of(finding, &[], &mut sources)).collect(),
            warnings: warnings(graded),
            notes: &graded.notes,
            relayed: under_criteria().chain(&graded.findings).any(|finding| finding.relayed).then_some(RELAYED),
            comment: graded.scoring.comment.as_deref(),
            line_comments: line_comments(graded),
            write_up: graded.write_up.as_ref(),
            patch: graded.scoring.patch.as_ref(),
            measurements: measured.into_iter().map(Table::of).collect(),
        }
    }
}

fn line_comments(graded: &Graded) -> Vec<LineCommentView<'_>> {
    let lists = [(&graded.scoring.line_comments, false), (&graded.scoring.earlier_line_comments, true)];
    let views = lists.into_iter().flat_map(|(list, earlier)| {
        list.iter().map(move |one| {
            let line = code::lines([one.code.as_str()], one.line as usize).pop().unwrap_or_default();
            LineCommentView { file: &one.file, line, text: &one.text, by: &one.by, earlier }
        })
    });
    views.collect()
}

/// The source that the findings' line numbers refer to.
pub fn as_graded<'s>(graded: &Graded, snapshot: &'s Snapshot) -> Option<Cow<'s, Snapshot>> {
    match &graded.scoring.patch {
        Some(patch) => apply_diff(snapshot, &patch.diff).ok().map(Cow::Owned),
        None => Some(Cow::Borrowed(snapshot)),
    }
}

pub fn score(criterion: &CriterionResult) -> String {
    let points = match criterion.status {
        Status::Pending if criterion.points == 0.0 => "–".into(),
        Status::Unchecked if criterion.points == 0.0 => "?".into(),
        _ => number(criterion.points),
    };
    format!("{points} / {}", number(criterion.max_points))
}

fn criteria<'a>(graded: &'a Graded, sources: &mut Sources) -> Vec<CriterionView<'a>> {
    let mut views: Vec<CriterionView> = Vec::new();
    // Each finding shown so far, with its criterion's and its own position in `views`.
    let mut shown: Vec<(&Finding, usize, usize)> = Vec::new();
    for criterion in &graded.criteria {
        let mut view = CriterionView::bare(criterion, graded.scoring.marks.get(&criterion.id));
        for (finding, folded) in causes::groups(&criterion.findings) {
            let earlier = shown.iter().find(|(other, owner, _)| *owner < views.len() && same_mistake(finding, other));
            if let Some(&(_, owner, position)) = earlier {
                push_new(&mut views[owner].findings[position].criteria, criterion.id.clone());
                push_new(&mut view.see, views[owner].id);
            } else if view.findings.len() < MOST_FINDINGS {
                let alike = view.findings.iter().filter(|other| !other.brief && other.reason == finding.reason).count();
                let brief = alike >= MOST_IN_FULL || adds_little(finding, shown.iter().map(|(other, ..)| *other));
                shown.push((finding, views.len(), view.findings.len()));
                let criteria = vec![criterion.id.clone()];
                view.findings.push(FindingView { criteria, brief, ..FindingView::of(finding, folded, sources) });
            } else {
                view.findings_left_out += 1 + folded.len();
            }
        }
        if let Some(earlier) = views.iter().find(|earlier| view.trouble.is_some() && earlier.trouble == view.trouble) {
            view.trouble = None;
            push_new(&mut view.see, earlier.id);
        }
        let is_new = |job: &&JobDiagram| views.iter().all(|earlier| !earlier.jobs.contains(job));
        view.jobs = criterion.jobs.iter().filter(is_new).collect();
        views.push(view);
    }
    views
}

fn push_new<T: PartialEq>(list: &mut Vec<T>, item: T) {
    if !list.contains(&item) {
        list.push(item);
    }
}

impl<'a> CriterionView<'a> {
    fn bare(criterion: &'a CriterionResult, mark: Option<&'a Mark>) -> Self {
        Self {
            id: &criterion.id,
            title: &criterion.title,
            manual: criterion.manual,
            status: criterion.status,
            points: criterion.points,
            max_points: criterion.max_points,
            score: score(criterion),
            reason: criterion.reason,
            summary: if criterion.manual && mark.is_some() { "" } else { &criterion.summary },
            at: criterion.summarised().and_then(|finding| finding.at.as_ref()),
            relayed: criterion.summarised().is_some_and(|finding| finding.relayed),
            findings: Vec::new(),
            findings_left_out: 0,
            jobs: Vec::new(),
            see: Vec::new(),
            trouble: criterion.trouble.as_ref().filter(|_| criterion.status == Status::Unchecked),
            reproduce: criterion.reproduce.as_deref().filter(|_| criterion.status != Status::Passed),
            mark,
        }
    }
}

fn checked_on(graded: &Graded) -> String {
    match graded.backend {
        Backend::Gpu => graded.device.clone(),
        Backend::Sim if graded.device.to_lowercase().contains("simulat") => graded.device.clone(),
        Backend::Sim => format!("simulated {}", graded.device),
    }
}

/// A moment in the course's time zone, or else in UTC.
pub fn time(graded: &Graded, moment: Timestamp) -> String {
    // A hand-in and its deadline within one minute would look the same.
    let (handed_in, deadline) = graded.submission.as_ref().map_or((None, None), |it| (it.handed_in_at, it.deadline));
    let is_close = handed_in
        .zip(deadline)
        .is_some_and(|(a, b)| [a, b].contains(&moment) && a.as_second().abs_diff(b.as_second()) < 60);
    let form = if is_close { "%Y-%m-%d %H:%M:%S %Z" } else { "%Y-%m-%d %H:%M %Z" };
    let zone = graded.submission.as_ref().and_then(|submission| TimeZone::get(submission.time_zone.as_ref()?).ok());
    moment.to_zoned_datetime(zone.unwrap_or(TimeZone::UTC)).strftime(form).to_string()
}

fn facts(graded: &Graded) -> Vec<Fact> {
    let submission = graded.submission.clone().unwrap_or_default();
    let beside = |main: String, aside: Option<String>| aside.map_or(main.clone(), |aside| format!("{main} ({aside})"));
    let commit = graded.commit.as_ref().map(|commit| beside(commit.chars().take(12).collect(), graded.git_ref.clone()));
    let known_by = submission.time_source.map(|source| format!("going by {source}"));
    let extension = submission.extended.then(|| "extended".to_owned());
    let review = submission.review_requested.map(|asked| format!("{}review requested", if asked { "" } else { "no " }));
    let facts = [
        ("Hand-in", Some(graded.origin.clone()).filter(|origin| !origin.is_empty())),
        ("Commit", commit),
        ("Team", submission.team),
        ("Pull request", submission.pull_request.map(|request| beside(format!("#{}", request.number), review))),
        ("Handed in", submission.handed_in_at.map(|moment| beside(time(graded, moment), known_by))),
        ("Deadline", submission.deadline.map(|moment| beside(time(graded, moment), extension))),
        ("Days late", (submission.days_late > 0).then(|| submission.days_late.to_string())),
        ("Slip days", submission.slip_days.map(|slip| format!("{} used, of {} available", slip.used, slip.available))),
        ("Lateness", submission.decision),
        ("Checked on", Some(beside(checked_on(graded), graded.nvcc.as_ref().map(|nvcc| format!("nvcc {nvcc}"))))),
        ("Graded", Some(beside(time(graded, graded.graded_at), Some(format!("grade {}", graded.grader))))),
    ];
    facts.into_iter().filter_map(|(label, value)| Some(Fact { label, value: value? })).collect()
}

fn warnings(graded: &Graded) -> Vec<String> {
    let scoring = &graded.scoring;
    let mut warnings = Vec::new();
    if let Some(held) = &scoring.held {
        let points = number(held.points);
        warnings.push(format!("This is the released result. A later change would make it {points}, once accepted."));
    }
    if let Some(trouble) = &scoring.failed_regrade {
        let remedy = trouble.remedy.as_ref().map(|remedy| format!(" ({remedy})")).unwrap_or_default();
        warnings.push(format!("Earlier verdicts stand, because the last regrade failed: {}{remedy}", trouble.what));
    }
    if graded.has_stale_marks() {
        warnings.push("The hand-in, or a criterion's maximum, changed after it was marked.".into());
    }
    if let Some(ruling) = scoring.ruling.as_ref().filter(|ruling| !ruling.applied || ruling.comment.is_some()) {
        let comment = ruling.comment.as_ref().map_or(".".into(), |comment| format!(": {comment}"));
        let verb = if ruling.applied { "applied" } else { "waived" };
        warnings.push(format!("{} {verb} the write-up rule{comment}", ruling.by));
    }
    if let Some(write_up) = graded.write_up.as_ref().filter(|_| graded.write_up_needs_a_look()) {
        warnings.push(format!("A marker will judge the write-up: {}", write_up.summary));
    }
    if graded.basis.needs_gpu {
        let sequel = if scoring.without_gpu { "; this course is graded without them" } else { "" };
        warnings.push(format!("The cases that only a GPU can run have not run{sequel}."));
    }
    // The rest of what can be open has its own place in a report.
    let is_told_here = |open: &&Open| {
        open.is_about_time()
            || matches!(open, Open::Damaged | Open::Outdated | Open::NotDue | Open::UnknownRequests | Open::OtherBranch)
    };
    warnings.extend(
        scoring.open.iter().filter(is_told_here).map(|open| format!("This is not final: {}.", open.describe())),
    );
    let rivals = graded.better_versions().filter(|rival| scoring.open.contains(&rival.doubt));
    warnings.extend(
        rivals.map(|it| format!("Commit {:.10} of {} was not graded, and may earn more.", it.commit, it.label)),
    );
    warnings
}
