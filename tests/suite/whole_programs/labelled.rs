//! Classes of whole programs whose verdicts are known.

use super::{project, result, run};
use grade::internals::assignment::verdicts::Verdicts;
use grade::internals::model::result::Status;
use tempfile::TempDir;

fn grade_as_labelled(assignment: &str, backend: &str) {
    let (dir, class) = (TempDir::new().unwrap(), project(&format!("tests/fixtures/whole/{assignment}")));
    let verdicts = Verdicts::parse(assignment, &std::fs::read(class.with_extension("toml")).unwrap()).unwrap();
    assert_eq!(verdicts.samples.len(), class.read_dir().unwrap().count());
    let options = format!("--assignment {assignment} --out out --seed 7 --backend {backend} --class");
    run(dir.path(), &format!("{options} {}", class.display())).expect(0);
    let mut differences = Vec::new();
    for (name, declared) in &verdicts.samples {
        let graded = result(dir.path(), name);
        differences.extend(declared.differences(&graded).iter().map(|difference| format!("{name}: {difference}")));
        for criterion in graded.criteria.iter().filter(|criterion| !criterion.manual) {
            let is_explained = match criterion.status {
                Status::Passed => criterion.jobs.len() == 1 && criterion.summary.starts_with("earned by `"),
                Status::Pending if !criterion.jobs.is_empty() => true,
                _ => criterion.findings[0].at.is_some(),
            };
            differences.extend((!is_explained).then(|| format!("{name}: {} lacks its line or its job", criterion.id)));
        }
    }
    assert_eq!(differences, [""; 0]);
}

#[test]
#[ignore = "slow"]
fn vector_sums() {
    grade_as_labelled("01", "sim");
}

#[test]
#[ignore = "takes minutes"]
fn estimates_of_pi() {
    grade_as_labelled("03", "sim");
}

#[test]
#[ignore = "takes minutes"]
fn compactions() {
    grade_as_labelled("04", "sim");
}

#[test]
#[ignore = "needs a GPU"]
fn all_of_them_on_a_gpu() {
    ["01", "03", "04"].into_iter().for_each(|assignment| grade_as_labelled(assignment, "gpu"));
}

#[test]
#[ignore = "slow"]
fn the_documented_examples_verify() {
    for assignment in ["histogram", "matmul"] {
        run(&project(""), &format!("verify --course docs/examples --assignment {assignment} --backend sim")).expect(0);
    }
    let read = |path: &str| std::fs::read_to_string(project(path)).unwrap();
    assert!(read("docs/whole-programs.md").contains(&read("docs/examples/assignments/histogram/assignment.toml")));
}
