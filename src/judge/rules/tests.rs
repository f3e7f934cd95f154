use super::RULES;
use crate::assignment::Catalog;
use crate::model::evidence::{Action, Event, Evidence, Stream};
use crate::util::scratch::Scratch;
use std::collections::BTreeSet;

const MANUAL: &str = "manual = true";
const AUTOMATIC: &str = "part = 'all_blocks'";

/// The evidence of a call that makes one launch, for the tests of single rules.
pub fn one_launch(grid: [u32; 3], block: [u32; 3]) -> Evidence {
    let (stream, kernel, pointers) = (Stream::LEGACY, "k".into(), Vec::new());
    let action = Action::Launch { stream, kernel, grid, block, dynamic_shared_bytes: 0, pointers, is_parent: false };
    Evidence { timeline: vec![Event { host_thread: 0, at: None, action }], ..Evidence::default() }
}

/// The keys of the rules of a criterion for assignment 04 whose `lines` begin at line 7, or the complaint about it.
fn read(kind: &str, lines: &str) -> Result<Vec<&'static str>, String> {
    let folder = Scratch::new().unwrap();
    std::fs::create_dir(folder.path().join("rubrics")).unwrap();
    let rubric = format!("version = 1\n[[criterion]]\nid = 'a'\ntitle = 'A'\npoints = 1\n{kind}\n{lines}\n");
    std::fs::write(folder.path().join("rubrics/04.toml"), rubric).unwrap();
    let assignment = Catalog::open(folder.path(), RULES).unwrap().assignment("04").map_err(|it| it.to_string())?;
    Ok(assignment.plan.criteria[0].rules.iter().map(|(key, _)| *key).collect())
}

#[test]
fn every_rule_has_a_key_of_its_own_that_a_manual_criterion_refuses() {
    assert_eq!(BTreeSet::from_iter(RULES.iter().map(|key| key.name())).len(), RULES.len());
    for key in RULES {
        let complaint = read(MANUAL, key.example).unwrap_err();
        assert!(complaint.contains("04.toml:6: a manual criterion has no automatic rules"), "{complaint}");
    }
}

#[test]
fn a_misspelt_key_is_refused_with_the_right_one() {
    for name in RULES.iter().map(|key| key.name()) {
        let complaint = read(AUTOMATIC, &format!("{name}x = true")).unwrap_err();
        assert!(complaint.contains(&format!("04.toml:7: unknown key `{name}x`")), "{complaint}");
        assert!(complaint.contains(&format!("did you mean `{name}`?")), "{complaint}");
    }
    let complaint = read(AUTOMATIC, "show = [{ name = 'a', figure = 'threads', speedx = 1 }]").unwrap_err();
    assert!(complaint.contains("use one of name, figure") && !complaint.contains("on_gpu"), "{complaint}");
}

#[test]
fn a_mistake_in_a_rule_has_its_line() {
    let mistakes = [
        ("on_gpu = 'yes'", 7, "expected a boolean"),
        ("blocks = false", 7, "wanted string or table"),
        ("[criterion.speed]\npass = 1\nfial = 2", 9, "did you mean `fail`?"),
        ("[criterion.bank_conflicts]\npass = 1", 7, "`fail` is missing"),
        ("[criterion.require]\nname = 'a'", 7, "[[...]]"),
        ("[[criterion.require]]\nname = 'a'\nmax = 1\nfigure = 'shufles'", 10, "did you mean `shuffles`?"),
        ("overlap = true", 7, "only a part with `runs`"),
    ];
    for (lines, line, words) in mistakes {
        let complaint = read(AUTOMATIC, lines).unwrap_err();
        assert!(complaint.contains(&format!("04.toml:{line}: ")) && complaint.contains(words), "{complaint}");
    }
}

#[test]
fn rules_apply_in_the_order_of_the_list_unless_they_are_off() {
    assert_eq!(read(AUTOMATIC, "no_leaks = true\nparallel = false\non_gpu = true"), Ok(vec!["on_gpu", "no_leaks"]));
    assert_eq!(read(MANUAL, "overlap = false\nrequire = []"), Ok(vec![]));
}
