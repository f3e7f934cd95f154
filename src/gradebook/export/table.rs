//! The gradebook as a plain CSV table.

use super::{Format, Reader, Request, naming};
use crate::gradebook::gate;
use crate::gradebook::report::gradebook;
use crate::model::result::Open;
use crate::util::error::Error;

pub const FORMAT: Format = Format {
    name: "csv",
    help: "A table with a row for each student and a column for each criterion",
    flags: &[],
    reader: Reader::Person,
    write,
};

fn write(request: &Request, warnings: &mut Vec<String>) -> Result<Vec<u8>, Error> {
    let mut class = request.marked.to_vec();
    let excused = gate::withhold_excused(&mut class, request.store.current());
    warnings.extend(naming("no grade, because the student is excused", &excused));
    let (purpose, mut outdone) = (request.options.purpose, Vec::new());
    for graded in &mut class {
        if gate::lms_grade(graded, purpose, request.store.current()) == Err(vec![Open::OtherRound]) {
            graded.scoring.open.push(Open::OtherRound);
            outdone.push(graded.student.clone());
        }
    }
    warnings.extend(naming("these points are only this round's, and another counts or is not final yet", &outdone));
    Ok(gradebook::csv(&class, |graded| match gate::grade(graded, purpose) {
        Err(open) if open == [Open::OtherRound] => Ok(Some(graded.points)),
        grade => grade.map(Some),
    })?)
}
