//! Git's smart HTTP protocol: one GET for the refs, and a POST for each round of the negotiation.

use super::{CHECK_ADDRESS, Connection, Failure, credentials};
use crate::intake::source::git::{Remote, Secret};
use crate::util::http;
use git2::transport::{Service, SmartSubtransport, SmartSubtransportStream, Transport};
use std::io::{self, Read, Write};
use std::sync::{Arc, Mutex, PoisonError};
use ureq::http::Response;
use ureq::{Agent, Body, BodyReader};
use url::Url;

/// Some hosts serve git only to an agent whose name begins so.
const USER_AGENT: &str = concat!("git/2.0 (grade ", env!("CARGO_PKG_VERSION"), ")");
/// Redirections and refused logins together.
const MOST_REQUESTS: usize = 15;
const CHECK_LOGIN: &str =
    "check that the repository exists and that `git ls-remote` reads it without asking for a password";

pub fn transport(remote: &git2::Remote) -> Result<Transport, git2::Error> {
    let connection = Connection::current()?;
    let address = remote.url()?;
    let endpoint = Endpoint::new(&connection.remote, address).map_err(|failure| connection.refuse(failure))?;
    Transport::smart(remote, true, Http { connection, endpoint: Arc::new(Mutex::new(endpoint)) })
}

#[derive(Clone)]
struct Http {
    connection: Arc<Connection>,
    endpoint: Arc<Mutex<Endpoint>>,
}

impl SmartSubtransport for Http {
    fn action(&self, _: &str, service: Service) -> Result<Box<dyn SmartSubtransportStream>, git2::Error> {
        let request = match service {
            Service::UploadPackLs => None,
            Service::UploadPack => Some(Vec::new()),
            Service::ReceivePackLs | Service::ReceivePack => return Err(git2::Error::from_str("grade never pushes")),
        };
        Ok(Box::new(Exchange { http: self.clone(), request, answer: None }))
    }

    fn close(&self) -> Result<(), git2::Error> {
        Ok(())
    }
}

/// A request, which is sent when its answer is first read.
struct Exchange {
    http: Http,
    /// The body of a POST.
    request: Option<Vec<u8>>,
    answer: Option<BodyReader<'static>>,
}

impl Exchange {
    fn receive(&mut self, buffer: &mut [u8]) -> Result<usize, Failure> {
        if self.http.connection.is_given_up() {
            return Err(Failure::passing("the time is up"));
        }
        let answer = match &mut self.answer {
            Some(answer) => answer,
            unsent => {
                let mut endpoint = self.http.endpoint.lock().unwrap_or_else(PoisonError::into_inner);
                unsent.insert(endpoint.ask(self.request.as_deref())?.into_reader())
            }
        };
        answer.read(buffer).map_err(Failure::passing)
    }
}

impl Read for Exchange {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.receive(buffer).map_err(|failure| self.http.connection.fail(failure))
    }
}

impl Write for Exchange {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.request.get_or_insert_default().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Where the repository has been found, and the login that its server has taken.
struct Endpoint {
    repository: Url,
    agent: Agent,
    /// Those that are still to be offered, from the last to the first. Git's helpers are asked after them.
    logins: Vec<(Secret, Secret)>,
    has_asked_helpers: bool,
    login: Option<(Secret, Secret)>,
}

impl Endpoint {
    /// `address` is the remote's own unless git's `insteadOf` has replaced it, and may then hold a login.
    fn new(remote: &Remote, address: &str) -> Result<Self, Failure> {
        let (address, own_login) = Remote::split_login(address);
        let repository = Url::parse(&address).map_err(|error| Failure::lasting(error, CHECK_ADDRESS))?;
        let is_meant = Url::parse(remote.url()).is_ok_and(|meant| is_same_server(&meant, &repository));
        let given = remote.login.clone().filter(|_| is_meant);
        Self::at(repository, given.into_iter().chain(own_login).collect())
    }

    fn at(repository: Url, logins: Vec<(Secret, Secret)>) -> Result<Self, Failure> {
        let agent = http::Options { proxy: gits_proxy(&repository), ..Default::default() }.agent(repository.as_str());
        let agent = agent.map_err(|trouble| Failure::lasting(trouble, "check `http.proxy` in git's configuration"))?;
        Ok(Self { repository, agent, logins, has_asked_helpers: false, login: None })
    }

