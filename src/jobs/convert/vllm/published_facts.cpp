#include "jobs/convert/vllm/published_facts.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <array>
#include <climits>
#include <cmath>
#include <optional>

#include "base/error.h"
#include "base/json/json_values.h"
#include "jobs/convert/vllm/pass_through.h"
#include "model/weights/config/architecture_fields.h"
#include "model/weights/safetensors.h"

namespace paddock::convert {
namespace {

constexpr int kUnstatedContext = 2048;  // as in vLLM
constexpr int kMaxLabels = 100'000;

// The least of the sizes under these names, which families use for one setting.
std::optional<int> size_in(const Json& settings, std::initializer_list<std::string_view> names) {
  std::optional<int> least;
  for (const std::string_view name : names) {
    const Json& size = member(settings, name);
    if (!size.is_number_unsigned() || size == 0 || size > INT_MAX) continue;
    least = std::min(least.value_or(INT_MAX), size.get<int>());
  }
  return least;
}

Json language_model_in(const Json& config) {
  for (const std::string_view name : {"text_config", "llm_config", "language_config"}) {
    if (const Json& nested = member(config, name); nested.is_object()) return nested;
  }
  return config;
}

int layers_of(const Json& settings) {
  return size_in(settings, {"num_hidden_layers", "n_layer", "n_layers", "num_layers"}).value_or(1);
}

int hidden_size_of(const Json& settings) {
  return size_in(settings, {"hidden_size", "n_embd", "d_model"}).value_or(0);
}

// A hybrid model's other layers keep a state of fixed size. At least 1, to leave room for that.
double attention_layers(const Json& settings) {
  double layers = layers_of(settings);
  if (const Json& types = member(settings, "layer_types"); types.is_array()) {
    layers = static_cast<double>(std::count_if(types.begin(), types.end(), [](const Json& type) {
      return type != "linear_attention" && type != "mamba" && type != "conv";
    }));
  } else if (const auto period =
                 size_in(settings, {"full_attention_interval", "attn_layer_period"})) {
    layers = std::ceil(layers / *period);
  }
  return std::max(layers, 1.0);
}

double kv_values_per_layer(const Json& settings) {
  // Latent attention keeps one compressed vector, and the part of the key that rotates.
  if (const auto rank = size_in(settings, {"kv_lora_rank"})) {
    return static_cast<double>(*rank) + size_in(settings, {"qk_rope_head_dim"}).value_or(0);
  }
  const double hidden = hidden_size_of(settings);
  const auto heads = size_in(settings, {"num_attention_heads", "n_head", "n_heads"});
  if (!heads) return 2 * hidden;
  const int kv_heads =
      size_in(settings, {"num_key_value_heads", "num_kv_heads", "multi_query_group_num"})
          .value_or(member(settings, "multi_query") == true ? 1 : *heads);
  const auto head_size = size_in(settings, {"head_dim", "kv_channels"});
  return 2.0 * kv_heads * (head_size ? *head_size : hidden / *heads);
}

// Families shape that state in their own ways, but it is about 256 floats or fewer for each hidden
// unit. Where the config does not say which layers are recurrent, all may be.
double state_bytes(const Json& settings) {
  constexpr auto kMarks = std::to_array<std::string_view>(
      {"mamba", "ssm_", "state_size", "linear_attn", "linear_num_", "conv_L_cache"});
  const double attending = attention_layers(settings);
  bool is_recurrent = attending < layers_of(settings);
  const double layers = layers_of(settings) - (is_recurrent ? attending : 0);
  for (const auto& setting : settings.items()) {
    is_recurrent |=
        std::ranges::any_of(kMarks, [&](auto mark) { return setting.key().contains(mark); });
  }
  double stated = 1;
  for (const std::string_view name :
       {"linear_num_value_heads", "linear_key_head_dim", "linear_value_head_dim"}) {
    stated *= size_in(settings, {name}).value_or(0);
  }
  return is_recurrent ? layers * sizeof(float) * std::max(256.0 * hidden_size_of(settings), stated)
                      : 0;
}

std::vector<std::string> published_labels(const Json& config) {
  const Json& names = member(config, "id2label");
  const size_t count = names.is_object() && !names.empty()
                           ? names.size()
                           : size_in(config, {"num_labels"}).value_or(2);
  if (count > kMaxLabels) {
    fail(ErrorKind::Invalid, "config.json has {} labels; a reward model needs one or two", count);
  }
  std::vector<std::string> labels = weights::numbered_labels(count);
  for (size_t index = 0; index < count; ++index) {
    const std::string name = text_member(names, std::to_string(index));
    if (!name.empty()) labels[index] = name;
  }
  return labels;
}

int packed_bits(const Json& quantization) {
  const Json& groups = member(quantization, "config_groups");
  const Json& scheme =
      groups.is_object() && !groups.empty() ? member(groups.front(), "weights") : quantization;
  return size_in(scheme, {"bits", "w_bit", "num_bits"}).value_or(4);
}

// Whether it only says how to decode another tensor.
bool is_auxiliary(std::string_view name) {
  constexpr auto kEndings = std::to_array<std::string_view>(
      {"_scale", "_scale_2", "_scale_inv", "scales", "qzeros", "_zero_point", "g_idx", "_shape"});
  return name.contains(".weight.") ||  // bitsandbytes' state
         std::ranges::any_of(kEndings, [&](auto ending) { return name.ends_with(ending); });
}

}  // namespace

artifacts::ModelFacts read_published_facts(const Json& config, std::vector<std::string>& warnings) {
  const weights::ModelConfig identity = identify_passed_model(config);
  const Json settings = language_model_in(config);
  const std::string model_type = text_member(settings, "model_type");
  const auto context =
      size_in(settings, {"max_position_embeddings", "n_positions", "max_seq_len", "seq_length",
                         "max_sequence_length", "max_seq_length", "seq_len", "model_max_length"});
  if (!context) {
    warnings.push_back(fmt::format(
        "config.json does not say how long a context can be, so it is taken to be {} tokens",
        kUnstatedContext));
  }
  const double kv_values = attention_layers(settings) * kv_values_per_layer(settings);
  artifacts::ModelFacts facts{
      .architecture = identity.class_name,
      .context_length = context.value_or(kUnstatedContext),
      .kv_values_per_token = static_cast<int>(std::min<double>(kv_values, INT_MAX)),
      .is_encoder = identity.is_classifier &&
                    (model_type.contains("bert") || settings.contains("type_vocab_size") ||
                     settings.contains("cls_token_id")),
      .vocabulary_size = size_in(settings, {"vocab_size", "padded_vocab_size"}).value_or(0),
      .state_bytes_per_sequence = static_cast<int64_t>(std::min(state_bytes(settings), 1e12))};
  if (identity.is_classifier) facts.labels = published_labels(config);
  // RoBERTa's first token has the position after the pad token's id.
  if (model_type.contains("roberta")) {
    const int pad = size_in(settings, {"pad_token_id"}).value_or(1);
    facts.context_length = std::max(facts.context_length - pad - 1, 1);
  }
  return facts;
}

int64_t count_parameters(std::span<const Path> files, const Json& config) {
  const int bits = packed_bits(weights::quantization_settings(config));
  double count = 0;
  double bytes = 0;
  for (const Path& file : files) {
    bytes += static_cast<double>(std::filesystem::file_size(file));
    for (const weights::StoredTensor& tensor : weights::read_safetensors(file)) {
      if (is_auxiliary(tensor.name)) continue;
      double size = tensor.dtype == "I32" ? 32.0 / bits : tensor.dtype == "U8" ? 2 : 1;
      for (const size_t side : tensor.shape) size *= static_cast<double>(side);
      count += size;
    }
  }
  if (std::isnan(count) || count < 1 || count > 8 * bytes) {
    fail(ErrorKind::Invalid,
         "the shapes of its tensors come to {:g} weights, in {:.0f} bytes; save the model again",
         count, bytes);
  }
  return static_cast<int64_t>(count);
}

}  // namespace paddock::convert
