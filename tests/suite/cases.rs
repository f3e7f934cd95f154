//! Runs the small programs of one file, each of which declares what must come of it.

use grade::internals::compile::build::{Compiler, Entry, Library, Request};
use grade::internals::compile::toolchain::Toolchain;
use grade::internals::execute::cudart::{Config, Device};
use grade::internals::execute::worker::protocol::{self, Call, Input, Order, Reply};
use grade::internals::execute::worker::{Executor, Launcher};
use grade::internals::model::evidence::step::{Resume, Step};
use grade::internals::model::evidence::{Evidence, Reason};
use grade::internals::model::snapshot::Snapshot;
use grade::internals::sandbox::{Job, Limits, Sandbox};
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

const GRADE: &str = env!("CARGO_BIN_EXE_grade");

pub struct Cases {
    source: &'static str,
    sandbox: Sandbox,
    library: Arc<Library>,
    /// Only with one does the sandbox let a GPU in.
    card: Option<u32>,
}

impl Cases {
    pub fn build(name: &str, source: &'static str, card: Option<u32>) -> Self {
        let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join(name);
        let _ = std::fs::remove_dir_all(&folder);
        std::fs::create_dir_all(&folder).unwrap();
        let sandbox = Sandbox::new(GRADE.into(), true).unwrap();
        let compiler = Compiler { toolchain: Toolchain::find(true).unwrap(), sandbox: sandbox.clone(), arch: 90, card };
        let request = Request {
            snapshot: &Snapshot { files: [("cases.cu".to_owned(), source.into())].into(), ..Snapshot::default() },
            entries: &["main".to_owned()],
            headers: &BTreeMap::new(),
            starter: &Default::default(),
            include_dirs: &[],
            allowed_headers: None,
            strict: false,
            folder: &folder,
        };
        match compiler.build(&request).unwrap().entries.remove("main") {
            Some(Entry::Ready(library)) => Self { source, sandbox, library, card },
            other => panic!("{other:#?}"),
        }
    }

    pub fn run(&self, case: &str) -> (Evidence, String) {
        self.run_on(Device::Sim { jobs: 2, launch_budget: 1_000_000, call_budget: 10_000, devices: Some(1) }, case)
    }

    /// The steps at which one case pauses for a judge who watches it.
    pub fn watch_on(&self, device: Device, case: &str) -> Vec<Step> {
        let launcher = Launcher { sandbox: self.sandbox.clone(), program: GRADE.into() };
        let mut session = launcher.start(&Config::of(&self.library, device), &Limits::default(), None).unwrap();
        let (arguments, input) = (vec![case.to_owned()], Input::Text(String::new()));
        session.call(&Call::of("main", protocol::Entry::Watched { arguments, input, is_timed: false }));
        let mut steps = Vec::new();
        while let Reply::Paused(step) = session.receive(&mut Vec::new(), 0).unwrap() {
            steps.push(*step);
            session.order(Order::Resume(Resume::Go), &[]);
        }
        steps
    }

    /// The evidence and the output of one case.
    pub fn run_on(&self, device: Device, case: &str) -> (Evidence, String) {
        let Self { sandbox, library, .. } = self;
        let scratch = tempfile::tempdir().unwrap();
        let mut job = Job::new(GRADE, scratch.path());
        job.args = [grade::internals::workflow::standalone::INSIDE_COMMAND, "--", "cases", case].map(Into::into).into();
        (job.channel, job.readable) = (true, vec![library.path.clone()]);
        job.readable.extend(library.curand.clone());
        if let Device::Gpu { libcudart, .. } = &device {
            job.readable.extend(libcudart.parent().map(Path::to_owned));
            job.gpu = self.card.is_some();
        }
        if case.contains("time_limit") {
            job.limits.cpu = Duration::from_secs(2);
        }
        let config = Config::of(library, device);
        let mut child = sandbox.spawn(&job).unwrap();
        let mut channel = child.take_channel().unwrap();
        protocol::send(&mut channel, &config, &[]).unwrap();
        let reply = protocol::receive(&mut channel, &mut Vec::new(), 0);
        drop(channel);
        let finished = child.wait().unwrap();
        let Ok(Reply::FinalReport(evidence)) = reply else {
            panic!("{case} {} without a word: {}", finished.end, finished.stderr.text())
        };
        (evidence, finished.stdout.text().into_owned())
    }

    /// Compares each case that `run` does not leave out with what it declares, and counts them.
    pub fn check(&self, run: impl Fn(&str) -> Option<(Evidence, String)>) -> usize {
        let mut count = 0;
        let mut failures = String::new();
        for (case, expected) in expectations(self.source) {
            let Some((evidence, output)) = run(case) else { continue };
            count += 1;
            let findings: Vec<_> = evidence.findings.iter().filter(|finding| finding.reason != Reason::Leak).collect();
            let found = findings.iter().map(|finding| {
                let line = finding.at.as_ref().map_or(0, |at| at.line);
                format!("{line} {:?} {}", finding.severity, finding.reason).to_lowercase()
            });
            let trouble = evidence.trouble.iter().map(|trouble| &trouble.what);
            let said: String = findings.iter().map(|finding| &finding.message).chain(trouble).cloned().collect();
            let is_right = found.clone().eq(expected.findings.iter().cloned())
                && output == expected.output
                && expected.phrases.iter().all(|phrase| said.contains(phrase))
                && evidence.trouble.is_some() == case.contains("unknown");
            if !is_right {
                failures +=
                    &format!("{case}: found {:?}, printed {output:?}, said {said:?}\n", found.collect::<Vec<_>>());
            }
        }
        assert!(failures.is_empty(), "{failures}");
        count
    }
}

#[derive(Default)]
struct Expected {
    findings: BTreeSet<String>,
    output: String,
    phrases: Vec<&'static str>,
}

fn expectations(source: &'static str) -> Vec<(&'static str, Expected)> {
    let mut cases: Vec<(&str, Expected)> = Vec::new();
    for (line, number) in source.lines().zip(1..) {
        let name = line.strip_prefix("CASE(").and_then(|rest| rest.split(')').next());
        cases.extend(name.map(|name| (name, Expected::default())));
        let Some((_, expected)) = cases.last_mut() else { continue };
        let after = |mark| line.split_once(mark).map(|(_, text)| text);
        expected.findings.extend(after("//~ ").map(|finding| format!("{number} {finding}")));
        expected.output.extend(after("//> ").map(|text| format!("{text}\n")));
        expected.phrases.extend(after("//! "));
    }
    cases
}

/// A timeline without its addresses, which differ from run to run.
pub fn outline(evidence: &Evidence) -> String {
    let text = serde_json::to_string(&evidence.timeline).unwrap();
    let parts = text.split_inclusive(|c: char| !c.is_ascii_digit());
    parts.map(|part| if part.len() > 9 { part.trim_start_matches(char::is_numeric) } else { part }).collect()
}

/// Builds a stand-in for one of NVIDIA's libraries.
pub fn mock(fixture: &str, folder: &Path, name: &str) -> PathBuf {
    let (source, library) =
        (Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures").join(fixture), folder.join(name));
    let mut compile = std::process::Command::new("g++");
    compile.args(["-shared", "-fPIC", "-pthread", "-Wl,-Bsymbolic", "-o"]).args([&library, &source]);
    assert!(compile.status().unwrap().success());
    library
}
