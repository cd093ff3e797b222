#include "model/weights/quantized/scale_groups.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/rounding.h"
#include "model/weights/quantized/stored_numbers.h"

namespace paddock::weights {
namespace {

// The last group may be short, so a count alone does not give the size. 0 if none fits.
size_t group_length(size_t length, size_t count, std::span<const size_t> candidates) {
  const size_t even = length % count == 0 ? length / count : 0;
  if (std::ranges::contains(candidates, even)) return even;
  const auto fits = std::ranges::find_if(
      candidates, [&](size_t size) { return divide_up(length, size) == count; });
  return fits == candidates.end() ? even : *fits;
}

}  // namespace

ScaleGroups::ScaleGroups(Size matrix, Size grid, const StoredTensor& scales,
                         std::optional<StoredTensor> order, const Quantization& quantization)
    : matrix_(matrix),
      grid_(grid),
      group_{group_length(matrix.rows, grid.rows, quantization.group_heights),
             group_length(matrix.columns, grid.columns, quantization.group_widths)},
      order_(std::move(order)) {
  if (group_.rows == 0 || group_.columns == 0) {
    refuse_quantized_tensor(
        scales, fmt::format("does not fit a matrix of {} x {}", matrix.rows, matrix.columns));
  }
  if (order_ && count_numbers(*order_) != matrix.columns) {
    refuse_quantized_tensor(*order_, fmt::format("does not fit {} inputs", matrix.columns));
  }
}

std::vector<size_t> ScaleGroups::groups_of_columns() const {
  std::vector<float> order = order_ ? read_numbers(*order_) : std::vector<float>();
  if (std::ranges::contains(order, -1.F)) order.clear();  // compressed-tensors' mark for "not set"
  std::vector<size_t> groups(matrix_.columns);
  for (size_t column = 0; column < groups.size(); ++column) {
    if (order.empty()) {
      groups[column] = column / group_.columns;
    } else if (order[column] >= 0 && order[column] < static_cast<float>(grid_.columns)) {
      groups[column] = static_cast<size_t>(order[column]);
    } else {
      refuse_quantized_tensor(
          *order_, fmt::format("names group {}, and there are {}", order[column], grid_.columns));
    }
  }
  return groups;
}

Tensor ScaleGroups::decode(std::vector<float> codes, std::span<const float> scales,
                           std::span<const float> zeros) const {
  const std::vector<size_t> groups = groups_of_columns();
  for (size_t row = 0; row < matrix_.rows; ++row) {
    const size_t first_group = row / group_.rows * grid_.columns;
    float* values = &codes[row * matrix_.columns];
    for (size_t column = 0; column < matrix_.columns; ++column) {
      const size_t group = first_group + groups[column];
      values[column] = scales[group] * (values[column] - (zeros.empty() ? 0 : zeros[group]));
    }
  }
  return tensor_of(std::move(codes), matrix_.rows);
}

}  // namespace paddock::weights
