//! Patterns of names, in which `*` stands for any text, slashes included. No other sign is special.

use globset::{GlobBuilder, GlobSet};

pub struct Globs(GlobSet);

impl Globs {
    pub fn new(patterns: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        let globs = patterns.into_iter().flat_map(|pattern| {
            let escaped = Vec::from_iter(pattern.as_ref().split('*').map(globset::escape)).join("*");
            GlobBuilder::new(&escaped).backslash_escape(false).build()
        });
        Self(GlobSet::new(globs).unwrap_or_default())
    }

    /// Whether any of them does.
    pub fn matches(&self, name: &str) -> bool {
        self.0.is_match(name)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_star_spans_folders_and_nothing_else_is_special() {
        let globs = Globs::new(["cuda/*", "cu*.h", "a[1].h", "{b", "c?.h", "d\\e.h", "mma.h"]);
        for name in ["cuda/std/atomic", "curand.h", "cu.h", "a[1].h", "{b", "c?.h", "d\\e.h", "mma.h"] {
            assert!(globs.matches(name), "{name}");
        }
        for name in ["cuda", "cub/cub.cuh", "a1.h", "cx.h", "my/mma.h", "my/curand.h"] {
            assert!(!globs.matches(name), "{name}");
        }
    }
}
