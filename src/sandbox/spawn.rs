//! Starts the helper with `posix_spawn`. `Command` can hand over extra descriptors only by forking, which takes
//! long in a judge that holds gigabytes.
#![allow(unsafe_code)]

use super::plan::HELPER_FLAG;
use rustix::process::Pid;
use std::ffi::CString;
use std::io;
use std::mem::MaybeUninit;
use std::os::fd::{AsRawFd, BorrowedFd};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::ptr::{null, null_mut};

/// Each descriptor gets the number beside it.
pub fn helper(path: &Path, descriptors: &[(BorrowedFd, i32)]) -> io::Result<Pid> {
    let (path, flag) = (CString::new(path.as_os_str().as_bytes())?, CString::new(HELPER_FLAG)?);
    // The binary itself may need this to start. The helper does not pass it on.
    let libraries = std::env::var_os("LD_LIBRARY_PATH").unwrap_or_default();
    let libraries = CString::new([b"LD_LIBRARY_PATH=", libraries.as_bytes()].concat())?;
    let argv = [path.as_ptr().cast_mut(), flag.as_ptr().cast_mut(), null_mut()];
    let envp = [libraries.as_ptr().cast_mut(), null_mut()];
    // Copies above every target, so that placing one descriptor cannot overwrite another.
    let copies = descriptors.iter().map(|&(fd, number)| Ok((rustix::io::fcntl_dupfd_cloexec(fd, 10)?, number)));
    let copies = copies.collect::<io::Result<Vec<_>>>()?;

    let mut actions = MaybeUninit::uninit();
    let mut pid = 0;
    // SAFETY: `actions` is initialised before use and destroyed after; both arrays end in null and outlive the call.
    let error = unsafe {
        libc::posix_spawn_file_actions_init(actions.as_mut_ptr());
        for (copy, number) in &copies {
            libc::posix_spawn_file_actions_adddup2(actions.as_mut_ptr(), copy.as_raw_fd(), *number);
        }
        let error = libc::posix_spawn(&mut pid, path.as_ptr(), actions.as_ptr(), null(), argv.as_ptr(), envp.as_ptr());
        libc::posix_spawn_file_actions_destroy(actions.as_mut_ptr());
        error
    };
    Pid::from_raw(pid).filter(|_| error == 0).ok_or_else(|| io::Error::from_raw_os_error(error))
}
