//! One assignment in Canvas's REST API.

use crate::intake::course::host::{Client, Failure, unless_denied};
use crate::intake::source::git::Secret;
use crate::util::error::{Error, Trouble};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use ureq::http::Method;

pub const TOKEN: &str = "CANVAS_TOKEN";
const WITH_COMMENTS: &str = "include%5B%5D=submission_comments";

pub struct Canvas {
    client: Client,
    course: String,
    assignment: String,
}

#[derive(Deserialize)]
pub struct Assignment {
    pub name: String,
    pub points_possible: Option<f64>,
    pub grading_type: Option<String>,
    pub published: Option<bool>,
    pub group_category_id: Option<u64>,
    pub grade_group_students_individually: Option<bool>,
    pub moderated_grading: Option<bool>,
    pub grades_published: Option<bool>,
    pub anonymize_students: Option<bool>,
    pub post_manually: Option<bool>,
}

#[derive(Deserialize)]
pub struct User {
    pub id: u64,
    pub name: String,
    pub sis_user_id: Option<String>,
    pub login_id: Option<String>,
    pub integration_id: Option<String>,
}

#[derive(Deserialize)]
pub struct Submission {
    pub user_id: u64,
    /// After Canvas's late policy.
    pub score: Option<f64>,
    pub points_deducted: Option<f64>,
    pub grader_id: Option<i64>,
    pub excused: Option<bool>,
    pub missing: Option<bool>,
    pub late: Option<bool>,
    pub seconds_late: Option<f64>,
    pub submitted_at: Option<jiff::Timestamp>,
    /// The files of the latest attempt.
    attachments: Option<Vec<Id>>,
    #[serde(default)]
    pub submission_comments: Vec<Comment>,
}

#[derive(Deserialize)]
pub struct Comment {
    pub id: u64,
    pub author_id: Option<u64>,
    pub comment: Option<String>,
}

#[derive(Deserialize)]
struct Id {
    id: u64,
}

impl Submission {
    /// Whether `entry` is from Canvas's download, and the student has handed in again since. An entry's name has
    /// their id and then that of the upload.
    pub fn has_replaced(&self, entry: &str, graded_at: jiff::Timestamp) -> bool {
        let Some((_, rest)) = entry.split_once(&format!("_{}_", self.user_id)) else { return false };
        let upload = rest.split('_').next().and_then(|id| id.parse::<u64>().ok());
        match (upload, self.attachments.as_deref()) {
            (Some(upload), Some(files @ [_, ..])) => files.iter().all(|file| file.id != upload),
            _ => self.submitted_at > Some(graded_at),
        }
    }

    /// The grade as it was given.
    pub fn entered(&self) -> Option<f64> {
        Some(self.score? + self.points_deducted.unwrap_or(0.0))
    }
}

fn typed<T: DeserializeOwned>(answer: Result<impl Into<Value>, Failure>) -> Result<T, Trouble> {
    serde_json::from_value(answer?.into()).map_err(|error| {
        Trouble::new(format!("the answer is not one of Canvas's: {error}")).remedy("check the address after --canvas")
    })
}

impl Canvas {
    /// From the address of the assignment's page, or of its SpeedGrader. The token goes to that site alone.
    pub fn at(address: &str) -> Result<Self, Error> {
        let wrong = |what: &str| {
            let example = "https://canvas.example.edu/courses/12/assignments/345";
            Error::usage(format!(
                "--canvas {what}\n  remedy: copy the address of the assignment's page, as in {example}"
            ))
        };
        let address = address.trim();
        let address = if address.contains("://") { address.to_owned() } else { format!("https://{address}") };
        let url = url::Url::parse(&address).map_err(|_| wrong("is no address"))?;
        let parts = Vec::from_iter(url.path().split('/').skip_while(|part| *part != "courses").skip(1));
        let in_query = url.query_pairs().find(|(key, _)| key == "assignment_id").map(|(_, id)| id);
        let ids = match parts[..] {
            [course, "assignments", assignment, ..] => Some((course, assignment)),
            [course, "gradebook", "speed_grader", ..] => in_query.as_deref().map(|assignment| (course, assignment)),
            _ => None,
        };
        let is_an_id = |id: &str| !id.is_empty() && id.chars().all(|c| c.is_ascii_digit() || c == '~');
        let (course, assignment) = ids
            .filter(|(course, assignment)| is_an_id(course) && is_an_id(assignment))
            .ok_or_else(|| wrong("names no course and assignment"))?;
        let is_local = matches!(url.host_str(), Some("localhost" | "127.0.0.1" | "[::1]"));
        if !(url.scheme() == "https" || url.scheme() == "http" && is_local) || !url.username().is_empty() {
            return Err(wrong("must begin with https:// and the site's name, since the token is sent there"));
        }
        let token = std::env::var(TOKEN).ok().map(|token| Secret::new(token.trim()));
        let token = token.filter(|token| !token.reveal().is_empty()).ok_or_else(|| {
            Error::usage(format!(
                "{TOKEN} is not set\n  remedy: make an access token in Canvas under Account, Settings"
            ))
        })?;
        let client = Client::new(&format!("{}/api/v1", url.origin().ascii_serialization()), Some(token));
        let course = format!("courses/{course}");
        Ok(Self { client, assignment: format!("{course}/assignments/{assignment}"), course })
    }

