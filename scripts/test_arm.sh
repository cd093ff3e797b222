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
include=$(environment_prefix default)/include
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
    -idirafter "$include" -idirafter "$include/eigen3" -c {} -o build-arm/{}.o
}

# listed PATTERN   Those sources of the tests, and of the modules that they use, that match.
listed() { grep -E "$1" build-arm/host/arm_sources.txt; }

cmake -S . -B build-arm/host -G Ninja --log-level=WARNING
under_test='^src/model/(kernels|cpu)/'
mapfile -t sources < <(listed "$under_test")
compile -O2 -Wall -Wextra -Werror -Wno-missing-field-initializers -- "${sources[@]}"
tested=("${objects[@]}")

# The libraries that the rest need are not here for Arm. So they go into an archive, from which the
# linker takes only the functions that are called.
objects=()
mapfile -t sources < <(listed '^src/' | grep -Ev "$under_test")
compile -ffunction-sections -DSPDLOG_FMT_EXTERNAL '-DPADDOCK_VERSION="0"' -- "${sources[@]}"
rm -f build-arm/used.a
aarch64-conda-linux-gnu-ar rcs build-arm/used.a "${objects[@]}"
objects=("${tested[@]}")

if [[ ! -d $gtest ]]; then
  echo "Arm: compiled, but not run, because GoogleTest's source is not in $gtest." >&2
  exit
fi

mapfile -t sources < <(listed '^tests/')
compile -I"$gtest"/google{test,mock}{,/include} -- "${sources[@]}" tests/arm/*.cpp \
  "$gtest"/googletest/src/gtest-all.cc "$gtest"/googlemock/src/gmock{-all,_main}.cc
$compiler "${objects[@]}" build-arm/used.a -pthread -static-libstdc++ -static-libgcc \
  -Wl,--gc-sections -o build-arm/arm_test
qemu-execve-aarch64 -cpu max -L "$($compiler -print-sysroot)" build-arm/arm_test --gtest_brief=1
