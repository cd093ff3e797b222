#pragma once

#include <span>
#include <string>
#include <vector>

#include "model/cpu/layers/mlp.h"

namespace paddock::cpu {

// A router and its experts. Only the chosen experts run, each once for all of its tokens.
class Mixture {
 public:
  Mixture(const Loader& loader, const std::string& prefix);

  InputForms router_forms() const { return router_.input_forms(); }
  InputForms expert_forms() const { return expert_forms_; }

  // Chooses each token's experts by batch.input.
  void route(Batch& batch) const;

  // Writes the weighted sum of their outputs for batch.input.
  void apply(Batch& batch, const Target& target) const;

 private:
  using Round = std::span<const uint32_t>;  // experts that run together, ascending

  void run(Batch& batch, Round round) const;
  void add_outputs(Batch& batch, Round round, const engine::Rows& sums) const;

  weights::Experts shape_;
  Linear router_;
  std::vector<Mlp> experts_;
  std::vector<float> gains_;  // on each expert's output
  InputForms expert_forms_;
};

}  // namespace paddock::cpu
