#pragma once

#include <optional>
#include <string>

#include "model/cpu/batch.h"
#include "model/cpu/layers/linear.h"

namespace paddock::cpu {

// down(activation(gate(x)) * up(x)), or down(activation(up(x))) in a model without a gate.
class FeedForward {
 public:
  FeedForward(const Loader& loader, const std::string& prefix);

  InputForms input_forms() const;

  // Adds its output for batch.input to batch.states.
  void apply(Batch& batch) const;

 private:
  void widen(Batch& batch, size_t group, size_t panel) const;

  kernels::Activation activation_;
  Linear activated_;             // the gate if there is one, and otherwise `up`
  std::optional<Linear> gated_;  // `up` if there is a gate
  Linear down_;
};

}  // namespace paddock::cpu
