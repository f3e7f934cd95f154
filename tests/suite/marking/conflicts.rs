//! Two markers at one student, and a server that goes away.

use super::Class;
use super::client::{Marker, between, choosing};
use grade::internals::gradebook::results::{Action, Store};
use grade::internals::model::result::Open;
use std::sync::Barrier;

#[test]
fn a_stale_page_replaces_nothing_until_its_marker_chooses() {
    let class = Class::new();
    let (tom, eve) = (Marker::new(&class, "Tom"), Marker::new(&class, "Eve"));
    assert_eq!(eve.save("ann", "points.essay=1&comment.essay=thorough&rule=waive&remark=well+done").0, 303);

    let stale = "points.essay=0.5&rule=apply&remark=see+me&points.fast=2";
    let (status, page) = tom.save("ann", stale);
    assert_eq!(status, 409);
    for told in ["<b>Eve</b> gave 1 for essay: thorough", "<b>Eve</b> waived", "<b>Eve</b> commented: well done"] {
        assert!(page.contains(told), "{told}");
    }
    let result = class.result("ann");
    assert_eq!((result.points, result.scoring.comment.as_deref()), (9.0, Some("well done")), "only `fast` is saved");
    assert!(tom.get("/?student=ann").contains(">see me</textarea>"), "what is not saved is a draft");

    // A choice is about what was shown, and Eve has gone on since.
    assert_eq!(eve.save("ann", "was.points.essay=1&points.essay=0.75&was.comment.essay=thorough").0, 303);
    let choices = choosing(&page, "theirs");
    let (status, page) = tom.save("ann", &format!("{stale}{choices}"));
    assert!(status == 409 && page.contains("<b>Eve</b> gave 0.75") && !page.contains("<b>Eve</b> waived"));
    assert_eq!(tom.save("ann", &format!("{stale}{choices}{}", choosing(&page, "mine"))).0, 303);
    let result = class.result("ann");
    let essay = &result.scoring.marks["essay"];
    assert_eq!((result.points, essay.by.as_str(), essay.comment.as_deref()), (8.5, "Tom", Some("thorough")));

    let page = tom.save("ann", "remark=see+me").1;
    assert_eq!(tom.save("ann", &format!("remark=see+me{}", choosing(&page, "both"))).0, 303);
    assert_eq!(class.result("ann").scoring.comment.unwrap(), "well done\nsee me");
}

#[test]
fn a_stale_removal_or_confirmation_undoes_nothing_and_agreement_is_no_conflict() {
    let class = Class::new();
    let tom = Marker::new(&class, "Tom");
    class.mark("--student ann --criterion essay --points 1 --by Eve");
    assert_eq!(tom.save("ann", "was.points.essay=0.5&points.essay=").0, 409);
    assert_eq!(tom.save("ann", "was.points.essay=0.5&points.essay=0.5&comment.essay=short").0, 409);
    assert_eq!(tom.save("ann", "was.points.essay=0.5&points.essay=0.5&confirm.essay=on").0, 303);
    assert_eq!(tom.save("ann", "points.essay=1,0").0, 303);
    assert_eq!((class.result("ann").points, class.store.history("ann").unwrap().len()), (7.0, 1));
    assert!(class.mark("--student ann --criterion essay --points 0").contains("before that, Eve gave 1 for essay"));
}

