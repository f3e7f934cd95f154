//! Downloads from learning management systems.

use super::*;
use crate::classes::kit::{assert_has, names, selection, zipped};
use crate::gate::{RIGHT, WRONG};
use grade::internals::intake::source;

/// Each hand-in as `id kind (name): files`, which must be the same for the zip and the unpacked folder.
fn read(files: &[(&str, &str)]) -> Vec<String> {
    let root = tempfile::tempdir().unwrap();
    std::fs::write(root.path().join("class.zip"), zipped(files)).unwrap();
    crate::classes::kit::write(&root.path().join("class"), files);
    let selection = selection(root.path());
    let describe = |one: source::HandIn| {
        let files = source::fetch(&one, &selection).map_or_else(|_| "unchecked".into(), |files| names(&files));
        let kind = one.identity.map_or("Plain".into(), |identity| format!("{:?}", identity.kind));
        format!("{} {kind} ({}): {files}", one.id, one.name.unwrap_or_default())
    };
    let [packed, unpacked] = ["class.zip", "class"].map(|class| {
        let entries = source::Entries::read(&root.path().join(class), &selection.out).unwrap();
        assert_eq!(entries.left_out, [""; 0]);
        Vec::from_iter(entries.hand_ins.into_iter().map(describe))
    });
    assert_eq!(packed, unpacked);
    packed
}

fn graded(files: &[(&str, Vec<u8>)]) -> Course {
    let course = Course::new();
    put(&course, "download.zip", zipped(files));
    course.grade("--class download.zip");
    course
}

#[test]
#[ignore = "slow"]
fn canvas_renames_and_anonymous_names_cost_nothing() {
    let named = graded(&[
        ("ngana_12_502_work.tar-1.gz", tarball("kernel.cu", RIGHT)),
        ("roeben_13_503_kernel", RIGHT.into()),
        ("valecy_14_link.html", "<a href=\"https://example.test/work\">Here</a>".into()),
    ]);
    assert_eq!(outcomes(&named), "12=4 13=4 14=unchecked");
    let anonymous = graded(&[
        ("anon_Xy3Kq_501_kernel.cu", format!("#include \"own.h\"\n{RIGHT}").into()),
        ("anon_Xy3Kq_502_own.h", "#pragma once\n".into()),
        ("LATE_anon_7bQ2m_503_kernel.cu", RIGHT.into()),
    ]);
    assert_eq!(outcomes(&anonymous), "7bQ2m=4 Xy3Kq=4");
    assert_has(&report(&anonymous, "7bQ2m"), &["marks this hand-in as late"]);
}

#[test]
#[ignore = "slow"]
fn the_last_attempt_in_blackboard_and_brightspace_counts() {
    let blackboard = graded(&[
        ("Lab 1_s01_attempt_2027-01-14-09-00-00_first.cu", WRONG.into()),
        ("Lab 1_s01_attempt_2027-01-15-21-03-11_second.cu", RIGHT.into()),
        ("Lab 1_s01_attempt_2027-01-15-21-03-11.txt", "Name: Ana Ng (s01)\r\nAssignment: Lab 1\r\n".into()),
    ]);
    assert_eq!((&*outcomes(&blackboard), &blackboard.result("s01")["name"]), ("s01=4", &"Ana Ng".into()));
    let brightspace = graded(&[
        ("71-900 - Ana Ng - Jan 15, 2027 903 AM/kernel.cu", RIGHT.into()),
        ("71-900 - Ana Ng - Jan 15, 2027 1215 PM/kernel.cu", WRONG.into()),
        ("index.html", Vec::new()),
    ]);
    assert_eq!(outcomes(&brightspace), "71=0");
}

