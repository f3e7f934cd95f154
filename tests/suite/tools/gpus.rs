//! What is decided about a GPU. A stand-in for the driver describes it, and runs nothing.

use super::Bench;
use crate::classes::kit::assert_has;
use crate::gate::RIGHT;
use grade::internals::compile::build::Compiler;
use grade::internals::compile::toolchain::Toolchain;
use grade::internals::execute::device::gpu::{ncu, sanitizer};
use grade::internals::sandbox::Sandbox;

const DRIVER: &str = r#"
#include <stdlib.h>
#include <string.h>
static int give(int *out, int value) { *out = value; return 0; }
int cuInit() { return 0; }
int cuDeviceGetCount(int *out) { return give(out, 1); }
int cuDeviceGet(int *out) { return give(out, 0); }
int cuDriverGetVersion(int *out) { return give(out, atoi(getenv("DRIVER"))); }
int cuDeviceGetName(char *out) { strcpy(out, "Stand-in"); return 0; }
int cuDeviceGetAttribute(int *out, int which) {
  int card = atoi(getenv("CARD"));
  return give(out, which == 75 ? card / 10 : card % 10);
}
int cuDevicePrimaryCtxRetain() { return 46; }
int cuGetErrorString(int code, const char **out) { *out = "it runs nothing"; return 0; }
"#;
const NEEDS_SM_80: &str = "__global__ void sum(int *p) { *p = __reduce_add_sync(~0u, *p); }\n";

fn with_driver(code: &str) -> Bench {
    let bench = Bench::new(code);
    bench.course.write("../driver/driver.c", DRIVER);
    bench.shell("cd ../driver; gcc -shared -fPIC driver.c -o libcuda.so");
    bench
}

fn machine(bench: &Bench, card: u32, driver: u32) -> String {
    format!("export LD_LIBRARY_PATH={:?} CARD={card} DRIVER={driver}", bench.path("driver"))
}

fn name_architecture(bench: &Bench, name: &str) {
    bench.course.edit(
        "assignments/sq/assignment.toml",
        "version = 1",
        &format!("version = 1\narchitecture = '{name}'"),
    );
}

#[test]
#[ignore = "slow"]
fn a_gpu_that_cannot_run_the_code_gives_way_to_the_simulator() {
    let bench = with_driver(RIGHT);
    let check = |card, driver, why: &str| {
        let machine = machine(&bench, card, driver);
        assert_has(&bench.run(&machine, "--assignment sq ann").expect(0).err, &["simulator is used", why]);
        assert_eq!(bench.course.result("ann")["backend"], "sim");
        assert_has(&bench.run(&machine, "--assignment sq ann --backend gpu --out asked").expect(3).out, &[why]);
    };
    check(37, 99_000, "makes no code for the Stand-in, which is sm_37");
    check(90, 10_020, "the driver is for CUDA 10");
    name_architecture(&bench, "sm_80");
    check(75, 99_000, "the assignment is for sm_80");
}

#[test]
#[ignore = "slow"]
fn code_that_only_an_older_gpu_refuses_is_unchecked_and_a_mistake_is_not() {
    let bench = with_driver(&format!("{NEEDS_SM_80}{RIGHT}"));
    let grade = || bench.run(&machine(&bench, 75, 99_000), "--assignment sq ann");
    assert_has(&grade().expect(3).out, &["compiles for sm_90, but not for this GPU"]);
    bench.course.write("ann/kernel.cu", &format!("{NEEDS_SM_80}{}", RIGHT.replace("out[i]", "nowhere")));
    let said = grade().expect(1).out;
    assert!(said.contains("nowhere") && !said.contains("__reduce_add_sync"), "{said}");
}

#[test]
fn the_named_architecture_holds_on_the_simulator_too() {
    let bench = Bench::new(&format!("{NEEDS_SM_80}{RIGHT}"));
    name_architecture(&bench, "sm_75");
    assert_has(&bench.run("", &bench.regrade()).expect(1).out, &["__reduce_add_sync"]);
    bench.course.edit("assignments/sq/assignment.toml", "sm_75", "sm_120");
    assert_has(&bench.run("", &bench.regrade()).expect(2).err, &["unknown value `sm_120`"]);
}

#[test]
fn a_newer_gpu_gets_its_machine_code_from_the_simulators_ptx() {
    let toolchain = Toolchain::find(true).unwrap();
    let (arch, card) = if toolchain.knows(120).unwrap() { (90, 120) } else { (75, 89) };
    let sandbox = Sandbox::new(env!("CARGO_BIN_EXE_grade").into(), false).unwrap();
    let copy = "struct alignas(32) Wide { float x[8]; };\n__global__ void copy(Wide *a, Wide *b) { *a = *b; }";
    let [simulated, newer] = [None, Some(card)].map(|card| {
        let compiler = Compiler { toolchain: toolchain.clone(), sandbox: sandbox.clone(), arch, card };
        compiler.reference("copy.cu", copy).unwrap()
    });
    assert!(newer.ptx == simulated.ptx && !newer.ptx.contains(".v8") && newer.cubin != simulated.cubin);

    let bench = with_driver(RIGHT);
    // The build gets through, and the first thing to fail is the driver that runs nothing.
    assert_has(&bench.run(&machine(&bench, card, 99_000), "--assignment sq ann").expect(3).out, &["get a context"]);
}

#[test]
fn half_a_log_of_nvidias_tools_is_trouble() {
    let log = include_str!("../../fixtures/nvidia/ncu-three-kernels.csv");
    let read = |log| ncu::read(log, "", "/source".as_ref());
    assert!(read(log).is_ok() && read(log[..log.len() / 2].trim_end()).is_err());

    let warning = "========= Warning: Race reported between Write access at k+0x10\n";
    let read = |log: &str| sanitizer::read(log, "/source".as_ref());
    assert!(read(warning).is_err() && read(&format!("{warning}========= RACECHECK SUMMARY: 1 hazard\n")).is_ok());
}
