//! GitHub and GitHub Enterprise Server.

use super::service::{Service, USUAL, Words};
use super::{Audience, Diff, Failure, Note, Project, Spot, escaped, items, text, unless_denied};
use serde_json::{Value, json};
use ureq::http::Method;

static WORDS: Words = Words {
    in_address: &["github"],
    public_url: Some("https://github.com"),
    token_variable: "GITHUB_TOKEN",
    pushed_at: "timestamp",
    ..USUAL
};

#[derive(Debug)]
pub struct Github;

impl Service for Github {
    fn words(&self) -> &'static Words {
        &WORDS
    }

    fn api(&self, url: &str) -> String {
        if url == "https://github.com" { "https://api.github.com".into() } else { format!("{url}/api/v3") }
    }

    /// GitHub takes a reviewer off the list once they have reviewed.
    fn past_reviewers(&self, project: &Project, request: u64) -> Result<Vec<String>, Failure> {
        let events = unless_denied(project.list(&format!("issues/{request}/events"), ""))?.unwrap_or_default();
        let asked = events.iter().filter(|event| event["event"] == "review_requested");
        Ok(asked.filter_map(|event| text(&event["requested_reviewer"]["login"])).collect())
    }

    fn push_list(&self, branch: &str) -> (&'static str, String) {
        ("activity", format!("ref={}", escaped(&format!("refs/heads/{branch}"))))
    }

    fn pushed(&self, item: &Value, branch: &str) -> Option<String> {
        text(&item["after"]).filter(|_| item["ref"] == *format!("refs/heads/{branch}"))
    }

    fn audience(&self, project: &Project) -> Result<Audience, Failure> {
        let about = project.get("")?;
        // An internal repository is `private` too, and open to the whole enterprise.
        let is_private = about["private"] == true && about["visibility"] != "internal";
        let mut audience = Audience { name: text(&about["full_name"]), is_private, readers: Vec::new() };
        if is_private {
            // The list has those too who read it through a team or the organisation's base permission.
            for user in project.list("collaborators", "")? {
                let is_admin = user["permissions"]["admin"] == true || user["permissions"]["maintain"] == true;
                audience.add(&user["login"], is_admin && about["owner"]["type"] == "Organization");
            }
        }
        Ok(audience)
    }

    fn review_notes(&self, project: &Project, request: u64) -> Result<Vec<Note>, Failure> {
        let reviews = project.list(&format!("pulls/{request}/reviews"), "")?;
        let reviews = reviews.iter().map(|review| Note {
            method: Method::PUT,
            is_draft: review["state"] == "PENDING",
            ..project.note(review, format!("pulls/{request}/reviews/{}", review["id"]))
        });
        let lines = project.list(&format!("pulls/{request}/comments"), "")?;
        let lines = lines.iter().map(|line| project.note(line, format!("pulls/comments/{}", line["id"])));
        Ok(reviews.chain(lines).collect())
    }

    fn diff(&self, project: &Project, request: u64, commit: &str) -> Result<Diff, Failure> {
        let about = project.get(&format!("pulls/{request}"))?;
        let files = match about["base"]["sha"].as_str().filter(|_| about["head"]["sha"] != commit) {
            Some(base) => {
                items(&project.get(&format!("compare/{}...{}", escaped(base), escaped(commit)))?["files"]).into()
            }
            None => project.list(&format!("pulls/{request}/files"), "")?,
        };
        Ok(Diff::of(commit.into(), &files, ["filename", "previous_filename", "patch"]))
    }

    fn review(&self, project: &Project, request: u64, body: &str, lines: &[(Spot, &str)]) -> Result<(), Failure> {
        let mut review = json!({ "event": "COMMENT", "body": body });
        if let Some((first, _)) = lines.first() {
            let comment =
                |(at, text): &(Spot, &str)| json!({ "path": at.path, "line": at.line, "side": "RIGHT", "body": text });
            review["commit_id"] = first.version.clone();
            review["comments"] = lines.iter().map(comment).collect();
        }
        project.post(&format!("pulls/{request}/reviews"), &review)
    }
}
