//! Where and how the user's pip or uv would download.

use crate::util::{http, text};
use ini::{Ini, ParseOption};
use netrc::Netrc;
use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use url::Url;

const PYPI: &str = "https://pypi.org/simple/";

pub type Environment = BTreeMap<String, String>;

#[derive(Debug, Default)]
pub struct Settings {
    /// Folders or pages that list files. They are tried first.
    pub find_links: Vec<Url>,
    /// These may hold credentials.
    pub indexes: Vec<Url>,
    pub certificates: Option<PathBuf>,
    pub client_certificate: Option<PathBuf>,
    pub trusted_hosts: Vec<String>,
    /// pip's own setting. Otherwise the usual variables apply.
    pub proxy: Option<String>,
    pub netrc: Netrc,
}

impl Settings {
    pub fn read(environment: &Environment) -> Self {
        let sources = Sources { environment, pip: pip_files(environment), uv: uv_file(environment) };
        let variable = |names: &[&str]| sources.variable(names);
        let list = |key: &str, uv_names: &[&str]| {
            let all = [sources.pip(key), variable(uv_names)].into_iter().flatten().collect::<Vec<_>>().join(" ");
            all.split([' ', '\n', '\t', ',']).filter(|it| !it.is_empty()).map(str::to_owned).collect::<Vec<_>>()
        };
        let main = variable(&["PIP_INDEX_URL", "UV_DEFAULT_INDEX", "UV_INDEX_URL"]).or(sources.pip("index-url"));
        let main = main.or(sources.uv_indexes(true).pop()).unwrap_or(PYPI.into());
        let first = [list("", &["UV_INDEX"]), sources.uv_indexes(false)].concat();
        let indexes = [first, vec![main], list("extra-index-url", &["UV_EXTRA_INDEX_URL"])].concat();
        let offline =
            sources.pip("no-index").is_some_and(|it| ["1", "true", "yes", "on"].contains(&&*it.to_lowercase()));
        let netrc = variable(&["NETRC"]).map(PathBuf::from).or(home(environment).map(|home| home.join(".netrc")));
        let bundle = || variable(&["REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "SSL_CERT_FILE"]);
        Self {
            find_links: list("find-links", &["UV_FIND_LINKS"]).iter().filter_map(|it| sources.address(it)).collect(),
            indexes: indexes.iter().filter(|_| !offline).filter_map(|it| sources.address(it)).collect(),
            certificates: sources.pip("cert").or_else(bundle).map(PathBuf::from),
            client_certificate: sources.pip("client-cert").or(variable(&["SSL_CLIENT_CERT"])).map(PathBuf::from),
            trusted_hosts: list("trusted-host", &["UV_INSECURE_HOST"]),
            proxy: sources.pip("proxy").filter(|it| !it.is_empty()),
            netrc: netrc.and_then(|path| parsed(&path, str::parse)).unwrap_or_default(),
        }
    }

    pub fn connection(&self, url: &Url) -> http::Options {
        http::Options {
            certificates: self.certificates.clone().filter(|path| path.is_file()),
            client_certificate: self.client_certificate.clone(),
            // The pinned hashes vouch for the files even then.
            accepts_any_certificate: self.trusted_hosts.iter().any(|host| host.split(':').next() == url.host_str()),
            proxy: self.proxy.clone(),
        }
    }

    /// The user and password for a server: those in an index's address, else those in `.netrc`.
    pub fn credentials(&self, url: &Url) -> Option<(String, String)> {
        let decoded = |text: &str| percent_encoding::percent_decode_str(text).decode_utf8_lossy().into_owned();
        let mut same_server =
            [url].into_iter().chain(&self.indexes).chain(&self.find_links).filter(|it| it.origin() == url.origin());
        if let Some(known) = same_server.find(|it| !it.username().is_empty()) {
            return Some((decoded(known.username()), decoded(known.password().unwrap_or_default())));
        }
        let machine = self.netrc.hosts.get(url.host_str()?).filter(|it| !it.login.is_empty())?;
        Some((machine.login.clone(), machine.password.clone()))
    }
}

struct Sources<'a> {
    environment: &'a Environment,
    pip: BTreeMap<String, String>,
    uv: toml::Table,
}

impl Sources<'_> {
    fn variable(&self, names: &[&str]) -> Option<String> {
        names.iter().find_map(|name| self.environment.get(*name).filter(|value| !value.is_empty())).cloned()
    }

