//! Keeps a GPU job's Unix sockets among its own processes where neither namespaces nor Landlock can.
//!
//! NVIDIA's tools talk to the program through sockets, so `connect` cannot be refused outright. But on a desktop it
//! reaches the session bus, which starts anything. So seccomp hands each `connect` to a thread of the supervisor,
//! which checks the address and makes the connection on the program's behalf.
#![allow(unsafe_code)]

use super::usage::{self, Family};
use rustix::fs::{Mode, OFlags};
use rustix::io::Errno;
use rustix::process::{self, Pid, PidfdFlags, PidfdGetfdFlags};
use std::ffi::OsStr;
use std::fs::{self, File};
use std::io;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::sync::mpsc;

/// The address family comes before the name.
const NAME_OFFSET: usize = 2;

pub struct Broker {
    listener: OwnedFd,
    to_thread: mpsc::Sender<(OwnedFd, Family)>,
}

impl Broker {
    /// From now on the calling thread's children must ask. The broker's thread starts first, so that it need not.
    pub fn prepare(scratch: &Path) -> io::Result<Self> {
        let (scratch, (to_thread, orders)) = (scratch.canonicalize()?, mpsc::channel());
        std::thread::Builder::new().spawn(move || {
            if let Ok((listener, family)) = orders.recv() {
                while answer_one(&listener, family, &scratch).is_ok() {}
            }
        })?;
        Ok(Self { listener: intercept_connect()?, to_thread })
    }

    pub fn serve(self, family: Family) {
        // Without the thread the listener closes, and every `connect` fails.
        let _ = self.to_thread.send((self.listener, family));
    }
}

fn intercept_connect() -> io::Result<OwnedFd> {
    let step = |code: u32, jf, k| libc::sock_filter { code: code as u16, jt: 0, jf, k };
    let mut steps = [
        step(libc::BPF_LD | libc::BPF_W | libc::BPF_ABS, 0, 0),
        step(libc::BPF_JMP | libc::BPF_JEQ | libc::BPF_K, 1, libc::SYS_connect as u32),
        step(libc::BPF_RET | libc::BPF_K, 0, libc::SECCOMP_RET_USER_NOTIF),
        step(libc::BPF_RET | libc::BPF_K, 0, libc::SECCOMP_RET_ALLOW),
    ];
    let program = libc::sock_fprog { len: steps.len() as u16, filter: steps.as_mut_ptr() };
    rustix::thread::set_no_new_privs(true)?;
    // SAFETY: the filter outlives the call, which returns a new descriptor that nothing else owns.
    unsafe {
        match libc::syscall(
            libc::SYS_seccomp,
            libc::SECCOMP_SET_MODE_FILTER,
            libc::SECCOMP_FILTER_FLAG_NEW_LISTENER,
            &program,
        ) {
            ..0 => Err(io::Error::last_os_error()),
            fd => Ok(OwnedFd::from_raw_fd(fd as i32)),
        }
    }
}

/// Fails only if the listener does.
fn answer_one(listener: &OwnedFd, family: Family, scratch: &Path) -> io::Result<()> {
    // SAFETY: all zeros are a valid request, which the call fills in.
    let (request, received) = unsafe {
        let mut request: libc::seccomp_notif = std::mem::zeroed();
        let received = libc::ioctl(listener.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_RECV, &mut request);
        (request, received)
    };
    if received < 0 {
        let error = io::Error::last_os_error();
        let caller_gave_up = matches!(error.raw_os_error(), Some(libc::ENOENT | libc::EINTR));
        return if caller_gave_up && !family.members().is_empty() { Ok(()) } else { Err(error) };
    }
    let mut response = libc::seccomp_notif_resp { id: request.id, val: 0, error: 0, flags: 0 };
    match connect_for(&request, family, scratch) {
        Ok(Connection::Made) => {}
        Ok(Connection::LeftToProgram) => response.flags = libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32,
        Err(error) => response.error = -error.raw_os_error().unwrap_or(libc::EPERM),
    }
    // SAFETY: the response outlives the call. That fails only if the caller has gone.
    unsafe { libc::ioctl(listener.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_SEND, &mut response) };
    Ok(())
}

