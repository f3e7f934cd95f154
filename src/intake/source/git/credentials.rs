//! The user's usual credentials, each offered once and never asked for.

use super::Remote;
use git2::{Cred, CredentialType, Error, ErrorClass, ErrorCode};
use std::io::{Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

const HELPER_PATIENCE: Duration = Duration::from_secs(20);
const DEFAULT_KEYS: [&str; 3] = ["id_ed25519", "id_ecdsa", "id_rsa"];

/// `openssh-key-v1` and the cipher `none`, in Base64.
const OPENSSH_WITHOUT_CIPHER: &str = "b3BlbnNzaC1rZXktdjEAAAAABG5vbmU";

enum Offer {
    Given,
    Helper,
    Agent,
    Key(PathBuf),
}

/// The callback for one connection.
pub fn offers(remote: &Remote) -> impl FnMut(&str, Option<&str>, CredentialType) -> Result<Cred, Error> {
    let keys = std::env::home_dir().map(|home| keys(&home)).unwrap_or_default();
    let mut offers = [Offer::Given, Offer::Helper, Offer::Agent].into_iter().chain(keys.into_iter().map(Offer::Key));
    move |url, user, allowed| {
        let user = user.unwrap_or("git");
        if allowed.contains(CredentialType::USERNAME) {
            return Cred::username(user);
        }
        let (password, key) = (allowed.is_user_pass_plaintext() && url.starts_with("http"), allowed.is_ssh_key());
        let next = offers.find_map(|offer| match offer {
            Offer::Given if password => {
                let (user, password) = remote.login.as_ref()?;
                Cred::userpass_plaintext(user.reveal(), password.reveal()).ok()
            }
            Offer::Helper if password => from_helper(url),
            Offer::Agent if key && std::env::var_os("SSH_AUTH_SOCK").is_some() => Cred::ssh_key_from_agent(user).ok(),
            Offer::Key(path) if key => Cred::ssh_key(user, None, &path, None).ok(),
            _ => None,
        });
        next.ok_or_else(|| {
            Error::new(ErrorCode::Auth, ErrorClass::Callback, "the host accepts none of your credentials")
        })
    }
}

/// The keys that `~/.ssh/config` names, then those with the default names.
fn keys(home: &Path) -> Vec<PathBuf> {
    let config = std::fs::read_to_string(home.join(".ssh/config")).unwrap_or_default();
    let named = config.lines().filter_map(|line| {
        let (keyword, value) = line.trim().split_once([' ', '\t', '='])?;
        let value = value.trim_matches([' ', '\t', '=', '"']);
        keyword.eq_ignore_ascii_case("IdentityFile").then(|| home.join(value.trim_start_matches("~/")))
    });
    named.chain(DEFAULT_KEYS.map(|name| home.join(".ssh").join(name))).filter(|path| is_usable(path)).collect()
}

/// A key that needs a passphrase or a security token would end the connection before the next key is tried.
fn is_usable(path: &Path) -> bool {
    let key = std::fs::read_to_string(path).unwrap_or_default();
    let is_open =
        if key.contains("OPENSSH") { key.contains(OPENSSH_WITHOUT_CIPHER) } else { !key.contains("ENCRYPTED") };
    key.contains("PRIVATE KEY") && is_open && !path.to_string_lossy().ends_with("_sk")
}

/// Asks git itself, which knows every helper and setting, with all its prompts turned off.
fn from_helper(url: &str) -> Option<Cred> {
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
    let (running, mut git) = (crate::util::command::Running::of(&command), command.spawn().ok()?);
    let asked = git.stdin.take().map(|mut input| writeln!(input, "url={url}\n"));
    let started = Instant::now();
    while matches!(git.try_wait(), Ok(None)) && started.elapsed() < HELPER_PATIENCE {
        std::thread::sleep(Duration::from_millis(10));
    }
    let _ = git.kill();
    let status = git.wait();
    running.exited(status.as_ref());
    status.ok().filter(|status| status.success() && matches!(asked, Some(Ok(()))))?;
    let mut text = String::new();
    answer.rewind().and_then(|()| answer.read_to_string(&mut text)).ok()?;
    let field = |name: &str| text.lines().find_map(|line| line.strip_prefix(name));
    Cred::userpass_plaintext(field("username=")?, field("password=")?).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_keys_without_a_passphrase_are_offered() {
        let home = tempfile::tempdir().unwrap();
        let ssh = home.path().join(".ssh");
        std::fs::create_dir(&ssh).unwrap();
        let open = format!("OPENSSH PRIVATE KEY\n{OPENSSH_WITHOUT_CIPHER}");
        for (name, text) in [
            ("config", "Host a\n  identityfile = ~/.ssh/course\n  IdentityFile ~/.ssh/gone"),
            ("course", "RSA PRIVATE KEY"),
            ("id_ed25519", "OPENSSH PRIVATE KEY\nb3BlbnNzaC1rZXktdjEAAAAACmFlczI1Ni1jdHI"),
            ("id_ecdsa", "ENCRYPTED PRIVATE KEY"),
            ("id_rsa", &open),
        ] {
            std::fs::write(ssh.join(name), text).unwrap();
        }
        assert_eq!(keys(home.path()), [ssh.join("course"), ssh.join("id_rsa")]);
    }
}
