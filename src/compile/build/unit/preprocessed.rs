//! The compiler's own include tree, from the line markers in its preprocessed output.

use crate::compile::build::source::Tree;
use crate::model::evidence::Location;
use crate::util::path::tidy;
use std::collections::BTreeMap;
use std::path::PathBuf;

/// A line of the hand-in that includes a file from outside it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Inclusion {
    pub at: Location,
    pub header: PathBuf,
}

#[derive(Debug, Clone, Default)]
pub struct IncludeTree {
    /// The hand-in's files that were read.
    pub own: Vec<String>,
    pub direct: Vec<Inclusion>,
    /// Every other file that was read, and the index in `direct` of the inclusion that brought it in.
    pub reached: BTreeMap<PathBuf, Option<usize>>,
}

struct Open {
    path: String,
    through: Option<usize>,
}

impl IncludeTree {
    pub fn add(&mut self, preprocessed: &[u8], tree: &Tree) {
        let mut open: Vec<Open> = vec![Open { path: String::new(), through: None }];
        let (mut line, mut counted_to) = (0, 0);
        for start in memchr::memmem::find_iter(preprocessed, b"\n# ").map(|at| at + 1) {
            let end = memchr::memchr(b'\n', &preprocessed[start..]).map_or(preprocessed.len(), |length| start + length);
            let Some((number, path, flag)) = marker(&preprocessed[start..end]) else { continue };
            if flag == Some('1') {
                let lines_since = memchr::memchr_iter(b'\n', &preprocessed[counted_to..start]).count() as u32;
                let through =
                    open.last().and_then(|parent| self.enter(tree, parent, lines_since.saturating_add(line), &path));
                open.push(Open { path, through });
            } else if flag == Some('2') && open.len() > 1 {
                open.pop();
            }
            (line, counted_to) = (number, (end + 1).min(preprocessed.len()));
        }
    }

    fn enter(&mut self, tree: &Tree, parent: &Open, line: u32, path: &str) -> Option<usize> {
        if let Some(own) = tree.locate(path, 0) {
            self.own.extend((!self.own.contains(&own.file)).then_some(own.file));
            return None;
        }
        let header = tidy(path);
        let through = tree.locate(&parent.path, line).map_or(parent.through, |at| {
            let inclusion = Inclusion { at, header: header.clone() };
            self.direct.iter().position(|known| *known == inclusion).or_else(|| {
                self.direct.push(inclusion);
                Some(self.direct.len() - 1)
            })
        });
        self.reached.entry(header).or_insert(through);
        through
    }
}

/// `# 12 "path" 1`, where flag 1 enters a file and 2 returns to one.
fn marker(line: &[u8]) -> Option<(u32, String, Option<char>)> {
    let line = String::from_utf8_lossy(line);
    let (number, rest) = line.strip_prefix("# ")?.split_once(" \"")?;
    let (path, flags) = rest.rsplit_once('"')?;
    Some((number.parse().ok()?, path.to_owned(), flags.trim_start().chars().next()))
}
