#include "model/cpu/classifier_head.h"

#include <numeric>

#include "base/error.h"
#include "model/cpu/parameters.h"

namespace paddock::cpu {

ClassifierHead::ClassifierHead(const weights::Model& model)
    : pooler_activation_(model.architecture().pooler_activation) {
  const weights::Architecture& architecture = model.architecture();
  if (architecture.labels.empty()) {
    fail(ErrorKind::Invalid,
         "this model has no classification head. Use a ...ForSequenceClassification model");
  }
  const auto load = [&](const std::string& name, size_t outputs) {
    Affine affine = load_affine(model, name, outputs, architecture.hidden_size);
    affine.bias.resize(outputs);
    return Dense{weights::values_of(affine.matrix), std::move(affine.bias)};
  };
  if (has_weight(model, "cls")) pooler_ = load("cls", architecture.hidden_size);
  output_ = load("cls.output", architecture.labels.size());
}

std::vector<float> ClassifierHead::logits(std::span<const float> hidden) const {
  if (!pooler_) return output_.apply(hidden);
  std::vector<float> pooled = pooler_->apply(hidden);
  kernels::activate(pooler_activation_, pooled, nullptr);
  return output_.apply(pooled);
}

std::vector<float> ClassifierHead::Dense::apply(std::span<const float> input) const {
  std::vector<float> outputs = bias;
  for (size_t row = 0; row < outputs.size(); ++row) {
    outputs[row] +=
        std::transform_reduce(input.begin(), input.end(), &weights[row * input.size()], 0.0F);
  }
  return outputs;
}

}  // namespace paddock::cpu
