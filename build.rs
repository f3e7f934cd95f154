//! A student's shared object finds the CUDA runtime's functions in the `grade` binary, so it must export them.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    for pattern in ["cuda*", "__cuda*"] {
        println!("cargo::rustc-link-arg-bins=-Wl,--export-dynamic-symbol={pattern}");
    }
}
