// Calibrates and quantizes the weights.
#include "server/pipeline/stages/stages.h"

namespace paddock::pipeline {

StageResult quantize_stage(Run& run) {
  if (!run.conversion) return skipped("the stored artifact is reused");
  run.conversion->follow(protocol::JobStage::Quantize);
  if (run.conversion->plan().passes_through) return skipped("the weights pass through as they are");
  return done(run.spec.profile);
}

}  // namespace paddock::pipeline
