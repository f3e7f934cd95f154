//! Repositories as students make and name them, and servers as they answer.

use super::kit::*;
use crate::gate::{Course, RIGHT, WRONG};
use grade::internals::intake::source::git::{Page, Remote};
use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::time::Duration;

const STARTER: &str = include_str!("../../../src/workflow/scaffold/files/new/starter.cu");

/// The starter on `main`, which is checked out, and `code` on `branch`.
fn with_work_on(course: &Course, path: &str, branch: &str, code: &str) -> Repository {
    let repository = Repository::new(course.path(path), "main");
    repository.commit(&[("kernel.cu", STARTER)]);
    repository.git(&["switch", "-c", branch]);
    repository.commit(&[("kernel.cu", code)]);
    repository.git(&["switch", "main"]);
    repository
}

fn report(course: &Course, student: &str) -> String {
    course.read(&format!("grades/sq/{student}/report.md"))
}

/// A server on loopback that answers each request with `answer`. Gives its address.
fn git_server(answer: fn(&mut TcpStream) -> std::io::Result<()>) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            BufReader::new(&stream).lines().map_while(Result::ok).find(String::is_empty);
            let head = "HTTP/1.1 200 OK\r\ncontent-type: application/x-git-upload-pack-advertisement\r\n";
            let _ = write!(stream, "{head}").and_then(|()| answer(&mut stream));
        }
    });
    url
}

#[test]
fn a_format_that_cannot_be_read_is_named_and_is_no_zero() {
    let course = Course::new();
    // What `git init --ref-format` and `--object-format` write. Older versions of git lack those options.
    let formats = [("table", "refstorage = reftable", "reftable format"), ("long", "objectformat = sha256", "SHA-256")];
    let mut roster = "id,repo\n".to_owned();
    for (id, extension, _) in formats {
        with_work_on(&course, &format!("class/{id}"), "dev", RIGHT).git(&[
            "clone",
            "--bare",
            ".",
            &format!("../{id}2.git"),
        ]);
        for store in [format!("{id}/.git"), format!("{id}2.git")] {
            let config = format!("[core]\nrepositoryformatversion = 1\n[extensions]\n{extension}\n");
            course.write(&format!("class/{store}/config"), &config);
        }
        roster += &format!("{id},class/{id}\n{id}2,file://{}2.git\n", course.path("class").join(id).display());
    }
    let host = git_server(|stream| {
        let line = format!("{} refs/heads/main\0object-format=sha256 agent=git\n", "a".repeat(64));
        let body = format!("001e# service=git-upload-pack\n0000{:04x}{line}0000", line.len() + 4);
        write!(stream, "content-length: {}\r\n\r\n{body}", body.len())
    });
    course.write("listed.csv", &format!("{roster}far,{host}/cuda/far.git\n"));
    let assert_named = |run: &str| {
        course.grade(run).expect(3);
        for (id, _, name) in formats {
            [id.to_owned(), format!("{id}2")].iter().for_each(|id| assert_has(&report(&course, id), &[name]));
        }
    };
    assert_named("--roster listed.csv");
    assert_has(&report(&course, "far"), &["SHA-256"]);
    assert_named("--class class");
    course.settings(hours_ago(30), "branch = 'dev'");
    assert_named("--class class");

    // A folder by itself is graded as it is, but not for a zero while its branches cannot be seen.
    std::fs::remove_dir_all(course.path("grades")).unwrap();
    course.grade("class/table").expect(3);
    course.write("class/table/kernel.cu", RIGHT);
    course.grade("class/table").expect(0);
    assert_has(&report(&course, "table"), &["graded as they are", "reftable"]);
}

