#include "model/cpu/layers/layer.h"

#include <fmt/format.h>

namespace paddock::cpu {

Layer::Layer(const Loader& loader, int index, KvPlace place)
    : around_attention_(loader.model, fmt::format("blk.{}.", index),
                        {"attn_norm", "post_attention_norm", "attn_output_norm"}),
      around_feed_forward_(loader.model, fmt::format("blk.{}.", index),
                           {"ffn_norm", "post_ffw_norm", "layer_output_norm"}),
      attention_(loader, index, place),
      feed_forward_(load_feed_forward(loader, index)) {
  if (loader.model.architecture().layer_input_size > 0) layer_input_.emplace(loader, index);
  const std::vector<float> scale =
      find_vector(loader.model, fmt::format("blk.{}.layer_output_scale.weight", index), 1);
  if (!scale.empty()) output_scale_ = scale.front();
}

void Layer::run(Batch& batch) const {
  begin(batch);
  finish(batch);
}

void Layer::run_for(Batch& batch, std::span<const size_t> wanted) const {
  begin(batch);
  batch.keep(wanted);
  if (!wanted.empty()) finish(batch);
}

void Layer::begin(Batch& batch) const {
  around_attention_.enter(batch, attention_.input_forms());
  attention_.project(batch);
}

void Layer::finish(Batch& batch) const {
  attention_.attend(batch, around_attention_.target(batch));
  around_attention_.leave(batch);

  around_feed_forward_.enter(batch, feed_forward_->input_forms());
  feed_forward_->apply(batch, around_feed_forward_.target(batch));
  around_feed_forward_.leave(batch);

  if (layer_input_) layer_input_->apply(batch);
  if (output_scale_ == 1) return;
  batch.for_each_token([&](size_t token, int /*thread*/) {
    kernels::scale(batch.states.rows()[token], output_scale_);
  });
}

}  // namespace paddock::cpu
