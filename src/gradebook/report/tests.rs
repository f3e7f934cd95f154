use super::*;
use crate::gradebook::results::examples::*;
use crate::gradebook::results::{Action, Patch, PatchedRun};
use crate::model::evidence::{Location, Reason, Related, WarpAccess};
use crate::model::result::Status::{Failed, Passed, Pending, Unchecked};
use crate::model::result::{MeasuredRow, Measurements, Submission};
use std::fs;

fn line(line: u32) -> Option<Location> {
    Some(Location { file: "scan.cu".into(), line })
}

fn race(thread: u32) -> Finding {
    let mut race = Finding::error(Reason::Race, format!("thread {thread} reads `b`")).at(line(2)).hint("add a barrier");
    race.related.push(Related { at: line(3), by: None, message: "thread 0 writes it".into() });
    race
}

fn racy() -> Graded {
    let mut graded = graded("ann", Failed, Failed);
    for (criterion, thread) in graded.criteria.iter_mut().zip([1, 33]) {
        criterion.findings.push(race(thread));
        criterion.reproduce = Some("grade --seed 7".into());
    }
    Graded { provisional: true, ..graded }
}

/// The terminal text without styles, the Markdown and the HTML.
fn rendered(graded: &Graded, source: &Snapshot) -> [String; 3] {
    let (_folder, store) = store();
    let graded = store.save(graded, Some(source), None).unwrap();
    let reports = Reports::new(None).unwrap();
    let [terminal, markdown, html] = [Reports::terminal, Reports::markdown, Reports::html]
        .map(|render| render(&reports, &graded, Some(source)).unwrap());
    [anstream::adapter::strip_str(&terminal).to_string(), markdown, html]
}

#[test]
fn the_terminal_reads_like_a_compiler() {
    let expected = "\
scan.cu:2:1: error[race]: thread 1 reads `b`
2 | int b
scan.cu:3:1: note: thread 0 writes it
3 | int c;
  = hint: add a barrier
  = found in: small, large

04 Compact  ann  on simulated H100
     failed  small      0 / 4  scan.cu:2: summary of small
     failed  large      0 / 5  scan.cu:2: summary of large
    pending  essay      – / 1  summary of essay

0 of 10 points; 1 more to be decided by a marker
provisional: the simulator ran smaller cases; --full adds the real size
help: `grade explain wrong_output` says what this reason means, and what to try
reproduce: grade --seed 7
";
    assert_eq!(rendered(&racy(), &source())[0], expected);
    let alone = anstream::adapter::strip_str(&findings_text(&[race(1)], None)).to_string();
    assert!(alone.contains("scan.cu:3:1: note: thread 0 writes it"));
}

#[test]
fn every_medium_shows_a_shared_finding_once_with_both_sides() {
    for text in rendered(&racy(), &source()) {
        assert_eq!(text.matches("add a barrier").count(), 1, "{text}");
        for part in ["scan.cu:2", "scan.cu:3", " c;", "grade --seed 7", "rovisional"] {
            assert!(text.contains(part), "{part} in {text}");
        }
    }
}

#[test]
fn every_medium_folds_effects_under_their_cause_and_says_once_where_the_words_come_from() {
    let mut graded = racy();
    for (criterion, number) in graded.criteria.iter_mut().zip([1, 2]) {
        let effect =
            Finding::error(Reason::MemoryError, format!("stray write {number}")).at(line(1)).hint("misleading");
        criterion.findings.push(Finding { folded: true, ..effect });
        criterion.findings.iter_mut().for_each(|finding| finding.relayed = true);
    }
    let [terminal, markdown, html] = rendered(&graded, &source());
    for text in [&terminal, &markdown, &html] {
        let counts = ["stray write 1", "stray write 2", "inside the program"].map(|part| text.matches(part).count());
        assert_eq!(counts, [1, 0, 1], "{text}");
    }
    assert!(terminal.contains("  = may cause: scan.cu:1: stray write 1 †\n"), "{terminal}");
    assert!(!terminal.contains("misleading") && !markdown.contains("misleading"));
    assert!(html.split_once("<details").unwrap().1.contains("misleading"));
}

#[test]
fn more_of_the_same_takes_one_line_but_new_evidence_is_shown_in_full() {
    let mut graded = graded("ann", Failed, Failed);
    let wrong = |message| Finding::error(Reason::WrongOutput, message).at(line(1));
    graded.criteria[0].findings = vec![wrong("a wrong count"), wrong("a wrong value").detail("a table")];
    graded.criteria[1].findings = vec![wrong("another wrong value").detail("another table")];
    let [terminal, markdown, html] = rendered(&graded, &source());
    assert!(
        terminal.contains("| a table\n")
            && terminal.contains("\nscan.cu:1:1: error[wrong_output]: another wrong value\n\n"),
        "{terminal}"
    );
    assert!(
        !terminal.contains("another table") && markdown.contains("another table") && html.contains("another table")
    );
}

