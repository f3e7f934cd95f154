//! Entries that are named after their students.

use super::Entries;
use super::top::Top;
use crate::intake::source::kinds::{self, Kind};
use crate::intake::source::{HandIn, Member, Place, format, ids, includes};
use std::path::Path;

pub fn entries(container: &Path, tops: &[&Top]) -> Entries {
    let is_plainly_one = |top: &Top| top.is_folder || Kind::of(&top.name).can_be_a_hand_in();
    let is_a_hand_in = |top: &&Top| {
        // `ben.txt` beside `ben.cu` is a write-up, however much code it quotes.
        let is_a_write_up =
            || Kind::of(&top.name) == Kind::Document && tops.iter().any(|it| is_plainly_one(it) && it.id() == top.id());
        let is_by_content = || !kinds::is_litter(&top.name) && format::kind(&top.name, &top.start).can_be_a_hand_in();
        is_plainly_one(top) || (is_by_content() && !is_a_write_up())
    };
    let (students, others): (Vec<&Top>, Vec<&Top>) = tops.iter().copied().partition(is_a_hand_in);
    let (mut companions, mut left_out) = (vec![Vec::new(); students.len()], Vec::new());
    for other in others {
        let takers = takers(other, &students, container);
        let is_shared = takers.iter().any(|&at| students[at].id() != students[takers[0]].id());
        takers.iter().for_each(|&at| companions[at].push(Member { is_shared, ..member(other) }));
        left_out.extend(takers.is_empty().then(|| other.name.clone()));
    }
    let hand_in = |(top, companions): (&&Top, Vec<Member>)| {
        let place = match (container.is_dir(), top.is_folder) {
            (true, true) => Place::ClassFolder(container.join(&top.path)),
            (true, false) => Place::ClassFile(container.join(&top.path), Vec::new()),
            (false, _) => {
                Place::Members { container: container.to_owned(), members: [vec![member(top)], companions].concat() }
            }
        };
        let original = without_copy_number(top.id()).filter(|id| students.iter().any(|other| other.id() == *id));
        HandIn::new(ids::safe(original.unwrap_or(top.id())), None, place)
    };
    Entries { hand_ins: students.iter().zip(companions).map(hand_in).collect(), left_out }
}

/// A browser saves a second `ana.cu` as `ana (1).cu`.
fn without_copy_number(id: &str) -> Option<&str> {
    let (original, number) = id.strip_suffix(')')?.rsplit_once('(')?;
    number.parse::<u8>().is_ok().then(|| original.trim_end())
}

fn member(top: &Top) -> Member {
    Member::new(top.path.clone(), if top.is_folder { String::new() } else { top.name.clone() })
}

/// Which of `students` a document or header goes with.
fn takers(file: &Top, students: &[&Top], container: &Path) -> Vec<usize> {
    let owner = ids::owner(file.id(), students.iter().map(|student| student.id()));
    let takes = |student: &Top| match (Kind::of(&file.name), owner) {
        (Kind::Header, _) if student.is_folder && container.is_dir() => false,
        (Kind::Document | Kind::Header, Some(owner)) => owner == student.id(),
        (Kind::Header, None) => includes::names(&student.start).iter().any(|it| it.eq_ignore_ascii_case(&file.name)),
        _ => false,
    };
    (0..students.len()).filter(|&at| takes(students[at])).collect()
}
