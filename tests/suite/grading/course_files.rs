//! A mistake in a course's files is reported with file, line and remedy, before anyone is graded.

use super::rubric::{ASSIGNMENT, RUBRIC, course, kernel};
use grade::internals::assignment::Catalog;
use grade::internals::judge::RULES;

const ASSIGNMENT_FILE: &str = "assignments/x/assignment.toml";
const RUBRIC_FILE: &str = "rubrics/x.toml";

#[test]
fn each_mistake_has_its_line_and_remedy() {
    let mistakes = [
        (RUBRIC_FILE, "points", "pionts", 5, "did you mean `points`?"),
        (RUBRIC_FILE, "points = 4", "points = -4", 5, "use 0 or more"),
        (RUBRIC_FILE, "points = 4", "points = 4,5", 5, "decimal point"),
        (RUBRIC_FILE, "points = 4", "", 2, "add `points = ...`"),
        (RUBRIC_FILE, "\"twice\"", "\"twise\"", 6, "did you mean `twice`?"),
        (RUBRIC_FILE, "part = \"twice\"", "", 2, "`manual = true`"),
        (RUBRIC_FILE, "points = 4", "points = 4\nblocks = \"few\"", 6, "use one of one, many"),
        (RUBRIC_FILE, "points = 4", "points = 4\nbank_conflicts = { pass = 3, fail = 2 }", 6, "at most `fail`"),
        (RUBRIC_FILE, "points = 4", "points = 4\nshow = [{ name = \"a\", figure = \"shufles\" }]", 6, "`shuffles`"),
        (RUBRIC_FILE, "version = 1", "version = 2", 1, "upgrade grade"),
        (RUBRIC_FILE, "version = 1", "", 1, "`version = 1`"),
        (RUBRIC_FILE, "version = 1", "version = \"1\"", 1, "without quotes"),
        (RUBRIC_FILE, "[[criterion]]", "[criterion]", 2, "[[...]]"),
        (
            RUBRIC_FILE,
            "part =",
            "hidden = [\"one block\"]\npart = \"twice\"\n[[criterion]]\nid = \"b\"\ntitle = \"B\"\npoints = 1\npart =",
            6,
            "hide it there too",
        ),
        (ASSIGNMENT_FILE, "block = 64,", "block = 2048,", 21, "over the limit of 1024"),
        (ASSIGNMENT_FILE, "[-99, 99]", "[-99, 3e9]", 21, "3000000000 does not fit"),
        (ASSIGNMENT_FILE, "generator = \"any\"", "generator = \"all\"", 8, "use one of any"),
        (ASSIGNMENT_FILE, "{ n = 64 }", "{}", 23, "`with`"),
        (ASSIGNMENT_FILE, "{ n = 64 }", "{ n = 0.5 }", 23, "a number of its type"),
        (ASSIGNMENT_FILE, "\ngrid = \"ceil(n / 64)\"", "\ngrid = \"n / 64\"", 22, "ceil()"),
        (ASSIGNMENT_FILE, "reference = \"twice\"", "", 14, "name a `reference`"),
        (ASSIGNMENT_FILE, "twice.cu", "thrice.cu", 12, "reference-kernels/thrice.cu is missing"),
    ];
    for (file, right, wrong, line, remedy) in mistakes {
        let dir = course();
        dir.write(file, dir.read(file).replacen(right, wrong, 1));
        let output = dir.grade("--assignment x ada").assert().code(2);
        let message = String::from_utf8_lossy(&output.get_output().stderr).into_owned();
        assert!(message.contains(&format!("{file}:{line}: ")) && message.contains(remedy), "{wrong}: {message}");
        assert!(!dir.path("grades").exists());
    }
}

#[test]
fn files_saved_on_windows_read_the_same() {
    let dir = course();
    let windows = |text: &str| format!("\u{feff}{}", text.replace('\n', "\r\n").replace("Right", "Größe"));
    dir.write(ASSIGNMENT_FILE, windows(ASSIGNMENT));
    dir.write(RUBRIC_FILE, windows(RUBRIC).encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>());
    let assignment = Catalog::open(&dir.path(""), RULES).unwrap().assignment("x").unwrap();
    assert_eq!(
        (assignment.contract.title.as_str(), assignment.rubric.criteria[0].title.as_str()),
        ("Doubling", "Größe")
    );
}

#[test]
fn a_reference_with_other_arguments_is_the_instructors_mistake() {
    let dir = course();
    dir.write("ada/twice.cu", dir.read("reference-kernels/twice.cu"));
    dir.write("reference-kernels/twice.cu", dir.read("ada/twice.cu").replace("int n", "long n"));
    let output = dir.grade("--assignment x --backend sim --out out ada").assert().code(2);
    assert!(String::from_utf8_lossy(&output.get_output().stderr).contains("[8, 8, 8] bytes, but is given [8, 8, 4]"));
}

#[test]
fn verify_finds_a_race_in_the_reference() {
    let dir = course();
    dir.write("assignments/x/samples/right/twice.cu", dir.read("reference-kernels/twice.cu"));
    dir.write("assignments/x/verdicts.toml", "version = 1\n[samples.right]\nwhat = \"Right\"\n");
    dir.grade("verify --assignment x --backend sim").assert().code(0);
    dir.write("reference-kernels/twice.cu", kernel("if (i < n) b[i / 2] += a[i];"));
    let output = dir.grade("verify --assignment x --backend sim").assert().code(2);
    assert!(String::from_utf8_lossy(&output.get_output().stderr).contains("nothing decides which comes first"));
}

#[test]
fn the_list_has_the_built_in_assignments_and_the_courses_own() {
    let output = course().grade("list").assert().code(0);
    let text = String::from_utf8_lossy(&output.get_output().stdout).into_owned();
    assert_eq!(
        text.lines().map(|line| line.split(' ').next().unwrap()).collect::<Vec<_>>(),
        ["00", "01", "02", "03", "04", "x"]
    );
}

#[test]
fn a_built_in_rubric_is_copied_for_editing_and_never_overwritten() {
    let course = crate::gate::Course::new();
    course.run("new 4 --rubric").expect(0);
    assert_eq!(course.read("rubrics/04.toml"), include_str!("../../../rubrics/04.toml"));
    course.edit("rubrics/04.toml", "points = 2", "points = 3");
    course.run("new 04 --rubric").expect(2);
}
