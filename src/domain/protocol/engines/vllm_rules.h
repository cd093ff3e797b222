#pragma once

#include <cstdint>
#include <string_view>

#include "base/error.h"
#include "base/os/files.h"
#include "domain/chat/generation_params.h"

// What a server checks when it accepts a submission for vLLM, and a worker checks again.
namespace paddock::protocol {

// What it takes of each GPU beside weights and cache: the driver's context, a step's activations
// and logits, and its graphs. A classifier has no graphs and no logits.
inline constexpr uint64_t kVllmGpuBytes = 3'000'000'000;
inline constexpr uint64_t kVllmRewardGpuBytes = 1'500'000'000;

inline constexpr std::string_view kVllmInstallCommand = "uv tool install vllm";

// The program that `command` names. Throws Invalid, with the install command, if there is none.
Path require_vllm(std::string_view command);

// Notes each value to which vLLM would give another meaning than our sampler does, under `path`
// ("generation_params.") plus its name.
void check_for_vllm(const chat::GenerationParams& params, Problems& problems,
                    std::string_view path = "");

}  // namespace paddock::protocol
