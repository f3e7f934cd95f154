//! What the GPU itself needs for one hand-in, however good the grader.

use super::Outcome;
use cudarc::driver::CudaContext;
use std::process::Command;
use std::time::Instant;

/// The argument with which this program only makes a context.
pub const CONTEXT: &str = "make-a-context";
/// The values of one run of `streamed`, and its runs.
const JOB: (usize, usize) = (2048 * 2048, 256);

pub fn make_a_context() -> Outcome {
    Ok(CudaContext::new(0)?.synchronize()?)
}

/// The seconds that each adds when many processes make one at once.
pub fn context() -> Outcome<f64> {
    const AT_ONCE: usize = 16;
    let (program, begun) = (std::env::current_exe()?, Instant::now());
    let children: Result<Vec<_>, _> = (0..AT_ONCE).map(|_| Command::new(&program).arg(CONTEXT).spawn()).collect();
    for mut child in children? {
        child.wait()?.success().then_some(()).ok_or("a process got no context")?;
    }
    Ok(begun.elapsed().as_secs_f64() / AT_ONCE as f64)
}

/// The seconds that the inputs of `streamed` take from pinned memory to the device.
pub fn uploads() -> Outcome<f64> {
    let context = CudaContext::new(0)?;
    let stream = context.default_stream();
    // SAFETY: the values are only copied, and any bits make an `i32`.
    #[allow(unsafe_code)]
    let host = unsafe { context.alloc_pinned::<i32>(JOB.0) }?;
    let (mut device, begun) = (stream.alloc_zeros::<i32>(JOB.0)?, Instant::now());
    for _ in 0..JOB.1 {
        stream.memcpy_htod(&host, &mut device)?;
    }
    stream.synchronize()?;
    Ok(begun.elapsed().as_secs_f64())
}
