//! Which of a student's versions counts.

use super::deadline::{Deadline, LatePolicy, Unproven};
use super::timeline::Version;
use crate::intake::source::git::{Topic, Work};
use git2::Oid;
use jiff::Timestamp;

#[derive(Clone, Copy)]
pub struct Rules<'a> {
    pub deadline: Option<&'a Deadline>,
    pub policy: &'a LatePolicy,
    /// The policy's, unless the instructor has decided otherwise.
    pub unproven: Unproven,
    pub max_points: f64,
    /// Versions with the same work may differ in the shared files that it includes.
    pub shares_files: bool,
}

#[derive(Debug, PartialEq)]
pub struct Choice {
    /// Its times are those of the first commit with the same work.
    pub version: Version,
    /// The newest version, if it has other work.
    pub passed_over: Option<Version>,
    /// Of the versions that are fewer days late, the last at each cost, the cheapest first.
    pub earlier: Vec<Version>,
    /// The same of those that came after it.
    pub later: Vec<Version>,
}

impl Rules<'_> {
    pub fn time(&self, version: &Version) -> Timestamp {
        if self.unproven == Unproven::Flag { version.earliest } else { version.latest }
    }

    pub fn days_late(&self, time: Timestamp) -> u32 {
        self.deadline.map_or(0, |deadline| deadline.days_late(time))
    }

    /// Whether work that comes at `time` lies in the late days.
    pub fn is_running(&self, time: Timestamp) -> bool {
        self.policy.is_running(self.days_late(time), self.max_points)
    }

    /// Whether work that comes at `time` would take the place of work that is `days` late.
    pub fn is_replaceable(&self, days: u32, time: Timestamp) -> bool {
        (self.policy.replaces_on_time || !self.policy.covers(days)) && self.is_running(time)
    }

    /// Whether work that comes at `time` is late, and slip days cover that.
    pub fn is_slipping(&self, time: Timestamp) -> bool {
        self.days_late(time) > 0 && self.policy.covers(self.days_late(time))
    }

    /// The last version on time, or within the slip days; without one, the last that still earns anything; without one, the last.
    /// `topic` and `work` tell of the last of the commits that they are given.
    pub fn choose(
        &self,
        mut versions: Vec<Version>,
        topic: impl Fn(&[Oid]) -> Topic,
        work: impl Fn(&[Oid]) -> Work,
    ) -> Option<Choice> {
        versions.sort_by_key(|version| self.time(version));
        let commits = Vec::from_iter(versions.iter().map(|version| version.commit));
        let standing = |version: &Version| match self.days_late(self.time(version)) {
            days if self.policy.covers(days) && !self.policy.replaces_on_time => 0,
            days if self.policy.earns(days, self.max_points) => 1,
            _ => 2,
        };
        // An earlier assignment's code, on time, must not hide this one's that came late.
        let standings = Vec::from_iter(versions.iter().map(standing));
        let mut searches = [Topic::Ours, Topic::Program, Topic::Other]
            .into_iter()
            .flat_map(|wanted| (0..=2).map(move |rank| (wanted, rank)));
        let chosen = searches.find_map(|(wanted, rank)| {
            (0..versions.len()).rfind(|&at| standings[at] == rank && topic(&commits[..=at]) == wanted)
        })?;
        let counted = work(&commits[..=chosen]);
        let unchanged = (0..=chosen).rev().take_while(|&at| work(&commits[..=at]) == counted).count();
        let same = &versions[chosen + 1 - unchanged..=chosen];
        // A later pull request that leaves this assignment as it was does not touch it.
        let is_as_early = |version: &Version| {
            !self.shares_files || self.days_late(self.time(version)) == self.days_late(self.time(&same[0]))
        };
        let commit = same.iter().rfind(|version| version.request == same[0].request && is_as_early(version))?.commit;
        let passed_over = versions.last().filter(|_| work(&commits[commits.len() - 1..]) != counted).cloned();
        let days = |version: &Version| self.days_late(self.time(version));
        let cost = |version: &Version| (days(version) == 0, self.policy.cost(days(version), self.max_points));
        let last_at_each_cost = |versions: &[Version]| {
            Vec::from_iter(versions.chunk_by(|one, next| cost(one) == cost(next)).filter_map(<[_]>::last).cloned())
        };
        let earlier = last_at_each_cost(&versions[..versions.partition_point(|it| days(it) < days(&same[0]))]);
        let later = last_at_each_cost(&versions[chosen + 1..]);
        Some(Choice { version: Version { commit, ..same[0].clone() }, passed_over, earlier, later })
    }
}

#[cfg(test)]
mod tests {
    use super::super::timeline::TimeSource;
    use super::*;

    /// Each version is its day, where the deadline ends day 0; its pull request; and its work, on topic in capitals.
    fn chosen(policy: &LatePolicy, versions: &[(i64, u64, &str)]) -> Option<(u8, u32)> {
        let at = super::super::deadline::parse("1970-01-01", &jiff::tz::TimeZone::UTC).unwrap();
        let deadline = Deadline { at, extended: false, grace_minutes: 0 };
        let rules = Rules {
            deadline: Some(&deadline),
            policy,
            unproven: policy.unproven,
            max_points: 10.0,
            shares_files: false,
        };
        let timeline = versions.iter().zip(0..).map(|(&(day, request, _), index)| {
            let time = Timestamp::from_second(day * 86_400 + 60).unwrap();
            let (commit, label) = (Oid::from_bytes(&[index; 20]).unwrap(), String::new());
            Version {
                commit,
                label,
                request: Some(request),
                earliest: time,
                latest: time,
                time_source: TimeSource::Push,
            }
        });
        let digest = |commits: &[Oid]| versions[usize::from(commits[commits.len() - 1].as_bytes()[0])].2;
        let topic = |commits: &[Oid]| match digest(commits) {
            "" => Topic::NoCode,
            digest if digest.contains(char::is_uppercase) => Topic::Ours,
            _ => Topic::Other,
        };
        let version = rules.choose(timeline.collect(), topic, |commits| Some(digest(commits).into()))?.version;
        Some((version.commit.as_bytes()[0], rules.days_late(version.latest)))
    }

    #[test]
    fn the_last_request_before_the_deadline_that_touches_the_assignment_counts() {
        let versions = [(-9, 1, "old"), (-3, 2, "A"), (-2, 3, "B"), (-1, 4, "B"), (1, 5, "C")];
        assert_eq!(chosen(&LatePolicy::default(), &versions), Some((2, 0)));
        assert_eq!(chosen(&LatePolicy { replaces_on_time: true, ..LatePolicy::default() }, &versions), Some((4, 1)));
    }

    #[test]
    fn late_work_is_dated_by_its_last_change_while_it_still_earns_anything() {
        let policy = LatePolicy { max_days: Some(3), ..LatePolicy::default() };
        assert_eq!(
            chosen(&policy, &[(-1, 1, "old"), (1, 1, "A"), (2, 1, "B"), (3, 1, "B"), (4, 1, "C")]),
            Some((3, 2))
        );
        assert_eq!(chosen(&policy, &[(-1, 1, ""), (5, 1, "A")]), Some((1, 5)));
        assert_eq!(chosen(&policy, &[(-1, 1, "other interface")]), Some((0, 0)));
        assert_eq!(chosen(&policy, &[(-1, 1, "")]), None);
        let flat = LatePolicy { points_per_day: 4.0, ..LatePolicy::default() };
        assert_eq!(chosen(&flat, &[(2, 1, "A"), (3, 1, "B")]), Some((0, 2)));
    }
}
