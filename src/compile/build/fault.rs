//! Reads from a tool's last words whether the machine has let it down.

use crate::sandbox::Limits;
use crate::util::error::Trouble;
use rustix::process::{Resource, getrlimit};

pub const MORE_DISK: &str = "free some disk space, or set TMPDIR to a larger disk";
pub const LARGER_FILES: &str = "raise the limit on the size of files (`ulimit -f`)";
const MORE_MEMORY: &str = "run it again with more memory (see `ulimit -v` and `ulimit -d`) or fewer --jobs";

const FILE_TOO_LARGE: &[&str] = &["file size limit exceeded", "file too large", "died due to signal 25"];

/// Each remedy, and what the tools print when it is needed, in lower case.
const FAULTS: &[(&str, &[&str])] = &[
    (MORE_DISK, &["no space left on device", "disk quota exceeded"]),
    (LARGER_FILES, FILE_TOO_LARGE),
    ("check the disk", &["input/output error", "stale file handle"]),
    (
        MORE_MEMORY,
        &[
            "killed signal terminated program",
            "died due to signal 9",
            "cannot allocate memory",
            "out of memory",
            "memory exhausted",
            "memory allocation failure",
            "instance of 'std::bad_alloc'",
            "failed to map segment",
        ],
    ),
    ("raise the limit on processes, or use fewer --jobs", &["resource temporarily unavailable", "cannot fork"]),
    ("raise the limit on open files, or use fewer --jobs", &["too many open files"]),
    ("repair the compiler's installation", &["error while loading shared libraries"]),
    ("install g++, or set GRADE_CXX to one that works", &["cannot execute"]),
    ("set GRADE_NVCC to an nvcc that knows this GPU", &["unsupported gpu architecture"]),
    ("set GRADE_CXX to a g++ that works", &["failed to preprocess host compiler properties"]),
    (
        CRASHED,
        &["died due to signal", "signal terminated program", "terminated with signal", "internal compiler error"],
    ),
];
const CRASHED: &str = "run it again; if the compiler crashes again, choose another with GRADE_NVCC or GRADE_CXX";

/// The lines that do not quote the student's source, or say what the student likes.
fn own_lines(text: &str) -> impl Iterator<Item = &str> {
    let is_students = |line: &str| ["#error", "warning", "#pragma", "assertion"].iter().any(|it| line.contains(it));
    text.lines().filter(move |line| !line.starts_with(' ') && !is_students(line))
}

fn says(line: &str, phrases: &[&str]) -> bool {
    let line = line.to_lowercase();
    phrases.iter().any(|phrase| line.contains(phrase))
}

pub fn of_machine(status: i32, text: &str) -> Option<Trouble> {
    let could_not = |words: &str| Trouble::new(format!("the compiler could not work: {words}"));
    let known = own_lines(text).find_map(|line| {
        let (remedy, _) = FAULTS.iter().find(|(_, phrases)| says(line, phrases))?;
        Some(could_not(line).remedy(*remedy))
    });
    known.or_else(|| is_breakdown(status).then(|| could_not(text.lines().last().unwrap_or_default()).remedy(CRASHED)))
}

/// The shell that nvcc uses exits so when a program is missing or was ended by a signal. ptxas refuses with 255.
pub fn is_breakdown(status: i32) -> bool {
    (126..=192).contains(&status)
}

/// Whether the tool wanted more than `limits` allow, and so would have failed on any machine.
pub fn passed_limit(text: &str, limits: &Limits) -> bool {
    let wanted = |line: &str| line.split_once("out of memory allocating ")?.1.split(' ').next()?.parse::<u64>().ok();
    own_lines(text).any(|line| {
        wanted(line).is_some_and(|bytes| bytes > limits.memory_bytes)
            || says(line, FILE_TOO_LARGE) && !are_files_cut_short(limits)
    })
}

/// Whether the machine's limit on one file is below ours on all of them.
pub fn are_files_cut_short(limits: &Limits) -> bool {
    getrlimit(Resource::Fsize).maximum.is_some_and(|bytes| bytes <= limits.disk_bytes)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_compilers_own_words_make_trouble() {
        assert!(of_machine(1, "a.cu:9:1: fatal error: error writing to a.s: No space left on device").is_some());
        assert!(of_machine(1, "g++: fatal error: Killed signal terminated program cc1plus").is_some());
        assert!(of_machine(1, "a.cu(12): catastrophic error: out of memory").is_some());
        assert!(of_machine(127, "sh: 1: cicc: not found").is_some());
        assert!(of_machine(2, "a.cu(3): error: expected a \";\"\n  puts(\"No space left on device\")").is_none());
        assert!(of_machine(1, "a.cu:1:2: error: #error No space left on device").is_none());
    }

    #[test]
    fn only_a_wish_beyond_our_limit_is_the_sources() {
        let limits = Limits { memory_bytes: 1000, ..Limits::default() };
        let wish = |bytes| passed_limit(&format!("cc1plus: out of memory allocating {bytes} bytes after 9"), &limits);
        assert_eq!([1000, 1001].map(wish), [false, true]);
    }
}
