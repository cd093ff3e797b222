// Measures what quantizing cost, and fails the submission if that is too much.
#include "server/pipeline/stages/stages.h"

namespace paddock::pipeline {

StageResult quality_stage(Run& run) {
  if (run.conversion) run.outcome.manifest = run.conversion->finish();
  run.save();
  const artifacts::Manifest& manifest = *run.outcome.manifest;
  for (const std::string& warning : manifest.warnings) run.warn(warning);

  if (run.spec.skips("quality")) return skipped("as the submission asked");
  if (!manifest.loss) return skipped(manifest.why_no_loss);
  artifacts::enforce_loss_limit(manifest, run.pipeline.options.max_kl);
  return done(fmt::format("KL {:.4f}, top-1 agreement {:.1f}% over {} predictions",
                          manifest.loss->kl, 100 * manifest.loss->top1_agreement,
                          manifest.loss->predictions));
}

}  // namespace paddock::pipeline
