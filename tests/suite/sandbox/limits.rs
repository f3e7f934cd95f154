//! How programs end, and what happens at each limit.

use super::*;
use grade::internals::sandbox::{Limit, Limits};
use std::io::{Read, Write};
use std::time::Duration;

const SHORT: Duration = Duration::from_millis(150);

/// The fullest level and the barest.
fn assert_over(limit: Limit, action: &str, count: u32, change: fn(&mut Limits)) -> Finished {
    let levels = levels();
    let [_, last] = [&levels[0], &levels[levels.len() - 1]].map(|sandbox| {
        let probe = Probe::new(action, count.to_string()).with(|job| job.limits.wall = Duration::from_secs(20));
        let finished = probe.with(|job| change(&mut job.limits)).run(sandbox);
        assert_eq!(finished.end, End::OverLimit(limit), "{action} under {:?}", sandbox.containment());
        finished
    });
    last
}

#[test]
fn the_programs_failure_is_not_the_sandboxs() {
    let sandbox = best();
    assert_eq!(Probe::new("exit", "127").run(&sandbox).end, End::Exited(127));
    assert_eq!(Probe::new("abort", "").run(&sandbox).end, End::Signalled(6));
    let absent = Probe::new("exit", "0").with(|job| job.program = "/bin/no-such-program".into());
    assert!(sandbox.run(&absent.job).unwrap_err().what.contains("could not run /bin/no-such-program"));
    assert!(Sandbox::new("/bin/true".into(), true).is_err());
}

#[test]
fn the_channel_and_both_streams_arrive() {
    let probe = Probe::new("echo", "").with(|job| job.channel = true);
    let mut child = best().spawn(&probe.job).unwrap();
    let (mut channel, mut echoed) = (child.take_channel().unwrap(), String::new());
    channel.write_all(b"x").unwrap();
    channel.read_to_string(&mut echoed).unwrap();
    let finished = child.wait().unwrap();
    assert_eq!([&*echoed, &finished.stdout.text(), &finished.stderr.text()], ["x", "out", "err"]);
}

#[test]
fn a_kill_ends_the_program() {
    let probe = Probe::new("idle", "");
    let child = best().spawn(&probe.job).unwrap();
    child.kill();
    assert_eq!(child.wait().unwrap().end, End::Signalled(9));
}

#[test]
#[ignore = "slow"]
fn time_is_limited_and_the_program_has_its_last_words() {
    assert_eq!(assert_over(Limit::Cpu, "work", 60_000, |limits| limits.cpu = SHORT).stdout.text(), "last words");
    assert_over(Limit::Cpu, "spin-in-children", 0, |limits| limits.cpu = SHORT);
    assert_over(Limit::Wall, "work", 60_000, |limits| limits.wall = SHORT);
    assert_over(Limit::Wall, "idle", 0, |limits| limits.wall = SHORT);
    assert_eq!(
        Probe::new("deaf", "").with(|job| job.limits.wall = SHORT).run(&best()).end,
        End::OverLimit(Limit::Wall)
    );
}

#[test]
fn waiting_for_a_processor_is_not_held_against_the_program() {
    let (sandbox, probe) = (best(), Probe::new("work", "100").with(|job| job.limits.wall = Duration::from_millis(500)));
    // The programs inherit this thread's one processor, so each needs twelve times its own time.
    let mut one = rustix::thread::CpuSet::new();
    one.set(rustix::thread::sched_getcpu());
    rustix::thread::sched_setaffinity(None, &one).unwrap();
    let children: Vec<_> = std::thread::scope(|scope| {
        let starting: Vec<_> = (0..12).map(|_| scope.spawn(|| sandbox.spawn(&probe.job).unwrap())).collect();
        starting.into_iter().map(|thread| thread.join().unwrap()).collect()
    });
    assert!(children.into_iter().all(|child| child.wait().unwrap().end == End::Exited(0)));
}

#[test]
fn memory_is_limited_over_all_processes() {
    assert_over(Limit::Memory, "memory", 24, |limits| limits.memory_bytes = 32 << 20);
}

#[test]
fn endless_output_keeps_its_beginning() {
    let stdout = assert_over(Limit::Output, "print", 0, |limits| limits.output_bytes = 1 << 20).stdout;
    assert!(stdout.cut && stdout.bytes.starts_with(b"firstmore") && stdout.bytes.len() < 100_000);
}

#[test]
fn disk_is_limited_however_it_is_filled() {
    for action in ["one-file", "many-files", "nameless-files"] {
        assert_over(Limit::Disk, action, 8, |limits| limits.disk_bytes = 4 << 20);
    }
}

#[test]
fn processes_and_threads_are_limited() {
    for action in ["processes", "threads"] {
        assert_over(Limit::Processes, action, 30, |limits| limits.processes = 16);
    }
}
