#include "model/weights/adapters/merge_evidence.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "base/error.h"
#include "model/weights/adapters/module_update.h"
#include "model/weights/adapters/update_math.h"

namespace paddock::weights {
namespace {

struct Projection {
  double multiple;
  double precision;  // 1 / variance, were the base's weights random
};

// Those in layers: an embedding's rows differ too much from each other to pass for random.
std::vector<std::string> adapted_modules(const TensorShelf& shelf) {
  std::set<std::string> modules;
  for (const std::string& name : shelf.names()) {
    for (const char* marker : {".lora_A", ".hada_w1", ".lokr_w1", ".vera_lambda_b", ".ia3_l"}) {
      std::string module = name.substr(0, name.rfind(marker));
      if (module == name || !module.contains('.')) continue;
      if (module.ends_with(".base_layer")) module.resize(module.rfind('.'));
      if (!module.ends_with(".experts")) {
        modules.insert(module);
      } else {
        modules.insert({module + ".0.gate_proj", module + ".0.up_proj", module + ".0.down_proj"});
      }
    }
  }
  return {modules.begin(), modules.end()};
}

// Nothing if the update is 0.
std::optional<Projection> project(const Tensor& weight, const ModuleUpdate::Change& addition) {
  const std::vector<float> update = values_of(addition(zero_matrix(weight.rows, weight.columns)));
  const std::vector<float> values = values_of(weight);
  double product = 0;
  double of_update = 0;
  double of_weight = 0;
  for (size_t i = 0; i < values.size(); ++i) {
    product += double{values[i]} * update[i];
    of_update += double{update[i]} * update[i];
    of_weight += double{values[i]} * values[i];
  }
  if (of_update == 0) return {};
  return Projection{product / of_update,
                    of_update * static_cast<double>(values.size()) / of_weight};
}

MergeEvidence weigh(const std::vector<Projection>& projections) {
  constexpr double kMaxMiss = 0.3;
  constexpr double kErrorsApart = 5;
  double precision = 0;
  double mean = 0;
  for (const Projection& each : projections) {
    precision += each.precision;
    mean += each.precision * each.multiple;
  }
  mean /= precision;
  // A trained update is not quite independent of the base, which shows as scatter.
  double scatter = 0;
  for (const Projection& each : projections) {
    scatter += std::pow(each.precision * (each.multiple - mean), 2);
  }
  const double error = std::max(1 / std::sqrt(precision), std::sqrt(scatter) / precision);
  const auto favours = [&](double multiple) {
    return std::abs(mean - multiple) < kMaxMiss &&
           std::abs(mean - (1 - multiple)) > kErrorsApart * error;
  };
  if (favours(1)) return MergeEvidence::Merged;
  return favours(0) ? MergeEvidence::Unmerged : MergeEvidence::Unclear;
}

}  // namespace

MergeEvidence find_merge_evidence(std::span<const Path> files, const Quantization& quantization,
                                  const Adapter& adapter, bool has_transposed_layers) {
  constexpr size_t kMaxSample = 64;
  ModuleReader weights(TensorShelf(files), quantization);
  try {
    AdapterShelf shelf(adapter);
    if (adapter.config.kind == AdapterConfig::Kind::Whole) return MergeEvidence::Unmerged;
    const std::vector<std::string> modules = adapted_modules(shelf.trained.shelf());
    const size_t sample = std::min(modules.size(), kMaxSample);
    std::vector<Projection> projections;
    for (size_t index = 0; index < sample; ++index) {
      const std::string& name = modules[index * modules.size() / sample];
      const std::optional<LazyTensor> weight = weights.take_weight(name, has_transposed_layers);
      if (!weight) continue;
      const std::optional<ExpertMatrix> expert = parse_expert_matrix(name);
      const std::optional<ModuleUpdate> update =
          take_update(shelf, {name, weight->info, has_transposed_layers,
                              expert ? weights.count_experts(expert->experts) : 0});
      if (!update || !update->addition) continue;
      if (const auto found = project(weight->load(), update->addition))
        projections.push_back(*found);
    }
    return projections.empty() ? MergeEvidence::Unclear : weigh(projections);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::Invalid) throw;
    return MergeEvidence::Unclear;  // it is damaged, or is some other model's
  }
}

}  // namespace paddock::weights
