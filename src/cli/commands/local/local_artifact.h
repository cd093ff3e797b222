#pragma once

#include <optional>
#include <stop_token>
#include <string>

#include "cli/views/progress_display.h"
#include "jobs/convert/converter.h"
#include "storage/artifacts/local_copy.h"

namespace paddock::cli {

void show_job_event(const protocol::JobEvent& event, ProgressDisplay& display, Console& console);

// The artifact of a model, for a command that works alone. One that is an artifact already, and no
// backbone, is used as it is; any other lasts as long as this object.
class LocalArtifact {
 public:
  struct Request {
    std::string model;  // as the user typed it; in S3, it must be an artifact
    convert::ModelKind kind = convert::ModelKind::Scorer;
    quantize::Profile profile = quantize::Profile::Q8;
    int threads = 1;
    protocol::Engine engine = protocol::Engine::Native;  // with Vllm, it may be one for vLLM
  };

  LocalArtifact(const Request& request, Console& console, const std::stop_token& stop = {});

  const hub::ModelSource& source() const { return source_; }
  const Path& folder() const { return folder_; }

 private:
  artifacts::LocalCopy copy_;
  hub::ModelSource source_;
  std::optional<TemporaryFolder> scratch_;
  Path folder_;
};

}  // namespace paddock::cli
