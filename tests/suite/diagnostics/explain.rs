//! `grade explain`. That every reason and status has a text is a unit test.

use crate::classes::kit::{Ran, assert_has, grade};

fn explain(words: &str) -> Ran {
    grade(&std::env::temp_dir(), &format!("explain {words}"), &[])
}

#[test]
fn a_name_is_taken_as_a_report_or_a_person_spells_it() {
    for (name, spellings) in [("race", ["RACE", "'error[race]'"]), ("needs gpu", ["needs GPU", "needs-gpu"])] {
        for spelling in spellings {
            assert!(explain(spelling).expect(0).out.starts_with(&format!("{name}: ")), "{spelling}");
        }
    }
}

#[test]
fn a_near_miss_gets_a_suggestion_and_a_far_one_none() {
    for (asked, meant) in [("rcae", "race"), ("uninitialized", "uninitialised"), ("bank", "bank_conflicts")] {
        assert_has(&explain(asked).expect(2).err, &[&format!("did you mean `{meant}`?")]);
    }
    assert!(!explain("zebra").expect(2).err.contains("did you mean"));
}

#[test]
fn every_status_of_the_manual_is_listed() {
    let (list, page) = (explain("").expect(0).out, include_str!("../../../docs/final-grades.md"));
    let mut statuses = Vec::new();
    for table in page.split("\n\n").filter(|part| part.to_lowercase().replace('`', "").starts_with("| status")) {
        let cells = table.lines().skip(2).map(|row| row.split('|').nth(1).unwrap());
        statuses.extend(cells.flat_map(|cell| cell.split('`').skip(1).step_by(2)));
    }
    assert!(statuses.len() > 30, "{statuses:?}");
    statuses.iter().for_each(|status| assert_has(&list, &[&format!("\n  {status}  ")]));
}
