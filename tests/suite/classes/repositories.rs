//! Hand-ins that are git repositories.

use super::kit::*;
use super::server::{Reply, Server};
use grade::internals::intake::source::{self, NotFetched, Selection, SizeLimits};
use std::os::unix::fs::PermissionsExt;
use tempfile::tempdir;

#[test]
fn the_preferred_branch_is_graded_and_else_the_remotes_default() {
    let root = tempdir().unwrap();
    let (repository, selection) = (Repository::new(root.path().join("ana"), "master"), selection(root.path()));
    let graded =
        || fetch(repository.url(), &selection).map(|snapshot| (snapshot.git_ref.unwrap(), snapshot.commit.unwrap()));
    assert_eq!(graded().unwrap_err().to_string(), "nothing handed in: the repository is empty");

    let first = repository.commit(&[("a.cu", "1")]);
    repository.git(&["branch", "main"]);
    assert_eq!(graded().unwrap(), ("master".into(), first.clone()));

    repository.git(&["switch", "-c", "dev"]);
    let second = repository.commit(&[("a.cu", "2")]);
    assert_eq!(graded().unwrap(), ("dev".into(), second));

    repository.git(&["reset", "--hard", &first]);
    let forced = repository.commit(&[("a.cu", "3")]);
    assert_eq!(graded().unwrap(), ("dev".into(), forced));

    repository.git(&["switch", "master"]);
    repository.git(&["branch", "-m", "dev", "dev/old"]);
    assert_eq!(graded().unwrap(), ("master".into(), first.clone()));

    repository.git(&["symbolic-ref", "HEAD", "refs/heads/never-pushed"]);
    assert_eq!(graded().unwrap(), ("main".into(), first));
}

#[test]
fn work_that_went_on_elsewhere_is_pointed_out() {
    let root = tempdir().unwrap();
    let repository = Repository::new(root.path().join("ana"), "main");
    let notes = || fetch(repository.url(), &selection(root.path())).unwrap().notes.join("\n");
    repository.commit(&[("a.cu", "1")]);
    repository.git(&["branch", "dev"]);
    repository.git(&["commit", "--allow-empty", "-m", "Merge"]);
    assert_eq!(notes(), "");
    repository.commit(&[("a.cu", "2")]);
    assert_has(&notes(), &["dev was graded, but main has newer changes"]);
}

#[test]
fn a_ref_or_a_pull_request_can_be_named() {
    let root = tempdir().unwrap();
    let repository = Repository::new(root.path().join("ana"), "dev");
    let commits = ["1", "2", "3", "4"].map(|text| repository.commit(&[("a.cu", text)]));
    repository.git(&["tag", "-a", "-m", "Done", "v1", &commits[0]]);
    repository.git(&["update-ref", "refs/pull/7/head", &commits[2]]);
    repository.git(&["update-ref", "refs/merge-requests/8/head", &commits[3]]);
    repository.git(&["reset", "--hard", &commits[1]]);
    for place in [repository.url(), repository.0.display().to_string()] {
        let graded = |git_ref: Option<&str>, pull_request| {
            let selection = Selection { git_ref: git_ref.map(String::from), pull_request, ..selection(root.path()) };
            fetch(&place, &selection).map(|snapshot| snapshot.commit.unwrap())
        };
        let found = [
            graded(Some("v1"), None),
            graded(Some(&commits[1][..8]), None),
            graded(None, Some(7)),
            graded(None, Some(8)),
        ];
        assert_eq!(found.map(Result::unwrap), commits);
        assert!(matches!(*graded(Some("v2"), None).unwrap_err(), NotFetched::Trouble(_)));
    }
}

#[test]
fn a_working_tree_is_graded_as_it_is_but_in_a_class_from_its_branch() {
    let root = tempdir().unwrap();
    let selection = selection(root.path());
    let repository = Repository::new(root.path().join("class/ana"), "dev");
    let commit = repository.commit(&[("a.cu", "committed"), ("README.md", "")]);
    repository.git(&["clone", "--bare", ".", "../ben.git"]);
    write(&repository.0, &[("a.cu", "edited"), ("new.h", "")]);
    let snapshot = fetch(&repository.0, &selection).unwrap();
    assert_eq!((&*snapshot.text("a.cu").unwrap(), snapshot.commit.as_ref()), ("edited", Some(&commit)));
    assert_eq!(snapshot.notes, ["graded as they are, but not committed: a.cu, new.h"]);

    repository.git(&["switch", "-c", "main"]);
    assert_has(&fetch(&repository.0, &selection).unwrap().notes[1], &["is on main", "--ref dev"]);

    // Neither may be graded from Ana's repository.
    write(
        root.path(),
        &[("class/cy/.git", "gitdir: ../ana/.git"), ("class/cy/a.cu", "own"), ("class/dee/a.cu", "own")],
    );
    std::os::unix::fs::symlink("../ana/.git", root.path().join("class/dee/.git")).unwrap();
    let class = source::class(&root.path().join("class"), &selection.out).unwrap();
    let read = |hand_in: &source::HandIn| {
        format!("{} {}", hand_in.id, source::fetch(hand_in, &selection).unwrap().text("a.cu").unwrap())
    };
    assert_eq!(Vec::from_iter(class.iter().map(read)), ["ana committed", "ben committed", "cy own", "dee own"]);
}

