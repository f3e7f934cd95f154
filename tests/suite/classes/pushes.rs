//! Whose a pull request is, and what follows when a host does not list each push. The formats are the documented ones.

use super::kit::*;
use super::server::{Reply, Server};
use crate::gate::{Course, GRADE, RIGHT, WRONG};
use serde_json::{Value, json};
use std::sync::{Arc, Mutex};

/// A course whose repositories lie below a host of this `kind`. Its deadline was 60 hours ago.
fn hosted(course: &Course, kind: &str, server: &Server, more: &str) -> impl Fn(&str) -> Ran + use<> {
    let (folder, url) = (course.path(""), format!("file://{}", course.path("").display()));
    let host = format!("host = {{ kind = '{kind}', url = '{url}', api = '{}', token_env = 'TEST_TOKEN' }}", server.url);
    course.settings(hours_ago(60), &format!("{host}\n{more}"));
    course.edit("course.toml", "'repos/", &format!("'{}/repos/", url.trim_end_matches('/')));
    move |arguments| grade(&folder, arguments, &[("TEST_TOKEN", "t0ken"), ("GRADE_MARKER", "Tom")])
}

/// An open request from `dev` in the repository `source`, which `author` opened long before the deadline.
fn request(kind: &str, number: usize, head: &str, target: &str, source: Option<&str>, author: &str) -> Value {
    let opened = hours_ago(100 - number as i64);
    match kind {
        "gitlab" => json!({
            "iid": number, "state": "opened", "source_branch": "dev", "sha": head, "created_at": opened, "updated_at": opened,
            "source_project_id": source.map(|source| if source == target { 1 } else { 2 }), "target_project_id": 1,
            "author": { "username": author },
        }),
        _ => json!({
            "number": number, "state": "open", "created_at": opened, "updated_at": opened, "user": { "login": author },
            "head": { "ref": "dev", "label": "dev", "sha": head, "repo": source.map(|name| json!({ "full_name": name })) },
            "base": { "repo": { "full_name": target } },
        }),
    }
}

#[test]
fn a_pull_request_from_someone_elses_fork_hands_nothing_in() {
    for kind in ["github", "gitlab", "gitea"] {
        let course = Course::new();
        let repositories = course.enrol(["ana", "ben", "cy"]);
        course.write("roster.csv", "id,username\nana,ana-g\nben,Ben-G\ncy,cy-g\n");
        let sources: [&[_]; 3] = [
            &[(Some("repos/ana"), "ana-g"), (Some("mallory/ana"), "mallory"), (None, "mallory")],
            &[(Some("ben-g/ben"), "ben-g")],
            &[(Some("mallory/cy"), "mallory")],
        ];
        let (mut lists, mut firsts) = (Vec::new(), Vec::new());
        for ((id, repository), sources) in ["ana", "ben", "cy"].into_iter().zip(&repositories).zip(sources) {
            repository.commit_at(&[("README.md", "")], hours_ago(200));
            repository.git(&["switch", "--detach"]);
            let open = |(at, (source, author)): (usize, &(Option<&str>, &str))| {
                let head = repository.commit_at(&[("kernel.cu", &format!("{RIGHT}// {at}"))], hours_ago(200));
                repository.git(&["update-ref", &format!("refs/pull/{}/head", at + 1), &head]);
                firsts.extend((at == 0).then(|| head[..10].to_owned()));
                request(kind, at + 1, &head, &format!("repos/{id}"), *source, author)
            };
            lists.push((id, Value::from_iter(sources.iter().enumerate().map(open))));
            repository.git(&["switch", "main"]);
        }
        let server = Server::start(move |asked| {
            let is_for =
                |id| ["pulls", "merge_requests"].iter().any(|list| asked.route.ends_with(&format!("{id}/{list}")));
            Reply::json(lists.iter().find(|(id, _)| is_for(id)).map_or(json!([]), |(_, list)| list.clone()))
        });
        let run = hosted(&course, kind, &server, "hand_in = 'pull_request'");
        let ran = run("collect --assignment sq").expect(0);
        assert_has(ran.line("ana"), &[&firsts[0], "pull request 1  on time"]);
        assert_has(ran.line("ben"), &[&firsts[1], "pull request 1  on time"]);
        assert_has(ran.line("cy"), &["nothing handed in", "from the fork of mallory", &firsts[2]]);
        if kind == "github" {
            // It may be a second account of hers.
            run(&format!("{GRADE} --student cy")).expect(0);
            assert_eq!(course.exported("cy"), None);
            let chosen = run(&format!("collect --assignment sq --student cy --ref {}", firsts[2])).expect(0);
            assert_has(chosen.line("cy"), &[&firsts[2]]);
        }
    }
}

