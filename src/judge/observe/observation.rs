//! Everything that is found out about one program, each experiment made when first needed and only once.

use super::confirm::Confirmer;
use super::job::{Job, State};
use super::printed::Printer;
use super::sampling::{Sampling, USUAL_SAMPLE};
use super::survey::Survey;
use super::trace::Trace;
use super::{exchanges, fit, identify, printed};
use crate::assignment::plan::JobAnswer;
use crate::execute::device::gpu::sanitizer;
use crate::execute::worker::Wrapper;
use crate::execute::worker::protocol::Entry;
use crate::judge::Judge;
use crate::judge::process::{Ending, Program};
use crate::judge::verdict::Verdict;
use crate::model::evidence::{Exchanges, Finding, Reason};
use crate::util::error::{Error, Trouble};
use crate::util::lex;
use std::cell::{OnceCell, RefCell};
use std::collections::BTreeMap;

/// How often a program is run again to get it past its own failing check.
const MOST_REPAIRS: usize = 3;
/// A program that launches nothing is tried with up to this many arguments.
const MOST_ARGUMENTS: usize = 3;
const SANITIZED_LAUNCHES: usize = 32;

pub struct Observation<'a> {
    pub judge: &'a Judge<'a>,
    pub program: Program<'a>,
    pub trace: Trace,
    pub jobs: Vec<Job<'a>>,
    /// What the experiment on each kind of job showed, by the job that it was made on.
    confirmed: RefCell<BTreeMap<usize, Verdict>>,
    exchanges: RefCell<BTreeMap<usize, Result<Option<Exchanges>, Error>>>,
    sanitized: OnceCell<Result<Vec<Finding>, Error>>,
}

impl<'a> Observation<'a> {
    /// `prints` says whether the jobs are looked for in what the program prints, or in its buffers.
    pub fn of(judge: &'a Judge<'a>, mut program: Program<'a>, prints: bool) -> Result<Self, Error> {
        let mut trace = survey(judge, &program, prints, &[])?;
        let size = judge.plan.whole_program.as_ref().map_or(0, |whole_program| whole_program.size).to_string();
        for count in (1..=MOST_ARGUMENTS).filter(|_| !program.library.kernels.is_empty()).collect::<Vec<_>>() {
            if trace.flow.launches.is_empty()
                && trace.flow.refused.is_empty()
                && program.arguments.is_empty()
                && !is_timeout(&trace)
            {
                let guessed =
                    Program { arguments: vec![size.clone(); count], has_guessed_arguments: true, ..program.clone() };
                let other = survey(judge, &guessed, prints, &[])?;
                if !other.flow.launches.is_empty() {
                    (program, trace) = (guessed, other);
                }
            }
        }
        let find = |trace: &Trace| if prints { Ok(printed::jobs(trace)) } else { identify::jobs(judge, trace) };
        let (mut jobs, mut repairs) = (find(&trace)?, Vec::new());
        for _ in 0..MOST_REPAIRS {
            let wrong = jobs.iter().filter(|job| matches!(job.state, State::Wrong(_))).flat_map(|job| &job.data);
            let needed = Vec::from_iter(
                wrong.map(|data| (data.output.place(&trace.flow, data.expected.len() as u64), data.expected.clone())),
            );
            if needed.len() <= repairs.len()
                || trace.flow.has_estimates()
                || matches!(trace.ended.how, Ending::Exited(0) | Ending::Stopped)
                || is_timeout(&trace)
            {
                break;
            }
            repairs = needed;
            trace = survey(judge, &program, prints, &repairs)?;
            jobs = find(&trace)?;
        }
        let mut observation = Self {
            judge,
            program,
            trace,
            jobs,
            confirmed: RefCell::default(),
            exchanges: RefCell::default(),
            sanitized: OnceCell::new(),
        };
        observation.let_the_gpu_decide()?;
        Ok(observation)
    }

