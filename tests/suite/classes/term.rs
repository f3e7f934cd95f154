//! One course of local repositories, from the deadline through marking and a regrade to every export.

use super::kit::*;
use serde_json::Value;
use std::path::Path;

/// Earns the two points of `single_block`.
const SOLUTION: &str = r#"#include "compact.h"
__global__ void compact(const int *in, int *out, int *count) {
    __shared__ int sums[1024];
    int t = threadIdx.x, own[2], kept = 0;
    for (int i = 0; i < 2; i++) {
        int value = in[2 * t + i];
        bool prime = value > 1;
        for (int d = 2; prime && d * d <= value; d++) prime = value % d != 0;
        if (prime) own[kept++] = value;
    }
    sums[t] = kept;
    for (int step = 1; step < 1024; step *= 2) {
        __syncthreads();
        int before = t >= step ? sums[t - step] : 0;
        __syncthreads();
        sums[t] += before;
    }
    for (int i = 0; i < kept; i++) out[sums[t] - kept + i] = own[i];
    if (t == 1023) *count = sums[t];
}
int compact_single_block(const int *in, int *out, int) {
    int *d_count, count;
    cudaMalloc(&d_count, sizeof count);
    compact<<<1, 1024>>>(in, out, d_count);
    cudaMemcpy(&count, d_count, sizeof count, cudaMemcpyDeviceToHost);
    cudaFree(d_count);
    return count;
}
"#;
const RIGHT: Files =
    &[("compact.cu", SOLUTION), ("README.md", "Each thread tests two values, and a scan places them.")];
const STUDENTS: [&str; 7] = ["on-time", "late", "extended", "empty", "missing", "master", "forced"];

fn result(course: &Path, student: &str) -> Value {
    serde_json::from_slice(&std::fs::read(course.join(format!("grades/04/{student}/result.json"))).unwrap()).unwrap()
}

fn points(course: &Path) -> [f64; 7] {
    STUDENTS.map(|student| result(course, student)["points"].as_f64().unwrap())
}

#[test]
#[ignore = "slow"]
fn a_course_goes_from_repositories_to_every_export() {
    let root = tempfile::tempdir().unwrap();
    let course = root.path();
    let run = |arguments: &str| grade(course, arguments, &[]);
    let deadline = hours_ago(30);
    let settings = |extensions: &str| {
        let text = format!(
            "version = 1\nrepository = 'repos/{{id}}'\ntime_zone = 'UTC'\ndeadlines.04 = {deadline}\n\
             late.percent_per_day = 25\nextensions = [{extensions}]"
        );
        write(course, &[("course.toml", &text)]);
    };
    settings("");
    let rows: String = STUDENTS.iter().map(|id| format!("{id};Zoë {id}\r\n")).collect();
    write(course, &[("roster.csv", &format!("\u{feff}Student ID;Full name\r\n{rows}"))]);
    let repository = |name: &str, branch| Repository::new(course.join("repos").join(name), branch);
    let [on_time, late, extended, _, forced] =
        ["on-time", "late", "extended", "empty", "forced"].map(|name| repository(name, "dev"));
    let pinned = on_time.commit_at(RIGHT, hours_ago(40));
    repository("master", "master").commit_at(RIGHT, hours_ago(40));
    let wrong =
        forced.commit_at(&[("compact.cu", &SOLUTION.replace("value > 1", "value > 0")), RIGHT[1]], hours_ago(40));
    assert_has(run("collect --assignment 04").expect(3).line("missing"), &["could not fetch"]);

    // After the collection, whatever their dates claim.
    on_time.commit(&[("compact.cu", "// on to the next assignment")]);
    late.commit_at(RIGHT, hours_ago(40));
    extended.commit(RIGHT);
    forced.git(&["update-ref", "-d", "HEAD"]);
    let rewritten = forced.commit_at(RIGHT, hours_ago(40));
    run("--assignment 04 --backend sim --without-gpu --lateness least").expect(3);
    assert_eq!(points(course), [2.0, 1.0, 1.0, 0.0, 0.0, 2.0, 0.0]);
    assert_eq!([&result(course, "on-time")["commit"], &result(course, "forced")["commit"]], [&pinned, &wrong]);
    assert_eq!(result(course, "master")["ref"], "master");
    assert_eq!(result(course, "empty")["criteria"][0]["reason"], "not_attempted");
    assert_eq!(result(course, "missing")["criteria"][0]["status"], "unchecked");
    assert_has(&result(course, "late")["submission"].to_string(), &["\"days_late\":2", "first saw the commit"]);

    for student in ["on-time", "extended", "forced"] {
        for criterion in ["profiling", "documentation"] {
            run(&format!("mark --out grades/04 --student {student} --criterion {criterion} --points 0.5")).expect(0);
        }
    }
    assert_eq!(points(course), [3.0, 1.0, 1.5, 0.0, 0.0, 2.0, 1.0]);

    // Extensions recompute a penalty without a regrade, and let a force-pushed commit count.
    let graded_at = || ["on-time", "extended"].map(|student| result(course, student)["graded_at"].clone());
    let before = graded_at();
    settings("{ student = 'extended', days = 2 }, { student = 'forced', assignment = '04', days = 2 }");
    run("--assignment 04 --backend sim --student extended").expect(0);
    assert_eq!(points(course), [3.0, 1.0, 3.0, 0.0, 0.0, 2.0, 1.0]);
    run("--assignment 04 --backend sim").expect(3);
    assert_eq!(points(course), [3.0, 1.0, 3.0, 0.0, 0.0, 2.0, 3.0]);
    assert_eq!(result(course, "forced")["commit"], rewritten);
    assert_eq!(graded_at(), before);

    // The extensions are still running, so those two have no grade yet.
    assert_has(&run("export --out grades/04 --format csv").err, &["deadline has not passed: extended, forced"]);
    run("release --out grades/04 --student extended --student forced --anyway").expect(0);
    check_exports(course);
}

