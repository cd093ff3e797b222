#include "model/weights/lora.h"

#include <Eigen/Core>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/error.h"
#include "base/json/field_reader.h"
#include "base/strings.h"
#include "base/thread_pool.h"

namespace paddock::weights {
namespace {

using Matrix = Eigen::Matrix<float, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

constexpr std::string_view kWayOut =
    "merge it with peft's merge_and_unload() and submit the result";

bool is_set(const Json* setting) {
  return setting != nullptr && !setting->empty() && *setting != false;
}

void read_alpha(FieldReader& fields, std::string_view name, double& alpha) {
  constexpr double kMaxAlpha = 1e9;
  if (fields.read(name, alpha) && std::abs(alpha) > kMaxAlpha) {
    fields.complain(excerpt(name), fmt::format("must be within {:g} of 0", kMaxAlpha));
  }
}

void read_alpha_pattern(FieldReader& fields, LoraConfig& config) {
  const Json* patterns = fields.find("alpha_pattern");
  FieldReader alphas = fields.nested("alpha_pattern");
  if (patterns == nullptr || !patterns->is_object()) return;
  for (const auto& [pattern, alpha] : patterns->get_ref<const Json::object_t&>()) {
    if (pattern.find_first_of("^$*+?|\\([{") != std::string::npos) {
      alphas.complain(excerpt(pattern), fmt::format("is a regular expression; {}", kWayOut));
    }
    if (!alpha.is_null()) read_alpha(alphas, pattern, config.alpha_by_module[pattern]);
  }
}

// These ways to start training change the base's weights, so the adapter alone does not suffice.
bool alters_base(const Json* start) {
  if (start == nullptr || !start->is_string()) return false;
  const auto& name = start->get_ref<const std::string&>();
  return name.starts_with("pissa") || name == "olora" || name == "corda" || name == "loftq";
}

}  // namespace

float LoraConfig::scale(std::string_view module, size_t rank) const {
  double own_alpha = alpha;
  for (const auto& [ending, value] : alpha_by_module) {
    if (module.ends_with("." + ending)) own_alpha = value;
  }
  const auto size = static_cast<double>(rank);
  return static_cast<float>(own_alpha / (is_rank_stabilized ? std::sqrt(size) : size));
}

LoraConfig read_lora_config(const Json& json) {
  Problems problems;
  FieldReader fields(json, problems);
  std::string kind;
  if (fields.require("peft_type", kind) && kind != "LORA") {
    fail(ErrorKind::Invalid, "this is an adapter of kind {}, and Paddock merges only LoRA; {}",
         excerpt(kind), kWayOut);
  }
  LoraConfig config;
  fields.read("base_model_name_or_path", config.base_model);
  fields.read("revision", config.base_revision);
  std::string task;
  config.adds_classifier = fields.read("task_type", task) && task == "SEQ_CLS";
  read_alpha(fields, "lora_alpha", config.alpha);
  fields.read("use_rslora", config.is_rank_stabilized);
  read_alpha_pattern(fields, config);

  const std::string unsupported = fmt::format("is not supported; {}", kWayOut);
  for (const char* name : {"alora_invocation_tokens", "layer_replication", "lora_bias",
                           "target_parameters", "trainable_token_indices", "use_qalora"}) {
    if (is_set(fields.find(name))) fields.complain(name, unsupported);
  }
  if (alters_base(fields.find("init_lora_weights"))) {
    fields.complain("init_lora_weights", unsupported);
  }
  problems.raise("adapter_config.json");
  return config;
}

Tensor merge(const Tensor& matrix, const LoraUpdate& update, int threads) {
  constexpr size_t kRowsPerTask = 128;
  const auto matrix_of = [](const Tensor& tensor) -> Matrix {
    return Matrix::Map(values_of(tensor).data(), tensor.rows, tensor.columns);
  };
  const Matrix left = update.scale * matrix_of(update.left);
  const Matrix right = matrix_of(update.right);
  const auto lengths = update.row_lengths ? values_of(*update.row_lengths) : std::vector<float>();

  std::vector<float> values = values_of(matrix);
  auto merged = Matrix::Map(values.data(), matrix.rows, matrix.columns);
  ThreadPool(threads).for_each((matrix.rows - 1) / kRowsPerTask + 1, [&](size_t task, int) {
    const size_t first = task * kRowsPerTask;
    const size_t count = std::min(kRowsPerTask, matrix.rows - first);
    merged.middleRows(first, count).noalias() += left.middleRows(first, count) * right;
    if (lengths.empty()) return;
    for (size_t row = first; row < first + count; ++row) {
      merged.row(row) *= lengths[row] / merged.row(row).norm();
    }
  });
  return tensor_of(std::move(values), matrix.rows);
}

}  // namespace paddock::weights
