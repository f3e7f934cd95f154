//! A pass line may say only that the student's kernels agree with the student's CPU code, and both can be wrong alike.

use super::outputs::{download_differs, element_of};
use super::run::{MOST_OWN_DOWNLOADS, Outcome};
use crate::assignment::project::Comparison;
use crate::model::evidence::{Finding, Reason};

/// A buffer may end in leftovers. Where the course's code has checked it, only a difference this early is in doubt.
const FIRST_VALUES: usize = 8;

/// The last thing that the solution's own files copy from the device, if that is steady and comes from its kernels.
pub fn result(runs: [&Outcome; 3], comparison: &Comparison) -> Option<Vec<u8>> {
    let [plain, slow, idle] = runs.map(|outcome| outcome.own_downloads.last());
    let result = plain.filter(|_| runs[0].own_downloads.len() < MOST_OWN_DOWNLOADS)?;
    let is_alike = |other: Option<&Vec<u8>>| other.is_some_and(|it| download_differs(result, it, comparison).is_none());
    (is_alike(slow) && !is_alike(idle)).then(|| result.clone())
}

/// A hand-in may copy other things, such as partial sums of its own kind, so only a download of the same size tells.
pub fn doubt(
    result: &[u8],
    is_checked_by_the_course: bool,
    outcome: &Outcome,
    comparison: &Comparison,
) -> Option<Finding> {
    let element = element_of(result, comparison);
    let sum = |bytes: &[u8]| bytes.chunks_exact(element.bytes()).map(|value| element.number(value)).sum::<f64>();
    let adds_up = |found: &[u8]| match element.is_float() {
        true => comparison.tolerance.allows(sum(result), sum(found)),
        false => sum(result) == sum(found),
    };
    let compared =
        if is_checked_by_the_course { result.len().min(FIRST_VALUES * element.bytes()) } else { result.len() };
    let mut difference = None;
    for found in outcome.own_downloads.iter().filter(|found| found.len() == result.len()) {
        difference =
            Some(download_differs(&result[..compared], &found[..compared], comparison).filter(|_| !adds_up(found))?);
    }
    let what = difference.filter(|_| outcome.own_downloads.len() < MOST_OWN_DOWNLOADS)?;
    let message = format!("the program's check passes, but {what} by the solution, so a person has to judge");
    Some(Finding::warning(Reason::WrongOutput, message))
}
