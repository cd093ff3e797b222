#include "model/cpu/layers/residual.h"

namespace paddock::cpu {

Residual::Residual(const weights::Model& model, const std::string& prefix, const Names& names) {
  using enum weights::NormPlacement;
  const weights::Architecture& architecture = model.architecture();
  const size_t width = architecture.hidden_size;
  if (architecture.norm_placement == After) {
    sum_norm_.emplace(model, prefix + names.of_sum, width);
    return;
  }
  input_norm_.emplace(model, prefix + names.of_input, width);
  if (architecture.norm_placement == Around) {
    output_norm_.emplace(model, prefix + names.of_output, width);
  }
}

void Residual::enter(Batch& batch, InputForms forms) const {
  read_states(batch, input_norm_ ? &*input_norm_ : nullptr, forms, batch.input);
}

Target Residual::target(Batch& batch) const {
  if (!output_norm_) return {batch.states.rows(), kernels::Write::Add};
  batch.sublayer_output.reshape(batch.slots.size(), batch.states.rows().width);
  return {batch.sublayer_output.rows(), kernels::Write::Replace};
}

void Residual::leave(Batch& batch) const {
  if (output_norm_) {
    add_normalized(batch, *output_norm_, batch.sublayer_output.rows(), batch.states.rows());
  }
  if (!sum_norm_) return;
  batch.for_each_token([&](size_t token, int /*thread*/) {
    sum_norm_->apply(batch.states[token], batch.states[token]);
  });
}

void read_states(Batch& batch, const Normalizer* norm, InputForms forms, LinearInput& input) {
  batch.reshape(input, batch.states.rows().width, forms);
  batch.for_each_token([&](size_t token, int thread) {
    float* const normalized = batch.scratch[thread].row[0];
    if (norm != nullptr) norm->apply(batch.states[token], normalized);
    input.set_row(token, norm != nullptr ? normalized : batch.states[token]);
  });
}

void add_normalized(Batch& batch, const Normalizer& norm, const engine::Rows& values,
                    const engine::Rows& sums) {
  batch.for_each_token([&](size_t token, int /*thread*/) {
    norm.apply(values[token].data(), values[token].data());
    kernels::add_scaled(values[token], 1, sums[token].data());
  });
}

}  // namespace paddock::cpu