fn check_exports(course: &Path) {
    let export = |arguments: &str| grade(course, &format!("export --out grades/04 --format {arguments}"), &[]);
    let cell = |ran: &Ran, key: &str, column: &str| {
        let table = grade::internals::util::table::Table::parse(ran.out.as_bytes()).unwrap();
        let column = table.rows[0].cells.iter().position(|heading| heading.starts_with(column)).unwrap();
        let row =
            table.rows.iter().find(|row| row.cells[..2].iter().any(|cell| cell.split(" (").next() == Some(key)))?;
        grade::internals::util::table::decimal(row.cell(column))
    };
    let csv = export("csv");
    assert_eq!(["extended", "late", "missing"].map(|id| cell(&csv, id, "points")), [Some(3.0), None, None]);
    assert_has(&csv.err, &["unchecked", "pending"]);
    assert!(!csv.err.contains("provisional"), "{}", csv.err);

    let rows: String =
        STUDENTS.iter().zip(1..).map(|(id, n)| format!("Participant {n},Zoë {id},{id}@example.test,,12\n")).collect();
    write(course, &[("moodle.csv", &format!("Identifier,Full name,Email address,Grade,Maximum Grade\n{rows}"))]);
    for (ran, column) in [(export("canvas"), "04"), (export("moodle --worksheet moodle.csv"), "Grade")] {
        let grades = ["Zoë on-time", "Zoë late", "Zoë missing"].map(|name| cell(&ran, name, column));
        assert_eq!(grades, [Some(3.0), None, None], "{}", ran.out);
    }

    let json = |arguments: &str| serde_json::from_str::<Value>(&export(arguments).expect(0).out).unwrap();
    assert_eq!(json("gradescope --student master")["score"], 2.0);
    assert_has(&export("gradescope --student late").expect(3).out, &["the late days have not ended"]);
    let classroom = json("classroom50 --student forced");
    assert_eq!(classroom["score"].as_f64().unwrap() / classroom["max-score"].as_f64().unwrap(), 3.0 / 12.0);
    export("gradescope --student missing").expect(3);
    assert_has(&export("junit").out, &["on-time", "<failure", "<error", "<skipped"]);
}
