#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "base/clock.h"
#include "domain/protocol/reply.h"

// The gateway's choices, as plain functions.
namespace paddock::gateway {

// The same for every turn of one conversation, since it looks only at how that begins.
uint64_t conversation_key(const protocol::ReplyRequest& request);

// The index of the replica to use, given the requests in flight on each. `home`, which has the
// conversation's prefix in its cache, is kept unless it is much busier than another.
size_t choose_replica(std::span<const int> loads, std::optional<size_t> home);

// All indices, each next one drawn from those left with a chance in proportion to its weight.
std::vector<size_t> draw_order(std::span<const double> weights, uint64_t seed);

// A worker, as the memory budget sees it.
struct Resident {
  // In the order of eviction. A spared worker serves another tenant that is within its share.
  enum class Use { Idle, Ending, Busy, Spared };

  uint64_t bytes = 0;
  Use use = Use::Idle;
  Seconds last_used{0};
  std::vector<uint64_t> gpu_bytes;  // on each of the machine's GPUs; empty if it uses none

  uint64_t on(size_t gpu) const { return gpu_bytes.empty() ? 0 : gpu_bytes[gpu]; }
};

// The indices of those that must go so that `wanted` more bytes fit: the idle before the busy, and
// the least recently used first. All of them, if even that is not enough.
std::vector<size_t> choose_evictions(std::span<const Resident> residents, uint64_t wanted,
                                     uint64_t budget);

}  // namespace paddock::gateway
