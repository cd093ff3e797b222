#pragma once

#include "model/weights/lazy_tensor.h"

namespace paddock::weights {

// The steps that turn a saved tensor into the one that GGUF holds, in their order.
struct TensorSource {
  LazyTensor saved;
  size_t rotary_head_size = 0;  // if not 0, the pairs of each head are made adjacent
  size_t skipped_rows = 0;

  // Its shape before any rows are skipped.
  TensorInfo info() const { return saved.info; }

  Tensor load() const;
};

}  // namespace paddock::weights
