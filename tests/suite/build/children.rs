//! Kernels that launch others.

use super::*;

const TEXTBOOK: &str = "__global__ void child(int *p) { *p = 1; }
__global__ void parent(int *p) {
    child<<<1, 1>>>(p);
    cudaDeviceSynchronize();
}";

#[test]
#[ignore = "slow"]
fn waiting_for_children_is_old_syntax_that_only_the_simulator_runs() {
    let mut textbook = hand_in(&[("a.cu", TEXTBOOK)]);
    let built = textbook.build(&["parent"]);
    assert_eq!((built.library("parent").kernels.len(), built.places(Reason::OldSyntax)), (2, vec!["a.cu:4".into()]));

    textbook.compiler.card = Some(90);
    let trouble = textbook.try_build(&["parent"]).err().unwrap();
    assert!(trouble.to_string().contains("cudaDeviceSynchronize"), "{trouble}");

    textbook.strict = true;
    let built = textbook.build(&["parent"]);
    let finding = built.assert_rejected("parent", Reason::CompileError, "a.cu:4", "cudaDeviceSynchronize");
    assert!(finding.hint.as_ref().unwrap().contains("cudaStreamTailLaunch"));
}