#[test]
fn hooks_filters_and_submodules_never_run() {
    let root = tempdir().unwrap();
    let repository = Repository::new(root.path().join("ana"), "dev");
    let first = repository.commit(&[("a.cu", "code"), (".gitattributes", "* filter=run")]);
    repository.git(&["update-index", "--add", "--cacheinfo", &format!("160000,{first},library")]);
    repository.git(&["commit", "-m", "Add a submodule"]);
    let (script, trace) = (repository.0.join(".git/hooks/post-checkout"), root.path().join("ran"));
    write(
        &repository.0,
        &[(".git/hooks/post-checkout", &format!("#!/bin/sh\ntouch {}", trace.display())), ("a.cu", "edit")],
    );
    std::fs::set_permissions(&script, std::fs::Permissions::from_mode(0o755)).unwrap();
    for key in ["filter.run.smudge", "filter.run.clean", "core.fsmonitor", "uploadpack.packObjectsHook"] {
        repository.git(&["config", key, script.to_str().unwrap()]);
    }
    assert_eq!(names(&fetch(&repository.0, &selection(root.path())).unwrap()), "a.cu");
    assert_eq!(
        fetch(repository.url(), &selection(root.path())).unwrap().notes,
        ["the work may be in library (a submodule or nested repository, which is not fetched)"]
    );
    assert!(!trace.exists());
}

#[test]
fn the_right_folder_of_a_course_repository_is_graded() {
    let root = tempdir().unwrap();
    let repository = Repository::new(root.path().join("ana"), "dev");
    let code = code("");
    repository.commit(&[
        ("hw03/pi.cu", ""),
        ("hw03/README.md", ""),
        ("hw04/a.cu", &code),
        ("hw05/a.cu", &code),
        ("include/a.h", ""),
    ]);
    assert_eq!(names(&fetch(repository.url(), &selection(root.path())).unwrap()), "hw04/a.cu include/a.h");
}

#[test]
fn a_clone_that_a_killed_run_left_is_used_again() {
    let root = tempdir().unwrap();
    let (repository, selection) = (Repository::new(root.path().join("ana"), "dev"), selection(root.path()));
    repository.commit(&[("a.cu", "1")]);
    fetch(repository.url(), &selection).unwrap();
    let clone = selection.clones.read_dir().unwrap().next().unwrap().unwrap().path();
    for left in [("refs/heads/dev.lock", ""), ("HEAD", ""), ("config", "")] {
        write(&clone, &[left]);
        let commit = repository.commit(&[("a.cu", left.0)]);
        assert_eq!(fetch(repository.url(), &selection).unwrap().commit, Some(commit), "{left:?}");
    }
}

#[test]
fn a_path_with_a_colon_is_no_ssh_address() {
    let root = tempdir().unwrap();
    let repository = Repository::new(root.path().join("2027:spring 1/ana"), "dev");
    let commit = repository.commit(&[("a.cu", "code")]);
    repository.git(&["clone", "--bare", ".", "../ana.git"]);
    assert_eq!(fetch(repository.0.with_extension("git"), &selection(root.path())).unwrap().commit, Some(commit));
}

#[test]
fn a_history_over_the_limit_is_a_verdict() {
    let root = tempdir().unwrap();
    let repository = Repository::new(root.path().join("ana"), "dev");
    repository.commit(&[("a.cu", "code")]);
    let limits = SizeLimits { repository_bytes: 20, ..SizeLimits::default() };
    let why = fetch(repository.url(), &Selection { limits, ..selection(root.path()) }).unwrap_err();
    assert_has(&why.to_string(), &["too large"]);
}

#[test]
#[ignore = "slow"]
fn a_failing_host_is_tried_again_and_is_then_trouble_without_the_password() {
    let root = tempdir().unwrap();
    let server = Server::start(|_| Reply::status(503));
    let url = format!("{}/ana.git", server.url.replace("://", "://ana:s3cret@"));
    let NotFetched::Trouble(trouble) = *fetch(url, &selection(root.path())).unwrap_err() else { panic!("a verdict") };
    assert_eq!(server.requests().len(), 4);
    assert!(!trouble.to_string().contains("s3cret"));
    assert_nowhere(root.path(), "s3cret");
}
