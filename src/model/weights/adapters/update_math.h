#pragma once

#include <optional>
#include <span>

#include "model/weights/tensor.h"

// What adapters do to a matrix. The shapes must fit, and every result is f32.
namespace paddock::weights {

// It adds scale * left * right.
struct LoraUpdate {
  Tensor left;   // rows x rank
  Tensor right;  // rank x columns
  float scale = 1;
  std::optional<Tensor> row_lengths;  // DoRA: each row is then stretched to this length
};

Tensor merge(const Tensor& matrix, const LoraUpdate& update, int threads);

Tensor zero_matrix(size_t rows, size_t columns);
Tensor matrix_product(const Tensor& left, const Tensor& right, int threads);
Tensor kronecker_product(const Tensor& outer, const Tensor& inner);

// matrix + scale * term
Tensor add_scaled(const Tensor& matrix, const Tensor& term, float scale);

// Entry by entry. The factors repeat, so one row of them scales each column.
Tensor scale_entries(const Tensor& matrix, const Tensor& factors);
Tensor scale_rows(const Tensor& matrix, const Tensor& factors);

// A copy of some rows and of some columns, which are `step` apart.
Tensor submatrix(const Tensor& matrix, size_t first_row, size_t rows, size_t first_column,
                 size_t columns, size_t step = 1);

// Row i of `rows` takes the place of row places[i]. The matrix grows to `height` rows first.
Tensor replace_rows(const Tensor& matrix, size_t height, std::span<const size_t> places,
                    const Tensor& rows);

}  // namespace paddock::weights
