//! Splits PTX into words, strings and marks.

use crate::sim::Unsupported;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Token<'a> {
    /// A name, a number, a directive, or an opcode with its modifiers.
    Word(&'a str),
    Text(&'a str),
    Mark(u8),
    End,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Number {
    Integer(u64),
    /// The bits of an `f32`.
    Single(u32),
    Double(f64),
}

impl Number {
    fn parse(word: &str) -> Option<Self> {
        let integer = |digits: &str, radix| u64::from_str_radix(digits.trim_end_matches('U'), radix).ok();
        Some(match word.as_bytes() {
            [b'0', b'f' | b'F', ..] => Self::Single(u32::from_str_radix(&word[2..], 16).ok()?),
            [b'0', b'd' | b'D', ..] => Self::Double(f64::from_bits(integer(&word[2..], 16)?)),
            [b'0', b'x' | b'X', ..] => Self::Integer(integer(&word[2..], 16)?),
            [b'0', b'b' | b'B', ..] => Self::Integer(integer(&word[2..], 2)?),
            [b'0', b'0'..=b'7', ..] => Self::Integer(integer(word, 8)?),
            _ => integer(word, 10).map(Self::Integer).or_else(|| word.parse().ok().map(Self::Double))?,
        })
    }

    fn negated(self) -> Self {
        match self {
            Self::Integer(value) => Self::Integer(value.wrapping_neg()),
            Self::Single(bits) => Self::Single(bits ^ 1 << 31),
            Self::Double(value) => Self::Double(-value),
        }
    }
}

pub struct Lexer<'a> {
    text: &'a str,
    /// Where the token before `token` ends.
    before: usize,
    /// Where `token` starts and ends.
    start: usize,
    at: usize,
    pub token: Token<'a>,
}

impl<'a> Lexer<'a> {
    pub fn new(text: &'a str, at: usize) -> Self {
        let mut lexer = Self { text, before: at, start: at, at, token: Token::End };
        lexer.advance();
        lexer
    }

    pub fn position(&self) -> usize {
        self.at
    }

    pub fn start(&self) -> usize {
        self.start
    }

    /// From `start` through the last token that was taken.
    pub fn text_since(&self, start: usize) -> &'a str {
        &self.text[start..self.before]
    }

    /// Returns the current token and moves to the next.
    pub fn advance(&mut self) -> Token<'a> {
        self.before = self.at;
        self.skip_blanks();
        self.start = self.at;
        let rest = &self.text.as_bytes()[self.at..];
        let (token, length) = match rest.first() {
            None => (Token::End, 0),
            Some(b'"') => {
                let length = text_length(&rest[1..]);
                (Token::Text(&self.text[self.at + 1..][..length]), (length + 2).min(rest.len()))
            }
            Some(&mark) => match word_length(rest) {
                0 => (Token::Mark(mark), 1),
                length => (Token::Word(&self.text[self.at..][..length]), length),
            },
        };
        self.at += length;
        std::mem::replace(&mut self.token, token)
    }

    fn skip_blanks(&mut self) {
        loop {
            let rest = &self.text.as_bytes()[self.at..];
            self.at += match rest {
                [b' ' | b'\t' | b'\n' | b'\r', ..] => 1,
                [b'/', b'/', ..] => memchr::memchr(b'\n', rest).unwrap_or(rest.len()),
                [b'/', b'*', ..] => memchr::memmem::find(&rest[2..], b"*/").map_or(rest.len(), |end| end + 4),
                _ => return,
            };
        }
    }

    pub fn eat(&mut self, mark: u8) -> bool {
        let found = self.token == Token::Mark(mark);
        if found {
            self.advance();
        }
        found
    }

    pub fn expect(&mut self, mark: u8) -> Result<(), Unsupported> {
        if self.eat(mark) { Ok(()) } else { Err(self.unexpected()) }
    }

    pub fn word(&mut self) -> Result<&'a str, Unsupported> {
        let Token::Word(word) = self.token else { return Err(self.unexpected()) };
        self.advance();
        Ok(word)
    }

    pub fn at_number(&self) -> bool {
        matches!(self.token, Token::Word(word) if word.as_bytes()[0].is_ascii_digit())
            || self.token == Token::Mark(b'-')
    }

    pub fn number(&mut self) -> Result<Number, Unsupported> {
        let negative = self.eat(b'-');
        let number = Number::parse(self.word()?).ok_or_else(|| self.unexpected())?;
        Ok(if negative { number.negated() } else { number })
    }

    pub fn integer(&mut self) -> Result<u64, Unsupported> {
        let Number::Integer(value) = self.number()? else { return Err(self.unexpected()) };
        Ok(value)
    }

    /// The sum of any `+4` and `-4` that follow.
    pub fn displacement(&mut self) -> Result<u64, Unsupported> {
        let mut sum = 0u64;
        while self.eat(b'+') || self.token == Token::Mark(b'-') {
            sum = sum.wrapping_add(self.integer()?);
        }
        Ok(sum)
    }

    /// Items between commas, up to and including the mark `close`.
    pub fn list<T>(
        &mut self,
        close: u8,
        mut item: impl FnMut(&mut Self) -> Result<T, Unsupported>,
    ) -> Result<Vec<T>, Unsupported> {
        let mut items = Vec::new();
        while !self.eat(close) {
            if !items.is_empty() {
                self.expect(b',')?;
            }
            items.push(item(self)?);
        }
        Ok(items)
    }

    pub fn skip_past(&mut self, mark: u8) {
        while !self.eat(mark) && self.advance() != Token::End {}
    }

    /// Skips to just past the partner of the next opening brace.
    pub fn skip_braces(&mut self) -> Result<(), Unsupported> {
        let mut depth = 0usize;
        loop {
            match self.advance() {
                Token::Mark(b'{') => depth += 1,
                Token::Mark(b'}') if depth <= 1 => return Ok(()),
                Token::Mark(b'}') => depth -= 1,
                Token::End => return Err(self.unexpected()),
                _ => {}
            }
        }
    }

    pub fn unexpected(&self) -> Unsupported {
        let before = &self.text.as_bytes()[..self.at];
        let start = memchr::memrchr(b'\n', before).map_or(0, |newline| newline + 1).max(self.at.saturating_sub(80));
        Unsupported::new(format!("the PTX `{}`", String::from_utf8_lossy(&before[start..]).trim()))
    }
}

fn word_length(bytes: &[u8]) -> usize {
    let mut length = 0;
    loop {
        length += match bytes[length..] {
            [b'a'..=b'z' | b'A'..=b'Z' | b'0'..=b'9' | b'_' | b'$' | b'%' | b'.' | 0x80.., ..] => 1,
            [b':', b':', ..] => 2,
            _ => return length,
        };
    }
}

fn text_length(bytes: &[u8]) -> usize {
    let mut length = 0;
    while length < bytes.len() && bytes[length] != b'"' {
        length += if bytes[length] == b'\\' { 2 } else { 1 };
    }
    length.min(bytes.len())
}
