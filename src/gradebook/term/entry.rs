//! What one student has in one assignment. Every number here is the gate's.

use super::people::Person;
use super::round::Round;
use crate::gradebook::gate::{self, Purpose};
use crate::intake::course::term::{Keep, Part, Role, TermSettings};
use crate::intake::source::ids;
use crate::model::result::{Graded, Open};
use crate::util::error::Trouble;
use jiff::Timestamp;

pub enum State<'a> {
    Final(&'a Graded, f64),
    /// There is no result, and it is known that there was nothing to grade.
    Nothing,
    NotDue,
    Open(&'a Graded, Vec<Open>),
    Ungraded,
    Unreadable(&'a Trouble),
    Twice,
}

/// A student's part in one round.
pub struct Attempt<'a> {
    pub person: &'a Person,
    pub round: &'a Round,
    pub state: State<'a>,
}

#[derive(Clone, Copy)]
pub enum Outcome {
    /// The attempt at this place counts.
    Counts(usize),
    Excused,
    NotDue,
    Open,
}

pub struct Entry<'a> {
    pub part: &'a Part,
    /// The first hand-in, and then each round of resubmissions. None if the work is excused.
    pub attempts: Vec<Attempt<'a>>,
    pub outcome: Outcome,
}

impl<'a> State<'a> {
    /// `at` is the person's place in the class.
    fn of(at: usize, person: &Person, round: &'a Round) -> Self {
        let graded = match round.owners.get(&at).map(Vec::as_slice) {
            Some([place]) => &round.results[*place],
            Some(_) => return Self::Twice,
            None => return Self::without_a_result(person, round),
        };
        match gate::grade(graded, Purpose::Final) {
            Ok(points) => Self::Final(graded, points),
            Err(open) if open.contains(&Open::NotDue) => Self::NotDue,
            Err(open) if open == [Open::NotResubmitted] => Self::Nothing,
            Err(open) => Self::Open(graded, open),
        }
    }

    fn without_a_result(person: &Person, round: &'a Round) -> Self {
        let deadline = round.course.deadline(&round.course.group_or_alone(&person.id));
        // Work without a deadline is due once its grading has begun.
        if deadline.map_or(round.store.is_none(), |deadline| deadline.days_late(Timestamp::now()) == 0) {
            return Self::NotDue;
        }
        let unreadable = round.unreadable.iter().find(|(id, _)| ids::folded(id) == ids::folded(&person.id));
        unreadable.map_or(Self::Ungraded, |(_, trouble)| Self::Unreadable(trouble))
    }

    /// How much of the maximum it has earned.
    fn share(&self) -> Option<f64> {
        match self {
            Self::Final(graded, points) if graded.max_points > 0.0 => Some(points / graded.max_points),
            Self::Final(..) | Self::Nothing => Some(0.0),
            _ => None,
        }
    }
}

impl<'a> Entry<'a> {
    pub fn of(at: usize, person: &'a Person, part: &'a Part, rounds: &'a [Round], settings: &TermSettings) -> Self {
        if settings.excused.has(&person.id, &part.id) {
            return Self { part, attempts: Vec::new(), outcome: Outcome::Excused };
        }
        let attempt = |round: &'a Round| {
            let is_optional = round.course.is_a_resubmission() || matches!(part.role, Role::ExtraCredit(_));
            let has_passed_it_up = is_optional && round.has_every_hand_in();
            let state = match State::of(at, person, round) {
                State::Ungraded if settings.not_handed_in.has(&person.id, &round.name) => State::Nothing,
                State::Ungraded if has_passed_it_up && round.takes_late_work(&person.id) => State::NotDue,
                State::Ungraded if has_passed_it_up => State::Nothing,
                state => state,
            };
            Attempt { person, round, state }
        };
        let attempts = Vec::from_iter(rounds.iter().map(attempt));
        let is_open = |attempt: &Attempt| attempt.state.share().is_none() && !matches!(attempt.state, State::NotDue);
        let outcome = match attempts[0].state {
            _ if attempts.iter().any(is_open) => Outcome::Open,
            State::NotDue => Outcome::NotDue,
            _ => {
                let again = (1..attempts.len()).filter(|&nth| matches!(attempts[nth].state, State::Final(..)));
                let replaces = |old: usize, new: usize| {
                    settings.resubmissions == Keep::Last || attempts[new].state.share() > attempts[old].state.share()
                };
                Outcome::Counts(again.fold(0, |old, new| if replaces(old, new) { new } else { old }))
            }
        };
        Self { part, attempts, outcome }
    }

    /// `None` if it has no place in the total.
    pub fn share(&self) -> Option<f64> {
        let Outcome::Counts(nth) = self.outcome else { return None };
        self.attempts[nth].state.share()
    }

    pub fn has_more_to_come(&self) -> bool {
        self.attempts.iter().any(|attempt| matches!(attempt.state, State::NotDue))
    }
}
