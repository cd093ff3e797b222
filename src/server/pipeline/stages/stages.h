#pragma once

#include <functional>
#include <string>

#include "server/pipeline/run.h"

// Each is defined in the file of its name. A stage fails by throwing, and may be run again after a
// crash.
namespace paddock::pipeline {

struct StageResult {
  submission::StageStatus status;
  std::string summary;

  // Runs in the transaction that saves the outcome and marks the stage as over.
  std::function<void(store::Sql&)> also_write;
};

inline StageResult done(std::string summary) {
  return {submission::StageStatus::Done, std::move(summary)};
}

inline StageResult skipped(std::string why) {
  return {submission::StageStatus::Skipped, std::move(why)};
}

StageResult fetch_stage(Run& run);
StageResult quantize_stage(Run& run);
StageResult quality_stage(Run& run);
StageResult reward_stage(Run& run);
StageResult store_stage(Run& run);
StageResult deploy_stage(Run& run);
StageResult stress_stage(Run& run);
StageResult safety_stage(Run& run);
StageResult profile_stage(Run& run);

}  // namespace paddock::pipeline
