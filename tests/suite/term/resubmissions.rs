use super::cells;
use crate::classes::kit::{assert_has, hours_ago};
use crate::gate::{Course, RIGHT, WRONG};

#[test]
#[ignore = "slow"]
fn the_best_or_the_last_counts_and_unchanged_work_keeps_its_penalty() {
    let course = Course::new();
    let ids = ["ana", "ben", "cy", "dee"];
    // It was due 300 hours ago, and the resubmission 100.
    let versions: [&[_]; 4] =
        [&[(310, WRONG), (150, RIGHT)], &[(310, RIGHT), (150, WRONG)], &[(290, RIGHT)], &[(310, WRONG), (50, RIGHT)]];
    for (repository, versions) in course.enrol(ids).iter().zip(versions) {
        versions.iter().for_each(|(hours, code)| drop(repository.commit_at(&[("kernel.cu", code)], hours_ago(*hours))));
    }
    let first = hours_ago(300);
    course.settings(first, "deadlines.sq-resubmission = 2999-01-01");
    course.grade("--lateness least").expect(0);
    let totals = |more: &str| {
        let csv = course.run(&format!("term --format csv {more}")).expect(0);
        ids.map(|id| cells(&csv, id, "points"))
    };
    assert_eq!(
        (totals(""), totals("--so-far")),
        (["", "", "", ""].map(String::from), ["0", "100", "75", "0"].map(String::from))
    );

    let again = format!("deadlines.sq-resubmission = {}", hours_ago(100));
    course.settings(first, &again);
    assert_has(&course.run("term").err, &["run `grade --assignment sq --out grades/sq-resubmission`"]);
    assert_has(&course.run("collect --assignment sq --out grades/sq-again").expect(2).err, &["sq-resubmission"]);
    assert_has(
        course.run("collect --assignment sq --out grades/sq-resubmission").expect(0).line("cy"),
        &["graded before"],
    );
    course.grade("--out grades/sq-resubmission --lateness least").expect(0);
    assert_eq!(totals(""), ["100", "100", "75", "0"]);
    assert_has(course.run("term --student ana").line("sq"), &["4 / 4", "from sq-resubmission", "first hand-in: 0 / 4"]);
    course.settings(first, &format!("{again}\nterm.resubmissions = 'last'"));
    assert_eq!(totals(""), ["100", "0", "75", "0"]);

    // The first results stand, and an LMS gets only the round that counts.
    let first_results = course.run("export --out grades/sq --format csv").expect(0);
    assert_eq!(ids.map(|id| cells(&first_results, id, "points")), ["0", "4", "3", "0"]);
    assert_eq!(["ana", "dee"].map(|id| cells(&first_results, id, "status")), ["other round", "final"]);
    assert_has(&first_results.err, &["another counts or is not final yet: ana, ben"]);
    let in_canvas = |round: &str| {
        let canvas = course.run(&format!("export --out grades/{round} --format canvas")).expect(0).out;
        Vec::from_iter(ids.into_iter().filter(|id| canvas.contains(&format!(",{id},")))).join(" ")
    };
    assert_eq!(["sq", "sq-resubmission"].map(in_canvas), ["cy dee", "ana ben"]);
    course.settings(first, &again);
    assert_eq!(["sq", "sq-resubmission"].map(in_canvas), ["ben cy dee", "ana"]);
    assert_has(&course.run("release --out grades/sq-resubmission").expect(0).out, &["Released results: 2."]);
}

#[test]
#[ignore = "slow"]
fn what_came_too_late_for_the_first_round_is_a_resubmission() {
    let course = Course::new();
    let [ana] = course.enrol(["ana"]);
    ana.commit_at(&[("kernel.cu", RIGHT)], hours_ago(150));
    course.settings(hours_ago(300), &format!("deadlines.sq-resubmission = {}", hours_ago(100)));
    for round in ["sq", "sq-resubmission"] {
        course.grade(&format!("--out grades/{round} --lateness least")).expect(0);
    }
    assert_eq!(course.result("ana")["points"], 0.0);
    assert_eq!(cells(&course.run("term --format csv").expect(0), "ana", "points"), "100");
}

#[test]
fn canvas_calling_a_resubmission_late_does_not_throw_it_away() {
    let course = Course::new();
    course.write("roster.csv", "id\n11\n");
    course.settings(hours_ago(300), &format!("deadlines.sq-resubmission = {}", hours_ago(100)));
    course.write("download/ngana_LATE_11_501_kernel.cu", RIGHT);
    let exported = |more: &str| {
        course.grade(&format!("--class download --out grades/sq-resubmission {more}")).expect(0);
        cells(&course.run("export --out grades/sq-resubmission --format csv").expect(0), "11", "points,status")
    };
    assert_eq!([exported(""), exported("--lateness least")], [",check lateness", "4,final"]);
}
