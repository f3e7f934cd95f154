//! An ssh address as arguments of `ssh`. Students type these into rosters, so nothing in one may act as an option,
//! or mean anything to a shell on either machine.

use url::Url;

/// Git hosts know everyone by this name.
const USUAL_USER: &str = "git";

/// The arguments that start `git-upload-pack` on `ssh://[USER@]HOST[:PORT]/PATH` or `[USER@]HOST:PATH`.
pub fn arguments(address: &str) -> Option<Vec<String>> {
    let Address { user, host, port, path } = if address.contains("://") { of_url(address) } else { of_short(address) }?;
    let user = if user.is_empty() { USUAL_USER } else { &user };
    let ipv6 = host.strip_prefix('[').and_then(|it| it.strip_suffix(']'));
    let ipv6 = ipv6.filter(|it| it.parse::<std::net::Ipv6Addr>().is_ok());
    let host = ipv6.or(is_name(&host, "._-").then_some(&host))?;
    // `/~ana/cuda` is in Ana's home.
    let path = path.strip_prefix('/').filter(|rest| rest.starts_with('~')).unwrap_or(&path);
    if !is_name(user, "._-+@") || path.is_empty() || path.starts_with('-') || path.contains(char::is_control) {
        return None;
    }
    // Hosts that have no shell expect single quotes even where a shell would need none. `!` is special to csh in them.
    let command = format!("git-upload-pack '{}'", path.replace('\'', r"'\''").replace('!', r"'\!'"));
    let port = port.into_iter().flat_map(|port| ["-p".into(), port.to_string()]);
    Some(port.chain([format!("{user}@{host}"), command]).collect())
}

struct Address {
    user: String,
    host: String,
    port: Option<u16>,
    path: String,
}

fn of_url(address: &str) -> Option<Address> {
    let url = Url::parse(address).ok()?;
    let decoded = |text| Some(percent_encoding::percent_decode_str(text).decode_utf8().ok()?.into_owned());
    let (user, path) = (decoded(url.username())?, decoded(url.path())?);
    Some(Address { user, host: url.host_str()?.to_owned(), port: url.port(), path })
}

fn of_short(address: &str) -> Option<Address> {
    let colon = address.find("]:").map(|bracket| bracket + 1).or(address.find(':'))?;
    let (user, host) = address[..colon].rsplit_once('@').unwrap_or(("", &address[..colon]));
    Some(Address { user: user.to_owned(), host: host.to_owned(), port: None, path: address[colon + 1..].to_owned() })
}

/// A `ProxyCommand` hands the user's and the host's name to a shell.
fn is_name(text: &str, punctuation: &str) -> bool {
    let is_plain = |letter: char| letter.is_ascii_alphanumeric() || punctuation.contains(letter);
    !text.is_empty() && !text.starts_with('-') && text.chars().all(is_plain)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_form_gives_its_host_and_a_quoted_path() {
        for (address, expected) in [
            ("git@git.test:ana/cuda.git", "git@git.test|git-upload-pack 'ana/cuda.git'"),
            ("git.test:/srv/a b", "git@git.test|git-upload-pack '/srv/a b'"),
            ("ana@uni.test@lab:cuda", "ana@uni.test@lab|git-upload-pack 'cuda'"),
            ("git@[::1]:cuda", "git@::1|git-upload-pack 'cuda'"),
            ("ssh://ana@git.test:2222/a%20b", "-p|2222|ana@git.test|git-upload-pack '/a b'"),
            ("ssh://[::1]/~ana/cuda", "git@::1|git-upload-pack '~ana/cuda'"),
            ("git@git.test:it's $HOME!", r"git@git.test|git-upload-pack 'it'\''s $HOME'\!''"),
        ] {
            assert_eq!(arguments(address).unwrap().join("|"), expected);
        }
    }

    #[test]
    fn nothing_becomes_an_option_or_reaches_a_shell() {
        for address in [
            "-oProxyCommand=a.b:c",
            "-v@git.test:a",
            "git@-v.test:a",
            "git@[-v]:a",
            "ssh://-v/a",
            "ssh://%2Dv@git.test/a",
            "ssh://git.test:-1/a",
            "ssh://git.test",
            "ssh://git.test/a%0Ab",
            "git@git.test:--help",
            "git@$(a).test:a",
            "`a`@git.test:a",
            "a b@git.test:a",
            "/class/2027:spring/ana",
        ] {
            assert_eq!(arguments(address), None, "{address}");
        }
    }
}
