#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/json/json.h"
#include "model/weights/config/architecture.h"
#include "model/weights/config/model_config.h"

// An architecture as GGUF metadata. What the format has no key for goes under "paddock.".
namespace paddock::weights {

// The tensor that holds RopeSettings::divisors, if there are any.
inline constexpr std::string_view kRopeDivisors = "rope_freqs.weight";

Json describe_architecture(const ModelConfig& config);

// Leaves the vocabulary's size to the caller. Throws Invalid, naming `source`, for a family that
// Paddock does not know or a setting that is missing or impossible.
Architecture read_architecture(const Json& metadata, std::vector<float> rope_divisors,
                               std::string_view source);

// A setting in that metadata that changes the results and that stock llama.cpp would ignore, in
// words. Sliding windows do not count, as they change nothing within their length.
std::optional<std::string> find_own_setting(const Json& metadata);

}  // namespace paddock::weights
