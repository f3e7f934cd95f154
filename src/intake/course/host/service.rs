//! All that differs between git hosts. Most have copied GitHub's API, so its ways are the defaults.

use super::{Audience, BulkPush, Diff, Failure, Note, Project, Spot, Thread, escaped, text};
use jiff::Timestamp;
use serde_json::Value;
use ureq::http::Method;

/// What a host calls things.
pub struct Words {
    /// `grade init` takes an address that has one of these for this host's.
    pub in_address: &'static [&'static str],
    /// Its makers' own service, which may get the usual token without being named by the instructor.
    pub public_url: Option<&'static str>,
    pub token_variable: &'static str,
    /// The git ref of a pull request's head, with `{}` for its number.
    pub request_ref: &'static str,
    /// The query for the largest page.
    pub page_size: &'static str,
    /// The collection of pull requests.
    pub requests: &'static str,
    /// The query for all issues, the closed ones too.
    pub all_issues: &'static str,
    /// The method that changes a comment or an issue.
    pub edit: Method,
    // The rest are fields of its answers.
    pub number: &'static str,
    pub url: &'static str,
    pub reviewers: &'static str,
    pub author: &'static str,
    pub login: &'static str,
    pub issue_text: &'static str,
    pub pushed_at: &'static str,
}

pub const USUAL: Words = Words {
    in_address: &[],
    public_url: None,
    token_variable: "",
    request_ref: "refs/pull/{}/head",
    page_size: "per_page=100",
    requests: "pulls",
    all_issues: "state=all",
    edit: Method::PATCH,
    number: "number",
    url: "html_url",
    reviewers: "requested_reviewers",
    author: "user",
    login: "login",
    issue_text: "body",
    pushed_at: "created_at",
};

pub trait Service: std::fmt::Debug + Sync {
    fn words(&self) -> &'static Words;

    /// The API of the host whose pages are at `url`.
    fn api(&self, url: &str) -> String;

    /// Where the API has a project.
    fn path(&self, project: &str) -> String {
        format!("repos/{}", Vec::from_iter(project.split('/').map(escaped)).join("/"))
    }

    /// The branch and the commit that a pull request comes from.
    fn source<'a>(&self, request: &'a Value) -> (&'a Value, &'a Value) {
        (&request["head"]["ref"], &request["head"]["sha"])
    }

    /// See [`super::Request::fork_of`].
    fn fork_owner(&self, project: &str, request: &Value) -> Option<String> {
        // It is null once the fork is deleted.
        let source = request["head"].get("repo")?;
        let target = request["base"]["repo"]["full_name"].as_str().unwrap_or(project);
        let name = source["full_name"].as_str();
        let owner = name.and_then(|name| name.split('/').next()).map(String::from);
        let owner = owner.or(text(&request["head"]["user"]["login"])).or(text(&request["user"]["login"]));
        (!name.is_some_and(|name| name.eq_ignore_ascii_case(target))).then(|| owner.unwrap_or_default())
    }

    /// Those who were asked to review, and whom the request no longer lists.
    fn past_reviewers(&self, _: &Project, _request: u64) -> Result<Vec<String>, Failure> {
        Ok(Vec::new())
    }

    /// A project's list that has the pushes to `branch`, and its query.
    fn push_list(&self, branch: &str) -> (&'static str, String);

    /// The commit that an item of that list put on `branch`.
    fn pushed(&self, item: &Value, branch: &str) -> Option<String>;

    /// The items are oldest first.
    fn bulk_pushes(&self, _items: &[(Timestamp, &Value)], _branch: &str) -> Vec<BulkPush> {
        Vec::new()
    }

    /// Where a thread's plain comments are.
    fn comments(&self, thread: Thread) -> String {
        let (Thread::Request(number) | Thread::Issue(number)) = thread;
        format!("issues/{number}/comments")
    }

    /// Where one of them is.
    fn comment(&self, _: Thread, id: &Value) -> String {
        format!("issues/comments/{id}")
    }

    fn audience(&self, project: &Project) -> Result<Audience, Failure>;

    /// The texts of a pull request's reviews and their comments on lines.
    fn review_notes(&self, project: &Project, request: u64) -> Result<Vec<Note>, Failure>;

    /// What a pull request changes: up to `commit` if the host takes comments on that, and else up to its head.
    fn diff(&self, project: &Project, request: u64, commit: &str) -> Result<Diff, Failure>;

    /// Posts a review that neither approves nor objects. Its `body` arrives last, or with the rest.
    fn review(&self, project: &Project, request: u64, body: &str, lines: &[(Spot, &str)]) -> Result<(), Failure>;
}
