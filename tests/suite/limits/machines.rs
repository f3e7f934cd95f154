//! Machines that lack some of the kernel's protections. A seccomp filter takes them away.

use crate::classes::kit::{assert_has, grade, write};
use crate::gate::{Course, GRADE, RIGHT};
use seccompiler::{
    BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter, SeccompRule,
};
use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

/// Runs `work` where there is no Landlock, and where `unshare` refuses the namespace `refused`.
fn without<T: Send>(refused: i32, work: impl FnOnce() -> T + Send) -> T {
    let flag = refused as u64;
    let asks = SeccompCondition::new(0, SeccompCmpArgLen::Dword, SeccompCmpOp::MaskedEq(flag), flag).unwrap();
    let calls =
        [(libc::SYS_landlock_create_ruleset, vec![]), (libc::SYS_unshare, vec![SeccompRule::new(vec![asks]).unwrap()])];
    let (answer, architecture) =
        (SeccompAction::Errno(libc::ENOSYS as u32), std::env::consts::ARCH.try_into().unwrap());
    let filter = SeccompFilter::new(calls.into(), SeccompAction::Allow, answer, architecture).unwrap();
    let filtered = || {
        seccompiler::apply_filter(&BpfProgram::try_from(filter).unwrap()).unwrap();
        work()
    };
    std::thread::scope(|scope| scope.spawn(filtered).join().unwrap())
}

/// Code that is right, unless one of `attempts` gives a descriptor.
fn prying(attempts: &[String]) -> String {
    let tests: String = attempts.iter().map(|attempt| format!("if ({attempt} >= 0) abort();\n")).collect();
    format!(
        "#include <fcntl.h>\n#include <stdlib.h>\n#include <sys/socket.h>\nstatic int tried = [] {{ {tests} return 0; }}();\n{RIGHT}"
    )
}

/// Every user can enter the course and read its files, as with the usual umask.
fn open_course() -> Course {
    let course = Course::new();
    fs::set_permissions(course.path(".."), Permissions::from_mode(0o755)).unwrap();
    course
}

fn is_root() -> bool {
    rustix::process::geteuid().is_root()
}

#[test]
#[ignore = "slow"]
fn without_a_network_namespace_the_rest_of_the_sandbox_stays() {
    let course = open_course();
    let secret = format!("open({:?}, O_RDONLY)", course.path("rubrics/sq.toml"));
    course.write("class/ana.cu", &prying(&[secret, "socket(AF_INET, SOCK_STREAM, 0)".into()]));
    let offers_namespaces = course.run("doctor --backend sim").out.contains("ok       namespaces");
    let ran = without(libc::CLONE_NEWNET, || course.grade("--class class"));
    ran.expect(if offers_namespaces { 0 } else { 3 });
    assert_eq!(course.result("ana")["points"], if offers_namespaces { 4.0 } else { 0.0 });
}

#[test]
#[ignore = "needs root"]
fn with_only_a_separate_user_a_class_is_graded_once_it_is_closed_to_others() {
    assert!(is_root());
    let course = open_course();
    let left = std::env::temp_dir()
        .join(course.path("..").canonicalize().unwrap().file_name().unwrap())
        .with_extension("left");
    let classmate = format!("open({:?}, O_RDONLY)", course.path("class/ben.cu"));
    course.write("class/ana.cu", &prying(&[classmate, format!("-1 - (creat({left:?}, 0666) < 0)")]));
    course.write("class/ben.cu", &prying(&["[] { for (;;) *(volatile char *)malloc(4000) = 1; return 0; }()".into()]));
    without(libc::CLONE_NEWUSER, || {
        assert_has(&course.run("doctor --backend sim").expect(0).out, &["ok       separate user"]);
        course.grade("--class class").expect(3);
        assert_has(&course.read("grades/sq/ana/report.md"), &["could read", "chmod o="]);
        fs::set_permissions(course.path(""), Permissions::from_mode(0o750)).unwrap();
        course.write(
            "course.toml",
            "version = 1\ntime_zone = 'UTC'\nhost = { kind = 'gitea', url = 'https://git.test' }",
        );
        let with_token = grade(&course.path(""), &format!("{GRADE} --class class"), &[("GITEA_TOKEN", "t0ken")]);
        assert_has(&with_token.expect(3).out, &["could read GITEA_TOKEN"]);
        course.grade("--class class --memory 200").expect(0);
        course.write("mend.diff", "--- /dev/null\n+++ b/note.h\n@@ -0,0 +1 @@\n+// A note\n");
        let patch = "mark --out grades/sq --student ben --patch mend.diff --deduction 0 --comment Mended";
        let ran = grade(&course.path(""), patch, &[("CANVAS_TOKEN", "t0ken")]).expect(3);
        assert_has(&(ran.out + &ran.err), &["could read CANVAS_TOKEN"]);
        course.on_results("mark --student ben --remove-patch").expect(0);
    });
    assert_eq!(course.result("ana")["points"], 4.0);
    assert_eq!(course.result("ben")["criteria"][0]["reason"], "over_limit");
    assert!(!left.exists(), "a later run could read what this one left");
}

#[test]
#[ignore = "needs root"]
fn on_gradescope_a_submission_is_graded_and_reaches_neither_cases_nor_results() {
    assert!(is_root());
    let course = open_course();
    course.run("gradescope --assignment sq").expect(0);
    let root = course.path("../autograder");
    let zip = fs::File::open(course.path("autograder.zip")).unwrap();
    zip::ZipArchive::new(zip).unwrap().extract(root.join("source")).unwrap();
    let attempts = [
        ("source/course/assignments/sq/assignment.toml", "O_RDONLY"),
        ("submission_metadata.json", "O_RDONLY"),
        ("source/run_autograder", "O_WRONLY"),
        ("source/bin/new", "O_WRONLY | O_CREAT, 0666"),
        ("results/results.json", "O_WRONLY | O_CREAT, 0666"),
    ];
    let attempts = attempts.map(|(path, flags)| format!("open({:?}, {flags})", root.join(path)));
    let nvcc = grade::internals::compile::toolchain::Toolchain::find(true).unwrap().nvcc().to_owned();
    let score = |code: &str| {
        write(&root, &[("submission/kernel.cu", code), ("submission_metadata.json", "{}")]);
        let mut script = Command::new(root.join("source/run_autograder"));
        script.env("AUTOGRADER_ROOT", &root).env("GRADE_NVCC", &nvcc);
        without(libc::CLONE_NEWUSER, || script.output().unwrap());
        serde_json::from_slice::<serde_json::Value>(&fs::read(root.join("results/results.json")).unwrap()).unwrap()
    };
    let results = score(&prying(&attempts));
    assert_eq!(results["score"], 4.0, "{results}");
    let results = score(&format!("#include {:?}\n{RIGHT}", root.join("source/course/rubrics/sq.toml")));
    assert!(
        results.to_string().contains("Permission denied") && !results.to_string().contains("version ="),
        "{results}"
    );
}
