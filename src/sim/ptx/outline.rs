//! The top level of a module: variables, function heads and file names.

use super::Declaration;
use super::lexer::{Lexer, Token};
use crate::sim::Unsupported;

#[derive(Debug, Default)]
pub struct Outline {
    pub variables: Vec<Declaration>,
    /// Only those that have a body.
    pub functions: Vec<Function>,
    pub files: Vec<(u64, String)>,
}

#[derive(Debug, Default)]
pub struct Function {
    pub name: String,
    pub is_kernel: bool,
    pub results: Vec<Declaration>,
    pub params: Vec<Declaration>,
    pub max_threads: Option<u32>,
    /// Where the text after the opening brace starts.
    pub(super) body: usize,
}

impl Outline {
    pub fn parse(text: &str) -> Result<Self, Unsupported> {
        let (mut outline, mut lexer) = (Self::default(), Lexer::new(text, 0));
        loop {
            match lexer.token {
                Token::End => return Ok(outline),
                Token::Word(".entry" | ".func") => outline.functions.extend(Function::parse(&mut lexer)?),
                Token::Word(word) if Declaration::starts(word) => {
                    outline.variables.extend(Declaration::parse_statement(&mut lexer)?);
                }
                Token::Word(".file") => {
                    lexer.advance();
                    if let (number, Token::Text(path)) = (lexer.integer()?, lexer.advance()) {
                        outline.files.push((number, unescape(path)));
                    }
                }
                Token::Mark(b'{') => lexer.skip_braces()?,
                _ => drop(lexer.advance()),
            }
        }
    }
}

impl Function {
    fn parse(lexer: &mut Lexer) -> Result<Option<Self>, Unsupported> {
        let list = |lexer: &mut Lexer| if lexer.eat(b'(') { lexer.list(b')', Declaration::parse) } else { Ok(vec![]) };
        let is_kernel = lexer.advance() == Token::Word(".entry");
        let (results, name, params) = (list(lexer)?, lexer.word()?.into(), list(lexer)?);
        let mut function = Self { name, is_kernel, results, params, ..Self::default() };
        while lexer.token != Token::Mark(b'{') {
            match lexer.advance() {
                Token::Mark(b';') | Token::End => return Ok(None),
                Token::Word(".pragma") => lexer.skip_past(b';'),
                Token::Word(".maxntid" | ".reqntid") => {
                    let mut threads = lexer.integer()?;
                    while lexer.eat(b',') {
                        threads = threads.saturating_mul(lexer.integer()?);
                    }
                    function.max_threads = threads.try_into().ok();
                }
                _ => {}
            }
        }
        function.body = lexer.position();
        lexer.skip_braces().map(|()| Some(function))
    }
}

/// nvcc writes the bytes of a path that are not ASCII as octal escapes.
fn unescape(text: &str) -> String {
    let (mut bytes, mut rest) = (Vec::new(), text.as_bytes());
    loop {
        let (byte, length) = match *rest {
            [] => return String::from_utf8_lossy(&bytes).into_owned(),
            [b'\\', a @ b'0'..=b'3', b @ b'0'..=b'7', c @ b'0'..=b'7', ..] => ((a & 7) << 6 | (b & 7) << 3 | c & 7, 4),
            [b'\\', byte, ..] => (byte, 2),
            [byte, ..] => (byte, 1),
        };
        bytes.push(byte);
        rest = &rest[length..];
    }
}
