//! Buffers with contents, each kind of memory, structs, and the number of arguments.

use super::{Course, assert_fails, assert_passes};
use crate::classes::kit::assert_has;
use grade::internals::model::evidence::Reason;

const SAXPY: &str = r#"parameters = { n = "i32", alpha = "f32" }
inputs.x = { type = "f32", count = "n", generator = "any" }
outputs.y = { type = "f32", count = "n", generator = "any", absolute = 1e-3 }
references.r = { source = "r.cu", launches = [{ kernel = "r", grid = "ceil(n / 64)", block = 64, args = ["alpha", "x", "y", "n"] }] }
[parts.p]
reference = "r"
cases = [{ name = "some", with = { n = 300, alpha = 2.5 } }, { name = "none", with = { n = 0, alpha = 1 } }]
"#;
const STEP: &str = "int i = blockIdx.x * 64 + threadIdx.x; if (i < n) y[i] += alpha * x[i];";
const LAUNCH: &str = "kernel = 'saxpy'\ngrid = 'ceil(n / 64)'\nblock = 64\n";

fn kernel(name: &str, step: &str) -> String {
    format!("__global__ void {name}(float alpha, const float *x, float *y, int n) {{\n{step}\n}}\n")
}

fn saxpy(part: &str, rules: &str) -> Course {
    Course::new(&format!("{SAXPY}{part}"), ("r.cu", &format!("extern \"C\" {}", kernel("r", STEP))), rules)
}

#[test]
fn an_array_is_changed_in_place() {
    let course = saxpy(&format!("{LAUNCH}args = ['alpha', 'x', 'y', 'n']"), "on_gpu = true");
    let [right, overwrites] = course.grade([&kernel("saxpy", STEP), &kernel("saxpy", &STEP.replace("+=", "="))]);
    assert_passes(&right);
    assert_fails(&overwrites, Reason::WrongOutput, 2, "before");
}

#[test]
fn a_whole_program_can_change_its_array_in_place_too() {
    let course = saxpy(&format!("{LAUNCH}args = ['alpha', 'x', 'y', 'n']\n[whole_program]"), "");
    let main =
        "#include <cstdlib>\nint main() { float *a, *b; cudaMallocManaged(&a, 1200); cudaMallocManaged(&b, 1200);
        for (int i = 0; i < 300; i++) a[i] = rand() % 9, b[i] = rand() % 7;
        mine<<<5, 64>>>(1.5f, a, b, 300); cudaDeviceSynchronize(); }";
    let [right, wrong] = course.grade(
        [STEP, &STEP.replace("x[i]", "x[0]")].map(|step| kernel("mine", step) + main).each_ref().map(String::as_str),
    );
    assert_passes(&right);
    assert_eq!(wrong.points, 0.0);
}

#[test]
fn a_few_changes_in_place_are_traced_to_whoever_made_them() {
    let step = STEP.replace("i < n", "i < n && i % 100 == 0");
    let course = saxpy("function = 'saxpy'\nargs = ['alpha', 'x', 'managed:y', 'n']", "on_gpu = true");
    course.write("reference-kernels/r.cu", &format!("extern \"C\" {}", kernel("r", &step)));
    let function =
        |body| format!("{}void saxpy(float alpha, const float *x, float *y, int n) {{\n{body}\n}}", kernel("k", &step));
    let on_host = "float h[300]; cudaMemcpy(h, x, 4 * n, cudaMemcpyDeviceToHost); k<<<1, 1>>>(0, x, y, 0); \
        cudaDeviceSynchronize(); for (int i = 0; i < n; i += 100) y[i] += alpha * h[i];";
    let [right, host] = course.grade([&function("k<<<5, 64>>>(alpha, x, y, n);"), &function(on_host)]);
    assert_passes(&right);
    assert_eq!(host.reason, Some(Reason::NotOnGpu));
}

fn check_memory_kinds(backend: &str) {
    let course = saxpy("function = 'saxpy'\nargs = ['alpha', 'pinned:x', 'managed:y', 'n']", "");
    let function = |rest| {
        let head = "void saxpy(float alpha, const float *x, float *y, int n) {\nif (!n) return; k<<<5, 64>>>(alpha, x, y, n - 1);";
        format!("{}{head}\n{rest} y[n - 1] += alpha * x[n - 1];\n}}", kernel("k", STEP))
    };
    let [right, early] =
        course.grade_on(backend, [&function("cudaDeviceSynchronize();"), &function("y[0] += 0.f * x[0];")]);
    assert_passes(&right);
    assert_eq!(early.reason, Some(Reason::Race), "{early:#?}");
}

#[test]
#[ignore = "slow"]
fn host_and_kernels_share_pinned_and_managed_arguments() {
    check_memory_kinds("sim");
}

