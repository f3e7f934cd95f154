//! Starts a worker in the sandbox and talks to it.

use super::protocol::{self, Call, Order, Reply, Setup};
use super::vetting::Vetting;
use crate::compile::toolchain::Tool;
use crate::execute::cudart::Device;
use crate::model::evidence::advice;
use crate::sandbox::{Child, End, Finished, Job, Limits, Sandbox};
use crate::util::error::{OrTrouble, Trouble};
use crate::util::scratch::Scratch;
use std::io;
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};

pub(super) const REQUESTS_FILE: &str = "requests";
pub(super) const REPLIES_FILE: &str = "replies";
const MOST_LOG_BYTES: u64 = 256 << 20;

#[derive(Clone)]
pub struct Launcher {
    pub sandbox: Sandbox,
    /// The `grade` binary.
    pub program: PathBuf,
}

/// One of NVIDIA's tools, to run the worker under.
pub struct Wrapper<'a> {
    pub tool: &'a Tool,
    pub args: &'a [&'a str],
    /// The file in the working folder that the arguments make the tool write.
    pub log: &'a str,
}

/// Where a program finds its files.
#[derive(Clone, Copy)]
pub struct Folder<'a> {
    /// It may write here.
    pub working: &'a Path,
    /// It may read all of this.
    pub top: &'a Path,
}

/// Whatever runs workers. The judge knows no other way to run student code, so a test can replay a recorded run.
pub trait Executor: Sync {
    /// Without a `folder`, the worker gets an empty one.
    fn start(&self, setup: &Setup, limits: &Limits, folder: Option<Folder>) -> Result<Box<dyn Session>, Trouble>;

    /// Makes `calls` under a tool, and gives the tool's log and what else was printed.
    fn run_under(
        &self,
        tool: &Wrapper,
        setup: &Setup,
        calls: &[Call],
        limits: &Limits,
    ) -> Result<(String, String), Trouble>;

    /// Whether code that runs under a tool can pass data to a later run under a tool.
    fn leaks_under_tools(&self) -> bool {
        false
    }
}

/// The judge's end of the line to one worker.
pub trait Session {
    /// A worker that has ended shows in [`Self::receive`], after anything it still had to say.
    fn call(&mut self, call: &Call);
    fn order(&mut self, order: Order, bytes: &[u8]);
    fn receive(&mut self, bytes: &mut Vec<u8>, max_bytes: usize) -> io::Result<Reply>;
    /// Closes the line and waits for the worker to end.
    fn finish(self: Box<Self>) -> Result<Finished, Trouble>;
}

struct Process {
    child: Child,
    channel: UnixStream,
    vetting: Vetting,
    _scratch: Scratch,
}

impl Launcher {
    fn job(&self, setup: &Setup, scratch: &Path, limits: &Limits) -> Job {
        let mut job = Job::new(self.program.clone(), scratch.to_owned());
        job.args = vec!["worker".into()];
        job.readable = vec![self.program.clone(), setup.library.clone(), setup.source_root.clone()];
        job.readable.extend(setup.curand.clone());
        if let Device::Gpu { libcudart, visible, .. } = &setup.device {
            job.gpu = true;
            job.env.extend(visible.iter().map(|visible| ("CUDA_VISIBLE_DEVICES".into(), visible.into())));
            // cuBLAS, cuFFT and cuRAND lie beside it.
            job.readable.extend(libcudart.parent().map(Path::to_owned));
        }
        job.limits = limits.clone();
        job
    }
}

impl Executor for Launcher {
    fn start(&self, setup: &Setup, limits: &Limits, folder: Option<Folder>) -> Result<Box<dyn Session>, Trouble> {
        let scratch = Scratch::new()?;
        let mut job = self.job(setup, folder.map_or(scratch.path(), |folder| folder.working), limits);
        job.readable.extend(folder.filter(|folder| folder.top != folder.working).map(|folder| folder.top.to_owned()));
        let mut child = self.sandbox.spawn(&Job { channel: true, ..job })?;
        let mut channel = child.take_channel().ok_or_else(|| Trouble::new("the sandbox gave the worker no channel"))?;
        let greeting =
            protocol::send(&mut channel, setup, &[]).and_then(|()| protocol::receive(&mut channel, &mut Vec::new(), 0));
        match greeting {
            Ok(Reply::Ready) => {
                Ok(Box::new(Process { child, channel, vetting: Vetting::new(&setup.source_root), _scratch: scratch }))
            }
            Ok(Reply::Trouble(trouble)) => Err(trouble),
            _ => {
                let finished = child.wait()?;
                Err(Trouble::new(format!(
                    "the worker did not start ({:?}): {}",
                    finished.end,
                    finished.stderr.text().trim()
                )))
            }
        }
    }

    fn run_under(
        &self,
        wrapper: &Wrapper,
        setup: &Setup,
        calls: &[Call],
        limits: &Limits,
    ) -> Result<(String, String), Trouble> {
        let scratch = Scratch::new()?;
        let mut requests = Vec::new();
        protocol::send(&mut requests, setup, &[])
            .and_then(|()| calls.iter().try_for_each(|call| protocol::send(&mut requests, call, &[])))
            .and_then(|()| std::fs::write(scratch.path().join(REQUESTS_FILE), requests))
            .or_trouble("write the worker's requests")?;
        let mut job = self.job(setup, scratch.path(), limits);
        job.shared_memory = true;
        let worker = std::mem::replace(&mut job.program, wrapper.tool.path.clone());
        job.args =
            wrapper.args.iter().map(Into::into).chain([worker.into(), "worker".into(), "--files".into()]).collect();
        job.readable.extend(wrapper.tool.readable.iter().cloned());
        let finished = self.sandbox.run(&job)?;
        if let End::Signalled(_) = finished.end {
            // Half a log would be read as the tool's figures.
            return Err(
                Trouble::new(format!("{} {}", wrapper.tool.path.display(), finished.end)).remedy(advice::GRADE_AGAIN)
            );
        }
        // Student code could have left a link in the log's place.
        let log = Some(scratch.path().join(wrapper.log))
            .filter(|log| log.symlink_metadata().is_ok_and(|found| found.is_file()));
        let log = log.filter(|log| log.metadata().is_ok_and(|found| found.len() <= MOST_LOG_BYTES));
        let log = log.and_then(|log| std::fs::read(log).ok()).unwrap_or_default();
        Ok((
            String::from_utf8_lossy(&log).into_owned(),
            format!("{}\n{}", finished.stdout.text(), finished.stderr.text()),
        ))
    }

    fn leaks_under_tools(&self) -> bool {
        self.sandbox.shares_memory_between_jobs()
    }
}

impl Session for Process {
    fn call(&mut self, call: &Call) {
        let _ = protocol::send(&mut self.channel, call, &[]);
    }

    fn order(&mut self, order: Order, bytes: &[u8]) {
        let _ = protocol::send(&mut self.channel, &order, bytes);
    }

    fn receive(&mut self, bytes: &mut Vec<u8>, max_bytes: usize) -> io::Result<Reply> {
        let mut reply = protocol::receive(&mut self.channel, bytes, max_bytes)?;
        self.vetting.reply(&mut reply);
        Ok(reply)
    }

    fn finish(self: Box<Self>) -> Result<Finished, Trouble> {
        drop(self.channel);
        self.child.wait()
    }
}
