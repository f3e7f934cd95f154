//! The part of the machine that a program sees.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

/// Not all of `/usr`, because containers keep work in `/usr/src`, nor all of `/etc`, which holds secrets.
const SYSTEM: &[&str] = &[
    "/bin",
    "/sbin",
    "/lib",
    "/lib64",
    "/usr/bin",
    "/usr/sbin",
    "/usr/lib",
    "/usr/lib64",
    "/usr/libexec",
    "/usr/include",
    "/usr/local/bin",
    "/usr/local/lib",
    "/usr/local/lib64",
    "/usr/local/libexec",
    "/usr/local/include",
    "/usr/share/locale",
    "/usr/share/zoneinfo",
    "/nix/store",
    "/gnu/store",
    "/etc/alternatives",
    "/etc/ld.so.cache",
    "/etc/ld.so.conf",
    "/etc/ld.so.conf.d",
    "/etc/localtime",
    "/sys/devices/system/cpu",
];

const GPU_SYSTEM: &[&str] = &[
    "/sys",
    "/usr/local/nvidia",
    "/usr/local/cuda",
    "/usr/share/nvidia",
    "/run/opengl-driver",
    "/etc/passwd",
    "/etc/group",
    "/etc/nsswitch.conf",
    "/etc/os-release",
];

const DEVICES: &[&str] = &["/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom"];

/// Whether every sandboxed program can read `path`.
pub fn is_system_path(path: &Path) -> bool {
    SYSTEM.iter().any(|system| path.starts_with(system))
}

pub fn system_paths(gpu: bool) -> Vec<PathBuf> {
    let mut paths: Vec<_> = SYSTEM.iter().map(PathBuf::from).collect();
    if gpu {
        paths.extend(GPU_SYSTEM.iter().map(PathBuf::from));
        paths.extend(driver_folders());
    }
    paths
}

pub fn devices(gpu: bool) -> Vec<PathBuf> {
    let mut devices: Vec<_> = DEVICES.iter().map(PathBuf::from).collect();
    if gpu {
        // WSL reaches the GPU through /dev/dxg.
        let is_gpu = |name: &str| name.starts_with("nvidia") || name == "dxg";
        let entries = fs::read_dir("/dev").into_iter().flatten().flatten();
        devices.extend(entries.filter(|entry| is_gpu(&entry.file_name().to_string_lossy())).map(|entry| entry.path()));
    }
    devices
}

pub fn environment(scratch: &Path, gpu: bool) -> Vec<(OsString, OsString)> {
    let mut env: Vec<(OsString, OsString)> = vec![
        ("PATH".into(), "/usr/local/bin:/usr/bin:/bin".into()),
        ("HOME".into(), scratch.into()),
        ("TMPDIR".into(), scratch.into()),
        ("LC_ALL".into(), "C".into()),
    ];
    if gpu {
        for name in ["CUDA_VISIBLE_DEVICES", "CUDA_DEVICE_ORDER"] {
            env.extend(std::env::var_os(name).map(|value| (name.into(), value)));
        }
        let libraries = std::env::join_paths(driver_folders()).ok().filter(|joined| !joined.is_empty());
        env.extend(libraries.map(|joined| ("LD_LIBRARY_PATH".into(), joined)));
    }
    env
}

fn driver_folders() -> Vec<PathBuf> {
    library_folders(&["libcuda.so", "libnvidia-"])
}

/// The folders of `LD_LIBRARY_PATH` that hold a file whose name starts so. The others may be anything, even the
/// home folder.
pub fn library_folders(names: &[&str]) -> Vec<PathBuf> {
    let holds_one = |folder: &PathBuf| {
        let mut entries = fs::read_dir(folder).into_iter().flatten().flatten();
        entries.any(|entry| names.iter().any(|name| entry.file_name().to_string_lossy().starts_with(name)))
    };
    let search = std::env::var_os("LD_LIBRARY_PATH").unwrap_or_default();
    std::env::split_paths(&search).filter(|folder| folder.is_absolute()).filter(holds_one).collect()
}