#[test]
fn blackboard_usernames_may_hold_underscores_and_receipts_are_no_write_up() {
    let with_receipts = read(&[
        ("Lab_1_cs_ana_attempt_2027-01-15-21-03-11_my_scan.cu", "a"),
        ("Lab_1_cs_ana_attempt_2027-01-15-21-03-11.txt", "Name: Ana Ng (cs_ana)\n"),
        ("Lab_1_cs_ben_attempt_2027-01-15-21-04-00.txt", "Name: Ben Roe (cs_ben)\n"),
    ]);
    let expected = ["cs_ana BlackboardUsername (Ana Ng): my_scan.cu", "cs_ben BlackboardUsername (Ben Roe): unchecked"];
    assert_eq!(with_receipts, expected);
    let without =
        read(&[("L_1_a_b_Versuch_2027-01-15-21-03-11_a.cu", "a"), ("L_1_c_Versuch_2027-01-15-21-03-11_a.cu", "a")]);
    assert_eq!(without, ["a_b BlackboardUsername (): a.cu", "c BlackboardUsername (): a.cu"]);
}

#[test]
fn brightspace_attempts_add_up_in_the_order_of_their_dates() {
    let hand_ins = read(&[
        ("71-900 - Mary-Ann Ng - Dec 31, 2026 1159 PM - a - first.cu", "a"),
        ("71-900 - Mary-Ann Ng - Jan 2, 2027 100 AM - second.cu", "a"),
        ("71-900 - Mary-Ann Ng - Jan 10, 2027 100 AM - report.md", "a"),
        ("72-900 - N0123456 - Ben Roe- 9 January 2027 2310 - b.cu", "a"),
        ("72-900 - N0123456 - Ben Roe- 10 January 2027 905 - c.cu", "a"),
        ("73-900 - Cy Vale - 3 févr. 2027 1015/a.cu", "a"),
        ("74-900 - Dee Lund - 3 févr. 2027 1015/a.cu", "a"),
        ("74-900 - Dee Lund - 28 janv. 2027 1015/a.cu", "a"),
        ("index.html", ""),
    ]);
    let expected = [
        "71 Brightspace (Mary-Ann Ng): previous/a - first.cu report.md second.cu",
        "72 Brightspace (Ben Roe): c.cu previous/b.cu",
        "73 Brightspace (Cy Vale): a.cu",
        "74 Brightspace (Dee Lund): unchecked",
    ];
    assert_eq!(hand_ins, expected);
}

#[test]
fn each_id_says_what_kind_it_is() {
    let kinds = |entries: &[&str]| {
        let hand_ins = read(&Vec::from_iter(entries.iter().map(|entry| (*entry, "a"))));
        Vec::from_iter(hand_ins.iter().map(|one| one.split(':').next().unwrap())).join(", ")
    };
    assert_eq!(kinds(&["ngana_11_501_a.cu"]), "11 CanvasUser (ngana)");
    let anonymous = ["anon_12345_1_a.cu", "anon_AbCde_2_a.cu", "anon_abcde_3_a.cu"];
    assert_eq!(kinds(&anonymous), "12345 CanvasAnonymous (), AbCde CanvasAnonymous (), abcde-2 CanvasAnonymous ()");
    assert_eq!(kinds(&["Team A_7_assignsubmission_file/a.cu"]), "7 MoodleParticipantOrGroup (Team A)");
    assert_eq!(kinds(&["Team A-Ana Ng_7_assignsubmission_file_/a.cu"]), "7 MoodleParticipant (Team A-Ana Ng)");
    let blind = ["Participant_7_assignsubmission_file/a.cu", "Participant_8_assignsubmission_file/a.cu"];
    assert_eq!(kinds(&blind), "7 MoodleParticipant (Participant), 8 MoodleParticipant (Participant)");
    let groups = ["Team A_7_assignsubmission_file/a.cu", "Default group_assignsubmission_file/a.cu"];
    assert_eq!(kinds(&groups), "7 MoodleGroup (Team A), Default group MoodleGroup (Default group)");
    assert_eq!(kinds(&["ana.cu", "ana/a.cu", "ben.cu"]), "ana Repeated (), ana-2 Repeated (), ben Plain ()");
}
