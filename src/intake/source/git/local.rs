//! Folders on this machine, which may be repositories.

use super::{Remote, Revision, format, history, settings};
use crate::intake::source::listing::note;
use crate::intake::source::{NotFetched, Selection, folder, kinds};
use crate::model::snapshot::{Snapshot, Unread};
use crate::util::error::{OrTrouble, Trouble};
use git2::{Oid, Repository, StatusOptions};
use std::path::{Path, PathBuf};

fn is_bare(path: &Path) -> bool {
    path.join("HEAD").is_file() && path.join("objects").is_dir() && path.join("refs").is_dir()
}

pub fn is_repository(path: &Path) -> bool {
    path.join(".git").exists() || is_bare(path)
}

/// Whether `path` is a working copy of another repository, which may have more.
pub fn is_a_clone(path: &Path) -> bool {
    settings::apply();
    let has_a_remote = |repository: Repository| repository.remotes().is_ok_and(|remotes| !remotes.is_empty());
    path.is_absolute() && path.join(".git").is_dir() && Repository::open(path).is_ok_and(has_a_remote)
}

/// Whether the repository at `path` has committed a file or folder called `name` at its top.
pub fn has_committed(path: &Path, name: &str) -> bool {
    settings::apply();
    let top = |repository: Repository| Some(repository.head().ok()?.peel_to_tree().ok()?.get_name(name).is_some());
    Repository::open(path).ok().and_then(top).unwrap_or(false)
}

/// Why the repository at `path` cannot be read, if there is one.
pub(super) fn obstacle(path: &Path) -> Option<Trouble> {
    format::obstacle(&if is_bare(path) { path.to_owned() } else { path.join(".git") })
}

/// The store of the repository at `path`, unless it borrows objects or refs from elsewhere, such as a classmate's folder.
fn self_contained(path: &Path) -> Option<PathBuf> {
    let path = path.canonicalize().ok()?;
    let store = if is_bare(&path) { path } else { path.join(".git") };
    let borrows = ["objects/info/alternates", "commondir"].iter().any(|name| store.join(name).exists());
    let mut contents = walkdir::WalkDir::new(&store).into_iter().flatten();
    let mut links = || contents.any(|item| item.path_is_symlink() && !item.path().starts_with(store.join("hooks")));
    if !store.is_dir() || store.is_symlink() || borrows || links() {
        return None;
    }
    Some(store)
}

/// Whether a folder of a class is a repository of its own that has, or may have, a commit in it.
pub fn has_history(path: &Path) -> bool {
    settings::apply();
    self_contained(path).is_some_and(|store| match Repository::open_bare(&store) {
        Ok(repository) => {
            !Revision::all_branches(&repository).is_empty() || Revision::broken_branch(&repository).is_some()
        }
        Err(_) => format::obstacle(&store).is_some(),
    })
}

/// The code in a class's folder that is not committed. A student may hand the folder in as they left it.
pub fn uncommitted_code(path: &Path, selection: &Selection) -> Vec<String> {
    if is_bare(path) || selection.names_a_revision() {
        return Vec::new();
    }
    let (Ok(repository), Ok(snapshot)) = (Repository::open(path), folder::read(path, selection)) else {
        return Vec::new();
    };
    let head = repository.head().and_then(|head| head.peel_to_tree()).ok();
    let committed = |file: &str| head.as_ref()?.get_path(Path::new(file)).ok()?.to_object(&repository).ok();
    // Windows checks files out with other line endings than they are stored with.
    let text = |bytes: &[u8]| Vec::from_iter(bytes.iter().copied().filter(|&byte| byte != b'\r'));
    let is_new = |(file, bytes): &(String, Vec<u8>)| match committed(file) {
        _ if !kinds::Kind::of(file).is_code() || selection.given.has(bytes) => false,
        Some(object) => object.as_blob().is_some_and(|blob| text(blob.content()) != text(bytes)),
        None => !repository.is_path_ignored(file).unwrap_or(false),
    };
    snapshot.files.into_iter().filter(is_new).map(|(file, _)| file).collect()
}

