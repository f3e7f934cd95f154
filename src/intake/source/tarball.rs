//! `.tar`, `.tar.gz` and a single file in `.gz`, read into memory.

use super::listing::{Content, Entry, Reader};
use super::{NotFetched, archive, kinds};
use crate::model::snapshot::Snapshot;
use crate::util::text::file_name;
use std::io::Read;
use tar::EntryType;

/// As on Linux. A zip cannot hold a much longer one, but a tarball can.
const LONGEST_NAME: usize = 4096;

pub fn is_one(path: &str) -> bool {
    match &*kinds::extension(path) {
        "gz" => kinds::is_tar(&kinds::extension(kinds::without_extension(path))),
        other => other == "tar" || other == "tgz",
    }
}

pub fn read(packed: &[u8], name: &str, reader: &mut Reader) -> Result<Snapshot, NotFetched> {
    let unreadable = |error| archive::unreadable(name, error);
    let mut inflated = Vec::new();
    if infer::archive::is_gz(packed) {
        // It has no index, so even the files that will be left out have to be inflated.
        let most = reader.limits.total_bytes.saturating_sub(reader.spent.inflated);
        flate2::read::MultiGzDecoder::new(packed).take(most + 1).read_to_end(&mut inflated).map_err(unreadable)?;
        reader.spent.inflated += inflated.len() as u64;
        if inflated.len() as u64 > most {
            return Err(NotFetched::too_large(format!(
                "{name} unpacks to over {} MiB",
                reader.limits.total_bytes >> 20
            )));
        }
    }
    let bytes = if inflated.is_empty() { packed } else { &inflated };
    if !is_one(name) && !infer::archive::is_tar(bytes) {
        let path = kinds::without_extension(file_name(name)).to_owned();
        let file = Entry { path, content: Content::File { bytes: bytes.len() as u64, handle: () } };
        return reader.read(vec![file], |(), _| Ok(bytes.to_vec()));
    }
    let mut entries = Vec::new();
    for (count, item) in tar::Archive::new(bytes).entries().map_err(unreadable)?.enumerate() {
        reader.limits.check_listed(count)?;
        let item = item.map_err(unreadable)?;
        if item.path_bytes().len() > LONGEST_NAME {
            return Err(unreadable(std::io::Error::other(format!("a name in it has over {LONGEST_NAME} bytes"))).into());
        }
        let Some(path) = kinds::inside_archive(&crate::util::text::decode(&item.path_bytes())) else { continue };
        let target = String::from_utf8_lossy(&item.link_name_bytes().unwrap_or_default()).into_owned();
        let content = match item.header().entry_type() {
            EntryType::Regular => Content::File { bytes: item.size(), handle: item.raw_file_position() as usize },
            EntryType::Symlink => Content::Link(target),
            EntryType::Link => Content::link_from_top(&path, &target),
            _ => continue,
        };
        entries.push(Entry { path, content });
    }
    let load =
        |&start: &usize, length| Ok(bytes[start..].get(..length as usize).ok_or("the archive is cut short")?.to_vec());
    reader.read(entries, load).map(archive::without_wrapper)
}
