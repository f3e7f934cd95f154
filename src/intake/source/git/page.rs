//! The address of a page of GitHub, GitLab, Gitea or Bitbucket, as people copy it from a browser.

use crate::intake::source::kinds::listed;
use percent_encoding::percent_decode_str;

/// What follows `owner/repository` on pages that show a branch, tag or commit.
const OF_A_REVISION: &str = "tree blob blame raw edit commit commits branch";
const OF_A_REQUEST: &str = "pull pulls merge_requests pull-requests";
/// Names that a group or a repository could have too are not among these.
const OTHER_PAGES: &str = "actions branches compare issues pipelines releases settings tags wiki";

/// What a page shows of its repository.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Page {
    /// A branch, tag or commit, which a path may follow. Only the repository knows where the name ends.
    Revision(String),
    Request(u64),
}

/// The repository's own address, and what the page shows.
pub fn split(address: &str) -> (String, Option<Page>) {
    let is_web = address.starts_with("http://") || address.starts_with("https://");
    let path = address.strip_prefix("file://").unwrap_or(address);
    let is_missing = path.starts_with('/') && !std::path::Path::new(&*decoded(path)).exists();
    if !is_web && !is_missing {
        return (address.to_owned(), None);
    }
    let plain = address.split('#').next().unwrap_or(address);
    let (plain, query) = plain.split_once('?').unwrap_or((plain, ""));
    let parts: Vec<&str> = plain.trim_end_matches('/').split('/').collect();
    if is_web && let Some(found) = of_bitbucket_server(&parts, query) {
        return found;
    }
    // The scheme, the host, the owner and the repository come first.
    let ends_repository = |&at: &usize| match is_web {
        true => at >= 5 && starts_page(&parts[at..], parts[2]),
        false => starts_page(&parts[at..], "") && is_repository(&parts[..at].join("/")),
    };
    match (1..parts.len()).find(ends_repository).filter(|_| !plain.ends_with(".git")) {
        Some(at) => (parts[..at].join("/"), page(&parts[at..])),
        None => (if is_web { plain } else { address }.to_owned(), None),
    }
}

fn is_repository(address: &str) -> bool {
    super::local::is_repository(decoded(address.strip_prefix("file://").unwrap_or(address)).as_ref())
}

fn decoded(text: &str) -> String {
    percent_decode_str(text).decode_utf8_lossy().into_owned()
}

fn starts_page(rest: &[&str], host: &str) -> bool {
    match rest {
        ["-", ..] | ["src", "branch" | "tag" | "commit", _, ..] => true,
        ["src", ..] => host == "bitbucket.org",
        // GitLab's groups nest, so there a last word may be the repository's name.
        [word] if listed(OTHER_PAGES, word) || listed(OF_A_REQUEST, word) => listed("github.com bitbucket.org", host),
        [word, next, ..] if listed(OF_A_REQUEST, word) => next.parse::<u64>().is_ok(),
        [word, _, ..] if listed(OTHER_PAGES, word) => listed("github.com bitbucket.org", host),
        [word, _, ..] => listed(OF_A_REVISION, word),
        _ => false,
    }
}

fn page(rest: &[&str]) -> Option<Page> {
    let revision = |name: &[&str]| (!name.is_empty()).then(|| Page::Revision(decoded(&name.join("/"))));
    match rest {
        ["-", rest @ ..] => page(rest),
        ["src" | "commits" | "raw" | "blame", "branch" | "tag" | "commit", name @ ..] => revision(name),
        [word, number, ..] if listed(OF_A_REQUEST, word) => number.parse().ok().map(Page::Request),
        [word, name @ ..] if *word == "src" || listed(OF_A_REVISION, word) => revision(name),
        _ => None,
    }
}

/// Bitbucket Data Center shows `scm/KEY/NAME.git` at `projects/KEY/repos/NAME/browse`.
fn of_bitbucket_server(parts: &[&str], query: &str) -> Option<(String, Option<Page>)> {
    let is_page = |page: &str| listed("browse commits branches pull-requests", page);
    let at = parts
        .windows(5)
        .position(|five| matches!(five, ["projects" | "users", _, "repos", _, page] if is_page(page)))?;
    let personal = if parts[at] == "users" { "~" } else { "" };
    let address = format!("{}/scm/{personal}{}/{}.git", parts[..at].join("/"), parts[at + 1], parts[at + 3]);
    let named = form_urlencoded::parse(query.as_bytes()).find(|(key, _)| key == "at");
    let named = named.map(|(_, name)| name.trim_start_matches("refs/heads/").trim_start_matches("refs/tags/").into());
    Some((address, named.map(Page::Revision).or_else(|| page(&parts[at + 4..]))))
}
