//! The commonest mistakes in using `grade`, and what it says to them.

use super::transcript;
use crate::classes::kit::grade;
use crate::gate::{Course, RIGHT};
use crate::released::OldCourse;

#[test]
fn wrong_commands() {
    let folder = tempfile::tempdir().unwrap();
    let commands = [
        "",
        "--assignment 09 .",
        "--assignment 04 nowhere",
        "--assignment 04 --class nowhere",
        "--assignment 04 --roster nowhere.csv",
        "--assignment 04 --slurm",
        "run nowhere.cu",
        "release --out nowhere",
        "collect --assignment 04",
        "explain bank-conflict",
    ];
    let typed = transcript(&commands, |arguments| grade(folder.path(), arguments, &[]));
    let with_log = transcript(&["list"], |arguments| grade(folder.path(), arguments, &[("GRADE_LOG", "verbose")]));
    expect!("wrong-commands", format!("{typed}\n$ export GRADE_LOG=verbose\n{with_log}"));
}

#[test]
fn mistakes_in_a_courses_files() {
    let said = [
        ("rubrics/sq.toml", "points", "pionts"),
        ("rubrics/sq.toml", "part = 'square'", "part = 'sqare'"),
        ("assignments/sq/assignment.toml", "count = \"n\"", "count = \"m\""),
        ("course.toml", "'UTC'", "'Vienna'"),
        ("roster.csv", "ben,", "ana,"),
    ]
    .map(|(file, old, new)| {
        let course = Course::new();
        course.settings(jiff::Timestamp::UNIX_EPOCH, "");
        course.write("roster.csv", "id,name\nana,Ana\nben,Ben\n");
        course.write("repos/ana/kernel.cu", RIGHT);
        course.edit(file, old, new);
        format!("# {file} has {new}\n{}", transcript(&["--assignment sq"], |arguments| course.run(arguments)))
    });
    expect!("course-mistakes", said.join("\n"));
}

#[test]
fn refused_marks_and_releases() {
    let course = OldCourse::new();
    let commands = [
        "mark --out grades/sq --student bbo --criterion essay --points 1",
        "mark --out grades/sq --student bob --criterion esay --points 1",
        "mark --out grades/sq --student bob --criterion essay --points 9",
        "release --out grades/sq --student ann",
        "export --out grades/sq --format gradescope",
    ];
    expect!("refusals", transcript(&commands, |arguments| course.run(arguments)));
}

#[test]
fn explanations() {
    let commands = ["explain", "explain race", "explain needs gpu"];
    expect!("explain", transcript(&commands, |arguments| grade(&std::env::temp_dir(), arguments, &[])));
}
