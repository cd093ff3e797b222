#include "model/weights/config/modules.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>

#include "base/strings.h"

namespace paddock::weights {
namespace {

bool is_present(Presence presence, const ModelConfig& config, int layer) {
  const Architecture& model = config.architecture;
  const bool has_experts =
      model.experts.count > 0 && !std::ranges::contains(config.layers_without_experts, layer);
  switch (presence) {
    case Presence::Always:
      return true;
    case Presence::WithOwnKeys:
      return layer < model.kv_layers();
    case Presence::WithOwnValues:
      return layer < model.kv_layers() && (!config.keys_are_values || model.layer(layer).is_local);
    case Presence::WithLayerInputs:
      return model.layer_input_size > 0;
    case Presence::WithoutExperts:
      return !has_experts;
    case Presence::WithExperts:
    case Presence::ForEachExpert:
      break;
  }
  return has_experts;
}

std::vector<Module> present_modules(std::span<const Module> all, const ModelConfig& config,
                                    int layer) {
  std::vector<Module> modules;
  for (const Module& module : all) {
    if (!is_present(module.presence, config, layer)) continue;
    if (module.presence != Presence::ForEachExpert) {
      modules.push_back(module);
      continue;
    }
    for (int expert = 0; expert < config.architecture.experts.count; ++expert) {
      modules.push_back({fmt::format("{}.{}", module.gguf_name, expert),
                         replace_all(module.source_name, "*", std::to_string(expert))});
    }
  }
  return modules;
}

ModuleShape shape_in_layer(std::string_view module, const Architecture& model,
                           const LayerShape& layer) {
  const size_t hidden = model.hidden_size;
  const size_t wide = module.contains("_exps") ? model.experts.size : layer.feed_forward_size;
  const size_t head = layer.head_size;
  const size_t queries = model.heads * head;
  const size_t keys = layer.kv_heads * head;
  const size_t experts = model.experts.count;
  const size_t input = model.layer_input_size;

  if (module == "attn_q_norm" || module == "attn_k_norm") return {1, head};
  if (module == "attn_q") return {queries, hidden};
  if (module == "attn_k" || module == "attn_v") return {keys, hidden};
  if (module == "attn_qkv") return {queries + 2 * keys, hidden};
  if (module == "attn_output") return {hidden, queries};
  if (module == "ffn_gate_inp") return {experts, hidden};
  if (module == "ffn_gate_inp.scale" || module.contains("_norm")) return {1, hidden};
  if (module == "ffn_down_exps.scale") return {1, experts};
  if (module.starts_with("ffn_gate") || module.starts_with("ffn_up")) return {wide, hidden};
  if (module.starts_with("ffn_down")) return {hidden, wide};
  if (module == "inp_gate") return {input, hidden};
  if (module == "proj") return {hidden, input};
  return {1, 1};  // layer_output_scale
}

}  // namespace

std::vector<Module> outer_modules(const ModelConfig& config) {
  return present_modules(config.family->modules, config, 0);
}

std::vector<Module> layer_modules(const ModelConfig& config, int layer) {
  return present_modules(config.family->layer, config, layer);
}

std::vector<Module> idle_modules(const ModelConfig& config, int layer) {
  if (layer < config.architecture.kv_layers()) return {};
  std::vector<Module> modules = config.family->layer;
  std::erase_if(modules, [](const Module& each) {
    return each.presence != Presence::WithOwnKeys && each.presence != Presence::WithOwnValues;
  });
  return modules;
}

ModuleShape shape_of_module(std::string_view module, const ModelConfig& config) {
  constexpr std::string_view kLayerPrefix = "blk.";
  const Architecture& model = config.architecture;
  if (module.starts_with(kLayerPrefix)) {
    module.remove_prefix(kLayerPrefix.size());
    int layer = 0;
    std::from_chars(module.begin(), module.end(), layer);
    return shape_in_layer(module.substr(module.find('.') + 1), model, model.layer(layer));
  }
  const size_t hidden = model.hidden_size;
  const size_t vocabulary = model.vocabulary_size;
  const size_t positions = model.context_length + config.first_position;
  const size_t input = model.layer_input_size;

  if (module == "per_layer_token_embd") {
    return {std::max<size_t>(vocabulary, config.layer_input_rows), input * model.layers};
  }
  if (module == "per_layer_model_proj") return {input * model.layers, hidden};
  if (module == "per_layer_proj_norm") return {1, input};
  if (module.ends_with("_norm")) return {1, hidden};
  if (module == "position_embd") return {positions, hidden};
  if (module == "token_types") return {static_cast<size_t>(config.token_types), hidden};
  if (module == "output") return {vocabulary, hidden};
  if (module == "cls") return {hidden, hidden};
  return {0, hidden};
}

}  // namespace paddock::weights