/// An entry of a class: a repository's preferred branch, or else the files as they are.
pub fn class_entry(path: &Path, selection: &Selection) -> Result<Snapshot, NotFetched> {
    settings::apply();
    let Some(store) = self_contained(path) else { return folder::read(path, selection) };
    let Ok(repository) = Repository::open_bare(&store) else {
        return format::obstacle(&store).map_or_else(|| folder::read(path, selection), |trouble| Err(trouble.into()));
    };
    if let Some(name) = Revision::broken_branch(&repository) {
        let trouble = Trouble::new(format!("{} is damaged: the branch {name} cannot be read", store.display()));
        return Err(trouble.remedy("copy or clone it again").into());
    }
    let has_branch = selection.branch.as_ref().is_some_and(|name| Revision::branch(&repository, name).is_some());
    let newest = Revision::default_branch(&repository).map(|default| default.commit);
    let is_behind = repository.refname_to_id("HEAD").is_ok_and(|checked_out| Some(checked_out) != newest);
    if has_branch || is_behind || is_bare(path) || selection.names_a_revision() {
        let revision = Revision::select(&repository, selection)?;
        super::unless_overtaken(&revision, Revision::default_branch(&repository), &repository, selection)?;
        let mut snapshot = revision.clone().read(&repository, &selection.limits)?;
        snapshot.unread.extend(uncommitted_code(path, selection).into_iter().map(|file| (file, Unread::Uncommitted)));
        let snapshot = super::unless_elsewhere(snapshot, None, &repository, selection)?;
        super::unless_overtaken(&revision, Revision::all_branches(&repository), &repository, selection)?;
        return Ok(snapshot);
    }
    let snapshot = super::unless_elsewhere(working_tree(path, selection)?, Some(path), &repository, selection)?;
    // Whoever checks out a single commit has chosen it.
    if let Some(own) = Revision::default_branch(&repository).filter(|_| !repository.head_detached().unwrap_or(true)) {
        super::unless_overtaken(&own, Revision::all_branches(&repository), &repository, selection)?;
    }
    Ok(snapshot)
}

/// The files of a folder that is in no repository that can be read.
fn without_history(path: &Path, selection: &Selection) -> Result<Snapshot, NotFetched> {
    let mut snapshot = folder::read(path, selection)?;
    let Some(trouble) = obstacle(path) else { return Ok(snapshot) };
    if selection.names_a_revision() || (selection.branch.is_some() && !history::may_hold_work(&snapshot, selection)) {
        return Err(trouble.into());
    }
    snapshot.notes.push(format!("the files were graded as they are; {}", trouble.what));
    Ok(snapshot)
}

