#pragma once

#include <cstdint>

#include "base/clock.h"
#include "server/deploy/deployer.h"
#include "server/lifecycle/gate.h"

namespace paddock::gateway {

// What a worker counts for in the memory budget, beyond its artifacts and its cache.
inline constexpr uint64_t kWorkerOverheadBytes = uint64_t{64} << 20U;

struct Options {
  uint64_t memory_budget = 0;  // for all workers, in bytes; 0 is most of the machine's
  Seconds idle_timeout = std::chrono::minutes(10);
  int max_replicas = 1;                            // of one model
  Seconds room_timeout = std::chrono::minutes(2);  // a request's wait for busy models to make way
  // After this, a busy worker that is making way for another tenant gives back its queue.
  Seconds drain_timeout{10};
  // Each holds one of the server's threads. It is raised to what one model's workers can hold.
  int max_requests = 1024;
  deploy::ServiceLimits worker;
  lifecycle::Gate gate;  // says which members of a blend may answer
  Path files_location;   // of the file store, which has endpoints' tokenizers
};

}  // namespace paddock::gateway
