#include "model/vllm/plan.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <bit>
#include <climits>

#include "base/strings.h"
#include "domain/protocol/engines/kv_budget.h"
#include "domain/protocol/engines/vllm_rules.h"

namespace paddock::vllm {
namespace {

constexpr int kMaxRewardContext = 8192;

const GpuInfo& find_device(const std::string& id, const std::vector<GpuInfo>& present) {
  std::vector<std::string> known{"cpu"};
  for (const GpuInfo& gpu : present) {
    if (to_lower(gpu.id) == to_lower(id)) return gpu;
    known.push_back(fmt::format("{} ({})", gpu.id, gpu.name));
  }
  fail(ErrorKind::Invalid, "there is no GPU '{}'; the devices here are: {}", excerpt(id),
       fmt::join(known, ", "));
}

// Never zero, which vLLM reads as all that is free. An encoder has no cache.
uint64_t usual_kv_memory(const artifacts::Manifest& manifest) {
  constexpr uint64_t kMinBytes = uint64_t{64} << 20U;
  return std::max(protocol::default_kv_memory(manifest.model.kv_bytes_per_token()), kMinBytes);
}

// Some builds for the CPU crash when a seeded request's prompt is split between steps. It never is
// if a step may read all that the cache holds.
int unsplit_batch_tokens(const artifacts::Manifest& manifest, uint64_t kv_memory_bytes) {
  constexpr uint64_t kMinTokens = 2048;
  constexpr uint64_t kMaxTokens = 131'072;  // its buffers grow with this
  const uint64_t per_token = std::max<uint64_t>(manifest.model.kv_bytes_per_token(), 1);
  return static_cast<int>(std::clamp(kv_memory_bytes / per_token, kMinTokens, kMaxTokens));
}

Launch reward_launch(const Artifact& reward, const Options& options,
                     const std::vector<GpuInfo>& gpus) {
  Launch launch{.runner = Launch::Runner::Classify,
                .folder = reward.folder,
                .vocabulary_size = reward.manifest.model.vocabulary_size,
                .program = options.program,
                .kv_memory_bytes = usual_kv_memory(reward.manifest),
                .threads = options.threads};
  if (reward.manifest.model.context_length > kMaxRewardContext) {
    launch.context_length = kMaxRewardContext;
  }
  if (gpus.empty()) return launch;
  launch.gpus = {gpus.front()};
  launch.gpu_memory_bytes =
      reward.manifest.weight_bytes + *launch.kv_memory_bytes + protocol::kVllmRewardGpuBytes;
  return launch;
}

}  // namespace

std::vector<GpuInfo> choose_gpus(const std::vector<std::string>& devices,
                                 const std::vector<GpuInfo>& present) {
  if (devices.empty()) {
    return {present.begin(), present.begin() + static_cast<int>(std::bit_floor(present.size()))};
  }
  std::vector<GpuInfo> chosen;
  if (devices.size() == 1 && to_lower(devices.front()) == "cpu") return chosen;
  for (const std::string& id : devices) {
    const GpuInfo& gpu = find_device(id, present);
    if (!std::ranges::contains(chosen, gpu)) chosen.push_back(gpu);
  }
  return chosen;
}

Plan make_plan(const std::optional<Artifact>& chat, const std::optional<Artifact>& reward,
               const Options& options, const std::vector<GpuInfo>& gpus,
               std::optional<uint64_t> kv_memory_bytes) {
  Plan plan;
  if (reward) plan.reward = reward_launch(*reward, options, gpus);
  if (!chat) return plan;
  Launch& launch = plan.chat.emplace(Launch{.folder = chat->folder,
                                            .vocabulary_size = chat->manifest.model.vocabulary_size,
                                            .program = options.program,
                                            .arguments = options.arguments,
                                            .gpus = gpus,
                                            .kv_memory_bytes = kv_memory_bytes,
                                            .threads = options.threads});
  if (gpus.empty()) {
    launch.kv_memory_bytes = kv_memory_bytes.value_or(usual_kv_memory(chat->manifest));
    launch.batch_tokens = unsplit_batch_tokens(chat->manifest, *launch.kv_memory_bytes);
    return plan;
  }

  const uint64_t smallest = std::ranges::min(gpus, {}, &GpuInfo::memory_bytes).memory_bytes;
  const uint64_t allowed = options.gpu_memory_bytes.value_or(smallest / 10 * 9);
  const uint64_t for_reward = plan.reward ? plan.reward->gpu_memory_bytes : 0;
  const uint64_t needed = chat->manifest.weight_bytes / gpus.size() + for_reward;
  if (needed >= allowed) {
    fail(ErrorKind::Invalid,
         "its weights{} need {} on each of {} x {}, and it may take {}; use a smaller profile or "
         "more GPUs",
         reward ? " and its reward model" : "", format_bytes(needed), gpus.size(),
         gpus.front().name, format_bytes(allowed));
  }
  launch.gpu_memory_bytes = allowed - for_reward;
  // It refuses to start with more sequences than its cache has states for.
  if (const uint64_t state = chat->manifest.model.state_bytes_per_sequence; state != 0) {
    const uint64_t left = allowed - std::min(allowed, needed + protocol::kVllmGpuBytes);
    const uint64_t states = kv_memory_bytes.value_or(left * gpus.size()) / state;
    launch.max_states = static_cast<int>(std::clamp<uint64_t>(states, 1, INT_MAX));
  }
  return plan;
}

}  // namespace paddock::vllm
