use super::{School, json, shell};
use crate::classes::kit::{Files, Ran, assert_has, write};

/// Unpacks the zip as Gradescope does.
fn unpack(school: &School) {
    let zip = std::fs::File::open(school.path("course/autograder.zip")).unwrap();
    zip::ZipArchive::new(zip).unwrap().extract(school.path("root/source")).unwrap();
    std::fs::copy(school.path("root/source/run_autograder"), school.path("root/run_autograder")).unwrap();
}

fn run(school: &School, script: &str, variables: Files) -> Ran {
    let root = school.path("root");
    shell(&root, script, &[&[("AUTOGRADER_ROOT", root.to_str().unwrap())][..], variables].concat())
}

fn results(school: &School) -> serde_json::Value {
    json(&school.read("root/results/results.json"))
}

#[test]
#[ignore = "slow"]
fn the_autograder_grades_the_real_size_in_gradescopes_layout() {
    let school = School::new();
    assert_has(&school.grade("course", "gradescope --assignment sq").expect(0).out, &["autograder 1 points"]);
    unpack(&school);
    assert!(!school.path("root/source/course/assignments/sq/samples").exists());
    run(&school, "source/setup.sh", &[]).expect(0);

    let small_only = school.sample("right").replace("i < n", "i < n && i < 5000");
    let forged = school.read("course/rubrics/sq.toml").replace("points = 1", "points = 9");
    for (code, score) in [(school.sample("right"), 1.0), (small_only, 0.0)] {
        write(&school.path("root/submission"), &[("kernel.cu", &code), ("rubrics/sq.toml", &forged)]);
        run(&school, "./run_autograder", &[]).expect(0);
        let results = results(&school);
        assert_eq!([&results["score"], &results["tests"][0]["max_score"]], [score, 1.0]);
    }

    // However little time there is, the small cases alone earn nothing.
    run(&school, "./run_autograder", &[("GRADE_FULL_SECONDS", "0.001")]);
    assert_eq!(results(&school)["score"].as_f64().unwrap_or(0.0), 0.0);

    run(&school, "./run_autograder", &[("GRADE_NVCC", "/nowhere")]).expect(3);
    assert_no_score(&school);
    write(&school.path("root/source"), &[("bin/grade", "#!/bin/sh\nkill -KILL $$")]);
    run(&school, "./run_autograder", &[]).expect(3);
    assert_no_score(&school);
}

fn assert_no_score(school: &School) {
    assert_has(results(school)["output"].as_str().unwrap(), &["unchecked"]);
    assert!(!results(school).to_string().contains("score\""));
}

#[test]
fn a_rubric_that_scores_speed_gives_no_autograder() {
    let school = School::new();
    school.edit("course/rubrics/sq.toml", "parallel = true", "speed = { pass = 2, fail = 4 }");
    assert_has(&school.grade("course", "gradescope --assignment sq").expect(2).err, &["needs a GPU"]);
}

#[test]
fn the_cases_for_a_gpu_are_left_out_only_when_the_instructor_says_so() {
    let school = School::new();
    let command = "gradescope --assignment 03 --install-from https://git.test/g.tar.gz";
    assert_has(&school.grade("course", command).expect(2).err, &["--without-gpu"]);
    assert!(!school.path("course/autograder.zip").exists());
    school.grade("course", &format!("{command} --without-gpu")).expect(0);
    let decision = r#"{ "schema": 1, "by": "Tom", "at": "2026-01-01T00:00:00Z" }"#;
    write(&school.path("course"), &[("without-gpu.json", decision)]);
    school.grade("course", command).expect(0);
}

#[test]
#[ignore = "slow"]
fn a_late_policy_is_left_to_gradescope_only_when_the_instructor_says_so() {
    let school = School::new();
    let run = |settings: &str, flag: &str| {
        write(&school.path("course"), &[("course.toml", &format!("version = 1\ntime_zone = 'UTC'\n{settings}"))]);
        school.grade("course", &format!("gradescope --assignment sq --install-from https://git.test/g.tar.gz {flag}"))
    };
    for charging in ["deadlines.sq = 2020-01-01\nlate.percent_per_day = 10", "late.max_days = 0"] {
        assert_has(&run(charging, "").expect(2).err, &["--lateness-in-gradescope"]);
        run(charging, "--lateness-in-gradescope").expect(0);
    }
    for free in ["deadlines.sq = 2020-01-01", "deadlines.sq = 'none'\nlate.percent_per_day = 10"] {
        run(free, "").expect(0);
    }
}

#[test]
fn only_an_earlier_autograder_is_replaced() {
    let school = School::new();
    let command = "gradescope --assignment sq --install-from https://git.test/grade.tar.gz";
    for _ in 0..2 {
        school.grade("course", command).expect(0);
    }
    unpack(&school);
    assert!(school.path("root/source/install.sh").is_file() && !school.path("root/source/bin").exists());
    write(&school.path("course"), &[("autograder.zip", "mine")]);
    school.grade("course", command).expect(2);
    assert_eq!(school.read("course/autograder.zip"), "mine");
}
