//! CUDA source as tokens, for colouring it and for comparing hand-ins.

use super::escape;
use crate::intake::source::kinds;
use crate::model::snapshot::Snapshot;
use crate::util::lex;
use serde::Serialize;
use std::borrow::Cow;

const LONGEST_LINE: usize = 400;

const KEYWORDS: &str = "auto bool break case char class const constexpr continue default delete do double else enum \
    extern false float for goto if inline int long namespace new nullptr return short signed sizeof static \
    static_cast reinterpret_cast struct switch template true typedef typename union unsigned using void volatile while \
    __global__ __device__ __host__ __shared__ __constant__ __managed__ __restrict__ __forceinline__";

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    Space,
    Comment,
    Keyword,
    Name,
    Number,
    /// A string or a character.
    Quoted,
    /// `#include`, `#define` and the like, without what follows.
    Directive,
    /// One character of punctuation.
    Sign,
}

/// The tokens of any text; joined, they are that text.
pub fn tokens(text: &str) -> impl Iterator<Item = (Kind, &str)> {
    let is_letters = |piece: &lex::Token| match piece.kind {
        lex::Kind::Other => text[piece.span()].starts_with(char::is_alphanumeric),
        kind => matches!(kind, lex::Kind::Word | lex::Kind::Number),
    };
    let mut pieces = lex::pieces(text.as_bytes()).peekable();
    std::iter::from_fn(move || {
        let first = pieces.next()?;
        let kind = match first.kind {
            lex::Kind::Comment => Kind::Comment,
            lex::Kind::Number => Kind::Number,
            lex::Kind::Quoted | lex::Kind::Header => Kind::Quoted,
            _ if is_letters(&first) => Kind::Name,
            _ if first.is("#") => Kind::Directive,
            _ if text[first.span()].starts_with(char::is_whitespace) => Kind::Space,
            _ => Kind::Sign,
        };
        // A name with letters beyond ASCII is several pieces.
        let goes_on = |piece: &lex::Token| matches!(kind, Kind::Name | Kind::Directive) && is_letters(piece);
        let end = std::iter::from_fn(|| pieces.next_if(goes_on)).last().as_ref().unwrap_or(&first).span().end;
        let token = &text[first.start..end];
        Some((if kind == Kind::Name && kinds::listed(KEYWORDS, token) { Kind::Keyword } else { kind }, token))
    })
}

#[derive(Debug, Clone, Default, Serialize)]
pub struct Line {
    pub number: usize,
    pub text: String,
    /// The same text, escaped and coloured.
    pub html: String,
    /// The line that a finding or a match is about.
    pub marked: bool,
}

/// Numbered lines with tabs expanded and endless ones cut.
pub fn lines<'a>(source: impl IntoIterator<Item = &'a str>, first_number: usize) -> Vec<Line> {
    let tidy = |line: &str| escape::plain(&escape::shortened(line.trim_end(), LONGEST_LINE).replace('\t', "    "));
    let texts: Vec<String> = source.into_iter().map(tidy).collect();
    let mut html = String::new();
    for (kind, token) in tokens(&texts.join("\n")) {
        let token = escape::markup(token);
        let class = match kind {
            Kind::Comment => "comment",
            Kind::Keyword | Kind::Directive => "keyword",
            Kind::Number | Kind::Quoted => "literal",
            Kind::Space | Kind::Name | Kind::Sign => {
                html += &token;
                continue;
            }
        };
        let open = format!("<span class=\"{class}\">");
        html += &format!("{open}{}</span>", token.replace('\n', &format!("</span>\n{open}")));
    }
    let numbered = (first_number..).zip(texts).zip(html.split('\n'));
    numbered.map(|((number, text), html)| Line { number, text, html: html.into(), marked: false }).collect()
}

/// The path and text of each source file and header.
pub fn files(snapshot: &Snapshot) -> impl Iterator<Item = (&str, Cow<'_, str>)> {
    let code = snapshot.files.iter().filter(|(path, _)| kinds::Kind::of(path).is_code());
    code.map(|(path, bytes)| (path.as_str(), crate::util::text::decode(bytes)))
}

#[cfg(test)]
mod tests {
    use super::*;

    proptest::proptest! {
        #[test]
        fn tokens_cover_any_text(text in "[a-c0-9/*\"'\\\\#\n ä<]{0,40}") {
            proptest::prop_assert_eq!(tokens(&text).map(|(_, token)| token).collect::<String>(), text);
        }
    }

    #[test]
    fn a_name_is_one_token_in_any_alphabet() {
        let expected = [(Kind::Directive, "#if"), (Kind::Space, "\u{a0}"), (Kind::Name, "größe2"), (Kind::Sign, "≤")];
        assert_eq!(Vec::from_iter(tokens("#if\u{a0}größe2≤")), expected);
    }

    #[test]
    fn a_comment_is_coloured_on_each_of_its_lines() {
        let html: Vec<_> = lines("int a; /* <b>\nc */".lines(), 1).into_iter().map(|line| line.html).collect();
        let first = r#"<span class="keyword">int</span> a; <span class="comment">/* &lt;b&gt;</span>"#;
        assert_eq!(html, [first, r#"<span class="comment">c */</span>"#]);
    }
}
