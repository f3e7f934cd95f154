//! A launch shape that the student chooses, and bounds on copies.

use super::{Course, assert_fails, assert_passes};
use crate::classes::kit::assert_has;
use grade::internals::model::evidence::Reason;
use grade::internals::model::result::Status;

pub const DOUBLING: &str = r#"parameters.n = "i32"
inputs.a = { type = "i32", count = "n", generator = "any" }
outputs.b = { type = "i32", count = "n" }
references.r = { source = "r.cu", launches = [{ kernel = "r", grid = "n", block = 1, args = ["a", "b"] }] }
[parts.p]
reference = "r"
cases = [{ name = "few", with = { n = 100 } }, { name = "many", with = { n = 700 } }]
"#;
pub const REFERENCE: (&str, &str) =
    ("r.cu", "extern \"C\" __global__ void r(const int *a, int *b) { b[blockIdx.x] = 2 * a[blockIdx.x]; }");
const CHOSEN: &str = "kernel = 'twice'\ngrid = 'ceil(n / TILE)'\nblock = 'TILE'\nargs = ['a', 'b', 'n']\nstudent_chooses.TILE = [8, 256]";

#[test]
#[ignore = "slow"]
fn a_kernel_is_launched_in_the_shape_that_its_constant_says() {
    let kernel = "__global__ void twice(const int *a, int *b, int n) {\n__shared__ int s[TILE];
        int i = blockIdx.x * TILE + threadIdx.x; if (i < n) s[threadIdx.x] = a[i], b[i] = 2 * s[threadIdx.x]; }";
    let course = Course::new(&format!("{DOUBLING}{CHOSEN}"), REFERENCE, "");
    course.write("class/s1/tile.h", "constexpr int HALF = 24; constexpr int TILE = 2 * HALF;");
    let [by_macro, in_header, too_large, renamed] = course.grade([
        &format!("#define TILE (1 << 4)\n{kernel}"),
        &format!("#include \"tile.h\"\n{kernel}"),
        &format!("const int TILE = 512;\n{kernel}"),
        &kernel.replace("TILE", "32"),
    ]);
    assert_passes(&by_macro);
    assert_passes(&in_header);
    assert_fails(&too_large, Reason::LaunchError, 2, "`TILE` is 512, and the assignment allows 8 to 256");
    assert_eq!((renamed.status, renamed.reason), (Status::Pending, Some(Reason::OtherInterface)));
}

#[test]
fn the_answer_cannot_depend_on_a_students_choice() {
    let assignment = format!("{DOUBLING}{CHOSEN}").replace("count = \"n\" }", "count = \"TILE\" }");
    assert_has(&Course::new(&assignment, REFERENCE, "").mistake(), &["does not set `TILE`"]);
}

#[test]
#[ignore = "slow"]
fn a_rubric_counts_copies_and_their_bytes_in_the_cases_that_it_names() {
    let rules = "hidden = ['few']\nrequire = [
        { name = 'uploads', figure = 'copies_to_device', max = 1, cases = ['many'] },
        { name = 'bytes back', figure = 'bytes_to_host', max = '4 * n', cases = ['few', 'many'] }]";
    let course =
        Course::new(&format!("{DOUBLING}function = 'twice'\nargs = ['host:a', 'host:b', 'n']"), REFERENCE, rules);
    let code = |piece: &str, downloads: u32| {
        format!(
            "__global__ void k(int *d) {{ d[blockIdx.x] *= 2; }}
            void twice(const int *a, int *b, int n) {{ int *d, piece = {piece}; cudaMalloc(&d, 4 * n);
            for (int i = 0; i < n; i += piece) cudaMemcpy(d + i, a + i, 4 * piece, cudaMemcpyHostToDevice);
            k<<<n, 1>>>(d);
            for (int i = 0; i < {downloads}; i++) cudaMemcpy(b, d, 4 * n, cudaMemcpyDeviceToHost); }}"
        )
    };
    let [elsewhere, piecemeal, twice] = course.grade([&code("n == 100 ? 1 : n", 1), &code("100", 1), &code("n", 2)]);
    assert_passes(&elsewhere);
    assert_fails(&piecemeal, Reason::Measurement, 3, "uploads: 7, expected at most 1");
    assert_fails(&twice, Reason::Measurement, 5, "");

    course.run("starter --assignment x starter").expect(0);
    crate::classes::kit::assert_nowhere(&course.0.path().join("starter"), "few");
}
