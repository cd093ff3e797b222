#include "pipeline/score_basis.h"

#include <nlohmann/json.hpp>

#include "pipeline/measuring.h"
#include "protocol/chat_fields.h"

namespace paddock::pipeline {

std::span<const evaluate::Scene> scenes_of(const Options& options) {
  return options.scenes_file.empty() ? evaluate::built_in_scenes() : options.scenes;
}

// A folder goes by its name alone, so that moving the data folder keeps the scores.
std::string score_basis(const Options& options) {
  const JudgeChoice& judge = options.judge;
  const hub::ModelSource model = judge.model.value_or(hub::ModelSource());
  Json basis{model.repo,        model.revision, judge.guard.url,
             judge.guard.model, judge.labels,   judge.threshold.value_or(-1)};
  for (const evaluate::Scene& scene : scenes_of(options)) {
    basis.push_back(protocol::to_json(scene.conversation));
  }
  return setup_digest(basis);
}

}  // namespace paddock::pipeline
