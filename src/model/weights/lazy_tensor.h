#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "model/weights/safetensors.h"
#include "model/weights/tensor.h"

namespace paddock::weights {

// A tensor whose shape is known, and whose values are read or computed anew by each `load`.
struct LazyTensor {
  TensorInfo info;  // under the name that the checkpoint has for it
  std::function<Tensor()> load;
  std::string origin;      // the place in a file, and the steps since; equal only for equal values
  bool is_mapped = false;  // then loading it costs nothing
};

// Throws Invalid unless it is a vector or a matrix of bf16, f16 or f32.
LazyTensor mapped(const StoredTensor& stored);

// A tensor of f32 that `load` decodes from `stored` and others.
LazyTensor decoded(const StoredTensor& stored, size_t rows, size_t columns,
                   std::function<Tensor()> load);

// `change` must keep the shape and give f32. `step` tells it from any other change.
LazyTensor changed(LazyTensor tensor, std::string_view step,
                   std::function<Tensor(const Tensor&)> change);

LazyTensor transposed(LazyTensor matrix);

// The rows must exist.
LazyTensor rows_of(LazyTensor matrix, size_t first, size_t count);

// Computes neither, so it may miss that two computed tensors are equal.
bool has_same_values(const LazyTensor& one, const LazyTensor& other);

}  // namespace paddock::weights
