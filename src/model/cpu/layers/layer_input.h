#pragma once

#include <span>

#include "model/cpu/batch.h"
#include "model/cpu/layers/linear.h"

namespace paddock::cpu {

// A third sublayer, which gives a layer its own embedding of each token: a slice of a second table,
// plus a projection of the first embedding. The states gate it.
//
// The table stays in the model's file, of which only the rows in use come into memory.
class LayerInput {
 public:
  LayerInput(const Loader& loader, int layer);

  // Adds its output to batch.states.
  void apply(Batch& batch) const;

 private:
  void embed(Batch& batch) const;
  std::span<const float> read_table(Token token, Matrix& scratch) const;

  kernels::Activation activation_;
  size_t width_;  // of the states
  size_t size_;
  size_t first_column_;  // of this layer's slice of the table
  weights::Tensor table_;
  Linear projection_;
  Normalizer projection_norm_;
  Linear gate_;
  Linear output_;
  Normalizer output_norm_;
};

}  // namespace paddock::cpu
