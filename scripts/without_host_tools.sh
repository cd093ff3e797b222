#!/usr/bin/env bash
# without_host_tools.sh COMMAND...
# Runs a build as on a clean machine, with no compiler or binutils of the host's on the PATH. Then
# fails if CMake has found one all the same, as it also looks in /usr.
set -euo pipefail
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd -P)
programs=$(mktemp -d)
trap 'rm -r "$programs"' EXIT

tools='cc|c\+\+|c89|c99|cpp|gcc|g\+\+|clang|clang\+\+|as|ld|ar|ranlib|nm|objcopy|objdump|strip|mold'
tools+='|make|cmake|ninja|ccache|cargo|rustc|rustup|pkg-config|pkgconf'
IFS=: read -ra folders <<<"$PATH"
for folder in "${folders[@]}"; do
  for program in "$folder"/*; do
    name=${program##*/}
    [[ $name =~ (^|-)($tools)($|[-.]) || -L $programs/$name ]] || ln -s "$program" "$programs"
  done
done

PATH=$programs "$@"

if grep -E '^(CMAKE_(AR|RANLIB|LINKER|MAKE_PROGRAM|CXX_COMPILER\w*)|CARGO|CCACHE|MOLD):(FILEPATH|STRING)=/' \
  "$root/build/CMakeCache.txt" | grep -vF "=$(cd "$root/.pixi" && pwd -P)/"; then
  echo "The build took these from the host. Add their packages to pixi.toml, and delete build/." >&2
  exit 1
fi
