#!/usr/bin/env bash
# Fails where a file includes a folder that its own folder may not use. The table is src/layers.txt.
set -euo pipefail
cd "${1:-$(dirname "${BASH_SOURCE[0]}")/../src}"

# shellcheck disable=SC2016 # the dollars are awk's
find . -mindepth 2 \( -name '*.h' -o -name '*.cpp' \) -print0 | sort -z | xargs -0 awk '
  function complain(text) { print FILENAME ":" FNR ": " text; failed = 1 }
  FILENAME == "layers.txt" {
    if ($1 ~ /^[0-9]+$/) for (i = 2; i <= NF; i++) {
      name = $i
      starred = sub(/\*$/, "", name)
      row[name] = $1; child_only[name] = starred
    }
    next
  }
  FNR == 1 {
    split(FILENAME, path, "/"); own = path[2]
    if (!(own in row)) complain("folder " own " is not in layers.txt")
  }
  /^#include "/ {
    split($2, quoted, "\""); split(quoted[2], path, "/"); used = path[1]
    if (used == own) next
    if (!(used in row)) complain("includes " quoted[2] ", which is in no layer")
    else if (row[used] >= row[own]) complain(own " may not include " used ": not a lower layer")
    else if (child_only[used] && !child_only[own] && own != "cli")
      complain(own " runs in the server, so it may not include " used)
  }
  END { exit failed }
' layers.txt
