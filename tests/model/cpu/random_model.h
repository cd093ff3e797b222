#pragma once

#include <fmt/format.h>

#include <map>

#include "model/weights/model.h"
#include "support/random_weights.h"

namespace paddock::cpu {

// Models of random weights in memory. Between them the styles have every optional tensor.
class RandomModel final : public weights::Model {
 public:
  enum class Style { Llama, Gpt2, Bert, Mixture, Gemma };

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
    if (style == Style::Bert) shape.norm_placement = weights::NormPlacement::After;
    if (style == Style::Mixture || style == Style::Gemma) {
      shape.experts = {.count = 19, .active = 3, .size = 32};
    }
    if (style == Style::Gemma) add_gemmas_parts(shape);
    if (is_like_llama(style)) {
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
      : shape_(std::move(architecture)), type_(type), has_biases_(!is_like_llama(style)) {
    const size_t hidden = shape_.hidden_size;
    add("token_embd.weight", type, shape_.vocabulary_size, hidden, 0.3F);
    if (!is_like_llama(style)) {
      add("position_embd.weight", kF32, shape_.context_length, hidden, 0.3F);
    }
    if (style == Style::Bert) add("token_types.weight", kF32, 2, hidden, 0.3F);
    add_norm(style == Style::Bert ? "token_embd_norm" : "output_norm", hidden);
    if (style == Style::Llama) add_linear("output", shape_.vocabulary_size, hidden);
    if (const size_t all = shape_.layers * shape_.layer_input_size; all > 0) {
      add_linear("per_layer_token_embd", shape_.vocabulary_size, all);
      add_linear("per_layer_model_proj", all, hidden);
      add_norm("per_layer_proj_norm", shape_.layer_input_size);
    }
    if (!shape_.labels.empty()) {
      if (style == Style::Bert) add_linear("cls", hidden, hidden);
      add_linear("cls.output", shape_.labels.size(), hidden);
    }
    for (int layer = 0; layer < shape_.layers; ++layer) add_layer(style, layer);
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

  static bool is_like_llama(Style style) { return style != Style::Gpt2 && style != Style::Bert; }

  static void add_gemmas_parts(weights::Architecture& shape) {
    shape.layers = 4;
    shape.norm_placement = weights::NormPlacement::Around;
    shape.sliding_windows = {37, 0, 37, 0};
    shape.local_attention = {.kv_heads = 3, .head_size = 32, .rotary = {.frequencies = {0.7F}}};
    shape.shared_kv_layers = 2;
    shape.attention_scale = 0.5F;
    shape.query_growth = {0.1F, 50};
    shape.normalizes_values = true;
    shape.feed_forward_sizes = {96, 96, 192, 192};
    shape.layer_input_size = 16;
    shape.embedding_scale = 8;
    shape.logit_cap = 3;
  }

  void add_linear(const std::string& name, size_t rows, size_t columns) {
    const auto type =
        columns % kernels::kBlockSize != 0 && kernels::is_quantized(type_) ? kF32 : type_;
    add(name + ".weight", type, rows, columns, 1 / std::sqrt(static_cast<float>(columns)));
    if (has_biases_) add(name + ".bias", kF32, 1, rows, 0.3F);
  }

  void add_norm(const std::string& name, size_t size) {
    add(name + ".weight", kF32, 1, size, 1);
    if (has_biases_) add(name + ".bias", kF32, 1, size, 0.3F);
  }

  void add_experts(const std::string& prefix) {
    const size_t hidden = shape_.hidden_size;
    add(prefix + "ffn_gate_inp.weight", kF32, shape_.experts.count, hidden, 0.2F);
    for (int expert = 0; expert < shape_.experts.count; ++expert) {
      add_linear(fmt::format("{}ffn_gate_exps.{}", prefix, expert), shape_.experts.size, hidden);
      add_linear(fmt::format("{}ffn_up_exps.{}", prefix, expert), shape_.experts.size, hidden);
      add_linear(fmt::format("{}ffn_down_exps.{}", prefix, expert), hidden, shape_.experts.size);
    }
  }

  void add_gemmas_tensors(const std::string& prefix) {
    const size_t hidden = shape_.hidden_size;
    for (const char* norm : {"post_attention_norm", "post_ffw_norm", "post_ffw_norm_1",
                             "pre_ffw_norm_2", "post_ffw_norm_2", "post_norm"}) {
      add_norm(prefix + norm, hidden);
    }
    add(prefix + "ffn_gate_inp.scale", kF32, 1, hidden, 1);
    add(prefix + "ffn_down_exps.scale", kF32, 1, shape_.experts.count, 1);
    add(prefix + "layer_output_scale.weight", kF32, 1, 1, 1);
    add_linear(prefix + "inp_gate", shape_.layer_input_size, hidden);
    add_linear(prefix + "proj", hidden, shape_.layer_input_size);
    if (prefix == "blk.1.") remove(prefix + "attn_v.weight");
  }

  void add_layer(Style style, int index) {
    const std::string prefix = fmt::format("blk.{}.", index);
    const weights::LayerShape layer = shape_.layer(index);
    const size_t hidden = shape_.hidden_size;
    const size_t queries = shape_.heads * layer.head_size;
    const size_t keys = layer.kv_heads * layer.head_size;
    add_norm(prefix + (style == Style::Bert ? "attn_output_norm" : "attn_norm"), hidden);
    add_norm(prefix + (style == Style::Bert ? "layer_output_norm" : "ffn_norm"), hidden);
    if (style == Style::Gpt2) {
      add_linear(prefix + "attn_qkv", queries + 2 * keys, hidden);
    } else {
      add_linear(prefix + "attn_q", queries, hidden);
      add_linear(prefix + "attn_k", keys, hidden);
      add_linear(prefix + "attn_v", keys, hidden);
    }
    if (is_like_llama(style)) {
      add_norm(prefix + "attn_q_norm", layer.head_size);
      add_norm(prefix + "attn_k_norm", layer.head_size);
    }
    const bool is_dense = style != Style::Mixture;
    if (is_like_llama(style) && is_dense) {
      add_linear(prefix + "ffn_gate", layer.feed_forward_size, hidden);
    }
    add_linear(prefix + "attn_output", hidden, queries);
    if (is_dense) {
      add_linear(prefix + "ffn_up", layer.feed_forward_size, hidden);
      add_linear(prefix + "ffn_down", hidden, layer.feed_forward_size);
    }
    if (shape_.experts.count > 0) add_experts(prefix);
    if (style == Style::Gemma) add_gemmas_tensors(prefix);
  }

  weights::Architecture shape_;
  weights::WeightType type_;
  bool has_biases_;
  std::mt19937 random_{7};
  std::map<std::string, weights::Tensor, std::less<>> tensors_;
};

}  // namespace paddock::cpu