#[test]
fn trouble_is_shown_once_with_its_remedy() {
    for text in rendered(&graded("ann", Unchecked, Unchecked), &source()) {
        assert_eq!((text.matches("try later").count(), text.contains("9 more could not be checked")), (1, true));
    }
}

#[test]
fn lines_that_do_not_exist_and_endless_output_do_no_harm() {
    let mut graded = graded("ann", Failed, Passed);
    let endless = |at| Finding::error(Reason::Crash, "x").at(line(at)).detail("spam\n".repeat(100_000) + "last words");
    graded.criteria[0].findings = vec![endless(0), endless(4), endless(u32::MAX)];
    for text in rendered(&graded, &source()) {
        assert!(text.len() < 30_000 && text.contains("99941 more lines") && text.contains("last words"));
    }
}

#[test]
fn the_page_draws_banks_and_sweeps_beside_the_write_up() {
    let mut graded = racy();
    let offsets = (0..32).map(|lane| Some(lane * 8)).collect();
    graded.criteria[0].findings[0].access =
        Some(WarpAccess { bytes: 4, store: true, offsets, wavefronts: 2, ideal: 1 });
    let rows = [1.0, 2048.0].map(|value| MeasuredRow { label: "n".into(), values: vec![value] }).to_vec();
    let (title, method, label) = ("Sweep".into(), "ncu".into(), "stride".into());
    graded.criteria[1].measurements.push(Measurements {
        title,
        method,
        label,
        columns: vec!["ms".into()],
        rows,
        plot: true,
    });
    let [_, markdown, html] = rendered(&graded, &source());
    assert_eq!(
        ["<g class=\"waits\"", "<g class=\"served\"", "<circle"].map(|tag| html.matches(tag).count()),
        [16, 16, 2]
    );
    assert!(html.contains("It <em>works</em>.") && markdown.contains("| n | 2,048 |"));
}

const HOSTILE: &str =
    "::error::x <script>a</script> \"><b onclick=a> ![i](http://x/y) @all |\x1b[2J\u{202e}\n::stop::\n```\n##[error]";

#[test]
fn student_text_stays_text() {
    let mut graded = Graded { name: Some(HOSTILE.into()), notes: vec![HOSTILE.into()], ..racy() };
    let at = Location { file: HOSTILE.into(), line: 1 };
    graded.criteria[0].summary = format!("`{HOSTILE}`");
    graded.criteria[0].findings.push(Finding::error(Reason::Crash, HOSTILE).at(at).hint(HOSTILE).detail(HOSTILE));
    let source = snapshot(&[(HOSTILE, HOSTILE), ("README.md", HOSTILE)]);
    let reports = Reports::new(None).unwrap();
    let class = [Graded { student: HOSTILE.into(), ..graded.clone() }];
    for styled in [reports.terminal(&graded, Some(&source)).unwrap(), reports.terminal_class(&class).unwrap()] {
        assert!(!styled.contains("\x1b[2J") && !styled.contains('\u{202e}') && !styled.contains("##["), "{styled}");
        assert!(styled.lines().all(|line| !line.trim_start().starts_with("::")), "{styled}");
    }
    let [_, markdown, html] = rendered(&graded, &source);
    let mut as_shown = String::new();
    pulldown_cmark::html::push_html(&mut as_shown, pulldown_cmark::Parser::new(&markdown));
    for page in [html, as_shown] {
        assert!(["<script", "<b onclick", "<img", "\x1b", "\u{202e}"].iter().all(|bad| !page.contains(bad)), "{page}");
    }
}

fn document(file: &str, text: &str) -> String {
    let mut source = snapshot(&[(file, text), ("Plots/my plot.svg", "<svg onload='a()'/>")]);
    source.files.insert("doc/a.png".into(), b"\x89PNG".to_vec());
    let mut graded = graded("ann", Passed, Passed);
    graded.write_up.as_mut().unwrap().files = vec![file.into()];
    Document::all(&graded, &source).remove(0).html
}

#[test]
fn a_write_up_shows_its_own_pictures_and_loads_no_others() {
    let text = "![a](./a.png) ![b](..\\plots/my%20plot.svg)\n\n<p align=center><img width=9 src='/doc/a.png' onerror=a()></p>\n\n\
        ![c](https://example.org/c.png) [d](javascript:a()) [e](https://example.org)";
    let html = document("doc/README.md", text);
    assert_eq!(html.matches("<img src=\"data:image/").count(), 3, "{html}");
    assert!(
        html.contains("picture not shown: https://example.org/c.png") && html.contains("href=\"https://example.org\"")
    );
    assert!(["onerror", "onload", "javascript"].iter().all(|bad| !html.contains(bad)), "{html}");
}