enum Connection {
    Made,
    /// Containers often bar taking another process's socket. The address is checked all the same, but the program
    /// could change it before the kernel reads it.
    LeftToProgram,
}

fn connect_for(request: &libc::seccomp_notif, family: Family, scratch: &Path) -> io::Result<Connection> {
    let thread = PathBuf::from(format!("/proc/{}", request.pid));
    let [socket, pointer, length, ..] = request.data.args;
    let mut address = vec![0; (length as u32 as usize).clamp(NAME_OFFSET + 1, size_of::<libc::sockaddr_un>())];
    File::open(thread.join("mem"))?.read_exact_at(&mut address, pointer)?;

    // The file stays open, so that the program cannot swap it after the check.
    let file = (address[NAME_OFFSET] != 0).then(|| own_file(&thread, &address[NAME_OFFSET..], scratch)).transpose()?;
    match &file {
        Some(file) => drop(address.splice(NAME_OFFSET.., format!("/proc/self/fd/{}\0", file.as_raw_fd()).into_bytes())),
        None if is_own_name(&address[NAME_OFFSET..], family)? => {}
        None => return Err(Errno::CONNREFUSED.into()),
    }
    let owner = process::pidfd_open(process_of(&thread).ok_or(Errno::SRCH)?, PidfdFlags::empty())?;
    let socket = match process::pidfd_getfd(owner, socket as i32, PidfdGetfdFlags::empty()) {
        Err(Errno::PERM | Errno::NOSYS) => return Ok(Connection::LeftToProgram),
        socket => socket?,
    };
    // SAFETY: the pointer and the length are those of `address`, which the kernel only reads.
    match unsafe { libc::connect(socket.as_raw_fd(), address.as_ptr().cast(), address.len() as u32) } {
        0 => Ok(Connection::Made),
        _ => Err(io::Error::last_os_error()),
    }
}

fn process_of(thread: &Path) -> Option<Pid> {
    let status = usage::read(thread.join("status"));
    Pid::from_raw(status.lines().find_map(|line| line.strip_prefix("Tgid:"))?.trim().parse().ok()?)
}

fn own_file(thread: &Path, name: &[u8], scratch: &Path) -> io::Result<OwnedFd> {
    let name = OsStr::from_bytes(name.split(|&byte| byte == 0).next().unwrap_or_default());
    let file = rustix::fs::open(thread.join("cwd").join(name), OFlags::PATH | OFlags::CLOEXEC, Mode::empty())?;
    let is_own = fs::read_link(format!("/proc/self/fd/{}", file.as_raw_fd()))?.starts_with(scratch);
    if is_own { Ok(file) } else { Err(Errno::NOENT.into()) }
}

/// Whether something listens under an abstract name, and all that does is the program's.
fn is_own_name(name: &[u8], family: Family) -> io::Result<bool> {
    const LISTENING: &str = "00010000";
    let shown: Vec<u8> = name.iter().map(|&byte| if byte == 0 { b'@' } else { byte }).collect();
    let (ending, table) = ([b" ", &shown[..]].concat(), fs::read("/proc/net/unix")?);
    let rows = table.split(|&byte| byte == b'\n').filter(|row| row.ends_with(&ending)).map(String::from_utf8_lossy);
    let inode = |row: &str| match row.split_whitespace().collect::<Vec<_>>()[..] {
        [_, _, _, LISTENING, _, _, inode, ..] => inode.parse::<u64>().ok(),
        _ => None,
    };
    let listeners: Vec<_> = rows.filter_map(|row| inode(&row)).collect();
    let sockets = fs::metadata(format!("/proc/self/fd/{}", crate::sandbox::plan::CONTROL_FD))?.dev();
    let own: Vec<_> =
        usage::open_files(&family.members()).filter(|it| it.dev() == sockets).map(|it| it.ino()).collect();
    Ok(!listeners.is_empty() && listeners.iter().all(|listener| own.contains(listener)))
}
