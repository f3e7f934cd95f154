//! A student whose id changes.

use crate::classes::kit::assert_has;
use crate::gate::{Course, RIGHT, WRONG};

fn grade(course: &Course, rows: &str, more: &str) -> String {
    course.write("people.csv", &format!("id,name,repo\n{rows}"));
    course.grade(&format!("--roster people.csv {more}")).expect(0).err
}

#[test]
#[ignore = "slow"]
fn marks_and_the_release_follow_a_changed_id() {
    let course = Course::new();
    course.rubric(4.0, Some(2.0));
    course.write("work/a/kernel.cu", RIGHT);
    course.write("work/b/kernel.cu", WRONG);
    grade(&course, "ana,Ana Ng,work/a\nben,,work/b\n", "");
    course.mark("ana", "essay", 1.5);
    course.mark("ben", "essay", 1.0);
    course.on_results("release").expect(0);

    assert_has(&grade(&course, "ANA,Ana Ng,work/a\nb2,,work/b\n", ""), &["ANA was ana before", "b2 was ben before"]);
    assert_eq!(["ANA", "b2", "ana", "ben"].map(|id| course.exported(id)), [Some(5.5), Some(1.0), None, None]);
    assert_eq!(["ANA", "ana"].map(|id| course.path("grades/sq/_release").join(id).exists()), [true, false]);

    // Graded alone first, when nothing says yet that the old id has left. The repository is renamed too.
    std::fs::rename(course.path("work/a"), course.path("work/c")).unwrap();
    grade(&course, "ang,\"Ng, Ana\",work/c\nb2,,work/b\n", "--student ang");
    grade(&course, "ang,\"Ng, Ana\",work/c\nb2,,work/b\n", "");
    assert_eq!(course.exported("ang"), Some(5.5));

    grade(&course, "ang,Ana Ng,work/c\nb2,Ben Ott,work/b\n", "");
    grade(&course, "b2,Ana Ng,work/c\nang,Ben Ott,work/b\n", "");
    assert_eq!(["b2", "ang"].map(|id| course.exported(id)), [Some(5.5), Some(1.0)]);
}

#[test]
#[ignore = "slow"]
fn a_newcomer_inherits_nothing_by_a_name_or_a_place_alone() {
    let course = Course::new();
    course.write("work/a/kernel.cu", WRONG);
    course.write("work/b/kernel.cu", &format!("{WRONG}// other files\n"));
    grade(&course, "ana,Ana Ng,work/a\n", "");
    course.mark("ana", "square", 3.0);
    grade(&course, "s1,Ana Ng,work/b\ns2,Ida Roe,work/a\n", "");
    assert_eq!(["s1", "s2"].map(|id| course.exported(id)), [Some(0.0); 2]);
    assert!(course.path("grades/sq/ana/marks").exists());
}

#[test]
#[ignore = "slow"]
fn a_folder_of_the_same_name_does_not_take_over_a_marked_result() {
    let course = Course::new();
    course.write("ana/hw4/kernel.cu", RIGHT);
    course.write("moved/hw4/kernel.cu", RIGHT);
    course.write("ben/hw4/kernel.cu", &format!("{RIGHT}// Ben's\n"));
    course.grade("ana/hw4").expect(0);
    course.mark("hw4", "square", 3.0);
    assert_has(&course.grade("ben/hw4").expect(2).err, &["ana/hw4", "--student ID"]);
    course.grade("ben/hw4 --student ben").expect(0);
    assert_ne!(course.grade("moved/hw4").status, 2);
    assert_eq!(["hw4", "ben"].map(|id| course.result(id)["points"].as_f64()), [Some(3.0), Some(4.0)]);
    assert_ne!(course.grade("ben/hw4 --student hw4").status, 2);
}
