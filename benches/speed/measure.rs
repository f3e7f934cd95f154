//! The time and memory of a command, with all that it starts.

use super::Outcome;
use std::collections::HashMap;
use std::fs;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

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
fn stat(pid: &str) -> Option<impl Fn(usize) -> u64 + use<>> {
    let text = fs::read_to_string(format!("/proc/{pid}/stat")).ok()?;
    let fields: Vec<u64> = text.rsplit_once(") ")?.1.split(' ').map(|field| field.parse().unwrap_or(0)).collect();
    Some(move |place: usize| fields[place - 3])
}

fn children_cpu() -> f64 {
    const TICKS_PER_SECOND: f64 = 100.0;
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

/// Adds up the resident memory every `interval`. Shared pages count once for each process, so it errs upwards.
pub fn watch(command: &mut Command, interval: Duration) -> Outcome<(f64, Peak)> {
    let (begun, mut peak) = (Instant::now(), Peak::default());
    let mut child = command.stdout(Stdio::null()).spawn()?;
    let root = u64::from(child.id());
    while child.try_wait()?.is_none() {
        let names = fs::read_dir("/proc")?.flatten().filter_map(|entry| entry.file_name().into_string().ok());
        let describe = |name: String| Some((name.parse().ok()?, stat(&name).map(|field| (field(4), field(24)))?));
        let processes: HashMap<u64, (u64, u64)> = names.filter_map(describe).collect();
        let ancestors = |pid| std::iter::successors(Some(pid), |pid| processes.get(pid).map(|&(parent, _)| parent));
        let family = processes.iter().filter(|&(&pid, _)| ancestors(pid).take(64).any(|pid| pid == root));
        let megabytes = |pages: u64| (pages * rustix::param::page_size() as u64) as f64 / 1e6;
        peak.with_children = peak.with_children.max(megabytes(family.map(|(_, (_, pages))| pages).sum()));
        peak.own = peak.own.max(megabytes(processes.get(&root).map_or(0, |&(_, pages)| pages)));
        std::thread::sleep(interval);
    }
    child
        .wait()?
        .success()
        .then_some((begun.elapsed().as_secs_f64(), peak))
        .ok_or_else(|| format!("{command:?} failed").into())
}
