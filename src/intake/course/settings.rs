//! The keys of `course.toml`.

use super::deadline::LatePolicy;
use super::host::Kind;
use super::term::TermSettings;
use crate::assignment::document::Mistake;
use crate::intake::source::{SizeLimits, kinds};
use jiff::tz::TimeZone;
use serde::Deserialize;
use std::collections::{BTreeMap, BTreeSet};

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Settings {
    #[serde(default = "default_roster")]
    pub roster: String,
    /// A URL or path with placeholders, for students whose row names no repository.
    pub repository: Option<String>,
    /// Each assignment's folder, with `{assignment}` in it, where one repository holds the whole term.
    pub folder: Option<String>,
    pub time_zone: String,
    /// Replaces the branch that the assignment prefers.
    pub branch: Option<String>,
    #[serde(default)]
    pub hand_in: Route,
    /// The login that students ask for a review.
    pub lecturer: Option<String>,
    pub host: Option<HostSettings>,
    #[serde(default)]
    pub deadlines: BTreeMap<String, Written>,
    #[serde(default)]
    pub late: LatePolicy,
    #[serde(default)]
    pub extensions: Vec<Extension>,
    #[serde(default)]
    pub teams: BTreeMap<String, Vec<Written>>,
    #[serde(default)]
    pub limits: Limits,
    #[serde(default)]
    pub term: TermSettings,
    /// The folders of this course in earlier years.
    #[serde(default)]
    pub earlier: Vec<String>,
    /// The ids of the course's assignments, where each has a `folder`.
    #[serde(skip)]
    pub(super) assignments: BTreeSet<String>,
}

fn default_roster() -> String {
    "roster.csv".into()
}

/// Text that people also write without quotes: an id, or a date.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
#[serde(from = "toml::Value")]
pub struct Written(pub String);

impl From<toml::Value> for Written {
    fn from(value: toml::Value) -> Self {
        Self(match value {
            toml::Value::String(text) => text.trim().to_owned(),
            toml::Value::Datetime(time) => time.to_string(),
            other => other.to_string(),
        })
    }
}

/// How students hand in.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Route {
    #[default]
    Branch,
    PullRequest,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct HostSettings {
    pub kind: Kind,
    pub url: String,
    pub api: Option<String>,
    /// The environment variable that holds the token.
    token_env: Option<String>,
    /// The logins of those besides the lecturer who may read any student's feedback.
    #[serde(default)]
    pub staff: Vec<Written>,
}

impl HostSettings {
    /// Whether the usual variable's token goes to the host's own makers, as to github.com.
    pub fn is_public(&self) -> bool {
        self.kind.is_public_at(&self.url) && self.api.is_none() && self.token_variable() == self.kind.token_variable()
    }

