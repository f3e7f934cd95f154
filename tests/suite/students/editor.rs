//! The dev container and the tasks of a starter, used as VS Code would use them.

use super::{GRADE, School, json, shell};
use crate::classes::kit::{assert_has, write};
use regex_automata::meta::Regex;
use std::path::Path;

/// Runs a task with `open` in the editor. Gives each problem that its matcher finds: the line from its column on, the
/// severity and the code.
fn problems(top: &Path, label: &str, open: &str) -> Vec<[String; 3]> {
    let tasks = json(&std::fs::read_to_string(top.join(".vscode/tasks.json")).unwrap());
    let task = tasks["tasks"].as_array().unwrap().iter().find(|task| task["label"] == label).unwrap();
    let open = top.join(open);
    let expand = |value: &serde_json::Value| {
        let variables = [("${workspaceFolder}", top), ("${file}", &open), ("${fileDirname}", open.parent().unwrap())];
        let text = value.as_str().unwrap_or("${workspaceFolder}").to_owned();
        variables.iter().fold(text, |text, (name, path)| text.replace(name, path.to_str().unwrap()))
    };
    assert_eq!(task["command"], "grade");
    let mut command = std::process::Command::new(GRADE);
    command.args(task["args"].as_array().unwrap().iter().map(expand)).args(["--backend", "sim"]);
    let output = command.current_dir(expand(&task["options"]["cwd"])).output().unwrap();
    let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();

    let (matcher, pattern) = (&task["problemMatcher"], &task["problemMatcher"]["pattern"]);
    let regex = Regex::new(pattern["regexp"].as_str().unwrap()).unwrap();
    let problem = |line: &str| {
        let found = regex.captures_iter(line).next()?;
        let group = |name: &str| &line[found.get_group(pattern[name].as_u64().unwrap() as usize).unwrap().range()];
        let [row, column] = ["line", "column"].map(|name| group(name).parse::<usize>().unwrap() - 1);
        let source =
            std::fs::read_to_string(Path::new(&expand(&matcher["fileLocation"][1])).join(group("file"))).unwrap();
        assert!(!group("message").is_empty());
        Some([&source.lines().nth(row).unwrap()[column..], group("severity"), group("code")].map(String::from))
    };
    text.lines().filter_map(problem).collect()
}

#[test]
#[ignore = "slow"]
fn each_task_leads_to_the_line_at_fault() {
    let school = School::new();
    school.hand_out("ann");
    write(&school.path("course"), &[("course.toml", "version = 1\ntime_zone = 'UTC'\nfolder = 'labs/{assignment}'")]);
    school.hand_out("bob");
    for (top, file) in [("ann", "kernel.cu"), ("bob", "labs/sq/kernel.cu")] {
        let wrong = school.sample("wrong");
        write(&school.path(top), &[(file, &wrong)]);
        let expected = [wrong.lines().nth(2).unwrap().trim_start(), "error", "memory_error"];
        assert_eq!(problems(&school.path(top), "grade: check", file)[0], expected);
    }
    write(&school.path("bob"), &[("my $try/a b.c", "int main() {\n\treturn x;\n}")]);
    let found = problems(&school.path("bob"), "grade: run this file", "my $try/a b.c");
    assert_eq!(found, [["return x;", "error", "compile_error"]]);
    assert!(school.path("bob/.grade-cache/run.html").is_file());
}

#[test]
fn the_container_installs_grade_as_the_ci_jobs_do_after_a_checkout_on_windows() {
    let school = School::new();
    write(&school.path("release"), &[("grade/bin/grade", "#!/bin/sh\necho \"the release: $1\"")]);
    shell(&school.path("release"), "chmod +x grade/bin/grade && tar -czf grade.tar.gz grade", &[]).expect(0);
    let url = format!("file://{}", school.path("release/grade.tar.gz").display());
    school.grade("course", &format!("starter --assignment sq ../starter --install-from {url}")).expect(0);
    let clone = "git add . && git -c user.name=a -c user.email=a@a.test commit -qm a && git clone -qc core.autocrlf=true . ../ann";
    shell(&school.path("starter"), clone, &[]).expect(0);
    assert!(school.read("ann/.vscode/tasks.json").contains('\r'));

    let container = json(&school.read("ann/.devcontainer/devcontainer.json"));
    let words = container["postCreateCommand"].as_array().unwrap().iter().map(|word| word.as_str().unwrap());
    let (command, home) = (Vec::from_iter(words).join(" "), school.path("cargo"));
    let set_up = |top, from| {
        shell(&school.path(top), &command, &[("CARGO_HOME", home.to_str().unwrap()), ("GRADE_INSTALL_FROM", from)])
    };
    assert_has(&set_up("ann", "").expect(0).out, &["the release: doctor"]);
    school.hand_out("bob");
    assert_has(&set_up("bob", "").expect(2).err, &["GRADE_INSTALL_FROM=URL sh .devcontainer/setup.sh"]);
    assert_has(&set_up("bob", &url).expect(0).out, &["the release: doctor"]);
}
