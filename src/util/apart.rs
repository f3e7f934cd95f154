//! Runs a parser of students' files in a process of its own, under limits on memory and processor time.
//!
//! A few kilobytes can make a parser take gigabytes, or hours. That ends the child, and the caller gets an error.

use crate::util::command::Running;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::process::{Resource, Rlimit};
use serde::Serialize;
use serde::de::DeserializeOwned;
use std::io::{self, BufReader, BufWriter, Read, Write};
use std::os::unix::process::ExitStatusExt;
use std::process::{ChildStdout, Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};

const FLAG: &str = "--parse-apart";
/// A parser may start others, whose processor time is not its own. It is stopped after this many times its limit.
const PATIENCE: u64 = 10;

/// The binary answers [`FLAG`]. A test's binary does not, and parses in its own process.
static IS_SERVED: AtomicBool = AtomicBool::new(false);

/// What to parse, and how. The files' contents travel beside it, since JSON is no way to send megabytes.
pub trait Parser: Serialize + DeserializeOwned {
    const SECONDS: u64 = 20;
    type Answer: Serialize + DeserializeOwned;

    fn memory_bytes(&self) -> u64 {
        768 << 20
    }

    fn parse(self, files: &[&[u8]]) -> Self::Answer;

    /// The contents of the files in an answer.
    fn files_in(_answer: &mut Self::Answer) -> Vec<&mut Vec<u8>> {
        Vec::new()
    }
}

/// The error completes "cannot read the file: ...".
pub fn run<P: Parser>(parser: P, files: &[&[u8]]) -> Result<P::Answer, String> {
    if !IS_SERVED.load(Ordering::Relaxed) {
        return Ok(parser.parse(files));
    }
    let (running, mut child) = std::env::current_exe()
        .and_then(|program| {
            let mut command = Command::new(program);
            command.args([FLAG, std::any::type_name::<P>()]).env_remove("RUST_BACKTRACE");
            Ok((
                Running::of(&command),
                command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?,
            ))
        })
        .map_err(|error| format!("its reader did not start ({error})"))?;
    let (input, output) = child.stdin.take().zip(child.stdout.take()).expect("both are pipes");
    let answer = send(input, &parser, files).and_then(|()| await_answer(&output, P::SECONDS * PATIENCE));
    let answer = answer.and_then(|()| receive::<P::Answer>(output));
    if answer.as_ref().is_err_and(|error| error.kind() == io::ErrorKind::TimedOut) {
        let _ = child.kill();
    }
    let status = child.wait();
    running.exited(status.as_ref());
    let signal = status.ok().and_then(|status| status.signal());
    let (mut answer, files) = answer.map_err(|_| match signal {
        Some(libc::SIGXCPU) => format!("reading it takes more than {} seconds", P::SECONDS),
        Some(libc::SIGABRT) => {
            format!("reading it takes more memory than the {} MiB allowed", parser.memory_bytes() >> 20)
        }
        Some(signal) => format!("its reader was ended by signal {signal}"),
        None => "its reader failed".to_owned(),
    })?;
    P::files_in(&mut answer).into_iter().zip(files).for_each(|(place, contents)| *place = contents);
    Ok(answer)
}

fn await_answer(output: &ChildStdout, seconds: u64) -> io::Result<()> {
    let timeout = Timespec { tv_sec: seconds as i64, tv_nsec: 0 };
    let ready = rustix::io::retry_on_intr(|| poll(&mut [PollFd::new(output, PollFlags::IN)], Some(&timeout)))?;
    if ready == 0 { Err(io::ErrorKind::TimedOut.into()) } else { Ok(()) }
}

/// Returns at once, unless [`run`] started this process for a `P`. `main` calls it for every parser.
pub fn serve<P: Parser>() {
    IS_SERVED.store(true, Ordering::Relaxed);
    if std::env::args_os().skip(1).eq([FLAG, std::any::type_name::<P>()]) {
        std::process::exit(i32::from(answer::<P>().is_err()));
    }
}

fn answer<P: Parser>() -> io::Result<()> {
    let (parser, files) = receive::<P>(io::stdin().lock())?;
    let memory = parser.memory_bytes();
    // Address space, because gVisor enforces no other limit on memory. A core limit of 1 stops piped dumps too.
    for (resource, soft, hard) in
        [(Resource::As, memory, memory), (Resource::Cpu, P::SECONDS, P::SECONDS + 1), (Resource::Core, 1, 1)]
    {
        let most = rustix::process::getrlimit(resource).maximum.unwrap_or(u64::MAX);
        rustix::process::setrlimit(resource, Rlimit { current: Some(soft.min(most)), maximum: Some(hard.min(most)) })?;
    }
    let mut answer = parser.parse(&Vec::from_iter(files.iter().map(Vec::as_slice)));
    let files = Vec::from_iter(P::files_in(&mut answer).into_iter().map(std::mem::take));
    send(io::stdout().lock(), &answer, &Vec::from_iter(files.iter().map(Vec::as_slice)))
}

/// A header of JSON follows its length, and gives the lengths of the files after it.
fn send(to: impl Write, message: &impl Serialize, files: &[&[u8]]) -> io::Result<()> {
    let header = serde_json::to_vec(&(message, Vec::from_iter(files.iter().map(|file| file.len()))))?;
    let mut to = BufWriter::new(to);
    [&header.len().to_ne_bytes(), &header[..]].iter().chain(files).try_for_each(|piece| to.write_all(piece))?;
    to.flush()
}

fn receive<T: DeserializeOwned>(from: impl Read) -> io::Result<(T, Vec<Vec<u8>>)> {
    let (mut from, mut length) = (BufReader::new(from), [0; size_of::<usize>()]);
    from.read_exact(&mut length)?;
    let mut piece = |length: usize| {
        let mut bytes = vec![0; length];
        from.read_exact(&mut bytes).map(|()| bytes)
    };
    let (message, lengths): (T, Vec<usize>) = serde_json::from_slice(&piece(usize::from_ne_bytes(length))?)?;
    Ok((message, lengths.into_iter().map(piece).collect::<io::Result<_>>()?))
}
