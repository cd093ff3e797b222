#pragma once

#include <cstddef>
#include <span>
#include <string_view>

#include "jobs/quantize/error_model.h"
#include "model/kernels/weight_type.h"

namespace paddock::quantize {

inline constexpr size_t kRowsAtOnce = kernels::kTile;
inline constexpr float kMaxF16 = 65504;

// Throws Invalid, naming the tensor, for a value that is NaN or beyond the range of f16.
void check_range(std::span<const float> values, std::string_view tensor);

// Encodes up to kRowsAtOnce rows of `columns` weights as F32, F16, Q8 or Q4. The weights must be
// within the range of f16. An error model, if given, must be as wide as the rows.
void encode_rows(std::span<const float> weights, size_t columns, kernels::WeightType type,
                 const ErrorModel* errors, std::span<std::byte> encoded);

}  // namespace paddock::quantize
