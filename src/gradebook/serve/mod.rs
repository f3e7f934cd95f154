//! The marking page: a web server for one marker, on loopback, behind a token.

mod desk;
mod entry;
mod form;
mod groups;
mod items;
mod listing;
mod overview;
mod page;
mod save;
mod seats;

use crate::gradebook::report::{Medium, Reports, escape};
use crate::gradebook::results::Store;
use crate::util::error::{Error, OrTrouble, Trouble};
use axum::Router;
use axum::body::Bytes;
use axum::extract::State;
use axum::http::{HeaderMap, Method, StatusCode, Uri, header};
use axum::response::{Html, IntoResponse, Redirect, Response};
use desk::Desk;
use form::Fields;
use std::net::{Ipv4Addr, TcpListener};
use std::sync::Arc;

pub struct Server {
    listener: TcpListener,
    url: String,
    site: Arc<Site>,
}

/// What every request works with.
struct Site {
    store: Store,
    reports: Reports,
    marker: String,
    desk: Desk,
    port: u16,
    /// In every URL rather than in a cookie, which the browser would also send to other servers on this machine.
    token: String,
}

impl Server {
    /// Without a port it takes the marker's last one, if that is free. Port 0 takes any free one.
    pub fn bind(store: Store, reports: Reports, marker: String, port: Option<u16>) -> Result<Self, Error> {
        let listen = |port| {
            TcpListener::bind((Ipv4Addr::LOCALHOST, port))
                .map_err(|error| Error::usage(format!("cannot listen on port {port}: {error}; choose another --port")))
        };
        let desk = Desk::of(&store, &marker);
        let listener = port.map_or_else(|| listen(desk.port().unwrap_or(0)).or_else(|_| listen(0)), listen)?;
        let address = listener.local_addr().or_trouble("find the port")?;
        let (port, token) = (address.port(), random_name()?);
        // A folder that cannot be written to can still be read.
        let _ = desk.open(port);
        let url = format!("http://{address}/?token={token}");
        Ok(Self { listener, url, site: Arc::new(Site { store, reports, marker, desk, port, token }) })
    }

    pub fn url(&self) -> &str {
        &self.url
    }

    /// Answers until the process ends. Every mark is on the disk before its request is answered.
    pub fn run(self) -> Result<(), Trouble> {
        let router = Router::new().fallback(handle).with_state(self.site);
        let serving = async {
            self.listener.set_nonblocking(true)?;
            axum::serve(tokio::net::TcpListener::from_std(self.listener)?, router).await
        };
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
        runtime.and_then(|runtime| runtime.block_on(serving)).or_trouble("serve the marking page")
    }
}

/// One that nobody can guess.
fn random_name() -> Result<String, Trouble> {
    let mut secret = [0; 16];
    getrandom::fill(&mut secret).or_trouble("draw a token")?;
    Ok(format!("{:032x}", u128::from_le_bytes(secret)))
}

async fn handle(State(site): State<Arc<Site>>, method: Method, uri: Uri, headers: HeaderMap, body: Bytes) -> Response {
    let query = Fields::parse(uri.query().unwrap_or_default().as_bytes());
    if !site.admits(&headers, &query) {
        return (StatusCode::FORBIDDEN, "Open the address that `grade serve` printed, with its token.\n")
            .into_response();
    }
    let answer = tokio::task::spawn_blocking(move || site.answer(&method, uri.path(), &query, &body)).await;
    let response = match answer.or_trouble("answer").map_err(Error::from).flatten() {
        Ok(response) => response,
        Err(error @ Error::Usage(_)) => (StatusCode::BAD_REQUEST, error.to_string()).into_response(),
        Err(error) => (StatusCode::INTERNAL_SERVER_ERROR, error.to_string()).into_response(),
    };
    let guards = [
        (header::CACHE_CONTROL, "no-store"),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::X_FRAME_OPTIONS, "SAMEORIGIN"),
        (header::REFERRER_POLICY, "same-origin"),
    ];
    (guards, response).into_response()
}

