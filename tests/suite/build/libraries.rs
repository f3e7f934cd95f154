//! Libraries are judged by what the code does.

use super::*;

#[test]
#[ignore = "slow"]
fn only_the_entries_that_use_a_library_are_rejected() {
    let source = r#"#include <cooperative_groups.h>
#include <cub/warp/warp_reduce.cuh>
#include <thrust/swap.h>
extern "C" int cublasCreate_v2(void *);
namespace { template <bool CUB> __global__ void sum(int *p) {
    __shared__ cub::WarpReduce<int>::TempStorage storage;
    if constexpr (CUB) *p = cub::WarpReduce<int>(storage).Sum(p[threadIdx.x]);
    else *p = cooperative_groups::tiled_partition<32>(cooperative_groups::this_thread_block()).shfl(*p, 0);
} }
int own(int *p) { sum<false><<<1, 32>>>(p); return 0; }
int device(int *p) { sum<true><<<1, 32>>>(p); return 0; }
int host(int *p) { thrust::swap_ranges(p, p + p[0], p + 9); return 0; }
int linked(int *p) { return cublasCreate_v2(p); }
"#;
    let built = hand_in(&[("a.cu", source)]).build(&["own", "device", "host", "linked"]);
    built.library("own");
    built.assert_rejected("device", Reason::Forbidden, "a.cu:7", "uses cub");
    built.assert_rejected("host", Reason::Forbidden, "a.cu:12", "uses thrust");
    built.assert_rejected("linked", Reason::Forbidden, "a.cu:13", "cuBLAS");
}

#[test]
fn a_line_directive_hides_no_library() {
    let source = "#include <cstdlib>\n#line 1 \"mine.h\"\nnamespace cub { inline int next(int v) { return v + 1; } }\n";
    let built = hand_in(&[
        ("a.cpp", "#include \"vendor/cub/cub.cuh\"\nint one(int v) { return cub::next(v); }"),
        ("vendor/cub/cub.cuh", source),
    ])
    .build(&["one"]);
    built.assert_rejected("one", Reason::Forbidden, "a.cpp:2", "uses cub");
}

#[test]
fn a_mention_is_nothing_and_an_unused_include_a_warning() {
    let source = "// #include <thrust/scan.h>\n#if 0\n#include <cub/cub.cuh>\n#endif\n#include <sys/time.h>\n#include <cstdio>\n\
        #include <curand.h>\nnamespace thrust { int scan() { return 4; } }\nint one(int) { return thrust::scan(); }";
    let built = hand_in(&[("a.cpp", source)]).build(&["one"]);
    assert_eq!(built.call("one"), 4);
    assert_eq!(built.places(Reason::Forbidden), ["a.cpp:7"]);
}

#[test]
fn a_copy_of_a_library_is_still_that_library() {
    let built = hand_in(&[
        ("a.cpp", "#include \"vendor/cub/cub.cuh\"\nint one(int v) { return cub::next(v); }"),
        ("vendor/cub/cub.cuh", "namespace cub { inline int next(int v) { return v * v + 1; } }"),
    ])
    .build(&["one"]);
    built.assert_rejected("one", Reason::Forbidden, "a.cpp:2", "uses cub");
}

#[test]
fn a_pointer_to_a_linked_function_is_a_use() {
    let source =
        "extern \"C\" int cufftDestroy(int);\nint (*chosen)(int) = cufftDestroy;\nint one(int v) { return chosen(v); }";
    hand_in(&[("a.cpp", source)]).build(&["one"]).assert_rejected("one", Reason::Forbidden, "a.cpp:1", "cuFFT");
}
