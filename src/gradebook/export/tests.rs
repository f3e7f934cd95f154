use super::*;
use crate::gradebook::results::ClassSource;
use crate::gradebook::results::examples::*;
use crate::model::evidence::{Finding, Location, Reason};
use crate::model::result::Status::{Failed, Passed, Unchecked};
use serde_json::{Value, json};

/// `17` has 4.5 points, `bob` awaits a mark with 9, and `cy` could not be checked.
fn class() -> (tempfile::TempDir, Store) {
    let (folder, store) = store();
    let mut zoe = Graded { name: Some("Zoë Ng".into()), ..graded("17", Passed, Failed) };
    let at = Location { file: "scan.cu".into(), line: 2 };
    zoe.criteria[1].findings.push(Finding::error(Reason::WrongOutput, "<b>]]>\u{1}\u{ffff}").at(at));
    zoe.criteria[1].summary = "printed <b>".into();
    for graded in [zoe, graded("bob", Passed, Passed), graded("cy", Passed, Unchecked)] {
        store.save(&graded, Some(&source()), None).unwrap();
    }
    store.mark("17", "tom", None, mark("essay", 0.5)).unwrap();
    (folder, store)
}

/// The export of [`class`], and its warnings.
pub fn run(format: Format, options: Options) -> Result<(String, String), Error> {
    let done = export(&class().1, format, &options)?;
    Ok((String::from_utf8(done.bytes).unwrap(), done.warnings.join("\n")))
}

fn with(worksheet: &str) -> Options {
    Options { worksheet: Some(Table::parse(worksheet.as_bytes()).unwrap()), ..Options::default() }
}

fn json_for(format: Format, student: &str) -> (Value, Exit) {
    let done = export(&class().1, format, &Options { student: Some(student.into()), ..Options::default() }).unwrap();
    (serde_json::from_slice(&done.bytes).unwrap(), done.exit)
}

#[test]
fn canvas_gets_no_grade_for_undecided_work() {
    let (text, warnings) = run(canvas::FORMAT, Options::default()).unwrap();
    let head =
        "Student,ID,SIS User ID,SIS Login ID,Section,04 Compact\nPoints Possible,,,,,10\nZoë Ng (17),,17,17,,4.5\n";
    assert_eq!(text, head);
    for part in ["no fault of the hand-in: cy;", "marks are pending: bob, cy; mark them with `grade serve"] {
        assert!(warnings.contains(part), "{warnings}");
    }
    let (text, _) = run(canvas::FORMAT, Options { purpose: Purpose::SoFar, ..Options::default() }).unwrap();
    assert_eq!(text, format!("{head}bob,,bob,bob,,9\n"));
}

#[test]
fn a_canvas_gradebook_gets_only_the_rows_and_the_column_with_new_grades() {
    let gradebook = "Student;ID;SIS Login ID;Section;Quiz (1);Lab 4 (2)\n;;;;;Manual Posting\n Points Possible;;;;5;20,00\n\
        \"Ng, Zoe\";17;zng;A;1;\n\"B, Bob\";2;bob@uni.example;A;2;EX\n\"C, Cy\";3;CY;B;3;7,5\n=D;4;d;B;4;\n";
    let options = Options { column: Some("lab 4".into()), purpose: Purpose::SoFar, ..with(gradebook) };
    let (text, warnings) = run(canvas::FORMAT, options).unwrap();
    let expected = "Student,ID,SIS Login ID,Section,Lab 4 (2)\nPoints Possible,,,,20\n\"Ng, Zoe\",17,zng,A,9\n";
    assert_eq!(text, expected, "Bob is excused, Cy is unchecked, and D has no result");
    let formula = "Student,ID,SIS Login ID,Section,04 Compact\nPoints Possible,,,,10\nZoe Ng,5,17,=A,\n";
    assert!(run(canvas::FORMAT, with(formula)).unwrap().0.ends_with("Zoe Ng,5,17,'=A,4.5\n"));
    assert!(warnings.contains("scaled to the worksheet's 20") && warnings.contains("left as they were: =D"));
    assert!(run(canvas::FORMAT, Options { column: Some("Lab 5".into()), ..with(gradebook) }).is_err());
}