impl Site {
    /// Any port will do in the host's name, so that an SSH tunnel works.
    fn admits(&self, headers: &HeaderMap, query: &Fields) -> bool {
        let host = headers.get(header::HOST).and_then(|host| host.to_str().ok()?.split(':').next());
        // Hashes compare in constant time.
        let [given, own] = [query.get("token").unwrap_or_default(), &self.token].map(|t| blake3::hash(t.as_bytes()));
        matches!(host, Some("127.0.0.1" | "localhost")) && given == own
    }

    fn link(&self, path: &str, student: Option<&str>) -> String {
        let student = student.map(|student| format!("&student={}", escape::url_part(student)));
        format!("{path}?token={}{}", self.token, student.unwrap_or_default())
    }

    /// Adds what every page reads.
    fn render(&self, template: &str, mut context: tera::Context) -> Result<String, Error> {
        // The browser keeps unsent drafts under this name, since its port may serve another folder or marker next.
        let place = self.store.out().canonicalize().or_trouble("find the results")?;
        context.insert("desk", &desk::hashed_name(&format!("{:?}", (place, &self.marker))));
        context.insert("drafts", &self.desk.students());
        context.insert("marker", &self.marker);
        context.insert("token", &self.token);
        self.reports.templates().render(Medium::Html, template, &context)
    }

    fn answer(&self, method: &Method, path: &str, query: &Fields, body: &[u8]) -> Result<Response, Error> {
        let (student, visit, form) =
            (query.get("student"), query.get("visit").unwrap_or_default(), Fields::parse(body));
        let (nothing, done) = (Fields::default(), || StatusCode::NO_CONTENT.into_response());
        let page = |html| Html(html).into_response();
        let with_status = |(status, html): (StatusCode, String)| (status, Html(html)).into_response();
        Ok(match (method.as_str(), path, student.or(query.get("group"))) {
            // A folder that cannot be written to has no seats, and its students are reached from the class.
            ("GET", "/", None) => page(match self.take_next(None) {
                Ok(Some(student)) => page::with_draft(self, &student)?,
                none => overview::render(self, none.err().map(Error::from))?,
            }),
            ("GET", "/", Some(student)) => page(page::with_draft(self, student)?),
            ("POST", "/", Some(student)) => save::save(self, student, &form)?,
            ("GET", "/pdf", Some(student)) => self.pdf(student, query.get("file").unwrap_or_default()),
            ("GET", "/class", _) => page(overview::render(self, None)?),
            ("POST", "/class", _) => match overview::save(self, &form) {
                Ok(()) => Redirect::to(&self.link("/class", None)).into_response(),
                Err(error) => with_status((StatusCode::UNPROCESSABLE_ENTITY, overview::render(self, Some(error))?)),
            },
            ("GET", "/items", _) => page(items::render(self, &nothing, &Default::default(), &[])?),
            ("POST", "/items", _) => with_status(items::save(self, &form)?),
            ("GET", "/groups", None) => page(groups::list(self)?),
            ("GET", "/groups", Some(group)) => page(groups::render(self, group, &nothing, "", &[])?),
            ("POST", "/groups", Some(group)) => with_status(groups::decide(self, group, &form)?),
            ("POST", "/draft", Some(student)) => self.desk.keep(student, &form).map(|()| done())?,
            ("POST", "/here", None) => done(),
            ("POST", "/here", Some(student)) => {
                self.sit(student, visit)?;
                self.company(&Vec::from_iter(form.under("team.").chain([student]))).into_response()
            }
            ("POST", "/leave", Some(student)) => self.leave(student, Some(visit)).map(|()| done())?,
            _ => StatusCode::NOT_FOUND.into_response(),
        })
    }

    /// The one kind of student file that is served as itself, for the browser's own viewer.
    fn pdf(&self, student: &str, file: &str) -> Response {
        let bytes = self.store.latest_snapshot(student).and_then(|mut source| source.files.remove(file));
        match bytes.filter(|bytes| bytes.starts_with(b"%PDF")) {
            Some(bytes) => ([(header::CONTENT_TYPE, "application/pdf")], bytes).into_response(),
            None => (StatusCode::NOT_FOUND, "The hand-in has no such PDF file.\n").into_response(),
        }
    }
}
