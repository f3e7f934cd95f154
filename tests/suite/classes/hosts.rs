//! GitHub and GitLab, played by a local server that answers as their documentation says.

use super::kit::*;
use super::server::{Reply, Server};
use grade::internals::intake::course::host::{Host, Kind, Posted};
use grade::internals::intake::source::git::Secret;
use serde_json::{Value, json};
use tempfile::tempdir;

const TOKEN: &str = "t0ken-of-the-test";

fn host(kind: Kind, server: &Server) -> Host {
    Host::new(kind, &server.url, Some(Secret::new(TOKEN)))
}

fn github_request(number: u64, branch: &str, state: &str, head: &str, hours: i64) -> Value {
    json!({
        "number": number, "state": if state == "open" { "open" } else { "closed" }, "html_url": "link",
        "head": { "ref": branch, "sha": head }, "requested_reviewers": [], "created_at": hours_ago(hours),
        "updated_at": hours_ago(0), "merged_at": (state == "merged").then(|| hours_ago(hours)),
    })
}

#[test]
fn every_page_is_read_through_rate_limits_and_failures() {
    let mut setbacks = vec![
        Reply::status(502),
        Reply::status(429).header("retry-after", 0),
        Reply::status(403).header("x-ratelimit-remaining", 0).header("x-ratelimit-reset", hours_ago(0).as_second()),
    ];
    let server = Server::start(move |request| match (&*request.route, &*request.query) {
        ("GET /repos/cuda/ana/pulls", "state=all&page=2") => {
            setbacks.pop().unwrap_or_else(|| Reply::json(json!([github_request(1, "dev", "merged", "a", 9)])))
        }
        ("GET /repos/cuda/ana/pulls", _) => {
            let page = [(4, "dev", "open"), (3, "other", "open"), (2, "dev", "closed")];
            Reply::json(page.map(|(number, branch, state)| github_request(number, branch, state, "b", 1)).into())
                .header("link", "</repositories/1/pulls?state=all&page=2>; rel=\"next\", </x?page=9>; rel=\"last\"")
        }
        ("GET /repos/cuda/ana/issues/1/events", _) => {
            Reply::json(json!([{ "event": "review_requested", "requested_reviewer": { "login": "prof" } }]))
        }
        _ => Reply::json(json!([])),
    });
    let requests = host(Kind::Github, &server).requests("cuda/ana", "dev").unwrap();
    let found: Vec<_> =
        requests.iter().map(|request| (request.number, &*request.head, request.reviewers.join(" "))).collect();
    assert_eq!(found, [(1, "a", "prof".into()), (4, "b", String::new())]);
    assert!(server.requests().iter().all(|request| request.authorization == format!("Bearer {TOKEN}")));
}

#[test]
fn a_refusal_or_a_long_rate_limit_is_trouble_without_the_token() {
    let server = Server::start(|request| match &*request.route {
        "GET /repos/a/echo/pulls" => Reply::status(401).body(json!({ "message": request.authorization })),
        _ => Reply::status(429).header("retry-after", 3600),
    });
    let trouble = |project| host(Kind::Github, &server).requests(project, "dev").unwrap_err().to_string();
    assert_has(&trouble("a/echo"), &["401 Bearer ***", "expired"]);
    assert_has(&trouble("a/spent"), &["rate limit", "60 minutes"]);
}

#[test]
fn gitlab_gives_merge_requests_and_pushes() {
    let server = Server::start(|request| {
        let merge_request = |iid: u64, state: &str| {
            json!({ "id": 900, "iid": iid, "state": state, "source_branch": "dev", "sha": "c", "web_url": "link",
                "created_at": "2026-11-02T10:00:00.089+01:00", "updated_at": "2026-11-03T10:00:00Z", "merged_at": null,
                "reviewers": [{ "username": "prof" }] })
        };
        let push = |branch: &str, commit: Value, at: &str| json!({ "created_at": at, "push_data": { "ref_type": "branch", "ref": branch, "commit_to": commit } });
        match request.route.strip_prefix("GET /projects/cuda%2F2026%2Fana/") {
            Some("merge_requests") if request.query.ends_with("page=2") => {
                Reply::json(json!([merge_request(1, "opened")])).header("x-next-page", "")
            }
            Some("merge_requests") => Reply::json(json!([merge_request(2, "closed")])).header("x-next-page", 2),
            Some("events") => Reply::json(json!([
                push("dev", Value::Null, "2026-11-04T00:00:00Z"),
                push("main", "d".into(), "2026-11-03T00:00:00Z"),
                push("dev", "c".into(), "2026-11-02T00:00:00Z"),
                push("dev", "b".into(), "2026-11-02T00:00:00Z"),
            ])),
            _ => Reply::status(404),
        }
    });
    let host = host(Kind::Gitlab, &server);
    let [request] = &host.requests("cuda/2026/ana", "dev").unwrap()[..] else { panic!("not one request") };
    assert_eq!(
        (request.number, &*request.reviewers[0], &*request.opened.to_string()),
        (1, "prof", "2026-11-02T09:00:00.089Z")
    );
    assert_eq!(
        Vec::from_iter(host.pushes("cuda/2026/ana", "dev").unwrap().single.into_iter().map(|push| push.commit)),
        ["b", "c"]
    );
}

