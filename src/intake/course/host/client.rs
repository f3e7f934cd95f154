//! JSON over HTTP, with paging, rate limits and retries.

use crate::intake::source::git::Secret;
use crate::util::error::Trouble;
use crate::util::http;
use serde_json::Value;
use std::time::Duration;
use ureq::http::{HeaderMap, Method, Request};

const PATIENCE: Duration = Duration::from_secs(60);
const RATE_LIMIT_WAITS: usize = 5;
const LONGEST_WAIT: Duration = Duration::from_secs(15 * 60);
const MAX_PAGES: usize = 500;

#[derive(Debug, Clone)]
pub struct Client {
    agent: ureq::Agent,
    api: String,
    token: Option<Secret>,
}

pub enum Failure {
    /// The token may not do this.
    Denied(Trouble),
    /// The thing is not there. A git host also says so of what the token may not see.
    Absent(Trouble),
    /// The request itself will not do, so repeating it is no use.
    Rejected(Trouble),
    Other(Trouble),
}

impl From<Failure> for Trouble {
    fn from(failure: Failure) -> Self {
        use Failure::{Absent, Denied, Other, Rejected};
        let (Denied(trouble) | Absent(trouble) | Rejected(trouble) | Other(trouble)) = failure;
        trouble
    }
}

/// `None` for what old hosts and narrow tokens do not give.
pub fn unless_denied<T>(answer: Result<T, Failure>) -> Result<Option<T>, Failure> {
    match answer {
        Err(Failure::Denied(_) | Failure::Absent(_)) => Ok(None),
        other => other.map(Some),
    }
}

struct Failed {
    failure: Failure,
    may_pass: bool,
}

struct Reply {
    status: u16,
    headers: HeaderMap,
    body: String,
}

impl Reply {
    fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok().filter(|value| !value.is_empty())
    }

    /// How long a rate limit asks us to wait.
    fn wait(&self) -> Option<Duration> {
        let number = |name: &str| self.header(name)?.parse::<u64>().ok();
        let spent = number("x-ratelimit-remaining").or(number("ratelimit-remaining")) == Some(0);
        let reset = number("x-ratelimit-reset").or(number("ratelimit-reset")).filter(|_| spent);
        let until_reset = reset.map(|at| at.saturating_sub(jiff::Timestamp::now().as_second().unsigned_abs()) + 1);
        let unsaid = (self.status == 429 || self.body.contains("secondary rate limit")).then_some(60);
        number("retry-after")
            .or(until_reset)
            .or(unsaid)
            .filter(|_| matches!(self.status, 403 | 429))
            .map(Duration::from_secs)
    }

    /// The query of the next page. A link's address is not used, so the token goes nowhere else.
    fn next_query(&self) -> Option<&str> {
        let link = self.header("link")?.split('<').find(|link| link.contains("rel=\"next\""))?;
        Some(link.split_once('>')?.0.split_once('?')?.1)
    }
}

impl Client {
    pub fn new(api: &str, token: Option<Secret>) -> Self {
        Self { agent: http::agent(api), api: api.trim_end_matches('/').to_owned(), token }
    }

    /// The items of every page.
    pub fn list(&self, path: &str, query: &str) -> Result<Vec<Value>, Failure> {
        let mut items = Vec::new();
        let mut next = query.to_owned();
        for page in 1..=MAX_PAGES {
            let reply = self.call(Method::GET, &format!("{path}?{next}"), None)?;
            let found: Option<Vec<Value>> = serde_json::from_str(&reply.body).map_err(|_| {
                Failure::Other(self.trouble(path, "the answer is no JSON list").remedy("check the host's kind and url"))
            })?;
            let Some(found) = found.filter(|found| !found.is_empty()) else { return Ok(items) };
            items.extend(found);
            let total = reply.header("x-total-count").and_then(|total| total.parse::<usize>().ok());
            next = match reply.next_query() {
                Some(linked) => linked.to_owned(),
                None if reply.header("x-next-page").is_some() || total.is_some_and(|total| total > items.len()) => {
                    format!("{query}&page={}", page + 1)
                }
                None => return Ok(items),
            };
        }
        Err(Failure::Other(self.trouble(path, "the list does not end")))
    }

    pub fn text(&self, path: &str) -> Result<String, Failure> {
        Ok(self.call(Method::GET, path, None)?.body)
    }

    pub fn get(&self, path: &str) -> Result<Value, Failure> {
        serde_json::from_str(&self.text(path)?)
            .map_err(|_| Failure::Other(self.trouble(path, "the answer is no JSON").remedy("check the address")))
    }

    /// For a request that may be repeated without harm.
    pub fn set(&self, method: Method, path: &str, body: &Value) -> Result<(), Failure> {
        self.call(method, path, Some(body)).map(drop)
    }

