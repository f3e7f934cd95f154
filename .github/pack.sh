#!/bin/sh
# Packs a built grade with its man pages and completions. From the project's root:
#
#   sh .github/pack.sh BINARY FOLDER     writes FOLDER/grade-ARCH-linux.tar.gz
set -eu
binary=$1
name=grade-$(uname -m)-linux
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
share=$work/$name/share

install -D -m 755 "$binary" "$work/$name/bin/grade"
mkdir -p "$2" "$share/doc/grade" "$share/bash-completion/completions" "$share/zsh/site-functions" "$share/fish/vendor_completions.d"
cp -R LICENSE README.md docs "$share/doc/grade"
"$binary" man "$share/man/man1"
"$binary" completions bash >"$share/bash-completion/completions/grade"
"$binary" completions zsh >"$share/zsh/site-functions/_grade"
"$binary" completions fish >"$share/fish/vendor_completions.d/grade.fish"
tar -czf "$2/$name.tar.gz" -C "$work" "$name"
