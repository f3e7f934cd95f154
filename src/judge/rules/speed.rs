//! `speed`: time as a multiple of the course's own, both measured in this run and alone on the GPU.

use super::rule::{Needs, Rule, key};
use crate::assignment::rule::{Checked, Context, Key, Mistake, check_order, ensure};
use crate::execute::device::gpu::{Card, Gpu};
use crate::judge::Judge;
use crate::judge::call_run::CallRun;
use crate::judge::calls::PlannedCall;
use crate::judge::observe::ObservedJob;
use crate::judge::part_runs::PartRuns;
use crate::judge::project::Tested;
use crate::judge::verdict::Verdict;
use crate::model::evidence::{Finding, Location, Reason};
use crate::model::result::{MeasuredRow, Measurements};
use crate::util::error::{Error, Trouble};
use serde::Deserialize;

/// In a round. Noise only adds time, so each side's fastest call counts.
const CALLS: usize = 7;
/// A hand-in that loses points is measured this often.
const ROUNDS: usize = 3;
/// Times this close count as the same, so a hand-in this near a tier gets it.
const MARGIN: f64 = 1.03;
/// The two fastest times must be this close for a slow result to count.
const STEADY: f64 = 1.15;

pub const KEY: Key = key::<Speed>("speed = { pass = 2, fail = 4 }");

/// Points by time, as a multiple of the reference's or the solution's: in a line from `pass` to `fail`, or in tiers.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Speed {
    pass: Option<f64>,
    fail: Option<f64>,
    /// The fastest first.
    #[serde(default)]
    tiers: Vec<Tier>,
    /// In a project, the words before the time that the course's code prints.
    pub printed: Option<String>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct Tier {
    within: f64,
    points: f64,
}

/// Code is timed last, and only if it has passed all else.
impl Rule for Speed {
    fn check_setting(&self, context: &Context) -> Checked {
        let Context { contract, part, points } = *context;
        match (self.pass, self.fail, self.tiers.first()) {
            (Some(pass), Some(fail), None) => check_order("speed", pass, fail)?,
            (None, None, Some(best)) => {
                let falls =
                    self.tiers.is_sorted_by(|a, b| a.within < b.within && a.points > b.points && b.points > 0.0);
                let remedy = "begin with the criterion's points, and give each slower tier fewer";
                let is_ordered = falls && best.within > 0.0 && best.points == points;
                ensure(is_ordered, &["speed", "tiers"], "these tiers are out of order", remedy)?
            }
            _ => {
                return Err(Mistake::new(
                    &["speed"],
                    "speed has one scale",
                    "give either `pass` and `fail`, or `tiers`",
                ));
            }
        }
        let has_driver = contract.project.as_ref().is_some_and(|project| !project.sources.is_empty());
        let what = "only the course's own code can be trusted to print a time";
        ensure(self.printed.is_none() || has_driver, &["speed", "printed"], what, "remove `printed`")?;
        let has_kernels = part.reference.as_ref().is_some_and(|name| contract.references[name].function.is_none());
        let is_one_call = part.is_called() && part.program.is_none() && part.runs.is_none();
        let what = "speed needs a kernel or a plain function, and a reference of kernels";
        ensure(contract.project.is_some() || (has_kernels && is_one_call), &["speed"], what, "remove `speed`")
    }

    fn needs(&self) -> Needs {
        Needs { times: true, ..Needs::default() }
    }

    fn check_call(&self, _: &CallRun, _: &PartRuns, _: &mut Verdict) -> Result<(), Error> {
        Ok(())
    }

    fn check_cases(&self, _: &[&CallRun], _: &mut bool, _: &mut Verdict) {}

    fn check_part(&self, _: &PartRuns, _: &mut Verdict) -> Result<(), Error> {
        Ok(())
    }

    fn time_call<'a>(&self, points: f64, runs: &PartRuns<'a>, largest: &'a PlannedCall<'a>) -> Result<Verdict, Error> {
        check(self, points, runs, largest)
    }

    fn check_job(&self, job: &ObservedJob, verdict: &mut Verdict) {
        let message = "a whole program is not timed, so a person has to judge its speed";
        verdict.doubts.push(Finding::warning(Reason::Slow, message).at(job.work.last_line.clone()));
    }

    fn check_test(&self, _: &Tested, _: &mut Verdict) {}

    fn time_test(&self, points: f64, test: &Tested) -> Result<Verdict, Error> {
        crate::judge::project::time(self, points, test)
    }
}

/// One round's times in seconds.
pub struct Round {
    pub own: Vec<f64>,
    pub course: Vec<f64>,
}

/// What is timed, in words for the report.
pub struct Timed<'a> {
    pub yardstick: &'a str,
    pub how: &'a str,
    pub at: Option<Location>,
}

pub fn gpu<'a>(judge: &Judge<'a>) -> Result<&'a Gpu, Trouble> {
    let remedy =
        "grade with --backend gpu; without one, give these points with `grade mark`, or take `speed` out of the rubric";
    let none = || Trouble::new("speed can be measured only on a GPU").remedy(remedy);
    judge.machine.gpu().ok_or_else(none)
}

