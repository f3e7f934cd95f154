//! A kill or a full disk at any moment leaves every result and mark whole, and the same command carries on.

use super::WorkDir;
use super::cheating::{function_course, hand_in};
use grade::internals::model::values::derive_seed;
use rustix::process::{Pid, Signal, kill_process};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

const GRADE: &str = "--assignment x --class class --out out --backend sim --seed 5 --jobs 2";

/// A class that is mostly reading and writing, in which one student already has a mark.
fn marked_class() -> WorkDir {
    let dir = function_course();
    dir.write("class/marked/notes.md", "No code yet.");
    dir.grade(GRADE).assert().code(0);
    dir.grade("mark --out out --student marked --criterion right --points 1.5 --by marker").assert().code(0);
    copy(&dir, "out", "before");
    hand_in(&dir, "right", "compute(a, b, n);");
    for student in ["marked", "b", "c", "d", "e", "f"] {
        dir.write(&format!("class/{student}/notes.md"), format!("{student} has no code."));
    }
    dir
}

fn copy(dir: &WorkDir, from: &str, to: &str) {
    let _ = std::fs::remove_dir_all(dir.path(to));
    assert!(Command::new("cp").arg("-a").args([dir.path(from), dir.path(to)]).status().unwrap().success());
}

fn start(dir: &WorkDir) -> std::process::Child {
    let mut command = Command::new(env!("CARGO_BIN_EXE_grade"));
    // What a killed run leaves in its scratch folders goes with the dir.
    command.current_dir(dir.path("")).env("TMPDIR", dir.path(""));
    command.args(GRADE.split(' ')).stdout(Stdio::null()).spawn().unwrap()
}

fn entries(dir: &WorkDir) -> usize {
    walkdir::WalkDir::new(dir.path("out")).into_iter().count()
}

fn undisturbed_gradebook(dir: &WorkDir) -> String {
    dir.grade(GRADE).assert().code(0);
    assert_eq!(["marked", "right"].map(|student| dir.result(student).points), [1.5, 4.0]);
    dir.read("out/gradebook.csv")
}

fn assert_whole(dir: &WorkDir) {
    let students =
        dir.path("out").read_dir().unwrap().flatten().filter(|entry| entry.path().join("result.json").exists());
    students.for_each(|entry| assert_eq!(dir.result(entry.file_name().to_str().unwrap()).max_points, 4.0));
    assert_eq!(dir.result("marked").points, 1.5);
}

fn survives_kills(kills: usize) {
    let (dir, begun) = (marked_class(), Instant::now());
    let (gradebook, duration, all_entries) = (undisturbed_gradebook(&dir), begun.elapsed(), entries(&dir));
    let (mut attempt, mut landed) = (0, 0);
    while landed < kills {
        attempt += 1;
        copy(&dir, "before", "out");
        let chance = (derive_seed(attempt, &[]) % 1000) as f64 / 1000.0;
        let first_entries = entries(&dir);
        let (begun, mut run) = (Instant::now(), start(&dir));
        // Most of the time goes to the compiler, so two kills in three go by how many files there are.
        let due = || match attempt % 3 {
            0 => begun.elapsed() > duration.mul_f64(chance),
            _ => entries(&dir) > first_entries + ((all_entries - first_entries) as f64 * chance) as usize,
        };
        while run.try_wait().unwrap().is_none() && !due() {
            std::thread::sleep(Duration::from_micros(200));
        }
        if run.try_wait().unwrap().is_none() {
            kill_process(Pid::from_child(&run), if attempt % 2 == 0 { Signal::KILL } else { Signal::INT }).unwrap();
        }
        landed += usize::from(!run.wait().unwrap().success());
        assert_whole(&dir);
        assert_eq!(undisturbed_gradebook(&dir), gradebook, "after attempt {attempt}");
    }
}

#[test]
#[ignore = "slow"]
fn a_killed_run_is_resumed() {
    survives_kills(4);
}

#[test]
#[ignore = "takes minutes"]
fn a_hundred_killed_runs_are_resumed() {
    survives_kills(100);
}

#[test]
#[ignore = "slow"]
fn two_runs_on_one_folder_give_the_same_gradebook() {
    let dir = marked_class();
    let gradebook = undisturbed_gradebook(&dir);
    copy(&dir, "before", "out");
    assert!([start(&dir), start(&dir)].map(|mut run| run.wait().unwrap()).iter().all(|status| status.success()));
    assert_whole(&dir);
    assert_eq!(dir.read("out/gradebook.csv"), gradebook);
}

#[test]
#[ignore = "needs user namespaces"]
fn a_run_that_filled_the_disk_is_resumed() {
    let dir = marked_class();
    let gradebook = undisturbed_gradebook(&dir);
    for spare_pages in [0, 1, 2, 3, 5, 8, 13] {
        // A small file system of its own, whose contents are saved before it vanishes.
        let script = format!(
            "mount -t tmpfs -o size=4m none out && cp -a before/. out && head -c {} /dev/zero >out/.spare && ! cat /dev/zero 2>&- >out/.filler \\
             && rm out/.spare && {{ \"$0\" {GRADE}; status=$?; rm -rf out/.filler after; cp -a out after; exit $status; }}",
            spare_pages * 4096
        );
        let mut unshare = Command::new("unshare");
        let output = unshare
            .args(["-Urm", "sh", "-c", &script, env!("CARGO_BIN_EXE_grade")])
            .current_dir(dir.path(""))
            .output()
            .unwrap();
        let complaint = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.code() == Some(3) && complaint.contains("No space left"), "{output:?}");
        copy(&dir, "after", "out");
        assert_whole(&dir);
        assert_eq!(undisturbed_gradebook(&dir), gradebook);
    }
}

#[test]
fn a_worker_that_is_killed_every_time_is_unchecked() {
    let dir = function_course();
    hand_in(&dir, "ada", "kill(getpid(), 9);");
    dir.grade("--assignment x --class class --out out --backend sim").assert().code(3);
    assert_eq!(dir.result("ada").unchecked_points, 4.0);
}

#[test]
#[ignore = "slow"]
fn a_worker_that_is_killed_once_is_started_again() {
    let dir = function_course();
    let name = format!("nap{}", std::process::id());
    hand_in(
        &dir,
        "ada",
        &format!("static int calls; if (!calls++) prctl(PR_SET_NAME, \"{name}\"), sleep(3); compute(a, b, n);"),
    );
    let napping = || {
        let named = |entry: &std::fs::DirEntry| {
            std::fs::read_to_string(entry.path().join("comm")).is_ok_and(|comm| comm.trim() == name)
        };
        rustix::process::Pid::from_raw(
            std::fs::read_dir("/proc").ok()?.flatten().find(named)?.file_name().to_str()?.parse().ok()?,
        )
    };
    std::thread::scope(|scope| {
        let run = scope.spawn(|| dir.grade("--assignment x --class class --out out --backend sim").assert().code(0));
        let looks = std::iter::repeat_with(|| std::thread::sleep(std::time::Duration::from_millis(20)));
        let worker =
            looks.take_while(|()| !run.is_finished()).find_map(|()| napping()).expect("the worker was never seen");
        rustix::process::kill_process(worker, rustix::process::Signal::KILL).unwrap();
    });
    assert_eq!(dir.result("ada").points, 4.0);
}