#[test]
fn a_pages_address_gives_its_repository_and_what_it_shows() {
    let shows = |name: &str| Some(Page::Revision(name.into()));
    for (repository, rest, page) in [
        ("https://github.com/ana/cuda", "/tree/main", shows("main")),
        ("https://github.com/ana/cuda", "/blob/fix/%C3%BC/a.cu#L3", shows("fix/ü/a.cu")),
        ("https://github.com/ana/cuda", "?tab=readme-ov-file#readme", None),
        ("https://github.com/ana/cuda", "/pull/3/files", Some(Page::Request(3))),
        ("https://github.com/ana/cuda", "/actions/runs/9", None),
        ("https://github.com/tree/blob", "/commit/abc123", shows("abc123")),
        ("https://gitlab.test/uni/2027/ana", "/-/tree/dev?ref_type=heads", shows("dev")),
        ("https://gitlab.test/uni/ana", "/-/merge_requests/2/diffs", Some(Page::Request(2))),
        ("https://gitlab.test/uni/ana", "/-/pipelines", None),
        ("http://gitea.test:3000/git/ana/cuda", "/src/branch/dev/hw4", shows("dev/hw4")),
        ("https://gitea.test/ana/cuda", "/commits/tag/v1", shows("v1")),
        ("https://gitea.test/ana/cuda", "/pulls/7", Some(Page::Request(7))),
        ("https://bitbucket.org/ana/cuda", "/src/main/", shows("main")),
        ("https://bitbucket.org/ana/cuda", "/branch/dev", shows("dev")),
        ("https://gitlab.test/uni/cuda/src/ana", "", None),
        ("https://gitlab.test/uni/cuda/actions", "", None),
        ("https://gitlab.test/uni/cuda/tree/ana.git", "", None),
        ("git@git.test:uni/cuda/tree/ana", "", None),
    ] {
        let remote = Remote::new(&format!("{repository}{rest}"));
        assert_eq!((remote.url(), remote.page()), (repository, page.as_ref()), "{rest}");
    }
    let remote = Remote::new("https://git.test/projects/GPU/repos/ana/browse/a.cu?at=refs%2Fheads%2Fdev");
    assert_eq!((remote.url(), remote.page()), ("https://git.test/scm/GPU/ana.git", shows("dev").as_ref()));
}

#[test]
#[ignore = "slow"]
fn a_roster_of_pages_grades_the_branches_that_they_show() {
    let course = Course::new();
    let ana = with_work_on(&course, "repos/ana", "fix/bounds", RIGHT);
    with_work_on(&course, "repos/ben", "dev", RIGHT);
    with_work_on(&course, "repos/cy", "dev", RIGHT).git(&["merge", "dev"]);
    let cells =
        format!("ana,{}/blob/fix/bounds/kernel.cu\nben,repos/ben/-/tree/dev\ncy,repos/cy/tree/deleted\n", ana.url());
    course.write("roster.csv", &format!("id,repo\n{cells}"));
    course.grade("--roster roster.csv").expect(0);
    assert_eq!(["ana", "ben", "cy"].map(|id| course.exported(id)), [Some(4.0); 3]);

    // The page that opens first is the default branch's, which need not be the one that is handed in.
    course.edit("roster.csv", "ben/-/tree/dev", "ben/tree/main");
    course.pass_deadline("branch = 'dev'");
    course.grade("").expect(0);
    assert_eq!(["ana", "ben", "cy"].map(|id| course.result(id)["ref"].clone()), ["fix/bounds", "dev", "dev"]);
    assert_eq!(course.exported("ana"), Some(4.0));
}

#[test]
#[ignore = "slow"]
fn an_untouched_starter_is_no_zero_while_another_branch_has_the_work() {
    let course = Course::new();
    with_work_on(&course, "repos/ana", "develop", RIGHT).git(&["clone", ".", "../cloned"]);
    with_work_on(&course, "repos/ben", "notes", &format!("{STARTER}// Nothing yet"));
    let cy = with_work_on(&course, "repos/cy", "attempt", WRONG);
    cy.commit(&[("kernel.cu", RIGHT)]);
    course.write("listed.csv", "id,repo\nana,repos/ana\nben,repos/ben\ncy,repos/cy\n");
    for run in ["--roster listed.csv", "--class repos"] {
        course.grade(run).expect(3);
        assert_has(&report(&course, "ana"), &["but develop has", "--ref develop"]);
        assert_eq!(["ana", "ben", "cy"].map(|id| course.exported(id)), [None, Some(0.0), Some(4.0)], "{run}");
    }
    assert_has(&report(&course, "cloned"), &["but develop has"]);
    course.grade("--roster listed.csv --student ana --ref develop").expect(0);
    assert_eq!(course.exported("ana"), Some(4.0));
}