    fn list<T: DeserializeOwned>(&self, path: &str, query: &str) -> Result<Vec<T>, Trouble> {
        typed(self.client.list(path, format!("per_page=100&{query}").trim_end_matches('&')))
    }

    pub fn assignment(&self) -> Result<Assignment, Trouble> {
        typed(self.client.get(&self.assignment))
    }

    pub fn students(&self) -> Result<Vec<User>, Trouble> {
        let mut all: Vec<User> = self.list(&format!("{}/users", self.course), "enrollment_type%5B%5D=student")?;
        all.sort_by_key(|user| user.id);
        all.dedup_by_key(|user| user.id);
        Ok(all)
    }

    pub fn submissions(&self) -> Result<Vec<Submission>, Trouble> {
        self.list(&format!("{}/submissions", self.assignment), WITH_COMMENTS)
    }

    pub fn submission(&self, user: u64) -> Result<Submission, Trouble> {
        typed(self.client.get(&format!("{}?{WITH_COMMENTS}", self.of(user))))
    }

    /// The members of each group.
    pub fn groups(&self, category: u64) -> Result<Vec<Vec<u64>>, Trouble> {
        let members = |group: Id| {
            let users: Vec<Id> = self.list(&format!("groups/{}/users", group.id), "")?;
            Ok(users.into_iter().map(|user| user.id).collect())
        };
        self.list(&format!("group_categories/{category}/groups"), "")?.into_iter().map(members).collect()
    }

    /// Whether the course has a late policy that takes points. `None` if the token may not read it.
    pub fn deducts(&self) -> Result<Option<bool>, Trouble> {
        match self.client.get(&format!("{}/late_policy", self.course)) {
            Ok(policy) => Ok(Some(policy["late_policy"]["late_submission_deduction_enabled"] == true)),
            Err(Failure::Absent(_)) => Ok(Some(false)),
            Err(Failure::Denied(_)) => Ok(None),
            Err(failure) => Err(failure.into()),
        }
    }

    fn of(&self, user: u64) -> String {
        format!("{}/submissions/{user}", self.assignment)
    }

    /// With `seconds_late`, the work keeps its label "late" but is so by that time. Zero costs nothing.
    pub fn grade(&self, user: u64, points: &str, seconds_late: Option<u64>) -> Result<(), Trouble> {
        let mut body = json!({ "submission": { "posted_grade": points }, "prefer_points_over_scheme": true });
        if let Some(seconds) = seconds_late {
            body["submission"]["late_policy_status"] = "late".into();
            body["submission"]["seconds_late_override"] = seconds.into();
        }
        Ok(self.client.set(Method::PUT, &self.of(user), &body)?)
    }

    /// Never with the grade: beside a group's grade, Canvas may give the comment to another member.
    pub fn comment(&self, user: u64, text: &str) -> Result<(), Trouble> {
        let body = json!({ "comment": { "text_comment": text, "group_comment": false } });
        Ok(self.client.add(Method::PUT, &self.of(user), &body)?)
    }

    /// `false` if it is someone else's, and may not be edited.
    pub fn edit(&self, user: u64, comment: u64, text: &str) -> Result<bool, Trouble> {
        let path = format!("{}/comments/{comment}", self.of(user));
        Ok(unless_denied(self.client.set(Method::PUT, &path, &json!({ "comment": text })))?.is_some())
    }
}
