#pragma once

#include <functional>
#include <optional>
#include <string_view>

#include "model/weights/lazy_tensor.h"
#include "model/weights/quantized/quantization.h"

// Each of these reads one module's quantized weight as a matrix of outputs x inputs, and gives
// nothing if the module is not quantized. They throw Invalid if its tensors do not fit together.
namespace paddock::weights {

// Takes one of the module's tensors, such as "weight_scale".
using TakePart = std::function<std::optional<StoredTensor>(std::string_view)>;

// FP8 and compressed-tensors.
std::optional<LazyTensor> take_scaled(const TakePart& take, const Quantization& quantization);

// GPTQ and AWQ.
std::optional<LazyTensor> take_qweight(const TakePart& take, const Quantization& quantization);

std::optional<LazyTensor> take_bitsandbytes(const TakePart& take);

// Throws Invalid, naming `codes`, if the module lacks that part.
StoredTensor require_part(const TakePart& take, std::string_view part, const StoredTensor& codes);

}  // namespace paddock::weights
