#!/usr/bin/env bash
# tidy.sh FOLDER_OR_FILE CACHE WORK FLAG...
# Runs clang-tidy on a file, or on those directly in a folder, unless it has passed the same content
# before. WORK holds the precompiled headers and a copy of each .clang-tidy.
set -euo pipefail
place=$1 passed=$2 work=$3 kind=product
[[ $place != tests/* ]] || kind='test'
shift 3
flags=("$@")

# check FILE   The key covers the project headers that it reaches, but not where the checkout lies.
check() {
  local sources key report
  read -ra sources <<<"$(clang-22 -MM "$1" "${flags[@]}" | sed 's/^[^ ]*://; s/\\$//' | tr '\n' ' ')"
  key=$(cat .clang-tidy tests/.clang-tidy "${sources[@]}" | sha256sum | cut -c1-40)
  [[ ! -f $passed/$key ]] || return 0
  if ! report=$(clang-tidy --quiet "$1" -- "${flags[@]}" -include-pch "$work/$kind.pch" 2>&1); then
    echo "$report"
    return 1
  fi
  touch "$passed/$key"
}

if [[ -f $place ]]; then
  check "$place"
  exit
fi

# Most of the time goes to headers that a folder's files share, so they are first checked as one.
mkdir -p "$work/$place"
cat "$place"/*.cpp >"$work/$place/all.cpp"
if check "$work/$place/all.cpp" >/dev/null; then exit; fi

failed=0
for file in "$place"/*.cpp; do check "$file" || failed=1; done
exit $failed
