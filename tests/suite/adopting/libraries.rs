//! A course whose driver makes its data with cuRAND and its right answer with cuBLAS.

use super::Course;
use crate::classes::kit::write;
use grade::internals::model::evidence::Reason;
use grade::internals::model::result::Status;

const DRIVER: &str = r#"#include <cstdio>
#include <cublas_v2.h>
#include <curand.h>
void twice(cublasHandle_t handle, float *values, int n);
int main() {
    const int n = 64;
    float *values, *right, found[n], expected[n], two = 2;
    cublasHandle_t handle;
    curandGenerator_t generator;
    cudaMalloc(&values, sizeof found), cudaMalloc(&right, sizeof found);
    cublasCreate(&handle), curandCreateGenerator(&generator, CURAND_RNG_PSEUDO_DEFAULT);
    curandGenerateUniform(generator, values, n);
    cublasScopy(handle, n, values, 1, right, 1), cublasSscal(handle, n, &two, right, 1);
    twice(handle, values, n);
    cublasGetVector(n, 4, values, 1, found, 1);
    cublasGetVector(n, 4, right, 1, expected, 1);
    for (int i = 0; i < n; i++) if (found[i] != expected[i]) return puts("FAILED"), 1;
    puts("PASSED");
}
"#;
const KERNEL: &str = "__global__ void each(float *values) { values[threadIdx.x] *= 2; }";

fn twice(before: &str, body: &str) -> String {
    format!("#include <cublas_v2.h>\n{before}\nvoid twice(cublasHandle_t h, float *values, int n) {{\n{body}\n}}\n")
}

fn grade_on(backend: &str) {
    let on_host = "float v[64]; cudaMemcpy(v, values, 256, cudaMemcpyDefault); for (auto &it : v) it *= 2;\n\
        cudaMemcpy(values, v, 256, cudaMemcpyDefault);";
    let course = Course::with(&[
        ("starter/main.cpp", DRIVER),
        ("starter/twice.cpp", &twice("", "")),
        ("solution/twice.cpp", &twice(KERNEL, "each<<<1, n>>>(values);")),
        ("class/host/twice.cpp", &twice("", on_host)),
        ("class/library/twice.cpp", &twice("", "float two = 2; cublasSscal(h, n, &two, values, 1);")),
    ]);
    course.adopt(["nvcc -x cu main.cpp twice.cpp -lcublas -lcurand -o twice && ./twice"]).expect(0);
    let verdicts = |student: &str| {
        course.run(&format!("--assignment lab --class class --backend {backend}")).expect(0);
        Vec::from_iter(course.result(student).criteria.iter().map(|it| (it.status, it.reason)))
    };
    assert_eq!(verdicts("library"), [(Status::Pending, Some(Reason::Forbidden))]);
    assert_eq!(course.result("host").criteria[0].reason, Some(Reason::NotOnGpu));
    std::fs::remove_dir_all(course.path().join("class/host")).unwrap();
    let rubric = course.read("rubrics/lab.toml").replace("= \"ask\"", "= \"fail\"");
    write(course.path(), &[("rubrics/lab.toml", &rubric)]);
    assert_eq!(verdicts("library"), [(Status::Failed, Some(Reason::Forbidden))]);
    assert_eq!(course.result("library").criteria[0].findings[0].at.as_ref().unwrap().to_string(), "twice.cpp:4");

    let rubric =
        rubric.replace("# parallel", "parallel").replace("also_allowed = []", "also_allowed = ['cublas_v2.h']");
    let figure = "[[criterion]]\nid = 'few'\ntitle = 'Few'\npoints = 1\npart = 'tests'\n\
        require = [{ name = 'loads', figure = 'global_loads', max = '64' }]";
    let rubric = format!("{rubric}\n{figure}\n");
    write(course.path(), &[("rubrics/lab.toml", &rubric)]);
    assert_eq!(verdicts("library"), [(Status::Passed, None), (Status::Pending, Some(Reason::Measurement))]);
}

#[test]
#[ignore = "slow"]
fn the_drivers_libraries_work_and_are_not_the_students() {
    grade_on("sim");
}

#[test]
#[ignore = "needs a GPU"]
fn the_drivers_libraries_work_on_a_gpu() {
    grade_on("gpu");
}
