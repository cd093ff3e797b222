#include "jobs/convert/head_plan.h"

#include "jobs/convert/head_files.h"
#include "jobs/quantize/quantizer.h"
#include "storage/artifacts/manifest.h"

namespace paddock::convert {

protocol::JobPlan plan_head(const hub::ModelSource& model, const hub::Settings& settings,
                            const std::stop_token& stop) {
  std::optional<TemporaryFolder> scratch;
  hub::Snapshot files = open_model(model, settings, stop, scratch);
  const std::optional<protocol::Head> head = read_head(files);
  if (!head) {
    fail(ErrorKind::Invalid, "{} is not a trained head; --dry-run gives any model's key",
         to_string(model));
  }
  const protocol::HeadBackbone& backbone = head->backbone;
  const artifacts::Recipe recipe{.source = {model.repo, files.revision()},
                                 .base = artifacts::Source{backbone.repo, backbone.revision},
                                 .profile = backbone.profile,
                                 .quantizer_version = quantize::kQuantizerVersion};
  return {.revision = files.revision(), .key = artifacts::reuse_key(recipe), .head = head};
}

}  // namespace paddock::convert
