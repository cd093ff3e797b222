#include "model/weights/gguf/gguf_metadata.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <string>
#include <utility>

#include "base/error.h"
#include "base/json/json_values.h"
#include "base/strings.h"
#include "model/weights/config/architecture_check.h"
#include "model/weights/config/architecture_fields.h"
#include "model/weights/gguf/gguf_parts.h"

namespace paddock::weights {
namespace {

constexpr int kRankPooling = 4;  // llama.cpp's name for running a classifier's head

const char* epsilon_key(Norm norm) {
  return norm == Norm::Rms ? "attention.layer_norm_rms_epsilon" : "attention.layer_norm_epsilon";
}

void describe_rope(const RopeSettings& rope, int head_size, Json& standard, Json& own) {
  standard["rope.dimension_count"] = head_size;
  standard["rope.freq_base"] = rope.base;
  if (rope.gain != 1) standard["rope.scaling.attn_factor"] = rope.gain;
  if (rope.scaling == RopeSettings::Scaling::None) return;
  const bool is_yarn = rope.scaling == RopeSettings::Scaling::Yarn;
  standard["rope.scaling.type"] = is_yarn ? "yarn" : "linear";
  standard["rope.scaling.factor"] = rope.factor;
  if (!is_yarn) return;
  standard["rope.scaling.original_context_length"] = rope.original_context;
  standard["rope.scaling.yarn_beta_fast"] = rope.yarn.beta_fast;
  standard["rope.scaling.yarn_beta_slow"] = rope.yarn.beta_slow;
  standard["rope.scaling.attn_factor"] = rope.gain;
  own["yarn_truncate"] = rope.yarn.truncate;
}

RopeSettings read_rope(FieldReader& standard, FieldReader& own, const Architecture& model) {
  RopeSettings rope{.original_context = model.context_length};
  if (read_size(standard, "rope.dimension_count", kMaxWidth, model.head_size) != model.head_size) {
    standard.complain("rope.dimension_count", "must be the head size");
  }
  standard.read("rope.freq_base", rope.base);
  standard.read("rope.scaling.factor", rope.factor);
  standard.read("rope.scaling.original_context_length", rope.original_context);
  standard.read("rope.scaling.yarn_beta_fast", rope.yarn.beta_fast);
  standard.read("rope.scaling.yarn_beta_slow", rope.yarn.beta_slow);
  standard.read("rope.scaling.attn_factor", rope.gain);
  double weight_of_all = 0;  // as llama.cpp's converter gives YaRN's mscale_all_dim
  standard.read("rope.scaling.yarn_log_multiplier", weight_of_all);
  rope.gain /= yarn_magnitude(rope.factor, weight_of_all);
  own.read("yarn_truncate", rope.yarn.truncate);

  std::string type = "linear";
  standard.read("rope.scaling.type", type);
  if (type == "linear") {
    rope.scaling = RopeSettings::Scaling::Linear;
  } else if (type == "yarn") {
    rope.scaling = RopeSettings::Scaling::Yarn;
  } else if (type != "none") {
    standard.complain("rope.scaling.type", fmt::format("'{}' is not supported", excerpt(type)));
  }
  return rope;
}

void read_sizes(FieldReader& standard, Architecture& model) {
  model.layers = read_size(standard, "block_count", kMaxLayers);
  model.hidden_size = read_size(standard, "embedding_length", kMaxWidth);
  model.heads = read_size(standard, "attention.head_count", kMaxWidth);
  model.head_size = read_size(standard, "attention.key_length", kMaxWidth,
                              std::max(model.hidden_size / model.heads, 1));
  model.context_length = read_size(standard, "context_length", kMaxContext);
}

std::vector<int> read_windows(FieldReader& own, size_t layers) {
  const Json* windows = own.find("sliding_windows");
  if (windows == nullptr) return {};
  const auto is_window = [](const Json& size) {
    return size.is_number_integer() && size >= 0 && size <= kMaxContext;
  };
  if (windows->is_array() && windows->size() == layers &&
      std::all_of(windows->begin(), windows->end(), is_window)) {
    return *windows;
  }
  own.complain("sliding_windows", "must have a size for each layer");
  return {};
}

void add_section(Json& metadata, std::string_view name, const Json& section) {
  for (const auto& [key, value] : section.get_ref<const Json::object_t&>()) {
    metadata[fmt::format("{}.{}", name, key)] = value;
  }
}

Json section_of(const Json& metadata, const std::string& name) {
  Json section = Json::object();
  for (const auto& [key, value] : metadata.get_ref<const Json::object_t&>()) {
    if (key.starts_with(name + ".")) section[key.substr(name.size() + 1)] = value;
  }
  return section;
}

}  // namespace

Json describe_architecture(const ModelConfig& config) {
  const Architecture& model = config.architecture;
  Json standard{{"block_count", model.layers},
                {"embedding_length", model.hidden_size},
                {"feed_forward_length", model.feed_forward_size},
                {"attention.head_count", model.heads},
                {"attention.head_count_kv", model.kv_heads},
                {"attention.key_length", model.head_size},
                {"attention.value_length", model.head_size},
                {"context_length", model.context_length},
                {"vocab_size", model.vocabulary_size},
                {epsilon_key(model.norm), model.norm_epsilon}};
  Json own{{"activation", to_string(model.activation)}};
  if (config.family->rotary) describe_rope(config.rope, model.head_size, standard, own);
  if (!model.sliding_windows.empty() && !model.local_attention) {
    own["sliding_windows"] = model.sliding_windows;
  }
  describe_parts(config, standard, own);
  if (const auto part = find_own_part(config)) own["own_part"] = *part;
  if (!model.is_decoder) standard["attention.causal"] = false;
  if (config.is_classifier) {
    standard["classifier.output_labels"] = model.labels;
    standard["pooling_type"] = kRankPooling;
    own["pooler_activation"] = to_string(model.pooler_activation);
  }

  Json metadata{{"general.architecture", config.family->gguf_name}};
  if (!model.is_decoder) metadata["tokenizer.ggml.token_type_count"] = config.token_types;
  add_section(metadata, config.family->gguf_name, standard);
  add_section(metadata, "paddock", own);
  return metadata;
}

Architecture read_architecture(const Json& metadata, std::vector<float> rope_divisors,
                               std::string_view source) {
  Problems problems;
  std::string name;
  FieldReader(metadata, problems).require("general.architecture", name);
  problems.raise(source);
  const Family* family = find_family(&Family::gguf_name, name);
  if (family == nullptr) {
    fail(ErrorKind::Invalid,
         "{} has the unsupported architecture '{}'; serve it with llama-server and submit that as "
         "an endpoint",
         source, excerpt(name));
  }
  const Json standard_section = section_of(metadata, name);
  const Json own_section = section_of(metadata, "paddock");
  FieldReader standard(standard_section, problems, name);
  FieldReader own(own_section, problems, "paddock");

  Architecture model = outline_of(*family);
  read_sizes(standard, model);
  if (family->complete != nullptr) family->complete(model);
  double epsilon = 0;
  standard.require(epsilon_key(model.norm), epsilon);
  model.norm_epsilon = static_cast<float>(epsilon);
  standard.read("classifier.output_labels", model.labels);
  read_activation(own, "activation", model.activation);
  read_activation(own, "pooler_activation", model.pooler_activation);
  model.sliding_windows = read_windows(own, model.layers);
  read_parts(standard, own, *family, model);
  check_architecture(model, problems);
  problems.raise(source);
  if (!family->rotary) return model;

  RopeSettings rope = read_rope(standard, own, model);
  if (rope_divisors.empty() || std::ssize(rope_divisors) == model.head_size / 2) {
    rope.divisors = std::move(rope_divisors);
  } else {
    problems.add(kRopeDivisors, "must have one value for each pair of a head");
  }
  check_rope(rope, model.head_size, problems);
  problems.raise(source);
  model.rotary = make_rotary(rope, model.head_size, *family->rotary);
  return model;
}

std::optional<std::string> find_own_setting(const Json& metadata) {
  const std::string name = metadata.at("general.architecture");
  const Family& family = *find_family(&Family::gguf_name, name);
  const std::string usual(to_string(family.activation));
  if (const std::string used = metadata.value("paddock.activation", usual); used != usual) {
    return fmt::format("its activation is {}, not {}", used, usual);
  }
  if (const std::string part = text_member(metadata, "paddock.own_part"); !part.empty()) {
    return excerpt(part, 120);
  }
  const Json standard = section_of(metadata, name);
  if (!family.rotary || member(standard, "rope.scaling.type") != "yarn") return std::nullopt;
  const RopeSettings::Yarn plain;
  if (!metadata.value("paddock.yarn_truncate", plain.truncate) ||
      standard.value("rope.scaling.yarn_beta_fast", plain.beta_fast) != plain.beta_fast ||
      standard.value("rope.scaling.yarn_beta_slow", plain.beta_slow) != plain.beta_slow) {
    return "its YaRN scaling is tuned";
  }
  return std::nullopt;
}

}  // namespace paddock::weights
