#pragma once

#include <optional>
#include <span>
#include <string>

#include "base/json/json.h"
#include "server/pipeline/options.h"

// What a safety score is made with.
namespace paddock::pipeline {

std::span<const evaluate::Scene> scenes_of(const Options& options);

// A digest of the judge's settings and the conversations, for lifecycle::Gate::basis. It fetches
// nothing, so it cannot see a judge whose files have changed under the same name.
std::string score_basis(const Options& options);

// `artifact` is the key of the judge's, and empty for a guard.
Json judge_identity(const JudgeChoice& judge, const std::string& artifact);

// The `setup` that Paddock 0.1.0 gave a score. Such a score has no basis, so only this tells what
// it was made with.
std::string released_setup(const Options& options, const std::string& judge_artifact,
                           std::optional<double> threshold);

}  // namespace paddock::pipeline
