#include "jobs/quantize/vllm/vllm_config.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <functional>

#include "base/json/json_values.h"
#include "model/weights/config/architecture_fields.h"

namespace paddock::quantize {
namespace {

using weights::ModelConfig;

bool has_mixed_windows(const weights::Architecture& model) {
  const std::vector<int>& windows = model.sliding_windows;
  return std::ranges::adjacent_find(windows, std::not_equal_to()) != windows.end();
}

void copy_members(const Json& from, std::initializer_list<std::string_view> names, Json& to) {
  for (const std::string_view name : names) {
    if (const Json& value = member(from, name); !value.is_null()) to[name] = value;
  }
}

void add_class(const ModelConfig& config, Json& json) {
  const weights::Family& family = *config.family;
  const std::string_view head = config.is_classifier       ? "ForSequenceClassification"
                                : family.stores_transposed ? "LMHeadModel"
                                                           : "ForCausalLM";
  json["architectures"] = Json::array({fmt::format("{}{}", family.vllm_class, head)});
  json["model_type"] = family.model_type;
  if (family.windows == weights::Windows::Everywhere) {
    json["model_type"] = has_mixed_windows(config.architecture) ? "ministral" : "mistral";
  }
  const std::vector<std::string>& labels = config.architecture.labels;
  for (size_t index = 0; index < labels.size(); ++index) {
    json["id2label"][std::to_string(index)] = labels[index];
  }
}

void add_sizes(const ModelConfig& config, const Json& settings, Json& json) {
  const weights::Architecture& model = config.architecture;
  const weights::ConfigKeys& keys = config.family->keys;
  json["vocab_size"] = model.vocabulary_size;
  json[keys.layers] = model.layers;
  json[keys.hidden_size] = model.hidden_size;
  json[keys.feed_forward_size] = model.feed_forward_size;
  json[keys.heads] = model.heads;
  // vLLM lengthens the context by a linear factor itself, but not by YaRN's.
  const bool is_linear = config.rope.scaling == weights::RopeSettings::Scaling::Linear;
  json[keys.context_length] =
      is_linear ? config.stated_context : model.context_length + config.first_position;
  json[keys.activation] = weights::to_string(model.activation);
  copy_members(settings, {keys.norm_epsilon}, json);
  if (!model.is_decoder) json["type_vocab_size"] = config.token_types;
  if (!config.family->rotary) return;
  json["num_key_value_heads"] = model.kv_heads;
  json["head_dim"] = model.head_size;
}

// In the older spelling, which transformers 4 and 5 both read.
void add_rope(const ModelConfig& config, const Json& settings, Json& json) {
  using Scaling = weights::RopeSettings::Scaling;
  const weights::RopeSettings& rope = config.rope;
  const Json& older = member(settings, "rope_scaling");
  const Json& given = older.empty() ? member(settings, "rope_parameters") : older;
  json["rope_theta"] = rope.base;
  if (rope.scaling == Scaling::None && rope.divisors.empty()) return;

  Json& scaling = json["rope_scaling"] = {{"rope_type", "linear"}, {"factor", rope.factor}};
  if (rope.scaling == Scaling::Linear) return;
  scaling["original_max_position_embeddings"] = rope.original_context;
  if (rope.scaling == Scaling::Yarn) {
    scaling["rope_type"] = "yarn";
    scaling["attention_factor"] = config.architecture.rotary.magnitude;
    if (given.contains("beta_fast")) scaling["beta_fast"] = rope.yarn.beta_fast;
    if (given.contains("beta_slow")) scaling["beta_slow"] = rope.yarn.beta_slow;
    copy_members(given, {"truncate"}, scaling);
  } else {
    scaling["rope_type"] = "llama3";
    copy_members(given, {"factor", "low_freq_factor", "high_freq_factor"}, scaling);
  }
}

void add_windows(const ModelConfig& config, Json& json) {
  if (config.family->windows == weights::Windows::Never) return;
  const std::vector<int>& windows = config.architecture.sliding_windows;
  const int window = windows.empty() ? 0 : std::ranges::max(windows);
  json["sliding_window"] = window == 0 ? Json() : Json(window);
  if (config.family->windows == weights::Windows::IfEnabled) {
    json["use_sliding_window"] = window != 0;
    json["max_window_layers"] = 0;
  }
  if (!has_mixed_windows(config.architecture)) return;
  for (const int each : windows) {
    json["layer_types"].push_back(each == 0 ? "full_attention" : "sliding_attention");
  }
}

// The tokenizer reads these, from either level.
void add_token_ids(const ModelConfig& config, const Json& source, const Json& settings,
                   Json& json) {
  Json ends = Json::array();
  for (const Json* level : {&source, &settings}) {
    for (const Json& id : member(*level, "eos_token_id")) {
      if (id.is_number_unsigned() && std::find(ends.begin(), ends.end(), id) == ends.end()) {
        ends.push_back(id);
      }
    }
  }
  json["eos_token_id"] = ends.empty() ? Json() : ends.size() == 1 ? ends[0] : ends;
  for (const std::string_view name : {"bos_token_id", "pad_token_id"}) {
    const Json& id = member(settings, name);
    json[name] = id.is_number_unsigned() ? id : Json();
  }
  if (config.family->positions_follow_pad) json["pad_token_id"] = config.first_position - 1;
}

// vLLM computes in this type, and casts scales to it. float16 keeps three more bits, but a model
// that was trained in bfloat16 may overflow it, as Qwen2 does. GPT-2 and RoBERTa stay in its range.
std::string_view compute_type(const weights::Checkpoint& checkpoint) {
  const bool is_safe_in_f16 = checkpoint.tensors().front().type == weights::WeightType::F16 ||
                              checkpoint.architecture().norm == weights::Norm::Layer;
  return is_safe_in_f16 ? "float16" : "bfloat16";
}

Json compression_scheme(Storage storage) {
  if (storage != Storage::Fp8) {
    return {{"format", "pack-quantized"},
            {"weights",
             {{"type", "int"},
              {"num_bits", storage == Storage::Int4 ? 4 : 8},
              {"symmetric", true},
              {"strategy", "group"},
              {"group_size", kernels::kBlockSize}}}};
  }
  const auto floats = [](std::string_view strategy, bool is_dynamic) -> Json {
    return {{"type", "float"},
            {"num_bits", 8},
            {"symmetric", true},
            {"strategy", strategy},
            {"dynamic", is_dynamic}};
  };
  return {{"format", "float-quantized"},
          {"weights", floats("channel", false)},
          {"input_activations", floats("token", true)}};
}

void add_compression(const VllmLayout& layout, Json& json) {
  const auto compressed = std::ranges::find_if(layout, &VllmTensor::is_compressed);
  if (compressed == layout.end()) return;
  Json ignored = Json::array({"lm_head"});  // which is there even if it is tied
  for (const VllmTensor& tensor : layout) {
    if (tensor.is_linear && !tensor.is_compressed() && tensor.module() != "lm_head") {
      ignored.push_back(tensor.module());
    }
  }
  Json scheme = compression_scheme(compressed->storage);
  scheme["targets"] = Json::array({"Linear"});
  json["quantization_config"] = {{"quant_method", "compressed-tensors"},
                                 {"format", scheme["format"]},
                                 {"quantization_status", "compressed"},
                                 {"config_groups", {{"group_0", scheme}}},
                                 {"ignore", ignored}};
}

}  // namespace

std::optional<std::string> why_not_vllm(const ModelConfig& config) {
  const weights::Architecture& model = config.architecture;
  if (config.token_types > 1) return "it needs segment ids, which vLLM is not given";
  if (config.family->vllm_class.empty()) {
    return model.is_decoder ? "Paddock quantizes its architecture only as GGUF"
                            : "vLLM lacks its architecture";
  }
  if (!config.rope.divisors.empty() && config.rope.type != "llama3") {
    return fmt::format("Paddock writes the rope_type '{}' only as GGUF", config.rope.type);
  }
  if (model.norm == weights::Norm::Rms && model.activation != weights::Activation::Silu) {
    return "vLLM has no activation but silu for its family";
  }
  if (config.family->windows == weights::Windows::IfEnabled && has_mixed_windows(model)) {
    return "only some of its layers have a sliding window";
  }
  return std::nullopt;
}

Json vllm_config(const Json& source, const weights::Checkpoint& checkpoint,
                 const VllmLayout& layout) {
  const ModelConfig& config = checkpoint.config();
  const Json settings = weights::text_settings(source, *config.family);
  const auto has = [&](std::string_view name) {
    return std::ranges::contains(checkpoint.tensors(), name, &weights::TensorInfo::name);
  };
  Json json = {{"torch_dtype", compute_type(checkpoint)},
               {"tie_word_embeddings", !config.is_classifier && !has("output.weight")}};
  add_class(config, json);
  add_sizes(config, settings, json);
  add_windows(config, json);
  add_token_ids(config, source, settings, json);
  if (config.family->rotary) {
    add_rope(config, settings, json);
    json["attention_bias"] = has("blk.0.attn_output.bias");
    json["mlp_bias"] = has("blk.0.ffn_up.bias");
  }
  add_compression(layout, json);
  return json;
}

}  // namespace paddock::quantize
