//! Every expected total is worked out in a comment, or by trying all ways to drop.

use super::{MAXIMA, Stored, cells};
use crate::classes::kit::assert_has;
use crate::manual::{Code, Shell};
use grade::internals::gradebook::results::ClassSource;
use grade::internals::model::identity::{IdKind, Identity};
use std::os::unix::fs::PermissionsExt;

#[test]
fn weights_dropping_extra_credit_and_excuses_add_up() {
    let course = Stored::weighted();
    let csv = course.run("term --format csv").expect(0);
    // Without 00, her lowest: (20 + 15 + 36) / 90 = 78.89%. Without 03: (2 + 20 + 36) / 70 = 82.857%. Then 2.5 extra.
    assert_eq!(cells(&csv, "ana", "points,status,00,03,dropped"), "85.36,final,2,4,03");
    // (22.5 + 20) / 70 = 60.714%. Only 03 could be dropped, and it is his better one.
    assert_eq!(cells(&csv, "ben", "points,status,00,01,dropped"), "60.71,final,excused,excused,");
    assert_eq!(cells(&csv, "cy", "points,dropped"), "105,");
    assert_eq!(cells(&csv, "dee", "points,status,04"), ",open,pending");
    // It would be dropped, but nobody knows yet what it is.
    assert_eq!(cells(&csv, "eve", "points,status,01"), ",open,no result");
    assert!(!csv.out.contains("fay") && !csv.err.contains("fay"), "{}", csv.err);
    assert_has(&csv.err, &["marks are pending for 04: dee; mark them with `grade serve --out grades/04`"]);
    assert_has(&csv.err, &["there is no result for 01: eve; run `grade --assignment 01`", "[term.excused]"]);

    let ana = course.run("term --student ANA").expect(0);
    assert_has(ana.line("00"), &["2 / 10", "20% × 10 / 70 = 2.8571"]);
    assert_has(ana.line("02"), &["50% of 5 extra = 2.5"]);
    assert_has(ana.line("03"), &["4 / 8", "dropped"]);
    assert_eq!((ana.line("total:"), &*ana.err), ("total: 85.36 of 100", ""));
    assert_has(&course.run("term --student anna").expect(2).err, &["the nearest id is \"ana\""]);
    assert_has(course.run("term").expect(0).line("ana"), &["85.36", "(4 / 8)"]);

    course.run("mark --out grades/04 --student dee --criterion right --points 40").expect(0);
    // 10 + 20 + 30 + 32, and 5 extra.
    assert_eq!(cells(&course.run("term --format csv"), "dee", "points"), "97");
}

#[test]
fn the_page_is_private_and_keeps_names_as_text() {
    let course = Stored::new(&["ana"], &["00"], "");
    course.write("roster.csv", "id,name\nana,=<script>Ana\n");
    course.save_with("ana", "00", 8.0005, |graded| graded.name = Some("=<script>Ana".into()));
    // 80.005 has no binary form, and its half still goes up.
    assert_eq!(cells(&course.run("term --format csv").expect(0), "ana", "name,points"), "'=<script>Ana,80.01");
    let page = course.read("grades/term.html");
    assert_has(&page, &["&lt;script&gt;Ana", "80.005% × 10 / 10", "href=\"./00/ana/report.html\""]);
    assert_eq!(course.path("grades/term.html").metadata().unwrap().permissions().mode() & 0o077, 0);
}

#[test]
fn no_other_choice_of_what_to_drop_gives_more() {
    let ids = Vec::from_iter((0..12).map(|number| format!("s{number}")));
    let course = Stored::new(
        &Vec::from_iter(ids.iter().map(String::as_str)),
        &MAXIMA.map(|(id, _)| id),
        "[term]\ndrop_lowest = 2",
    );
    let mut state = 1_u32;
    let mut draw = |most: f64| {
        state = state.wrapping_mul(1_103_515_245).wrapping_add(12_345);
        f64::from((state >> 16) % (most as u32 + 1))
    };
    let class = Vec::from_iter(ids.iter().map(|id| (id, MAXIMA.map(|(assignment, most)| (assignment, draw(most))))));
    class.iter().for_each(|(id, points)| course.save(id, points));
    let csv = course.run("term --format csv").expect(0);
    for (id, points) in class {
        let total = |dropped: u32| {
            let sum = |all: &[(&str, f64)]| (0..5).filter(|at| dropped >> at & 1 == 0).map(|at| all[at].1).sum::<f64>();
            100.0 * sum(&points) / sum(&MAXIMA)
        };
        let best = (0..32_u32).filter(|dropped| dropped.count_ones() <= 2).map(total).fold(0.0, f64::max);
        let given: f64 = cells(&csv, id, "points").parse().unwrap();
        assert!((given - best).abs() < 0.00501, "{id}: {given} and {best} from {points:?}");
    }
}

