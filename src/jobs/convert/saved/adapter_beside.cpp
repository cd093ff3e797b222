#include "jobs/convert/saved/adapter_beside.h"

#include <nlohmann/json.hpp>

#include "base/error.h"
#include "base/json/json_values.h"
#include "base/strings.h"
#include "jobs/convert/weight_files.h"
#include "model/weights/adapters/merge_evidence.h"

namespace paddock::convert {

AdapterBeside::AdapterBeside(hub::Snapshot& snapshot) : source_(to_string(snapshot.source())) {
  const Json json = read_json_file(snapshot.fetch(kAdapterConfig));
  base_ = text_member(json, "base_model_name_or_path");
  const hub::ModelSource& source = snapshot.source();
  std::error_code missing;
  names_own_folder_ = source.is_folder() ? base_ == "." || std::filesystem::equivalent(
                                                               base_, source.folder, missing)
                                         : base_ == source.repo;
  try {
    config_ = weights::read_adapter_config(json);
    // Its layers do not line up with the base's.
    if (!config_->source_layers.empty()) config_.reset();
  } catch (const Error&) {
    config_.reset();  // peft may have merged it all the same
  }
}

AdapterBeside::Choice AdapterBeside::choose(const Path& adapter_file,
                                            std::span<const Path> weight_files,
                                            const weights::Quantization& quantization,
                                            bool has_transposed_layers, int threads) const {
  using weights::MergeEvidence;
  std::optional<weights::Adapter> adapter;
  MergeEvidence evidence = MergeEvidence::Unclear;
  if (config_) {
    adapter = {*config_, adapter_file, threads};
    evidence = find_merge_evidence(weight_files, quantization, *adapter, has_transposed_layers);
  }
  if (evidence == MergeEvidence::Merged) {
    return {{}, "the weights already hold the adapter beside them, so it is not merged again"};
  }
  if (evidence == MergeEvidence::Unmerged) {
    return {adapter, "the adapter is merged into the weights beside it, which do not hold it yet"};
  }
  if (adapter && names_own_folder_) {
    return {adapter,
            "the adapter is merged into the weights beside it, which it names as its base"};
  }
  if (base_.empty()) {
    return {{},
            "the adapter names no base, so the weights beside it are taken to hold it already; if "
            "they do not, name their folder with --base"};
  }
  fail(
      ErrorKind::Invalid,
      "{} holds both whole weights and an adapter of {}, and the weights do not show whether it "
      "is merged; name the adapter's base with --base, or remove {} to use the weights as they are",
      source_, excerpt(base_, 200), kAdapterConfig);
}

}  // namespace paddock::convert