    fn pip(&self, key: &str) -> Option<String> {
        self.variable(&[&format!("PIP_{}", key.to_uppercase().replace('-', "_"))]).or(self.pip.get(key).cloned())
    }

    /// The default index of `uv.toml`, or the others, as `name=address`.
    fn uv_indexes(&self, default: bool) -> Vec<String> {
        let text = |value: Option<&toml::Value>| value?.as_str().map(str::to_owned);
        let tables = self.uv.get("index").and_then(toml::Value::as_array).into_iter().flatten();
        let flag = |index: &toml::Value, name| index.get(name).and_then(toml::Value::as_bool).unwrap_or(false);
        let chosen = tables.filter(|index| flag(index, "default") == default && !flag(index, "explicit"));
        let named = chosen.filter_map(|index| {
            Some(format!("{}={}", text(index.get("name")).unwrap_or_default(), text(index.get("url"))?))
        });
        text(self.uv.get("index-url")).filter(|_| default).into_iter().chain(named).collect()
    }

    /// An address or a path. uv lets a name go before it, under which the environment may hold credentials.
    fn address(&self, text: &str) -> Option<Url> {
        let (name, text) = text.split_once('=').filter(|(name, _)| !name.contains([':', '/'])).unwrap_or(("", text));
        let mut url = Url::parse(text).ok().or_else(|| Url::from_file_path(std::path::absolute(text).ok()?).ok())?;
        let secret =
            |part| self.variable(&[&format!("UV_INDEX_{}_{part}", name.to_uppercase().replace(['-', '.'], "_"))]);
        if let Some(user) = secret("USERNAME") {
            let escaped = |text: String| text.replace('%', "%25");
            url.set_username(&escaped(user))
                .and_then(|()| url.set_password(secret("PASSWORD").map(escaped).as_deref()))
                .ok()?;
        }
        Some(url)
    }
}

fn home(environment: &Environment) -> Option<PathBuf> {
    environment.get("HOME").map(PathBuf::from)
}

fn config_home(environment: &Environment) -> Option<PathBuf> {
    environment.get("XDG_CONFIG_HOME").map(PathBuf::from).or(home(environment).map(|home| home.join(".config")))
}

fn uv_file(environment: &Environment) -> toml::Table {
    let paths = [
        environment.get("UV_CONFIG_FILE").map(PathBuf::from),
        config_home(environment).map(|it| it.join("uv/uv.toml")),
    ];
    let mut texts = paths.into_iter().flatten().chain(["/etc/uv/uv.toml".into()]).flat_map(fs::read_to_string);
    texts.next().and_then(|text| text.parse().ok()).unwrap_or_default()
}

/// Later files win, and a command's section wins over `[global]`.
fn pip_files(environment: &Environment) -> BTreeMap<String, String> {
    let named = environment.get("PIP_CONFIG_FILE").map(PathBuf::from);
    if named.as_ref().is_some_and(|path| path == "/dev/null") {
        return BTreeMap::new();
    }
    let paths = [
        Some("/etc/xdg/pip/pip.conf".into()),
        Some("/etc/pip.conf".into()),
        home(environment).map(|home| home.join(".pip/pip.conf")),
        config_home(environment).map(|folder| folder.join("pip/pip.conf")),
        environment.get("VIRTUAL_ENV").map(|folder| PathBuf::from(folder).join("pip.conf")),
        named,
    ];
    let files = Vec::from_iter(paths.into_iter().flatten().filter_map(|path| parsed(&path, pip_file)));
    let sections = ["global", "download", "install"].into_iter();
    let sections = sections.flat_map(|name| files.iter().filter_map(move |file| file.section(Some(name))));
    let settings = sections.flat_map(|section| section.iter());
    settings.map(|(key, value)| (key.to_lowercase().replace('_', "-"), value.to_owned())).collect()
}

