//! The system calls that have no safe wrapper.
#![allow(unsafe_code)]

use crate::sandbox::CHANNEL_FD;
use crate::sandbox::plan::CONTROL_FD;
use rustix::process::Pid;
use std::ffi::CString;
use std::io;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::time::Duration;

fn check(result: impl Into<i64>) -> io::Result<i64> {
    let result = result.into();
    if result < 0 { Err(io::Error::last_os_error()) } else { Ok(result) }
}

/// The kernel's Landlock version, or 0.
pub fn landlock_abi() -> u8 {
    const ASK_VERSION: u32 = 1;
    // SAFETY: with this flag the call reads no memory and makes nothing.
    let abi = unsafe { libc::syscall(libc::SYS_landlock_create_ruleset, 0usize, 0usize, ASK_VERSION) };
    u8::try_from(abi).unwrap_or(0)
}

pub fn seccomp_works() -> bool {
    // SAFETY: a null filter changes nothing. A kernel that has filters answers EFAULT.
    let result = check(unsafe { libc::prctl(libc::PR_SET_SECCOMP, libc::SECCOMP_MODE_FILTER as usize, 0usize) });
    result.is_err_and(|error| error.raw_os_error() == Some(libc::EFAULT))
}

/// Takes the channel and the control stream, and closes whatever else the judge's libraries left open.
pub fn inherited_descriptors() -> Option<(OwnedFd, OwnedFd)> {
    let names = std::fs::read_dir("/proc/self/fd").ok()?.flatten().map(|entry| entry.file_name());
    let open: Vec<i32> = names.filter_map(|name| name.to_str()?.parse().ok()).collect();
    // SAFETY: this runs first in `main`, so nothing in the process owns a descriptor yet, and `fcntl` shows that
    // the two are open.
    unsafe {
        for &fd in open.iter().filter(|&&fd| fd > CONTROL_FD) {
            libc::close(fd);
        }
        for fd in [CHANNEL_FD, CONTROL_FD] {
            check(libc::fcntl(fd, libc::F_SETFD, libc::FD_CLOEXEC)).ok()?;
        }
        Some((OwnedFd::from_raw_fd(CHANNEL_FD), OwnedFd::from_raw_fd(CONTROL_FD)))
    }
}

/// Ignored signals stay ignored across `exec`, and the program must start alike whoever started the judge.
pub fn reset_signals() {
    for signal in 1..32 {
        // SAFETY: the default action runs none of our code.
        unsafe { libc::signal(signal, libc::SIG_DFL) };
    }
}

/// `killall grade` must end the judge only: the helper then cleans up.
pub fn outlast_polite_signals() {
    for signal in [libc::SIGHUP, libc::SIGINT, libc::SIGTERM, libc::SIGPIPE] {
        // SAFETY: ignoring a signal runs none of our code.
        unsafe { libc::signal(signal, libc::SIG_IGN) };
    }
}

/// Returns the child's id in the parent and `None` in the child.
pub fn fork() -> io::Result<Option<Pid>> {
    // SAFETY: the only other thread, the broker's, waits on a channel that the child never touches.
    check(unsafe { libc::fork() }).map(|pid| Pid::from_raw(pid as i32))
}

pub fn unshare(flags: rustix::thread::UnshareFlags) -> io::Result<()> {
    // SAFETY: the helper has one thread, so no other can be left with descriptors of another table.
    Ok(unsafe { rustix::thread::unshare_unsafe(flags) }?)
}

/// Sends `SIGKILL` or another signal to every other process of this process namespace.
pub fn signal_namespace(signal: rustix::process::Signal) {
    assert!(rustix::process::getpid().is_init(), "only a namespace's first process may signal all others");
    // SAFETY: no memory is involved.
    unsafe { libc::kill(-1, signal.as_raw()) };
}

/// The session of a process. Kernel threads have session 0, which `rustix` does not expect.
pub fn session_of(pid: i32) -> i32 {
    // SAFETY: no memory is involved.
    unsafe { libc::getsid(pid) }
}

/// Makes a mount and all mounts under it read-only. Needs Linux 5.12.
pub fn make_tree_read_only(path: &Path) -> io::Result<()> {
    let path = CString::new(path.as_os_str().as_bytes())?;
    let attributes: [u64; 4] = [libc::MOUNT_ATTR_RDONLY | libc::MOUNT_ATTR_NOSUID, 0, 0, 0];
    let (at, size) = (attributes.as_ptr(), size_of_val(&attributes));
    // SAFETY: `attributes` has the layout of `struct mount_attr`, and both pointers outlive the call.
    check(unsafe {
        libc::syscall(libc::SYS_mount_setattr, libc::AT_FDCWD, path.as_ptr(), libc::AT_RECURSIVE, at, size)
    })
    .map(drop)
}

pub fn raise_loopback() -> io::Result<()> {
    let socket = std::os::unix::net::UnixDatagram::unbound()?;
    // SAFETY: all zeros are a valid `ifreq`, and the request outlives the call.
    unsafe {
        let mut request: libc::ifreq = std::mem::zeroed();
        request.ifr_name[..2].copy_from_slice(&[b'l' as _, b'o' as _]);
        request.ifr_ifru.ifru_flags = (libc::IFF_UP | libc::IFF_RUNNING) as _;
        check(libc::ioctl(socket.as_raw_fd(), libc::SIOCSIFFLAGS as _, &request)).map(drop)
    }
}

/// The processor time of all children that have been waited for.
pub fn reaped_cpu() -> Duration {
    // SAFETY: all zeros are a valid `rusage`, which the call fills in.
    let usage = unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        libc::getrusage(libc::RUSAGE_CHILDREN, &mut usage);
        usage
    };
    let duration = |time: libc::timeval| Duration::new(time.tv_sec as u64, time.tv_usec as u32 * 1000);
    duration(usage.ru_utime) + duration(usage.ru_stime)
}

/// The processors of the whole machine, whatever share of them this process may use.
pub fn online_processors() -> u32 {
    // SAFETY: no memory is involved.
    unsafe { libc::sysconf(libc::_SC_NPROCESSORS_ONLN) }.max(1) as u32
}
