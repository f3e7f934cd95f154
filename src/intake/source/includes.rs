//! The names in `#include` lines, to decide which files belong together. The compiler has the last word.

use crate::util::{lex, text};

/// Far more than any file that a person wrote has.
const MOST_NAMES: usize = 1000;

/// Each name once.
pub fn names(source: &[u8]) -> Vec<String> {
    let (text, mut seen) = (text::decode(source), std::collections::HashSet::new());
    let names = lex::headers(text.as_bytes()).map(|header| header.name);
    names.filter(|name| seen.insert(name.clone())).take(MOST_NAMES).collect()
}
