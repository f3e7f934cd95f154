//! Who is graded, and what is known of each hand-in before its files are read.

use super::Pipeline;
use crate::gradebook::report::escape;
use crate::gradebook::results::{Accepted, Moved, Person};
use crate::intake::course::{Collected, Collector, Group, Refresh};
use crate::intake::source::{self, HandIn, NotFetched, Place, Selection, ids};
use crate::model::identity::Identity;
use crate::model::result::{Graded, Submission};
use crate::model::snapshot::Snapshot;
use crate::util::error::{Error, Trouble};
use serde::{Deserialize, Serialize};
use std::path::Path;

pub struct Candidate {
    pub hand_in: HandIn,
    /// Only a course knows deadlines.
    pub submission: Option<Submission>,
}

/// Whose hand-in it is. A change to any of this needs no regrade.
#[derive(Clone, Serialize, Deserialize)]
pub struct Label {
    id: String,
    name: Option<String>,
    identity: Option<Identity>,
    origin: String,
    submission: Option<Submission>,
}

impl Label {
    pub fn id(&self) -> &str {
        &self.id
    }

    fn apply(&self, graded: &mut Graded) {
        let Self { name, identity, origin, submission, .. } = self.clone();
        (graded.name, graded.identity, graded.origin, graded.submission) = (name, identity, origin, submission);
    }

    fn person(&self, fetched: &Result<Snapshot, NotFetched>) -> Person<'_> {
        let (digest, is_unreachable) =
            (fetched.as_ref().ok().map(Snapshot::digest), matches!(fetched, Err(NotFetched::Trouble(_))));
        Person {
            id: &self.id,
            name: self.name.as_deref(),
            identity: self.identity.as_ref(),
            origin: &self.origin,
            digest,
            is_unreachable,
        }
    }

    /// Grades a member of a class, whose id may have been someone else's before.
    pub fn grade_in_class(&self, pipeline: &Pipeline, fetched: Result<Snapshot, NotFetched>) -> Result<(), Error> {
        if let Some((accepted, result)) = pipeline.store.accepted_for(&self.id, self.name.as_deref(), &self.origin)? {
            return self.grade_accepted(pipeline, fetched, accepted, result);
        }
        for moved in pipeline.store.assign(&self.person(&fetched))? {
            let news = match moved {
                Moved::Aside(place) => {
                    format!(
                        "{} seems to have been someone else before, whose result and marks are now in {}",
                        self.id,
                        place.display()
                    )
                }
                Moved::From(old) => format!("{} was {old} before, and keeps that result and its marks", self.id),
            };
            anstream::eprintln!("note: {}", escape::plain(&news));
        }
        pipeline.grade_fetched(&self.id, fetched, |graded| self.apply(graded)).map(drop)
    }

    /// Grades the accepted files again, unless the class has the same, or others that the instructor has not seen.
    fn grade_accepted(
        &self,
        pipeline: &Pipeline,
        fetched: Result<Snapshot, NotFetched>,
        mut accepted: Accepted,
        Graded { student, origin, submission, digest, .. }: Graded,
    ) -> Result<(), Error> {
        let own = fetched.as_ref().ok().map(Snapshot::digest);
        let Some(files) = pipeline.store.latest_snapshot(&student).filter(|_| !accepted.withdrawn && digest != own)
        else {
            return pipeline.grade_fetched(&student, fetched, |graded| self.apply(graded)).map(drop);
        };
        if own.is_some() {
            accepted.rival = own.filter(|own| accepted.passed_over.as_ref() != Some(own));
            pipeline.store.write_accepted(&student, &accepted)?;
        }
        let way_back = format!("for the class's, add `--student {student} --from-class`");
        let (news, files) = if accepted.rival.is_some() {
            let what = format!("the class has other files for {student} than those that were named, {origin}");
            let remedy = format!("to keep those, name them again; {way_back}");
            (format!("{what}; {remedy}"), Err(Trouble::new(what).remedy(remedy).into()))
        } else {
            (format!("{student} keeps the hand-in that was named for them, {origin}; {way_back}"), Ok(files))
        };
        anstream::eprintln!("note: {}", escape::plain(&news));
        let label = Self { origin, submission, ..self.clone() };
        pipeline.grade_fetched(&student, files, |graded| label.apply(graded)).map(drop)
    }
}