#[test]
fn one_comment_is_posted_and_then_updated() {
    let routes = [
        (Kind::Github, "/repos/a/b/issues/5/comments", "PATCH /repos/a/b/issues/comments/2"),
        (Kind::Gitlab, "/projects/a%2Fb/merge_requests/5/notes", "PUT /projects/a%2Fb/merge_requests/5/notes/2"),
    ];
    for (kind, all, update) in routes {
        let mut comments = vec![json!({ "id": 1, "body": "> <!-- mark -->\nWhy?" })];
        let server = Server::start(move |request| match request.route.split_once(' ').unwrap() {
            ("GET", path) if path == all => Reply::json(comments.clone().into()),
            _ if request.body["body"].as_str().is_some_and(|body| body.ends_with("fork")) => Reply::status(403),
            ("POST", path) if path == all => {
                comments.push(json!({ "id": 2, "body": request.body["body"] }));
                Reply::status(201)
            }
            _ => Reply::status(if request.route == update { 200 } else { 404 }),
        });
        let posted =
            ["first", "second", "fork"].map(|body| host(kind, &server).put_comment("a/b", 5, "<!-- mark -->", body));
        assert_eq!(posted.map(Result::unwrap), [Posted::Created, Posted::Updated, Posted::ReadOnly]);
        assert_eq!(server.requests()[3].body["body"], "<!-- mark -->\nsecond");
    }
}

#[test]
fn the_hosts_times_count_and_not_the_commit_dates() {
    let root = tempdir().unwrap();
    let repository = Repository::new(root.path().join("host/cuda/ana"), "dev");
    // All three claim to be from long before the deadline.
    let [first, second, third] =
        ["1", "2", "3"].map(|version| repository.commit_at(&[("a.cu", &code(version))], hours_ago(500)));
    repository.git(&["update-ref", "refs/pull/1/head", &third]);
    let push = |commit: &str, hours| json!({ "ref": "refs/heads/dev", "after": commit, "timestamp": hours_ago(hours) });
    let (pushes, request) =
        (json!([push(&third, 10), push(&second, 60), push(&first, 90)]), github_request(1, "dev", "open", &third, 70));
    // An earlier request whose commits the host has dropped does not matter.
    let dropped = github_request(0, "dev", "merged", &"f".repeat(40), 400);
    let server = Server::start(move |asked| match &*asked.route {
        "GET /repos/cuda/ana/pulls" => Reply::json(json!([request, dropped])),
        "GET /repos/cuda/ana/activity" => Reply::json(pushes.clone()),
        _ => Reply::status(404),
    });
    let collect = |deadline_hours_ago| {
        let course = format!(
            "version = 1\nrepository = 'file://{0}/host/cuda/{{id}}'\ntime_zone = 'UTC'\nhand_in = 'pull_request'\n\
             lecturer = 'prof'\ndeadlines.04 = {1}\nlate.max_days = 1\n\
             host = {{ kind = 'github', url = 'file://{0}/host', api = '{2}', token_env = 'TEST_TOKEN' }}",
            root.path().display(),
            hours_ago(deadline_hours_ago),
            server.url
        );
        write(root.path(), &[("course.toml", &course), ("roster.csv", "id\nana")]);
        grade(root.path(), "collect --assignment 04", &[("TEST_TOKEN", TOKEN)]).expect(0).out
    };
    assert_has(&collect(50), &[&second[..10], "pull request 1  on time, no review requested", "record of the push"]);
    assert_has(&collect(65), &[&first[..10], "on time", "record of the pull request"]);
    // The first push was on time, but the pull request was not.
    assert_has(&collect(80), &[&second[..10], "1 day late"]);
    assert_nowhere(&root.path().join("collected"), TOKEN);
}

#[test]
#[ignore = "slow"]
fn work_that_is_pushed_in_time_after_a_merged_request_holds_a_result_that_loses_points() {
    use crate::gate::{Course, GRADE, RIGHT, WRONG};
    let course = Course::new();
    let mut answers = std::collections::BTreeMap::new();
    for (id, merged, then) in [("ana", WRONG, RIGHT), ("ben", RIGHT, WRONG)] {
        let repository = Repository::new(course.path("host/cuda").join(id), "dev");
        let [first, second] = [merged, then].map(|code| repository.commit_at(&[("kernel.cu", code)], hours_ago(500)));
        repository.git(&["update-ref", "refs/pull/1/head", &first]);
        let push =
            |commit: &str, hours| json!({ "ref": "refs/heads/dev", "after": commit, "timestamp": hours_ago(hours) });
        answers.insert(format!("GET /repos/cuda/{id}/activity"), json!([push(&second, 60), push(&first, 90)]));
        answers.insert(format!("GET /repos/cuda/{id}/pulls"), json!([github_request(1, "dev", "merged", &first, 80)]));
    }
    let server = Server::start(move |asked| answers.get(&asked.route).cloned().map_or(Reply::status(404), Reply::json));
    let settings = format!(
        "version = 1\nrepository = 'file://{0}/cuda/{{id}}'\ntime_zone = 'UTC'\nhand_in = 'pull_request'\nbranch = 'dev'\n\
         deadlines.sq = {1}\nhost = {{ kind = 'github', url = 'file://{0}', api = '{2}', token_env = 'TEST_TOKEN' }}",
        course.path("host").display(),
        hours_ago(50),
        server.url
    );
    write(&course.path(""), &[("course.toml", &settings), ("roster.csv", "id\nana\nben")]);
    let run = |arguments| grade(&course.path(""), arguments, &[("TEST_TOKEN", TOKEN)]).expect(0);
    run(GRADE);
    course.assert_open("ana", "no pull request hands it in");
    assert_eq!(course.exported("ben"), Some(4.0));
    run("collect --assignment sq --student ana --ref dev");
    run(GRADE);
    assert_eq!(course.exported("ana"), Some(4.0));
}
