//! Grades a course's own project by its own tests, against the instructor's solution. See `docs/adopting.md`.

mod answers;
mod assemble;
mod functions;
mod outputs;
mod overruled;
mod own_check;
mod pictures;
mod printed;
mod run;
mod speed;
mod survey;
mod tested;
mod tokens;

pub use answers::Answers;
pub use assemble::{is_source_or_header, kinship};
pub use speed::time;
pub use survey::Survey;
pub use tested::Tested;

use super::rules::{self, Rule};
use super::verdict::Verdict;
use super::{Judge, Judgement};
use crate::assignment::contract::Size;
use crate::assignment::plan::Criterion;
use crate::assignment::project::{Project, Test};
use crate::compile::build::{Build, DEFAULT_ALLOWED_HEADERS, Entry, Library, Request, Sharing};
use crate::model::evidence::{Finding, Reason};
use crate::model::snapshot::Snapshot;
use crate::util::error::Error;
use crate::util::scratch::Scratch;
use assemble::Assembled;
use overruled::Edited;
use run::TestRun;
use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

fn runs_here(judge: &Judge, test: &Test) -> bool {
    judge.machine.gpu().is_some() || test.size == Size::Small || (test.size == Size::Full && judge.settings.full)
}

/// The program, and the rest of what the build found.
fn build(
    judge: &Judge,
    project: &Project,
    snapshot: &Snapshot,
    seed: u64,
    sharing: Sharing,
    folder: &Scratch,
) -> Result<(Entry, Build), Error> {
    let plan = judge.plan;
    let main = project.driver.as_ref().map_or("main".to_owned(), |driver| format!("{driver}:main"));
    let request = Request {
        snapshot,
        entries: std::slice::from_ref(&main),
        headers: &plan.headers,
        starter: &plan.starter,
        include_dirs: &[],
        allowed_headers: Some(&plan.allowed_headers(DEFAULT_ALLOWED_HEADERS)),
        strict: plan.strict,
        folder: folder.path(),
    };
    let mut build = judge.compiler.build_project(&request, &project.spec.flags, seed, sharing)?;
    Ok((build.entries.remove(&main).unwrap_or(Entry::Missing), build))
}

