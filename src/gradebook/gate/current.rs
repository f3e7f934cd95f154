//! The course as it stands, which a result must match.

use crate::assignment::{Assignment, Catalog};
use crate::gradebook::results::{ClassSource, Enrolment, Store, may_have_lost_decisions};
use crate::intake::course::{self, Class, Course};
use crate::intake::source::{self, HandIn, Place, Selection, ids};
use crate::judge::RULES;
use crate::model::evidence::Backend;
use crate::model::result::{Graded, Open, Submission};
use crate::util::error::Error;
use jiff::Timestamp;
use rayon::prelude::*;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

#[derive(Debug)]
pub struct Current {
    assignment: Result<Assignment, Error>,
    /// `None` without a `course.toml`.
    course: Result<Option<Course>, Error>,
    pub(super) enrolment: Option<Enrolment>,
    /// The ids of the class; `None` if only single hand-ins were graded.
    pub class: Option<BTreeSet<String>>,
    pub without_gpu: bool,
    /// The course no longer has the assignment at all.
    pub(super) is_deleted: bool,
    /// An extension names nobody who is known.
    has_a_stray_extension: bool,
    former: PathBuf,
    /// By student, the origin and digest of a hand-in that is plain files.
    files: BTreeMap<String, (String, String)>,
    /// Those for whom a hand-in was named, and whose files in the class are not the ones that it was preferred to.
    overtaken: BTreeSet<String>,
    /// By student, the origin of a repository on this machine that has other work than when it was graded.
    pulled: BTreeMap<String, String>,
}

impl Current {
    /// Without a `folder`, the course is the built-in one. A mistake in its files opens every result.
    pub fn read(store: &Store, folder: Option<&Path>, assignment: &str) -> Result<Self, Error> {
        let catalog = Catalog::open_or_built_in(folder, RULES)?;
        let course = folder.filter(|folder| folder.join(course::FILE).exists());
        let course =
            course.map(|folder| Course::open(folder, &catalog, assignment, Some(store.out()), Class::Any)).transpose();
        let enrolment = store.enrolment()?;
        let class = enrolment.as_ref().map(|enrolment| match &course {
            Ok(Some(course)) if enrolment.is_the_roster() => course.students().map(|one| one.id.clone()).collect(),
            _ => enrolment.students.clone(),
        });
        let course = course.and_then(|course| {
            course.iter().try_for_each(|course| course.check_excuses(class.as_ref())).map(|()| course)
        });
        let graded = store.students()?;
        let known = class.iter().flatten().chain(&graded);
        let has_a_stray_extension = course.iter().flatten().next().is_some_and(|it| it.has_a_stray_extension(known));
        let without_gpu = store.is_graded_without_gpu(folder)?;
        Ok(Self {
            assignment: catalog.assignment(assignment).and_then(|it| it.check_is_verified().map(|()| it)),
            course,
            enrolment,
            class,
            without_gpu,
            is_deleted: !catalog.assignment_ids().contains(assignment),
            has_a_stray_extension,
            former: store.all_former(),
            files: BTreeMap::new(),
            overtaken: BTreeSet::new(),
            pulled: BTreeMap::new(),
        })
    }

    /// Reads the class's hand-ins on this machine. One that is gone or unreadable says nothing against its result.
    pub fn with_files(self, store: &Store) -> Self {
        let out = store.out();
        let (Ok(assignment), Some(enrolment)) = (&self.assignment, &self.enrolment) else { return self };
        let real = |path: &Path| out.join(path).canonicalize().ok();
        let hand_ins = match (&enrolment.source, self.course()) {
            (Some(ClassSource::Entries(path)), _) => real(path).and_then(|path| source::class(&path, out).ok()),
            (Some(ClassSource::Roster(path)), _) => real(path).and_then(|path| source::roster(&path).ok()),
            (Some(ClassSource::Course), Some(course)) => Some(
                course.students().map(|one| HandIn::new(&one.id, None, course.group_or_alone(&one.id).place)).collect(),
            ),
            _ => None,
        };
        let selection = course::selection(assignment, self.course().map(|course| &course.settings));
        let selection = Selection { out: out.to_owned(), clones: store.bookkeeping("clones"), ..selection };
        let files = hand_ins.unwrap_or_default().into_par_iter().filter_map(|hand_in| {
            let is_plain = match &hand_in.place {
                Place::ClassFolder(path) => !source::git::local::is_repository(path),
                place => matches!(place, Place::ClassFile(..) | Place::Members { .. }),
            };
            let digest = is_plain.then(|| source::fetch(&hand_in, &selection).ok())??.digest();
            Some((hand_in.id.clone(), (hand_in.origin(), digest)))
        });
        let files: BTreeMap<String, (String, String)> = files.collect();
        let overtaken = files.iter().filter(|(student, (_, digest))| store.is_a_new_rival(student, digest));
        let overtaken = overtaken.map(|(student, _)| student.clone()).collect();
        let pulled = enrolment.students.par_iter().filter_map(|student| {
            let checkout = store.checkout(student).filter(|checkout| checkout.has_changed(&selection))?;
            Some((student.clone(), checkout.origin))
        });
        let pulled = pulled.collect();
        Self { files, overtaken, pulled, ..self }
    }

    pub fn course(&self) -> Option<&Course> {
        self.course.as_ref().ok()?.as_ref()
    }

