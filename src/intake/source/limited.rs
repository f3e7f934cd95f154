//! The steps of reading a hand-in that its files can make costly. Each runs in a process of its own, under limits.

use super::archive::{self, Archive};
use super::listing::{Reader, SizeLimits, Spent};
use super::{NotFetched, Selection, borrowed, focus, recover, unread};
use crate::model::snapshot::Snapshot;
use crate::util::apart::{self, Parser};
use crate::util::error::Trouble;
use serde::{Deserialize, Serialize};
use std::ffi::OsString;
use std::path::Path;

type Fetched = Result<Snapshot, NotFetched>;

/// Room for the archive, what it inflates to, and its files.
fn memory_for(limits: &SizeLimits) -> u64 {
    limits.total_bytes.saturating_mul(4).saturating_add(512 << 20)
}

fn contents(fetched: &mut Fetched) -> Vec<&mut Vec<u8>> {
    fetched.iter_mut().flat_map(|snapshot| snapshot.files.values_mut()).collect()
}

#[derive(Serialize, Deserialize)]
pub(super) enum Packed {
    /// With its name.
    InMemory(String),
    /// The path of a zip, which may be far larger than what is read of it.
    OnDisk(OsString),
}

#[derive(Serialize, Deserialize)]
pub struct Unpacking {
    packed: Packed,
    limits: SizeLimits,
    spent: Spent,
}

/// The files of an archive, counted against the limits of `reader`.
pub(super) fn unpack(packed: Packed, bytes: &[u8], reader: &mut Reader) -> Fetched {
    let name = match &packed {
        Packed::InMemory(name) => name.clone(),
        Packed::OnDisk(path) => path.display().to_string(),
    };
    let unpacking = Unpacking { packed, limits: *reader.limits, spent: reader.spent };
    let answer =
        if reader.has_time() { apart::run(unpacking, &[bytes]) } else { Err("the others took too long".into()) };
    let (fetched, spent) = answer.map_err(|cause| archive::unreadable(&name, cause))?;
    reader.spent = spent;
    fetched
}

impl Parser for Unpacking {
    const SECONDS: u64 = 60;
    type Answer = (Fetched, Spent);

    fn memory_bytes(&self) -> u64 {
        memory_for(&self.limits)
    }

    fn parse(self, files: &[&[u8]]) -> Self::Answer {
        let mut reader = Reader::new(&self.limits);
        reader.spent = self.spent;
        let fetched = match self.packed {
            Packed::InMemory(name) => reader.open_here(&name, files[0]),
            Packed::OnDisk(path) => {
                Archive::open(Path::new(&path)).map_err(Into::into).and_then(|mut zip| zip.read(&mut reader))
            }
        };
        (fetched, reader.spent)
    }

    fn files_in((fetched, _): &mut Self::Answer) -> Vec<&mut Vec<u8>> {
        contents(fetched)
    }
}

#[derive(Serialize, Deserialize)]
pub struct Search {
    /// Without its files' contents.
    snapshot: Snapshot,
    selection: Selection,
}

/// Brings out the work among a hand-in's files, and leaves out that of other assignments.
pub(super) fn find_work(mut snapshot: Snapshot, selection: &Selection) -> Fetched {
    let files = Vec::from_iter(snapshot.files.values_mut().map(std::mem::take));
    let search = Search { snapshot, selection: selection.clone() };
    apart::run(search, &Vec::from_iter(files.iter().map(Vec::as_slice))).map_err(|cause| {
        Trouble::new(format!("cannot read the hand-in: {cause}"))
            .remedy("look for a huge or generated file, and grade the hand-in without it")
    })?
}

impl Parser for Search {
    const SECONDS: u64 = 60;
    type Answer = Fetched;

    fn memory_bytes(&self) -> u64 {
        memory_for(&self.selection.limits)
    }

    fn parse(self, files: &[&[u8]]) -> Fetched {
        let (mut snapshot, selection) = (self.snapshot, &self.selection);
        snapshot.files.values_mut().zip(files).for_each(|(place, bytes)| *place = bytes.to_vec());
        let all = snapshot.files.keys().cloned().zip(files.iter().copied()).collect();
        super::own_folder::confine(&mut snapshot, selection);
        recover::work(&mut snapshot, selection);
        let narrowed = focus::narrow(&mut snapshot, selection);
        unread::settle(&mut snapshot, selection)?;
        narrowed?;
        borrowed::restore(&mut snapshot, all, selection);
        Ok(snapshot)
    }

    fn files_in(fetched: &mut Fetched) -> Vec<&mut Vec<u8>> {
        contents(fetched)
    }
}
