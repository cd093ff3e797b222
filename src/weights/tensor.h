#pragma once

#include <cstddef>
#include <memory>
#include <span>

#include "kernels/weight_type.h"

namespace paddock::weights {

using kernels::WeightType;

// A row-major matrix; a vector is one row. In a linear layer each row makes one output.
struct Tensor {
  WeightType type = WeightType::F32;
  size_t rows = 0;
  size_t columns = 0;
  std::span<const std::byte> data;    // not necessarily aligned
  std::shared_ptr<const void> owner;  // `data` is valid, and holds memory, until this is dropped

  const std::byte* row(size_t index) const {
    return data.data() + index * kernels::row_bytes(type, columns);
  }
};

}  // namespace paddock::weights
