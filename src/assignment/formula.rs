//! Arithmetic over named numbers, as assignment and rubric files write sizes and limits: `ceil(n / 256)`.

use serde::de::{self, Deserialize, Deserializer, Visitor};
use std::collections::BTreeMap;
use std::fmt;

/// The numbers that a formula may name.
pub type Scope = BTreeMap<String, f64>;

#[derive(Debug, Clone, PartialEq)]
pub struct Formula {
    text: String,
    root: Node,
}

#[derive(Debug, Clone, PartialEq)]
enum Node {
    Number(f64),
    Name(String),
    Apply(&'static str, Vec<Node>),
}

const FUNCTIONS: [(&str, usize); 7] =
    [("ceil", 1), ("floor", 1), ("sqrt", 1), ("abs", 1), ("log2", 1), ("min", 2), ("max", 2)];
const OPERATORS: [&[&str]; 2] = [&["+", "-"], &["*", "/", "%"]];
/// Bounds the depth of the tree, and so of the recursion.
const MAX_LENGTH: usize = 500;

impl Formula {
    pub fn parse(text: &str) -> Result<Self, String> {
        if text.len() > MAX_LENGTH {
            return Err(format!("a formula has at most {MAX_LENGTH} characters"));
        }
        let mut parser = Parser { rest: text };
        let root = parser.chain(0)?;
        match parser.rest.trim() {
            "" => Ok(Self { text: text.to_owned(), root }),
            rest => Err(format!("expected one of + - * / % before `{rest}`")),
        }
    }

    /// A name that `scope` lacks gives NaN; loading a file rules that out.
    pub fn value(&self, scope: &Scope) -> f64 {
        self.root.value(scope)
    }

    /// The value as a size.
    pub fn count(&self, scope: &Scope) -> Result<u64, String> {
        let value = self.value(scope);
        if value >= 0.0 && value.fract() == 0.0 && value < 2f64.powi(53) {
            Ok(value as u64)
        } else {
            Err(format!("`{self}` is {value}, which is no size; round a quotient with ceil() or floor()"))
        }
    }

    pub fn names(&self) -> Vec<&str> {
        let (mut names, mut open) = (Vec::new(), vec![&self.root]);
        while let Some(node) = open.pop() {
            match node {
                Node::Number(_) => {}
                Node::Name(name) => names.push(name.as_str()),
                Node::Apply(_, operands) => open.extend(operands),
            }
        }
        names
    }
}

impl Node {
    fn value(&self, scope: &Scope) -> f64 {
        let (operator, operands) = match self {
            Self::Number(value) => return *value,
            Self::Name(name) => return scope.get(name).copied().unwrap_or(f64::NAN),
            Self::Apply(operator, operands) => (*operator, operands),
        };
        let (a, b) = (operands[0].value(scope), operands.get(1).map_or(0.0, |node| node.value(scope)));
        match operator {
            "+" => a + b,
            "-" => a - b,
            "*" => a * b,
            "/" => a / b,
            "%" => a % b,
            "ceil" => a.ceil(),
            "floor" => a.floor(),
            "sqrt" => a.sqrt(),
            "abs" => a.abs(),
            "log2" => a.log2(),
            "min" => a.min(b),
            _ => a.max(b),
        }
    }
}

struct Parser<'a> {
    rest: &'a str,
}

impl<'a> Parser<'a> {
    fn eat(&mut self, token: &str) -> bool {
        self.rest.trim_start().strip_prefix(token).map(|rest| self.rest = rest).is_some()
    }

    fn expect(&mut self, token: &str) -> Result<(), String> {
        self.eat(token).then_some(()).ok_or_else(|| format!("a `{token}` is missing"))
    }

    fn chain(&mut self, level: usize) -> Result<Node, String> {
        let Some(operators) = OPERATORS.get(level) else { return self.operand() };
        let mut left = self.chain(level + 1)?;
        while let Some(operator) = operators.iter().find(|operator| self.eat(operator)) {
            left = Node::Apply(operator, vec![left, self.chain(level + 1)?]);
        }
        Ok(left)
    }

