#!/usr/bin/env bash
# Cross-compiles the kernels and the engine for 64-bit Arm, and runs their tests under QEMU.
# Running needs GoogleTest's source: Debian's `googletest` package, or GOOGLETEST_SOURCE.
set -euo pipefail
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd -P)
# shellcheck source=scripts/toolchain.sh
source "$root/scripts/toolchain.sh"
cd "$root"
use_environment default
use_environment arm

compiler=aarch64-conda-linux-gnu-g++
gtest=${GOOGLETEST_SOURCE:-/usr/src/googletest}
objects=()

# compile FLAG... -- SOURCE...   The libraries' headers are the same for every CPU.
compile() {
  local flags=(-std=c++23 -ffp-contract=off -DFMT_HEADER_ONLY -Isrc -Itests) source
  while [[ $1 != -- ]]; do flags+=("$1") && shift; done
  shift
  for source; do
    mkdir -p "build-arm/$(dirname "$source")"
    objects+=("build-arm/$source.o")
  done
  printf '%s\0' "$@" | xargs -0 -P "$(cpu_count)" -I{} ccache $compiler "${flags[@]}" \
    -idirafter "$(environment_prefix default)/include" -c {} -o build-arm/{}.o
}

compile -O2 -Wall -Wextra -Werror -Wno-missing-field-initializers -- \
  src/base/{error,memory_arena,thread_pool}.cpp src/{kernels,engine}/*.cpp
# The engine calls one function of each, and the linker drops the others with all that they need.
compile -ffunction-sections -- src/base/strings.cpp src/model/weights/tensor.cpp
if [[ ! -d $gtest ]]; then
  echo "Arm: compiled, but not run, because GoogleTest's source is not in $gtest." >&2
  exit
fi

compile -I"$gtest"/google{test,mock}{,/include} -- tests/{arm,kernels,engine}/*.cpp \
  "$gtest"/googletest/src/gtest-all.cc "$gtest"/googlemock/src/gmock{-all,_main}.cc
$compiler "${objects[@]}" -pthread -static-libstdc++ -static-libgcc -Wl,--gc-sections -o build-arm/arm_test
qemu-execve-aarch64 -cpu max -L "$($compiler -print-sysroot)" build-arm/arm_test --gtest_brief=1
