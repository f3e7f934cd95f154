//! Who has which student open. The markers' servers tell each other through files, so no two are sent to one student.

use super::{Site, desk};
use crate::gradebook::results::{Standing, same_marker};
use crate::util::error::Trouble;
use crate::util::files::{self, Format, Lock};
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};
use std::path::PathBuf;

/// An open page renews its seat at least every minute, even in the background.
const LIFETIME: SignedDuration = SignedDuration::from_mins(5);

#[derive(Serialize, Deserialize)]
pub struct Seat {
    schema: u32,
    pub marker: String,
    /// Tells apart two people who share a login, and so a name.
    port: u16,
    pub student: String,
    /// Names the page, so that one that closes does not free the seat of the next.
    visit: String,
    at: Timestamp,
}

impl Format for Seat {
    const SCHEMA: u32 = 1;
}

impl Site {
    fn seats_folder(&self) -> PathBuf {
        self.store.bookkeeping(desk::FOLDER).join("seats")
    }

    fn lock_seats(&self) -> Result<Lock, Trouble> {
        Lock::take(&self.seats_folder().with_extension("lock"))
    }

    fn seat_path(&self, student: &str) -> PathBuf {
        self.seats_folder().join(desk::hashed_name(&format!("{:?}", (&self.marker, self.port, student))))
    }

    /// This server's own seats, and the others'.
    pub fn seats(&self) -> (Vec<Seat>, Vec<Seat>) {
        let paths = files::list(&self.seats_folder()).unwrap_or_default();
        let seats = paths.iter().filter_map(|path| files::read::<Seat>(path).ok()?);
        let live = seats.filter(|seat| Timestamp::now().duration_since(seat.at).abs() < LIFETIME);
        live.partition(|seat| seat.marker == self.marker && seat.port == self.port)
    }

    fn write_seat(&self, student: &str, visit: &str) -> Result<(), Trouble> {
        let (marker, port, at) = (self.marker.clone(), self.port, Timestamp::now());
        let seat = Seat { schema: Seat::SCHEMA, marker, port, student: student.into(), visit: visit.into(), at };
        files::write_derived(&self.seat_path(student), &files::json(&seat)?)
    }

    pub fn sit(&self, student: &str, visit: &str) -> Result<(), Trouble> {
        let _lock = self.lock_seats()?;
        self.write_seat(student, visit)
    }

    /// With a `visit`, only if that page still has the seat.
    pub fn leave(&self, student: &str, visit: Option<&str>) -> Result<(), Trouble> {
        let (_lock, path) = (self.lock_seats()?, self.seat_path(student));
        let has_it = |visit| files::read::<Seat>(&path).ok().flatten().is_some_and(|seat| seat.visit == visit);
        if visit.is_none_or(has_it) { desk::remove(&path) } else { Ok(()) }
    }

    /// Says who else has one of these students open; empty if nobody has.
    pub fn company(&self, students: &[&str]) -> String {
        let there = self.seats().1.into_iter().filter(|seat| students.contains(&seat.student.as_str()));
        Vec::from_iter(there.map(|seat| format!("{} has {} open too.", seat.marker, seat.student))).join(" ")
    }

    /// Takes the seat of the next student after `after` who waits for this marker, and whose team nobody has open.
    pub fn take_next(&self, after: Option<&str>) -> Result<Option<String>, Trouble> {
        // The class is read under the lock too, since a colleague saves first and frees the seat afterwards.
        let _lock = self.lock_seats()?;
        let (class, split, (own, others)) = (self.store.standings()?, self.store.split()?.0, self.seats());
        let taken = Vec::from_iter(class.iter().filter(|one| others.iter().any(|seat| seat.student == one.id())));
        let is_free = |one: &&Standing| taken.iter().all(|other| other.id() != one.id() && !other.is_with(one));
        let at = class.iter().position(|one| Some(one.id()) == after);
        let round = class[at.map_or(0, |at| at + 1)..].iter().chain(&class[..at.unwrap_or(0)]);
        let drafts = if after.is_none() { self.desk.students() } else { Vec::new() };
        let has_draft = |one: &Standing| drafts.iter().any(|student| student == one.id());
        let is_named = |one: &Standing| {
            one.left.iter().filter_map(|left| split.marker(one.id(), left)).any(|name| same_marker(name, &self.marker))
        };
        let is_resumed = |one: &Standing| after.is_none() && own.iter().any(|seat| seat.student == one.id());
        let waiting = round.filter(is_free).filter(|one| one.waits_for(&self.marker, &split) || has_draft(one));
        let next = waiting.min_by_key(|one| (!has_draft(one), !is_resumed(one), !is_named(one)));
        next.map(|one| self.write_seat(one.id(), "").map(|()| one.id().to_owned())).transpose()
    }
}
