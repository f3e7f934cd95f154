//! Two versions of the student's file, where the course has the `main`.

use super::Course;
use super::causes::{DRIVER, step};
use grade::internals::model::result::Status::{Failed, Passed, Pending};

#[test]
#[ignore = "slow"]
fn the_starter_gives_way_and_a_draft_beside_another_version_goes_to_a_person() {
    let (starter, draft) = (step(""), step("twice<<<1, 1>>>(values, values);"));
    let right = step("twice<<<1, 64>>>(values, values);");
    let course = Course::with(&[
        ("starter/main.cu", DRIVER),
        ("starter/step.cu", &starter),
        ("solution/step.cu", &step("twice<<<1, n>>>(values, values);")),
        ("class/moved/step.cu", &starter),
        ("class/moved/src/step.cu", &right),
        ("class/renamed/step.cu", &draft),
        ("class/renamed/step_final.cu", &right),
        ("class/broken/step.cu", &step("twice(")),
        ("class/broken/step (1).cu", &right),
        ("class/backed-up/step.cu", &draft),
        ("class/backed-up/old/step.cu", &right),
    ]);
    course.adopt(["nvcc main.cu step.cu -o step && ./step"]).expect(0);
    course.grade_class();
    let statuses = ["moved", "renamed", "broken", "backed-up"].map(|name| course.result(name).criteria[0].status);
    assert_eq!(statuses, [Passed, Pending, Pending, Failed]);
}
