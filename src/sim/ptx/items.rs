//! Cuts a module into its top-level items. The linker, the runtime and the simulator all start from these.

use super::Declaration;
use super::lexer::{Lexer, Token};
use crate::sim::Unsupported;
use std::collections::BTreeMap;

#[derive(Debug, Default)]
pub struct Module<'a> {
    /// `.version`, `.target` and `.address_size`.
    pub preamble: Vec<&'a str>,
    pub items: Vec<Item<'a>>,
    /// The paths as they are written. See [`unescape`].
    pub files: BTreeMap<u32, &'a str>,
    /// The lines of `.debug_str`, which name inlined functions.
    pub strings: Vec<&'a str>,
    /// Why the rest of the text could not be read.
    pub(super) error: Option<Unsupported>,
}

/// A function, a kernel or a variable.
#[derive(Debug, Clone, Copy, Default)]
pub struct Item<'a> {
    pub name: &'a str,
    pub text: &'a str,
    /// A kernel is one too.
    pub is_function: bool,
    pub is_kernel: bool,
    pub is_definition: bool,
    /// Where in the module its `.entry`, `.func` or state space stands.
    pub(super) keyword: Option<usize>,
}

impl<'a> Module<'a> {
    pub fn parse(ptx: &'a str) -> Self {
        let (mut module, mut lexer) = (Self::default(), Lexer::new(ptx, 0));
        while lexer.token != Token::End && module.error.is_none() {
            module.error = module.add(&mut lexer).err();
        }
        module
    }

    fn add(&mut self, lexer: &mut Lexer<'a>) -> Result<(), Unsupported> {
        let start = lexer.start();
        match lexer.token {
            Token::Word(".version" | ".target" | ".address_size") => {
                lexer.advance();
                lexer.word()?;
                while lexer.eat(b',') {
                    lexer.word()?;
                }
                self.preamble.push(lexer.text_since(start));
            }
            Token::Word(".file") => {
                lexer.advance();
                if let (Ok(number), Token::Text(path)) = (lexer.integer()?.try_into(), lexer.advance()) {
                    self.files.insert(number, path);
                }
            }
            Token::Word(".section") => {
                lexer.skip_braces()?;
                let lines = lexer.text_since(start).lines().skip(1);
                self.strings.extend(lines.filter(|line| !["{", "}"].contains(&line.trim())));
            }
            Token::Word(word) if word.starts_with('.') => self.items.push(Item::parse(lexer)?),
            _ => drop(lexer.advance()),
        }
        Ok(())
    }

    /// What other modules can refer to.
    pub fn exports(&self) -> impl Iterator<Item = &Item<'a>> {
        self.items.iter().filter(|item| item.is_definition && !item.is_local())
    }

    /// What other modules must define.
    pub fn imports(&self) -> impl Iterator<Item = &'a str> {
        const BUILT_IN: &[&str] = &["vprintf", "malloc", "free", "__assertfail"];
        let external = self
            .items
            .iter()
            .filter(|item| item.text.starts_with(".extern") && !item.text.starts_with(".extern .shared"));
        external.map(|item| item.name).filter(|name| !BUILT_IN.contains(name))
    }
}

impl<'a> Item<'a> {
    fn parse(lexer: &mut Lexer<'a>) -> Result<Self, Unsupported> {
        let (mut item, start, mut depth) = (Self::default(), lexer.start(), 0);
        while !lexer.eat(b';') {
            match lexer.token {
                Token::End => return Err(lexer.unexpected()),
                Token::Mark(b'{') if item.is_function => {
                    lexer.skip_braces()?;
                    return Ok(Self { text: lexer.text_since(start), is_definition: true, ..item });
                }
                Token::Word(".pragma") if item.is_function => {
                    lexer.skip_past(b';');
                    continue;
                }
                Token::Word(word @ (".entry" | ".func")) => {
                    (item.is_function, item.is_kernel, item.keyword) = (true, word == ".entry", Some(lexer.start()));
                }
                Token::Word(word) if item.keyword.is_none() && Declaration::starts(word) => {
                    item.keyword = Some(lexer.start());
                }
                // A function's name follows its result, which is in brackets.
                Token::Mark(b'(') => depth += 1,
                Token::Mark(b')') => depth -= 1,
                Token::Word(word)
                    if item.name.is_empty() && depth == 0 && !word.starts_with('.') && !lexer.at_number() =>
                {
                    item.name = word;
                }
                _ => {}
            }
            lexer.advance();
        }
        let text = lexer.text_since(start);
        Ok(Self { text, is_definition: !item.is_function && !text.starts_with(".extern"), ..item })
    }

    pub fn is_local(&self) -> bool {
        ![".extern", ".visible", ".weak", ".common"].iter().any(|linkage| self.text.starts_with(linkage))
    }
}

pub fn is_word_letter(letter: char) -> bool {
    letter.is_ascii_alphanumeric() || "_$%.".contains(letter)
}

pub fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|letter| !is_word_letter(letter)).filter(|word| !word.is_empty())
}

/// nvcc writes the bytes of a path that are not ASCII as octal escapes.
pub fn unescape(text: &str) -> String {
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

/// A file's number and a line.
pub type Place = (u32, u32);

/// Reads `.loc 2 43 3, function_name f, inlined_at 1 7 48`.
pub fn location(line: &str) -> Option<(Place, Option<Place>)> {
    let place = |text: &str| {
        let mut numbers = words(text).map(|word| word.parse().ok());
        numbers.next()?.zip(numbers.next()?)
    };
    let rest = line.trim_start().strip_prefix(".loc").filter(|rest| rest.starts_with(char::is_whitespace))?;
    Some((place(rest)?, rest.split_once("inlined_at").and_then(|(_, caller)| place(caller))))
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    #[test]
    fn items_have_names_and_linkage() {
        let ptx = ".version 9.0\n\t// .globl k\n.extern .func  (.param .b32 r) g\n(\n\t.param .b32 a\n)\n;\n\
            .extern .shared .align 4 .b8 tile[];\n.global .align 1 .b8 $str[2] = {97};\n\
            .visible .entry k(\n\t.param .u64 p\n)\n{\n\t{ // call }\n\tret;\n\t}\n}\n.weak .func f()\n{\n}\n\t.file\t1 \"/a//b.cu\"\n";
        let module = Module::parse(ptx);
        assert_eq!(module.items.iter().map(|item| item.name).collect::<Vec<_>>(), ["g", "tile", "$str", "k", "f"]);
        assert_eq!(module.imports().collect::<Vec<_>>(), ["g"]);
        assert_eq!(module.exports().map(|item| item.name).collect::<Vec<_>>(), ["k", "f"]);
        assert_eq!(
            (&module.preamble[..], module.items[2].text),
            (&[".version 9.0"][..], ".global .align 1 .b8 $str[2] = {97};")
        );
        assert_eq!(module.files[&1], "/a//b.cu");
        assert_eq!(location("\t.loc\t2 43 3, function_name f, inlined_at 1 7 48"), Some(((2, 43), Some((1, 7)))));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn items_lie_within_the_text(text in r#"(\.file|\.func|\.extern|\.section|//|[{}();=\["\n é1a]){0,60}"#) {
            prop_assert!(Module::parse(&text).items.iter().all(|item| text.contains(item.text) && item.text.contains(item.name)));
        }
    }
}
