//! The log of `-v` and `GRADE_LOG`, on standard error. Each line passes through [`harmless`].

use crate::util::error::Error;
use indicatif::{ProgressBar, WeakProgressBar};
use std::io::{self, Write};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{LazyLock, Mutex, OnceLock, PoisonError};
use tracing::span::EnteredSpan;
use tracing::{Level, Span};
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

pub const VARIABLE: &str = "GRADE_LOG";

// Users choose by these names, so they do not follow the modules.
pub const COMMAND: &str = "grade::command";
pub const SANDBOX: &str = "grade::sandbox";
pub const CACHE: &str = "grade::cache";
pub const FETCH: &str = "grade::fetch";
pub const HTTP: &str = "grade::http";
pub const VERDICT: &str = "grade::verdict";
const TOPICS: [&str; 6] = [COMMAND, SANDBOX, CACHE, FETCH, HTTP, VERDICT];
/// Of the spans, which show with every topic.
const STUDENT: &str = "grade::student";

static FILTER: OnceLock<Targets> = OnceLock::new();
static BARS: Mutex<Vec<WeakProgressBar>> = Mutex::new(Vec::new());
static LEAVES_OUT_RUNS: AtomicBool = AtomicBool::new(false);

/// `verbosity` counts the `-v`s. What the variable says about a topic wins.
pub fn start(verbosity: u8) -> Result<(), Error> {
    let setting = std::env::var_os(VARIABLE).unwrap_or_default();
    let Some(filter) = filter(verbosity, setting.to_string_lossy().trim())? else { return Ok(()) };
    let lines = tracing_subscriber::fmt::layer().without_time().with_writer(|| Line);
    let with_spans = FILTER.get_or_init(|| filter).clone().with_target(STUDENT, Level::INFO);
    tracing_subscriber::registry().with(lines).with(with_spans).init();
    Ok(())
}

fn filter(verbosity: u8, setting: &str) -> Result<Option<Targets>, Error> {
    let flagged = match verbosity {
        0 => None,
        1 => Some("info"),
        _ => Some("debug"),
    };
    let directives = setting.split(',').map(str::trim).filter(|directive| !directive.is_empty());
    let directives = Vec::from_iter(flagged.into_iter().chain(directives));
    if directives.is_empty() {
        return Ok(None);
    }
    let mistake = |what: String| {
        Error::usage(format!(
            "{VARIABLE} {}\n  remedy: give a level (`info`, `debug` or `off`), or pairs such as `{HTTP}=debug` \
             with commas between them; the topics are {}",
            harmless(&what),
            TOPICS.join(", ")
        ))
    };
    let filter: Targets = directives.join(",").parse().map_err(|error| mistake(format!("is `{setting}`: {error}")))?;
    // Any word is a target to the parser, and would silently show nothing.
    if let Some((unknown, _)) = filter.iter().find(|(target, _)| *target != "grade" && !TOPICS.contains(target)) {
        return Err(mistake(format!("names `{unknown}`, which is no level or topic")));
    }
    Ok(Some(filter))
}

/// The value of the variable that gives another process the same log; `None` if there is no log.
pub fn setting() -> Option<String> {
    FILTER.get().map(Targets::to_string)
}

/// Until it is dropped, this thread's lines name the student.
pub fn about_student(id: &str) -> EnteredSpan {
    tracing::info_span!(target: STUDENT, "student", id = %id).entered()
}

/// `work`, for another thread whose lines are to name the same student.
pub fn in_this_span<R>(work: impl FnOnce() -> R) -> impl FnOnce() -> R {
    let span = Span::current();
    move || span.in_scope(work)
}

/// For a check that a student may watch. A run's command, status, time and even its number can tell a hidden case's data.
pub fn leave_out_runs() {
    LEAVES_OUT_RUNS.store(true, Ordering::Relaxed);
    tracing::info!(target: SANDBOX, "the assignment has hidden cases, so runs of code are logged only for a class");
}

pub fn leaves_out_runs() -> bool {
    LEAVES_OUT_RUNS.load(Ordering::Relaxed)
}

