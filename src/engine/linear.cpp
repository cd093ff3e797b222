#include "engine/linear.h"

#include <algorithm>

namespace paddock::engine {

using kernels::kTile;

void Linear::append(const Loader& loader, const Affine& affine) {
  const weights::Tensor& matrix = affine.matrix;
  const size_t count = kernels::tiles_in(matrix.rows);
  const size_t bytes = kernels::panel_bytes(matrix.type, matrix.columns);
  std::byte* const packed = loader.arena.allocate(count * bytes);

  const size_t existing = panels_.size();
  panels_.resize(existing + count);
  loader.pool.for_each(count, [&](size_t index, int /*thread*/) {
    const size_t first = index * kTile;
    const size_t rows = std::min(kTile, matrix.rows - first);
    std::byte* const panel = packed + index * bytes;
    kernels::pack_panel(matrix.type, matrix.row(first), rows, matrix.columns, panel);

    Slice& slice = panels_[existing + index];
    slice = {.weights = {matrix.type, panel}, .first_output = outputs_ + first, .outputs = rows};
    if (!affine.bias.empty()) std::copy_n(&affine.bias[first], rows, slice.bias.begin());
  });

  const bool is_quantized = kernels::is_quantized(matrix.type);
  forms_ = forms_ | InputForms{.quantized = is_quantized, .floats = !is_quantized};
  columns_ = matrix.columns;
  outputs_ += matrix.rows;
}

void Linear::apply(const LinearInput& input, const Rows& output, kernels::Write mode,
                   ThreadPool& pool) const {
  for_each_panel(input, pool, [&](size_t group, size_t panel) {
    PanelSums storage;
    const auto sums = multiply(panel, input.group(group), storage, address_of(panel + 1));
    float* const corner = &output[group * LinearInput::kGroupTokens][panels_[panel].first_output];
    kernels::write_blocks(sums, panels_[panel].outputs, mode, corner, output.stride);
  });
}

void Linear::read_row(size_t row, std::span<float> values) const {
  kernels::unpack_row(panels_[row / kTile].weights, row % kTile, values);
}

const std::byte* Linear::address_of(size_t panel) const {
  if (panel < panels_.size()) return panels_[panel].weights.data;
  // Matrices lie in the arena in the order of their use.
  const kernels::Panel last = panels_.back().weights;
  return last.data + kernels::panel_bytes(last.type, columns_);
}

std::span<kernels::FloatBlock> Linear::multiply(size_t panel, const kernels::InputGroup& input,
                                                PanelSums& sums, const std::byte* next) const {
  kernels::multiply(panels_[panel].weights, panels_[panel].bias, input, sums.data(), next);
  return std::span(sums).first(input.tokens);
}

// Each share starts with a cold cache, so there are only as many as even out the threads' loads.
size_t Linear::shares_per_group(const LinearInput& input, const ThreadPool& pool) const {
  constexpr size_t kProductsPerShare = size_t{16} << 20U;
  constexpr size_t kMemoryBoundTokens = 8;  // fewer take no less time
  const size_t tokens = std::clamp(input.tokens(), kMemoryBoundTokens, LinearInput::kGroupTokens);
  const auto threads = static_cast<size_t>(pool.size());
  const size_t rounds = outputs_ * columns_ * tokens / (kProductsPerShare * threads);
  return std::min(panels_.size(), std::max(rounds, size_t{1}) * threads);
}

}  // namespace paddock::engine
