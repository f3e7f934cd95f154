#!/bin/sh
# Gradescope runs this once, as root, when it builds the autograder's image.
set -eu
source=${AUTOGRADER_ROOT:-/autograder}/source
from='@FROM@'
export GRADE_CACHE="$source/cache" DEBIAN_FRONTEND=noninteractive

# need PROGRAM PACKAGE...
need() {
    command -v "$1" >/dev/null && return
    shift
    apt-get update -q
    apt-get install -qy --no-install-recommends ca-certificates "$@"
}

need g++ g++
if [ -n "$from" ]; then
    need curl curl
    case $from in
    *.whl) need unzip unzip ;;
    *.tar.gz) ;;
    *)
        need make make
        need git git
        if ! command -v cargo >/dev/null; then
            curl --fail --silent --show-error https://sh.rustup.rs | sh -s -- -y --profile minimal
            PATH=$HOME/.cargo/bin:$PATH
        fi
        ;;
    esac
    sh "$source/install.sh" "$from" "$source"
fi

chmod 755 "$source/bin" "$source/bin/grade"
if ! "$source/bin/grade" --version; then
    echo "error: this grade does not run on this base image; choose a newer image, or make the zip with --install-from" >&2
    exit 1
fi
# Fetches nvcc, and tries it on a program of grade's own. Images are built on other machines than submissions run on.
"$source/bin/grade" doctor --backend sim --allow-uncontained
