#pragma once

#include "base/enum_names.h"

namespace paddock::protocol {

// What runs a model. The native engine and llama.cpp read the same artifact, and vLLM another.
enum class Engine { Auto, Native, LlamaCpp, Vllm };

inline constexpr auto kEngineNames = enum_names<Engine>("auto", "native", "llama.cpp", "vllm");

// Below this, every engine takes the likeliest token.
inline constexpr double kGreedyTemperature = 1e-5;

// How many of a chat's last tokens a reward model reads.
inline constexpr int kDefaultRewardTokens = 256;

inline std::string_view to_string(Engine engine) { return kEngineNames.of(engine); }

}  // namespace paddock::protocol
