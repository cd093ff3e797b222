#!/usr/bin/env bash
# Cross-compiles the kernels and the engine for 64-bit Arm, and runs their tests under QEMU.
set -euo pipefail
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd -P)
# shellcheck source=scripts/toolchain.sh
source "$root/scripts/toolchain.sh"
cd "$root"
use_environment default
use_environment arm

# pixi installs packages only for the machine that it runs on.
libraries=$cache/arm-libraries
if [[ ! -d $libraries ]]; then
  CONDA_OVERRIDE_GLIBC=2.28 micromamba create --yes --quiet --prefix "$libraries" \
    --platform linux-aarch64 --channel conda-forge 'fmt=12' 'gtest=1.17' 'libhwy=1.4'
fi

compiler=aarch64-conda-linux-gnu-g++
folder=build-arm
sources=(src/base/{arena,error,thread_pool}.cpp {src,tests}/{kernels,engine}/*.cpp)
mkdir -p $folder/src/{base,kernels,engine} $folder/tests/{kernels,engine}
printf '%s\0' "${sources[@]}" | xargs -0 -P "$(cpu_count)" -I{} \
  ccache $compiler -std=c++23 -O2 -ffp-contract=off -Wall -Wextra -Werror \
  -Wno-missing-field-initializers -Isrc -Itests -isystem "$libraries/include" -c {} -o $folder/{}.o

objects=("${sources[@]/#/$folder/}")
$compiler "${objects[@]/%/.o}" -pthread -L"$libraries/lib" -Wl,-rpath,"$libraries/lib" \
  -lgmock_main -lgmock -lgtest -lhwy -lfmt -o $folder/arm_test
qemu-aarch64 -cpu max -L "$($compiler -print-sysroot)" $folder/arm_test --gtest_brief=1
