//! Reports and exports. `tests/fixtures/reports` holds two samples of 04 with what the simulator made of them.

use super::transcript;
use crate::classes::kit::write;
use crate::released::OldCourse;
use grade::internals::gradebook::report::Reports;
use grade::internals::gradebook::results::Store;
use grade::internals::model::result::{Graded, Status};
use grade::internals::model::snapshot::Snapshot;
use grade::internals::util::error::Trouble;

fn stored(student: &str) -> (Graded, Snapshot) {
    let path = |name| format!("{}/tests/fixtures/reports/{student}/{name}", env!("CARGO_MANIFEST_DIR"));
    let read = |name| std::fs::read(path(name)).unwrap();
    let files = ["compact.cu", "README.md"].map(|name| (name.to_owned(), read(name))).into();
    (serde_json::from_slice(&read("result.json")).unwrap(), Snapshot { files, ..Snapshot::default() })
}

fn plain(styled: Result<String, impl std::fmt::Debug>) -> String {
    anstream::adapter::strip_str(&styled.unwrap()).to_string()
}

fn expect_texts(name: &str, graded: &Graded, files: Option<&Snapshot>) {
    let reports = Reports::new(None).unwrap();
    expect!(format!("{name}-terminal"), plain(reports.terminal(graded, files)));
    expect!(format!("{name}-markdown"), reports.markdown(graded, files).unwrap());
}

#[test]
fn findings_with_their_lines() {
    for (name, student) in [("bank-conflicts", "ana"), ("race", "ben")] {
        let (graded, files) = stored(student);
        expect_texts(name, &graded, Some(&files));
    }
}

#[test]
fn the_page_of_a_student() {
    let (graded, files) = stored("ana");
    let page = Reports::new(None).unwrap().html(&graded, Some(&files)).unwrap();
    expect!("bank-conflicts-html", &page[page.find("<body").unwrap()..]);
}

#[test]
fn the_machines_trouble_and_a_class() {
    let (mut cy, files) = stored("ana");
    (cy.student, cy.unchecked_points) = ("cy".into(), 2.0);
    let open = &mut cy.criteria[1];
    let trouble = Trouble::new("other programs fill the GPU").remedy("grade again when it is free");
    (open.status, open.reason, open.reproduce, open.summary) = (Status::Unchecked, None, None, trouble.what.clone());
    (open.findings, open.measurements, open.trouble) = (Vec::new(), Vec::new(), Some(trouble));
    expect_texts("unchecked", &cy, Some(&files));
    expect!(
        "class-terminal",
        plain(Reports::new(None).unwrap().terminal_class(&[stored("ana").0, stored("ben").0, cy]))
    );
}

#[test]
fn marks_a_patch_and_lateness() {
    let course = OldCourse::new();
    let store = Store::existing(&course.path("grades/sq")).unwrap();
    for (name, student) in [("marked", "bob"), ("patched", "cy"), ("late", "dee")] {
        expect_texts(name, &store.get(student).unwrap(), store.snapshot(student).as_ref());
    }
}

#[test]
fn exports() {
    let course = OldCourse::new();
    let moodle = "Identifier,Full name,Email address,Grade,Maximum Grade,Feedback comments\n\
        Participant 1,Student Bob,bob@example.test,,3,\nParticipant 2,Student Ann,ann@example.test,,3,\n";
    write(&course.path(""), &[("from-moodle.csv", moodle)]);
    for (name, more) in [
        ("csv", ""),
        ("canvas", ""),
        ("moodle", " --worksheet from-moodle.csv"),
        ("gradescope", " --student bob"),
        ("classroom50", " --student bob"),
        ("junit", " --student cy"),
    ] {
        let command = format!("export --out grades/sq --format {name}{more}");
        expect!(format!("export-{name}"), transcript(&[&command], |arguments| course.run(arguments)));
    }
}
