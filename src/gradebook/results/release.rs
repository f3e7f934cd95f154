//! `released.json`: the result that a student was told, and every change to it since.

mod reason;

use super::{Store, sources};
use crate::gradebook::gate::{self, Purpose, Since};
use crate::model::result::{Graded, Held, Open};
use crate::model::snapshot::Snapshot;
use crate::util::error::Trouble;
use crate::util::files::{self, Format};
use serde::{Deserialize, Serialize};

pub(super) const FILE: &str = "released.json";

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Released {
    pub schema: u32,
    pub by: String,
    pub at: jiff::Timestamp,
    /// When `result` last became another, if only in a comment.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    revised: Option<jiff::Timestamp>,
    pub changes: Vec<Change>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub overrides: Vec<Override>,
    /// The change that the instructor has turned down.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    declined: Option<Points>,
    /// The digest of the archived source.
    pub source: Option<String>,
    pub result: Graded,
}

impl Format for Released {
    const SCHEMA: u32 = 1;
}

/// The points in all, their maximum, and each criterion's with whether it is open.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
struct Points(f64, f64, Vec<(String, f64, bool)>);

impl Points {
    fn of(graded: &Graded) -> Self {
        let criteria = graded.criteria.iter().map(|one| (one.id.clone(), one.points, one.status.is_open()));
        Self(graded.points, graded.max_points, criteria.collect())
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Change {
    pub from: f64,
    pub to: f64,
    pub reason: String,
    pub by: String,
    pub at: jiff::Timestamp,
}

/// A release with `--anyway` or `--keep`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Override {
    pub open: Vec<Open>,
    pub by: String,
    pub at: jiff::Timestamp,
}

/// A result as it was released, without the comments that were written since.
pub struct Frozen {
    pub result: Graded,
    pub changes: Vec<Change>,
    /// The files as they were handed in.
    pub source: Option<Snapshot>,
    pub first: jiff::Timestamp,
    /// Tells which of two copies of the folder has the later release.
    pub revised: jiff::Timestamp,
}

#[derive(Clone, Copy)]
pub struct Request<'a> {
    pub by: &'a str,
    /// A result that was frozen before takes other points only with a reason.
    pub reason: Option<&'a str>,
    /// The released points stand against a change.
    pub keep: bool,
    pub anyway: bool,
    /// The student was named, so a reason also takes a change that was turned down.
    pub is_named: bool,
}

impl Store {
    /// Freezes a student's result and returns what counts, or else says what is open about it.
    pub fn release(&self, student: &str, request: Request) -> Result<Result<Graded, Vec<Open>>, Trouble> {
        let _lock = self.lock(student)?;
        let record = self.required(student)?;
        if !record.damaged.is_empty() {
            return Ok(Err(vec![Open::Damaged]));
        }
        let (latest, source) = (self.latest_of(&record), record.automatic.source.clone());
        let (by, at) = (request.by.to_owned(), jiff::Timestamp::now());
        let open = gate::grade(&latest, Purpose::Final).err();
        let since = record.released.as_ref().map(|released| released.since(&latest));
        let differs = since.is_some_and(|since| since != Since::Same);
        let stays = if differs {
            request.reason.is_none() || since == Some(Since::Kept) && !request.is_named
        } else {
            open.is_some() && !request.anyway
        };
        if let Some(mut released) = record.released.clone().filter(|_| stays) {
            // Points out of another maximum would give the class two.
            if request.keep && since == Some(Since::Changed) && latest.max_points == released.result.max_points {
                released.declined = Some(Points::of(&latest));
                released.overrides.push(Override { open: vec![Open::ChangeHeld], by, at });
                files::write(&self.folder(student)?.join(FILE), &files::json(&released)?)?;
            }
            // The reports are written again, unless they may go to the wrong person.
            let counting = self.publish(student)?;
            let is_in_doubt = |open: &Open| match open {
                Open::ChangeHeld => latest.digest != counting.digest || request.keep,
                _ => matches!(open, Open::NotInClass | Open::Outdated),
            };
            let open = &counting.scoring.open;
            return Ok(if open.iter().any(is_in_doubt) { Err(open.clone()) } else { Ok(counting) });
        }
        if let Some(open) = open.clone().filter(|_| !request.anyway) {
            return Ok(Err(open));
        }
        let (changes, overrides, result) = (Vec::new(), Vec::new(), latest.clone());
        let first = Released {
            schema: Released::SCHEMA,
            by: by.clone(),
            at,
            revised: None,
            changes,
            overrides,
            declined: None,
            source: None,
            result,
        };
        let mut released = record.released.unwrap_or(first);
        if let Some(reason) = request.reason.filter(|_| differs) {
            let (from, to) = (released.result.points, latest.points);
            released.changes.push(Change { from, to, reason: reason.into(), by: by.clone(), at });
        }
        // Both have then been through JSON, which can move a number's last digit.
        let stored = files::json(&latest).ok().and_then(|bytes| serde_json::from_slice::<Graded>(&bytes).ok());
        if released.result != latest && stored.is_none_or(|stored| stored != released.result) {
            // Another marker's clock may be ahead.
            let next = released.revised_at().checked_add(jiff::SignedDuration::from_millis(1));
            released.revised = Some(next.map_or(at, |next| next.max(at)));
        }
        released.overrides.extend(open.map(|open| Override { open, by, at }));
        files::write(
            &self.folder(student)?.join(FILE),
            &files::json(&Released { result: latest, source, declined: None, ..released })?,
        )?;
        self.publish(student).map(Ok)
    }

