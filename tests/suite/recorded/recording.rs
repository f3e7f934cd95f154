//! Writes down what a GPU's workers and NVIDIA's tools answer, and plays it back. The simulator's runs stay real.

use base64::prelude::{BASE64_STANDARD, Engine};
use grade::internals::execute::cudart::Device;
use grade::internals::execute::worker::protocol::{Arg, Call, Order, Reply, Setup};
use grade::internals::execute::worker::{Executor, Folder, Launcher, Session, Wrapper};
use grade::internals::sandbox::{Captured, End, Finished, Limits};
use grade::internals::util::error::Trouble;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, VecDeque};
use std::io;
use std::sync::{Arc, Mutex};

/// Stands in the tools' logs for the folder of the build, which is another in each run.
pub const SOURCE: &str = "/source";
const STALE: &str = "the judge asks for what was not recorded; see tests/suite/recorded/mod.rs";

/// Of one hand-in. Answers are found by their question, so the judge may ask in any order, and in any process.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Recording {
    pub device: String,
    pub nvcc: String,
    pub calls: BTreeMap<String, Answer>,
    /// By the tool's arguments: its log, and what else it printed.
    pub logs: BTreeMap<String, (String, String)>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Answer {
    /// Each with its bytes in base64.
    pub replies: VecDeque<(Reply, String)>,
    /// How the process ended, and its standard error, if it did not outlive the call.
    end: Option<(End, String)>,
}

fn question(call: &Call) -> String {
    let mut data = blake3::Hasher::new();
    for arg in &call.args {
        match arg {
            Arg::Value { bytes, .. } => _ = data.update(bytes),
            Arg::Input { source, .. } => _ = data.update(&source.make(call.run)),
            _ => {}
        }
    }
    format!("{} on data {}", call.symbol, &data.finalize().to_hex()[..16])
}

pub struct Recorder<E> {
    pub real: E,
    pub recording: Arc<Mutex<Recording>>,
}

struct RecordedSession {
    real: Box<dyn Session>,
    recording: Arc<Mutex<Recording>>,
    question: String,
}

impl<E: Executor> Executor for Recorder<E> {
    fn start(&self, setup: &Setup, limits: &Limits, folder: Option<Folder>) -> Result<Box<dyn Session>, Trouble> {
        let real = self.real.start(setup, limits, folder)?;
        Ok(match setup.device {
            Device::Sim { .. } => real,
            Device::Gpu { .. } => {
                Box::new(RecordedSession { real, recording: self.recording.clone(), question: String::new() })
            }
        })
    }

    fn run_under(
        &self,
        tool: &Wrapper,
        setup: &Setup,
        calls: &[Call],
        limits: &Limits,
    ) -> Result<(String, String), Trouble> {
        let (log, console) = self.real.run_under(tool, setup, calls, limits)?;
        let portable = |text: &str| text.replace(setup.source_root.to_str().unwrap(), SOURCE);
        self.recording.lock().unwrap().logs.insert(tool.args.join(" "), (portable(&log), portable(&console)));
        Ok((log, console))
    }
}

impl Session for RecordedSession {
    fn call(&mut self, call: &Call) {
        self.question = question(call);
        self.recording.lock().unwrap().calls.insert(self.question.clone(), Answer::default());
        self.real.call(call);
    }

    fn order(&mut self, _: Order, _: &[u8]) {
        panic!("a whole program's pauses cannot be recorded");
    }

    fn receive(&mut self, bytes: &mut Vec<u8>, max_bytes: usize) -> io::Result<Reply> {
        let reply = self.real.receive(bytes, max_bytes)?;
        let heard = (reply.clone(), BASE64_STANDARD.encode(bytes));
        self.recording.lock().unwrap().calls.get_mut(&self.question).unwrap().replies.push_back(heard);
        Ok(reply)
    }

    fn finish(self: Box<Self>) -> Result<Finished, Trouble> {
        let finished = self.real.finish()?;
        let end = Some((finished.end, finished.stderr.text().into_owned()));
        self.recording.lock().unwrap().calls.get_mut(&self.question).unwrap().end = end;
        Ok(finished)
    }
}

pub struct Player(pub Launcher, pub Recording);

struct PlayedSession {
    calls: BTreeMap<String, Answer>,
    left: Answer,
}

impl Executor for Player {
    fn start(&self, setup: &Setup, limits: &Limits, folder: Option<Folder>) -> Result<Box<dyn Session>, Trouble> {
        match setup.device {
            Device::Sim { .. } => self.0.start(setup, limits, folder),
            Device::Gpu { .. } => Ok(Box::new(PlayedSession { calls: self.1.calls.clone(), left: Answer::default() })),
        }
    }

    fn run_under(&self, tool: &Wrapper, setup: &Setup, _: &[Call], _: &Limits) -> Result<(String, String), Trouble> {
        let (log, console) = self.1.logs.get(&tool.args.join(" ")).expect(STALE);
        Ok((log.replace(SOURCE, setup.source_root.to_str().unwrap()), console.clone()))
    }
}

impl Session for PlayedSession {
    fn call(&mut self, call: &Call) {
        self.left = self.calls.get(&question(call)).expect(STALE).clone();
    }

    fn order(&mut self, _: Order, _: &[u8]) {
        panic!("{STALE}");
    }

    fn receive(&mut self, bytes: &mut Vec<u8>, _: usize) -> io::Result<Reply> {
        let (reply, data) = self.left.replies.pop_front().ok_or(io::ErrorKind::UnexpectedEof)?;
        *bytes = BASE64_STANDARD.decode(data).unwrap();
        Ok(reply)
    }

    fn finish(self: Box<Self>) -> Result<Finished, Trouble> {
        let (end, said) = self.left.end.expect(STALE);
        let stderr = Captured { bytes: said.into(), cut: false };
        Ok(Finished { end, stdout: Captured::default(), stderr, cpu: Default::default() })
    }
}