#[test]
fn what_is_not_due_is_left_out_and_what_is_overdue_holds_the_total() {
    let extension = "[[extensions]]\nstudent = 'ben'\nassignment = '01'\nuntil = '2999-01-01'\n";
    let course = Stored::new(&["ana", "ben"], &["00", "01"], &format!("03 = '2999-01-01'\n04 = 'none'\n{extension}"));
    course.save("ana", &[("00", 5.0), ("01", 19.0)]);
    course.save("ben", &[("00", 7.0), ("01", 0.0)]);
    let csv = course.run("term --format csv").expect(0);
    assert_eq!(cells(&csv, "ana", "points,status,03,04"), ",so far,not due,not due");
    assert_has(&csv.err, &["--so-far", ": ana, ben"]);
    // 24 of 30 points; and 7 of 10, since his extension is running.
    let csv = course.run("term --format csv --so-far").expect(0);
    assert_eq!(["ana", "ben"].map(|id| cells(&csv, id, "points,01")), ["80,19", "70,not due"]);
    assert_has(&course.run("term --student ana").out, &["total so far: 80 of 100"]);

    course.settings(&["00", "01", "03"], extension);
    let csv = course.run("term --format csv --so-far").expect(0);
    assert_eq!(cells(&csv, "ana", "points,status,03"), ",open,no result");
    assert_has(&csv.err, &["run `grade --assignment 03`"]);
}

#[test]
fn damage_and_changes_hold_only_those_whom_they_concern() {
    let course = Stored::new(&["ana", "ben", "cy", "dee"], &["00"], "");
    ["ana", "ben", "cy", "dee"].iter().for_each(|id| course.save(id, &[("00", 6.0)]));
    course.run("release --out grades/00").expect(0);
    course.write("grades/00/ana/automatic.json", "{");
    course.write("grades/00/ben/released.json", "");
    course.run("mark --out grades/00 --student cy --criterion right --points 9").expect(0);
    let csv = course.run("term --format csv").expect(0);
    let rows = ["ana", "ben", "cy", "dee"].map(|id| cells(&csv, id, "points,00"));
    assert_eq!(rows, [",damaged", ",damaged", ",change held", "60,6"]);
    assert_has(&csv.err, &["ana/automatic.json", "ben/released.json", "grade release --out grades/00 --reason"]);
}

#[test]
fn downloads_are_joined_by_name_and_a_student_whom_they_lack_gets_no_silent_zero() {
    let course = Stored::new(&["ana", "ben"], &["00", "01", "02"], "[term]\nextra_credit = { 02 = 5 }\n");
    let save = |assignment, number: &str, name: &str, points| {
        course.save_with(number, assignment, points, |graded| {
            graded.name = Some(format!("{name} Zoe"));
            graded.identity = Some(Identity { kind: IdKind::MoodleParticipant, id: number.into() });
        });
        let (store, download) = (course.store(assignment), ClassSource::Entries(course.path("rubrics")));
        store.enrol(store.students().unwrap().into_iter().collect(), download, None).unwrap();
    };
    // Moodle gives the same number to another student in the next assignment.
    save("00", "7", "Ana", 10.0);
    save("00", "8", "Ben", 6.0);
    save("01", "8", "Ana", 11.0);
    save("02", "9", "Ana", 4.0);
    let csv = course.run("term --format csv").expect(0);
    // 21 of 30 points, and 5 extra.
    assert_eq!(["ana", "ben"].map(|id| cells(&csv, id, "points,01,02")), ["75,11,4", ",no result,0"]);
    assert_has(&csv.err, &[": ben;", "[term.not_handed_in]"]);
    course.write("course.toml", &(course.read("course.toml") + "not_handed_in = { ben = '01' }"));
    assert_eq!(cells(&course.run("term --format csv"), "ben", "points,01"), "20,0");

    std::fs::remove_file(course.path("roster.csv")).unwrap();
    course.settings(&["00", "01"], "");
    assert_eq!(cells(&course.run("term --format csv"), "7", "points,00,01"), ",10,11");
    course.settings(&["00", "01", "02"], "");
    // 25 of 34 points.
    assert_eq!(cells(&course.run("term --format csv"), "7", "points"), "73.53");
}

#[test]
fn the_manuals_example_adds_up() {
    let block = Code::block("docs/term.md", "$ grade term --student ana").replace("Ana Test", "Zoë ana");
    Shell::default().follow(&Stored::weighted().path(""), &[block]);
}
