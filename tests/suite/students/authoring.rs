use super::{School, shell};
use crate::classes::kit::{assert_has, assert_nowhere, write};

#[test]
#[ignore = "slow"]
fn the_skeleton_verifies_and_takes_no_id_that_is_in_use() {
    let school = School::new();
    assert_has(&school.grade("course", "verify --assignment sq").expect(0).out, &["3 of 3 as declared"]);
    for (id, complaint) in [("sq", "already"), ("4", "already"), ("../up", "no id"), ("\"a'b\"", "no id")] {
        assert_has(&school.grade("course", &format!("new {id}")).expect(2).err, &[complaint]);
    }
    // The built-in reference-kernels/compact.cu must stay in force.
    school.grade("course", "new compact").expect(0);
    assert!(!school.path("course/reference-kernels/compact.cu").exists());
    school.grade("course", "list").expect(0);
}

/// A block is a file if the line before it is a path in backticks, and otherwise commands.
#[test]
#[ignore = "slow"]
fn following_the_guide_gives_a_working_assignment() {
    let school = School::new();
    let (course, mut printed) = (school.path("course"), String::new());
    let pieces: Vec<&str> = include_str!("../../../docs/authoring.md").split("```").collect();
    for pair in pieces.chunks_exact(2) {
        let (language, text) = pair[1].split_once('\n').unwrap();
        if language == "sh" {
            printed += &shell(&course, text, &[]).expect(0).out;
        } else {
            let path = pair[0].trim_end().lines().last().unwrap().trim_matches('`');
            assert!(course.join(path).is_file(), "the skeleton has no {path}");
            write(&course, &[(path, text)]);
        }
    }
    assert_has(&printed, &["3 of 3 as declared", "5 of 5 points"]);

    assert_nowhere(&school.path("transpose-starter"), "surprise");
    let unpadded = school.read("course/assignments/transpose/samples/wrong/kernel.cu");
    write(&school.path("transpose-starter"), &[("kernel.cu", &unpadded)]);
    assert_has(&school.grade("transpose-starter", "--backend sim").expect(1).out, &["3.5 of 5 points", "kernel.cu:6"]);
}
