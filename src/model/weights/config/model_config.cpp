#include "model/weights/config/model_config.h"

#include <fmt/ranges.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <climits>
#include <set>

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

// Null if Paddock lacks it, or the family of its text half.
const Family* family_of(const Json& json) {
  const std::string model_type = text_member(json, "model_type");
  const std::string text_type = text_member(member(json, "text_config"), "model_type");
  const auto found = std::ranges::find_if(families(), [&](const Family& family) {
    return family.model_type == model_type &&
           (family.text_model_type.empty() || text_type.empty() ||
            family.text_model_type == text_type);
  });
  return found == families().end() ? nullptr : &*found;
}

// The model_type that family_of did not find.
std::string unknown_type(const Json& json) {
  const std::string model_type = text_member(json, "model_type");
  if (find_family(&Family::model_type, model_type) == nullptr) return excerpt(model_type);
  return excerpt(text_member(member(json, "text_config"), "model_type"));
}

[[noreturn]] void refuse_architecture(std::string_view name) {
  std::set<std::string_view> known;
  for (const Family& family : families()) known.insert(family.model_type);
  fail(ErrorKind::Invalid,
       "unsupported architecture {}: Paddock runs language models and sequence classifiers of the "
       "families {}; give any other chat or reward model to vLLM with --engine vllm, or serve it "
       "with an OpenAI-compatible server and submit it as an endpoint",
       excerpt(name, 200), fmt::join(known, ", "));
}

std::optional<std::string> why_quantized(const Json& json) {
  const Json& settings = quantization_settings(json);
  if (settings.is_null()) return std::nullopt;
  const std::string method = text_member(settings, "quant_method");
  return fmt::format("its weights are already quantized ({})",
                     method.empty() ? "unknown method" : excerpt(method));
}

ModelConfig identify(const Json& json, Use use) {
  Problems problems;
  FieldReader fields(json, problems);
  std::string model_type;
  std::vector<std::string> classes;
  fields.require("model_type", model_type);
  fields.read("architectures", classes);
  problems.raise("config.json");

  ModelConfig config{.family = family_of(json),
                     .class_name = classes.empty() ? model_type : classes.front()};
  if (config.family == nullptr) {
    refuse_architecture(
        fmt::format("{} (model_type '{}')", excerpt(config.class_name), unknown_type(json)));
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
}

std::vector<int> read_windows(FieldReader& fields, Windows rule, int layers) {
  const bool alternates = rule == Windows::Alternating;
  bool enabled = rule == Windows::Everywhere || alternates;
  int first_layer = 0;
  if (rule == Windows::IfEnabled) {
    fields.read("use_sliding_window", enabled);
    fields.read("max_window_layers", first_layer);
  }
  if (!enabled || (!alternates && fields.find("sliding_window") == nullptr)) return {};
  const int period =
      alternates ? read_size(fields, "sliding_window_pattern", kMaxContext, kLocalPeriod) : INT_MAX;

  std::vector<std::string> types;
  if (fields.read("layer_types", types) && std::ssize(types) != layers) {
    fields.complain("layer_types", "must have one entry for each layer");
    return {};
  }
  std::vector<int> windows(layers);
  int window = 0;
  for (int layer = 0; layer < layers; ++layer) {
    const bool slides = types.empty() ? layer >= first_layer && (layer + 1) % period != 0
                                      : types[layer] == "sliding_attention";
    if (slides && window == 0) window = read_size(fields, "sliding_window", kMaxContext);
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

void make_rotaries(Rotary::Pairs pairs, ModelConfig& config, Problems& problems) {
  Architecture& model = config.architecture;
  if (problems.empty()) check_rope(config.rope, model.head_size, problems);
  model.rotary = make_rotary(config.rope, model.head_size, pairs);
  model.context_length = config.rope.context_length.value_or(model.context_length);
  if (auto& local = model.local_attention) {
    const RopeSettings plain{.base = config.local_rope_base};
    if (problems.empty()) check_rope(plain, local->head_size, problems);
    local->rotary = make_rotary(plain, local->head_size, pairs);
  }
}

}  // namespace

Json text_settings(const Json& json, const Family& family) {
  const Json defaults = Json::parse(family.defaults);
  const bool is_wrapped = !family.text_model_type.empty();
  Json settings = defaults;
  if (const Json& own = is_wrapped ? member(json, "text_config") : json; own.is_object()) {
    settings.update(own);
  }
  if (is_wrapped) settings["tie_word_embeddings"] = json.value("tie_word_embeddings", Json(true));
  if (member(settings, "rope_parameters").is_null() && defaults.contains("rope_parameters")) {
    settings["rope_parameters"] = defaults.at("rope_parameters");
  }
  for (const std::string_view key : family.ignored_keys) settings.erase(key);
  return settings;
}

const Json& quantization_settings(const Json& json) {
  if (const Json& own = member(json, "quantization_config"); !own.is_null()) return own;
  if (const Json& older = member(json, "compression_config"); !older.is_null()) return older;
  return member(member(json, "text_config"), "quantization_config");
}

std::optional<std::string> why_not_convertible(const Json& json) {
  if (auto why = why_quantized(json)) return why;
  // Without a model_type it is faulty, which read_model_config reports.
  if (text_member(json, "model_type").empty() || family_of(json) != nullptr) return std::nullopt;
  return fmt::format("Paddock's quantizer lacks its architecture ({})", unknown_type(json));
}

std::optional<std::string> why_only_gguf(const Json& json) {
  const Family* family = family_of(json);
  if (family == nullptr || !family->is_decoder || !family->vllm_class.empty()) return std::nullopt;
  return fmt::format("Paddock quantizes its architecture ({}) only as GGUF", family->model_type);
}

ModelConfig read_model_config(const Json& json, Use use) {
  ModelConfig config = identify(json, use);
  const Family& family = *config.family;
  const Json settings = text_settings(json, family);
  Problems problems;
  FieldReader fields(settings, problems);

  Architecture& model = config.architecture = outline_of(family);
  read_sizes(fields, family.keys, model);
  if (family.complete != nullptr) family.complete(model);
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
  config.stated_context = model.context_length;
  if (family.read_settings != nullptr) {
    family.read_settings(settings, problems, config);
  } else if (family.rotary) {
    config.rope = read_rope_settings(fields, model.head_size, model.context_length);
  }
  check_architecture(model, problems);
  if (family.rotary) make_rotaries(*family.rotary, config, problems);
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
