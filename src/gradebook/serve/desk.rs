//! What one marker's server remembers when it is started again: its port, and what was typed and not saved.

use super::form::Fields;
use crate::gradebook::results::Store;
use crate::util::error::{OrTrouble, Trouble};
use crate::util::files::{self, Format};
use serde::{Deserialize, Serialize};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

/// Holds nothing that belongs in git.
pub const FOLDER: &str = "desks";

pub struct Desk(PathBuf);

#[derive(Serialize, Deserialize)]
struct Port {
    schema: u32,
    port: u16,
}

impl Format for Port {
    const SCHEMA: u32 = 1;
}

#[derive(Serialize, Deserialize)]
pub struct Draft {
    schema: u32,
    pub student: String,
    pub form: Fields,
}

impl Format for Draft {
    const SCHEMA: u32 = 1;
}

/// Any text as the name of a file.
pub fn hashed_name(text: &str) -> String {
    blake3::hash(text.as_bytes()).to_hex()[..16].to_owned()
}

pub fn remove(path: &Path) -> Result<(), Trouble> {
    match std::fs::remove_file(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        other => other.or_trouble(format_args!("remove {}", path.display())),
    }
}

impl Desk {
    pub fn of(store: &Store, marker: &str) -> Self {
        Self(store.bookkeeping(FOLDER).join(hashed_name(marker)))
    }

    /// A browser keeps what it could not send by port, so a server takes the same one again if it can.
    pub fn port(&self) -> Option<u16> {
        Some(files::read::<Port>(&self.0.join("port.json")).ok()??.port)
    }

    pub fn open(&self, port: u16) -> Result<(), Trouble> {
        files::write_derived(&self.0.with_file_name(".gitignore"), b"*\n")?;
        files::write_derived(&self.0.join("port.json"), &files::json(&Port { schema: Port::SCHEMA, port })?)
    }

    fn path(&self, student: &str) -> PathBuf {
        self.0.join("drafts").join(format!("{}.json", hashed_name(student)))
    }

    pub fn draft(&self, student: &str) -> Option<Fields> {
        Some(files::read::<Draft>(&self.path(student)).ok()??.form)
    }

    /// Those who have a draft, by id.
    pub fn students(&self) -> Vec<String> {
        let paths = files::list(&self.0.join("drafts")).unwrap_or_default();
        let mut students =
            Vec::from_iter(paths.iter().filter_map(|path| Some(files::read::<Draft>(path).ok()??.student)));
        students.sort();
        students
    }

    /// A form in which nothing is changed removes the draft. One that was typed before the draft does nothing.
    pub fn keep(&self, student: &str, form: &Fields) -> Result<(), Trouble> {
        let typed_at = |form: &Fields| form.get("typed_at")?.parse::<u64>().ok();
        let kept_at = self.draft(student).as_ref().and_then(typed_at);
        let subjects = form.subjects();
        if kept_at.zip(typed_at(form)).is_some_and(|(kept, typed)| typed < kept) {
            Ok(())
        } else if subjects.is_empty() {
            self.discard(student)
        } else {
            let draft = Draft { schema: Draft::SCHEMA, student: student.into(), form: form.only(&subjects) };
            files::write(&self.path(student), &files::json(&draft)?)
        }
    }

    pub fn discard(&self, student: &str) -> Result<(), Trouble> {
        remove(&self.path(student))
    }
}
