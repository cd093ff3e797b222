#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "server/gateway/budget/placement.h"
#include "server/gateway/options.h"
#include "storage/artifacts/manifest.h"

// What a worker needs, and what it counts for in the memory budgets. All sizes are in bytes.
namespace paddock::gateway {

// What a submission needs of a worker. Submissions with equal needs share a pool.
struct Needs {
  deploy::ServiceSpec service;
  uint64_t kv_tokens = 0;    // 0 if a worker's usual cache will do
  std::string reserved_for;  // whose job it is, if the mesh only keeps room for one
  uint64_t job_weights = 0;  // what that job loads on llama.cpp

  bool is_reservation() const { return !reserved_for.empty(); }
  bool operator==(const Needs&) const = default;
};

struct Footprint {
  // In the host's memory.
  uint64_t fixed = 0;
  uint64_t cache = 0;  // the most that it may grow to: an estimate, until a worker has reported it
  uint64_t other_caches = 0;  // the reward model's, and the prompts that llama.cpp saves
  uint64_t per_gpu = 0;

  std::optional<GpuNeeds> gpu;  // if it runs on GPUs, where its cache then is

  uint64_t total() const { return fixed + cache + other_caches; }
};

// The artifacts of one worker. An endpoint has no model.
struct Manifests {
  std::optional<artifacts::Manifest> model;
  std::optional<artifacts::Manifest> reward;
};

// `has_gpus` says whether the machine has any that workers may use.
Footprint weigh(const Needs& needs, const Manifests& manifests, const Options& options,
                bool has_gpus);

// The KV cache of a worker in the host's memory, unless a setting gives its size.
uint64_t usual_cache(const artifacts::Manifest& manifest, const Needs& needs);

}  // namespace paddock::gateway
