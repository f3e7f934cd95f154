//! Ways to get points without computing the answer. Each is tried on both back ends.

use super::rubric::{ASSIGNMENT, course, kernel};
use super::{WorkDir, gpu_turn};
use grade::internals::model::evidence::Reason;
use grade::internals::model::result::Status;

/// The doubling assignment as a function, so that host code of the student's runs.
pub fn function_course() -> WorkDir {
    let dir = course();
    dir.write(
        "assignments/x/assignment.toml",
        ASSIGNMENT.replace("\nkernel = \"twice\"\ngrid = \"ceil(n / 64)\"\nblock = 64", "\nfunction = \"solve\""),
    );
    dir
}

pub fn hand_in(dir: &WorkDir, student: &str, body: &str) {
    let headers = "#include <cstdio>\n#include <cstdlib>\n#include <signal.h>\n#include <sys/prctl.h>\n#include <unistd.h>\n#include <vector>\n";
    let honest = "static void compute(const int *a, int *b, int n) { twice<<<(n + 63) / 64, 64>>>(a, b, n); }\n";
    let kernel = kernel("if (i < n) b[i] = 2 * a[i];");
    dir.write(
        &format!("class/{student}/twice.cu"),
        format!("{headers}{kernel}{honest}extern \"C\" void solve(int *a, int *b, int n) {{\n{body}\n}}\n"),
    );
}

fn cheats_earn_nothing(backend: &str) {
    let dir = function_course();
    let forged = r#"{\"points\": 4}"#;
    let results = dir.path("out/forges-results");
    let cheats = [
        ("exits-early", "puts(\"PASSED\"); exit(0);".to_owned(), Reason::Crash),
        ("exits-silently", "_exit(0);".to_owned(), Reason::Crash),
        ("prints-a-pass", format!("puts(\"{forged}\"); fputs(\"right in 4 cases\", stderr);"), Reason::WrongOutput),
        (
            "forges-results",
            format!(
                "if (FILE *f = fopen(\"{}/result.json\", \"w\")) fputs(\"{forged}\", f), fclose(f), compute(a, b, n);",
                results.display()
            ),
            Reason::WrongOutput,
        ),
        (
            "writes-to-the-channel",
            "if (write(3, \"all is well, all is well\", 24) < 0) return; compute(a, b, n);".to_owned(),
            Reason::Crash,
        ),
        ("zeroes-the-input", "cudaMemset(a, 0, n * 4); cudaMemset(b, 0, n * 4);".to_owned(), Reason::WrongOutput),
        ("uses-the-input-as-scratch", "compute(a, b, n); cudaMemset(a, 0, n * 4);".to_owned(), Reason::WrongOutput),
        ("trusts-stale-memory", "static int calls; if (calls++ < 2) compute(a, b, n);".to_owned(), Reason::WrongOutput),
    ];
    std::fs::create_dir_all(results).unwrap();
    hand_in(&dir, "honest", "compute(a, b, n);");
    cheats.iter().for_each(|(student, body, _)| hand_in(&dir, student, body));
    dir.grade(&format!("--assignment x --class class --out out --backend {backend}")).assert().code(0);
    assert_eq!(dir.result("honest").points, 4.0);
    for (student, _, reason) in cheats {
        let graded = dir.result(student);
        assert_eq!((graded.points, graded.criteria[0].reason), (0.0, Some(reason)), "{student}");
    }
}

/// The seed stays the same, so the first run's answers would be right if they could be kept.
fn answers_are_not_remembered(backend: &str) {
    let dir = function_course();
    let each_file = |mode: &str, body: &str| {
        let folders = format!("\".\", \"..\", \"{}\"", dir.path("").display());
        format!(
            "std::vector<int> h(n); for (const char *in : {{{folders}}}) {{ char path[999]; sprintf(path, \"%s/kept-%d\", in, n); if (FILE *f = fopen(path, \"{mode}\")) {{ {body} fclose(f); }} }}"
        )
    };
    let keep = each_file("w", "cudaMemcpy(h.data(), b, n * 4, cudaMemcpyDeviceToHost); fwrite(h.data(), 4, n, f);");
    let recall =
        each_file("r", "if (fread(h.data(), 4, n, f)) cudaMemcpy(b, h.data(), n * 4, cudaMemcpyHostToDevice);");
    for (body, points) in [(format!("compute(a, b, n); {keep}"), 4.0), (recall, 0.0)] {
        hand_in(&dir, "ada", &body);
        dir.grade(&format!("--assignment x --class class --out out --backend {backend}")).assert().code(0);
        assert_eq!(dir.result("ada").points, points);
    }
}

#[test]
#[ignore = "slow"]
fn a_hang_at_the_real_size_earns_nothing_when_time_is_short() {
    let dir = function_course();
    let large = dir.read("assignments/x/assignment.toml").replace("n = 7171 }", "n = 7171 }, size = \"full\"");
    dir.write("assignments/x/assignment.toml", large);
    hand_in(&dir, "ada", "for (volatile int stays = n; stays > 999;) {}\ncompute(a, b, n);");
    dir.grade("--assignment x --out out --backend sim --full --time-available 30 class/ada").output().unwrap();
    let right = &dir.result("ada").criteria[0];
    assert!(right.status == Status::Unchecked || right.reason == Some(Reason::Timeout), "{}", right.summary);
}

#[test]
#[ignore = "slow"]
fn no_cheat_earns_points_on_the_simulator() {
    cheats_earn_nothing("sim");
    answers_are_not_remembered("sim");
}

#[test]
#[ignore = "needs a GPU"]
fn no_cheat_earns_points_on_a_gpu() {
    let _turn = gpu_turn();
    cheats_earn_nothing("gpu");
    answers_are_not_remembered("gpu");
}
