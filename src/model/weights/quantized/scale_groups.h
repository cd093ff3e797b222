#pragma once

#include <optional>
#include <span>
#include <vector>

#include "model/weights/quantized/quantization.h"
#include "model/weights/safetensors.h"
#include "model/weights/tensor.h"

namespace paddock::weights {

// Which of a matrix's weights share a scale and a zero point: all, a row, some of a row, or a
// block.
class ScaleGroups {
 public:
  struct Size {
    size_t rows;
    size_t columns;
  };

  // `grid` counts the groups down and across. `order`, if any, names each column's group, as
  // quantizers do that took the columns in the order of their activations. Throws Invalid, naming
  // `scales`, if the grid cannot cover the matrix.
  ScaleGroups(Size matrix, Size grid, const StoredTensor& scales, std::optional<StoredTensor> order,
              const Quantization& quantization);

  // scale * (code - zero). The scales and zeros lie as the grid does; without zeros, they are 0.
  Tensor decode(std::vector<float> codes, std::span<const float> scales,
                std::span<const float> zeros) const;

 private:
  std::vector<size_t> groups_of_columns() const;

  Size matrix_;
  Size grid_;
  Size group_;
  std::optional<StoredTensor> order_;
};

}  // namespace paddock::weights
