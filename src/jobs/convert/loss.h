#pragma once

#include <functional>
#include <span>

#include "base/thread_pool.h"
#include "jobs/convert/passages/sample_texts.h"
#include "model/backend/backend.h"
#include "model/weights/model.h"
#include "storage/artifacts/manifest.h"

namespace paddock::convert {

inline constexpr TokenBudget kLossBudget{5e11, 256, 1024};

// Adds up how far predictions are from those of a reference.
class LossMeter {
 public:
  // Two rows of logits. A lone logit, such as a reward, stands for the odds of yes against no.
  // Throws Invalid if either is not finite.
  void add(std::span<const float> reference, std::span<const float> logits);

  // Needs at least one prediction.
  artifacts::Loss result() const;

 private:
  double total_ = 0;
  double total_of_squares_ = 0;
  int64_t agreements_ = 0;
  int64_t predictions_ = 0;
};

// Compares the two on every token of the texts, or for an encoder on every text. `on_layer` hears
// how many layers are done, those of both models together. The layers of `quantized` run on the
// engine that will serve it; the source is no GGUF file, so it runs on the native one.
artifacts::Loss measure_loss(const weights::Model& source, const weights::Model& quantized,
                             const backend::Backend& backend, const Texts& texts, ThreadPool& pool,
                             const std::function<void(int)>& on_layer);

}  // namespace paddock::convert
