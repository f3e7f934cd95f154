//! No fault of the process that runs the student's code lowers a grade.

use super::{Bench, binary, ran};
use crate::classes::kit::{Ran, assert_has};
use crate::gate::RIGHT;
use rustix::process::{Pid, Signal, kill_process};

/// The right kernel, and host code that runs when it is loaded.
fn with_host_code(code: &str) -> Bench {
    let includes = "#include <cstdio>\n#include <cstdlib>\n#include <unistd.h>\n#include <sys/prctl.h>";
    Bench::new(&format!("{includes}\n{RIGHT}\nstatic int loaded = [] {{ {code}; return 0; }}();"))
}

/// The processes below `pid`, with their names.
fn descendants(pid: i32) -> Vec<(i32, String)> {
    let read = |path: std::path::PathBuf| std::fs::read_to_string(path).unwrap_or_default();
    let threads = std::fs::read_dir(format!("/proc/{pid}/task")).into_iter().flatten().flatten();
    let children: String = threads.map(|thread| read(thread.path().join("children"))).collect();
    let with_own = |child| [vec![(child, read(format!("/proc/{child}/comm").into()))], descendants(child)].concat();
    children.split_whitespace().flat_map(str::parse).flat_map(with_own).collect()
}

/// Grades again, and keeps showing `act` each process of this run that is called `name`.
fn meddle(bench: &Bench, prelude: &str, name: &str, act: impl Fn(Pid)) -> Ran {
    let mut run = bench.command(prelude, &bench.regrade()).spawn().unwrap();
    while run.try_wait().unwrap().is_none() {
        let named = descendants(run.id() as i32).into_iter().filter(|(_, its)| its.trim() == name);
        named.flat_map(|(pid, _)| Pid::from_raw(pid)).for_each(&act);
        std::thread::sleep(std::time::Duration::from_millis(10));
    }
    ran(run.wait_with_output().unwrap())
}

#[test]
#[ignore = "slow"]
fn a_process_may_be_killed_from_outside_or_missing() {
    let bench = with_host_code("prctl(PR_SET_NAME, \"waiting\"); sleep(2)");
    bench.assert_passes("");
    for (name, signal) in [("waiting", Signal::KILL), ("waiting", Signal::ABORT), ("nvcc", Signal::KILL)] {
        let run = meddle(&bench, "", name, |pid| _ = kill_process(pid, signal));
        bench.assert_harmless(&format!("{name}: {signal:?}"), &run);
    }
    let copy = bench.path("grade");
    let prelude = format!("cp {:?} {copy:?}; BINARY={copy:?}", binary());
    bench.assert_harmless("no binary", &meddle(&bench, &prelude, "nvcc", |_| _ = std::fs::remove_file(&copy)));
}

#[test]
#[ignore = "slow"]
fn less_memory_than_is_stated_is_trouble_but_an_absurd_wish_is_not() {
    let bench = with_host_code("*(volatile char *)malloc(3ul << 30) = 1");
    bench.assert_passes("");
    assert_has(&bench.assert_survives("ulimit -d 2000000"), &["less memory"]);

    let absurd = with_host_code("volatile size_t bytes = -4; *(volatile char *)malloc(bytes) = 1");
    assert_has(&absurd.run("", &absurd.regrade()).expect(1).out, &["crash"]);
}

#[test]
#[ignore = "slow"]
fn less_disk_than_is_stated_is_trouble() {
    let bench = with_host_code(
        "static char zeros[40 << 20]; FILE *file = fopen(\"notes\", \"w\");\n\
         if (!fwrite(zeros, sizeof zeros, 1, file)) { perror(\"notes\"); exit(1); }",
    );
    bench.assert_passes("");
    assert_has(&bench.assert_survives("ulimit -f 20000"), &["ulimit -f"]);
    // The smaller disk is too small for the compiler, and the larger one for the program.
    for size in ["1m", "30m"] {
        let mount = format!("mount -t tmpfs -o size={size} none ../disk");
        bench.install(&bench.path("small"), &format!("{mount} && TMPDIR=$PWD/../disk exec \"$@\""));
        let prelude = "mkdir -p ../disk; BINARY=unshare";
        let run = bench.run(prelude, &format!("--map-root-user --mount ../small \"$0\" {}", bench.regrade()));
        assert_has(&bench.assert_harmless(size, &run), &["disk space"]);
    }
}

#[test]
#[ignore = "slow"]
fn less_processor_time_than_is_stated_is_trouble() {
    let bench = with_host_code("while (clock() < 2.2 * CLOCKS_PER_SEC) {}");
    let run = bench.run("ulimit -S -t 2", &bench.regrade()).expect(3);
    assert_has(&run.out, &["unchecked"]);
}
