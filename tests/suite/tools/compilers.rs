//! No fault of a compiler's stage, the linker or the toolkit's files lowers a grade.

use super::Bench;
use crate::classes::kit::assert_has;
use crate::gate::RIGHT;
use grade::internals::compile::toolchain::Toolchain;
use std::path::Path;

/// What stands in for the program `$REAL`: missing, killed, out of memory and out of disk.
const FAULTS: [&str; 4] = [
    "exec \"$REAL.gone\" \"$@\"",
    "kill -KILL $$",
    "ulimit -d 100; exec \"$REAL\" \"$@\"",
    "ulimit -f 1; trap '' XFSZ; exec \"$REAL\" \"$@\"",
];

fn spoil(bench: &Bench, machine: &str, place: &Path, real: &Path) {
    for fault in FAULTS {
        bench.install(place, &format!("REAL={real:?}\n{fault}"));
        bench.assert_survives(&format!("{machine} # {}: {fault}", place.display()));
    }
}

#[test]
#[ignore = "slow"]
fn each_stage_of_nvcc_may_fail_in_each_way() {
    let bench = Bench::new(RIGHT);
    let machine = bench.copy_toolkit();
    bench.assert_passes(&machine);
    for stage in ["bin/cudafe++", "nvvm/bin/cicc", "bin/ptxas", "bin/fatbinary"] {
        let (place, real) = (bench.path("cuda").join(stage), bench.path(&format!("cuda/{stage}.real")));
        std::fs::rename(&place, &real).unwrap();
        spoil(&bench, &machine, &place, &real);
        std::fs::rename(&real, &place).unwrap();
    }
    bench.assert_passes(&machine);
}

#[test]
#[ignore = "slow"]
fn each_stage_of_the_host_compiler_may_fail_in_each_way() {
    let bench = Bench::new(RIGHT);
    let machine = bench.wrap_gxx(&format!("-B{:?}/", bench.path("gcc/libexec")));
    bench.assert_passes(&machine);
    for stage in ["cc1plus", "as", "ld.bfd"] {
        let place = bench.path("gcc/libexec").join(stage);
        spoil(&bench, &machine, &place, bench.shell(&format!("command -v $(g++ -print-prog-name={stage})")).as_ref());
        std::fs::remove_file(place).unwrap();
    }
    bench.assert_survives("export GRADE_CXX=/bin/false");
    bench.assert_survives("export GRADE_NVCC=/nowhere");
    bench.assert_passes(&machine);
}

#[test]
fn the_machines_own_limits_are_trouble_and_are_not_cached() {
    let bench = Bench::new(RIGHT);
    bench.run("ulimit -f 300", &bench.regrade()).expect(3);
    assert_eq!(bench.course.result("ann")["unchecked_points"], 4.0);
    bench.assert_passes("");
    assert_has(&bench.assert_survives("ulimit -f 300"), &["ulimit -f"]);
    bench.assert_survives("ulimit -d 60000");
    assert_has(&bench.assert_survives("export GRADE_COMPILE_MEGABYTES=1"), &["correct program too"]);
}

#[test]
#[ignore = "slow"]
fn a_damaged_file_of_the_toolkit_is_trouble() {
    let uses = "#include <cuComplex.h>\n#include <cstdio>\nint *more() { return new int(make_cuComplex(1, 2).x); }";
    let bench = Bench::new(&format!("{uses}\n{RIGHT}"));
    let machine = bench.copy_toolkit();
    bench.assert_passes(&machine);
    for (file, damage) in [
        ("include/cuda_runtime.h", "truncate -s 9000"),
        ("include/cuComplex.h", "truncate -s 5000"),
        ("include/cuComplex.h", "truncate -s 0"),
        ("include/cuComplex.h", "rm"),
        ("nvvm/bin/cicc", "truncate -s 100000"),
        ("bin/nvcc.profile", "truncate -s 0"),
    ] {
        let path = bench.path("cuda").join(file);
        bench.shell(&format!("mv {path:?} ../whole; cp -p ../whole {path:?}; {damage} {path:?}"));
        bench.assert_survives(&format!("{machine} # {damage} {file}"));
        bench.shell(&format!("mv ../whole {path:?}"));
    }
}

#[test]
#[ignore = "slow"]
fn a_reference_is_compiled_again_if_its_copy_is_cut_short_and_is_not_blamed_for_the_toolkit() {
    let bench = Bench::new(RIGHT);
    let machine = format!("{}; export GRADE_CACHE={:?}", bench.copy_toolkit(), bench.path("cache"));
    bench.assert_passes(&machine);
    bench.shell("truncate -s 500 ../cache/references/*");
    bench.run(&machine, &bench.regrade()).expect(0);
    bench.shell("test $(stat -c %s ../cache/references/*) -gt 500");

    bench.course.edit("reference-kernels/sq.cu", "{", "{ ");
    bench.shell("sed -i 200q ../cuda/include/cuda_runtime.h");
    let verdicts = include_str!("../../../src/workflow/scaffold/files/new/verdicts.toml");
    bench.course.write("assignments/sq/verdicts.toml", verdicts);
    assert_has(&bench.run(&machine, "verify --assignment sq --backend sim").expect(3).out, &["unchecked"]);
}

#[test]
#[ignore = "slow"]
fn a_damaged_library_is_not_the_students_undefined_reference() {
    let bench = Bench::new(&format!("int *volatile kept = new int;\n{RIGHT}"));
    let machine = bench.wrap_gxx(&format!("-L{:?}", bench.path("gcc/lib")));
    bench.assert_passes(&machine);
    bench.shell("mkdir ../gcc/lib; touch ../gcc/lib/libstdc++.so");
    assert_has(&bench.assert_survives(&machine), &["correct program too"]);
}

#[test]
fn trouble_with_the_file_that_a_macro_defines_the_entry_in_is_not_a_missing_entry() {
    let bench = Bench::new("__global__ void other() {}\nconst char *task = \"\"; int *square;");
    bench.course.write("ann/answer.cu", &format!("#define NAME square\n{}", RIGHT.replace("square", "NAME")));
    bench.assert_passes("");
    let machine = bench.wrap_gxx("$(grep -qs answer.cu unit*.cu && kill -KILL $$)");
    bench.assert_survives(&machine);
}

#[test]
#[ignore = "slow"]
fn kept_answers_spare_the_reference_and_never_outlive_it_or_decide_against_a_right_output() {
    let (bench, toolchain) = (Bench::new(RIGHT), Toolchain::find(true).unwrap());
    let machine = format!("export GRADE_CACHE={:?} GRADE_NVCC={:?}", bench.path("cache"), toolchain.nvcc());
    let files = || bench.shell("stat -c '%i %a' ../cache/answers/*");
    let check = |out: &str| bench.run(&machine, &format!("--assignment sq ann --backend sim --seed 1 --out {out}"));
    check("first").expect(0);
    let kept = files();
    assert!(kept.lines().all(|line| line.ends_with(" 600")), "{kept}");
    check("second").expect(0);
    assert_eq!(files(), kept);

    bench.shell("truncate -s 20 ../cache/answers/*");
    check("cut-short").expect(0);
    bench.shell(r"cp -r ../cache/answers ../right; sed -i -E 's/:\[[0-9]+,[0-9]+,/:[1,2,/g' ../cache/answers/*");
    check("wrong-digests").expect(0);

    bench.shell("cp ../right/* ../cache/answers");
    bench.course.edit("reference-kernels/sq.cu", "out[i] = ", "out[i] = 1 + ");
    assert_has(&check("other-reference").expect(1).out, &["failed"]);
}
