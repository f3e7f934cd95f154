//! What each commit holds for the assignment. A stretch of commits that leave that alone is read at its ends only.

use super::{Revision, authors};
use crate::intake::source::kinds::{self, Kind};
use crate::intake::source::{self, HandIn, Place, Selection, focus};
use crate::model::snapshot::Snapshot;
use crate::util::text::file_name;
use git2::{ObjectType, Oid, Repository};
use std::cell::{OnceCell, RefCell};
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::rc::Rc;

/// A commit that changes more is read.
const MAX_CHANGES: usize = 1000;

/// What code of the student's own a commit has.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Default)]
pub enum Topic {
    #[default]
    NoCode,
    Other,
    /// A whole program where the assignment takes one, or a file that students fill in. It may be for an earlier assignment.
    Program,
    /// Some that has one of the functions that the assignment asks for.
    Ours,
}

/// The digest of the files that would be graded; `None` without code of the student's own.
pub type Work = Option<String>;

type Digests = BTreeMap<String, blake3::Hash>;

#[derive(Default)]
struct Reading {
    topic: Topic,
    work: Work,
    /// The same without the documents, and whatever the code's language.
    code: Work,
    /// The size of the student's documents.
    prose: usize,
    /// The digest of each of the files that is not the course's.
    own: Digests,
    /// The files that would be graded; `None` if that is not known.
    paths: Option<BTreeSet<String>>,
}

/// A file that differs between two commits, with its contents in the older and in the newer one.
type Change = (String, [Option<Oid>; 2]);

pub struct History<'a> {
    repository: &'a Repository,
    selection: &'a Selection,
    readings: RefCell<HashMap<Oid, Rc<Reading>>>,
    topics: RefCell<HashMap<Oid, Topic>>,
    works: RefCell<HashMap<Oid, Work>>,
    own_files: RefCell<HashMap<Oid, Digests>>,
    root: OnceCell<Oid>,
    teacher: OnceCell<Option<Vec<u8>>>,
}

fn topic_of(snapshot: &Snapshot, selection: &Selection) -> Topic {
    let code =
        snapshot.files.iter().filter(|(path, _)| Kind::of(path) <= Kind::Header && !snapshot.borrowed.contains(*path));
    let is_filled_in =
        |path: &str| selection.student_files.iter().any(|name| name.eq_ignore_ascii_case(file_name(path)));
    let topic = |(path, bytes): (&String, &Vec<u8>)| match source::mentions_entry(path, bytes, &selection.entries) {
        true => Topic::Ours,
        false if focus::is_program(path, bytes, selection) || is_filled_in(path) => Topic::Program,
        false => Topic::Other,
    };
    code.filter(|(_, bytes)| !selection.given.has(bytes)).map(topic).max().unwrap_or(Topic::NoCode)
}

/// Whether files that have just been listed hold, or may hold, code of the student's own.
pub(super) fn may_hold_work(files: &Snapshot, selection: &Selection) -> bool {
    topic_of(files, selection) != Topic::NoCode || files.files.keys().any(|path| Kind::of(path) == Kind::Notebook)
}

impl Topic {
    pub fn of_files(files: &Snapshot, selection: &Selection) -> Self {
        topic_of(files, selection)
    }

    pub(super) fn of(place: Place, selection: &Selection) -> Self {
        Reading::of(place, selection).topic
    }
}

impl Reading {
    fn of(place: Place, selection: &Selection) -> Self {
        let name = if let Place::Commit { commit, .. } = &place { commit.clone() } else { place.origin() };
        match source::fetch(&HandIn::new("", None, place), selection).map(Snapshot::without_borrowed) {
            Ok(snapshot) => {
                let topic = topic_of(&snapshot, selection);
                let digest = |counts: fn(&str) -> bool| source::own_folder::digest(&snapshot, selection, counts);
                let work = (topic != Topic::NoCode).then(|| digest(|_| true));
                let own = Vec::from_iter(snapshot.files.iter().filter(|(_, bytes)| !selection.given.has(bytes)));
                Self {
                    topic,
                    work,
                    code: Some(digest(|path| !kinds::is_prose(path))),
                    prose: own.iter().filter(|(path, _)| kinds::is_prose(path)).map(|(_, bytes)| bytes.len()).sum(),
                    own: own.iter().map(|(path, bytes)| (path.to_string(), blake3::hash(bytes))).collect(),
                    paths: Some(snapshot.files.keys().cloned().collect()),
                }
            }
            Err(why) if why.is_nothing() => Self { paths: Some(BTreeSet::new()), ..Self::default() },
            Err(why) if why.is_misnamed() => {
                Self { topic: Topic::Other, work: Some(why.to_string()), ..Self::default() }
            }
            // Grading will say what is wrong with it.
            Err(_) => Self { topic: Topic::Ours, work: Some(name.clone()), code: Some(name), ..Self::default() },
        }
    }
}

