//! Makes what a worker says fit to pass on. The student's code shares its process, and may have written any of it.
//!
//! Text is cut to one short line and marked as relayed, advice must be the grader's own, and a line must exist.

use super::protocol::Reply;
use crate::model::evidence::step::Step;
use crate::model::evidence::{Action, Evidence, Finding, LaunchProfile, Location, WarpAccess, advice};
use crate::util::error::Trouble;
use std::collections::HashMap;
use std::path::{Path, PathBuf};

const MESSAGE_CHARACTERS: usize = 500;
const NAME_CHARACTERS: usize = 200;
const DETAIL_LINES: usize = 20;
const MOST_RELATED: usize = 4;
const MOST_FINDINGS: usize = 2000;
const MOST_STRETCHES: usize = 8192;
const LANES: usize = 32;

pub struct Vetting {
    source_root: PathBuf,
    /// How many lines each file that was named has at most.
    lines: HashMap<String, usize>,
}

impl Vetting {
    pub fn new(source_root: &Path) -> Self {
        Self { source_root: source_root.to_owned(), lines: HashMap::new() }
    }

    pub(super) fn reply(&mut self, reply: &mut Reply) {
        match reply {
            Reply::Ready | Reply::Filled { .. } | Reply::Delivered { .. } | Reply::Accessed(_) => {}
            Reply::Output { name: output } => name(output),
            Reply::Done(report) => {
                self.evidence(&mut report.evidence);
                self.place(&mut report.writer);
                if let Some(trace) = &mut report.dependence {
                    trace.downloads.missing.truncate(MOST_STRETCHES);
                    trace.downloads.taken.truncate(MOST_STRETCHES);
                    let (uploads, downloads) = (&mut trace.uploads.at, &mut trace.downloads.at);
                    [uploads, downloads, &mut trace.effort.at, &mut trace.feeding.idle_at]
                        .into_iter()
                        .for_each(|at| self.place(at));
                }
            }
            Reply::Paused(step) => self.step(step),
            Reply::FinalReport(evidence) => self.evidence(evidence),
            Reply::Trouble(it) => trouble(it),
        }
    }

    /// For what was read from the log of one of NVIDIA's tools, which the program can write too. The hints are ours.
    pub fn logged(&mut self, findings: Result<Vec<Finding>, Trouble>) -> Result<Vec<Finding>, Trouble> {
        let mut findings = findings.map_err(shortened)?;
        for finding in &mut findings {
            let (hint, detail) = (finding.hint.take(), finding.detail.take());
            self.finding(finding);
            let lines =
                |text: String| Vec::from_iter(text.lines().take(DETAIL_LINES).map(|it| line(it, NAME_CHARACTERS)));
            (finding.hint, finding.detail) = (hint, detail.map(|detail| lines(detail).join("\n")));
        }
        Ok(findings)
    }

    /// The same for figures.
    pub fn profiled(&mut self, profiles: Result<Vec<LaunchProfile>, Trouble>) -> Result<Vec<LaunchProfile>, Trouble> {
        let mut profiles = profiles.map_err(shortened)?;
        profiles.iter_mut().for_each(|profile| self.profile(profile));
        Ok(profiles)
    }

    fn evidence(&mut self, evidence: &mut Evidence) {
        // Naming every field makes a new one an error here.
        let Evidence {
            timeline,
            launches,
            findings,
            clues,
            trouble: stopped,
            printout: _,
            timeline_cut: _,
            modelled_times: _,
            read_input: _,
        } = evidence;
        for event in timeline {
            self.place(&mut event.at);
            if let Action::Launch { kernel: text, .. }
            | Action::Library { call: text, .. }
            | Action::Opaque { call: text, .. } = &mut event.action
            {
                name(text);
            }
        }
        launches.iter_mut().for_each(|profile| self.profile(profile));
        self.findings(findings);
        self.findings(clues);
        stopped.iter_mut().for_each(trouble);
    }

