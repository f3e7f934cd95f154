//! Where the CPU time of a class goes, by kind of process.

use super::Outcome;
use super::class::Class;
use super::measure::{TICKS_PER_SECOND, sample, stat};
use super::rows::nvcc;
use std::collections::{BTreeMap, HashMap};
use std::fs;
use std::time::Duration;

pub fn on_a_gpu() -> Outcome {
    grade::internals::execute::device::gpu::probe()?;
    profile(&Class::of(32)?, "gpu", &[])
}

pub fn at_the_real_size() -> Outcome {
    let mut class = Class::of(6)?;
    class.is_full = true;
    profile(&class, "sim", &["--jobs", "2"])
}

fn profile(class: &Class, backend: &str, options: &[&str]) -> Outcome {
    let mut processes = HashMap::new();
    let time = sample(class.grade_all(backend, &nvcc()?).args(options), Duration::from_millis(25), |root, family| {
        let describe = |pid: u64| {
            let (kind, field) = (if pid == root { "the judge".to_owned() } else { kind(pid)? }, stat(pid)?);
            Some((pid, (kind, [field(14), field(15)])))
        };
        processes.extend(family.into_iter().filter_map(describe));
    })?;
    class.expect_full_marks()?;
    let each = |seconds: f64| seconds / class.size as f64;
    println!("  each of {} hand-ins: {:.2} s, and {:.2} s of CPU", class.size, each(time.wall), each(time.cpu));
    let mut kinds = BTreeMap::<String, [f64; 2]>::new();
    for (kind, ticks) in processes.into_values() {
        let sums = kinds.entry(kind).or_default();
        *sums = [0, 1].map(|mode| sums[mode] + each(ticks[mode] as f64 / TICKS_PER_SECOND));
    }
    kinds.retain(|_, [user, system]| *user + *system >= 0.01);
    for (kind, [user, system]) in &kinds {
        println!("    {kind:28} {user:5.2} s user {system:5.2} s system");
    }
    let rest = each(time.cpu) - kinds.values().flatten().sum::<f64>();
    println!("    {:28} {rest:5.2} s", "too short to be seen");
    Ok(())
}

/// `None` for a process that has ended.
fn kind(pid: u64) -> Option<String> {
    let read = |file: &str| Some(String::from_utf8_lossy(&fs::read(format!("/proc/{pid}/{file}")).ok()?).into_owned());
    let line = read("cmdline").filter(|line| !line.is_empty())?;
    let words = Vec::from_iter(line.split('\0'));
    let kind = match words[1..] {
        ["worker", "--files", ..] => "worker under NVIDIA's tools",
        ["worker", ..] if read("environ")?.contains("CUDA_VISIBLE_DEVICES=") => "worker on the GPU",
        ["worker", ..] => "worker on the simulator",
        ["--sandbox-helper", ..] => "the sandbox",
        _ => words[0].rsplit('/').next()?,
    };
    Some(kind.to_owned())
}
