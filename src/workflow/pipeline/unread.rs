//! A criterion is not failed while the work for it may lie in something that was not read.

use crate::model::evidence::Reason;
use crate::model::result::{CriterionResult, Status};
use crate::model::snapshot::{Snapshot, Unread};

pub fn hold_back(criteria: &mut [CriterionResult], snapshot: &Snapshot) {
    let Some(trouble) = snapshot.trouble() else { return };
    // These are mostly libraries, data or stale copies, so they cast doubt only where code seems to be missing.
    let is_beside_the_work = |why: &Unread| {
        matches!(
            why,
            Unread::Submodule
                | Unread::Link
                | Unread::Withheld
                | Unread::OtherVersion
                | Unread::OtherNumber
                | Unread::TooLarge
                | Unread::Blank
        )
    };
    let doubts_all = !snapshot.unread.values().all(is_beside_the_work) || criteria.iter().all(|one| one.points == 0.0);
    // Nothing can be mended about a program that was left out for its name.
    let can_be_mended = snapshot.unread.values().any(|why| *why != Unread::OtherNumber);
    for criterion in criteria.iter_mut().filter(|one| one.status == Status::Failed) {
        let lacks_code = matches!(criterion.reason, Some(Reason::NotAttempted | Reason::CompileError));
        if can_be_mended && (doubts_all || lacks_code) {
            (criterion.status, criterion.points, criterion.reason) = (Status::Unchecked, 0.0, None);
            (criterion.summary, criterion.trouble) = (trouble.what.clone(), Some(trouble.clone()));
        } else if snapshot.unread.values().any(|why| matches!(why, Unread::OtherVersion | Unread::OtherNumber)) {
            (criterion.status, criterion.points, criterion.reason) =
                (Status::Pending, 0.0, Some(Reason::OtherInterface));
            criterion.summary = format!("{}, so a person has to judge which is meant", trouble.what);
        }
    }
}