    pub fn token_variable(&self) -> &str {
        self.token_env.as_deref().unwrap_or(self.kind.token_variable())
    }
}

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Extension {
    /// A student's id, or a team's name.
    pub student: Written,
    /// `None` for every assignment.
    pub assignment: Option<Written>,
    pub until: Option<Written>,
    pub days: Option<u32>,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Limits {
    pub file_mib: Option<u32>,
    pub hand_in_mib: Option<u32>,
    pub files: Option<u32>,
    pub repository_mib: Option<u32>,
    pub fetch_seconds: Option<u32>,
}

impl Limits {
    pub fn sizes(&self) -> SizeLimits {
        let default = SizeLimits::default();
        let bytes = |mib: Option<u32>, default| mib.map_or(default, |mib| u64::from(mib) << 20);
        SizeLimits {
            file_bytes: bytes(self.file_mib, default.file_bytes),
            total_bytes: bytes(self.hand_in_mib, default.total_bytes),
            files: self.files.map_or(default.files, |files| files as usize),
            repository_bytes: bytes(self.repository_mib, default.repository_bytes),
        }
    }
}

const PLACEHOLDERS: [&str; 4] = ["id", "username", "team", "assignment"];

impl Settings {
    pub fn zone(&self) -> Result<TimeZone, Mistake> {
        TimeZone::get(self.time_zone.trim()).map_err(|_| {
            let what = format!("there is no time zone `{}`", self.time_zone);
            Mistake::new(&["time_zone"], what, "name a city's zone, as in Europe/Vienna")
        })
    }

    /// The assignment's folder in a repository for the whole term.
    pub fn folder_of(&self, assignment: &str) -> Option<String> {
        Some(self.folder.as_ref()?.trim().replace('\\', "/").trim_end_matches('/').replace("{assignment}", assignment))
    }

    pub fn other_folders(&self, assignment: &str) -> Vec<String> {
        self.assignments.iter().filter(|id| *id != assignment).filter_map(|id| self.folder_of(id)).collect()
    }

    fn check_folder(&self) -> Result<(), Mistake> {
        let Some(folder) = self.folder_of("{assignment}") else { return Ok(()) };
        let is_plain = |name: &str| {
            !name.is_empty() && !name.contains(['{', '}']) && !kinds::is_litter_folder(name) && name != ".github"
        };
        if folder.contains("{assignment}") && folder.replace("{assignment}", "0").split('/').all(is_plain) {
            return Ok(());
        }
        let remedy = "write a path inside the repository, as in \"{assignment}\" or \"labs/hw{assignment}\"";
        Err(Mistake::new(&["folder"], "this gives no assignment a folder of its own that is read", remedy))
    }

    fn check_slip_days(&self) -> Result<(), Mistake> {
        let (key, what, remedy) = match (self.late.slip_days, self.late.slip_days_per_assignment) {
            (None, Some(_)) => {
                ("slip_days_per_assignment", "there are no slip days", "add `slip_days`, the term's budget")
            }
            (Some(366..), _) => ("slip_days", "these are more than a year's", "write the budget for the term, as in 3"),
            (Some(1..), _) if !self.late.charges() => (
                "slip_days",
                "late work costs nothing, with slip days or without",
                "add a penalty such as `percent_per_day = 10`, or `max_days = 0` to take no work after the slip days",
            ),
            _ => return Ok(()),
        };
        Err(Mistake::new(&["late", key], what, remedy))
    }

    /// The mistakes that show without the roster.
    pub fn check(&self) -> Result<(), Mistake> {
        if let Some(pattern) = &self.repository {
            let names: Vec<&str> =
                pattern.split('{').skip(1).map(|rest| rest.split('}').next().unwrap_or(rest)).collect();
            if let Some(name) = names.iter().find(|name| !PLACEHOLDERS.contains(name)) {
                return Err(Mistake::unknown(&["repository"], "placeholder", name, PLACEHOLDERS));
            }
            if names.iter().all(|name| *name == "assignment") {
                let remedy = "put {id}, {username} or {team} in it";
                return Err(Mistake::new(&["repository"], "everyone would have the same repository", remedy));
            }
        }
        for (key, value, most) in
            [("percent_per_day", self.late.percent_per_day, 100.0), ("points_per_day", self.late.points_per_day, 1e6)]
        {
            if !(0.0..=most).contains(&value) {
                return Err(Mistake::new(
                    &["late", key],
                    format!("{value} is no penalty"),
                    "write what a day costs, as in 10",
                ));
            }
        }
        self.check_folder()?;
        self.check_slip_days()?;
        let Limits { file_mib, hand_in_mib, files, repository_mib, fetch_seconds } = self.limits;
        if [file_mib, hand_in_mib, files, repository_mib, fetch_seconds].contains(&Some(0)) {
            return Err(Mistake::new(&["limits"], "a limit of 0 admits no hand-in", "raise it, or leave it out"));
        }
        match &self.host {
            Some(host) if !host.url.contains("://") || host.url.contains('@') => Err(Mistake::new(
                &["host"],
                "the url is not the host's plain address",
                "write it as in https://github.com",
            )),
            None if self.hand_in == Route::PullRequest => {
                Err(Mistake::new(&["hand_in"], "pull requests need a host", "add [host] with `kind` and `url`"))
            }
            _ => Ok(()),
        }
    }
}
