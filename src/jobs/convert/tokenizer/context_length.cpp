#include "jobs/convert/tokenizer/context_length.h"

#include <nlohmann/json.hpp>

#include "base/error.h"
#include "jobs/convert/vllm/published_facts.h"
#include "model/weights/config/model_config.h"
#include "storage/artifacts/manifest.h"

namespace paddock::convert {
namespace {

std::optional<size_t> context_of_chat_model(const artifacts::ModelFacts& model) {
  if (!model.labels.empty() || model.context_length < 2) return std::nullopt;
  return model.context_length;
}

std::optional<size_t> context_in_config(const Path& folder) try {
  const Json json = read_json_file(folder / artifacts::kConfigFile);
  if (weights::why_not_convertible(json)) {
    std::vector<std::string> guesses;
    const artifacts::ModelFacts model = read_published_facts(json, guesses);
    return guesses.empty() ? context_of_chat_model(model) : std::nullopt;
  }
  const weights::ModelConfig config = weights::read_model_config(json);
  if (config.is_classifier) return std::nullopt;
  return config.architecture.context_length;
} catch (const Error&) {
  return std::nullopt;  // a tokenizer can be previewed without a model that Paddock runs
}

}  // namespace

std::optional<size_t> find_context_length(const Path& folder) try {
  return context_of_chat_model(artifacts::read_manifest(folder).model);
} catch (const Error&) {
  return context_in_config(folder);  // a checkpoint has no manifest.json, or another program's
}

}  // namespace paddock::convert
