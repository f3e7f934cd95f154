//! A git host and a proxy on loopback, and an authority for their certificates.

use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::{ServerConfig, ServerConnection, StreamOwned};
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::{Arc, Mutex};

pub struct Authority {
    /// The file to trust.
    pub certificate: String,
    server: Arc<ServerConfig>,
}

impl Authority {
    /// It vouches for 127.0.0.1.
    pub fn new(folder: &Path) -> Self {
        std::fs::create_dir_all(folder).unwrap();
        let new = "req -x509 -days 2 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256";
        for rest in [
            "-subj /CN=authority -keyout ca.key -out ca.pem",
            "-subj /CN=host -keyout host.key -out host.pem -CA ca.pem -CAkey ca.key \
             -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE",
        ] {
            let made = Command::new("openssl").args(new.split(' ').chain(rest.split(' '))).current_dir(folder).output();
            let made = made.expect("these tests need openssl");
            assert!(made.status.success(), "{}", String::from_utf8_lossy(&made.stderr));
        }
        let chain = vec![CertificateDer::from_pem_file(folder.join("host.pem")).unwrap()];
        let key = PrivateKeyDer::from_pem_file(folder.join("host.key")).unwrap();
        let cryptography = Arc::new(grade::internals::util::http::cryptography());
        let config = ServerConfig::builder_with_provider(cryptography).with_safe_default_protocol_versions().unwrap();
        let server = Arc::new(config.with_no_client_auth().with_single_cert(chain, key).unwrap());
        Self { certificate: folder.join("ca.pem").display().to_string(), server }
    }
}

#[derive(Debug, Clone)]
pub struct Request {
    /// The path and the query.
    pub target: String,
    pub authorization: String,
}

pub enum Answer {
    Repository(PathBuf),
    Status(u16),
    Redirect(String),
    Page,
}

pub struct Host {
    pub url: String,
    requests: Arc<Mutex<Vec<Request>>>,
}

impl Host {
    /// Without an authority, it speaks plain HTTP.
    pub fn start(authority: Option<&Authority>, answer: impl Fn(&Request) -> Answer + Send + 'static) -> Self {
        let (listener, tls) = (TcpListener::bind("127.0.0.1:0").unwrap(), authority.map(|it| Arc::clone(&it.server)));
        let url = format!("{}://{}", if tls.is_some() { "https" } else { "http" }, listener.local_addr().unwrap());
        let requests = Arc::<Mutex<Vec<Request>>>::default();
        let log = Arc::clone(&requests);
        std::thread::spawn(move || {
            let answer = |request: Request| (answer(&request), log.lock().unwrap().push(request)).0;
            for stream in listener.incoming().flatten() {
                let _ = match &tls {
                    Some(tls) => serve(StreamOwned::new(ServerConnection::new(tls.clone()).unwrap(), stream), answer),
                    None => serve(stream, answer),
                };
            }
        });
        Self { url, requests }
    }

    pub fn requests(&self) -> Vec<Request> {
        self.requests.lock().unwrap().clone()
    }
}

fn head(reader: &mut impl BufRead) -> Vec<String> {
    reader.lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect()
}

fn serve(stream: impl Read + Write, answer: impl Fn(Request) -> Answer) -> io::Result<()> {
    let mut reader = BufReader::new(stream);
    let head = head(&mut reader);
    let Some(target) = head.first().and_then(|line| line.split(' ').nth(1)) else { return Ok(()) };
    let header = |name: &str| head.iter().find_map(|line| line.strip_prefix(name)).unwrap_or_default();
    let mut body = vec![0; header("content-length: ").parse().unwrap_or(0)];
    reader.read_exact(&mut body)?;
    let typed = |kind| format!("content-type: application/x-git-upload-pack-{kind}\r\n");
    let request = Request { target: target.into(), authorization: header("authorization: ").into() };
    let (status, headers, body) = match answer(request) {
        Answer::Repository(path) if target.ends_with("/info/refs?service=git-upload-pack") => {
            let refs = upload_pack(&path, &["--advertise-refs"], &[])?;
            (200, typed("advertisement"), [b"001e# service=git-upload-pack\n0000", &refs[..]].concat())
        }
        Answer::Repository(path) if target.ends_with("/git-upload-pack") => {
            (200, typed("result"), upload_pack(&path, &[], &body)?)
        }
        Answer::Repository(_) => (404, String::new(), Vec::new()),
        Answer::Status(status) => (status, String::new(), Vec::new()),
        Answer::Redirect(to) => (301, format!("location: {to}\r\n"), Vec::new()),
        Answer::Page => (200, "content-type: text/html\r\n".into(), b"<p>Sign in".to_vec()),
    };
    let head = format!("HTTP/1.1 {status} X\r\nconnection: close\r\ncontent-length: {}\r\n{headers}\r\n", body.len());
    reader.get_mut().write_all(&[head.as_bytes(), &body].concat())?;
    reader.get_mut().flush()
}

fn upload_pack(repository: &Path, options: &[&str], request: &[u8]) -> io::Result<Vec<u8>> {
    let mut git = Command::new("git");
    git.args(["upload-pack", "--stateless-rpc"]).args(options).arg(repository);
    let mut git = git.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
    git.stdin.take().unwrap().write_all(request)?;
    Ok(git.wait_with_output()?.stdout)
}

/// Tunnels every connection to `host`, whatever it asks for. Gives its address and the requests' first lines.
pub fn proxy(host: &Host) -> (String, Arc<Mutex<Vec<String>>>) {
    let (listener, host) = (TcpListener::bind("127.0.0.1:0").unwrap(), host.url.rsplit('/').next().unwrap().to_owned());
    let (url, asked) = (format!("http://{}", listener.local_addr().unwrap()), Arc::<Mutex<Vec<String>>>::default());
    let log = Arc::clone(&asked);
    std::thread::spawn(move || {
        for mut client in listener.incoming().flatten() {
            log.lock().unwrap().extend(head(&mut BufReader::new(&client)).into_iter().take(1));
            client.write_all(b"HTTP/1.1 200 OK\r\n\r\n").unwrap();
            let server = TcpStream::connect(&host).unwrap();
            for (mut from, mut to) in [(client.try_clone().unwrap(), server.try_clone().unwrap()), (server, client)] {
                std::thread::spawn(move || (io::copy(&mut from, &mut to), to.shutdown(std::net::Shutdown::Write)));
            }
        }
    });
    (url, asked)
}
