use super::cells;
use super::repository::two_assignments;
use crate::classes::kit::{Repository, assert_has, hours_ago};
use crate::gate::{Course, RIGHT, WRONG};

#[test]
#[ignore = "slow"]
fn a_result_that_slip_days_could_still_improve_waits_for_them() {
    let course = Course::new();
    let [ana, ben] = course.enrol(["ana", "ben"]);
    ana.commit(&[("kernel.cu", RIGHT)]);
    ben.commit(&[("kernel.cu", WRONG)]);
    course.pass_deadline("late.slip_days = 5\nlate.slip_days_per_assignment = 2");
    assert_has(&course.grade("").expect(0).err, &["may still hand in again with slip days: ben;"]);
    assert_eq!(["ana", "ben"].map(|id| course.exported(id)), [Some(4.0), None]);

    for (points, leaves) in [(3.0, None), (4.0, Some(4.0))] {
        course.mark("ana", "square", points);
        assert_eq!(course.exported("ana"), leaves, "what a marker takes is lost too");
    }

    ben.commit_at(&[("kernel.cu", RIGHT)], hours_ago(200));
    course.grade("").expect(0);
    assert_eq!(course.exported("ben"), Some(4.0));
    assert_eq!(course.result("ben")["submission"]["slip_days"].to_string(), r#"{"available":2,"used":1}"#);
}

#[test]
#[ignore = "slow"]
fn a_team_has_what_its_poorest_member_has_and_hopeless_work_uses_none() {
    let course = two_assignments();
    course.write("roster.csv", "id\nana\nben\ncy\n");
    let push = |name: &str, hours| {
        Repository::new(course.path("repos").join(name), "main").commit_at(&[("kernel.cu", RIGHT)], hours_ago(hours));
    };
    // `sq` was due 500 hours ago, and `two` 300. Late days: 2, 0, 7; and then 2 for the team, and 3.
    [("sq-ana", 460), ("sq-ben", 510), ("sq-cy", 350), ("two-red", 260), ("two-cy", 240)]
        .iter()
        .for_each(|it| push(it.0, it.1));
    let settings = format!(
        "version = 1\ntime_zone = 'UTC'\nrepository = 'repos/{{assignment}}-{{team}}'\n\
         deadlines = {{ sq = {}, two = {} }}\nlate = {{ percent_per_day = 25, slip_days = 3 }}\n",
        hours_ago(500),
        hours_ago(300)
    );
    course.write("course.toml", &settings);
    // It matters how late they are, although no penalty depends on it for Ana.
    assert_has(&course.grade("").expect(0).err, &["says when it was handed in: ana, ben;"]);
    course.grade("--lateness least").expect(0);
    course.write("course.toml", &format!("{settings}teams.red = ['ana', 'ben']\n"));
    course.run("--assignment two --backend sim --lateness least").expect(0);
    let term = course.run("term --format csv").expect(0);
    // Ana has one left, so the team's second day costs a quarter: (4 + 3) / 8. Cy's 7 - 3 days would still cost all.
    let rows = ["ana", "ben", "cy"].map(|id| cells(&term, id, "points,sq,two,slip_days"));
    assert_eq!(rows, ["87.5,4,3,3", "87.5,4,3,1", "50,0,4,3"]);

    // Excused work gives its slip days back.
    course.write("course.toml", &(course.read("course.toml") + "term.excused.ana = ['sq']"));
    course.run("--assignment two --backend sim").expect(0);
    let term = course.run("term --format csv").expect(0);
    assert_eq!(["ana", "ben"].map(|id| cells(&term, id, "points,slip_days")), ["100,2", "100,2"]);
}
