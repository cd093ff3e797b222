#pragma once

#include <algorithm>
#include <cstdint>

#include "base/os/machine.h"

namespace paddock::protocol {

inline constexpr uint64_t kUsualKvTokens = 16384;

// The most that a worker's KV cache grows to unless it is given a size. The gateway makes room for
// this much before it starts one.
inline uint64_t default_kv_memory(uint64_t bytes_per_token, uint64_t tokens = kUsualKvTokens) {
  return std::min(tokens * bytes_per_token, usable_memory() / 4);
}

// The cache of a reward model that is a decoder, outside vLLM: room for the longest text that it
// reads, and for the part-filled pages of one turn.
inline uint64_t reward_kv_tokens(uint64_t context_length) {
  return std::min<uint64_t>(context_length, 8192) + 4096;
}

}  // namespace paddock::protocol
