#pragma once

#include <optional>

#include "base/error.h"
#include "base/os/machine.h"

namespace paddock::cli {

// What --threads asks for: by default, one for each usable CPU. A fault is noted.
inline int thread_count(std::optional<int> flag, Problems& problems) {
  constexpr int kMaxThreads = 1024;
  if (flag && (*flag < 1 || *flag > kMaxThreads)) {
    problems.add("--threads", fmt::format("must be from 1 to {}", kMaxThreads));
  }
  return flag.value_or(usable_cpus());
}

}  // namespace paddock::cli