impl Judge<'_> {
    fn project_answers(&self, project: &Project) -> Result<Arc<Answers>, Error> {
        self.project_answers.get((), || Answers::of(self, project, |_| true))
    }

    pub(super) fn judge_project(&self, project: &Project, snapshot: &Snapshot) -> Result<Judgement, Error> {
        let answers = self.project_answers(project)?;
        let (assembled, folder) = (Assembled::of(project, &self.plan.starter, snapshot), Scratch::new()?);
        let (entry, mut build) =
            build(self, project, &assembled.snapshot, answers.seed, Sharing::Reuse(&answers.compiled), &folder)?;
        // An untouched starter ties with any other `main` among the course's files.
        let other_version = build.ties.values().next().filter(|_| !assembled.own.is_empty());
        let mut parts = BTreeMap::new();
        let edited_build = OnceCell::new();
        let mut edited = Edited::new(self, project, &answers, &assembled, &edited_build);
        let mut criteria = Vec::new();
        self.progress.begin(self.plan.criteria.iter().filter(|criterion| criterion.part.is_some()).count() as u64);
        for criterion in &self.plan.criteria {
            let mut verdict = match (&criterion.part, &entry) {
                (None, _) => Verdict::default(),
                (Some(part), Entry::Ready(library)) => {
                    let run = || self.run_tests(project, &answers, part, library, &assembled.own);
                    let mut verdict = Verdict::default();
                    let judged = parts.entry(part).or_insert_with(run).as_ref().map_err(Clone::clone);
                    let judged =
                        judged.and_then(|tests| self.assess(criterion, &Vec::from_iter(rules::of(criterion)), tests));
                    verdict.or_trouble(judged)?.unwrap_or(verdict).unless_meant(other_version)
                }
                (_, Entry::Rejected(findings)) => Verdict::from(findings.clone()).unless_meant(other_version),
                (_, Entry::Missing) => vec![Finding::error(Reason::NotAttempted, "no file has a `main`")].into(),
            };
            self.progress.advance(criterion.part.is_some().into());
            let is_refused = verdict.findings.iter().any(|it| it.is_error() && it.reason == Reason::CompileError);
            let no_work = format!("there is no code of your own in {}", project.spec.student_files.join(" or "));
            if verdict.fails() {
                let earns_more = edited.earns_more(criterion, verdict.share);
                if verdict.or_trouble(earns_more)? != Some(false) {
                    let what = "earns more with the student's own";
                    verdict = overruled::referred(verdict, Reason::WrongOutput, what, &assembled);
                } else if assembled.own.is_empty() {
                    verdict = vec![Finding::error(Reason::NotAttempted, no_work)].into();
                } else if is_refused && !assembled.edited.is_empty() {
                    let what = "does not build with the course's";
                    verdict = overruled::referred(verdict, Reason::CompileError, what, &assembled);
                }
            } else if assembled.own.is_empty() && !criterion.is_manual() {
                let message = format!("{no_work}, and the starter passes, so a person has to judge");
                verdict.doubts.insert(0, Finding::warning(Reason::NotAttempted, message));
            }
            criteria.push(verdict.result(criterion));
        }
        // A student can do nothing about warnings in the course's files.
        build
            .findings
            .retain(|finding| finding.at.as_ref().is_none_or(|at| !project.course_files.contains_key(&at.file)));
        let overruled = assembled.overruled.iter();
        let notes = overruled.map(|path| format!("{path} differs from the course's file, which was used in its place"));
        let has_run =
            |part: &String, test: &&Test| answers.tests.get(part).is_some_and(|all| all.contains_key(&test.name));
        let left_out =
            project.tests.iter().flat_map(|(part, tests)| tests.iter().filter(move |test| !has_run(part, test)));
        let left_out =
            left_out.map(|test| if self.settings.full { Size::Gpu } else { test.size.min(Size::Full) }).min();
        Ok(Judgement {
            criteria,
            findings: build.findings,
            notes: notes.collect(),
            left_out,
            small_cases_decide: false,
            code: build.code,
        })
    }

    fn run_tests<'a>(
        &'a self,
        project: &'a Project,
        answers: &'a Answers,
        part: &str,
        library: &'a Library,
        own: &'a [String],
    ) -> Result<Vec<Tested<'a>>, Error> {
        let known =
            project.tests[part].iter().filter_map(|test| Some((test, answers.tests.get(part)?.get(&test.name)?)));
        let run = |(test, answer): (&'a Test, &'a answers::Answer)| {
            let run = TestRun {
                judge: self,
                project,
                test,
                seed: answers.seed,
                generated: &answer.generated,
                written: Some(&answer.written),
            };
            Tested::run(run, answer, library, own)
        };
        known.filter(|(test, _)| runs_here(self, test)).map(run).collect()
    }

    fn assess(&self, criterion: &Criterion, rules: &[&dyn Rule], tests: &[Tested]) -> Result<Verdict, Error> {
        let (mut verdict, mut passed) = (Verdict::default(), Vec::new());
        let mut drawn = BTreeSet::new();
        for tested in tests {
            let mut own = tested.verdict();
            // One drawing for the student and one for the marker keep a report small.
            for finding in own.findings.iter_mut().chain(&mut own.doubts) {
                finding.picture.take_if(|_| !drawn.insert(tested.test().is_hidden));
            }
            if own.is_open() {
                rules.iter().for_each(|rule| rule.check_test(tested, &mut own));
            }
            own.escalate(criterion, self.plan);
            passed.extend(own.is_open().then_some(tested));
            verdict.absorb(told(own, tested.test()));
        }
        // Nothing is earned by passing only what the starter passes.
        let telling = passed.iter().find(|tested| tested.needs_kernels());
        let mut whole = Verdict::default();
        if let Some(tested) = telling {
            rules.iter().try_for_each(|rule| rule.check_tested_part(tested, &mut whole))?;
        }
        if self.settings.inspect && telling.is_some() && tests.iter().all(|tested| tested.simulated().is_none()) {
            whole.doubts.push(super::part_runs::uninspected(None).at(telling.and_then(|tested| tested.last_line())));
        }
        if criterion.per_case && telling.is_some() && whole.is_open() {
            verdict.share = passed.len() as f64 / tests.len() as f64;
        }
        telling.into_iter().for_each(|tested| verdict.absorb(told(whole.clone(), tested.test())));
        if !tests.iter().any(Tested::needs_kernels) {
            let message = "no test that ran here can tell a right answer from none, so a person has to judge";
            verdict.doubts.push(Finding::warning(Reason::WrongOutput, message));
        }
        for rule in rules {
            let Some(last) = tests.last().filter(|_| verdict.is_open()) else { break };
            let timed = rule.time_test(criterion.points, last)?;
            verdict.share = timed.share;
            verdict.absorb(told(timed, last.test()));
        }
        verdict.facts.insert(0, format!("right in {} test{}", tests.len(), if tests.len() == 1 { "" } else { "s" }));
        Ok(verdict)
    }
}

/// Names the test in each finding, or hides all about it.
fn told(mut verdict: Verdict, test: &Test) -> Verdict {
    for finding in verdict.findings.iter_mut().chain(&mut verdict.doubts) {
        let named = format!("in `{}`", test.line);
        finding.detail = Some(finding.detail.take().map_or(named.clone(), |detail| format!("{named}\n{detail}")));
    }
    if test.is_hidden { verdict.concealed() } else { verdict }
}
