#pragma once

#include <span>

#include "model/cpu/layers/feed_forward.h"
#include "model/cpu/layers/self_attention.h"

namespace paddock::cpu {

// One transformer layer of a decoder or an encoder.
class Layer {
 public:
  Layer(const Loader& loader, int index, KvPlace place);

  void run(Batch& batch) const;

  // For the last layer: every token leaves its keys and values, but only the `wanted` ones go on
  // and stay in the batch.
  void run_for(Batch& batch, std::span<const size_t> wanted) const;

 private:
  void begin(Batch& batch) const;
  void finish(Batch& batch) const;
  void enter_sublayer(Batch& batch, const Normalizer& norm, InputForms forms) const;
  void leave_sublayer(Batch& batch, const Normalizer& norm) const;

  bool normalizes_first_;
  Normalizer attention_norm_;
  Normalizer feed_forward_norm_;
  SelfAttention attention_;
  FeedForward feed_forward_;
};

}  // namespace paddock::cpu
