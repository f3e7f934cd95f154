//! The gradebook as a plain CSV table.

use super::{Format, Reader, Request, naming};
use crate::gradebook::gate;
use crate::gradebook::report::gradebook;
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
    Ok(gradebook::csv(&class, |graded| gate::grade(graded, request.options.purpose).map(Some))?)
}
