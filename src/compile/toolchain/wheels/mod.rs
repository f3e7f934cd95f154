//! Installs nvcc from NVIDIA's own wheels, which are zip files: no Python is needed.

mod additions;
mod download;
mod pins;
mod settings;
#[cfg(test)]
mod tests;

pub use additions::Addition;

use super::cache_dir;
use crate::util::error::{OrTrouble, Trouble};
use download::Downloader;
use indicatif::{ProgressBar, ProgressStyle};
use pins::Wheel;
use settings::Settings;
use std::error::Error;
use std::fs::{self, File};
use std::io;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

const INSIDE_WHEEL: &str = "nvidia/cu13";
const UNFINISHED: &str = ".unfinished-";
/// Over 180 MB that `grade` does not use, or only on a GPU and for some code.
const UNUSED: &[&str] = &["lib/libcurand.so", "lib/libnvvm.so", "bin/nvlink"];
/// A cleaner of caches may have removed files. These are the ones to check.
const VITAL: &[&str] = &["bin/nvcc", "bin/ptxas", "nvvm/bin/cicc", "include/cuda_runtime.h"];

/// The toolkit's root, once it is installed.
pub fn home() -> PathBuf {
    cache_dir().join("toolkits").join(format!("{}-{}", pins::RELEASE, std::env::consts::ARCH))
}

pub fn is_installed(home: &Path) -> bool {
    VITAL.iter().all(|file| home.join(file).is_file())
}

pub fn fetch(home: &Path) -> Result<(), Trouble> {
    let wheels = pins::for_architecture(std::env::consts::ARCH);
    if wheels.is_empty() {
        return Err(Trouble::new("NVIDIA has no nvcc for this kind of processor"));
    }
    install(&wheels, &user_settings(), home)
}

fn user_settings() -> Settings {
    let variables =
        std::env::vars_os().filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()));
    Settings::read(&variables.collect())
}

/// Waits for other installers, and removes what killed ones have left.
fn lock_cache(home: &Path) -> Result<File, Trouble> {
    let parent = home.parent().unwrap_or(home);
    let lock = fs::create_dir_all(parent).and_then(|()| File::create(parent.join("lock")));
    let lock = lock
        .or_trouble(format_args!("write in {}", parent.display()))
        .map_err(|it| it.remedy("set GRADE_CACHE to a writable folder"))?;
    // Some cluster file systems have no locks. Two processes then both download, and the first rename wins.
    if lock.lock().is_ok() {
        let leftovers = fs::read_dir(parent).into_iter().flatten().flatten();
        leftovers
            .filter(|it| it.file_name().to_string_lossy().starts_with(UNFINISHED))
            .for_each(|it| drop(fs::remove_dir_all(it.path())));
    }
    Ok(lock)
}

fn staging_in(home: &Path) -> Result<tempfile::TempDir, Trouble> {
    let parent = home.parent().unwrap_or(home);
    tempfile::Builder::new().prefix(UNFINISHED).tempdir_in(parent).or_trouble("make a folder in the cache")
}

/// `home` appears whole or not at all.
fn install(wheels: &[Wheel], settings: &Settings, home: &Path) -> Result<(), Trouble> {
    let lock = lock_cache(home)?;
    if is_installed(home) {
        return Ok(());
    }
    eprintln!("No usable nvcc here: fetching NVIDIA's, once, into {}", home.display());
    let staging = staging_in(home)?;
    let toolkit = staging.path().join("toolkit");
    unpack_all(wheels, settings, staging.path(), &toolkit, &|name| !UNUSED.iter().any(|it| name.starts_with(it)))?;
    // The rename must not reach the disk before the files do.
    let _ = rustix::fs::syncfs(&lock);
    if !is_installed(home) {
        let _ = fs::rename(home, staging.path().join("damaged"));
    }
    let renamed = fs::rename(&toolkit, home);
    if is_installed(home) { Ok(()) } else { renamed.or_trouble(format_args!("make {}", home.display())) }
}

/// Picks files by their path in the toolkit.
type Wanted<'a> = &'a (dyn Fn(&str) -> bool + Sync);

fn unpack_all(
    wheels: &[Wheel],
    settings: &Settings,
    staging: &Path,
    toolkit: &Path,
    is_wanted: Wanted,
) -> Result<(), Trouble> {
    let style = ProgressStyle::with_template("{bar:40} {bytes} of {total_bytes}").or_trouble("draw a progress bar")?;
    let progress = crate::util::log::above(ProgressBar::new(0).with_style(style));
    let downloader = Downloader { settings, progress: &progress };
    let install = |wheel: &Wheel| {
        unpack(downloader.wheel(wheel, staging)?, toolkit, is_wanted)
            .or_trouble(format_args!("unpack {}", wheel.file))?;
        // A log shows no bar.
        if progress.is_hidden() {
            eprintln!("  fetched {}", wheel.project);
        }
        Ok(())
    };
    let result = std::thread::scope(|scope| {
        let threads: Vec<_> = wheels.iter().map(|wheel| scope.spawn(|| install(wheel))).collect();
        threads
            .into_iter()
            .try_for_each(|thread| thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
    });
    progress.finish_and_clear();
    result
}

fn unpack(wheel: File, toolkit: &Path, is_wanted: Wanted) -> Result<(), Box<dyn Error>> {
    let mut archive = zip::ZipArchive::new(io::BufReader::new(wheel))?;
    for index in 0..archive.len() {
        let mut member = archive.by_index(index)?;
        let Some(name) = member.enclosed_name().filter(|_| member.is_file()) else { continue };
        let Ok(name) = name.strip_prefix(INSIDE_WHEEL) else { continue };
        if !is_wanted(&name.to_string_lossy()) {
            continue;
        }
        let path = toolkit.join(name);
        fs::create_dir_all(path.parent().unwrap_or(toolkit))?;
        let mode = if name.iter().any(|part| part == "bin") { 0o755 } else { 0o644 };
        io::copy(&mut member, &mut File::options().write(true).create(true).truncate(true).mode(mode).open(path)?)?;
    }
    Ok(())
}
