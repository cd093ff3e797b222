#include "model/weights/config/model_config.h"

#include <fmt/ranges.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <climits>
#include <ranges>

#include "base/error.h"
#include "base/json/json_values.h"
#include "base/strings.h"
#include "model/weights/config/architecture_check.h"
#include "model/weights/config/architecture_fields.h"

namespace paddock::weights {
namespace {

// Settings that change the arithmetic, each with the only value that the engine follows.
constexpr std::string_view kFixedSettings = R"({
  "add_cross_attention": false, "position_embedding_type": "absolute",
  "scale_attn_by_inverse_layer_idx": false, "scale_attn_weights": true})";

constexpr std::string_view kClassifierSuffix = "ForSequenceClassification";

[[noreturn]] void refuse_architecture(std::string_view name) {
  fail(ErrorKind::Invalid,
       "unsupported architecture {}: Paddock runs language models and sequence classifiers of the "
       "families {}; give any other chat or reward model to vLLM with --engine vllm, or serve it "
       "with an OpenAI-compatible server and submit it as an endpoint",
       excerpt(name, 200),
       fmt::join(families() | std::views::transform(&Family::model_type), ", "));
}

std::optional<std::string> why_quantized(const Json& json) {
  const Json& settings = quantization_settings(json);
  if (settings.is_null()) return std::nullopt;
  const std::string method = text_member(settings, "quant_method");
  return fmt::format("its weights are already quantized ({})",
                     method.empty() ? "unknown method" : excerpt(method));
}

void refuse_quantized(const Json& json) {
  const std::optional<std::string> why = why_quantized(json);
  if (!why) return;
  fail(ErrorKind::Invalid,
       "{}; use the model that they were made from, give a chat or reward model to vLLM as it is "
       "with --engine vllm, or submit a server that runs them as an endpoint",
       *why);
}

ModelConfig identify(const Json& json, Use use) {
  Problems problems;
  FieldReader fields(json, problems);
  std::string model_type;
  std::vector<std::string> classes;
  fields.require("model_type", model_type);
  fields.read("architectures", classes);
  problems.raise("config.json");
  refuse_quantized(json);

  ModelConfig config{.family = find_family(&Family::model_type, model_type),
                     .class_name = classes.empty() ? model_type : classes.front()};
  if (config.family == nullptr) {
    refuse_architecture(
        fmt::format("{} (model_type '{}')", excerpt(config.class_name), excerpt(model_type)));
  }
  std::string& name = config.class_name;
  if (use == Use::WithAddedClassifier) {
    name = name.substr(0, std::min(name.find("For"), name.find("LMHeadModel")));
    name += kClassifierSuffix;
  }
  config.is_classifier = name.ends_with(kClassifierSuffix);
  const bool writes_text = classes.empty() || name.ends_with("ForCausalLM") ||
                           name.ends_with("LMHeadModel") ||
                           name.ends_with("ForConditionalGeneration");
  const bool can_run = config.family->is_decoder ? writes_text : use == Use::AsBackbone;
  if (!config.is_classifier && !can_run) refuse_architecture(name);
  return config;
}

// Only for estimates before the download, so a wrong one is no fault.
int claimed_vocabulary_size(const Json& settings) {
  const Json& size = member(settings, "vocab_size");
  return size.is_number_unsigned() && size.get<uint64_t>() <= INT_MAX ? size.get<int>() : 0;
}

void read_sizes(FieldReader& fields, const ConfigKeys& keys, Architecture& model) {
  model.layers = read_size(fields, keys.layers, kMaxLayers);
  model.hidden_size = read_size(fields, keys.hidden_size, kMaxWidth);
  model.feed_forward_size =
      read_size(fields, keys.feed_forward_size, kMaxWidth, 4 * model.hidden_size);
  model.heads = read_size(fields, keys.heads, kMaxWidth);
  model.kv_heads = read_size(fields, "num_key_value_heads", kMaxWidth, model.heads);
  model.head_size =
      read_size(fields, "head_dim", kMaxWidth, std::max(model.hidden_size / model.heads, 1));
  model.context_length = read_size(fields, keys.context_length, kMaxContext);
  if (fields.problems().empty() && model.heads % model.kv_heads != 0) {
    fields.complain("num_key_value_heads", fmt::format("must divide {}", keys.heads));
  }
}

