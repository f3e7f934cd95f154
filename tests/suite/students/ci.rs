use super::{School, json, shell};
use crate::classes::kit::{Files, Ran, Repository, assert_has, grade, write};
use crate::classes::server::{Reply, Server};
use serde_json::json;

/// A pull request whose head is wrong, while what is checked out is right.
struct Job {
    school: School,
    head: String,
}

impl Job {
    /// The starter lies in the repository's folder `hw`.
    fn new() -> Self {
        let school = School::new();
        let repository = Repository::new(school.path("ann"), "main");
        school.hand_out("ann/hw");
        let head = repository.commit(&[("hw/kernel.cu", &school.sample("wrong"))]);
        repository.commit(&[("hw/kernel.cu", &school.sample("right"))]);
        Self { school, head }
    }

    /// Each variable that names a host or a token is set, since the tests may themselves run in CI.
    fn run(&self, arguments: &str, host: &Server, variables: Files) -> Ran {
        let (event, summary) = (self.school.path("event.json"), self.school.path("summary.md"));
        std::fs::write(&event, json!({ "pull_request": { "number": 7, "head": { "sha": self.head } } }).to_string())
            .unwrap();
        let usual = [
            ("GITHUB_ACTIONS", "true"),
            ("GITHUB_EVENT_PATH", event.to_str().unwrap()),
            ("GITHUB_STEP_SUMMARY", summary.to_str().unwrap()),
            ("GITHUB_API_URL", &host.url),
            ("GITHUB_REPOSITORY", "class/ann"),
            ("GITHUB_TOKEN", "t0ken"),
            ("GITLAB_CI", ""),
            ("CI_API_V4_URL", &host.url),
            ("CI_MERGE_REQUEST_IID", "7"),
            ("CI_MERGE_REQUEST_PROJECT_PATH", "class/ann"),
            ("CI_MERGE_REQUEST_SOURCE_BRANCH_SHA", &self.head),
            ("GITLAB_TOKEN", "t0ken"),
        ];
        grade(&self.school.path("ann/hw"), &format!("ci --backend sim {arguments}"), &[&usual[..], variables].concat())
    }
}

/// Keeps the comments that it is sent.
fn host() -> Server {
    let mut comments = Vec::new();
    Server::start(move |request| {
        if request.route.starts_with("POST") {
            comments.push(json!({ "id": 1, "body": request.body["body"] }));
        }
        Reply::json(json!(comments))
    })
}

fn writes(host: &Server) -> Vec<String> {
    host.requests().into_iter().map(|request| request.route).filter(|route| !route.starts_with("GET")).collect()
}

#[test]
fn github_gets_a_summary_annotations_and_one_comment_if_asked() {
    let (mut job, host) = (Job::new(), host());
    let ran = job.run("--jobs 1", &host, &[]).expect(1);
    assert_has(ran.line("::error"), &["file=hw/kernel.cu,line=3,title=square%3A memory_error::"]);
    assert_has(&job.school.read("summary.md"), &["**0 of 1 points**", "kernel.cu:3", "advice"]);
    assert!(host.requests().is_empty());

    for said in ["posted", "updated"] {
        assert_has(job.run("--comment", &host, &[]).expect(1).line("comment:"), &[said]);
    }
    assert_eq!(writes(&host), ["POST /repos/class/ann/issues/7/comments", "PATCH /repos/class/ann/issues/comments/1"]);
    assert_has(host.requests().last().unwrap().body["body"].as_str().unwrap(), &["0 of 1 points"]);

    let fork =
        Server::start(
            |request| if request.route.starts_with("GET") { Reply::json(json!([])) } else { Reply::status(403) },
        );
    job.head = Repository(job.school.path("ann")).git(&["rev-parse", "HEAD"]);
    assert_has(&job.run("--comment", &fork, &[]).expect(0).out, &["may only read"]);
    assert_has(&job.run("--comment", &fork, &[("GITHUB_TOKEN", "")]).expect(0).err, &["GITHUB_TOKEN is not set"]);

    // An earlier result in the folder is no excuse for a green job.
    job.run("--offline", &host, &[("GRADE_NVCC", "/nowhere")]).expect(3);
    let broken = job.run("--offline --out grades/new", &host, &[("GRADE_NVCC", "/nowhere")]);
    assert_has(broken.expect(3).line("::warning"), &["no fault of yours"]);
    assert_has(&job.run("--offline", &host, &[("GITHUB_ACTIONS", "")]).expect(2).err, &["no job"]);
    job.head = "1".repeat(40);
    assert_has(&job.run("--offline", &host, &[]).expect(2).err, &["lacks the pull request's own commit"]);
}

