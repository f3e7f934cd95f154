//! Tells whoever waits for a long run how far it has come, and how long the rest may take.

use indicatif::{HumanDuration, ProgressBar};
use std::fs::File;
use std::io::{IsTerminal, Write, stderr};
use std::os::fd::AsFd;
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

/// How long a run is silent if its progress is redrawn in place, is printed on a terminal, or goes to a log.
const BEFORE_REDRAWING: Duration = Duration::from_secs(4);
const BEFORE_A_LINE: Duration = Duration::from_secs(10);
const BEFORE_A_LOGGED_LINE: Duration = Duration::from_secs(60);
const BETWEEN_REDRAWINGS: Duration = Duration::from_millis(500);

/// How much of some work is done. Its clones count together.
#[derive(Clone, Default)]
pub struct Progress(Arc<Mutex<Option<Count>>>);

struct Count {
    begun: Instant,
    total: u64,
    done: u64,
    /// The time at which `done` was reached.
    took: Duration,
}

impl Progress {
    fn count(&self) -> MutexGuard<'_, Option<Count>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Forgets all earlier work.
    pub fn begin(&self, total: u64) {
        *self.count() = Some(Count { begun: Instant::now(), total, done: 0, took: Duration::ZERO });
    }

    pub fn advance(&self, amount: u64) {
        if let Some(count) = self.count().as_mut().filter(|_| amount > 0) {
            (count.done, count.took) = (count.done.saturating_add(amount), count.begun.elapsed());
        }
    }

    pub fn estimate(&self) -> Option<String> {
        let count = self.count();
        let Count { begun, total, done, took } = count.as_ref()?;
        estimate(*done as f64 / *total as f64, *took, begun.elapsed())
    }
}

/// Of work that has run for `elapsed`, and whose first `share` has taken `took`.
pub fn estimate(share: f64, took: Duration, elapsed: Duration) -> Option<String> {
    let whole = Duration::try_from_secs_f64(took.as_secs_f64() / share).ok().filter(|_| share < 1.0)?;
    let done = format!("{}% done", (100.0 * share) as u32);
    Some(match whole.checked_sub(elapsed).filter(|left| left.as_secs() > 0) {
        Some(left) => format!("{done}, about {} to go", HumanDuration(left)),
        None => done,
    })
}

/// Progress is shown on the standard error until this is dropped.
pub struct Shown(Option<(Sender<()>, JoinHandle<()>)>);

impl Shown {
    /// On a terminal this is one line that is redrawn and in the end wiped.
    pub fn in_place(details: impl Fn() -> Option<String> + Send + 'static) -> Self {
        if !stderr().is_terminal() {
            return Self::in_lines(details);
        }
        let mut line = None;
        let pause = |elapsed| BEFORE_REDRAWING.saturating_sub(elapsed).max(BETWEEN_REDRAWINGS);
        Self::start(pause, move |elapsed| {
            // It wipes itself when it is dropped.
            let line = line.get_or_insert_with(|| super::log::above(ProgressBar::new_spinner()));
            line.set_message(words(elapsed, details()));
            line.tick();
        })
    }

    /// A line now and then, and ever more rarely, for a stream that others write to as well.
    pub fn in_lines(details: impl Fn() -> Option<String> + Send + 'static) -> Self {
        let least = if stderr().is_terminal() { BEFORE_A_LINE } else { BEFORE_A_LOGGED_LINE };
        // A program that runs in this process may point its own standard error at a file.
        let Ok(mut stream) = stderr().as_fd().try_clone_to_owned().map(File::from) else { return Self(None) };
        let print = move |elapsed| drop(stream.write_all(format!("note: {}\n", words(elapsed, details())).as_bytes()));
        Self::start(move |elapsed| least.max(elapsed / 4), print)
    }

    fn start(
        pause: impl Fn(Duration) -> Duration + Send + 'static,
        mut show: impl FnMut(Duration) + Send + 'static,
    ) -> Self {
        let ((stop, stopped), begun) = (mpsc::channel(), Instant::now());
        let thread = std::thread::Builder::new().spawn(move || {
            while stopped.recv_timeout(pause(begun.elapsed())) == Err(RecvTimeoutError::Timeout) {
                show(begun.elapsed());
            }
        });
        Self(thread.ok().map(|thread| (stop, thread)))
    }
}

impl Drop for Shown {
    fn drop(&mut self) {
        if let Some((stop, thread)) = self.0.take() {
            drop(stop);
            let _ = thread.join();
        }
    }
}

fn words(elapsed: Duration, details: Option<String>) -> String {
    let details = details.map(|details| format!(": {details}")).unwrap_or_default();
    format!("still running after {}{details}", HumanDuration(elapsed))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_rest_takes_as_long_as_what_is_done_did_and_counts_down_between_steps() {
        let at = |share, took, elapsed| estimate(share, Duration::from_secs(took), Duration::from_secs(elapsed));
        assert_eq!(at(0.25, 10, 10).unwrap(), "25% done, about 30 seconds to go");
        assert_eq!(at(0.25, 10, 25).unwrap(), "25% done, about 15 seconds to go");
        assert_eq!(at(0.25, 10, 50).unwrap(), "25% done");
        assert_eq!([at(0.0, 0, 5), at(0.0, 5, 5), at(1.5, 5, 5), at(f64::NAN, 5, 5)], [None, None, None, None]);
    }

    #[test]
    fn progress_is_shown_again_and_again_until_it_is_dropped() {
        let (tell, told) = mpsc::channel();
        let shown = Shown::start(|_| Duration::from_millis(1), move |elapsed| tell.send(elapsed).unwrap());
        assert!(told.recv().unwrap() < told.recv().unwrap());
        drop(shown);
        told.try_iter().for_each(drop);
        assert_eq!(told.try_recv(), Err(mpsc::TryRecvError::Disconnected));
    }
}
