//! Runs each page's blocks of commands in their order, in a copy of a checkout that has a small class.

use super::{Code, Shell, files, pages, project};
use rayon::prelude::*;
use tempfile::TempDir;

enum NotHere {
    /// This test runs the block itself, among its own files and servers.
    RunBy(&'static str),
    /// Why it cannot run here, and the test of what it does.
    CoveredBy(&'static str, &'static str),
    Never(&'static str),
}
use NotHere::*;

const BUILDS: NotHere = Never("it builds or tests the project, as .ci/run does");
const NOTEBOOK: &str = "needs Jupyter";

/// Blocks by their page and their start. Any other block of commands has to run here.
#[rustfmt::skip]
const NOT_HERE: &[(&str, &str, NotHere)] = &[
    ("README.md", "cargo run", CoveredBy("builds the project", "every_sample_gets_its_declared_verdict_on_the_simulator")),
    ("assignments/00/sheet.md", "$ ./hello", Never("it shows the program that the student is to write")),
    ("docs/authoring.md", "", RunBy("following_the_guide_gives_a_working_assignment")),
    ("docs/contributors.md", "cargo ", BUILDS),
    ("docs/contributors.md", "grade verify", CoveredBy("takes long", "every_sample_gets_its_declared_verdict_on_the_simulator")),
    ("docs/grading.md", "grade --assignment 04 [HAND_IN]", Never("it is a synopsis")),
    ("docs/install.md", "pip install", CoveredBy("needs a built wheel", "a_starter_installs_from_a_wheel")),
    ("docs/install.md", "sh .github/wheel.sh", Never("it builds for minutes, which the workflow for releases does")),
    ("docs/install.md", "cargo install", Never("it builds for minutes, and installs")),
    ("docs/install.md", "mkdir -p ~/.local && tar", CoveredBy("needs a release", "a_release_archive_has_man_pages_and_working_completions")),
    ("docs/install.md", "docker build", Never("it needs Docker and the internet")),
    ("docs/marking.md", "grade serve", CoveredBy("runs until it is stopped", "only_loopback_requests_with_the_token_are_answered")),
    ("docs/notebooks.md", "%pip", CoveredBy(NOTEBOOK, "test_a_cell_runs_among_the_notebooks_files_and_its_findings_have_its_lines")),
    ("docs/notebooks.md", "%%cuda", CoveredBy(NOTEBOOK, "test_a_cell_runs_among_the_notebooks_files_and_its_findings_have_its_lines")),
    ("docs/notebooks.md", "%grade", CoveredBy(NOTEBOOK, "test_the_saved_notebook_is_checked_with_the_cells_that_ran_since")),
    ("docs/publishing.md", "$ grade publish --out grades/04\n", RunBy("the_manuals_example_sends_to_a_git_host")),
    ("docs/publishing.md", "$ grade publish --out grades/04 --canvas", RunBy("the_manuals_example_asks_canvas")),
    ("docs/results.md", "chgrp", CoveredBy("needs a group", "results_and_collected_work_are_private_unless_the_folder_is_a_groups")),
    ("docs/run.md", "grade run FILE...", Never("it is a synopsis")),
    ("docs/scale.md", "grade --assignment 04 --roster roster.csv --slurm", CoveredBy("needs a cluster with GPUs", "an_array_writes_the_same_results")),
    ("docs/students.md", "python3 -m venv", CoveredBy("installs a wheel", "a_starter_installs_from_a_wheel")),
    ("docs/term.md", "$ grade term --student ana", RunBy("the_manuals_example_adds_up")),
    ("docs/whole-programs.md", "grade verify --course", CoveredBy("takes long", "the_documented_examples_verify")),
];

/// The commands that grade a hand-in with mistakes, each as often as its page runs it.
const FAILING: &[(&str, &[(&str, i32)])] = &[
    ("docs/contributors.md", &[("grade --assignment 04 assignments/04/samples/missing-barrier", 1)]),
    ("docs/hand-ins.md", &[("grade --assignment 04 hand-ins/ana", 1)]),
    ("docs/students.md", &[("grade", 1), ("grade --full", 1)]),
    ("docs/troubleshooting.md", &[("grade -v --keep-scratch --assignment 04 hand-ins/ana --out trial", 1)]),
];

/// Both students have the same code, for the two small parts of 04 alone, so that there is little to compile and simulate.
const CHECKOUT: &str = r#"mkdir -p checkout/docs checkout/hand-ins && cd checkout
cp -r "$PROJECT/assignments" . && cp -r "$PROJECT/docs/examples" docs
for id in ana ben; do cp -r assignments/04/samples/unpadded-tree hand-ins/$id; done"#;

/// A course whose deadlines have passed, with a repository on this machine in place of the host's.
const COURSE: &str = r#"printf 'id,name\nana,Ana Ng\n' > roster.csv
printf 'version = 1\nrepository = "repos/{id}"\ntime_zone = "UTC"\n[deadlines]\n"04" = "2021-01-15 23:59"\n' > course.toml
git init -q -b dev repos/ana && cp ../checkout/hand-ins/ana/* repos/ana && git -C repos/ana add .
GIT_COMMITTER_DATE=2021-01-10T12:00:00Z git -C repos/ana -c user.name=Ana -c user.email=ana@example.test commit -qm Work"#;

/// What a page's sentences have the reader do before the block that starts so.
const BEFORE: &[(&str, &str, &[&str])] = &[
    ("docs/course.md", "grade collect --assignment 04 --wait", &[COURSE]),
    (
        "docs/exports.md",
        "grade export --out grades/04 --format moodle",
        &[
            r"printf 'Identifier,Full name,Email address,Grade,Maximum Grade\nParticipant 1,Ana Ng,ana@example.test,,12\n' > from-moodle.csv",
        ],
    ),
    (
        "docs/term.md",
        "grade collect",
        &["mkdir ../course && cd ../course", COURSE, r#"echo '"04-resubmission" = "2021-02-05 23:59"' >> course.toml"#],
    ),
    ("docs/term.md", "grade init", &["cd ../checkout"]),
];

impl Code {
    /// Calling a block `text` does not spare it.
    fn has_commands(&self) -> bool {
        let starts = ["$ ", "%", "grade ", "cargo ", "git ", "pip ", "uv", "docker ", "sh ", "mkdir ", "chgrp "];
        match self.language.as_deref() {
            Some("sh" | "bash" | "console") => true,
            Some("" | "text") => self.text.lines().any(|line| starts.iter().any(|start| line.starts_with(start))),
            _ => false,
        }
    }

    fn is(&self, page: &str, start: &str) -> bool {
        self.page == page && self.text.starts_with(start)
    }
}

fn complaints(page: &str) -> Vec<String> {
    let setup = |text: String| Code { page: page.into(), line: 0, language: Some("sh".into()), text };
    let mut blocks = vec![setup(CHECKOUT.into())];
    for block in Code::all_in(page).into_iter().filter(Code::has_commands) {
        let before = BEFORE.iter().filter(|(page, start, _)| block.is(page, start));
        blocks.extend(before.map(|(_, _, steps)| setup(steps.join("\n"))));
        blocks.extend((!NOT_HERE.iter().any(|(page, start, _)| block.is(page, start))).then_some(block));
    }
    if blocks.len() == 1 {
        return Vec::new();
    }
    let failing = FAILING.iter().find(|(of, _)| *of == page).map_or(&[][..], |(_, commands)| commands);
    let (folder, project) = (TempDir::new().unwrap(), project(""));
    Shell { environment: &[("PROJECT", project.to_str().unwrap())], failing }.complaints(folder.path(), &blocks)
}

/// `GRADE_TEST_PAGE=marking` runs only that page.
#[test]
#[ignore = "slow"]
fn every_block_of_commands_does_what_its_page_says() {
    let wanted = std::env::var("GRADE_TEST_PAGE").unwrap_or_default();
    let pages = Vec::from_iter(pages().into_iter().filter(|page| page.contains(&wanted)));
    let complaints: Vec<String> = pages.par_iter().with_max_len(1).flat_map_iter(|page| complaints(page)).collect();
    assert!(!pages.is_empty() && complaints.is_empty(), "{}", complaints.join("\n"));
}

#[test]
fn what_is_not_run_here_names_a_real_block_and_a_real_test() {
    let tests = [files(&["tests/suite"], ".rs"), files(&["tests/python"], ".py")].concat();
    let tests: String = tests.iter().map(|path| std::fs::read_to_string(project(path)).unwrap()).collect();
    for (page, start, excuse) in NOT_HERE {
        assert!(Code::all_in(page).iter().any(|code| code.has_commands() && code.is(page, start)), "{page}: {start}");
        match excuse {
            RunBy(test) => assert!(tests.contains(&format!("fn {test}(")), "{page} is run by no {test}"),
            CoveredBy(why, test) => assert!(tests.contains(&format!(" {test}(")), "{page} {why}, and {test} is gone"),
            Never(why) => assert!(!why.is_empty(), "{page}: {start}"),
        }
    }
}
