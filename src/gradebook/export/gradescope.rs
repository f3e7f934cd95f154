//! The `results.json` of a Gradescope autograder.

use super::{Format, Reader, Request, explanation, standing};
use crate::gradebook::gate::Outgoing;
use crate::gradebook::report::escape::visible;
use crate::model::result::CriterionResult;
use crate::model::snapshot::Snapshot;
use crate::util::error::Error;
use crate::util::files;
use serde_json::{Value, json};

pub const FORMAT: Format = Format {
    name: "gradescope",
    help: "One student's results.json, for a Gradescope autograder",
    flags: &[],
    reader: Reader::Autograder,
    write,
};

/// Output is always named as text, because Gradescope's default format renders HTML.
fn write(request: &Request, _: &mut Vec<String>) -> Result<Vec<u8>, Error> {
    let one = request.only()?;
    let (graded, source) = (&one.result, request.source(&one.result));
    let tests =
        graded.criteria.iter().zip(1..).map(|(criterion, number)| test(one, criterion, number, source.as_ref()));
    let output = [standing(one)].into_iter().chain(graded.notes.iter().cloned()).collect::<Vec<_>>().join("\n");
    let mut results = json!({
        "execution_time": graded.seconds.ceil() as u64,
        "output": visible(&output),
        "output_format": "text",
        "visibility": "visible",
        "tests": tests.collect::<Vec<_>>(),
    });
    if let Some(points) = one.points() {
        results["score"] = points.into();
    }
    Ok(files::json(&results)?)
}

/// An open criterion has neither score nor status, so Gradescope shows it as neither passed nor failed.
/// Without a grade no test has a score, since Gradescope would add them up.
fn test(one: &Outgoing, criterion: &CriterionResult, number: usize, source: Option<&Snapshot>) -> Value {
    let mut test = json!({
        "name": format!("{}: {}", criterion.id, criterion.title),
        "name_format": "text",
        "number": number.to_string(),
        "output": explanation(&one.result, criterion, source),
        "output_format": "text",
        "visibility": "visible",
    });
    if !criterion.status.is_open() {
        if one.grade.is_ok() {
            test["score"] = criterion.points.into();
            test["max_score"] = criterion.max_points.into();
        }
        test["status"] = if criterion.lost_points() { "failed" } else { "passed" }.into();
    }
    test
}
