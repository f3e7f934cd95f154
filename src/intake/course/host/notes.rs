//! Reads and writes the texts of pull requests and issues.

use super::{Diff, Failure, Host, Project, Spot, text, unless_denied};
use crate::util::error::Trouble;
use serde_json::{Value, json};
use ureq::http::Method;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Thread {
    Request(u64),
    Issue(u64),
}

/// A comment, or the text of a review or an issue.
#[derive(Debug, Clone)]
pub struct Note {
    pub author: String,
    pub text: String,
    /// Only its author sees it yet, and their next review would send it along.
    pub is_draft: bool,
    /// How it is changed.
    pub(super) method: Method,
    pub(super) path: String,
    pub(super) field: &'static str,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Posted {
    Created,
    Updated,
    /// The token may not write, as in a pull request from a fork.
    ReadOnly,
}

impl Project<'_> {
    /// The comment that `item` describes, which lies at `path`.
    pub(super) fn note(&self, item: &Value, path: String) -> Note {
        let words = self.host.service.words();
        let (author, text) = (text(&item[words.author][words.login]), text(&item["body"]));
        let (author, text) = (author.unwrap_or_default(), text.unwrap_or_default());
        Note { author, text, is_draft: false, method: words.edit.clone(), path, field: "body" }
    }

    fn comments(&self, thread: Thread) -> Result<Vec<Note>, Failure> {
        let service = self.host.service;
        let all = self.list(&service.comments(thread), "")?;
        Ok(all.iter().map(|item| self.note(item, service.comment(thread, &item["id"]))).collect())
    }

    /// All that was written in a thread after its opening.
    pub fn notes(&self, thread: Thread) -> Result<Vec<Note>, Failure> {
        let mut notes = self.comments(thread)?;
        if let Thread::Request(number) = thread {
            notes.extend(self.host.service.review_notes(self, number)?);
        }
        Ok(notes)
    }

    /// Each issue's number and opening text. There are none where issues are turned off.
    pub fn issues(&self) -> Result<Vec<(u64, Note)>, Failure> {
        let words = self.host.service.words();
        let all = unless_denied(self.list("issues", words.all_issues))?.unwrap_or_default();
        let issues = all.iter().filter(|item| item["pull_request"].is_null()).filter_map(|item| {
            let (number, text) = (item[words.number].as_u64()?, text(&item[words.issue_text])?);
            Some((number, Note { text, field: words.issue_text, ..self.note(item, format!("issues/{number}")) }))
        });
        Ok(issues.collect())
    }

    pub fn open_issue(&self, title: &str, body: &str) -> Result<(), Failure> {
        self.post("issues", &json!({ "title": title, self.host.service.words().issue_text: body }))
    }

    pub fn comment(&self, thread: Thread, body: &str) -> Result<(), Failure> {
        self.post(&self.host.service.comments(thread), &json!({ "body": body }))
    }

    pub fn edit(&self, note: &Note, text: &str) -> Result<(), Failure> {
        self.host.client.set(note.method.clone(), &self.path(&note.path), &json!({ note.field: text }))
    }

    /// Empty if the host does not show it, as for one that is too large.
    pub fn diff(&self, request: u64, commit: &str) -> Result<Diff, Failure> {
        match self.host.service.diff(self, request, commit) {
            Err(Failure::Denied(_) | Failure::Absent(_) | Failure::Rejected(_)) => Ok(Diff::default()),
            other => other,
        }
    }

    pub fn review(&self, request: u64, body: &str, lines: &[(Spot, &str)]) -> Result<(), Failure> {
        self.host.service.review(self, request, body, lines)
    }
}

impl Host {
    /// Posts `body` on a pull request, or puts it in place of the comment that was posted with the same `marker`.
    pub fn put_comment(&self, project: &str, number: u64, marker: &str, body: &str) -> Result<Posted, Trouble> {
        let (project, thread) = (self.project(project), Thread::Request(number));
        let body = if body.starts_with(marker) { body.to_owned() } else { format!("{marker}\n{body}") };
        // A reply that quotes the comment holds the marker too, but not at its start.
        for ours in project.comments(thread)?.iter().filter(|comment| comment.text.starts_with(marker)) {
            if unless_denied(project.edit(ours, &body))?.is_some() {
                return Ok(Posted::Updated);
            }
        }
        Ok(unless_denied(project.comment(thread, &body))?.map_or(Posted::ReadOnly, |()| Posted::Created))
    }
}
