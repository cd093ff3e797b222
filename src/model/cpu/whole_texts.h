#pragma once

#include <span>
#include <vector>

#include "model/cpu/kv_layout.h"
#include "model/cpu/layers/embedding.h"
#include "model/engine/encoder.h"

namespace paddock::cpu {

// Lays out a batch of texts that are read once, from start to end. No later token will ask for
// their keys and values, so the layers must follow transient_kv_layout.
class WholeTexts {
 public:
  // Fills the batch with the texts' embeddings; its tokens point into this object. Throws Invalid
  // for a text that is empty or too long, or a token outside the vocabulary.
  void load(std::span<const engine::EncoderInput> texts, const weights::Architecture& architecture,
            const Embedding& embedding, Batch& batch);

 private:
  std::vector<kernels::FloatBlock> memory_;
  std::vector<std::byte*> pages_;
};

}  // namespace paddock::cpu
