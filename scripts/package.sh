#!/usr/bin/env bash
# package.sh BUILD_FOLDER DESTINATION
#
# Packs a finished build as a conda package, tests it, and prints its path.
set -euo pipefail
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd -P)
# shellcheck source=scripts/toolchain.sh
source "$root/scripts/toolchain.sh"
use_environment default
use_environment package
shopt -s nullglob

build=$1
destination=$2
mkdir -p "$cache" "$destination"
work=$(mktemp -d "$cache/package.XXXXXX")
trap 'rm -rf "$work"' EXIT
stage=$work/stage
records=$(environment_prefix default)/conda-meta

stage_program() {
  local module
  install -D "$build/paddock" "$stage/bin/paddock"
  # Not executable, or pixi would put it on the PATH.
  for module in "$build"/*.so; do install -m 644 "$module" "$stage/bin"; done
}

stage_completions() {
  mkdir -p "$stage"/share/{bash-completion/completions,fish/vendor_completions.d,zsh/site-functions}
  "$build/paddock" completions bash >"$stage/share/bash-completion/completions/paddock"
  "$build/paddock" completions fish >"$stage/share/fish/vendor_completions.d/paddock.fish"
  "$build/paddock" completions zsh >"$stage/share/zsh/site-functions/_paddock"
}

# stage_licence NAME FOLDER
stage_licence() {
  local texts=("$2"/{LICEN[CS]E,COPYING}*)
  if ((${#texts[@]} == 0)); then
    echo "warning: the package lacks the licence of $1, since $2 holds none" >&2
    return
  fi
  mkdir -p "$stage/third_party/$1"
  cp -R "${texts[@]}" "$stage/third_party/$1"
}

# Paddock's own, and those of the headers and crates that are compiled into it.
stage_licences() {
  local name crates crate
  cp "$root/LICENSE" "$stage"
  for name in cli11 eigen inja libboost-headers nlohmann_json; do
    stage_licence "$name" "$(sed -nE 's/.*"extracted_package_dir": "(.*)".*/\1/p' \
      "$records/$name"-[0-9]*.json)/info/licenses"
  done
  crates=$(cargo metadata --quiet --format-version 1 --filter-platform host-tuple \
    --manifest-path "$root/src/base/bridge/Cargo.toml" | grep -o '"manifest_path":"[^"]*' | cut -d'"' -f4)
  while read -r crate; do
    crate=${crate%/*}
    [[ $crate == "$root"/* ]] || stage_licence "${crate##*/}" "$crate"
  done <<<"$crates"
}

# A record's file is NAME-VERSION-BUILD.json.
print_variant() {
  local flavour=${build##*/build} llama=none version digest
  version=$("$build/paddock" --version)
  digest=$(cat "$stage"/bin/* | sha256sum)
  if [[ -f $stage/bin/paddock-llama.so ]]; then
    llama=$(basename "$(environment_prefix "${flavour#-}")"/conda-meta/llama.cpp-*.json .json |
      sed -E 's/-([^-]+)-([^-]+)$/ ==\1 \2/')
  fi
  printf '%s\n' "$records"/*.json | sed -E 's|.*/(.+)-([^-]+)-[^-]+\.json$|\1: ["\2"]|'
  echo "llama_spec: [\"$llama\"]"
  echo "paddock_version: [\"${version#paddock }\"]"
  # Installers take two packages of one name for the same, so the name follows the content.
  echo "paddock_build: [\"h${digest:0:8}\"]"
}

echo "Packing $build/paddock" >&2
stage_program
stage_completions
stage_licences
print_variant >"$work/variant.yaml"
PADDOCK_STAGE=$stage rattler-build build --recipe "$root/recipe" --variant-config "$work/variant.yaml" \
  --output-dir "$work/output" --no-include-recipe --package-format conda:9 --log-style plain \
  >"$work/log" 2>&1 || { cat "$work/log" >&2 && exit 1; }

package=("$work"/output/*/paddock-*.conda)
install -m 644 "${package[0]}" "$destination"
echo "$destination/${package[0]##*/}"
