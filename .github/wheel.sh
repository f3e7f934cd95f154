#!/bin/sh
# Builds the wheel for this machine's processor, for glibc 2.28 or later. It needs Rust, make and micromamba.
# From the project's root:
#
#   sh .github/wheel.sh FOLDER [OPTION...]     writes FOLDER/grade-VERSION-py3-none-manylinux_2_28_ARCH.whl
#
# The options go to `maturin build`. The binary is also left in target/wheel/release.
set -eu
out=${1:?usage: sh .github/wheel.sh FOLDER [OPTION...]}
shift
arch=$(uname -m)
case $arch in
x86_64) platform=linux-64 ;;
aarch64) platform=linux-aarch64 ;;
*) echo "error: grade runs on x86_64 and aarch64, and this machine is $arch" >&2 && exit 2 ;;
esac
CARGO_TARGET_DIR=$(realpath --canonicalize-missing "${CARGO_TARGET_DIR:-target}/wheel")
tools=$CARGO_TARGET_DIR/tools

# gcc with an old glibc, and not zig, which would link an unwinder of its own. Findings on the host get their lines
# from libgcc's, which the student's C++ code uses too.
if [ ! -x "$tools/bin/maturin" ]; then
    micromamba create --quiet --yes --prefix "$tools" --channel conda-forge \
        "gcc_impl_$platform=13" "sysroot_$platform=2.28" maturin=1
fi
# With these specs, gcc would have the binary look for libraries in $tools on every user's machine.
rm -f "$tools"/lib/gcc/*/*/specs

CC=$tools/bin/$arch-conda-linux-gnu-gcc
export CC CARGO_TARGET_DIR "CARGO_TARGET_$(echo "$arch" | tr '[:lower:]' '[:upper:]')_UNKNOWN_LINUX_GNU_LINKER=$CC"
# This machine's own zlib would bring its glibc along.
export LIBZ_SYS_STATIC=1
exec "$tools/bin/maturin" build --release --locked --compatibility manylinux_2_28 --auditwheel check --out "$out" "$@"
