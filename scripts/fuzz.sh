#!/usr/bin/env bash
# fuzz.sh [TARGET...] [--seconds N]: builds the targets of tests/fuzz with libFuzzer, ASan and UBSan,
# and runs each in turn. What a run has learned stays in build-fuzz/corpus for the next.
set -euo pipefail
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd -P)
# shellcheck source=scripts/toolchain.sh
source "$root/scripts/toolchain.sh"
cd "$root"

known=(tests/fuzz/seeds/*)
known=("${known[@]##*/}")
usage() { echo "usage: ./run fuzz [TARGET...] [--seconds N]   (60 by default)
The targets are: ${known[*]}"; }

seconds=60
targets=()
while (($# > 0)); do
  if [[ $1 == --seconds && ${2:-} =~ ^[1-9][0-9]*$ ]]; then
    seconds=$2
    shift
  elif [[ " ${known[*]} " == *" $1 "* ]]; then
    targets+=("$1")
  elif [[ $1 == --help ]]; then
    usage && exit
  else
    usage >&2 && exit 2
  fi
  shift
done
((${#targets[@]} > 0)) || targets=("${known[@]}")

use_environment default
use_environment fuzz
if [[ ! -f build-fuzz/build.ninja ]]; then
  prefix=$(environment_prefix default)
  triple=$(uname -m)-conda-linux-gnu
  cmake -S . -B build-fuzz -G Ninja --log-level=WARNING \
    -DPADDOCK_SANITIZERS=fuzzer-no-link,address,undefined \
    -DCMAKE_CXX_COMPILER=clang++-22 -DCMAKE_CXX_COMPILER_TARGET="$triple" \
    -DCMAKE_CXX_FLAGS="--gcc-toolchain=$prefix --sysroot=$prefix/$triple/sysroot"
fi
cmake --build build-fuzz --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$(cpu_count)}" --target "${targets[@]}"

export ASAN_OPTIONS=allow_addr2line=1:quarantine_size_mb=16
export UBSAN_OPTIONS=allow_addr2line=1:print_stacktrace=1
# Several parsers read files, and each input is written to one.
[[ ! -w /dev/shm ]] || export TMPDIR=/dev/shm
TIMEFORMAT='%0R s, of which %0U + %0S on the CPU'

failed=()
for target in "${targets[@]}"; do
  log=build-fuzz/$target.log
  mkdir -p "build-fuzz/corpus/$target" build-fuzz/findings
  echo "fuzz: $target, for $seconds s (see $log)"
  # A small input that takes 10 s or asks for 128 MB at once is a finding too.
  if time "build-fuzz/$target" "build-fuzz/corpus/$target" "tests/fuzz/seeds/$target" \
    -dict="tests/fuzz/dictionaries/$target" -artifact_prefix="build-fuzz/findings/$target-" \
    -max_total_time="$seconds" -max_len=4096 -timeout=10 -malloc_limit_mb=128 -print_funcs=0 \
    -len_control=100 -entropic_scale_per_exec_time=1 -print_final_stats=1 2>"$log"; then
    grep -E '^#[0-9]+\s+DONE' "$log"
  else
    grep -Ev '^(#[0-9]|INFO|MS:|")' "$log" >&2
    failed+=("$target")
  fi
done

if ((${#failed[@]} > 0)); then
  echo "fuzz failed: ${failed[*]}. Mend the fault, and keep its input from build-fuzz/findings in tests/fuzz/seeds." >&2
  exit 1
fi
