//! One repository and one pull request per student, for the whole term. The host's formats are GitHub's documented ones.

use super::cells;
use crate::classes::kit::{Files, Repository, assert_has, grade, hours_ago};
use crate::classes::server::{Reply, Server};
use crate::gate::{Course, RIGHT, WRONG};
use serde_json::{Value, json};
use std::collections::BTreeMap;

/// A course with a second assignment, `two`, that asks for the same kernel as `sq`.
pub fn two_assignments() -> Course {
    let course = Course::new();
    course.run("new two").expect(0);
    course.edit("assignments/two/assignment.toml", "n = 100000", "n = 6000");
    course.write("rubrics/two.toml", &course.read("rubrics/sq.toml"));
    course
}

/// A repository with both starters, and each push on `dev` so many hours ago. Gives its activity, newest first.
fn pushed(course: &Course, id: &str, pushes: &[(i64, Files)]) -> Vec<Value> {
    let repository = Repository::new(course.path("repos").join(id), "dev");
    let starter = course.read("assignments/sq/starter/kernel.cu");
    let starters: Files = &[("labs/sq/kernel.cu", &starter), ("labs/two/kernel.cu", &starter)];
    let push = |&(hours, files): &(i64, Files)| {
        // Only the host knows when it was.
        let commit = repository.commit_at(files, hours_ago(900));
        repository.git(&["update-ref", "refs/pull/1/head", &commit]);
        json!({ "ref": "refs/heads/dev", "after": commit, "timestamp": hours_ago(hours) })
    };
    let mut activity = Vec::from_iter([(500, starters)].iter().chain(pushes).map(push));
    activity.reverse();
    activity
}

#[test]
#[ignore = "slow"]
fn each_folder_has_its_own_deadline_and_the_slip_days_are_shared() {
    let course = two_assignments();
    course.write("roster.csv", "id\nana\nben\ncy\n");
    let (sq, two) = ("labs/sq/kernel.cu", "labs/two/kernel.cu");
    let including = format!("#include \"../common/util.h\"\n{RIGHT}");
    // `sq` was due 200 hours ago, and `two` 100.
    let ana: &[(i64, Files)] = &[
        (210, &[(sq, &including), ("labs/common/util.h", "// for sq\n")]),
        (
            190,
            &[(two, RIGHT), ("labs/common/util.h", "#error for two\n"), ("README.md", "Now on two."), ("try.cu", "?")],
        ),
    ];
    let ben: &[(i64, Files)] = &[(210, &[(sq, WRONG)]), (190, &[(sq, RIGHT)]), (40, &[(two, RIGHT)])];
    let cy: &[(i64, Files)] = &[(210, &[(sq, RIGHT)]), (90, &[("labs/common/util.h", "int later();")])];
    let activity =
        BTreeMap::from([("ana", ana), ("ben", ben), ("cy", cy)].map(|(id, all)| (id, pushed(&course, id, all))));
    let on_time = activity["ana"][1]["after"].clone();
    let server = Server::start(move |asked| {
        let [list, id] = [0, 1].map(|nth| asked.route.rsplit('/').nth(nth).unwrap());
        if list == "events" {
            return Reply::json(json!([]));
        }
        let (last, repository) = (&activity[id][0], json!({ "full_name": id }));
        let request = json!({
            "number": 1, "state": "open", "created_at": hours_ago(400), "updated_at": last["timestamp"], "user": { "login": id },
            "head": { "ref": "dev", "label": "dev", "sha": last["after"], "repo": repository }, "base": { "repo": repository },
        });
        Reply::json(if list == "pulls" { json!([request]) } else { json!(activity[id]) })
    });
    let url = format!("file://{}", course.path("repos").display());
    let settings = format!(
        "version = 1\ntime_zone = 'UTC'\nrepository = '{url}/{{id}}'\nfolder = 'labs/{{assignment}}'\nhand_in = 'pull_request'\n\
         host = {{ kind = 'github', url = '{url}', api = '{}', token_env = 'TEST_TOKEN' }}\n\
         deadlines = {{ sq = {}, two = {} }}\nlate = {{ percent_per_day = 10, max_days = 3, slip_days = 2 }}\n",
        server.url,
        hours_ago(200),
        hours_ago(100)
    );
    course.write("course.toml", &settings);
    let run = |arguments: &str| grade(&course.path(""), arguments, &[("TEST_TOKEN", "t0ken")]).expect(0);
    let exported = |id: &str| run(&format!("export --out grades/{id} --format csv"));

    // Nobody knows yet what Ben has left for `two`.
    assert_has(&run("--assignment two --backend sim").err, &[": ben; first grade and settle sq under grades/"]);
    let rows = ["ana", "ben", "cy"].map(|id| cells(&exported("two"), id, "points,status"));
    // Cy's kernel for `sq` would do for `two`, and he still has two slip days and three late days.
    assert_eq!(rows, ["4,final", ",late; check slip days", ",missing; late days"]);

    run("--assignment sq --backend sim");
    let rows = ["ana", "ben"].map(|id| cells(&exported("sq"), id, "points,days_late,slip_days"));
    assert_eq!(rows, ["4,0,0", "4,1,1"]);
    assert_eq!(course.result("ana")["commit"], on_time);
    assert_eq!(cells(&run("term --format csv"), "ben", "points,two"), ",outdated");

    // Three days late, less one slip day, cost 20% of 4 points. (4 + 3.2) / 8 = 90%.
    run("--assignment two --backend sim");
    assert_eq!(cells(&exported("two"), "ben", "points,days_late,slip_days"), "3.2,3,1");
    let term = run("term --format csv");
    assert_eq!(
        ["ana", "ben", "cy"].map(|id| cells(&term, id, "points,two,slip_days")),
        ["100,4,0", "90,3.2,2", ",late days,0"]
    );
    let why = "3 days late, less 1 slip day (20%)";
    assert_has(&course.read("grades/two/ben/report.html"), &[why, "1 used, of 1 available"]);
    assert_has(&run("term --student ben").out, &[why, "slip days used: 2 of 2"]);

    // A change that is held gives none back.
    run("release --out grades/sq --student ben");
    run("mark --out grades/sq --student ben --criterion square --points 3");
    assert_eq!(cells(&exported("two"), "ben", "points"), "3.2");
    run("mark --out grades/sq --student ben --criterion square --clear");

    // An extension gives a slip day back, and `two` waits until both are graded again. (4 + 3.6) / 8 = 95%.
    course
        .write("course.toml", &format!("{settings}extensions = [{{ student = 'ben', assignment = 'sq', days = 1 }}]"));
    assert_eq!(cells(&exported("two"), "ben", "points"), "");
    for id in ["sq", "two"] {
        run(&format!("--assignment {id} --backend sim"));
    }
    assert_eq!(cells(&run("term --format csv"), "ben", "points,two,slip_days"), "95,3.6,2");
}
