//! The `result.json` of a Classroom 50 autograder.

use super::{Format, Reader, Request};
use crate::gradebook::gate::Outgoing;
use crate::model::result::{CriterionResult, Graded};
use crate::util::error::{Error, Trouble};
use crate::util::files;
use serde_json::json;

pub const FORMAT: Format = Format {
    name: "classroom50",
    help: "One student's result.json, for a Classroom 50 autograder",
    flags: &[],
    reader: Reader::Autograder,
    write,
};

fn write(request: &Request, warnings: &mut Vec<String>) -> Result<Vec<u8>, Error> {
    Ok(export(request.only()?, |name| std::env::var(name).ok(), warnings)?)
}

/// `variable` reads the environment that Classroom 50's runner sets.
pub fn export(
    Outgoing { result: graded, grade }: &Outgoing,
    variable: impl Fn(&str) -> Option<String>,
    warnings: &mut Vec<String>,
) -> Result<Vec<u8>, Trouble> {
    let scale = scale(graded);
    if scale > 1.0 {
        warnings.push(format!("Classroom 50 takes whole numbers, so all points are multiplied by {scale}"));
    }
    let whole = |points: f64| (points * scale).round() as u64;
    // The format has no third state, so open criteria count for nothing on either side, and their names say why.
    // A result without a grade is 0 out of 0.
    let decided = |criterion: &CriterionResult, points| {
        if criterion.status.is_open() || grade.is_err() { 0 } else { whole(points) }
    };
    let tests = graded.criteria.iter().map(|criterion| {
        let (id, open) = (&criterion.id, criterion.status.is_open());
        json!({
            "test-name": if open { format!("{id} ({})", criterion.status.name()) } else { id.clone() },
            "passed": !open && !criterion.lost_points(),
            "score": decided(criterion, criterion.points),
            "max-score": decided(criterion, criterion.max_points),
        })
    });
    let most: u64 = graded.criteria.iter().map(|criterion| decided(criterion, criterion.max_points)).sum();
    let variable = |name| variable(name).filter(|value| !value.is_empty());
    let commit = variable("COMMIT_URL").or(graded.commit.clone()).unwrap_or_default();
    files::json(&json!({
        "schema": "classroom50/result/v1",
        "classroom": variable("CLASSROOM").unwrap_or_default(),
        "assignment": variable("ASSIGNMENT").unwrap_or_else(|| graded.assignment.clone()),
        "submission": variable("SUBMISSION_TAG").unwrap_or_default(),
        "commit": commit,
        "release": variable("RELEASE_URL").unwrap_or_default(),
        "review": variable("REVIEW_URL").unwrap_or_else(|| commit.clone()),
        "datetime": graded.graded_at.strftime("%Y-%m-%dT%H:%M:%SZ").to_string(),
        "score": grade.as_ref().map_or(0, |points| whole(*points).min(most)),
        "max-score": most,
        "tests": tests.collect::<Vec<_>>(),
    }))
}

/// The least that rounds nothing away. Points have at most four decimals.
fn scale(graded: &Graded) -> f64 {
    let all = || graded.criteria.iter().flat_map(|one| [one.points, one.max_points]).chain([graded.points]);
    let is_whole = |value: f64| (value - value.round()).abs() < 1e-6;
    [1.0, 10.0, 100.0, 1000.0].into_iter().find(|scale| all().all(|points| is_whole(points * scale))).unwrap_or(1e4)
}
