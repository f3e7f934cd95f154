//! `grade ci`: the student's check as a job of GitHub Actions or GitLab CI.

use super::check::{Checker, Request, Work, worse};
use super::options::{CheckArgs, CourseArgs, MachineArgs};
use super::results_folder::{print, say, warn};
use crate::gradebook::export::{self, junit};
use crate::gradebook::gate::Purpose;
use crate::intake::course::host::Posted;
use crate::intake::source::kinds;
use crate::model::result::Graded;
use crate::util::error::{Error, Exit, OrTrouble, Trouble};
use crate::util::files;
use crate::workflow::student::Repository;
use crate::workflow::student::ci::{self, Annotations, COMMENT_BYTES, Job, SUMMARY_BYTES, Service};
use std::io::Write;
use std::path::{Path, PathBuf};

#[derive(clap::Args)]
pub struct Args {
    /// The assignment's id [default: the starter repository's]
    #[arg(long, value_name = "ID")]
    assignment: Option<String>,
    /// Keep one comment on the pull request up to date, with GITHUB_TOKEN or GITLAB_TOKEN
    #[arg(long)]
    comment: bool,
    /// Where results and reports go [default: grades/ID]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    #[command(flatten)]
    course: CourseArgs,
    #[command(flatten)]
    checks: CheckArgs,
    #[command(flatten)]
    machine: MachineArgs,
}

pub fn run(args: Args) -> Result<Exit, Error> {
    let outside = || Error::usage("this is no job of GitHub Actions or GitLab CI\n  remedy: run plain `grade` here");
    let (job, repository) = (Job::detect()?.ok_or_else(outside)?, Repository::around(Path::new(".")));
    let request = Request {
        assignment: args.assignment.as_deref(),
        git_ref: own_commit(&job, repository.as_ref())?,
        pull_request: None,
        out: args.out.as_deref(),
        course: &args.course,
        checks: &args.checks,
        machine: &args.machine,
    };
    let (works, mut exit, mut annotations) = (Work::find(&request)?, Exit::Success, Annotations::default());
    // Hosts show only the first annotations and so much of a summary, so the latest assignment comes first.
    for work in works.iter().rev() {
        work.with_checker(&request, |checker| {
            let (graded, snapshot) = checker.check()?;
            let report = checker.pipeline.reports.markdown(&graded, snapshot.as_ref())?;
            annotations.append(annotate(work, &graded));
            publish(&job, checker, &graded, &report)?;
            if args.comment {
                comment(&job, &graded, &report)?;
            }
            exit = worse(exit, ci::exit(&graded, &work.assignment));
            Ok(())
        })?;
    }
    match (job.service, works.first()) {
        (Service::Github, _) => print(annotations.commands().as_bytes())?,
        (Service::Gitlab, Some(work)) => {
            let folder = if work.is_of_a_term() { work.results(&request) } else { work.out(&request) };
            files::write_public(&folder.join("code-quality.json"), &annotations.code_quality()?)?;
        }
        (Service::Gitlab, None) => {}
    }
    Ok(exit)
}

fn annotate(Work { root, .. }: &Work, graded: &Graded) -> Annotations {
    let inside = Repository::around(root).map(|repository| repository.inside).unwrap_or_default();
    Annotations::of(graded, |file| kinds::join(&inside, file).filter(|_| root.join(file).is_file()))
}

/// The head of the pull request, if something else is checked out.
fn own_commit<'a>(job: &'a Job, repository: Option<&Repository>) -> Result<Option<&'a str>, Error> {
    match job.head.as_deref().zip(repository) {
        Some((head, repository)) if !repository.has_commit(head) => Err(Error::usage(format!(
            "the checkout lacks the pull request's own commit {head}\n  \
             remedy: check that commit out, as the starter's workflow does, or fetch more history"
        ))),
        Some((head, repository)) if repository.head().as_deref() != Some(head) => Ok(Some(head)),
        _ => Ok(None),
    }
}

/// Shows the result in the ways that need no token.
fn publish(job: &Job, checker: &Checker, graded: &Graded, report: &str) -> Result<(), Error> {
    if job.service == Service::Gitlab {
        let store = checker.pipeline.store;
        let options =
            export::Options { student: Some(graded.student.clone()), purpose: Purpose::Advice, ..Default::default() };
        files::write_public(&store.out().join("junit.xml"), &export::export(store, junit::FORMAT, &options)?.bytes)?;
    }
    Ok(job.summary_file.iter().try_for_each(|path| append_summary(path, report))?)
}

fn append_summary(path: &Path, report: &str) -> Result<(), Trouble> {
    let append = || {
        let mut file = std::fs::File::options().create(true).append(true).open(path)?;
        let room = SUMMARY_BYTES.saturating_sub(file.metadata()?.len() as usize);
        file.write_all(ci::summary(report, room).as_bytes())
    };
    append().or_trouble("write the job's summary")
}

/// The job's status is about the work, so a comment that cannot be posted does not change it.
fn comment(job: &Job, graded: &Graded, report: &str) -> Result<(), Error> {
    match job.comment(&graded.assignment, &ci::summary(report, COMMENT_BYTES)) {
        Ok(None) => say("comment: none, since this job belongs to no pull request"),
        Ok(Some(Posted::Created)) => say("comment: posted"),
        Ok(Some(Posted::Updated)) => say("comment: updated"),
        Ok(Some(Posted::ReadOnly)) => say("comment: none, since the token may only read, as a fork's does"),
        Err(trouble) => {
            warn(&format!("no comment was posted: {trouble}"));
            Ok(())
        }
    }
}
