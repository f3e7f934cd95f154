//! Submits arrays until every hand-in has a result, or has been lost too often.

use super::scheduler::Job;
use super::{Scheduler, Spool};
use crate::gradebook::report::escape;
use crate::util::error::{Error, OrTrouble, Trouble};
use crate::workflow::pipeline::{logged_progress, progress_bar};
use indicatif::ProgressBar;
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

const ROUNDS: usize = 3;
const TICK: Duration = Duration::from_millis(100);
/// Sites ask that the controller is not polled often, so the pause between two questions grows to this.
const LONGEST_PAUSE: Duration = Duration::from_secs(30);
/// Tasks run on while a controller restarts.
const PATIENCE: Duration = Duration::from_secs(600);

/// A hand-in whose task ended without a result in every round.
pub struct Lost {
    pub number: usize,
    pub trouble: Trouble,
}

/// `script` gives the batch script of a round. No array has more than `most_tasks`, and the first has `first_tasks`.
pub fn see_through(
    scheduler: &Scheduler,
    spool: &Spool,
    mut open: Vec<usize>,
    (first_tasks, most_tasks): (usize, usize),
    script: impl Fn(usize) -> String,
) -> Result<Vec<Lost>, Error> {
    let interruption = Interruption::watch()?;
    let watcher = Watcher { scheduler, spool, progress: progress_bar(open.len()), stop: &interruption.asked };
    let _logged = logged_progress(&watcher.progress);
    let mut shares = Vec::new();
    for round in 1..=ROUNDS {
        if open.is_empty() {
            break;
        }
        // Later rounds keep hand-ins apart, in case one of them is what ends its task.
        shares = deal(&open, if round == 1 { first_tasks } else { most_tasks });
        spool.put_shares(round, &shares)?;
        let job = scheduler.submit(&script(round), shares.len(), &spool.log(round, "%a"))?;
        let what = if round == 1 { "submitted" } else { "tasks were lost; submitted again" };
        watcher.tell(&format!("{what} as job {job}: hand-ins {}, tasks {}", open.len(), shares.len()));
        if let Err(error) = watcher.follow(&job, &open) {
            scheduler.cancel(&job)?;
            watcher.tell(&format!("cancelled job {job}"));
            return Err(error);
        }
        let done = spool.done()?;
        open.retain(|number| !done.contains(number));
    }
    let lost = |number| {
        let log = spool.log(ROUNDS, shares.iter().position(|share| share.contains(&number)).unwrap_or(0));
        let text = std::fs::read_to_string(&log).unwrap_or_default();
        let last = text.lines().rfind(|line| !line.trim().is_empty()).unwrap_or("it left no log");
        let remedy =
            format!("see {}; check the job's time and memory, and that the nodes share this disk", log.display());
        Lost {
            number,
            trouble: Trouble::new(format!("Slurm lost the task {ROUNDS} times: {}", last.trim())).remedy(remedy),
        }
    };
    Ok(open.into_iter().map(lost).collect())
}

fn deal(numbers: &[usize], tasks: usize) -> Vec<Vec<usize>> {
    let tasks = tasks.min(numbers.len());
    (0..tasks).map(|task| numbers.iter().copied().skip(task).step_by(tasks).collect()).collect()
}

/// While it lives, Ctrl-C and its like only ask to stop, so that the job can be cancelled first.
struct Interruption {
    asked: Arc<AtomicBool>,
    over: Arc<AtomicBool>,
}

impl Interruption {
    fn watch() -> Result<Self, Trouble> {
        let (asked, over) = (Arc::<AtomicBool>::default(), Arc::<AtomicBool>::default());
        // Under nohup, the end of the login must not end the job.
        let hang_up = std::io::IsTerminal::is_terminal(&std::io::stderr()).then_some(SIGHUP);
        for signal in [SIGINT, SIGTERM].into_iter().chain(hang_up) {
            signal_hook::flag::register_conditional_default(signal, over.clone())
                .and_then(|_| signal_hook::flag::register(signal, asked.clone()))
                .or_trouble("watch for Ctrl-C")?;
        }
        Ok(Self { asked, over })
    }
}

impl Drop for Interruption {
    fn drop(&mut self) {
        self.over.store(true, Ordering::SeqCst);
    }
}

struct Watcher<'a> {
    scheduler: &'a Scheduler,
    spool: &'a Spool,
    progress: ProgressBar,
    stop: &'a AtomicBool,
}

impl Watcher<'_> {
    fn tell(&self, news: &str) {
        use std::io::Write;
        // The terminal may be gone, and the job must still be cancelled.
        let _ = self.progress.suspend(|| writeln!(std::io::stderr(), "slurm: {}", escape::plain(news)));
    }

    /// Returns when all of `open` are done, or the job has left the queue.
    fn follow(&self, job: &Job, open: &[usize]) -> Result<(), Error> {
        let (begun, mut asked, mut answered) = (Instant::now(), Instant::now(), Instant::now());
        let (mut queued, mut told) = (true, String::new());
        loop {
            if let Some(mistake) = self.spool.mistake() {
                return Err(Error::usage(mistake));
            }
            let done = self.spool.done()?;
            self.progress.set_position(done.len() as u64);
            if !queued || open.iter().all(|number| done.contains(number)) {
                return Ok(());
            }
            self.pause()?;
            if asked.elapsed() < (begun.elapsed() / 10).min(LONGEST_PAUSE) {
                continue;
            }
            asked = Instant::now();
            match self.scheduler.activity(job) {
                Ok(None) => queued = false,
                Ok(Some(activity)) => {
                    answered = asked;
                    let news =
                        format!("{} of {} graded; tasks: {activity}", done.len(), self.progress.length().unwrap_or(0));
                    if self.progress.is_hidden() && news != told {
                        self.tell(&news);
                    }
                    told = news;
                    self.progress.set_message(activity);
                }
                Err(trouble) if answered.elapsed() > PATIENCE => return Err(trouble.into()),
                Err(trouble) => self.progress.set_message(trouble.what),
            }
        }
    }

    fn pause(&self) -> Result<(), Trouble> {
        for _ in 0..10 {
            if self.stop.load(Ordering::SeqCst) {
                return Err(Trouble::new("interrupted").remedy("the same command carries on from here"));
            }
            std::thread::sleep(TICK);
        }
        Ok(())
    }
}

impl Drop for Watcher<'_> {
    fn drop(&mut self) {
        self.progress.finish_and_clear();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_hand_in_goes_to_one_task_and_no_task_is_empty() {
        assert_eq!(deal(&[0, 3, 4, 7, 9], 2), [vec![0, 4, 9], vec![3, 7]]);
        assert_eq!(deal(&[5, 6], 100), [[5], [6]]);
    }
}
