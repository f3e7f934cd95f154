//! GitLab.

use super::service::{Service, USUAL, Words};
use super::{Audience, BulkPush, Diff, Failure, Note, Project, Spot, Thread, escaped, items, text};
use jiff::Timestamp;
use serde_json::{Value, json};
use ureq::http::Method;

/// The `access_level` of that role.
const MAINTAINER: u64 = 40;

static WORDS: Words = Words {
    in_address: &["gitlab"],
    public_url: Some("https://gitlab.com"),
    token_variable: "GITLAB_TOKEN",
    request_ref: "refs/merge-requests/{}/head",
    requests: "merge_requests",
    edit: Method::PUT,
    number: "iid",
    url: "web_url",
    reviewers: "reviewers",
    author: "author",
    login: "username",
    issue_text: "description",
    ..USUAL
};

#[derive(Debug)]
pub struct Gitlab;

impl Service for Gitlab {
    fn words(&self) -> &'static Words {
        &WORDS
    }

    fn api(&self, url: &str) -> String {
        format!("{url}/api/v4")
    }

    fn path(&self, project: &str) -> String {
        format!("projects/{}", escaped(project))
    }

    fn source<'a>(&self, request: &'a Value) -> (&'a Value, &'a Value) {
        (&request["source_branch"], &request["sha"])
    }

    /// Only a member of the fork can open a request from it.
    fn fork_owner(&self, _: &str, request: &Value) -> Option<String> {
        let is_fork = request["source_project_id"] != request["target_project_id"];
        is_fork.then(|| text(&request["author"]["username"]).unwrap_or_default())
    }

    fn push_list(&self, _: &str) -> (&'static str, String) {
        ("events", "action=pushed".into())
    }

    fn pushed(&self, item: &Value, branch: &str) -> Option<String> {
        let data = &item["push_data"];
        text(&data["commit_to"]).filter(|_| data["ref"] == branch && data["ref_type"] != "tag")
    }

    fn bulk_pushes(&self, items: &[(Timestamp, &Value)], branch: &str) -> Vec<BulkPush> {
        let (mut pushes, mut in_bulk) = (Vec::new(), Vec::new());
        let all = items.iter().map(|(at, item)| (*at, &item["push_data"]));
        for (at, data) in all.filter(|(_, data)| data["ref_type"] != "tag") {
            if data["ref"] == branch {
                // Without a commit before it, this push made the branch.
                let times = std::mem::take(&mut in_bulk).into_iter().filter(|_| data["commit_from"].is_string());
                pushes.extend(times.map(|at| BulkPush { at, commit: text(&data["commit_from"]) }));
            } else if data.is_object() && data["ref"].is_null() && data["action"] != "removed" {
                in_bulk.push(at);
            }
        }
        pushes.extend(in_bulk.into_iter().map(|at| BulkPush { at, commit: None }));
        pushes
    }

    fn comments(&self, thread: Thread) -> String {
        match thread {
            Thread::Request(number) => format!("merge_requests/{number}/notes"),
            Thread::Issue(number) => format!("issues/{number}/notes"),
        }
    }

    fn comment(&self, thread: Thread, id: &Value) -> String {
        format!("{}/{id}", self.comments(thread))
    }

    fn audience(&self, project: &Project) -> Result<Audience, Failure> {
        let about = project.get("")?;
        let is_private = about["visibility"] == "private";
        let mut audience = Audience { name: text(&about["path_with_namespace"]), is_private, readers: Vec::new() };
        if is_private {
            for member in project.list("members/all", "")? {
                let is_admin = member["access_level"].as_u64() >= Some(MAINTAINER);
                audience.add(&member["username"], is_admin && about["namespace"]["kind"] == "group");
            }
            // That list can lack members of the groups that the project is shared with.
            for group in items(&about["shared_with_groups"]) {
                let members = project.host.list(&format!("groups/{}/members/all", group["group_id"]), "")?;
                members.iter().for_each(|member| audience.add(&member["username"], false));
            }
        }
        Ok(audience)
    }

    fn review_notes(&self, project: &Project, request: u64) -> Result<Vec<Note>, Failure> {
        let (all, mut notes) = (format!("merge_requests/{request}/discussions"), Vec::new());
        for discussion in project.list(&all, "")? {
            let thread = escaped(discussion["id"].as_str().unwrap_or_default());
            // A plain comment gets a type too once someone replies to it, and may then be listed only here.
            let typed = items(&discussion["notes"]).iter().filter(|note| note["type"].is_string());
            notes.extend(typed.map(|note| project.note(note, format!("{all}/{thread}/notes/{}", note["id"]))));
        }
        Ok(notes)
    }

    fn diff(&self, project: &Project, request: u64, commit: &str) -> Result<Diff, Failure> {
        // The newest comes first.
        let versions = project.list(&format!("merge_requests/{request}/versions"), "")?;
        let version = versions.iter().find(|version| version["head_commit_sha"] == commit).or(versions.first());
        let Some(version) = version else { return Ok(Diff::default()) };
        let whole = project.get(&format!("merge_requests/{request}/versions/{}", version["id"]))?;
        Ok(Diff::of(version.clone(), items(&whole["diffs"]), ["new_path", "old_path", "diff"]))
    }

    fn review(&self, project: &Project, request: u64, body: &str, lines: &[(Spot, &str)]) -> Result<(), Failure> {
        for (at, text) in lines {
            let mut position = json!({
                "position_type": "text",
                "base_sha": at.version["base_commit_sha"],
                "start_sha": at.version["start_commit_sha"],
                "head_sha": at.version["head_commit_sha"],
                "old_path": at.old_path,
                "new_path": at.path,
                "new_line": at.line,
            });
            if let Some(line) = at.old_line {
                position["old_line"] = line.into();
            }
            let discussion = json!({ "body": text, "position": position });
            project.post(&format!("merge_requests/{request}/discussions"), &discussion)?;
        }
        project.comment(Thread::Request(request), body)
    }
}
