//! What an export format says about itself, and what its writer is given.

use super::{FORMATS, Options};
use crate::gradebook::gate::Outgoing;
use crate::gradebook::report::student::as_graded;
use crate::gradebook::results::Store;
use crate::model::result::Graded;
use crate::model::snapshot::Snapshot;
use crate::util::error::Error;
use clap::builder::PossibleValue;
use std::collections::BTreeMap;
use std::ffi::OsString;

#[derive(Clone, Copy)]
pub struct Format {
    /// Its value of `--format`.
    pub name: &'static str,
    pub help: &'static str,
    /// Those of `grade export` that not every format takes. The command gets them from here.
    pub flags: &'static [Flag],
    pub reader: Reader,
    pub write: Writer,
}

/// It adds to the list what the instructor must know before uploading the bytes.
pub type Writer = fn(&Request, &mut Vec<String>) -> Result<Vec<u8>, Error>;

/// Who takes the export, which decides when a result has a grade.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reader {
    Person,
    /// A learning management system's gradebook, where a number is the student's grade.
    Lms,
    /// It records the automatic part with nobody watching, and takes a failing exit status for a broken grader.
    Autograder,
}

#[derive(PartialEq, Eq)]
pub struct Flag {
    /// Without the dashes.
    pub name: &'static str,
    /// What the help calls its value, if it takes one.
    pub value: Option<&'static str>,
    pub help: &'static str,
}

/// The flags that were given, by name. One that takes no value has an empty one.
pub type Flags = BTreeMap<&'static str, OsString>;

pub struct Request<'a> {
    /// The students' view of their results. A format must give no number where `grade` is an error.
    pub class: &'a [Outgoing],
    pub options: &'a Options,
    /// The same results as markers see them, hidden cases and all.
    pub(super) marked: &'a [Graded],
    pub(super) store: &'a Store,
}

impl Request<'_> {
    pub fn flag(&self, flag: &Flag) -> Option<&OsString> {
        self.options.flags.get(flag.name)
    }

    /// For a format that holds one student.
    pub fn only(&self) -> Result<&Outgoing, Error> {
        let complaint = format!("this format holds one student of the {}; name one with --student", self.class.len());
        if let [one] = self.class { Ok(one) } else { Err(Error::usage(complaint)) }
    }

    /// The files that a result's lines refer to.
    pub fn source(&self, graded: &Graded) -> Option<Snapshot> {
        let handed_in = self.store.snapshot(&graded.student)?;
        Some(as_graded(graded, &handed_in)?.into_owned())
    }
}

impl Format {
    /// Refuses a flag that is only for other formats.
    pub fn check(&self, flags: &Flags) -> Result<(), Error> {
        let takes = |format: &Self, name: &str| format.flags.iter().any(|flag| flag.name == name);
        let Some(name) = flags.keys().find(|name| !takes(self, name)) else { return Ok(()) };
        let owners = Vec::from_iter(FORMATS.iter().filter(|format| takes(format, name)).map(|format| format.name));
        let plural = if owners.len() == 1 { "" } else { "s" };
        Err(Error::usage(format!("--{name} belongs to the format{plural} {}", owners.join(" and "))))
    }
}

impl clap::ValueEnum for Format {
    fn value_variants<'a>() -> &'a [Self] {
        FORMATS
    }

    fn to_possible_value(&self) -> Option<PossibleValue> {
        Some(PossibleValue::new(self.name).help(self.help))
    }
}
