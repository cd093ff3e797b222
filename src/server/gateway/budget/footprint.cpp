#include "server/gateway/budget/footprint.h"

#include <algorithm>

#include "domain/protocol/engines/kv_budget.h"
#include "domain/protocol/engines/vllm_rules.h"

namespace paddock::gateway {
namespace {

using artifacts::Manifest;
using protocol::Engine;

constexpr uint64_t kGigabyte = 1'000'000'000;

// On each GPU. A CUDA context is about half a gigabyte, and the rest is a step's activations and
// logits.
constexpr uint64_t kLlamaGpuBytes = 3 * kGigabyte / 2;
constexpr uint64_t kLlamaRewardGpuBytes = kGigabyte / 2;

// On the host. Each vLLM is a server, an engine and a process for each GPU, all with PyTorch.
constexpr uint64_t kVllmHostBytes = 3 * kGigabyte;
constexpr uint64_t kVllmHostBytesPerGpu = 2 * kGigabyte;
constexpr uint64_t kLlamaHostBytes = kGigabyte;  // the GPU's libraries

uint64_t file_bytes(const Manifest& manifest) {
  uint64_t bytes = 0;
  for (const auto& file : manifest.files) bytes += file.bytes;
  return bytes;
}

bool is_for_vllm(const std::optional<Manifest>& manifest) {
  return manifest && manifest->recipe.container == artifacts::Container::Safetensors;
}

// Four times the usual cache holds 42 requests of 1,024 tokens with 8 replies of 64, which is more
// than the 256 rows of a step.
void size_gpu_cache(const Manifest& model, const Needs& needs, uint64_t set_bytes, GpuNeeds& gpu) {
  constexpr uint64_t kUnknownBytesPerToken = 160 << 10;  // a 24B model's
  const uint64_t known = model.model.kv_bytes_per_token();
  const uint64_t per_token = known != 0 ? known : kUnknownBytesPerToken;
  constexpr uint64_t kUsualSequences = 32;
  gpu.usual_cache = per_token * std::max(needs.kv_tokens, protocol::kUsualKvTokens) +
                    kUsualSequences * model.model.state_bytes_per_sequence;
  gpu.min_cache = std::max(gpu.usual_cache / 4, per_token * needs.kv_tokens);
  gpu.max_cache = gpu.is_partial ? gpu.usual_cache : 4 * gpu.usual_cache;
  if (set_bytes != 0) gpu.min_cache = gpu.usual_cache = gpu.max_cache = set_bytes;
}

// Adds up the parts of one worker, each where it will run.
class Scales {
 public:
  Scales(const Needs& needs, const Options& options, bool has_gpus)
      : needs_(needs),
        gpus_(options.gpus),
        set_cache_(uint64_t{1'000'000} * options.worker.kv_memory_mb),
        engine_(needs.service.engine != Engine::Auto ? needs.service.engine : gpus_.engine),
        vllm_has_gpus_(has_gpus),
        llama_has_gpus_(has_gpus && gpus_.has_llama && gpus_.layers != 0 &&
                        engine_ != Engine::Native && needs.service.engine != Engine::Vllm) {}

  const Footprint& footprint() const { return footprint_; }

  void add_model(const Manifest& model) {
    const bool is_vllm = is_for_vllm(model);
    GpuNeeds* gpu = is_vllm ? add_vllm(protocol::kVllmGpuBytes) : add_llama(kLlamaGpuBytes);
    const uint64_t host_cache = set_cache_ != 0 ? set_cache_ : usual_cache(model, needs_);
    if (gpu != nullptr) {
      gpu->weights += file_bytes(model);
      if (is_vllm) footprint_.per_gpu = kVllmHostBytesPerGpu;
      size_gpu_cache(model, needs_, set_cache_, *gpu);
    }
    if (gpu == nullptr || gpu->is_partial) {
      footprint_.fixed += file_bytes(model);
      footprint_.cache = host_cache;
    }
    if (!is_vllm && (gpu != nullptr || engine_ == Engine::LlamaCpp)) {
      footprint_.other_caches += std::min(host_cache, usual_cache(model, {}));
    }
  }

  void add_reward(const Manifest& reward) {
    if (is_for_vllm(reward)) return add_vllm_reward(reward);
    GpuNeeds* gpu = add_llama(footprint_.gpu ? kLlamaRewardGpuBytes : kLlamaGpuBytes);
    const uint64_t cache =
        reward.model.kv_bytes_per_token() * protocol::reward_kv_tokens(reward.model.context_length);
    if (gpu != nullptr) gpu->weights += file_bytes(reward) + cache;
    // Beside llama.cpp an encoder stays on the CPU, and a manifest does not say if it is one.
    footprint_.fixed += file_bytes(reward);
    if (gpu == nullptr || gpu->is_partial) footprint_.other_caches += cache;
  }

  void add_job() {
    if (GpuNeeds* gpu = add_llama(kLlamaGpuBytes)) gpu->weights += needs_.job_weights;
    footprint_.fixed = 0;  // the host's budget is for workers
  }

 private:
  // It is whole on the worker's first GPU, and the worker leaves as much unused on the others.
  void add_vllm_reward(const Manifest& reward) {
    const uint64_t cache = usual_cache(reward, {});
    if (add_vllm(protocol::kVllmRewardGpuBytes + file_bytes(reward) + cache) != nullptr) {
      footprint_.fixed += kVllmHostBytesPerGpu;
    } else {
      footprint_.fixed += file_bytes(reward);
      footprint_.other_caches += cache;
    }
  }

  // Each gives null if that engine will run on the CPU.
  GpuNeeds* add_vllm(uint64_t overhead) {
    footprint_.fixed += kVllmHostBytes;
    if (!vllm_has_gpus_) return nullptr;
    if (!footprint_.gpu) footprint_.gpu = {.gpus = gpus_.tensor_parallel};
    footprint_.gpu->overhead += overhead;
    return &*footprint_.gpu;
  }

  GpuNeeds* add_llama(uint64_t overhead) {
    if (!llama_has_gpus_) return nullptr;
    if (!footprint_.gpu) {
      footprint_.fixed += kLlamaHostBytes;
      footprint_.gpu = {.split = GpuNeeds::Split::Layers, .is_partial = gpus_.layers.has_value()};
    }
    footprint_.gpu->overhead += overhead;
    return &*footprint_.gpu;
  }

  const Needs& needs_;
  const GpuOptions& gpus_;
  const uint64_t set_cache_;
  const Engine engine_;
  const bool vllm_has_gpus_;
  const bool llama_has_gpus_;
  Footprint footprint_{.fixed = kWorkerOverheadBytes};
};

}  // namespace

Footprint weigh(const Needs& needs, const Manifests& manifests, const Options& options,
                bool has_gpus) {
  Scales scales(needs, options, has_gpus);
  if (manifests.model) scales.add_model(*manifests.model);
  if (manifests.reward) scales.add_reward(*manifests.reward);
  if (needs.job_weights != 0) scales.add_job();
  return scales.footprint();
}

uint64_t usual_cache(const Manifest& manifest, const Needs& needs) {
  return protocol::default_kv_memory(manifest.model.kv_bytes_per_token(),
                                     std::max(needs.kv_tokens, protocol::kUsualKvTokens));
}

}  // namespace paddock::gateway
