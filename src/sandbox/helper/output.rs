//! Collects one of the program's output streams.

use crate::sandbox::plan::Stream;
use std::io::{self, PipeReader, PipeWriter, Read};

/// How much of each end is kept of output that passed its limit.
const KEPT: usize = 32 << 10;

pub struct Output {
    /// `None` once every writer has gone.
    pub pipe: Option<PipeReader>,
    pub bytes: Vec<u8>,
}

impl Output {
    pub fn new() -> io::Result<(Self, PipeWriter)> {
        let (reader, writer) = io::pipe()?;
        rustix::io::ioctl_fionbio(&reader, true)?;
        Ok((Self { pipe: Some(reader), bytes: Vec::new() }, writer))
    }

    /// Takes what is waiting, but at most what a pipe can hold, so that a flood cannot keep the supervisor busy.
    pub fn collect(&mut self) {
        const MOST: u64 = 1 << 20;
        let Some(pipe) = &self.pipe else { return };
        if pipe.take(MOST).read_to_end(&mut self.bytes).is_ok_and(|count| (count as u64) < MOST) {
            self.pipe = None;
        }
    }

    pub fn finish(&mut self, over_limit: bool) -> Stream {
        let length = self.bytes.len();
        let cut = over_limit && length > 2 * KEPT;
        if cut {
            self.bytes.splice(KEPT..length - KEPT, *b"\n[...]\n");
        }
        Stream { length: self.bytes.len(), cut }
    }
}
