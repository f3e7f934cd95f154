//! Gitea and Forgejo.

use super::service::{Service, USUAL, Words};
use super::{Audience, Diff, Failure, Note, Project, Spot, Thread, items, text};
use diffy::patch_set::{FileOperation, ParseOptions, PatchSet};
use serde_json::{Value, json};

static WORDS: Words = Words {
    in_address: &["gitea", "codeberg"],
    token_variable: "GITEA_TOKEN",
    page_size: "limit=50",
    all_issues: "state=all&type=issues",
    pushed_at: "created",
    ..USUAL
};

#[derive(Debug)]
pub struct Gitea;

impl Service for Gitea {
    fn words(&self) -> &'static Words {
        &WORDS
    }

    fn api(&self, url: &str) -> String {
        format!("{url}/api/v1")
    }

    /// Its `ref` becomes `refs/pull/N/head` once the branch is deleted.
    fn source<'a>(&self, request: &'a Value) -> (&'a Value, &'a Value) {
        (&request["head"]["label"], &request["head"]["sha"])
    }

    fn push_list(&self, _: &str) -> (&'static str, String) {
        ("activities/feeds", String::new())
    }

    fn pushed(&self, item: &Value, branch: &str) -> Option<String> {
        let is_ours = item["op_type"] == "commit_repo" && item["ref_name"] == *format!("refs/heads/{branch}");
        let content = item["content"].as_str().filter(|_| is_ours)?;
        text(&serde_json::from_str::<Value>(content).ok()?["HeadCommit"]["Sha1"])
    }

    fn audience(&self, project: &Project) -> Result<Audience, Failure> {
        let about = project.get("")?;
        let is_private = about["private"] == true;
        let mut audience = Audience { name: text(&about["full_name"]), is_private, readers: Vec::new() };
        if !is_private {
            return Ok(audience);
        }
        project.list("collaborators", "")?.iter().for_each(|user| audience.add(&user["login"], false));
        match project.get("teams") {
            // It is a person's, and only organisations have teams.
            Err(Failure::Rejected(_)) => audience.add(&about["owner"]["login"], false),
            teams => {
                for team in items(&teams?) {
                    let is_admin = team["permission"] == "owner" || team["permission"] == "admin";
                    let members = project.host.list(&format!("teams/{}/members", team["id"]), "")?;
                    members.iter().for_each(|user| audience.add(&user["login"], is_admin));
                }
            }
        }
        Ok(audience)
    }

    fn review_notes(&self, project: &Project, request: u64) -> Result<Vec<Note>, Failure> {
        let note = |item: &Value| project.note(item, self.comment(Thread::Request(request), &item["id"]));
        // A review cannot be edited, but the page shows its entry in the timeline, which can. That list is whole
        // only without pages.
        let timeline = project.get(&format!("issues/{request}/timeline"))?;
        let mut notes = Vec::from_iter(items(&timeline).iter().filter(|item| item["type"] == "review").map(note));
        for review in project.list(&format!("pulls/{request}/reviews"), "")? {
            if review["comments_count"] != 0 {
                let lines = project.get(&format!("pulls/{request}/reviews/{}/comments", review["id"]))?;
                let is_draft = review["state"] == "PENDING";
                notes.extend(items(&lines).iter().map(|line| Note { is_draft, ..note(line) }));
            }
        }
        Ok(notes)
    }

    fn diff(&self, project: &Project, request: u64, _: &str) -> Result<Diff, Failure> {
        let (text, mut diff) =
            (project.host.client.text(&project.path(&format!("pulls/{request}.diff")))?, Diff::default());
        for file in PatchSet::parse(&text, ParseOptions::gitdiff()).map_while(Result::ok) {
            let path = match file.operation() {
                FileOperation::Create(path) | FileOperation::Modify { modified: path, .. } => path.strip_prefix("b/"),
                FileOperation::Rename { to, .. } | FileOperation::Copy { to, .. } => Some(&**to),
                FileOperation::Delete(_) => None,
            };
            if let Some((path, patch)) = path.zip(file.patch().as_text()) {
                diff.add(path, path, patch);
            }
        }
        Ok(diff)
    }

    fn review(&self, project: &Project, request: u64, body: &str, lines: &[(Spot, &str)]) -> Result<(), Failure> {
        let comments = lines.iter().map(|(at, text)| json!({ "path": at.path, "new_position": at.line, "body": text }));
        let review = json!({ "event": "COMMENT", "body": body, "comments": Value::from_iter(comments) });
        project.post(&format!("pulls/{request}/reviews"), &review)
    }
}