#[test]
#[ignore = "slow"]
fn two_markers_who_save_at_once_200_times_lose_nothing() {
    let class = Class::new();
    let students = ["ann", "bob", "c y#", "dan"];
    class.save("dan", false, super::CODE);
    let barrier = Barrier::new(2);
    // In each round both change the comment on a line of their own, and both change the one mark from what it was.
    let mark = |marker: Marker, name: &'static str, line: u32| {
        let round = |round: usize| {
            let student = students[round % students.len()];
            let was = class.store.latest(student).unwrap().scoring;
            let on_line = was.line_comments.iter().find(|it| it.line == line).map_or("", |it| &it.text);
            let (points, essay) = was.marks.get("essay").map_or(("", ""), |it| ("1", it.comment.as_deref().unwrap()));
            let form = format!(
                "was.line.scan.cu:{line}={on_line}&line.scan.cu:{line}={name}{round}\
                 &was.points.essay={points}&points.essay=1&was.comment.essay={essay}&comment.essay={name}{round}"
            );
            barrier.wait();
            let (status, page) = marker.save(&student.replace(' ', "+").replace('#', "%23"), &form);
            barrier.wait();
            (status, between(&page, "<span class=\"remark\"><b>", " <span").into_iter().next())
        };
        Vec::from_iter((0..200).map(round))
    };
    let (tom, eve) = (Marker::new(&class, "Tom"), Marker::new(&class, "Eve"));
    let (toms, eves) = std::thread::scope(|scope| {
        let toms = scope.spawn(|| mark(tom, "Tom", 1));
        let eves = mark(eve, "Eve", 2);
        (toms.join().unwrap(), eves)
    });
    let histories = students.map(|student| class.store.history(student).unwrap());
    for (round, answers) in toms.into_iter().zip(eves).enumerate() {
        let (winner, told) = match answers {
            ((303, None), (409, Some(told))) => ("Tom", told),
            ((409, Some(told)), (303, None)) => ("Eve", told),
            other => panic!("round {round}: {other:?}"),
        };
        assert_eq!(told, format!("{winner}</b> gave 1 for essay: {winner}{round}"));
        let written = histories[round % 4][round / 4 * 3..][..3].iter().map(|entry| entry.action.to_string());
        let mut written = Vec::from_iter(written);
        written.sort();
        let lines = [format!("commented on scan.cu:1: Tom{round}"), format!("commented on scan.cu:2: Eve{round}")];
        assert_eq!(written, [&lines[..], &[format!("gave 1 for essay: {winner}{round}")]].concat());
    }
    assert_eq!(histories.map(|history| history.len()), [150; 4]);
    assert!(["Tom199", "Eve199"].iter().all(|last| class.read("dan/report.md").contains(last)));
}

#[test]
fn marks_of_two_clones_merge_and_a_disagreement_is_not_final() {
    let (class, clone) = (Class::new(), Class::new());
    let give = |store: &Store, student, by, points| {
        let mark = Action::Mark { criterion: "essay".into(), points, comment: None };
        store.mark(student, by, None, vec![mark]).unwrap();
    };
    give(&clone.store, "ann", "Eve", 1.0);
    give(&clone.store, "bob", "Eve", 1.0);
    clone.mark("--criterion fast --add-item Nearly --points -1 --by Eve");
    clone.mark("--student bob --item Nearly --by Eve");
    give(&class.store, "ann", "Tom", 0.5);
    give(&class.store, "bob", "Tom", 1.0);
    for file in walkdir::WalkDir::new(clone.store.out()).into_iter().flatten().filter(|it| it.path().is_file()) {
        let path = file.path().strip_prefix(clone.store.out()).unwrap();
        if path.iter().any(|part| part == "marks" || part == "items") {
            let here = class.store.out().join(path);
            assert!(!here.exists(), "git would have to choose between two {path:?}");
            std::fs::create_dir_all(here.parent().unwrap()).unwrap();
            std::fs::copy(file.path(), here).unwrap();
        }
    }
    let standing = |student| class.store.get(student).map(|it| (it.points, it.scoring.open)).unwrap();
    assert_eq!([standing("ann"), standing("bob")], [(6.5, vec![Open::Disputed]), (9.0, vec![])]);
    let tom = Marker::new(&class, "Tom");
    assert!(tom.get("/").contains("In another copy of the folder, Eve gave 1 for essay"));
    assert_eq!(tom.save("ann", "was.points.essay=0.5&points.essay=0.5&confirm.essay=on").0, 303);
    assert_eq!(standing("ann"), (6.5, vec![]));
}

#[test]
fn a_draft_is_its_markers_own_and_outlives_the_server() {
    let class = Class::new();
    let tom = Marker::new(&class, "Tom");
    assert_eq!(tom.post("/draft?student=bob", "points.essay=0.5&comment.essay=half+a+thought&typed_at=2").0, 204);
    assert_eq!(tom.post("/draft?student=bob", "comment.essay=ha&typed_at=1").0, 204);
    let old = tom.url.clone();
    drop(tom);
    class.mark("--student bob --criterion fast --points 2 --by Eve");

    let tom = Marker::new(&class, "Tom");
    assert_ne!(tom.url.split_once('?').unwrap().1, old.split_once('?').unwrap().1, "a token is never used again");
    let page = tom.get("/");
    assert!(page.contains(">half a thought</textarea>") && page.contains("name=\"points.fast\" value=\"2\""));
    assert!(!Marker::new(&class, "Eve").get("/?student=bob").contains("half a thought"));
    assert_eq!(tom.save("bob", "points.essay=0.5&go=discard").0, 303);
    assert!(!tom.get("/?student=bob").contains("half a thought"));
    assert_eq!(class.result("bob").points, 8.0);
}
