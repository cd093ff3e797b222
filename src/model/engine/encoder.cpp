#include "model/engine/encoder.h"

#include <algorithm>
#include <functional>

namespace paddock::engine {

void mean_of_rows(const Rows& rows, size_t first, size_t count, std::span<float> mean) {
  std::ranges::fill(mean, 0.0F);
  for (size_t row = first; row < first + count; ++row) {
    std::ranges::transform(mean, rows[row], mean.begin(), std::plus());
  }
  for (float& value : mean) value /= static_cast<float>(count);
}

}  // namespace paddock::engine
