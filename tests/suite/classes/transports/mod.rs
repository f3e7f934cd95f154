//! Collecting over https and ssh, from servers on loopback.

mod https;
mod ssh;
mod web;

use super::kit::*;
use crate::gate::{Course, RIGHT};

/// A course, and Ana's repository with one commit, which is given too.
fn course() -> (Course, Repository, String) {
    let course = Course::new();
    course.settings(hours_ago(-9), "");
    let [ana] = course.enrol(["ana"]);
    let commit = ana.commit(&[("kernel.cu", RIGHT)]);
    (course, ana, commit)
}

/// Collects Ana's work from `address`, for a user whose home is the course's folder `home`.
fn collect(course: &Course, address: &str, environment: Files) -> Ran {
    course.write("roster.csv", &format!("id,repo\nana,\"{address}\"\n"));
    let home = course.path("home").display().to_string();
    let own = [("HOME", &*home), ("XDG_CONFIG_HOME", &home), ("GIT_CONFIG_NOSYSTEM", "1"), ("SSH_AUTH_SOCK", "")];
    grade(&course.path(""), "collect --assignment sq", &[&own, environment].concat())
}

#[track_caller]
fn assert_collected(course: &Course, ran: Ran, commit: &str) {
    ran.expect(0);
    assert_has(&course.read("collected/sq/ana.json"), &[commit]);
}

/// All that a failed run said.
#[track_caller]
fn complaint(ran: Ran) -> String {
    let ran = ran.expect(3);
    ran.out + &ran.err
}

/// Text that does not compress to much less than `bytes`.
fn noise(bytes: u32) -> String {
    (0..bytes / 32).map(|at| blake3::hash(&at.to_le_bytes()).to_hex().to_string()).collect()
}
