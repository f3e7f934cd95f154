//! The options of every command that works on a folder of results.

use crate::assignment::{Assignment, Catalog};
use crate::gradebook::report::{Reports, escape};
use crate::gradebook::results::Store;
use crate::judge::RULES;
use crate::util::error::{Error, OrTrouble};
use std::io::{ErrorKind, Write};
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct ResultsFolder {
    /// The folder of results, such as grades/04
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// The course's folder [default: the one that the results were graded for]
    #[arg(long, value_name = "DIR")]
    course: Option<PathBuf>,
}

impl ResultsFolder {
    /// Its results are held against the course that they were graded for, unless `--course` names another.
    pub fn store(&self) -> Result<Store, Error> {
        let (store, assignment, course) = self.locate()?;
        store.for_course(course.as_deref(), &assignment)
    }

    /// For a release or an export.
    pub fn store_for_leaving(&self) -> Result<Store, Error> {
        let (store, assignment, course) = self.locate()?;
        store.for_leaving(course.as_deref(), &assignment)
    }

    /// Refuses a course that nobody has named and that may have come with a clone, before a token is sent for it.
    pub fn check_is_own(&self) -> Result<(), Error> {
        let found = self.locate()?.2.filter(|_| self.course.is_none());
        found.map_or(Ok(()), |folder| crate::intake::course::check_is_own(&folder))
    }

    pub fn reports(&self) -> Result<Reports, Error> {
        Reports::new(self.catalog()?.templates().as_deref())
    }

    /// The assignment that a stored result names.
    pub fn assignment(&self, id: &str) -> Result<Assignment, Error> {
        let hint =
            |error| Error::usage(format!("{error}\n  note: --course names the folder with the course's assignments"));
        self.catalog()?.assignment(id).map_err(hint)
    }

    /// `None` for the built-in course.
    pub fn course_folder(&self) -> Result<Option<PathBuf>, Error> {
        Ok(self.locate()?.2)
    }

    fn catalog(&self) -> Result<Catalog, Error> {
        Catalog::open_or_built_in(self.locate()?.2.as_deref(), RULES)
    }

    fn locate(&self) -> Result<(Store, String, Option<PathBuf>), Error> {
        let store = Store::existing(&self.out)?;
        let assignment = store.assignment()?.unwrap_or_default();
        let course = self.course.clone().map_or_else(|| store.course_folder(&assignment), |named| Ok(Some(named)))?;
        Ok((store, assignment, course))
    }
}

#[derive(clap::Args)]
pub struct Marker {
    /// The name that is recorded [default: git's user.name, or the login]
    #[arg(long, value_name = "NAME", env = "GRADE_MARKER")]
    by: Option<String>,
}

impl Marker {
    pub fn name(&self) -> String {
        let in_git = || git2::Config::open_default().ok()?.get_string("user.name").ok();
        let login = || ["USER", "LOGNAME"].into_iter().find_map(|name| std::env::var(name).ok());
        let name = self.by.clone().or_else(in_git).or_else(login).filter(|name| !name.trim().is_empty());
        name.unwrap_or_else(|| format!("user {}", rustix::process::getuid().as_raw()))
    }
}

/// Writes to standard output. A reader that stops early, as `head` does, is no error.
pub fn print(bytes: &[u8]) -> Result<(), Error> {
    write_out(std::io::stdout().lock(), bytes)
}

/// Prints a rendered report, with its styles if they are wanted.
pub fn show(report: &str) -> Result<(), Error> {
    write_out(anstream::stdout().lock(), report.as_bytes())
}

fn write_out(mut out: impl Write, bytes: &[u8]) -> Result<(), Error> {
    match out.write_all(bytes).and_then(|()| out.flush()) {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        written => Ok(written.or_trouble("write to standard output")?),
    }
}

/// Prints a line that may hold student text.
pub fn say(line: &str) -> Result<(), Error> {
    print(escape::without_workflow_commands(&(escape::plain(line) + "\n")).as_bytes())
}

pub fn warn(warning: &str) {
    anstream::eprintln!("warning: {}", escape::without_workflow_commands(&escape::plain(warning)));
}
