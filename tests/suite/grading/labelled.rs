//! Whole classes whose verdicts are known.

use super::{WorkDir, criterion, fixture};
use grade::internals::assignment::verdicts::Verdicts;
use grade::internals::model::result::Status;

const HARD: [&str; 4] = ["hard-01", "hard-02", "hard-03", "hard-04"];
/// The first makes more calls at a GPU's size than are recorded. The second is wrong only in an order that an H100 does not take.
const UNDECIDED_ON_A_GPU: [&str; 2] = ["inputs-as-arguments", "lane-ordered-tickets"];

/// Grades a class of fixtures, whose name ends in its assignment, and compares it with the verdicts beside it.
fn grade_as_labelled(class: &str, backend: &str) -> WorkDir {
    let (dir, file) = (WorkDir::new(), fixture(&format!("{class}.toml")));
    let assignment = &class[class.len() - 2..];
    let options = format!("--assignment {assignment} --out out --seed 7 --backend {backend}");
    // Only the hand-ins that need it pay for the real size.
    dir.grade(&options).arg("--quick").arg("--class").arg(fixture(class)).assert().code(0);
    let (mut differences, verdicts) = (Vec::new(), Verdicts::parse(class, &std::fs::read(file).unwrap()).unwrap());
    assert_eq!(verdicts.samples.len(), fixture(class).read_dir().unwrap().count());
    for (name, declared) in &verdicts.samples {
        if declared.needs_full {
            dir.grade(&options).arg("--full").arg(fixture(class).join(name)).assert().code(1);
        }
        let graded = dir.result(name);
        if backend == "gpu" && UNDECIDED_ON_A_GPU.contains(&name.as_str()) {
            let attempted = graded.criteria.iter().filter(|it| !it.manual && !declared.absent.contains(&it.id));
            let decided = attempted.filter(|it| it.status != Status::Pending);
            differences.extend(decided.map(|it| format!("{name}: {} does not go to a person", it.id)));
            continue;
        }
        differences.extend(declared.differences(&graded).iter().map(|difference| format!("{name}: {difference}")));
        let failures = graded.criteria.iter().filter(|criterion| criterion.status == Status::Failed);
        let unplaced =
            failures.filter(|failure| failure.findings[0].at.is_none() && !failure.summary.ends_with("is not defined"));
        differences.extend(unplaced.map(|failure| format!("{name}: {} fails without a line", failure.id)));
    }
    assert_eq!(differences, Vec::<String>::new());
    dir
}

fn check_the_reports(dir: &WorkDir, method: &str) {
    let points = ["full-marks", "unpadded", "default-stream", "no-write-up"].map(|name| dir.result(name).points);
    assert_eq!(points, [11.0, 9.0, 7.5, 0.0]);

    let unpadded = dir.result("unpadded");
    let worst = &criterion(&unpadded, "conflict_free").findings[0];
    assert_eq!(worst.at.as_ref().unwrap().to_string(), "compact.cu:24");
    assert!(worst.message.contains(&format!("by {method}")), "{}", worst.message);

    let report = dir.read("out/one-is-prime/report.md");
    assert!(report.contains("] = 1:") && report.contains("grade --assignment 04 --seed 7"), "{report}");
    let hint = &dir.result("pageable-memory");
    assert!(criterion(hint, "streamed").findings.iter().any(|finding| finding.reason.to_string() == "pageable_memory"));
    for name in ["full-marks", "warp-shuffle", "copy-streams"] {
        assert!(
            dir.result(name).criteria.iter().all(|criterion| criterion.findings.is_empty()),
            "{name} has a false alarm"
        );
    }
}

#[test]
#[ignore = "slow"]
fn typical_hand_ins_on_the_simulator() {
    check_the_reports(&grade_as_labelled("class-04", "sim"), "the simulator");
}

#[test]
#[ignore = "slow"]
fn hard_hand_ins_on_the_simulator() {
    HARD.iter().for_each(|class| drop(grade_as_labelled(class, "sim")));
}

#[test]
#[ignore = "slow"]
fn every_sample_gets_its_declared_verdict_on_the_simulator() {
    WorkDir::new().grade("verify --backend sim --seed 7").assert().code(0);
}

#[test]
#[ignore = "needs a GPU"]
fn typical_hand_ins_on_a_gpu() {
    let _turn = super::gpu_turn();
    check_the_reports(&grade_as_labelled("class-04", "gpu"), "ncu");
}

#[test]
#[ignore = "needs a GPU"]
fn hard_hand_ins_on_a_gpu() {
    let _turn = super::gpu_turn();
    HARD.iter().for_each(|class| drop(grade_as_labelled(class, "gpu")));
}

#[test]
#[ignore = "needs a GPU"]
fn every_sample_gets_its_declared_verdict_on_a_gpu() {
    let _turn = super::gpu_turn();
    WorkDir::new().grade("verify --backend gpu --seed 7").assert().code(0);
}
