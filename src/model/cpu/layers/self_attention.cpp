#include "model/cpu/layers/self_attention.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <limits>

#include "base/rounding.h"

namespace paddock::cpu {
namespace {

Linear load_projection(const Loader& loader, const std::string& prefix) {
  const weights::Architecture& shape = loader.model.architecture();
  const size_t queries = static_cast<size_t>(shape.heads) * shape.head_size;
  const size_t keys = static_cast<size_t>(shape.kv_heads) * shape.head_size;
  const auto part = [&](const char* name, size_t rows) {
    return load_affine(loader.model, prefix + name, rows, shape.hidden_size);
  };
  if (has_weight(loader.model, prefix + "attn_qkv")) {
    return {loader, part("attn_qkv", queries + 2 * keys)};
  }
  Linear projection(loader, part("attn_q", queries));
  projection.append(loader, part("attn_k", keys));
  projection.append(loader, part("attn_v", keys));
  return projection;
}

size_t window_of(const weights::Architecture& architecture, size_t layer) {
  const std::vector<int>& windows = architecture.sliding_windows;
  const bool slides = layer < windows.size() && windows[layer] > 0;
  return slides ? windows[layer] : std::numeric_limits<size_t>::max();
}

}  // namespace

size_t kv_bytes_per_layer(const weights::Architecture& architecture, kernels::WeightType type) {
  const kernels::KvHead head{.type = type, .size = static_cast<size_t>(architecture.head_size)};
  return architecture.kv_heads * head.bytes();
}

SelfAttention::SelfAttention(const Loader& loader, int layer, KvPlace place)
    : prefix_(fmt::format("blk.{}.", layer)),
      heads_(loader.model.architecture().heads),
      kv_heads_(loader.model.architecture().kv_heads),
      head_size_(loader.model.architecture().head_size),
      window_(window_of(loader.model.architecture(), layer)),
      rotary_pairs_(loader.model.architecture().rotary.pairs),
      place_(place),
      projection_(load_projection(loader, prefix_)),
      output_(loader, load_affine(loader.model, prefix_ + "attn_output", projection_.columns(),
                                  heads_ * head_size_)),
      query_norm_(Normalizer::find(loader.model, prefix_ + "attn_q_norm", head_size_)),
      key_norm_(Normalizer::find(loader.model, prefix_ + "attn_k_norm", head_size_)) {}

void SelfAttention::project(Batch& batch) const {
  batch.report("attn_qkv", batch.input);
  batch.projections.reshape(batch.slots.size(), projection_.outputs());
  projection_.apply(batch.input, batch.projections.rows(), kernels::Write::Replace, batch.pool);
  batch.for_each_token([&](size_t token, int /*thread*/) { encode_heads(batch, token); });
}

void SelfAttention::encode_heads(Batch& batch, size_t token) const {
  float* const queries = batch.projections[token];
  for (size_t head = 0; head < heads_ + kv_heads_; ++head) {
    float* const values = queries + head * head_size_;
    if (const auto& norm = head < heads_ ? query_norm_ : key_norm_) norm->apply(values, values);
    kernels::rotate(rotary_pairs_, batch.cosines.rows()[token], batch.sines[token], values);
  }

  const TokenSlot& slot = batch.slots[token];
  for (size_t head = 0; head < kv_heads_; ++head) {
    const float* key = queries + (heads_ + head) * head_size_;
    kernels::store_key_value(kv_head_at(head), slot.pages[slot.position / kernels::kPageTokens],
                             slot.position % kernels::kPageTokens, key,
                             key + kv_heads_ * head_size_);
  }
}

void SelfAttention::attend(Batch& batch) const {
  batch.attended.reshape(batch.slots.size(), heads_ * head_size_);

  // A row is one token's query in one of the heads that share a KV head. Threads split rows and
  // never keys, so that sums keep their order.
  const size_t rows = batch.slots.size() * (heads_ / kv_heads_);
  const size_t to_fill_threads = std::min(rows, divide_up(batch.pool.size(), kv_heads_));
  const size_t shares = std::max(divide_up(rows, kernels::kMaxQueries), to_fill_threads);
  batch.pool.for_each(kv_heads_ * shares, [&](size_t index, int thread) {
    const size_t share = shares - 1 - index % shares;  // the longest first
    attend_rows(batch, index / shares, rows * share / shares, rows * (share + 1) / shares, thread);
  });

  batch.reshape(batch.input, output_.columns(), output_.input_forms());
  batch.for_each_token(
      [&](size_t token, int /*thread*/) { batch.input.set_row(token, batch.attended[token]); });
  batch.report("attn_output", batch.input);
  output_.apply(batch.input, batch.states.rows(), kernels::Write::Add, batch.pool);
}

void SelfAttention::attend_rows(Batch& batch, size_t kv_head, size_t first_row, size_t end_row,
                                int thread) const {
  const size_t group = heads_ / kv_heads_;
  std::array<kernels::Query, kernels::kMaxQueries> queries;
  for (size_t row = first_row; row < end_row; ++row) {
    const size_t token = row / group;
    const size_t column = (kv_head * group + row % group) * head_size_;
    const TokenSlot& slot = batch.slots[token];
    queries[row - first_row] = {.query = batch.projections[token] + column,
                                .output = batch.attended[token] + column,
                                .pages = slot.pages,
                                .first = slot.seen_end - std::min(slot.seen_end, window_),
                                .end = slot.seen_end};
  }
  kernels::attend(kv_head_at(kv_head), std::span(queries).first(end_row - first_row),
                  batch.scratch[thread].attention);
}

kernels::KvHead SelfAttention::kv_head_at(size_t index) const {
  kernels::KvHead head{.type = place_.type, .size = head_size_};
  head.offset = place_.offset + index * head.bytes();
  return head;
}

}  // namespace paddock::cpu
