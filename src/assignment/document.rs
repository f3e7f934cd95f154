//! A TOML file of the course, whose mistakes are reported with file, line and remedy.

use crate::util::error::Error;
use serde::de::DeserializeOwned;
use toml::de::{DeTable, DeValue};

/// The newest version of the assignment, rubric and verdict formats.
const VERSION: i64 = 1;

pub struct Document {
    name: String,
    pub(super) text: String,
}

/// A mistake that the types alone do not rule out.
#[derive(Debug)]
pub struct Mistake {
    /// The keys and indexes that lead to the wrong value.
    path: Vec<String>,
    what: String,
    remedy: String,
}

impl Mistake {
    pub fn new(path: &[&str], what: impl Into<String>, remedy: impl Into<String>) -> Self {
        Self { path: path.iter().map(|&key| key.to_owned()).collect(), what: what.into(), remedy: remedy.into() }
    }

    pub fn unknown<'a>(path: &[&str], kind: &str, name: &str, known: impl IntoIterator<Item = &'a str>) -> Self {
        Self::new(
            path,
            format!("there is no {kind} `{name}`"),
            suggestion(name, &known.into_iter().collect::<Vec<_>>()),
        )
    }

    /// The same mistake, with its path continued from `parent`.
    pub fn under(mut self, parent: &[&str]) -> Self {
        self.path.splice(0..0, parent.iter().map(|&key| key.to_owned()));
        self
    }
}

fn suggestion(name: &str, known: &[&str]) -> String {
    let closest = known.iter().min_by_key(|candidate| strsim::osa_distance(name, candidate));
    match closest {
        None => "define it first".to_owned(),
        Some(close) if strsim::osa_distance(&name.to_lowercase(), close) <= name.len() / 3 => {
            format!("did you mean `{close}`?")
        }
        Some(_) => format!("use one of {}", known.join(", ")),
    }
}

impl Document {
    pub fn new(name: impl Into<String>, bytes: &[u8]) -> Self {
        Self { name: name.into(), text: crate::util::text::decode(bytes).replace("\r\n", "\n").replace('\r', "\n") }
    }

    pub fn parse<T: DeserializeOwned>(&self) -> Result<T, Error> {
        T::deserialize(toml::de::Deserializer::from(self.table()?)).map_err(|error| self.rejected(&error, &[]))
    }

    /// All but the format's version, which is checked.
    pub(super) fn table(&self) -> Result<toml::Spanned<DeTable<'_>>, Error> {
        let mut table = DeTable::parse(&self.text).map_err(|error| self.rejected(&error, &[]))?;
        let version = table.get_mut().remove("version");
        let number = version.as_ref().and_then(|value| value.get_ref().as_integer()?.as_str().parse::<i64>().ok());
        let at = version.as_ref().map_or(0, |value| value.span().start);
        match number {
            Some(1..=VERSION) => Ok(table),
            Some(newer) if newer > VERSION => {
                Err(self.error(at, &format!("format version {newer} is newer than this grade"), "upgrade grade"))
            }
            _ if version.is_some() => Err(self.error(
                at,
                "this is no format version",
                &format!("write `version = {VERSION}`, without quotes"),
            )),
            _ => {
                Err(self.error(at, "the file names no format version", &format!("begin it with `version = {VERSION}`")))
            }
        }
    }

    pub fn explain(&self, mistake: Mistake) -> Error {
        let mut at = 0;
        if let Ok(table) = DeTable::parse(&self.text) {
            let root = DeValue::Table(table.into_inner());
            let mut value = &root;
            for key in &mistake.path {
                let Some(inner) = value.get(key.as_str()).or_else(|| value.get(key.parse::<usize>().ok()?)) else {
                    break;
                };
                (at, value) = (inner.span().start, inner.get_ref());
            }
        }
        self.error(at, &mistake.what, &mistake.remedy)
    }

    /// `other_keys` are allowed at the place of the error too, though its type does not know them.
    pub(super) fn rejected(&self, error: &toml::de::Error, other_keys: &[&str]) -> Error {
        let (message, at) = (error.message(), error.span().map_or(0, |span| span.start));
        let line = self.text.lines().nth(self.line_at(at)).unwrap_or_default();
        let outside_text = line.split(['"', '\'', '#']).next().unwrap_or_default();
        if let Some(blank) =
            outside_text.chars().find(|c| !c.is_ascii() && (c.is_whitespace() || "\u{200b}\u{feff}".contains(*c)))
        {
            let what = format!("this line has an invisible character, U+{:04X}", u32::from(blank));
            return self.error(at, &what, "type the line again, with plain spaces");
        }
        let quoted: Vec<&str> = message.split('`').skip(1).step_by(2).collect();
        match quoted.split_first() {
            Some((name, known)) if message.starts_with("unknown ") => {
                let what =
                    message.split(", expected").next().unwrap_or(message).replace("unknown field", "unknown key");
                self.error(
                    at,
                    &what.replace("unknown variant", "unknown value"),
                    &suggestion(name, &[known, other_keys].concat()),
                )
            }
            Some((name, _)) if message.starts_with("missing field") => {
                self.error(at, &format!("`{name}` is missing"), &format!("add `{name} = ...` here"))
            }
            _ if message.starts_with("invalid type: map, expected a sequence") => self.error(
                at,
                "this is one table, where a list belongs",
                "write its heading as [[...]], or put it in [ ]",
            ),
            _ if message.starts_with("in the formula") => self.error(
                at,
                message,
                "a formula has numbers, names, + - * / %, brackets and functions such as ceil()",
            ),
            _ if message.starts_with("invalid value: integer") => {
                self.error(at, "this number is out of range", "write a whole number that is not negative, nor huge")
            }
            _ => self.error(
                at,
                message,
                "write text in straight double quotes, and numbers without quotes and with a decimal point",
            ),
        }
    }

    fn line_at(&self, at: usize) -> usize {
        self.text.bytes().take(at).filter(|&byte| byte == b'\n').count()
    }

    fn error(&self, at: usize, what: &str, remedy: &str) -> Error {
        let line = self.line_at(at);
        let source = self.text.lines().nth(line).unwrap_or_default();
        Error::usage(format!("{}:{}: {what}\n  {1} | {source}\n  remedy: {remedy}", self.name, line + 1))
    }
}
