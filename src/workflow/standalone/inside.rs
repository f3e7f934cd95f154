//! The process in the sandbox. It gets the runtime's configuration over the channel, and sends the evidence back.

use crate::execute::cudart::{self, Config};
use crate::model::evidence::Evidence;
use crate::util::error::{OrTrouble, Trouble};
use crate::util::progress::Shown;
use serde::Serialize;
use serde::de::DeserializeOwned;
use std::convert::Infallible;
use std::ffi::OsString;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Write};
use std::sync::Arc;

/// Ends the process as the program does.
pub fn run_inside(channel: File, argv: &[OsString]) -> Result<Infallible, Trouble> {
    let config: Config = receive(BufReader::new(&channel)).ok_or("none came").or_trouble("read the configuration")?;
    let channel = Arc::new(channel);
    let report = move |evidence: Evidence| drop(send(&*channel, &evidence));
    let _progress = Shown::in_lines(cudart::progress);
    match cudart::load(&config, Box::new(report.clone())) {
        Ok(loaded) => loaded.run_main(argv),
        Err(trouble) => {
            report(Evidence { trouble: Some(trouble), ..Evidence::default() });
            std::process::exit(1)
        }
    }
}

pub fn send(mut channel: impl Write, message: &impl Serialize) -> io::Result<()> {
    let mut line = serde_json::to_vec(message)?;
    line.push(b'\n');
    channel.write_all(&line)
}

pub fn receive<T: DeserializeOwned>(channel: impl BufRead) -> Option<T> {
    serde_json::from_str(&channel.lines().next()?.ok()?).ok()
}