#[test]
fn a_refused_push_history_is_named_charges_nothing_and_is_asked_for_again() {
    let course = Course::new();
    let commit = course.enrol(["ana"])[0].commit_at(&[("kernel.cu", RIGHT)], hours_ago(100));
    let pushes = json!([{ "ref": "refs/heads/main", "after": commit, "timestamp": hours_ago(90) }]);
    let status = Arc::new(Mutex::new(403));
    let answer = Arc::clone(&status);
    let server = Server::start(move |_| match *answer.lock().unwrap() {
        200 => Reply::json(pushes.clone()),
        refusal => {
            Reply::status(refusal).body(json!({ "message": "Resource not accessible by personal access token" }))
        }
    });
    let run = hosted(&course, "github", &server, "late.unproven = 'late'");
    assert_has(&run("collect --assignment sq").expect(0).err, &["did not list the pushes: ana", "403 Resource not"]);
    run(GRADE).expect(0);
    assert_has(&course.read("grades/sq/ana/report.md"), &["did not list the pushes", "403"]);
    assert_eq!(course.exported("ana"), None);
    *status.lock().unwrap() = 200;
    run(GRADE).expect(0);
    assert_eq!(course.exported("ana"), Some(4.0));

    // The look stands even if the host fails afterwards.
    *status.lock().unwrap() = 401;
    std::fs::remove_dir_all(course.path("collected")).unwrap();
    run("collect --assignment sq").expect(3);
    assert_has(&course.read("collected/sq/ana.json"), &[&commit]);
}

#[test]
fn gitlabs_bulk_pushes_date_the_commits_that_they_brought() {
    let course = Course::new();
    let ids = ["last", "followed", "late", "either", "aside"];
    // Every commit claims to be from long before the deadline.
    let commits = course
        .enrol(ids)
        .map(|repository| [WRONG, RIGHT].map(|code| repository.commit_at(&[("kernel.cu", code)], hours_ago(200))));
    let event = |hours, data| json!({ "created_at": hours_ago(hours), "push_data": data });
    let bulk = |hours| {
        let data = json!({ "action": "pushed", "ref_type": "branch", "ref": null, "commit_to": null, "ref_count": 4 });
        event(hours, data)
    };
    let push = |hours, from: Option<&str>, to: &str| {
        event(
            hours,
            json!({ "action": "pushed", "ref_type": "branch", "ref": "main", "commit_from": from, "commit_to": to }),
        )
    };
    let events = [
        json!([bulk(70), push(90, None, &commits[0][0])]),
        json!([push(10, Some(&commits[1][0]), &commits[1][1]), bulk(70)]),
        json!([bulk(50)]),
        json!([bulk(50), bulk(70)]),
        json!([bulk(50), push(70, None, &commits[4][1])]),
    ];
    let server = Server::start(move |asked| {
        Reply::json(events[ids.iter().position(|id| asked.route.contains(&format!("%2F{id}/"))).unwrap()].clone())
    });
    let ran = hosted(&course, "gitlab", &server, "")("collect --assignment sq").expect(0);
    assert_has(ran.line("last"), &[&commits[0][1][..10], "on time  ", "record of the push"]);
    assert_has(ran.line("followed"), &[&commits[1][0][..10], "on time  "]);
    assert_has(ran.line("late"), &[&commits[2][1][..10], "1 day late  "]);
    assert_has(ran.line("either"), &[&commits[3][1][..10], "on time (unproven)"]);
    assert_has(ran.line("aside"), &[&commits[4][1][..10], "on time  "]);
}

#[test]
#[ignore = "slow"]
fn an_overwritten_push_that_was_on_time_is_the_instructors_to_settle() {
    let course = Course::new();
    let commit = course.enrol(["ana"])[0].commit(&[("kernel.cu", RIGHT)]);
    let push =
        |commit: &str, hours| json!({ "ref": "refs/heads/main", "after": commit, "timestamp": hours_ago(hours) });
    let pushes = json!([push(&commit, 50), push(&"f".repeat(40), 70)]);
    let run = hosted(&course, "github", &Server::start(move |_| Reply::json(pushes.clone())), "");
    run(GRADE).expect(0);
    assert_eq!(course.exported("ana"), None);
    assert_has(&course.read("grades/sq/ana/report.md"), &["was overwritten"]);
    run("collect --assignment sq --student ana --ref main").expect(0);
    run(GRADE).expect(0);
    assert_eq!(course.exported("ana"), Some(3.0));
}

#[test]
#[ignore = "slow"]
fn late_work_is_open_while_its_repository_cannot_be_asked_or_seems_gone() {
    let course = Course::new();
    course.enrol(["ana"])[0].commit(&[("kernel.cu", RIGHT)]);
    course.settings(hours_ago(5), "");
    course.grade("").expect(0);
    course.write("repos/ana/.git/config", "[broken");
    course.grade("");
    assert_eq!(course.exported("ana"), None);
    std::fs::remove_dir_all(course.path("repos/ana")).unwrap();
    course.grade("").expect(0);
    assert_eq!(course.exported("ana"), None);
    course.on_results("release --anyway").expect(0);
    assert_eq!(course.exported("ana"), Some(3.0));
}