    pub(super) fn mistake(&self) -> Option<&Error> {
        self.assignment.as_ref().err().or(self.course.as_ref().err())
    }

    /// Whether the student's own deadline lies ahead.
    pub(super) fn is_running(&self, student: &str) -> bool {
        let deadline = self.course().and_then(|course| course.deadline(&course.group_or_alone(student)));
        deadline.is_some_and(|deadline| deadline.days_late(Timestamp::now()) == 0)
    }

    pub(super) fn takes_late_work(&self, graded: &Graded) -> bool {
        let Some(course) = self.course() else { return false };
        let group = course.group_or_alone(&graded.student);
        let days_late = course.deadline(&group).map(|deadline| deadline.days_late(Timestamp::now()));
        days_late.is_some_and(|days| course.late_policy(&group).is_running(days, graded.max_points))
    }

    pub(super) fn objections(&self, graded: &Graded) -> impl Iterator<Item = Open> {
        // An early result has no digest, so it is held against the course only where that can be found.
        let is_unknown = self.course.is_err() || (self.assignment.is_err() && graded.basis.assignment.is_some());
        let is_outdated =
            self.is_about_something_else(graded) || !self.has_the_rubric(graded) || !self.has_the_terms(graded);
        // No team could have done better, and many courses form teams only for a later assignment.
        let has_done_all_alone = graded.submission.iter().all(|it| it.team.is_none())
            && graded.criteria.iter().all(|it| it.manual || it.points >= it.max_points);
        let all = [
            (self.class.as_ref().is_some_and(|class| !class.contains(&graded.student)), Open::NotInClass),
            (graded.is_missing() && self.course().is_some_and(|it| it.excuses(graded)), Open::Excused),
            (may_have_lost_decisions(&self.former, graded), Open::FormerResult),
            (is_unknown, Open::UnknownCourse),
            ((is_outdated || !self.has_the_files(graded)) && !is_unknown, Open::Outdated),
            (self.is_running(&graded.student), Open::NotDue),
            (
                !has_done_all_alone && self.course().is_some_and(|it| it.doubts_team_of(&graded.student)),
                Open::OtherTeam,
            ),
        ];
        let extension = self.course().and_then(|course| course.doubts_extension(graded, self.has_a_stray_extension));
        all.into_iter().filter_map(|(applies, open)| applies.then_some(open)).chain(extension)
    }

    /// Whether an early result, which does not say which cases ran, is the simulator's and so lacks some.
    pub(super) fn has_skipped_gpu_cases(&self, graded: &Graded) -> bool {
        !self.without_gpu
            && graded.basis.assignment.is_none()
            && graded.backend == Backend::Sim
            && self.assignment.as_ref().is_ok_and(|it| it.plan.has_gpu_cases())
    }

    /// The id has another name on the roster, or the points are out of another maximum.
    fn is_about_something_else(&self, graded: &Graded) -> bool {
        let roster = self.course().filter(|_| self.enrolment.as_ref().is_some_and(|class| class.is_the_roster()));
        let name = roster.and_then(|course| course.find(&graded.student)?.0.name.as_ref());
        name.zip(graded.name.as_ref()).is_some_and(|(now, then)| now != then && !ids::same_name(now, then))
            || self
                .assignment
                .as_ref()
                .is_ok_and(|assignment| (assignment.max_points() - graded.max_points).abs() > 1e-3)
    }

    fn has_the_rubric(&self, graded: &Graded) -> bool {
        let Ok(assignment) = &self.assignment else { return true };
        match &graded.basis.assignment {
            Some(digest) => *digest == assignment.digest,
            None => {
                let now = assignment.rubric.criteria.iter().map(|one| (&one.id, one.points));
                now.eq(graded.criteria.iter().map(|one| (&one.id, one.max_points)))
            }
        }
    }

    /// A hand-in that was graded from another place, in place of the class's, stands until that changes.
    fn has_the_files(&self, graded: &Graded) -> bool {
        let is_from = |origin: &str| {
            let real = |path: &str| Path::new(path).canonicalize().ok();
            // The class may have it under another name by now, as a newer download has a newer upload.
            let around = |path: &str| Path::new(path).parent()?.canonicalize().ok();
            let is_replaced =
                real(&graded.origin).is_none() && around(origin).is_some_and(|it| around(&graded.origin) == Some(it));
            is_replaced
                || origin == graded.origin
                || real(origin).is_some_and(|origin| real(&graded.origin) == Some(origin))
        };
        let now = self.files.get(&graded.student).filter(|(origin, _)| is_from(origin));
        now.is_none_or(|(_, digest)| graded.digest.as_ref() == Some(digest))
            && !self.overtaken.contains(&graded.student)
            && self.pulled.get(&graded.student) != Some(&graded.origin)
    }

    fn has_the_terms(&self, graded: &Graded) -> bool {
        let then = graded.submission.clone().unwrap_or_default();
        let Some(course) = self.course() else { return then.terms.is_none() };
        if then.terms.is_some() || graded.basis.assignment.is_some() {
            return course.terms(&graded.student).is_ok_and(|now| then.terms == Some(now));
        }
        let Submission { deadline, days_late, penalty_percent, penalty_points, .. } = then;
        let now = course.deadline(&course.group_or_alone(&graded.student));
        deadline == now.map(|now| now.at.timestamp())
            && course.settings.late.penalty(days_late) == (penalty_percent, penalty_points)
    }
}