impl Candidate {
    /// The hand-ins with the ids in `only`, or all of them. Beside a course, its deadlines decide what counts of each.
    pub fn listed(
        mut hand_ins: Vec<HandIn>,
        only: &[String],
        collector: Option<&Collector>,
    ) -> Result<Vec<Self>, Error> {
        let is = |hand_in: &HandIn, id: &String| ids::folded(&hand_in.id) == ids::folded(id);
        if let Some(id) = only.iter().find(|id| !hand_ins.iter().any(|hand_in| is(hand_in, id))) {
            return Err(Error::usage(format!("there is no student `{id}` among the hand-ins")));
        }
        hand_ins.retain(|hand_in| only.is_empty() || only.iter().any(|id| is(hand_in, id)));
        let Some(collector) = collector else {
            return Ok(hand_ins.into_iter().map(|hand_in| Self { hand_in, submission: None }).collect());
        };
        let groups: Vec<Group> =
            hand_ins.iter().map(|hand_in| collector.course.group_of(hand_in, collector.selection)).collect();
        let found = collector.collect_all(&groups, Refresh::UntilPinned)?;
        let candidate = |(hand_in, collected): (HandIn, &Collected)| {
            let on_roster = || collector.course.find(&hand_in.id)?.0.name.clone();
            Self::collected(HandIn { name: hand_in.name.clone().or_else(on_roster), ..hand_in }, collected)
        };
        Ok(hand_ins.into_iter().zip(&found).map(candidate).collect())
    }

    /// The commit that counts for each student of a course, or for those in `only` and their teams.
    pub fn of_course(collector: &Collector, only: &[String]) -> Result<Vec<Self>, Error> {
        let groups = collector.course.groups(only)?;
        let found = collector.collect_all(&groups, Refresh::UntilPinned)?;
        let everyone = groups.iter().zip(&found).flat_map(|(group, collected)| {
            let members = group.members.iter();
            members.map(|one| Self::collected(HandIn::new(&one.id, one.name.clone(), group.place.clone()), collected))
        });
        Ok(everyone.collect())
    }

    fn collected(hand_in: HandIn, collected: &Collected) -> Self {
        let Collected { place, submission, notes } = collected.clone();
        Self {
            hand_in: HandIn { place, notes: [hand_in.notes, notes].concat(), ..hand_in },
            submission: Some(submission),
        }
    }

    pub fn label(&self) -> Label {
        let Self { hand_in, submission } = self;
        Label {
            id: hand_in.id.clone(),
            name: hand_in.name.clone(),
            identity: hand_in.identity.clone(),
            origin: hand_in.origin(),
            submission: submission.clone(),
        }
    }

    /// Grades a hand-in that the command line names by itself. Unless `is_id_given`, its id is only the name of its
    /// folder or file, which another student's may have too.
    pub fn grade(
        &self,
        pipeline: &Pipeline,
        selection: &Selection,
        is_id_given: bool,
    ) -> Result<(Graded, Option<Snapshot>), Error> {
        let (mut label, fetched) = (self.label(), source::fetch(&self.hand_in, selection));
        // The instructor has chosen these files, as with `--ref`, so no later ones take their place.
        if is_id_given && matches!(self.hand_in.place, Place::Folder(_) | Place::ClassFile(..)) {
            label.submission.iter_mut().for_each(|submission| submission.doubts.retain(|doubt| !doubt.is_a_wait()));
        }
        // A name was only looked up by that id, so it proves nothing.
        let person = Person { name: None, ..label.person(&fetched) };
        if !is_id_given && let Some(origin) = pipeline.store.decided_for_another(&person)? {
            let (id, origin) = (&label.id, escape::plain(&origin));
            return Err(Error::usage(format!(
                "the result of `{id}` is marked or released, and is about other files, from {origin}\n  \
                 remedy: say whose hand-in this is with --student ID; `--student {id}` replaces that result and keeps its marks"
            )));
        }
        let digest = person.digest;
        if !is_id_given && let Some(of_class) = pipeline.store.of_the_class(&label.id)? {
            let real = |origin: &str| Path::new(origin).canonicalize().unwrap_or_else(|_| origin.into());
            // A working tree may be on another branch than the one that is handed in.
            let is_on_another_branch = |files: &Snapshot| {
                files.git_ref != of_class.git_ref && files.commit.is_some() && of_class.commit.is_some()
            };
            let is_its_place = real(&of_class.origin) == real(&label.origin)
                && (selection.names_a_revision() || !fetched.as_ref().is_ok_and(is_on_another_branch));
            if !is_its_place && (digest.is_none() || digest != of_class.digest) {
                let id = &label.id;
                return Err(Error::usage(format!(
                    "`{id}` is in the class, and these are not the files that it has for them\n  \
                     remedy: to make these count, add `--student {id}`; only to try them, name another --out"
                )));
            }
            // A copy of the same files leaves the result bound to the class's.
            label.origin = of_class.origin;
        }
        let named = digest.filter(|_| is_id_given);
        let acceptance = named.map(|digest| pipeline.store.acceptance(&label.id, digest, &label.origin)).transpose()?;
        let _progress = pipeline.grader.show_progress();
        let graded = pipeline.grade_fetched(&label.id, fetched, |graded| label.apply(graded))?;
        acceptance.flatten().iter().try_for_each(|accepted| pipeline.store.write_accepted(&label.id, accepted))?;
        Ok(graded)
    }
}
