use super::{Stored, cells};
use crate::classes::kit::{assert_has, hours_ago};
use grade::internals::gradebook::results::ClassSource;
use grade::internals::model::evidence::Reason;
use grade::internals::model::identity::{IdKind, Identity};
use grade::internals::model::result::Status;

#[test]
fn canvas_and_moodle_get_rows_only_for_those_with_a_total() {
    let course = Stored::weighted();
    let canvas = course.run("term --format canvas").expect(0).out;
    let head = "Student,ID,SIS User ID,SIS Login ID,Section,Term total\nPoints Possible,,,,,100\n";
    assert_eq!(
        canvas,
        format!("{head}Zoë ana (ana),,ana,ana,,85.36\nZoë ben (ben),,ben,ben,,60.71\nZoë cy (cy),,cy,cy,,105\n")
    );
    let head = "Student,ID,SIS Login ID,Section,Labs (3)\nPoints Possible,,,,50\n";
    course.write("canvas.csv", &format!("{head}Zoe Ana,1,ana,A,\nZoe Dee,2,dee,A,12\n"));
    let canvas = course.run("term --format canvas --worksheet canvas.csv --column Labs").expect(0);
    assert_eq!(canvas.out, format!("{head}Zoe Ana,1,ana,A,42.68\n"));

    assert_has(&course.run("term --format moodle").expect(2).err, &["--worksheet FILE"]);
    let row = |(id, n)| format!("Participant {n},Zoe {id},{id}@example.test,12,100,old\n");
    let rows: String = ["ana", "cy", "dee", "other"].into_iter().zip(1..).map(row).collect();
    course.write(
        "moodle.csv",
        &format!("Identifier,Full name,Email address,Grade,Maximum Grade,Feedback comments\n{rows}"),
    );
    let uncut = course.run("term --format moodle --worksheet moodle.csv --overwrite").expect(0);
    assert!(!uncut.out.contains("cy@") && uncut.err.contains("--cap): cy"), "{}", uncut.err);
    let moodle = course.run("term --format moodle --worksheet moodle.csv --overwrite --cap").expect(0);
    let rows = Vec::from_iter(moodle.out.lines().skip(1));
    assert_eq!(rows.len(), 2, "{}", moodle.out);
    assert_has(
        rows[0],
        &[",85.36,100,", "old<br>85.36 of 100 points.", "<br>03: 4 / 8; dropped<br>", "adds 90% × 40 / 70"],
    );
    assert_has(rows[1], &["cy@example.test,100,100,"]);
    assert_has(&moodle.err, &["extra credit is cut to the maximum: cy", "marks are pending for 04: dee"]);
}

#[test]
fn moodle_is_not_sent_the_old_grade_or_feedback_of_a_student_without_a_new_one() {
    let course = Stored::weighted();
    let head = "Identifier,Full name,Email address,Grade,Maximum Grade,Grade can be changed,Feedback comments\n";
    let rows = "Participant 1,Zoe Ana,ana@example.test,3,50,Yes,\nParticipant 2,Zoe Ben,ben@example.test,3,50,No,old\n\
                Participant 3,Zoe Dee,dee@example.test,3,50,Yes,old\nParticipant 4,Ida Roe,ida@example.test,3,50,Yes,\n";
    course.write("moodle.csv", &format!("{head}{rows}"));
    let out = course.run("export --out grades/04 --format moodle --worksheet moodle.csv --overwrite").expect(0).out;
    assert!(
        out.starts_with(&format!("{head}Participant 1,Zoe Ana,ana@example.test,45,")) && out.lines().count() == 2,
        "{out}"
    );
    assert!(!course.run("export --out grades/04 --format moodle").expect(0).out.contains("dee"));
}

#[test]
fn an_lms_gets_no_number_for_excused_work() {
    let course = Stored::new(&["ana", "ben", "cy"], &["00"], "[term.excused]\nben = ['00']\ncy = ['00']");
    course.save("ana", &[("00", 9.0)]);
    course.save_with("11", "00", 1.0, |graded| {
        graded.name = Some("Ben, Zoë".into());
        graded.identity = Some(Identity { kind: IdKind::CanvasUser, id: "11".into() });
    });
    course.save_with("cy", "00", 0.0, |graded| {
        graded.digest = None;
        (graded.criteria[0].status, graded.criteria[0].reason) = (Status::Failed, Some(Reason::NotAttempted));
    });
    let canvas = course.run("export --out grades/00 --format canvas").expect(0);
    assert_eq!(["ana", "11", "cy"].map(|id| canvas.out.contains(&format!(",{id},"))), [true, false, false]);
    assert_has(&canvas.err, &["is excused: 11, cy"]);
    assert_has(&course.run("release --out grades/00").expect(0).out, &["Released results: 2."]);
}

#[test]
fn a_total_that_a_person_has_changed_stays() {
    let course = Stored::new(&["ana", "ben"], &["00"], "");
    let save = |points| ["ana", "ben"].iter().for_each(|id| course.save(id, &[("00", points)]));
    save(5.0);
    course.run("term --format canvas").expect(0);
    save(6.0);
    let rows = "Points Possible,,,,100\nZoë ana,1,ana,A,50\nZoë ben,2,ben,A,55\n";
    course.write("canvas.csv", &format!("Student,ID,SIS Login ID,Section,Term total\n{rows}"));
    let exported =
        |more: &str| course.run(&format!("term --format canvas --worksheet canvas.csv {more}")).expect(0).out;
    assert_eq!(["", "--overwrite"].map(|more| exported(more).matches(",A,60").count()), [1, 2]);
}

#[test]
fn extra_credit_that_a_later_download_lacks_does_not_pass_for_none() {
    let course = Stored::new(&["ana", "ben"], &["00", "02"], "[term]\nextra_credit = { 02 = 5 }");
    for (id, number) in [("ana", "11"), ("ben", "12")] {
        course.save(id, &[("00", 5.0)]);
        course.save_with(number, "02", 4.0, |graded| {
            graded.name = Some(format!("Zoë {id}"));
            graded.identity = Some(Identity { kind: IdKind::CanvasUser, id: number.into() });
        });
    }
    course.write("section-b/.keep", "");
    course.store("02").enrol(["12".into()].into(), ClassSource::Entries(course.path("section-b")), None).unwrap();
    let csv = course.run("term --format csv").expect(0);
    assert_eq!(["ana", "ben"].map(|id| cells(&csv, id, "points")), ["", "55"]);
}

#[test]
fn extra_credit_that_a_download_lacks_is_no_zero_while_its_late_days_run() {
    let course = Stored::new(&["ana", "ben"], &["00", "02"], "");
    course.save("ben", &[("00", 5.0)]);
    course.save_with("11", "02", 4.0, |graded| {
        graded.name = Some("Zoë ana".into());
        graded.identity = Some(Identity { kind: IdKind::CanvasUser, id: "11".into() });
    });
    course.store("02").enrol(["11".into()].into(), ClassSource::Entries(course.path("rubrics")), None).unwrap();
    for (hours, is_zero) in [(30, false), (300, true)] {
        let rest = "[late]\npercent_per_day = 25\n[term]\nextra_credit = { 02 = 5 }";
        course.settings(&["00"], &format!("02 = '{}'\n{rest}", hours_ago(hours)));
        assert_eq!(cells(&course.run("term --format csv").expect(0), "ben", "02") == "0", is_zero, "{hours}");
    }
}
