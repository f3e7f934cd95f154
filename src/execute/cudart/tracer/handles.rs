//! Streams and events by their handles. The real runtime reuses handles; the numbers given here are never reused.

use super::current_device;
use super::log::host_thread;
use crate::execute::cudart::abi::{Answer, Caller, Code, LEGACY_STREAM, PER_THREAD_STREAM};
use crate::model::evidence::Stream;
use std::collections::HashMap;

const NON_BLOCKING: u32 = 1;
const DISABLE_TIMING: u32 = 2;

#[derive(Clone, Copy)]
pub struct EventInfo {
    pub id: u32,
    pub timed: bool,
    pub device: u8,
}

#[derive(Default)]
pub struct Handles {
    streams: HashMap<u64, Stream>,
    per_thread: HashMap<(u32, u8), Stream>,
    events: HashMap<u64, EventInfo>,
    streams_made: u32,
    events_made: u32,
    branches: HashMap<(Stream, usize, u8), Stream>,
    links: HashMap<(Stream, usize), u32>,
    /// A device other than the first has been current.
    pub has_had_devices: bool,
}

impl Handles {
    pub fn add_stream(&mut self, handle: u64, flags: u32) {
        self.streams_made += 1;
        self.streams.insert(
            handle,
            Stream { id: self.streams_made, blocking: flags & NON_BLOCKING == 0, device: current_device() },
        );
    }

    pub fn remove_stream(&mut self, handle: u64) -> Answer {
        Code::INVALID_HANDLE.unless(self.streams.remove(&handle).is_some())
    }

    pub fn stream(&mut self, caller: &Caller, handle: u64) -> Answer<Stream> {
        let device = current_device();
        match if handle == 0 { caller.default_stream } else { handle } {
            LEGACY_STREAM => Ok(Stream::legacy_of(device)),
            PER_THREAD_STREAM => Ok(*self.per_thread.entry((host_thread(), device)).or_insert_with(|| {
                self.streams_made += 1;
                Stream { id: self.streams_made, blocking: true, device }
            })),
            _ => Ok(*self.streams.get(&handle).ok_or(Code::INVALID_HANDLE)?),
        }
    }

    /// Whether any stream but the first device's legacy one has existed.
    pub fn has_had_streams(&self) -> bool {
        self.streams_made > 0 || !self.branches.is_empty() || self.has_had_devices
    }

    pub fn add_event(&mut self, handle: u64, flags: u32) {
        let id = self.hidden_event();
        self.events.insert(handle, EventInfo { id, timed: flags & DISABLE_TIMING == 0, device: current_device() });
    }

    pub fn remove_event(&mut self, handle: u64) -> Answer {
        Code::INVALID_HANDLE.unless(self.events.remove(&handle).is_some())
    }

    pub fn event(&self, handle: u64) -> Answer<EventInfo> {
        Ok(*self.events.get(&handle).ok_or(Code::INVALID_HANDLE)?)
    }

    pub fn remove_all(&mut self, device: u8) {
        self.streams.retain(|_, stream| stream.device != device);
        self.per_thread.retain(|_, stream| stream.device != device);
        self.events.retain(|_, event| event.device != device);
    }

    /// The stream of one branch of the graphs that are launched in `trunk`.
    pub fn branch(&mut self, trunk: Stream, number: usize, device: u8) -> Stream {
        let id = Stream::FIRST_BRANCH + self.branches.len() as u32;
        *self.branches.entry((trunk, number, device)).or_insert(Stream { id, blocking: false, device })
    }

    /// The event for one link between such branches.
    pub fn link(&mut self, trunk: Stream, number: usize) -> u32 {
        *self.links.entry((trunk, number)).or_insert_with(|| {
            self.events_made += 1;
            self.events_made
        })
    }

    /// An event that the program has no handle for.
    pub fn hidden_event(&mut self) -> u32 {
        self.events_made += 1;
        self.events_made
    }
}
