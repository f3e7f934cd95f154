//! The options that every command has, for finding out why something went wrong.

use crate::util::error::Error;
use crate::util::{log, scratch};
use clap::Subcommand;
use std::ffi::OsString;

const KEEP_SCRATCH: &str = "GRADE_KEEP_SCRATCH";

#[derive(clap::Args)]
#[command(next_help_heading = "Finding out why")]
pub struct Diagnostics {
    /// Log each command, fetch and verdict on standard error; -vv says more, and GRADE_LOG chooses topics
    #[arg(short, long, global = true, action = clap::ArgAction::Count)]
    verbose: u8,
    /// Keep the temporary folders, say where they are, and reuse no stored result
    #[arg(long, global = true, env = KEEP_SCRATCH, value_parser = clap::builder::FalseyValueParser::new())]
    keep_scratch: bool,
}

impl Diagnostics {
    pub fn apply(&self) -> Result<(), Error> {
        if self.keep_scratch {
            scratch::keep();
        }
        log::start(self.verbose)
    }
}

pub fn is_one(word: &str) -> bool {
    let is_short = word.strip_prefix("-v").is_some_and(|more| more.chars().all(|letter| letter == 'v'));
    is_short || ["--verbose", "--keep-scratch"].contains(&word)
}

/// Turns `grade -v run` into `grade run -v`. After any option, clap would take `run` for a hand-in.
pub fn command_first(mut words: Vec<OsString>) -> Vec<OsString> {
    let at = 1 + words.iter().skip(1).take_while(|word| word.to_str().is_some_and(is_one)).count();
    if words.get(at).is_some_and(|word| word.to_str().is_some_and(super::Command::has_subcommand)) {
        words[1..=at].rotate_right(1);
    }
    words
}

/// The variables that pass them on to another `grade`.
pub fn environment() -> Vec<(&'static str, String)> {
    let keep = scratch::is_kept().then(|| (KEEP_SCRATCH, "1".to_owned()));
    log::setting().map(|setting| (log::VARIABLE, setting)).into_iter().chain(keep).collect()
}
