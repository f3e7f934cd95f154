//! An instructor's own assignment whose answer is one number.

use super::{result, run, verdict};
use crate::classes::kit::write;
use tempfile::TempDir;

const ASSIGNMENT: &str = r#"version = 1
title = "Total"
parameters.n = "i32"
generators.any = { range = [0, 999] }
inputs.values = { type = "i32", count = "n", generator = "any" }
outputs.total = { type = "i32" }
parts.total = { reference = "total" }
[whole_program]
[references.total]
source = "total.cu"
launches = [{ kernel = "total", grid = "ceil(n / 64)", block = 64, args = ["values", "total", "n"] }]
"#;
const RUBRIC: &str = "version = 1\ncriterion = [{ id = 'total', title = 'Total', points = 1, part = 'total' }]";
const REFERENCE: &str = "extern \"C\" __global__ void total(const int *values, int *total, int n) {\n\
    int i = blockIdx.x * 64 + threadIdx.x; if (i < n) atomicAdd(total, values[i]); }\n";

/// Sums each block, and then the blocks' sums with the same kernel.
fn two_passes(index: &str) -> String {
    format!(
        "#include <cstdlib>\n__global__ void pass(const int *in, int *out, int n) {{ __shared__ int s[64];\n\
         int t = threadIdx.x, b = blockIdx.x; s[t] = b * 64 + t < n ? in[{index}] : 0;\n\
         for (int k = 32; k; k /= 2) {{ __syncthreads(); if (t < k) s[t] += s[t + k]; }}\n\
         if (t == 0) out[b] = s[0]; }}\n\
         int main() {{ static int h[3000]; int *in, *sums, *total; for (int &v : h) v = rand() % 9;\n\
         cudaMalloc(&in, sizeof h); cudaMalloc(&sums, 47 * 4); cudaMalloc(&total, 4);\n\
         cudaMemcpy(in, h, sizeof h, cudaMemcpyDefault);\n\
         pass<<<47, 64>>>(in, sums, 3000);\npass<<<1, 64>>>(sums, total, 47);\n\
         cudaMemcpy(h, total, 4, cudaMemcpyDefault); }}\n"
    )
}

#[test]
#[ignore = "slow"]
fn a_right_last_pass_earns_nothing_after_a_wrong_first_one() {
    let (dir, [right, wrong]) = (TempDir::new().unwrap(), ["b * 64 + t", "b * 32 + t"].map(two_passes));
    write(dir.path(), &[("assignments/x/assignment.toml", ASSIGNMENT), ("rubrics/x.toml", RUBRIC)]);
    write(
        dir.path(),
        &[("reference-kernels/total.cu", REFERENCE), ("class/right.cu", &right), ("class/wrong.cu", &wrong)],
    );
    run(dir.path(), "--assignment x --class class --out out --backend sim").expect(0);
    let [right, wrong] = ["right", "wrong"].map(|name| verdict(&result(dir.path(), name), "total"));
    assert!(right == "passed" && wrong != "passed", "{right}, {wrong}");
}
