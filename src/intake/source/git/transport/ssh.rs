//! Git over the system's `ssh`, which brings the user's keys, aliases and jump hosts.

use super::{CHECK_ADDRESS, Connection, Failure, ssh_address, wait_at_most};
use crate::util::command::Running;
use git2::transport::{Service, SmartSubtransport, SmartSubtransportStream, Transport};
use rustix::process::{Pid, Signal, kill_process_group};
use std::io::{self, PipeReader, PipeWriter, Read, Write};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, ExitStatus};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

/// The host may be a student's, so it gets no agent, display or port. A connection that others share would end with ours.
const OPTIONS: [&str; 9] = [
    "BatchMode=yes",
    "ConnectTimeout=20",
    "ServerAliveInterval=30",
    "ForwardAgent=no",
    "ForwardX11=no",
    "ClearAllForwardings=yes",
    "ControlMaster=no",
    "RequestTTY=no",
    "RemoteCommand=none",
];
const TIME_TO_END: Duration = Duration::from_secs(2);
/// The status of `ssh` for any failure of its own. Others are the remote command's.
const NO_CONNECTION: i32 = 255;
/// The statuses of a shell that cannot run a program.
const NO_PROGRAM: [i32; 2] = [126, 127];
const LONGEST_MESSAGE: usize = 400;

const CHECK_SSH: &str = "check the network, and that `git ls-remote` reads the repository without a question: the \
                         host's key must be known, and a key with a passphrase must be in the agent";
const INSTALL: &str = "install OpenSSH's client here, and git on the host";

pub fn transport(remote: &git2::Remote) -> Result<Transport, git2::Error> {
    Transport::smart(remote, false, Ssh(Connection::current()?))
}

struct Ssh(Arc<Connection>);

impl SmartSubtransport for Ssh {
    /// It is called once: the stream that lists the refs also brings the pack.
    fn action(&self, address: &str, service: Service) -> Result<Box<dyn SmartSubtransportStream>, git2::Error> {
        if service != Service::UploadPackLs {
            return Err(git2::Error::from_str("grade never pushes"));
        }
        let malformed = || self.0.refuse(Failure::lasting("it is no valid ssh address", CHECK_ADDRESS));
        let command = command(&ssh_address::arguments(address).ok_or_else(malformed)?);
        let unstarted = |error| self.0.refuse(Failure::lasting(format_args!("ssh did not start: {error}"), INSTALL));
        Ok(Box::new(Stream::start(command, &self.0).map_err(unstarted)?))
    }

    fn close(&self) -> Result<(), git2::Error> {
        Ok(())
    }
}

/// The program is the one that git would choose.
fn command(arguments: &[String]) -> Command {
    let variable = |name| std::env::var(name).ok().filter(|value| !value.is_empty());
    let configured = || git2::Config::open_default().ok()?.get_string("core.sshCommand").ok();
    let mut command = match variable("GIT_SSH_COMMAND").or_else(configured) {
        Some(line) => {
            let mut shell = Command::new("sh");
            // The line may hold a password, and arguments are logged.
            shell.args(["-c", r#"eval "$GIT_SSH_COMMAND" '"$@"'"#, "ssh"]).env("GIT_SSH_COMMAND", line);
            shell
        }
        None => Command::new(variable("GIT_SSH").unwrap_or("ssh".into())),
    };
    command.args(OPTIONS.iter().flat_map(|option| ["-o", option])).args(arguments);
    // The `ssh` for a jump host does not get our options. Its questions go to a program that answers none.
    command.envs([("SSH_ASKPASS", "false"), ("SSH_ASKPASS_REQUIRE", "force")]).process_group(0);
    command
}

/// A running `ssh`, which another thread may stop.
#[derive(Default)]
pub struct Process(Mutex<Option<(Child, Running)>>);

impl Process {
    fn child(&self) -> MutexGuard<'_, Option<(Child, Running)>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Ends it with all that it has started.
    pub fn stop(&self) {
        if let Some((mut child, running)) = self.child().take() {
            let _ = kill_process_group(Pid::from_child(&child), Signal::KILL);
            running.exited(child.wait().as_ref());
        }
    }

    /// Its status, if it ends soon by itself.
    fn finish(&self) -> Option<ExitStatus> {
        let mut held = self.child();
        let Some(status) = wait_at_most(TIME_TO_END, &mut held.as_mut()?.0) else {
            drop(held);
            self.stop();
            return None;
        };
        held.take()?.1.exited(Ok(&status));
        Some(status)
    }
}

struct Stream {
    connection: Arc<Connection>,
    input: Option<PipeWriter>,
    output: PipeReader,
    /// It is read only at the end, so a host cannot say more than a pipe holds.
    messages: PipeReader,
    has_answered: bool,
}

impl Stream {
    fn start(mut command: Command, connection: &Arc<Connection>) -> io::Result<Self> {
        let ((stdin, input), (output, stdout), (messages, stderr)) = (io::pipe()?, io::pipe()?, io::pipe()?);
        // A program that `ssh` leaves behind may keep it open.
        rustix::io::ioctl_fionbio(&messages, true)?;
        let running = Running::of(&command);
        *connection.ssh.child() = Some((command.stdin(stdin).stdout(stdout).stderr(stderr).spawn()?, running));
        if connection.is_given_up() {
            connection.ssh.stop();
        }
        Ok(Self { connection: Arc::clone(connection), input: Some(input), output, messages, has_answered: false })
    }

    fn broken(&mut self) -> io::Error {
        let status = self.connection.ssh.finish().and_then(|status| status.code());
        let mut said = Vec::new();
        let _ = self.messages.by_ref().take(1 << 16).read_to_end(&mut said);
        let cause = last_words(&String::from_utf8_lossy(&said));
        self.connection.fail(match status {
            _ if self.has_answered => Failure::passing(cause),
            None => Failure { cause, remedy: CHECK_SSH, may_pass: true },
            // It may be a refused key, and hosts ban whoever keeps trying one.
            Some(NO_CONNECTION) => Failure::lasting(cause, CHECK_SSH),
            Some(status) if NO_PROGRAM.contains(&status) => Failure::lasting(cause, INSTALL),
            Some(_) => Failure::lasting(cause, CHECK_ADDRESS),
        })
    }
}

/// One line without a terminal's codes. A host's banner comes first and the reason last.
fn last_words(said: &str) -> String {
    let line =
        Vec::from_iter(said.split(|it: char| it.is_control() || it == ' ').filter(|it| !it.is_empty())).join(" ");
    match &line[line.ceil_char_boundary(line.len().saturating_sub(LONGEST_MESSAGE))..] {
        "" => "ssh ended without a message".into(),
        end => end.into(),
    }
}

impl Read for Stream {
    /// libgit2 reads only while it expects more.
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let Ok(count @ 1..) = rustix::io::retry_on_intr(|| rustix::io::read(&self.output, &mut *buffer)) else {
            return Err(self.broken());
        };
        self.has_answered = true;
        Ok(count)
    }
}

impl Write for Stream {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let written = self.input.as_mut().and_then(|input| input.write_all(bytes).ok());
        written.map(|()| bytes.len()).ok_or_else(|| self.broken())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        // Some hosts end only when their input does.
        self.input = None;
        self.connection.ssh.finish();
    }
}
