//! Works through many hand-ins at once, behind a progress bar.

use crate::util::error::{Error, Trouble};
use crate::util::progress::{self, Shown};
use indicatif::{ProgressBar, ProgressStyle};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicUsize, Ordering};

pub fn progress_bar(hand_ins: usize) -> ProgressBar {
    let style = ProgressStyle::with_template("{bar:30} {pos}/{len}  {elapsed}, about {eta} to go  {msg}");
    let progress = ProgressBar::new(hand_ins as u64).with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()));
    progress.enable_steady_tick(std::time::Duration::from_millis(250));
    crate::util::log::above(progress)
}

/// A log gets a line now and then in place of the bar.
pub fn logged_progress(bar: &ProgressBar) -> Option<Shown> {
    let details = |bar: &ProgressBar| {
        let (done, all, elapsed) = (bar.position(), bar.length()?, bar.elapsed());
        let estimate = progress::estimate(done as f64 / all as f64, elapsed, elapsed);
        Some(format!("{done} of {all} hand-ins{}", estimate.map(|words| format!(", {words}")).unwrap_or_default()))
    };
    Some(bar.clone()).filter(ProgressBar::is_hidden).map(|bar| Shown::in_lines(move || details(&bar)))
}

/// Applies `work` to each item on `jobs` threads, and gives the outcomes in the items' order.
/// One item's trouble stops no other. A mistake in the configuration would fail them all, so it ends the run.
pub fn each<T: Sync, R: Send>(
    items: &[T],
    jobs: usize,
    work: impl Fn(&T) -> Result<R, Error> + Sync,
) -> Result<Vec<Result<R, Trouble>>, Error> {
    let progress = progress_bar(items.len());
    let _logged = logged_progress(&progress);
    let next = AtomicUsize::new(0);
    let take_turns = || {
        let mut outcomes = Vec::new();
        loop {
            let index = next.fetch_add(1, Ordering::Relaxed);
            let Some(item) = items.get(index) else { return outcomes };
            let broken = |_| {
                Err(Trouble::new("the grader itself failed on this hand-in")
                    .remedy("report it, with the message above")
                    .into())
            };
            let outcome = catch_unwind(AssertUnwindSafe(|| work(item))).unwrap_or_else(broken);
            if matches!(outcome, Err(Error::Usage(_))) {
                next.store(items.len(), Ordering::Relaxed);
            }
            outcomes.push((index, outcome));
            progress.inc(1);
        }
    };
    let mut outcomes: Vec<_> = std::thread::scope(|scope| {
        let threads: Vec<_> = (0..jobs.min(items.len())).map(|_| scope.spawn(take_turns)).collect();
        threads.into_iter().flat_map(|thread| thread.join().unwrap_or_default()).collect()
    });
    progress.finish_and_clear();
    outcomes.sort_by_key(|(index, _)| *index);
    let split = |(_, outcome)| match outcome {
        Ok(result) => Ok(Ok(result)),
        Err(Error::Trouble(trouble)) => Ok(Err(trouble)),
        Err(usage) => Err(usage),
    };
    outcomes.into_iter().map(split).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_costs_one_item_and_the_order_is_kept() {
        let outcomes = each(&[1, 0, 2, 4], 3, |divisor| Ok(8 / divisor)).unwrap();
        assert_eq!(outcomes.into_iter().map(Result::ok).collect::<Vec<_>>(), [Some(8), None, Some(4), Some(2)]);
    }

    #[test]
    fn a_mistake_in_the_configuration_ends_the_run() {
        assert_eq!(each(&[1, 2], 1, |_| Err::<(), _>(Error::usage("wrong"))), Err(Error::usage("wrong")));
    }
}
