//! What ncu and compute-sanitizer wrote on an H100, about other code. The simulator gives the GPU's outputs, and would
//! pass this code, so a verdict that differs is the log's doing.

use super::recording::{Player, Recorder, Recording, SOURCE};
use super::{BOTH_TOOLS, Checker, RIGHT, absent_gpu, judge, verdicts};
use crate::classes::kit::assert_has;
use crate::whole_programs::stand_in::StandIn;
use base64::prelude::{BASE64_STANDARD, Engine};
use grade::internals::execute::device::gpu::{ncu, sanitizer};
use grade::internals::judge::Judgement;
use std::sync::{Arc, LazyLock, Mutex};

const BY_LINE: &str = include_str!("../../fixtures/nvidia/ncu-unpadded.csv");
const TOTALS: &str = include_str!("../../fixtures/nvidia/ncu-unpadded-raw.csv");
const MEMCHECK: &str = include_str!("../../fixtures/nvidia/memcheck.log");
const RACECHECK: &str = include_str!("../../fixtures/nvidia/racecheck.log");
const CLEAN: &str = include_str!("../../fixtures/nvidia/synccheck-clean.log");

/// With the name, and all the lines, that the logs speak of.
fn file() -> (&'static str, &'static str) {
    static CODE: LazyLock<String> = LazyLock::new(|| RIGHT.to_owned() + &"\n".repeat(99));
    ("compact.cu", &CODE)
}

/// The right outputs, with these logs of memcheck, racecheck and synccheck, and with ncu's.
fn recording(checks: [&str; 3], by_line: &str) -> Recording {
    static OUTPUTS: LazyLock<Recording> = LazyLock::new(|| {
        let recording = Arc::<Mutex<Recording>>::default();
        let recorder = |real| Recorder { real: StandIn(real, usize::MAX), recording: recording.clone() };
        judge(&absent_gpu(&[]), file(), Checker::Simulator, recorder);
        serde_json::from_str(&serde_json::to_string(&*recording.lock().unwrap()).unwrap()).unwrap()
    });
    let by_line = by_line.replace("unpadded/", &format!("{SOURCE}/"));
    let of_ncu = [(ncu::BY_LINE.to_vec(), by_line.as_str()), (ncu::TOTALS.to_vec(), TOTALS)];
    let logs = sanitizer::passes().into_iter().zip(checks).chain(of_ncu);
    let logs = logs.map(|(args, log)| (args.join(" "), (log.to_owned(), String::new()))).collect();
    Recording { logs, ..OUTPUTS.clone() }
}

fn replay(tools: &[&str], checker: Checker, recording: Recording) -> Judgement {
    judge(&absent_gpu(tools), file(), checker, |real| Player(real, recording))
}

#[test]
fn ncus_count_goes_before_the_simulators() {
    let judgement = replay(BOTH_TOOLS, Checker::Simulator, recording([CLEAN; 3], BY_LINE));
    assert_eq!(verdicts(&judgement), "Passed, Failed as bank_conflicts in line 24");
    assert_has(&judgement.criteria[1].summary, &["4.17 times"]);
}

#[test]
#[ignore = "slow"]
fn the_simulator_counts_where_ncu_is_missing_barred_or_breaks_off() {
    let barred = "==ERROR== ERR_NVGPUCTRPERM - The user does not have permission\n";
    let half = BY_LINE[..BY_LINE.len() / 2].trim_end();
    for (tools, log, why) in
        [(&[][..], BY_LINE, "not installed"), (BOTH_TOOLS, barred, "may not read"), (BOTH_TOOLS, half, "breaks off")]
    {
        let judgement = replay(tools, Checker::Simulator, recording([CLEAN; 3], log));
        assert_eq!(verdicts(&judgement), "Passed, Passed");
        assert_has(&judgement.notes.concat(), &["counted by the simulator", why]);
    }
}

#[test]
#[ignore = "slow"]
fn compute_sanitizer_fails_right_outputs_only_by_a_finding() {
    for (tools, checks, verdict) in [
        (BOTH_TOOLS, [CLEAN; 3], "Passed"),
        (BOTH_TOOLS, [MEMCHECK, CLEAN, CLEAN], "Failed as memory_error in line 20"),
        (BOTH_TOOLS, [CLEAN, RACECHECK, CLEAN], "Failed as race in line"),
        (BOTH_TOOLS, [CLEAN, "", CLEAN], "Unchecked"),
        (&["ncu"], [CLEAN; 3], "Unchecked"),
    ] {
        let got = verdicts(&replay(tools, Checker::Sanitizer, recording(checks, BY_LINE)));
        assert!(got.starts_with(verdict), "{got} is not {verdict}");
    }
}

#[test]
fn one_wrong_bit_from_the_gpu_fails_what_the_simulator_passes() {
    let mut recording = recording([CLEAN; 3], BY_LINE);
    let replies = &mut recording.calls.values_mut().next().unwrap().replies;
    let (_, output) = replies.iter_mut().find(|(_, bytes)| !bytes.is_empty()).unwrap();
    let mut bytes = BASE64_STANDARD.decode(&output).unwrap();
    bytes[40] ^= 1;
    *output = BASE64_STANDARD.encode(bytes);
    let judgement = replay(BOTH_TOOLS, Checker::Simulator, recording);
    assert!(verdicts(&judgement).starts_with("Failed as wrong_output"), "{}", verdicts(&judgement));
    assert_has(&judgement.criteria[0].summary, &["out[10]"]);
}
