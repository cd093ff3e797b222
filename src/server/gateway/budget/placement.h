#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "server/gateway/routing.h"

// Which GPUs a worker gets, and who must make way for it. All sizes are in bytes.
namespace paddock::gateway {

// What a worker needs of the GPUs that it runs on.
struct GpuNeeds {
  enum class Split {
    Tensors,  // vLLM: over 1, 2, 4 or 8 GPUs of one kind
    Layers,   // llama.cpp: over any
  };

  Split split = Split::Tensors;
  uint64_t weights = 0;   // the GPUs share them
  uint64_t overhead = 0;  // on each GPU: contexts, buffers, graphs and vLLM's reward model

  // The KV cache, which they share too. It is smaller than usual only if nothing else fits.
  uint64_t min_cache = 0;
  uint64_t usual_cache = 0;
  uint64_t max_cache = 0;

  int gpus = 0;             // 0 for the fewest that hold it
  bool is_partial = false;  // some layers stay on the host, so it may be larger than its GPUs
};

struct GpuRoom {
  std::string kind;     // the GPU's name
  uint64_t budget = 0;  // for all workers on it
};

struct Placement {
  std::vector<uint64_t> gpu_bytes;  // for each of the machine's GPUs; 0 where it does not run
  uint64_t cache = 0;               // over all of them
  std::vector<size_t> evictions;    // indices of residents
};

// Who leaves a worker's GPUs even if there seems to be room, after its start ran out of memory. A
// spared worker never does.
enum class Clearing { Nobody, Idle, Everyone };

// Takes the fewest GPUs that hold the worker. Among them it prefers those where nobody must go,
// then those where only idle workers must, and then the emptiest. The size of the cache does not
// depend on the residents, so a model performs as it did when it was profiled. Nothing if even
// empty GPUs are too small.
std::optional<Placement> place_on_gpus(const GpuNeeds& needs, std::span<const GpuRoom> gpus,
                                       std::span<const Resident> residents = {},
                                       Clearing clearing = Clearing::Nobody);

}  // namespace paddock::gateway
