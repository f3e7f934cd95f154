//! One hand-in, from where it lies to its stored result and reports.

use super::examiner::Examiner;
use crate::error::Error;
use crate::report::Reports;
use crate::results::{Graded, Store};
use crate::snapshot::Snapshot;
use crate::source::{self, HandIn, NotFetched, Selection};

pub struct Pipeline<'a> {
    pub examiner: &'a Examiner<'a>,
    pub selection: &'a Selection,
    pub store: &'a Store,
    pub reports: &'a Reports,
}

impl Pipeline<'_> {
    /// Gives what counts, and the files that it is about.
    pub fn grade(&self, hand_in: &HandIn) -> Result<(Graded, Option<Snapshot>), Error> {
        let (fetched, id) = (source::fetch(hand_in, self.selection), &hand_in.id);
        let snapshot = fetched.as_ref().ok();
        let key = snapshot.and_then(|snapshot| self.examiner.cache_key(snapshot));
        let label = |graded: &mut Graded| {
            (graded.name, graded.origin) = (hand_in.name.clone(), hand_in.origin());
            (graded.commit, graded.git_ref) =
                snapshot.map(|files| (files.commit.clone(), files.git_ref.clone())).unwrap_or_default();
        };
        let graded = if key.as_ref().is_some_and(|key| self.store.cached(id, key).is_some()) {
            self.store.amend(id, label)?
        } else {
            let mut automatic = match &fetched {
                Ok(snapshot) => self.examiner.examine(id, snapshot)?,
                Err(NotFetched::Student(finding)) => self.examiner.without_files(id, Ok(finding)),
                Err(NotFetched::Trouble(trouble)) => self.examiner.without_files(id, Err(trouble)),
            };
            label(&mut automatic);
            self.store.save(&automatic, snapshot, key.as_deref())?
        };
        self.reports.write_student(self.store, &graded, snapshot)?;
        Ok((graded, fetched.ok()))
    }
}
