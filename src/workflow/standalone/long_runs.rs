//! Decides whether a program that was stopped has failed. Nothing tells a loop that never ends from a long one, so
//! only a limit that the user has chosen makes a `timeout`.

use crate::model::evidence::{Evidence, Finding, Reason};
use crate::sandbox::{End, Limit};
use crate::util::error::Trouble;

/// Which limits come from the command line.
#[derive(Debug, Clone, Copy)]
pub struct ChosenLimits {
    pub time: bool,
    pub budget: bool,
}

impl ChosenLimits {
    pub(super) fn excuse_a_long_run(self, evidence: &mut Evidence, end: End, is_simulated: bool) {
        let Some(index) = evidence.findings.iter().position(|finding| finding.reason == Reason::Timeout) else {
            return;
        };
        let Finding { message, at, by, .. } = &evidence.findings[index];
        let is_large = by.is_some_and(|by| evidence.launches.iter().all(|launch| by.is_in_mid_grid(launch.grid)));
        let place = at.as_ref().map(|at| format!(" ({at})")).unwrap_or_default();
        let stopped = |flag| {
            let remedy = format!("look for a loop that never ends; if the program is only long, raise {flag}");
            Trouble::new(format!("{message}{place}")).remedy(remedy)
        };
        let trouble = match end {
            End::OverLimit(Limit::Cpu | Limit::Wall) if self.time => return,
            End::OverLimit(Limit::Cpu | Limit::Wall) => stopped("--timeout"),
            _ if is_large => Trouble::new(format!("a launch is too large for the simulator: {message}"))
                .remedy("use a smaller input or a GPU, or raise --budget"),
            _ if is_simulated && !self.budget => stopped("--budget"),
            _ => return,
        };
        evidence.findings.remove(index);
        evidence.trouble = Some(trouble);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::evidence::Location;

    #[test]
    fn only_a_limit_that_the_user_chose_makes_a_timeout() {
        let remedy = |time, budget, end| {
            let at = Location { file: "a.cu".into(), line: 4 };
            let findings = vec![Finding::error(Reason::Timeout, "it has not ended").at(at)];
            let mut evidence = Evidence { findings, ..Evidence::default() };
            ChosenLimits { time, budget }.excuse_a_long_run(&mut evidence, end, true);
            assert_eq!(evidence.findings.is_empty(), evidence.trouble.is_some());
            let trouble = evidence.trouble?;
            assert_eq!(trouble.what, "it has not ended (a.cu:4)");
            Some(trouble.remedy?.rsplit(' ').next()?.to_owned())
        };
        let (out_of_time, out_of_budget) = (End::OverLimit(Limit::Wall), End::Exited(1));
        assert_eq!([remedy(true, false, out_of_time), remedy(false, true, out_of_budget)], [None, None]);
        assert_eq!(remedy(false, true, out_of_time).unwrap(), "--timeout");
        assert_eq!(remedy(true, false, out_of_budget).unwrap(), "--budget");
    }
}
