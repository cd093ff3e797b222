#pragma once

#include <fmt/format.h>

#include <map>

#include "base/token.h"
#include "model/weights/model.h"
#include "support/scalar_math.h"

namespace paddock::cpu {

using Vector = std::vector<float>;

// The engine's scalar twin: one text, no cache, no tiles.
class ScalarTransformer {
 public:
  explicit ScalarTransformer(const weights::Model& model)
      : model_(model), shape_(model.architecture()) {}

  std::vector<Vector> hidden(std::span<const Token> tokens, std::span<const int> segments = {}) {
    std::vector<Vector> states;
    for (size_t position = 0; position < tokens.size(); ++position) {
      Vector state(shape_.hidden_size);
      add_row("token_embd", tokens[position], state);
      add_row("position_embd", position, state);
      add_row("token_types", segments.empty() ? 0 : segments[position], state);
      states.push_back(norm("token_embd_norm", state));
    }
    for (int layer = 0; layer < shape_.layers; ++layer) run_layer(layer, states);
    for (Vector& state : states) state = norm("output_norm", state);
    return states;
  }

  Vector logits(const Vector& hidden) {
    return linear(tensor("output.weight").empty() ? "token_embd" : "output", hidden);
  }

  // Empty if the model has no such matrix.
  Vector linear(const std::string& name, const Vector& input) {
    const Vector& matrix = tensor(name + ".weight");
    Vector output = tensor(name + ".bias");
    output.resize(matrix.size() / input.size());
    for (size_t row = 0; row < output.size(); ++row) {
      output[row] += dot(input.data(), &matrix[row * input.size()], input.size());
    }
    return output;
  }

 private:
  static float dot(const float* a, const float* b, size_t size) {
    double sum = 0;
    for (size_t i = 0; i < size; ++i) sum += double{a[i]} * b[i];
    return static_cast<float>(sum);
  }

  static void add(const float* addend, Vector& sum) {
    for (size_t i = 0; i < sum.size(); ++i) sum[i] += addend[i];
  }

  const Vector& tensor(const std::string& name) {
    const auto [entry, is_new] = decoded_.try_emplace(name);
    if (const auto found = is_new ? model_.find(name) : std::nullopt) {
      entry->second.resize(found->rows * found->columns);
      kernels::decode_row(found->type, found->data.data(), entry->second);
    }
    return entry->second;
  }

  void add_row(const std::string& name, size_t row, Vector& state) {
    const Vector& table = tensor(name + ".weight");
    if (!table.empty()) add(&table[row * state.size()], state);
  }

  // Changes nothing if the model has no such norm.
  Vector norm(const std::string& name, const Vector& input) {
    const Vector& scale = tensor(name + ".weight");
    if (scale.empty()) return input;
    return scalar_norm({shape_.norm, shape_.norm_epsilon, scale, tensor(name + ".bias")}, input);
  }

  void rotate(Vector& head, size_t position) const {
    const auto& [layout, frequencies, magnitude] = shape_.rotary;
    const bool is_adjacent = layout == weights::Rotary::Pairs::Adjacent;
    for (size_t pair = 0; pair < frequencies.size(); ++pair) {
      float& x = head[is_adjacent ? 2 * pair : pair];
      float& y = head[is_adjacent ? 2 * pair + 1 : pair + frequencies.size()];
      const float angle = static_cast<float>(position) * frequencies[pair];
      std::tie(x, y) = std::pair(magnitude * (x * std::cos(angle) - y * std::sin(angle)),
                                 magnitude * (x * std::sin(angle) + y * std::cos(angle)));
    }
  }

  // The query heads, then the key heads, then the value heads.
  std::vector<Vector> project(const std::string& prefix, const Vector& input, size_t position) {
    Vector all;
    for (const char* name : {"attn_qkv", "attn_q", "attn_k", "attn_v"}) {
      all.append_range(linear(prefix + name, input));
    }
    std::vector<Vector> heads;
    for (int index = 0; index < shape_.heads + 2 * shape_.kv_heads; ++index) {
      const float* first = &all[index * shape_.head_size];
      Vector& head = heads.emplace_back(first, first + shape_.head_size);
      if (index >= shape_.heads + shape_.kv_heads) continue;
      head = norm(prefix + (index < shape_.heads ? "attn_q_norm" : "attn_k_norm"), head);
      rotate(head, position);
    }
    return heads;
  }

  Vector attend(const std::vector<std::vector<Vector>>& heads, size_t token, size_t window) const {
    const size_t end = shape_.is_decoder ? token + 1 : heads.size();
    Vector output;
    for (int head = 0; head < shape_.heads; ++head) {
      const int key = shape_.heads + head / (shape_.heads / shape_.kv_heads);
      Vector sum(shape_.head_size);
      float total = 0;
      for (size_t seen = window > 0 && end > window ? end - window : 0; seen < end; ++seen) {
        const float score = dot(heads[token][head].data(), heads[seen][key].data(), sum.size());
        const float weight = std::exp(score / std::sqrt(static_cast<float>(sum.size())));
        total += weight;
        const float* value = heads[seen][key + shape_.kv_heads].data();
        for (size_t i = 0; i < sum.size(); ++i) sum[i] += weight * value[i];
      }
      for (const float value : sum) output.push_back(value / total);
    }
    return output;
  }

  Vector feed_forward(const std::string& prefix, const Vector& input) {
    const Vector gate = linear(prefix + "ffn_gate", input);
    Vector up = linear(prefix + "ffn_up", input);
    for (size_t i = 0; i < up.size(); ++i) {
      up[i] = gate.empty() ? scalar_activation(shape_.activation, up[i])
                           : scalar_activation(shape_.activation, gate[i]) * up[i];
    }
    return linear(prefix + "ffn_down", up);
  }

  void run_layer(int layer, std::vector<Vector>& states) {
    const std::string prefix = fmt::format("blk.{}.", layer);
    const size_t window = shape_.sliding_windows.empty() ? 0 : shape_.sliding_windows[layer];
    std::vector<std::vector<Vector>> heads;
    heads.reserve(states.size());
    for (const Vector& state : states) {
      heads.push_back(project(prefix, norm(prefix + "attn_norm", state), heads.size()));
    }
    for (size_t token = 0; token < states.size(); ++token) {
      Vector& state = states[token];
      add(linear(prefix + "attn_output", attend(heads, token, window)).data(), state);
      state = norm(prefix + "attn_output_norm", state);
      add(feed_forward(prefix, norm(prefix + "ffn_norm", state)).data(), state);
      state = norm(prefix + "layer_output_norm", state);
    }
  }

  const weights::Model& model_;
  const weights::Architecture& shape_;
  std::map<std::string, Vector> decoded_;
};

}  // namespace paddock::cpu