fn check_constants(backend: &str) {
    let course = saxpy(&format!("{LAUNCH}args = ['alpha', 'constant:x', 'y', 'n']"), "");
    let with = |variable| format!("{variable}\n__global__ void saxpy(float alpha, float *y, int n) {{ {STEP} }}");
    let hand_ins =
        ["__constant__ float x[512];", "static __constant__ float x[300];", "__constant__ float x[8];", "#define x y"];
    let [roomy, exact, small, none] = course.grade_on(backend, hand_ins.map(with).each_ref().map(String::as_str));
    assert_passes(&roomy);
    assert_passes(&exact);
    assert_fails(&small, Reason::OtherInterface, 2, "room for 32 bytes");
    assert_fails(&none, Reason::OtherInterface, 2, "no `__constant__` variable `x`");
}

#[test]
#[ignore = "slow"]
fn an_input_goes_to_the_students_constant_memory() {
    check_constants("sim");
}

#[test]
#[ignore = "needs a GPU"]
fn constants_and_arrays_in_place_work_on_a_gpu() {
    let _turn = crate::grading::gpu_turn();
    check_constants("gpu");
}

#[test]
#[ignore = "needs a GPU, and uses managed memory"]
fn pinned_and_managed_arguments_work_on_a_gpu() {
    let _turn = crate::grading::gpu_turn();
    check_memory_kinds("gpu");
}

#[test]
#[ignore = "slow"]
fn structs_go_by_value_to_a_kernel_and_in_registers_or_memory_to_a_function() {
    let types = "struct In { float alpha; const float *x; }; struct Out { int n; float *y; int again; };\n";
    let unpack = "float alpha = in.alpha, *y = out.y; const float *x = in.x; int n = out.n + out.again - last;";
    let args = "args = [['alpha', 'x'], ['n', 'y', 'n'], 'n']";
    let direct = format!("{types}__global__ void saxpy(In in, Out out, int last) {{ {unpack} {STEP} }}");
    assert_passes(&saxpy(&format!("{LAUNCH}{args}"), "").grade([&direct])[0]);
    let call = "if (n) k<<<5, 64>>>(alpha, x, y, n);";
    let called = format!("{types}{}void saxpy(In in, Out out, int last) {{ {unpack} {call} }}", kernel("k", STEP));
    assert_passes(&saxpy(&format!("function = 'saxpy'\n{args}"), "").grade([&called])[0]);
}

#[test]
fn a_function_takes_any_number_of_arguments() {
    let args = format!("args = [{}'x', 'y']", "'n', 'alpha', ".repeat(10));
    let parameters: String = (0..10).map(|at| format!("int n{at}, float a{at}, ")).collect();
    let body = "if (n0) k<<<5, 64>>>(a0 + a8 - a9, x, y, n0 + n8 - n9);";
    let code = format!("{}void saxpy({parameters}const float *x, float *y) {{ {body} }}", kernel("k", STEP));
    assert_passes(&saxpy(&format!("function = 'saxpy'\n{args}"), "").grade([&code])[0]);
}

#[test]
#[ignore = "slow"]
fn a_wrong_number_of_parameters_is_caught_without_a_header() {
    let course = saxpy("function = 'saxpy'\nargs = ['alpha', 'x', 'y', 'n']", "");
    let with = |head| format!("{}{head} {{ if (n) k<<<5, 64>>>(alpha, x, y, n); }}", kernel("k", STEP));
    let hand_ins = [
        "void saxpy(float alpha, const float *x, float *y, int n, int block)",
        "extern \"C\" void saxpy(float alpha, const float *x, float *y, int n, int block)",
        "#define REST const float *x, float *y, int n\nextern \"C\" void saxpy(float alpha, REST)",
        "void saxpy(int) {}\nvoid saxpy(float alpha, const float *x, float *y, int n)",
    ];
    let [mangled, plain, by_macro, overloaded] = course.grade(hand_ins.map(with).each_ref().map(String::as_str));
    assert_fails(&mangled, Reason::CompileError, 4, "the 4 parameters that the assignment passes");
    assert_fails(&plain, Reason::CompileError, 4, "the 4 parameters that the assignment passes");
    assert_passes(&by_macro);
    assert_passes(&overloaded);
}

#[test]
fn scratch_space_holds_what_the_assignment_promises_and_is_not_compared() {
    let step = STEP.replace("y[i] += alpha * x[i]", "t[i] += x[i], y[i] += alpha * t[i]");
    let code = kernel("saxpy", &step).replace("int n)", "int n, float *t)");
    let part = |initial| {
        format!("{LAUNCH}args = ['alpha', 'x', 'y', 'n', 't']\nscratch.t = {{ type = 'f32', count = 'n'{initial} }}")
    };
    assert_passes(&saxpy(&part(", initial = 0"), "").grade([&code])[0]);
    assert_fails(&saxpy(&part(""), "").grade([&code])[0], Reason::Uninitialised, 2, "right with zeros in `t`");
}

#[test]
fn a_mistake_in_the_arguments_has_its_line_and_remedy() {
    for (part, words) in [
        ("args = ['constant:y']", "no input `y`"),
        ("args = [['constant:x', 'y']]", "no field of a struct"),
        ("args = ['shared:y']", "unknown prefix `shared`"),
        ("scratch.x = { type = 'f32', count = 1 }\nargs = ['y']", "`x` names two things"),
    ] {
        assert_has(&saxpy(&format!("{LAUNCH}{part}"), "").mistake(), &["assignment.toml:14", words, "remedy"]);
    }
}
