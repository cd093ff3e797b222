// Checks the artifact against its manifest and moves it into the store.
#include "base/strings.h"
#include "server/pipeline/stages/stages.h"

namespace paddock::pipeline {

StageResult store_stage(Run& run) {
  const artifacts::Manifest& manifest = *run.outcome.manifest;
  const std::string size = fmt::format(
      "{}, {:.2f} bits a weight", format_bytes(manifest.weight_bytes), manifest.bits_per_weight);
  if (!run.conversion) return done(size + ", reused");
  run.outcome.model.artifact = run.conversion->store();
  return done(size);
}

}  // namespace paddock::pipeline
