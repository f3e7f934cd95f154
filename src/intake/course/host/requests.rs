//! Pull requests.

use super::{Failure, Host, Project, items, text, time};
use crate::util::error::Trouble;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// A pull request. Those that are recorded were open at or after the deadline, or were merged.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Request {
    pub number: u64,
    pub url: Option<String>,
    pub head: String,
    pub opened: Timestamp,
    /// The head has not changed since.
    pub unchanged_since: Timestamp,
    /// Everyone who was asked to review.
    pub reviewers: Vec<String>,
    /// Whose fork it comes from, if it does. Empty if the host no longer knows.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fork_of: Option<String>,
    /// The branch that it comes from, if that is not the one that was asked for.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub other_branch: Option<String>,
    /// When it was closed without a merge.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub closed: Option<Timestamp>,
}

/// A pull request as the host lists it now.
pub struct Listed {
    pub request: Request,
    pub branch: String,
    pub is_merged: bool,
    /// Closed without a merge.
    pub is_withdrawn: bool,
    /// When anything last happened in it.
    pub updated: Option<Timestamp>,
}

impl Host {
    /// The pull requests from `branch` and from forks, oldest first. No branch of the repository shows a fork's work.
    pub fn requests(&self, project: &str, branch: &str) -> Result<Vec<Request>, Trouble> {
        let project = self.project(project);
        let mut all = Vec::new();
        for Listed { mut request, branch: source, is_withdrawn, .. } in project.requests(Some(branch))? {
            if is_withdrawn && request.closed.is_none() {
                continue;
            }
            if source.eq_ignore_ascii_case(branch) {
                request.reviewers.extend(self.service.past_reviewers(&project, request.number)?);
            } else {
                request.other_branch = Some(source);
            }
            all.push(request);
        }
        Ok(all)
    }
}

impl Project<'_> {
    /// The pull requests from `branch` and from forks, or all, oldest first.
    pub fn requests(&self, branch: Option<&str>) -> Result<Vec<Listed>, Failure> {
        let (service, mut all) = (self.host.service, Vec::new());
        for item in self.list(service.words().requests, "state=all")? {
            let source = service.source(&item).0.as_str().unwrap_or_default();
            let is_asked_for = branch.is_some_and(|branch| source.eq_ignore_ascii_case(branch));
            if branch.is_some() && !is_asked_for && service.fork_owner(&self.name, &item).is_none() {
                continue;
            }
            let is_merged = !item["merged_at"].is_null() || item["state"] == "merged";
            let (is_withdrawn, updated) = (item["state"] == "closed" && !is_merged, time(&item["updated_at"]));
            match self.request(&item) {
                Some(request) => {
                    let request = Request { closed: time(&item["closed_at"]).filter(|_| is_withdrawn), ..request };
                    all.push(Listed { request, branch: source.into(), is_merged, is_withdrawn, updated });
                }
                None if is_withdrawn || !is_asked_for => {}
                None => {
                    let what = format!("the host describes a pull request of {} incompletely", self.name);
                    return Err(Failure::Other(Trouble::new(what)));
                }
            }
        }
        all.sort_by_key(|listed| listed.request.number);
        Ok(all)
    }

    fn request(&self, item: &Value) -> Option<Request> {
        let (service, words) = (self.host.service, self.host.service.words());
        Some(Request {
            number: item[words.number].as_u64()?,
            url: text(&item[words.url]),
            head: text(service.source(item).1)?,
            opened: time(&item["created_at"])?,
            unchanged_since: time(&item["merged_at"]).or(time(&item["updated_at"]))?,
            reviewers: items(&item[words.reviewers]).iter().filter_map(|user| text(&user[words.login])).collect(),
            fork_of: service.fork_owner(&self.name, item),
            other_branch: None,
            closed: None,
        })
    }
}
