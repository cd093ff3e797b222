#!/usr/bin/env bash
# Prints the modules with unit tests whose sources or tests differ from origin/main, or, on
# origin/main itself, from the commit before. Without such a commit, it prints them all.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

base=$(git merge-base HEAD origin/main 2>/dev/null || true)
if [[ -z $base || $base == "$(git rev-parse HEAD)" ]]; then
  base=$(git rev-parse --quiet --verify HEAD~ 2>/dev/null || true)
fi

find src -name CMakeLists.txt | sort | while read -r list; do
  module=$(dirname "${list#src/}")
  compgen -G "tests/$module/*.cpp" >/dev/null || continue
  if [[ -z $base ]] || ! git diff --quiet "$base" -- "src/$module" "tests/$module"; then
    basename "$module"
  fi
done
