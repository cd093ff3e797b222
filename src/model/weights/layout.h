#pragma once

#include "model/weights/tensor.h"

// Copies of a tensor that is not quantized, with its values as GGUF wants them.
namespace paddock::weights {

Tensor transposed(const Tensor& matrix);

// Hugging Face rotates outputs i and i + head_size / 2 of a head together. This makes each such
// pair neighbours. The outputs are a matrix's rows, or a bias's values.
Tensor with_adjacent_pairs(const Tensor& tensor, size_t head_size);

// (value + offset) * factor, in f32.
Tensor rescaled(const Tensor& tensor, float offset, float factor);

}  // namespace paddock::weights
