#!/usr/bin/env bash
# Fuzzes the JUnit reader and writer under ASan and UBSan. Needs clang and its libFuzzer.
# usage: tests/fuzz/junit.sh SECONDS [FOLDER_OF_SAMPLES...]
set -euo pipefail

root=$(realpath "$(dirname "${BASH_SOURCE[0]}")/../..")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

for source in "$root"/runner/junit/*.cc "$root"/runner/base/{file,text}.cc "$root/tests/fuzz/junit_fuzzer.cc"; do
  [[ $source == *_test.cc ]] || echo "#include \"$source\""
done >"$work/all.cc"
read -ra abseil <<<"$(pkg-config --libs absl_{flat_hash_map,statusor,time})"
clang++ -std=c++20 -O1 -gline-tables-only -DNDEBUG -I"$root" -fsanitize=fuzzer,address,undefined \
  -fno-sanitize-recover=all "$work/all.cc" "${abseil[@]}" -o "$work/fuzzer"
mkdir "$work/corpus"
"$work/fuzzer" -max_total_time="$1" -max_len=2000 -timeout=5 "$work/corpus" "${@:2}"
