//! The caller's handle on a running program.

use super::plan::{self, CONTROL_FD, Plan, Report, Stream};
use super::{CHANNEL_FD, Captured, Finished, spawn};
use crate::util::command::Running;
use crate::util::error::{OrTrouble, Trouble};
use rustix::process::{Pid, Signal, WaitOptions};
use std::io::{self, BufReader, Read};
use std::net::Shutdown;
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::path::Path;

const HEAR: &str = "hear from the sandbox's helper";

/// Dropping it kills the program and waits until all its processes are gone.
#[derive(Debug)]
pub struct Child {
    helper: Pid,
    control: BufReader<UnixStream>,
    channel: Option<UnixStream>,
    /// The program's process group while it runs outside a process namespace.
    group: Option<Pid>,
    ended: bool,
    logged: Option<Running>,
}

impl Child {
    pub(super) fn start(helper: &Path, plan: &Plan, logged: Option<Running>) -> Result<Self, Trouble> {
        let mut child = Self::start_helper(helper, plan)
            .or_trouble(format_args!("start the sandbox's helper {}", helper.display()))?;
        plan::send(child.control.get_ref(), plan).or_trouble("instruct the sandbox's helper")?;
        match child.next_report()? {
            Report::Started { group } => child.group = group.and_then(Pid::from_raw),
            other => return Err(unexpected(other)),
        }
        child.logged = logged;
        Ok(child)
    }

    fn start_helper(helper: &Path, plan: &Plan) -> io::Result<Self> {
        let (control, their_control) = UnixStream::pair()?;
        let (channel, their_channel) = UnixStream::pair()?;
        let helper =
            spawn::helper(helper, &[(their_channel.as_fd(), CHANNEL_FD), (their_control.as_fd(), CONTROL_FD)])?;
        let channel = plan.channel.then_some(channel);
        Ok(Self { helper, control: BufReader::new(control), channel, group: None, ended: false, logged: None })
    }

    pub fn take_channel(&mut self) -> Option<UnixStream> {
        self.channel.take()
    }

    /// Kills the program and all that it started. [`Child::wait`] then gives `End::Signalled(9)`.
    pub fn kill(&self) {
        // This fails only if the helper has gone already.
        let _ = self.control.get_ref().shutdown(Shutdown::Write);
    }

    /// Returns when the program and all that it started are gone.
    pub fn wait(mut self) -> Result<Finished, Trouble> {
        self.channel = None;
        match self.next_report()? {
            Report::Ended { end, cpu, streams: [stdout, stderr] } => {
                Ok(Finished { end, cpu, stdout: self.read_stream(stdout)?, stderr: self.read_stream(stderr)? })
            }
            other => Err(unexpected(other)),
        }
    }

    fn next_report(&mut self) -> Result<Report, Trouble> {
        let report = plan::receive(&mut self.control);
        if let (Err(_), Some(group)) = (&report, self.group) {
            // Something killed the helper, so the cleaning up falls to us.
            let _ = rustix::process::kill_process_group(group, Signal::KILL);
        }
        self.ended = !matches!(report, Ok(Report::Started { .. }));
        match (self.logged.take(), &report) {
            (Some(logged), Ok(Report::Ended { end, .. })) => logged.ended(end),
            (Some(logged), _) => logged.ended("was lost by the sandbox"),
            (None, _) => {}
        }
        report.or_trouble(HEAR)
    }

    fn read_stream(&mut self, stream: Stream) -> Result<Captured, Trouble> {
        let mut bytes = vec![0; stream.length];
        self.control.read_exact(&mut bytes).or_trouble(HEAR)?;
        Ok(Captured { bytes, cut: stream.cut })
    }
}

fn unexpected(report: Report) -> Trouble {
    match report {
        Report::Failed(trouble) => trouble,
        other => Trouble::new(format!("the sandbox's helper spoke out of turn: {other:?}")),
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        if !self.ended {
            self.logged.take().into_iter().for_each(|logged| logged.ended("was no longer needed, and stopped"));
            self.kill();
            let _ = self.next_report();
        }
        // The kernel takes a while to dismantle namespaces, and nobody needs to wait for that.
        let helper = self.helper;
        let _ = std::thread::Builder::new().spawn(move || rustix::process::waitpid(Some(helper), WaitOptions::empty()));
    }
}