    /// The changes since the release; `None` before it.
    pub fn changes(&self, student: &str) -> Result<Option<Vec<Change>>, Trouble> {
        Ok(self.required(student)?.released.map(|released| released.changes))
    }

    /// What was last released to a student. Whether it may still leave is the gate's to say.
    pub fn frozen(&self, student: &str) -> Result<Option<Frozen>, Trouble> {
        let record = self.required(student)?;
        let latest = self.latest_of(&record);
        let folder = self.folder(student)?;
        Ok(record.released.map(|released| Frozen {
            result: released.holding(&latest),
            source: released.source.as_deref().and_then(|digest| sources::load(&folder, digest)),
            first: released.at,
            revised: released.revised_at(),
            changes: released.changes,
        }))
    }

    pub fn overrides(&self, student: &str) -> Result<Vec<Override>, Trouble> {
        Ok(self.required(student)?.released.map(|released| released.overrides).unwrap_or_default())
    }

    pub(super) fn released(&self, student: &str) -> Result<Option<Released>, Trouble> {
        Ok(files::read(&self.folder(student)?.join(FILE))?)
    }
}

impl Released {
    fn revised_at(&self) -> jiff::Timestamp {
        self.changes.iter().map(|change| change.at).chain(self.revised).fold(self.at, Ord::max)
    }

    /// Whether `--anyway` has ended this wait for later work.
    pub fn has_ended(&self, wait: Open) -> bool {
        wait.is_a_wait() && self.overrides.iter().any(|it| it.open.contains(&wait))
    }

    pub fn since(&self, latest: &Graded) -> Since {
        match Points::of(latest) {
            points if points == Points::of(&self.result) => Since::Same,
            points if self.declined.as_ref() == Some(&points) => Since::Kept,
            _ => Since::Changed,
        }
    }

    /// The released result, saying what it would become.
    pub fn holding(&self, latest: &Graded) -> Graded {
        let Graded { student, name, identity, .. } = latest.clone();
        let mut frozen = Graded { student, name, identity, ..self.result.clone() };
        let is_held = latest.scoring.damaged.is_empty() && self.since(latest) == Since::Changed;
        let submission = latest.submission.clone().filter(|_| latest.submission != frozen.submission).map(Box::new);
        frozen.scoring.held = is_held.then_some(Held { points: latest.points, submission });
        frozen.scoring.damaged.clone_from(&latest.scoring.damaged);
        frozen.scoring.failed_regrade = latest.scoring.failed_regrade.clone();
        frozen
    }
}
