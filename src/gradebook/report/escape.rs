//! Student text stays text. Each medium has one function that everything printed passes through.

/// Control characters, and the marks that reorder text, which could hide or forge what a reader sees.
fn is_invisible(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{2028}' | '\u{2029}' | '\u{fffe}' | '\u{ffff}')
}

/// Keeps line breaks and tabs, and shows any other control character as a sign.
pub fn visible(text: &str) -> String {
    let kept = text.chars().filter(|&c| c != '\r');
    kept.map(|c| if is_invisible(c) && !matches!(c, '\n' | '\t') { '\u{fffd}' } else { c }).collect()
}

/// One line for a terminal or a plain text field.
pub fn plain(text: &str) -> String {
    visible(text).replace(['\n', '\t'], " ")
}

/// For HTML, SVG and XML, between tags and in quoted attributes.
pub fn markup(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    pulldown_cmark_escape::escape_html(&mut escaped, &visible(text)).expect("a string takes any text");
    escaped
}

/// One line of Markdown that makes no link, image, tag, table cell or mention of a user.
pub fn markdown(text: &str) -> String {
    let chars: Vec<char> = plain(text).chars().collect();
    let mut escaped = String::with_capacity(text.len());
    for (index, &c) in chars.iter().enumerate() {
        let is_word = |at: Option<usize>| at.and_then(|at| chars.get(at)).is_some_and(|c| c.is_alphanumeric());
        match c {
            '<' => escaped.push_str("&lt;"),
            '>' => escaped.push_str("&gt;"),
            '&' => escaped.push_str("&amp;"),
            '@' => escaped.push_str("@&#8203;"),
            '_' if is_word(index.checked_sub(1)) && is_word(Some(index + 1)) => escaped.push(c),
            '\\' | '`' | '*' | '_' | '[' | ']' | '|' | '~' | '$' | '#' => escaped.extend(['\\', c]),
            ':' if chars.get(index + 1) == Some(&'/') => escaped.push_str(":&#8203;"),
            _ => escaped.push(c),
        }
    }
    escaped
}

/// A Markdown code block whose fence is longer than any run of backticks inside.
pub fn fenced(text: &str, language: &str) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat((longest + 1).max(3));
    format!("{fence}{language}\n{}\n{fence}", visible(text).trim_end())
}

/// A spreadsheet cell that is never taken for a formula.
pub fn cell(text: &str) -> String {
    let text = visible(text);
    let bare = text.trim();
    let harmless = bare == "-" || crate::util::table::decimal(bare).is_some();
    if bare.starts_with(['=', '+', '-', '@']) && !harmless { format!("'{text}") } else { text }
}

/// Breaks up what a CI runner would obey in its log: `::command::` at the start of a line, `##[command]` anywhere.
pub fn without_workflow_commands(text: &str) -> String {
    let defused = text.split_inclusive('\n').map(|line| {
        let is_command = anstream::adapter::strip_str(line).to_string().trim_start().starts_with("::");
        let line = line.replace("##[", "## [").replace("##vso[", "## vso[");
        if is_command { format!("·{line}") } else { line }
    });
    defused.collect()
}

/// Splits a message into its parts outside and inside `backticks`. The flag is set for the latter.
pub fn code_spans(text: &str) -> Vec<(&str, bool)> {
    let parts: Vec<&str> = text.split('`').collect();
    let balanced = !parts.len().is_multiple_of(2) && parts.iter().skip(1).step_by(2).all(|part| !part.is_empty());
    if balanced { parts.into_iter().zip([false, true].into_iter().cycle()).collect() } else { vec![(text, false)] }
}

/// At most `most` characters, and a sign if there were more.
pub fn shortened(text: &str, most: usize) -> String {
    text.char_indices().nth(most).map_or_else(|| text.to_owned(), |(end, _)| format!("{}…", &text[..end]))
}

/// Leaves `kept` lines at the start and at the end, and says how many lay between.
pub fn keep_ends(lines: &mut Vec<String>, kept: usize) {
    if lines.len() > 2 * kept + 1 {
        let left_out = kept..lines.len() - kept;
        let note = format!("… {} more lines …", left_out.len());
        lines.splice(left_out, [note]);
    }
}

/// Text as one part of a URL.
pub fn url_part(text: &str) -> String {
    form_urlencoded::byte_serialize(text.as_bytes()).collect::<String>().replace('+', "%20")
}
