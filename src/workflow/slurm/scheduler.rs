//! `sbatch`, `squeue` and `scancel`.

use crate::util::command::output;
use crate::util::error::{Error, OrTrouble, Trouble};
use std::collections::BTreeMap;
use std::fmt;
use std::io::{self, ErrorKind, Seek, Write};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, Output};

/// What sbatch says when the controller is at fault, and not the request.
const UNREACHABLE: [&str; 3] = ["Unable to contact slurm controller", "Socket timed out", "temporarily unable"];

pub struct Scheduler {
    /// For sbatch. Of two that conflict, the later wins.
    pub options: Vec<String>,
}

pub(super) struct Job {
    id: String,
    /// With `--clusters`, the same id may belong to another job on the cluster that we stand on.
    cluster: Option<String>,
}

impl Job {
    /// From `sbatch --parsable`, which prints `ID` or `ID;CLUSTER`. A site's wrapper may print more before it.
    fn parse(printed: &str) -> Option<Self> {
        printed.lines().rev().find_map(|line| {
            let (id, cluster) = line.trim().split_once(';').unwrap_or((line.trim(), ""));
            let cluster = (!cluster.is_empty()).then(|| cluster.to_owned());
            id.parse::<u64>().is_ok().then(|| Self { id: id.to_owned(), cluster })
        })
    }

    /// What leads squeue and scancel to its cluster.
    fn cluster_option(&self) -> Option<String> {
        self.cluster.as_ref().map(|cluster| format!("--clusters={cluster}"))
    }
}

impl fmt::Display for Job {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.id)?;
        self.cluster.iter().try_for_each(|cluster| write!(f, " on {cluster}"))
    }
}

/// In a process group of its own, so that Ctrl-C cannot end sbatch before it has told the job's id.
fn command(program: &str) -> Command {
    let mut command = Command::new(program);
    command.process_group(0);
    command
}

fn complaint(output: &Output) -> String {
    String::from_utf8_lossy(&output.stderr).trim().to_owned()
}

impl Scheduler {
    /// Fails unless Slurm would take the job, so that a wrong partition shows before a class is fetched.
    pub fn try_out(&self) -> Result<(), Error> {
        self.sbatch(&["--test-only".into()], "#!/bin/sh\n:\n").map(drop)
    }

    /// `%a` in `log` stands for the task's number.
    pub(super) fn submit(&self, script: &str, tasks: usize, log: &Path) -> Result<Job, Error> {
        let fixed = ["--parsable".into(), format!("--array=0-{}", tasks - 1), format!("--output={}", log.display())];
        let printed = self.sbatch(&fixed, script)?;
        let unclear = || Trouble::new(format!("sbatch named no job: {printed}")).remedy("look for it with squeue");
        Ok(Job::parse(&printed).ok_or_else(unclear)?)
    }

    fn sbatch(&self, fixed: &[String], script: &str) -> Result<String, Error> {
        let run = || -> io::Result<Output> {
            let mut input = tempfile::tempfile()?;
            input.write_all(script.as_bytes())?;
            input.rewind()?;
            output(command("sbatch").args(&self.options).args(fixed).stdin(input))
        };
        let output = match run() {
            Err(error) if error.kind() == ErrorKind::NotFound => {
                return Err(Error::usage(
                    "there is no sbatch here\n  remedy: run this on a cluster's login node, or without --slurm",
                ));
            }
            other => other.or_trouble("run sbatch")?,
        };
        let said = complaint(&output);
        if output.status.success() {
            Ok(String::from_utf8_lossy(&output.stdout).into_owned())
        } else if UNREACHABLE.iter().any(|words| said.contains(words)) {
            Err(Trouble::new(format!("Slurm does not answer: {said}")).remedy("repeat the command later").into())
        } else {
            let remedy = "check --partition, --account, --gres, --jobs and --sbatch against the site's rules";
            Err(Error::usage(format!("Slurm refuses the job:\n{said}\n  remedy: {remedy}")))
        }
    }

    /// What the job's tasks are doing, in words; `None` once all have left the queue.
    pub(super) fn activity(&self, job: &Job) -> Result<Option<String>, Trouble> {
        let mut squeue = command("squeue");
        // The user's own filters would hide tasks that are alive.
        for (name, _) in std::env::vars_os().filter(|(name, _)| name.to_string_lossy().starts_with("SQUEUE_")) {
            squeue.env_remove(name);
        }
        squeue.args(["--noheader", "--array", "--format=%T %r", "--jobs", &job.id]).args(job.cluster_option());
        let output = output(&mut squeue).or_trouble("run squeue")?;
        match complaint(&output) {
            _ if output.status.success() => Ok(summary(&String::from_utf8_lossy(&output.stdout))),
            // The controller forgets a job some minutes after its end.
            said if said.contains("Invalid job id") => Ok(None),
            said => Err(Trouble::new(format!("squeue failed: {said}"))),
        }
    }

    pub(super) fn cancel(&self, job: &Job) -> Result<(), Trouble> {
        let args = Vec::from_iter(job.cluster_option().into_iter().chain([job.id.clone()]));
        let output = output(command("scancel").args(&args)).or_trouble("run scancel")?;
        let failed = || Trouble::new(format!("job {job} may still run: {}", complaint(&output)));
        output
            .status
            .success()
            .then_some(())
            .ok_or_else(|| failed().remedy(format!("run `scancel {}`", args.join(" "))))
    }
}

fn summary(listing: &str) -> Option<String> {
    let mut counts = BTreeMap::<String, usize>::new();
    // Older versions name the cluster in spite of `--noheader`.
    for (state, reason) in
        listing.lines().filter(|line| !line.starts_with("CLUSTER: ")).filter_map(|line| line.split_once(' '))
    {
        let reason = if reason == "None" { String::new() } else { format!(" ({reason})") };
        *counts.entry(state.to_lowercase() + &reason).or_default() += 1;
    }
    let parts = Vec::from_iter(counts.iter().map(|(state, count)| format!("{count} {state}")));
    (!parts.is_empty()).then(|| parts.join(", "))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_id_is_found_among_a_sites_own_words() {
        let job = |printed| Job::parse(printed).map(|job| job.to_string()).unwrap_or_default();
        assert_eq!(["17\n", "Your quota: 3\n17;west\n", "queued"].map(job), ["17", "17 on west", ""]);
    }

    #[test]
    fn the_summary_says_why_tasks_wait() {
        let listing = "RUNNING None\nPENDING Resources\nPENDING Resources\n";
        assert_eq!([listing, ""].map(summary), [Some("2 pending (Resources), 1 running".into()), None]);
    }
}