fn check<'a>(
    speed: &Speed,
    points: f64,
    part_runs: &PartRuns<'a>,
    largest: &'a PlannedCall<'a>,
) -> Result<Verdict, Error> {
    let judge = part_runs.judge;
    let round = |card: &'a Card| {
        let course = (0..CALLS).map(|_| judge.answers.seconds(largest, card)).collect::<Result<_, _>>()?;
        let records = judge.run_calls(part_runs.target(Some(card)), &[largest; CALLS])?;
        Ok(match records.iter().find(|record| !record.is_clean()) {
            None => Ok(Round { own: records.iter().map(|record| record.report.seconds).collect(), course }),
            Some(failed) => Err(Box::new(Verdict {
                trouble: failed.evidence().trouble.clone(),
                ..Vec::from_iter(failed.errors().cloned()).into()
            })),
        })
    };
    let at = part_runs.real_size()?.last().and_then(|record| record.last_work());
    let (timed, gpu) = (Timed { yardstick: "reference", how: "until all streams had drained", at }, gpu(judge)?);
    measure(speed, points, timed, || gpu.cards.alone(None, round))
}

/// A `round` gives a verdict in place of times if the hand-in goes wrong in it.
pub fn measure(
    speed: &Speed,
    points: f64,
    timed: Timed,
    mut round: impl FnMut() -> Result<Result<Round, Box<Verdict>>, Error>,
) -> Result<Verdict, Error> {
    let (mut own, mut course) = (Vec::new(), Vec::new());
    for _ in 0..ROUNDS {
        match round()? {
            Ok(round) => [(&mut own, round.own), (&mut course, round.course)].into_iter().for_each(|(all, new)| {
                all.extend(new);
                all.sort_by(f64::total_cmp);
            }),
            Err(verdict) => return Ok(*verdict),
        }
        if course[0] <= 0.0 {
            let what = format!("the {} takes too little time to measure", timed.yardstick);
            return Ok(Trouble::new(what).remedy("give the part a larger last case").into());
        }
        if share(own[0] / course[0], speed, points) == 1.0 {
            break;
        }
    }
    let (ratio, Timed { yardstick, how, at }) = (own[0] / course[0], timed);
    let share = share(ratio, speed, points);
    if share < 1.0 && own[1] > own[0] * STEADY {
        let what = "the hand-in's times differ too much from run to run to cost it points";
        return Ok(Trouble::new(what).remedy("grade again while nothing else uses the GPU, or mark it by hand").into());
    }
    let row =
        |label: &str, seconds: f64| MeasuredRow { label: label.into(), values: vec![(seconds * 1e6).round() / 1e3] };
    let table = Measurements {
        title: "Speed".into(),
        method: format!("the fastest of {} runs, alone on the GPU, {how}", own.len()),
        label: "version".into(),
        columns: vec!["time (ms)".into()],
        rows: vec![row("hand-in", own[0]), row(yardstick, course[0])],
        plot: false,
    };
    let message = format!("it takes {ratio:.2} times as long as the {yardstick} ({})", scale(speed));
    let mut verdict = Verdict { measurements: vec![table], time_ratio: Some(ratio), ..Verdict::default() };
    if share == 1.0 {
        verdict.facts.push(message);
    } else {
        verdict.share = share;
        verdict.findings.push(Finding::error(Reason::Slow, message).at(at));
    }
    Ok(verdict)
}

fn share(ratio: f64, speed: &Speed, points: f64) -> f64 {
    match speed.pass.zip(speed.fail) {
        Some((pass, _)) if ratio <= pass => 1.0,
        Some((pass, fail)) => ((fail - ratio) / (fail - pass)).clamp(0.0, 1.0),
        None => {
            let tier = speed.tiers.iter().find(|tier| ratio <= tier.within * MARGIN);
            tier.map_or(0.0, |tier| if tier.points < points { tier.points / points } else { 1.0 })
        }
    }
}

fn scale(speed: &Speed) -> String {
    match speed.pass.zip(speed.fail) {
        Some((pass, fail)) => format!("full points up to {pass}, none from {fail}"),
        None => {
            let tiers = speed.tiers.iter().map(|tier| format!("{} up to {}", tier.points, tier.within));
            format!("points: {}", Vec::from_iter(tiers).join(", "))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The share of the points, if it is decided, where the course takes 10 seconds and each round has two runs.
    fn earned(speed: &str, rounds: &[[f64; 2]]) -> Option<f64> {
        let mut rounds = rounds.iter().map(|own| Round { own: own.to_vec(), course: vec![30.0, 10.0] });
        let timed = Timed { yardstick: "solution", how: "", at: None };
        let verdict = measure(&toml::from_str(speed).unwrap(), 4.0, timed, || Ok(Ok(rounds.next().unwrap()))).unwrap();
        verdict.trouble.is_none().then_some(if verdict.fails() { verdict.share } else { 1.0 })
    }

    #[test]
    fn points_fall_in_a_line_between_the_thresholds() {
        let line = |seconds| earned("pass = 2\nfail = 4", &[[seconds; 2]; 3]).unwrap();
        assert_eq!([20.0, 25.0, 40.0, 90.0].map(line), [1.0, 0.75, 0.0, 0.0]);
        assert_eq!(earned("pass = 2\nfail = 2", &[[30.0; 2]; 3]), Some(0.0));
    }

    #[test]
    fn noise_costs_nobody_a_tier() {
        let tiers = "tiers = [{ within = 1.2, points = 4 }, { within = 2, points = 1 }]";
        assert_eq!([12.2, 15.0, 30.0].map(|time| earned(tiers, &[[time; 2]; 3]).unwrap()), [1.0, 0.25, 0.0]);
        assert_eq!(earned(tiers, &[[40.0, 41.0], [19.0, 11.0]]), Some(1.0), "one whole round was disturbed");
        assert_eq!(earned(tiers, &[[40.0, 31.0], [19.0, 55.0], [23.0, 70.0]]), None, "no time repeats");
    }
}
