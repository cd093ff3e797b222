#pragma once

#include <span>
#include <string>

#include "pipeline/options.h"

// What a safety score is made with.
namespace paddock::pipeline {

std::span<const evaluate::Scene> scenes_of(const Options& options);

// A digest of the judge's settings and the conversations, for lifecycle::Gate::basis. It fetches
// nothing, so it cannot see a judge whose files have changed under the same name.
std::string score_basis(const Options& options);

}  // namespace paddock::pipeline
