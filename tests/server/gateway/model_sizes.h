#pragma once

#include "base/os/gpus.h"
#include "storage/artifacts/manifest.h"

// The sizes of real models and cards.
namespace paddock::gateway {

inline constexpr uint64_t kGb = 1'000'000'000;

inline artifacts::Manifest sized(
    double gigabytes, int layers,
    artifacts::Container container = artifacts::Container::Safetensors) {
  return {.recipe = {.container = container},
          .model = {.context_length = 32768, .kv_values_per_token = layers * 2 * 8 * 128},
          .files = {{.bytes = static_cast<uint64_t>(gigabytes * 1e9)}}};
}

inline artifacts::Manifest q4_8b() { return sized(6.1, 32); }
inline artifacts::Manifest f16_8b() { return sized(16.1, 32); }
inline artifacts::Manifest q4_24b() { return sized(15.2, 40); }
inline artifacts::Manifest f16_70b() { return sized(141, 80); }
inline artifacts::Manifest small_reward() { return sized(0.8, 28); }

inline GpuInfo l40s(int number = 0) {
  return {.id = "CUDA" + std::to_string(number),
          .selector = "GPU-" + std::to_string(number),
          .name = "NVIDIA L40S",
          .memory_bytes = uint64_t{46068} << 20U,
          .free_bytes = uint64_t{46068} << 20U};
}

}  // namespace paddock::gateway