#[test]
fn a_moodle_worksheet_is_filled_in_whatever_its_language() {
    let english = "\u{feff}Identifier,Full name,Email address,Status,Grade,Maximum Grade,Last modified (grade),Feedback comments\r\n\
        Participant 17,Zoë Ng,z@uni.example,Submitted,,10.00,-,\r\nParticipant 18,Bob B,bob@uni.example,Submitted,,10.00,-,old\r\n";
    let (text, warnings) = run(moodle::FORMAT, with(english)).unwrap();
    let rows: Vec<_> = text.lines().collect();
    assert!(
        rows[1].starts_with("Participant 17,Zoë Ng,z@uni.example,Submitted,4.5,10.00,-,4.5 of 10 points."),
        "{text}"
    );
    assert!(rows[1].contains("<br>large 0 / 5: printed &lt;b&gt;"), "{text}");
    assert_eq!(rows.len(), 2, "Moodle would write Bob's old feedback back");
    assert!(warnings.contains("not in the worksheet: cy"));

    let finnish = "Kurssi 1;;;;;\n\nTunniste;Koko nimi;Tila;Arviointi;Maksimiarvosana;Muokattu\n;;-;-;-;\nOsallistuja17;Ng Zoe;x;;10,00;-\n";
    assert!(run(moodle::FORMAT, with(finnish)).unwrap().0.ends_with("Osallistuja17,Ng Zoe,x,\"4,5\",\"10,00\",-\n"));
}

#[test]
fn a_grade_never_goes_to_someone_who_only_might_be_meant() {
    let head = "Identifier,Full name,Grade,Maximum Grade\n";
    let chance = run(moodle::FORMAT, with(&format!("{head}Participant 17,Ida Other,,10\nParticipant 5,Zoe Ng,,10\n")));
    assert_eq!(chance.unwrap().0, format!("{head}Participant 5,Zoe Ng,4.5,10\n"));
    let groups = "Identifier,Full name,Status,Group,Grade,Maximum Grade\nParticipant 4,Ida,x,17,,10\nParticipant 5,Zoe Ng,x,2,,10\n";
    assert!(run(moodle::FORMAT, with(groups)).unwrap().0.ends_with("Maximum Grade\nParticipant 5,Zoe Ng,x,2,4.5,10\n"));
    let twins = run(moodle::FORMAT, with(&format!("{head}Participant 4,Zoë Ng,,10\nParticipant 5,Zoe Ng,,10\n")));
    assert!(twins.unwrap_err().to_string().starts_with("rows 2 and 3 of the worksheet both fit \"17\""));
    for other in ["a,b\n1,2\n", "", &format!("{head}Participant 1,Nobody,,10\n")] {
        assert!(matches!(run(moodle::FORMAT, with(other)), Err(Error::Usage(_))), "{other}");
    }
}

#[test]
fn a_maximum_is_never_guessed() {
    let moodle = |first: &str| {
        let rows = format!("Participant 3,Ida,,{first}\nParticipant 17,Zoe Ng,,100\n");
        run(moodle::FORMAT, with(&format!("Identifier,Full name,Grade,Maximum Grade\n{rows}")))
    };
    assert!(moodle("").unwrap().0.ends_with("Zoe Ng,45,100\n"));
    for (first, row) in [("n/a", "row 2"), ("NaN", "row 2"), ("50", "row 3")] {
        assert!(moodle(first).unwrap_err().to_string().starts_with(row), "{first}");
    }
    let unstated = run(moodle::FORMAT, with("Identifier,Full name,Grade\nParticipant 17,Zoe Ng,\n"));
    assert!(unstated.unwrap_err().to_string().contains("--out-of"));
    for (possible, complaint) in [("twenty", "row 2"), ("(read only)", "Canvas works")] {
        let gradebook = format!("Student,ID,Section,04 Compact\nPoints Possible,,,{possible}\nZoe Ng,17,A,\n");
        assert!(run(canvas::FORMAT, with(&gradebook)).unwrap_err().to_string().starts_with(complaint));
    }
}

#[test]
fn what_a_teacher_did_in_moodle_is_not_undone_silently() {
    let moodle = |changeable: &str| {
        let head = "Identifier,Full name,Grade,Maximum Grade,Grade can be changed,Feedback comments";
        run(moodle::FORMAT, with(&format!("{head}\nParticipant 17,Zoe Ng,3,10,{changeable},See me\n"))).unwrap()
    };
    let (text, warnings) = moodle("No");
    assert!(text.lines().count() == 1 && warnings.contains("locked in Moodle"), "{text}{warnings}");
    let once = moodle("Yes").0;
    assert!(once.contains("4.5,10,Yes,See me<br>4.5 of 10 points."), "{once}");
    assert_eq!(run(moodle::FORMAT, with(&once)).unwrap().0, once, "only the earlier export's feedback is replaced");
}