    fn word(&mut self) -> &'a str {
        let text = self.rest.trim_start();
        let number = text.starts_with(|c: char| c.is_ascii_digit());
        let inside = |&(at, c): &(usize, char)| {
            c.is_ascii_alphanumeric() || "_.".contains(c) || (number && c == '-' && text[..at].ends_with('e'))
        };
        let (word, rest) = text.split_at(text.char_indices().take_while(inside).count());
        self.rest = rest;
        word
    }

    fn operand(&mut self) -> Result<Node, String> {
        if self.eat("-") {
            return Ok(Node::Apply("-", vec![Node::Number(0.0), self.operand()?]));
        }
        if self.eat("(") {
            let inner = self.chain(0)?;
            return self.expect(")").map(|()| inner);
        }
        match self.word() {
            "" => Err("expected a number, a name or `(`".to_owned()),
            "PI" => Ok(Node::Number(std::f64::consts::PI)),
            word if word.starts_with(|c: char| c.is_ascii_digit() || c == '.') => {
                word.replace('_', "").parse().map(Node::Number).map_err(|_| format!("`{word}` is no number"))
            }
            word if self.eat("(") => self.call(word),
            word => Ok(Node::Name(word.to_owned())),
        }
    }

    fn call(&mut self, word: &str) -> Result<Node, String> {
        let &(name, arity) = FUNCTIONS.iter().find(|(name, _)| *name == word).ok_or_else(|| {
            format!("there is no function `{word}`; use {}", FUNCTIONS.map(|(name, _)| name).join(", "))
        })?;
        let mut operands = vec![self.chain(0)?];
        while operands.len() < arity {
            self.expect(",")?;
            operands.push(self.chain(0)?);
        }
        self.expect(")").map(|()| Node::Apply(name, operands))
    }
}

impl From<f64> for Formula {
    fn from(value: f64) -> Self {
        Self { text: value.to_string(), root: Node::Number(value) }
    }
}

impl fmt::Display for Formula {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

impl<'de> Deserialize<'de> for Formula {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct NumberOrText;
        impl Visitor<'_> for NumberOrText {
            type Value = Formula;
            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("a number, or a formula in quotes")
            }
            fn visit_i64<E: de::Error>(self, value: i64) -> Result<Formula, E> {
                Ok((value as f64).into())
            }
            fn visit_f64<E: de::Error>(self, value: f64) -> Result<Formula, E> {
                Ok(value.into())
            }
            fn visit_str<E: de::Error>(self, text: &str) -> Result<Formula, E> {
                Formula::parse(text).map_err(|problem| E::custom(format!("in the formula `{text}`: {problem}")))
            }
        }
        deserializer.deserialize_any(NumberOrText)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    fn value(text: &str) -> f64 {
        Formula::parse(text).unwrap().value(&Scope::from([("n".to_owned(), 1025.0)]))
    }

    #[test]
    fn follows_the_rules_of_arithmetic() {
        assert_eq!(value("2 + 3 * 4 - 10 / 2 - 1"), 8.0);
        assert_eq!(value("ceil(n / 256) * -(1 + 1)"), -10.0);
        assert_eq!(value("max(min(n, 4), 3) % 3 + 1_000 + 5e-1"), 1001.5);
        assert_eq!(value("min(9, 1 + max(3, 4)) * 2"), 10.0);
        assert_eq!(value("n - 1 - 24 / 4 / 2 % 2"), 1023.0);
        assert_eq!(Formula::parse("max_blocks * 2").unwrap().names(), ["max_blocks"]);
    }

    #[test]
    fn a_fraction_is_no_size() {
        let problem = Formula::parse("5 / 2").unwrap().count(&Scope::new()).unwrap_err();
        assert!(problem.contains("2.5") && problem.contains("ceil"), "{problem}");
    }

    #[test]
    fn mistakes_are_named() {
        for (text, expected) in [("(n", "`)`"), ("n n", "before `n`"), ("cel(n)", "ceil"), ("n *", "expected a number")]
        {
            assert!(Formula::parse(text).unwrap_err().contains(expected), "{text}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..Default::default() })]
        #[test]
        fn brackets_change_no_formula(text in "[-+*/%(), n1e.é]{0,12}") {
            if let Ok(formula) = Formula::parse(&text) {
                prop_assert_eq!(formula.root, Formula::parse(&format!("({text})")).unwrap().root);
            }
        }
    }
}
