#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "model/engine/decoder.h"
#include "model/kernels/tiles.h"

namespace paddock::cpu {

// A row of floats for each token, each starting on a cache line. It keeps its memory when it
// shrinks.
class Matrix {
 public:
  // The values are unspecified afterwards.
  void reshape(size_t rows, size_t width) {
    const size_t blocks_per_row = kernels::tiles_in(width);
    if (blocks_.size() < rows * blocks_per_row) blocks_.resize(rows * blocks_per_row);
    rows_ = {reinterpret_cast<float*>(blocks_.data()), rows, width,
             blocks_per_row * kernels::kTile};
  }

  // Drops all other rows. `kept` ascends.
  void keep(std::span<const size_t> kept) {
    for (size_t row = 0; row < kept.size(); ++row) {
      if (kept[row] != row) std::ranges::copy(rows_[kept[row]], (*this)[row]);
    }
    rows_.count = kept.size();
  }

  const engine::Rows& rows() const { return rows_; }
  float* operator[](size_t row) const { return rows_[row].data(); }

 private:
  std::vector<kernels::FloatBlock> blocks_;
  engine::Rows rows_;
};

}  // namespace paddock::cpu
