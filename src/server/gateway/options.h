#pragma once

#include <cstdint>
#include <functional>

#include "base/clock.h"
#include "base/os/gpus.h"
#include "server/deploy/deployer.h"
#include "server/lifecycle/gate.h"

namespace paddock::gateway {

// What a worker counts for in the memory budget, beyond its artifacts and its cache.
inline constexpr uint64_t kWorkerOverheadBytes = uint64_t{64} << 20U;

// How the GPUs of the server's own machine are shared out.
struct GpuOptions {
  std::function<std::vector<GpuInfo>()> find;  // without it there are none
  uint64_t memory_budget = 0;                  // for all workers on one GPU; 0 is most of its own
  int tensor_parallel = 0;                     // GPUs of each vLLM; 0 is the fewest that hold it
  Seconds release_time{30};                    // until a worker that was stopped holds no memory

  // These say where a worker will run.
  protocol::Engine engine = protocol::Engine::Auto;
  std::string device;
  std::optional<int> layers;
  bool has_llama = false;  // this build
};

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
  GpuOptions gpus;
  lifecycle::Gate gate;  // says which members of a blend may answer
  Path files_location;   // of the file store, which has endpoints' tokenizers
};

}  // namespace paddock::gateway
