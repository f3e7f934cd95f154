//! The one HTTP agent, and the one policy for trying again.

use super::error::{OrTrouble, Trouble};
use super::log;
use backon::{BlockingRetryable, ExponentialBuilder};
use base64::Engine;
use rustls::crypto::CryptoProvider;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};
use ureq::config::RedirectAuthHeaders;
use ureq::http::{Request, Response, Uri};
use ureq::middleware::MiddlewareNext;
use ureq::tls::{Certificate, ClientCert, PrivateKey, RootCerts, TlsConfig};
use ureq::{Agent, Body, Proxy, ProxyProtocol, SendBody};
use url::Url;

/// The remedy for a failure that [`is_about_tls`].
pub const TRUST: &str = "if the host has an authority of its own, add its certificate to the file in SSL_CERT_FILE";

const CONNECTING: Duration = Duration::from_secs(30);
const SILENCE: Duration = Duration::from_secs(120);
/// Pauses of a quarter of a second, one second and three.
const PAUSES: ExponentialBuilder = ExponentialBuilder::new()
    .with_min_delay(Duration::from_millis(250))
    .with_factor(4.0)
    .with_max_delay(Duration::from_secs(3))
    .with_max_times(3);

/// An agent for the server at `address`. It trusts the system's certificates, or those of `SSL_CERT_FILE` and
/// `SSL_CERT_DIR`, and takes its proxy from the usual variables. Any status is an answer, not an error.
pub fn agent(address: &str) -> Agent {
    configured(RootCerts::PlatformVerifier, None, false, usual_proxy(address))
}

/// What a user's pip or git is set to do differently from [`agent`].
#[derive(Debug, Clone, Default)]
pub struct Options {
    /// A PEM file of the authorities to trust.
    pub certificates: Option<PathBuf>,
    /// A PEM file with a certificate and its key.
    pub client_certificate: Option<PathBuf>,
    pub accepts_any_certificate: bool,
    /// An empty one means no proxy at all.
    pub proxy: Option<String>,
}

impl Options {
    pub fn agent(&self, address: &str) -> Result<Agent, Trouble> {
        let roots = match &self.certificates {
            Some(path) => RootCerts::new_with_certs(&certificates(&read_chain(path)?)),
            None => RootCerts::PlatformVerifier,
        };
        let client = self.client_certificate.as_deref().map(client_certificate).transpose()?;
        let proxy = match self.proxy.as_deref() {
            Some("") => None,
            Some(named) => Some(proxy(named)?),
            None => usual_proxy(address),
        };
        Ok(configured(roots, client, self.accepts_any_certificate, proxy))
    }
}

fn configured(roots: RootCerts, client: Option<ClientCert>, accepts_any: bool, proxy: Option<Proxy>) -> Agent {
    let tls = TlsConfig::builder()
        .unversioned_rustls_crypto_provider(Arc::new(cryptography()))
        .root_certs(roots)
        .client_cert(client)
        .disable_verification(accepts_any);
    let config = Agent::config_builder()
        .tls_config(tls.build())
        .proxy(proxy)
        .middleware(logged)
        .http_status_as_error(false)
        .redirect_auth_headers(RedirectAuthHeaders::SameHost)
        .timeout_connect(Some(CONNECTING))
        .timeout_per_read(Some(SILENCE))
        .timeout_per_write(Some(SILENCE))
        .user_agent(concat!("grade/", env!("CARGO_PKG_VERSION")));
    config.build().into()
}

/// Never the headers or the body, which hold tokens and grades.
fn logged(request: Request<SendBody>, next: MiddlewareNext) -> Result<Response<Body>, ureq::Error> {
    let (asked, since) = (format!("{} {}", request.method(), request.uri()), Instant::now());
    tracing::debug!(target: log::HTTP, "sending: {asked}");
    let response = next.handle(request);
    let outcome = response.as_ref().map_or_else(ToString::to_string, |response| response.status().to_string());
    tracing::info!(target: log::HTTP, "{outcome} after {:.2} s: {asked}", since.elapsed().as_secs_f64());
    response
}

