//! Feedback in each student's or team's repository.

mod delivery;
mod inert;
mod message;
mod place;
mod readers;

use super::outbox::{Letter, Outbox};
use super::{Listener, Step};
use crate::gradebook::export::list;
use crate::gradebook::report::Reports;
use crate::intake::course::{Course, Group};
use crate::intake::source::git::Remote;
use crate::intake::source::{NotFetched, Place};
use crate::model::result::Open;
use crate::util::error::{Error, Trouble};
use message::Message;
use readers::People;
use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet};

const BY_HAND: &str = "hand out the reports that `grade release` wrote, or use --canvas";

struct Run<'a> {
    outbox: &'a Outbox<'a>,
    course: &'a Course,
    reports: &'a Reports,
    /// By a project's name in lower case, the groups that have handed it in or are meant to.
    users: BTreeMap<String, BTreeSet<String>>,
    /// Asked for once. A host that does not answer this is not asked again for each student.
    people: OnceCell<Result<People, Trouble>>,
    sends: bool,
}

/// Without `sends`, the host is only read.
pub fn publish(outbox: &Outbox, reports: &Reports, sends: bool, listener: Listener) -> Result<(), Error> {
    let course = outbox.course.filter(|course| course.settings.host.is_some()).ok_or_else(|| {
        Error::usage(
            "the course names no git host, or its course.toml cannot be read\n  \
             remedy: add [host] with `kind` and `url` to course.toml, or publish to Canvas with --canvas ADDRESS",
        )
    })?;
    if let Some(variable) = course.missing_token() {
        let remedy = "set it to a token that may write to the students' pull requests and issues";
        return Err(Error::usage(format!("{variable} is not set\n  remedy: {remedy}")));
    }
    let run = Run { outbox, course, reports, users: users(outbox, course)?, people: OnceCell::new(), sends };
    let mut done = BTreeSet::new();
    for student in outbox.letters.keys().filter(|student| outbox.is_due(student)) {
        let group = course.group_or_alone(student);
        if done.insert(group.name.clone()) {
            listener(&Vec::from_iter(group.members.iter().map(|one| one.id.as_str())), run.serve(&group));
        }
    }
    Ok(())
}

fn users(outbox: &Outbox, course: &Course) -> Result<BTreeMap<String, BTreeSet<String>>, Error> {
    let in_class = outbox.everyone.iter().filter(|one| !one.scoring.open.contains(&Open::NotInClass));
    let graded = in_class.map(|one| (one.origin.clone(), course.group_or_alone(&one.student)));
    let meant = course.groups(&[])?.into_iter().map(|group| (group.place.origin(), group));
    let mut users = BTreeMap::<String, BTreeSet<String>>::new();
    // A cell that names another's repository does not keep that student's feedback from them.
    for (origin, group) in graded.chain(meant).filter(|(_, group)| refusal(group).is_none()) {
        if let Some((_, project)) = course.project(&Remote::new(&origin)) {
            users.entry(project.to_lowercase()).or_default().insert(group.name);
        }
    }
    Ok(users)
}

/// Why the roster's place for them is not taken for theirs.
fn refusal(group: &Group) -> Option<&Trouble> {
    match &group.place {
        Place::Nowhere { why: NotFetched::Trouble(trouble), .. } => Some(trouble),
        _ => None,
    }
}

impl Run<'_> {
    fn serve(&self, group: &Group) -> Result<Step, Error> {
        if let Some(trouble) = refusal(group) {
            return Err(Error::usage(format!("{}; correct the roster", trouble.what)));
        }
        let letters = self.letters(group)?;
        if letters.iter().any(|letter| letter.origin() != letters[0].origin()) {
            return Err(Error::usage("the team's members were graded from different places; grade the team again"));
        }
        let remote = Remote::new(letters[0].origin());
        let is_plain = |name: &str| name.contains('/') && crate::util::path::is_plain(name);
        let Some((host, name)) = self.course.project(&remote).filter(|(_, name)| is_plain(name)) else {
            return Err(Error::usage(format!("the hand-in is no repository on the course's host; {BY_HAND}")));
        };
        self.check_is_not_shared(name, group)?;
        let people = self.people.get_or_init(|| People::of(self.course, &self.outbox.everyone, host));
        let people = people.as_ref().map_err(Trouble::clone)?;
        let audience = host.project(name).audience().map_err(Trouble::from)?;
        let project = host.project(audience.name.as_deref().unwrap_or(name));
        self.check_is_not_shared(&project.name, group)?;
        people.check(&audience, &project.name, group)?;

        let message = Message::of(&letters, &group.name, self.course.round(), self.reports)?;
        let step = delivery::deliver(&project, &message, people, self.sends)?;
        let lacking = format!(
            "the members' points or comments differ, so their repository gets only what is the same for all; {BY_HAND}"
        );
        Ok(Step { lacking: (!message.is_whole).then_some(lacking), ..step })
    }

    /// A team reads one text, so it waits for all its members.
    fn letters(&self, group: &Group) -> Result<Vec<&Letter>, Error> {
        let of = |id: &str| self.outbox.letters.get(id);
        let waiting = Vec::from_iter(group.members.iter().map(|one| one.id.as_str()).filter(|id| of(id).is_none()));
        if !waiting.is_empty() {
            return Err(Error::usage(format!("the team waits for the release of {}", list(&waiting))));
        }
        Ok(group.members.iter().filter_map(|one| of(&one.id)).collect())
    }

    fn check_is_not_shared(&self, project: &str, group: &Group) -> Result<(), Error> {
        if self.users.get(&project.to_lowercase()).is_none_or(|users| users.iter().all(|user| *user == group.name)) {
            return Ok(());
        }
        Err(Error::usage(format!("{project} is the repository of several students who are no team; {BY_HAND}")))
    }
}
