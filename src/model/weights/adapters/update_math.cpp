#include "model/weights/adapters/update_math.h"

#include <Eigen/Core>

#include <algorithm>
#include <utility>

#include "base/thread_pool.h"

namespace paddock::weights {
namespace {

using Matrix = Eigen::Matrix<float, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

}  // namespace

Tensor merge(const Tensor& matrix, const LoraUpdate& update, int threads) {
  constexpr size_t kRowsPerTask = 128;
  const auto matrix_of = [](const Tensor& tensor) -> Matrix {
    return Matrix::Map(values_of(tensor).data(), tensor.rows, tensor.columns);
  };
  const Matrix left = update.scale * matrix_of(update.left);
  const Matrix right = matrix_of(update.right);
  const auto lengths = update.row_lengths ? values_of(*update.row_lengths) : std::vector<float>();

  std::vector<float> values = values_of(matrix);
  auto merged = Matrix::Map(values.data(), matrix.rows, matrix.columns);
  ThreadPool(threads).for_each((matrix.rows - 1) / kRowsPerTask + 1, [&](size_t task, int) {
    const size_t first = task * kRowsPerTask;
    const size_t count = std::min(kRowsPerTask, matrix.rows - first);
    merged.middleRows(first, count).noalias() += left.middleRows(first, count) * right;
    if (lengths.empty()) return;
    for (size_t row = first; row < first + count; ++row) {
      merged.row(row) *= lengths[row] / merged.row(row).norm();
    }
  });
  return tensor_of(std::move(values), matrix.rows);
}

Tensor zero_matrix(size_t rows, size_t columns) {
  return tensor_of(std::vector<float>(rows * columns), rows);
}

Tensor matrix_product(const Tensor& left, const Tensor& right, int threads) {
  return merge(zero_matrix(left.rows, right.columns), {left, right}, threads);
}

Tensor kronecker_product(const Tensor& outer, const Tensor& inner) {
  const std::vector<float> factors = values_of(outer);
  const std::vector<float> block = values_of(inner);
  std::vector<float> values;
  values.reserve(factors.size() * block.size());
  for (size_t row = 0; row < outer.rows * inner.rows; ++row) {
    const auto of_outer =
        std::span(factors).subspan(row / inner.rows * outer.columns, outer.columns);
    const auto of_inner = std::span(block).subspan(row % inner.rows * inner.columns, inner.columns);
    for (const float factor : of_outer) {
      for (const float value : of_inner) values.push_back(factor * value);
    }
  }
  return tensor_of(std::move(values), outer.rows * inner.rows);
}

Tensor add_scaled(const Tensor& matrix, const Tensor& term, float scale) {
  std::vector<float> values = values_of(matrix);
  const std::vector<float> terms = values_of(term);
  for (size_t i = 0; i < values.size(); ++i) values[i] += scale * terms[i];
  return tensor_of(std::move(values), matrix.rows);
}

Tensor scale_entries(const Tensor& matrix, const Tensor& factors) {
  std::vector<float> values = values_of(matrix);
  const std::vector<float> scales = values_of(factors);
  for (size_t first = 0; first < values.size(); first += scales.size()) {
    for (size_t i = 0; i < scales.size(); ++i) values[first + i] *= scales[i];
  }
  return tensor_of(std::move(values), matrix.rows);
}

Tensor scale_rows(const Tensor& matrix, const Tensor& factors) {
  std::vector<float> values = values_of(matrix);
  const std::vector<float> scales = values_of(factors);
  for (size_t row = 0; row < matrix.rows; ++row) {
    for (size_t i = 0; i < matrix.columns; ++i) values[row * matrix.columns + i] *= scales[row];
  }
  return tensor_of(std::move(values), matrix.rows);
}

Tensor submatrix(const Tensor& matrix, size_t first_row, size_t rows, size_t first_column,
                 size_t columns, size_t step) {
  std::vector<float> values(rows * columns);
  const size_t width = kernels::row_bytes(matrix.type, 1);
  for (size_t i = 0; i < values.size(); ++i) {
    const size_t column = first_column + i % columns * step;
    kernels::decode_row(matrix.type, matrix.row(first_row + i / columns) + column * width,
                        std::span(values).subspan(i, 1));
  }
  return tensor_of(std::move(values), rows);
}

Tensor replace_rows(const Tensor& matrix, size_t height, std::span<const size_t> places,
                    const Tensor& rows) {
  std::vector<float> values(height * matrix.columns);
  kernels::decode_row(matrix.type, matrix.data.data(),
                      std::span(values).first(matrix.rows * matrix.columns));
  for (size_t i = 0; i < places.size(); ++i) {
    kernels::decode_row(rows.type, rows.row(i),
                        std::span(values).subspan(places[i] * matrix.columns, matrix.columns));
  }
  return tensor_of(std::move(values), height);
}

}  // namespace paddock::weights
