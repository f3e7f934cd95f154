//! Finds the pictures that a document refers to, and embeds them, so that a page loads nothing.

use super::absent;
use crate::intake::source::kinds;
use crate::intake::writeup::office::Package;
use base64::prelude::{BASE64_STANDARD, Engine};
use percent_encoding::percent_decode_str;
use std::borrow::Cow;
use std::collections::HashMap;
use unicode_normalization::UnicodeNormalization;

/// What precedes a path of the repository in a git host's address for a file.
const HOSTED: [&str; 3] = ["/blob/", "/raw/", "//raw.githubusercontent.com/"];

pub struct Pictures<'a> {
    document: &'a str,
    /// The hand-in's pictures, by path.
    beside: Vec<(&'a str, &'a [u8])>,
    package: Option<&'a Package<'a>>,
    /// Those of the notebook's cell that is being read, by address.
    pub attachments: HashMap<String, Vec<u8>>,
    pub bytes_left: usize,
    /// Until the HTML is clean, a picture's `src` is its position here.
    pub urls: Vec<String>,
}

impl<'a> Pictures<'a> {
    pub fn new(
        document: &'a str,
        beside: Vec<(&'a str, &'a [u8])>,
        package: Option<&'a Package<'a>>,
        bytes_left: usize,
    ) -> Self {
        Self { document, beside, package, attachments: HashMap::new(), bytes_left, urls: Vec::new() }
    }

    /// An `<img>`, where even an SVG file runs no script and loads nothing, or else a line that says what is missing.
    pub fn element(&mut self, name: &str, bytes: Option<&[u8]>, attributes: &str) -> String {
        let url = bytes.ok_or("").and_then(|bytes| {
            let media_type = media_type(bytes).ok_or(" (browsers cannot draw its format)")?;
            data_url(media_type, bytes, &mut self.bytes_left).ok_or(" (the page is full)")
        });
        match url {
            Ok(url) => {
                self.urls.push(url);
                format!("<img src=\"{}\"{attributes}>", self.urls.len() - 1)
            }
            Err(why) => absent(&format!("picture not shown: {name}{why}")),
        }
    }

    pub fn find(&self, address: &str) -> Option<Cow<'a, [u8]>> {
        let decoded = percent_decode_str(address.trim());
        if let Some((kind, data)) = address.trim().strip_prefix("data:").and_then(|rest| rest.split_once(',')) {
            let data = percent_decode_str(data);
            return if kind.ends_with(";base64") {
                from_base64(&data.decode_utf8_lossy())
            } else {
                Some(data.collect())
            }
            .map(Cow::Owned);
        }
        let decoded = decoded.decode_utf8_lossy();
        let attached = self.attachments.get(address).or(self.attachments.get(&*decoded)).cloned();
        let packed = attached.or_else(|| self.package?.read(address).ok());
        packed.map(Cow::Owned).or_else(|| self.beside(address).map(Cow::Borrowed))
    }

    /// Follows a link as Windows or a git host would: either slash, any letter case, percent escapes.
    pub fn beside(&self, address: &str) -> Option<&'a [u8]> {
        let link = percent_decode_str(address.split(['?', '#']).next()?.trim()).decode_utf8_lossy();
        let link: String = link.replace('\\', "/").nfc().collect();
        let is_remote = (link.contains("://") || link.starts_with("//")) && !link.starts_with("file:");
        if is_remote && !HOSTED.iter().any(|part| link.contains(part)) {
            return None;
        }
        let folder = if link.starts_with('/') { "" } else { kinds::parent(self.document) };
        let path = kinds::join(folder, link.trim_start_matches('/')).unwrap_or_default();
        let exact = self.beside.iter().find(|(name, _)| *name == path);
        let exact = exact.or_else(|| self.beside.iter().find(|(name, _)| name.to_lowercase() == path.to_lowercase()));
        exact.map(|(_, bytes)| *bytes).or_else(|| self.by_ending(&link))
    }

    /// A path on the author's machine ends like the path in the hand-in. Of two that fit equally, neither is taken.
    fn by_ending(&self, link: &str) -> Option<&'a [u8]> {
        let shared = |name: &str| crate::util::path::likeness(name, link);
        // `old/plot.png` is another picture than `new/plot.png`.
        let fits = |name: &str| shared(name) == name.split('/').count().min(link.split('/').count());
        let best = self.beside.iter().filter(|(name, _)| fits(name)).map(|(name, _)| shared(name)).max()?;
        let mut found = self.beside.iter().filter(|(name, _)| fits(name) && shared(name) == best);
        found.next().filter(|_| found.next().is_none()).map(|(_, bytes)| *bytes)
    }
}

/// Of a picture that browsers draw.
pub fn media_type(bytes: &[u8]) -> Option<&'static str> {
    let known = infer::get(bytes).map(|kind| kind.mime_type());
    let drawn = "image/png image/jpeg image/gif image/webp image/bmp image/avif";
    let start = bytes[..bytes.len().min(4096)].trim_ascii_start();
    let is_svg = (start.starts_with(b"<") || start.starts_with(b"\xef\xbb\xbf<"))
        && memchr::memmem::find(start, b"<svg").is_some();
    known.filter(|known| kinds::listed(drawn, known)).or(is_svg.then_some("image/svg+xml"))
}

pub fn from_base64(text: &str) -> Option<Vec<u8>> {
    BASE64_STANDARD.decode(text.split_ascii_whitespace().collect::<String>()).ok()
}

/// `None` once the page is full.
pub fn data_url(media_type: &str, bytes: &[u8], bytes_left: &mut usize) -> Option<String> {
    *bytes_left = bytes_left.checked_sub(bytes.len())?;
    Some(format!("data:{media_type};base64,{}", BASE64_STANDARD.encode(bytes)))
}
