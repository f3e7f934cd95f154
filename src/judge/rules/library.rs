//! cuBLAS, cuFFT and cuRAND work on the GPU and in parallel, but the grader sees nothing of their kernels.
//! Nor does it see the launches after the end of a timeline that was cut.

use super::require::Requirement;
use crate::model::evidence::{Action, COPY_FIGURES, Event, Evidence, FIGURES, Finding, Reason};

fn first_call(evidence: &Evidence) -> Option<(&Event, &str)> {
    evidence.timeline.iter().find_map(|event| match &event.action {
        Action::Library { call, .. } => Some((event, call.as_str())),
        _ => None,
    })
}

pub fn is_used(evidence: &Evidence) -> bool {
    first_call(evidence).is_some()
}

/// The doubt that takes the place of a verdict on `subject`, if some of the work was not seen.
pub fn doubt(evidence: &Evidence, reason: Reason, subject: &str) -> Option<Finding> {
    if evidence.timeline_cut {
        let last_seen = evidence.timeline.last().and_then(|event| event.at.clone());
        return Some(
            Finding::cut_short(&format!("the program makes too many calls to measure {subject}")).at(last_seen),
        );
    }
    let (event, call) = first_call(evidence)?;
    let message = format!("the grader cannot see the kernels of {call}, so a person has to judge {subject}");
    Some(Finding::warning(reason, message).at(event.at.clone()))
}

pub fn doubt_about_figure(evidence: &Evidence, rule: &Requirement) -> Option<Finding> {
    let is_unseen = rule.names_exchanges()
        || rule.names().any(|name| FIGURES.contains(&name) && (evidence.timeline_cut || !COPY_FIGURES.contains(&name)));
    doubt(evidence, Reason::Measurement, &format!("`{}`", rule.name)).filter(|_| is_unseen)
}

pub fn doubt_about_banks(evidence: &Evidence) -> Option<Finding> {
    doubt(evidence, Reason::BankConflicts, "the bank conflicts")
}

pub fn doubt_about_blocks(evidence: &Evidence) -> Option<Finding> {
    doubt(evidence, Reason::WrongLaunchShape, "the number of blocks")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_figure_of_a_cut_timeline_passes_or_fails() {
        let rule: Requirement = toml::from_str("name = 'copies'\nfigure = 'copies'\nmax = 2").unwrap();
        let doubts = |timeline_cut| {
            let evidence = Evidence { timeline_cut, ..Evidence::default() };
            [doubt_about_figure(&evidence, &rule), doubt_about_banks(&evidence)].map(|it| it.map(|it| it.reason))
        };
        assert_eq!([doubts(false), doubts(true)], [[None; 2], [Some(Reason::CutShort); 2]]);
    }
}
