//! The `fill` and `deliver` functions that the student's code calls, from any thread.

use super::foreign;
use super::protocol::{OutputBuffer, Reply};
use super::serve::reply;
use crate::execute::cudart;
use crate::model::evidence::{Finding, Reason, advice};
use crate::model::values::Source;
use std::sync::{Arc, Mutex, PoisonError};

static CURRENT: Mutex<Option<Arc<Runs>>> = Mutex::new(None);
/// The last run's copy of its output. Fresh memory for each would cost a fault for every page.
static SPARE: Mutex<Vec<u8>> = Mutex::new(Vec::new());

/// The runs of the call in progress.
pub struct Runs {
    pub source: Source,
    pub output_buffer: OutputBuffer,
    pub count: u32,
    /// The source's run that the student knows as run 0.
    pub first: u32,
    pub misuse: Mutex<Option<Finding>>,
}

fn locked<T, R>(mutex: &Mutex<T>, with: impl FnOnce(&mut T) -> R) -> R {
    with(&mut mutex.lock().unwrap_or_else(PoisonError::into_inner))
}

pub fn begin(runs: Runs) {
    locked(&CURRENT, |current| *current = Some(Arc::new(runs)));
}

/// Gives the first wrong use of `fill`.
pub fn end() -> Option<Finding> {
    locked(&CURRENT, Option::take).and_then(|runs| locked(&runs.misuse, Option::take))
}

pub extern "C" fn fill(run: i32, target: usize, count: i32) {
    let Some(runs) = locked(&CURRENT, |current| current.clone()) else { return };
    let Runs { source, count: run_count, .. } = &*runs;
    if !(0..*run_count).contains(&(run as u32)) || count as usize != source.count {
        let message = format!(
            "fill was asked for {count} values of run {run}, but there are {run_count} runs of {} values",
            source.count
        );
        let misuse = Finding::error(Reason::WrongOutput, message).hint(advice::FILL_ONCE);
        locked(&runs.misuse, |first| *first = first.take().or(Some(misuse)));
    } else if cudart::before_fill(run as u32, target as u64, source.bytes() as u64) {
        foreign::write_to(target, source.bytes(), |bytes| source.write(runs.first + run as u32, bytes));
        let values = || cudart::Values { element: source.element, bytes: source.make(runs.first + run as u32) };
        cudart::while_tracing(|tracing, _| tracing.host_input(values()));
        reply(&Reply::Filled { run: run as u32 }, &[]);
    }
}

pub extern "C" fn deliver(run: i32, source: usize, count: i32) {
    let Some(runs) = locked(&CURRENT, |current| current.clone()) else { return };
    // An impossible count is wrong whatever the values are, and reading that many could crash the grader's side.
    let bytes = usize::try_from(count).ok().filter(|&count| count <= runs.output_buffer.count).unwrap_or(0)
        * runs.output_buffer.element.bytes();
    let readable = cudart::before_deliver(run as u32, source as u64, bytes as u64);
    let mut values = locked(&SPARE, std::mem::take);
    foreign::read_from(source, if readable { bytes } else { 0 }, &mut values);
    let element = runs.output_buffer.element;
    cudart::while_tracing(|tracing, _| tracing.host_answer(cudart::Values { element, bytes: values.clone() }));
    reply(&Reply::Delivered { run, count }, &values);
    locked(&SPARE, |spare| *spare = values);
}
