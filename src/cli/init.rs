//! `grade init`: writes a `course.toml` to start from.

use crate::assignment::Catalog;
use crate::intake::course::{self, host::Kind};
use crate::judge::RULES;
use crate::util::error::{Error, Exit};
use crate::util::files;
use jiff::tz::TimeZone;
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct Args {
    /// The course's folder
    #[arg(default_value = ".")]
    folder: PathBuf,
    /// The roster, relative to that folder; an empty one is written if there is none
    #[arg(long, default_value = "roster.csv")]
    roster: String,
    /// Everyone's repository, with {id}, {username}, {team} or {assignment} in it
    #[arg(long, value_name = "PATTERN")]
    repository: Option<String>,
    /// As in Europe/Vienna [default: this machine's, unless that is UTC]
    #[arg(long, value_name = "ZONE")]
    time_zone: Option<String>,
    /// The kind of git host, if the pattern's address does not show it
    #[arg(long, value_name = "KIND")]
    host: Option<Kind>,
    /// The login that students ask to review their pull request
    #[arg(long, value_name = "LOGIN")]
    lecturer: Option<String>,
}

pub fn run(args: Args) -> Result<Exit, Error> {
    let path = args.folder.join(course::FILE);
    if path.exists() {
        return Err(Error::usage(format!("{} exists\n  remedy: edit it, or remove it first", path.display())));
    }
    let zone = match &args.time_zone {
        Some(name) => TimeZone::get(name).map_err(|_| Error::usage(format!("there is no time zone `{name}`")))?,
        None => TimeZone::system(),
    };
    // Servers run on UTC wherever their students are.
    let is_told = |name: &&str| args.time_zone.is_some() || (name.contains('/') && !name.starts_with("Etc/"));
    let zone = zone.iana_name().filter(is_told);
    course::check(&template(&args, zone.or(Some("UTC"))))?;
    let text = template(&args, zone);
    let roster = args.folder.join(&args.roster);
    if !roster.exists() {
        let columns = match &args.repository {
            Some(pattern) if pattern.contains("{username}") => "id,name,username\n",
            Some(_) => "id,name\n",
            None => "id,name,repo\n",
        };
        files::write(&roster, columns.as_bytes())?;
        anstream::println!("Wrote {}; add one row per student.", roster.display());
    }
    files::write_public(&path, text.as_bytes())?;
    anstream::println!("Wrote {}; set the deadlines in it, and under [late] what late work costs.", path.display());
    if text.contains("\nhand_in =") {
        anstream::println!("Work counts once it is in a pull request; remove `hand_in` if a push is enough.");
    }
    match zone {
        Some(zone) if args.time_zone.is_some() => anstream::println!("Deadlines are in the time zone {zone}."),
        Some(zone) => anstream::println!(
            "Deadlines are in the time zone {zone}, which is this machine's; if your students' is another, change `time_zone`."
        ),
        None => {
            anstream::println!("Set `time_zone` in it too: this machine's, UTC, does not tell where your students are.")
        }
    }
    anstream::println!(
        "Before a deadline start `grade collect --assignment ID --wait` beside it, then `grade --assignment ID`."
    );
    Ok(Exit::Success)
}

/// The kind and address of the host in a repository pattern.
fn host(args: &Args) -> Option<(Kind, String)> {
    let pattern = args.repository.as_ref()?;
    let name = match url::Url::parse(pattern) {
        Ok(url) if url.scheme().starts_with("http") => url.origin().ascii_serialization(),
        Ok(url) => format!("https://{}", url.host_str()?),
        Err(_) => format!("https://{}", pattern.split_once(':')?.0.rsplit('@').next()?),
    };
    Some((args.host.or(Kind::in_address(&name))?, name))
}

/// The setting, or an example of it as a comment.
fn line(key: &str, value: Option<&str>, example: &str) -> String {
    value.map_or(format!("# {key} = \"{example}\""), |value| format!("{key} = {}", toml::Value::from(value)))
}

fn template(args: &Args, zone: Option<&str>) -> String {
    let time_zone = line("time_zone", zone, "Europe/Vienna");
    let roster = line("roster", Some(&args.roster), "");
    let repository = line("repository", args.repository.as_deref(), "https://github.com/my-course/cuda-{username}.git");
    let lecturer = line("lecturer", args.lecturer.as_deref(), "my-login");
    let host = host(args);
    let route = line("hand_in", host.as_ref().and(args.lecturer.as_ref()).map(|_| "pull_request"), "pull_request");
    let host = match host {
        Some((kind, url)) => {
            let (name, variable) = (kind.name(), kind.token_variable());
            format!("[host]\nkind = \"{name}\"\nurl = \"{url}\"\ntoken_env = \"{variable}\"")
        }
        None => "# [host]\n# kind = \"github\"\n# url = \"https://github.com\"\n# token_env = \"GITHUB_TOKEN\"".into(),
    };
    let course = Catalog::open(&args.folder, RULES).unwrap_or_else(|_| Catalog::built_in(RULES));
    let kinds = Vec::from_iter(Kind::all().map(Kind::name)).join(", ");
    let today = jiff::ZonedDateTime::now().date();
    let deadlines: String =
        course.assignment_ids().iter().map(|id| format!("# \"{id}\" = \"{today} 23:59\"\n")).collect();
    format!(
        r#"version = 1

# CSV or .xlsx with the columns id and name, and optionally username, team and repo.
{roster}
# For students whose row names no repository. It may hold {{id}}, {{username}}, {{team}} and {{assignment}}.
{repository}
# If one repository holds the whole term, each assignment's folder in it.
# folder = "{{assignment}}"
{time_zone}
# With "pull_request", work counts once it is in a pull request; otherwise once it is pushed.
{route}
{lecturer}

# With a token, the host says when each commit was pushed. The kinds are: {kinds}.
{host}

# In that time zone, unless a time has an offset, as in "2027-01-15T23:59-05:00". "none" is for work that is never late.
[deadlines]
{deadlines}
[late]
# percent_per_day = 10
# max_days = 5
# grace_minutes = 15
# Late days that cost nothing: each student's budget for the term, and the most for one assignment.
# slip_days = 3
# slip_days_per_assignment = 2
# Work that is on time counts, even if better work comes late. With true the late work counts, less its penalty.
# replaces_on_time = false
# Without the host's times, a commit first seen after the deadline may have been pushed before it.
# With "flag" you decide each time that it matters; "late" always goes by the time first seen.
unproven = "flag"

# [[extensions]]
# student = "ana"
# assignment = "04"
# days = 3

# [teams]
# red = ["ana", "ben"]

# How `grade term` adds up. Without this, each assignment that has a deadline counts by its points.
# [term]
# weights = {{ "03" = 40, "04" = 60 }}
# drop_lowest = 1
# excused = {{ ana = ["03"] }}

# [limits]
# file_mib = 64
# hand_in_mib = 256
# files = 10000
# repository_mib = 2048
"#
    )
}
