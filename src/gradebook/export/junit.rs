//! JUnit XML: a suite per student, a case per criterion.

use super::{Format, Reader, Request, explanation, standing, verdict};
use crate::gradebook::gate::Outgoing;
use crate::gradebook::report::escape::visible;
use crate::gradebook::report::student::score;
use crate::model::result::{CriterionResult, Open, Rule, Status};
use crate::model::snapshot::Snapshot;
use crate::util::error::{Error, OrTrouble};
use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestSuite};
use std::time::Duration;

pub const FORMAT: Format = Format {
    name: "junit",
    help: "JUnit XML, with a suite for each student and a case for each criterion",
    flags: &[],
    reader: Reader::Person,
    write,
};

fn write(request: &Request, _: &mut Vec<String>) -> Result<Vec<u8>, Error> {
    let mut report = Report::new("grade");
    report.add_test_suites(request.class.iter().map(|one| suite(one, request.source(&one.result).as_ref())));
    Ok(report.to_string().or_trouble("write JUnit XML")?.into_bytes())
}

fn suite(one: &Outgoing, source: Option<&Snapshot>) -> TestSuite {
    let graded = &one.result;
    let mut cases: Vec<_> = graded.criteria.iter().map(|criterion| case(one, criterion, source)).collect();
    for deduction in graded.scoring.deductions.iter().filter(|deduction| deduction.rule == Rule::WriteUp) {
        let mut status = TestCaseStatus::non_success(NonSuccessKind::Failure);
        status.set_type("no_write_up").set_message(visible(&deduction.why));
        cases.push(TestCase::new("write-up rule", status));
    }
    // Passing cases alone would read as a final result.
    let has_no_case = |open: &&Open| !matches!(open, Open::Pending | Open::Undecided | Open::Unchecked);
    for open in one.grade.as_ref().err().into_iter().flatten().filter(has_no_case) {
        let mut status = TestCaseStatus::skipped();
        status.set_message(open.describe());
        cases.push(TestCase::new(format!("not final: {}", open.flag()), status));
    }
    for case in &mut cases {
        // GitLab drops cases that share a class and a name.
        case.set_classname(visible(&format!("{}.{}", graded.assignment, graded.student)));
    }
    let mut suite = TestSuite::new(visible(&graded.student));
    suite.set_time(Duration::try_from_secs_f64(graded.seconds).unwrap_or_default());
    suite.add_test_cases(cases).set_system_out(visible(&standing(one)));
    suite
}

fn case(one: &Outgoing, criterion: &CriterionResult, source: Option<&Snapshot>) -> TestCase {
    let graded = &one.result;
    let mut status = match criterion.status {
        Status::Pending => TestCaseStatus::skipped(),
        Status::Unchecked => TestCaseStatus::non_success(NonSuccessKind::Error),
        _ if criterion.lost_points() => TestCaseStatus::non_success(NonSuccessKind::Failure),
        _ => TestCaseStatus::success(),
    };
    status.set_type(criterion.reason.map_or_else(|| criterion.status.name().into(), |reason| reason.to_string()));
    let points = if criterion.status == Status::Marked && one.grade.is_ok() {
        format!("{}: ", score(criterion))
    } else {
        String::new()
    };
    status
        .set_message(visible(&(points + verdict(graded, criterion))))
        .set_description(explanation(graded, criterion, source));
    let mut case = TestCase::new(&criterion.id, status);
    if let Some(at) = criterion.findings.iter().find_map(|finding| finding.at.as_ref()) {
        case.extra.insert("file".into(), visible(&at.file).into());
    }
    case
}
