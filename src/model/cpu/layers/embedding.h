#pragma once

#include <optional>

#include "model/cpu/batch.h"
#include "model/cpu/layers/linear.h"

namespace paddock::cpu {

// Turns tokens into their first hidden states. Its tables stay in the model's file, of which only
// the rows in use come into memory.
class Embedding {
 public:
  // With `tied`, an output matrix that must outlive it, token rows are read from there instead.
  explicit Embedding(const weights::Model& model, const Linear* tied = nullptr);

  // Prepares the batch and fills its states.
  void apply(Batch& batch) const;

 private:
  weights::Architecture architecture_;
  const Linear* tied_;
  std::optional<weights::Tensor> tokens_;
  std::optional<weights::Tensor> positions_;
  std::optional<weights::Tensor> segments_;
  std::optional<Normalizer> norm_;
};

// The matrix that turns final states into logits, and whether it is the token embedding.
bool has_tied_output(const weights::Model& model);
Affine load_output(const weights::Model& model);

// Bounds that matrix's outputs, in a model that has a cap.
void cap_logits(const weights::Architecture& architecture, const engine::Rows& logits,
                ThreadPool& pool);

}  // namespace paddock::cpu
