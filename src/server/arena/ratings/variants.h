#pragma once

#include <span>
#include <string>
#include <vector>

#include "domain/submission/spec.h"

namespace paddock::arena {

// For each submission of one repo, the settings that set it apart from the rest, such as "q8,
// temperature 0.7". One that all share is left out, and so is a parameter at its default. Anyone
// may read the result, so it holds no template, path or stopping word.
std::vector<std::string> describe_variants(std::span<const submission::Spec* const> versions);

}  // namespace paddock::arena
