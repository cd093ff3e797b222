#pragma once

#include <algorithm>
#include <cstdint>

#include "base/machine.h"

namespace paddock::protocol {

// The most that a worker's KV cache grows to unless it is told otherwise. The gateway makes room
// for this much before it starts one.
inline uint64_t default_kv_memory(uint64_t bytes_per_token) {
  constexpr uint64_t kTokens = 16384;
  return std::min(kTokens * bytes_per_token, usable_memory() / 4);
}

}  // namespace paddock::protocol
