//! Times a test of the hand-in and of the solution in turns.

use super::run::{Outcome, Pace, TestRun};
use super::tested::Tested;
use crate::judge::process::Ending;
use crate::judge::rules::speed::{self, Round, Speed, Timed};
use crate::judge::verdict::Verdict;
use crate::model::evidence::{Finding, Reason};
use crate::util::error::{Error, Trouble};

const RUNS: usize = 3;

/// `tested` has passed.
pub fn time(rule: &Speed, points: f64, tested: &Tested) -> Result<Verdict, Error> {
    let TestRun { judge, project, .. } = tested.run;
    if rule.printed.is_some() && project.driver.is_none() {
        let remedy = "remove `speed.printed` from the rubric";
        return Err(Error::usage(format!("`main` is the student's, so its timer proves nothing\n  remedy: {remedy}")));
    }
    let gpu = speed::gpu(judge)?;
    let answers = judge.project_answers(project)?;
    let missing = || Trouble::new("speed is measured against the solution, which only the course has");
    let yardstick = answers.yardstick.as_ref().ok_or_else(missing)?;
    let times = |outcome: &Outcome| match &rule.printed {
        Some(label) => printed_times(&outcome.stdout, label),
        None => Vec::from_iter(outcome.ended.seconds),
    };
    let round = |card| {
        let mut round = Round { own: Vec::new(), course: Vec::new() };
        for _ in 0..RUNS {
            let solution = tested.run.run(&yardstick.library, Some(card), Pace::Timed)?;
            let mut own = tested.run.run(tested.library, Some(card), Pace::Timed)?;
            // Reading them would be timed too. They were right in the run before.
            own.downloads.clone_from(&tested.answer.downloads);
            for ended in [&solution.ended, &own.ended] {
                if let Ending::Troubled(trouble) = &ended.how {
                    return Err(trouble.clone().into());
                }
            }
            let (theirs, ours) = (times(&solution), times(&own));
            if theirs.is_empty() || solution.status != Some(0) {
                let remedy = "give `speed.printed` the words before the time that the course's code prints";
                return Err(Trouble::new("the solution's run gives no time").remedy(remedy).into());
            }
            if ours.len() != theirs.len() || !tested.answer.is_met_by(&own, &tested.test().comparison) {
                let message = "at full speed its output is not as the solution's, so a person has to judge";
                let doubts = vec![Finding::warning(Reason::Slow, message).at(tested.last_line())];
                return Ok(Err(Box::new(Verdict { doubts, ..Verdict::default() })));
            }
            round.course.push(theirs.iter().sum());
            round.own.push(ours.iter().sum());
        }
        Ok(Ok(round))
    };
    let how = if rule.printed.is_some() { "by the course's own timer" } else { "from the start of main to the exit" };
    let timed = Timed { yardstick: "solution", how, at: tested.last_line() };
    speed::measure(rule, points, timed, || gpu.cards.alone(None, round))
}

/// In seconds, the first number after each `label`. Without a unit, it is taken as milliseconds.
fn printed_times(text: &str, label: &str) -> Vec<f64> {
    let time = |line: &str| {
        let rest = line.split_once(label)?.1;
        let rest = &rest[rest.find(|letter: char| letter.is_ascii_digit())?..];
        let ends = rest.char_indices().map(|(at, letter)| at + letter.len_utf8()).take(32);
        let (number, end) = ends.filter_map(|end| Some((rest[..end].parse::<f64>().ok()?, end))).last()?;
        let unit = rest[end..].trim_start().split(|letter: char| !letter.is_alphabetic()).next()?;
        let per_second = match unit {
            "s" | "sec" | "secs" | "second" | "seconds" => 1.0,
            "us" | "µs" | "usec" | "microseconds" => 1e6,
            "ns" | "nanoseconds" => 1e9,
            _ => 1e3,
        };
        Some(number / per_second)
    };
    text.lines().filter_map(time).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_printed_time_is_read_with_its_unit() {
        let text = "CPU 2 time: 9 ms\nGPU time: 1.5ms\nGPU time = 2.5e+02 us.\nGPU time (best): 0.25 s\nGPU time: none";
        assert_eq!(super::printed_times(text, "GPU time"), [1.5e-3, 250e-6, 0.25]);
    }
}
