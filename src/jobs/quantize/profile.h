#pragma once

#include <array>
#include <span>
#include <string_view>
#include <vector>

#include "jobs/quantize/error_model.h"
#include "model/weights/config/model_config.h"
#include "model/weights/tensor.h"

namespace paddock::quantize {

// Raised whenever the same source would give other bytes, so that old artifacts are not reused.
inline constexpr int kQuantizerVersion = 1;

// The same for one model. Version 2 differs only where the rope's scaling lengthens the context, so
// all other artifacts keep their keys, and with them the safety scores and rankers that name those.
int quantizer_version(const weights::ModelConfig& config);

enum class Profile { Q4, Q8, F16, Fp8 };

inline constexpr auto kProfileNames = std::to_array<std::string_view>({"q4", "q8", "f16", "fp8"});

// Whether its matrices are GGUF's blocks of integers.
constexpr bool has_blocks(Profile profile) {
  return profile == Profile::Q4 || profile == Profile::Q8;
}

std::string_view to_string(Profile profile);

// Throws Invalid for a name that is not among kProfileNames.
Profile parse_profile(std::string_view name);

// GGUF's `general.file_type`. It has none for Fp8.
int file_type(Profile profile);

// The same tensors, each with the type that the profile stores it in. Fp8 starts from
// the types of F16.
std::vector<weights::TensorInfo> plan_types(std::span<const weights::TensorInfo> tensors,
                                            Profile profile, const ErrorModels& error_models);

}  // namespace paddock::quantize
