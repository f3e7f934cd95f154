//! An id can go to another person, in another section or term. What the former one had is kept apart from theirs.
//! A person can also get another id, and what they had then follows them.

use super::automatic::Automatic;
use super::store::AUTOMATIC;
use super::{RELEASE_FOLDER, Store, marks, release};
use crate::intake::source::{HandIn, ids, kinds};
use crate::model::identity::{IdKind, Identity};
use crate::model::result::Graded;
use crate::util::error::{OrTrouble, Trouble};
use crate::util::{access, files};
use std::path::{Path, PathBuf};

/// Whoever has an id in the class that is being graded.
pub struct Person<'a> {
    pub id: &'a str,
    pub name: Option<&'a str>,
    pub identity: Option<&'a Identity>,
    pub origin: &'a str,
    /// Of their files, if they have any.
    pub digest: Option<String>,
    /// The files could not be read this time.
    pub is_unreachable: bool,
}

impl Person<'_> {
    fn is(&self, stored: &Graded) -> bool {
        use IdKind::{Brightspace, CanvasUser, MoodleParticipant, MoodleParticipantOrGroup};
        // These systems never give a number out again, whereas students change the names that they show.
        let is_lasting =
            |it: &Identity| matches!(it.kind, CanvasUser | MoodleParticipant | MoodleParticipantOrGroup | Brightspace);
        if self.identity.is_some_and(is_lasting) && self.identity == stored.identity.as_ref() {
            return true;
        }
        let (now, then) = (self.origin, stored.origin.as_str());
        let same_place = (kinds::parent(now), kinds::stem(now)) == (kinds::parent(then), kinds::stem(then));
        let same_files = self.is_unreachable || (self.digest.is_some() && self.digest == stored.digest);
        match (self.name, &stored.name) {
            // The same files in the same place mean that a name was corrected.
            (Some(now), Some(then)) => now == then || ids::same_name(now, then) || (same_place && same_files),
            _ => same_place || same_files || now.is_empty() || then.is_empty(),
        }
    }

    /// Whether this is the one who left the class with `stored`. A name alone could be a namesake's, and a place alone
    /// a new team member's.
    fn was(&self, stored: &Graded) -> bool {
        if ids::folded(self.id) == ids::folded(&stored.student) {
            return self.is(stored);
        }
        let same_place = !self.origin.is_empty() && self.origin == stored.origin;
        let same_files = self.digest.is_some() && self.digest == stored.digest;
        match (self.name, &stored.name) {
            (Some(now), Some(then)) => ids::same_name(now, then) && (same_place || same_files),
            _ => same_place && same_files && stored.team().is_none(),
        }
    }
}

/// What [`Store::assign`] has moved.
pub enum Moved {
    /// Another person had the id, and their results are now in this place.
    Aside(PathBuf),
    /// The person had this id.
    From(String),
}

/// A person has marked or released it, so grading again would not bring it back.
fn has_decisions(folder: &Path) -> bool {
    [marks::FOLDER, release::FILE].iter().any(|name| folder.join(name).exists())
}

fn stored(folder: &Path) -> Option<Graded> {
    Some(files::read::<Automatic>(&folder.join(AUTOMATIC)).ok()??.result)
}

/// Whether a marked or released result was moved to `former` although no name said that it was another person's.
pub fn may_have_lost_decisions(former: &Path, graded: &Graded) -> bool {
    let is_in_doubt = |place: &PathBuf| {
        has_decisions(place) && stored(place).is_some_and(|stored| stored.name.is_none() || graded.name.is_none())
    };
    files::list(&former.join(&graded.student)).is_ok_and(|places| places.iter().any(is_in_doubt))
}

fn shift(from: &Path, to: &Path) -> Result<(), Trouble> {
    let moved = || access::create_folder(access::parent(to)).and_then(|()| std::fs::rename(from, to));
    if from.exists() { moved().or_trouble(format_args!("move {} to {}", from.display(), to.display())) } else { Ok(()) }
}

