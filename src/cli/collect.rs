//! `grade collect`: pins and archives what everyone has handed in.

use super::options::CourseArgs;
use super::results_folder::warn;
use crate::gradebook::export::naming;
use crate::intake::course::{self, Class, Collected, Collector, Course, Group, Refresh, deadline};
use crate::intake::source::{NotFetched, Place};
use crate::model::result::Open;
use crate::util::error::{Error, Exit};
use jiff::{SignedDuration, Timestamp};
use std::collections::BTreeSet;
use std::path::PathBuf;

/// A deadline this near is waited for unasked, as it is when `cron` starts the command at 23:59.
const NEAR: SignedDuration = SignedDuration::from_secs(60);
/// With this much time left, a first look shows early whether the repositories can be read.
const FAR: SignedDuration = SignedDuration::from_mins(15);

#[derive(clap::Args)]
pub struct Args {
    #[arg(long, value_name = "ID")]
    assignment: String,
    #[command(flatten)]
    course: CourseArgs,
    /// For a round of resubmissions, its folder of results, such as grades/04-resubmission
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Only this student, and their team
    #[arg(long, value_name = "ID")]
    student: Vec<String>,
    /// Make this branch, tag or commit count for the student, whatever the rules would choose
    #[arg(long = "ref", value_name = "NAME", requires = "student")]
    git_ref: Option<String>,
    /// Undo --ref
    #[arg(long, requires = "student", conflicts_with = "git_ref")]
    unpin: bool,
    /// Wait for each deadline that lies ahead, and look as it passes, which proves who was on time
    #[arg(long, conflicts_with_all = ["git_ref", "unpin"])]
    wait: bool,
    /// Go by today's teams, and not by those that were recorded when the deadline passed
    #[arg(long)]
    regroup: bool,
    /// Confirm the teams that were recorded, after the roster has got new ones for a later assignment
    #[arg(long, conflicts_with = "regroup")]
    keep_teams: bool,
}

pub fn run(args: Args) -> Result<Exit, Error> {
    let catalog = args.course.open()?;
    let assignment = catalog.assignment(&args.assignment)?;
    let class = match (args.regroup, args.keep_teams) {
        (true, _) => Class::Regrouped,
        (_, true) => Class::KeptTeams,
        _ => Class::Own,
    };
    let course = Course::open(args.course.folder(), &catalog, &assignment.id, args.out.as_deref(), class)?;
    if args.out.is_some() && !course.is_a_resubmission() {
        let round = course::rounds::name(&assignment.id, 1);
        return Err(Error::usage(format!(
            "--out names no round of resubmissions\n  remedy: leave it out, or give \"{round}\" a deadline and name grades/{round}"
        )));
    }
    course.warnings.iter().for_each(|warning| warn(warning));
    let selection = course::selection(&assignment, Some(&course.settings));
    let collector = Collector { course: &course, selection: &selection, deciding: None };
    let refresh = match (&args.git_ref, args.unpin) {
        (Some(name), _) => Refresh::Pin(name),
        (None, true) => Refresh::Unpin,
        (None, false) => Refresh::Always,
    };
    let groups = course.groups(&args.student)?;
    let everyone = match refresh {
        Refresh::Always => collect_in_time(&collector, &groups, if args.wait { SignedDuration::MAX } else { NEAR })?,
        _ => collector.collect_all(&groups, refresh)?,
    };
    let width = groups.iter().map(|group| group.name.chars().count()).max().unwrap_or(0);
    let mut exit = Exit::Success;
    for (group, collected) in groups.iter().zip(&everyone) {
        let outcome = collector.archive(group, &collected.place);
        if matches!(outcome, Err(NotFetched::Trouble(_))) {
            exit = Exit::Unchecked;
        }
        let line = outcome.map_or_else(|why| why.to_string(), |()| summary(collected, &course));
        // Branch names and servers' messages are not ours.
        let line = line.replace(|c: char| c.is_control() && c != '\n', "");
        anstream::println!("{:width$}  {line}", group.name);
    }
    if let Some(variable) = course.missing_token() {
        warn(&format!("{variable} is not set, so the host was not asked for pull requests or push times"));
    }
    let unlisted = Vec::from_iter(groups.iter().filter_map(|group| Some((&*group.name, course.why_no_pushes(group)?))));
    if let Some(line) =
        naming("the host did not list the pushes", &Vec::from_iter(unlisted.iter().map(|(name, _)| *name)))
    {
        warn(&format!("{line}; check that the token may read a repository's activity ({})", unlisted[0].1));
    }
    for open in [Open::NoDeadline, Open::UnprovenTime, Open::UnknownTime, Open::OtherBranch] {
        let affected = groups.iter().zip(&everyone).filter(|(_, one)| {
            one.submission.doubts.contains(&open) || one.submission.rivals.iter().any(|rival| rival.doubt == open)
        });
        let names: Vec<&str> = affected.map(|(group, _)| group.name.as_str()).collect();
        let line = naming(open.describe(), &names);
        line.iter()
            .for_each(|line| warn(&format!("{line}; `grade --assignment {}` says how to settle it", assignment.id)));
    }
    Ok(exit)
}

