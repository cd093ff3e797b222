#include "model/weights/layout.h"

#include <algorithm>
#include <cstring>
#include <utility>

namespace paddock::weights {
namespace {

// A tensor of the same type and size, whose bytes `fill` writes.
template <typename Fill>
Tensor rearranged(const Tensor& source, size_t rows, Fill fill) {
  const size_t size = source.data.size();
  const auto bytes = std::make_shared_for_overwrite<std::byte[]>(size);
  fill(bytes.get());
  return {source.type, rows, source.rows * source.columns / rows, {bytes.get(), size}, bytes};
}

template <size_t kWidth>
void transpose(const Tensor& matrix, std::byte* result) {
  constexpr size_t kBand = 32;  // rows that are read together, so that writes fill cache lines
  for (size_t first = 0; first < matrix.rows; first += kBand) {
    const size_t last = std::min(first + kBand, matrix.rows);
    for (size_t column = 0; column < matrix.columns; ++column) {
      for (size_t row = first; row < last; ++row) {
        std::memcpy(result + (column * matrix.rows + row) * kWidth,
                    &matrix.data[(row * matrix.columns + column) * kWidth], kWidth);
      }
    }
  }
}

}  // namespace

Tensor transposed(const Tensor& matrix) {
  return rearranged(matrix, matrix.columns, [&](std::byte* result) {
    matrix.type == WeightType::F32 ? transpose<4>(matrix, result) : transpose<2>(matrix, result);
  });
}

Tensor with_adjacent_pairs(const Tensor& tensor, size_t head_size) {
  const size_t outputs = tensor.rows == 1 ? tensor.columns : tensor.rows;
  const size_t width = tensor.data.size() / outputs;
  return rearranged(tensor, tensor.rows, [&](std::byte* result) {
    for (size_t output = 0; output < outputs; ++output) {
      const size_t place = output % head_size;
      const size_t source = output - place + place / 2 + place % 2 * (head_size / 2);
      std::memcpy(result + output * width, &tensor.data[source * width], width);
    }
  });
}

Tensor rescaled(const Tensor& tensor, float offset, float factor) {
  std::vector<float> values = values_of(tensor);
  for (float& value : values) value = (value + offset) * factor;
  return tensor_of(std::move(values), tensor.rows);
}

}  // namespace paddock::weights
