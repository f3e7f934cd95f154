//! An instructor's own assignment whose reference has a parameter that is no size.

use super::{result, run, verdict};
use crate::classes::kit::{assert_has, write};
use tempfile::TempDir;

const ASSIGNMENT: &str = r#"version = 1
title = "Scaled sum"
parameters = { n = "i32", a = "f32" }
generators.real = { range = [-10, 10] }
inputs.x = { type = "f32", count = "n", generator = "real" }
inputs.y = { type = "f32", count = "n", generator = "real" }
outputs.z = { type = "f32", count = "n", absolute = 1e-4 }
parts.sum = { reference = "sum" }
[whole_program]
[references.sum]
source = "sum.cu"
launches = [{ kernel = "sum", grid = "ceil(n / 64)", block = 64, args = ["x", "y", "z", "a", "n"] }]
"#;
const RUBRIC: &str = "version = 1\n[[criterion]]\nid = 'sum'\ntitle = 'Sum'\npoints = 1\npart = 'sum'\n";
const REFERENCE: &str = "extern \"C\" __global__ void sum(const float *x, const float *y, float *z, float a, int n) {\n\
    int i = blockIdx.x * 64 + threadIdx.x; if (i < n) z[i] = a * x[i] + y[i]; }\n";

fn program(parameters: &str, arguments: &str, sum: &str) -> String {
    format!(
        "__global__ void k({parameters}, float *x, float *y) {{\n\
         int i = blockIdx.x * 64 + threadIdx.x; if (i < n) y[i] = {sum}; }}\n\
         int main() {{ static float h[2][300]; float *d[2];\n\
         for (int i = 0; i < 300; i++) h[0][i] = 1, h[1][i] = 2;\n\
         for (int v = 0; v < 2; v++) cudaMalloc(d + v, 1200), cudaMemcpy(d[v], h[v], 1200, cudaMemcpyDefault);\n\
         k<<<5, 64>>>({arguments}, d[0], d[1]); cudaMemcpy(h[1], d[1], 1200, cudaMemcpyDefault); }}\n"
    )
}

fn coefficients_are_found_and_swapped(backend: &str) {
    let class = [
        ("after-a-size", program("size_t n, float a", "300, 2", "a * x[i] + y[i]"), "passed"),
        ("double", program("double a, int n", "0.1, 300", "a * x[i] + y[i]"), "passed"),
        ("constant", program("int n", "300", "2 * x[i] + y[i]"), "pending"),
        ("keeps-y", program("size_t n, float a", "300, 2", "y[i] + 0 * x[i]"), "wrong_output"),
        ("hidden-by-one", program("int n, float a", "300, 1", "a * (x[i] + y[i])"), "wrong_output"),
    ];
    let dir = TempDir::new().unwrap();
    let course = [
        ("assignments/x/assignment.toml", ASSIGNMENT),
        ("rubrics/x.toml", RUBRIC),
        ("reference-kernels/sum.cu", REFERENCE),
    ];
    write(dir.path(), &course);
    class.iter().for_each(|(name, source, _)| write(dir.path(), &[(&format!("class/{name}/main.cu"), source)]));
    run(dir.path(), &format!("--assignment x --class class --out out --backend {backend}")).expect(0);
    let verdicts = class.each_ref().map(|(name, ..)| verdict(&result(dir.path(), name), "sum"));
    assert_eq!(verdicts, class.map(|(.., expected)| expected));
    assert_has(&result(dir.path(), "hidden-by-one").criteria[0].summary, &["grader's data", "and a = 1."]);
    assert_eq!(result(dir.path(), "after-a-size").criteria[0].jobs[0].inputs[2].detail, "a = 2.0");
}

#[test]
#[ignore = "slow"]
fn on_the_simulator() {
    coefficients_are_found_and_swapped("sim");
}

#[test]
#[ignore = "needs a GPU"]
fn on_a_gpu() {
    coefficients_are_found_and_swapped("gpu");
}
