use super::*;
use crate::classes::gitea::wait_until;
use std::net::{TcpListener, TcpStream};
use std::process::{Child, Command};

/// Runs the last argument, as the host's shell would.
const OBEY: &str = "for last; do :; done; exec sh -c \"$last\"";

/// Collects with a script in the place of `ssh`. Each call adds a line with its arguments to the file `calls`.
fn collect_through(course: &Course, script: &str, address: &str) -> Ran {
    course.write("ssh.sh", &format!("echo \"$*\" >>calls\n{script}\n"));
    collect(course, address, &[("GIT_SSH_COMMAND", "sh ssh.sh")])
}

#[test]
fn the_path_reaches_the_host_as_it_is() {
    let (course, ana, first) = course();
    let name = "ana's $(touch ran); work!";
    ana.git(&["clone", "--bare", ".", &format!("../{name}")]);
    let address = format!("git@git.test:repos/{name}");
    assert_collected(&course, collect_through(&course, OBEY, &address), &first);
    assert_has(&course.read("calls"), &["BatchMode=yes", "ForwardAgent=no", " git@git.test git-upload-pack 'repos/"]);
    assert!(!course.path("ran").exists());

    let second = ana.commit(&[("kernel.cu", &format!("{RIGHT}// 2")), ("data.txt", &noise(300_000))]);
    ana.git(&["push", &format!("../{name}"), "main"]);
    assert_collected(&course, collect_through(&course, OBEY, &address), &second);
}

#[test]
fn an_address_that_reads_as_an_option_starts_nothing() {
    let (course, ..) = course();
    for address in ["ssh://-oProxyCommand=a/b", "-oProxyCommand=a@git.test:b", "git@git.test:--help"] {
        assert_has(&complaint(collect_through(&course, OBEY, address)), &["no valid ssh address"]);
    }
    assert!(!course.path("calls").exists());
}

#[test]
fn only_a_lost_connection_is_tried_again() {
    let (course, _, commit) = course();
    let said = complaint(collect_through(&course, OBEY, "git@git.test:repos/gone"));
    assert_has(&said, &["repos/gone' does not appear", "the student has made the repository"]);
    assert_eq!(course.read("calls").lines().count(), 1);
    assert_has(&complaint(collect_through(&course, "exit 255", "git@git.test:repos/ana")), &["key must be known"]);
    assert_eq!(course.read("calls").lines().count(), 2);
    let at_fourth_call = format!("[ $(wc -l <calls) = 4 ] || {{ printf 00; exit 255; }}\n{OBEY}");
    assert_collected(&course, collect_through(&course, &at_fourth_call, "git@git.test:repos/ana"), &commit);
}

#[test]
fn an_ssh_that_hangs_is_ended_with_its_children() {
    let (course, ..) = course();
    course.settings(hours_ago(-9), "limits.fetch_seconds = 2");
    let ran = collect_through(&course, "sleep 300 & echo $! >child; wait", "git@git.test:repos/ana");
    assert_has(&complaint(ran), &["the host is too slow"]);
    let command_line = format!("/proc/{}/cmdline", course.read("child").trim());
    wait_until("ended", || std::fs::read(&command_line).unwrap_or_default().is_empty());
}

struct Sshd(Child);

impl Drop for Sshd {
    fn drop(&mut self) {
        let _ = (self.0.kill(), self.0.wait());
    }
}

#[test]
#[ignore = "needs OpenSSH's client and server"]
fn aliases_and_jump_hosts_work_on_a_real_sshd() {
    let (course, ana, commit) = course();
    let folder = course.path("").display().to_string();
    for key in ["host", "user"] {
        let made =
            Command::new("ssh-keygen").args(["-q", "-t", "ed25519", "-N", "", "-f"]).arg(course.path(key)).status();
        assert!(made.unwrap().success());
    }
    let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    let server = format!(
        "ListenAddress 127.0.0.1:{port}\nHostKey {folder}host\nAuthorizedKeysFile {folder}user.pub\nStrictModes no\n\
         PasswordAuthentication no\nKbdInteractiveAuthentication no\nPidFile none\n"
    );
    course.write("sshd_config", &server);
    // Only root needs it, and the service that would make it does not run in a container.
    let _ = std::fs::create_dir("/run/sshd");
    let _sshd = Sshd(Command::new("/usr/sbin/sshd").arg("-Df").arg(course.path("sshd_config")).spawn().unwrap());
    wait_until("listened", || TcpStream::connect(("127.0.0.1", port)).is_ok());

    let user = String::from_utf8(Command::new("id").arg("-un").output().unwrap().stdout).unwrap();
    let client = format!(
        "Host lab\nProxyJump gate\nHost *\nHostName 127.0.0.1\nPort {port}\nUser {user}IdentityFile {folder}user\n\
         IdentitiesOnly yes\nUserKnownHostsFile {folder}known_hosts\n"
    );
    course.write("ssh_config", &client);
    course.write("home/.gitconfig", "[core]\nsshCommand = ssh -F ssh_config\n");
    let address = format!("{}@lab:{}", user.trim(), ana.0.display());
    assert_has(&complaint(collect(&course, &address, &[])), &["Host key verification failed", "key must be known"]);
    course.write("known_hosts", &format!("[127.0.0.1]:{port} {}", course.read("host.pub")));
    assert_collected(&course, collect(&course, &address, &[]), &commit);
}
