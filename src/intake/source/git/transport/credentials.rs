//! The logins that git's credential helpers have stored.

use crate::intake::source::git::Secret;
use crate::util::command::Running;
use std::io::{Read, Seek, Write};
use std::process::{Command, Stdio};
use std::time::Duration;

const HELPER_PATIENCE: Duration = Duration::from_secs(20);

/// Asks git itself, which knows every helper and setting, with all its prompts turned off.
pub fn from_helper(url: &str) -> Option<(Secret, Secret)> {
    if url.contains(char::is_control) {
        return None;
    }
    // Not a pipe: a helper's daemon would keep that open.
    let mut answer = tempfile::tempfile().ok()?;
    let mut command = Command::new("git");
    command
        .args(["-c", "credential.interactive=false", "credential", "fill"])
        .envs([("GIT_TERMINAL_PROMPT", "0"), ("GIT_ASKPASS", ""), ("GCM_INTERACTIVE", "never")])
        // The current folder may be a hand-in, whose own configuration could name a helper.
        .current_dir("/")
        .stdin(Stdio::piped())
        .stdout(answer.try_clone().ok()?)
        .stderr(Stdio::null());
    let (running, mut git) = (Running::of(&command), command.spawn().ok()?);
    let asked = git.stdin.take().map(|mut input| writeln!(input, "url={url}\n"));
    super::wait_at_most(HELPER_PATIENCE, &mut git);
    let _ = git.kill();
    let status = git.wait();
    running.exited(status.as_ref());
    status.ok().filter(|status| status.success() && matches!(asked, Some(Ok(()))))?;
    let mut text = String::new();
    answer.rewind().and_then(|()| answer.read_to_string(&mut text)).ok()?;
    let field = |name: &str| text.lines().find_map(|line| line.strip_prefix(name));
    Some((Secret::new(field("username=")?), Secret::new(field("password=")?)))
}