#[test]
fn a_notebook_shows_prose_code_and_outputs() {
    let notebook = r##"{"cells": [
        {"cell_type": "markdown", "source": ["# Title\n", "![](attachment:p)"], "attachments": {"p": {"image/png": "iVBORw=="}}},
        {"cell_type": "code", "source": "a < b", "outputs": [{"text": ["3 ms"]}, {"data": {"image/png": "iVBORw==\n"}},
            {"data": {"text/html": "<script>a()</script>"}}]}]}"##;
    let html = document("lab.ipynb", notebook);
    assert!(["<h1>Title</h1>", "a &lt; b", "3 ms"].iter().all(|part| html.contains(part)), "{html}");
    assert_eq!((html.matches("<img").count(), html.contains("script")), (2, false));
    assert!(document("lab.ipynb", r#"{"cells": [7]}"#).starts_with("<pre"), "what is no notebook is shown as text");
}

#[test]
fn the_report_shows_the_hand_in_with_and_without_its_patch() {
    let (_folder, store) = store();
    store.save(&racy(), Some(&source()), None).unwrap();
    let diff = "--- scan.cu\n+++ scan.cu\n@@ -1,2 +1,2 @@\n int a;\n-int b\n+int mended;\n".to_owned();
    let patch = Patch { diff: diff.clone(), deduction: 1.0, comment: None };
    store.mark("ann", "tom", None, vec![Action::Patch(patch)]).unwrap();
    let run = PatchedRun::new(diff, Graded { findings: vec![race(1)], ..graded("ann", Passed, Passed) });
    let result = store.save_patched(&racy(), Some(run), Some(&source()), None).unwrap();
    Reports::new(None).unwrap().write_student(&store, &result, None).unwrap();
    let markdown = fs::read_to_string(store.out().join("ann/report.md")).unwrap();
    for part in ["**8 of 10 points**", "| small | passed |", "| small | failed |", "+int mended;", "> 2 | int mended;"]
    {
        assert!(markdown.contains(part), "{part} in {markdown}");
    }
}

#[test]
fn the_class_files_never_give_a_silent_zero() {
    let (_folder, store) = store();
    let submission = Some(Submission { days_late: 1, penalty_points: 1.0, ..Submission::default() });
    let mut silent = Graded { digest: None, ..graded("silent", Failed, Failed) };
    silent.criteria[0].reason = Some(Reason::NotAttempted);
    for graded in [
        Graded { name: Some("=1+1".into()), submission, ..graded("007", Passed, Failed) },
        graded("busy", Unchecked, Unchecked),
        graded("other #?", Pending, Pending),
        silent,
    ] {
        store.save(&graded, None, None).unwrap();
    }
    store.mark("007", "tom", None, mark("essay", 0.5)).unwrap();
    Reports::new(None).unwrap().write_class(&store).unwrap();
    let expected = "\
id,name,points,max_points,pending_points,unchecked_points,status,small,large,essay,deductions,days_late,team,commit
007,'=1+1,3.5,10,0,0,late,4,0,0.5,1,1,,
busy,,,10,1,9,unchecked; pending,unchecked,unchecked,pending,0,0,,
other #?,,,10,10,0,pending,pending,pending,pending,0,0,,
silent,,0,10,1,0,missing,0,0,pending,0,0,,
";
    assert_eq!(fs::read_to_string(store.out().join("gradebook.csv")).unwrap(), expected);
    let index = fs::read_to_string(store.out().join("index.html")).unwrap();
    for part in ["./other%20%23%3F/report.html", "<b>wrong output</b>", "<b>missing</b>", "<b>late</b>", "try later"] {
        assert!(index.contains(part), "{part}");
    }
}

#[test]
fn a_courses_template_wins_and_its_mistakes_name_the_line() {
    let folder = tempfile::tempdir().unwrap();
    let with = |template: &str| {
        fs::write(folder.path().join("report.md.tera"), template).unwrap();
        Reports::new(Some(folder.path()))?.markdown(&Graded { name: Some("*A*".into()), ..racy() }, None)
    };
    assert_eq!(with("Dear {{ report.name }}").unwrap(), "Dear \\*A\\*");
    for broken in ["\n{{ report.nmae }}", "\n{% if %}"] {
        assert!(matches!(with(broken), Err(Error::Usage(text)) if text.contains("report.md:2")), "{:?}", with(broken));
    }
}
