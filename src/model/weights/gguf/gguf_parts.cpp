#include "model/weights/gguf/gguf_parts.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <ranges>

#include "model/weights/config/architecture_check.h"
#include "model/weights/config/architecture_fields.h"

namespace paddock::weights {
namespace {

constexpr std::string_view kPatternKey = "attention.sliding_window_pattern";

// Gemma 4 lists its kinds of layer, with the heads of each. Gemma 3 has only a period.
bool lists_layers(const Family& family) { return family.gguf_name == "gemma4"; }

template <typename Member>
std::vector<Member> of_each_layer(const Architecture& model, Member LayerShape::* field) {
  std::vector<Member> values(model.layers);
  for (int layer = 0; layer < model.layers; ++layer) values[layer] = model.layer(layer).*field;
  return values;
}

int longest_window(const Architecture& model) {
  return std::ranges::max(of_each_layer(model, &LayerShape::window));
}

// The n for which every nth layer sees everything and the others are local, if there is one.
std::optional<int> period_of(const Architecture& model) {
  const std::vector<int> windows = of_each_layer(model, &LayerShape::window);
  const int period = static_cast<int>(std::ranges::find(windows, 0) - windows.begin()) + 1;
  for (int layer = 0; layer < model.layers; ++layer) {
    if ((windows[layer] == 0) != ((layer + 1) % period == 0)) return std::nullopt;
  }
  return period;
}

void describe_local_attention(const ModelConfig& config, const LocalAttention& local,
                              Json& standard) {
  const Architecture& model = config.architecture;
  standard["attention.sliding_window"] = longest_window(model);
  standard["rope.freq_base_swa"] = config.local_rope_base;
  standard["final_logit_softcapping"] = model.logit_cap;
  standard[kPatternKey] = of_each_layer(model, &LayerShape::is_local);
  if (!lists_layers(*config.family)) {
    if (const auto period = period_of(model)) standard[kPatternKey] = *period;
    return;
  }
  standard["attention.head_count_kv"] = of_each_layer(model, &LayerShape::kv_heads);
  standard["feed_forward_length"] = of_each_layer(model, &LayerShape::feed_forward_size);
  standard["attention.key_length_swa"] = local.head_size;
  standard["attention.value_length_swa"] = local.head_size;
  standard["rope.dimension_count_swa"] = local.head_size;
  standard["attention.shared_kv_layers"] = model.shared_kv_layers;
  standard["embedding_length_per_layer_input"] = model.layer_input_size;
}

// One size for all layers, or a list.
std::vector<int> read_layer_sizes(FieldReader& fields, std::string_view name, int layers,
                                  std::optional<int> fallback = {}) {
  const Json* sizes = fields.find(name);
  const auto is_size = [](const Json& size) {
    return size.is_number_integer() && size >= 1 && size <= kMaxWidth;
  };
  if (sizes != nullptr && sizes->is_array() && std::ssize(*sizes) == layers &&
      std::all_of(sizes->begin(), sizes->end(), is_size)) {
    return *sizes;
  }
  std::vector<int> same(layers, read_size(fields, name, kMaxWidth, fallback));
  return same;
}

std::vector<int> read_pattern(FieldReader& standard, int layers) {
  const int window = read_count(standard, "attention.sliding_window", kMaxContext);
  const Json* listed = standard.find(kPatternKey);
  const bool is_listed = listed != nullptr && listed->is_array() && std::ssize(*listed) == layers;
  const int period = is_listed ? 1 : read_size(standard, kPatternKey, kMaxLayers + 1, kLocalPeriod);
  std::vector<int> windows(layers);
  for (int layer = 0; layer < layers; ++layer) {
    const bool is_local = is_listed ? (*listed)[layer] == true : (layer + 1) % period != 0;
    windows[layer] = is_local ? window : 0;
  }
  return windows;
}

LocalAttention read_local_attention(FieldReader& standard, const Family& family,
                                    const Architecture& model) {
  LocalAttention local{
      .kv_heads = model.heads,
      .head_size = read_size(standard, "attention.key_length_swa", kMaxWidth, model.head_size)};
  RopeSettings rope;
  standard.read("rope.freq_base_swa", rope.base);
  check_rope(rope, local.head_size, standard.problems());
  local.rotary = make_rotary(rope, local.head_size, family.rotary.value_or(Rotary::Pairs::Halves));
  return local;
}

void read_kv_heads(FieldReader& standard, Architecture& model) {
  constexpr std::string_view kName = "attention.head_count_kv";
  const std::vector<int> kv_heads = read_layer_sizes(standard, kName, model.layers, model.heads);
  model.kv_heads = kv_heads.front();
  if (model.local_attention) model.local_attention->kv_heads = kv_heads.front();
  for (int layer = 0; layer < model.layers; ++layer) {
    const bool is_local = model.local_attention && model.layer(layer).is_local;
    (is_local ? model.local_attention->kv_heads : model.kv_heads) = kv_heads[layer];
  }
  if (kv_heads != of_each_layer(model, &LayerShape::kv_heads)) {
    standard.complain(kName, "must be the same in all layers of one kind");
  }
}

float read_float(FieldReader& fields, std::string_view name) {
  double value = 0;
  fields.read(name, value);
  return static_cast<float>(value);
}

}  // namespace

void describe_parts(const ModelConfig& config, Json& standard, Json& own) {
  const Architecture& model = config.architecture;
  if (model.local_attention) describe_local_attention(config, *model.local_attention, standard);
  if (model.query_growth.rate != 0) {
    standard["attention.temperature_scale"] = model.query_growth.rate;
    standard["rope.scaling.original_context_length"] = model.query_growth.period;
  }
  if (model.experts.count == 0) return;
  standard["expert_count"] = model.experts.count;
  standard["expert_used_count"] = model.experts.active;
  standard["expert_feed_forward_length"] = model.experts.size;
  own["expert_weights_norm"] = model.experts.normalizes_weights;
}

void read_parts(FieldReader& standard, FieldReader& own, const Family& family,
                Architecture& model) {
  if (family.windows == Windows::Alternating) {
    model.sliding_windows = read_pattern(standard, model.layers);
    model.local_attention = read_local_attention(standard, family, model);
    model.logit_cap = read_float(standard, "final_logit_softcapping");
    model.shared_kv_layers = read_count(standard, "attention.shared_kv_layers", model.layers - 1);
    model.layer_input_size = read_count(standard, "embedding_length_per_layer_input", kMaxWidth);
  }
  read_kv_heads(standard, model);
  const std::vector<int> sizes = read_layer_sizes(standard, "feed_forward_length", model.layers);
  model.feed_forward_size = sizes.front();
  if (std::ranges::count(sizes, sizes.front()) != model.layers) model.feed_forward_sizes = sizes;

  if (const float rate = read_float(standard, "attention.temperature_scale"); rate != 0) {
    model.query_growth = {rate, read_size(standard, "rope.scaling.original_context_length",
                                          kMaxContext, model.context_length)};
  }
  model.experts.count = read_count(standard, "expert_count", kMaxExperts);
  if (model.experts.count == 0) return;
  model.experts.active = read_size(standard, "expert_used_count", kMaxExperts);
  model.experts.size = read_size(standard, "expert_feed_forward_length", kMaxWidth);
  own.read("expert_weights_norm", model.experts.normalizes_weights);
}

std::optional<std::string> find_own_part(const ModelConfig& config) {
  const Architecture& model = config.architecture;
  if (!model.experts.normalizes_weights) return "its experts' weights do not add up to 1";
  if (!config.layers_without_experts.empty()) return "only some of its layers have experts";
  if (!model.local_attention) return std::nullopt;
  if (config.rope.scaling == RopeSettings::Scaling::Yarn || config.rope.gain != 1) {
    return "its rope changes the magnitude in some layers only";
  }
  if (!lists_layers(*config.family)) {
    if (period_of(model) > model.layers) return "all of its layers have a sliding window";
    if (!period_of(model)) return "its sliding windows do not repeat with a period";
    if (!config.rope.divisors.empty()) return "its rope scales each pair for itself";
    return std::nullopt;
  }
  if (longest_window(model) == 0) return "none of its layers has a sliding window";
  if (model.layer_input_size > 0 && config.layer_input_rows > model.vocabulary_size) {
    return "its per-layer embedding has more rows than its vocabulary";
  }
  // llama.cpp takes the last two layers with keys to be a local one and a full one.
  for (int layer = model.kv_layers(); layer < model.layers; ++layer) {
    const LayerShape shape = model.layer(layer);
    if (model.kv_layers() < 2 || shape.kv_layer != model.kv_layers() - (shape.is_local ? 2 : 1)) {
      return "its layers share keys in an unusual order";
    }
  }
  return std::nullopt;
}

}  // namespace paddock::weights
