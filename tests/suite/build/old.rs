//! Coursework written for older toolkits and other compilers.

use super::*;

const OLD: &str = r#"%%cuda --name old.cu
#include < stdio.h >
#include <helper_cuda.h>
#include <Windows.h>
__global__ void k(int *p) { *p = __shfl_down(*p, 1); }
__global__ void vote(int *p) { *p = __any(*p); }
void main() {
    checkCudaErrors(cudaThreadSynchronize());
    if (GetTickCount() == 0) return;
}
"#;

fn utf16(text: &str) -> Vec<u8> {
    format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect()
}

#[test]
fn what_has_one_meaning_is_accepted_with_a_note_at_its_line() {
    let mut old = hand_in(&[]);
    old.snapshot.files.insert("old.cu".into(), utf16(&OLD.replace('\n', "\r\n")));
    let built = old.build(&["main"]);
    assert_eq!(built.library("main").kernels.len(), 2);
    let mut lines = built.places(Reason::OldSyntax);
    // CUDA 12 still has this one.
    lines.retain(|place| place != "old.cu:8");
    assert_eq!(lines, (1..=7).map(|line| format!("old.cu:{line}")).collect::<Vec<_>>());
}

#[test]
#[ignore = "slow"]
fn a_functor_may_have_the_base_class_that_thrust_dropped() {
    let source = "#include <thrust/functional.h>\nstruct Odd : thrust::unary_function<int, bool> {};\n\
                  __global__ void one(Odd::argument_type *p) { *p = 1; }";
    assert_eq!(hand_in(&[("a.cu", source)]).build(&["one"]).library("one").kernels.len(), 1);
}

#[test]
fn files_can_share_the_dropped_device_properties() {
    let built = hand_in(&[
        ("a.cpp", "#include <cuda_runtime.h>\nint rate(cudaDeviceProp &);\nint one(int) { cudaDeviceProp p; cudaGetDeviceProperties(&p, 0); cudaMemPrefetchAsync(&p, 1, 0); return rate(p); }"),
        ("b.cpp", "#include <cuda_runtime.h>\nint rate(cudaDeviceProp &p) { return p.clockRate; }"),
    ])
    .build(&["one"]);
    let library = std::fs::read(&built.library("one").path).unwrap();
    assert!(memchr::memmem::find(&library, b"cudaGetDeviceProperties").is_some());
}

#[test]
fn a_strict_build_names_the_replacement_instead() {
    let mut old = hand_in(&[
        ("a.cpp", "#include < stdio.h >\nint one(int) { return 0; }"),
        ("b.cpp", "#include <helper_cuda.h>\nint two(int) { return 0; }"),
        ("c.cu", "__global__ void three(int *p) { *p = __shfl_down(*p, 1); }"),
        ("d.cpp", "void main() {}"),
    ]);
    old.snapshot.files.insert("e.cpp".into(), utf16("int four() { return 0; }"));
    old.strict = true;
    let built = old.build(&["one", "two", "three", "main", "four"]);
    for (entry, place, hint) in [
        ("one", "a.cpp:1", "write `stdio.h`"),
        ("two", "b.cpp:1", "cudaSuccess"),
        ("three", "c.cu:1", "__shfl_down_sync"),
        ("main", "d.cpp:1", "int main"),
        ("four", "e.cpp:1", "UTF-8"),
    ] {
        let finding = built.assert_rejected(entry, Reason::CompileError, place, "");
        assert!(finding.hint.as_ref().is_some_and(|it| it.contains(hint)), "{finding:?}");
    }
}
