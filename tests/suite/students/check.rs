use super::{GRADE, School};
use crate::classes::kit::{Repository, assert_has, write};
use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

#[test]
#[ignore = "slow"]
fn a_student_is_led_from_the_starter_to_a_pushed_hand_in() {
    let school = School::new();
    school.edit("course/rubrics/sq.toml", "version = 1", "version = 1\nwrite_up = { min_words = 5 }");
    let settings = "version = 1\ntime_zone = 'UTC'\nbranch = 'dev'\nhand_in = 'pull_request'\nlecturer = 'prof'\n\
                    host = { kind = 'gitea', url = 'https://git.test' }";
    write(&school.path("course"), &[("course.toml", settings)]);
    school.hand_out("ann");
    let ann = Repository(school.path("ann"));
    ann.commit(&[]);

    let first = school.grade("ann", "--backend sim").expect(1).out;
    assert_has(
        &first,
        &["mend square", "add a write-up", "git switch -c dev", "git remote add", "prof asked to review"],
    );
    assert_has(&first, &["reproduce: grade --seed", "advice"]);
    let other_branch = school.grade("ann", "--backend sim --ref nowhere").expect(3);
    assert!(other_branch.out.is_empty() && other_branch.err.contains("no branch, tag or commit nowhere"));
    assert!(!first.contains("uncommitted"));

    ann.git(&["switch", "-c", "dev"]);
    ann.git(&["init", "--bare", "../host.git"]);
    ann.git(&["remote", "add", "origin", "../host.git"]);
    ann.git(&["push", "origin", "dev"]);
    ann.commit(&[("doc/report.md", "Each thread squares one value of the input.")]);
    write(&ann.0, &[("kernel.cu", &school.sample("right")), ("build/extra.h", "")]);
    let second = school.grade("ann/doc", "--backend sim").expect(0).out;
    assert_has(&second, &["uncommitted: kernel.cu\n", "ignores: build/extra.h\n", "push 1 commit:", "add --full"]);

    std::fs::remove_dir_all(ann.0.join("build")).unwrap();
    ann.commit(&[]);
    ann.git(&["push", "origin", "dev"]);
    assert_has(&school.grade("ann", "--full").expect(0).out, &["Nothing is missing"]);
    assert_eq!(ann.git(&["status", "--porcelain"]), "");
}

#[test]
fn a_missing_or_damaged_starter_is_explained() {
    let school = School::new();
    assert_has(&school.grade("", "--watch").expect(2).err, &["--assignment", ".grade.toml"]);
    for (marker, complaint) in [
        ("version = 2\nassignment = '04'", "upgrade grade"),
        ("version = 1", "`assignment` is missing"),
        ("version = 1\nassignment = 'sq'\ncarried = true", "restore that folder"),
    ] {
        write(&school.path("ann"), &[(".grade.toml", marker)]);
        assert_has(&school.grade("ann", "--offline").expect(2).err, &[complaint]);
    }
}

#[test]
fn a_save_is_checked_again() {
    let school = School::new();
    school.hand_out("ann");
    // `timeout` ends it should the test fail first.
    let mut command = Command::new("timeout");
    command.args(["600", GRADE, "--watch"]).current_dir(school.path("ann")).stdout(Stdio::piped());
    let mut watcher = command.spawn().unwrap();
    let mut lines = BufReader::new(watcher.stdout.take().unwrap()).lines().map_while(Result::ok);
    let mut round = || Vec::from_iter(lines.by_ref().take_while(|line| !line.starts_with("watching"))).join("\n");
    let before = round();
    write(&school.path("ann"), &[("kernel.cu", &school.sample("right"))]);
    let after = round();
    rustix::process::kill_process(rustix::process::Pid::from_child(&watcher), rustix::process::Signal::TERM).unwrap();
    watcher.wait().unwrap();
    assert_has(&before, &["0 of 1 points"]);
    assert_has(&after, &["1 of 1 points"]);
}