    fn ask(&mut self, body: Option<&[u8]>) -> Result<Body, Failure> {
        let (path, query, expected) = match body {
            None => ("/info/refs", Some("service=git-upload-pack"), "application/x-git-upload-pack-advertisement"),
            Some(_) => ("/git-upload-pack", None, "application/x-git-upload-pack-result"),
        };
        for _ in 0..MOST_REQUESTS {
            let mut url = self.repository.clone();
            url.set_path(&format!("{}{path}", self.repository.path().trim_end_matches('/')));
            url.set_query(query);
            let response = self.send(&url, body, expected).map_err(|error| unanswered(&error))?;
            match response.status().as_u16() {
                200 if response.body().mime_type() == Some(expected) => return Ok(response.into_body()),
                200 => return Err(Failure::lasting("the answer is not a git server's", CHECK_ADDRESS)),
                301..=303 | 307 | 308 => self.move_to(redirection(&url, &response, path)?)?,
                401 => self.next_login()?,
                status => return Err(unanswered(&ureq::Error::StatusCode(status))),
            }
        }
        Err(unanswered(&ureq::Error::TooManyRedirects))
    }

    /// ureq follows no redirection here, since it would take the login to another port and make a GET of a POST.
    fn send(&self, url: &Url, body: Option<&[u8]>, expected: &str) -> Result<Response<Body>, ureq::Error> {
        let mut request = ureq::http::Request::get(url.as_str()).header("user-agent", USER_AGENT);
        if let Some((user, password)) = &self.login {
            request = request.header("authorization", http::basic(user.reveal(), password.reveal()));
        }
        let Some(body) = body else {
            return self.agent.run(self.agent.configure_request(request.body(())?).max_redirects(0).build());
        };
        let request = request.method("POST").header("content-type", "application/x-git-upload-pack-request");
        let request = request.header("accept", expected).body(body)?;
        self.agent.run(self.agent.configure_request(request).max_redirects(0).build())
    }

    /// Logins stay behind when the repository is on another server.
    fn move_to(&mut self, repository: Url) -> Result<(), Failure> {
        if self.repository.origin() == repository.origin() {
            self.repository = repository;
        } else {
            let logins = self.logins.drain(..).chain(self.login.take());
            let logins = logins.filter(|_| is_same_server(&self.repository, &repository)).collect();
            *self = Self::at(repository, logins)?;
        }
        Ok(())
    }

    fn next_login(&mut self) -> Result<(), Failure> {
        let from_helpers = || {
            let is_first_time = !std::mem::replace(&mut self.has_asked_helpers, true);
            is_first_time.then(|| credentials::from_helper(self.repository.as_str()))?
        };
        let login = self.logins.pop().or_else(from_helpers);
        self.login = Some(login.ok_or(Failure::lasting("the host accepts none of your credentials", CHECK_LOGIN))?);
        Ok(())
    }
}

/// Also when `to` is the same host's https, and both use the usual ports.
fn is_same_server(from: &Url, to: &Url) -> bool {
    let is_secured = to.scheme() == "https" && from.host() == to.host() && from.port().or(to.port()).is_none();
    from.origin() == to.origin() || is_secured
}

/// The repository's new address, after a request for `path` in it.
fn redirection(from: &Url, response: &Response<Body>, path: &str) -> Result<Url, Failure> {
    let location = response.headers().get("location").and_then(|it| from.join(it.to_str().ok()?).ok());
    let to = location.filter(|to| to.scheme() == "https" || to.scheme() == from.scheme());
    let to = to.ok_or(Failure::lasting("the host redirects to an address that is not https", CHECK_ADDRESS))?;
    let mut repository = http::without_credentials(&to);
    repository.set_path(to.path().strip_suffix(path).unwrap_or(to.path()));
    repository.set_query(None);
    Ok(repository)
}

fn unanswered(error: &ureq::Error) -> Failure {
    match http::may_pass(error) {
        true => Failure::passing(error),
        false => Failure::lasting(error, if http::is_about_tls(error) { http::TRUST } else { CHECK_ADDRESS }),
    }
}

/// The user's `http.URL.proxy` with the longest URL that holds the repository, else `http.proxy`.
fn gits_proxy(repository: &Url) -> Option<String> {
    let config = git2::Config::open_default().ok()?;
    let address = format!("{}/", repository.as_str().trim_end_matches('/'));
    let prefixes = address.rmatch_indices('/').flat_map(|(at, _)| [&address[..=at], &address[..at]]);
    let mut keys = prefixes.map(|prefix| format!("http.{prefix}.proxy")).chain(["http.proxy".into()]);
    keys.find_map(|key| config.get_string(&key).ok())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_login_may_move_to_https_but_to_no_other_server() {
        let is_same = |from: &str, to: &str| is_same_server(&from.parse().unwrap(), &to.parse().unwrap());
        assert!(is_same("https://git.test/a", "https://GIT.test:443/b"));
        assert!(is_same("http://git.test/a", "https://git.test/a"));
        for other in ["http://git.test/a", "https://git.test:8443/a", "https://pages.git.test/a"] {
            assert!(!is_same("https://git.test/a", other), "{other}");
        }
        assert!(!is_same("http://git.test:3000/a", "https://git.test/a"));
    }
}
