//! What a CI service says about the job that it runs.

use crate::intake::course::host::{Host, Kind, Posted};
use crate::intake::source::git::Secret;
use crate::util::error::{OrTrouble, Trouble};
use serde_json::Value;
use std::path::PathBuf;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Service {
    Github,
    Gitlab,
}

#[derive(Debug)]
pub struct Job {
    pub service: Service,
    /// The student's own commit, where the job may have been given its merge with the base branch.
    pub head: Option<String>,
    pub summary_file: Option<PathBuf>,
    pull_request: Option<u64>,
    /// The branch and the commit of a push, which may have a pull request too.
    pushed: Option<(String, String)>,
    api: Option<String>,
    project: Option<String>,
}

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

impl Job {
    /// `None` outside CI.
    pub fn detect() -> Result<Option<Self>, Trouble> {
        if variable("GITHUB_ACTIONS").is_some() {
            return Self::github().map(Some);
        }
        Ok(variable("GITLAB_CI").map(|_| Self {
            service: Service::Gitlab,
            head: variable("CI_MERGE_REQUEST_SOURCE_BRANCH_SHA"),
            summary_file: None,
            pull_request: variable("CI_MERGE_REQUEST_IID").and_then(|number| number.parse().ok()),
            pushed: None,
            api: variable("CI_API_V4_URL"),
            project: variable("CI_MERGE_REQUEST_PROJECT_PATH"),
        }))
    }

    fn github() -> Result<Self, Trouble> {
        let read = |path: String| -> Result<Value, Trouble> {
            let attempt = format!("read the job's event in {path}");
            serde_json::from_slice(&std::fs::read(&path).or_trouble(&attempt)?).or_trouble(&attempt)
        };
        let event = variable("GITHUB_EVENT_PATH").map(read).transpose()?.unwrap_or_default();
        let branch = event["ref"].as_str().and_then(|name| name.strip_prefix("refs/heads/"));
        Ok(Self {
            service: Service::Github,
            head: event["pull_request"]["head"]["sha"].as_str().map(String::from),
            summary_file: variable("GITHUB_STEP_SUMMARY").map(PathBuf::from),
            pull_request: event["pull_request"]["number"].as_u64(),
            pushed: branch.zip(event["after"].as_str()).map(|(branch, commit)| (branch.into(), commit.into())),
            api: variable("GITHUB_API_URL"),
            project: variable("GITHUB_REPOSITORY"),
        })
    }

    /// Keeps one comment per assignment on the job's pull request; `None` if the job belongs to none.
    pub fn comment(&self, assignment: &str, body: &str) -> Result<Option<Posted>, Trouble> {
        if self.pull_request.is_none() && self.pushed.is_none() {
            return Ok(None);
        }
        let kind = if self.service == Service::Github { Kind::Github } else { Kind::Gitlab };
        let name = kind.token_variable();
        let token = variable(name).ok_or_else(|| Trouble::new(format!("{name} is not set")))?;
        let (api, project) = (self.api.as_ref().zip(self.project.as_ref()))
            .ok_or_else(|| Trouble::new("the job names no API or no repository"))?;
        let marker = format!("<!-- grade {} -->", crate::gradebook::report::escape::url_part(assignment));
        let host = Host::new(kind, api, Some(Secret::new(token.trim())));
        let number = match &self.pushed {
            Some((branch, commit)) => {
                let requests = host.requests(project, branch)?;
                let mut open = requests.iter().filter(|it| it.closed.is_none() && it.other_branch.is_none());
                open.rfind(|request| request.head == *commit).map(|it| it.number)
            }
            None => self.pull_request,
        };
        number.map(|number| host.put_comment(project, number, &marker, body)).transpose()
    }
}
