#!/usr/bin/env bash
# Runs every formatter and linter; a warning is a failure. With FILEs, runs clang-tidy on those alone.
set -euo pipefail
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd -P)
# shellcheck source=scripts/toolchain.sh
source "$root/scripts/toolchain.sh"
cd "$root"
use_environment default
use_environment lint
install_environment llama

work=$(mktemp -d)
trap 'rm -r "$work"' EXIT

tidy() {
  local prefix flags passed kind
  prefix=$(environment_prefix default)
  flags=(-std=c++23 -I. -Isrc -Itests -isystem "$prefix/include" -isystem "$prefix/include/eigen3"
    -DSPDLOG_COMPILED_LIB -DSPDLOG_FMT_EXTERNAL '-DPADDOCK_VERSION="0"'
    -idirafter "$(environment_prefix llama)/include" -DHWY_COMPILE_ONLY_STATIC)
  if [[ $(uname) == Linux ]]; then
    flags+=("--target=$(uname -m)-conda-linux-gnu" "--gcc-toolchain=$prefix"
      "--sysroot=$prefix/$(uname -m)-conda-linux-gnu/sysroot")
  fi
  # A verdict holds for one version of the linter and of the libraries.
  passed=$cache/tidy/$( (clang-tidy --version | grep version && ls "$prefix/conda-meta") | cksum | cut -d' ' -f1)
  mkdir -p "$passed"

  # Precompiling what nearly every file includes halves clang-tidy's time.
  for kind in product test; do
    clang-22 "${flags[@]}" -fpch-instantiate-templates -x c++-header "cmake/${kind}_headers.h" \
      -o "$work/$kind.pch" &
  done
  wait
  mkdir "$work/tests"
  cp .clang-tidy "$work"
  cp tests/.clang-tidy "$work/tests"
  xargs -0 -P "$(cpu_count)" -I{} scripts/tidy.sh {} "$passed" "$work" "${flags[@]}"
}

if (($# > 0)); then
  find "$@" -name '*.cpp' -print0 | tidy
  exit
fi

failed=()
check() {
  local name=$1
  shift
  echo "lint: $name"
  "$@" || failed+=("$name")
}
tidy_everything() { find src tests bench -name '*.cpp' -exec dirname -z {} + | sort -zu | tidy; }

check layers scripts/check_layers.sh
check clang-format find src tests bench \( -name '*.h' -o -name '*.cpp' \) \
  -exec clang-format --dry-run --Werror {} +
check shellcheck shellcheck --external-sources run .ci/run scripts/*.sh
check shellcheck-completions shellcheck --shell=bash src/cli/shells/paddock.bash
check ruff ruff check --quiet .
check ruff-format ruff format --quiet --check .
check mypy mypy --no-error-summary bench
check biome biome ci --error-on-warnings --colors=off
check rustfmt find src -name '*.rs' -exec rustfmt --edition 2024 --check {} +
check clippy cargo clippy --quiet --manifest-path src/base/bridge/Cargo.toml --all-targets -- -D warnings
check clang-tidy tidy_everything

if ((${#failed[@]} > 0)); then
  echo "lint failed: ${failed[*]}. './run format' mends formatting." >&2
  exit 1
fi
