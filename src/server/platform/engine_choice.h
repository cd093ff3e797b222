#pragma once

#include <string>

#include "domain/submission/spec.h"
#include "server/platform/settings/settings.h"

namespace paddock::platform {

// What a server on one machine makes of a submission's `engine: auto`.
struct EngineChoice {
  bool takes_vllm = false;  // else each worker chooses between the engines that read GGUF
  std::string reason;       // for the log, such as "vllm, as the server's engine setting says"
};

// Looks at the machine as it is now.
EngineChoice choose_engine(const deploy::EngineOptions& options);

// On a cluster, the hardware profile chooses instead.
bool leaves_engine_open(const Settings& settings, const submission::Spec& spec);

// Throws Invalid if the submission's profile or parameters do not suit its engine.
void check_engine(const submission::Spec& spec);

}  // namespace paddock::platform
