#!/usr/bin/env bash
# tidy_file.sh FILE CACHE PRECOMPILED FLAG...
# Runs clang-tidy, unless it has passed the same content before.
set -euo pipefail
file=$1 passed=$2 headers=$3/product.pch
[[ $file != tests/* ]] || headers=$3/test.pch
shift 3

# The key covers the project headers that the file reaches, but not where the checkout lies.
read -ra sources <<<"$(clang-22 -MM "$file" "$@" | sed 's/^[^ ]*://; s/\\$//' | tr '\n' ' ')"
key=$(cat .clang-tidy tests/.clang-tidy "$file" "${sources[@]}" | sha256sum | cut -c1-40)
[[ ! -f $passed/$key ]] || exit 0

if ! report=$(clang-tidy --quiet "$file" -- "$@" -include-pch "$headers" 2>&1); then
  echo "$report"
  exit 1
fi
touch "$passed/$key"
