//! `-v` and `GRADE_LOG`.

use crate::classes::kit::{assert_has, grade};
use crate::classes::server::{Reply, Server};
use crate::gate::{Course, GRADE, RIGHT, WRONG};
use crate::released::OldCourse;
use std::path::Path;

fn lines<'a>(log: &'a str, topic: &str) -> Vec<&'a str> {
    log.lines().filter(|line| line.contains(&format!("grade::{topic}: "))).collect()
}

#[test]
fn a_class_is_logged_by_student_with_its_commands_caches_and_verdicts() {
    let course = Course::new();
    course.write("my class/ana/kernel.cu", RIGHT);
    course.write("my class/ben/my kernel.cu", WRONG);
    let class = "--class 'my class' --quick";
    let first = course.grade(&format!("{class} -v")).expect(0);
    assert_has(&lines(&first.err, "command").join("\n"), &["exited with status 0 after ", "nvcc --version"]);
    let of =
        |id: &str| Vec::from_iter(first.err.lines().filter(|line| line.contains(&format!("{{id={id}}}")))).join("\n");
    assert_has(&of("ana"), &["fetch: read ", "cache: miss", "nvcc -ccbin", " worker", "square passed, 4 of 4"]);
    assert_has(&of("ben"), &["square failed as memory_error, 0 of 4"]);
    assert!(!first.err.contains("DEBUG") && !first.out.contains("grade::"));
    let unowned = |line: &&&str| line.ends_with(" worker") && !line.contains("student{");
    assert_eq!(lines(&first.err, "sandbox").iter().find(unowned), None);

    // What follows the time can be pasted into a shell.
    let probe = lines(&first.err, "sandbox").into_iter().find(|line| line.contains("/bin/sh")).unwrap();
    let words = shlex::split(probe.split_once(" s: ").unwrap().1).unwrap();
    assert_eq!([&words[..1], &words[2..]].concat(), ["cd", "&&", "/bin/sh", "-c", ":"]);

    let again = grade(&course.path(""), &format!("{GRADE} {class}"), &[("GRADE_LOG", "grade::cache=info")]).expect(0);
    assert_eq!(lines(&again.err, "cache").len(), again.err.matches("INFO").count());
    assert_has(&again.err, &["{id=ana}: grade::cache: hit", "{id=ben}: grade::cache: hit"]);
    assert_eq!(again.out, first.out);
    assert!(!course.grade(class).expect(0).err.contains("grade::"));
}

#[test]
fn a_students_names_and_compiler_errors_are_only_text() {
    let course = Course::new();
    course.write("ana/kernel.cu", &format!("#error \x1b]0;title\x07 ##[error]\n{RIGHT}"));
    course.write("ana/\x1b[2J\n::stop-commands::x.txt", "notes");
    let log = course.grade("ana -vv").expect(1).err;
    assert_has(&log, &["it said: ", "## [error]", "starting: cd "]);
    assert!(!log.contains(|c: char| c.is_control() && c != '\n') && !log.contains("##["), "{log:?}");
    assert!(!log.lines().any(|line| line.starts_with("::")), "{log}");
}

#[test]
#[ignore = "slow"]
fn a_check_that_a_student_may_watch_logs_nothing_of_hidden_cases_or_the_seed() {
    let course = Course::new();
    course.write("rubrics/sq.toml", &(course.read("rubrics/sq.toml") + "hidden = ['a partly idle block']\n"));
    course.write("../class/ana/kernel.cu", WRONG);
    course.write("../event.json", "{}");
    let (seed, summary) = ("8675309123", course.path("../summary.md"));
    let job = [
        ("GITHUB_ACTIONS", "true"),
        ("GITHUB_EVENT_PATH", "../../event.json"),
        ("GITHUB_STEP_SUMMARY", summary.to_str().unwrap()),
        ("GRADE_LOG", "trace"),
    ];
    for (command, out) in [("ci", "ci"), (".", "gradescope")] {
        let arguments = format!("{command} {GRADE} --course ../../course --out ../../{out} --seed {seed}");
        let log = grade(&course.path("../class/ana"), &arguments, &job).expect(1).err;
        assert_has(&log, &["nvcc -ccbin", "memory error in a hidden case", "logged only for a class"]);
        for secret in [" worker", "partly idle", "in[1000]", seed] {
            assert!(!log.contains(secret), "{secret} is in\n{log}");
        }
    }
    let log = course.grade(&format!("--class ../class --quick --seed {seed} -vv")).expect(0).err;
    assert!(log.contains(" worker") && !log.contains(seed), "{log}");
}

#[test]
fn requests_and_fetches_are_logged_without_tokens_or_passwords() {
    let (course, host) = (Course::new(), Server::start(|_| Reply::status(404)));
    let address = host.url.replace("://", "://ana:pa55word@");
    course.write("roster.csv", &format!("id,name,repo\nana,Ana,{address}/class/ana.git\n"));
    let log = course.grade("--roster roster.csv -vv").expect(3).err;
    assert_has(&log, &["{id=ana}: grade::fetch: could not read http://"]);
    assert!(!log.contains("pa55word"), "{log}");

    let publish = format!("publish --out grades/sq --canvas {}/courses/1/assignments/2 -vv", host.url);
    let log = grade(&OldCourse::new().path(""), &publish, &[("CANVAS_TOKEN", "t0ken")]).err;
    assert_has(&log, &["grade::http: 404 Not Found after ", &format!("GET {}/api/", host.url)]);
    assert!(host.requests().iter().any(|request| request.authorization.contains("t0ken")));
    assert!(!log.contains("t0ken"), "{log}");
}

#[test]
#[ignore = "slow"]
fn the_flags_go_before_or_after_a_command_and_nvccs_own_stays_nvccs() {
    let course = Course::new();
    assert_eq!(course.run("-v --keep-scratch list").expect(0).out, course.run("list -vv").expect(0).out);
    course.write("a.cu", "int main() {}");
    for arguments in ["-v run a.cu", "run a.cu -O2 -v"] {
        assert_has(&course.run(&format!("{arguments} --backend sim")).expect(0).err, &["grade::sandbox"]);
    }
    let quiet = course.run("run --backend sim a.cu -Xptxas -v --nvcc -v -- -v").expect(0).err;
    assert!(!quiet.contains("grade::"), "{quiet}");
}

#[test]
fn no_program_is_started_past_the_log() {
    let src = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let files = walkdir::WalkDir::new(&src).into_iter().map(|file| file.unwrap().into_path());
    // The helper carries out a job that its caller has logged.
    let mut checked = files.filter(|path| !path.starts_with(src.join("sandbox/helper")) && !path.ends_with("tests.rs"));
    let is_unlogged = |path: &std::path::PathBuf| {
        let source = std::fs::read_to_string(path).unwrap_or_default().replace("clap::Command", "");
        let product = source.split("#[cfg(test)]\nmod tests {").next().unwrap();
        product.contains("Command::new(") && !product.contains("util::command")
    };
    assert_eq!(checked.find(is_unlogged), None, "use util::command");
}
