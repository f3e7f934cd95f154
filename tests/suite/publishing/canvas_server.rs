//! Canvas, played by a local server that follows its documentation and source. The assignment is out of 20.

use super::TOKEN;
use crate::classes::server::{Reply, Request, Server};
use serde_json::{Value, json};
use std::sync::{Arc, Mutex, MutexGuard};

#[derive(Default, Clone)]
pub struct Student {
    pub login: String,
    pub name: String,
    pub entered: Option<f64>,
    pub grader: Option<u64>,
    pub is_excused: bool,
    pub is_missing: bool,
    pub is_late: bool,
    pub seconds_late: u64,
    pub submitted_at: Option<&'static str>,
    /// The ids of the latest attempt's files.
    pub uploads: Vec<u64>,
    pub is_locked: bool,
    /// Each with its author.
    pub comments: Vec<(u64, String)>,
}

#[derive(Default)]
pub struct State {
    pub assignment: Value,
    /// Their ids are 100 and up.
    pub students: Vec<Student>,
    pub groups: Vec<Vec<usize>>,
    /// What lateness costs.
    pub deduction: Option<f64>,
    /// The token may not read the late policy.
    pub hides_policy: bool,
    /// The last of so many writes gets no answer, nor does anything after it.
    pub writes_left: Option<usize>,
}

pub struct Canvas {
    pub server: Server,
    state: Arc<Mutex<State>>,
}

impl Canvas {
    /// For these logins and names.
    pub fn start(people: &[(&str, &str)]) -> Self {
        let students = people.iter().map(|&(login, name)| Student {
            login: login.into(),
            name: name.into(),
            ..Student::default()
        });
        let assignment =
            json!({ "name": "Homework 4", "points_possible": 20.0, "grading_type": "points", "published": true });
        let state = Arc::new(Mutex::new(State { assignment, students: students.collect(), ..State::default() }));
        let shared = Arc::clone(&state);
        Self { server: Server::start(move |request| shared.lock().unwrap().answer(request)), state }
    }

    pub fn command(&self, more: &str) -> String {
        format!("publish --canvas {}/courses/12/assignments/345?module_item_id=6 {more}", self.server.url)
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    pub fn scores(&self) -> Vec<Option<f64>> {
        let state = self.state();
        (0..state.students.len()).map(|at| state.submission(at, false)["score"].as_f64()).collect()
    }

    pub fn comments(&self, at: usize) -> Vec<String> {
        self.state().students[at].comments.iter().map(|(_, text)| text.clone()).collect()
    }

    pub fn writes(&self) -> usize {
        self.server.requests().iter().filter(|request| request.route.starts_with("PUT")).count()
    }
}

impl State {
    fn submission(&self, at: usize, with_comments: bool) -> Value {
        let one = &self.students[at];
        let deducted = self.deduction.filter(|_| one.is_late && one.seconds_late > 0 && one.entered.is_some());
        let mut submission = json!({
            "user_id": 100 + at, "score": one.entered.map(|points| points - deducted.unwrap_or(0.0)), "points_deducted": deducted,
            "grader_id": one.grader, "excused": one.is_excused.then_some(true), "missing": one.is_missing, "late": one.is_late,
            "seconds_late": one.seconds_late, "submitted_at": one.submitted_at,
            "attachments": Vec::from_iter(one.uploads.iter().map(|id| json!({ "id": id }))),
        });
        if with_comments {
            let comments = one.comments.iter().enumerate();
            submission["submission_comments"] = comments
                .map(|(id, (author, text))| json!({ "id": id, "author_id": author, "comment": text }))
                .collect();
        }
        submission
    }

    fn update(&mut self, at: usize, body: &Value) {
        let mut graded = vec![at];
        if let Some(points) = body["submission"]["posted_grade"].as_str() {
            let as_one = self.assignment["grade_group_students_individually"] != true;
            graded = self.groups.iter().find(|group| as_one && group.contains(&at)).cloned().unwrap_or(graded);
            for &member in &graded {
                let one = &mut self.students[member];
                (one.entered, one.grader, one.is_excused) = (points.parse().ok(), Some(1), false);
                if body["submission"]["late_policy_status"] == "late" {
                    (one.is_late, one.seconds_late) =
                        (true, body["submission"]["seconds_late_override"].as_u64().unwrap());
                }
            }
        }
        // Canvas puts the comment on the first submission that it has graded.
        let comment = body["comment"]["text_comment"].as_str().map(|text| (1, text.to_owned()));
        self.students[graded[0]].comments.extend(comment);
    }

    fn answer(&mut self, request: &Request) -> Reply {
        if self.writes_left == Some(0) || request.authorization != format!("Bearer {TOKEN}") {
            return Reply::status(401).body(json!({ "errors": [{ "message": "Invalid access token." }] }));
        }
        let (method, path) = request.route.split_once(" /api/v1/").unwrap();
        let path = path.replace("courses/12/", "").replace("assignments/345", "it");
        let (at, with_comments) =
            (|id: &str| id.parse::<usize>().unwrap() - 100, request.query.contains("submission_comments"));
        let answer: Value = match (method, &Vec::from_iter(path.split('/'))[..]) {
            ("GET", ["it"]) => self.assignment.clone(),
            ("GET", ["users"]) if request.query.contains("enrollment_type%5B%5D=student") => {
                let user = |(at, one): (usize, &Student)| json!({ "id": 100 + at, "name": one.name, "login_id": one.login, "sis_user_id": null });
                self.students.iter().enumerate().map(user).collect()
            }
            ("GET", ["late_policy"]) if self.hides_policy => return Reply::status(403),
            ("GET", ["late_policy"]) if self.deduction.is_some() => {
                json!({ "late_policy": { "late_submission_deduction_enabled": true } })
            }
            ("GET", ["group_categories", "9", "groups"]) => {
                (0..self.groups.len()).map(|at| json!({ "id": 100 + at })).collect()
            }
            ("GET", ["groups", id, "users"]) => {
                self.groups[at(id)].iter().map(|member| json!({ "id": 100 + member })).collect()
            }
            ("GET", ["it", "submissions"]) => {
                (0..self.students.len()).map(|at| self.submission(at, with_comments)).collect()
            }
            ("GET", ["it", "submissions", id]) => self.submission(at(id), with_comments),
            ("PUT", ["it", "submissions", id, ..]) if self.students[at(id)].is_locked => {
                return Reply::status(401)
                    .body(json!({ "status": "unauthorized", "errors": [{ "message": "user not authorized" }] }));
            }
            ("PUT", ["it", "submissions", id]) => (self.update(at(id), &request.body), json!({})).1,
            ("PUT", ["it", "submissions", id, "comments", nth]) => {
                self.students[at(id)].comments[nth.parse::<usize>().unwrap()].1 =
                    request.body["comment"].as_str().unwrap().into();
                json!({})
            }
            _ => return Reply::status(404),
        };
        self.writes_left = self.writes_left.map(|left| left - usize::from(method == "PUT"));
        match answer {
            _ if self.writes_left == Some(0) => Reply::status(504),
            list @ Value::Array(_) => super::forge::page(&list, request),
            one => Reply::json(one),
        }
    }
}
