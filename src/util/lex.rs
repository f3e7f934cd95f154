//! Splits C++ text into words, punctuation and include names. It works on bytes, so any 8-bit encoding will do.

use std::collections::BTreeMap;
use std::ops::Range;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Word,
    Punctuation,
    Number,
    /// A string or a character.
    Quoted,
    /// The name after `#include`, with its quotes or angle brackets.
    Header,
    Space,
    Comment,
    /// One character that is none of these: a backslash, a control character, or one beyond ASCII.
    Other,
}

#[derive(Debug, Clone)]
pub struct Token<'a> {
    pub kind: Kind,
    pub text: &'a [u8],
    pub start: usize,
    pub line: u32,
}

impl Token<'_> {
    pub fn is(&self, text: &str) -> bool {
        self.text == text.as_bytes()
    }

    pub fn span(&self) -> Range<usize> {
        self.start..self.start + self.text.len()
    }

    pub fn string(&self) -> String {
        crate::util::text::decode(self.text).into_owned()
    }

    fn is_code(&self) -> bool {
        !matches!(self.kind, Kind::Space | Kind::Comment | Kind::Other)
    }

    pub fn header(&self) -> Option<Header> {
        (self.kind == Kind::Header).then(|| {
            let written = crate::util::text::decode(&self.text[1..self.text.len() - 1]).into_owned();
            let name = written.trim().replace("\\\\", "/").replace('\\', "/");
            Header { angled: self.text[0] == b'<', written, name }
        })
    }
}

/// What an `#include` names.
pub struct Header {
    pub angled: bool,
    /// What stands between the quotes or brackets.
    pub written: String,
    /// The same with slashes, and without spaces around it.
    pub name: String,
}

/// The code, without space and comments.
pub fn tokens(source: &[u8]) -> Vec<Token<'_>> {
    pieces(source).filter(Token::is_code).collect()
}

pub fn headers(source: &[u8]) -> impl Iterator<Item = Header> {
    pieces(source).filter_map(|token| token.header()).filter(|header| !header.name.is_empty())
}

/// All of the text: joined, they are that text. No character of UTF-8 is cut in two.
pub fn pieces(source: &[u8]) -> impl Iterator<Item = Token<'_>> {
    let (mut start, mut line, mut last_code) = (0, 1, [&b""[..]; 2]);
    std::iter::from_fn(move || {
        let rest = Some(&source[start..]).filter(|rest| !rest.is_empty())?;
        let (kind, length) = next(rest, matches!(last_code, [b"#", b"include"]));
        let token = Token { kind, text: &rest[..length.min(rest.len())], start, line };
        if token.is_code() {
            last_code = [last_code[1], token.text];
        }
        line += token.text.iter().filter(|&&byte| byte == b'\n').count() as u32;
        start += token.text.len();
        Some(token)
    })
}

fn is_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'$'
}

/// The kind and length of what `text` starts with.
fn next(text: &[u8], after_include: bool) -> (Kind, usize) {
    let run = |goes_on: &dyn Fn(u8) -> bool| text.iter().position(|&byte| !goes_on(byte)).unwrap_or(text.len());
    let through = |end: &[u8], from: usize| {
        memchr::memmem::find(&text[from..], end).map_or(text.len(), |at| from + at + end.len())
    };
    match text {
        [b'/', b'/', ..] => (Kind::Comment, run(&|byte| byte != b'\n' && byte != b'\r')),
        [b'/', b'*', ..] => (Kind::Comment, through(b"*/", 2)),
        [open @ (b'"' | b'<'), rest @ ..] if after_include => {
            let close = if *open == b'<' { b'>' } else { b'"' };
            match memchr::memchr2(close, b'\n', rest) {
                Some(at) if rest[at] == close => (Kind::Header, at + 2),
                _ => (Kind::Punctuation, 1),
            }
        }
        [b'R', b'"', rest @ ..] if let Some(tag) = rest.iter().take(17).position(|&byte| byte == b'(') => {
            (Kind::Quoted, through(&[b")", &rest[..tag], b"\""].concat(), 2))
        }
        [quote @ (b'"' | b'\''), ..] => (Kind::Quoted, quoted_length(text, *quote)),
        [b'0'..=b'9', ..] => (Kind::Number, run(&|byte| is_word(byte) || byte == b'.' || byte == b'\'')),
        [byte, ..] if is_word(*byte) => (Kind::Word, run(&is_word)),
        [byte, ..] if byte.is_ascii_punctuation() && *byte != b'\\' => (Kind::Punctuation, 1),
        [byte, ..] if byte.is_ascii_whitespace() => (Kind::Space, run(&|byte| byte.is_ascii_whitespace())),
        _ => (Kind::Other, 1 + text[1..].iter().take_while(|&&byte| byte & 0xc0 == 0x80).count()),
    }
}

