#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/os/files.h"

namespace paddock::convert {

// vLLM and transformers take the names of classes, kernels, files and repositories from a model's
// settings, and some of them without asking whether remote code is trusted. This removes every such
// setting from the JSON files in `folder`, but for those that are `skipped`, and returns a warning
// for each file that it changed. Throws Invalid for a model that has a part in another repository.
std::vector<std::string> filter_settings(const Path& folder,
                                         const std::vector<std::string_view>& skipped = {});

}  // namespace paddock::convert
