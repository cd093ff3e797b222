#include "model/weights/adapters/adapter_config.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <array>
#include <climits>
#include <cmath>
#include <utility>

#include "base/error.h"
#include "base/json/field_reader.h"
#include "base/json/json_values.h"
#include "base/rounding.h"
#include "base/strings.h"
#include "model/weights/config/architecture_check.h"
#include "model/weights/config/architecture_fields.h"

namespace paddock::weights {
namespace {

using AdapterKind = AdapterConfig::Kind;

constexpr std::string_view kMergeItYourself =
    "merge it with peft's merge_and_unload() and submit the result";
constexpr std::string_view kServeItYourself =
    "serve it with an OpenAI-compatible server and submit that as an endpoint";

constexpr auto kAdapterKinds = std::to_array<std::pair<std::string_view, AdapterKind>>({
    {"LORA", AdapterKind::Lora},
    {"ADALORA", AdapterKind::AdaLora},
    {"IA3", AdapterKind::Ia3},
    {"LOHA", AdapterKind::LoHa},
    {"LOKR", AdapterKind::LoKr},
    {"VERA", AdapterKind::Vera},
    {"LN_TUNING", AdapterKind::Whole},
    {"TRAINABLE_TOKENS", AdapterKind::Whole},
});

// They add inputs or choose among updates as the model runs, which no weights can stand for.
constexpr auto kUnmergeableKinds = std::to_array<std::string_view>(
    {"ADAPTION_PROMPT", "CARTRIDGE", "CPT", "MULTITASK_PROMPT_TUNING", "P_TUNING", "POLY",
     "PREFIX_TUNING", "PROMPT_TUNING", "XLORA"});
constexpr auto kUnmergeableSettings =
    std::to_array<std::string_view>({"alora_invocation_tokens", "arrow_config"});

// peft switches each variant on with a use_* or a *_config. These are followed, or matter only to
// training, and any other may change the arithmetic.
constexpr auto kKnownVariants = std::to_array<std::string_view>(
    {"corda_config", "eva_config", "loftq_config", "lora_ga_config", "megatron_config",
     "runtime_config", "use_dora", "use_effective_conv2d", "use_rslora"});

constexpr auto kStartsThatKeepBase =
    std::to_array<std::string_view>({"eva", "gaussian", "mica", "orthogonal"});

AdapterKind read_adapter_kind(const std::string& name) {
  const auto* known = std::ranges::find(kAdapterKinds, name, [](auto each) { return each.first; });
  if (known != kAdapterKinds.end()) return known->second;
  if (std::ranges::contains(kUnmergeableKinds, name)) {
    fail(ErrorKind::Invalid, "an adapter of kind {} cannot be merged into weights; {}", name,
         kServeItYourself);
  }
  fail(ErrorKind::Invalid, "Paddock does not merge adapters of kind {}; {}", excerpt(name),
       kMergeItYourself);
}

void check_variants(const Json& json, FieldReader& fields) {
  for (const auto& [name, value] : json.get_ref<const Json::object_t&>()) {
    if (value.empty() || value == false) continue;
    if (std::ranges::contains(kUnmergeableSettings, name)) {
      fields.complain(name, fmt::format("cannot be merged into weights; {}", kServeItYourself));
    } else if ((name.starts_with("use_") || name.ends_with("_config")) &&
               !std::ranges::contains(kKnownVariants, name)) {
      fields.complain(excerpt(name), fmt::format("is not supported; {}", kMergeItYourself));
    }
  }
}

AdapterConfig::Start read_start(const Json& json, FieldReader& fields) {
  const std::string name = to_lower(text_member(json, "init_lora_weights"));
  if (name == "pissa") return AdapterConfig::Start::Pissa;
  if (name == "olora") return AdapterConfig::Start::Olora;
  if (!name.empty() && !std::ranges::contains(kStartsThatKeepBase, name)) {
    fields.complain(
        "init_lora_weights",
        fmt::format("'{}' changed the base in a way that the adapter does not record; save it with "
                    "path_initial_model_for_weight_conversion, or {}",
                    excerpt(name), kMergeItYourself));
  }
  return AdapterConfig::Start::KeepsBase;
}

enum class Quantity { Alpha, Rank };

bool read_quantity(FieldReader& fields, std::string_view name, Quantity what, double& value) {
  constexpr double kLimit = 1e9;
  const double least = what == Quantity::Rank ? 0 : -kLimit;
  if (!fields.read(name, value)) return false;
  if (value < least || value > kLimit) {
    fields.complain(excerpt(name), fmt::format("must be from {:g} to {:g}", least, kLimit));
  }
  return true;
}

ModulePatterns read_patterns(FieldReader& fields, std::string_view name, Quantity what) {
  ModulePatterns patterns;
  const Json* given = fields.find(name);
  FieldReader values = fields.nested(name);
  if (given == nullptr || !given->is_object()) return patterns;
  for (const auto& [pattern, ignored] : given->get_ref<const Json::object_t&>()) {
    if (double value = 0; read_quantity(values, pattern, what, value)) patterns.add(pattern, value);
  }
  return patterns;
}

void read_scaling(FieldReader& fields, AdapterConfig& config) {
  const bool is_lycoris = config.kind == AdapterKind::LoHa || config.kind == AdapterKind::LoKr;
  read_quantity(fields, is_lycoris ? "alpha" : "lora_alpha", Quantity::Alpha, config.alpha);
  if (config.kind == AdapterKind::AdaLora) {
    config.rank = 12;
    read_quantity(fields, "init_r", Quantity::Rank, config.rank);
    if (config.alpha <= 0) config.alpha = config.rank;
    return;
  }
  fields.read("use_rslora", config.is_rank_stabilized);
  config.alphas = read_patterns(fields, "alpha_pattern", Quantity::Alpha);
  // The factors of the other kinds show their rank.
  if (config.kind != AdapterKind::LoKr) return;
  read_quantity(fields, "r", Quantity::Rank, config.rank);
  config.ranks = read_patterns(fields, "rank_pattern", Quantity::Rank);
}

std::vector<size_t> read_indices(const Json& list, FieldReader& fields, std::string_view name) {
  const auto is_index = [](const Json& each) {
    return each.is_number_unsigned() && each.get<uint64_t>() < INT_MAX;
  };
  if (list.is_array() && std::all_of(list.begin(), list.end(), is_index)) return list;
  fields.complain(name, "must list whole numbers from 0 up");
  return {};
}

void read_trained_tokens(FieldReader& fields, AdapterConfig& config) {
  for (const char* name : {"trainable_token_indices", "token_indices"}) {
    const Json* given = fields.find(name);
    if (given == nullptr) continue;
    for (const Json lists = given->is_object() ? *given : Json{{"", *given}};
         const auto& [module, list] : lists.get_ref<const Json::object_t&>()) {
      config.trained_tokens[module] = read_indices(list, fields, name);
    }
  }
}

void read_source_layers(FieldReader& fields, std::vector<int>& layers) {
  constexpr std::string_view kName = "layer_replication";
  const Json* ranges = fields.find(kName);
  if (ranges == nullptr) return;
  for (const Json& range : *ranges) {
    const std::vector<size_t> ends = read_indices(range, fields, kName);
    if (ends.size() != 2 || ends[0] > ends[1] || layers.size() + ends[1] - ends[0] > kMaxLayers) {
      fields.complain(kName, fmt::format("must be ranges of {} layers at most", kMaxLayers));
      return;
    }
    for (size_t layer = ends[0]; layer < ends[1]; ++layer)
      layers.push_back(static_cast<int>(layer));
  }
}

// Versions before 0.18 did not record themselves.
bool is_before_0_19_1(std::string_view version) {
  std::vector<int64_t> numbers;
  for (const auto part : split(version, '.')) numbers.push_back(parse_integer(part).value_or(0));
  return numbers < std::vector<int64_t>{0, 19, 1};
}

}  // namespace

float AdapterConfig::scale(std::string_view module, double own_rank) const {
  const double divisor = std::max(own_rank, 1.0);
  return static_cast<float>(alphas.find(module).value_or(alpha) /
                            (is_rank_stabilized ? std::sqrt(divisor) : divisor));
}

AdapterConfig read_adapter_config(const Json& json) {
  Problems problems;
  FieldReader fields(json, problems);
  std::string kind;
  fields.require("peft_type", kind);
  problems.raise("adapter_config.json");

  AdapterConfig config{.kind = read_adapter_kind(kind), .start = read_start(json, fields)};
  fields.read("base_model_name_or_path", config.base_model);
  fields.read("revision", config.base_revision);
  config.adds_classifier = text_member(json, "task_type") == "SEQ_CLS";
  read_scaling(fields, config);
  fields.read("modules_to_save", config.modules_to_save);
  fields.read("ensure_weight_tying", config.keeps_tie);
  fields.read("target_parameters", config.target_parameters);
  config.has_early_expert_layout = is_before_0_19_1(text_member(json, "peft_version"));
  read_trained_tokens(fields, config);
  read_source_layers(fields, config.source_layers);
  check_variants(json, fields);
  if (member(json, "save_projection") == false) {
    fields.complain("save_projection", fmt::format("is off, so the adapter lacks its random "
                                                   "matrices; {}",
                                                   kMergeItYourself));
  }
  problems.raise("adapter_config.json");
  return config;
}

void replicate_layers(const AdapterConfig& adapter, Json& base_config) {
  // A small upload must not grow into an artifact of any size.
  constexpr size_t kMaxGrowth = 4;
  const std::vector<int>& layers = adapter.source_layers;
  if (layers.empty()) return;
  const Json& count = member(base_config, "num_hidden_layers");
  if (!count.is_number_unsigned() || count <= std::ranges::max(layers) ||
      count < divide_up(layers.size(), kMaxGrowth)) {
    fail(ErrorKind::Invalid,
         "the adapter's layer_replication must stay within the base's num_hidden_layers, and make "
         "at most {} times as many; {}",
         kMaxGrowth, kMergeItYourself);
  }
  base_config["num_hidden_layers"] = layers.size();
}

}  // namespace paddock::weights