/// The files as they are, with the commit that they are based on.
pub fn working_tree(path: &Path, selection: &Selection) -> Result<Snapshot, NotFetched> {
    settings::apply();
    if is_bare(path) {
        return super::fetch(&Remote::new(&path.to_string_lossy()), selection);
    }
    let Ok(repository) = Repository::discover(path) else { return without_history(path, selection) };
    let real = path.canonicalize().or_trouble(format_args!("open {}", path.display()))?;
    let inside = repository.workdir().and_then(|top| real.strip_prefix(top.canonicalize().ok()?).ok());
    let Some(inside) = inside.and_then(Path::to_str) else { return folder::read(path, selection) };
    if selection.names_a_revision() {
        return revision_of_clone(&repository, inside, selection);
    }
    let mut snapshot = folder::read(path, selection)?;
    let head = repository.head().ok();
    let commit = head.as_ref().and_then(|head| head.peel_to_commit().ok());
    let tracked = |commit: &git2::Commit| commit.tree().is_ok_and(|tree| tree.get_path(Path::new(inside)).is_ok());
    // A folder that merely lies somewhere under another repository has nothing to do with it.
    if inside.is_empty() || commit.as_ref().is_some_and(tracked) {
        snapshot.commit = commit.map(|commit| commit.id().to_string());
        snapshot.git_ref = head.filter(git2::Reference::is_branch).and_then(|head| Some(head.shorthand().ok()?.into()));
        add_absent_submodules(&repository, inside, &mut snapshot);
        let changed = uncommitted(&repository, inside, &snapshot);
        note(&mut snapshot.notes, "graded as they are, but not committed", &changed);
        if let (Some(here), Some(wanted)) = (&snapshot.git_ref, &selection.branch)
            && here != wanted
            && let Some(handed_in) = Revision::branch(&repository, wanted)
        {
            // A fresh clone is on the default branch by nobody's choice.
            if let Some(own) = Revision::branch(&repository, here).filter(|_| changed.is_empty()) {
                super::unless_overtaken(&own, Some(handed_in), &repository, selection)?;
            }
            snapshot
                .notes
                .push(format!("this folder is on {here}; `--ref {wanted}` grades the branch that is handed in"));
        }
    }
    Ok(snapshot)
}

/// `--ref` or `--pull-request` for a clone. Its pull requests live on its origin.
fn revision_of_clone(repository: &Repository, inside: &str, selection: &Selection) -> Result<Snapshot, NotFetched> {
    let origin = repository.find_remote("origin").ok().and_then(|origin| Some(Remote::new(origin.url().ok()?)));
    let mut snapshot = match (Revision::select(repository, selection), origin) {
        (Err(_), Some(origin)) if selection.pull_request.is_some() => super::fetch(&origin, selection)?,
        (revision, _) => revision?.read(repository, &selection.limits)?,
    };
    let own = |(path, bytes): (String, _)| Some((kinds::below(inside, &path)?.to_owned(), bytes));
    snapshot.files = snapshot.files.into_iter().filter_map(own).collect();
    Ok(snapshot)
}

/// A clone has an empty folder for a repository that was nested in the student's.
fn add_absent_submodules(repository: &Repository, inside: &str, snapshot: &mut Snapshot) {
    let Ok(index) = repository.index() else { return };
    for entry in index.iter().filter(|entry| entry.mode == u32::from(git2::FileMode::Commit)) {
        let path = String::from_utf8_lossy(&entry.path);
        if let Some(path) = kinds::below(inside, &path).filter(|path| !snapshot.has(path)) {
            snapshot.unread.insert(path.to_owned(), Unread::Submodule);
        }
    }
}

fn uncommitted(repository: &Repository, inside: &str, snapshot: &Snapshot) -> Vec<String> {
    let mut options = StatusOptions::new();
    options.include_untracked(true).recurse_untracked_dirs(true).exclude_submodules(true);
    options.include_ignored(true).disable_pathspec_match(true);
    if !inside.is_empty() {
        options.pathspec(inside);
    }
    let Ok(statuses) = repository.statuses(Some(&mut options)) else { return Vec::new() };
    let changed = statuses.iter().filter_map(|entry| {
        let (path, status) = (kinds::below(inside, entry.path().ok()?)?, entry.status());
        let graded = snapshot.files.contains_key(path) && (!status.is_ignored() || kinds::Kind::of(path).is_code());
        (graded || status.is_wt_deleted() || status.is_index_deleted()).then(|| path.to_owned())
    });
    changed.collect()
}

/// A commit of a copy that the grader keeps.
pub fn commit(repository: &Path, commit: &str, label: &str, selection: &Selection) -> Result<Snapshot, NotFetched> {
    settings::apply();
    let attempt = format!("read commit {commit} from {}", repository.display());
    let revision = Revision { commit: Oid::from_str(commit).or_trouble(&attempt)?, label: label.into(), note: None };
    revision.read(&Repository::open_bare(repository).or_trouble(&attempt)?, &selection.limits)
}
