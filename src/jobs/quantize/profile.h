#pragma once

#include <array>
#include <span>
#include <string_view>
#include <vector>

#include "jobs/quantize/error_model.h"
#include "model/weights/tensor.h"

namespace paddock::quantize {

// Raised whenever the same source would give other bytes, so that old artifacts are not reused.
inline constexpr int kQuantizerVersion = 1;

enum class Profile { Q4, Q8, F16 };

inline constexpr auto kProfileNames = std::to_array<std::string_view>({"q4", "q8", "f16"});

std::string_view to_string(Profile profile);

// Throws Invalid for a name that is not among kProfileNames.
Profile parse_profile(std::string_view name);

// GGUF's `general.file_type`.
int file_type(Profile profile);

// The same tensors, each with the type that the profile stores it in.
std::vector<weights::TensorInfo> plan_types(std::span<const weights::TensorInfo> tensors,
                                            Profile profile, const ErrorModels& error_models);

}  // namespace paddock::quantize