#[test]
fn results_that_are_not_the_whole_class_are_pointed_out() {
    let (_folder, store) = class();
    store.enrol(["17", "bob", "dee"].map(String::from).into(), ClassSource::Course, None).unwrap();
    let done = export(&store.for_course(None, "04").unwrap(), table::FORMAT, &Options::default()).unwrap();
    let warnings = done.warnings.join("\n");
    assert!(warnings.contains("class again): dee") && warnings.contains("not in the class: cy"), "{warnings}");
    assert!(!String::from_utf8(done.bytes).unwrap().contains("\ncy,"));
}

#[test]
fn gradescope_gets_text_and_no_score_for_open_criteria() {
    let (zoe, exit) = json_for(gradescope::FORMAT, "17");
    assert_eq!((&zoe["score"], &zoe["tests"][1]["status"], exit), (&json!(4.5), &json!("failed"), Exit::Success));
    assert!(zoe["tests"][1]["output"].as_str().unwrap().contains("2 | int b"));
    assert!(zoe["tests"].as_array().unwrap().iter().all(|test| test["output_format"] == "text"));
    let (cy, exit) = json_for(gradescope::FORMAT, "cy");
    assert_eq!((cy.get("score"), cy["tests"][0].get("score"), exit), (None, None, Exit::Unchecked));
    assert!(cy["output"].as_str().unwrap().contains("No grade yet: work is unchecked"));
    assert!(run(gradescope::FORMAT, Options::default()).unwrap_err().to_string().contains("--student"));
}

#[test]
fn classroom50_gets_whole_numbers_out_of_what_is_decided() {
    let mut graded = class().1.get("bob").unwrap();
    (graded.criteria[0].points, graded.criteria[0].max_points, graded.points) = (3.5, 3.5, 8.5);
    let variable = |name: &str| (name == "COMMIT_URL").then(|| "url".to_owned());
    let result: Value = serde_json::from_slice(
        &classroom50::export(&Outgoing::of(&graded, Purpose::SoFar), variable, &mut vec![]).unwrap(),
    )
    .unwrap();
    assert_eq!([&result["score"], &result["max-score"], &result["review"]], [&json!(85), &json!(85), &json!("url")]);
    assert_eq!(
        result["tests"][2],
        json!({"test-name": "essay (pending)", "passed": false, "score": 0, "max-score": 0})
    );
    assert_eq!(json_for(classroom50::FORMAT, "cy").1, Exit::Unchecked);
}

#[test]
fn junit_tells_failed_from_pending_and_unchecked() {
    let (xml, _) = run(junit::FORMAT, Options::default()).unwrap();
    assert_eq!(["<testsuite ", "<failure", "<skipped", "<error"].map(|tag| xml.matches(tag).count()), [3, 2, 2, 1]);
    assert!(xml.contains(r#"classname="04.17""#) && xml.contains(r#"file="scan.cu""#), "{xml}");
    assert!(["<b>", "]]>", "\u{1}", "\u{ffff}"].iter().all(|bad| !xml.contains(bad)), "{xml}");
}

#[test]
fn formats_share_no_name_and_agree_on_the_flags_that_they_share() {
    for (index, format) in FORMATS.iter().enumerate() {
        for other in &FORMATS[..index] {
            assert_ne!(format.name, other.name);
            let agrees = |flag: &Flag| other.flags.iter().all(|it| it.name != flag.name || it == flag);
            assert!(format.flags.iter().all(agrees), "{} and {}", format.name, other.name);
        }
    }
}

#[test]
fn a_flag_of_another_format_is_refused() {
    let check = |format: Format, name| format.check(&[(name, "1".into())].into()).map_err(|error| error.to_string());
    assert_eq!(check(moodle::FORMAT, "column"), Ok(()));
    assert_eq!(check(junit::FORMAT, "column").unwrap_err(), "--column belongs to the formats canvas and moodle");
    assert_eq!(check(canvas::FORMAT, "out-of").unwrap_err(), "--out-of belongs to the format moodle");
    let out_of = |text: &str| moodle::out_of(&[("out-of", text.into())].into()).ok().flatten();
    assert_eq!(["7.5", "0", "inf", "ten"].map(out_of), [Some(7.5), None, None, None]);
}
