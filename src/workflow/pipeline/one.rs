//! One hand-in, from where it lies to its stored result and reports.

use super::grader::Grader;
use crate::gradebook::report::Reports;
use crate::gradebook::results::{Patch, PatchedRun, Store, apply_diff};
use crate::intake::source::NotFetched;
use crate::model::result::Graded;
use crate::model::snapshot::Snapshot;
use crate::util::error::Error;
use crate::util::{log, scratch};

pub struct Pipeline<'a> {
    pub grader: &'a Grader<'a>,
    /// With the seeds of released results, so that a regrade of the same files repeats.
    pub released: &'a [Grader<'a>],
    pub store: &'a Store,
    pub reports: &'a Reports,
}

impl Pipeline<'_> {
    /// Gives what counts, and the files that it is about.
    /// `label` fills in what needs no regrade when it changes: the name, the origin, the submission.
    pub fn grade_fetched(
        &self,
        student: &str,
        fetched: Result<Snapshot, NotFetched>,
        label: impl Fn(&mut Graded),
    ) -> Result<(Graded, Option<Snapshot>), Error> {
        let (snapshot, patch) = (fetched.as_ref().ok(), self.store.patch(student)?);
        let seed = snapshot.and_then(|files| self.store.released_seed(student, &files.digest()));
        let grader = self.released.iter().find(|grader| Some(grader.seed()) == seed).unwrap_or(self.grader);
        let key = snapshot.and_then(|snapshot| cache_key(grader, snapshot, patch.as_ref()));
        let label = |graded: &mut Graded| {
            (graded.commit, graded.git_ref) =
                snapshot.map(|files| (files.commit.clone(), files.git_ref.clone())).unwrap_or_default();
            label(graded);
        };
        // Whoever keeps the scratch folders wants to see them filled.
        let is_stored =
            !scratch::is_kept() && key.as_ref().is_some_and(|key| self.store.cached(student, key).is_some());
        let graded = if is_stored {
            tracing::info!(target: log::CACHE, "hit: the stored result is for the same files, assignment and tools");
            snapshot.iter().try_for_each(|files| self.store.keep_source(student, files))?;
            self.store.amend(student, label)?
        } else {
            tracing::info!(target: log::CACHE, "miss: no stored result can be used, so the hand-in is graded");
            let mut automatic = match &fetched {
                Ok(snapshot) => grader.grade(student, snapshot)?,
                Err(NotFetched::Student(finding)) => grader.without_files(student, Ok(finding)),
                Err(NotFetched::Trouble(trouble)) => grader.without_files(student, Err(trouble)),
            };
            label(&mut automatic);
            let patched = snapshot.zip(patch).map(|(files, patch)| grade_patched(grader, student, files, &patch));
            self.store.save_patched(&automatic, patched.transpose()?.flatten(), snapshot, key.as_deref())?
        };
        self.reports.write_student(self.store, &graded, snapshot)?;
        // After a release or a failed fetch, what counts can be about older files.
        let is_graded = |snapshot: &Snapshot| graded.digest == Some(snapshot.digest());
        let files = fetched.ok().filter(is_graded).or_else(|| self.store.snapshot(student));
        Ok((graded, files))
    }
}

fn cache_key(grader: &Grader, snapshot: &Snapshot, patch: Option<&Patch>) -> Option<String> {
    let patch = patch.map(|patch| format!("+{}", blake3::hash(patch.diff.as_bytes()))).unwrap_or_default();
    Some(grader.cache_key(snapshot)? + &patch)
}

/// The verdicts with an instructor's patch; `None` if the hand-in has changed so that it no longer fits.
pub fn grade_patched(
    grader: &Grader,
    student: &str,
    handed_in: &Snapshot,
    patch: &Patch,
) -> Result<Option<PatchedRun>, Error> {
    let Ok(patched) = apply_diff(handed_in, &patch.diff) else { return Ok(None) };
    let mut with_patch = grader.grade(student, &patched)?;
    // The student's own files lack the patch.
    with_patch.criteria.iter_mut().for_each(|criterion| criterion.reproduce = None);
    Ok(Some(PatchedRun::new(patch.diff.clone(), with_patch)))
}