#[test]
fn a_server_that_drips_holds_back_only_its_student() {
    let course = Course::new();
    course.enrol(["ana"])[0].commit(&[("kernel.cu", RIGHT)]);
    // It is never silent, and hangs up after half a minute, which is another failure.
    let host = git_server(|stream| {
        write!(stream, "content-length: 99999\r\n\r\n001e# service=git-upload-pack\n0000fff0")?;
        (0..300).try_for_each(|_| (std::thread::sleep(Duration::from_millis(100)), write!(stream, "a")).1)
    });
    course.write("roster.csv", &format!("id,repo\nana,\nben,{host}/cuda/ben.git\n"));
    course.settings(hours_ago(-9), "limits.fetch_seconds = 1");
    let ran = course.run("collect --assignment sq").expect(3);
    assert_has(ran.line("ana"), &["on time"]);
    assert_has(ran.line("ben"), &["the host is too slow"]);
}

#[test]
fn a_stale_draft_is_no_grade_until_a_branch_is_chosen() {
    let course = Course::new();
    let [ana, ben] = ["ana", "ben"].map(|id| Repository::new(course.path("repos").join(id), "main"));
    for (repository, newer) in [(&ana, ("a.cu", &*code("final"))), (&ben, (".gitignore", "*.o"))] {
        repository.commit(&[("a.cu", &code("draft"))]);
        repository.git(&["branch", "dev"]);
        repository.commit(&[newer]);
    }
    course.write("listed.csv", "id,repo\nana,repos/ana\n");
    for run in ["--roster listed.csv", "--class repos --student ana"] {
        course.run(&format!("--assignment 04 --backend sim --quick {run}")).expect(3);
        assert_has(&course.read("grades/04/ana/report.md"), &["main has newer work"]);
    }
    let graded = |url: String| fetch(url, &selection(&course.path(""))).unwrap().git_ref.unwrap();
    assert_eq!([graded(format!("{}/tree/dev", ana.url())), graded(ben.url())], ["dev", "dev"]);
}

#[test]
fn the_default_branchs_page_is_no_grade_while_the_handed_in_branch_is_newer() {
    let root = tempfile::tempdir().unwrap();
    let ana = Repository::new(root.path().join("ana"), "main");
    ana.commit_at(&[("a.cu", &code("draft"))], hours_ago(9));
    ana.git(&["branch", "dev"]);
    ana.commit_at(&[("README.md", "Hello")], hours_ago(8));
    ana.git(&["switch", "dev"]);
    ana.commit(&[("a.cu", &code("final"))]);
    ana.git(&["switch", "main"]);
    let refusal = fetch(format!("{}/tree/main", ana.url()), &selection(root.path())).unwrap_err();
    assert_has(&refusal.to_string(), &["dev has newer work"]);
}

#[test]
fn a_filled_in_file_without_a_main_is_newer_work_too() {
    let root = tempfile::tempdir().unwrap();
    let ana = Repository::new(root.path().join("ana"), "main");
    ana.commit(&[("scan.cu", "void scan() {}")]);
    ana.git(&["branch", "dev"]);
    ana.commit(&[("scan.cu", "void scan() { work(); }")]);
    let (entries, student_files) = (vec!["main".into()], vec!["scan.cu".into()]);
    let selection = grade::internals::intake::source::Selection { entries, student_files, ..selection(root.path()) };
    assert_has(&fetch(ana.url(), &selection).unwrap_err().to_string(), &["main has newer work"]);
}
