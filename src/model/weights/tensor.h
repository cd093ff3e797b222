#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "base/os/files.h"
#include "model/kernels/weight_type.h"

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

// A tensor without its values.
struct TensorInfo {
  std::string name;
  WeightType type = WeightType::F32;
  size_t rows = 0;
  size_t columns = 0;

  size_t size() const { return rows * columns; }
  size_t bytes() const { return rows * kernels::row_bytes(type, columns); }
};

// The tensor that lies at `offset`. It takes no memory of the process's own.
Tensor map_tensor(const File& file, uint64_t offset, const TensorInfo& info);

// An f32 tensor that owns the values.
Tensor tensor_of(std::vector<float> values, size_t rows);

// Decoded, row after row.
std::vector<float> values_of(const Tensor& tensor);

}  // namespace paddock::weights
