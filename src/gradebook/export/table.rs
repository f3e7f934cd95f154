//! The gradebook as a plain CSV table.

use super::{Format, Reader, Request};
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

fn write(request: &Request, _: &mut Vec<String>) -> Result<Vec<u8>, Error> {
    Ok(gradebook::csv(request.marked, |graded| gate::grade(graded, request.options.purpose).map(Some))?)
}
