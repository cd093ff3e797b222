#pragma once

#include <optional>
#include <span>
#include <vector>

#include "model/weights/model.h"

namespace paddock::cpu {

// Turns one hidden state, a decoder's last or an encoder's first, into a logit for each label.
class ClassifierHead {
 public:
  // Throws Invalid if the model is not a sequence classifier.
  explicit ClassifierHead(const weights::Model& model);

  std::vector<float> logits(std::span<const float> hidden) const;

 private:
  struct Dense {
    std::vector<float> weights;  // outputs x inputs
    std::vector<float> bias;     // outputs

    std::vector<float> apply(std::span<const float> input) const;
  };

  std::optional<Dense> pooler_;
  weights::Activation pooler_activation_;
  Dense output_;
};

}  // namespace paddock::cpu