/// Those whose deadline is at most `patience` away are collected as it passes, and the others now.
fn collect_in_time(collector: &Collector, groups: &[Group], patience: SignedDuration) -> Result<Vec<Collected>, Error> {
    let (course, start) = (collector.course, Timestamp::now());
    let is_awaited = |end: &Timestamp| end.as_second() >= start.as_second() && end.duration_since(start) <= patience;
    let ends: Vec<_> =
        groups.iter().map(|group| course.deadline(group).map(|it| it.end()).filter(is_awaited)).collect();
    let mut everyone = vec![None; groups.len()];
    let mut collect = |is_due: &dyn Fn(Option<Timestamp>) -> bool, refresh| -> Result<(), Error> {
        let due: Vec<usize> = (0..groups.len()).filter(|&at| is_due(ends[at])).collect();
        let found = collector.collect_all(&Vec::from_iter(due.iter().map(|&at| groups[at].clone())), refresh)?;
        for (at, collected) in due.into_iter().zip(found) {
            if let (Some(_), Refresh::Always, Place::Nowhere { why: NotFetched::Trouble(trouble), .. }) =
                (ends[at], refresh, &collected.place)
            {
                warn(&format!("{}: {}", groups[at].name, trouble.what));
            }
            everyone[at] = Some(collected);
        }
        Ok(())
    };
    collect(&|end| end.is_none_or(|end| end.duration_since(start) > FAR), Refresh::Always)?;
    for end in BTreeSet::from_iter(ends.iter().flatten().copied()) {
        anstream::eprintln!("waiting for the deadline at {}", deadline::show(end, &course.zone));
        // Short naps go by the clock even if the machine is suspended in between.
        while Timestamp::now().as_second() <= end.as_second() {
            std::thread::sleep(std::time::Duration::from_millis(200));
        }
        collect(&|own| own == Some(end), Refresh::AtDeadline(end))?;
    }
    Ok(everyone.into_iter().flatten().collect())
}

fn summary(collected: &Collected, course: &Course) -> String {
    let (Place::Commit { commit, label, .. }, Some(at)) = (&collected.place, collected.submission.handed_in_at) else {
        return "archived; it is no repository, so its time is not known".into();
    };
    let submission = &collected.submission;
    let standing = match submission.days_late {
        0 if submission.deadline.is_none() => "no deadline".to_owned(),
        0 => "on time".to_owned(),
        1 => "1 day late".to_owned(),
        days => format!("{days} days late"),
    };
    let slipped = format!(", slip days used: {}", submission.slip_days.map_or(0, |slip| slip.used));
    let remarks = [
        (submission.doubts.contains(&Open::UnprovenTime), " (unproven)"),
        (submission.slip_days.is_some_and(|slip| slip.used > 0), &slipped),
        (submission.extended, ", extended"),
        (submission.review_requested == Some(false), ", no review requested"),
    ];
    let remarks: String = remarks.iter().filter(|(applies, _)| *applies).map(|(_, remark)| *remark).collect();
    let (time, source) = (deadline::show(at, &course.zone), submission.time_source.as_deref().unwrap_or_default());
    format!("{commit:.10}  {label}  {standing}{remarks}  {time}, going by {source}")
}