/// Has the log's lines printed above `bar`.
pub fn above(bar: ProgressBar) -> ProgressBar {
    let mut bars = BARS.lock().unwrap_or_else(PoisonError::into_inner);
    bars.retain(|known| known.upgrade().is_some());
    bars.push(bar.downgrade());
    bar
}

/// The formatter writes each event in one piece.
struct Line;

impl Write for Line {
    fn write(&mut self, event: &[u8]) -> io::Result<usize> {
        let line = harmless(String::from_utf8_lossy(event).trim_end_matches('\n')) + "\n";
        // A terminal that has gone must not end the run.
        let print = || drop(io::stderr().write_all(line.as_bytes()));
        let bars = BARS.lock().unwrap_or_else(PoisonError::into_inner);
        match bars.iter().rev().find_map(WeakProgressBar::upgrade) {
            Some(bar) => bar.suspend(print),
            None => print(),
        }
        Ok(event.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// One line without secrets, and without anything that a terminal or a CI runner would obey.
fn harmless(text: &str) -> String {
    let text = SECRETS.iter().fold(text.to_owned(), |text, secret| text.replace(secret, "***"));
    let text: String = text.split_inclusive(' ').map(without_credentials).collect();
    // Debug's escapes cover the marks that reorder text too.
    let shown = |c: char| if "'\"\\".contains(c) { c.to_string() } else { c.escape_debug().to_string() };
    text.chars().map(shown).collect::<String>().replace("##[", "## [").replace("##vso[", "## vso[")
}

/// No line is meant to hold one, but an option for sbatch or a server's complaint may.
static SECRETS: LazyLock<Vec<String>> = LazyLock::new(|| {
    let variables =
        std::env::vars_os().filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()));
    let is_secret = |name: &str| ["TOKEN", "PASSWORD", "SECRET"].iter().any(|word| name.to_uppercase().contains(word));
    let secrets = variables.filter(|(name, _)| is_secret(name)).map(|(_, value)| value.trim().to_owned());
    // Shorter ones are switches, whose values any line may hold.
    secrets.filter(|value| value.len() >= 8).collect()
});

/// Masks a URL's user and password, and its query, which in a signed URL is the key.
fn without_credentials(word: &str) -> String {
    let Some((scheme, rest)) = word.split_once("://") else { return word.to_owned() };
    // A password may hold any sign, so this goes by the last `@`.
    let rest = rest.rsplit_once('@').map_or(rest.to_owned(), |(_, place)| format!("***@{place}"));
    let end = rest.trim_end_matches([' ', '\'', '"', ':', ',', ';', ')']).len();
    match rest.split_once('?') {
        Some((place, _)) => format!("{scheme}://{place}?***{}", &rest[end..]),
        None => format!("{scheme}://{rest}"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_url_loses_its_password_and_query() {
        assert_eq!(
            harmless("GET https://ana:p/a@ss@git.test/a.git: 404, 'http://files.test/x?sig=abc': 200"),
            "GET https://***@git.test/a.git: 404, 'http://files.test/x?***': 200"
        );
    }

    #[test]
    fn nothing_is_left_to_obey() {
        assert_eq!(harmless("Zoë's\x1b[2J\n::stop::\u{202e}##[a]"), "Zoë's\\u{1b}[2J\\n::stop::\\u{202e}## [a]");
    }

    #[test]
    fn the_variable_refines_the_flag() {
        let filter = filter(1, "grade::sandbox=off, grade::http=debug,").unwrap().unwrap();
        let shows = |topic| [Level::INFO, Level::DEBUG].map(|level| filter.would_enable(topic, &level));
        assert_eq!([CACHE, SANDBOX, HTTP].map(shows), [[true, false], [false, false], [true, true]]);
        assert_eq!(filter.to_string().parse::<Targets>().unwrap(), filter);
    }

    #[test]
    fn a_word_that_would_show_nothing_is_refused() {
        for setting in ["verbose", "grade::sandbx=debug", "grade=loud", "a=b=c"] {
            assert!(filter(0, setting).is_err(), "{setting}");
        }
        assert_eq!(filter(0, ""), Ok(None));
    }
}
