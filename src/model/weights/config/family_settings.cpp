#include "model/weights/config/family_settings.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <set>

#include "base/json/json_values.h"
#include "model/weights/config/architecture_fields.h"

namespace paddock::weights {
namespace {

// One kind of layer's rope, in the form of a config that has only one.
Json rope_of_kind(const Json& settings, std::string_view kind, const Json& base) {
  Json rope = member(member(settings, "rope_parameters"), kind);
  if (rope.is_null()) rope = Json::object();
  return {{"rope_theta", base}, {"rope_parameters", rope}};
}

void read_gemma_ropes(const Json& full, const Json& sliding, Problems& problems,
                      ModelConfig& config) {
  Architecture& model = config.architecture;
  FieldReader full_fields(full, problems);
  config.rope = read_rope_settings(full_fields, model.head_size, model.context_length);
  // Gemma states the length that results from scaling.
  if (config.rope.scaling == RopeSettings::Scaling::Linear) config.rope.context_length.reset();

  FieldReader sliding_fields(sliding, problems);
  const RopeSettings local =
      read_rope_settings(sliding_fields, model.local_attention->head_size, model.context_length);
  if (local.scaling != RopeSettings::Scaling::None || !local.divisors.empty()) {
    problems.add("rope_parameters.sliding_attention", "only the rope_type 'default' is supported");
  }
  config.local_rope_base = local.base;
}

void read_logit_cap(FieldReader& fields, Architecture& model) {
  double cap = 0;
  fields.read("final_logit_softcapping", cap);
  model.logit_cap = static_cast<float>(cap);
}

void refuse_bidirectional(FieldReader& fields, const Json& refused) {
  constexpr std::string_view kName = "use_bidirectional_attention";
  if (const Json* given = fields.find(kName); given != nullptr && *given == refused) {
    fields.complain(kName, "makes it an embedding model, which cannot write text");
  }
}

// transformers 5 saves the heads of each layer that differs. It takes them to be the same within a
// kind of layer, and so does the engine.
void read_heads_by_layer(FieldReader& fields, const Json& overrides, Architecture& model) {
  constexpr std::string_view kName = "per_layer_config";
  std::vector<std::pair<int, int>> heads(model.layers, {model.kv_heads, model.head_size});
  FieldReader all = fields.nested(kName);
  if (!overrides.is_object()) return;
  for (const auto& [key, value] : overrides.get_ref<const Json::object_t&>()) {
    size_t layer = heads.size();
    std::from_chars(key.data(), key.data() + key.size(), layer);
    if (layer >= heads.size()) return fields.complain(kName, "must be keyed by layers' numbers");
    FieldReader own = all.nested(key);
    heads[layer] = {read_size(own, "num_key_value_heads", kMaxWidth, model.kv_heads),
                    read_size(own, "head_dim", kMaxWidth, model.head_size)};
    own.refuse_unknown();
  }
  std::set<std::pair<int, int>> full;
  std::set<std::pair<int, int>> sliding;
  for (int layer = 0; layer < model.layers; ++layer) {
    (model.layer(layer).is_local ? sliding : full).insert(heads[layer]);
  }
  if (full.size() > 1 || sliding.size() > 1) {
    return fields.complain(kName, "must give the same heads to all layers of one type");
  }
  std::tie(model.kv_heads, model.head_size) = heads.back();
  if (sliding.empty()) return;
  std::tie(model.local_attention->kv_heads, model.local_attention->head_size) = *sliding.begin();
}

void read_gemma4_heads(const Json& settings, FieldReader& fields, ModelConfig& config) {
  Architecture& model = config.architecture;
  model.local_attention = {.kv_heads = model.kv_heads, .head_size = model.head_size};
  fields.read("attention_k_eq_v", config.keys_are_values);
  if (settings.contains("per_layer_config")) {
    return read_heads_by_layer(fields, settings.at("per_layer_config"), model);
  }
  model.head_size = read_size(fields, "global_head_dim", kMaxWidth);
  if (config.keys_are_values) {
    model.kv_heads = read_size(fields, "num_global_key_value_heads", kMaxWidth, model.kv_heads);
  }
}

bool is_on(FieldReader& fields, std::string_view name) {
  bool value = false;
  fields.read(name, value);
  return value;
}

}  // namespace

void read_gemma3_settings(const Json& settings, Problems& problems, ModelConfig& config) {
  FieldReader fields(settings, problems);
  Architecture& model = config.architecture;
  refuse_bidirectional(fields, true);
  read_logit_cap(fields, model);
  model.local_attention = {.kv_heads = model.kv_heads, .head_size = model.head_size};

  double scalar = 1;
  fields.require("query_pre_attn_scalar", scalar);
  if (scalar < 1) fields.complain("query_pre_attn_scalar", "must be at least 1");
  config.query_gain = static_cast<float>(1 / std::sqrt(scalar)) / model.attention_scale.value_or(1);

  Json full = rope_of_kind(settings, "full_attention", member(settings, "rope_theta"));
  full["rope_scaling"] = member(settings, "rope_scaling");
  read_gemma_ropes(
      full, rope_of_kind(settings, "sliding_attention", member(settings, "rope_local_base_freq")),
      problems, config);
}

void read_gemma4_settings(const Json& settings, Problems& problems, ModelConfig& config) {
  FieldReader fields(settings, problems);
  Architecture& model = config.architecture;
  refuse_bidirectional(fields, "all");
  read_logit_cap(fields, model);
  // Whatever layer_types says, transformers lets the last layer see everything.
  if (!model.sliding_windows.empty()) model.sliding_windows.back() = 0;
  read_gemma4_heads(settings, fields, config);
  read_gemma_ropes(rope_of_kind(settings, "full_attention", Json()),
                   rope_of_kind(settings, "sliding_attention", Json()), problems, config);

  // llama.cpp wants divisors for this family, whatever its rope.
  if (config.rope.divisors.empty()) config.rope.divisors.assign(model.head_size / 2, 1);

  model.shared_kv_layers = read_count(fields, "num_kv_shared_layers", model.layers - 1);
  if (is_on(fields, "use_double_wide_mlp") && model.shared_kv_layers > 0) {
    model.feed_forward_sizes.assign(model.kv_layers(), model.feed_forward_size);
    model.feed_forward_sizes.resize(model.layers, 2 * model.feed_forward_size);
  }
  model.layer_input_size = read_count(fields, "hidden_size_per_layer_input", kMaxWidth);
  config.layer_input_rows = read_count(fields, "vocab_size_per_layer_input", kMaxContext);
  if (!is_on(fields, "enable_moe_block")) return;
  model.experts = {.count = read_size(fields, "num_experts", kMaxExperts),
                   .active = read_size(fields, "top_k_experts", kMaxExperts),
                   .size = read_size(fields, "moe_intermediate_size", kMaxWidth)};
}

void read_ministral3_settings(const Json& settings, Problems& problems, ModelConfig& config) {
  FieldReader fields(settings, problems);
  Architecture& model = config.architecture;
  config.rope = read_rope_settings(fields, model.head_size, model.context_length);
  double growth = 0;
  rope_fields(fields).read("llama_4_scaling_beta", growth);
  model.query_growth = {static_cast<float>(growth), config.rope.original_context};
}

void read_qwen3_moe_settings(const Json& settings, Problems& problems, ModelConfig& config) {
  FieldReader fields(settings, problems);
  Architecture& model = config.architecture;
  config.rope = read_rope_settings(fields, model.head_size, model.context_length);

  // transformers 4 saves the first name, and 5 the second.
  const bool has_newer_name = fields.find("num_local_experts") != nullptr;
  const int count =
      read_count(fields, has_newer_name ? "num_local_experts" : "num_experts", kMaxExperts);
  if (count == 0) return;
  model.experts = {.count = count,
                   .active = read_size(fields, "num_experts_per_tok", kMaxExperts),
                   .size = read_size(fields, "moe_intermediate_size", kMaxWidth),
                   .normalizes_weights = is_on(fields, "norm_topk_prob")};

  const int step = read_size(fields, "decoder_sparse_step", kMaxLayers, 1);
  const Json& dense = member(settings, "mlp_only_layers");
  if (!dense.is_null() && !dense.is_array()) fields.complain("mlp_only_layers", "must be a list");
  for (int layer = 0; layer < model.layers; ++layer) {
    if ((layer + 1) % step != 0 || std::find(dense.begin(), dense.end(), layer) != dense.end()) {
      config.layers_without_experts.push_back(layer);
    }
  }
}

}  // namespace paddock::weights
