#pragma once

#include <optional>
#include <string>

#include "model/cpu/batch.h"
#include "model/cpu/layers/linear.h"

namespace paddock::cpu {

// down(activation(gate(x)) * up(x)), or down(activation(up(x))) in a model without a gate.
class Mlp {
 public:
  // Its matrices are named by `prefix`, "ffn_up" or the like, and `suffix`.
  Mlp(const Loader& loader, const std::string& prefix, const std::string& suffix, size_t size);

  InputForms input_forms() const;

  // Writes its output for batch.input.
  void apply(Batch& batch, const Target& target) const;

  // The pieces of `apply`, for a caller that runs several networks at once.

  // Fills one block of the inner layer for one group of tokens.
  void widen(const LinearInput& input, size_t group, size_t panel, LinearInput& widened) const;

  const Linear& down() const { return down_; }

 private:
  kernels::Activation activation_;
  bool has_gate_;
  Linear activated_;             // the gate if there is one, and otherwise `up`
  std::optional<Linear> gated_;  // `up` if there is a gate
  Linear down_;
};

}  // namespace paddock::cpu
