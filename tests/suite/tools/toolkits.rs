//! Other C libraries and other toolkits than the usual ones.

use super::Bench;
use crate::classes::kit::{assert_has, write};
use crate::gate::RIGHT;

#[test]
fn a_c_library_that_declares_cudas_functions_does_no_harm() {
    // As glibc has them since 2.41 and 2.42. The header is read once for each type.
    let newer = "#include_next <bits/mathcalls.h>\n".to_owned()
        + &["rsqrt", "cospi", "sinpi"].map(|name| format!("__MATHCALL({name},, (_Mdouble_ __x));\n")).concat();
    let bench = Bench::new(&RIGHT.replace("in[i] * in[i]", "in[i] * in[i] * rintf(rsqrtf(cospif(0 * in[i])))"));
    write(&bench.path("gcc/include"), &[("bits/mathcalls.h", &newer)]);
    bench.assert_passes(&bench.wrap_gxx(&format!("-isystem {:?}", bench.path("gcc/include"))));
}

#[test]
#[ignore = "slow"]
fn a_ptxas_that_crashes_on_line_tables_is_worked_around() {
    let bench = Bench::new(RIGHT);
    let machine = bench.copy_toolkit();
    bench.shell("mv ../cuda/bin/ptxas ../cuda/bin/real");
    let crash = "case $* in *suppress-debug-info*) ;; *line-info*) kill -SEGV $$;; esac";
    bench.install(&bench.path("cuda/bin/ptxas"), &format!("{crash}\nexec \"${{0%/*}}/real\" \"$@\""));
    bench.assert_passes(&machine);
}

#[test]
fn cuda_11_gets_its_own_shorter_structures() {
    // The sizes are those of `driver_types.h` in CUDA 11.8.
    let program = r#"
#include <cstdio>
#include <cstring>
__global__ void kernel() {}
template <class T, class Ask> size_t written(Ask ask) {
  T answer;
  memset(&answer, 0x55, sizeof answer);
  ask(&answer);
  size_t bytes = sizeof answer;
  while (((char *)&answer)[bytes - 1] == 0x55) bytes--;
  return bytes;
}
int main() {
  printf("%zu %zu\n", written<cudaDeviceProp>([](auto *out) { cudaGetDeviceProperties(out, 0); }),
         written<cudaFuncAttributes>([](auto *out) { cudaFuncGetAttributes(out, kernel); }));
}"#;
    let bench = Bench::new(program);
    let machine = bench.copy_toolkit();
    bench.shell("mv ../cuda/bin/nvcc ../cuda/bin/real");
    let version = "case $1 in --version|-dryrun) echo 'release 11.8, V11.8.89'; exit;; esac";
    bench.install(&bench.path("cuda/bin/nvcc"), &format!("{version}\nexec \"${{0%/*}}/real\" \"$@\""));
    assert_has(&bench.run(&machine, "run --backend sim ann/kernel.cu").expect(0).out, &["728 52"]);
}
