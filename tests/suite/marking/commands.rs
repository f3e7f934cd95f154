use super::{CODE, Class};
use std::process::Stdio;

fn mark<'a>(student: &'a str, criterion: &'a str, points: &'a str) -> Vec<&'a str> {
    vec!["mark", "--student", student, "--criterion", criterion, "--points", points]
}

#[test]
#[ignore = "slow"]
fn a_mark_reaches_every_file_and_the_history() {
    let class = Class::new();
    class.succeed(&[mark("ann", "essay", "0,5"), vec!["--comment", "no conclusion"]].concat());
    assert_eq!(class.result("ann").points, 6.5);
    assert!(class.read("gradebook.csv").contains("ann,ANN,6.5,10,0,0,final,6,0,0.5"));
    assert!(["ann/report.md", "ann/report.html"].iter().all(|report| class.read(report).contains("no conclusion")));
    class.succeed(&["mark", "--student", "ann", "--write-up", "apply", "--by", "Eve"]);
    let history = class.succeed(&["mark", "--student", "ann"]);
    for part in ["Tom gave 0.5 for essay: no conclusion", "Eve applied the write-up rule", "ann: 0 of 10 points"] {
        assert!(history.contains(part), "{history}");
    }
}

#[test]
fn wrong_usage_says_why_and_changes_nothing() {
    let class = Class::new();
    let before = class.read("gradebook.csv");
    for (arguments, complaint) in [
        (mark("ann", "essay", "2"), "between 0 and 1"),
        (mark("ann", "essay", "-1"), "between 0 and 1"),
        (mark("ann", "essay", "NaN"), "not a number"),
        (mark("ann", "esay", "1"), "the criteria are right, fast, essay"),
        (mark("anne", "essay", "1"), "the nearest id is \"ann\""),
        (vec!["mark", "--student", "ann", "--points", "1"], "--criterion"),
        (vec!["mark", "--student", "ann", "--patch", "out/gradebook.csv", "--deduction", "1"], "the patch"),
        (vec!["release"], "marks are pending: ann, bob, c y#"),
        (vec!["export", "--format", "moodle", "--worksheet", "absent.csv"], "cannot read absent.csv"),
    ] {
        let (status, _, errors) = class.run(&arguments);
        assert!(status == 2 && errors.contains(complaint), "{arguments:?}: {status} {errors}");
    }
    assert_eq!(class.read("gradebook.csv"), before);
}

#[test]
fn a_write_that_fails_halfway_leaves_every_file_whole() {
    let class = Class::new();
    // The mark fits under the limit on a file's size, and result.json does not.
    let script = "trap '' XFSZ; ulimit -f 1; exec \"$0\" mark --out out --student ann --criterion essay --points 1";
    let mut cramped = std::process::Command::new("sh");
    let output =
        cramped.current_dir(class.folder.path()).args(["-c", script, env!("CARGO_BIN_EXE_grade")]).output().unwrap();
    assert_eq!(output.status.code(), Some(3));
    assert!(String::from_utf8_lossy(&output.stderr).contains("free space"));
    assert_eq!(class.result("ann").points, 6.0);
    assert!(class.succeed(&["export", "--format", "csv"]).contains("ann,ANN,7,"));
    class.succeed(&mark("ann", "essay", "1"));
    assert_eq!(class.result("ann").points, 7.0);
}

#[test]
fn markers_in_several_processes_lose_nothing() {
    let class = Class::new();
    let marks =
        ["ann", "bob", "c y#"].map(|id| [mark(id, "essay", "1"), mark(id, "right", "5"), mark(id, "fast", "2")]);
    let spawn = |arguments: &Vec<&str>| class.command(arguments).stdout(Stdio::null()).spawn().unwrap();
    for mut marker in marks.iter().flatten().map(spawn).collect::<Vec<_>>() {
        assert!(marker.wait().unwrap().success());
    }
    assert_eq!(class.read("gradebook.csv").matches(",8,10,0,0,final,5,2,1,").count(), 3);
    assert!(class.read("bob/report.md").contains("**8 of 10 points**"));
}

#[test]
fn a_release_freezes_points_until_a_change_has_a_reason() {
    let class = Class::new();
    for student in ["ann", "bob", "c y#"] {
        class.succeed(&mark(student, "essay", "0"));
    }
    class.store.seed("04", Some(7), None).unwrap();
    class.succeed(&["release", "--moodle-zip", "feedback.zip"]);
    let own = class.read("_release/ann/report.html") + &class.read("_release/ann/report.md");
    assert!(own.contains("--seed 7") && !own.contains("BOB") && !own.contains("/home/teacher"));
    let archive = zip::ZipArchive::new(std::fs::File::open(class.folder.path().join("feedback.zip")).unwrap()).unwrap();
    assert!(archive.index_for_name("ANN_ann_assignsubmission_file_report.html").is_some());

    class.save("ann", true, CODE);
    class.succeed(&mark("ann", "essay", "1"));
    let preview = class.succeed(&["release"]);
    assert!(preview.starts_with("ann: 6 -> 10 points; fast 0 / 3 -> 3 / 3; essay 0 / 1 -> 1 / 1\n"), "{preview}");
    let (_, table, warnings) = class.run(&["export", "--format", "csv"]);
    assert!(table.contains("ann,ANN,,") && warnings.contains("changed since the release"), "{table}{warnings}");
    assert_eq!(class.result("ann").points, 6.0);

    class.succeed(&["release", "--reason", "the limit was wrong"]);
    assert_eq!(class.result("ann").points, 10.0);
    assert!(class.read("_release/ann/report.md").contains("from 6 to 10 points"));
    assert!(class.succeed(&["mark", "--student", "ann"]).contains("from 6 to 10: the limit was wrong"));
}

#[test]
fn every_format_goes_to_standard_output_with_warnings_beside_it() {
    let class = Class::new();
    let starts = [
        ("csv", "id,name,points"),
        ("canvas", "Student,ID"),
        ("moodle", "Identifier,"),
        ("gradescope", "{"),
        ("classroom50", "{"),
        ("junit", "<?xml"),
    ];
    for (format, start) in starts {
        let (status, out, warnings) = class.run(&["export", "--format", format, "--student", "bob"]);
        assert!(status == 0 && out.starts_with(start) && warnings.contains("pending"), "{format}: {out}{warnings}");
    }
}

#[test]
fn similar_finds_classmates_shipped_samples_and_earlier_years() {
    let class = Class::new();
    let samples = grade::internals::assignment::Catalog::built_in(grade::internals::judge::RULES)
        .assignment("04")
        .unwrap()
        .samples;
    let (name, sample) = samples.iter().find(|(_, sample)| sample.files.contains_key("compact.cu")).unwrap();
    class.save("bob", true, &sample.text("compact.cu").unwrap());
    let earlier = class.folder.path().join("2025/dan");
    std::fs::create_dir_all(&earlier).unwrap();
    std::fs::write(earlier.join("old.cu"), CODE.replace("tile", "buffer")).unwrap();
    let before = class.read("gradebook.csv");

    let table = class.succeed(&["similar", "--earlier", "2025", "--html", "out/similar.html"]);
    assert!(
        table.starts_with("student_a,student_b,score,share_of_a,share_of_b,fingerprints\nann,c y#,1.000,"),
        "{table}"
    );
    assert!(table.contains("ann,2025/dan,1.000") && table.contains(&format!("bob,sample/{name},1.000")), "{table}");
    assert!(class.read("similar.html").contains("ann and c y#"));
    assert!(!class.succeed(&["similar", "--given", "2025/dan"]).contains("ann,"));
    assert_eq!(class.read("gradebook.csv"), before);
}