std::vector<int> read_windows(FieldReader& fields, Windows rule, int layers) {
  bool enabled = rule == Windows::Everywhere;
  int first_layer = 0;
  if (rule == Windows::IfEnabled) {
    fields.read("use_sliding_window", enabled);
    fields.read("max_window_layers", first_layer);
  }
  if (!enabled || fields.find("sliding_window") == nullptr) return {};
  const int window = read_size(fields, "sliding_window", kMaxContext);

  std::vector<std::string> types;
  if (fields.read("layer_types", types) && std::ssize(types) != layers) {
    fields.complain("layer_types", "must have one entry for each layer");
    return {};
  }
  std::vector<int> windows(layers);
  for (int layer = 0; layer < layers; ++layer) {
    const bool slides = types.empty() ? layer >= first_layer : types[layer] == "sliding_attention";
    windows[layer] = slides ? window : 0;
  }
  return windows;
}

std::vector<std::string> read_labels(FieldReader names) {
  std::vector<std::string> labels;
  for (std::string label; names.read(std::to_string(labels.size()), label);) {
    labels.push_back(label);
  }
  return labels;
}

void check_fixed_settings(FieldReader& fields, const Family& family) {
  Json fixed = Json::parse(kFixedSettings);
  if (!family.is_decoder) fixed["is_decoder"] = false;
  for (const auto& [name, value] : fixed.get_ref<const Json::object_t&>()) {
    if (const Json* given = fields.find(name); given != nullptr && *given != value) {
      fields.complain(name, fmt::format("only {} is supported", dump_json(value)));
    }
  }
}

}  // namespace

Json text_settings(const Json& json, const Family& family) {
  Json settings = Json::parse(family.defaults);
  if (family.text_model_type.empty()) {
    settings.update(json);
    return settings;
  }
  if (const auto text = json.find("text_config"); text != json.end() && text->is_object()) {
    settings.update(*text);
  }
  settings["tie_word_embeddings"] = json.value("tie_word_embeddings", Json(true));
  const Json model_type = settings.value("model_type", Json(family.text_model_type));
  if (model_type != Json(family.text_model_type)) refuse_architecture(dump_json(model_type));
  return settings;
}

const Json& quantization_settings(const Json& json) {
  if (const Json& own = member(json, "quantization_config"); !own.is_null()) return own;
  if (const Json& older = member(json, "compression_config"); !older.is_null()) return older;
  return member(member(json, "text_config"), "quantization_config");
}

std::optional<std::string> why_not_convertible(const Json& json) {
  if (auto why = why_quantized(json)) return why;
  std::string model_type = text_member(json, "model_type");
  if (model_type.empty()) return std::nullopt;  // a fault, which read_model_config reports
  if (const Family* family = find_family(&Family::model_type, model_type)) {
    if (family->text_model_type.empty()) return std::nullopt;
    model_type = text_member(member(json, "text_config"), "model_type");
    if (model_type.empty() || model_type == family->text_model_type) return std::nullopt;
  }
  return fmt::format("Paddock's quantizer lacks its architecture ({})", excerpt(model_type));
}

ModelConfig read_model_config(const Json& json, Use use) {
  ModelConfig config = identify(json, use);
  const Family& family = *config.family;
  const Json settings = text_settings(json, family);
  Problems problems;
  FieldReader fields(settings, problems);

  Architecture& model = config.architecture = outline_of(family);
  read_sizes(fields, family.keys, model);
  model.vocabulary_size = claimed_vocabulary_size(settings);
  read_activation(fields, family.keys.activation, model.activation);
  double epsilon = 0;
  fields.require(family.keys.norm_epsilon, epsilon);
  model.norm_epsilon = static_cast<float>(epsilon);
  model.sliding_windows = read_windows(fields, family.windows, model.layers);
  if (config.is_classifier) model.labels = read_labels(fields.nested("id2label"));
  fields.read("tie_word_embeddings", config.is_tied);
  if (!family.is_decoder) {
    config.token_types = read_size(fields, "type_vocab_size", kMaxWidth, 2);
  }
  check_fixed_settings(fields, family);
  check_architecture(model, problems);

  if (family.rotary) {
    config.rope = read_rope_settings(fields, model.head_size, model.context_length);
    if (problems.empty()) check_rope(config.rope, model.head_size, problems);
    model.rotary = make_rotary(config.rope, model.head_size, *family.rotary);
  }
  if (family.positions_follow_pad) {
    int pad = 1;
    fields.read("pad_token_id", pad);
    if (pad < 0 || pad >= model.context_length - 1) fields.complain("pad_token_id", "is too large");
    problems.raise("config.json");
    config.first_position = pad + 1;
    model.context_length -= config.first_position;
  }
  problems.raise("config.json");
  return config;
}

}  // namespace paddock::weights
