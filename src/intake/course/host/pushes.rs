//! When a branch was pushed to.

use super::client::Failure;
use super::{Host, time};
use crate::util::error::Trouble;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Push {
    pub at: Timestamp,
    pub commit: String,
}

/// Of a push to more than three branches, GitLab keeps only the time. It may have left this branch alone.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct BulkPush {
    pub at: Timestamp,
    /// Where the branch was next found: by the following push, or else by the grader.
    pub commit: Option<String>,
}

/// Both are oldest first.
#[derive(Debug, Default)]
pub struct Pushes {
    pub single: Vec<Push>,
    pub bulk: Vec<BulkPush>,
}

#[derive(Debug)]
pub struct NoPushes {
    pub trouble: Trouble,
    /// The token may not ask, or the host is too old to answer.
    pub is_refused: bool,
}

impl Host {
    /// The pushes to `branch` that the host remembers.
    pub fn pushes(&self, project: &str, branch: &str) -> Result<Pushes, NoPushes> {
        let (rest, filter) = self.service.push_list(branch);
        let items = self.project(project).list(rest, &filter).map_err(|failure| NoPushes {
            is_refused: matches!(failure, Failure::Denied(_) | Failure::Absent(_)),
            trouble: failure.into(),
        })?;
        // Hosts list the newest first, which decides between pushes of the same second.
        let when = self.service.words().pushed_at;
        let mut items = Vec::from_iter(items.iter().rev().filter_map(|item| Some((time(&item[when])?, item))));
        items.sort_by_key(|(at, _)| *at);
        let single = items.iter().filter_map(|&(at, item)| {
            let commit = self.service.pushed(item, branch).filter(|commit| commit.contains(|digit| digit != '0'))?;
            Some(Push { at, commit })
        });
        Ok(Pushes { single: single.collect(), bulk: self.service.bulk_pushes(&items, branch) })
    }
}
