//! The command line: one file per command.

use crate::error::{Error, Exit};
use clap::{Parser, Subcommand};

#[derive(Parser)]
#[command(version, about)]
struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(Subcommand)]
enum Command {}

/// Runs the command that the process was started with.
pub fn main() -> Exit {
    dispatch(Cli::parse()).unwrap_or_else(|error| {
        anstream::eprintln!("error: {error}");
        error.exit()
    })
}

fn dispatch(cli: Cli) -> Result<Exit, Error> {
    let Some(command) = cli.command else { return Err(Error::usage("name a command")) };
    match command {}
}
