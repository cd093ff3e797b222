#pragma once

#include <optional>
#include <string>

#include "model/cpu/batch.h"
#include "model/cpu/layers/linear.h"

namespace paddock::cpu {

// Leads the states into a sublayer and its output back into them, with the norms where the
// architecture places them.
class Residual {
 public:
  // What the norms are called in each of their places.
  struct Names {
    const char* of_input;
    const char* of_output;
    const char* of_sum;
  };

  Residual(const weights::Model& model, const std::string& prefix, const Names& names);

  // Fills batch.input.
  void enter(Batch& batch, InputForms forms) const;

  // Where the sublayer is to write, before `leave`.
  Target target(Batch& batch) const;

  void leave(Batch& batch) const;

 private:
  std::optional<Normalizer> input_norm_;
  std::optional<Normalizer> output_norm_;
  std::optional<Normalizer> sum_norm_;
};

// Fills `input` with the batch's states, through `norm` unless that is null.
void read_states(Batch& batch, const Normalizer* norm, InputForms forms, LinearInput& input);

// Adds each token's row of `values`, through the norm, to that of `sums`. Overwrites `values`.
void add_normalized(Batch& batch, const Normalizer& norm, const engine::Rows& values,
                    const engine::Rows& sums);

}  // namespace paddock::cpu
