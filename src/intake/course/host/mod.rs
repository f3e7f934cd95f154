//! What a git host knows and git does not: pull requests, when a commit was pushed, who can read it, and comments.

mod client;
mod diff;
mod gitea;
mod github;
mod gitlab;
mod notes;
mod project;
mod pushes;
mod requests;
mod service;

pub use client::{Client, Failure, unless_denied};
pub use diff::{Diff, Spot};
pub use notes::{Note, Posted, Thread};
pub use project::{Audience, Project};
pub use pushes::{BulkPush, Push, Pushes};
pub use requests::{Listed, Request};

use crate::intake::source::git::Secret;
use clap::ValueEnum;
use jiff::Timestamp;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use service::Service;

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');

macro_rules! kinds {
    ($($module:ident::$kind:ident $(or $alias:literal)*,)*) => {
        #[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ValueEnum)]
        #[serde(rename_all = "lowercase")]
        #[value(rename_all = "lower")]
        pub enum Kind {
            $($(#[serde(alias = $alias)])* $kind,)*
        }

        impl Kind {
            fn service(self) -> &'static dyn Service {
                match self {
                    $(Self::$kind => &$module::$kind,)*
                }
            }
        }
    };
}

// Another host is a module that implements `Service`, and a line here with the other spellings of its `kind`.
kinds! {
    github::Github or "GitHub",
    gitlab::Gitlab or "GitLab",
    gitea::Gitea or "Gitea" or "forgejo",
}

impl Kind {
    pub fn all() -> impl Iterator<Item = Self> {
        Self::value_variants().iter().copied()
    }

    /// The host that an address seems to be of.
    pub fn in_address(url: &str) -> Option<Self> {
        Self::all().find(|kind| kind.service().words().in_address.iter().any(|word| url.contains(word)))
    }

    /// As `course.toml` has it.
    pub fn name(self) -> String {
        format!("{self:?}").to_lowercase()
    }

    /// Whether `url` is the service of the host's makers, such as github.com.
    pub fn is_public_at(self, url: &str) -> bool {
        self.service().words().public_url == Some(url.trim_end_matches('/'))
    }

    /// Where git has the head of a pull request.
    pub fn request_ref(self, number: u64) -> String {
        self.service().words().request_ref.replace("{}", &number.to_string())
    }

    /// The API of the host whose pages are at `url`.
    pub fn api(self, url: &str) -> String {
        self.service().api(url.trim_end_matches('/'))
    }

    pub fn token_variable(self) -> &'static str {
        self.service().words().token_variable
    }
}

/// Projects are named `owner/repository`.
#[derive(Debug, Clone)]
pub struct Host {
    service: &'static dyn Service,
    client: Client,
}

impl Host {
    pub fn new(kind: Kind, api: &str, token: Option<Secret>) -> Self {
        Self { service: kind.service(), client: Client::new(api, token) }
    }

    /// Whose the token is. An app's is nobody's.
    pub fn own_login(&self) -> Result<Option<String>, Failure> {
        Ok(unless_denied(self.client.get("user"))?.and_then(|user| text(&user[self.service.words().login])))
    }

    fn list(&self, path: &str, filter: &str) -> Result<Vec<Value>, Failure> {
        self.client.list(path, format!("{}&{filter}", self.service.words().page_size).trim_end_matches('&'))
    }
}

fn time(value: &Value) -> Option<Timestamp> {
    value.as_str()?.parse().ok()
}

fn text(value: &Value) -> Option<String> {
    value.as_str().map(String::from)
}

fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn escaped(text: &str) -> String {
    utf8_percent_encode(text, ESCAPED).to_string()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_host_is_found_by_its_name_and_by_its_words() {
        for kind in Kind::all() {
            assert_eq!(serde_json::from_value::<Kind>(kind.name().into()).unwrap(), kind);
            assert_eq!(Kind::from_str(&kind.name(), false), Ok(kind));
            for word in kind.service().words().in_address {
                assert_eq!(Kind::in_address(&format!("https://{word}.uni.example")), Some(kind));
            }
            assert!(!kind.token_variable().is_empty(), "{kind:?} names no variable for its token");
            assert!(kind.request_ref(7).starts_with("refs/") && kind.request_ref(7) != kind.request_ref(8));
        }
        assert_eq!(Kind::in_address("https://git.uni.example"), None);
    }

    #[test]
    fn a_host_is_public_only_at_its_own_makers_address() {
        let urls = ["https://gitlab.com/", "https://github.com", "https://gitlab.com.uni.example"];
        assert_eq!(urls.map(|url| Kind::Gitlab.is_public_at(url)), [true, false, false]);
    }
}
