#include "jobs/quantize/error_model.h"

#include <Eigen/Cholesky>
#include <Eigen/Core>

#include <algorithm>
#include <numeric>
#include <optional>
#include <tuple>

#include "base/rounding.h"

namespace paddock::quantize {
namespace {

using Eigen::MatrixXf;
using Eigen::VectorXf;
using kernels::kTile;

// Columns first * 32 onwards, as one run of tokens for each block.
std::vector<FloatBlock> blocks_of(const Samples& samples, size_t first, size_t count) {
  std::vector<FloatBlock> blocks(count * samples.tokens);
  for (size_t token = 0; token < samples.tokens; ++token) {
    const float* row = samples.data + token * samples.stride + first * kTile;
    for (size_t block = 0; block < count; ++block) {
      std::copy_n(row + block * kTile, kTile, blocks[block * samples.tokens + token].begin());
    }
  }
  return blocks;
}

MatrixXf second_moments(const Samples& samples, size_t first, size_t count, ThreadPool& pool) {
  const std::vector<FloatBlock> blocks = blocks_of(samples, first, count);
  const auto tokens_of = [&](size_t block) {
    return std::span(blocks).subspan(block * samples.tokens, samples.tokens);
  };
  MatrixXf moments(count * kTile, count * kTile);
  pool.for_each(count, [&](size_t left, int /*thread*/) {
    for (size_t right = left; right < count; ++right) {
      Square sums{};
      add_products(tokens_of(left), tokens_of(right), sums);
      for (size_t i = 0; i < kTile; ++i) {
        for (size_t j = 0; j < kTile; ++j) {
          moments(left * kTile + i, right * kTile + j) = sums[i][j];
          moments(right * kTile + j, left * kTile + i) = sums[i][j];
        }
      }
    }
  });
  return moments;
}

// A short text shows correlations that are only chance, and misses inputs that other texts use.
// Raising the diagonal, the more the fewer the tokens, keeps the rounding from relying on either.
void hedge(MatrixXf& moments, size_t tokens) {
  VectorXf powers = moments.diagonal();
  float* middle = powers.data() + powers.size() / 2;
  std::nth_element(powers.data(), middle, powers.data() + powers.size());
  const float typical = std::max(*middle, 1e-6F * powers.mean());
  const float doubt = static_cast<float>(moments.rows()) / static_cast<float>(tokens);
  moments.diagonal() *= 1.05F;
  moments.diagonal().array() += 1.5F * doubt * typical;
  moments /= typical;
}

std::vector<uint32_t> strongest_first(const VectorXf& powers) {
  const VectorXf block_powers = powers.reshaped(kTile, Eigen::AutoSize).colwise().sum();
  std::vector<uint32_t> order(powers.size());
  std::ranges::iota(order, 0);
  std::ranges::stable_sort(order, std::greater(), [&](uint32_t column) {
    return std::tuple(block_powers[column / kTile], column / kTile, powers[column]);
  });
  return order;
}

std::optional<ErrorModel::Group> factor(MatrixXf moments, size_t tokens, size_t first_column) {
  hedge(moments, tokens);
  if (!moments.allFinite()) return {};
  ErrorModel::Group group{.order = strongest_first(moments.diagonal())};

  // The Cholesky factor of the reversed matrix, reversed, is U * sqrt(D).
  const std::vector<uint32_t> backwards(group.order.rbegin(), group.order.rend());
  const Eigen::LLT<MatrixXf> cholesky(moments(backwards, backwards).eval());
  if (cholesky.info() != Eigen::Success) return {};
  const auto upper = cholesky.matrixLLT().reverse();

  const size_t blocks = group.order.size() / kTile;
  group.costs.resize(blocks);
  group.feedback.resize(kTile * blocks * (blocks + 1) / 2);
  for (size_t column = 0; column < group.order.size(); ++column) {
    const size_t block = column / kTile;
    const float root = upper(column, column);
    group.costs[block][column % kTile] = root * root;
    FloatBlock* rows = &group.feedback[kTile * block * (block + 1) / 2];
    for (size_t row = 0; row < column; ++row) rows[row][column % kTile] = upper(row, column) / root;
    group.order[column] += first_column;
  }
  return group;
}

}  // namespace

std::span<const FloatBlock> ErrorModel::Group::feedback_into(size_t block) const {
  return std::span(feedback).subspan(kTile * block * (block + 1) / 2, kTile * (block + 1));
}

ErrorModel fit_error_model(const Samples& samples, size_t max_blocks, ThreadPool& pool) {
  if (samples.tokens == 0 || samples.columns % kTile != 0) return {};
  const size_t blocks = samples.columns / kTile;
  const size_t count = divide_up(blocks, max_blocks);
  const auto start_of = [&](size_t group) { return blocks * group / count; };

  std::vector<MatrixXf> moments(count);
  for (size_t group = 0; group < count; ++group) {
    const size_t first = start_of(group);
    moments[group] = second_moments(samples, first, start_of(group + 1) - first, pool);
  }
  std::vector<std::optional<ErrorModel::Group>> groups(count);
  pool.for_each(count, [&](size_t group, int /*thread*/) {
    groups[group] = factor(std::move(moments[group]), samples.tokens, start_of(group) * kTile);
  });

  ErrorModel model;
  for (auto& group : groups) {
    if (!group) return {};
    model.groups.push_back(std::move(*group));
  }
  return model;
}

const ErrorModel* find_error_model(const ErrorModels& models, std::string_view tensor) {
  std::string matrix(tensor.substr(0, tensor.rfind('.')));
  // An expert sees few samples, so those that widen learn from all that reach their layer.
  if (matrix.contains("ffn_gate_exps.") || matrix.contains("ffn_up_exps.")) {
    matrix = matrix.substr(0, matrix.find("ffn_")) + "ffn_up_exps";
  }
  const std::string layer = matrix.substr(0, matrix.rfind('.'));
  if (matrix.ends_with("attn_q") || matrix.ends_with("attn_k") || matrix.ends_with("attn_v")) {
    matrix = layer + ".attn_qkv";
  }
  if (matrix.ends_with("ffn_gate")) matrix = layer + ".ffn_up";
  const auto found = models.find(matrix);
  return found == models.end() || found->second.groups.empty() ? nullptr : &found->second;
}

}  // namespace paddock::quantize
