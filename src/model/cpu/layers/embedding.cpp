#include "model/cpu/layers/embedding.h"

#include <algorithm>
#include <utility>

#include "base/error.h"

namespace paddock::cpu {
namespace {

std::optional<weights::Tensor> find_table(const weights::Model& model, const std::string& name) {
  if (!has_weight(model, name)) return std::nullopt;
  return load_affine(model, name, std::nullopt, model.architecture().hidden_size).matrix;
}

Affine load_vocabulary_rows(const weights::Model& model, const std::string& name) {
  const weights::Architecture& shape = model.architecture();
  return load_affine(model, name, shape.vocabulary_size, shape.hidden_size);
}

void add_row(const weights::Tensor& table, size_t row, std::span<float> scratch,
             std::span<float> state) {
  kernels::decode_row(table.type, table.row(row), scratch);
  std::ranges::transform(state, scratch, state.begin(), std::plus());
}

}  // namespace

Embedding::Embedding(const weights::Model& model, const Linear* tied)
    : architecture_(model.architecture()),
      tied_(tied),
      positions_(find_table(model, "position_embd")),
      segments_(find_table(model, "token_types")),
      norm_(Normalizer::find(model, "token_embd_norm", architecture_.hidden_size)) {
  if (tied == nullptr) tokens_ = load_vocabulary_rows(model, "token_embd").matrix;
  if (positions_ && std::cmp_less(positions_->rows, architecture_.context_length)) {
    fail(ErrorKind::Invalid,
         "the model has embeddings for {} positions, but its configuration claims {}. Check that "
         "the weights and the configuration come from the same model",
         positions_->rows, architecture_.context_length);
  }
}

void Embedding::apply(Batch& batch) const {
  batch.prepare(architecture_);
  batch.for_each_token([&](size_t token, int thread) {
    const TokenSlot& slot = batch.slots[token];
    const std::span<float> state = batch.states.rows()[token];
    const std::span<float> scratch = batch.scratch[thread].row.rows()[0];
    if (tied_ != nullptr) {
      tied_->read_row(slot.token, state);
    } else {
      kernels::decode_row(tokens_->type, tokens_->row(slot.token), state);
    }
    if (architecture_.embedding_scale != 1) kernels::scale(state, architecture_.embedding_scale);
    if (positions_) add_row(*positions_, slot.position, scratch, state);
    if (segments_) {
      // RoBERTa has a single segment, whatever its tokenizer says.
      add_row(*segments_, std::min<size_t>(slot.segment, segments_->rows - 1), scratch, state);
    }
    if (norm_) norm_->apply(state.data(), state.data());
    if (architecture_.layer_input_size > 0) std::ranges::copy(state, batch.embeddings[token]);
  });
}

bool has_tied_output(const weights::Model& model) { return !has_weight(model, "output"); }

Affine load_output(const weights::Model& model) {
  return load_vocabulary_rows(model, has_tied_output(model) ? "token_embd" : "output");
}

void cap_logits(const weights::Architecture& architecture, const engine::Rows& logits,
                ThreadPool& pool) {
  if (architecture.logit_cap == 0) return;
  pool.for_each(logits.count, [&](size_t row, int /*thread*/) {
    kernels::scale(logits[row], 1 / architecture.logit_cap);
    kernels::activate(kernels::Activation::Tanh, logits[row], nullptr);
    kernels::scale(logits[row], architecture.logit_cap);
  });
}

}  // namespace paddock::cpu
