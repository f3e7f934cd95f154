//! The folder through which the submitting process and its tasks talk. Hand-ins go by their number in the class.

use crate::gradebook::results::sources;
use crate::intake::source::NotFetched;
use crate::model::snapshot::{Snapshot, Unread};
use crate::util::error::{Error, OrTrouble, Trouble};
use crate::util::files::{self, Format};
use crate::workflow::pipeline::{Label, Pipeline};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

const SETTINGS: &str = "settings";
const MISTAKE: &str = "mistake";

pub struct Spool {
    folder: PathBuf,
}

#[derive(Serialize, Deserialize)]
struct Message<T> {
    schema: u32,
    body: T,
}

impl<T: DeserializeOwned> Format for Message<T> {
    const SCHEMA: u32 = 1;
}

#[derive(Serialize, Deserialize)]
struct TaskInput {
    label: Label,
    fetched: Result<Archived, NotFetched>,
}

/// A snapshot whose files lie in an archive beside it.
#[derive(Serialize, Deserialize)]
struct Archived {
    digest: String,
    commit: Option<String>,
    git_ref: Option<String>,
    notes: Vec<String>,
    #[serde(default)]
    unread: BTreeMap<String, Unread>,
    #[serde(default)]
    borrowed: BTreeSet<String>,
}

impl Spool {
    pub fn at(folder: &Path) -> Self {
        Self { folder: folder.to_owned() }
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    fn put(&self, name: &str, body: impl Serialize) -> Result<(), Trouble> {
        files::write(&self.folder.join(name), &files::json(&Message { schema: Message::<()>::SCHEMA, body })?)
    }

    fn get<T: DeserializeOwned>(&self, name: &str) -> Result<T, Trouble> {
        let path = self.folder.join(name);
        let gone = || {
            Trouble::new(format!("{} is not there", path.display())).remedy("put --out on a disk that the nodes share")
        };
        files::read::<Message<T>>(&path)?.map(|message| message.body).ok_or_else(gone)
    }

    /// What every task needs to know.
    pub fn put_task_settings(&self, task_settings: &impl Serialize) -> Result<(), Trouble> {
        self.put(SETTINGS, task_settings)
    }

    pub fn task_settings<T: DeserializeOwned>(&self) -> Result<T, Trouble> {
        self.get(SETTINGS)
    }

    pub fn put_hand_in(
        &self,
        number: usize,
        label: Label,
        fetched: Result<Snapshot, NotFetched>,
    ) -> Result<(), Trouble> {
        let fetched = match fetched {
            Ok(snapshot) => {
                let digest = sources::save(&self.folder.join("hand-ins"), &snapshot)?;
                let Snapshot { commit, git_ref, notes, unread, borrowed, .. } = snapshot;
                Ok(Archived { digest, commit, git_ref, notes, unread, borrowed })
            }
            Err(why) => Err(why),
        };
        self.put(&format!("hand-ins/{number}"), TaskInput { label, fetched })
    }

    /// Grades one hand-in and stores its result.
    pub fn grade(&self, number: usize, pipeline: &Pipeline) -> Result<(), Error> {
        let TaskInput { label, fetched } = self.get(&format!("hand-ins/{number}"))?;
        let fetched = match fetched {
            Ok(Archived { digest, commit, git_ref, notes, unread, borrowed }) => {
                let files = sources::load(&self.folder.join("hand-ins"), &digest).ok_or("it is damaged or gone");
                Ok(Snapshot {
                    commit,
                    git_ref,
                    notes,
                    unread,
                    borrowed,
                    ..files.or_trouble("read the spooled hand-in")?
                })
            }
            Err(why) => Err(why),
        };
        let _student = crate::util::log::about_student(label.id());
        label.grade_in_class(pipeline, fetched)
    }

    /// The hand-ins of each task of a round.
    pub(super) fn put_shares(&self, round: usize, shares: &[Vec<usize>]) -> Result<(), Trouble> {
        self.put(&format!("round-{round}"), shares)
    }

    pub fn share(&self, round: usize, task: usize) -> Result<Vec<usize>, Trouble> {
        let shares: Vec<Vec<usize>> = self.get(&format!("round-{round}"))?;
        shares.into_iter().nth(task).ok_or_else(|| Trouble::new(format!("there is no task {task}")))
    }

    pub fn put_done(&self, number: usize) -> Result<(), Trouble> {
        self.put(&format!("done/{number}"), ())
    }

    pub(super) fn done(&self) -> Result<BTreeSet<usize>, Trouble> {
        let markers = files::list(&self.folder.join("done"))?;
        Ok(markers.iter().filter_map(|path| path.file_name()?.to_str()?.parse().ok()).collect())
    }

    /// A mistake in the configuration, which would fail every other task too.
    pub fn put_mistake(&self, message: &str) -> Result<(), Trouble> {
        self.put(MISTAKE, message)
    }

    pub(super) fn mistake(&self) -> Option<String> {
        self.get(MISTAKE).ok()
    }

    pub(super) fn log(&self, round: usize, task: impl std::fmt::Display) -> PathBuf {
        self.folder.join(format!("round-{round}-task-{task}.log"))
    }

    /// Leaves only what tells why a task was lost.
    pub fn keep_only_logs(&self) {
        for copies in ["hand-ins", "done"] {
            let _ = std::fs::remove_dir_all(self.folder.join(copies));
        }
    }
}