/// To Python, comments and keys may be indented too. To `Ini`, every indented line continues a value.
fn pip_file(text: &str) -> Result<Ini, ini::ParseError> {
    let lines = text.lines().filter(|line| !line.trim().is_empty() && !line.trim_start().starts_with(['#', ';']));
    let first_key = lines.clone().find(|line| !line.trim_start().starts_with('[')).unwrap_or_default();
    let margin = first_key.strip_suffix(first_key.trim_start()).unwrap_or_default();
    let text = Vec::from_iter(lines.map(|line| line.strip_prefix(margin).unwrap_or(line))).join("\n");
    let as_python = ParseOption {
        enabled_quote: false,
        enabled_escape: false,
        enabled_indented_mutiline_value: true,
        ..ParseOption::default()
    };
    Ini::load_from_str_opt(&text, as_python)
}

/// The parser's own message is left out, since it may quote a password.
fn parsed<T, E>(path: &Path, parse: fn(&str) -> Result<T, E>) -> Option<T> {
    let settings = parse(&text::decode(&fs::read(path).ok()?));
    settings.inspect_err(|_| eprintln!("warning: {} is not well formed, and is ignored", path.display())).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn settings(files: &[(&str, &str)], variables: &[(&str, &str)]) -> Settings {
        let folder = tempfile::tempdir().unwrap();
        let mut environment = Environment::from([("PIP_CONFIG_FILE".into(), "/dev/null".into())]);
        for (variable, text) in files {
            fs::write(folder.path().join(variable), text).unwrap();
            environment.insert(variable.to_string(), folder.path().join(variable).display().to_string());
        }
        environment.extend(variables.iter().map(|(name, value)| (name.to_string(), value.to_string())));
        Settings::read(&environment)
    }

    fn hosts(settings: &Settings) -> Vec<&str> {
        settings.indexes.iter().filter_map(Url::host_str).collect()
    }

    #[test]
    fn the_environment_wins_over_pip_conf() {
        let conf = [(
            "PIP_CONFIG_FILE",
            "[global]\nindex_url = https://a.test/simple\ncert: /ca.pem\nextra-index-url =\n  https://b.test\n  https://c.test\n",
        )];
        let from_file = settings(&conf, &[("SSL_CERT_FILE", "/other.pem")]);
        assert_eq!(hosts(&from_file), ["a.test", "b.test", "c.test"]);
        assert_eq!(from_file.certificates, Some("/ca.pem".into()));
        assert_eq!(hosts(&settings(&conf, &[("UV_DEFAULT_INDEX", "https://d.test")]))[0], "d.test");
        assert!(settings(&conf, &[("PIP_NO_INDEX", "1")]).indexes.is_empty());
    }

    #[test]
    fn pip_conf_may_be_indented_and_commented() {
        let text = "[install]\r\n  # ours\r\n  Index-URL=https://a.test/simple\r\n  extra-index-url =\r\n    https://b.test\r\n    \
                    ; https://old.test\r\n    https://c.test\r\n\r\n[global]\r\n  index-url = https://d.test\r\n  cert = /o'neil\\a.pem";
        let settings = settings(&[("PIP_CONFIG_FILE", text)], &[]);
        assert_eq!(hosts(&settings), ["a.test", "b.test", "c.test"]);
        assert_eq!(settings.certificates, Some("/o'neil\\a.pem".into()));
    }

    #[test]
    fn credentials_go_only_to_their_own_server() {
        let files = [
            ("UV_CONFIG_FILE", "[[index]]\nname = 'my-lab'\nurl = 'https://a.test/simple'\ndefault = true"),
            ("NETRC", "# machine c.test login old\nmachine b.test login bo password \"p w\"\ndefault login any"),
        ];
        let settings = settings(&files, &[("UV_INDEX_MY_LAB_USERNAME", "al"), ("UV_INDEX_MY_LAB_PASSWORD", "p@%41")]);
        let of = |url| settings.credentials(&Url::parse(url).unwrap());
        assert_eq!(of("https://a.test/files/x.whl"), Some(("al".into(), "p@%41".into())));
        assert_eq!(of("https://b.test/x.whl"), Some(("bo".into(), "p w".into())));
        assert_eq!([of("http://a.test/x.whl"), of("https://c.test/x.whl")], [None, None]);
    }
}