impl Store {
    /// Makes the id's folder this person's. Another's is moved aside, and comes back with them.
    pub fn assign(&self, person: &Person) -> Result<Vec<Moved>, Trouble> {
        let (_lock, folder) = (self.lock(person.id)?, self.folder(person.id)?);
        let mut moved = Vec::new();
        let is_theirs =
            |place: &PathBuf| !person.is_unreachable && stored(place).is_some_and(|stored| person.is(&stored));
        let theirs = files::list(&self.former(person.id))?.into_iter().filter(is_theirs);
        let theirs = theirs.max_by_key(|place| has_decisions(place));
        if stored(&folder).is_some_and(|stored| !person.is(&stored)) {
            moved.push(Moved::Aside(self.put_aside(person.id, person.id)?));
        } else if !person.origin.is_empty() && !has_decisions(&folder) && theirs.as_deref().is_some_and(has_decisions) {
            // Their new files were taken for another person's while they lay elsewhere.
            self.put_aside(person.id, person.id)?;
        }
        if !folder.exists()
            && let Some(place) = &theirs
        {
            shift(place, &folder)?;
            shift(&folder.join(RELEASE_FOLDER), &self.handouts(person.id))?;
        }
        if !has_decisions(&folder)
            && let Some(old) = self.earlier_id(person)
        {
            let (_old_lock, old_folder) = (self.lock(old)?, self.folder(old)?);
            if has_decisions(&old_folder) || (old_folder.exists() && !folder.exists()) {
                self.put_aside(person.id, person.id)?;
                shift(&self.handouts(old), &self.handouts(person.id))?;
                shift(&old_folder, &folder)?;
                moved.push(Moved::From(old.to_owned()));
            }
        }
        Ok(moved)
    }

    /// Where the id's marked or released result came from, if it is not this person's.
    pub fn decided_for_another(&self, person: &Person) -> Result<Option<String>, Trouble> {
        let folder = self.folder(person.id)?;
        Ok(stored(&folder).filter(|stored| has_decisions(&folder) && !person.is(stored)).map(|stored| stored.origin))
    }

    /// Where two students of `class` have exchanged ids, keeps each one's results for [`Self::assign`] to find.
    pub fn follow_exchanges(&self, class: &[HandIn]) -> Result<(), Trouble> {
        for holder in class.iter().filter(|holder| holder.name.is_some()) {
            let (_lock, folder) = (self.lock(&holder.id)?, self.folder(&holder.id)?);
            let Some(stored) = has_decisions(&folder).then(|| stored(&folder)).flatten() else { continue };
            let is_named =
                |one: &HandIn| one.name.as_ref().zip(stored.name.as_ref()).is_some_and(|(a, b)| ids::same_name(a, b));
            if !is_named(holder)
                && let Some(owner) = class.iter().find(|one| is_named(one) && one.origin() == stored.origin)
            {
                self.put_aside(&holder.id, &owner.id)?;
            }
        }
        Ok(())
    }

    fn earlier_id(&self, person: &Person) -> Option<&str> {
        let class = self.current()?.class.as_ref()?;
        let left = self.left.get_or_init(|| {
            let ids = self.students().unwrap_or_default().into_iter().filter(|id| !class.contains(id));
            ids.filter_map(|id| Some(self.automatic(&id).ok()??.result)).collect()
        });
        let mut fitting = left.iter().filter(|stored| stored.student != person.id && person.was(stored));
        fitting.next().filter(|_| fitting.next().is_none()).map(|stored| stored.student.as_str())
    }

    fn put_aside(&self, id: &str, under: &str) -> Result<PathBuf, Trouble> {
        let (folder, now) = (self.folder(id)?, jiff::Timestamp::now());
        let place = self.former(under).join(now.strftime("%Y%m%dT%H%M%S%.f").to_string());
        shift(&self.handouts(id), &folder.join(RELEASE_FOLDER))?;
        shift(&folder, &place).map(|()| place)
    }

    /// Holds a folder for each id that has been another person's.
    pub fn all_former(&self) -> PathBuf {
        self.bookkeeping("former")
    }

    fn former(&self, id: &str) -> PathBuf {
        self.all_former().join(id)
    }

    fn handouts(&self, id: &str) -> PathBuf {
        self.out().join(RELEASE_FOLDER).join(id)
    }
}
