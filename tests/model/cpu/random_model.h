#pragma once

#include <fmt/format.h>

#include <map>

#include "model/weights/model.h"
#include "support/random_weights.h"

namespace paddock::cpu {

// Models of random weights in memory. Between them the three styles have every optional tensor.
class RandomModel final : public weights::Model {
 public:
  enum class Style { Llama, Gpt2, Bert };

  static weights::Architecture shape_of(Style style) {
    weights::Architecture shape{.is_decoder = style != Style::Bert,
                                .layers = 2,
                                .hidden_size = 64,
                                .feed_forward_size = 96,
                                .heads = 4,
                                .kv_heads = 4,
                                .head_size = 16,
                                .vocabulary_size = 83,
                                .context_length = 600};
    if (style == Style::Llama) {
      shape.heads = 6;
      shape.kv_heads = 2;
      shape.rotary = {.frequencies = {1, 0.3F, 0.1F, 0.03F, 0.01F, 0.003F}, .magnitude = 1.1F};
    } else {
      shape.norm = weights::Norm::Layer;
      shape.activation =
          style == Style::Gpt2 ? weights::Activation::GeluTanh : weights::Activation::Gelu;
    }
    return shape;
  }

  explicit RandomModel(Style style, weights::WeightType type = weights::WeightType::F32)
      : RandomModel(style, type, shape_of(style)) {}

  RandomModel(Style style, weights::WeightType type, weights::Architecture architecture)
      : shape_(std::move(architecture)), type_(type), has_biases_(style != Style::Llama) {
    const size_t hidden = shape_.hidden_size;
    add("token_embd.weight", type, shape_.vocabulary_size, hidden, 0.3F);
    if (style != Style::Llama) {
      add("position_embd.weight", kF32, shape_.context_length, hidden, 0.3F);
    }
    if (style == Style::Bert) add("token_types.weight", kF32, 2, hidden, 0.3F);
    add_norm(style == Style::Bert ? "token_embd_norm" : "output_norm", hidden);
    if (style == Style::Llama) add_linear("output", shape_.vocabulary_size, hidden);
    if (!shape_.labels.empty()) {
      if (style == Style::Bert) add_linear("cls", hidden, hidden);
      add_linear("cls.output", shape_.labels.size(), hidden);
    }
    for (int layer = 0; layer < shape_.layers; ++layer) {
      add_layer(style, fmt::format("blk.{}.", layer));
    }
  }

  const weights::Architecture& architecture() const override { return shape_; }

  std::optional<weights::Tensor> find(std::string_view name) const override {
    const auto found = tensors_.find(name);
    return found == tensors_.end() ? std::nullopt : std::optional(found->second);
  }

  const auto& tensors() const { return tensors_; }

  void add(const std::string& name, weights::WeightType type, size_t rows, size_t columns,
           float deviation) {
    const auto bytes = std::make_shared<std::vector<std::byte>>(
        random_weights(random_, type, rows * columns, deviation));
    tensors_[name] = {type, rows, columns, *bytes, bytes};
  }

  void remove(const std::string& name) { tensors_.erase(name); }

 private:
  static constexpr auto kF32 = weights::WeightType::F32;

  void add_linear(const std::string& name, size_t rows, size_t columns) {
    add(name + ".weight", type_, rows, columns, 1 / std::sqrt(static_cast<float>(columns)));
    if (has_biases_) add(name + ".bias", kF32, 1, rows, 0.3F);
  }

  void add_norm(const std::string& name, size_t size) {
    add(name + ".weight", kF32, 1, size, 1);
    if (has_biases_) add(name + ".bias", kF32, 1, size, 0.3F);
  }

  void add_layer(Style style, const std::string& prefix) {
    const size_t hidden = shape_.hidden_size;
    const size_t queries = shape_.heads * shape_.head_size;
    const size_t keys = shape_.kv_heads * shape_.head_size;
    add_norm(prefix + (style == Style::Bert ? "attn_output_norm" : "attn_norm"), hidden);
    add_norm(prefix + (style == Style::Bert ? "layer_output_norm" : "ffn_norm"), hidden);
    if (style == Style::Gpt2) {
      add_linear(prefix + "attn_qkv", queries + 2 * keys, hidden);
    } else {
      add_linear(prefix + "attn_q", queries, hidden);
      add_linear(prefix + "attn_k", keys, hidden);
      add_linear(prefix + "attn_v", keys, hidden);
    }
    if (style == Style::Llama) {
      add_norm(prefix + "attn_q_norm", shape_.head_size);
      add_norm(prefix + "attn_k_norm", shape_.head_size);
      add_linear(prefix + "ffn_gate", shape_.feed_forward_size, hidden);
    }
    add_linear(prefix + "attn_output", hidden, queries);
    add_linear(prefix + "ffn_up", shape_.feed_forward_size, hidden);
    add_linear(prefix + "ffn_down", hidden, shape_.feed_forward_size);
  }

  weights::Architecture shape_;
  weights::WeightType type_;
  bool has_biases_;
  std::mt19937 random_{7};
  std::map<std::string, weights::Tensor, std::less<>> tensors_;
};

}  // namespace paddock::cpu
