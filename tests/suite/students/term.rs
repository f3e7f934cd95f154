//! A starter for the whole term.

use super::{School, json};
use crate::classes::kit::{assert_has, grade, write};

#[test]
#[ignore = "slow"]
fn one_repository_has_a_folder_for_each_assignment_and_checks_those_that_are_begun() {
    let school = School::new();
    school.grade("course", "new two").expect(0);
    assert_has(
        &school.grade("course", "starter --assignment sq,two ../ann").expect(2).err,
        &["folder = \"{assignment}\""],
    );
    write(&school.path("course"), &[("course.toml", "version = 1\ntime_zone = 'UTC'\nfolder = 'labs/{assignment}'")]);
    school
        .grade("course", "starter --assignment sq --assignment two ../ann --install-from https://git.test/g")
        .expect(0);
    assert_has(&school.read("ann/.gitlab-ci.yml"), &["junit: grades/ci/*/junit.xml", "grades/ci/*/*/report.html"]);
    // Windows has checked it out.
    write(&school.path("ann"), &[("labs/two/kernel.cu", &school.read("ann/labs/two/kernel.cu").replace('\n', "\r\n"))]);
    assert_eq!(school.grade("ann", "").expect(0).out, "not begun, and so not checked: sq, two\n");

    let right = format!("#include \"../../common/util.h\"\n{}", school.sample("right"));
    let work = [("labs/sq/kernel.cu", &*right), ("common/util.h", ""), ("labs/two/kernel.cu", &school.sample("wrong"))];
    write(&school.path("ann"), &work);
    school.edit("ann/.gitignore", "/build/", "/mine/");
    school.grade("course", "starter --assignment 04 ../ann").expect(0);
    assert!(school.path("ann/labs/04/compact.cu").is_file() && school.read("ann/.gitignore").contains("/mine/"));
    assert_has(&school.grade("course", "starter --assignment sq ../ann").expect(2).err, &["labs/sq/kernel.cu"]);

    let own = school.grade("ann/labs/sq", "--backend sim").expect(0).out;
    assert!(own.contains("1 of 1 points") && !own.contains("labs/two"), "{own}");
    let all = school.grade("ann", "--backend sim").expect(1).out;
    assert_has(
        &all,
        &["not checked: 04", "1 of 1 points", "0 of 1 points", "labs/two/kernel.cu:3", "report: grades/two/"],
    );
    assert_has(&school.grade("ann", "--watch").expect(2).err, &["that assignment's folder"]);

    let summary = school.path("summary.md");
    let ci = |service| {
        let unset =
            ["GITHUB_ACTIONS", "GITHUB_EVENT_PATH", "CI_MERGE_REQUEST_SOURCE_BRANCH_SHA"].map(|name| (name, ""));
        let variables = [&unset[..], &[("GITHUB_STEP_SUMMARY", summary.to_str().unwrap()), (service, "true")]].concat();
        grade(&school.path("ann"), "ci --backend sim --out grades/ci", &variables).expect(1)
    };
    assert_has(ci("GITHUB_ACTIONS").line("::error"), &["file=labs/two/kernel.cu,line=3"]);
    assert_has(&school.read("summary.md"), &["**0 of 1 points**", "**1 of 1 points**"]);
    ci("GITLAB_CI");
    assert!(["sq", "two"].iter().all(|id| school.path("ann/grades/ci").join(id).join("junit.xml").is_file()));
    assert_eq!(json(&school.read("ann/grades/ci/code-quality.json"))[0]["location"]["path"], "labs/two/kernel.cu");
}
