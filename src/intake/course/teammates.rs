//! A pattern without `{team}` gives a team its first member's repository. The column may have meant lab groups, though.

use super::Group;
use super::collect::Collector;
use crate::intake::source::git::{History, Mirror, Revision, Topic, Work};
use crate::intake::source::{Location, Place, Student};

impl Collector<'_> {
    /// Whether a member's own repository has other work than the team's `mirror`, with as much to show for the
    /// assignment as what is `graded`.
    pub(super) fn has_a_members_rival(&self, group: &Group, mirror: &Mirror, graded: (Topic, Work)) -> bool {
        let (course, theirs) = (self.course, Location::of(&group.place));
        if group.members.iter().any(|member| course.restored.contains(&member.id)) {
            return false;
        }
        let has_a_rival = |member: &Student| {
            let own = Group { members: vec![member.clone()], is_elsewhere: true, ..group.clone() };
            let place = course.prepared(course.patterned(&own).filter(|place| Location::of(place) != theirs)?);
            let Place::Remote(remote) = &place else { return None };
            let copy =
                Mirror::open(&course.file(&Group { place: place.clone(), ..own }, "repositories", "git")).ok()?;
            // The members of a real team often have none. Otherwise what was fetched before has to do.
            let _ = copy.update(remote, &[], &self.selection.limits);
            let history = History::new(&copy.repository, self.selection);
            let is_a_rival = |branch: &Revision| {
                !mirror.has(&branch.commit.to_string())
                    && history.topic(branch.commit) >= graded.0.max(Topic::Program)
                    && history.work(branch.commit) != graded.1
            };
            Some(Revision::all_branches(&copy.repository).iter().any(is_a_rival))
        };
        // A cell says where that one member's work is.
        group.members.iter().any(|member| member.repository.is_none() && has_a_rival(member) == Some(true))
    }
}
