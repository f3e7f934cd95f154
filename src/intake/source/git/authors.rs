//! Tells a student's commits from those of bots and of the course's staff.

use super::Revision;
use git2::{Commit, Oid, Repository};

const CLASSROOM: &[u8] = b"github-classroom[bot]";

fn first_parents(repository: &Repository, tip: Oid) -> impl Iterator<Item = Commit<'_>> {
    std::iter::successors(repository.find_commit(tip).ok(), |it| it.parent(0).ok())
}

/// The first commit, which is as a rule the template that the repository was made from.
pub(super) fn root(repository: &Repository, tip: Oid) -> Oid {
    first_parents(repository, tip).last().map_or(tip, |it| it.id())
}

/// The author of the first commit, if GitHub Classroom has made the repository. Elsewhere that may be the student.
pub(super) fn teacher(repository: &Repository) -> Option<Vec<u8>> {
    let commits = first_parents(repository, Revision::default_branch(repository)?.commit);
    let mut authors = Vec::from_iter(commits.map(|it| it.author().name_bytes().to_vec()));
    let first = authors.pop()?;
    authors.iter().any(|name| name.as_slice() == CLASSROOM).then_some(first)
}

/// The last commit up to `tip` that may be a student's. A merge may bring in their work, whoever makes it.
pub(super) fn last_of_a_student(repository: &Repository, tip: Oid, teacher: Option<&[u8]>) -> Option<Oid> {
    let is_staff = |name: &[u8]| name.ends_with(b"[bot]") || Some(name) == teacher;
    let mut commits = first_parents(repository, tip);
    commits.find(|it| it.parent_count() > 1 || !is_staff(it.author().name_bytes())).map(|it| it.id())
}
