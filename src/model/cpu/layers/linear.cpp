#include "model/cpu/layers/linear.h"

#include <algorithm>

namespace paddock::cpu {

using kernels::kTile;

void Linear::append(const Loader& loader, const Affine& affine) {
  const weights::Tensor& matrix = affine.matrix;
  const size_t count = kernels::tiles_in(matrix.rows);
  const size_t bytes = kernels::panel_bytes(matrix.type, matrix.columns);
  std::byte* const packed = loader.arena.allocate(count * bytes);

  std::vector<kernels::FloatBlock> biases(affine.bias.empty() ? 0 : count);
  loader.pool.for_each(count, [&](size_t panel, int /*thread*/) {
    const size_t first = panel * kTile;
    const size_t rows = std::min(kTile, matrix.rows - first);
    kernels::pack_panel(matrix.type, matrix.row(first), rows, matrix.columns,
                        packed + panel * bytes);
    if (!biases.empty()) std::copy_n(&affine.bias[first], rows, biases[panel].begin());
  });
  parts_.push_back({matrix.type, packed, bytes, panels_, outputs_, matrix.rows, std::move(biases)});

  const bool is_quantized = kernels::is_quantized(matrix.type);
  forms_ = forms_ | InputForms{.quantized = is_quantized, .floats = !is_quantized};
  columns_ = matrix.columns;
  panels_ += count;
  outputs_ += matrix.rows;
}

void Linear::apply(const LinearInput& input, const engine::Rows& output, kernels::Write mode,
                   ThreadPool& pool) const {
  const Target target{output, mode};
  for_each_panel(input, pool,
                 [&](size_t group, size_t panel) { write_panel(input, group, panel, target); });
}

void Linear::write_panel(const LinearInput& input, size_t group, size_t panel,
                         const Target& target) const {
  PanelSums storage;
  const auto sums = multiply(panel, input.group(group), storage, address_of(panel + 1));
  const Part& part = part_of(panel);
  const size_t row = (panel - part.first_panel) * kTile;
  float* const corner = &target.rows[group * LinearInput::kGroupTokens][part.first_output + row];
  kernels::write_blocks(sums, std::min(kTile, part.outputs - row), target.mode, corner,
                        target.rows.stride);
}

void Linear::read_row(size_t row, std::span<float> values) const {
  kernels::unpack_row({parts_.front().type, address_of(row / kTile)}, row % kTile, values);
}

// Matrices lie in the arena in the order of their use, so past this one's end comes the next.
const std::byte* Linear::address_of(size_t panel) const {
  const Part& part = part_of(panel);
  return part.data + (panel - part.first_panel) * part.panel_bytes;
}

std::span<kernels::FloatBlock> Linear::multiply(size_t panel, const kernels::InputGroup& input,
                                                PanelSums& sums, const std::byte* next) const {
  static constexpr kernels::FloatBlock kNoBias{};
  const Part& part = part_of(panel);
  const auto& bias = part.biases.empty() ? kNoBias : part.biases[panel - part.first_panel];
  kernels::multiply({part.type, address_of(panel)}, bias, input, sums.data(), next);
  return std::span(sums).first(input.tokens);
}

const Linear::Part& Linear::part_of(size_t panel) const {
  const Part* part = &parts_.back();
  while (panel < part->first_panel) --part;
  return *part;
}

// Each share starts with a cold cache, so there are only as many as even out the threads' loads.
size_t Linear::shares_per_group(const LinearInput& input, const ThreadPool& pool) const {
  constexpr size_t kProductsPerShare = size_t{16} << 20U;
  constexpr size_t kMemoryBoundTokens = 8;  // fewer take no less time
  const size_t tokens = std::clamp(input.tokens(), kMemoryBoundTokens, LinearInput::kGroupTokens);
  const auto threads = static_cast<size_t>(pool.size());
  const size_t rounds = outputs_ * columns_ * tokens / (kProductsPerShare * threads);
  return std::min(panels_, std::max(rounds, size_t{1}) * threads);
}

}  // namespace paddock::cpu
