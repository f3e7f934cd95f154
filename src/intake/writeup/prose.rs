//! Counts the words that a student wrote.

use std::collections::HashSet;

/// So many words in a row, shared with the starter, are the starter's however the lines are wrapped.
const RUN: usize = 6;
/// A longer line says something of its own, whatever it starts with.
const PLACEHOLDER_WORDS: usize = 12;
const HEADING_WORDS: usize = 12;
const PLACEHOLDER_STARTS: [&str; 14] = [
    "todo",
    "to do",
    "tbd",
    "tba",
    "fixme",
    "wip",
    "xxx",
    "placeholder",
    "coming soon",
    "to be written",
    "to be done",
    "to be added",
    "work in progress",
    "fill in",
];

pub struct Starter {
    lines: HashSet<Vec<String>>,
    runs: HashSet<Vec<String>>,
}

impl Starter {
    pub fn new(texts: &[String]) -> Self {
        let lines = texts.iter().flat_map(|text| text.lines().map(words)).collect();
        let runs = texts.iter().flat_map(|text| words(text).windows(RUN).map(<[_]>::to_vec).collect::<Vec<_>>());
        Self { lines, runs: runs.collect() }
    }
}

pub struct Prose {
    pub words: usize,
    /// There is something else for a person to look at: figures, a picture, code or a comment.
    pub has_more: bool,
}

impl Prose {
    pub fn of(text: &str, starter: &Starter) -> Self {
        let mut lines: Vec<&str> = text.lines().map(str::trim).collect();
        if lines.iter().any(|line| is_verdict(line)) {
            lines.retain(|line| !is_verdict(line) && !accompanies_verdicts(line));
        }
        let (mut own, mut aside) = (Vec::new(), Vec::new());
        let (mut in_code, mut in_comment, mut in_filler) = (false, false, false);
        let mut seen = HashSet::new();
        for (at, line) in lines.iter().enumerate() {
            if line.starts_with("```") || line.starts_with("~~~") {
                in_code = !in_code;
                continue;
            }
            let commented = in_comment || line.starts_with("<!--") && !line.trim_end_matches("-->").contains("-->");
            in_comment = commented && !line.contains("-->");
            let words = words(line);
            in_filler = !line.is_empty() && (in_filler || line.to_lowercase().starts_with("lorem ipsum"));
            let is_frame = !in_code && words.len() <= HEADING_WORDS && is_heading(line, lines.get(at + 1).copied());
            let is_hint = commented && words.len() <= PLACEHOLDER_WORDS;
            if is_frame || is_hint || in_filler || is_placeholder(line, &words) || starter.lines.contains(&words) {
                continue;
            }
            // The same line over and over says it once.
            if seen.insert(words.clone()) {
                if in_code || commented || line.starts_with("![") { &mut aside } else { &mut own }.extend(words);
            }
        }
        let (own, aside) = (without_starter(own, starter), without_starter(aside, starter));
        let count = own.iter().filter(|word| word.contains(char::is_alphabetic)).count();
        Self { words: count, has_more: !own.is_empty() || !aside.is_empty() }
    }
}

/// In lower case. Scripts without spaces count one word per character.
fn words(text: &str) -> Vec<String> {
    let unspaced = |c: char| matches!(c, '\u{e00}'..='\u{eff}' | '\u{3040}'..='\u{9fff}');
    let pieces = text.split(|c: char| !c.is_alphanumeric()).flat_map(|piece| piece.split_inclusive(unspaced));
    pieces.filter(|piece| !piece.is_empty()).map(str::to_lowercase).collect()
}

fn without_starter(words: Vec<String>, starter: &Starter) -> Vec<String> {
    let mut given = vec![false; words.len()];
    for (at, _) in words.windows(RUN).enumerate().filter(|(_, run)| starter.runs.contains(*run)) {
        given[at..at + RUN].fill(true);
    }
    words.into_iter().zip(given).filter(|(_, given)| !given).map(|(word, _)| word).collect()
}

/// A criterion's line in what the grader prints: `passed  single_block  2 / 2  ...`.
fn is_verdict(line: &str) -> bool {
    let words: Vec<&str> = line.split_whitespace().take(4).collect();
    matches!(words[..], ["passed" | "failed" | "pending" | "marked" | "unchecked", _, _, "/"])
}

/// The other lines that the grader prints: findings, their excerpts, the title and the total.
fn accompanies_verdicts(line: &str) -> bool {
    let starts = [
        "error",
        "warning",
        "note:",
        "help:",
        "reproduce:",
        "unchecked:",
        "provisional:",
        "deducted ",
        "write-up",
        "= ",
        "-->",
        "| ",
    ];
    let after_number = line.trim_start_matches(|c: char| c.is_ascii_digit() || c == '.');
    let is_numbered = after_number.len() < line.len();
    starts.iter().any(|start| line.starts_with(start))
        || is_numbered
            && (after_number.trim_start().starts_with('|')
                || after_number.starts_with(" of ")
                || line.contains("  on "))
}

fn is_heading(line: &str, next: Option<&str>) -> bool {
    let underlined = next.is_some_and(|next| next.len() >= 3 && next.chars().all(|c| c == '=' || c == '-'));
    (line.starts_with('#') || underlined) && !line.ends_with('.')
}

fn is_placeholder(line: &str, words: &[String]) -> bool {
    let spoken = words.join(" ") + " ";
    let bare = line.trim_matches(['*', '_', '-', ' ', '.']);
    let bracketed = [('[', ']'), ('<', '>')].iter().any(|&(open, close)| {
        bare.strip_prefix(open)
            .and_then(|rest| rest.strip_suffix(close))
            .is_some_and(|inner| !inner.contains(['>', '/']))
    });
    let invites =
        spoken.ends_with(" here ") && ["your ", "goes ", "write ", "insert "].iter().any(|word| spoken.contains(word));
    let starts = PLACEHOLDER_STARTS.iter().any(|start| spoken.starts_with(&format!("{start} ")));
    // "Todo" and "to do" also begin sentences, in Spanish and in English.
    let is_marker = words.len() <= 3 || !spoken.starts_with("to") || line.contains("TODO") || line.contains(':');
    words.len() <= PLACEHOLDER_WORDS && (bracketed || invites || starts && is_marker)
}

/// Many numbers among a handful of words that repeat.
pub fn is_data(text: &str) -> bool {
    let all = words(text);
    let (numbers, others): (Vec<_>, Vec<_>) =
        all.iter().partition(|word| word.starts_with(|c: char| c.is_ascii_digit()));
    let vocabulary = others.into_iter().collect::<HashSet<_>>().len();
    (vocabulary == 0 && !numbers.is_empty()) || (vocabulary < 30 && numbers.len() > 10 * vocabulary.max(3))
}
