#include "model/cpu/layers/layer.h"

#include <fmt/format.h>

namespace paddock::cpu {
namespace {

Normalizer load_norm(const Loader& loader, int layer, const char* name) {
  return {loader.model, fmt::format("blk.{}.{}", layer, name),
          static_cast<size_t>(loader.model.architecture().hidden_size)};
}

}  // namespace

Layer::Layer(const Loader& loader, int index, KvPlace place)
    : normalizes_first_(loader.model.architecture().is_decoder),
      attention_norm_(
          load_norm(loader, index, normalizes_first_ ? "attn_norm" : "attn_output_norm")),
      feed_forward_norm_(
          load_norm(loader, index, normalizes_first_ ? "ffn_norm" : "layer_output_norm")),
      attention_(loader, index, place),
      feed_forward_(loader, fmt::format("blk.{}.", index)) {}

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
  enter_sublayer(batch, attention_norm_, attention_.input_forms());
  attention_.project(batch);
}

void Layer::finish(Batch& batch) const {
  attention_.attend(batch);
  leave_sublayer(batch, attention_norm_);
  enter_sublayer(batch, feed_forward_norm_, feed_forward_.input_forms());
  feed_forward_.apply(batch);
  leave_sublayer(batch, feed_forward_norm_);
}

void Layer::enter_sublayer(Batch& batch, const Normalizer& norm, InputForms forms) const {
  batch.reshape(batch.input, batch.states.rows().width, forms);
  batch.for_each_token([&](size_t token, int thread) {
    float* const normalized = batch.scratch[thread].row[0];
    if (normalizes_first_) norm.apply(batch.states[token], normalized);
    batch.input.set_row(token, normalizes_first_ ? normalized : batch.states[token]);
  });
}

void Layer::leave_sublayer(Batch& batch, const Normalizer& norm) const {
  if (normalizes_first_) return;
  batch.for_each_token(
      [&](size_t token, int /*thread*/) { norm.apply(batch.states[token], batch.states[token]); });
}

}  // namespace paddock::cpu
