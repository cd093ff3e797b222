#include "model/cpu/layers/feed_forward.h"

namespace paddock::cpu {
namespace {

Linear load_widening(const Loader& loader, const std::string& name) {
  const weights::Architecture& shape = loader.model.architecture();
  return {loader, load_affine(loader.model, name, shape.feed_forward_size, shape.hidden_size)};
}

bool has_gate(const Loader& loader, const std::string& prefix) {
  return has_weight(loader.model, prefix + "ffn_gate");
}

}  // namespace

FeedForward::FeedForward(const Loader& loader, const std::string& prefix)
    : activation_(loader.model.architecture().activation),
      activated_(
          load_widening(loader, prefix + (has_gate(loader, prefix) ? "ffn_gate" : "ffn_up"))),
      gated_(has_gate(loader, prefix) ? std::optional(load_widening(loader, prefix + "ffn_up"))
                                      : std::nullopt),
      down_(loader, load_affine(loader.model, prefix + "ffn_down", activated_.columns(),
                                activated_.outputs())) {}

InputForms FeedForward::input_forms() const {
  return activated_.input_forms() | (gated_ ? gated_->input_forms() : InputForms{});
}

void FeedForward::apply(Batch& batch) const {
  batch.report("ffn_up", batch.input);
  batch.reshape(batch.widened, down_.columns(), down_.input_forms());
  activated_.for_each_panel(batch.input, batch.pool,
                            [&](size_t group, size_t panel) { widen(batch, group, panel); });
  batch.report("ffn_down", batch.widened);
  down_.apply(batch.widened, batch.states.rows(), kernels::Write::Add, batch.pool);
}

// A panel's outputs are exactly one block of the next input, so they never leave the L1 cache as
// floats.
void FeedForward::widen(Batch& batch, size_t group, size_t panel) const {
  const kernels::InputGroup input = batch.input.group(group);
  const std::byte* const next = activated_.address_of(panel + 1);
  PanelSums storage;
  PanelSums factors;
  const auto sums =
      activated_.multiply(panel, input, storage, gated_ ? gated_->address_of(panel) : next);
  if (gated_) gated_->multiply(panel, input, factors, next);
  kernels::activate(activation_, {sums.front().data(), sums.size() * kernels::kTile},
                    gated_ ? factors.front().data() : nullptr);
  batch.widened.set_block(group, panel, sums);
}

}  // namespace paddock::cpu
