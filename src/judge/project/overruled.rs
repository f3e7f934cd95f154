//! The course may never have said that a file is not the student's to change, so a failure that only the
//! course's copy causes goes to a person.

use super::answers::Answers;
use super::assemble::Assembled;
use super::build;
use super::tested::Tested;
use crate::assignment::plan::Criterion;
use crate::assignment::project::Project;
use crate::compile::build::{Entry, Library, Sharing};
use crate::intake::source::kinds::Kind;
use crate::judge::Judge;
use crate::judge::rules::{self, ON_GPU};
use crate::judge::verdict::Verdict;
use crate::model::evidence::{Finding, Reason};
use crate::util::error::Error;
use crate::util::scratch::Scratch;
use std::cell::OnceCell;
use std::collections::BTreeMap;
use std::sync::Arc;

/// Turns a failure into a question.
pub fn referred(mut verdict: Verdict, reason: Reason, what: &str, assembled: &Assembled) -> Verdict {
    let paths = Vec::from_iter(assembled.edited.keys().map(String::as_str)).join(" and ");
    let doubt = Finding::warning(reason, format!("the code {what} version of {paths}, so a person has to judge"))
        .hint("if students may change that file, the assignment must name it in `student_files`");
    verdict.refer(doubt);
    verdict
}

/// A header, or a file with a launch or a kernel. Any other edit could only do the work on the host.
fn shapes_the_kernels(path: &str, source: &[u8]) -> bool {
    let has = |mark: &&str| memchr::memmem::find(source, mark.as_bytes()).is_some();
    Kind::of(path) == Kind::Header || ["<<<", "__global__", "__device__"].iter().any(has)
}

/// `None` if there is no edit that matters, or the code does not build with it.
type Built = Result<Option<(Arc<Library>, Scratch)>, Error>;

/// The hand-in with the student's edits in place. It is built once, and each part runs once, when first needed.
pub struct Edited<'a> {
    judge: &'a Judge<'a>,
    project: &'a Project,
    answers: &'a Answers,
    assembled: &'a Assembled,
    built: &'a OnceCell<Built>,
    parts: BTreeMap<&'a str, Result<Vec<Tested<'a>>, Error>>,
}

impl<'a> Edited<'a> {
    pub fn new(
        judge: &'a Judge<'a>,
        project: &'a Project,
        answers: &'a Answers,
        assembled: &'a Assembled,
        built: &'a OnceCell<Built>,
    ) -> Self {
        Self { judge, project, answers, assembled, built, parts: BTreeMap::new() }
    }

    fn build(&self) -> Built {
        let mut edited = self.assembled.edited.clone();
        edited.retain(|path, bytes| shapes_the_kernels(path, bytes));
        if edited.is_empty() {
            return Ok(None);
        }
        let (folder, mut snapshot) = (Scratch::new()?, self.assembled.snapshot.clone());
        snapshot.files.extend(edited);
        let sharing = Sharing::Reuse(&self.answers.compiled);
        Ok(match build(self.judge, self.project, &snapshot, self.answers.seed, sharing, &folder)?.0 {
            Entry::Ready(library) => Some((library, folder)),
            _ => None,
        })
    }

    /// Whether more than this `share` of the criterion's tests give the solution's answers, from kernels.
    pub fn earns_more(&mut self, criterion: &'a Criterion, share: f64) -> Result<bool, Error> {
        let Some(part) = &criterion.part else { return Ok(false) };
        let built = self.built.get_or_init(|| self.build());
        let Some((library, _)) = built.as_ref().map_err(Clone::clone)? else { return Ok(false) };
        let run = || {
            let mut tests = self.judge.run_tests(self.project, self.answers, part, library, &[])?;
            tests.iter_mut().for_each(Tested::overlook_moved_lines);
            Ok(tests)
        };
        let tests = self.parts.entry(part).or_insert_with(run).as_ref().map_err(Clone::clone)?;
        // An edit that prints the pass line must not even earn a doubt.
        let rules = Vec::from_iter([ON_GPU].into_iter().chain(rules::of(criterion)));
        let verdict = self.judge.assess(criterion, &rules, tests)?;
        let is_better = !verdict.fails() || verdict.share > share;
        let is_clear = is_better && verdict.doubts.iter().all(|doubt| doubt.reason == Reason::CutShort);
        verdict.trouble.filter(|_| is_clear).map_or(Ok(is_clear), |trouble| Err(trouble.into()))
    }
}
