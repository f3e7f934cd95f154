//! `grade explain`: what a report's reason or a gradebook's status means. The texts are in the two files beside this.

use super::results_folder::show;
use crate::util::error::{Error, Exit};
use anstyle::Style;
use serde::Deserialize;
use std::collections::BTreeMap;

const BOLD: Style = Style::new().bold();

#[derive(clap::Args)]
pub struct Args {
    /// A reason such as `race`, or a status such as `needs gpu` [default: list them all]
    #[arg(value_name = "REASON")]
    words: Vec<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Text {
    /// One line, for the list.
    summary: String,
    cause: String,
    example: Option<String>,
    #[serde(rename = "try")]
    advice: String,
}

type Texts = BTreeMap<String, Text>;

fn texts() -> [Texts; 2] {
    [include_str!("reasons.toml"), include_str!("statuses.toml")]
        .map(|file| toml::from_str(file).expect("a test reads both files"))
}

pub fn run(args: Args) -> Result<Exit, Error> {
    let [reasons, statuses] = texts();
    let asked = args.words.join(" ");
    let all = || reasons.iter().chain(&statuses);
    let text = if asked.is_empty() {
        let reasons = list("Reasons, which a report gives for lost points and warnings", &reasons);
        let statuses = list("Statuses, which a gradebook shows beside a student's points", &statuses);
        format!("{reasons}\n{statuses}\n`grade explain race` says more about one of them.\n")
    } else {
        let found = all().find(|(name, _)| plain(name) == plain(&asked));
        found.map(|(name, text)| page(name, text)).ok_or_else(|| unknown(&asked, all().map(|(name, _)| name)))?
    };
    show(&text).map(|()| Exit::Success)
}

/// Takes `Needs-GPU` for `needs gpu`, and `error[race]`, as a report has it, for `race`.
fn plain(name: &str) -> String {
    let name = name.split_once('[').map_or(name, |(_, inside)| inside);
    name.chars().filter(|c| c.is_alphanumeric()).collect::<String>().to_lowercase()
}

fn unknown<'a>(asked: &str, names: impl Iterator<Item = &'a String>) -> Error {
    let wanted = plain(asked);
    let is_near = |name: &&String| {
        let (name, is_long) = (plain(name), wanted.len() >= 3);
        strsim::osa_distance(&name, &wanted) <= wanted.len() / 3
            || is_long && (name.contains(&wanted) || wanted.contains(&name))
    };
    let near = Vec::from_iter(names.filter(is_near).map(|name| format!("`{name}`")));
    let guess = if near.is_empty() { String::new() } else { format!("; did you mean {}?", near.join(" or ")) };
    Error::usage(format!(
        "there is no reason or status `{}`{guess}\n  remedy: `grade explain` lists them all",
        asked.escape_debug()
    ))
}

fn list(title: &str, texts: &Texts) -> String {
    let width = texts.keys().map(String::len).max().unwrap_or(0);
    let rows: String = texts.iter().map(|(name, text)| format!("  {name:width$}  {}\n", text.summary)).collect();
    format!("{BOLD}{title}{BOLD:#}\n{rows}")
}

fn page(name: &str, Text { summary, cause, example, advice }: &Text) -> String {
    let indented = |code: &String| code.lines().map(|line| format!("    {line}\n")).collect::<String>() + "\n";
    let (example, cause, advice) = (example.as_ref().map(indented).unwrap_or_default(), cause.trim(), advice.trim());
    format!("{BOLD}{name}{BOLD:#}: {summary}\n\n{cause}\n\n{example}{BOLD}What to try{BOLD:#}\n{advice}\n")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::evidence::Reason;
    use crate::model::result::Open;
    use clap::ValueEnum;
    use std::collections::BTreeSet;

    #[test]
    fn every_reason_has_a_text_with_an_example() {
        let [reasons, _] = texts();
        let with_example = reasons.into_iter().filter(|(_, text)| text.example.is_some()).map(|(name, _)| name);
        let all = BTreeSet::from_iter(Reason::value_variants().iter().map(Reason::to_string));
        assert_eq!(BTreeSet::from_iter(with_example), all, "write it in reasons.toml");
    }

    #[test]
    fn every_open_status_has_a_text() {
        let [_, statuses] = texts();
        let flags = Open::value_variants().iter().map(|open| open.flag());
        assert_eq!(Vec::from_iter(flags.filter(|flag| !statuses.contains_key(*flag))), [""; 0], "see statuses.toml");
    }

    #[test]
    fn each_text_has_its_own_name_and_fits_a_terminal() {
        let mut names = BTreeSet::new();
        for (name, text) in texts().into_iter().flatten() {
            assert!(names.insert(plain(&name)), "{name}");
            let page = anstream::adapter::strip_str(&page(&name, &text)).to_string();
            assert!(text.summary.len() <= 76 && page.lines().all(|line| line.len() <= 100), "{page}");
        }
    }
}