impl<'a> History<'a> {
    pub fn new(repository: &'a Repository, selection: &'a Selection) -> Self {
        let (readings, topics, works, own_files, root, teacher) = Default::default();
        Self { repository, selection, readings, topics, works, own_files, root, teacher }
    }

    pub fn topic(&self, commit: Oid) -> Topic {
        self.topic_of_last(&[commit])
    }

    pub fn work(&self, commit: Oid) -> Work {
        self.work_of_last(&[commit])
    }

    /// As `work`, without the documents.
    pub fn code(&self, commit: Oid) -> Work {
        self.read(commit).code.clone()
    }

    /// How many bytes the student's documents have.
    pub fn prose(&self, commit: Oid) -> usize {
        self.read(commit).prose
    }

    pub fn has_the_same_work(&self, one: Oid, other: Oid) -> bool {
        self.work(one) == self.work(other) && (self.work(one).is_some() || self.has_the_same_files(one, other))
    }

    /// Shared files count here too.
    pub fn has_the_same_files(&self, one: Oid, other: Oid) -> bool {
        self.read(one).own == self.read(other).own
    }

    /// As `work_of_last`, of code in another language and of what a student has changed since the first commit.
    pub fn other_work_of_last(&self, commits: &[Oid]) -> Work {
        let template = self.read(*self.root.get_or_init(|| authors::root(self.repository, commits[0])));
        let teacher = self.teacher.get_or_init(|| authors::teacher(self.repository));
        let last = commits[commits.len() - 1];
        let theirs = [authors::last_of_a_student(self.repository, last, teacher.as_deref())?];
        let commits = if theirs[0] == last { commits } else { &theirs[..] };
        let mut own = self.answer(commits, &self.own_files, |reading| reading.own.clone(), |_| true);
        own.retain(|path, digest| kinds::is_in_another_language(path) || template.own.get(path) != Some(digest));
        let files = own.into_iter().map(|(path, digest)| (path, digest.as_bytes().to_vec()));
        let files = Snapshot { files: files.collect(), ..Snapshot::default() };
        (!files.files.is_empty()).then(|| files.digest())
    }

    /// The digest of what is surely for this assignment, in a repository that holds or `may_hold_others` too.
    pub fn own_work(&self, commit: Oid, may_hold_others: bool) -> Work {
        let snapshot = source::fetch(&HandIn::new("", None, self.place(commit)), self.selection).ok()?;
        focus::own_part(snapshot.without_borrowed(), self.selection, may_hold_others).map(|own| own.digest())
    }

    /// The topic of the last of `commits`, for a caller that may go on to ask about those before it.
    pub fn topic_of_last(&self, commits: &[Oid]) -> Topic {
        self.answer(commits, &self.topics, |reading| reading.topic, |path| Kind::of(path).is_code())
    }

    /// As `topic_of_last`.
    pub fn work_of_last(&self, commits: &[Oid]) -> Work {
        self.answer(commits, &self.works, |reading| reading.work.clone(), |_| true)
    }

    /// The branches with the most to show for the assignment, if that is more than `graded`.
    pub fn branches_with_more(&self, graded: impl FnOnce() -> Topic, except: Option<Oid>) -> Vec<Revision> {
        let mut others = Revision::all_branches(self.repository);
        others.retain(|other| Some(other.commit) != except);
        let graded = if others.is_empty() { Topic::Ours } else { graded() };
        others.retain(|other| graded != Topic::Ours && self.topic(other.commit) > graded);
        let most = others.iter().map(|other| self.topic(other.commit)).max();
        others.retain(|other| Some(self.topic(other.commit)) == most);
        others
    }

    /// How many commits have been read in full.
    #[cfg(feature = "internals")]
    pub fn readings(&self) -> usize {
        self.readings.borrow().len()
    }

    fn place(&self, commit: Oid) -> Place {
        let (repository, commit) = (self.repository.path().to_owned(), commit.to_string());
        Place::Commit { origin: String::new(), repository, commit, label: String::new() }
    }

    fn read(&self, commit: Oid) -> Rc<Reading> {
        let read = || Rc::new(Reading::of(self.place(commit), self.selection));
        Rc::clone(self.readings.borrow_mut().entry(commit).or_insert_with(read))
    }