    fn step(&mut self, step: &mut Step) {
        match step {
            Step::BeforeLaunch(start) => {
                name(&mut start.kernel);
                self.place(&mut start.id.site.at);
                for buffer in &mut start.buffers {
                    buffer.variable.iter_mut().for_each(name);
                    self.place(&mut buffer.allocated_at);
                }
                self.findings(&mut start.findings);
            }
            Step::AfterLaunch(end) => {
                end.uses.iter_mut().for_each(|used| self.place(&mut used.at));
                end.traced.iter_mut().for_each(|(store, _)| self.place(&mut store.at));
                end.profile.iter_mut().for_each(|profile| self.profile(profile));
                self.findings(&mut end.findings);
            }
            Step::AfterCopy(copy) => {
                self.place(&mut copy.at);
                self.findings(&mut copy.findings);
            }
            Step::Library(at) => self.place(at),
            Step::Refused(refused) => self.finding(&mut refused.finding),
        }
    }

    fn profile(&mut self, profile: &mut LaunchProfile) {
        name(&mut profile.kernel);
        for child in &mut profile.children {
            name(&mut child.kernel);
            self.place(&mut child.at);
        }
        profile.lines.retain(|line| self.exists(&line.at));
        profile.lines.iter_mut().for_each(|line| lanes(&mut line.worst_access));
        // Only `grade run` draws it.
        profile.lines.iter_mut().for_each(|line| line.worst_global_access = None);
    }

    fn findings(&mut self, findings: &mut Vec<Finding>) {
        findings.truncate(MOST_FINDINGS);
        findings.iter_mut().for_each(|finding| self.finding(finding));
    }

    fn finding(&mut self, finding: &mut Finding) {
        let Finding {
            reason: _,
            cause: _,
            severity: _,
            by: _,
            overrun: _,
            at,
            message,
            hint,
            related,
            detail,
            access,
            picture,
            concealed,
            relayed,
            folded,
        } = finding;
        (*message, *relayed, *detail, *concealed) = (line(message, MESSAGE_CHARACTERS), true, None, None);
        (*picture, *folded) = (None, false);
        hint.take_if(|hint| !advice::is_known(hint));
        self.place(at);
        lanes(access);
        related.truncate(MOST_RELATED);
        for other in related {
            other.message = line(&other.message, NAME_CHARACTERS);
            self.place(&mut other.at);
        }
    }

    fn place(&mut self, at: &mut Option<Location>) {
        at.take_if(|at| !self.exists(at));
    }

    fn exists(&mut self, at: &Location) -> bool {
        if !self.lines.contains_key(&at.file) {
            let is_plain = crate::util::path::is_plain(&at.file);
            let Some(Ok(text)) = is_plain.then(|| std::fs::read(self.source_root.join(&at.file))) else { return false };
            self.lines.insert(at.file.clone(), memchr::memchr2_iter(b'\n', b'\r', &text).count() + 1);
        }
        at.line as usize <= self.lines[&at.file]
    }
}

fn trouble(trouble: &mut Trouble) {
    trouble.what =
        format!("the program's process reports: “{}”", line(&trouble.what, MESSAGE_CHARACTERS).replace('”', "\""));
    trouble.remedy.take_if(|remedy| !advice::is_known(remedy));
}

fn shortened(trouble: Trouble) -> Trouble {
    Trouble { what: line(&trouble.what, MESSAGE_CHARACTERS), ..trouble }
}

fn lanes(access: &mut Option<WarpAccess>) {
    access.take_if(|access| access.offsets.len() > LANES || access.bytes > 32);
}

/// The judge's sentences put a name between backticks, which it must not be able to leave.
fn name(name: &mut String) {
    if name.len() > NAME_CHARACTERS || name.contains(|c: char| c == '`' || c.is_control()) {
        *name = line(name, NAME_CHARACTERS).replace('`', "'");
    }
}

fn line(text: &str, most: usize) -> String {
    let mut characters = text.chars().map(|c| if c.is_control() { ' ' } else { c });
    let kept: String = characters.by_ref().take(most).collect();
    if characters.next().is_some() { kept + "…" } else { kept }
}
