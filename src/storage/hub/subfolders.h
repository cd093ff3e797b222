#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "storage/hub/snapshot.h"

// A trainer saves each checkpoint in a subfolder, and peft each named adapter. Paddock reads only
// the top level, and says so.
namespace paddock::hub {

// Those directly under it that hold a model or an adapter, in order of name.
std::vector<std::string> model_subfolders(const Path& folder);
std::vector<std::string> model_subfolders(const Snapshot& snapshot);

std::string warn_of_subfolders(std::span<const std::string> subfolders);

// For a source with no model at its top level. Throws Invalid, naming them, if there are any.
void refuse_subfolders(std::string_view source, std::span<const std::string> subfolders);

// Such as "a, b, c and 4 more".
std::string list_briefly(std::span<const std::string> names);

}  // namespace paddock::hub
