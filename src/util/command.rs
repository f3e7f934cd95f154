//! Every program that the grader starts is logged here, as a shell would take it. Its environment, which can hold
//! tokens and the seed, never is.

use crate::util::log;
use std::ffi::OsStr;
use std::fmt::Display;
use std::io;
use std::path::Path;
use std::process::{Command, ExitStatus, Output};
use std::time::Instant;

/// As [`Command::output`].
pub fn output(command: &mut Command) -> io::Result<Output> {
    let running = Running::of(command);
    let output = command.output();
    running.exited(output.as_ref().map(|output| &output.status));
    output
}

/// The log's entry for a program that has not ended. Dropping it says that it never ran.
#[derive(Debug)]
pub struct Running {
    line: String,
    is_sandboxed: bool,
    since: Instant,
    end: Option<String>,
}

impl Running {
    pub fn of(command: &Command) -> Self {
        let here = || std::env::current_dir().unwrap_or(".".into());
        let folder = command.get_current_dir().map_or_else(here, Path::to_owned);
        Self::new(command.get_program(), command.get_args(), &folder, false)
    }

    pub fn new<'a>(
        program: &'a OsStr,
        args: impl Iterator<Item = &'a OsStr>,
        folder: &Path,
        is_sandboxed: bool,
    ) -> Self {
        let quoted = |word: &OsStr| {
            let word = word.to_string_lossy();
            shlex::Quoter::new().allow_nul(true).quote(&word).map(String::from).unwrap_or_default()
        };
        let words = Vec::from_iter([program].into_iter().chain(args).map(quoted));
        let line = format!("cd {} && {}", quoted(folder.as_os_str()), words.join(" "));
        match is_sandboxed {
            true => tracing::debug!(target: log::SANDBOX, "starting: {line}"),
            false => tracing::debug!(target: log::COMMAND, "starting: {line}"),
        }
        Self { line, is_sandboxed, since: Instant::now(), end: None }
    }

    /// `how` completes "the program ...".
    pub fn ended(mut self, how: impl Display) {
        self.end = Some(how.to_string());
    }

    pub fn exited(self, status: Result<&ExitStatus, &io::Error>) {
        match status.map(|status| status.code().ok_or(status)) {
            Ok(Ok(code)) => self.ended(format_args!("exited with status {code}")),
            Ok(Err(signal)) => self.ended(format_args!("was ended by {signal}")),
            Err(error) => self.ended(format_args!("failed ({error})")),
        }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let (how, seconds) = (self.end.as_deref().unwrap_or("did not start"), self.since.elapsed().as_secs_f64());
        match self.is_sandboxed {
            true => tracing::info!(target: log::SANDBOX, "{how} after {seconds:.2} s: {}", self.line),
            false => tracing::info!(target: log::COMMAND, "{how} after {seconds:.2} s: {}", self.line),
        }
    }
}
