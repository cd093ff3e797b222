#pragma once

#include <optional>
#include <string>

#include "model/cpu/batch.h"
#include "model/cpu/layers/linear.h"
#include "model/kernels/attention.h"

namespace paddock::cpu {

// The bytes that one layer's keys and values take in each page.
size_t kv_bytes_per_layer(const weights::Architecture& architecture, kernels::WeightType type);

// Where in a page a layer keeps them.
struct KvPlace {
  kernels::WeightType type;
  size_t offset;
};

class SelfAttention {
 public:
  SelfAttention(const Loader& loader, int layer, KvPlace place);

  InputForms input_forms() const { return projection_.input_forms(); }

  // Turns batch.input into queries, and keys and values that go to the tokens' pages.
  void project(Batch& batch) const;

  // Adds what those queries find to batch.states.
  void attend(Batch& batch) const;

 private:
  void encode_heads(Batch& batch, size_t token) const;
  void attend_rows(Batch& batch, size_t kv_head, size_t first_row, size_t end_row,
                   int thread) const;
  kernels::KvHead kv_head_at(size_t index) const;

  std::string prefix_;
  size_t heads_;
  size_t kv_heads_;
  size_t head_size_;
  size_t window_;
  kernels::RotaryPairs rotary_pairs_;
  KvPlace place_;
  Linear projection_;
  Linear output_;
  std::optional<Normalizer> query_norm_;
  std::optional<Normalizer> key_norm_;
};

}  // namespace paddock::cpu