    fn confirmer(&self) -> Confirmer<'_> {
        Confirmer { judge: self.judge, program: &self.program, flow: &self.trace.flow }
    }

    /// A wrong output on the simulator alone is held against nobody where there is a GPU.
    fn let_the_gpu_decide(&mut self) -> Result<(), Error> {
        let flow = &self.trace.flow;
        let is_doubted = |job: &Job| matches!(job.state, State::Wrong(_)) && !job.has_errors(flow);
        let is_first = |&at: &usize| {
            is_doubted(&self.jobs[at])
                && !self.jobs[..at]
                    .iter()
                    .any(|other| is_doubted(other) && other.kind(flow) == self.jobs[at].kind(flow))
        };
        let on_both = self.trace.simulated && self.judge.machine.gpu().is_some();
        for first in Vec::from_iter((0..self.jobs.len()).filter(|_| on_both).filter(is_first)) {
            if self.confirmer().is_right_after_all(&self.jobs[first])? {
                self.jobs[first].state = State::Right;
            }
        }
        Ok(())
    }

    /// The first right job that runs the same kernels stands for them all.
    fn representative(&self, job: &Job) -> Option<usize> {
        let (flow, kind) = (&self.trace.flow, job.kind(&self.trace.flow));
        self.jobs.iter().position(|other| {
            other.state == State::Right && !other.has_errors(flow) && other.kind(flow).has_same_kernels(&kind)
        })
    }

    /// The verdict of the experiments on a job that is right on its own data.
    pub fn confirm(&self, job: &Job, answer: &JobAnswer) -> Result<Verdict, Error> {
        let (flow, Some(first)) = (&self.trace.flow, self.representative(job)) else { return Ok(Verdict::default()) };
        if let Some(known) = self.confirmed.borrow().get(&first) {
            return Ok(known.clone());
        }
        let found = match *answer {
            JobAnswer::Printed { near, within } => {
                let alike =
                    Vec::from_iter(self.jobs.iter().filter(|other| other.kind(flow).has_same_kernels(&job.kind(flow))));
                vec![(first, printed::verdict(&self.printer(near, within), &alike)?)]
            }
            // All that could earn a criterion are swapped together, which mostly takes one run.
            JobAnswer::Computed(_) => {
                let is_wanted = |&at: &usize| {
                    let is_new =
                        !self.confirmed.borrow().contains_key(&at) && self.representative(&self.jobs[at]) == Some(at);
                    is_new
                        && (at == first
                            || self
                                .judge
                                .plan
                                .criteria
                                .iter()
                                .any(|criterion| fit::is_first_choice(self, criterion, at)))
                };
                let wanted = Vec::from_iter(
                    (0..self.jobs.len())
                        .filter(is_wanted)
                        .filter_map(|at| Some((at, (&self.jobs[at], self.jobs[at].data.as_ref()?)))),
                );
                let (places, jobs): (Vec<_>, Vec<_>) = wanted.into_iter().unzip();
                places.into_iter().zip(self.confirmer().all(&jobs)?).collect()
            }
        };
        self.confirmed.borrow_mut().extend(found);
        Ok(self.confirmed.borrow().get(&first).cloned().unwrap_or_default())
    }

    fn printer(&self, near: f64, within: f64) -> Printer<'_> {
        Printer { judge: self.judge, program: &self.program, trace: &self.trace, near, within }
    }

    /// The exchanges that feed a job's printed answer, if a trace shows them.
    pub fn exchanges(&self, job: &Job, answer: &JobAnswer) -> Result<Option<Exchanges>, Error> {
        let (&JobAnswer::Printed { near, within }, Some(first)) = (answer, self.representative(job)) else {
            return Ok(None);
        };
        let count = || exchanges::count(&self.printer(near, within), &self.jobs[first]);
        self.exchanges.borrow_mut().entry(first).or_insert_with(count).clone()
    }

    pub fn is_confirmed(&self, job: &Job) -> bool {
        let confirmed = self.confirmed.borrow();
        self.representative(job)
            .and_then(|first| confirmed.get(&first))
            .is_some_and(|it| it.is_open() && it.doubts.is_empty())
    }

    /// Where the simulator could not run the program: what compute-sanitizer finds in its first launches.
    pub fn sanitize(&self) -> Result<Vec<Finding>, Error> {
        let find = || {
            let gpu = self.judge.machine.gpu().ok_or_else(|| Trouble::new("compute-sanitizer needs a GPU"))?;
            let (tool, library) = (gpu.sanitizer.as_ref().ok_or_else(sanitizer::missing)?, self.program.library);
            let limits = self.judge.time_left.fit(&self.judge.settings.allowance.program_limits(false))?;
            let call = [crate::judge::process::main_call(Entry::Program { arguments: self.program.arguments.clone() })];
            let (mut findings, launches) = (Vec::new(), SANITIZED_LAUNCHES.to_string());
            for pass in sanitizer::passes() {
                let args = [&pass[..], &["--launch-count", &launches]].concat();
                let wrapper = Wrapper { tool, args: &args, log: sanitizer::LOG };
                let run = |card| {
                    self.judge.executor.run_under(
                        &wrapper,
                        &self.judge.setup_with(library, Some(card), 0, 0),
                        &call,
                        &limits,
                    )
                };
                findings.extend(sanitizer::read(&gpu.cards.shared(run)?.0, &library.source_root)?);
            }
            Ok(findings)
        };
        self.sanitized.get_or_init(find).clone()
    }

    /// The doubt about a job with a kernel that the simulator or compute-sanitizer does not get to.
    pub fn unsanitized(&self, job: &Job) -> Option<Finding> {
        let flow = &self.trace.flow;
        if let Some((why, inspected)) = &self.trace.partly_inspected
            && let Some(unseen) = job.steps(flow).find(|launch| !inspected.contains(&launch.start.id.site.symbol))
        {
            return Some(crate::judge::part_runs::uninspected(Some(why)).at(unseen.at()));
        }
        let first = || flow.launches.iter().take(SANITIZED_LAUNCHES).map(|launch| &launch.start.id.site.symbol);
        let late = job.steps(flow).find(|launch| first().all(|symbol| *symbol != launch.start.id.site.symbol))?;
        Some(Finding::cut_short("this kernel is launched too late for compute-sanitizer to check it").at(late.at()))
    }

    /// The program got arguments or input that the grader made up, so what goes wrong may be the grader's doing.
    pub fn has_made_up_input(&self) -> bool {
        let has_read = self.trace.flow.launches.first().is_some_and(|launch| launch.start.after_input);
        self.program.has_guessed_arguments
            || has_read
            || (self.trace.flow.launches.is_empty() && self.trace.ended.evidence.read_input)
    }

    /// Whether its `main` may need arguments or a file that the grader cannot guess. This only ever excuses a program.
    pub fn asks_for_input(&self) -> bool {
        let source = std::fs::read(self.program.library.source_root.join(self.program.file)).unwrap_or_default();
        let tokens = lex::tokens(&source);
        let opens =
            |token: &lex::Token| ["fopen", "ifstream", "fstream", "getenv", "getopt"].iter().any(|it| token.is(it));
        // The first mention only declares them.
        tokens.iter().any(opens) || tokens.iter().filter(|token| token.is("argv")).count() > 1
    }

    pub fn notes(&self) -> Vec<String> {
        let (file, arguments) = (self.program.file, self.program.arguments.join(" "));
        let size = self.judge.plan.whole_program.as_ref().map_or(0, |whole_program| whole_program.size);
        let notes = [
            (!arguments.is_empty()).then(|| format!("{file} was run with the arguments `{arguments}`.")),
            (self.has_made_up_input() && !self.program.has_guessed_arguments).then(|| format!("{file} was given {size} on its standard input.")),
            (!self.trace.simulated).then(|| "Races and memory errors were sought with compute-sanitizer, which sees races in shared memory only.".to_owned()),
        ];
        notes.into_iter().flatten().collect()
    }
}

