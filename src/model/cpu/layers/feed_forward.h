#pragma once

#include <memory>

#include "model/cpu/batch.h"
#include "model/cpu/layers/linear.h"

namespace paddock::cpu {

// A layer's second sublayer: one network, a mixture of experts, or the two side by side.
class FeedForward {
 public:
  virtual ~FeedForward() = default;

  virtual InputForms input_forms() const = 0;

  // Writes its output for batch.input, which it may overwrite.
  virtual void apply(Batch& batch, const Target& target) const = 0;
};

// Of the kind that the layer's tensors make up.
std::unique_ptr<FeedForward> load_feed_forward(const Loader& loader, int layer);

}  // namespace paddock::cpu
