//! The time and memory of a command, with all that it starts.

use super::Outcome;
use std::collections::HashMap;
use std::fmt::Display;
use std::fs;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

pub const TICKS_PER_SECOND: f64 = 100.0;

pub struct Time {
    pub wall: f64,
    pub cpu: f64,
}

/// Megabytes.
#[derive(Default)]
pub struct Peak {
    pub own: f64,
    pub with_children: f64,
}

pub fn grade() -> Command {
    Command::new(std::env::var_os("GRADE").unwrap_or(env!("CARGO_BIN_EXE_grade").into()))
}

pub fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

/// The numbers in `/proc/PID/stat`, by their place in the man page.
pub fn stat<P: Display>(pid: P) -> Option<impl Fn(usize) -> u64 + use<P>> {
    let text = fs::read_to_string(format!("/proc/{pid}/stat")).ok()?;
    let fields: Vec<u64> = text.rsplit_once(") ")?.1.split(' ').map(|field| field.parse().unwrap_or(0)).collect();
    Some(move |place: usize| fields[place - 3])
}

fn children_cpu() -> f64 {
    stat("self").map_or(f64::NAN, |field| (field(16) + field(17)) as f64 / TICKS_PER_SECOND)
}

pub fn time(command: &mut Command) -> Outcome<Time> {
    let (cpu, begun) = (children_cpu(), Instant::now());
    let output = command.output().map_err(|error| format!("{:?}: {error}", command.get_program()))?;
    if !output.status.success() {
        let printed = [output.stdout, output.stderr].concat();
        return Err(format!("{command:?} failed: {}", String::from_utf8_lossy(&printed)).into());
    }
    Ok(Time { wall: begun.elapsed().as_secs_f64(), cpu: children_cpu() - cpu })
}

/// Runs a command, and every `interval` shows `look` its process's id, and the ids of that and of all its descendants.
pub fn sample(command: &mut Command, interval: Duration, mut look: impl FnMut(u64, Vec<u64>)) -> Outcome<Time> {
    let (cpu, begun) = (children_cpu(), Instant::now());
    let mut child = command.stdout(Stdio::null()).spawn()?;
    let root = u64::from(child.id());
    while child.try_wait()?.is_none() {
        let pids = fs::read_dir("/proc")?.flatten().filter_map(|entry| entry.file_name().to_str()?.parse::<u64>().ok());
        let parents: HashMap<u64, u64> = pids.filter_map(|pid| Some((pid, stat(pid)?(4)))).collect();
        let ancestors = |pid| std::iter::successors(Some(pid), |pid| parents.get(pid).copied());
        look(root, parents.keys().copied().filter(|&pid| ancestors(pid).take(64).any(|pid| pid == root)).collect());
        std::thread::sleep(interval);
    }
    if !child.wait()?.success() {
        return Err(format!("{command:?} failed").into());
    }
    Ok(Time { wall: begun.elapsed().as_secs_f64(), cpu: children_cpu() - cpu })
}

/// Adds up the resident memory every `interval`. Shared pages count once for each process, so it errs upwards.
pub fn watch(command: &mut Command, interval: Duration) -> Outcome<(f64, Peak)> {
    let megabytes =
        |pid: u64| stat(pid).map_or(0.0, |field| (field(24) * rustix::param::page_size() as u64) as f64 / 1e6);
    let mut peak = Peak::default();
    let time = sample(command, interval, |root, family| {
        peak.with_children = peak.with_children.max(family.into_iter().map(megabytes).sum());
        peak.own = peak.own.max(megabytes(root));
    })?;
    Ok((time.wall, peak))
}