fn is_timeout(trace: &Trace) -> bool {
    matches!(&trace.ended.how, Ending::Troubled(_))
        || matches!(&trace.ended.how, Ending::Failed(cause) if cause.reason == Reason::Timeout)
}

/// On the simulator, which sees the most. If that cannot run the program, on the GPU.
fn survey(
    judge: &Judge,
    program: &Program,
    prints: bool,
    repairs: &[(super::trace::Place, std::sync::Arc<Vec<u8>>)],
) -> Result<Trace, Error> {
    let sampling = || if prints { Sampling::Everything } else { Sampling::runs(USUAL_SAMPLE) };
    let has_gpu = judge.machine.gpu().is_some();
    let mut simulated = (judge.settings.inspect || !has_gpu)
        .then(|| Survey::new(judge, sampling(), repairs).run(program, None))
        .transpose()?;
    // A kernel that is merely long has been checked as far as the simulator got.
    let partly_inspected = simulated.as_ref().and_then(|trace| {
        let Ending::Troubled(trouble) = &trace.ended.how else { return None };
        let ended = trace.flow.launches.iter().filter(|launch| launch.profile.is_some());
        Some((trouble.clone(), ended.map(|launch| launch.start.id.site.symbol.clone()).collect()))
    });
    if let Some(trace) = simulated.as_mut().filter(|_| prints) {
        excuse_many_samples(trace);
    }
    let simulated = match simulated {
        Some(trace) if !has_gpu || !matches!(trace.ended.how, Ending::Troubled(_)) => return Ok(trace),
        other => other.map(|trace| trace.flow.launches).unwrap_or_default(),
    };
    let mut trace = judge.on_device(|card| Survey::new(judge, sampling(), repairs).run(program, card))?;
    for seen in simulated {
        if let Some(launch) = trace.flow.launches.iter_mut().find(|launch| launch.start.id == seen.start.id) {
            launch.findings.extend(seen.findings);
            launch.profile =
                seen.profile.map(|profile| crate::model::evidence::LaunchProfile { spread: None, ..profile });
        }
    }
    Ok(Trace { partly_inspected, ..trace })
}

/// How many samples to draw is the program's choice, so a spent budget does not show a loop that never ends.
fn excuse_many_samples(trace: &mut Trace) {
    let Some(last) = trace.flow.launches.last_mut() else { return };
    if last.findings.extract_if(.., |finding| finding.reason == Reason::Timeout).count() > 0 {
        let what = format!("`{}` runs longer than the simulator allows", last.start.kernel);
        trace.ended.how =
            Ending::Troubled(Trouble::new(what).remedy("draw fewer samples, grade on a GPU, or raise --time-factor"));
    }
}
