#pragma once

#include "model/weights/tensor.h"

// Copies of a tensor that is not quantized, with its values in another order.
namespace paddock::weights {

Tensor transposed(const Tensor& matrix);

// Hugging Face rotates outputs i and i + head_size / 2 of a head together. This makes each such
// pair neighbours. The outputs are a matrix's rows, or a bias's values.
Tensor with_adjacent_pairs(const Tensor& tensor, size_t head_size);

}  // namespace paddock::weights
