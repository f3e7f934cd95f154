//! The process in the sandbox. It gets its set-up and sends the evidence back as a worker does.

use crate::execute::cudart;
use crate::execute::worker::protocol::{self, Reply, Setup};
use crate::model::evidence::Evidence;
use crate::util::error::{OrTrouble, Trouble};
use crate::util::progress::Shown;
use std::convert::Infallible;
use std::ffi::OsString;
use std::fs::File;
use std::sync::Arc;

/// Ends the process as the program does.
pub fn run_inside(mut channel: File, argv: &[OsString]) -> Result<Infallible, Trouble> {
    let setup: Setup = protocol::receive(&mut channel, &mut Vec::new(), 0).or_trouble("read the program's set-up")?;
    let channel = Arc::new(channel);
    let report = move |evidence| drop(protocol::send(&mut &*channel, &Reply::FinalReport(evidence), &[]));
    let _progress = Shown::in_lines(cudart::progress);
    match cudart::load(&setup, Box::new(report.clone())) {
        Ok(loaded) => loaded.run_main(argv),
        Err(trouble) => {
            report(Evidence { trouble: Some(trouble), ..Evidence::default() });
            std::process::exit(1)
        }
    }
}
