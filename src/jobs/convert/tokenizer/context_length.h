#pragma once

#include <cstddef>
#include <optional>

#include "base/os/files.h"

namespace paddock::convert {

// How many tokens a chat model reads at most, by its artifact's manifest or else by the config.json
// beside its tokenizer. Nothing if neither says, and for a classifier.
std::optional<size_t> find_context_length(const Path& folder);

}  // namespace paddock::convert
