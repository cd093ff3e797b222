#include "model/cpu/layers/layer_input.h"

#include <fmt/format.h>

#include <cmath>
#include <numbers>
#include <utility>

#include "base/error.h"
#include "model/cpu/layers/residual.h"

namespace paddock::cpu {
namespace {

size_t all_layer_inputs(const weights::Architecture& architecture) {
  return static_cast<size_t>(architecture.layers) * architecture.layer_input_size;
}

weights::Tensor load_layer_table(const weights::Model& model) {
  const weights::Architecture& architecture = model.architecture();
  weights::Tensor table =
      load_affine(model, "per_layer_token_embd", std::nullopt, all_layer_inputs(architecture))
          .matrix;
  if (std::cmp_less(table.rows, architecture.vocabulary_size)) {
    fail(ErrorKind::Invalid,
         "the model has per-layer embeddings for {} of its {} tokens. Resize both embeddings",
         table.rows, architecture.vocabulary_size);
  }
  return table;
}

}  // namespace

LayerInput::LayerInput(const Loader& loader, int layer)
    : activation_(loader.model.architecture().activation),
      width_(loader.model.architecture().hidden_size),
      size_(loader.model.architecture().layer_input_size),
      first_column_(layer * size_),
      table_(load_layer_table(loader.model)),
      projection_(loader, load_affine(loader.model, "per_layer_model_proj", table_.columns, width_)
                              .rows(first_column_, size_)),
      projection_norm_(loader.model, "per_layer_proj_norm", size_),
      gate_(loader,
            load_affine(loader.model, fmt::format("blk.{}.inp_gate", layer), size_, width_)),
      output_(loader, load_affine(loader.model, fmt::format("blk.{}.proj", layer), width_, size_)),
      output_norm_(loader.model, fmt::format("blk.{}.post_norm", layer), width_) {}

void LayerInput::apply(Batch& batch) const {
  embed(batch);
  Matrix& gates = batch.halves[1];
  gates.reshape(batch.slots.size(), size_);
  read_states(batch, nullptr, gate_.input_forms(), batch.input);
  gate_.apply(batch.input, gates.rows(), kernels::Write::Replace, batch.pool);

  batch.reshape(batch.input, size_, output_.input_forms());
  batch.for_each_token([&](size_t token, int /*thread*/) {
    kernels::activate(activation_, gates.rows()[token], batch.halves[0][token]);
    batch.input.set_row(token, gates[token]);
  });
  batch.sublayer_output.reshape(batch.slots.size(), width_);
  output_.apply(batch.input, batch.sublayer_output.rows(), kernels::Write::Replace, batch.pool);
  add_normalized(batch, output_norm_, batch.sublayer_output.rows(), batch.states.rows());
}

// Into batch.halves[0].
void LayerInput::embed(Batch& batch) const {
  batch.reshape(batch.input, width_, projection_.input_forms());
  batch.for_each_token(
      [&](size_t token, int /*thread*/) { batch.input.set_row(token, batch.embeddings[token]); });
  Matrix& inputs = batch.halves[0];
  inputs.reshape(batch.slots.size(), size_);
  projection_.apply(batch.input, inputs.rows(), kernels::Write::Replace, batch.pool);

  batch.for_each_token([&](size_t token, int thread) {
    const std::span<float> input = inputs.rows()[token];
    kernels::scale(input, 1 / std::sqrt(static_cast<float>(width_)));
    projection_norm_.apply(input.data(), input.data());
    kernels::add_scaled(read_table(batch.slots[token].token, batch.scratch[thread].table_slice),
                        std::sqrt(static_cast<float>(size_)), input.data());
    kernels::scale(input, 1 / std::numbers::sqrt2_v<float>);
  });
}

// Blocks are decoded whole, though the slice may begin or end within one.
std::span<const float> LayerInput::read_table(Token token, Matrix& scratch) const {
  const size_t step = kernels::is_quantized(table_.type) ? kernels::kBlockSize : 1;
  const size_t before = first_column_ % step;
  scratch.reshape(1, round_up(before + size_, step));
  kernels::decode_row(table_.type,
                      table_.row(token) + kernels::row_bytes(table_.type, first_column_ - before),
                      scratch.rows()[0]);
  return scratch.rows()[0].subspan(before, size_);
}

}  // namespace paddock::cpu
