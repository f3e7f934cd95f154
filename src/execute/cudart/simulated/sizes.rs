//! Follows a kernel's access past an array back to the host's line that gave the array its size.

use super::fills::Fills;
use super::pointers::Launched;
use crate::execute::cudart::tracer::{Parameter, tracer};
use crate::model::evidence::{Finding, Location, Overrun, Related, advice};
use crate::util::text::grouped;

/// The finding about a cause, with the access that shows it.
fn moved(fault: &Finding, at: &Option<Location>, message: String, hint: &str) -> Finding {
    let related = vec![Related { at: fault.at.clone(), by: fault.by, message: fault.message.clone() }];
    Finding { related, ..Finding::error(fault.reason, message).at(at.clone()).hint(hint) }
}

impl Launched<'_> {
    pub fn blame_sizes(&self, findings: &mut [Finding], fills: &Fills) {
        // The grader's own launches have no line.
        for fault in findings.iter_mut().filter(|_| self.at.is_some()) {
            let cause = match fault.overrun {
                Some(Overrun::DynamicShared { is_of_bytes }) => self.too_little_shared_memory(fault, is_of_bytes),
                Some(Overrun::Allocation) => self.small_allocation(fault, fills),
                None => None,
            };
            cause.into_iter().for_each(|cause| *fault = cause);
        }
    }

    fn too_little_shared_memory(&self, fault: &Finding, is_of_bytes: bool) -> Option<Finding> {
        let what = match self.shape.shared_bytes {
            0 => "no bytes".to_owned(),
            bytes if bytes == self.shape.block.volume() && !is_of_bytes => {
                format!("only {} bytes, one for each thread,", grouped(bytes))
            }
            _ => return None,
        };
        let message = format!("this launch gives {what} to the `extern __shared__` array of `{}`", self.kernel.name);
        Some(moved(fault, self.at, message, advice::DYNAMIC_SHARED_SIZE))
    }

    fn small_allocation(&self, fault: &Finding, fills: &Fills) -> Option<Finding> {
        let at = &fault.related.first()?.at;
        if at.as_ref().is_some_and(|at| fills.pitched.contains(at)) {
            return Some(fault.clone().hint(advice::PITCHED_ROW));
        }
        self.words().find_map(|(index, pointer)| {
            let Some(Parameter::Pointer(Some(number))) = self.kernel.parameter(index) else { return None };
            let bytes = tracer().allocations.find(pointer).filter(|it| it.at == *at && it.base == pointer)?.bytes;
            let on_host = fills.source_bytes(pointer).filter(|&on_host| on_host == bytes * number.bytes)?;
            let [bytes, on_host] = [bytes, on_host].map(grouped);
            let message = format!(
                "this allocation is too small: it has {bytes} bytes for the host's {on_host}, as if its size were a number of elements"
            );
            Some(moved(fault, at, message, advice::SIZES_IN_BYTES))
        })
    }
}
