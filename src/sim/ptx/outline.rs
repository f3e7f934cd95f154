//! What the simulator reads of a module's items: variables, function heads and file names.

use super::lexer::{Lexer, Token};
use super::{Declaration, Module, unescape};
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
        let module = Module::parse(text);
        let files = module.files.iter().map(|(&number, path)| (number.into(), unescape(path))).collect();
        let mut outline = Self { files, ..Self::default() };
        for item in &module.items {
            let Some(keyword) = item.keyword else { continue };
            if !item.is_function {
                outline.variables.extend(Declaration::parse_statement(&mut Lexer::new(text, keyword))?);
            } else if item.is_definition {
                outline.functions.push(Function::parse(&mut Lexer::new(text, keyword))?);
            }
        }
        module.error.map_or(Ok(outline), Err)
    }
}

impl Function {
    /// Reads the head of one that has a body.
    pub(super) fn parse(lexer: &mut Lexer) -> Result<Self, Unsupported> {
        let list = |lexer: &mut Lexer| if lexer.eat(b'(') { lexer.list(b')', Declaration::parse) } else { Ok(vec![]) };
        let is_kernel = lexer.advance() == Token::Word(".entry");
        let (results, name, params) = (list(lexer)?, lexer.word()?.into(), list(lexer)?);
        let mut function = Self { name, is_kernel, results, params, ..Self::default() };
        while lexer.token != Token::Mark(b'{') {
            match lexer.advance() {
                Token::End => return Err(lexer.unexpected()),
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
        Ok(function)
    }
}
