#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/kernels/elementwise.h"
#include "model/weights/model.h"

// Fetches a model's parameters by the name they have before ".weight" and ".bias". Everything here
// throws Invalid for one that is missing or has the wrong shape.
namespace paddock::cpu {

bool has_weight(const weights::Model& model, const std::string& name);

// A matrix and what is added to its products.
struct Affine {
  weights::Tensor matrix;
  std::vector<float> bias;  // empty if there is none

  // Some of its outputs.
  Affine rows(size_t first, size_t count) const;
};

// Any number of rows will do if none is given.
Affine load_affine(const weights::Model& model, const std::string& name, std::optional<size_t> rows,
                   size_t columns);

// By a vector's whole name. The first gives an empty one if the model has none.
std::vector<float> find_vector(const weights::Model& model, const std::string& name, size_t size);
std::vector<float> load_vector(const weights::Model& model, const std::string& name, size_t size);

// An RMS or layer norm, whichever the model uses.
class Normalizer {
 public:
  Normalizer(const weights::Model& model, const std::string& name, size_t size);
  Normalizer(const weights::Architecture& architecture, std::vector<float> scale);

  // Nothing if the model has no such norm.
  static std::optional<Normalizer> find(const weights::Model& model, const std::string& name,
                                        size_t size);

  // `output` may be `input`.
  void apply(const float* input, float* output) const {
    kernels::normalize({kind_, epsilon_, scale_, bias_}, input, output);
  }

 private:
  kernels::Norm kind_;
  float epsilon_;
  std::vector<float> scale_;
  std::vector<float> bias_;
};

}  // namespace paddock::cpu