/// An unclosed literal ends with its line.
fn quoted_length(text: &[u8], quote: u8) -> usize {
    let mut at = 1;
    while let Some(&byte) = text.get(at).filter(|&&byte| byte != b'\n') {
        at += if byte == b'\\' { 2 } else { 1 };
        if byte == quote {
            break;
        }
    }
    at
}

/// For each opening bracket of the given pair, the index of the one that closes it.
pub fn partners(tokens: &[Token], open: &str, close: &str) -> Vec<Option<usize>> {
    let (mut partners, mut unclosed) = (vec![None; tokens.len()], Vec::new());
    for (index, token) in tokens.iter().enumerate() {
        if token.is(open) {
            unclosed.push(index);
        } else if token.is(close)
            && let Some(opening) = unclosed.pop()
        {
            partners[opening] = Some(index);
        }
    }
    partners
}

/// The code that a course hands out, which is nobody's work.
#[derive(Debug, Clone, Default, serde::Serialize, serde::Deserialize)]
pub struct Given(Vec<Vec<String>>);

impl Given {
    pub fn new(starter: &BTreeMap<String, Vec<u8>>, headers: &BTreeMap<String, Vec<u8>>) -> Self {
        Self(starter.values().chain(headers.values()).map(|bytes| bare_code(bytes, usize::MAX)).collect())
    }

    pub fn has(&self, file: &[u8]) -> bool {
        let longest = self.0.iter().map(Vec::len).max().unwrap_or(0);
        self.0.contains(&bare_code(file, longest + 1))
    }
}

/// Whether a file differs from `original` only in its encoding, layout and comments.
pub fn is_same_code(original: &[u8], file: &[u8]) -> bool {
    Given(vec![bare_code(original, usize::MAX)]).has(file)
}

/// A file's code, whatever its encoding, layout and comments.
fn bare_code(bytes: &[u8], most: usize) -> Vec<String> {
    let text = crate::util::text::decode(bytes);
    pieces(text.as_bytes()).filter(Token::is_code).take(most).map(|token| token.string()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn comments_and_literals_hide_their_words() {
        let source = b"#include <a\\b.h> // x\n/* y\n*/ f(\"z\\\"\", R\"-(w\")-\", 1'000, 'v') g";
        let seen: Vec<_> = tokens(source)
            .iter()
            .filter(|it| matches!(it.kind, Kind::Word | Kind::Header))
            .map(|it| (it.string(), it.line))
            .collect();
        assert_eq!(
            seen,
            [("include", 1), ("<a\\b.h>", 1), ("f", 3), ("g", 3)].map(|(text, line)| (text.to_owned(), line))
        );
    }

    #[test]
    fn headers_are_named_with_slashes_and_never_from_comments() {
        let source = b"# include \" a\\\\b\\c.h\"\n/*\n#include <x.h>\n*/ #include /* y */ <d.h>\r#include \"\"";
        let found = Vec::from_iter(headers(source).map(|header| (header.name, header.angled)));
        assert_eq!(found, [("a/b/c.h".to_owned(), false), ("d.h".to_owned(), true)]);
    }
}
