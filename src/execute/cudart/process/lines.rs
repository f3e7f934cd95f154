//! From addresses in the student's library to lines of the student's files.

use super::image::{self, Image};
use super::locals::{self, Local, Section};
use super::{lock, stack};
use crate::model::evidence::Location;
use crate::util::path::tidy;
use gimli::{EndianSlice, NativeEndian};
use object::{Object, ObjectSection};
use std::collections::HashMap;
use std::path::Path;
use std::sync::{Arc, Mutex};

/// The innermost line of the student's own on this thread's stack.
pub fn here() -> Option<Location> {
    let mut found = None;
    with_shared(|lines| {
        stack::walk(&mut |address| {
            found = lines.at(address);
            found.is_none()
        });
    });
    found
}

/// The same for a stack that was saved earlier.
pub fn among(frames: &[u64]) -> Option<Location> {
    with_shared(|lines| lines.innermost(frames))?
}

/// The functions of a saved stack, inlined ones too and the innermost first: each one's symbol, and its line if that
/// is the student's.
pub fn calls(frames: &[u64]) -> Vec<(String, Option<Location>)> {
    with_shared(|lines| frames.iter().flat_map(|&code| lines.calls_at(code).unwrap_or_default()).collect())
        .unwrap_or_default()
}

/// The variables in the frame of the function that holds `code`.
pub fn locals(code: u64) -> Arc<[Local]> {
    with_shared(|lines| lines.locals(code)).unwrap_or_default()
}

pub fn declaration(local: &Local) -> Option<Location> {
    let (path, line) = local.declared.as_ref()?;
    own(image::get()?, path, *line)
}

fn own(image: &Image, path: &Path, line: u32) -> Option<Location> {
    let path = tidy(path);
    let file = path.strip_prefix(&image.source_root).ok()?.to_str()?;
    let generated = file.contains(".cudafe1.");
    (!generated).then(|| Location { file: file.to_owned(), line })
}

fn with_shared<R>(work: impl FnOnce(&mut Lines) -> R) -> Option<R> {
    static SHARED: Mutex<Option<Lines>> = Mutex::new(None);
    let mut shared = lock(&SHARED);
    if shared.is_none() {
        *shared = Lines::new();
    }
    shared.as_mut().map(work)
}

pub struct Lines {
    image: &'static Image,
    context: addr2line::Context<Section>,
    cache: HashMap<u64, Option<Location>>,
    locals: HashMap<u64, Arc<[Local]>>,
}

impl Lines {
    pub fn new() -> Option<Self> {
        let image = image::get()?;
        let section = |id: gimli::SectionId| {
            let data = image.file.section_by_name(id.name()).and_then(|section| section.data().ok());
            Ok::<_, gimli::Error>(EndianSlice::new(data.unwrap_or_default(), NativeEndian))
        };
        let context = addr2line::Context::from_dwarf(gimli::Dwarf::load(section).ok()?).ok()?;
        Some(Self { image, context, cache: HashMap::new(), locals: HashMap::new() })
    }

    pub fn innermost(&mut self, frames: &[u64]) -> Option<Location> {
        frames.iter().find_map(|&address| self.at(address))
    }

    pub fn locals(&mut self, code: u64) -> Arc<[Local]> {
        let Some(offset) = self.image.offset_of(code) else { return Arc::default() };
        let read = || locals::of_function(self.context.find_dwarf_and_unit(offset).skip_all_loads()?, offset);
        self.locals.entry(offset).or_insert_with(|| read().unwrap_or_default().into()).clone()
    }

    /// Whether a function of this name or namespace is on a saved stack, below the student's innermost line.
    pub fn pass_through(&self, name: &str, frames: &[u64]) -> bool {
        let calls = frames.iter().flat_map(|&code| self.calls_at(code).unwrap_or_default());
        calls.take_while(|(_, at)| at.is_none()).any(|(symbol, _)| symbol.contains(name))
    }

    fn calls_at(&self, code: u64) -> Option<Vec<(String, Option<Location>)>> {
        let mut frames = self.context.find_frames(self.image.offset_of(code)?).skip_all_loads().ok()?;
        let call = |frame: addr2line::Frame<Section>| {
            let symbol = frame.function.as_ref().and_then(|function| Some(function.raw_name().ok()?.into_owned()));
            (symbol.unwrap_or_default(), self.line_of(&frame))
        };
        Some(std::iter::from_fn(|| frames.next().ok()?).map(call).collect())
    }

    fn line_of(&self, frame: &addr2line::Frame<Section>) -> Option<Location> {
        let place = frame.location.as_ref()?;
        own(self.image, Path::new(place.file?), place.line?)
    }

    fn at(&mut self, address: u64) -> Option<Location> {
        let offset = self.image.offset_of(address)?;
        if let Some(known) = self.cache.get(&offset) {
            return known.clone();
        }
        let found = self.look_up(offset);
        self.cache.insert(offset, found.clone());
        found
    }

    /// Goes outwards through inlined calls, since the innermost is often a template of the toolkit's.
    fn look_up(&self, offset: u64) -> Option<Location> {
        let mut frames = self.context.find_frames(offset).skip_all_loads().ok()?;
        std::iter::from_fn(|| frames.next().ok()?).find_map(|frame| self.line_of(&frame))
    }
}