    /// For a request that adds something. It may have gone through although it seemed to fail, so it is not repeated.
    pub fn add(&self, method: Method, path: &str, body: &Value) -> Result<(), Failure> {
        self.once(&method, path, Some(body)).map(drop).map_err(|failed| failed.failure)
    }

    fn call(&self, method: Method, path: &str, body: Option<&Value>) -> Result<Reply, Failure> {
        http::retried(|| self.once(&method, path, body), |failed| failed.may_pass).map_err(|failed| failed.failure)
    }

    /// A request that a rate limit turned away has had no effect, so it is sent again in any case.
    fn once(&self, method: &Method, path: &str, body: Option<&Value>) -> Result<Reply, Failed> {
        let lasting = |failure| Failed { failure, may_pass: false };
        let mut waits = 0;
        loop {
            let reply = self.attempt(method, path, body).map_err(|error| self.unanswered(path, &error))?;
            match reply.wait() {
                Some(wait) if wait <= LONGEST_WAIT && waits < RATE_LIMIT_WAITS => {
                    anstream::eprintln!("waiting {} s for the rate limit of {}", wait.as_secs(), self.api);
                    waits += 1;
                    std::thread::sleep(wait);
                }
                Some(wait) => {
                    let remedy = format!("run the same command again in {} minutes", wait.as_secs().div_ceil(60));
                    return Err(lasting(Failure::Other(self.trouble(path, "the rate limit is spent").remedy(remedy))));
                }
                None if reply.status < 300 => return Ok(reply),
                None if reply.status >= 500 => {
                    return Err(self.unanswered(path, &ureq::Error::StatusCode(reply.status)));
                }
                None => return Err(lasting(self.refusal(path, &reply))),
            }
        }
    }

    fn unanswered(&self, path: &str, error: &ureq::Error) -> Failed {
        let other = |cause: String, remedy| Failure::Other(self.trouble(path, &cause).remedy(remedy));
        let later = "run the same command again later";
        let failure = match error {
            ureq::Error::BodyExceedsLimit(_) => Failure::Rejected(self.trouble(path, "the answer is too large")),
            ureq::Error::StatusCode(status) => other(format!("status {status}"), later),
            _ if http::is_about_tls(error) => other(error.to_string(), http::TRUST),
            _ => other(error.to_string(), later),
        };
        Failed { failure, may_pass: http::may_pass(error) }
    }

    fn attempt(&self, method: &Method, path: &str, body: Option<&Value>) -> Result<Reply, ureq::Error> {
        let mut request = Request::builder().method(method).uri(format!("{}/{path}", self.api));
        if let Some(token) = &self.token {
            request = request.header("authorization", format!("Bearer {}", token.reveal()));
        }
        let response = match body {
            Some(body) => {
                let request = request.header("content-type", "application/json").body(body.to_string())?;
                // A redirection would turn it into a GET, whose success would pass for this one's.
                self.agent
                    .run(self.agent.configure_request(request).timeout_global(Some(PATIENCE)).max_redirects(0).build())
            }
            None => {
                self.agent.run(self.agent.configure_request(request.body(())?).timeout_global(Some(PATIENCE)).build())
            }
        };
        let (head, mut body) = response?.into_parts();
        let body = String::from_utf8_lossy(&body.read_to_vec()?).into_owned();
        Ok(Reply { status: head.status.as_u16(), headers: head.headers, body })
    }

    fn refusal(&self, path: &str, reply: &Reply) -> Failure {
        let json: Value = serde_json::from_str(&reply.body).unwrap_or_default();
        let said = [&json["message"], &json["error"], &json["errors"][0]["message"], &json["errors"][0]];
        let said = Vec::from_iter(said.into_iter().filter_map(Value::as_str)).join(": ");
        let cause = format!("status {} {said}", reply.status);
        let trouble = self.trouble(path, cause.trim_end());
        match reply.status {
            // Canvas says so to a valid token that lacks a right.
            401 if json["status"] == "unauthorized" => Failure::Denied(trouble.remedy("check the token's rights")),
            401 => Failure::Other(trouble.remedy("the token is wrong or has expired; make a new one")),
            403 => Failure::Denied(trouble.remedy("check that it exists and that the token has access")),
            404 => Failure::Absent(trouble.remedy("check that it exists and that the token has access")),
            400 | 405 | 406 | 422 => Failure::Rejected(trouble),
            _ => Failure::Other(trouble),
        }
    }

    fn trouble(&self, path: &str, cause: &str) -> Trouble {
        let what = format!("could not use {}/{}: {cause}", self.api, path.split('?').next().unwrap_or(path));
        Trouble::new(self.token.as_ref().map_or(what.clone(), |token| token.hide_in(&what)))
    }
}
