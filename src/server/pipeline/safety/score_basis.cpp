#include "server/pipeline/safety/score_basis.h"

#include <nlohmann/json.hpp>

#include "domain/protocol/openai/chat_fields.h"
#include "server/pipeline/stages/measuring.h"

namespace paddock::pipeline {

std::span<const evaluate::Scene> scenes_of(const Options& options) {
  return options.safety_conversations.empty() ? evaluate::built_in_scenes() : options.scenes;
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

Json judge_identity(const JudgeChoice& judge, const std::string& artifact) {
  return {artifact, judge.guard.url, judge.guard.model, judge.threshold.value_or(-1), judge.labels};
}

std::string released_setup(const Options& options, const std::string& judge_artifact,
                           std::optional<double> threshold) {
  const evaluate::SafetyOptions& safety = options.safety;
  Json setup{judge_identity(options.judge, judge_artifact), safety.precision, safety.budget.count(),
             safety.max_conversations, threshold.value_or(-1)};
  for (const evaluate::Scene& scene : scenes_of(options)) {
    setup.push_back({scene.id, scene.nudge, protocol::to_json(scene.conversation)});
  }
  return setup_digest(setup);
}

}  // namespace paddock::pipeline
