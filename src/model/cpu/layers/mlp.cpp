#include "model/cpu/layers/mlp.h"

namespace paddock::cpu {
namespace {

Linear load_widening(const Loader& loader, const std::string& name, size_t size) {
  return {loader, load_affine(loader.model, name, size, loader.model.architecture().hidden_size)};
}

}  // namespace

Mlp::Mlp(const Loader& loader, const std::string& prefix, const std::string& suffix, size_t size)
    : activation_(loader.model.architecture().activation),
      has_gate_(has_weight(loader.model, prefix + "ffn_gate" + suffix)),
      activated_(
          load_widening(loader, prefix + (has_gate_ ? "ffn_gate" : "ffn_up") + suffix, size)),
      gated_(has_gate_ ? std::optional(load_widening(loader, prefix + "ffn_up" + suffix, size))
                       : std::nullopt),
      down_(loader,
            load_affine(loader.model, prefix + "ffn_down" + suffix, activated_.columns(), size)) {}

InputForms Mlp::input_forms() const {
  return activated_.input_forms() | (gated_ ? gated_->input_forms() : InputForms{});
}

void Mlp::apply(Batch& batch, const Target& target) const {
  batch.report("ffn_up", batch.input);
  batch.reshape(batch.widened, down_.columns(), down_.input_forms());
  activated_.for_each_panel(batch.input, batch.pool, [&](size_t group, size_t panel) {
    widen(batch.input, group, panel, batch.widened);
  });
  batch.report("ffn_down", batch.widened);
  down_.apply(batch.widened, target.rows, target.mode, batch.pool);
}

// A panel's outputs are exactly one block of the next input, so they never leave the L1 cache as
// floats.
void Mlp::widen(const LinearInput& input, size_t group, size_t panel, LinearInput& widened) const {
  const kernels::InputGroup tokens = input.group(group);
  const std::byte* const next = activated_.address_of(panel + 1);
  PanelSums storage;
  PanelSums factors;
  const auto sums =
      activated_.multiply(panel, tokens, storage, gated_ ? gated_->address_of(panel) : next);
  if (gated_) gated_->multiply(panel, tokens, factors, next);
  kernels::activate(activation_, {sums.front().data(), sums.size() * kernels::kTile},
                    gated_ ? factors.front().data() : nullptr);
  widened.set_block(group, panel, sums);
}

}  // namespace paddock::cpu