#[test]
fn gitlab_gets_its_reports_and_one_note() {
    let (job, host) = (Job::new(), host());
    for _ in 0..2 {
        job.run("--comment --out grades/ci", &host, &[("GITHUB_ACTIONS", ""), ("GITLAB_CI", "true")]).expect(1);
    }
    let notes = "/projects/class%2Fann/merge_requests/7/notes";
    assert_eq!(writes(&host), [format!("POST {notes}"), format!("PUT {notes}/1")]);
    assert_has(&job.school.read("ann/hw/grades/ci/junit.xml"), &["<failure", "memory_error"]);
    let issues = json(&job.school.read("ann/hw/grades/ci/code-quality.json"));
    assert_eq!(issues[0]["location"], json!({ "path": "hw/kernel.cu", "lines": { "begin": 3 } }));
}

#[test]
fn speed_without_a_gpu_does_not_fail_the_job() {
    let school = School::new();
    school.edit("course/rubrics/sq.toml", "parallel = true", "speed = { pass = 2, fail = 4 }");
    school.hand_out("ann");
    write(&school.path("ann"), &[("kernel.cu", &school.sample("right"))]);
    let variables = [("GITHUB_ACTIONS", "true"), ("GITHUB_EVENT_PATH", ""), ("GITHUB_STEP_SUMMARY", "")];
    assert_has(grade(&school.path("ann"), "ci --backend sim", &variables).expect(0).line("::warning"), &["GPU"]);
}

/// The lines that are indented below each line that ends with `key`.
fn blocks(yaml: &str, key: &str) -> Vec<String> {
    let (lines, depth) = (Vec::from_iter(yaml.lines()), |line: &str| line.len() - line.trim_start().len());
    let below =
        |at: usize| Vec::from_iter(lines[at + 1..].iter().copied().take_while(|line| depth(line) > depth(lines[at])));
    (0..lines.len()).filter(|&at| lines[at].ends_with(key)).map(|at| below(at).join("\n")).collect()
}

#[test]
#[ignore = "slow"]
fn the_scripts_of_both_jobs_install_from_a_release_archive_and_check() {
    let school = School::new();
    let (root, ann) = (school.0.path().to_str().unwrap(), school.path("ann"));
    super::install::pack(school.0.path());
    let from = format!("file://{root}/grade-{{arch}}-linux.tar.gz");
    school.grade("course", &format!("starter --assignment sq ../ann --install-from {from}")).expect(0);
    assert_has(&school.read("ann/.github/workflows/grade.yml"), &[&from, "comment: 'false'", "pull-requests: none"]);
    write(&ann, &[("kernel.cu", &school.sample("right"))]);

    let cache = format!("{root}/ann/.grade-cache");
    let run = |script: &str, variables: Files| {
        let unset =
            ["GITHUB_ACTIONS", "GITHUB_EVENT_PATH", "GITHUB_STEP_SUMMARY", "CI_MERGE_REQUEST_SOURCE_BRANCH_SHA"];
        shell(&ann, script, &[&unset.map(|name| (name, ""))[..], &[("GRADE_CACHE", &cache)], variables].concat())
    };
    let action = blocks(&school.read("ann/.grade-ci/action.yml"), "run: |").join("\n");
    let inputs =
        |from| [("GITHUB_ACTIONS", "true"), ("GITHUB_ACTION_PATH", ".grade-ci"), ("FULL", "true"), ("FROM", from)];
    assert_has(&run(&action, &inputs("")).expect(2).err, &["GRADE_INSTALL_FROM", "--install-from"]);
    let out = run(&action, &inputs(&from)).expect(0).out;
    assert!(out.contains("1 of 1 points") && !out.contains("provisional"), "{out}");

    // The second job finds grade in the cache.
    shell(school.0.path(), "rm grade-*.tar.gz", &[]).expect(0);
    let script = blocks(&school.read("ann/.gitlab-ci.yml"), "script:")[0].replace("    - ", "");
    assert_has(
        &run(&script, &[("GITLAB_CI", "true"), ("GRADE_INSTALL_FROM", &from)]).expect(0).out,
        &["1 of 1 points"],
    );
    assert!(ann.join("grades/ci/junit.xml").is_file());
}

#[test]
#[ignore = "needs actionlint and shellcheck"]
fn workflows_pass_actionlint() {
    let school = School::new();
    for (folder, options) in [("a", ""), ("b", " --comment --install-from https://git.test/grade.git#v1")] {
        school.grade("", &format!("starter --assignment 04 {folder}{options}")).expect(0);
        shell(&school.path(folder), "actionlint", &[]).expect(0);
    }
    let scripts = "install.sh .github/pack.sh src/workflow/scaffold/files/gradescope/*";
    shell(super::PROJECT.as_ref(), &format!("actionlint .github/workflows/*.yml; shellcheck {scripts}"), &[]).expect(0);
}
