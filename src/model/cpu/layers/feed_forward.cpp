#include "model/cpu/layers/feed_forward.h"

#include <fmt/format.h>

#include <cmath>

#include "model/cpu/layers/mixture.h"
#include "model/cpu/layers/residual.h"

namespace paddock::cpu {
namespace {

class Dense final : public FeedForward {
 public:
  Dense(const Loader& loader, const std::string& prefix, size_t size)
      : network_(loader, prefix, "", size) {}

  InputForms input_forms() const override { return network_.input_forms(); }
  void apply(Batch& batch, const Target& target) const override { network_.apply(batch, target); }

 private:
  Mlp network_;
};

class Sparse final : public FeedForward {
 public:
  Sparse(const Loader& loader, const std::string& prefix) : mixture_(loader, prefix) {}

  InputForms input_forms() const override {
    return mixture_.router_forms() | mixture_.expert_forms();
  }

  void apply(Batch& batch, const Target& target) const override {
    mixture_.route(batch);
    mixture_.apply(batch, target);
  }

 private:
  Mixture mixture_;
};

Normalizer load_router_norm(const weights::Model& model, const std::string& prefix, size_t width) {
  std::vector<float> scale = load_vector(model, prefix + "ffn_gate_inp.scale", width);
  kernels::scale(scale, 1 / std::sqrt(static_cast<float>(width)));
  return {model.architecture(), std::move(scale)};
}

// The router and the experts each read the states through a norm of their own, and both halves are
// normalised before they are added.
class DenseAndSparse final : public FeedForward {
 public:
  DenseAndSparse(const Loader& loader, const std::string& prefix, size_t size)
      : width_(loader.model.architecture().hidden_size),
        network_(loader, prefix, "", size),
        mixture_(loader, prefix),
        network_output_norm_(loader.model, prefix + "post_ffw_norm_1", width_),
        router_norm_(load_router_norm(loader.model, prefix, width_)),
        mixture_input_norm_(loader.model, prefix + "pre_ffw_norm_2", width_),
        mixture_output_norm_(loader.model, prefix + "post_ffw_norm_2", width_) {}

  InputForms input_forms() const override { return network_.input_forms(); }

  void apply(Batch& batch, const Target& target) const override {
    batch.halves[0].reshape(batch.slots.size(), width_);
    batch.halves[1].reshape(batch.slots.size(), width_);
    network_.apply(batch, {batch.halves[0].rows(), kernels::Write::Replace});
    read_states(batch, &router_norm_, mixture_.router_forms(), batch.input);
    mixture_.route(batch);
    read_states(batch, &mixture_input_norm_, mixture_.expert_forms(), batch.input);
    mixture_.apply(batch, {batch.halves[1].rows(), kernels::Write::Replace});

    target.clear_if_replaced();
    add_normalized(batch, network_output_norm_, batch.halves[0].rows(), target.rows);
    add_normalized(batch, mixture_output_norm_, batch.halves[1].rows(), target.rows);
  }

 private:
  size_t width_;
  Mlp network_;
  Mixture mixture_;
  Normalizer network_output_norm_;
  Normalizer router_norm_;
  Normalizer mixture_input_norm_;
  Normalizer mixture_output_norm_;
};

}  // namespace

std::unique_ptr<FeedForward> load_feed_forward(const Loader& loader, int layer) {
  const weights::Architecture& architecture = loader.model.architecture();
  const std::string prefix = fmt::format("blk.{}.", layer);
  const size_t size = architecture.layer(layer).feed_forward_size;
  if (architecture.experts.count == 0 || !has_weight(loader.model, prefix + "ffn_gate_inp")) {
    return std::make_unique<Dense>(loader, prefix, size);
  }
  if (!has_weight(loader.model, prefix + "ffn_down")) {
    return std::make_unique<Sparse>(loader, prefix);
  }
  return std::make_unique<DenseAndSparse>(loader, prefix, size);
}

}  // namespace paddock::cpu
