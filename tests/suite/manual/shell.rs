//! Types blocks of the manual into one bash, as a reader would.

use super::Code;
use crate::classes::server::{Reply, Server};
use grade::internals::compile::toolchain::{Toolchain, cache_dir};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use tempfile::TempDir;

#[derive(Default)]
pub struct Shell<'a> {
    pub environment: &'a [(&'a str, &'a str)],
    /// The commands that are meant to fail, each with its status.
    pub failing: &'a [(&'a str, i32)],
}

impl Code {
    /// The commands, and the lines that a block with prompts shows as their output.
    fn script(&self) -> (String, Vec<&str>) {
        if !self.text.starts_with("$ ") {
            return (self.text.clone(), Vec::new());
        }
        let (mut script, mut shown) = (String::new(), Vec::new());
        for line in self.text.lines() {
            match line.strip_prefix("$ ").or(script.ends_with("\\\n").then_some(line)) {
                Some(command) => script += &format!("{command}\n"),
                None => shown.push(line),
            }
        }
        (script, shown)
    }
}

/// The first of the `shown` lines that `printed` lacks, in their order. `...` stands for any text.
fn missing<'a>(shown: &[&'a str], mut printed: &str) -> Option<&'a str> {
    let mut skip_to = |piece: &str| printed.split_once(piece.trim()).map(|(_, rest)| printed = rest).is_some();
    shown.iter().copied().find(|line| !line.split("...").all(&mut skip_to))
}

impl Shell<'_> {
    /// Gives what went otherwise than the blocks say.
    pub fn complaints(&self, folder: &Path, blocks: &[Code]) -> Vec<String> {
        let (home, proxy) = (TempDir::new().unwrap(), Server::start(|_| Reply::status(403)));
        let mut script = "set -o pipefail; trap 'echo \"$? $BASH_COMMAND\" >> ~/$block.failed' ERR\n".to_owned();
        for (number, block) in blocks.iter().enumerate() {
            script += &format!("block={number}; exec > ~/$block.out 2>&1\n{}\n", block.script().0);
        }
        let ended = self.bash(home.path(), &proxy).args(["-c", &(script + "exit 0")]).current_dir(folder).status();
        let read = |name: String| std::fs::read_to_string(home.path().join(name)).unwrap_or_default();

        let mut complaints =
            Vec::from_iter(proxy.requests().iter().map(|it| format!("asked the internet: {}", it.route)));
        complaints.extend((!ended.unwrap().success()).then(|| format!("{}: the shell ended early", blocks[0].page)));
        let mut due = Vec::from_iter(self.failing.iter().map(|(command, status)| format!("{status} {command}")));
        for (number, block) in blocks.iter().enumerate() {
            let (printed, failed) = (read(format!("{number}.out")), read(format!("{number}.failed")));
            let is_undue = |line: &&str| due.iter().position(|it| it == line).map(|at| due.remove(at)).is_none();
            let failed = failed.lines().filter(is_undue).map(|line| format!("exit status {line}"));
            let lacking = missing(&block.script().1, &printed).map(|line| format!("did not print {line:?}"));
            complaints.extend(failed.chain(lacking).map(|what| format!("{}: {what}\n{printed}", block.place())));
        }
        complaints.extend(due.iter().map(|line| format!("{}: no exit status {line}", blocks[0].page)));
        complaints
    }

    #[track_caller]
    pub fn follow(&self, folder: &Path, blocks: &[Code]) {
        let complaints = self.complaints(folder, blocks);
        assert!(complaints.is_empty(), "{}", complaints.join("\n"));
    }

    /// With a home of its own, and without the user's tokens, a GPU or a way to the internet.
    fn bash(&self, home: &Path, proxy: &Server) -> Command {
        let grade = PathBuf::from(std::env::var_os("GRADE_TEST_BINARY").unwrap_or(env!("CARGO_BIN_EXE_grade").into()));
        std::os::unix::fs::symlink(grade, home.join("grade")).unwrap();
        let path = [home.as_os_str(), &std::env::var_os("PATH").unwrap()].join(&OsString::from(":"));
        let mut bash = Command::new("bash");
        bash.stdin(Stdio::null()).env_clear().env("PATH", path).env("HOME", home).env("TMPDIR", home);
        bash.envs(std::env::vars_os().filter(|(name, _)| name == "GRADE_CXX" || name == "LD_LIBRARY_PATH"));
        bash.env("GRADE_NVCC", Toolchain::find(true).unwrap().nvcc()).env("GRADE_CACHE", cache_dir());
        bash.envs([("CUDA_VISIBLE_DEVICES", ""), ("GRADE_MARKER", "Tom"), ("no_proxy", "127.0.0.1")]);
        bash.envs(["http_proxy", "https_proxy"].map(|name| (name, &proxy.url))).envs(self.environment.iter().copied());
        bash
    }
}

#[test]
fn a_failure_or_another_output_is_noticed() {
    let complaints = |text: &str, failing| {
        let block = Code { page: "page".into(), line: 1, language: Some("console".into()), text: text.into() };
        Shell { failing, ..Shell::default() }.complaints(&std::env::temp_dir(), &[block]).len()
    };
    assert_eq!(complaints("$ echo one two three\none ... three\n$ false\n", &[("false", 1)]), 0);
    assert_eq!(complaints("$ grade nonsense --flag | cat\n$ true\n", &[]), 1);
    assert_eq!(complaints("$ echo one two\ntwo\none\n", &[]), 1);
    assert_eq!(complaints("$ true\n", &[("true", 1)]), 1);
}
