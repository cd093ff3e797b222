#!/usr/bin/env bash
# Fails where a file includes a module that its own may not use, by the table in src/layers.txt, and
# where a folder has grown past 25 source files.
set -euo pipefail
cd "${1:-$(dirname "${BASH_SOURCE[0]}")/../src}"

# shellcheck disable=SC2016 # the dollars are awk's
find . \( -name '*.h' -o -name '*.cpp' \) -print0 | sort -z | xargs -0 awk '
  function complain(text) { print FILENAME ":" FNR ": " text; failed = 1 }
  function folder_of(path) { sub(/\/?[^\/]*$/, "", path); return path }
  function module_of(path) {
    while (path != "" && !(path in row)) path = folder_of(path)
    return path
  }
  FILENAME == "layers.txt" {
    if ($1 ~ /^[0-9]+$/) for (i = 2; i <= NF; i++) {
      name = $i
      starred = sub(/\*$/, "", name)
      row[name] = $1; child_only[name] = starred
    }
    next
  }
  FNR == 1 {
    own = module_of(substr(FILENAME, 3))
    if (own == "") complain("its module is not in layers.txt")
    if (++files[folder_of(FILENAME)] == 26) complain("its folder has over 25 source files: split it")
  }
  /^#include "/ && own != "" {
    split($2, quoted, "\""); used = module_of(quoted[2])
    if (used == own) next
    if (used == "") complain("includes " quoted[2] ", which is in no module")
    else if (row[used] >= row[own]) complain(own " may not include " used ": not a lower layer")
    else if (child_only[used] && !child_only[own] && own != "cli")
      complain(own " runs in the server, so it may not include " used)
    else if (child_only[own] && used ~ /^server\//)
      complain(own " runs in a child process, so it may not include " used)
  }
  END { exit failed }
' layers.txt