#[allow(deprecated, reason = "ring lacks post-quantum key exchange, but is far smaller to build than aws-lc")]
pub fn cryptography() -> CryptoProvider {
    rustls::crypto::ring::default_provider()
}

/// The scheme's own variable wins. ureq by itself prefers `ALL_PROXY`, which often names a SOCKS proxy, and it
/// would take the other scheme's too.
fn usual_proxy(address: &str) -> Option<Proxy> {
    let any = Proxy::try_from_env()?;
    let Ok(uri) = address.parse::<Uri>() else { return Some(any) };
    let value = |name: &str| std::env::var(name).ok().filter(|value| !value.is_empty());
    let either = |name: &str| value(name).or_else(|| value(&name.to_uppercase()));
    let named = either(&format!("{}_proxy", uri.scheme_str()?)).or_else(|| either("all_proxy"))?;
    if any.is_no_proxy(&uri) { Some(any) } else { proxy(&named).ok().or(Some(any)) }
}

/// The address may hold a password, so no message shows it.
fn proxy(address: &str) -> Result<Proxy, Trouble> {
    let speaks_http = |proxy: &Proxy| matches!(proxy.protocol(), ProxyProtocol::Http | ProxyProtocol::Https);
    Proxy::new(address).ok().filter(speaks_http).ok_or(Trouble::new("the proxy is no http:// or https:// address"))
}

fn read_chain(path: &Path) -> Result<Vec<CertificateDer<'static>>, Trouble> {
    let chain = CertificateDer::pem_file_iter(path).and_then(Iterator::collect::<Result<Vec<_>, _>>);
    let chain = chain.or_trouble(format_args!("read {}", path.display()))?;
    if chain.is_empty() { Err(Trouble::new(format!("{} holds no PEM certificate", path.display()))) } else { Ok(chain) }
}

fn certificates(chain: &[CertificateDer]) -> Vec<Certificate<'static>> {
    chain.iter().map(|der| Certificate::from_der(der).to_owned()).collect()
}

fn client_certificate(path: &Path) -> Result<ClientCert, Trouble> {
    let (chain, attempt) = (read_chain(path)?, format!("use the key in {}", path.display()));
    let pem = std::fs::read(path).or_trouble(&attempt)?;
    // ureq panics at a key that does not fit the certificate.
    let key = PrivateKeyDer::from_pem_slice(&pem).or_trouble(&attempt)?;
    rustls::sign::CertifiedKey::from_der(chain.clone(), key, &cryptography()).or_trouble(&attempt)?;
    Ok(ClientCert::new_with_certs(&certificates(&chain), PrivateKey::from_pem(&pem).or_trouble(&attempt)?))
}

/// The value of an `Authorization` header.
pub fn basic(user: &str, password: &str) -> String {
    format!("Basic {}", base64::engine::general_purpose::STANDARD.encode(format!("{user}:{password}")))
}

pub fn without_credentials(url: &Url) -> Url {
    let mut url = url.clone();
    let _ = (url.set_username(""), url.set_password(None));
    url.set_fragment(None);
    url
}

/// Makes up to four attempts, as long as they fail in a way that may pass.
pub fn retried<T, E>(attempt: impl FnMut() -> Result<T, E>, may_pass: impl FnMut(&E) -> bool) -> Result<T, E> {
    let note = |_: &E, pause| tracing::info!(target: log::HTTP, "trying again in {pause:?}");
    attempt.retry(PAUSES).when(may_pass).notify(note).call()
}

/// Whether the network or the server may do better at the next attempt.
pub fn may_pass(error: &ureq::Error) -> bool {
    use ureq::Error::*;
    match error {
        StatusCode(status) => *status >= 500 || *status == 429,
        Io(_) => !is_about_tls(error),
        Timeout(_) | HostNotFound | ConnectionFailed | ConnectProxyFailed(_) | Protocol(_) => true,
        _ => false,
    }
}

/// Mostly a certificate that no trusted authority has signed.
pub fn is_about_tls(error: &ureq::Error) -> bool {
    match error {
        ureq::Error::Io(error) => error.get_ref().is_some_and(|inner| inner.is::<rustls::Error>()),
        other => matches!(other, ureq::Error::Rustls(_)),
    }
}
