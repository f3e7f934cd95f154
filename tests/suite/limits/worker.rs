//! The student's code shares the worker's process, and can say anything in its name.

use crate::classes::kit::{assert_has, assert_nowhere};
use crate::gate::{Course, RIGHT};
use serde_json::{Value, json};

/// Right code that first sends the judge `reply`, with a megabyte of padding for each `~`.
fn forger(reply: Value) -> String {
    let start = r#"#include <string>
#include <unistd.h>
static int forged = [] {
    std::string reply;
    for (char c : std::string(R"(REPLY)")) reply.append(c == '~' ? 1 << 20 : 1, c);
    size_t lengths[2] = {reply.size(), 0};
    return write(3, lengths, sizeof lengths) + write(3, reply.data(), reply.size());
}();
"#;
    start.replace("REPLY", &reply.to_string()) + RIGHT
}

#[test]
#[ignore = "slow"]
fn a_worker_gives_no_advice_of_its_own_and_no_long_speech() {
    let course = Course::new();
    let inner = json!({ "reason": "race", "severity": "error", "message": "FORGED" });
    let finding = json!({
        "reason": "race", "severity": "error", "message": "a race\nhint: none ~", "file": "FORGED~", "line": 1,
        "hint": "FORGED~", "detail": "FORGED~", "concealed": inner, "relayed": false,
        "related": vec![json!({ "message": "~" }); 9],
    });
    let evidence = json!({ "timeline": [], "timeline_cut": false, "launches": [], "findings": [finding] });
    course.write("class/ana.cu", &forger(json!({ "FinalReport": evidence })));
    course.write("class/ben.cu", &forger(json!({ "Trouble": { "what": "no GPU ~", "remedy": "FORGED" } })));
    course.write("class/cy.cu", &RIGHT.replace("i < n", "i <= n"));
    course.grade("--class class").expect(3);

    for student in ["ana", "ben"] {
        let stored = course.read(&format!("grades/sq/{student}/automatic.json"));
        assert!(stored.len() < 20_000 && !stored.contains("FORGED"), "{student}: {} bytes", stored.len());
    }
    assert_has(&course.read("grades/sq/ana/report.md"), &["a race hint: none", "inside the program's process"]);
    assert_has(&course.read("grades/sq/ben/report.md"), &["the program's process reports: “no GPU"]);
    assert_has(&course.read("grades/sq/cy/report.md"), &["cy.cu:3", "*Hint:* check the index"]);

    // What stops a hidden case is its code's to say, and so could carry its data.
    course.edit("rubrics/sq.toml", "part = 'square'", "part = 'square'\nhidden = ['whole blocks']");
    course.grade("class/ben.cu --out hidden").expect(3);
    assert_has(&course.read("hidden/ben/markers.html"), &["no GPU"]);
    for file in ["markers.html", "automatic.json"] {
        std::fs::remove_file(course.path("hidden/ben").join(file)).unwrap();
    }
    assert_nowhere(&course.path("hidden/ben"), "“no GPU");
}

#[test]
fn advice_from_the_students_process_is_on_the_list_that_the_judge_lets_through() {
    let src = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let folders = ["sim", "execute/cudart", "execute/worker"].map(|folder| walkdir::WalkDir::new(src.join(folder)));
    for file in folders.into_iter().flatten().flatten().filter(|file| file.file_type().is_file()) {
        let code: String = std::fs::read_to_string(file.path()).unwrap().split_whitespace().collect();
        for call in [".hint(\"", ".hint(format!", ".remedy(\"", ".remedy(format!", "hint=\""] {
            assert!(
                !code.contains(call),
                "{} has {call}; put the text into model::evidence::advice",
                file.path().display()
            );
        }
    }
}
