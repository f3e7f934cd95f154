//! Carries git's protocol for libgit2, which is built without TLS and ssh of its own.

mod credentials;
mod http;
mod ssh;
mod ssh_address;

use super::Remote;
use git2::transport::Transport;
use std::cell::RefCell;
use std::io;
use std::process::{Child, ExitStatus};
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

pub const CHECK_ADDRESS: &str = "check that the address is the one to clone and not a page's, that the student has \
                                 made the repository, and that you may read it";
const CHECK_NETWORK: &str = "check the address and the network, then run the same command again";

type Factory = fn(&git2::Remote) -> Result<Transport, git2::Error>;

/// libgit2 takes `user@host:path` for `ssh`.
pub const SCHEMES: [(&str, Factory); 4] =
    [("http", http::transport), ("https", http::transport), ("ssh", ssh::transport), ("ssh+git", ssh::transport)];

/// Why an attempt failed.
#[derive(Debug, Clone)]
pub struct Failure {
    pub cause: String,
    pub remedy: &'static str,
    pub may_pass: bool,
}

impl Failure {
    pub fn lasting(cause: impl ToString, remedy: &'static str) -> Self {
        Self { cause: cause.to_string(), remedy, may_pass: false }
    }

    pub fn passing(cause: impl ToString) -> Self {
        Self { cause: cause.to_string(), remedy: CHECK_NETWORK, may_pass: true }
    }
}

/// What one attempt shares with its transport. libgit2 passes only an address down, and only words up.
pub struct Connection {
    remote: Remote,
    failure: OnceLock<Failure>,
    is_given_up: AtomicBool,
    ssh: ssh::Process,
}

thread_local! {
    static CURRENT: RefCell<Option<Arc<Connection>>> = const { RefCell::new(None) };
}

impl Connection {
    pub fn new(remote: Remote) -> Arc<Self> {
        Arc::new(Self { remote, failure: OnceLock::new(), is_given_up: false.into(), ssh: ssh::Process::default() })
    }

    /// Gives it to the transports that libgit2 makes on this thread.
    pub fn enter(self: &Arc<Self>) {
        CURRENT.set(Some(Arc::clone(self)));
    }

    fn current() -> Result<Arc<Self>, git2::Error> {
        CURRENT.with_borrow(Clone::clone).ok_or_else(|| git2::Error::from_str("no download is under way"))
    }

    /// The first failure of the transport, from which any others follow.
    pub fn failure(&self) -> Option<Failure> {
        self.failure.get().cloned()
    }

    pub fn give_up(&self) {
        self.is_given_up.store(true, SeqCst);
        self.ssh.stop();
    }

    pub fn is_given_up(&self) -> bool {
        self.is_given_up.load(SeqCst)
    }

    /// Keeps the failure, and gives an error that makes libgit2 stop.
    fn fail(&self, failure: Failure) -> io::Error {
        let _ = self.failure.set(failure);
        io::Error::other("the transport failed")
    }

    fn refuse(&self, failure: Failure) -> git2::Error {
        git2::Error::from_str(&self.fail(failure).to_string())
    }
}

fn wait_at_most(patience: Duration, child: &mut Child) -> Option<ExitStatus> {
    let started = Instant::now();
    while matches!(child.try_wait(), Ok(None)) && started.elapsed() < patience {
        std::thread::sleep(Duration::from_millis(10));
    }
    child.try_wait().ok()?
}
