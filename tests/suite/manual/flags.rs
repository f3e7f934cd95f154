//! Each `grade ...` that the manual names, in a block or within a line, fits the real command line.

use super::{Code, files, pages};
use clap::Command;

/// The flags of nvcc, the notebook's magics and other programs that the manual names by themselves.
const FOREIGN: &str = "use_fast_math fmad default-stream gpus cpus-per-task data-races \
    compiler-args profile profiler profiler-args timeit";

/// What exists only once a reader has followed a recipe.
const TO_BE_ADDED: [&str; 2] = ["--format points", "--no-heading"];

/// The words after `grade` of each command in `text`.
fn commands(text: &str) -> Vec<Vec<String>> {
    let (text, mut found) = (text.replace("\\\n", " ").replace(" \n", "\n"), Vec::new());
    // A block of output may quote a command.
    for line in text.lines().flat_map(|line| line.split('`')) {
        // A synopsis has brackets around what is optional, and its meaning after a gap.
        let line = line.trim().replace(['[', ']'], "");
        let line = if line.contains("  -") { &line } else { line.split("   ").next().unwrap() };
        let words = shlex::split(line).unwrap_or_else(|| line.split_whitespace().map(String::from).collect());
        for command in words.split(|word| ["$", "&&", "||", "|", ";", ">"].contains(&word.as_str())) {
            let command = &command[command.iter().take_while(|word| word.contains('=')).count()..];
            let after = |word: &str| command.iter().position(|it| it == word).map(|at| command[at + 1..].to_vec());
            found.extend(match Vec::from_iter(command.iter().map(String::as_str))[..] {
                ["grade", ..] | ["uvx", ..] | ["docker", "run", ..] => after("grade"),
                ["cargo", "run", ..] => after("--"),
                ["%grade", ..] => after("%grade").map(|rest| [vec!["--assignment".into()], rest].concat()),
                _ => None,
            });
        }
    }
    found
}

fn mistake(top: &Command, words: &[String]) -> Option<String> {
    let is_global = |word: &&String| ["-v", "-vv", "--verbose", "--keep-scratch"].contains(&word.as_str());
    // A hand-in is a placeholder in capitals, or has a dot or a slash.
    let is_name = |word: &&String| word.starts_with(char::is_lowercase) && !word.contains(['.', '/']);
    let command = match words.iter().find(|word| !is_global(word)).filter(is_name) {
        Some(name) => match top.find_subcommand(name).filter(|command| !command.is_hide_set()) {
            Some(command) => command,
            None => return Some(format!("there is no command `{name}`")),
        },
        None => top,
    };
    for (at, word) in words.iter().enumerate().take_while(|(_, word)| *word != "--") {
        let (flag, value) = word.split_once('=').unwrap_or((word, words.get(at + 1).map_or("", String::as_str)));
        let argument = match flag.strip_prefix('-') {
            Some(long) if long.starts_with('-') => command.get_arguments().find(|it| it.get_long() == Some(&long[1..])),
            // The others of `grade run` are nvcc's, and `-0.5` is a value.
            Some(short) if command.get_name() != "run" && short.starts_with(char::is_alphabetic) => {
                command.get_arguments().find(|it| it.get_short() == short.chars().next())
            }
            _ => continue,
        };
        let Some(argument) = argument else { return Some(format!("`{}` has no {flag}", command.get_name())) };
        let values = argument.get_possible_values();
        let is_choice = argument.get_action().takes_values() && !values.is_empty();
        if is_choice && value.starts_with(char::is_lowercase) && !values.iter().any(|it| it.matches(value, false)) {
            return Some(format!("{flag} has no value `{value}`"));
        }
    }
    None
}

fn command_line() -> Command {
    let mut top = grade::internals::command_line();
    top.build();
    top
}

#[test]
fn every_command_and_flag_exists() {
    let (top, mut checked, mut mistakes) = (command_line(), 0, Vec::new());
    let texts = [pages(), files(&["src/cli/explain"], ".toml"), files(&["src/workflow/scaffold"], ".md")].concat();
    let is_real = |code: &Code| code.page != "CONTRIBUTING.md" || !TO_BE_ADDED.iter().any(|it| code.text.contains(it));
    for code in texts.iter().flat_map(|page| Code::all_in(page)).filter(is_real) {
        for words in commands(&code.text) {
            mistakes.extend(mistake(&top, &words).map(|mistake| format!("{}: {mistake}", code.place())));
            checked += 1;
        }
        let flag = code.text.split([' ', '=']).next().filter(|_| code.language.is_none());
        if let Some(long) = flag.and_then(|flag| flag.strip_prefix("--")).filter(|long| !long.is_empty()) {
            let mut all = top.get_subcommands().chain([&top]).flat_map(Command::get_arguments);
            let is_known =
                FOREIGN.split(' ').any(|it| it == long) || all.any(|argument| argument.get_long() == Some(long));
            mistakes.extend((!is_known).then(|| format!("{}: no command has --{long}", code.place())));
        }
    }
    assert!(checked > 200 && mistakes.is_empty(), "of {checked}:\n{}", mistakes.join("\n"));
}

#[test]
fn a_mistake_is_seen_wherever_the_command_stands() {
    let top = command_line();
    let wrong = |text| commands(text).iter().filter_map(|words| mistake(&top, words)).count();
    for text in [
        "grade relase",
        "grade -v relase",
        "$ A=1 grade release --send",
        "cd x && grade export \\\n  --format xml > out",
        "warning: use `grade serve --open`",
        "cargo run --release -- --klass x",
        "grade run FILE [--cel N]   runs a cell",
        "%grade 04 --fast",
    ] {
        assert_eq!(wrong(text), 1, "{text}");
    }
    assert_eq!(wrong("grade run a.cu -std=c++20 -- --any # --thing\ngrade mark --points -1 --comment 'a --b'"), 0);
}