    /// `depends_on` says which of the graded files the answer depends on.
    fn answer<T: Clone + PartialEq>(
        &self,
        commits: &[Oid],
        known: &RefCell<HashMap<Oid, T>>,
        ask: impl Fn(&Reading) -> T,
        depends_on: fn(&str) -> bool,
    ) -> T {
        let last = commits[commits.len() - 1];
        if let Some(answer) = known.borrow().get(&last) {
            return answer.clone();
        }
        let reading = self.read(last);
        let answer = ask(&reading);
        let is_quiet = |pair: &&[Oid]| {
            let matters = |change: &Change| self.matters(change, &reading, depends_on);
            !known.borrow().contains_key(&pair[0]) && self.changes(pair).is_some_and(|all| !all.iter().any(matters))
        };
        let stretch = &commits[commits.len() - 1 - commits.windows(2).rev().take_while(is_quiet).count()..];
        // Other files can still decide which ones are graded, so the stretch's start is read too.
        let differs = |commit: &Oid| ask(&self.read(*commit)) != answer;
        let start = if differs(&stretch[0]) { stretch.partition_point(differs) } else { 0 };
        known.borrow_mut().extend(stretch[start..].iter().map(|commit| (*commit, answer.clone())));
        answer
    }

    /// Whether a commit before `reading` that differs by `change` has to be read.
    fn matters(&self, (path, [older, newer]): &Change, reading: &Reading, depends_on: fn(&str) -> bool) -> bool {
        let Some(graded) = &reading.paths else { return true };
        // Work that was there once and was taken out again must be found, whatever its file is called.
        let may_have_held_work = || {
            let (now, then) = (self.entries_in(*newer), self.entries_in(*older));
            let is_new = |then: BTreeSet<&str>| match now.filter(|_| kinds::is_compiled(path) || graded.contains(path))
            {
                Some(now) => !then.is_subset(&now),
                None => !then.is_empty(),
            };
            matches!(Kind::of(path), Kind::Notebook | Kind::Archive) || then.is_none_or(is_new)
        };
        (graded.contains(path) && depends_on(path)) || (reading.topic != Topic::Ours && may_have_held_work())
    }

    /// The assignment's functions that a file names. `None` for a submodule, and for a file that is too large.
    fn entries_in(&self, file: Option<Oid>) -> Option<BTreeSet<&str>> {
        let Some(file) = file else { return Some(BTreeSet::new()) };
        let (bytes, _) = self.repository.odb().ok()?.read_header(file).ok()?;
        let blob =
            (bytes as u64 <= self.selection.limits.file_bytes).then(|| self.repository.find_blob(file).ok())??;
        let text = crate::util::text::decode(blob.content());
        Some(self.selection.entries.iter().map(String::as_str).filter(|entry| text.contains(entry)).collect())
    }

    /// Without litter. libgit2's diff would walk the folders that are equal too.
    fn changes(&self, pair: &[Oid]) -> Option<Vec<Change>> {
        let top = |commit| self.repository.find_commit(commit).ok().map(|commit| commit.tree_id());
        let (mut folders, mut changes) =
            (vec![(String::new(), [Some(top(pair[0])?), Some(top(pair[1])?)])], Vec::new());
        for _ in 0..MAX_CHANGES {
            let Some((folder, ids)) = folders.pop() else { return Some(changes) };
            let [older, newer] = ids.map(|id| id.map(|id| self.repository.find_tree(id)).transpose());
            let trees = [older.ok()?, newer.ok()?];
            let mut sides = trees.each_ref().map(|tree| tree.iter().flatten().peekable());
            let mut differing = HashMap::<(Vec<u8>, bool), [Option<Oid>; 2]>::new();
            // Both are sorted, so equal entries meet.
            loop {
                let side = match sides.each_mut().map(|side| side.peek()) {
                    [None, None] => break,
                    [Some(old), Some(new)] if old.id() == new.id() && old.name_bytes() == new.name_bytes() => {
                        sides.iter_mut().for_each(|side| drop(side.next()));
                        continue;
                    }
                    [Some(old), Some(new)] => usize::from(old > new),
                    [old, _] => usize::from(old.is_none()),
                };
                let item = sides[side].next()?;
                let key = (item.name_bytes().to_vec(), item.kind() == Some(ObjectType::Tree));
                differing.entry(key).or_default()[side] = Some(item.id());
            }
            for ((name, is_folder), ids) in differing {
                let name = crate::util::text::decode(&name);
                let path = kinds::join(&folder, &name)?;
                match is_folder {
                    true if !kinds::is_litter_folder(&name) => folders.push((path, ids)),
                    false if !kinds::is_litter(&path) => changes.push((path, ids)),
                    _ => {}
                }
            }
        }
        None
    }
}
