//! Whole runs of a real GPU: outputs, faults, and the logs of its tools.

use super::recording::{Player, Recorder, Recording};
use super::{BOTH_TOOLS, Checker, RIGHT, absent_gpu, judge, verdicts};
use crate::classes::kit::write;
use grade::internals::compile::toolchain::Toolchain;
use grade::internals::execute::device::{Choice, Machine};
use grade::internals::judge::Judgement;
use std::path::Path;
use std::sync::{Arc, Mutex};

struct HandIn {
    name: &'static str,
    /// What is replaced in the right solution, and by what.
    change: (&'static str, &'static str),
    checker: Checker,
    /// Of the criterion `right`, and that of `banks` if it is another.
    verdicts: (&'static str, Option<&'static str>),
}

const UNCHANGED: (&str, &str) = ("", "");
const NO_BARRIER: (&str, &str) = ("__syncthreads();", "");
#[rustfmt::skip]
const HAND_INS: [HandIn; 7] = [
    HandIn { name: "right", change: UNCHANGED, checker: Checker::Simulator, verdicts: ("Passed", None) },
    HandIn { name: "right-sanitized", change: UNCHANGED, checker: Checker::Sanitizer, verdicts: ("Passed", None) },
    HandIn { name: "unpadded", change: ("[33]", "[32]"), checker: Checker::Simulator,
        verdicts: ("Passed", Some("Failed as bank_conflicts in line 6")) },
    // A GPU does not say which store wrote a value, so a wrong output is blamed on the kernel's first line.
    HandIn { name: "wrong", change: ("tile[x][y];", "tile[x][y] + (x == 7);"), checker: Checker::Simulator,
        verdicts: ("Failed as wrong_output in line 1", None) },
    HandIn { name: "race", change: NO_BARRIER, checker: Checker::Sanitizer,
        verdicts: ("Failed as race in line", None) },
    // The sanitizer runs only where the output is right or the kernel has faulted.
    HandIn { name: "reads-beside", change: ("32 + x];", "32 + x + 1];"), checker: Checker::Sanitizer,
        verdicts: ("Failed as wrong_output in line 1", None) },
    HandIn { name: "writes-far-off", change: ("out[base", "out[(1ll << 38) + base"), checker: Checker::Sanitizer,
        verdicts: ("Failed as memory_error in line 6", None) },
];

impl HandIn {
    fn code(&self) -> String {
        RIGHT.replacen(self.change.0, self.change.1, 1)
    }

    fn replay(&self, recording: Recording) -> Judgement {
        judge(&absent_gpu(BOTH_TOOLS), ("kernel.cu", &self.code()), self.checker, |real| Player(real, recording))
    }

    /// What is wrong with the judgement, if anything.
    fn complaint(&self, judgement: &Judgement) -> Option<String> {
        let (got, (right, banks)) = (verdicts(judgement), self.verdicts);
        let fits = got.split(", ").zip([right, banks.unwrap_or(right)]).all(|(got, wanted)| got.starts_with(wanted));
        let summaries = Vec::from_iter(judgement.criteria.iter().map(|criterion| &criterion.summary));
        // The simulator would give the same verdict, and say so in a note, if ncu had failed.
        let is_measured = !judgement.notes.iter().any(|note| note.contains("counted by the simulator"));
        (!fits || !is_measured).then(|| format!("{}: {got}; {summaries:?}; {:?}", self.name, judgement.notes))
    }
}

fn recorded(name: &str) -> Recording {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/fixtures/recorded/{name}.json"));
    serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap()
}

#[test]
fn what_a_gpu_answered_gives_the_right_verdicts() {
    let complaints = HAND_INS.iter().filter_map(|hand_in| hand_in.complaint(&hand_in.replay(recorded(hand_in.name))));
    assert_eq!(Vec::from_iter(complaints), [""; 0]);
}

#[test]
#[ignore = "needs a GPU, ncu and compute-sanitizer"]
fn the_same_verdicts_on_a_gpu() {
    let toolchain = Toolchain::find(true).unwrap();
    let machine = Machine::open(Choice::Gpu, &toolchain, None).unwrap();
    let mut complaints = Vec::new();
    for hand_in in &HAND_INS {
        let (device, nvcc) = (machine.name().to_owned(), toolchain.version().to_owned());
        let recording = Arc::new(Mutex::new(Recording { device, nvcc, ..Recording::default() }));
        let recorder = |real| Recorder { real, recording: recording.clone() };
        let live = judge(&machine, ("kernel.cu", &hand_in.code()), hand_in.checker, recorder);
        let text = serde_json::to_string(&*recording.lock().unwrap()).unwrap() + "\n";
        if let Some(folder) = std::env::var_os("GRADE_TEST_RECORD") {
            write(folder.as_ref(), &[(&format!("{}.json", hand_in.name), &text)]);
        }
        complaints.extend(hand_in.complaint(&live));
        complaints.extend(hand_in.complaint(&hand_in.replay(serde_json::from_str(&text).unwrap())));
    }
    assert_eq!(complaints, [""; 0]);
}
