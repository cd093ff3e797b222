#pragma once

#include <stop_token>
#include <string>

#include "server/pipeline/pipeline.h"

// The built-in ranker as a submission's reward model. Its weights are in the program, so its
// revision changes with a release and a submission's must not.
namespace paddock::pipeline {

// The revision that the record is pinned to, or else this release's, and its artifact's key. It
// needs no hub. Throws Invalid for another release's weights that the store no longer has.
submission::Pin find_builtin_ranker(const Pipeline& pipeline, const submission::Record& record,
                                    const std::stop_token& stop);

// The same, and throws the cause unless the artifact is stored or its backbone is within reach.
submission::Pin check_builtin_ranker(const Pipeline& pipeline, const submission::Record& record,
                                     const std::stop_token& stop);

// For a submission that asked for `default`, and is ranked by log-probability instead.
std::string fallback_warning(const Error& cause);

}  // namespace paddock::pipeline
