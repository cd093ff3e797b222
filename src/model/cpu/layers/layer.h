#pragma once

#include <memory>
#include <optional>
#include <span>

#include "model/cpu/layers/feed_forward.h"
#include "model/cpu/layers/layer_input.h"
#include "model/cpu/layers/residual.h"
#include "model/cpu/layers/self_attention.h"

namespace paddock::cpu {

// One transformer layer of a decoder or an encoder, made of the parts that its architecture names.
class Layer {
 public:
  Layer(const Loader& loader, int index, KvPlace place);

  void run(Batch& batch) const;

  // For the last layer that makes keys and values: every token leaves those, but only the `wanted`
  // ones go on and stay in the batch.
  void run_for(Batch& batch, std::span<const size_t> wanted) const;

 private:
  void begin(Batch& batch) const;
  void finish(Batch& batch) const;

  Residual around_attention_;
  Residual around_feed_forward_;
  SelfAttention attention_;
  std::unique_ptr<FeedForward> feed_forward_;
  std::optional<LayerInput> layer_input_;
  float output_scale_ = 1;
};

}  // namespace paddock::cpu
